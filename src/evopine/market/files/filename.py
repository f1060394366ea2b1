"""What a file's name says about its market."""

import re
from contextlib import suppress

from evopine.errors import InputError
from evopine.market.files.unpack import DATA_SUFFIXES, PACKED_SUFFIXES
from evopine.market.timeframe import Timeframe

_WORDS = {"minute": "1m", "hourly": "1H", "daily": "1D", "weekly": "1W", "d": "1D", "w": "1W"}
_WITH_UNIT = rf"\d+(?:min|[mhdw])|[MHDW]\d{{1,2}}|{'|'.join(_WORDS)}"
# "COINBASE_BTCUSD, 240", at times with a random tail.
_TRADINGVIEW = r"(?P<asset>[^,]+), ?(?P<tf>\d*[SDWM]?)(?:_\w+)?"
_HISTDATA = r"DAT_(?:ASCII|MT|MS|NT|XLSX)_(?P<asset>[A-Z0-9]+)_(?P<tf>M1)_\d+"
_SCHEMES = (
    _TRADINGVIEW,
    _HISTDATA,
    # ASSET_TF, Binance's "BTCUSDT-1h-2021-11", freqtrade's "BTC_USDT-1h", MetaTrader's "EURUSD_H4".
    rf"(?P<asset>.+?)[_-](?P<tf>{_WITH_UNIT})(?:[_-](?:\d+|futures))*",
    # Kraken: "XBTUSD_1440".
    r"(?P<asset>.+)_(?P<tf>1|3|5|15|30|60|120|180|240|360|480|720|1440|10080)",
)


def stem(name: str) -> str:
    """``name`` without its extensions, or the mark that a browser or a desktop puts on a copy."""
    suffixes = "|".join(map(re.escape, DATA_SUFFIXES + PACKED_SUFFIXES))
    return re.sub(rf"( ?\(\d+\)|( -)? copy( \d+)?|{suffixes})+$", "", name, flags=re.IGNORECASE)


def is_chart_of_long_bars(name: str) -> bool:
    """Whether TradingView named the file after a chart whose bars last longer than a day."""
    match = re.fullmatch(_TRADINGVIEW, stem(name))
    return bool(match and re.fullmatch(r"\d*[WM]|(?!1D)\d+D", match["tf"]))


def zone_of(name: str) -> str | None:
    """The zone that the file's source keeps, if its name shows that. HistData has no summer time."""
    return "UTC-5" if re.fullmatch(_HISTDATA, stem(name)) else None


def market_in_name(name: str) -> tuple[str | None, Timeframe | None]:
    """The asset, as spelt there, and the timeframe; None for what the name does not say."""
    for scheme in _SCHEMES:
        if (match := re.fullmatch(scheme, stem(name), re.IGNORECASE)) and match["tf"]:
            text = re.sub(r"^([mhdw])(\d+)$", r"\2\1", match["tf"].lower())
            with suppress(InputError):
                # "1M" is a month to some and a minute to others: the bars' spacing will tell.
                if not match["tf"].endswith("M"):
                    return match["asset"], Timeframe.parse(_WORDS.get(text, text))
            return match["asset"], None
    return None, None
