"""Worker processes on this machine, from loky, which does not run the user's script again in them."""

import os
import pickle
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread

from loky import BrokenProcessPool, ProcessPoolExecutor

from evopine.parallel.job import Job, Outcome, Work, attempt, failure_of, with_reserve

_ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    # loky would take a larger market for a leak, and restart the worker with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
# A process may die through no fault of its job, as when another program takes all the memory.
_TRIES = 2


class _Worker:
    """One process. It has an executor to itself, since a death fails all of an executor's jobs."""

    def __init__(self, threads: int, parent: Connection, file: Path) -> None:
        self._threads, self._parent, self._file = threads, parent, file
        self.executor = self._new_executor()

    def run(self, job: Job) -> Outcome:
        for _ in range(_TRIES):
            try:
                arguments = (self._file, job.work, job.shared.value, self._threads)
                self.executor.submit(_attempt_into, *arguments).result()
                outcome: Outcome = pickle.loads(self._file.read_bytes())
                return outcome
            except BrokenProcessPool:
                self.executor = self._new_executor()
            except Exception as error:
                return failure_of(error)
        return Outcome(failure="its process died, perhaps for lack of memory")

    def _new_executor(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            1, initializer=_set_up_worker, initargs=(self._parent,), env=_ENVIRONMENT
        )


class Processes:
    """Each job waits in a thread for the next idle worker, and then for that worker's answer."""

    def __init__(self, workers: Sequence[_Worker], waiting: ThreadPoolExecutor) -> None:
        self._workers, self._waiting = workers, waiting
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def warm_up(self, job: Job) -> None:
        # Any call on the work makes a worker start and import its modules meanwhile.
        for worker in self._workers:
            worker.executor.submit(callable, job.work)
        # It runs here, where a compilation is announced.
        attempt(job.work, job.shared.value, 1)

    def room(self) -> int:
        return with_reserve(len(self._workers))

    def start(self, job: Job) -> Future[Outcome]:
        return self._waiting.submit(self._run, job)

    def _run(self, job: Job) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)


@contextmanager
def processes(threads: Sequence[int]) -> Iterator[Processes]:
    """A process for each count of ``threads``. Leaving the block ends them, even in a job."""
    parent, held_open = Pipe(duplex=False)
    folder = TemporaryDirectory(prefix="evopine-", ignore_cleanup_errors=True)
    workers = [_Worker(it, parent, Path(folder.name, str(at))) for at, it in enumerate(threads)]
    with folder, parent, ThreadPoolExecutor(len(workers)) as waiting, held_open:
        try:
            yield Processes(workers, waiting)
        finally:
            for worker in workers:
                worker.executor.shutdown(kill_workers=True)


def _attempt_into(file: Path, work: Work, value: object, threads: int) -> None:
    # loky would wait for ever on a long answer whose worker is killed while it sends it.
    file.write_bytes(pickle.dumps(attempt(work, value, threads), protocol=5))


def _set_up_worker(parent: Connection) -> None:
    def end_with_parent() -> None:
        # loky's workers outlive a parent that is killed. Its end of this pipe does not.
        wait([parent])
        os._exit(0)

    Thread(target=end_with_parent, daemon=True).start()
    # Ctrl-C reaches the whole process group, and the parent alone should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints goes to stderr, and not among the command's results.
    os.dup2(2, 1)
