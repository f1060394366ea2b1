"""Finding what a workflow is about: markets in the store, and models by tag or file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from evopine.errors import InputError
from evopine.features.schema import Schema
from evopine.live.incumbent import carried_on
from evopine.live.live_set import LiveSet, read_live
from evopine.market.bars import Bars
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.runs.tag import Tag, all_tags
from evopine.runs.trials import Trial, trials_on, walked_markets
from evopine.strategy.aliases import same_market, traded_on
from evopine.strategy.file import load_model
from evopine.strategy.model import Model
from evopine.strategy.strategy import ModelInputs, Strategy, inputs_for
from evopine.strategy.window import MarketData
from evopine.validation.walk_record import WalkRecord
from evopine.workspace.layout import Workspace

Names = str | Iterable[str]
"""One name, several, or several joined by commas."""


def listed(names: Names, what: str) -> list[str]:
    """``names`` one by one, without repeats; ``what`` is the option to name if there are none."""
    joined = names if isinstance(names, str) else ",".join(map(str, names))
    found = list(dict.fromkeys(name.strip() for name in joined.split(",") if name.strip()))
    if not found:
        raise InputError(f"{what} is empty: give at least one.")
    return found


def load_market(
    workspace: Workspace, asset: str, tf: str | Timeframe, schema: Schema
) -> MarketData:
    """A market's bars, with those of the schema's series that are stored."""
    store = Store(workspace)
    bars = store.bars(asset, Timeframe.parse(tf))
    return MarketData(bars, store.series(declared.name for declared in schema.series))


class Scorer:
    """Sets models to work on a workspace's data. Models that were trained alike share features."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last: tuple[Model, ModelInputs] | None = None

    def __call__(self, model: Model) -> Strategy:
        if self._last is None or not _trained_alike(model, self._last[0]):
            market = load_market(self._workspace, model.data.asset, model.data.tf, model.inputs)
            self._last = model, inputs_for(model, market)
        return Strategy(model, self._last[1])


def _trained_alike(one: Model, other: Model) -> bool:
    return one.data == other.data and one.inputs == other.inputs


@dataclass(frozen=True)
class Baseline:
    """The model to beat on one market: the ensemble of ``tag``, or else a fixed model.

    ``walk`` is the walk-forward of a fixed model's recipe, where that is known. ``twin`` is the
    market, if the model reads the same one under another name.
    """

    name: str
    model: Model
    tag: Tag | None = None
    walk: WalkRecord | None = None
    twin: Bars | None = None

    def scored(self, scorer: Scorer) -> Strategy:
        own = scorer(self.model)
        return own if self.twin is None else traded_on(own, self.twin)


def live_models(workspace: Workspace, markets: Iterable[str] | None = None) -> dict[str, Baseline]:
    """The live model of each market that has one, or of those among ``markets``."""
    wanted = None if markets is None else set(markets)

    def load(live: LiveSet) -> dict[str, Baseline]:
        return {
            market: Baseline(f"live ({entry.tag})", live.model(market), walk=live.walk(market))
            for market, entry in live.index.markets.items()
            if wanted is None or market in wanted
        }

    return read_live(workspace, load)


def _up_to_today(workspace: Workspace, live: Baseline) -> Baseline:
    try:
        scored = Scorer(workspace)(live.model)
    except InputError as error:
        raise InputError(
            f"The baseline, {live.name}, cannot be scored. {error} To do without it, run "
            "`evopine promote --retire`."
        ) from error
    return replace(live, walk=carried_on(live.walk, scored) if live.walk else None)


def find_baselines(
    workspace: Workspace, baseline: str | Path | None, markets: Iterable[str]
) -> dict[str, Baseline]:
    """The baseline for those of ``markets`` that it covers: a tag, a file, or else what is live."""
    markets = list(markets)
    if baseline is None:
        live = live_models(workspace, markets)
        return {market: _up_to_today(workspace, each) for market, each in live.items()}
    name = str(baseline)
    if name in {tag.name for tag in all_tags(workspace)}:
        tag = Tag(workspace, name)
        covered = (market for market in tag.pin().markets if market in markets)
        offered = [Baseline(name, tag.model(market, None), tag) for market in covered]
    elif Path(baseline).expanduser().is_file():
        offered = [Baseline(f"file {Path(baseline).name}", load_model(baseline))]
    else:
        raise InputError(f"The baseline {name} is neither a tag nor a model file: check its name.")
    found = {each.model.data.market: each for each in offered if each.model.data.market in markets}
    if offered and offered[0].tag is None:
        found |= _on_twins(workspace, offered[0], [each for each in markets if each not in found])
    if not found:
        raise InputError(f"The baseline {name} is not for {' or '.join(markets)}: choose another.")
    return found


def all_trials(workspace: Workspace, asset: str, timeframe: Timeframe) -> list[Trial]:
    """What has been tried on a market's prices, whichever name they were stored under."""
    store = Store(workspace)

    def is_twin(other: str, shared: Timeframe) -> bool:
        if not (store.has_bars(asset, shared) and store.has_bars(other, shared)):
            return False
        ours, theirs = store.bars(asset, shared), store.bars(other, shared)
        return same_market(ours, theirs) or same_market(theirs, ours)

    walked = (market.rpartition("_") for market in walked_markets(workspace))
    twins = {
        other
        for other, _, tf in walked
        if other != asset and any(is_twin(other, it) for it in {timeframe, Timeframe.parse(tf)})
    }
    return trials_on(workspace, f"{asset}_{timeframe}", twins)


def _on_twins(workspace: Workspace, fixed: Baseline, markets: list[str]) -> dict[str, Baseline]:
    """``fixed`` for each of ``markets`` that is its own market, stored under another name."""
    store, data = Store(workspace), fixed.model.data
    assets = [asset for asset, _, tf in (each.rpartition("_") for each in markets) if tf == data.tf]
    if not assets or not store.has_bars(data.asset, data.timeframe):
        return {}
    own, name = store.bars(data.asset, data.timeframe), f"{fixed.name} (scored on {data.asset})"
    others = (store.bars(asset, data.timeframe) for asset in assets)
    return {
        other.market: replace(fixed, name=name, twin=other)
        for other in others
        if same_market(own, other)
    }
