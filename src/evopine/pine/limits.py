"""The limits of TradingView that both the writer of features and the linter must know."""

MAX_HISTORY_BARS = 5_000
"""How far back a script may look."""

MAX_TUPLE_ELEMENTS = 127
"""How many values all the requests of a script may return together."""
