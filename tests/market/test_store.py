import errno
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evopine.errors import InputError
from evopine.market.market import Market
from evopine.market.merge import Change
from evopine.market.names import asset_name
from evopine.market.series import Series
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe, to_datetime
from evopine.workspace.layout import Workspace
from tests.market.samples import DAY, HOUR, MONDAY, as_lists, bars_at, csv_text

HOURLY = Timeframe(60)


@pytest.fixture
def store(workspace):
    return Store(Workspace(workspace))


def series(name, values):
    return Series(name, MONDAY + DAY * np.arange(len(values)), np.array(values, dtype=float))


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("coinbase:BTC/USD", "COINBASE_BTCUSD"),
        ("BTC/USD", "BTCUSD"),
        ("BINANCE:BTCUSDT.P", "BINANCE_BTCUSDT.P"),
        ("CME_MINI:ES1!", "CME_MINI_ES1"),
        ("^GSPC", "GSPC"),
    ],
)
def test_spellings_of_an_asset(spelling, name):
    assert asset_name(spelling) == name


@pytest.mark.parametrize("spelling", ["../x", "/etc/x", "a\\b", "", "=1+1", "x" * 101])
def test_names_unsafe_in_a_path_are_refused(spelling):
    with pytest.raises(InputError, match="cannot be used as the asset"):
        asset_name(spelling)


def test_everything_given_comes_back(store):
    bars = bars_at([0, 1, 5], ready_made={"A组1": np.array([1, np.nan, 3])}, tick=0.01, lot=1e-8)
    store.add([bars], [series("HashRate", [1, -2])])
    found = store.bars(Market.of("test", HOURLY))
    assert as_lists(found) == as_lists(bars)
    assert (found.tick, found.lot) == (0.01, 1e-8)
    np.testing.assert_array_equal(found.ready_made["A组1"], [1, np.nan, 3])
    ((name, rates),) = store.series(["hash_rate", "absent"]).items()
    assert (name, rates.value.tolist()) == ("hash_rate", [1, -2])
    (market,) = store.inventory().bars
    assert (market.rows, market.gaps, market.last) == (3, 1, to_datetime(MONDAY + 5 * HOUR))


def test_a_stored_timeframe_is_served_and_else_the_longest_finer_one(store):
    store.add([bars_at(range(12)), bars_at(range(12), "2H"), bars_at(range(99), "4H")])
    assert len(store.bars(Market.of("TEST", 120))) == 12
    assert len(store.bars(Market.of("TEST", 360))) == 4
    assert store.sources(Market.of("TEST", 360))
    assert not store.sources(Market.of("TEST", 90))


@pytest.mark.parametrize(
    ("asset", "minutes", "message"),
    [
        ("BTC/USD", 60, "did you mean COINBASE_BTCUSD"),
        ("COINBASE_BTCUSD", 15, "is stored at 1H"),
        ("COINBASE_BTCUSD", 1440, "do not make one whole 1D bar"),
    ],
)
def test_what_is_missing_is_explained(store, asset, minutes, message):
    store.add([bars_at(range(9), asset="COINBASE_BTCUSD")])
    with pytest.raises(InputError, match=message):
        store.bars(Market.of(asset, minutes))


def test_repeats_collapse_and_holes_are_filled(store):
    store.add([bars_at([1, 2, 5])])
    changes = store.add([bars_at([0, 2, 3]), bars_at([4, 5, 6])])
    assert changes.bars == (Change("TEST_1H", added=4, repeated=2),)
    assert as_lists(store.bars(Market.of("TEST", HOURLY))) == as_lists(bars_at(range(7)))


def test_a_conflict_stops_the_whole_change(store, workspace, snapshot):
    store.add([bars_at(range(3))])
    before = snapshot(workspace)
    rival = bars_at(range(5), close=np.array([101, 101.5, 103, 104, 105]))
    with pytest.raises(InputError, match=r"01T01:00:00Z: close was 102 and is now 101\.5"):
        store.add([bars_at(range(3), asset="OTHER"), rival], [series("X", [1])])
    assert snapshot(workspace) == before


