"""The syntax tree, and the parser of the expressions on one logical line."""

import re
from dataclasses import dataclass

from evopine.pine.lint.tokens import Token

KEYWORDS = frozenset(
    ("and", "or", "not", "if", "else", "for", "while", "switch", "to", "by", "in", "as")
) | {"var", "varip", "import", "export"}
MODIFIERS = ("var", "varip", "const", "simple", "series")

_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(("or", "and", "== !=", "< <= > >=", "+ -", "* / %"), 1)
    for operator in operators.split()
}
_TYPE_ARGUMENT = re.compile(r"[A-Za-z_]\w*|[.,]")


@dataclass(frozen=True, slots=True)
class Node:
    """An expression or statement.

    ``labels`` holds a chain's operators, a call's keywords (empty if positional), a tuple
    declaration's or loop's names, or the words before a declared name. Chains, and the
    ``condition, result, ..., otherwise`` of a choice, are flat: generated code makes them long.
    """

    kind: str
    line: int
    text: str = ""
    parts: tuple["Node", ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def declared_type(self) -> str:
        """The type that a variable's or parameter's declaration names, if any."""
        named = self.kind != "function" and self.labels and self.labels[-1] not in MODIFIERS
        return self.labels[-1] if named else ""


class UnreadableError(Exception):
    """A line is not Pine."""

    def __init__(self, token: Token, expected: str) -> None:
        found = repr(token.text[:30]) if token.text else "the end of the statement"
        message = f"Expected {expected}, found {found}."
        super().__init__("This string is never closed." if token.kind == "unclosed" else message)
        self.line = token.line


class Cursor:
    """Reads one logical line from left to right."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*tokens, Token("end", "", tokens[-1].line)]
        self.place = 0

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self.place + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self.place += 1
        return token

    def accept(self, *texts: str) -> str:
        """Take the next token if it is one of ``texts``."""
        return self.take().text if self.peek().text in texts else ""

    def expect(self, text: str) -> None:
        if (token := self.take()).text != text:
            raise UnreadableError(token, repr(text) if text else "the end of the statement")

    def name(self) -> str:
        if (token := self.take()).kind != "name":
            raise UnreadableError(token, "a name")
        return token.text

    def dotted_name(self) -> str:
        name = self.name()
        while self.accept("."):
            name += "." + self.name()
        return name

    def skip_type_arguments(self, then: str = "") -> bool:
        """Pass over ``<float>`` or ``<string, int>``, if ``then`` follows it."""
        if self.peek().text != "<":
            return False
        ahead = 1
        while _TYPE_ARGUMENT.fullmatch(self.peek(ahead).text):
            ahead += 1
        found = self.peek(ahead).text == ">" and then in ("", self.peek(ahead + 1).text)
        self.place += ahead + 1 if found else 0
        return found

    def expression(self) -> Node:
        parts = [self._chain(1)]
        while self.accept("?"):
            parts.append(self.expression())
            self.expect(":")
            parts.append(self._chain(1))
        return Node("choice", parts[0].line, "?", tuple(parts)) if parts[1:] else parts[0]

    def _chain(self, lowest: int) -> Node:
        left = self._operand()
        while (level := _PRECEDENCE.get(self.peek().text, 0)) >= lowest:
            parts, operators = [left], []
            while _PRECEDENCE.get(self.peek().text) == level:
                operators.append(self.take().text)
                parts.append(self._chain(level + 1))
            left = Node("chain", left.line, "", tuple(parts), tuple(operators))
        return left

    def _operand(self) -> Node:
        token = self.peek()
        if self.accept("-", "+", "not"):
            return Node("unary", token.line, token.text, (self._operand(),))
        node = self._atom()
        while bracket := self.accept("[", "."):
            if bracket == "[":
                node = Node("history", node.line, "", (node, self.expression()))
                self.expect("]")
            else:
                name, arguments = self.name(), self._list(")")[0] if self.accept("(") else ()
                node = Node("member", node.line, name, (node, *arguments))
        return node

    def _atom(self) -> Node:
        token = self.peek()
        if token.kind == "name" and token.text not in KEYWORDS:
            name = self.dotted_name()
            if name.endswith(".new"):
                self.skip_type_arguments(then="(")
            if self.accept("("):
                return Node("call", token.line, name, *self._list(")"))
            return Node("name", token.line, name)
        self.take()
        if token.kind in ("number", "string", "color"):
            return Node(token.kind, token.line, token.text)
        if token.text == "[":
            return Node("tuple", token.line, "", self._list("]")[0])
        if token.text != "(":
            raise UnreadableError(token, "a value")
        inner = self.expression()
        self.expect(")")
        return inner

    def _list(self, closing: str) -> tuple[tuple[Node, ...], tuple[str, ...]]:
        parts: list[Node] = []
        keywords = []
        while not self.accept(closing):
            if parts and not self.accept(","):
                raise UnreadableError(self.peek(), f"',' or {closing!r}")
            keywords.append(self.name() if self.peek(1).text == "=" else "")
            self.place += bool(keywords[-1])
            parts.append(self.expression())
        return tuple(parts), tuple(keywords)
