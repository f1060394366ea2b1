"""The blocks that a report is made of, whether it is then written as Markdown or as HTML.

All text in them is plain. Each format escapes it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from evopine.report.findings import Field, Findings, Study
from evopine.report.tables import Table

SIGNATURE = "Written by evopine. Past results promise nothing."

_COMMAND = re.compile(r"`(evopine [\w .=-]*)`")


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Shell:
    commands: tuple[str, ...]


Figure: TypeAlias = Mapping[str, Any]
"""Plotly's ``data`` and ``layout``."""


@dataclass(frozen=True)
class Chart:
    """Only HTML shows it. ``draw`` is told how many points each of its ``curves`` may have."""

    title: str
    sample: str | None
    caption: str
    draw: Callable[[int], Figure]
    curves: int = 0
    narrow: bool = False


@dataclass(frozen=True)
class Folded:
    """Detail that HTML shows on request."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Tabs:
    """HTML shows one pane at a time, and Markdown each under its label."""

    panes: Mapping[str, Sequence["Block"]]


Block: TypeAlias = str | Bullets | Shell | Table | Chart | Folded | Tabs
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def by_study(findings: Findings, write: Callable[[Study], Sequence[Block]]) -> Tabs:
    def tags(field: Field) -> list[Block]:
        panes = {study.tag: blocks for study in field.studies if (blocks := write(study))}
        return [Tabs(panes)] if panes else []

    return by_market(findings, tags)


def by_market(findings: Findings, write: Callable[[Field], Sequence[Block]]) -> Tabs:
    return Tabs({field.market: blocks for field in findings.fields if (blocks := write(field))})


def with_commands(text: str, words: Callable[[str], str], command: Callable[[str], str]) -> str:
    """``text`` through ``words``, but for the evopine commands in backticks."""
    parts = enumerate(_COMMAND.split(text))
    return "".join(command(part) if place % 2 else words(part) for place, part in parts)
