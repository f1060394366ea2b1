"""``pine verify`` fails when it should, and says why."""

import re
import shutil
from dataclasses import replace

import pytest

from evopine.pine import pinets
from evopine.pine.export import strategy_script
from evopine.pine.verify import chart_for, compare_run
from evopine.workspace.documents import write_document
from tests.markets import refusal
from tests.pine.exported import BARS, edited, small, store_small_market


@pytest.fixture
def verify(cli, workspace, tmp_path):
    """Verify the small model, or a ``script`` against it."""
    store_small_market(workspace)
    write_document(tmp_path / "model.json", small().model)

    def run(*arguments, script=None):
        if script is not None:
            (tmp_path / "mine.pine").write_bytes(script.encode())
            arguments += ("--script", tmp_path / "mine.pine")
        return cli("pine", "verify", "--model", tmp_path / "model.json", *arguments)

    return run


@pytest.fixture
def script():
    return strategy_script(small(), "a")


def test_a_script_saved_on_windows_passes_even_before_a_series_begins(node, verify, script):
    outcome = verify("--json", script="\ufeff" + script.replace("\n", "\r\n"))
    assert (outcome.status, outcome.json["first_difference"]) == (0, None)
    assert outcome.json["matching_trades"] == outcome.json["trades"] > 100
    assert outcome.json["max_score_difference"] < 1e-8
    assert outcome.json["models"][0]["parity"]["bars"] == BARS


def test_one_weight_changed_in_the_exported_file(node, cli, verify, tmp_path):
    assert cli("pine", "export", "--model", tmp_path / "model.json").status == 0
    path = tmp_path / "pine" / "model" / "strategy.pine"
    weight = re.search(r"add_row\(weights, 0, array\.from\((\S+),", path.read_text())[1]
    path.write_text(edited(path.read_text(), weight, f"{float(weight) + 0.01:.9f}"))
    outcome = verify("--bars", 200)
    assert outcome.status == 1
    assert re.search(
        r"strategy.pine DIFFERS. At 2024-\S+, the score is \S+ in the script", outcome.out
    )


@pytest.mark.parametrize(
    ("old", "new", "kind", "named"),
    [
        ("EARLY_queue, 6)", "EARLY_queue, 5)", "feature", "column 2 ('early')"),
        ("TWO:LATE", "TWO:OTHER", "feature", "column 3 ('late') is 0 in the script"),
        ("commission_value = 0.1,", "commission_value = 0.11,", "trade", "Trade 2 differs"),
        ("slippage = 0", "slippage = 1", "trade", "Trade 1 differs"),
        ('2.0, "Stop loss', '2.01, "Stop loss', "trade", "its exit price is"),
        ("in_seconds() != 21600", "in_seconds() != 60", "check", "entries: Wrong timeframe"),
    ],
)
def test_an_edit_is_found_and_named(node, verify, script, old, new, kind, named):
    outcome = verify("--json", "--bars", 200, script=edited(script, old, new))
    assert (outcome.status, outcome.json["first_difference"]["kind"]) == (1, kind)
    assert named in outcome.json["first_difference"]["message"]
    assert outcome.json["matching_trades"] < outcome.json["trades"]


def test_a_size_may_differ_in_its_last_digit_and_no_more(node, script):
    run = pinets.run_pine(script, chart_for(small(), 500), ["features", "score"])

    def passes(more_units):
        first = replace(run.trades[0], units=run.trades[0].units + more_units)
        return compare_run(replace(run, trades=(first, *run.trades[1:])), small(), 500).passed

    assert passes(1e-6)
    assert not passes(abs(run.trades[0].units) * 1e-6 + 2e-6)


def test_what_tradingview_would_not_run_is_not_run(verify, script):
    outcome = verify(script=script + "plot(close)\n" * 59)
    assert outcome.status == 1
    assert "65 plot counts" in outcome.err
    assert "not a Pine script" in refusal(verify(script="console.log(1)"))
    assert "give more than" in refusal(verify("--bars", 0))


def test_a_script_without_the_variables_is_refused(node, verify):
    other = '//@version=6\nindicator("other")\nplot(close)\n'
    assert "`features`" in refusal(verify("--bars", 200, script=other))


def test_without_node_it_says_so(verify, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs Node 20 or newer, and Node is not installed" in refusal(verify())


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a shell")
def test_an_old_node_and_a_failed_install_are_named(verify, monkeypatch, tmp_path):
    def program(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(pinets, "user_cache_path", lambda name: tmp_path / "cache")
    program("node", "echo v18.19.0")
    assert "is v18" in refusal(verify())
    program("node", "echo v22.1.0")
    program("npm", "echo 'npm error code ENOTFOUND' >&2; exit 1")
    outcome = verify()
    assert (outcome.status, "ENOTFOUND" in outcome.err) == (2, True)
    assert not list((tmp_path / "cache").glob("[!.]*"))
