"""Linting a Pine file."""

from pathlib import Path

from evopine.pine.lint import check
from evopine.pine.lint.check import CheckResult
from evopine.workspace.layout import WorkspaceLike


def check_pine(script: Path | str, *, workspace: WorkspaceLike = None) -> CheckResult:
    """Check a Pine script for errors, look-ahead and TradingView's limits, without running it.

    Args:
        script: A Pine v5 or v6 file, whoever wrote it.
        workspace: Not read.

    Returns:
        Whether it ``passed``, its ``findings`` by line, and how much of each limit it uses.

    Example:
        >>> import evopine, pathlib, tempfile
        >>> file = pathlib.Path(tempfile.mkdtemp(), "mine.pine")
        >>> _ = file.write_text('//@version=6\\nindicator("Mine")\\nplot(clsoe)')
        >>> [(each.line, each.rule) for each in evopine.check_pine(file).findings]
        [(3, 'undeclared')]
    """
    text = check.read_script(Path(script).expanduser())
    return check.check_script(text, str(script))
