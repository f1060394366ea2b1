"""Running an experiment file: train, walk forward, compare and report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evopine import progress
from evopine.api.cohorts import TaggedMarket, check_fit, fill_tag, new_market
from evopine.api.compare import compare
from evopine.api.defaults import workers_for
from evopine.api.experiment_file import Design, read_design
from evopine.api.report import Report, report_folder, write_findings
from evopine.api.sources import Scorer, find_baselines
from evopine.api.walkforward import walkforward
from evopine.errors import InputError, RefusedError
from evopine.features.schema import load_schema
from evopine.market.span import Span
from evopine.parallel.jobs import Workers
from evopine.report.document import joined
from evopine.runs.tag import Tag
from evopine.validation.walk_record import load_walk, walk_path
from evopine.validation.walkforward import WalkPlan, plan_walk
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Experiment(Report):
    """``tags`` has one for each structure, the added controls among them."""

    name: str
    tags: tuple[str, ...]


def experiment(
    file: Path | str,
    *,
    out: Path | str | None = None,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
) -> Experiment:
    """Train each structure under the tag ``NAME_STRUCTURE``, and write one report for all.

    Everything is checked before the first training. The same call again finishes what is left.
    """
    space, design = Workspace.at(workspace), read_design(Path(file).expanduser())
    workers = workers_for(es_workers, parallel_jobs, scheduler).checked()
    return run_design(space, design, workers, out)


def run_design(
    space: Workspace, design: Design, workers: Workers, out: Path | str | None = None
) -> Experiment:
    tags = tuple(design.recipes)
    folder = report_folder(space, out, space.tag(tags[0]) / "experiment")
    checked = _checked(space, design)
    notes = [f"Added as matched controls: {joined(design.added)}."] if design.added else []
    for note in notes:
        progress.note(note)

    for tag in tags:
        _run(Tag(space, tag), checked.pop(tag), design, workers)
    baseline, levels = design.baseline, design.levels.model_dump()
    comparison = compare(tags, baseline=baseline, sweep=design.sweep, workspace=space, **levels)
    comparison = replace(comparison, notes=(*notes, *comparison.notes))
    written = write_findings(space, comparison, baseline, design.name, folder)
    return Experiment(**vars(written), name=design.name, tags=tags)


def _run(tag: Tag, markets: Sequence[TaggedMarket], design: Design, workers: Workers) -> None:
    # The windows are trained along with the tag's own seeds, so that more workers have a job.
    others = [each for it in markets if (plan := _plan(it, design)) for each in plan.cohorts]
    with locked(tag.folder):
        swept = [market.name for market in markets if design.sweep]
        fill_tag(tag, [market.cohort for market in markets], workers, others=others, swept=swept)
    if design.walking:
        windows = design.walking.model_dump()
        walkforward(
            tag.name, sweep=design.sweep, workspace=tag.workspace, **windows, **vars(workers)
        )


def _checked(workspace: Workspace, design: Design) -> dict[str, list[TaggedMarket]]:
    """Each tag's markets. This raises now what training or comparing them would raise later."""
    first = next(iter(design.recipes))
    schema, checked = load_schema(design.recipes[first].schema_name), {}
    for name, recipe in design.recipes.items():
        tag = Tag(workspace, name)
        markets = checked[name] = [new_market(tag, recipe, schema, *it) for it in design.markets]
        try:
            check_fit(tag, [market.cohort for market in markets])
        except InputError as error:
            if tag.exists:
                raise InputError(f"{error} For an experiment, change its name.") from error
            raise
    # The structures share their windows and features, so the first stands for all.
    plans = {market.name: _plan(market, design) for market in checked[first]}
    if design.baseline not in design.recipes:
        _check_baseline(workspace, design, checked[first], plans)
    return checked


def _plan(market: TaggedMarket, design: Design) -> WalkPlan | None:
    if design.walking is None:
        return None
    cohort, windows = market.cohort, design.walking.model_dump()
    folder = cohort.folder / "walkforward"
    plan = plan_walk(cohort.recipe, cohort.training.schema, market.data, folder, **windows)
    for window in plan.cohorts:
        window.check()
    return plan


def _check_baseline(
    workspace: Workspace,
    design: Design,
    markets: Sequence[TaggedMarket],
    plans: Mapping[str, WalkPlan | None],
) -> None:
    """A baseline from outside must be usable, and if it is a tag, trained as these will be."""
    baselines = find_baselines(workspace, design.baseline, plans)
    for market in markets:
        baseline = baselines.get(market.name)
        if baseline:
            baseline.scored(Scorer(workspace))
        if not (baseline and baseline.tag):
            continue
        ours, theirs, plan = market.cohort, baseline.model, plans[market.name]
        path = walk_path(baseline.tag.folder / market.name, swept=design.sweep)
        walk = load_walk(path) if path.exists() else None
        alike = {
            "seeds": theirs.recipe.seed_list == ours.recipe.seed_list,
            "costs": theirs.costs == ours.training.costs,
            "sweep": baseline.tag.is_swept(market.name) or not design.sweep,
            "walk-forward": (walk and (walk.span, walk.step_months)) == (plan and _covered(plan)),
            "training bars": bool(plan) or theirs.data.span == ours.training.record.span,
        }
        if differing := [what for what, same in alike.items() if not same]:
            raise RefusedError(
                f"The baseline {baseline.name} differs from this experiment on {market.name} in its "
                f"{joined(differing)}: make them alike, or name its model file as a fixed baseline."
            )


def _covered(plan: WalkPlan) -> tuple[Span, int]:
    bars = plan.data.bars
    return Span.of(bars, range(plan.cohorts[0].training.window.stop, len(bars))), plan.step_months
