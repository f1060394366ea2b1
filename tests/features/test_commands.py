import csv

import numpy as np
import pytest

from evopine.features.matrix import build_features, evaluate
from evopine.features.schema import load_schema
from evopine.market.market import Market
from evopine.market.store import Store
from evopine.workspace.layout import Workspace
from tests.features.made import market


def export(path, bars, columns):
    """Write bars and titled columns as TradingView does."""
    titles = ["time", "open", "high", "low", "close", *(title for title, _ in columns)]
    values = [bars.time, bars.open, bars.high, bars.low, bars.close, *(v for _, v in columns)]
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = (
            [str(cell).replace("nan", "NaN") for cell in row] for row in zip(*values, strict=True)
        )
        csv.writer(file).writerows([titles, *rows])
    return path


def test_list_shows_the_default_schema_without_a_workspace(cli, workspace):
    listing = cli("features", "list", "--json").json
    assert (len(listing["columns"]), listing["unique_features"]) == (55, 53)
    assert listing["columns"][13]["needs"] == ["SOPR"]
    assert "GLASSNODE:BTC_SOPR" in cli("features", "list").out
    assert "ta.rsi(x, n)" in cli("features", "list", "--operators").out
    assert not workspace.exists()


@pytest.mark.parametrize("command", ["list", "check"])
def test_a_bad_expression_exits_2_in_one_line(cli, real_workspace, tmp_path, command):
    path = tmp_path / "bad.toml"
    path.write_text('[[columns]]\nname = "a"\nfamily = "f"\nexpression = "close[-1]"')
    outcome = cli("features", command, "--schema", path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "column 'a'" in outcome.err


def test_checking_nothing_is_no_pass(cli):
    assert cli("features", "check").status == 2
    assert "not stored" in cli("features", "check", "--assets", "NOPE").err


def test_a_55_column_export_with_repeated_names_trains_as_it_is(cli, btc, outside, tmp_path):
    default, bars = load_schema("default"), btc[-4000:]
    features = build_features(default, btc, outside)[-4000:]
    features[:200, 3] = np.nan
    columns = list(zip((column.name for column in default.columns), features.T, strict=True))
    file, out = export(tmp_path / "COINBASE_BTCUSD, 360.csv", bars, columns), tmp_path / "my.toml"
    assert cli("features", "draft", file, "--out", out).status == 0
    schema = load_schema(out)
    assert (len(schema.ready_made), schema.min_warmup_bars) == (55, 200)
    assert all(column.expression is None for column in schema.columns)

    assert cli("data", "import", file).status == 0
    assert cli("features", "check", "--schema", out).status == 0
    options = ("--assets", "COINBASE_BTCUSD", "--tfs", "6H", "--seeds", 1, "--generations", 2)
    trained = cli("train", *options, "--schema", out, "--tag", "mine")
    assert trained.status == 0, trained.err


def test_a_draft_scales_causally_spells_out_gaps_and_leaves_out_a_leak(cli, workspace, tmp_path):
    bars, odd = market(1200), 'RSI "14" \\ 均线'
    columns = [
        (odd, evaluate("rsi(close, 14)", bars)),
        ("Shapes", evaluate("when(volume > 90, 1)", bars)),
        ("Empty", np.full(1200, np.nan)),
        ("Lagging Span", np.append(bars.close[25:], [np.nan] * 25)),
    ]
    file, out = export(tmp_path / "X_COIN, 360.csv", bars, columns), tmp_path / "my.toml"
    said = cli("features", "draft", file, "--out", out).out
    assert "nz() reads those as zero" in said
    assert "'Lagging Span' predicts the bar 25 ahead" in said
    schema = load_schema(out)
    assert {column.source: column.expression for column in schema.columns} == {
        odd: "tanh(zscore(value, 250) / 2)",
        "Shapes": "nz(value)",
        "Empty": None,
    }
    assert schema.min_warmup_bars == 14 + 249

    cli("data", "import", file)
    stored = Store(Workspace.at(workspace)).bars(Market.of("X_COIN", bars.timeframe))
    assert np.abs(build_features(schema, stored, {}, inactive=(2,))).max() <= 1
    assert cli("features", "check", "--schema", out).status == 0


def test_a_draft_overwrites_nothing_and_needs_columns(cli, tmp_path):
    bars, out = market(50), tmp_path / "my.toml"
    bare = export(tmp_path / "X_COIN, 360.csv", bars, [])
    assert cli("features", "draft", bare, "--out", out).status == 2
    assert not out.exists()
    out.write_text("mine")
    full = export(tmp_path / "X_COIN, 360.csv", bars, [("a", bars.volume)])
    assert cli("features", "draft", full, "--out", out).status == 2
    assert out.read_text() == "mine"


@pytest.mark.parametrize("name", ["COINBASE_ETHUSD, 1D.csv", "BINANCE_BTCUSDT, 240.csv"])
def test_real_tradingview_exports_draft_and_pass(cli, shared, tmp_path, name):
    file, out = shared / "as-saved" / name, tmp_path / "my.toml"
    assert cli("features", "draft", file, "--out", out).status == 0
    assert cli("data", "import", file).status == 0
    assert cli("features", "check", "--schema", out).status == 0


def test_the_settings_schema_is_listed_with_its_leans(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "evopine.toml").write_text('[recipe]\nschema = "mine.toml"')
    column = '[[columns]]\nname = "a"\nfamily = "f"\nexpression = "close"\nlean = -0.25'
    (tmp_path / "mine.toml").write_text(column)
    assert "1 a f -0.25 close" in " ".join(cli("features", "list").out.split())
    assert "schema 'mine'" in cli("features", "check").err
    assert "features check --schema default" in cli("features", "list", "--schema", "default").out
