import pytest

from evopine.market.catalog import CATALOG
from evopine.market.market import Market
from evopine.market.store import Store
from evopine.workspace.layout import Workspace


@pytest.fixture(scope="session")
def btc(real_store):
    return Store(Workspace.at(real_store)).bars(Market("COINBASE_BTCUSD_6H"))


@pytest.fixture(scope="session")
def outside(real_store):
    return Store(Workspace.at(real_store)).series(CATALOG)
