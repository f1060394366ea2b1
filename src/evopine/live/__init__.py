"""Promotion, the live files and the latest signal."""
