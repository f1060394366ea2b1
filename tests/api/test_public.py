import ast
import dataclasses
import json
import multiprocessing
import pkgutil
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import evopine
from tests.markets import ASSET, QUICK_OPTIONS, TF

ROOT = Path(__file__).resolve().parents[2]


def test_every_public_name_loads_and_no_module_can_overwrite_it():
    modules = {module.name for module in pkgutil.iter_modules(evopine.__path__)}
    assert {"report", "strategy"} <= modules
    assert not modules & set(evopine.__all__)
    assert all(callable(getattr(evopine, name)) for name in evopine.__all__)
    assert "write_report" in dir(evopine)


def test_all_that_the_commands_call_is_public_and_documented():
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "src/evopine/cli").glob("*.py"))
    nodes = [node for tree in trees for node in ast.walk(tree)]
    imports = [it for it in nodes if isinstance(it, ast.ImportFrom) and "evopine.api" in it.module]
    assert [each.name for node in imports for each in node.names] == ["read_defaults"]
    named = (it for it in nodes if isinstance(it, ast.Attribute))
    called = {it.attr for it in named if ast.unparse(it.value) == "evopine"}
    assert {"train", "write_report"} < called <= set(evopine.__all__)
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in evopine.__all__ if name.islower() and f"`{name}" not in page] == []


def test_the_import_and_the_help_load_nothing_heavy():
    script = (
        "import sys, evopine; assert 'pydantic' not in sys.modules; "
        "from evopine.cli.app import main; main(['train', '--help']); "
        "sys.exit(', '.join({'numpy', 'polars', 'numba'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("line", "unused"),
    [("data list", "numba plotly jinja2 ccxt"), ("pine check s.pine", "numpy polars numba")],
)
def test_a_view_loads_nothing_that_its_command_does_not_need(line, unused, tmp_path):
    (tmp_path / "s.pine").write_text('//@version=6\nindicator("s")\nplot(close)\n')
    script = (
        f"import sys; from evopine.cli.app import main; status = main({line.split()}); "
        f"sys.exit(', '.join({set(unused.split())} & set(sys.modules)) or status)"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Run a script of examples/ in a folder whose evopine.toml keeps training short."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVOPINE_WORKSPACE", raising=False)
    lines = (f"{name} = {value}" for name, value in QUICK_OPTIONS.items())
    Path("evopine.toml").write_text("\n".join(["[recipe]", *lines]))

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name))
        return capsys.readouterr().out

    return run


def test_from_a_frame_to_a_report(example, synthetic_store):
    evopine.export_data(ASSET, TF, out="bars.csv", workspace=synthetic_store)
    decision, page = example("frame_to_report.py", "bars.csv", ASSET).split()
    # One year of walk-forward is too short to pass.
    assert decision in ("reject", "inconclusive")
    assert ASSET in Path(page).read_text(encoding="utf-8")


def test_comparing_two_recipes(example, synthetic_workspace):
    verdict, *reasons = example("compare_recipes.py", ASSET, TF).splitlines()
    assert verdict.startswith(f"with_shorts on {ASSET}: ")
    assert reasons
    assert [(run.tag, run.walked) for run in evopine.list_runs().runs] == [
        ("long_only", True),
        ("with_shorts", True),
    ]


def test_a_higher_fee_costs_the_same_trades_more(example):
    cheap, dear = (line.split() for line in example("own_signals.py").splitlines())
    assert cheap[3] == dear[3] != "0"
    assert float(cheap[-1].rstrip("%")) > float(dear[-1].rstrip("%"))


def train_in_a_pool(workspace, seeds):
    options = QUICK_OPTIONS | {"seeds": seeds, "parallel_jobs": 2, "workspace": workspace}
    return len(evopine.train(ASSET, TF, tag="a", **options).models)


def test_it_trains_and_refuses_inside_a_users_process_pool(synthetic_workspace):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(train_in_a_pool, (synthetic_workspace, 2)).get(120) == 2
        with pytest.raises(evopine.InputError, match=r"holds another recipe.*use a new tag"):
            pool.apply_async(train_in_a_pool, (synthetic_workspace, 3)).get(120)


def test_a_results_fields_hold_its_json_keys(synthetic_workspace):
    evopine.train(ASSET, TF, tag="a", workspace=synthetic_workspace, **QUICK_OPTIONS)
    row = evopine.replay("a", workspace=synthetic_workspace).rows[0]
    fields = dataclasses.asdict(row)
    assert set(json.loads(evopine.to_json(row))) <= {name.rstrip("_") for name in fields}
    assert (fields["asset"], fields["oos"]["trades"]) == (ASSET, row.held_out.strategy.trades)
