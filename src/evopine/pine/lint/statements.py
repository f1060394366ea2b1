"""Logical lines as a tree of statements. A line that cannot be read spoils only itself."""

from evopine.pine.lint.budgets import Log
from evopine.pine.lint.expressions import KEYWORDS, MODIFIERS, Cursor, Node, UnreadableError
from evopine.pine.lint.tokens import ASSIGNMENTS, Line, report_bad_wrap


def parse(lines: list[Line], log: Log) -> Node:
    """The script as one block."""
    return _Parser(lines, log).block(0, 1)


class _Parser:
    def __init__(self, lines: list[Line], log: Log) -> None:
        self._lines, self._log, self._next = lines, log, 0

    def block(self, depth: int, line: int) -> Node:
        statements: list[Node] = []
        while self._next_depth() >= depth:
            start, tokens = self._next, self._lines[self._next].tokens
            if self._next_depth() > depth:
                report_bad_wrap(tokens[0].line, self._log)
            try:
                statements += self._statements(self._advance(), self._lines[start].depth)
            except UnreadableError as error:
                first = tokens[0].line
                wrapped = first < error.line <= tokens[-1].line
                why = f" By its indentation or an open bracket, it continues line {first}."
                self._log.error(error.line, "syntax", f"{error}{why if wrapped else ''}")
                while self._next_depth() > depth:
                    self._next += 1
                names = tuple(token.text for token in tokens if token.kind == "name")
                statements.append(Node("unreadable", first, labels=names))
        return Node("block", line, parts=tuple(statements))

    def _next_depth(self) -> int:
        return self._lines[self._next].depth if self._next < len(self._lines) else -1

    def _advance(self) -> Cursor:
        self._next += 1
        return Cursor(self._lines[self._next - 1].tokens)

    def _body(self, cursor: Cursor, depth: int, *, inline: bool = False) -> Node:
        line = cursor.peek().line
        if inline and cursor.peek().text:
            return Node("block", line, parts=tuple(self._statements(cursor, depth)))
        cursor.expect("")
        if self._next_depth() <= depth:
            raise UnreadableError(cursor.peek(), "a block indented by four spaces")
        return self.block(depth + 1, line)

    def _statements(self, cursor: Cursor, depth: int) -> list[Node]:
        statements = [self._statement(cursor, depth)]
        while cursor.accept(",") and cursor.peek().text:
            statements.append(self._statement(cursor, depth))
        cursor.expect("")
        return statements

    def _statement(self, cursor: Cursor, depth: int) -> Node:
        line = cursor.peek().line
        if cursor.accept("import"):
            path = []
            while cursor.peek().text not in ("", ","):
                path.append(cursor.take().text)
            return Node("import", line, labels=tuple(path[-1:] if "as" in path else path[2:3]))
        if self._next_depth() > depth and cursor.accept("once"):
            test = cursor.expression() if cursor.peek().text else Node("name", line, "true")
            return Node("choice", line, "if", (test, self._body(cursor, depth)))
        if word := cursor.accept("break", "continue"):
            return Node("jump", line, word)
        exported = cursor.peek(1).kind == "name" and cursor.accept("export")
        if (
            cursor.peek(1).kind == "name"
            and not cursor.peek(2).text
            and cursor.accept("type", "enum")
        ):
            while self._next_depth() > depth:
                self._next += 1
            return Node("type", line, labels=(cursor.name(),))
        if _heads_function(cursor):
            return self._function(cursor, depth, "export" if exported else "")
        start = cursor.place
        if names := _tuple_names(cursor, "="):
            return Node("unpack", line, "", (self._value(cursor, depth),), names)
        if cursor.peek(1).text == "=" or cursor.peek().text not in KEYWORDS - {"var", "varip"}:
            words = _declared_words(cursor)
            if words and cursor.accept("="):
                return Node("declare", line, words[-1], (self._value(cursor, depth),), words[:-1])
        cursor.place = start
        target = self._value(cursor, depth)
        if target.kind in ("name", "member") and (operator := cursor.accept(*ASSIGNMENTS)):
            return Node("assign", line, operator, (target, self._value(cursor, depth)))
        return target

    def _function(self, cursor: Cursor, depth: int, exported: str) -> Node:
        line = cursor.peek().line
        method = cursor.accept("method") if cursor.peek(1).kind == "name" else ""
        name = cursor.name()
        cursor.expect("(")
        parameters: list[Node] = []
        while not cursor.accept(")"):
            if parameters:
                cursor.expect(",")
            if not (words := _declared_words(cursor)):
                raise UnreadableError(cursor.peek(), "a parameter")
            default = (cursor.expression(),) if cursor.accept("=") else ()
            parameters.append(Node("parameter", line, words[-1], default, words[:-1]))
        cursor.expect("=>")
        body = self._body(cursor, depth, inline=True)
        return Node("function", line, name, (*parameters, body), (exported, method))

    def _value(self, cursor: Cursor, depth: int) -> Node:
        """An expression, or a structure with its blocks."""
        line = cursor.peek().line
        match cursor.accept("if", "switch", "for", "while"):
            case "if":
                return Node("choice", line, "if", self._branches(cursor, depth))
            case "switch":
                return self._switch(cursor, depth, line)
            case "while":
                return Node("loop", line, "while", (cursor.expression(), self._body(cursor, depth)))
            case "for":
                return self._for(cursor, depth, line)
        return cursor.expression()

    def _branches(self, cursor: Cursor, depth: int) -> tuple[Node, ...]:
        parts = [cursor.expression(), self._body(cursor, depth)]
        while self._next_depth() == depth and self._lines[self._next].tokens[0].text == "else":
            cursor = self._advance()
            cursor.expect("else")
            if not cursor.accept("if"):
                return (*parts, self._body(cursor, depth))
            parts += [cursor.expression(), self._body(cursor, depth)]
        return tuple(parts)

    def _switch(self, cursor: Cursor, depth: int, line: int) -> Node:
        subject = cursor.expression() if cursor.peek().text else None
        cursor.expect("")
        parts: list[Node] = []
        while self._next_depth() > depth and len(parts) % 2 == 0:
            arm = self._advance()
            if not arm.accept("=>"):
                test = arm.expression()
                parts.append(
                    Node("chain", test.line, "", (subject, test), ("==",)) if subject else test
                )
                arm.expect("=>")
            parts.append(self._body(arm, depth + 1, inline=True))
        if not parts:
            raise UnreadableError(cursor.peek(), "the cases, indented by four spaces")
        return Node("choice", line, "switch", tuple(parts))

    def _for(self, cursor: Cursor, depth: int, line: int) -> Node:
        names = _tuple_names(cursor, "in")
        if not names:
            names = _declared_words(cursor)[-1:]
            if not cursor.accept("in"):
                cursor.expect("=")
                bounds = [cursor.expression()]
                cursor.expect("to")
                bounds.append(cursor.expression())
                if cursor.accept("by"):
                    bounds.append(cursor.expression())
                return Node("loop", line, "to", (*bounds, self._body(cursor, depth)), names)
        return Node("loop", line, "in", (cursor.expression(), self._body(cursor, depth)), names)


