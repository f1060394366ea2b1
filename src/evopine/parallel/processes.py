"""Worker processes on this machine. Run as a module, this is the worker.

Each has a pair of pipes to itself, unlike those of the usual pools. So one that dies takes no other
job with it, and all of them end when the command does, even if it is killed.
"""

import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from evopine.parallel.job import Job, Outcome, attempt, pack, with_reserve

_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _THREAD_POOLS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
}
# A process may die through no fault of its job, as when another program takes all the memory.
_TRIES = 2


class _Worker:
    """A process that is started again if it dies."""

    _process: subprocess.Popen[bytes]
    _holds: str
    """The key of the shared value that the process has."""

    def __init__(self, threads: int, module: str) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(threads), module]
        self._guard, self._stopped = Lock(), False
        self._launch()

    def run(self, work: bytes, key: str, shared: bytes) -> Outcome:
        for _ in range(_TRIES):
            process = self._process
            assert process.stdin and process.stdout
            try:
                pickle.dump((work, None if key == self._holds else shared), process.stdin)
                process.stdin.flush()
                self._holds = key
                outcome: Outcome = pickle.load(process.stdout)
                return outcome
            except (OSError, EOFError, pickle.UnpicklingError):
                self.release()
            with self._guard:
                if self._stopped:
                    break
                self._launch()
        status = process.returncode
        return Outcome(failure=f"its process died with status {status}, perhaps for lack of memory")

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            self._process.kill()

    def release(self) -> None:
        # Leaving the block closes the pipes, which fails if the process left something unread.
        with suppress(OSError), self._process as process:
            process.kill()
        self._process.wait()

    def _launch(self) -> None:
        self._holds = ""
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Out of the terminal's reach: Ctrl-C goes to the command alone, which stops the workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


class Processes:
    def __init__(self, workers: Sequence[_Worker], couriers: ThreadPoolExecutor) -> None:
        self._size, self._couriers = len(workers), couriers
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def warm_up(self, job: Job) -> None:
        # Here, where a compilation is announced. The workers are still importing.
        attempt(job.work, job.shared.value, 1)

    def room(self) -> int:
        return with_reserve(self._size)

    def start(self, job: Job) -> Future[Outcome]:
        return self._couriers.submit(self._run, pack(job.work), job.shared.key, job.shared.packed)

    def _run(self, work: bytes, key: str, shared: bytes) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(work, key, shared)
        finally:
            self._idle.put(worker)


@contextmanager
def processes(threads: Sequence[int], module: str) -> Iterator[Processes]:
    """A process for each count of ``threads``. They import ``module`` as they start."""
    workers: list[_Worker] = []
    couriers = ThreadPoolExecutor(len(threads), thread_name_prefix="evopine-courier")
    try:
        for count in threads:
            workers.append(_Worker(count, module))
        yield Processes(workers, couriers)
    finally:
        couriers.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
        couriers.shutdown()
        for worker in workers:
            worker.release()


def _serve(threads: int, module: str) -> None:
    orders: SimpleQueue[tuple[bytes, bytes | None]] = SimpleQueue()

    def listen() -> None:
        # The pipe closes when the command ends, however it ends, and also in the middle of a job.
        try:
            with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as pipe:
                while True:
                    orders.put(pickle.load(pipe))
        finally:
            os._exit(0)

    Thread(target=listen, daemon=True).start()
    # Whatever a library prints must not get among the results.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    importlib.import_module(module)
    value: Any = None
    with suppress(BrokenPipeError), results:
        while True:
            work, shared = orders.get()
            if shared is not None:
                value, shared = pickle.loads(shared), None
            results.write(pack(attempt(pickle.loads(work), value, threads)))
            results.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2])
