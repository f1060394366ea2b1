"""Tags, their models and their trials on disk, and resuming their training."""
