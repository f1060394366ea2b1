"""Each budget is counted as TradingView counts it: full passes, and one more fails."""

import pytest

from evopine.pine.lint.check import check_script

HEAD = '//@version=6\nindicator("t")\n'


def used(body, budget):
    return next(each.used for each in check_script(HEAD + body).budgets if each.name == budget)


def lines(template, count):
    return "\n".join(template.format(n=n) for n in range(count))


def listed(item, count):
    return ", ".join(item.format(n=n) for n in range(count))


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("plot(close)", 1),
        ("plot(close, color = na)", 1),
        ("plot(close, color = color.new(fixed, 50))", 1),
        ("plot(close, color = moving)", 2),
        ('plot(close, "t", moving)', 2),
        ("plot(close, color = input.color(#ff0000))", 2),
        ("plot(close, color = timeframe.in_seconds() > 60 ? fixed : na)", 2),
        ("plot(close, color = color.new(fixed, bar_index))", 2),
        ("c = fixed\nif close > 1\n    c := color.blue\nplot(close, color = c)", 2),
        ("var c = fixed\nplot(close, color = c)\nc := moving", 2),
        ("plotarrow(close, colorup = moving, colordown = moving)", 3),
        ("plotshape(true, color = fixed, textcolor = moving)", 2),
        ('plotchar(true, "t", "x", location.top, moving, 0, "", moving)', 3),
        ("plotbar(open, high, low, close)", 4),
        ("plotbar(open, high, low, close, color = moving)", 5),
        ('plotcandle(open, high, low, close, "t", moving, moving,\n    bordercolor = moving)', 7),
        ("alertcondition(true)\nbgcolor(moving)\nbarcolor(moving)", 3),
        ("fill(plot(high), plot(low), fixed)", 2),
        ("fill(plot(high), plot(low), moving)", 3),
        ("fill(hline(1), hline(2), fixed)\nlabel.new(bar_index, 0)", 0),
        ('// plot(close)\ns = "plot(close)"', 0),
    ],
)
def test_plot_counts(call, count):
    colours = "fixed = color.red\nmoving = close > open ? fixed : color.green\n"
    assert used(colours + call, "plots") == count


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (lines('a{n} = request.security("A", "D", close)', 3), 1),
        (
            "s = 'A'\nrequest.security(s, 'D', low)\nrequest.security(\"A\", 'D', expression = low)",
            1,
        ),
        (lines('request.security("A", "D", close[{n}])', 3), 3),
        ('f(s) => request.security(s, "D", close)', 0),
        ('f(s) => request.security(s, "D", close)\nf("A")\nf("B")\nf("A")', 2),
        (lines('s{n} = input.symbol("A", "{n}")\nrequest.security(s{n}, "D", close)', 2), 2),
        ('for i = 1 to 50\n    request.security("A", "D", close)', 1),
        ('for i = 1 to 50\n    request.security("A", str.tostring(i), close)', 50),
        ('request.economic("US", "GDP")\nrequest.economic("EU", "GDP")', 2),
    ],
)
def test_unique_requests(body, count):
    assert used(body, "requests") == count


def tuples(count):
    """Two requests that share ``count`` elements, one of them through a function."""
    return (
        f"f() => [{listed('close[{n}]', 60)}]\n"
        f'[{listed("a{n}", 60)}] = request.security("A", "D", f())\n'
        f'[{listed("b{n}", count - 60)}] = request.security("B", "D", [{listed("low", count - 60)}])'
    )


@pytest.mark.parametrize(
    ("budget", "limit", "script"),
    [
        ("plots", 64, lambda n: lines("plot(close)", n)),
        ("requests", 40, lambda n: lines('request.security("S{n}", "D", close)', n)),
        ("tuple_elements", 127, tuples),
        ("variables", 1_000, lambda n: lines("a{n} = 1", n)),
        ("variables", 1_000, lambda n: "b = 1\nif true\n" + lines("    a{n} = 1", n)),
        ("array_from_numbers", 4_000, lambda n: f"a = array.from({listed('-0.{n}', n)})"),
        ("array_from_others", 999, lambda n: f"a = array.from({listed(repr('a,b'), n)})"),
        ("collection_elements", 100_000, lambda n: f"N = {n}\na = array.new<float>(N, 0.0)"),
        ("collection_elements", 100_000, lambda n: f"a = matrix.new<float>({n}, 1)"),
        ("string_characters", 40_960, lambda n: f'a = "\\"{"x" * (n - 1)}"'),
        ("string_characters", 40_960, lambda n: f'a = "{"x" * 99}" + "{"x" * (n - 99)}"'),
        ("history_bars", 5_000, lambda n: f"a = volume[{n}]"),
        ("history_bars", 5_000, lambda n: f"f(x, k) => x[2 * k - {n}]\na = f(hl2, {n})"),
        ("history_bars", 5_000, lambda n: f"a = ta.sma(hl2, input.int({n}))"),
        ("history_bars", 5_000, lambda n: f"max_bars_back(hl2, {n})"),
        ("price_history_bars", 10_000, lambda n: f"a = close[{n}]"),
    ],
)
def test_a_full_budget_passes_and_one_more_fails(budget, limit, script):
    assert used(script(limit), budget) == limit
    assert check_script(HEAD + script(limit)).findings == ()
    over = check_script(HEAD + script(limit + 1))
    assert not over.passed
    assert [each.rule for each in over.findings] == [budget]


def test_the_token_estimate_follows_its_stated_method():
    head = 3 * 3 + (3 + 2 * 1)  # indicator ( ) and a string of one character
    call = 7 * 3 + 4 * 2  # a = array . from ( ) and - 0.5 , 1.0
    assert used("a = array.from(-0.5, 1.0) // free", "estimated_tokens") == head + call


@pytest.mark.parametrize(("arrays", "passed"), [(3, True), (5, False)])
def test_12_000_weights_fit_and_20_000_do_not(arrays, passed):
    body = lines(f"w{{n}} = array.from({listed('-0.123456789', 4_000)})", arrays)
    assert check_script(HEAD + body).passed is passed


def test_a_hopelessly_long_script_fails_on_its_size_alone():
    result = check_script(HEAD + f'a = undeclared + "{"x" * 500_000}"')
    assert not result.passed
    assert [each.rule for each in result.findings] == ["too_complex", "estimated_tokens"]
