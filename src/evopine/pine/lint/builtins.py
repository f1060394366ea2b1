"""Pine's built-in names, as far as the rules need them."""

from evopine.pine.lint.values import (
    CONST,
    KNOWN_AT_OPEN,
    NEEDS_CLOSE,
    SERIES,
    SIMPLE,
    UNSURE,
    Value,
)


def _names(namespace: str, members: str) -> list[str]:
    return [f"{namespace}.{member}" if namespace else member for member in members.split()]


RESERVED = frozenset(
    _names("", "catch class do ellipse is polygon range return struct text throw try true false")
)
DECLARATIONS = ("indicator", "strategy", "library")

_CALENDAR = "year month weekofyear dayofmonth dayofweek hour minute second"
_TRADE = """commission entry_bar_index entry_comment entry_id entry_price entry_time max_drawdown
    max_drawdown_percent max_runup max_runup_percent profit profit_percent size"""

# The result type of each function: "same" follows the arguments, "" is any other.
_FUNCTIONS = {
    "": {
        "": """alert alertcondition barcolor bgcolor box fill hline indicator label library line
            linefill max_bars_back plot plotarrow plotbar plotcandle plotchar plotshape
            strategy table""",
        "same": "fixnan input nz",
        "int": f"int time time_close timestamp {_CALENDAR}",
        "float": "float",
        "bool": "bool na",
        "string": "string",
        "color": "color",
    },
    "ta": {
        "": """bb change dmi kc macd median mode pivot_point_levels range supertrend valuewhen vwap
            percentile_linear_interpolation percentile_nearest_rank""",
        "float": """alma atr bbw cci cmo cog correlation cum dev ema highest hma kcw linreg lowest max
            mfi min mom percentrank pivothigh pivotlow rci rma roc rsi sar sma stdev stoch swma tr tsi
            variance vwma wma wpr""",
        "int": "barssince highestbars lowestbars",
        "bool": "cross crossover crossunder falling rising",
    },
    "math": {
        "": "round sign",
        "same": "abs max min",
        "int": "ceil floor",
        "float": """acos asin atan avg cos exp log log10 pow random round_to_mintick sin sqrt sum tan
            todegrees toradians""",
    },
    "array": {
        "": """abs avg clear concat copy covariance fill first from get insert last max median min mode
            new new_bool new_box new_color new_float new_int new_label new_line new_linefill new_string
            new_table percentile_linear_interpolation percentile_nearest_rank percentrank pop push range
            remove reverse set shift slice sort sort_indices standardize stdev sum unshift variance""",
        "int": "binary_search binary_search_leftmost binary_search_rightmost indexof lastindexof size",
        "bool": "every includes some",
        "string": "join",
    },
    "matrix": {
        "": """add_col add_row avg col concat copy det diff eigenvalues eigenvectors fill get inv kron
            max median min mode mult new pinv pow remove_col remove_row reshape reverse row set sort
            submatrix sum swap_columns swap_rows trace transpose""",
        "int": "columns elements_count rank rows",
        "bool": """is_antidiagonal is_antisymmetric is_binary is_diagonal is_identity is_square
            is_stochastic is_symmetric is_triangular is_zero""",
    },
    "map": {"": "clear contains copy get keys new put put_all remove size values"},
    "str": {
        "": "split",
        "string": """format format_time lower match repeat replace replace_all substring tostring trim
            upper""",
        "bool": "contains endswith startswith",
        "int": "length pos",
        "float": "tonumber",
    },
    "input": {
        "": "enum",
        "int": "int time",
        "float": "float price source",
        "bool": "bool",
        "color": "color",
        "string": "session string symbol text_area timeframe",
    },
    "request": {
        "": """currency_rate dividends earnings economic financial footprint quandl security
            security_lower_tf seed splits"""
    },
    "strategy": {
        "": "cancel cancel_all close close_all entry exit order",
        "float": "convert_to_account convert_to_symbol default_entry_qty",
    },
    "strategy.opentrades": {"": _TRADE},
    "strategy.closedtrades": {
        "": f"{_TRADE} exit_bar_index exit_comment exit_id exit_price exit_time"
    },
    "color": {"color": "from_gradient new rgb", "float": "b g r t"},
    "timeframe": {"bool": "change", "string": "from_seconds", "int": "in_seconds"},
    "log": {"": "error info warning"},
    "runtime": {"": "error"},
}
FUNCTIONS = {
    name: result
    for namespace, results in _FUNCTIONS.items()
    for result, members in results.items()
    for name in _names(namespace, members)
}
LISTED_FUNCTIONS = frozenset(_FUNCTIONS)
"""The namespaces whose functions are all in ``FUNCTIONS``."""

_COLORS = """aqua black blue fuchsia gray green lime maroon navy olive orange purple red silver teal
    white yellow"""
