import shutil

import pytest

from evopine.api.validation import walkforward
from tests.markets import ASSET, TF, stored
from tests.validation.made import LEARNING, signal_bars


@pytest.fixture(scope="session")
def walked_store(tmp_path_factory):
    """A market with a strong signal, and the tag ``good`` walked forward over its last three years."""
    root = stored(tmp_path_factory.mktemp("walked"), signal_bars(), [])
    walkforward("good", ASSET, TF, start="2022-01-01", workspace=root, **LEARNING)
    return root


@pytest.fixture
def walked(walked_store, workspace):
    """``workspace``, holding its own copy of ``walked_store``."""
    shutil.copytree(walked_store, workspace)
    return workspace
