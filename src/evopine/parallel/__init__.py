"""Threads, local worker processes and Dask."""
