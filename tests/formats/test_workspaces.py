"""A workspace of each format version must open, whole, in every later release.

Each folder is as its release wrote it. If a test here fails, mend the source, and never those files.
"""

import json
import shutil
from pathlib import Path

import pytest

from evopine.live.live_files import Parameters
from evopine.live.records import Index
from evopine.live.track_record import TrackRecord
from evopine.runs.deleted_prices import DeletedPrices
from evopine.runs.files import load_model
from evopine.runs.tag import TagManifest
from evopine.validation.sweep import SweepGrid
from evopine.validation.trials import Trial
from evopine.validation.walk_record import WalkRecord
from evopine.workspace.documents import read_document
from evopine.workspace.migrations import FORMAT_VERSION

VERSIONS = [f"v{number}" for number in range(1, FORMAT_VERSION + 1)]
COIN = ["--asset", "SYNTHETIC_COINUSD"]
BASELINE = ["--baseline", "baseline.json"]
KINDS = {
    "tag.json": TagManifest,
    "*.grid.json": SweepGrid,
    "result.json": WalkRecord,
    "walkforward.json": WalkRecord,
    "trained_*": Trial,
    "swept_*": Trial,
    "walked_*": Trial,
    "live.json": Index,
    "parameters.json": Parameters,
}
LATER_KINDS = {"record.json": TrackRecord, "_prices/*": DeletedPrices}


def only(version):
    return pytest.mark.parametrize("folder", [version], indirect=True)


@pytest.fixture(params=VERSIONS)
def folder(request):
    return Path(__file__).with_name(request.param)


@pytest.fixture
def recorded(folder):
    return json.loads((folder / "recorded.json").read_bytes())


@pytest.fixture(autouse=True)
def copied(folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("evopine.toml").write_text("es_workers = 1\nparallel_jobs = 1\n", encoding="utf-8")


@pytest.fixture
def done(cli):
    def run(*arguments):
        outcome = cli(*arguments, "--json")
        assert outcome.status == 0, outcome.out
        return outcome.json

    return run


def same(found, recorded):
    """Another processor may round the last digits otherwise, and a later release may add fields."""
    return all(
        found[name] == (pytest.approx(value, rel=1e-9) if isinstance(value, float) else value)
        for name, value in recorded.items()
    )


def test_every_file_opens(done, workspace, folder):
    opened, kinds = set(), KINDS | ({} if folder.name == "v1" else LATER_KINDS)
    for path in [Path("baseline.json"), *workspace.rglob("*.json")]:
        pattern = next((pattern for pattern in kinds if path.match(pattern)), None)
        if pattern:
            assert read_document(path, kinds[pattern], "file", "mend the source")
            opened.add(pattern)
        elif path.name != "manifest.json":
            assert load_model(path).data.synthetic
    assert opened == set(kinds)

    stored = done("data", "list")
    assert stored["bars"][-1]["ready_made"] == ["Change"]
    assert [series["name"] for series in stored["series"]] == ["CapMVRVCur"]
    walked = {run["tag"]: run["walked"] for run in done("runs", "list")["runs"]}
    assert walked == {tag.name: True for tag in (folder / "workspace/runs").iterdir()}


def test_it_replays_to_its_recorded_figures(done, recorded):
    plain, swept = (
        done("replay", "--tag", "kept", *BASELINE),
        done("replay", "--tag", "kept", "--sweep"),
    )
    rows = [*plain["rows"], *plain["ensembles"], *plain["baselines"], *swept["ensembles"]]
    for row, expected in zip(rows, recorded["replay"], strict=True):
        assert same(row["is"], expected["is"])
        assert same(row["oos"], expected["oos"])


def test_it_compares_with_the_trials_of_its_deleted_tag(done, workspace, recorded):
    def judged():
        return done("compare", "--tags", "kept", "--no-sweep", *BASELINE)["candidates"][0]

    candidate = judged()
    assert same(candidate["oos"]["strategy"], recorded["walk"])
    assert same(candidate["baseline"]["oos"]["rival"], recorded["baseline"])
    assert candidate["oos"]["deflated_sharpe"]["trials"] == recorded["trials"]
    assert candidate["oos"]["timing"]["recipes"] == 2
    shutil.rmtree(workspace / "trials")
    assert judged()["oos"]["timing"]["recipes"] == 1


@only("v1")
def test_training_it_again_gives_other_weights_and_the_reason(cli):
    file = next(Path("workspace/runs/kept").glob("*/seed_9090.json"))
    outcome = cli("reproduce", file, "--tag", "again")
    assert outcome.status == 1
    assert "An earlier release of evopine trained it. Phase 1 now computes" in outcome.out


def test_it_reports_and_exports(done):
    assert Path(done("report", "--tag", "kept", *BASELINE)["html"]).is_file()
    assert Path(done("pine", "export", "--tag", "kept")["exports"][0]["strategy"]).is_file()


def test_its_live_set_signals_refreshes_and_rolls_back(done, workspace, snapshot, folder, recorded):
    def live():
        assert done("pine", "sync")["passed"]
        return done("signal", *COIN, "--as-of", "2025-01-01")["signals"][0]

    before, runs = live(), snapshot(workspace / "runs")
    assert before["score"] == pytest.approx(recorded["score"], rel=1e-9)
    assert same(before["position"], recorded["position"])

    assert done("promote", "--refresh", *COIN)["markets"][0]["outcome"] == "refreshed"
    assert (before["in_sample"], live()["in_sample"]) == (False, True)
    # The old walk-forward was recognised as this recipe's: no second trial, and no model trained again.
    after = snapshot(workspace / "runs")
    assert all(after[path] == runs[path] for path in runs if path.name.startswith("seed_"))
    assert len(list(workspace.glob("runs/kept/*/trials/walked_*"))) == 1

    done("rollback")
    assert live() == before
    for _ in list(folder.glob("workspace/live/history/*")):
        done("rollback")
    first = load_model(next(folder.glob("workspace/live/history/0001/*/model.json")))
    assert live()["weights_sha256"] == first.weights_sha256 != before["weights_sha256"]


@only("v2")
def test_its_portfolio_split_accepted_fault_and_track_record_hold(done, recorded):
    (candidate,) = done("compare", "--tags", "pair")["candidates"]
    assert same(candidate["oos"]["strategy"], recorded["portfolio"])
    assert [it["accepted"] for it in done("data", "check")["faults"]] == ["Trading was suspended"]
    signals = done("signal", "--as-of", "2025-01-01")["signals"]
    assert {it["asset"]: it["share_pct"] for it in signals}.items() >= {
        ("SYNTHETIC_AUSD", 60),
        ("SYNTHETIC_BUSD", 40),
    }
    assert same(done("status", *COIN, "--as-of", "2025-01-01")["markets"][0], recorded["status"])
