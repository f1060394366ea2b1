"""Putting a tag's recipe live, if the gate lets it through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from evopine import progress
from evopine.api.defaults import levels_for, read_defaults, workers_for
from evopine.api.live import LiveChange, described, narrowed
from evopine.api.refit import (
    Judged,
    Refit,
    extend_walk,
    judged,
    refit,
    require_commission,
    same_model,
    stored_walk,
    too_few_trades,
    winner_of,
)
from evopine.api.shown import Shown
from evopine.errors import InputError, RefusedError
from evopine.live.changes import Winner, put_live
from evopine.live.grounds import grounds_of, loosened
from evopine.live.live_set import PRESET, LiveSet, changing
from evopine.live.records import Action
from evopine.parallel.jobs import Workers
from evopine.pine.export import preset_block
from evopine.runs.tag import Tag
from evopine.validation.evaluation import Evaluation
from evopine.validation.levels import Levels
from evopine.validation.trials import method_of
from evopine.validation.walk_record import WalkRecord
from evopine.workspace.atomic import locked, write_text
from evopine.workspace.layout import Workspace, WorkspaceLike

LONGEST_OVERRIDE = 2000

Outcome = Literal["promoted", "already live", "preset written", "refused"]


@dataclass(frozen=True)
class Verdict:
    """What became of one market. ``reasons`` say why, if it was refused.

    ``override`` is set only where it was needed. ``preset`` is the file that was written instead
    of a promotion.
    """

    outcome: Outcome
    reasons: tuple[str, ...]
    candidate: Evaluation
    override: str | None = None
    preset: Path | None = None


@dataclass(frozen=True)
class Promotion(Shown):
    """``passed`` means that no market was refused. ``change`` is None if the live set is as it was."""

    tag: str
    passed: bool
    markets: tuple[Verdict, ...]
    loosened: tuple[str, ...]
    change: LiveChange | None
    notes: tuple[str, ...]


def promote(
    tag: str,
    *,
    asset: str | None = None,
    tf: str | None = None,
    commission_pct: float | None = None,
    override: str | None = None,
    sweep: bool | None = None,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
    **levels: Any,
) -> Promotion:
    """Judge each of the tag's markets, and put those that pass live in one step, refitted.

    The walk-forward is first extended to the last stored bar. ``commission_pct`` is the user's own
    fee, and may be left out if it was given to ``train`` or stands in evopine.toml. ``override`` is a
    reason to go on although the gate says no. It is recorded, as are ``levels`` (fields of
    ``Levels``) that ask for less.
    """
    run, asked = Tag(Workspace.at(workspace), tag), levels_for(levels)
    workers = workers_for(es_workers, parallel_jobs, scheduler).checked()
    if override is not None and not 0 < len(override.strip()) <= LONGEST_OVERRIDE:
        raise InputError(f"--override takes your reason, in up to {LONGEST_OVERRIDE:,} characters.")
    pin = run.pin()
    markets = narrowed(pin.markets.values(), asset, tf, f"the markets of {tag}")
    walks = {market: _required_walk(run, market, sweep) for market in markets}
    stated = pin.commission_stated
    usual_pct = read_defaults().recipe.get("commission_pct") if commission_pct is None else None
    if not stated and usual_pct is not None:
        commission_pct = usual_pct
    elif usual_pct not in (None, pin.recipe.commission_pct):
        progress.note(
            f"{tag} keeps the commission of {pin.recipe.commission_pct:g}% that you gave it, "
            f"although evopine.toml now says {usual_pct:g}%."
        )
    if commission_pct is None and not stated:
        raise RefusedError(
            f"{tag} was judged at the default commission of {pin.recipe.commission_pct:g}% a side, "
            "and retail fees are often several times that: state your own with `evopine promote "
            f"--tag {tag} --commission-pct FEE`."
        )
    for market, walk in walks.items():
        require_commission(tag, pin.recipe, pin.markets[market], walk, commission_pct)
    for market, walk in walks.items():
        extend_walk(run, market, walk, workers)
    swept = {market: walk.swept for market, walk in walks.items()}
    return _go_live(run, swept, asked, workers, override)


def after_training(
    run: Tag, markets: Sequence[str], workers: Workers, *, go_live: bool
) -> Promotion:
    """Walk freshly trained markets forward, and promote them or only write their presets."""
    for market in markets:
        extend_walk(run, market, None, workers)
    swept = {market: run.is_swept(market) for market in markets}
    levels = levels_for({})
    if go_live:
        return _go_live(run, swept, levels, workers, None)
    verdicts = []
    for case in judged(run, swept, levels):
        fitted = _refit_or_reasons(case, workers, None)
        if isinstance(fitted, Refit):
            path = fitted.path.with_name(PRESET)
            with locked(run.folder):
                write_text(path, preset_block(fitted.model, run.name))
            verdicts.append(Verdict("preset written", (), case.candidate, preset=path))
        else:
            verdicts.append(Verdict("refused", fitted, case.candidate))
    return _promotion(run.name, verdicts, levels, None, [])


def _go_live(
    run: Tag, swept: Mapping[str, bool], levels: Levels, workers: Workers, override: str | None
) -> Promotion:
    space, verdicts, notes = run.workspace, [], []
    winners: list[tuple[Action, Winner]] = []
    # Held from the judgement to the change, so that the model replaced is the one that was beaten.
    with changing(space) as live:
        for case in judged(run, swept, levels):
            needed = override if case.candidate.decision != "promote" else None
            fitted = _refit_or_reasons(case, workers, needed)
            if not isinstance(fitted, Refit):
                reasons = (*fitted, *_refresh_hint(live, case))
                verdicts.append(Verdict("refused", reasons, case.candidate))
            elif _is_live(live, case, fitted):
                verdicts.append(Verdict("already live", (), case.candidate))
            else:
                winner, said = winner_of(case, fitted, grounds_of(case.candidate, levels, needed))
                winners.append(("promote", winner))
                verdicts.append(Verdict("promoted", (), case.candidate, needed))
                notes += said
        change = described(space, put_live(space, live, winners)) if winners else None
    return _promotion(run.name, verdicts, levels, change, notes)


def _required_walk(run: Tag, market: str, sweep: bool | None) -> WalkRecord:
    swept = run.is_swept(market) if sweep is None else sweep
    walk = stored_walk(run, market, swept=swept)
    if walk is None:
        option = " --sweep" if swept else " --no-sweep" if run.is_swept(market) else ""
        raise RefusedError(
            f"{run.name} has no walk-forward{' with sweeps' * swept} on {market}, and nothing else "
            f"can promote it: run `evopine walkforward --tag {run.name}{option}`."
        )
    return walk


def _refit_or_reasons(
    case: Judged, workers: Workers, override: str | None
) -> Refit | tuple[str, ...]:
    failed = () if case.candidate.decision == "promote" else case.candidate.reasons
    if few := too_few_trades(case):
        return (few, *failed)
    if failed and override is None:
        return failed
    fitted = refit(case, workers)
    few = too_few_trades(case, fitted)
    return (few,) if few else fitted


def _is_live(live: LiveSet, case: Judged, fitted: Refit) -> bool:
    entry = live.index.markets.get(case.market)
    if entry is None or entry.tag != case.tag.name:
        return False
    return same_model(live.model(case.market), fitted.model)


def _refresh_hint(live: LiveSet, case: Judged) -> list[str]:
    if case.market in live.index.markets and method_of(live.model(case.market)) == case.walk.method:
        return ["This recipe is live: `evopine promote --refresh` refits it without a new pass."]
    return []


def _promotion(
    tag: str,
    verdicts: Sequence[Verdict],
    levels: Levels,
    change: LiveChange | None,
    notes: Sequence[str],
) -> Promotion:
    passed = all(each.outcome != "refused" for each in verdicts)
    said = tuple(dict.fromkeys(notes))
    return Promotion(tag, passed, tuple(verdicts), loosened(levels), change, said)
