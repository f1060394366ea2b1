"""From checks to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Decision = Literal["promote", "reject", "inconclusive"]


@dataclass(frozen=True)
class Check:
    """``text`` says what was found, in plain words.

    A failed check that ``rejects`` speaks against the candidate. Any other shows only that the case
    for it has not been made.
    """

    name: str
    passed: bool
    rejects: bool
    text: str


def decide(checks: Sequence[Check]) -> tuple[Decision, tuple[str, ...]]:
    """The decision and its reasons: the failed checks, worst first, or all if none failed."""
    failed = sorted((check for check in checks if not check.passed), key=lambda it: not it.rejects)
    if not failed:
        return "promote", tuple(check.text for check in checks)
    return "reject" if failed[0].rejects else "inconclusive", tuple(check.text for check in failed)
