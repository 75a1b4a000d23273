"""From a value and its variance to the ends of its interval. Every formula for an interval ends here.

A method finds a variance, the metric's bounds give the scale, and one of these functions gives the two ends.
"""

from math import isfinite

import polars as pl

from rocframe._stats.inference import normal_quantile

Ends = tuple[pl.Expr, pl.Expr]
Bounds = tuple[float, float]


def named(ends: Ends) -> dict[str, pl.Expr]:
    return {"lower": ends[0], "upper": ends[1]}


def student_quantile(degrees: pl.Expr, share: float) -> pl.Expr:
    """Return the quantile of Student's t, or null where there are no degrees of freedom."""

    def quantile(column: pl.Series) -> pl.Series:
        from scipy.special import stdtrit

        return pl.Series(stdtrit(column.to_numpy(), share), nan_to_null=True)

    return degrees.cast(pl.Float64).map_batches(quantile, pl.Float64, is_elementwise=True)


def symmetric(value: pl.Expr, margin: pl.Expr, bounds: Bounds | Ends) -> Ends:
    """The value plus or minus a margin, cut off at the bounds."""
    return (value - margin).clip(*bounds), (value + margin).clip(*bounds)


def on_open_scale(value: pl.Expr, margin: pl.Expr, bounds: Bounds) -> Ends:
    """Return an interval that is symmetric on an unbounded scale.

    The scale is the logit between two bounds, or the logarithm of the distance from a single bound. The margin is
    carried there by the delta method. A value at a bound has no place on that scale, and gets nulls.
    """
    low, high = bounds
    above, below = value - low, high - value

    def end(sign: int) -> pl.Expr:
        if isfinite(low) and isfinite(high):
            odds_against = below / above * (-sign * margin * (high - low) / (above * below)).exp()
            return low + (high - low) / (1 + odds_against)
        if isfinite(low):
            return low + above * (sign * margin / above).exp()
        return high - below * (-sign * margin / below).exp() if isfinite(high) else value + sign * margin

    inside = (above > 0) & (below > 0)
    return pl.when(inside).then(end(-1)), pl.when(inside).then(end(1))


def wilson(p: pl.Expr, n: pl.Expr, tail: float, variance: pl.Expr | None = None) -> Ends:
    """Return the score interval of Wilson (1927) for a proportion p of n rows.

    The interval holds each q for which (q - p)² ≤ z² (q (1 - q) / n + excess). The excess is the part of `variance`
    beyond p (1 - p) / n. It is usual to divide n by the ratio of those two variances instead. But then, with a few
    heavy errors, the lower end could fall when a light error is put right.
    """
    z2 = normal_quantile(1 - tail) ** 2
    excess = 0.0 if variance is None else (variance - p * (1 - p) / n).clip(0)
    scale = 1 + z2 / n
    centre = p + z2 / (2 * n)
    margin = (z2 * (p * (1 - p) / n + z2 / (4 * n**2) + scale * excess)).sqrt()
    lower, upper = symmetric(centre / scale, margin / scale, (0, 1))
    return pl.when(p <= 0).then(0.0).otherwise(lower), pl.when(p >= 1).then(1.0).otherwise(upper)


def wilson_in_design(p: pl.Expr, n: pl.Expr, squares: pl.Expr, units: pl.Expr, tail: float) -> Ends:
    """Return Wilson's interval for a proportion p of weighted or clustered rows.

    n is the effective number of rows, `units` is the number of units that hold them, and `squares` is the sum of the
    units' squared influences on p.
    """
    widening, unbiased = few_units(n, units, tail)
    lower, upper = wilson(p, n / widening, tail, squares * widening * unbiased)
    return pl.when(widening.is_not_null()).then(lower), pl.when(widening.is_not_null()).then(upper)


def few_units(n: pl.Expr, units: pl.Expr, tail: float) -> tuple[pl.Expr, pl.Expr]:
    """Return two factors for a variance that is estimated from fewer units than rows.

    The first allows for Student's t, and the second for the bias of the variance. Each is relative to the factor for n
    independent rows, as in Korn and Graubard (1998). So both are 1 if every row is a unit, and the interval is then the
    textbook's.
    """
    few, row_count = units < n * (1 - 1e-9), pl.max_horizontal(n, units)
    quantiles = student_quantile(units - 1, 1 - tail) / student_quantile(row_count - 1, 1 - tail)
    return (
        pl.when(few).then(quantiles**2).otherwise(1.0),
        pl.when(few).then(units / (units - 1) * (n - 1) / n).otherwise(1.0),
    )


def spanning(ends: Ends, other: Ends) -> Ends:
    """Widen an interval so that it holds another. An end of the first interval that is null stays null."""
    lower, upper = pl.min_horizontal(ends[0], other[0]), pl.max_horizontal(ends[1], other[1])
    return pl.when(ends[0].is_not_null()).then(lower), pl.when(ends[1].is_not_null()).then(upper)
