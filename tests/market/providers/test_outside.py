"""Series from a local FRED and Coin Metrics, through the real HTTP client."""

from itertools import pairwise

import pytest

from evopine.api.fetch import fetch_data
from evopine.features.schema import load_schema
from evopine.market.providers.limits import limits_of
from evopine.market.store import Store
from evopine.workspace.layout import Workspace
from tests.market.providers.servers import DAY, ERROR_PAGE, Reply, at, day, price

ALL_DAYS = range(at("2021-01-01"), at("2025-01-01"), DAY)


@pytest.fixture
def fetch(providers, workspace):
    return lambda *names, **options: fetch_data(series=names, workspace=workspace, **options)


@pytest.fixture
def stored(workspace):
    def read(name):
        series = Store(Workspace(workspace)).series([name])[name]
        return dict(zip(map(day, series.date.tolist()), series.value.tolist(), strict=True))

    return read


@pytest.mark.parametrize("title", ["DATE", "observation_date"])
def test_fred_has_two_headers_and_two_marks_for_missing(providers, fetch, stored, title):
    providers.fred.title = title
    providers.fred.changed = {"2024-07-04": ".", "2024-12-25": "", "2021-01-04": "-36.980"}
    fetch("dgs10")
    expected = {day(time): price(time) for time in ALL_DAYS} | {"2021-01-04": -36.98}
    del expected["2024-07-04"], expected["2024-12-25"]
    assert stored("DGS10") == expected


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("DGS10", Reply(ERROR_PAGE)),
        ("DGS10", Reply("")),
        ("DGS10", Reply("observation_date,DGS2\n2024-01-02,4.33\n")),
        ("DGS10", Reply("observation_date,DGS10\n2024-01-02,4.33\n", cut=36)),
        ("DGS10", Reply(ERROR_PAGE, 404)),
        ("TxCnt", Reply(ERROR_PAGE)),
        ("TxCnt", Reply({"data": []})),
        ("TxCnt", Reply({"data": [{"time": "soon", "TxCnt": "1"}]})),
    ],
)
def test_what_is_not_the_series_is_never_stored(providers, fetch, workspace, name, reply):
    providers.fred.go_down(reply)
    providers.coinmetrics.go_down(reply)
    (failure,) = fetch(name).failures
    assert failure.name == name
    assert "<" not in failure.error
    assert not workspace.exists()


def test_coin_metrics_pages_are_followed_within_its_limit(providers, fetch, stored):
    providers.coinmetrics.cap = 200
    providers.coinmetrics.fail(Reply({}, 429, {"Retry-After": 6}), Reply(cut=-1), after=1)
    result = fetch("TxCnt", "HashRate")
    assert stored("TxCnt") == {day(time): price(time) for time in ALL_DAYS}
    assert min(b.time - a.time for a, b in pairwise(providers.coinmetrics.requests)) >= 6 / 10
    assert providers.coinmetrics.limited == 0
    assert "non-commercial" in result.notes[0]


def test_coin_metrics_nulls_and_incomplete_days_are_left_out(providers, fetch, stored):
    providers.clock.time = at("2025-01-01T02:00")
    rows = {"2024-12-29": None, "2024-12-30": "7", "2024-12-31": "3"}
    data = [{"time": f"{date}T00:00:00.000000000Z", "TxCnt": rows[date]} for date in rows]
    providers.coinmetrics.fail(Reply({"data": data}))
    fetch("TxCnt")
    assert stored("TxCnt") == {"2024-12-30": 7}


def test_a_metric_that_is_not_free_costs_no_other(providers, fetch):
    providers.coinmetrics.paid = {"HashRate"}
    result = fetch("HashRate", "TxCnt")
    assert [change.name for change in result.series] == ["TxCnt"]
    assert "does not offer this without a key" in result.failures[0].error
    assert "not available with supplied credentials" in result.failures[0].error


@pytest.mark.parametrize(("reply", "requests"), [(Reply("", 503), 5 + 2), (Reply(cut=-1), 5)])
def test_a_provider_that_is_down_is_not_waited_for_again(providers, fetch, reply, requests):
    providers.fred.go_down(reply)
    assert len(fetch("DGS10", "DGS2", "DFF").failures) == 3
    assert len(providers.fred.requests) == requests


def test_an_update_keeps_the_value_first_seen(providers, fetch, stored):
    fetch("DGS10")
    providers.clock.time += 3 * DAY
    providers.fred.changed = {"2024-12-02": 1.5, "2021-06-01": 2.5}
    (change,) = fetch("DGS10").series
    assert providers.fred.requests[-1].query["cosd"] == "2024-10-02"
    assert (change.added, change.kept) == (3, 1)
    assert stored("DGS10")["2024-12-02"] == price(at("2024-12-02"))
    fetch("DGS10", replace=True)
    assert [stored("DGS10")[date] for date in providers.fred.changed] == [1.5, 2.5]


def test_an_occasional_504_loses_no_series(providers, fetch):
    # It outlasts all five attempts of the first series, and the one that the second then gets.
    timeout = Reply(ERROR_PAGE, 504)
    providers.fred.fail(*[timeout] * 6, None, timeout, None, timeout)
    result = fetch("DGS10", "DGS2", "DFF", "WALCL")
    assert (result.failures, len(result.series)) == ((), 4)


@pytest.mark.parametrize(
    ("name", "years", "first"), [("BAMLH0A0HYM2", 3, "2022"), ("SP500", 10, "2015")]
)
def test_a_rolling_window_is_told_and_costs_no_stored_value(
    providers, fetch, stored, name, years, first
):
    providers.fred.first = at("2010-01-01")
    (note,) = fetch(name, "DGS10").notes
    assert f"{name}: FRED serves only its last {years} years" in note
    assert f"nothing before {first}-01-01" in note
    before = stored(name)
    providers.clock.time += 400 * DAY
    assert fetch(name).notes == ()
    assert f"last {years} years" in fetch(name, replace=True).notes[0]
    assert before.items() < stored(name).items()
    assert len(stored(name)) == len(before) + 400


def test_the_default_schema_reads_no_rolling_window():
    rolling = tuple(limits_of("FRED").kept_years)
    ids = [it.provider_id for it in load_schema("default").series if it.provider == "fred"]
    assert "DGS10" in ids
    assert [id_ for id_ in ids if id_.startswith(rolling)] == []


def test_a_pair_is_dated_by_the_day_that_it_closes(fetch, stored):
    fetch("ETHBTC")
    days = range(at("2024-04-26"), at("2025-01-01"), DAY)
    assert stored("ETHBTC") == {day(time): price(time + DAY) for time in days}
