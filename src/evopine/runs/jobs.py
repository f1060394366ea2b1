"""Training every seed of a recipe on one or more training sets, into folders of model files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from evopine.arrays import one_blas_thread
from evopine.errors import EvopineError, InputError
from evopine.parallel.job import Job, Shared
from evopine.parallel.jobs import Workers, run_jobs
from evopine.parallel.threads import ThreadPool
from evopine.progress import Advance
from evopine.runs.tag import model_path
from evopine.strategy.file import load_model, save_model
from evopine.strategy.model import Model
from evopine.strategy.recipe import Recipe
from evopine.strategy.structure import build_structure
from evopine.strategy.window import TrainingSet
from evopine.training.fit import fit_seed, join_seeds

KEPT_FEATURES_BYTES = 128 * 2**20
# A sweep takes about as long as this many generations.
_SWEEP_STEPS = 50

# The training sets whose features were built to check them, and are kept for their training.
_kept: WeakKeyDictionary[TrainingSet, int] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """The seeds of one recipe on one training set, and the folder for their models and ensemble."""

    training: TrainingSet
    recipe: Recipe
    folder: Path

    def path(self, seed: int | None, *, swept: bool = False) -> Path:
        return model_path(self.folder, seed, swept=swept)

    def model(self, seed: int | None, *, swept: bool = False) -> Model:
        """A seed's model, or with None the ensemble; refused if it learnt from other data."""
        model = load_model(self.path(seed, swept=swept))
        if model.data != self.training.record:
            raise InputError(
                f"{self.path(seed)} was trained on data that has changed since: use a new tag."
            )
        method = self.recipe.method_digest(self.training.schema.columns_sha256)
        if model.recipe.method_digest(model.columns_sha256) != method:
            raise InputError(f"{self.path(seed)} was trained by another recipe: use a new tag.")
        return model

    def check(self) -> None:
        """Raise now, before anything is written, what training this cohort would raise later."""
        recipe, training = self.recipe, self.training
        build_structure(
            recipe.input_structure, training.schema, recipe.hidden[0], recipe.seed_start
        )
        for seed in (*recipe.seed_list, None):
            if self.path(seed).exists():
                self.model(seed)
        if not self.path(None).exists() and training not in _kept:
            size = training.features.nbytes
            if _kept and sum(_kept.values()) + size > KEPT_FEATURES_BYTES:
                training.release_features()
            else:
                _kept[training] = size


@dataclass(frozen=True)
class Sweeping:
    """``run(model, training, crew)`` sweeps a model of one of ``cohorts``, on any worker.

    ``save(result, path)`` then writes what it returned, with the swept model last.
    """

    cohorts: Collection[TrainingJob]
    run: Callable[[Model, TrainingSet, ThreadPool], Any]
    save: Callable[[Any, Path], None]


def train_cohorts(
    cohorts: Sequence[TrainingJob], workers: Workers, tag: str, sweeping: Sweeping | None = None
) -> set[Path]:
    """Train, join and sweep what is not there yet, saving each model as it ends.

    Returns the paths of the seeds that were trained.
    """
    backlogs = [_Backlog(cohort, sweeping) for cohort in cohorts]
    if not any(each.unsaved or each.unswept for each in backlogs):
        return set()
    fresh = {each.cohort.path(seed) for each in backlogs for seed in each.untrained}
    failures = run_jobs(
        chain.from_iterable(each.jobs() for each in backlogs),
        count=len(fresh),
        steps=sum(each.steps() for each in backlogs),
        label=f"{'Training' if any(each.unsaved for each in backlogs) else 'Sweeping'} {tag}",
        workers=workers,
        module=__name__,
        rehearsal=partial(_rehearsal, cohorts[0].recipe),
    )
    if failures:
        untrained = sum(not path.exists() for path in fresh)
        what = f"of {len(fresh)} trainings" if untrained == len(failures) else "job(s)"
        raise EvopineError(
            f"{len(failures)} {what} failed, the first being {failures[0]}. "
            "The others are saved: the same command trains only what is left."
        )
    return fresh


