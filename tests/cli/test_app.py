import inspect
import re
import shlex
import tomllib
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field
from typer.main import get_command

import evopine
from evopine.cli.app import app, main
from evopine.cli.options import field_options
from evopine.strategy.recipe import PHASE_2, Recipe
from tests.markets import ASSET, MARKET, TF, TRAIN, refusal

ROOT = Path(__file__).resolve().parents[2]


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


COMMANDS = dict(commands(get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_parses_and_is_in_the_manual(name):
    command = COMMANDS[name]
    text = re.sub(r"\n\s+--", " --", command.help.partition("Example")[2])
    examples = re.findall(rf"evopine {name}\b(.*)", text)
    assert examples
    for example in examples:
        assert command.make_context(name, shlex.split(example)).params["as_json"] in (True, False)
    assert f"| `{name}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")


class Called(Exception):
    """Ends a command at its call to the API."""


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_one_that_the_api_takes(name, cli, monkeypatch):
    def stand_in(function):
        def call(*arguments, **options):
            signature = inspect.signature(function)
            raise Called(signature.bind(*arguments, **options).arguments)

        return call

    for public in filter(str.islower, evopine.__all__):
        monkeypatch.setattr(evopine, public, stand_in(getattr(evopine, public)))
    values = {"decimal": "comma", "daily": "sum", "rows": "units", "start": "2024-01-01"}
    words = name.split()
    for each in COMMANDS[name].params:
        if each.name not in ("refresh", "retire", "operators"):
            words += [each.opts[0]] * (each.param_type_name == "option")
            words += [values.get(each.name, "1")] * (not getattr(each, "is_flag", False))
    with pytest.raises(Called) as raised:
        main(words)
    (bound,) = raised.value.args
    fields = {*Recipe().options(), *evopine.Levels.model_fields}
    assert {key for it in bound.values() if isinstance(it, dict) for key in it} <= fields
    assert "workspace" in bound


def sections(text):
    """The first word of each entry, under each heading of a help text."""
    found = re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", text)
    return {heading: re.findall(r"(?m)^  (\S+)", body) for heading, body in found}


def test_the_help_has_every_command_under_a_step(cli):
    text = cli("--help").out
    steps = sections(text)
    assert list(steps) == [
        "Options",
        "Get started",
        "Data",
        "Train",
        "Test",
        "TradingView",
        "Go live",
    ]
    assert steps["Go live"] == ["promote", "signal", "status", "rollback"]
    assert not re.search(r"(?m)\w\.\.\.$", text)


@pytest.mark.parametrize("name", ["train", "walkforward", "fit"])
def test_the_everyday_options_come_first_and_the_rest_by_subject(cli, name):
    groups = sections(cli(name, "--help").out)
    assert {"--recipe", "--schema", "--seeds", "--commission-pct"} < set(
        next(iter(groups.values()))
    )
    assert "--generations" in groups[PHASE_2]
    assert sum(map(len, groups.values())) == len(COMMANDS[name].params) + len(["--help"])


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_fits_in_80_columns(cli, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert 40 < max(map(len, cli(*name.split(), "--help").out.splitlines())) <= 80


def test_a_new_recipe_field_is_an_option_under_the_heading_that_it_names():
    class Wider(Recipe):
        patience: Annotated[int, PHASE_2] = Field(default=3, description="Idle generations.")
        plain: int = Field(default=0, description="Names no heading.")

    assert [(each.flags, each.group) for each in field_options(Wider)[-2:]] == [
        ("--patience", PHASE_2),
        ("--plain", "Other options"),
    ]


def test_version(cli):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    outcome = cli("--version")
    assert (outcome.status, outcome.out) == (0, f"evopine {project['version']}\n")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("trian", "'train'"),
        ("walkforward", "Missing option '--tag'. See `evopine walkforward --help`."),
        ("replay --basline a", "--baseline"),
        ("demo --seed x", "--seed"),
        ("data list --workspace w", "Put it before the command"),
    ],
)
def test_a_usage_error_is_one_line_or_one_object(cli, line, told):
    assert told in refusal(cli(*line.split()))
    outcome = cli(*line.split(), "--json")
    assert outcome.status == 2
    assert told in outcome.json["error"]


def test_a_group_alone_shows_its_help(cli):
    assert "delete" in cli("runs").err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("wal", ["walkforward"]),
        ("runs d", ["delete"]),
        ("train --fold-o", ["--fold-objective"]),
        ("train --input-structure ra", ["random_sparse", "random_hybrid"]),
        ("replay --tag d", ["dense_v1"]),
        ("runs delete h", ["hybrid_v1"]),
    ],
)
def test_completion(cli, workspace, monkeypatch, typed, offered):
    for tag in ("dense_v1", "hybrid_v1"):
        (workspace / "runs" / tag).mkdir(parents=True)
    monkeypatch.setenv("_EVOPINE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"evopine {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert cli().out.split() == offered


def test_suggestions_carry_the_workspace_and_can_be_run(synthetic_workspace, capsys):
    folder = synthetic_workspace.rename(synthetic_workspace.with_name("my evopine data"))
    assert main(["--workspace", str(folder), *TRAIN, "--tag", "a"]) == 0
    suggested = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert suggested == ["Next:", "evopine", "--workspace", str(folder), "replay", "--tag", "a"]
    assert main(suggested[2:]) == 0
    assert main(["--workspace", str(folder), "promote", "--tag", "a"]) == 1
    assert f"`evopine --workspace '{folder}' walkforward --tag a`" in capsys.readouterr().err


def test_next_steps_keep_what_was_asked(cli, synthetic_workspace, tmp_path):
    def next_step(*arguments):
        return shlex.split(cli(*arguments).out.splitlines()[-1].removeprefix("Next: evopine "))

    cli(*TRAIN, "--tag", "a")
    cli(*TRAIN, "--tag", "b", "--l2", 0.5)
    asked = ["--tag", "a", "--baseline", "b", "--no-sweep", "--weak-fold", "0.2"]
    assert next_step("compare", *asked) == ["report", *asked]
    model = str(synthetic_workspace / "runs/a" / MARKET / "ensemble.json")
    assert next_step("replay", "--model", model) == ["pine", "export", "--model", model]

    header, *rows = cli("data", "export", ASSET, TF).out.splitlines()[:50]
    file = tmp_path / "SYNTHETIC_OWN_6H.csv"
    file.write_text("\n".join([f"{header},mine", *(f"{row},{at}" for at, row in enumerate(rows))]))
    suggested = next_step("data", "import", file, "--month-first")
    assert suggested == ["features", "draft", str(file), "--month-first"]
