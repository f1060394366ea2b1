"""The monthly round: how the live models have done, and their refit on newer data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from evopine.api.cohorts import pinned_market
from evopine.api.defaults import workers_for
from evopine.api.live import LiveChange, described, live_markets
from evopine.api.refit import (
    Judged,
    extend_walk,
    judged,
    refit,
    require_commission,
    same_model,
    stored_walk,
    too_few_trades,
    walk_command,
    winner_of,
)
from evopine.api.shown import Shown
from evopine.api.sources import Scorer
from evopine.errors import EvopineError, InputError, RefusedError
from evopine.live.changes import Winner, put_live
from evopine.live.drift import drifts_of
from evopine.live.grounds import grounds_of
from evopine.live.incumbent import since_training
from evopine.live.live_set import WALK, LiveSet, changing, read_live
from evopine.live.records import Action, Entry, Unseen
from evopine.parallel.jobs import Workers
from evopine.runs.tag import Tag
from evopine.strategy.model import Model
from evopine.validation.evaluation import Evaluation
from evopine.validation.levels import Levels
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace, WorkspaceLike

Outcome = Literal["refreshed", "up to date", "restored", "refused"]


@dataclass(frozen=True)
class Refreshed:
    """One live market. ``refusal`` says why its model could not be refitted, and so stays.

    ``since_live`` is the outgoing model on the bars that closed after its refit, and ``earlier`` the
    same for the recipe's models before it. ``candidate`` is the gate's word on the longer
    walk-forward.
    """

    asset: str
    tf: str
    synthetic: bool
    tag: str
    live_since: datetime
    earlier: tuple[Unseen, ...]
    outcome: Outcome = "refused"
    refusal: str | None = None
    since_live: Unseen | None = None
    still_passes: bool | None = None
    candidate: Evaluation | None = None


@dataclass(frozen=True)
class Refresh(Shown):
    """``passed`` means that no market was refused. ``change`` is None if the live set is as it was."""

    passed: bool
    markets: tuple[Refreshed, ...]
    change: LiveChange | None
    notes: tuple[str, ...]


def refresh(
    *,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    commission_pct: float | None = None,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
    **levels: Any,
) -> Refresh:
    """Extend each live recipe's walk-forward, and refit it on all stored bars, in one step.

    A refit inherits its recipe's pass, so it goes live also when ``still_passes`` is False. The gate
    asks what it asked at the promotion, unless ``levels`` are given. A deleted tag is made again.
    Without newer data, live files that have drifted are written again.
    """
    space = Workspace.at(workspace)
    workers = workers_for(es_workers, parallel_jobs, scheduler).checked()
    Levels.of(**levels)
    read_live(space, lambda live: live_markets(live, tag, asset, tf))
    with changing(space) as live:
        round_ = _Round(space, live, workers)
        for market in live_markets(live, tag, asset, tf):
            round_.refresh(live.index.markets[market], commission_pct, levels)
        change = described(space, put_live(space, live, round_.winners)) if round_.winners else None
    rows = tuple(round_.rows.values())
    passed = all(row.outcome != "refused" for row in rows)
    return Refresh(passed, rows, change, tuple(dict.fromkeys(round_.notes)))


class _Round:
    """One refresh. A market that fails keeps its model, and holds up no other."""

    def __init__(self, workspace: Workspace, live: LiveSet, workers: Workers) -> None:
        self._workspace, self._live, self._workers = workspace, live, workers
        self._drifted = {drift.market for drift in drifts_of(live, lambda *_: None)}
        self.rows: dict[str, Refreshed] = {}
        self.winners: list[tuple[Action, Winner]] = []
        self.notes: list[str] = []

    def refresh(
        self, entry: Entry, commission_pct: float | None, levels: Mapping[str, Any]
    ) -> None:
        """Measure the live model, extend its walk-forward and refit it, as far as that goes."""
        record, market = entry.tag_data, entry.market
        asked = Levels.of(**{**entry.grounds.levels.model_dump(), **levels})
        self.rows[market] = Refreshed(
            record.asset, record.tf, record.synthetic, entry.tag, entry.since, entry.earlier
        )
        try:
            model = self._live.model(market)
            self._note(market, since_live=since_training(Scorer(self._workspace)(model)))
            self._extend(entry, model, commission_pct)
            for case in judged(Tag(self._workspace, entry.tag), {market: model.swept}, asked):
                self._refit(case, model, asked)
        except EvopineError as error:
            self._note(market, refusal=str(error))

    def _extend(self, entry: Entry, model: Model, commission_pct: float | None) -> None:
        run, market = Tag(self._workspace, entry.tag), entry.market
        like = self._live.walk(market) or stored_walk(run, market, swept=model.swept)
        if like is None:
            raise RefusedError(
                f"{self._live.path(market, WALK)} has changed, and its tag has no copy: walk the "
                "recipe forward under a new tag, and promote that."
            )
        require_commission(entry.tag, model.recipe, model.data, like, commission_pct)
        try:
            self._restore(run, entry, model)
            pinned_market(run, run.pin(), market)
        except InputError as error:
            command = walk_command(f"{entry.tag}_again", model.recipe, model.data, like)
            cause = str(error).rpartition(": ")[0]
            raise RefusedError(f"{cause}: run `{command}`, and promote that tag.") from error
        extend_walk(run, market, like, self._workers)

    def _restore(self, run: Tag, entry: Entry, model: Model) -> None:
        """Pin the tag as it was if it has been deleted; refuse one that holds something else now."""
        with locked(run.folder):
            if not run.exists:
                self.notes.append(f"Tag {run.name} had been deleted, and was trained again.")
            pin = run.pinned_with(model.recipe, model.inputs, [entry.tag_data])
            run.write(pin.model_copy(update={"commission_stated": True}))

    def _refit(self, case: Judged, model: Model, levels: Levels) -> None:
        market, entry = case.market, self._live.index.markets[case.market]
        passes = case.candidate.decision == "promote"
        self._note(market, candidate=case.candidate, still_passes=passes)
        fitted = refit(case, self._workers)
        if few := too_few_trades(case, fitted):
            self._note(market, refusal=few)
            return
        unchanged = same_model(fitted.model, model)
        if unchanged and market not in self._drifted:
            self._note(market, outcome="up to date")
            return
        lately = self.rows[market].since_live
        grounds = grounds_of(case.candidate, levels, entry.grounds.override)
        earlier = (*entry.earlier, *([lately] if lately else []))
        winner, notes = winner_of(case, fitted, grounds, earlier)
        if unchanged:
            winner = replace(winner, entry=winner.entry.model_copy(update={"since": entry.since}))
        self.winners.append(("restore" if unchanged else "refresh", winner))
        self.notes += notes
        self._note(market, outcome="restored" if unchanged else "refreshed")

    def _note(self, market: str, **found: Any) -> None:
        self.rows[market] = replace(self.rows[market], **found)
