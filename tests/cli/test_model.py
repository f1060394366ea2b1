import json
from dataclasses import replace

import numpy as np
import pytest

from evopine.api.backtesting import backtest_signals
from evopine.runs.files import load_model
from tests.markets import ASSET, TF, TRAIN, refusal, small_market, stored

MINE = "SYNTHETIC_MINE"
random = np.random.default_rng(3)
W1, B1, W2, B2 = (
    random.normal(size=(4, 3)),
    random.normal(size=4),
    random.normal(size=(1, 4)),
    [0.1],
)
MEAN, STD = np.array([50.0, 0, 0]), np.array([20.0, 1, 1])
NETWORK = {"W1": W1, "b1": B1, "W2": W2, "b2": B2, "mean": MEAN, "std": STD}
WHERE = ["--asset", MINE, "--tf", TF, "--train-end", "2023-12-31", "--entry", 0.2, "--exit", -0.1]
TANH = ["--activation", "tanh", "--output-activation", "tanh"]
BARS_OF_2024 = 366 * 4


def export():
    """The small market under another name, with three inputs and the network's score."""
    bars = small_market().bars
    turns = np.arange(len(bars))
    inputs = np.array([50 + 40 * np.sin(turns / 9), np.cos(turns / 23), np.sin(turns / 4)])
    inputs[0, :30] = np.nan
    score = np.tanh(W2 @ np.tanh(W1 @ ((inputs.T - MEAN) / STD).T + B1[:, None]) + B2)[0]
    columns = dict(zip(["rsi", "Plot", "Plot_2", "score"], [*inputs, score], strict=True))
    return replace(bars, asset=MINE, ready_made=columns)


@pytest.fixture
def run(cli, synthetic_workspace, tmp_path, monkeypatch):
    """``model import`` into baseline.json, in a folder that holds net.npz."""
    stored(synthetic_workspace, export())
    monkeypatch.chdir(tmp_path)
    np.savez("net.npz", **NETWORK)
    return lambda *arguments: cli("model", "import", *WHERE, *arguments)


def schema_file(path, expression):
    tables = (
        f'[[columns]]\nname = "{name}"\nfamily = "f"\nsource = "{name}"\n'
        for name in ("score", "rsi", "Plot", "Plot_2")
    )
    text = "".join(tables).replace('source = "rsi"', f'source = "rsi"\nexpression = "{expression}"')
    path.write_text(text)
    return path


def test_weights_and_scores_alike_trade_as_the_users_own_signals(run, cli):
    unseen = export()[-BARS_OF_2024:]
    score = unseen.ready_made["score"]
    theirs = backtest_signals(unseen, score > 0.2, score < -0.1, commission_pct=0.4).metrics
    assert theirs.trades > 20
    common = ("--score-column", "score", "--commission-pct", 0.4, "--json")
    weights = run("net.npz", *TANH, *common).json
    assert weights["columns"] == ["rsi", "Plot", "Plot_2"]
    assert weights["check"]["max_difference"] < 1e-12
    assert (weights["check"]["bars"], weights["check"]["different_signals"]) == (
        len(export()) - 30,
        0,
    )
    assert run("--out", "scores.json", *common).json["check"] is None
    for file in ("baseline.json", "scores.json"):
        [row] = cli("replay", "--model", file, "--json").json["rows"]
        assert (row["seed"], row["oos_span"]["start"]) == (None, "2024-01-01T00:00:00Z")
        assert row["oos"]["trades"] == theirs.trades
        assert row["oos"]["pnl_pct"] == pytest.approx(theirs.pnl_pct)


