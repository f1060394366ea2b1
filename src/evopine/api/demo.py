"""The whole way through, offline, on a synthetic market."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from evopine.api.defaults import workers_for
from evopine.api.experiment import run_design
from evopine.api.pine_export import export_pine
from evopine.errors import InputError
from evopine.features.schema import load_schema
from evopine.market.store import Store
from evopine.market.synthetic import SYNTHETIC_ASSET, synthetic_market
from evopine.report.files import Demo
from evopine.runs.experiment_file import design_of
from evopine.workspace.layout import Workspace, WorkspaceLike

# Far less training than a real run has, so that it takes seconds. The control is added.
_EXPERIMENT = {
    "name": "demo",
    "markets": [f"{SYNTHETIC_ASSET} 6H"],
    "structures": ["dense", "hybrid_grouped"],
    "seeds": 2,
    "recipe": {"epochs": 10, "generations": 20},
    "walkforward": {"step_months": 18},
}


def demo(*, signal: float = 3.0, seed: int = 0, workspace: WorkspaceLike = None) -> Demo:
    """Go the whole way on a made-up market: train, walk forward, decide, report and write Pine.

    Args:
        signal: About the Sharpe ratio of someone who knew the planted signal; 0 for none.
        seed: Another seed makes another market.
        workspace: The demo has a workspace of its own under its ``demo/``, so that made-up series
            never meet real ones.

    Returns:
        The decisions, the report's files and the script. Every figure is synthetic.

    Example:
        >>> import evopine, tempfile
        >>> evopine.demo(workspace=tempfile.mkdtemp()).script.name
        'strategy.pine'
    """
    if seed < 0:
        raise InputError("--seed must be 0 or more.")
    market, design = synthetic_market(seed, signal=signal), design_of(_EXPERIMENT, Path())
    # Tags keep their recipe and data, so what another release made must lie in another folder.
    schemas = [load_schema(each.schema_name).model_dump_json() for each in design.recipes.values()]
    made_of = repr((version("evopine"), float(signal), design.recipes, schemas)).encode()
    name = f"signal_{signal:g}_seed_{seed}_{hashlib.sha256(made_of).hexdigest()[:4]}"
    space = Workspace(Workspace.at(workspace).root / "demo" / name)
    Store(space).add([market.bars], market.series)
    done = run_design(space, design, workers_for(), space.root / "report")
    passed = (each.tag for each in done.candidates if each.decision == "promote")
    tag = next(passed, done.tags[0])
    script = export_pine(tag=tag, workspace=space).exports[0].strategy
    return Demo(
        **vars(done),
        workspace=space.root,
        synthetic=True,
        signal=signal,
        exported=tag,
        script=script,
    )
