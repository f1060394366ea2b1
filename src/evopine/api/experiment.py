"""Running an experiment file: train, walk forward, compare and report."""

from pathlib import Path

from evopine import progress
from evopine.api.defaults import workers_for
from evopine.api.validation import compare
from evopine.live.incumbent import find_baselines
from evopine.parallel.jobs import Workers
from evopine.report.files import Experiment, report_folder, write_findings
from evopine.runs.experiment import plan_experiment, require_like_baseline
from evopine.runs.experiment_file import Design, read_design
from evopine.runs.loading import Loader
from evopine.runs.plan import execute_plans
from evopine.runs.run import Run
from evopine.words import joined
from evopine.workspace.layout import Workspace, WorkspaceLike


def experiment(
    file: Path | str,
    *,
    out: Path | str | None = None,
    es_workers: int | None = None,
    parallel_jobs: int | None = None,
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
) -> Experiment:
    """Train each structure of an experiment file under its own tag, and write one report for all.

    Everything is checked before the first training. The same call again finishes what is left.

    Args:
        file: The experiment, in TOML.
        out: The report's folder. By default it lies under the first tag.
        es_workers, parallel_jobs, scheduler: Threads in a search, searches at once, and a Dask
            cluster's address. They change no result.
        workspace: The workspace's folder.

    Returns:
        The tags, each named ``NAME_STRUCTURE``, with their decisions and the report's files.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> with open(f"{space}/try.toml", "w") as file:
        ...     print('name = "try"', f'markets = ["{coin} 6H"]', "seeds = 1", sep="\\n", file=file)
        >>> evopine.experiment(file.name, workspace=space).tags
        ('try_dense',)
    """
    space, design = Workspace.at(workspace), read_design(Path(file).expanduser())
    return run_design(space, design, workers_for(es_workers, parallel_jobs, scheduler), out)


def run_design(
    space: Workspace, design: Design, workers: Workers, out: Path | str | None = None
) -> Experiment:
    tags, baseline = tuple(design.structures), design.baseline
    folder = report_folder(space, out, space.tag(tags[0]) / "experiment")
    plans = plan_experiment(space, design)
    if baseline not in tags:
        found = find_baselines(Loader(space), baseline, design.markets).values()
        for plan, each in zip(plans[tags[0]], found, strict=True):
            if isinstance(each, Run):
                require_like_baseline(plan, each)
    notes = [f"Added as matched controls: {joined(design.added)}."] if design.added else []
    for note in notes:
        progress.note(note)
    for tag in tags:
        execute_plans(plans.pop(tag), workers)
    levels = design.levels.model_dump()
    comparison = compare(tags, baseline=baseline, sweep=design.sweep, workspace=space, **levels)
    written = write_findings(space, comparison.noting(*notes), baseline, design.name, folder)
    return Experiment(**vars(written), name=design.name, tags=tags)
