"""Writing models as Pine scripts."""

from pathlib import Path

from evopine.live.choice import choose_models
from evopine.pine.files import Export, export_models
from evopine.workspace.layout import Workspace, WorkspaceLike


def export_pine(
    *,
    model: Path | str | None = None,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    seed: int | None = None,
    sweep: bool = False,
    out: Path | str | None = None,
    force: bool = False,
    workspace: WorkspaceLike = None,
) -> Export:
    """Write the strategy, the preset and the indicators of each model as Pine v6.

    Args:
        model, tag: A model file, or a tag for its ensembles. With neither, the live models.
        asset, tf: Only the models of this asset or timeframe.
        seed, sweep: Of a tag, one seed in place of the ensemble, or the swept settings.
        out: A folder, or a ``.pine`` file for the strategy alone. Otherwise beside the model.
        force: Overwrite a script that was edited. Otherwise nothing at all is written.
        workspace: The workspace's folder.

    Returns:
        Each model's files, and the bars for which its chart warms up.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, schema="price", workspace=space)
        >>> evopine.export_pine(tag="a", workspace=space).exports[0].strategy.name
        'strategy.pine'
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    return export_models(space, chosen, None if out is None else Path(out).expanduser(), force)
