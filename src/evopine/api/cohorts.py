"""The work that fills a tag, shared by train, sweep, walk-forward and promote."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evopine import progress
from evopine.api.fetch import fetch_if_missing, fetch_missing_series
from evopine.api.sources import Names, listed, load_market
from evopine.errors import InputError
from evopine.features.schema import Schema
from evopine.market.names import asset_name
from evopine.market.timeframe import Timeframe, to_seconds
from evopine.parallel.jobs import Workers
from evopine.runs.jobs import Sweeping, TrainingJob, train_cohorts
from evopine.runs.tag import Tag, TagManifest
from evopine.runs.trials import record_trial
from evopine.strategy.recipe import Recipe
from evopine.strategy.strategy import as_recorded
from evopine.strategy.window import MarketData, bars_closed_by, training_set, training_stop
from evopine.validation.sweep import load_grid, save_sweep, sweep_model
from evopine.validation.trials import sweep_trial, training_trial
from evopine.workspace.layout import Workspace


@dataclass(frozen=True, eq=False)
class TaggedMarket:
    """A tag's own models on one market, and the market's data up to today."""

    data: MarketData
    cohort: TrainingJob

    @property
    def name(self) -> str:
        return self.data.bars.market


def markets_named(assets: Names, tfs: Names) -> list[tuple[str, Timeframe]]:
    """Every asset on every timeframe, once each."""
    timeframes = dict.fromkeys(map(Timeframe.parse, listed(tfs, "--tfs")))
    names = dict.fromkeys(map(asset_name, listed(assets, "--assets")))
    return [(asset, timeframe) for asset in names for timeframe in timeframes]


def data_to_train_on(
    workspace: Workspace, asset: str, timeframe: Timeframe, schema: Schema, *, resumes: bool = False
) -> MarketData:
    """The market's data, fetched if need be. A tag that ``resumes`` must find the same series."""
    if fetch_if_missing(workspace, asset, timeframe, schema) is None and not resumes:
        fetch_missing_series(workspace, asset, schema)
    market = load_market(workspace, asset, timeframe, schema)
    if market.bars.ready_made and not schema.ready_made:
        progress.note(
            f"{market.bars.market} has {len(market.bars.ready_made)} ready-made columns that the "
            f"{schema.name} schema does not use: see `evopine features draft` and --schema."
        )
    return market


def new_market(
    tag: Tag, recipe: Recipe, schema: Schema, asset: str, timeframe: Timeframe
) -> TaggedMarket:
    """A market as ``recipe`` would train on it today."""
    folder = tag.folder
    data = data_to_train_on(tag.workspace, asset, timeframe, schema, resumes=tag.exists)
    training = training_set(recipe, schema, data, training_stop(recipe, data.bars))
    cohort = TrainingJob(training, recipe, folder / data.bars.market)
    return TaggedMarket(as_recorded(training.record, data), cohort)


def pinned_market(tag: Tag, pin: TagManifest, market: str) -> TaggedMarket:
    """A market as the tag was trained on it, whatever has been imported since."""
    record = pin.markets[market]
    data = as_recorded(record, load_market(tag.workspace, record.asset, record.tf, pin.inputs))
    stop = bars_closed_by(data.bars, to_seconds(record.train_end))
    training = training_set(pin.recipe, pin.inputs, data, stop)
    if training.record != record:
        raise InputError(
            f"The stored bars or series of {market} are no longer those that tag {tag.name} was "
            "trained on: train under a new tag."
        )
    return TaggedMarket(data, TrainingJob(training, pin.recipe, tag.folder / market))


def check_fit(tag: Tag, cohorts: Sequence[TrainingJob]) -> None:
    """Raise, before anything is written, what training ``cohorts`` under ``tag`` would raise."""
    _pinned_with(tag, cohorts)
    for cohort in cohorts:
        cohort.check()


def fill_tag(
    tag: Tag,
    own: Sequence[TrainingJob],
    workers: Workers,
    *,
    others: Sequence[TrainingJob] = (),
    swept: Sequence[str] = (),
) -> set[Path]:
    """Train what is missing of the tag's ``own`` cohorts and of ``others``, such as a walk-forward's.

    Cohorts on the ``swept`` markets are swept too. The caller holds the tag's lock. Returns the paths
    of the seeds that were trained now.
    """
    tag.write(_pinned_with(tag, own))
    cohorts = [*own, *others]
    to_sweep = {cohort for cohort in cohorts if cohort.training.record.market in swept}
    fresh = train_cohorts(cohorts, workers, tag.name, Sweeping(to_sweep, sweep_model, save_sweep))
    for cohort in own:
        _record_trials(tag, cohort)
    return fresh


def _pinned_with(tag: Tag, cohorts: Sequence[TrainingJob]) -> TagManifest:
    records = [cohort.training.record for cohort in cohorts]
    return tag.pinned_with(cohorts[0].recipe, cohorts[0].training.schema, records)


def _record_trials(tag: Tag, cohort: TrainingJob) -> None:
    market = cohort.training.record.market
    trained = training_trial(tag.name, cohort.model(None))
    record_trial(tag.workspace, market, trained)
    if tag.is_swept(market):
        settings = trained.count * load_grid(cohort.path(None, swept=True)).settings
        swept = sweep_trial(tag.name, cohort.model(None, swept=True), settings)
        record_trial(tag.workspace, market, swept)
