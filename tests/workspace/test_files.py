"""Names, atomic writes, locks and JSON."""

import json
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from evopine import progress
from evopine.errors import InputError
from evopine.results import BULKY, to_json
from evopine.workspace.atomic import locked, replacing, write_text
from evopine.workspace.layout import Workspace


@pytest.mark.parametrize(
    "name", ["../x", "..", "a/b", "a\\b", "/a", ".a", "a.", "-a", "", "a b", "a\n", "é", "a" * 101]
)
def test_an_unsafe_tag_is_refused(name):
    with pytest.raises(InputError, match="cannot be used as the tag"):
        Workspace(Path("w")).tag(name)


@pytest.mark.parametrize("name", ["a", "7", "hybrid_grouped_v1", "A-1.b_", "a" * 100])
def test_a_tag_is_one_folder_under_runs(name):
    assert Workspace(Path("w")).tag(name) == Path("w", "runs", name)


def test_the_workspace_is_the_argument_else_the_variable_else_the_default(monkeypatch):
    monkeypatch.setenv("EVOPINE_WORKSPACE", "chosen")
    assert (Workspace.at("given").root, Workspace.at().root) == (Path("given"), Path("chosen"))
    monkeypatch.delenv("EVOPINE_WORKSPACE")
    assert Workspace.at().root == Path("workspace")


def test_a_file_is_no_workspace():
    with pytest.raises(InputError, match="is a file"):
        Workspace.at(__file__)


@pytest.mark.parametrize("path", ["live/a.json", "other/../runs/a/b.json", "data/a.json"])
def test_managed_folders_take_no_output(tmp_path, path):
    Workspace(tmp_path).check_outside(tmp_path / "runs.json")
    with pytest.raises(InputError, match="which evopine manages"):
        Workspace(tmp_path).check_outside(tmp_path / path)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, snapshot):
    path = tmp_path / "folder" / "file"
    write_text(path, "é\n")

    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt

    assert snapshot(tmp_path) == {path: b"\xc3\xa9\n"}


def test_a_second_command_says_that_it_waits_and_then_goes_on(tmp_path):
    told, order = threading.Event(), []

    class Hears(progress.Listener):
        def note(self, text):
            told.set()

    def second():
        with progress.listening(Hears()), locked(tmp_path):
            order.append("second")

    thread = threading.Thread(target=second)
    with locked(tmp_path):
        thread.start()
        assert told.wait(30)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_results_become_strict_json():
    @dataclass
    class Result:
        is_: tuple
        when: datetime
        curve: np.ndarray = field(metadata=BULKY)

    values = (np.float64("nan"), float("inf"), np.int64(3), np.array([1.5]), Path("a"), True)

    text = to_json(Result(values, datetime(2024, 1, 2, tzinfo=UTC), np.zeros(9)))

    expected = {"is": [None, None, 3, [1.5], "a", True], "when": "2024-01-02T00:00:00Z"}
    assert json.loads(text) == expected
