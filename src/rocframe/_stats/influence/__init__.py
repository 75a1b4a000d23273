"""Variances from influence functions. `spreads.spreads` is the entry point.

An observation's influence on a value is the value's derivative by its weight, times that weight. The squares of the
influences add up to the value's variance. Influences are linear, so they can be added up: over the rows of a
cluster, over the classes or folds of an average, and over the two models of a difference.

The modules share these words:

- A source is a single value: the metric of one predictor, class and group.
- A target is a value whose variance is wanted. It is a sum of terms, and a term is a source times a coefficient.
- A unit is what is sampled independently: a row, a cluster, or a case that several models share.
- A stratum is the part of a target that comes from one group, such as a fold.
- A phantom is a made-up unit, such as half a false negative, that gives a perfect result a variance.
- The moments `m0`, `m1`, `m2` and `m4` are the sums of those powers of the influences, so `m0` counts the units.
"""