def test_the_file_claims_no_training(run, cli, tmp_path):
    said = run("net.npz", *TANH, "--columns", "rsi,Plot", "Plot").out
    assert "Inputs, in order: rsi, Plot, Plot_2" in said
    assert "Nothing has checked" in said
    written = json.loads((tmp_path / "baseline.json").read_text())
    assert (written["recipe"]["trained"], written["recipe"]["source"]) == ("elsewhere", "net.npz")
    assert not {"seeds", "generations", "epochs", "hidden", "l2", "schema"} & set(written["recipe"])
    assert [written["members"][0][key] for key in ("seed", "phase1", "phase2")] == [None] * 3
    assert json.loads(load_model("baseline.json").model_dump_json()) == written
    assert "a model file already" in refusal(run("baseline.json", "--out", "again.json"))


def test_scores_that_differ_stop_the_import(run, tmp_path):
    outcome = run("net.npz", *TANH, "--score-column", "score", "--columns", "rsi", "Plot_2", "Plot")
    assert outcome.status == 1
    assert "does not reproduce 'score'" in outcome.err
    assert not (tmp_path / "baseline.json").exists()


def test_the_names_in_the_file_choose_and_order_the_columns(run):
    order = [2, 0, 1]
    shuffled = {"W1": W1[:, order], "mean": MEAN[order], "std": STD[order]}
    np.savez("named.npz", **NETWORK | shuffled, feature_names=["Plot.1", "rsi", "Plot"])
    assert run("named.npz", *TANH, "--score-column", "score").status == 0


def test_a_schemas_scaling_is_never_applied_unasked(run, tmp_path):
    checked = ("net.npz", *TANH, "--score-column", "score", "--schema")
    drafted = schema_file(tmp_path / "drafted.toml", "tanh(zscore(value, 250) / 2)")
    outcome = run(*checked, drafted, "--out", "a.json")
    assert (outcome.status, "without the schema's scaling: rsi" in outcome.err) == (0, True)

    edited = schema_file(tmp_path / "edited.toml", "(value - 50) / 20")
    assert "--scaled" in refusal(run(*checked, edited))
    assert run(*checked, edited, "--scaled").status == 1
    assert run(*checked, edited, "--unscaled", "--out", "b.json").status == 0
    np.savez("net.npz", W1=W1, b1=B1, W2=W2, b2=B2)
    assert run(*checked, edited, "--scaled").status == 0


def test_training_bars_that_are_stored_later_are_not_out_of_sample(cli, workspace, tmp_path):
    stored(workspace, export()[:2000])
    out = tmp_path / "m.json"
    said = cli("model", "import", *WHERE, "--score-column", "score", "--out", out).out
    assert "no out-of-sample figures" in said
    stored(workspace, export())
    [row] = cli("replay", "--model", out, "--json").json["rows"]
    assert row["oos_span"]["bars"] == BARS_OF_2024


def test_a_baseline_serves_the_same_market_under_another_name(run, cli, synthetic_workspace):
    assert cli(*TRAIN, "--tag", "plain").status == 0
    own = run("--score-column", "score", "--json").json["replay"]
    [row] = cli("replay", "--tag", "plain", "--baseline", "baseline.json", "--json").json[
        "baselines"
    ]
    assert (row["asset"], row["tag"]) == (ASSET, f"file baseline.json (scored on {MINE})")
    assert (row["is"], row["oos"]) == (own["is"], own["oos"])

    # An export that starts later, ends sooner and lacks a bar is judged on the bars that it spans.
    part = replace(export(), asset="SYNTHETIC_PART")
    stored(synthetic_workspace, part[1000:-500])
    stored(synthetic_workspace, part[-499:-100])
    run("--score-column", "score", "--asset", part.asset, "--out", "part.json")
    compared = cli("compare", "--tags", "plain", "--baseline", "part.json", "--json").json
    duel = compared["candidates"][0]["baseline"]["oos"]
    assert duel["span"]["end"] == "2024-12-07T00:00:00Z"

    prices = {name: 1.001 * getattr(part, name) for name in ("open", "high", "low", "close")}
    stored(synthetic_workspace, replace(part, asset="SYNTHETIC_OTHER", **prices))
    run("--score-column", "score", "--asset", "SYNTHETIC_OTHER", "--out", "other.json")
    assert "is not for" in refusal(cli("compare", "--tags", "plain", "--baseline", "other.json"))