class _Backlog:
    """What a cohort lacks, as jobs. A seed of None stands for the ensemble.

    The ensemble is saved after the seeds, and its sweep after theirs: each marks the cohort as done.
    """

    def __init__(self, cohort: TrainingJob, sweeping: Sweeping | None) -> None:
        self.cohort, self._sweeping = cohort, sweeping
        seeds = cohort.recipe.seed_list
        self.untrained = [seed for seed in seeds if not cohort.path(seed).exists()]
        self.unsaved: set[int | None] = set(self.untrained)
        if self.untrained or not cohort.path(None).exists():
            self.unsaved.add(None)
        swept = (*seeds, None) if sweeping and cohort in sweeping.cohorts else ()
        self.unswept = {seed for seed in swept if not cohort.path(seed, swept=True).exists()}

    def steps(self) -> int:
        fits = len(self.untrained) * self.cohort.recipe.generations
        return fits + len(self.unswept) * _SWEEP_STEPS

    def jobs(self) -> Iterator[Job]:
        """The jobs that wait for no other."""
        if not (self.unsaved or self.unswept):
            return
        recipe, shared = self.cohort.recipe, self._features()
        trained = [seed for seed in recipe.seed_list if seed in self.unswept - self.unsaved]
        yield from self._ensemble_jobs(shared)
        for seed in trained:
            yield self._sweep(shared, seed)
        for seed in self.untrained:
            work, keep = partial(_fit, recipe, seed), partial(self._saved, shared, seed)
            yield Job(self._name(seed), work, shared, recipe.generations, keep)

    def _features(self) -> Shared:
        """The training set with its features, which only the jobs hold, and so free as they end."""
        training = self.cohort.training
        _ = training.features
        shared = Shared(copy(training))
        training.release_features()
        _kept.pop(training, None)
        return shared

    def _saved(self, shared: Shared, seed: int | None, model: Model) -> list[Job]:
        save_model(model, self.cohort.path(seed))
        self.unsaved.remove(seed)
        sweep = [self._sweep(shared, seed)] if seed is not None and seed in self.unswept else []
        return self._ensemble_jobs(shared) + sweep

    def _swept(self, shared: Shared, seed: int | None, result: Any) -> list[Job]:
        assert self._sweeping
        self._sweeping.save(result, self.cohort.path(seed, swept=True))
        self.unswept.remove(seed)
        return [] if self.unsaved else self._ensemble_jobs(shared)

    def _ensemble_jobs(self, shared: Shared) -> list[Job]:
        if self.unsaved == {None}:
            models = [self.cohort.model(seed) for seed in self.cohort.recipe.seed_list]
            keep = partial(self._saved, shared, None)
            return [Job(self._name(None), partial(_join, models), shared, 0, keep)]
        return [self._sweep(shared, None)] if not self.unsaved and self.unswept == {None} else []

    def _sweep(self, shared: Shared, seed: int | None) -> Job:
        assert self._sweeping
        work = partial(_sweep, self._sweeping.run, self.cohort.model(seed))
        keep = partial(self._swept, shared, seed)
        return Job(f"the sweep of {self._name(seed)}", work, shared, _SWEEP_STEPS, keep)

    def _name(self, seed: int | None) -> str:
        which = "ensemble" if seed is None else f"seed {seed}"
        return f"{self.cohort.training.record.market} {which}"


def _rehearsal(recipe: Recipe, like: Job) -> Job:
    brief = recipe.model_copy(update={"epochs": 1, "generations": min(recipe.generations, 1)})
    return Job("a rehearsal", partial(_fit, brief, recipe.seed_start), like.shared)


def _fit(recipe: Recipe, seed: int, training: TrainingSet, threads: int, advance: Advance) -> Model:
    return fit_seed(training, recipe, seed, threads, advance)


def _join(models: Sequence[Model], training: TrainingSet, threads: int, advance: Advance) -> Model:
    return join_seeds(training, models)


def _sweep(
    run: Callable[..., Any], model: Model, training: TrainingSet, threads: int, advance: Advance
) -> Any:
    with one_blas_thread(), ThreadPool(threads) as pool:
        result = run(model, training, pool)
    advance(_SWEEP_STEPS)
    return result
