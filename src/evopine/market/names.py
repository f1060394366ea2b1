"""The names under which markets and outside series are stored."""

import difflib
import re
from collections.abc import Sequence

from evopine.workspace.layout import checked_name


def asset_name(text: str) -> str:
    """The stored spelling of a market: ``coinbase:BTC/USD`` is ``COINBASE_BTCUSD``.

    The marks in ``CME:ES1!``, ``^GSPC`` and ``EURUSD=X`` are dropped or become ``_``. What is then
    still unsafe in a path is refused.
    """
    name = re.sub(r"(?<=\w)/(?=\w)|^\^|!", "", text.strip())
    return checked_name(re.sub(r"[:= ]+", "_", name), "asset").upper()


def series_name(text: str) -> str:
    """A column title as the name of a series: ``Hash rate (TH/s)`` is ``Hash_rate_TH_s``."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")
    return checked_name(name or text, "series name")


def name_key(series: str) -> str:
    """What tells series apart: ``HashRate``, ``hashrate`` and ``hash_rate`` are one series."""
    return series.casefold().replace("_", "")


def absence_message(name: str, stored: Sequence[str]) -> str:
    """``BTCUSD is not stored (did you mean COINBASE_BTCUSD?)``."""
    close = [each for each in stored if name in each] or difflib.get_close_matches(name, stored)
    hint = f" (did you mean {' or '.join(close[:3])}?)" if close else ""
    return f"{name} is not stored{hint}"
