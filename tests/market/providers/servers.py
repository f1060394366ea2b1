"""Servers on loopback that answer as Coinbase, Binance, Coin Metrics and FRED document."""

import json
import math
import threading
import time as real_time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from inspect import getmodule
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import ccxt
import pytest

from evopine.market.providers import link

HOUR, DAY = 3600, 86_400
ERROR_PAGE = "<!DOCTYPE html>\n<html><body><h1>We are down, sorry</h1></body></html>"


def at(text):
    moment = datetime.fromisoformat(text)
    return int(moment.replace(tzinfo=UTC).timestamp())


def day(seconds):
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def price(seconds):
    return round(100 + 20 * math.sin(seconds / 3e6) + 3 * math.sin(seconds / 1e5), 2)


def candle(time, step):
    """Open, high, low, close and volume of a finished bar."""
    open_, close = price(time), price(time + step)
    return [open_, max(open_, close) + 1, min(open_, close) - 1, close, step / HOUR]


class FakeClock:
    """Time that passes only in waits."""

    def __init__(self, time):
        self.time, self.waits = time, []

    def now(self):
        return self.time

    def wait(self, seconds, stop):
        self.waits.append(seconds)
        self.time += seconds


@dataclass
class Reply:
    """``cut`` ends the connection after that many bytes of the body; -1 before any answer."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: int | None = None


@dataclass
class Request:
    path: str
    query: dict
    time: float


class Provider:
    """``fault`` may take a request and return the reply to send instead of the proper one."""

    def __init__(self, clock):
        self.clock, self.requests, self.fault = clock, [], lambda request: None
        self.behind_seconds = 0
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                request = Request(url.path, dict(parse_qsl(url.query)), clock.now())
                provider.requests.append(request)
                reply = provider.fault(request) or provider.answer(request)
                if reply.cut == -1:
                    return
                text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(text), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(text.encode()[: reply.cut])

            def date_time_string(self, timestamp=None):
                return formatdate(provider.now, usegmt=True)

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.002,), daemon=True).start()

    @property
    def now(self):
        return self.clock.now() - self.behind_seconds

    def fail(self, *replies, after=0):
        """Answer ``after`` more requests properly, and the next ones with ``replies``."""
        queue = iter([None] * after + list(replies))
        self.fault = lambda request: next(queue, None)

    def go_down(self, reply=None, after=0):
        first = len(self.requests) + after
        reply = reply or Reply(ERROR_PAGE, 503)
        self.fault = lambda request: reply if len(self.requests) > first else None

    def recover(self):
        self.fail()
        self.requests.clear()


class Exchange(Provider):
    """Trading began at ``first``. ``changed`` holds bars that differ from ``candle``."""

    def __init__(self, clock):
        super().__init__(clock)
        self.first, self.outage, self.changed = at("2024-04-26"), range(0), {}

    def bar(self, time, step):
        if time < self.first or time > self.now or time in self.outage:
            return None
        if time + step > self.now:
            return [price(time)] * 4 + [0.001]
        return self.changed.get(time) or candle(time, step)


class Coinbase(Exchange):
    def answer(self, request):
        if request.path == "/products":
            steps = {"quote_increment": "0.01", "base_increment": "0.00000001", "status": "online"}
            return Reply([{"id": id_, **steps} for id_ in ("BTC-USD", "ETH-USD", "ETH-BTC")])
        step = int(request.query["granularity"])
        start, end = at(request.query["start"]), at(request.query["end"])
        if step not in (60, 300, 900, 3600, 21_600, 86_400):
            return Reply({"message": "Unsupported granularity"}, 400)
        if (end - start) // step >= 300:
            return Reply({"message": "granularity too small for the requested time range"}, 400)
        # Newest first, low and high before open, and a short page reaches back before its start.
        times = range(end - end % step, start - 5 * step, -step)
        bars = [(time, bar) for time in times if (bar := self.bar(time, step))][:300]
        return Reply([[time, low, high, o, c, v] for time, (o, high, low, c, v) in bars])


class Binance(Exchange):
    cap, base = 1000, "BTC"

    def answer(self, request):
        if request.path == "/api/v3/exchangeInfo":
            filters = [
                {"filterType": "PRICE_FILTER", "tickSize": "0.01000000"},
                {"filterType": "LOT_SIZE", "stepSize": "0.00001000"},
            ]
            names = {"symbol": f"{self.base}USDT", "baseAsset": self.base, "quoteAsset": "USDT"}
            return Reply({"symbols": [{**names, "status": "TRADING", "filters": filters}]})
        assert request.path == "/api/v3/klines"
        interval, start = request.query["interval"], int(request.query["startTime"]) // 1000
        step = int(interval[:-1]) * {"m": 60, "h": HOUR, "d": DAY}[interval[-1]]
        start = max(start, self.first)
        rows = []
        for time in range(start + -start % step, int(self.now) + 1, step):
            if bar := self.bar(time, step):
                rows.append([time * 1000, *map(str, bar), (time + step) * 1000 - 1, "0", 1])
            if len(rows) == min(self.cap, int(request.query["limit"])):
                break
        return Reply(rows)


class Fred(Provider):
    """Every day up to today has a value, except those in ``changed``."""

    def __init__(self, clock):
        super().__init__(clock)
        self.first, self.title, self.changed = at("2021-01-01"), "observation_date", {}

    def answer(self, request):
        assert request.path == "/graph/fredgraph.csv"
        start = at(request.query.get("cosd", day(self.first)))
        days = range(start, int(self.now), DAY)
        lines = [f"{day(time)},{self.changed.get(day(time), price(time))}" for time in days]
        return Reply("\n".join([f"{self.title},{request.query['id']}", *lines, ""]))


class CoinMetrics(Provider):
    """A page holds 1,000 days, and links to the next."""

    def __init__(self, clock):
        super().__init__(clock)
        self.first, self.paid = at("2021-01-01"), set()

    def answer(self, request):
        assert request.path == "/v4/timeseries/asset-metrics"
        query, metric = request.query, request.query["metrics"]
        if metric in self.paid:
            message = f"Requested metric '{metric}' is not available with supplied credentials."
            return Reply({"error": {"type": "forbidden", "message": message}}, 403)
        start = at(query.get("next_page_token") or query.get("start_time") or day(self.first))
        days = range(start, int(self.now) - DAY, DAY)
        rows = [
            {"asset": "btc", "time": f"{day(time)}T00:00:00.000000000Z", metric: str(price(time))}
            for time in days[:1000]
        ]
        page = {"data": rows}
        if len(days) > 1000:
            following = urlencode(query | {"next_page_token": day(days[1000])})
            page["next_page_url"] = f"{self.url}{request.path}?{following}"
        return Reply(page)


@dataclass
class Providers:
    clock: FakeClock
    coinbase: Coinbase
    binance: Binance
    fred: Fred
    coinmetrics: CoinMetrics


@pytest.fixture
def providers(monkeypatch):
    """All four, at 07:00 UTC on 1 January 2025, when 1,001 bars of 6H have closed."""
    clock = FakeClock(at("2025-01-01T07:00:30"))
    monkeypatch.setattr(link, "clock", clock)
    # ccxt paces its own requests, by the time module.
    faked = {
        "time": clock.now,
        "time_ns": lambda: int(clock.now() * 1e9),
        "sleep": lambda seconds: clock.wait(seconds, None),
    }
    monkeypatch.setattr(
        getmodule(ccxt.Exchange), "time", SimpleNamespace(**vars(real_time) | faked)
    )
    servers = [kind(clock) for kind in (Coinbase, Binance, Fred, CoinMetrics)]
    for one in servers:
        monkeypatch.setenv(f"EVOPINE_{type(one).__name__.upper()}_URL", one.url)
    yield Providers(clock, *servers)
    for one in servers:
        one.server.shutdown()
        one.server.server_close()
