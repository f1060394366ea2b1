"""Checking the text of a Pine script."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from evopine.errors import InputError
from evopine.pine.lint.budgets import MAX_SCRIPT_BYTES, Budget, Finding, Log
from evopine.pine.lint.builtins import DECLARATIONS
from evopine.pine.lint.rules import Rules
from evopine.pine.lint.statements import parse
from evopine.pine.lint.tokens import Line, estimated_tokens, logical_lines, reassigned_names
from evopine.pine.lint.walk import Walk
from evopine.results import Result

_VERSION = re.compile(r"^[ \t]*//[ \t]*@version[ \t]*=[ \t]*(\d{1,3})\b", re.MULTILINE)
_DECLARATION = re.compile(r"^(?:indicator|strategy|library|study)[ \t]*\(", re.MULTILINE)
_PRESET = re.compile(r"^// -+ evopine preset: begin", re.MULTILINE)
_VERSIONS = (5, 6)
_HOPELESS_TOKENS = 1_000_000


@dataclass(frozen=True)
class CheckResult(Result):
    """A script has ``passed`` if no finding is an error. A budget that is overrun is one."""

    passed: bool
    budgets: tuple[Budget, ...]
    findings: tuple[Finding, ...]


def read_script(path: Path) -> str:
    """A file's text, however an editor saved it."""
    with path.open("rb") as file:
        content = file.read(MAX_SCRIPT_BYTES + 1)
    _refuse_oversized(len(content), str(path))
    # UTF-8 unless marked otherwise. A stray byte can only matter inside a comment or a string.
    return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content), errors="replace"))


def check_script(text: str, label: str = "The script") -> CheckResult:
    """Lint ``text``. Raises ``InputError``, naming ``label``, if it is not Pine v5 or v6 at all.

    A preset is checked as part of the least script that could hold it.
    """
    _refuse_oversized(len(text), label)
    if _PRESET.search(text) and not (_VERSION.search(text) or _DECLARATION.search(text)):
        # At the end, so that its lines keep their numbers.
        text += '\n//@version=6\nindicator("")\n'
    stated = _VERSION.search(text)
    if "\0" in text or not (stated or _DECLARATION.search(text)):
        raise InputError(
            f"{label} is not a Pine script: give a text file with a //@version line and an "
            "indicator(), strategy() or library() call."
        )
    version = int(stated[1]) if stated else _VERSIONS[-1]
    if version not in _VERSIONS:
        raise InputError(f"{label} is Pine v{version}: convert it to v5 or v6 in the Pine Editor.")

    log = Log()
    if not stated:
        log.error(1, "version", "Without //@version=6, TradingView reads this as v1: add it.")
    try:
        _read(logical_lines(text, log), version, log)
    except RecursionError:
        raise InputError(f"{label} is nested too deeply to check: split its expressions.") from None
    findings = log.findings()
    passed = all(each.severity != "error" for each in findings)
    return CheckResult(passed, log.budgets(), findings)


def _refuse_oversized(size_bytes: int, label: str) -> None:
    if size_bytes > MAX_SCRIPT_BYTES:
        raise InputError(
            f"{label} is over the 5 MB that TradingView compiles: give a smaller script."
        )


def _read(lines: list[Line], version: int, log: Log) -> None:
    costs = [sum(map(estimated_tokens, line.tokens)) for line in lines]
    for line, cost in zip(lines, costs, strict=True):
        log.spend("estimated_tokens", cost, line.tokens[0].line)
    if sum(costs) > _HOPELESS_TOKENS:
        log.warn(1, "too_complex", "The script is so long that only its size was checked.")
        return
    Walk(Rules(version, log), reassigned_names(lines)).script(parse(lines, log))
    openings = ([token.text for token in line.tokens[:2]] for line in lines)
    if not any(words[0] in DECLARATIONS and words[1:] == ["("] for words in openings):
        log.error(1, "declaration", "The script has no indicator(), strategy() or library().")
