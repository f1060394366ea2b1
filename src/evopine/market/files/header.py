"""Finding a table's titles and its first row, under whatever a person or a program put above them."""

import re
from dataclasses import dataclass

from evopine.market.bars import PRICE_COLUMNS
from evopine.market.files.spellings import looks_like_time
from evopine.market.files.titles import keys_of, title_key

HEAD_ROWS = 100
_LIKE_A_NUMBER = re.compile(r"\W*\d[\d\W]*(e[-+]?\d+|[KMB])?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """``titles`` are empty if there is no header. ``symbols`` are the markets that it names."""

    titles: tuple[str, ...]
    first_row: int
    symbols: tuple[str, ...]


def find_header(rows: list[list[str]]) -> Header:
    """The header among a table's first ``rows``."""
    header, first = _header_and_first_row(rows)
    titles = _titles(rows, header, first)
    return Header(tuple(titles), first, _tickers(rows[:first], titles))


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a time."""
    return bool(_LIKE_A_NUMBER.fullmatch(cell[:60])) or looks_like_time(cell)


def _header_and_first_row(rows: list[list[str]]) -> tuple[int | None, int]:
    timed = [any(map(looks_like_time, row)) for row in rows]
    figures = [sum(map(is_figure, row)) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    names = {key for field in ("time", *PRICE_COLUMNS) for key in keys_of(field)}
    # Each title counts once: a row of data may say "Open" in several cells.
    known = [
        0 if is_timed else len(names.intersection(map(title_key, row)))
        for row, is_timed in zip(rows, timed, strict=True)
    ]
    # A row such as "Period, 2024-01-01, 2024-06-30" is narrower than the titles under it.
    likeliest = known.index(max(known)) if max(known) > 1 else 0
    dated = (at for at in range(len(rows)) if timed[at] and figures[at] > 1)
    body = next(
        (at for at in dated if at >= likeliest or filled[at] >= filled[likeliest]), len(rows)
    )
    above = [at for at in range(body) if not timed[at] and (known[at] or filled[at] > 1)]
    if not (candidates := [at for at in above if known[at] or not figures[at]]):
        return None, next((at for at in range(len(rows)) if figures[at] > 1), 0)
    header = max(candidates, key=lambda at: (known[at], filled[at], -at if known[at] else at))
    # Units, and yfinance's further rows of titles, may lie between the header and the data.
    return header, next((at for at in range(header + 1, len(rows)) if figures[at]), len(rows))


def _titles(rows: list[list[str]], header: int | None, first: int) -> list[str]:
    if header is None:
        return [""] * len(rows[first])
    # ``data export`` puts an apostrophe before a title that a spreadsheet would run as a formula.
    titles = [re.sub(r"^'(?=[-+=@])", "", title) for title in rows[header]]
    for row in rows[header + 1 : first]:
        for place, cell in enumerate(row[: len(titles)]):
            # yfinance titles its dates two rows further down, under "Price" and "Ticker".
            if title_key(cell) in ("date", "datetime") and title_key(titles[place]) == "price":
                titles[place] = cell
    return titles


def _tickers(rows: list[list[str]], titles: list[str]) -> tuple[str, ...]:
    """The markets that yfinance names over or under each column of closes."""
    named = (zip(titles, row, strict=False) for row in rows if "ticker" in map(title_key, row))
    tickers = (cell for pairs in named for title, cell in pairs if title_key(title) == "close")
    return tuple(
        dict.fromkeys(ticker for ticker in tickers if title_key(ticker) not in ("", "close"))
    )
