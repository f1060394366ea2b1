"""Proving that a Pine strategy trades as its model does in Python."""

from pathlib import Path

from evopine import progress
from evopine.api.pine_export import choose_models, require_one
from evopine.pine.export import require_lint, strategy_script
from evopine.pine.lint.check import read_script
from evopine.pine.pinets import VERSION
from evopine.pine.verification import Verification, Verified
from evopine.pine.verify import verify_script
from evopine.runs.loading import Loader
from evopine.workspace.layout import Workspace, WorkspaceLike


def verify_pine(
    *,
    model: Path | str | None = None,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    seed: int | None = None,
    sweep: bool = False,
    script: Path | str | None = None,
    bars: int | None = None,
    workspace: WorkspaceLike = None,
) -> Verification:
    """Run each model's strategy in PineTS, and compare every feature, score and trade.

    Models are chosen as by ``export_pine``. The strategy is the file ``script``, else the model's
    saved one, else a new export. It runs on the last ``bars`` bars.
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    if script is not None:
        require_one(chosen, "--script")
    scorer, results, notes = Loader(space), [], []
    for each in chosen:
        scored, market = scorer(each.model), each.model.market
        saved = each.strategy if each.strategy.is_file() else None
        path = saved if script is None else Path(script).expanduser()
        text = _linted(path) if path else strategy_script(scored, each.name)
        with progress.task(f"Running {each.name} on {market} in PineTS", None):
            parity = verify_script(text, scored, bars)
        results.append(Verified(each.name, path, parity))
        notes += each.caveats(scored)
        if bars is None and parity.bars < (stored := len(scored.inputs.bars)):
            notes.append(f"{market} has {stored:,} bars: --bars takes more than these last ones.")
        if not parity.trades:
            notes.append(f"{market} has no trade on these bars, so its orders were not tested.")
    found = [each.parity for each in results]
    return Verification(
        passed=all(each.passed for each in found),
        max_feature_difference=max(each.max_feature_difference for each in found),
        max_score_difference=max(each.max_score_difference for each in found),
        trades=sum(each.trades for each in found),
        matching_trades=sum(each.matching_trades for each in found),
        first_difference=next(filter(None, (each.first_difference for each in found)), None),
        runtime=f"PineTS {VERSION}",
        models=tuple(results),
        notes=tuple(dict.fromkeys(notes)),
    )


def _linted(path: Path) -> str:
    """The text of a script that passes the linter: PineTS runs much that TradingView would not."""
    text = read_script(path)
    require_lint(text, str(path), "`evopine pine check` lists all its errors.")
    return text
