"""Replaying saved models on the stored data."""

from dataclasses import dataclass
from pathlib import Path

from evopine.api.shown import Shown
from evopine.api.sources import Names, Scorer, find_baselines, listed, live_models
from evopine.arrays import one_blas_thread
from evopine.errors import EvopineError, InputError
from evopine.runs.tag import Tag
from evopine.strategy.file import load_model
from evopine.strategy.model import Model
from evopine.strategy.strategy import Strategy
from evopine.validation.replay import ReplayRow, caveats, replay_model
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Replay(Shown):
    """``rows`` has one row for each seed. ``ensembles`` has what each tag would deploy."""

    rows: tuple[ReplayRow, ...]
    ensembles: tuple[ReplayRow, ...]
    baselines: tuple[ReplayRow, ...]
    notes: tuple[str, ...]


@one_blas_thread()
def replay(
    tags: Names = (),
    *,
    model: Path | str | None = None,
    baseline: Path | str | None = None,
    sweep: bool = False,
    workspace: WorkspaceLike = None,
) -> Replay:
    """Trade the models of ``tags``, or the file ``model``, at their own thresholds.

    ``baseline`` is a tag or a model file; by default it is the live model. With ``sweep`` the tags
    trade as their sweeps chose.
    """
    if not tags and model is None:
        raise InputError("There is nothing to replay: give --tag TAG or --model FILE.")
    if sweep and not tags:
        raise InputError("--sweep is for tags, and a model file trades as it is: leave it out.")
    space = Workspace.at(workspace)
    scorer = Scorer(space)
    notes: list[str] = []

    def row(name: str, saved: Model) -> ReplayRow:
        return scored_row(name, scorer(saved))

    def scored_row(name: str, scored: Strategy) -> ReplayRow:
        notes.extend(caveats(name, scored.model, scored.inputs))
        return replay_model(name, scored)

    rows, ensembles = [], []
    for tag in (Tag(space, name) for name in (listed(tags, "--tag") if tags else ())):
        pin = tag.pin()
        for market in pin.markets:
            rows += [
                row(tag.name, tag.model(market, seed, swept=sweep)) for seed in pin.recipe.seed_list
            ]
            if pin.recipe.seeds > 1:
                ensembles.append(row(tag.name, tag.model(market, None, swept=sweep)))
            if tag.is_swept(market) and not sweep:
                notes.append(f"{tag.name} has also been swept: --sweep replays that choice.")
    if model is not None:
        rows.append(row(Path(model).name, load_model(model)))
    markets = dict.fromkeys(f"{each.asset}_{each.tf}" for each in rows)
    if baseline is not None:
        found = find_baselines(space, baseline, markets).values()
        baselines = [scored_row(each.name, each.scored(scorer)) for each in found]
    else:
        baselines = []
        for market in markets:
            # Nobody asked for the live model, and nothing is decided here.
            try:
                for live in live_models(space, [market]).values():
                    baselines.append(scored_row(live.name, live.scored(scorer)))
            except EvopineError as error:
                notes.append(
                    f"The live model of {market} is left out, as it cannot be scored. {error}"
                )
    return Replay(tuple(rows), tuple(ensembles), tuple(baselines), tuple(dict.fromkeys(notes)))
