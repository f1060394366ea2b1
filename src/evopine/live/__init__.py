"""Promotion, refresh, the live set and its signals."""