def _heads_function(cursor: Cursor) -> bool:
    """Whether the line goes on ``[method] name(...) =>``."""
    ahead = int(cursor.peek().text == "method" and cursor.peek(1).kind == "name")
    if cursor.peek(ahead).kind != "name" or cursor.peek(ahead + 1).text != "(":
        return False
    ahead, nesting = ahead + 2, 1
    while nesting and (text := cursor.peek(ahead).text):
        nesting += (text == "(") - (text == ")")
        ahead += 1
    return cursor.peek(ahead).text == "=>"


def _tuple_names(cursor: Cursor, then: str) -> tuple[str, ...]:
    """Read ``[a, b]`` and ``then``, or nothing."""
    start = cursor.place
    names: list[str] = []
    while cursor.accept("," if names else "[") and cursor.peek().kind == "name":
        names.append(cursor.name())
    if names and cursor.accept("]") and cursor.accept(then):
        return tuple(names)
    cursor.place = start
    return ()


def _declared_words(cursor: Cursor) -> tuple[str, ...]:
    """Read what may be ``var float x`` as its words. Any collection's type reads as ``array``."""
    words = []
    while cursor.peek().text in MODIFIERS and cursor.peek(1).kind == "name":
        words.append(cursor.name())
    if cursor.peek().kind != "name":
        return ()
    first = cursor.dotted_name()
    generic = first in ("array", "matrix", "map") and cursor.skip_type_arguments()
    if generic or (cursor.peek(1).text == "]" and cursor.accept("[") and cursor.accept("]")):
        first = "array"
    if cursor.peek().kind == "name" and cursor.peek().text not in ("in", "and", "or"):
        return (*words, first, cursor.name())
    return () if "." in first else (*words, first)
