from concurrent.futures import ThreadPoolExecutor, wait

import evopine
from evopine.runs.trials import trials_on
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace
from tests.markets import MARKET, TRAIN, refusal


def test_a_deleted_tag_is_gone_and_still_counted(cli, synthetic_workspace, snapshot):
    cli(*TRAIN, "--tag", "a")
    cli(*TRAIN, "--tag", "b", "--l2", 0.5)
    cli("walkforward", "--tag", "a")
    listed = cli("runs", "list", "--json").json["runs"]
    assert [(run["tag"], run["walked"]) for run in listed] == [("a", True), ("b", False)]
    tried, files = trials_on(Workspace(synthetic_workspace), MARKET), snapshot(synthetic_workspace)

    assert "There is no tag c" in refusal(cli("runs", "delete", "a", "c"))
    assert "cannot be used as the tag" in refusal(cli("runs", "delete", "../data"))
    assert "is empty" in refusal(cli("runs", "delete"))
    assert snapshot(synthetic_workspace) == files

    assert cli("runs", "delete", "a").out.endswith("Next: evopine runs list\n")
    assert [path.name for path in (synthetic_workspace / "runs").iterdir()] == ["b"]
    assert len(tried) == 3
    assert set(trials_on(Workspace(synthetic_workspace), MARKET)) == set(tried)
    assert cli(*TRAIN, "--tag", "a", "--l2", 0.7).status == 0


def test_the_live_model_outlives_its_tag(cli, synthetic_workspace):
    cli(*TRAIN, "--tag", "a", "--commission-pct", 0.1, "--min-trades", 0)
    cli("walkforward", "--tag", "a")
    assert cli("promote", "--tag", "a", "--override", "a test").status == 0
    assert "trained, walked forward, live" in cli("runs", "list").out
    signal = ("signal", "--as-of", "2025-01-01T00:00", "--json")
    before = cli(*signal).json
    assert "stays live" in cli("runs", "delete", "--tag", "a").out
    assert before["signals"]
    assert cli(*signal).json == before
    assert cli("pine", "sync").status == 0

    # Nobody asked for the live baseline, so replay goes on without it.
    cli(*TRAIN, "--tag", "b")
    assert len(cli("replay", "--tag", "b", "--json").json["baselines"]) == 1
    (synthetic_workspace / "live/current" / MARKET / "model.json").write_text("{}")
    replayed = cli("replay", "--tag", "b", "--json").json
    assert (len(replayed["rows"]), replayed["baselines"]) == (1, [])
    assert "is left out, as it cannot be scored" in replayed["notes"][-1]


def test_deleting_waits_for_the_tags_lock(cli, synthetic_workspace):
    cli(*TRAIN, "--tag", "a")
    folder = synthetic_workspace / "runs/a"
    with ThreadPoolExecutor() as pool, locked(folder):
        deleting = pool.submit(evopine.delete_runs, "a", workspace=synthetic_workspace)
        assert not wait([deleting], timeout=0.3).done
        assert (folder / "tag.json").exists()
    assert deleting.result().tags == ("a",)
    assert not folder.exists()


def test_a_damaged_tag_is_named_and_can_be_deleted(cli, workspace):
    (workspace / "runs/bad").mkdir(parents=True)
    (workspace / "runs/bad/tag.json").write_text("{")
    assert "`evopine runs delete bad` removes it" in cli("runs", "list").out
    assert cli("runs", "delete", "bad").status == 0
    assert "There are no runs yet" in cli("runs", "list").out
