"""Sweeping a tag's thresholds and trade options."""

from dataclasses import dataclass

from evopine.api.cohorts import fill_tag, pinned_market
from evopine.api.defaults import workers_for
from evopine.api.shown import Shown
from evopine.runs.tag import Tag
from evopine.validation.replay import caveats
from evopine.validation.sweep_result import SweptModel, swept_models
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Sweep(Shown):
    tag: str
    models: tuple[SweptModel, ...]
    notes: tuple[str, ...]


def sweep(tag: str, *, es_workers: int | None = None, workspace: WorkspaceLike = None) -> Sweep:
    """Search each model's thresholds, stop, target and sizing on its training bars.

    The choices are written under the tag, beside the models, which stay as they are.
    """
    run, workers = Tag(Workspace.at(workspace), tag), workers_for(es_workers)
    pin = run.pin()
    notes = [note for market in pin.markets for note in caveats(tag, run.model(market, None))]
    cohorts = [pinned_market(run, pin, market).cohort for market in pin.markets]
    with locked(run.folder):
        fill_tag(run, cohorts, workers, swept=list(pin.markets))
    models = (row for market in pin.markets for row in swept_models(run, market))
    return Sweep(tag, tuple(models), tuple(dict.fromkeys(notes)))
