"""Fetching just after a close, while the exchange may still be completing the bar."""

import pytest

from evopine.market.market import Market
from evopine.market.providers.fetch import fetch_newer
from evopine.workspace.layout import Workspace
from tests.market.providers.servers import HOUR, at, candle, values

STEP, CLOSE = 6 * HOUR, at("2025-01-01T06:00")


@pytest.mark.parametrize("behind", [0, 5])
def test_a_short_settling_is_waited_for(providers, fetch, stored, behind):
    providers.binance.behind_seconds, providers.binance.lag_seconds = behind, 14
    providers.clock.time = CLOSE + 1
    assert fetch("BINANCE_BTCUSDT", since="2024-12-30").notes == ()
    assert values(stored("BINANCE_BTCUSDT"))[-1] == candle(CLOSE - STEP, STEP)


@pytest.mark.parametrize("seconds", [1, 20, 5 * 60, 7 * 60 - 5])
def test_a_bar_that_may_be_incomplete_is_left_for_the_next_fetch(providers, fetch, stored, seconds):
    providers.clock.time = CLOSE + seconds
    (note,) = fetch(since="2024-12-30").notes
    assert "A fetch from 2025-01-01T06:08:00Z on gets it" in note
    assert stored().close_time[-1] == CLOSE - STEP
    providers.clock.time = CLOSE + 8 * 60
    result = fetch()
    assert (result.notes, result.bars[0].added) == ((), 1)
    assert values(stored())[-1] == candle(CLOSE - STEP, STEP)


def test_a_bar_is_final_as_soon_as_the_next_one_shows(providers, fetch, stored):
    providers.coinbase.lag_seconds, providers.clock.time = 50, CLOSE + 60
    assert fetch(since="2024-12-30").notes == ()
    assert values(stored())[-1] == candle(CLOSE - STEP, STEP)


def test_without_a_next_bar_it_is_final_after_the_longest_lag(providers, fetch, stored, workspace):
    fetch(since="2024-12-30")
    providers.coinbase.outage, providers.clock.time = range(CLOSE, CLOSE + STEP), CLOSE + 60
    market = Market.of("COINBASE_BTCUSD", "6H")
    fetch_newer(Workspace(workspace), market, (), has_ready_made=False, due=CLOSE + 60)
    assert values(stored())[-1] == candle(CLOSE - STEP, STEP)
    assert CLOSE + 8 * 60 <= providers.clock.time < CLOSE + 9 * 60


def test_several_markets_of_short_bars_wait_once(providers, fetch, stored, workspace):
    assets = ["COINBASE_BTCUSD", "COINBASE_ETHUSD"]
    fetch(assets, "1m", since="2025-01-01")
    providers.clock.time = due = at("2025-01-01T08:00:05")
    for asset in assets:
        fetch_newer(Workspace(workspace), Market.of(asset, "1m"), (), has_ready_made=False, due=due)
        assert values(stored(asset, "1m"))[-1] == candle(at("2025-01-01T07:59"), 60)
    assert providers.clock.time < at("2025-01-01T08:09")


def test_a_bar_that_came_later_still_is_completed_with_the_next(providers, fetch, stored):
    providers.coinbase.lag_seconds, providers.clock.time = 20 * 60, CLOSE + 10 * 60
    fetch(since="2024-12-30")
    providers.clock.time += STEP + HOUR
    (change,) = fetch().bars
    assert (change.completed, change.kept) == (1, 0)
    assert values(stored())[-2] == candle(CLOSE - STEP, STEP)
