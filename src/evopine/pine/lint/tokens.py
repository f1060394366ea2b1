"""Pine source as logical lines of tokens: comments dropped, wrapped lines joined."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from evopine.pine.lint.budgets import Log

BLOCK_INDENT = 4
ASSIGNMENTS = frozenset((":=", "+=", "-=", "*=", "/=", "%="))

_TOKEN = re.compile(
    r"""[^\S\n]*(?:
      (?P<newline>\n)
    | (?P<comment>//.*)
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
    | (?P<name>[A-Za-z_]\w*)
    | (?P<string>"{3}(?:[^\\]|\\[\s\S])*?"{3} | '{3}(?:[^\\]|\\[\s\S])*?'{3}
        | "(?:[^"\\\n]|\\.|\n(?=(?:\ {4})*+\ ))*+" | '(?:[^'\\\n]|\\.|\n(?=(?:\ {4})*+\ ))*+')
    | (?P<unclosed>["'].*)
    | (?P<color>\#(?:[0-9a-fA-F]{8}|[0-9a-fA-F]{6})\b)
    | (?P<symbol>=>|[-+*/%:=!<>]=|\S)
    | $)""",
    re.VERBOSE,
)
_INFIX = frozenset(("and", "or", "?", ":", "*", "/", "%", "<", ">", "<=", ">=", "==", "!="))
_NEEDS_MORE = _INFIX | ASSIGNMENTS | {"+", "-", "=", "not"}
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


class Token(NamedTuple):
    kind: str
    text: str
    line: int


@dataclass(frozen=True)
class Line:
    """A statement's tokens, and the number of blocks that it is indented by."""

    depth: int
    tokens: list[Token]


def logical_lines(text: str, log: Log) -> list[Line]:
    """Split ``text``, whose lines end in LF. A badly wrapped line is reported, then joined."""
    lines: list[Line] = []
    brackets = 0
    for indent, tokens in _physical_lines(text):
        if lines and (brackets > 0 or indent % BLOCK_INDENT):
            lines[-1].tokens.extend(tokens)
        elif lines and (lines[-1].tokens[-1].text in _NEEDS_MORE or tokens[0].text in _INFIX):
            report_bad_wrap(tokens[0].line, log)
            lines[-1].tokens.extend(tokens)
        else:
            lines.append(Line(indent // BLOCK_INDENT, tokens))
        brackets = max(0, brackets + sum(_NESTING.get(token.text, 0) for token in tokens))
        if tokens[-1].kind == "unclosed":
            brackets = 0
    return lines


def report_bad_wrap(line: int, log: Log) -> None:
    log.error(
        line,
        "indentation",
        "This indentation fits no block. To continue the line above, indent by a number of "
        "spaces that is not a multiple of four, or put the expression in parentheses.",
    )


def reassigned_names(lines: list[Line]) -> set[str]:
    """The names that stand before ``:=`` or its like, in any scope."""
    pairs = (pair for line in lines for pair in pairwise(line.tokens))
    return {name.text for name, following in pairs if following.text in ASSIGNMENTS}


def string_length(literal: str) -> int:
    """The number of characters that a string literal stands for."""
    quotes = 6 if literal.startswith(('"""', "'''")) else 2
    return len(re.sub(r"\\.", "_", literal)) - quotes


def estimated_tokens(token: Token) -> int:
    """A cautious guess at the compiled cost, which TradingView does not show.

    A name or operator may compile to a call with its brackets, so it costs three. A list of
    numbers has nothing to expand, and its tokens cost two only as a margin. Text costs two a
    character, as script authors report.
    """
    if token.kind == "string":
        return 3 + 2 * string_length(token.text)
    return 2 if token.kind == "number" or token.text in (",", "-") else 3


def _physical_lines(text: str) -> Iterator[tuple[int, list[Token]]]:
    line, indent = 1, 0
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text + "\n"):
        kind = match.lastgroup
        if kind == "newline":
            line += 1
            if tokens:
                yield indent, tokens
                tokens = []
        elif kind and kind != "comment":
            if not tokens:
                indent = len(text[match.start() : match.start(kind)].replace("\t", "    "))
            tokens.append(Token(kind, match[kind], line))
            if kind == "string":
                line += match[kind].count("\n")
