"""Writing models as Pine scripts."""

import json
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from evopine.errors import InputError
from evopine.live.live_set import LiveSet, digest_of, read_live
from evopine.market.market import select_markets
from evopine.pine.export import all_scripts, chart_warmup_bars
from evopine.pine.files import Export, ExportedModel
from evopine.runs.files import load_model
from evopine.runs.loading import Loader
from evopine.runs.run import Run
from evopine.runs.tag import Tag
from evopine.strategy.caveats import caveats
from evopine.strategy.model import Model
from evopine.strategy.strategy import Strategy
from evopine.workspace.atomic import replacing
from evopine.workspace.layout import STRATEGY, Workspace, WorkspaceLike

_FREE_PLAN_BARS = 5_000
# The digests of what was written into a folder, which tell a user's edits from an older export.
_WRITTEN = ".evopine-export.json"


@dataclass(frozen=True)
class Chosen:
    """A model, the ``folder`` that its scripts go to by default, and its saved ``strategy``."""

    name: str
    model: Model
    folder: Path
    strategy: Path
    notes: tuple[str, ...] = ()

    def caveats(self, scored: Strategy) -> list[str]:
        return [*self.notes, *caveats(self.name, self.model, scored.inputs)]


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
    """Write the strategy, the preset and the indicators of each model chosen, or nothing at all.

    The models are the file ``model``, or the ensembles of ``tag``, or else the live ones. ``out`` is
    a folder, or a ``.pine`` file for the strategy alone. Only ``force`` overwrites an edited file.
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    place = None if out is None else Path(out).expanduser()
    single_file = place is not None and place.suffix == ".pine" and not place.is_dir()
    if single_file:
        require_one(chosen, "--out FILE")
    scorer, texts = Loader(space), dict[Path, str]()
    exports, notes = [], []
    for each in chosen:
        scored, record = scorer(each.model), each.model.data
        scripts = all_scripts(scored, each.name)
        folder = place / record.market if place and len(chosen) > 1 else place or each.folder
        own = {folder / name: text for name, text in scripts.items()}
        if single_file:
            own = {folder: scripts[STRATEGY]}
        if place:
            space.check_outside(folder)
        texts |= own
        warmup = chart_warmup_bars(each.model)
        digest, files = each.model.weights_sha256, tuple(own)
        exports.append(
            ExportedModel(each.name, record.asset, record.tf, digest, warmup, files[0], files)
        )
        notes += each.caveats(scored)
        if warmup >= _FREE_PLAN_BARS:
            notes.append(
                f"{record.market} warms up for {warmup:,} bars, and a free TradingView plan shows "
                f"{_FREE_PLAN_BARS:,}: it would never trade there."
            )
    _write_all(texts, force)
    return Export(tuple(exports), tuple(dict.fromkeys(notes)))


def choose_models(
    workspace: Workspace,
    model: Path | str | None,
    tag: str | None,
    asset: str | None,
    tf: str | None,
    seed: int | None,
    sweep: bool,
) -> list[Chosen]:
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

    def load(live: LiveSet) -> list[Chosen]:
        if not (entries := live.index.markets):
            raise InputError("No model is live: give --tag TAG or --model FILE.")
        return [
            Chosen(
                entries[market].tag,
                live.model(market),
                _exports(workspace, market),
                live.path(market, STRATEGY),
            )
            for market in live.select(None, asset, tf)
        ]

    return read_live(workspace, load)


def require_one(chosen: Collection[Chosen], option: str) -> None:
    if len(chosen) > 1:
        raise InputError(
            f"{option} is for one model, and {len(chosen)} markets have one: add --asset and --tf."
        )


def _from_tag(
    tag: Tag, asset: str | None, tf: str | None, seed: int | None, sweep: bool
) -> list[Chosen]:
    manifest, found = tag.manifest(), []
    if seed is not None and seed not in manifest.recipe.seed_list:
        seeds = ", ".join(map(str, manifest.recipe.seed_list))
        raise InputError(f"Tag {tag.name} has no seed {seed}: use one of {seeds}.")
    for market in select_markets(manifest.markets, asset, tf, f"the markets of {tag.name}"):
        run, notes = Run(tag, market, sweep), []
        path = run.files.combined if seed is None else run.files.seeds[seed]
        if run.has_sweep and not sweep:
            notes.append(f"{tag.name} has also been swept: --sweep takes that choice.")
        found.append(_from_file(tag.workspace, path, tag.name, run.load(path), *notes))
    return found


def _from_file(workspace: Workspace, path: Path, name: str, model: Model, *notes: str) -> Chosen:
    """Scripts lie beside their model, unless that is in the live set."""
    folder = path.parent / "pine" / path.stem
    if path.resolve().is_relative_to(workspace.live.resolve()):
        folder = _exports(workspace, model.market)
    return Chosen(name, model, folder, folder / STRATEGY, notes)


def _exports(workspace: Workspace, market: str) -> Path:
    return workspace.root / "exports" / market


def _write_all(texts: Mapping[Path, str], force: bool) -> None:
    """No file takes its place until all have been written aside."""
    written = {folder: _written(folder) for folder in {path.parent for path in texts}}
    contents = {path: text.encode() for path, text in texts.items()}
    for path, content in contents.items():
        digests = written[path.parent]
        ours = (digests.get(path.name), digest_of(content))
        if path.is_dir():
            raise InputError(f"{path} is a folder: move it, or choose another --out.")
        if path.exists() and not force and digest_of(path.read_bytes()) not in ours:
            raise InputError(
                f"{path} was edited, or not written by an export: choose another --out, or "
                "overwrite it with --force."
            )
        digests[path.name] = digest_of(content)
    records = {folder / _WRITTEN: json.dumps(each).encode() for folder, each in written.items()}
    with ExitStack() as stack:
        for path, content in (records | contents).items():
            stack.enter_context(replacing(path)).write_bytes(content)


def _written(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _WRITTEN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
