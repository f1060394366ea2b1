"""Choosing the models that a Pine command works on: a file, a tag's, or the live ones."""

from pathlib import Path

from evopine.errors import InputError
from evopine.live.live_set import LiveSet, read_live
from evopine.market.market import select_markets
from evopine.pine.files import ChosenModel
from evopine.runs.files import load_model
from evopine.runs.run import Run
from evopine.runs.tag import Tag
from evopine.strategy.model import Model
from evopine.workspace.layout import STRATEGY, Workspace


def choose_models(
    workspace: Workspace,
    model: Path | str | None,
    tag: str | None,
    asset: str | None,
    tf: str | None,
    seed: int | None,
    sweep: bool,
) -> list[ChosenModel]:
    """The file ``model``, or the models of ``tag``, or else the live ones; at least one."""
    if model is not None and tag is not None:
        raise InputError("--model and --tag each name a model: give one of them.")
    if tag is None and (seed is not None or sweep):
        raise InputError("--seed and --sweep choose among a tag's models: add --tag TAG.")
    if model is not None:
        path = Path(model).expanduser()
        chosen = _from_file(workspace, path, path.stem, load_model(path))
        select_markets([chosen.model.market], asset, tf, f"the markets of {path}")
        return [chosen]
    if tag is not None:
        return _from_tag(Tag(workspace, tag), asset, tf, seed, sweep)

    def load(live: LiveSet) -> list[ChosenModel]:
        if not (entries := live.index.markets):
            raise InputError("No model is live: give --tag TAG or --model FILE.")
        return [
            ChosenModel(
                entries[market].tag,
                live.model(market),
                _exports(workspace, market),
                live.path(market, STRATEGY),
            )
            for market in live.select(None, asset, tf)
        ]

    return read_live(workspace, load)


def _from_tag(
    tag: Tag, asset: str | None, tf: str | None, seed: int | None, sweep: bool
) -> list[ChosenModel]:
    manifest, found = tag.manifest(), []
    if seed is not None and seed not in manifest.recipe.seed_list:
        seeds = ", ".join(map(str, manifest.recipe.seed_list))
        raise InputError(f"Tag {tag.name} has no seed {seed}: use one of {seeds}.")
    for market in select_markets(manifest.markets, asset, tf, f"the markets of {tag.name}"):
        run, notes = Run(tag, market, sweep), []
        path = run.ensemble_file if seed is None else run.files(manifest.recipe).seeds[seed]
        if run.has_sweep and not sweep:
            notes.append(f"{tag.name} has also been swept: --sweep takes that choice.")
        found.append(_from_file(tag.workspace, path, tag.name, run.load(path), *notes))
    return found


def _from_file(
    workspace: Workspace, path: Path, name: str, model: Model, *notes: str
) -> ChosenModel:
    """Scripts lie beside their model, unless that is in the live set."""
    folder = path.parent / "pine" / path.stem
    if path.resolve().is_relative_to(workspace.live.resolve()):
        folder = _exports(workspace, model.market)
    return ChosenModel(name, model, folder, folder / STRATEGY, notes)


def _exports(workspace: Workspace, market: str) -> Path:
    return workspace.root / "exports" / market
