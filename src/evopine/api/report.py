"""Writing the report of one or more tags."""

from functools import partial
from pathlib import Path
from typing import Any

from evopine.api.arguments import Names, listed
from evopine.api.validation import compare
from evopine.errors import RefusedError
from evopine.report.files import Report, report_folder, write_findings
from evopine.words import joined
from evopine.workspace.layout import Workspace, WorkspaceLike


def write_report(
    tags: Names,
    *,
    baseline: Path | str | None = None,
    sweep: bool | None = None,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
    **levels: Any,
) -> Report:
    """Judge tags as ``compare`` does, and write it up as one HTML page, Markdown and CSV.

    Args:
        tags: The candidates.
        baseline: The tag or model file to beat. By default it is the live model.
        sweep: Judge the sweeps' choices. By default they count if the tags can be compared with
            them, and the report says if not.
        out: The folder to write in. By default it lies under the first tag.
        workspace: The workspace's folder.
        **levels: Fields of ``Levels``, such as ``timing_p=0.01``.

    Returns:
        The files that were written, and the decisions in them.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, workspace=space)
        >>> evopine.write_report("a", workspace=space).html.name
        'report.html'
    """
    space, names = Workspace.at(workspace), listed(tags, "--tag")
    folder = report_folder(space, out, space.tag(names[0]) / "report")
    judge = partial(compare, names, baseline=baseline, workspace=space, **levels)
    try:
        comparison = judge(sweep=sweep)
    except RefusedError as refusal:
        if sweep is not None:
            raise
        try:
            comparison = judge(sweep=False).with_notes(
                f"This decision leaves the sweeps out. {refusal}"
            )
        except RefusedError:
            raise refusal from None
    return write_findings(space, comparison, baseline, joined(names), folder)
