"""Comparing tags with the incumbent and with their matched controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evopine.api.defaults import levels_for
from evopine.api.shown import Shown
from evopine.api.sources import Baseline, Names, Scorer, all_trials, find_baselines, listed
from evopine.arrays import one_blas_thread
from evopine.errors import EvopineError, InputError, RefusedError
from evopine.market.span import Span
from evopine.results import BULKY
from evopine.runs.tag import Tag, all_tags
from evopine.strategy.provenance import day
from evopine.strategy.recipe import typed
from evopine.strategy.structure import CONTROLS
from evopine.validation.candidate import Candidate, inequality, require_equal
from evopine.validation.evaluation import Evaluation, judge
from evopine.validation.levels import Levels
from evopine.validation.replay import caveats
from evopine.validation.walk_record import load_walk, walk_path
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Comparison(Shown):
    """One candidate for each tag and market.

    ``contenders`` has the models and curves of every candidate, baseline and control, by market and
    then by name.
    """

    candidates: tuple[Evaluation, ...]
    levels: Levels
    notes: tuple[str, ...]
    contenders: Mapping[str, Mapping[str, Candidate]] = field(
        metadata=BULKY, repr=False, compare=False
    )


@one_blas_thread()
def compare(
    tags: Names,
    *,
    markets: Names = (),
    baseline: Path | str | None = None,
    sweep: bool | None = None,
    workspace: WorkspaceLike = None,
    **levels: Any,
) -> Comparison:
    """Judge each tag, on each market that all of them have, or only on ``markets``.

    ``baseline`` is a tag or a model file; by default it is the live model. A sparse structure's
    control is found among the workspace's tags. Sweeps are used if every tag has one, unless
    ``sweep`` is False. ``levels`` are fields of ``Levels``, such as ``timing_p=0.01``.
    """
    space, asked = Workspace.at(workspace), levels_for(levels)
    runs = [Tag(space, name) for name in listed(tags, "--tags")]
    chosen, notes = _markets_of(runs, markets)
    baselines, scorer = find_baselines(space, baseline, chosen), Scorer(space)
    if baseline is not None:
        uncovered = (market for market in chosen if market not in baselines)
        notes += [f"{baseline} is not for {it}, so there is no baseline there." for it in uncovered]
    candidates, contenders = [], {}
    for market in chosen:
        field_ = _Field(scorer, market, runs, baselines.get(market), sweep)
        data = field_.contenders[runs[0].name].model.data
        trials = all_trials(space, data.asset, data.timeframe)
        for run in runs:
            own = field_.contenders[run.name]
            incumbent = None if field_.baseline is own else field_.baseline
            candidates.append(judge(own, incumbent, field_.control_of(own), trials, asked))
        contenders[market] = field_.contenders
        notes += field_.notes
        notes += [note for each in field_.contenders.values() for note in _caveats(each)]
    if changed := asked.model_dump(exclude_defaults=True):
        told = ", ".join(typed({name: value}) for name, value in changed.items())
        notes.append(f"These decisions are not at the default levels: {told}.")
    return Comparison(tuple(candidates), asked, tuple(dict.fromkeys(notes)), contenders)


def _markets_of(runs: Sequence[Tag], wanted: Names) -> tuple[list[str], list[str]]:
    """The markets to judge on, and a note for each that is left out unasked."""
    trained_on = [list(run.pin().markets) for run in runs]
    shared = [market for market in trained_on[0] if all(market in own for own in trained_on)]
    if not shared:
        raise RefusedError("These tags share no market: compare tags of one asset and timeframe.")
    if wanted:
        chosen = listed(wanted, "markets")
        if unknown := [market for market in chosen if market not in shared]:
            raise InputError(f"These tags share no market {unknown[0]}: use {' or '.join(shared)}.")
        return chosen, []
    left_out = sorted({market for own in trained_on for market in own} - set(shared))
    return shared, [f"Left out, since not every tag has it: {market}." for market in left_out]


def _caveats(each: Candidate) -> list[str]:
    notes = caveats(each.name, each.model, each.deployed.inputs)
    if each.walk:
        notes += each.walk.caveats(each.name, each.model.inactive_names)
        stored = Span.of(each.deployed.inputs.bars)
        if not each.fixed and each.walk.span.end < stored.end:
            notes.append(
                f"The walk-forward of {each.name} ends on {day(each.walk.span.end)}, and the bars on "
                f"{day(stored.end)}: `evopine walkforward --tag {each.name}` extends it."
            )
    return notes


class _Field:
    """The contenders on one market, loaded alike and checked to be comparable."""

    def __init__(
        self,
        scorer: Scorer,
        market: str,
        runs: Sequence[Tag],
        baseline: Baseline | None,
        sweep: bool | None,
    ) -> None:
        self._scorer, self._market, self._runs = scorer, market, runs
        self.notes: list[str] = []
        tags = [*runs, baseline.tag] if baseline and baseline.tag else list(runs)
        self._swept = _swept_alike(tags, market, sweep)
        self.contenders = {tag.name: self._load(tag) for tag in dict.fromkeys(tags)}
        first, *others = self.contenders.values()
        for other in others:
            require_equal(first, other)
        if baseline and not baseline.tag:
            fixed = Candidate.of(baseline.name, baseline.scored(scorer), (), baseline.walk)
            self.contenders[baseline.name] = fixed
        self.baseline = self.contenders[baseline.name] if baseline else None

    def control_of(self, own: Candidate) -> Candidate | None:
        """A comparable tag whose recipe differs only in having the control's structure."""
        if own.model.recipe.input_structure not in CONTROLS:
            return None
        workspace = self._runs[0].workspace
        pin, unequal = Tag(workspace, own.name).pin(), []
        for tag in dict.fromkeys([*self._runs, *all_tags(workspace)]):
            if not tag.pin().is_control_of(pin, self._market):
                continue
            lead = f"{tag.name} cannot be the control of {own.name}"
            try:
                control = self.contenders.get(tag.name) or self._load(tag, walked=bool(own.walk))
            except EvopineError as error:
                unequal.append(f"{lead}. {error}")
                continue
            if (why := inequality(own, control)) is None:
                return self.contenders.setdefault(tag.name, control)
            unequal.append(f"{lead}: {why}.")
        self.notes += unequal
        return None

    def _walk_path(self, tag: Tag, *, swept: bool | None = None) -> Path:
        return walk_path(tag.folder / self._market, swept=self._swept if swept is None else swept)

    def _load(self, tag: Tag, *, walked: bool = True) -> Candidate:
        path = self._walk_path(tag)
        if walked and not path.exists() and self._walk_path(tag, swept=not self._swept).exists():
            has, lacks = ("without", "--sweep") if self._swept else ("with", "--no-sweep")
            raise RefusedError(
                f"{tag.name} was walked forward {has} sweeps, which is another recipe: run "
                f"`evopine walkforward --tag {tag.name} {lacks}`."
            )
        deployed, *seeds = (
            self._scorer(tag.model(self._market, seed, swept=self._swept))
            for seed in (None, *tag.pin().recipe.seed_list)
        )
        walk = load_walk(path) if walked and path.exists() else None
        return Candidate.of(tag.name, deployed, tuple(seeds), walk)


def _swept_alike(tags: Sequence[Tag], market: str, sweep: bool | None) -> bool:
    unswept = [tag.name for tag in tags if not tag.is_swept(market)]
    if sweep is None and len(unswept) == len(tags):
        return False
    if sweep is not False and unswept:
        raise RefusedError(
            f"Tags must be swept alike or not at all, and {unswept[0]} is not swept on {market}: "
            f"run `evopine sweep --tag {unswept[0]}`, or pass --no-sweep."
        )
    return sweep is not False
