"""Holding TradingView's own exports to what a model does on the stored data."""
