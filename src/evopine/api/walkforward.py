"""Walking a tag's recipe forward."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from evopine.api.cohorts import (
    TaggedMarket,
    check_fit,
    fill_tag,
    markets_named,
    new_market,
    pinned_market,
)
from evopine.api.defaults import recipe_for, workers_for
from evopine.api.shown import Shown
from evopine.api.sources import Names
from evopine.errors import InputError
from evopine.features.schema import load_schema
from evopine.runs.tag import Tag, states_commission
from evopine.runs.trials import record_trial
from evopine.strategy.recipe import Recipe
from evopine.validation.replay import caveats
from evopine.validation.trials import method_of, walk_trial
from evopine.validation.walk_record import load_walk, walk_path
from evopine.validation.walk_result import WalkResult, walk_result
from evopine.validation.walkforward import DEFAULT_STEP_MONTHS, WalkPlan, plan_walk, stitch
from evopine.workspace.atomic import locked
from evopine.workspace.documents import write_document
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class WalkForward(Shown):
    tag: str
    results: tuple[WalkResult, ...]
    notes: tuple[str, ...]


def walkforward(
    tag: str,
    assets: Names = (),
    tfs: Names = (),
    *,
    start: date | str | None = None,
    step_months: int | None = None,
    sweep: bool | None = None,
    recipe: str | Recipe | None = None,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
    **options: Any,
) -> WalkForward:
    """Retrain the tag's recipe before each window from ``start``, and stitch the unseen bars.

    A new tag is trained too, as by ``train``. An existing one supplies whatever is left out here,
    and its walk-forward is extended to the newest bars. ``sweep`` sweeps every window's models; by
    default that is done if the tag has been swept.
    """
    run = Tag(Workspace.at(workspace), tag)
    workers = workers_for(es_workers, parallel_jobs, scheduler).checked()
    markets = _markets(run, assets, tfs, recipe, options)
    own = [market.cohort for market in markets]
    check_fit(run, own)
    swept = [each.name for each in markets if (run.is_swept(each.name) if sweep is None else sweep)]
    plans = [_plan(each, _as_date(start), step_months, each.name in swept) for each in markets]
    windows = [cohort for plan in plans for cohort in plan.cohorts]
    for cohort in windows:
        cohort.check()
    results, notes = [], []
    with locked(run.folder):
        fill_tag(run, own, workers, others=windows, swept=swept)
        # An existing tag trains by its pinned recipe, which does not show what was given now.
        if "commission_pct" in options or (
            isinstance(recipe, Recipe) and states_commission(recipe)
        ):
            run.write(run.pin().model_copy(update={"commission_stated": True}))
        for market, plan in zip(markets, plans, strict=True):
            ensemble = market.cohort.model(None, swept=market.name in swept)
            walk = stitch(plan, method_of(ensemble), swept=ensemble.swept)
            tracks = walk.tracks(market.data.bars)
            # The trial goes first: a result must never be seen without being counted.
            record_trial(run.workspace, market.name, walk_trial(tag, walk, tracks[None]))
            write_document(walk_path(market.cohort.folder, swept=walk.swept), walk)
            results.append(walk_result(walk, tracks))
            notes += [*caveats(tag, ensemble), *walk.caveats(tag, ensemble.inactive_names)]
    return WalkForward(tag, tuple(results), tuple(dict.fromkeys(notes)))


def _markets(
    run: Tag, assets: Names, tfs: Names, recipe: str | Recipe | None, options: dict[str, Any]
) -> list[TaggedMarket]:
    if not run.exists:
        if not (assets and tfs):
            raise InputError(f"There is no tag {run.name} yet: give --assets and --tfs to make it.")
        chosen = recipe_for(recipe, options)
        schema = load_schema(chosen.schema_name)
        return [new_market(run, chosen, schema, *market) for market in markets_named(assets, tfs)]
    pin = run.pin()
    # With a recipe named, the options are those of a train command. Otherwise the tag fills them in.
    chosen = Recipe.of(recipe or pin.recipe, **options)
    schema = load_schema(chosen.schema_name) if recipe or "schema" in options else pin.inputs
    run.check_recipe(pin, chosen, schema)
    records = pin.markets.values()
    wanted = markets_named(
        assets or [each.asset for each in records], tfs or [each.tf for each in records]
    )
    return [
        pinned_market(run, pin, name)
        if (name := f"{asset}_{timeframe}") in pin.markets
        else new_market(run, pin.recipe, pin.inputs, asset, timeframe)
        for asset, timeframe in wanted
        if assets or tfs or f"{asset}_{timeframe}" in pin.markets
    ]


def _plan(
    market: TaggedMarket, start: date | None, step_months: int | None, swept: bool
) -> WalkPlan:
    """What is left out is as in the walk-forward that this one replaces, or else the tag's other."""
    cohort = market.cohort
    paths = (walk_path(cohort.folder, swept=which) for which in (swept, not swept))
    last = next((load_walk(path) for path in paths if path.exists()), None)
    if step_months is None:
        step_months = last.step_months if last else DEFAULT_STEP_MONTHS
    return plan_walk(
        cohort.recipe,
        cohort.training.schema,
        market.data,
        cohort.folder / "walkforward",
        start=start or (last.start if last else None),
        step_months=step_months,
    )


def _as_date(start: date | str | None) -> date | None:
    if isinstance(start, datetime):
        return start.date()
    try:
        return date.fromisoformat(start) if isinstance(start, str) else start
    except ValueError:
        raise InputError(f"--start {start!r} is not a date: write it as 2020-01-01.") from None