@pytest.mark.parametrize(
    ("flag", "count", "value"), [("replace", "replaced", 9), ("keep", "kept", 2)]
)
def test_a_conflict_can_be_settled_either_way(store, flag, count, value):
    store.add(series=[series("X", [1, 2])])
    (change,) = store.add(series=[series("x", [1, 9, 3])], **{flag: True}).series
    assert change == Change("X", 1, 1, first_conflict=to_datetime(MONDAY + DAY), **{count: 1})
    assert store.series(["X"])["X"].value.tolist() == [1, value, 3]


def test_unknown_values_are_filled_and_never_erase_known_ones(store):
    unknown = np.full(2, np.nan)
    store.add([bars_at([0, 1], volume=unknown, ready_made={"A": np.array([1.0, 2])}, tick=0.5)])
    (change,) = store.add([bars_at([1, 2], ready_made={"A": unknown})]).bars
    found = store.bars(Market.of("TEST", HOURLY))
    assert (change.added, change.completed, found.tick) == (1, 1, 0.5)
    np.testing.assert_array_equal(found.volume, [np.nan, 10, 10])
    np.testing.assert_array_equal(found.ready_made["A"], [1, 2, np.nan])


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_bar_saved_while_forming_gives_way_to_its_final_form(store, order):
    early = bars_at(range(3), ready_made={"RSI": np.array([50.0, 51, 40])})
    early.high[2], early.close[2], early.volume[2] = 102.5, 102.25, 4
    late = bars_at(range(1, 5), ready_made={"RSI": np.array([51.0, 52, 53, 54])})
    for bars in [early, late][order]:
        store.add([bars])
    found = store.bars(Market.of("TEST", HOURLY))
    assert as_lists(found) == as_lists(bars_at(range(5)))
    assert found.ready_made["RSI"].tolist() == [50, 51, 52, 53, 54]


@pytest.mark.parametrize("values", [{"close": 102.5}, {"high": 109, "volume": 4}])
def test_a_last_bar_that_cannot_have_grown_into_the_other_is_a_conflict(store, values):
    early = bars_at(range(3))
    for name, value in values.items():
        getattr(early, name)[2] = value
    store.add([early])
    with pytest.raises(InputError, match="conflicts at 2024-01-01T02:00:00Z"):
        store.add([bars_at(range(5))])


def test_the_same_days_stamped_another_way_are_not_stored_twice(store):
    store.add([bars_at(range(9), "1D")])
    with pytest.raises(InputError, match="open between the earlier ones"):
        store.add([bars_at(range(9), "1D", start=MONDAY + 14 * HOUR)], replace=True)


@pytest.mark.parametrize(
    "bars",
    [bars_at([1, 0]), bars_at([0], low=np.array([0.0])), replace(bars_at([0]), tick=-1.0)],
)
def test_unsound_bars_are_refused_before_anything_is_made(store, workspace, bars):
    with pytest.raises(InputError):
        store.add([bars])
    assert not workspace.exists()


REAL_BARS = {"bars": [bars_at([0])]}
REAL_SERIES = {"series": [series("SOPR", [1])]}
MADE_UP = {"bars": [bars_at([0], asset="SYNTHETIC_A")], **REAL_SERIES}


@pytest.mark.parametrize(
    ("first", "second"),
    [(REAL_BARS, MADE_UP), (REAL_SERIES, MADE_UP), (MADE_UP, REAL_BARS), (MADE_UP, REAL_SERIES)],
)
def test_real_and_synthetic_data_never_share_a_store(store, first, second):
    store.add(**first)
    with pytest.raises(InputError, match="cannot share a workspace"):
        store.add(**second)


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("manifest.json", "{", "damaged"),
        ("manifest.json", '{"format_version": 3}', "upgrade evopine"),
        ("manifest.json", '{"format_version": 1}', "damaged"),
        ("manifest.json", None, "damaged or missing"),
        ("files/*", "PAR1", "damaged"),
    ],
)
def test_damage_is_named_and_not_made_worse(store, workspace, snapshot, pattern, content, message):
    store.add([bars_at(range(3))])
    (path,) = (workspace / "data").glob(pattern)
    path.unlink() if content is None else path.write_text(content)
    before = snapshot(workspace)
    with pytest.raises(InputError, match=message):
        store.add([bars_at(range(4))])
    assert snapshot(workspace) == before


