"""Each exchange's rate limit, its reach into the past, and its refusals."""

import json

import pytest

from evopine.api.data import import_data
from evopine.features.schema import load_schema
from evopine.market.providers.fetch import fetch_missing_series
from evopine.workspace.layout import Workspace
from tests.market.providers.exchanges import Bitfinex, Bybit, Gate, Kraken
from tests.market.providers.servers import DAY, HOUR, Binance, Coinbase, Reply, at, candle, values

TODAY = at("2025-01-01")
ASSETS = {
    Coinbase: "COINBASE_BTCUSD",
    Binance: "BINANCE_BTCUSDT",
    Kraken: "KRAKEN_BTCUSD",
    Bitfinex: "BITFINEX_BTCUSD",
    Gate: "GATE_BTCUSDT",
    Bybit: "BYBIT_BTCUSDT",
}


@pytest.mark.parametrize("kind", ASSETS)
def test_every_bar_comes_within_the_rate_limit(start, fetch, stored, kind):
    server, times = start(kind), range(at("2023-06-01"), TODAY, DAY)
    server.first = times[0]
    # One fetch after another, as for the markets of a portfolio.
    results = [fetch(ASSETS[kind], "1D") for _ in range(20)]
    assert {(result.failures, result.notes) for result in results} == {((), ())}
    assert stored(ASSETS[kind], "1D").time.tolist() == list(times)
    assert values(stored(ASSETS[kind], "1D")) == [candle(time, DAY) for time in times]
    assert server.limited == 0


@pytest.mark.parametrize("kind", [Coinbase, Binance, Kraken, Bitfinex, Gate])
def test_a_limit_that_another_program_has_used_up_is_waited_out(providers, start, fetch, kind):
    server = start(kind)
    server.admitted = [providers.clock.now()] * server.limit[0]
    assert fetch(ASSETS[kind], "1D").failures == ()
    assert server.limited > 0


def test_bitfinex_is_asked_for_whole_pages(start, fetch, stored):
    server = start(Bitfinex)
    server.first = at("2021-01-01")
    fetch(ASSETS[Bitfinex], "1H")
    assert len(stored(ASSETS[Bitfinex], "1H")) == 1461 * 24 + 7
    # The list of markets, the first day, and 35,071 bars.
    assert len(server.requests) == 1 + 1 + 4


@pytest.mark.parametrize(
    ("kind", "tf", "step", "kept", "requests"),
    [
        (Kraken, "1D", DAY, 720, 2 + 1),
        (Kraken, "1H", HOUR, 720, 2 + 1),
        (Gate, "1H", HOUR, 10_000, 2 + 1 + 11),
    ],
)
def test_an_exchange_that_keeps_only_recent_bars_gives_those_and_says_so(
    providers, start, fetch, stored, kind, tf, step, kept, requests
):
    server = start(kind)
    server.first = at("2014-01-01")
    (note,) = fetch(ASSETS[kind], tf).notes
    assert f"serves only its last {kept:,} bars of {tf}" in note
    # One of those is still forming.
    assert len(stored(ASSETS[kind], tf)) == kept - 1
    assert len(server.requests) == requests
    providers.clock.time += 2 * step
    assert fetch(ASSETS[kind], tf).notes == ()
    assert len(stored(ASSETS[kind], tf)) == kept + 1


def test_an_update_that_comes_too_late_names_the_gap_and_its_cause(providers, start, fetch):
    start(Kraken)
    fetch(ASSETS[Kraken], "1H")
    providers.clock.time += 1000 * HOUR
    result = fetch(ASSETS[Kraken], "1H")
    assert "only its last 720 bars" in result.notes[0]
    assert [gap.bars for gap in result.gaps] == [1000 - 719]


def test_a_shorter_reach_than_is_known_is_found_and_quoted(start, fetch, stored):
    start(Gate).kept = 2000
    (note,) = fetch(ASSETS[Gate], "1H").notes
    assert "Maximum 2000 points ago" in note
    assert len(stored(ASSETS[Gate], "1H")) == 2000 - 1


