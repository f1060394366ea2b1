"""Threads that split the rows of a compiled loop between them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self


class ThreadPool:
    """The calling thread and ``size - 1`` others. The kernels release the GIL, so they overlap.

    Every row is computed alone, so the number of threads cannot change a result.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._others = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix="evopine")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._others.shutdown()

    def share(self, rows: int, work: Callable[[int, slice], None]) -> None:
        """Call ``work(worker, part)`` for equal parts of ``rows`` rows, and wait for them all."""
        workers = min(self.size, rows)
        parts = [slice(rows * at // workers, rows * (at + 1) // workers) for at in range(workers)]
        started = [self._others.submit(work, at, parts[at]) for at in range(1, workers)]
        work(0, parts[0])
        for other in started:
            other.result()
