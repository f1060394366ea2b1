"""Running jobs: in this process, in several, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from multiprocessing import current_process
from typing import Self

from evopine import progress
from evopine.errors import InputError
from evopine.parallel.job import Job, Outcome, Pool, attempt
from evopine.progress import Advance

MOST_WORKERS = 1024
# A process takes about as long to start as a job takes to run, so few jobs are better off in one.
_JOBS_THAT_PAY_FOR_A_PROCESS = 4
# Part of every job is serial, so beyond this many threads another process does more.
_THREADS_THAT_PAY = 4


@dataclass(frozen=True)
class Workers:
    """``es_workers`` is threads within one job, and ``parallel_jobs`` is jobs at once.

    What is left as None is chosen so that all cores are used, and none twice. With a ``scheduler``,
    the jobs run on that Dask cluster.
    """

    es_workers: int | None = None
    parallel_jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, count in (("es-workers", self.es_workers), ("parallel-jobs", self.parallel_jobs)):
            if count is not None and not 1 <= count <= MOST_WORKERS:
                raise InputError(f"--{name} must be from 1 to {MOST_WORKERS}.")

    def checked(self) -> Self:
        """These workers, once their cluster has answered. Call it before anything is written."""
        if self.scheduler is not None:
            with self.pool(1):
                pass
        return self

    def threads(self, jobs: int) -> list[int]:
        """The threads of each process, with the cores that are left over shared out."""
        # It knows the cores that this process may run on, and those that its container pays for.
        from loky import cpu_count

        cores = cpu_count()
        worthwhile = max(jobs // _JOBS_THAT_PAY_FOR_A_PROCESS, cores // _THREADS_THAT_PAY)
        fitting = cores // (self.es_workers or 1)
        processes = max(min(self.parallel_jobs or min(worthwhile, fitting), jobs), 1)
        if current_process().daemon:
            # Such as a worker of the user's own pool, which Python allows no children.
            processes = 1
        if self.es_workers:
            return [self.es_workers] * processes
        return [
            max(cores // processes + (place < cores % processes), 1) for place in range(processes)
        ]

    def pool(self, jobs: int) -> AbstractContextManager[Pool]:
        if self.scheduler is not None:
            from evopine.parallel.cluster import cluster

            return cluster(self.scheduler, self.es_workers or 1, self.parallel_jobs)
        from evopine.parallel.processes import processes

        return processes(self.threads(jobs))


def run_jobs(
    jobs: Iterable[Job],
    *,
    count: int,
    steps: int,
    label: str,
    workers: Workers,
    warm_up: Callable[[Job], Job] | None = None,
) -> list[str]:
    """Run ``jobs`` and all that follow from them, and return a line for each that failed.

    ``count`` is how many long jobs there are, and ``steps`` the sum of all steps. A job is drawn only
    when a worker is nearly free, and those that follow go first, so few are in memory at once.
    ``warm_up`` makes of the first job a short one that compiles the same kernels.
    """
    queue, failures = _Queue(iter(jobs)), []
    with progress.task(label, steps) as advance:

        def settle(job: Job, outcome: Outcome) -> None:
            if outcome.failure is None:
                queue.ready.extend(job.keep(outcome.result))
            else:
                failures.append(f"{job.name} ({outcome.failure})")

        threads, *others = workers.threads(count)
        if not others and workers.scheduler is None:
            while job := queue.take():
                settle(job, attempt(job.work, job.shared.value, threads, advance))
                del job
        else:
            with workers.pool(count) as pool:
                if warm_up and (job := queue.take()):
                    pool.warm_up(warm_up(job))
                    queue.ready.append(job)
                    del job
                _spread(queue, pool, settle, advance)
    return failures


class _Queue:
    def __init__(self, later: Iterator[Job]) -> None:
        self.ready: deque[Job] = deque()
        self._later = later

    def take(self) -> Job | None:
        return self.ready.popleft() if self.ready else next(self._later, None)


def _spread(
    queue: _Queue, pool: Pool, settle: Callable[[Job, Outcome], None], advance: Advance
) -> None:
    running: dict[Future[Outcome], Job] = {}
    while True:
        room = pool.room()
        while len(running) < room and (job := queue.take()):
            running[pool.start(job)] = job
        if not running:
            return
        # Polars' signal handler restarts an untimed wait, which Ctrl-C then cannot end.
        for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            settle(job, future.result())
            advance(job.steps)
