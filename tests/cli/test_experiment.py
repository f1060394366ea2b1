import re
from datetime import date
from pathlib import Path

import pytest

from evopine.runs.experiment_file import read_design
from tests.markets import ASSET, MARKET, TRAIN, refusal, small_market, stored

ROOT = Path(__file__).parents[2]
FIVE = ["dense", "grouped", "hybrid_grouped", "random_sparse", "random_hybrid"]
HEAD = f'name = "x"\nmarkets = ["{ASSET} 6H"]\n'
QUICK = '[recipe]\nschema = "price"\nepochs = 2\ngenerations = 3\npopulation = 8\n'


@pytest.fixture
def run(cli, tmp_path):
    def experiment(text, *arguments):
        file = tmp_path / "experiment.toml"
        file.write_text(text, encoding="utf-8")
        return cli("experiment", file, *arguments)

    return experiment


def rivals(outcome):
    assert outcome.status == 0, outcome.err
    return {
        each["tag"]: tuple(each[role] and each[role]["name"] for role in ("baseline", "control"))
        for each in outcome.json["candidates"]
    }


def test_it_adds_controls_walks_forward_and_resumes(run, synthetic_workspace, snapshot):
    text = (
        f'{HEAD}structures = ["dense", "grouped"]\nseeds = [7, 108]\n{QUICK}'
        "[walkforward]\nstart = 2024-01-01\n[levels]\ngate_trades = 12345\n"
    )
    outcome = run(text, "--json")
    assert rivals(outcome) == {
        "x_dense": (None, None),
        "x_grouped": ("x_dense", "x_random_sparse"),
        "x_random_sparse": ("x_dense", None),
    }
    assert all(each["walked"] and each["seeds"] == 2 for each in outcome.json["candidates"])
    report = Path(outcome.json["markdown"]).read_text(encoding="utf-8")
    assert "Added as matched controls: random_sparse." in report
    assert "12345 are needed" in report

    runs = synthetic_workspace / "runs"
    lost, kept = (runs / "x_grouped" / MARKET / f"seed_{seed}.json" for seed in (108, 7))
    lost.unlink()
    before = {path: text for path, text in snapshot(runs).items() if "seed_" in path.name}
    again = run(text, "--json")
    assert lost.exists()
    assert kept in before
    # A model file records how long it took, so one that was trained again would differ.
    assert {path: path.read_bytes() for path in before} == before
    assert again.json["candidates"] == outcome.json["candidates"]
    assert "change its name" in refusal(run(text.replace("epochs = 2", "epochs = 3")))


def test_without_controls_it_says_that_it_lacks_them(run, synthetic_workspace):
    outcome = run(f'{HEAD}structures = ["grouped"]\nseeds = 1\ncontrols = false\n{QUICK}', "--json")
    assert rivals(outcome) == {"x_grouped": (None, None)}
    assert "It has no matched control" in Path(outcome.json["markdown"]).read_text(encoding="utf-8")


def test_a_windows_file_finds_its_schema_and_baseline_beside_it(
    run, cli, synthetic_workspace, tmp_path
):
    column = '[[columns]]\nname = "a"\nfamily = "f"\nexpression = "rsi(close, 14) / 50 - 1"\n'
    (tmp_path / "mine.toml").write_text(column)
    cli(*TRAIN, "--tag", "old", "--schema", "price")
    (synthetic_workspace / "runs" / "old" / MARKET / "ensemble.json").rename(tmp_path / "old.json")
    text = f'\ufeff{HEAD}seeds = 1\nsweep = true\nbaseline = "old.json"\n{QUICK}'
    outcome = run(text.replace("price", "mine.toml").replace("\n", "\r\n"), "--json")
    assert rivals(outcome) == {"x_dense": ("file old.json", None)}
    assert outcome.json["candidates"][0]["swept"]


