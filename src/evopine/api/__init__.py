"""The public functions. Each loads, calls the stages and saves."""