_BAR_STATES = "isconfirmed isfirst ishistory islast islastconfirmedhistory isnew isrealtime"
_TIMEFRAMES = "isdaily isdwm isintraday isminutes ismonthly isseconds isticks isweekly"
VARIABLES = {
    name: Value(type_, qualifier, timing, name)
    for namespace, members, type_, qualifier, timing in (
        ("", "high low close volume hl2 hlc3 hlcc4 ohlc4 ask bid", "float", SERIES, NEEDS_CLOSE),
        ("", "open", "float", SERIES, KNOWN_AT_OPEN),
        ("", f"time time_close time_tradingday timenow {_CALENDAR}", "int", SERIES, KNOWN_AT_OPEN),
        ("", "bar_index last_bar_index last_bar_time", "int", SERIES, KNOWN_AT_OPEN),
        ("", "true false", "bool", CONST, KNOWN_AT_OPEN),
        ("", "na", "na", CONST, KNOWN_AT_OPEN),
        ("ta", "accdist iii nvi obv pvi pvt tr vwap wad wvad", "float", SERIES, NEEDS_CLOSE),
        ("math", "e phi pi rphi", "float", CONST, KNOWN_AT_OPEN),
        ("color", _COLORS, "color", CONST, KNOWN_AT_OPEN),
        ("barstate", _BAR_STATES, "bool", SERIES, KNOWN_AT_OPEN),
        ("barmerge", "gaps_off gaps_on lookahead_off lookahead_on", "", CONST, KNOWN_AT_OPEN),
        ("timeframe", _TIMEFRAMES, "bool", SIMPLE, KNOWN_AT_OPEN),
        ("timeframe", "period main_period", "string", SIMPLE, KNOWN_AT_OPEN),
        ("timeframe", "multiplier", "int", SIMPLE, KNOWN_AT_OPEN),
        ("syminfo", "mintick mincontract pointvalue", "float", SIMPLE, KNOWN_AT_OPEN),
        ("syminfo", "ticker tickerid prefix currency timezone", "string", SIMPLE, KNOWN_AT_OPEN),
        ("chart", "bg_color fg_color", "color", SIMPLE, KNOWN_AT_OPEN),
        ("strategy", "equity netprofit openprofit position_avg_price", "float", SERIES, UNSURE),
        ("strategy", "position_size", "float", SERIES, UNSURE),
        ("strategy", "closedtrades opentrades wintrades losstrades", "int", SERIES, UNSURE),
    )
    for name in _names(namespace, members)
}
LISTED_VARIABLES = frozenset(
    (
        "",
        *_names("", "ta math color barstate barmerge timeframe array matrix map str input request"),
    )
)
"""The namespaces whose variables are all in ``VARIABLES``."""

NAMESPACES = frozenset(
    _names(
        "",
        """adjustment alert array backadjustment barmerge barstate box chart color currency dayofweek
        display dividends earnings extend font footprint format hline input label line linefill location
        log map math matrix order plot polyline position request runtime scale session
        settlement_as_close shape size splits str strategy syminfo ta table text ticker timeframe
        volume_row xloc yloc""",
    )
)

_SHAPE = "series title {} location color offset text textcolor"
_PLOTS = {
    "plot": (1, "series title color"),
    "plotarrow": (1, "series title colorup colordown"),
    "plotshape": (1, _SHAPE.format("style")),
    "plotchar": (1, _SHAPE.format("char")),
    "plotbar": (4, "open high low close title color"),
    "plotcandle": (4, "open high low close title color wickcolor editable show_last bordercolor"),
    "alertcondition": (1, "condition title message"),
    "bgcolor": (1, ""),
    "barcolor": (1, ""),
    "hline": (0, "price title"),
    "fill": (0, "plot1 plot2 color"),
}
PLOT_COUNTS = {name: count for name, (count, _) in _PLOTS.items()}
"""What a call costs before its colours."""

_ON_ONE_SOURCE = """ema rma rsi hma rci kc kcw sma wma vwma stdev variance dev cci cmo cog mom roc
    change highest lowest highestbars lowestbars rising falling range percentrank linreg median mode
    mfi alma bb bbw"""
PARAMETERS = {
    name: tuple(parameters.split())
    for names, parameters in (
        *(([name], parameters) for name, (_, parameters) in _PLOTS.items()),
        ([*_names("ta", _ON_ONE_SOURCE), "math.sum"], "source length"),
        (_names("ta", "atr wpr"), "length"),
        (["ta.correlation"], "source1 source2 length"),
        (["ta.stoch"], "source high low length"),
        (["ta.macd"], "source fastlen slowlen siglen"),
        (["ta.tsi"], "source short_length long_length"),
        (["ta.dmi"], "diLength adxSmoothing"),
        (["ta.supertrend"], "factor atrPeriod"),
        (["ta.valuewhen"], "condition source occurrence"),
        (_names("array", "get set insert remove"), "id index"),
        (_names("matrix", "get set"), "id row column"),
        (["matrix.new"], "rows columns"),
        ([name for name in FUNCTIONS if name.startswith("array.new")], "size"),
        (
            _names("request", "security security_lower_tf"),
            "symbol timeframe expression gaps lookahead",
        ),
        (["request.seed"], "source symbol expression"),
        (_names("request", "dividends earnings splits"), "ticker field gaps lookahead"),
        (["max_bars_back"], "var num"),
        (DECLARATIONS, "title"),
    )
    for name in names
}
"""The leading parameters of the functions whose arguments some rule reads."""

INT_PARAMETERS = frozenset(
    _names(
        "",
        """length fastlen slowlen siglen short_length long_length diLength adxSmoothing atrPeriod
        occurrence index row column rows columns size""",
    )
)
RECURSIVE = frozenset(_names("ta", "ema rma rsi atr macd tsi dmi supertrend kc kcw"))
"""These keep no window of history."""
SIMPLE_LENGTHS = RECURSIVE | {"ta.hma", "ta.rci", "ta.valuewhen"}
READS_BAR = frozenset(_names("ta", "tr vwma vwap mfi kc kcw"))
"""These read the current bar whatever series they are given."""
TUPLE_SIZES = {"ta.macd": 3, "ta.bb": 3, "ta.kc": 3, "ta.dmi": 3, "ta.supertrend": 2}
LONG_HISTORY = ("open", "high", "low", "close", "time")