KILLED_WRITER = """
import os, sys
from evopine.market.store import Store
from evopine.workspace.layout import Workspace
from tests.market.samples import bars_at
syncs = iter(range(1, 9))
os.fsync = lambda file: next(syncs) == int(sys.argv[2]) and os.kill(os.getpid(), 9)
Store(Workspace.at(sys.argv[1])).add([bars_at(range(9)), bars_at(range(9), asset="OTHER")])
"""


@pytest.mark.parametrize("killed_at_file", [2, 3], ids=["between data files", "at the manifest"])
def test_a_killed_writer_changes_nothing(store, workspace, snapshot, killed_at_file):
    store.add([bars_at(range(3))])
    inventory, files = store.inventory(), snapshot(workspace)
    command = [sys.executable, "-c", KILLED_WRITER, workspace, str(killed_at_file)]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -9
    assert (store.inventory(), len(store.bars(Market.of("TEST", HOURLY)))) == (inventory, 3)
    store.add([bars_at(range(3))])
    assert snapshot(workspace) == files


def test_a_reader_whose_file_is_retired_reads_the_new_one(store, workspace, monkeypatch):
    store.add([bars_at(range(3))])
    load = store._load

    def load_after_a_writer(entry):
        Store(Workspace(workspace)).add([bars_at(range(5))])
        return load(entry)

    monkeypatch.setattr(store, "_load", load_after_a_writer)
    assert len(store.bars(Market.of("TEST", HOURLY))) == 5


def test_writers_at_once_lose_nothing_and_readers_never_fail(store):
    def write_and_read(hour):
        store.add([bars_at([hour])])
        return MONDAY + hour * HOUR in store.bars(Market.of("TEST", HOURLY)).time

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(16)))
    assert as_lists(store.bars(Market.of("TEST", HOURLY))) == as_lists(bars_at(range(16)))


def chart(steps, differs=(), **fields):
    """Bars with a plot that is the bar's number, but one more on the bars of ``differs``."""
    plot = np.array([step + (step in differs) for step in steps], dtype=float)
    return bars_at(steps, ready_made={"EMA": plot}, **fields)


def test_a_later_export_whose_plots_settle_on_the_stored_ones_needs_no_flag(store):
    store.add([chart(range(300))])
    (change,) = store.add([chart(range(50, 350), differs=range(50, 90))]).bars
    assert (change.added, change.kept, change.repeated) == (50, 40, 210)
    assert store.bars(Market.of("TEST", HOURLY)).ready_made["EMA"].tolist() == list(range(350))


@pytest.mark.parametrize(
    "later",
    [
        chart(range(50, 350), differs=range(350)),
        chart(range(50, 350), differs=[290]),
        chart(range(350), differs=range(40)),
        chart(range(280, 350), differs=[280]),
        chart(range(50, 350), volume=np.r_[11.0, np.full(299, 10.0)]),
    ],
    ids=["changed", "repainted", "same history", "short overlap", "another volume"],
)
def test_any_other_difference_in_a_later_export_is_a_conflict(store, later):
    store.add([chart(range(300))])
    with pytest.raises(InputError, match="conflicts at"):
        store.add([later])


def test_a_full_disk_is_named_and_stores_nothing(cli, tmp_path, workspace, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    path, open_ = tmp_path / "A_6H.csv", Path.open
    path.write_text(csv_text(), encoding="utf-8")

    def open_full(file, mode="r", *others, **options):
        is_data = mode == "wb" and (workspace / "data/manifest.json").exists()
        return Full() if is_data else open_(file, mode, *others, **options)

    monkeypatch.setattr(Path, "open", open_full)
    outcome = cli("data", "import", path, "--json")
    assert outcome.status == 2
    assert re.fullmatch(
        r".*\.parquet: No space left on device: free some .*", outcome.json["error"]
    )
    assert cli("data", "list", "--json").json["bars"] == []
