"""From a difference and its variance to its statistic, p-value and interval. Most tests end here."""

from math import isfinite

import numpy as np
import polars as pl
from scipy import special

from rocframe._stats.ends import Bounds, Ends, named, student_quantile, symmetric
from rocframe._stats.resampling import Floats
from rocframe._stats.sides import Sides

NO_SPREAD = "the difference has no variance, so it cannot be tested"
_NO_WIDTH = "the difference has no variance, so it has no interval"
_AGREE = "the rows show no difference at all, so the interval allows for a few rows that would"
ROUNDING = 1e-13
difference, variance, fewer = pl.col("difference"), pl.col("variance"), pl.col("fewer")


def as_array(pairs: pl.DataFrame, values: pl.Expr) -> Floats:
    return pairs.with_columns(x=values.cast(pl.Float64))["x"].to_numpy()


def with_arrays(pairs: pl.DataFrame, **columns: Floats) -> pl.DataFrame:
    return pairs.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in columns.items())


def p_of_alternative(sides: Sides, greater: Floats, less: Floats) -> Floats:
    """Return the p-value for the chosen alternative, given the p-values for the two one-sided alternatives."""
    by_alternative: dict[str, Floats] = {
        "greater": greater,
        "less": less,
        "two_sided": np.minimum(1, 2 * np.minimum(greater, less)),
    }
    return by_alternative[sides.comparison.alternative]


def studentized(pairs: pl.DataFrame, sides: Sides, degrees: pl.Expr, lacking: str) -> pl.DataFrame:
    """Test each `difference` by a t test from its `variance`. With infinite degrees of freedom, that is a z test.

    `lacking` is the remark for a pair whose variance is null. The result's `flat` marks a variance that was 0.
    """
    (metric,) = sides.comparison.request.metrics
    low, high = metric.bounds_among(len(sides.sample.problem.task.classes))
    # Models that agree in m rows may yet differ in about 4 of m, and each such row can move the metric by an m-th of
    # its range. So their standard error is taken to be 2 / m of that range, or of the value if the range has no end.
    agree = is_zero(variance.sqrt()) & is_zero(difference) & fewer.is_not_null()
    unseen = 2 * (high - low if isfinite(high - low) else pl.col("size")) / fewer
    pairs = pairs.with_columns(
        agree=agree, flat=is_zero(variance.sqrt()), variance=pl.when(agree).then(unseen**2).otherwise(variance)
    )

    gap, flat = difference - sides.comparison.null, is_zero(variance.sqrt())
    statistic = as_array(
        pairs, pl.when(is_zero(gap), variance.is_not_null()).then(0.0).when(~flat).then(gap / variance.sqrt())
    )
    df = as_array(pairs, degrees.fill_nan(np.inf))
    error = as_array(pairs, pl.when(~flat).then(variance.sqrt()))
    margin = student_quantile(pl.col("df"), sides.comparison.inference.tails[1]) * pl.col("se")
    p = p_of_alternative(sides, special.stdtr(df, -statistic), special.stdtr(df, statistic))
    remark = (
        pl.when(variance.is_null())
        .then(pl.lit(lacking))
        .when(flat, is_zero(gap))
        .then(pl.lit(_NO_WIDTH))
        .when(flat)
        .then(pl.lit(NO_SPREAD))
        .when("agree")
        .then(pl.lit(_AGREE))
    )
    tested = with_arrays(pairs, se=error, df=df, statistic=statistic, p_value=p)
    return tested.with_columns(
        **named(symmetric(difference, margin, _limits(pairs, sides, (low, high)))), remark=remark
    ).drop("agree")


def _limits(pairs: pl.DataFrame, sides: Sides, bounds: Bounds) -> Bounds | Ends:
    """Return the least and the greatest possible difference, for a metric with these bounds."""
    (low, high), (metric,) = bounds, sides.comparison.request.metrics
    # A baseline's AUC is no estimate, so only the model's value can vary.
    if sides.baseline and metric.entry.from_auc and "reference_value" in pairs.columns:
        return low - pl.col("reference_value"), high - pl.col("reference_value")
    return low - high, high - low


def is_zero(amount: pl.Expr) -> pl.Expr:
    """Whether a difference, or its standard error, is no more than the rounding error of values of their `size`."""
    return amount.abs() <= ROUNDING * pl.col("size")
