"""Bars from local exchanges, through the real ccxt client."""

from datetime import UTC, datetime
from email.utils import formatdate
from itertools import pairwise

import pytest

from evopine.api.data import import_data, list_data, load_bars
from evopine.market.providers.storing import Gap
from tests.market.providers.servers import DAY, ERROR_PAGE, HOUR, Reply, at, candle, values

BTC, STEP = "COINBASE_BTCUSD", 6 * HOUR
ALL_TIMES = list(range(at("2024-04-26"), at("2025-01-01") + 1, STEP))


def write_bars(path, times, step):
    lines = [",".join(map(str, [time, *candle(time, step)])) for time in times]
    path.write_text("\n".join(["time,open,high,low,close,volume", *lines]))
    return path


@pytest.mark.parametrize(("asset", "lot"), [(BTC, 1e-8), ("BINANCE_BTCUSDT", 1e-5)])
def test_pages_join_into_every_closed_bar_once(fetch, stored, workspace, asset, lot):
    result = fetch(asset)
    bars = stored(asset)
    assert len(ALL_TIMES) == 250 * 4 + 1
    assert bars.time.tolist() == ALL_TIMES
    assert values(bars) == [candle(time, STEP) for time in ALL_TIMES]
    assert (bars.tick, bars.lot) == (0.01, lot)
    assert (result.failures, result.gaps, result.notes) == ((), (), ())
    assert [path.name for path in workspace.iterdir()] == ["data"]


def test_an_exchange_that_serves_less_than_asked_leaves_no_holes(providers, fetch, stored):
    providers.binance.cap = 300
    fetch("BINANCE_BTCUSDT")
    assert stored("BINANCE_BTCUSDT").time.tolist() == ALL_TIMES


def test_another_exchange_is_fetched_by_its_name(providers, fetch, stored, monkeypatch):
    monkeypatch.setenv("EVOPINE_BINANCEUS_URL", providers.binance.url)
    fetch("binanceus:BTC/USDT")
    assert stored("BINANCEUS_BTCUSDT").time.tolist() == ALL_TIMES


def test_empty_pages_are_passed_and_listed_as_a_gap(providers, fetch, stored):
    providers.coinbase.outage = range(at("2024-05-10"), at("2024-11-26"))
    result = fetch()
    assert result.gaps == (Gap(f"{BTC}_6H", datetime(2024, 5, 9, 18, tzinfo=UTC), 200 * 4),)
    assert len(stored()) == 1001 - 800
    providers.coinbase.outage = range(0)
    assert fetch(since="2024-05-01").gaps == ()
    assert stored().time.tolist() == ALL_TIMES


def test_an_old_start_is_honoured(providers, fetch, stored):
    providers.coinbase.first = at("2014-06-01")
    assert fetch(tf="1D", since="2015-01-01").notes == ()
    assert stored(tf="1D").time.tolist() == list(range(at("2015-01-01"), at("2025-01-01"), DAY))


def test_a_shortfall_is_stated_without_walking_the_empty_years(providers, fetch):
    providers.coinbase.first = at("2024-12-30")
    note, _ = fetch(tf="5m", since="2015-01-01").notes
    assert "nothing from 2015-01-01 until 2024-12-30T00:00:00Z" in note
    # The list of markets, ten years in pages of 300 days, 660 bars, and the unsettled ones.
    assert len(providers.coinbase.requests) == 1 + 13 + 3 + 1


def test_no_bars_at_all_is_a_failure(providers, fetch, workspace):
    providers.coinbase.first = at("2030-01-01")
    (failure,) = fetch(since="2024-01-01").failures
    assert "served no closed bars" in failure.error
    assert not workspace.exists()


def test_an_update_asks_for_little_and_equals_a_fresh_download(providers, fetch, stored, tmp_path):
    fetch()
    assert stored().time[-1] == at("2025-01-01T00:00")
    providers.clock.time += 2 * DAY
    providers.coinbase.recover()
    (change,) = fetch().bars
    assert (change.added, change.kept, change.completed) == (8, 0, 0)
    assert len(providers.coinbase.requests) == 2
    fetch(workspace=tmp_path / "fresh")
    assert stored().digest() == load_bars(BTC, "6H", workspace=tmp_path / "fresh").digest()


def test_a_fast_clock_does_not_close_the_forming_bar(providers, fetch, stored):
    providers.clock.time += 8 * HOUR
    providers.coinbase.behind_seconds = 8 * HOUR
    fetch()
    assert stored().time[-1] == at("2025-01-01T00:00")


def test_revised_bars_are_reported_and_stay_until_replaced(providers, fetch, stored):
    fetch()
    old, recent = ALL_TIMES[3], at("2024-12-30")
    providers.coinbase.changed = {time: [90, 200, 50, 95, 1] for time in (old, recent)}
    before = stored().digest()
    (note,) = fetch().notes
    assert "differs on 1 stored row(s), first at 2024-12-30 00:00" in note
    assert stored().digest() == before
    assert fetch(replace=True).bars[0].replaced == 2
    assert values(stored())[3] == [90, 200, 50, 95, 1]


def test_a_late_since_leaves_no_hole(providers, fetch, stored):
    fetch(since="2024-12-01")
    providers.clock.time += 60 * DAY
    assert fetch(since="2025-02-20").gaps == ()
    assert len(stored()) == (31 + 60) * 4 + 1


