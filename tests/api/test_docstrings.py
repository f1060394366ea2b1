"""Every public function says what it takes and gives, with an example that runs."""

import doctest
import inspect
import re
import tempfile

import pytest

import evopine

FUNCTIONS = [name for name in evopine.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_names_each_parameter_and_its_result(name):
    function = getattr(evopine, name)
    described, _, result = inspect.getdoc(function).partition("\nReturns:\n")
    arguments = described.partition("\nArgs:\n")[2]
    named = set(re.findall(r"\w+", arguments))
    assert set(inspect.signature(function).parameters) <= named
    assert "\nExample:\n" in result


@pytest.mark.parametrize("name", FUNCTIONS)
def test_its_example_runs_and_leaves_the_current_folder_alone(name, tmp_path, monkeypatch, request):
    if name == "verify_pine":
        request.getfixturevalue("node")
    (current := tmp_path / "current").mkdir()
    monkeypatch.chdir(current)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(getattr(evopine, name)), {}, name, None, 0
    )
    assert any(f"evopine.{name}(" in line.source for line in example.examples)
    assert doctest.DocTestRunner().run(example).failed == 0
    assert not any(current.iterdir())
