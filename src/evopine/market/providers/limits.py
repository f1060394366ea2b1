"""What is known of each provider's limits, from its documentation and its users' reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SETTLING_SECONDS = 15
"""Any exchange may still be adding the last trades to a bar that has only just closed."""


@dataclass(frozen=True)
class Limits:
    """The defaults are for an exchange of which only ccxt knows anything.

    Attributes:
        gap_seconds: The least time between two requests. ccxt's own pace holds too.
        blocked_seconds: How long it refuses requests once they have come too fast.
        page_bars: The most bars that one request gets.
        needs_end: A request states its end, so that the page cannot be counted back from today.
        kept_bars: It serves only this many of the newest bars of a timeframe.
        kept_years: It serves only these last years of a series whose id begins with the key.
        lag_seconds: How old the state of the bars in an answer may be.
        sells_data: HTTP 403 is about one series, and not about the user's address.
    """

    gap_seconds: float = 0
    blocked_seconds: float = 0
    page_bars: int | None = None
    needs_end: bool = False
    kept_bars: int | None = None
    kept_years: Mapping[str, int] = field(default_factory=dict)
    lag_seconds: int = SETTLING_SECONDS
    sells_data: bool = False


_LIMITS = {
    # Its candles have been seen to lag by seven minutes.
    "Coinbase": Limits(gap_seconds=0.1, page_bars=300, lag_seconds=8 * 60),
    "Binance": Limits(page_bars=1000),
    "Bitfinex": Limits(gap_seconds=2, blocked_seconds=60, page_bars=10_000),
    "Bybit": Limits(page_bars=1000, needs_end=True),
    # It allows 1,000 a page, but has refused ranges of exactly that many.
    "Gate": Limits(page_bars=999, kept_bars=10_000),
    "Kraken": Limits(gap_seconds=1, page_bars=720, kept_bars=720),
    "Coin Metrics": Limits(gap_seconds=0.6, blocked_seconds=6, sells_data=True),
    # It states no limit for its charts' files. The years are those that it licenses from ICE and S&P.
    "FRED": Limits(gap_seconds=0.6, kept_years={"BAML": 3, "SP500": 10}),
}


def limits_of(provider: str) -> Limits:
    return _LIMITS.get(provider, Limits())
