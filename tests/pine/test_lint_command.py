"""``evopine pine check``, on files as people save them and on the Pine that evopine writes."""

import pytest

from evopine.api.pine_check import check_pine
from evopine.features.schema import load_schema
from evopine.market.timeframe import Timeframe
from evopine.pine.features import pine_features
from evopine.pine.lint.check import check_script

HEAD = '//@version=6\nindicator("Größe – 5 €")\n'


@pytest.fixture
def check(cli, tmp_path):
    def run(content, *options):
        path = tmp_path / "my script.pine"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("pine", "check", path, *options)

    return run


def test_64_plots_are_reported_and_pass(check):
    outcome = check(HEAD + "plot(close)\n" * 64)
    assert outcome.status == 0
    assert ["plots", "64/64", "full"] in [line.split() for line in outcome.out.splitlines()]


def test_the_65th_plot_fails_and_is_named(check):
    script = HEAD + "plot(close)\n" * 65
    assert "my script.pine:67: error: 65 plot counts" in check(script).out
    outcome = check(script, "--json")
    assert (outcome.status, outcome.json["passed"]) == (1, False)
    assert {"name": "plots", "used": 65, "limit": 64} in outcome.json["budgets"]
    assert [(each["line"], each["rule"]) for each in outcome.json["findings"]] == [(67, "plots")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_how_a_file_was_saved_changes_nothing(check, encoding, ending):
    script = HEAD + "a = 1 +\n  2\nif a > 1\n    plot(a)\n"
    saved = script.replace("\n", ending).encode(encoding)
    assert check(saved, "--json").json == check(script, "--json").json


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a Pine script"),
        ("time,open,high,low,close\n1,2,3,4,5\n", "not a Pine script"),
        (bytes(range(256)) * 40, "not a Pine script"),
        ('//@version=4\nstudy("old")\n', "Pine v4"),
        (HEAD + "//" + "x" * 5_000_000, "over the 5 MB"),
        (HEAD + "a = " + "(" * 2_000 + "1" + ")" * 2_000, "nested too deeply"),
    ],
    ids=["empty", "csv", "binary", "old", "huge", "deep"],
)
def test_other_files_are_refused(check, content, cause):
    outcome = check(content)
    assert outcome.status == 2
    assert "my script.pine" in outcome.err
    assert cause in outcome.err


def test_a_missing_file_is_bad_input(cli, tmp_path):
    assert cli("pine", "check", tmp_path / "none.pine").status == 2


@pytest.mark.parametrize("schema", ["default", "price"])
@pytest.mark.parametrize("tf", ["1H", "6H", "1D"])
def test_the_built_in_schemas_are_clean_pine(schema, tf):
    features = pine_features(load_schema(schema), Timeframe.parse(tf))
    assert check_script(HEAD + features.text).findings == ()


def test_a_notebook_shows_budgets_and_findings(tmp_path):
    (tmp_path / "a.pine").write_text(HEAD + "plot(close)\n" * 65, encoding="utf-8")
    html = check_pine(tmp_path / "a.pine")._repr_html_()
    assert "<td>price_history_bars" in html
    assert "65 plot counts" in html
