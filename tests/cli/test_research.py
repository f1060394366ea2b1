"""``sweep``, ``walkforward`` and ``compare`` as a user runs them."""

import pytest

from tests.markets import ASSET, MARKET, QUICK, TF, TRAIN, refusal

pytestmark = pytest.mark.usefixtures("synthetic_workspace")

NEW = ["--assets", ASSET, "--tfs", TF, "--recipe", "classic", *QUICK]
METRICS = {"calmar", "cagr_pct", "pnl_pct", "max_dd_pct", "sharpe", "trades", "qualified"}


def test_sweep(cli):
    cli(*TRAIN, "--tag", "a")
    shown = cli("sweep", "--tag", "a").out
    assert "11,088 settings a model, in-sample (IS)" in shown
    assert shown.endswith("Next: evopine replay --tag a --sweep\n")
    (model,) = cli("sweep", "--tag", "a", "--json").json["models"]
    assert (model["seed"], model["settings"], set(model["is"])) == (9090, 11_088, METRICS)


def test_one_command_trains_and_walks_a_new_tag(cli):
    (result,) = cli("walkforward", "--tag", "a", *NEW, "--json").json["results"]
    assert (result["asset"], result["tf"], result["synthetic"]) == (ASSET, TF, True)
    assert all(set(result[name]) == METRICS for name in ("strategy", "buy_and_hold", "trend"))
    shown = cli("walkforward", "--tag", "a").out
    for words in ("out-of-sample (OOS)", "ensemble (deployed)", "Buy and hold", "is synthetic"):
        assert words in shown
    assert shown.endswith("Next: evopine compare --tags a\n")
    assert cli("replay", "--tag", "a").status == 0


def test_compare(cli):
    cli("walkforward", "--tag", "a", *NEW, "--start", "2024-01-01")
    cli("walkforward", "--tag", "b", *NEW, "--start", "2024-01-01", "--l2", 1)
    candidates = cli("compare", "--tags", "a", "b", "--json").json["candidates"]
    assert [(each["tag"], each["decision"]) for each in candidates] == [
        ("a", "inconclusive"),
        ("b", "inconclusive"),
    ]
    years = "The walk-forward covers 1.00 years (2024-01-01 to 2025-01-01); the gate asks for 3."
    assert candidates[0]["reasons"][0] == years
    shown = cli("compare", "--tags", "a", "--baseline", "b", "--shared-years", 2).out
    for words in ("INCONCLUSIVE", "asks for 2.", "b (baseline)", "Timing p", "Deflated Sharpe"):
        assert words in shown
    assert shown.endswith("Next: evopine report --tag a --baseline b --shared-years 2\n")


def test_an_unequal_comparison_exits_with_one(cli):
    cli(*TRAIN, "--tag", "a")
    cli(*TRAIN, "--tag", "b", "--seed-start", 1)
    outcome = cli("compare", "--tags", "a,b")
    assert (outcome.status, outcome.out) == (1, "")
    assert "a and b cannot be compared" in outcome.err


def test_a_tag_with_no_unseen_bars_and_one_that_never_trades_are_still_judged(cli):
    cli(*TRAIN, "--tag", "a", "--holdout-months", 0)
    assert cli("compare", "--tags", "a", "--json").json["candidates"][0]["oos"] is None
    cli("walkforward", "--tag", "idle", *NEW, "--start", "2024-01-01", "--lot", 1000)
    (idle,) = cli("compare", "--tags", "idle", "--gate-years", 1, "--json").json["candidates"]
    assert (idle["decision"], idle["oos"]["strategy"]["calmar"]) == ("reject", None)
    assert [cli("compare", "--tags", tag).status for tag in ("a", "idle")] == [0, 0]


def test_bad_input_is_named_and_changes_nothing(cli, workspace, snapshot):
    cli(*TRAIN, "--tag", "a")
    walk, new = ["walkforward", "--tag", "a"], ["walkforward", "--tag", "b"]
    compare = ["compare", "--tags", "a"]
    before = snapshot(workspace)
    for command, cause in [
        (["sweep", "--tag", "b"], "no tag b"),
        (["sweep", "--tag", "../a"], "cannot be used as the tag"),
        (["sweep", "--tag", "a", "--es-workers", 0], "--es-workers"),
        (new, "give --assets and --tfs"),
        ([*new, *NEW, "--start", "2022-02-01"], "cannot start on 2022-02-01"),
        ([*walk, "--start", "0001-01-01"], "cannot start on 0001-01-01"),
        ([*walk, "--start", "9999-12-31"], "nothing to test"),
        ([*walk, "--start", "1/2/2024"], "not a date"),
        ([*walk, "--step-months", 0], "--step-months must be"),
        ([*walk, "--seeds", 3], "--seeds 1, not 3"),
        (["compare", "--tags", "b"], "no tag b"),
        (["compare", "--tags", ","], "--tags is empty"),
        ([*compare, "--baseline", "b"], "neither a tag nor a model file"),
        ([*compare, "--baseline", workspace / "runs" / "a" / "tag.json"], "not a model file"),
        ([*compare, "--timing-p", 5], "timing"),
        ([*compare, "--probably", "nan"], "probably"),
        ([*compare, "--block-days", 0.001], "block"),
    ]:
        assert cause in refusal(cli(*command))
    assert snapshot(workspace) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: text.replace('"signals": "', '"signals": "0', 1),
        lambda text: text.replace('"bars": 1464', '"bars": 1400'),
    ],
)
def test_a_damaged_walk_forward_file_is_named(cli, workspace, damage):
    cli("walkforward", "--tag", "a", *NEW, "--start", "2024-01-01")
    path = workspace / "runs" / "a" / MARKET / "walkforward" / "result.json"
    path.write_text(damage(path.read_text()))
    assert "result.json is damaged" in refusal(cli("compare", "--tags", "a"))


def test_another_recipe_is_told_in_words_that_can_be_typed(cli):
    cli(*TRAIN, "--tag", "a", "--daily-vol-target-pct", "none")
    line = refusal(cli(*TRAIN, "--tag", "a", "--hidden", 8, 4, "--daily-vol-target-pct", 2.5))
    assert "(--daily-vol-target-pct none, not 2.5; --hidden 16 8, not 8 4)" in line
