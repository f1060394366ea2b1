"""How v2/ was made: ``python tests/formats/make.py FOLDER``. All its data is synthetic.

Once a format is released, its folder is never made again. A new format gets a new folder.
"""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import evopine
from evopine.market.store import Store
from evopine.workspace.layout import Workspace

ASSET, TF = "SYNTHETIC_COINUSD", "1D"
PAIR = ["SYNTHETIC_AUSD", "SYNTHETIC_BUSD"]
PRICES = ("open", "high", "low", "close")
RECIPE = {"schema": "inputs.toml", "hidden": [3], "seeds": 2, "generations": 5, "population": 8}
WALK = {"commission_pct": 0.1, "start": "2021-01-01", "step_months": 24}
SCHEMA = """\
[[columns]]
name = "week"
family = "trend"
expression = "tanh(10 * log(close / close[days(7)]))"

[[columns]]
name = "value"
family = "onchain"
expression = 'series("CapMVRVCur", tanh(zscore(value, 100) / 2))'
"""
NETWORK = {
    "layers": [{"weights": [[8.0], [-3.0]], "bias": [0, 0.1]}, {"weights": [[1, -1]], "bias": [0]}],
    "activation": "tanh",
    "output_activation": "tanh",
}


def frame_of(market):
    return pl.DataFrame({name: getattr(market.bars, name) for name in ("time", *PRICES, "volume")})


def store_the_pair():
    """One has a declared split, and the other an accepted hole."""
    one, other = (frame_of(evopine.synthetic_market(n, years=6, tf=TF, signal=6)) for n in (3, 4))
    row = np.arange(len(one))
    unadjusted = pl.col(PRICES) * pl.Series(np.where(row < 900, 2.0, 1.0))
    one = one.with_columns(unadjusted, split_ratio=np.where(row == 900, 2.0, 1.0))
    evopine.import_data(one, asset=PAIR[0], tick=0.01, lot=0.001)
    (hole,) = evopine.import_data(other.filter((row < 1000) | (row > 1007)), asset=PAIR[1]).faults
    evopine.accept_data(PAIR[1], TF, hole.start, reason="Trading was suspended")


def make():
    market = evopine.synthetic_market(2, years=6, tf=TF, signal=6)
    frame = frame_of(market).with_columns(Change=pl.col("close").pct_change(10).round(3))
    Path("inputs.toml").write_text(SCHEMA, encoding="utf-8")
    Path("net.json").write_text(json.dumps(NETWORK), encoding="utf-8")

    value = next(each for each in market.series if each.name == "CapMVRVCur")
    series = [replace(value, value=value.value.round(2))]
    evopine.import_data(frame[:-61], asset=ASSET)
    Store(Workspace.at()).add([evopine.load_bars(ASSET, TF)], series)
    terms = {"train_end": "2021-12-31", "entry": 0.2, "exit": -0.1}
    evopine.import_model("net.json", asset=ASSET, tf=TF, columns=["Change"], **terms)
    evopine.import_data(frame[:-61].drop("Change"), asset="SYNTHETIC_GONEUSD")
    evopine.walkforward("gone", "SYNTHETIC_GONEUSD", TF, prior_weight=0.85, **RECIPE, **WALK)
    evopine.delete_runs("gone")
    evopine.delete_data("SYNTHETIC_GONEUSD", TF)
    evopine.walkforward("kept", ASSET, TF, **RECIPE, **WALK)
    assert evopine.promote("kept").passed
    evopine.import_data(frame[:-31], asset=ASSET)
    assert evopine.refresh().passed
    # The last month is left for the test's own refresh.
    evopine.import_data(frame, asset=ASSET)
    evopine.sweep("kept")

    store_the_pair()
    account = {"portfolio": True, "shares": {PAIR[0]: 60}, "shorts": True, "borrow_pct": 5}
    options = RECIPE | WALK | account | {"seeds": 1, "prior_weight": 0.85}
    pair = evopine.walkforward("pair", PAIR, TF, train_end="2024-06-30", **options)
    assert evopine.promote("pair", override="To keep a live portfolio").passed

    replayed = evopine.replay("kept", baseline="baseline.json")
    swept = evopine.replay("kept", sweep=True)
    rows = (*replayed.rows, *replayed.ensembles, *replayed.baselines, *swept.ensembles)
    (candidate,) = evopine.compare("kept", baseline="baseline.json", sweep=False).candidates
    (signal,) = evopine.signal(asset=ASSET, as_of="2025-01-01").signals
    (watched,) = evopine.status(asset=ASSET, as_of="2025-01-01").markets
    recorded = {
        "replay": [{"is": row.is_, "oos": row.oos} for row in rows],
        "walk": candidate.oos.strategy,
        "baseline": candidate.baseline.oos.rival,
        "trials": candidate.oos.deflated_sharpe.trials,
        "score": signal.score,
        "position": signal.position,
        "status": {name: getattr(watched, name) for name in ("state", "pnl_pct", "max_dd_pct")},
        "portfolio": pair.portfolio.strategy,
    }
    Path("recorded.json").write_text(evopine.to_json(recorded) + "\n", encoding="utf-8")
    # The workspace must open without the files that it was made from.
    for path in (Path("inputs.toml"), Path("net.json"), *Path().rglob(".lock")):
        path.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    os.environ["EVOPINE_WORKSPACE"] = "workspace"
    make()
