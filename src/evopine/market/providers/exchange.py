"""One exchange's spot markets and pages of bars, through ccxt."""

import difflib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ccxt
import numpy as np
import requests

from evopine.arrays import Floats
from evopine.errors import InputError, NotListedError
from evopine.market.providers.link import (
    PACE_MARGIN,
    TIMEOUT_SECONDS,
    Answer,
    BadRequest,
    Link,
    Session,
    excerpt,
    not_data,
    unreachable,
)
from evopine.market.resample import can_resample
from evopine.market.timeframe import Timeframe

# ccxt's "coinbase" is Advanced Trade, another API.
_IDS = {"COINBASE": "coinbaseexchange"}
_NO_CURRENCIES = {"has": {"fetchCurrencies": False}}
_SETTINGS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("coinbaseexchange", "bitfinex", "gate"), _NO_CURRENCIES),
    "binance": {"urls": {"api": {"public": "https://data-api.binance.vision/api/v3"}}},
}
# ccxt has overstated page sizes, and an exchange that serves less than is asked leaves holes.
_CAUTIOUS_PAGE_BARS = 200
# No weeks: exchanges start them on different days, so they are made from days.
_TIMEFRAMES = ("1m", "3m", "5m", "15m", "30m", "1h", "2h", "3h", "4h", "6h", "8h", "12h", "1d")


@dataclass(frozen=True)
class Listing:
    """A spot market: its stored name, ccxt's symbol, and its price and quantity steps."""

    asset: str
    symbol: str
    tick: float | None
    lot: float | None


def exchange_name(asset: str) -> str:
    """The exchange in ``EXCHANGE_BASEQUOTE``, if ccxt knows it."""
    prefix, _, pair = asset.partition("_")
    if pair and _IDS.get(prefix, prefix.lower()) in ccxt.exchanges:
        return next((name for name, id_ in _IDS.items() if id_ == prefix.lower()), prefix).title()
    close = difflib.get_close_matches(prefix, [id_.upper() for id_ in ccxt.exchanges], 1, 0.75)
    hint = f" (did you mean {close[0]}_{pair}?)" if close and pair else ""
    raise NotListedError(
        f"{asset} names no exchange that can be fetched from{hint}: write it like "
        "COINBASE_BTCUSD, or use `evopine data import FILE`."
    )


class _JsonSession(Session):
    """ccxt passes on as text what is not a JSON list or object, and could take it for an empty page."""

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        answer = super().request(*arguments, **options)
        with suppress(ValueError):
            if isinstance(answer.json(), list | dict):
                return answer
        raise not_data()


class Exchange:
    """ccxt builds and paces the requests and reads the answers; ``link`` routes and retries them."""

    def __init__(self, link: Link) -> None:
        self.link = link
        id_ = _IDS.get(link.name.upper(), link.name.lower())
        settings = {"session": _JsonSession(link), "timeout": TIMEOUT_SECONDS * 1000}
        self._client = client = getattr(ccxt, id_)(settings | _SETTINGS.get(id_, {}))
        client.rateLimit *= PACE_MARGIN
        wanted = client.options.get("fetchMarkets")
        if isinstance(wanted, dict) and isinstance(wanted.get("types"), list):
            wanted["types"] = ["spot"]
        stated = ((client.features or {}).get("spot") or {}).get("fetchOHLCV") or {}
        cautious = min(stated.get("limit") or _CAUTIOUS_PAGE_BARS, _CAUTIOUS_PAGE_BARS)
        self._page_bars: int = link.limits.page_bars or cautious
        # What an empty page is sure to have covered: some exchanges leave a range's end out.
        self.sure_bars = self._page_bars - 1
        offered = client.timeframes if client.has.get("fetchOHLCV") else None
        self.timeframes = {Timeframe.parse(tf): tf for tf in _TIMEFRAMES if tf in (offered or ())}

    def source_for(self, timeframe: Timeframe) -> Timeframe:
        """The longest of the exchange's timeframes that makes ``timeframe``."""
        usable = [one for one in self.timeframes if can_resample(one, timeframe)]
        if not usable:
            raise InputError(
                f"{self.link.name} serves no bars that make {timeframe}: choose another timeframe "
                "or exchange, or use `evopine data import FILE`."
            )
        return max(usable)

    def listing(self, asset: str) -> Listing:
        """The spot market that ``asset`` names."""
        prefix = asset.partition("_")[0]
        markets = self._ask(self._client.load_markets).values()
        # Where a delisted market and a live one share a name, the live one comes last and wins.
        spot = sorted((m for m in markets if m.get("spot")), key=lambda m: bool(m.get("active")))
        named = {f"{prefix}_{m['base']}{m['quote']}".upper(): m for m in spot}
        if asset not in named:
            pairs = [name.partition("_")[2] for name in named]
            close = difflib.get_close_matches(asset.partition("_")[2], pairs)
            hint = f" (did you mean {' or '.join(f'{prefix}_{p}' for p in close)}?)" * bool(close)
            raise NotListedError(
                f"{self.link.name} lists no spot market {asset}{hint}: check the name, or use "
                "`evopine data import FILE`."
            )
        in_steps = self._client.precisionMode == ccxt.TICK_SIZE
        steps = named[asset]["precision"] if in_steps else {}
        tick, lot = (steps.get(key) or None for key in ("price", "amount"))
        return Listing(asset, named[asset]["symbol"], tick, lot)

    def page(self, listing: Listing, timeframe: Timeframe, start: int) -> Floats:
        """Rows of time in seconds, open, high, low, close and volume, from ``start`` on.

        ccxt's own paging is not used, as it moves an old start forward without saying so.
        """
        last = start + self.sure_bars * timeframe.seconds
        bounds = {"until": last * 1000} if self.link.limits.needs_end else {}

        def request() -> Floats:
            rows = self._client.fetch_ohlcv(
                listing.symbol, self.timeframes[timeframe], start * 1000, self._page_bars, bounds
            )
            return np.array([row[:6] for row in rows], dtype=np.float64).reshape(-1, 6)

        table = self._ask(request)
        table[:, 0] //= 1000
        return table[table[:, 0] >= start]

    def _ask(self, request: Callable[[], Answer]) -> Answer:
        def attempt() -> Answer:
            try:
                return request()
            except (ccxt.RateLimitExceeded, ccxt.DDoSProtection) as error:
                raise self.link.too_fast() from error
            except ccxt.BaseError as error:
                # The errors of the HTTP library, such as a body cut short, are all OSErrors.
                if isinstance(error, ccxt.NetworkError) or isinstance(error.__cause__, OSError):
                    raise unreachable() from error
                raise BadRequest(self.link.name, excerpt(str(error))) from error
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise not_data() from error

        return self.link.call(attempt)
