"""Mirrors and the offline switch. Every address that could be called here is a local server."""

from threading import Event

import pytest

from evopine.api.fetch import fetch_data
from evopine.errors import InputError
from evopine.market.providers.address import is_switched_off, mirror_url
from evopine.market.providers.exchange import Exchange
from evopine.market.providers.link import Link, ProviderError
from tests.market.providers.servers import Reply


@pytest.mark.parametrize("provider", ["Coinbase", "Binance", "Kraken", "FRED", "Coin Metrics"])
def test_every_provider_is_off_in_tests(provider):
    assert is_switched_off(provider)


def test_offline_allows_only_a_mirror_on_this_machine(monkeypatch):
    monkeypatch.setenv("EVOPINE_FRED_URL", "https://mirror.example")
    assert is_switched_off("FRED")
    monkeypatch.setenv("EVOPINE_FRED_URL", "http://127.0.0.1:8000")
    assert not is_switched_off("FRED")


def test_an_exchange_that_is_switched_off_sends_nothing(providers):
    exchange = Exchange(Link("Binanceus", Event()))
    exchange._client.urls["api"] = dict.fromkeys(
        exchange._client.urls["api"], providers.binance.url
    )
    with pytest.raises(ProviderError, match="switched off by EVOPINE_OFFLINE"):
        exchange.listing("BINANCEUS_BTCUSDT")
    assert providers.binance.requests == []


def test_a_proxy_is_not_used_for_a_mirror_on_this_machine(providers, monkeypatch):
    monkeypatch.setenv("http_proxy", providers.binance.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert Exchange(Link("Coinbase", Event())).listing("COINBASE_BTCUSD").symbol == "BTC/USD"
    assert providers.binance.requests == []


def test_a_stopped_download_sends_nothing(providers):
    stop = Event()
    exchange = Exchange(Link("Coinbase", stop))
    stop.set()
    with pytest.raises(ProviderError, match="was stopped"):
        exchange.listing("COINBASE_BTCUSD")
    assert providers.coinbase.requests == []


def test_a_mirror_replaces_the_host_and_keeps_the_path(monkeypatch):
    monkeypatch.setenv("EVOPINE_COINMETRICS_URL", "https://mirror.example/cm/")
    moved = "https://mirror.example/cm/v4/x?a=1"
    assert mirror_url("Coin Metrics", "https://provider.example/v4/x?a=1") == moved
    assert mirror_url("Coin Metrics", moved) == moved


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://127.0.0.1", "http://127.0.0.1:port"])
def test_a_mistyped_mirror_is_named(monkeypatch, workspace, url):
    monkeypatch.setenv("EVOPINE_FRED_URL", url)
    with pytest.raises(InputError, match="EVOPINE_FRED_URL is not a URL"):
        fetch_data(series="DGS10", workspace=workspace)


def test_offline_follows_no_redirection(providers, workspace):
    moved = Reply("", 302, {"Location": providers.binance.url})
    providers.coinbase.go_down(moved)
    providers.fred.go_down(moved)
    assert len(fetch_data(series="DGS10,ETHBTC", workspace=workspace).failures) == 2
    assert providers.binance.requests == []