def test_a_network_on_a_built_in_schema_needs_all_its_series(cli, workspace, tmp_path):
    np.savez(file := tmp_path / "net.npz", W=np.full((1, 55), 0.1))
    arguments = ("model", "import", file, *WHERE, "--asset", ASSET, *TANH, "--schema", "default")
    stored(workspace, series=[each for each in small_market().series if each.name != "SOPR"])
    assert "import SOPR" in refusal(cli(*arguments, "--out", tmp_path / "m.json"))
    stored(workspace)
    assert cli(*arguments, "--out", tmp_path / "m.json", "--json").json["without_pine"] == []


def test_a_gap_in_the_scores_is_no_signal_of_zero(run, synthetic_workspace):
    score = export().ready_made["score"]
    score[100] = np.nan
    stored(synthetic_workspace, replace(export(), asset="SYNTHETIC_GAP", ready_made={"s": score}))
    assert "no value at 2022-01-2" in refusal(
        run("--score-column", "s", "--asset", "SYNTHETIC_GAP")
    )


def test_only_a_markers_gaps_are_fed_as_zero(run, synthetic_workspace):
    bars = replace(export(), asset="SYNTHETIC_SHAPES")
    bars.ready_made["Plot"][np.arange(len(bars)) % 7 > 0] = np.nan
    stored(synthetic_workspace, bars[:-50])
    arguments = ("net.npz", *TANH, "--asset", bars.asset, "--columns", "rsi", "Plot", "Plot_2")
    assert "Gaps are fed as zero in: Plot." in run(*arguments, "--out", "a.json").err
    stored(synthetic_workspace, replace(bars[-50:], ready_made={}))
    outcome = run(*arguments)
    assert (outcome.status, "'rsi' of SYNTHETIC_SHAPES_6H has no value" in outcome.err) == (2, True)


def test_a_score_that_knows_the_future_or_never_trades_is_pointed_out(run, synthetic_workspace):
    bars = export()
    ahead = {"s": np.append(np.diff(np.log(bars.close)), 0) / 100}
    stored(synthetic_workspace, replace(bars, asset="SYNTHETIC_LEAK", ready_made=ahead))
    said = run("--score-column", "s", "--asset", "SYNTHETIC_LEAK").out
    assert "predicts the next bar implausibly well" in said
    assert "never crosses both" in said


def test_bad_input_is_named_and_writes_nothing(run, cli, synthetic_workspace, tmp_path, snapshot):
    before, scores = snapshot(tmp_path), ("--score-column", "score")
    for arguments, cause in [
        ((), "nothing to import"),
        (("absent.npz",), "no file at absent.npz"),
        (("net.npz", *TANH), "3 inputs, and 4 columns"),
        (("net.npz", *TANH, "--columns", "rsii"), "the nearest is 'rsi'"),
        (("net.npz", *TANH, "--asset", ASSET), "no ready-made columns"),
        (("net.npz", *TANH, *scores, "--output-activation", "sigmoid", "--shorts"), "never below"),
        (("--score-column", "Score"), "the nearest is 'score'"),
        ((*scores, "--activation", "tanh"), "--activation describes weights"),
        ((*scores, "--exit", 0.5), "exit threshold must not be above"),
        ((*scores, "--entry", "nan"), "finite"),
        ((*scores, "--train-end", "31/12/2023"), "--train-end"),
        ((*scores, "--train-end", "2019-12-31"), "import earlier history"),
        ((*scores, "--out", "net.npz"), "exists already"),
        ((*scores, "--out", synthetic_workspace / "live" / "m.json"), "which evopine manages"),
    ]:
        assert cause in refusal(run(*arguments))
    undated = cli("model", "import", *scores, *WHERE[:4], *WHERE[6:])
    assert (undated.status, "--train-end" in undated.err) == (2, True)
    assert snapshot(tmp_path) == before
