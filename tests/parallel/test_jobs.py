import os
import signal
import subprocess
import threading
import weakref
from functools import partial

import numpy as np
import pytest

from evopine.parallel.job import Job, Shared
from evopine.parallel.jobs import Workers, run_jobs
from tests.parallel import errands
from tests.parallel.runs import ROOT, is_alive, started, until

LINGERING = """
import sys, pathlib, polars
from evopine.parallel.job import Job, Shared
from evopine.parallel.jobs import Workers, run_jobs
from tests.parallel.errands import linger

jobs = [Job("", linger, Shared(pathlib.Path(sys.argv[1]))) for _ in range(5)]
try:
    run_jobs(jobs, count=5, steps=0, label="", workers=Workers(1, 2))
except KeyboardInterrupt:
    print("interrupted")
"""
UNGUARDED = """
from functools import partial
from evopine.parallel.job import Job, Shared
from evopine.parallel.jobs import Workers, run_jobs
from tests.parallel.errands import divide

print("started")
results = []
keep = lambda result: results.append(result[0]) or ()
jobs = [Job("", partial(divide, by), Shared(6), 0, keep) for by in (2, 3)]
print(run_jobs(jobs, count=2, steps=0, label="", workers=Workers(1, 2)), sorted(results))
"""


def run(works, value, workers, **options):
    """The results by name, and the failures."""
    results, shared = {}, Shared(value)

    def keep(name, result):
        results[name] = result
        return ()

    given = [Job(name, work, shared, 1, partial(keep, name)) for name, work in works.items()]
    count = len(given)
    return results, run_jobs(given, count=count, steps=count, label="", workers=workers, **options)


@pytest.mark.parametrize(
    ("workers", "count", "threads"),
    [
        (Workers(), 1, [8]),
        (Workers(), 5, [4, 4]),
        (Workers(), 12, [3, 3, 2]),
        (Workers(), 100, [1] * 8),
        (Workers(es_workers=1), 20, [1] * 5),
        (Workers(es_workers=3), 100, [3, 3]),
        (Workers(es_workers=16), 100, [16]),
        (Workers(parallel_jobs=4), 2, [4, 4]),
        (Workers(parallel_jobs=9), 100, [1] * 9),
        (Workers(1, 1), 100, [1]),
    ],
)
def test_eight_cores_are_split_into_processes_and_threads(monkeypatch, workers, count, threads):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    assert workers.threads(count) == threads


@pytest.mark.parametrize("processes", [1, 2])
def test_a_failed_job_stops_no_other(processes):
    works = {f"by {by}": partial(errands.divide, by) for by in (3, 0, 2)}

    results, (failure,) = run(works, 6, Workers(3, processes))

    assert {name: it[:2] for name, it in results.items()} == {"by 3": (2, 3), "by 2": (3, 3)}
    assert failure.startswith("by 0 (ZeroDivisionError")
    assert (results["by 3"][2] == os.getpid()) == (processes == 1)


def test_a_job_whose_process_dies_is_tried_once_more_and_takes_no_other_along(tmp_path):
    works = {
        "always": partial(errands.die, tmp_path / "no" / "folder"),
        "once": partial(errands.die, tmp_path / "died"),
        "never": partial(errands.die, tmp_path),
    }

    results, failures = run(works, 6, Workers(1, 2))

    assert results == {"once": 6, "never": 6}
    assert failures == ["always (its process died, perhaps for lack of memory)"]


def test_a_worker_cannot_be_killed_halfway_through_its_answer():
    works = dict.fromkeys("ab", errands.long_answer)
    assert run(works, 10**6, Workers(1, 2)) == (dict.fromkeys("ab", bytes(10**6)), [])


def test_a_worker_that_dies_while_idle_loses_no_job():
    results = []

    def kill_and_follow(result):
        os.kill(result[2], signal.SIGKILL)
        until(lambda: not is_alive(result[2]))
        return [Job("", work, shared, 0, lambda result: results.append(result[0]) or ())] * 4

    work, shared = partial(errands.divide, 2), Shared(6)
    first = Job("", work, shared, 0, kill_and_follow)

    assert run_jobs([first], count=2, steps=0, label="", workers=Workers(1, 2)) == []
    assert results == [3] * 4


@pytest.mark.parametrize("typed", [False, True], ids=["script", "no file, as in a notebook"])
def test_an_unguarded_program_runs_once_and_its_output_is_its_own(tmp_path, typed):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), os.getenv("PYTHONPATH", "")])}
    with started("-" if typed else script, stdin=subprocess.PIPE, env=env) as command:
        out, err = command.communicate(UNGUARDED, timeout=60)
    assert out == "started\n[] [2, 3]\n"
    assert err.replace("\n", "") == "noise on stdout" * 2


def test_an_array_arrives_as_writable_as_it_was_so_that_no_kernel_is_compiled_again():
    arrays = [np.zeros(3), np.zeros(3)]
    arrays[0].flags.writeable = False
    results, _ = run(dict.fromkeys("ab", errands.writable), arrays, Workers(1, 2))
    assert results["a"] == [False, True]


def test_a_result_that_cannot_be_sent_back_fails_its_job_alone():
    works = {"lock": lambda *_: threading.Lock(), "other": lambda value, *_: value}
    results, (failure,) = run(works, 6, Workers(1, 2))
    assert results == {"other": 6}
    assert failure.startswith("lock (TypeError: cannot pickle")


def test_libraries_in_a_worker_have_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    works = {"pools": errands.thread_pools, "other": partial(errands.divide, 1)}
    assert run(works, 6, Workers(2, 2))[0]["pools"] == {1}


def test_the_warm_up_runs_once_and_here_before_any_job(tmp_path):
    def warm_up(job):
        return Job("", partial(errands.note_process, "warm_up"), job.shared)

    works = dict.fromkeys("abc", partial(errands.note_process, "job"))
    run(works, tmp_path / "notes", Workers(1, 2), warm_up=warm_up)

    first, *others = (tmp_path / "notes").read_text().splitlines()
    assert first == f"warm_up {os.getpid()}"
    assert [line.split()[0] for line in others] == ["job"] * 3


@pytest.mark.parametrize(("processes", "most"), [(1, 1), (2, 4)])
def test_of_many_jobs_few_are_in_memory_at_once(processes, most):
    alive, counts, followed = weakref.WeakSet(), [], []

    def job(number):
        shared, work = Shared(number), partial(errands.divide, 1)
        alive.add(shared)
        counts.append(len(alive))
        following = Job("", work, shared, 0, lambda result: followed.append(result[0]) or ())
        return Job("", work, shared, 0, lambda _: [following])

    run_jobs(map(job, range(100)), count=100, steps=0, label="", workers=Workers(1, processes))

    assert sorted(followed) == list(range(100))
    assert max(counts) <= most


def test_busy_workers_end_quietly_on_ctrl_c(tmp_path):
    with started("-c", LINGERING, tmp_path) as command:
        until(lambda: len(list(tmp_path.iterdir())) == 2)
        os.killpg(command.pid, signal.SIGINT)
        assert command.communicate(timeout=60) == ("interrupted\n", "")
    assert not any(is_alive(int(path.name)) for path in tmp_path.iterdir())


def test_busy_workers_end_when_only_their_command_is_killed(tmp_path):
    with started("-c", LINGERING, tmp_path) as command:
        until(lambda: len(list(tmp_path.iterdir())) == 2)
        command.kill()
        until(lambda: not any(is_alive(int(path.name)) for path in tmp_path.iterdir()))
