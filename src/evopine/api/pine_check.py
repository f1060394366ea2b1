"""Linting a Pine file."""

from pathlib import Path

from evopine.pine.lint import check
from evopine.pine.lint.check import CheckResult
from evopine.workspace.layout import WorkspaceLike


def check_pine(script: Path | str, *, workspace: WorkspaceLike = None) -> CheckResult:
    """Check a Pine v5 or v6 file against TradingView's limits. The workspace is not read."""
    text = check.read_script(Path(script).expanduser())
    return check.check_script(text, str(script))