def test_minutes_that_begin_years_after_the_days_are_found_by_halving(start, fetch, stored):
    server = start(Bybit)
    server.first, server.first_minute = at("2021-07-05"), at("2024-12-29T13:07")
    (note,) = fetch(ASSETS[Bybit], "1m").notes
    assert "nothing from 2021-07-05 until 2024-12-29T13:07:00Z" in note
    times = range(server.first_minute, at("2025-01-01T07:00"), 60)
    assert stored(ASSETS[Bybit], "1m").time.tolist() == list(times)
    # Walking there would take over 1,800.
    assert len(server.requests) < 30


def test_of_an_unknown_exchange_the_first_day_is_told(providers, fetch, monkeypatch):
    monkeypatch.setenv("EVOPINE_BINANCEUS_URL", providers.binance.url)
    (note,) = fetch("BINANCEUS_BTCUSDT", "1D").notes
    assert "serves nothing before 2024-04-26" in note


@pytest.mark.parametrize("too_old", ["2012-01-01", "2015-07-20", "2022-12-31"])
@pytest.mark.parametrize(("tf", "step"), [("1D", DAY), ("6H", 6 * HOUR)])
def test_refused_early_ranges_cost_no_bar(providers, fetch, stored, too_old, tf, step):
    server = providers.coinbase
    server.too_old, server.first = at(too_old), at("2022-12-31")
    # After a pause of over a page, halving by whether there are bars would miss the first ones.
    server.outage = range(at("2023-01-10"), at("2024-11-01"))
    assert fetch(tf=tf).failures == ()
    times = range(server.first, TODAY + 6 * HOUR - step + 1, step)
    assert stored(tf=tf).time.tolist() == [time for time in times if time not in server.outage]
    assert len(server.requests) < 50


def test_a_refusal_after_the_first_bars_is_a_failure(providers, fetch, workspace):
    def refuse(request):
        return (
            Reply({"message": "No"}, 400) if "2024-07" in request.query.get("start", "") else None
        )

    providers.coinbase.fault = refuse
    (failure,) = fetch().failures
    assert 'HTTP 400 {"message": "No"}' in failure.error
    assert not (workspace / "data").exists()


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (Bybit.ABROAD, "does not serve your region (HTTP 403)", 1),
        (Reply("access too frequent", 403), "has banned your address for a while", 1),
        (Reply("<html>Forbidden</html>", 403), "blocks your address (HTTP 403)", 1),
        (Reply({"retMsg": "Invalid period"}, 400), "Invalid period", 2),
        (Reply({"retCode": 10001, "retMsg": "Invalid period"}), "Invalid period", 2),
    ],
)
def test_a_refusal_gives_its_true_cause(start, fetch, reply, cause, requests):
    server = start(Bybit)
    server.go_down(reply, after=1)
    (failure,) = fetch(ASSETS[Bybit]).failures
    assert cause in failure.error
    assert "key" not in failure.error
    assert len(server.requests) == 1 + requests


def gets_missing_series(workspace, asset):
    series = [it for it in load_schema("default").series if it.name == "DGS10"]
    return fetch_missing_series(Workspace(workspace), asset, series) is not None


def test_a_fetched_market_without_a_tick_gets_its_series(start, fetch, workspace):
    start(Bitfinex)
    assert fetch(ASSETS[Bitfinex]).stored.bars[0].tick is None
    assert gets_missing_series(workspace, ASSETS[Bitfinex])


def test_a_tick_marks_a_market_as_fetched_only_in_an_older_store(providers, workspace, tmp_path):
    rows = [",".join(map(str, [t, *candle(t, DAY)])) for t in range(TODAY - 9 * DAY, TODAY, DAY)]
    path = tmp_path / "MY_BTC_1D.csv"
    path.write_text("\n".join(["time,open,high,low,close,volume", *rows]))
    import_data(path, asset="MY_BTC", tick=0.01, lot=0.001, workspace=workspace)
    assert not gets_missing_series(workspace, "MY_BTC")

    manifest = workspace / "data" / "manifest.json"
    older = json.loads(manifest.read_text())
    del older["fetched"]
    manifest.write_text(json.dumps(older))
    assert gets_missing_series(workspace, "MY_BTC")
    assert json.loads(manifest.read_text())["fetched"] == {"MY_BTC": True}
