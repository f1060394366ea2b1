"""Writing the report of one or more tags: Markdown, HTML and CSV."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evopine.api.compare import Comparison, compare
from evopine.api.reproduction import plan_reproduction
from evopine.api.shown import Shown
from evopine.api.sources import Names, listed
from evopine.arrays import one_blas_thread
from evopine.errors import InputError, RefusedError
from evopine.report.csv_files import csv_files
from evopine.report.document import SIGNATURE, joined
from evopine.report.findings import Field, Findings, Study
from evopine.report.markdown import to_markdown
from evopine.report.page import to_html
from evopine.runs.tag import Tag
from evopine.validation.evaluation import Evaluation
from evopine.validation.sweep_result import swept_models
from evopine.workspace.atomic import locked, write_text
from evopine.workspace.layout import Workspace, WorkspaceLike

_MARKDOWN, _HTML = "report.md", "report.html"


@dataclass(frozen=True)
class Report(Shown):
    """The files that were written, and the decisions in them."""

    markdown: Path
    html: Path
    csv: tuple[Path, ...]
    candidates: tuple[Evaluation, ...]
    notes: tuple[str, ...]


def write_report(
    tags: Names,
    *,
    baseline: Path | str | None = None,
    sweep: bool | None = None,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
    **levels: Any,
) -> Report:
    """Judge ``tags`` as ``compare`` does, and write it up in ``out``, or else under the first tag.

    By default sweeps count if the tags can be compared with them, and the report says if not.
    """
    space, names = Workspace.at(workspace), listed(tags, "--tag")
    folder = report_folder(space, out, space.tag(names[0]) / "report")
    comparison = _compare(space, names, baseline, sweep, levels)
    return write_findings(space, comparison, baseline, joined(names), folder)


def report_folder(workspace: Workspace, out: Path | str | None, default: Path) -> Path:
    """Where to write. A user's folder is refused if that would overwrite a file of their own."""
    if out is None:
        return default
    folder = Path(out).expanduser()
    if folder.resolve() != default.resolve():
        workspace.check_outside(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: pass a folder to --out.")
    for path in (folder / _MARKDOWN, folder / _HTML):
        if path.exists() and SIGNATURE.encode() not in path.read_bytes():
            raise InputError(f"{path} is not an evopine report: move it, or choose another --out.")
    return folder


@one_blas_thread()
def write_findings(
    workspace: Workspace,
    comparison: Comparison,
    baseline: Path | str | None,
    title: str,
    folder: Path,
) -> Report:
    """Nothing is written until all of it has been rendered."""
    steps, files = plan_reproduction(
        workspace, comparison, baseline, folder.resolve() / "reproduce"
    )
    fields = tuple(_field(workspace, comparison, market) for market in comparison.contenders)
    findings = Findings(title, fields, comparison.notes, steps)
    tables = {
        folder / "csv" / study.tag / name: text
        for study in findings.studies
        for name, text in csv_files(study).items()
    }
    files |= tables | {folder / _MARKDOWN: to_markdown(findings), folder / _HTML: to_html(findings)}
    with locked(folder):
        for path, text in files.items():
            write_text(path, text)
    written = (folder / _MARKDOWN, folder / _HTML, tuple(tables))
    return Report(*written, comparison.candidates, comparison.notes)


def _compare(
    workspace: Workspace,
    tags: list[str],
    baseline: Path | str | None,
    sweep: bool | None,
    levels: Mapping[str, Any],
) -> Comparison:
    try:
        return compare(tags, baseline=baseline, sweep=sweep, workspace=workspace, **levels)
    except RefusedError as refusal:
        if sweep is not None:
            raise
        try:
            unswept = compare(tags, baseline=baseline, sweep=False, workspace=workspace, **levels)
        except RefusedError:
            raise refusal from None
        note = f"This decision leaves the sweeps out. {refusal}"
        return replace(unswept, notes=(note, *unswept.notes))


def _field(workspace: Workspace, comparison: Comparison, market: str) -> Field:
    contenders, studies = dict(comparison.contenders[market]), []
    for candidate in comparison.candidates:
        if f"{candidate.asset}_{candidate.tf}" == market:
            tag = Tag(workspace, candidate.tag)
            sweeps = swept_models(tag, market) if tag.is_swept(market) else []
            studies.append(Study(candidate, contenders.pop(tag.name), tuple(sweeps)))
    return Field(tuple(studies), tuple(contenders.values()))
