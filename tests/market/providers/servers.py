"""Servers on loopback that answer as Coinbase, Binance, Coin Metrics and FRED document."""

import json
import math
import threading
import time as real_time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from inspect import getmodule
from itertools import islice
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import ccxt
import numpy as np
import pytest

from evopine.market.providers import link

HOUR, DAY = 3600, 86_400
ERROR_PAGE = "<!DOCTYPE html>\n<html><body><h1>We are down, sorry</h1></body></html>"


def at(text):
    moment = datetime.fromisoformat(text)
    return int(moment.replace(tzinfo=UTC).timestamp())


def day(seconds):
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def seconds_in(interval):
    return int(interval[:-1]) * {"m": 60, "h": HOUR, "d": DAY}[interval[-1].lower()]


def price(seconds):
    return round(100 + 20 * math.sin(seconds / 3e6) + 3 * math.sin(seconds / 1e5), 2)


def candle(time, step):
    """Open, high, low, close and volume of a finished bar."""
    open_, close = price(time), price(time + step)
    return [open_, max(open_, close) + 1, min(open_, close) - 1, close, step / HOUR]


def values(bars):
    return np.c_[bars.open, bars.high, bars.low, bars.close, bars.volume].tolist()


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
    """``fault`` may take a request and return the reply to send instead of the proper one.

    ``limit`` is so many requests in so many seconds. Those beyond it are counted in ``limited``, and
    so are all in the ``blocked_seconds`` after.
    """

    limit, blocked_seconds = (math.inf, 0), 0

    def __init__(self, clock):
        self.clock, self.requests, self.fault = clock, [], lambda request: None
        self.behind_seconds, self.limited, self.blocked_until, self.admitted = 0, 0, 0, []
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                request = Request(url.path, dict(parse_qsl(url.query)), clock.now())
                provider.requests.append(request)
                reply = provider.fault(request) or provider.admit(request)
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

    def admit(self, request):
        (most, seconds), now = self.limit, request.time
        self.admitted = [time for time in self.admitted if time > now - seconds]
        if now >= self.blocked_until and len(self.admitted) < most:
            self.admitted.append(now)
            return self.answer(request)
        self.limited += 1
        reply = self.too_fast()
        if now >= self.blocked_until:
            self.blocked_until = now + self.blocked_seconds
        return reply

    def too_fast(self):
        return Reply({"message": "Public rate limit exceeded"}, 429)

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
    """Trading began at ``first``. ``changed`` holds bars that differ from ``candle``.

    Trades reach the bars ``lag_seconds`` late.
    """

    lag_seconds = 0

    def __init__(self, clock):
        super().__init__(clock)
        self.first, self.outage, self.changed = at("2024-04-26"), range(0), {}

    def bar(self, time, step):
        known = self.now - self.lag_seconds
        if time < self.first or time > known or time in self.outage:
            return None
        if time + step > known:
            return [price(time)] * 4 + [0.001]
        return self.changed.get(time) or candle(time, step)

    def bars(self, start, end, step, most=None):
        """The times and values of the first ``most`` that open from ``start`` to ``end``."""
        start = int(max(start, self.first))
        times = range(start + -start % step, int(min(end, self.now)) + 1, step)
        return list(islice(((time, bar) for time in times if (bar := self.bar(time, step))), most))


class Coinbase(Exchange):
    """Ten requests a second, in bursts of 15. A range that ends before ``too_old`` is refused."""

    limit, lag_seconds, too_old = (15, 1.5), 7 * 60, at("2012-01-01")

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
        if end < self.too_old:
            return Reply({"message": "End is too old"}, 400)
        # Newest first, low and high before open, and a short page reaches back before its start.
        bars = self.bars(start - 4 * step, end, step)[::-1][:300]
        return Reply([[time, low, high, o, c, v] for time, (o, high, low, c, v) in bars])


class Binance(Exchange):
    """A weight of 6,000 a minute, at 2 a page. Who goes on after being told to wait is banned."""

    cap, base = 1000, "BTC"
    limit, blocked_seconds = (3000, 60), 60

    def too_fast(self):
        status = 418 if self.clock.now() < self.blocked_until else 429
        return Reply({"code": -1003}, status, {"Retry-After": self.blocked_seconds})

    def answer(self, request):
        if request.path == "/api/v3/exchangeInfo":
            filters = [
                {"filterType": "PRICE_FILTER", "tickSize": "0.01000000"},
                {"filterType": "LOT_SIZE", "stepSize": "0.00001000"},
            ]
            names = {"symbol": f"{self.base}USDT", "baseAsset": self.base, "quoteAsset": "USDT"}
            return Reply({"symbols": [{**names, "status": "TRADING", "filters": filters}]})
        assert request.path == "/api/v3/klines"
        step, start = seconds_in(request.query["interval"]), int(request.query["startTime"]) // 1000
        bars = self.bars(start, self.now, step, min(self.cap, int(request.query["limit"])))
        return Reply([[t * 1000, *map(str, bar), (t + step) * 1000 - 1, "0", 1] for t, bar in bars])


class Fred(Provider):
    """Every day up to today has a value, except those in ``changed``, and years that it has dropped."""

    KEPT_DAYS = (("BAMLH0A0HYM2", 3 * 365 + 1), ("SP500", 10 * 365 + 3))

    def __init__(self, clock):
        super().__init__(clock)
        self.first, self.title, self.changed = at("2021-01-01"), "observation_date", {}

    def answer(self, request):
        assert request.path == "/graph/fredgraph.csv"
        start = at(request.query.get("cosd", day(self.first)))
        if kept := dict(self.KEPT_DAYS).get(request.query["id"]):
            start = max(start, at(day(self.now)) - kept * DAY)
        days = range(start, int(self.now), DAY)
        lines = [f"{day(time)},{self.changed.get(day(time), price(time))}" for time in days]
        return Reply("\n".join([f"{self.title},{request.query['id']}", *lines, ""]))


class CoinMetrics(Provider):
    """A page has up to ``cap`` days and links to the next. A day comes three hours after its end."""

    limit, cap = (10, 6), 10_000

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
        days = range(start, int(self.now) - DAY - 3 * HOUR, DAY)
        size = min(int(query.get("page_size", 100)), self.cap)
        rows = [
            {"asset": "btc", "time": f"{day(time)}T00:00:00.000000000Z", metric: str(price(time))}
            for time in days[:size]
        ]
        page = {"data": rows}
        if len(days) > size:
            following = urlencode(query | {"next_page_token": day(days[size])})
            page["next_page_url"] = f"{self.url}{request.path}?{following}"
        return Reply(page)


@dataclass
class Providers:
    clock: FakeClock
    coinbase: Coinbase
    binance: Binance
    fred: Fred
    coinmetrics: CoinMetrics


@contextmanager
def serving(kind, clock, monkeypatch):
    provider = kind(clock)
    monkeypatch.setenv(f"EVOPINE_{kind.__name__.upper()}_URL", provider.url)
    with provider.server:
        yield provider
        provider.server.shutdown()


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
    with ExitStack() as stack:
        kinds = (Coinbase, Binance, Fred, CoinMetrics)
        yield Providers(
            clock, *(stack.enter_context(serving(k, clock, monkeypatch)) for k in kinds)
        )