def test_impossible_bars_are_left_out_and_named(providers, fetch, stored):
    providers.coinbase.changed = {ALL_TIMES[5]: [9, 8, 10, 9, 1], ALL_TIMES[701]: [0, 0, 0, 0, 0]}
    assert "2 impossible bar(s), the first at 2024-04-27T06:00:00Z" in fetch().notes[0]
    assert set(ALL_TIMES) - set(stored().time.tolist()) == {ALL_TIMES[5], ALL_TIMES[701]}


@pytest.mark.parametrize(
    ("wanted", "source", "last"), [("4H", "1H", "2025-01-01"), ("1W", "1D", "2024-12-23")]
)
def test_a_timeframe_the_exchange_lacks_comes_from_a_finer(fetch, stored, wanted, source, last):
    assert fetch(tf=wanted, since="2024-12-01").stored.bars[0].tf == source
    assert stored(tf=wanted).time[-1] == at(last)


def test_imported_bars_of_such_a_timeframe_are_continued(fetch, stored, workspace, tmp_path):
    times = range(at("2024-12-20"), at("2024-12-25"), 4 * HOUR)
    import_data(write_bars(tmp_path / f"{BTC}_4H.csv", times, 4 * HOUR), workspace=workspace)
    fetch(tf="4H")
    assert [one.tf for one in list_data(workspace=workspace).bars] == ["4H"]
    assert stored(tf="4H").time.tolist() == list(range(times[0], at("2025-01-01") + 1, 4 * HOUR))


def test_a_market_that_the_store_refuses_blocks_no_other(fetch, stored, workspace, tmp_path):
    shifted = range(at("2024-12-20T02:00"), at("2024-12-25"), STEP)
    import_data(write_bars(tmp_path / f"{BTC}_6H.csv", shifted, STEP), workspace=workspace)
    result = fetch([BTC, "COINBASE_ETHUSD"])
    assert [failure.name for failure in result.failures] == [f"{BTC}_6H"]
    assert (len(stored()), len(stored("COINBASE_ETHUSD"))) == (len(shifted), 1001)


def test_requests_keep_to_ten_a_second(providers, fetch):
    fetch()
    assert min(b.time - a.time for a, b in pairwise(providers.coinbase.requests)) >= 0.1


@pytest.mark.parametrize(
    "reply",
    [
        Reply(ERROR_PAGE, 502),
        Reply(ERROR_PAGE),
        Reply(""),
        Reply("null"),
        Reply("[[1735689600, 1, 2"),
        Reply(cut=-1),
        Reply([[1, 2, 3, 4, 5, 6]] * 9, cut=20),
        Reply({"message": "Public rate limit exceeded"}, 429),
    ],
    ids=["502", "html", "nothing", "null", "half", "dropped", "cut", "429"],
)
def test_transient_failures_are_retried_with_growing_waits(providers, fetch, stored, reply):
    providers.coinbase.fail(reply, reply, reply, after=2)
    assert fetch(since="2024-08-01").failures == ()
    assert stored().time.tolist() == [time for time in ALL_TIMES if time >= at("2024-08-01")]
    assert [wait for wait in providers.clock.waits if wait >= 1] == [1, 2, 4]


@pytest.mark.parametrize("header", ["40", formatdate(at("2025-01-01T07:01:12"), usegmt=True)])
def test_retry_after_is_obeyed(providers, fetch, header):
    providers.binance.fail(Reply({"code": -1003}, 429, {"Retry-After": header}), after=1)
    assert fetch("BINANCE_BTCUSDT").failures == ()
    refused, repeated = providers.binance.requests[1:3]
    assert repeated.query == refused.query
    assert repeated.time - refused.time >= 40


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"code": 0, "msg": "Restricted location"}, 451), "does not serve your region"),
        (Reply({"code": -1003}, 418, {"Retry-After": 120}), "has banned your address"),
        (Reply({"code": -1003}, 429, {"Retry-After": 3600}), "try again in 60 minutes"),
    ],
)
def test_a_block_is_reported_and_not_retried(providers, fetch, reply, cause):
    providers.binance.go_down(reply)
    result = fetch(["BINANCE_BTCUSDT", BTC], ["6H", "1D"])
    assert [cause in failure.error for failure in result.failures] == [True, True]
    assert len(providers.binance.requests) == 1
    assert [change.name for change in result.bars] == [f"{BTC}_6H", f"{BTC}_1D"]


def test_a_failed_download_changes_nothing_and_resumes(
    providers, fetch, stored, workspace, snapshot
):
    fetch(since="2024-12-20")
    before = snapshot(workspace / "data")
    # The list of markets, the first day, and three of the four pages.
    providers.coinbase.go_down(Reply(cut=-1), after=5)
    (failure,) = fetch(since="2024-04-26").failures
    assert "dropped the connection" in failure.error
    assert snapshot(workspace / "data") == before

    pages = sorted((workspace / "downloads").rglob("*.npy"))
    assert len(pages) == 3
    pages[1].write_bytes(pages[1].read_bytes()[:200])
    providers.coinbase.recover()
    assert fetch(since="2024-04-26").failures == ()
    asked = [r.query for r in providers.coinbase.requests if r.query.get("granularity") == "21600"]
    assert [at(query["start"]) for query in asked] == [ALL_TIMES[300], ALL_TIMES[900]]
    assert values(stored()) == [candle(time, STEP) for time in ALL_TIMES]
