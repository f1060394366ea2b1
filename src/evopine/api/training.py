"""Training models: under a tag, or one into a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evopine import progress
from evopine.api.cohorts import check_fit, data_to_train_on, fill_tag, markets_named, new_market
from evopine.api.defaults import recipe_for, workers_for
from evopine.api.shown import Shown
from evopine.api.sources import Names
from evopine.backtest.metrics import Metrics
from evopine.errors import InputError, RefusedError
from evopine.features.schema import load_schema
from evopine.market.timeframe import Timeframe
from evopine.report.tables import Table, in_sample_cells
from evopine.runs.jobs import TrainingJob
from evopine.runs.tag import Tag, states_commission
from evopine.strategy.file import save_model
from evopine.strategy.model import Model
from evopine.strategy.recipe import Recipe
from evopine.strategy.window import training_set, training_stop
from evopine.training.fit import fit_seed
from evopine.validation.replay import caveats
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace, WorkspaceLike

if TYPE_CHECKING:
    from evopine.api.promote import Promotion


@dataclass(frozen=True)
class TrainedModel:
    """``seed`` is None for an ensemble. ``reused`` means that an earlier run had trained it."""

    path: Path
    asset: str
    tf: str
    seed: int | None
    evaluations: int
    phase2_seconds: float
    weights_sha256: str
    reused: bool
    is_: Metrics


@dataclass(frozen=True)
class Training(Shown):
    """``ensembles`` has, for each market, what the tag would deploy.

    ``promotion`` has the gate's word, if ``promote`` or ``preset`` was asked for.
    """

    tag: str | None
    models: tuple[TrainedModel, ...]
    ensembles: tuple[TrainedModel, ...]
    notes: tuple[str, ...]
    promotion: "Promotion | None" = None

    def table(self) -> Table:
        """Each model's fit, and the time that it took."""
        models = [*self.models, *(each for each in self.ensembles if each.seed is None)]
        rows = tuple(
            (
                str(each.path),
                *in_sample_cells(each.is_),
                "kept" if each.reused else f"{each.phase2_seconds:.1f} s",
            )
            for each in models
        )
        header = ("Model", "IS Calmar", "IS P&L", "Max DD", "Trades", "Phase 2")
        return Table("In-sample (IS) figures describe the fit. They are no forecast.", header, rows)


def train(
    assets: Names,
    tfs: Names,
    *,
    tag: str,
    recipe: str | Recipe | None = None,
    sweep: bool = False,
    promote: bool = False,
    preset: bool = False,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
    **options: Any,
) -> Training:
    """Train every seed on every asset and timeframe, under ``tag``.

    ``options`` are fields of ``Recipe``, such as ``seeds=3``. The same call again finishes only
    what is left; another recipe or newer data needs a new tag. evopine.toml supplies the options
    that are left out, unless ``recipe`` is given.

    ``promote`` goes on to the walk-forward and to ``promote``. ``preset`` alone passes the same gate,
    and then only writes the refit's Pine preset under the tag.
    """
    run, chosen = Tag(Workspace.at(workspace), tag), recipe_for(recipe, options)
    if promote or preset:
        _check_promotable(run, chosen, "--promote" if promote else "--preset")
    workers, schema = (
        workers_for(es_workers, parallel_jobs, scheduler).checked(),
        load_schema(chosen.schema_name),
    )
    markets = [new_market(run, chosen, schema, *market) for market in markets_named(assets, tfs)]
    cohorts = [market.cohort for market in markets]
    check_fit(run, cohorts)
    with locked(run.folder):
        fresh = fill_tag(run, cohorts, workers, swept=[each.name for each in markets if sweep])
    trained = _summary(tag, cohorts, fresh)
    if not (promote or preset):
        return trained
    # Only here, so that plain training does not load the statistics and the Pine writer.
    from evopine.api.promote import after_training

    names = [market.name for market in markets]
    return replace(trained, promotion=after_training(run, names, workers, go_live=promote))


def fit(
    asset: str,
    tf: str,
    *,
    out: Path | str,
    seed: int | None = None,
    recipe: str | Recipe | None = None,
    es_workers: int | None = None,
    workspace: WorkspaceLike = None,
    **options: Any,
) -> Training:
    """Train one network into the new file ``out``, outside any tag."""
    space, out = Workspace.at(workspace), Path(out).expanduser()
    if str(options.get("seeds", 1)) != "1":
        raise InputError("fit trains one network: leave out --seeds, or use `evopine train`.")
    space.check_outside(out)
    if out.exists():
        raise InputError(f"{out} exists already: choose another --out, or delete it first.")
    own = {"seeds": 1} | ({} if seed is None else {"seed_start": seed})
    chosen = recipe_for(recipe, options | own)
    _, threads = workers_for(es_workers).split(1)
    schema = load_schema(chosen.schema_name)
    data = data_to_train_on(space, asset, Timeframe.parse(tf), schema)
    training = training_set(chosen, schema, data, training_stop(chosen, data.bars))
    with progress.task(f"Training {training.record.market}", chosen.generations) as advance:
        model = fit_seed(training, chosen, chosen.seed_start, threads, advance)
    save_model(model, out)
    return Training(None, (_row(model, out, reused=False),), (), tuple(caveats(out.name, model)))


def _check_promotable(run: Tag, recipe: Recipe, option: str) -> None:
    if recipe.input_structure != "dense":
        raise InputError(
            f"{option} is for the dense structure only, since {recipe.input_structure} must first "
            "be compared with its control: leave it out, and use `evopine walkforward`, `compare` "
            "and `promote`."
        )
    if not (states_commission(recipe) or (run.exists and run.pin().commission_stated)):
        raise RefusedError(
            f"{option} needs your own fee, since retail fees are often several times the default "
            f"{recipe.commission_pct:g}% a side: add --commission-pct FEE."
        )


def _summary(tag: str, cohorts: Sequence[TrainingJob], fresh: set[Path]) -> Training:
    models, ensembles, notes = [], [], []
    for cohort in cohorts:
        paths = {seed: cohort.path(seed) for seed in cohort.recipe.seed_list}
        for seed, path in paths.items():
            models.append(_row(cohort.model(seed), path, reused=path not in fresh))
        ensemble = cohort.model(None)
        ensembles.append(_row(ensemble, cohort.path(None), reused=fresh.isdisjoint(paths.values())))
        notes += caveats(tag, ensemble)
    return Training(tag, tuple(models), tuple(ensembles), tuple(dict.fromkeys(notes)))


def _row(model: Model, path: Path, *, reused: bool) -> TrainedModel:
    searches = [member.phase2 for member in model.members if member.phase2]
    return TrainedModel(
        path=path,
        asset=model.data.asset,
        tf=model.data.tf,
        seed=model.seed,
        evaluations=sum(search.evaluations for search in searches),
        phase2_seconds=sum(search.seconds for search in searches),
        weights_sha256=model.weights_sha256,
        reused=reused,
        is_=model.in_sample,
    )
