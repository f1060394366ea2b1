"""The kernel cache: used on a second run, never stale, and in the way of nobody else's Numba."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evopine

ACCOUNT = "from collections import namedtuple\nAccount = namedtuple('Account', {!r})\n"
FEES = "from evopine.compiled import inlined\n@inlined\ndef fee():\n    return {}\n"
BROKER = """
from evopine.compiled import kernel
from evopine.fees import fee

@kernel
def equity(account):
    return account.capital - account.cost - fee()
"""
LISTEN = """
from evopine import progress
progress.Listener.note = lambda self, text: print(text)
"""
TRADE = """
from evopine.account import Account
from evopine.broker import equity
print(equity(Account(capital=1000, cost=20)))
"""
THEIRS = """
import numba
from numba.experimental import jitclass

@jitclass([("count", numba.int64)])
class Counter:
    def __init__(self, count):
        self.count = count

@numba.njit(cache=True)
def double(number):
    return 2 * number

print(double(Counter(21).count), double.stats.cache_path)
"""
COMPILING = "Compiling for this machine. The result is cached for later runs."


@pytest.fixture
def package(tmp_path):
    """A small evopine, with one kernel that is spread over three files."""
    folder = tmp_path / "evopine"
    folder.mkdir()
    (folder / "__init__.py").touch()
    for name in ("compiled.py", "progress.py"):
        shutil.copy(Path(evopine.__file__).with_name(name), folder)
    (folder / "account.py").write_text(ACCOUNT.format("capital cost"))
    (folder / "fees.py").write_text(FEES.format(1))
    (folder / "broker.py").write_text(BROKER)
    return folder


@pytest.fixture
def run(package, tmp_path):
    """The lines that a script beside ``package`` prints."""

    def lines(script, **variables):
        (tmp_path / "script.py").write_text(LISTEN + script)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    return lines


def test_an_edit_to_any_file_recompiles_and_nothing_else_does(package, run):
    assert run(TRADE) == [COMPILING, "979"]
    assert run(TRADE) == ["979"]
    (package / "account.py").write_text(ACCOUNT.format("cost capital"))
    assert run(TRADE) == [COMPILING, "979"]
    (package / "fees.py").write_text(FEES.format(2))
    assert run(TRADE) == [COMPILING, "978"]
    assert not list(package.rglob("*.nbi"))


@pytest.mark.parametrize("script", [THEIRS + TRADE, TRADE + THEIRS], ids=["before", "after"])
def test_a_jitclass_works_beside_the_kernels_and_their_cache_stays_theirs(run, tmp_path, script):
    said = run(script, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path), HOME=str(tmp_path))

    assert sorted(said) == [f"42 {tmp_path / '__pycache__'}", "979", COMPILING]
    (ours,) = tmp_path.rglob("broker.equity*.nbi")
    assert ours.parents[2].parts[-2:] == ("evopine", "kernels")


def test_without_a_writable_cache_nothing_is_cached_and_theirs_is_not_moved(package, run, tmp_path):
    (file := tmp_path / "file").touch()

    note, *said = run(TRADE + THEIRS, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(file), HOME=str(file))

    assert note.endswith("is not writable, so every run compiles: set NUMBA_CACHE_DIR.")
    assert said == ["979", f"42 {tmp_path / '__pycache__'}"]
    assert not list(package.rglob("*.nbi"))


def test_only_our_folders_that_were_unused_for_a_month_are_removed(run, tmp_path):
    load = "import evopine.broker"
    run(load)
    (current,) = (tmp_path / "cache" / "evopine-kernels").iterdir()
    old, recent = current.with_name("old"), current.with_name("recent")
    days_unused = {current: 99, old: 31, recent: 29, tmp_path / "cache" / "theirs": 99}
    for folder, days in days_unused.items():
        (folder / "kept").mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86_400,) * 2)

    run(load)

    assert [folder for folder in days_unused if not (folder / "kept").exists()] == [old]
