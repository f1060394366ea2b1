"""One job, and how it is packed to travel to another process or machine."""

import pickle
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from evopine.progress import Advance

Work = Callable[[Any, int, Advance], Any]
"""``work(shared value, threads, advance)``. It must be picklable, and touch no file."""


@dataclass(frozen=True, eq=False)
class Shared:
    """What several jobs read. It is packed once, and freed when the last of them is."""

    value: Any
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def packed(self) -> bytes:
        return pack(self.value)


@dataclass(frozen=True, eq=False)
class Job:
    """``work`` runs anywhere. ``keep`` takes its result here, and returns the jobs that can follow.

    ``steps`` is the job's share of the progress bar.
    """

    name: str
    work: Work
    shared: Shared
    steps: int = 0
    keep: Callable[[Any], Iterable["Job"]] = lambda result: ()


@dataclass(frozen=True)
class Outcome:
    """A job's result, or else why it failed."""

    result: Any = None
    failure: str | None = None


class Pool(Protocol):
    """Workers outside this process."""

    def warm_up(self, job: Job) -> None:
        """Run ``job`` once on each machine, so that its workers find the kernels compiled."""

    def room(self) -> int:
        """How many jobs should be under way now."""

    def start(self, job: Job) -> Future[Outcome]: ...


def attempt(work: Work, value: Any, threads: int, advance: Advance = lambda steps: None) -> Outcome:
    try:
        return Outcome(work(value, threads, advance))
    except Exception as error:
        return failed(error)


def failed(error: BaseException) -> Outcome:
    return Outcome(failure=" ".join(f"{type(error).__name__}: {error}".split()))


def pack(value: object) -> bytes:
    # Protocol 5 keeps an array writable or not as it was, so no kernel is compiled a second time.
    return pickle.dumps(value, protocol=5)


def with_reserve(workers: int) -> int:
    """A job for each worker and some in reserve, so that none idles while results are saved."""
    return workers + (workers + 1) // 2
