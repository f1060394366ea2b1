"""Both phases: values in, models out. It touches no file."""
