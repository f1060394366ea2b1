"""Outside series from FRED and Coin Metrics, neither of which needs a key."""

from collections.abc import Callable
from datetime import datetime
from urllib.parse import urlencode

import numpy as np
import requests
from pydantic import BaseModel

from evopine.errors import InputError
from evopine.market.catalog import SeriesDeclaration
from evopine.market.files.dated import Hints, find_times
from evopine.market.files.formats import read_table
from evopine.market.files.to_series import series_rows
from evopine.market.providers.link import (
    TIMEOUT_SECONDS,
    Answer,
    Link,
    ProviderError,
    Session,
    not_data,
    unreachable,
)
from evopine.market.series import Series
from evopine.market.timeframe import DAY_SECONDS, iso_date, to_seconds

_FRED = "https://fred.stlouisfed.org/graph/fredgraph.csv"
_COIN_METRICS = "https://community-api.coinmetrics.io/v4/timeseries/asset-metrics"
# Coin Metrics completes a day about three hours after its end.
_COMPLETION_SECONDS = 6 * 3600


class _MetricsPage(BaseModel):
    data: list[dict[str, str | float | None]]
    next_page_url: str | None = None


def fred_series(link: Link, declared: SeriesDeclaration, since: int | None) -> Series:
    """The observations from ``since``, or all of them, as FRED has them today."""
    query = {"id": declared.provider_id} | ({"cosd": iso_date(since)} if since else {})

    def read(content: bytes) -> Series:
        table = read_table(content, link.name)
        if [title.upper() for title in table.titles[1:]] != [str(declared.provider_id).upper()]:
            raise not_data()
        hints = Hints(series=declared.name, decimal="point")
        source = find_times(table, hints, lambda text: None)
        (rows,) = series_rows(source, "", hints, lambda text: None).values()
        (values,) = rows.columns.values()
        return Series(declared.name, rows.time, values)

    series = _get(link, f"{_FRED}?{urlencode(query)}", read)
    return _finished(link, series, since, link.now())


def coin_metrics_series(link: Link, declared: SeriesDeclaration, since: int | None) -> Series:
    """One daily metric. Each is asked for alone, as one that is not free fails a whole request."""
    asset, _, metric = str(declared.provider_id).partition(":")
    query = {"assets": asset, "metrics": metric, "frequency": "1d", "page_size": 10_000}
    query |= {"paging_from": "start"} | ({"start_time": iso_date(since)} if since else {})

    def read(content: bytes) -> tuple[dict[int, float], str | None]:
        page = _MetricsPage.model_validate_json(content)
        days = {
            to_seconds(datetime.fromisoformat(str(row["time"])).date()): float(value)
            for row in page.data
            if (value := row.get(metric)) is not None
        }
        return days, page.next_page_url

    values: dict[int, float] = {}
    url: str | None = f"{_COIN_METRICS}?{urlencode(query)}"
    visited = set()
    while url:
        if url in visited:
            raise ProviderError(f"{link.name} keeps sending the same page: try again later.")
        visited.add(url)
        days, url = _get(link, url, read)
        values |= days
    dates = sorted(day for day, value in values.items() if np.isfinite(value))
    series = Series(declared.name, np.array(dates, np.int64), np.array([values[d] for d in dates]))
    return _finished(link, series, since, link.now() - _COMPLETION_SECONDS)


def window_notes(link: Link, id_: str, series: Series, since: int | None) -> list[str]:
    """That the provider has dropped earlier values of ``series``, which were asked for."""
    for prefix, years in link.limits.kept_years.items():
        first, oldest = int(series.date[0]), link.now() - (years + 0.1) * 365 * DAY_SECONDS
        if id_.upper().startswith(prefix) and (since or 0) < oldest < first:
            return [
                f"{link.name} serves only its last {years} years, and so nothing before "
                f"{iso_date(first)}. Stored values stay. For earlier ones, import a file."
            ]
    return []


def _finished(link: Link, series: Series, since: int | None, now: float) -> Series:
    series = series.between(since or -(2**62), int(now) - DAY_SECONDS)
    if not len(series):
        raise ProviderError(f"{link.name} served no values: try again later, or import a file.")
    return series


def _get(link: Link, url: str, read: Callable[[bytes], Answer]) -> Answer:
    def request() -> Answer:
        try:
            with Session(link) as session:
                answer = session.get(url, timeout=TIMEOUT_SECONDS)
        except requests.RequestException as error:
            raise unreachable() from error
        try:
            return read(answer.content)
        except (InputError, ValueError, KeyError) as error:
            raise not_data() from error

    return link.call(request)
