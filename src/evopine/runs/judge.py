"""Judging runs one after another, with all that they have in common worked out once."""

from collections.abc import Iterable, Sequence
from functools import cache, partial

from evopine.errors import EvopineError, RefusedError
from evopine.market.store import Store
from evopine.memo import Memo
from evopine.runs.baseline import Baseline
from evopine.runs.loading import Loader
from evopine.runs.run import Run
from evopine.runs.tag import Tag
from evopine.runs.trials import stored_bars, trials_on
from evopine.strategy.ensemble import Ensemble
from evopine.validation.candidate import Candidate, inequality
from evopine.validation.evaluation import Evaluation, evaluate_candidate
from evopine.validation.evidence import TrialRecord
from evopine.validation.levels import Levels
from evopine.workspace.layout import Workspace


class Judge:
    """If it is ``brief``, it leaves out the single seeds of a walk-forward, which decide nothing."""

    def __init__(self, workspace: Workspace, levels: Levels, *, brief: bool = False) -> None:
        self.loader, self._levels, self._brief = Loader(workspace), levels, brief
        self._records = Memo(1)

    def load(self, run: Run, *, walked: bool = True) -> Candidate:
        name, walk = run.tag.name, run.walk() if walked else None
        if walked and not walk and run.other_variant.walk_path.exists():
            has, lacks = ("without", "--sweep") if run.swept else ("with", "--no-sweep")
            raise RefusedError(
                f"{name} was walked forward {has} sweeps, which is another recipe: run "
                f"`evopine walkforward --tag {name} {lacks}`."
            )
        files = Ensemble(run.ensemble_file)
        if walk and self._brief:
            walk = walk.without_seeds()
        else:
            files = run.files(run.tag.manifest().recipe)
        return Candidate.of(name, files.map(run.load).map(self.loader.portfolio), walk)

    def evaluate(
        self,
        own: Candidate,
        incumbent: Candidate | None,
        controls: Iterable[Run],
        loaded: dict[str, Candidate],
    ) -> tuple[Evaluation, list[str]]:
        """The first comparable one of ``controls`` joins ``loaded``. Else notes say why none is."""
        control, unequal = None, []
        for run in controls:
            lead = f"{run.tag.name} cannot be the control of {own.name}"
            try:
                other = loaded.get(run.tag.name) or self.load(run, walked=bool(own.walk))
            except EvopineError as error:
                unequal.append(f"{lead}. {error}")
                continue
            if (why := inequality(own, other)) is None:
                control, unequal = loaded.setdefault(other.name, other), []
                break
            unequal.append(f"{lead}: {why}.")
        beaten = None if incumbent and incumbent.name == own.name else incumbent
        return evaluate_candidate(own, beaten, control, self._trials(own), self._levels), unequal

    def alone(
        self, run: Run, baseline: Baseline | None, beside: Sequence[Tag] = ()
    ) -> tuple[Candidate, Evaluation]:
        """``run`` with no other candidate. Its control is sought first among ``beside``."""
        own = self.load(run)
        incumbent = self.load(baseline) if isinstance(baseline, Run) else baseline
        return own, self.evaluate(own, incumbent, run.controls(beside), {})[0]

    def _trials(self, own: Candidate) -> TrialRecord:
        """Those of the last market are kept."""
        workspace, data = self.loader.workspace, own.model.data
        stored = partial(stored_bars, Store(workspace), timeframe=data.market.timeframe)
        return self._records.get(
            data.market, lambda: TrialRecord(trials_on(workspace, *data.by_market), cache(stored))
        )
