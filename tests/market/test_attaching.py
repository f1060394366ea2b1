"""Ready-made columns in a file of their own."""

import numpy as np
import pandas as pd
import pytest

from evopine.api.data import import_data, load_bars
from evopine.api.data_check import check_data
from evopine.errors import InputError
from tests.market.samples import DAY, HOUR, MONDAY, as_lists, csv_text, rows, stamp


@pytest.fixture
def add(tmp_path, workspace):
    def run(*contents, **options):
        paths = [tmp_path / f"{n}.csv" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, encoding="utf-8")
        return import_data(paths, asset="A", workspace=workspace, **options)

    return run


def scores(table, **options):
    """The n-th row has the score n."""
    return csv_text([[row[0], n] for n, row in enumerate(table)], ["time", "Score"], **options)


@pytest.mark.parametrize("together", [False, True])
def test_columns_join_their_bars_by_time(add, workspace, together):
    files = [csv_text(rows(50)), scores(rows(60)[::-1])]
    done = add(*files[::-1]) if together else [add(file) for file in files][-1]
    bars = load_bars("A", "6H", workspace=workspace)
    assert (as_lists(bars), bars.ready_made["Score"].tolist()) == (rows(50), [*range(59, 9, -1)])
    assert done.bars[0].completed == 50
    assert any("10 row(s) for which A_6H has no bar" in note for note in done.notes)


def test_bars_that_the_file_lacks_are_a_fault_until_it_has_them(add, workspace):
    add(csv_text())
    assert [(it.kind, it.column) for it in add(scores(rows(50))).faults] == [("missing", "Score")]
    assert not add(scores(rows())).faults
    with pytest.raises(InputError, match="Score was 0 and is now 59"):
        add(scores(rows()[::-1]))
    add(scores(rows()[::-1]), replace=True)
    bars = load_bars("A", "6H", workspace=workspace)
    assert (as_lists(bars), bars.ready_made["Score"][0]) == (rows(), 59)


def test_columns_do_not_vouch_for_a_jump_between_two_imports(add, workspace):
    add(csv_text(rows()[:30]))
    add(csv_text([[row[0], *(1.2 * it for it in row[1:])] for row in rows()[30:]]))
    add(scores(rows()))
    assert [fault.kind for fault in check_data(workspace=workspace).faults] == ["jump"]


@pytest.mark.parametrize("opens", [0, 14.5 * HOUR, -2 * HOUR], ids=["UTC", "New York", "forex"])
def test_dates_go_to_the_daily_bars_of_those_days(add, workspace, opens):
    days = [row for n, row in enumerate(rows(28, DAY)) if n % 7 < 5]
    add(csv_text([[time + int(opens), *rest] for time, *rest in days]))
    add(scores(days, time=stamp("%F")))
    assert load_bars("A", "1D", workspace=workspace).ready_made["Score"].tolist() == [*range(20)]


def test_a_date_that_could_be_either_of_two_bars_is_refused(add):
    table = rows(30, DAY, MONDAY + 16 * HOUR)
    add(csv_text(table))
    with pytest.raises(InputError, match="either of two bars"):
        add(scores(table, time=stamp("%F")))


def test_titles_that_mean_more_beside_prices_are_plain_columns(add, workspace):
    add(csv_text())
    add(csv_text([[row[0], 1, 2, 3] for row in rows()], ["date", "vol", "day", "t"]))
    bars = load_bars("A", "6H", workspace=workspace)
    assert (as_lists(bars), list(bars.ready_made)) == (rows(), ["vol", "day", "t"])


def test_a_pandas_series(add, workspace):
    add(csv_text())
    times = pd.to_datetime([row[0] for row in rows()], unit="s", utc=True).tz_convert("Asia/Tokyo")
    import_data(pd.Series(np.arange(60), times, name="Mine")[::-1], asset="A", workspace=workspace)
    assert load_bars("A", "6H", workspace=workspace).ready_made["Mine"].tolist() == [*range(60)]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (rows(15, DAY), {}, "24 hours apart, and A is stored at 6H"),
        (rows(15, DAY), {"tf": "6H"}, "24 hours apart"),
        (rows(3, DAY), {}, "24 hours apart"),
        (rows(step=HOUR), {}, "1 hours apart"),
        (rows(start=MONDAY + HOUR), {}, "no bar of A_6H opens.*--timezone"),
        (rows(start=MONDAY + 100 * DAY), {}, "no bar of A_6H opens"),
    ],
)
def test_rows_that_are_not_the_bars_own(add, workspace, table, options, message):
    add(csv_text())
    with pytest.raises(InputError, match=message):
        add(scores(table), **options)
    assert not load_bars("A", "6H", workspace=workspace).ready_made


def test_without_bars(add):
    with pytest.raises(InputError, match=r"A has no stored bars.*--map.*'Score'"):
        add(scores(rows()))


def test_the_next_step_drafts_a_schema_for_them(cli, add, tmp_path):
    noise = np.random.default_rng(0).uniform(-1, 1, 60).tolist()
    path, out = tmp_path / "mine.csv", tmp_path / "mine.toml"
    table = [[row[0], it, 1] for row, it in zip(rows(), noise, strict=True)]
    path.write_text(csv_text(table, ["time", "Mine", "Row"]), encoding="utf-8")
    draft = ["features", "draft", path, "--map", "Row=ignore"]
    assert "data import FILE --asset NAME" in cli(*draft, "--out", out).err
    add(csv_text())
    done = cli("data", "import", path, "--asset", "A", "--map", "Row=ignore")
    assert " ".join(map(str, draft)) in done.out
    drafted = cli(*draft, "--out", out, "--json").json
    assert ([it["source"] for it in drafted["columns"]], drafted["stored_as"]) == (["Mine"], "A")
