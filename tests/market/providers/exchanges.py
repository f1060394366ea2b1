"""Servers on loopback that answer as Kraken, Bitfinex, Gate and Bybit document."""

from contextlib import ExitStack
from urllib.parse import unquote

import pytest

from tests.market.providers.servers import Exchange, Reply, at, seconds_in, serving


class Kraken(Exchange):
    """It has the last 720 bars, whatever is asked, and reports errors with HTTP 200."""

    limit = (2, 2)

    def too_fast(self):
        return Reply({"error": ["EGeneral:Too many requests"]})

    def answer(self, request):
        if request.path == "/0/public/Assets":
            names = {"XXBT": "XBT", "ZUSD": "USD"}
            result = {id_: {"altname": name, "decimals": 10} for id_, name in names.items()}
        elif request.path == "/0/public/AssetPairs":
            pair = {"altname": "XBTUSD", "base": "XXBT", "quote": "ZUSD", "status": "online"}
            result = {"XXBTZUSD": {**pair, "pair_decimals": 1, "lot_decimals": 8}}
        else:
            assert request.path == "/0/public/OHLC"
            step = int(request.query["interval"]) * 60
            start = max(int(request.query["since"]) + 1, self.now - 720 * step + 1)
            rows = [
                [time, *map(str, [o, high, low, c, c, v]), 1]
                for time, (o, high, low, c, v) in self.bars(start, self.now, step)
            ]
            result = {"XXBTZUSD": rows, "last": rows[-1][0] - step}
        return Reply({"error": [], "result": result})


class Bitfinex(Exchange):
    """Prices have five digits, and so no tick."""

    limit, blocked_seconds = (30, 60), 60

    def too_fast(self):
        return Reply({"error": "ERR_RATE_LIMIT"}, 429)

    def answer(self, request):
        if request.path.startswith("/v2/conf/pub:info:pair"):
            return Reply([[["BTCUSD", [None, None, None, "0.00004", "2000.0"]]], [], [], []])
        _, interval, symbol = unquote(request.path).split(":")
        assert (symbol, request.query["sort"]) == ("tBTCUSD/hist", "1")
        if (most := int(request.query["limit"])) > 10_000:
            return Reply(["error", 10020, "limit: invalid"], 500)
        bars = self.bars(int(request.query["start"]) // 1000, self.now, seconds_in(interval), most)
        return Reply([[time * 1000, o, c, high, low, v] for time, (o, high, low, c, v) in bars])


class Gate(Exchange):
    """It refuses a range that starts more than ``kept`` bars ago."""

    limit, kept = (200, 10), 10_000

    def answer(self, request):
        if request.path == "/api/v4/margin/currency_pairs":
            return Reply([])
        if request.path == "/api/v4/spot/currency_pairs":
            steps = {"precision": 1, "amount_precision": 6}
            return Reply([{"id": "BTC_USDT", "trade_status": "tradable", **steps}])
        assert request.path == "/api/v4/spot/candlesticks"
        step = seconds_in(request.query["interval"])
        start, end = int(request.query["from"]), int(request.query["to"])
        if self.now - start > self.kept * step:
            return self.refuse(f"too long ago. Maximum {self.kept} points ago are allowed")
        if (end - start) // step >= 1000:
            return self.refuse("range too broad. Maximum 1000 data points are allowed per request")
        rows = (
            [t, 0, c, high, low, o, v] for t, (o, high, low, c, v) in self.bars(start, end, step)
        )
        return Reply([list(map(str, row)) for row in rows])

    def refuse(self, why):
        return Reply({"label": "INVALID_PARAM_VALUE", "message": f"Candlestick {why}"}, 400)


class Bybit(Exchange):
    """A page is the newest bars of its range. Minute bars begin at ``first_minute``."""

    limit, blocked_seconds = (600, 5), 600
    first_minute = at("2011-01-01")
    ABROAD = Reply(
        "<HTML><BODY><H1>403 ERROR</H1>The Amazon CloudFront distribution is configured to block "
        "access from your country.</BODY></HTML>",
        403,
    )

    def too_fast(self):
        return Reply("access too frequent", 403)

    def answer(self, request):
        query = request.query
        if request.path == "/v5/market/instruments-info":
            names = {
                "symbol": "BTCUSDT",
                "baseCoin": "BTC",
                "quoteCoin": "USDT",
                "status": "Trading",
            }
            steps = {
                "priceFilter": {"tickSize": "0.1"},
                "lotSizeFilter": {"basePrecision": "0.001"},
            }
            rows = [names | steps]
        else:
            assert (request.path, query["category"]) == ("/v5/market/kline", "spot")
            step = 60 * (1440 if query["interval"] == "D" else int(query["interval"]))
            start = max(int(query["start"]) // 1000, self.first_minute if step == 60 else 0)
            end = int(query["end"]) // 1000 if "end" in query else self.now
            bars = self.bars(start, end, step)[::-1][: min(int(query["limit"]), 1000)]
            rows = [list(map(str, [time * 1000, *bar, 0])) for time, bar in bars]
        return Reply({"retCode": 0, "retMsg": "OK", "result": {"category": "spot", "list": rows}})


@pytest.fixture
def start(providers, monkeypatch):
    """Starts a server of some kind beside the usual ones, on their clock."""
    with ExitStack() as stack:
        yield lambda kind: stack.enter_context(serving(kind, providers.clock, monkeypatch))
