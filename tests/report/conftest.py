import shutil

import pytest

from evopine.api.report import write_report
from evopine.api.training import sweep
from evopine.api.validation import walkforward
from tests.markets import ASSET, QUICK_OPTIONS, TF

ODD_SCHEMA = """
name = "<b>odd</b>"
[[columns]]
name = "<script>console.error('ran')</script>"
family = "=1+1"
expression = "rsi(close, 14) / 50 - 1"
[[columns]]
name = "=1+1"
family = "</script><img src=x>"
expression = "tanh(20 * log(close / close[8]))"
[[columns]]
name = "a|b *c* [d](e) <b>"
family = "<b>f</b>"
expression = "series('ABSENT', tanh(value))"
[series.ABSENT]
lag_days = 2
"""


@pytest.fixture(scope="session")
def odd(synthetic_store, tmp_path_factory):
    """The workspace and report of a swept, walked tag whose names are markup and formulas."""
    root = shutil.copytree(synthetic_store, tmp_path_factory.mktemp("odd") / "workspace")
    schema = root.parent / "my schema.toml"
    schema.write_text(ODD_SCHEMA)
    options = QUICK_OPTIONS | {"seeds": 2, "schema": schema, "input_structure": "grouped"}
    options["daily_vol_target_pct"] = None
    walkforward("odd", ASSET, TF, start="2024-01-01", workspace=root, **options)
    sweep("odd", workspace=root)
    schema.unlink()
    return root, write_report("odd", workspace=root)
