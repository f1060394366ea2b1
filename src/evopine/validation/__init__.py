"""Replay, sweep, walk-forward, the statistics and the gate."""
