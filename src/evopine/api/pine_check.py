"""Linting a Pine file."""

from pathlib import Path

from evopine.api.shown import Shown
from evopine.pine.lint import check
from evopine.workspace.layout import WorkspaceLike


class CheckResult(check.CheckResult, Shown):
    """A script has ``passed`` if none of its ``findings`` is an error."""


def check_pine(script: Path | str, *, workspace: WorkspaceLike = None) -> CheckResult:
    """Check a Pine v5 or v6 file against TradingView's limits. The workspace is not read."""
    text = check.read_script(Path(script).expanduser())
    return CheckResult(**vars(check.check_script(text, str(script))))
