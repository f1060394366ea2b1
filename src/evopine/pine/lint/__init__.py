"""A linter for Pine v5 and v6: TradingView's limits, look-ahead and compile errors."""
