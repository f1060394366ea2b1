"""Planning an experiment, so that it is refused before its first training and not after its last."""

from dataclasses import replace

from evopine.errors import InputError, RefusedError
from evopine.runs.experiment_file import Design
from evopine.runs.plan import Plan, check_plans
from evopine.runs.run import Run
from evopine.runs.tag import Tag, TagConflictError
from evopine.words import joined
from evopine.workspace.layout import Workspace


def plan_experiment(workspace: Workspace, design: Design) -> dict[str, list[Plan]]:
    """Each tag's plans, checked."""
    plans = {}
    for name, request in design.requests.items():
        tag = Tag(workspace, name)
        runs = [Run(tag, market, design.sweep) for market in design.markets]
        try:
            manifest = request.manifest(tag)
            own = [Plan.on_todays_data(run, manifest) for run in runs]
        except TagConflictError as error:
            raise InputError(f"{error} For an experiment, change its name.") from error
        request.note_inherited(tag, manifest.recipe)
        walking = design.walking
        plans[name] = [
            it.walking(walking.start, walking.step_months) if walking else it for it in own
        ]
    check_plans([plan for own in plans.values() for plan in own])
    return plans


def require_like_baseline(plan: Plan, baseline: Run) -> None:
    """A baseline that is a tag must have been trained as ``plan`` will be."""
    theirs, walk = baseline.ensemble(), replace(baseline, swept=plan.run.swept).walk()
    windows = [(each.span, each.step_months) if each else None for each in (walk, plan.walk)]
    alike = {
        "seeds": theirs.recipe.seed_list == plan.manifest.recipe.seed_list,
        "costs": theirs.costs == plan.own.costs,
        "sweep": baseline.has_sweep or not plan.run.swept,
        "walk-forward": windows[0] == windows[1],
        "training bars": bool(plan.walk) or theirs.data.span == plan.own.record.span,
    }
    if differing := [what for what, same in alike.items() if not same]:
        raise RefusedError(
            f"The baseline {baseline.tag.name} differs from this experiment on {baseline.market} in "
            f"its {joined(differing)}: make them alike, or name its model file as a fixed baseline."
        )
