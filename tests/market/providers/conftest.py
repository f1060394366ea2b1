import pytest

from evopine.api.data import load_bars
from evopine.api.fetch import fetch_data
from tests.market.providers.exchanges import start  # noqa: F401
from tests.market.providers.servers import providers  # noqa: F401


@pytest.fixture
def fetch(providers, workspace):  # noqa: F811
    def run(asset="COINBASE_BTCUSD", tf="6H", **options):
        return fetch_data(asset, tf, **{"schema": "price", "workspace": workspace} | options)

    return run


@pytest.fixture
def stored(workspace):
    return lambda asset="COINBASE_BTCUSD", tf="6H": load_bars(asset, tf, workspace=workspace)
