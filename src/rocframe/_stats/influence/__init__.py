"""Variances from influence functions. `spreads.spreads` is the one way in.

An observation's influence on a value is the value's derivative by its weight, times that weight. The squares of the
influences add up to the value's variance. Influences are linear, so those of a cluster, of an average over classes or
folds, and of a difference between models are sums of those of single rows on single values.

A source is such a single value: that of one predictor, class and group. A target is a sum of sources, each times a
coefficient. A unit is what is sampled independently: a row, a cluster, or a case that several models share.
"""
