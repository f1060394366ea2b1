"""A new user's first commands, and then cron's, against providers at their documented worst."""

from itertools import cycle

import pytest

from evopine.api.data import load_bars
from evopine.runs.files import load_model
from tests.market.providers import servers
from tests.market.providers.servers import ERROR_PAGE, HOUR, Reply, at, candle, values

providers = servers.providers

BTC, STEP = "COINBASE_BTCUSD", 6 * HOUR
MARKET = ("--assets", BTC, "--tfs", "6H")
TRAINING = (*MARKET, "--tag", "btc", "--commission-pct", "0.1", "--seeds", "1", "--json")


def all_bars_are_final(workspace, first, last):
    bars, times = load_bars(BTC, "6H", workspace=workspace), range(at(first), at(last) + 1, STEP)
    return bars.time.tolist() == list(times) and values(bars) == [candle(t, STEP) for t in times]


@pytest.mark.parametrize("command", ["train", "walkforward"])
def test_the_first_training_passes_with_every_series(cli, providers, workspace, command):
    coinbase, fred, coinmetrics = providers.coinbase, providers.fred, providers.coinmetrics
    providers.clock.time = at("2025-01-01T06:01")
    coinbase.first = coinbase.too_old = at("2020-07-20")
    fred.first = coinmetrics.first = at("2019-01-01")
    # Tighter than documented, as if another program shared the address.
    coinbase.limit, coinmetrics.limit = (5, 1.5), (4, 6)
    for server, period in ((coinbase, 7), (fred, 2), (coinmetrics, 5)):
        replies = cycle([Reply(ERROR_PAGE, 504)] + [None] * (period - 1))
        server.fault = lambda request, replies=replies: next(replies)
    coinbase.blocked_until = providers.clock.time + 3

    outcome = cli(command, *TRAINING)

    assert outcome.status == 0, outcome.err
    assert "Left out the bar that closed at 2025-01-01T06:00:00Z" in outcome.err
    assert all_bars_are_final(workspace, "2020-07-20", "2024-12-31T18:00")
    assert load_model(next(workspace.rglob("ensemble.json"))).inactive_names == ("sopr_norm",)
    assert coinbase.limited > 0


@pytest.fixture
def live(cli, providers):
    providers.coinbase.first = at("2021-01-01")
    assert cli("walkforward", *TRAINING, "--schema", "price").status == 0
    assert cli("promote", "--tag", "btc", "--override", "A test").status == 0


def signal_at(cli, providers, moment, *options):
    providers.clock.time = at(moment)
    return cli("signal", "--as-of", moment, "--json", *options)


@pytest.mark.parametrize("lag_seconds", [0, 100, 7 * 60])
def test_cron_waits_for_the_bar_that_has_just_closed(cli, providers, workspace, live, lag_seconds):
    providers.coinbase.lag_seconds = lag_seconds
    outcome = signal_at(cli, providers, "2025-01-01T12:00:05", "--fetch")
    (signal,) = outcome.json["signals"]
    assert at(signal["bar_close"]) == at("2025-01-01T12:00")
    assert signal["close"] == servers.price(at("2025-01-01T12:00"))
    assert ("for Coinbase to complete its last bar" in outcome.err) == (lag_seconds > 0)
    assert providers.clock.time < at("2025-01-01T12:00:30") + lag_seconds

    providers.clock.time = at("2025-01-01T18:05")
    assert cli("data", "fetch", "--json").json["notes"] == []
    assert all_bars_are_final(workspace, "2021-01-01", "2025-01-01T12:00")
    assert cli("promote", "--refresh", "--json").json["markets"][0]["outcome"] == "refreshed"


def test_a_bar_that_does_not_come_is_refused_until_it_does(cli, providers, live):
    providers.coinbase.outage = range(at("2025-01-01T06:00"), at("2025-01-02"))
    outcome = signal_at(cli, providers, "2025-01-01T12:05", "--fetch")
    assert (outcome.status, outcome.json["signals"]) == (1, [])
    assert "stale" in outcome.json["refused"][0]["reason"]
    providers.coinbase.outage = range(0)
    assert signal_at(cli, providers, "2025-01-01T12:30", "--fetch").status == 0