def test_an_unequal_baseline_tag_is_refused_before_training(run, cli, synthetic_workspace):
    cli(*TRAIN, "--tag", "old", "--schema", "price")
    text = f'{HEAD}seeds = 2\nbaseline = "old"\nwalkforward = true\n{QUICK}'
    outcome = run(text)
    assert outcome.status == 1
    assert "in its seeds and walk-forward" in outcome.err
    assert not (synthetic_workspace / "runs" / "x_dense").exists()
    cli("walkforward", "--tag", "old")
    assert rivals(run(text.replace("seeds = 2", "seeds = 1"), "--json")) == {
        "x_dense": ("old", None)
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not TOML"),
        ('name = "x"', "markets: Field required"),
        ('name = "x"\nmarket = ["A 6H"]', "market: unknown key"),
        ('name = "../x"\nmarkets = ["A 6H"]', "cannot be used as the experiment's name"),
        ('name = "x"\nmarkets = ["COINBASE_BTCUSD"]', "needs a timeframe"),
        (f'name = "x"\nmarkets = ["{ASSET} 6H", "{ASSET} 1H"]', "1H"),
        (f'{HEAD}structures = ["sparse"]', "'hybrid_grouped'"),
        (f"{HEAD}seeds = [1, 2]", "step by 101"),
        (f"{HEAD}seeds = true", "give a count"),
        (f"{HEAD}seeds = 0", "seeds"),
        (f"{HEAD}seeds = 2\n[recipe]\nseeds = 3", "seeds is set twice"),
        (f'{HEAD}recipe = "fancy"', "no recipe 'fancy'"),
        (f"{HEAD}[recipe]\ngeneration = 3", "generation: unknown key"),
        (f'{HEAD}[recipe]\ninput_structure = "dense"', "under structures"),
        (f"{HEAD}[levels]\ntiming = 0.1", "levels.timing: unknown key"),
        (f"{HEAD}[walkforward]\nbegin = 2024-01-01", "walkforward.begin: unknown key"),
        (f"{HEAD}{QUICK}[walkforward]\nstart = 2030-01-01", "nothing to test"),
        (f'{HEAD}structures = ["dense", "grouped"]\n{QUICK}hidden = [2]', "needs at least 4"),
        (f'{HEAD}baseline = "gone"\n{QUICK}', "neither a tag nor a model file"),
    ],
)
def test_a_bad_file_is_named_before_anything_is_trained(run, synthetic_workspace, text, cause):
    assert cause in refusal(run(text))
    assert not (synthetic_workspace / "runs").exists()


def test_newer_data_needs_a_new_name(run, workspace):
    stored(workspace, small_market().bars[:-40])
    assert run(f"{HEAD}seeds = 1\n{QUICK}").status == 0
    stored(workspace)
    assert "change its name" in refusal(run(f"{HEAD}seeds = 1\n{QUICK}"))


@pytest.mark.parametrize(
    ("name", "seeds", "start"),
    [("grouped_inputs", 3, None), ("grouped_inputs_walkforward", 20, date(2020, 1, 1))],
)
def test_the_examples_describe_all_five_structures(name, seeds, start):
    design = read_design(ROOT / "examples" / f"{name}.toml")
    assert [recipe.input_structure for recipe in design.recipes.values()] == FIVE
    for recipe in design.recipes.values():
        assert (recipe.seed_list[:3], recipe.seeds) == ((9090, 9191, 9292), seeds)
        assert (recipe.prior_weight, recipe.generations) == (0, 300)
    assert (design.walking and design.walking.start) == start
    assert design.points[0].baseline == f"{name}_dense"


@pytest.mark.parametrize("name", ["grouped_inputs", "grouped_inputs_walkforward"])
def test_the_examples_run_on_the_real_market_in_small(run, real_workspace, name):
    text = (ROOT / "examples" / f"{name}.toml").read_text(encoding="utf-8")
    text = text.replace("generations = 300", "generations = 1\nepochs = 1")
    text = re.sub("(?m)^seeds = .*", "seeds = 1", text).replace("months = 12", "months = 60")
    found = rivals(run(text, "--json", "--parallel-jobs", 1))
    assert found[f"{name}_hybrid_grouped"] == (f"{name}_dense", f"{name}_random_hybrid")
    assert len(found) == 5


def test_the_file_in_the_docs_is_valid(tmp_path):
    page = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    file = tmp_path / "docs.toml"
    file.write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    assert "Added as matched controls: random_hybrid." in read_design(file).notes


def test_none_switches_off_what_the_default_recipe_has_on(tmp_path):
    file = tmp_path / "experiment.toml"
    for line, expected in (("", 2.5), ('daily_vol_target_pct = "none"', None)):
        file.write_text(f"{HEAD}[recipe]\n{line}")
        assert read_design(file).recipes["x_dense"].daily_vol_target_pct == expected
