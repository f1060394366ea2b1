"""What a column's title says that it holds. The names themselves are in titles.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib.resources import files

from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS

FIELDS = ("date", "time", *VALUE_COLUMNS, "symbol", "other", "ignore")
"""What the user may say of a column. ``other`` is a ready-made column or a series."""

_PLAIN_LETTERS = str.maketrans("ıłđø", "ildo")
# "Open (USD)", Alpha Vantage's "1. open" and quantmod's "SPY.Open".
_AROUND_A_NAME = re.compile(r"^\S+\.\s*(?=\w)|\s*[(\[].*[)\]]$")


@lru_cache(maxsize=10_000)
def title_key(title: str) -> str:
    """A title without case, accents, spaces or marks: ``<OPEN>`` and ``Open `` are both ``open``."""
    letters = unicodedata.normalize("NFKD", title).casefold().translate(_PLAIN_LETTERS)
    return re.sub(r"[\W_]+", "", letters)


def bare_key(title: str) -> str:
    """The key of a title without the unit after it, or the number or ticker before it."""
    return title_key(_AROUND_A_NAME.sub("", title[:200]))


@cache
def keys_of(field: str) -> tuple[str, ...]:
    """The keys of the titles that mean ``field`` in any language, the most trusted first."""
    key = _extra_key if field == "extra" else title_key
    kinds = (field, "last") if field == "close" else (field,)
    titles = (it for kind in kinds for names in _languages().values() for it in names.get(kind, ()))
    return tuple(dict.fromkeys(map(key, titles)))


def is_translated(title: str) -> bool:
    """Whether it is a known title in another language than English."""
    others = (names for language, names in _languages().items() if language != "English")
    return any(title_key(title) in map(title_key, it) for names in others for it in names.values())


def is_extra(title: str) -> bool:
    """Whether a provider adds a column of this title to its bars."""
    return _extra_key(title) in keys_of("extra") or bool(
        re.fullmatch(r"unnamed\d+|taker(buy|base|quote)\w*", title_key(title))
    )


def parse_map(given: Mapping[str, str] | Iterable[str] | str | None) -> dict[str, str]:
    """The field for each title, from a dictionary or from texts like ``TITLE=FIELD``."""
    if isinstance(given, Mapping):
        given = [f"{title}={field}" for title, field in given.items()]
    fields: dict[str, str] = {}
    for pair in [given] if isinstance(given, str) else given or ():
        title, equals, field = (part.strip() for part in str(pair).rpartition("="))
        if not equals or field.lower() not in FIELDS:
            raise InputError(
                f"--map takes TITLE=FIELD, not {pair!r}: the fields are {', '.join(FIELDS)}."
            )
        if fields.setdefault(title, field.lower()) != field.lower():
            raise InputError(f"--map gives {title!r} two meanings: keep one.")
    for field in (*VALUE_COLUMNS, "symbol"):
        if list(fields.values()).count(field) > 1:
            raise InputError(f"--map names two columns as {field}: keep one.")
    return fields


def _extra_key(title: str) -> str:
    """``Change %`` is a provider's, and ``Change`` may be the user's own."""
    return title_key(title) + "%" * ("%" in title)


@cache
def _languages() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("titles.toml").read_text("utf-8"))
