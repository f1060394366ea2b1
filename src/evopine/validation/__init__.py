"""Replay, sweep, walk-forward, statistics and the decision."""
