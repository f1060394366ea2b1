import numpy as np
import pytest

from evopine.api.data import import_data, list_data, load_bars
from evopine.errors import InputError
from evopine.features.matrix import inactive_columns
from evopine.features.schema import load_schema
from evopine.market.catalog import CATALOG
from evopine.market.inventory import Stored
from evopine.market.market import is_synthetic
from evopine.market.quality import check_bars
from evopine.market.synthetic import synthetic_market
from tests.markets import small_market


def digests(seed):
    market = synthetic_market(seed, years=1)
    return {market.bars.digest(), *(each.digest() for each in market.series)}


def test_a_seed_gives_one_market():
    assert digests(0) == digests(0)
    assert digests(0).isdisjoint(digests(1))


@pytest.mark.parametrize("signal", [0, 10])
@pytest.mark.parametrize(("tf", "count"), [("1H", 2922 * 24), ("6H", 2922 * 4), ("1D", 2922)])
def test_bars_are_whole_labelled_and_fit_to_store(tf, count, signal):
    bars = synthetic_market(1, years=8, tf=tf, signal=signal).bars

    check_bars(bars)
    assert is_synthetic(bars.asset)
    assert len(bars) == count
    assert (np.diff(bars.time) == bars.timeframe.seconds).all()
    assert (bars.low > 0).all()
    assert (bars.low <= np.minimum(bars.open, bars.close)).all()
    assert (bars.high >= np.maximum(bars.open, bars.close)).all()


def test_every_series_is_there_and_no_column_is_inactive():
    series = {each.name: each for each in small_market().series}

    assert set(series) == set(CATALOG)
    assert inactive_columns(load_schema("default"), small_market().bars, series) == ()
    assert set(np.diff(series["WALCL"].date) // 86_400) == {7}
    assert np.is_busday(series["DGS10"].date.astype("M8[s]").astype("M8[D]")).all()


def test_tails_are_fat_and_volatility_clusters():
    returns = np.diff(np.log(synthetic_market(0, signal=0).bars.close))
    sizes = np.abs(returns - returns.mean())

    assert (sizes**4).mean() / (sizes**2).mean() ** 2 > 6  # A normal distribution gives 3.
    assert np.corrcoef(sizes[20:], sizes[:-20])[0, 1] > 0.05


def test_a_published_series_foretells_returns_as_strongly_as_asked():
    def standard_errors(signal):
        market = synthetic_market(0, years=20, tf="1D", signal=signal)
        (mvrv,) = (each for each in market.series if each.name == "CapMVRVCur")
        known = mvrv.value[np.searchsorted(mvrv.date, market.bars.time - 2 * 86_400)]
        returns = market.bars.close / market.bars.open - 1
        return np.corrcoef(np.log(known), returns)[0, 1] * np.sqrt(len(known))

    assert abs(standard_errors(0)) < 3 < standard_errors(1.5) < standard_errors(3)


@pytest.mark.parametrize("signal", [-1, 11, float("nan")])
def test_a_strength_out_of_range_is_refused(signal):
    with pytest.raises(InputError, match="from 0 to 10"):
        synthetic_market(signal=signal)


def import_made_up(workspace, **options):
    return import_data(synthetic_market(years=1, tf="1D"), workspace=workspace, **options)


def test_it_is_imported_with_all_its_series(workspace):
    made, stored = synthetic_market(years=1, tf="1D"), import_made_up(workspace).stored
    assert [(one.market, one.rows) for one in stored.bars] == [("SYNTHETIC_COINUSD_1D", 365)]
    assert {one.name for one in stored.series if one.synthetic} == set(CATALOG)
    assert load_bars("SYNTHETIC_COINUSD", "1D", workspace=workspace).digest() == made.bars.digest()


def test_the_options_of_an_import_apply_to_it(workspace):
    done = import_made_up(workspace, asset="synthetic:other", tf=1440, tick=0.5, lot=0.25)
    (market,) = done.stored.bars
    assert (market.market, market.tick, market.lot) == ("SYNTHETIC_OTHER_1D", 0.5, 0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"asset": "COINBASE_BTCUSD"}, "choose an --asset that starts with SYNTHETIC_"),
        ({"tf": "6H"}, "has 1D bars, not 6H"),
        ({"series": "SOPR"}, "leave out --series"),
        ({"tick": 0}, "--tick must be a number above zero"),
    ],
)
def test_options_that_cannot_apply_to_it_are_refused(workspace, options, message):
    with pytest.raises(InputError, match=message):
        import_made_up(workspace, **options)
    assert list_data(workspace=workspace) == Stored((), ())
