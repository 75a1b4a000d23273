"""The catalog of metrics, their formulas by family, averages and baselines."""
