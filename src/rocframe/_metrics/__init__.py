"""The catalog of metrics, their formulas by kind of input, averages and baselines."""
