"""The broker, costs, signals, metrics, folds and benchmarks. It knows nothing of networks."""
