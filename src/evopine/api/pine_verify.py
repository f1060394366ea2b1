"""Testing that a Pine strategy trades as its model does in Python."""

from pathlib import Path

from evopine.live.choice import choose_models
from evopine.pine.verification import Verification, verify_models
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
    """Run each model's strategy in PineTS, and compare every feature, score and trade. Needs Node.

    Args:
        model, tag, asset, tf, seed, sweep: The models, as for ``export_pine``.
        script: The Pine file to run. Otherwise the model's saved strategy, or else a new export.
        bars: How many of the last bars to run it on, warm-up included. Usually up to 20,000.
        workspace: The workspace's folder.

    Returns:
        Whether all ``passed``, the largest differences, and the first that is too large.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, schema="price", workspace=space)
        >>> evopine.verify_pine(tag="a", bars=1500, workspace=space).passed
        True
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    return verify_models(Loader(space), chosen, script, bars)
