"""The t interval of a value, from the variance and the moments of its influences."""

from math import isfinite, log
from typing import Any

import polars as pl

from rocframe._metrics.metric import ChosenMetric
from rocframe._stats.ends import named, on_open_scale, spanning, student_quantile, wilson
from rocframe._stats.inference import Inference

TOO_FEW = "too few rows or clusters for a variance"
FLAT = 1e-10
"""A standard error below this share of its value is only rounding error."""
LONG_TAIL = 2
"""The fewest degrees of freedom for a variance that a single row may dominate."""
SMALL_CLASS = 20
"""Up to this many rows in the smaller class, no ranking gets a surer interval than a perfect ranking would."""

value, error = pl.col("value"), pl.col("variance").sqrt()
m0, m2, m4 = (pl.col(f"m{k}") for k in (0, 2, 4))
lower, upper = pl.col("lower"), pl.col("upper")
is_near_a_bound = error > 0.1 * pl.min_horizontal(value.abs(), 1 - value.abs())
"""Whether a few rows keep a value from 0, 1 or -1. Those are all the bounds of the AUC, Gini and the C index."""


def degrees_of_freedom(fewest: float | pl.Expr) -> pl.Expr:
    """Return the degrees of freedom of a variance: the number of units less one, or fewer if the tails are heavy.

    Where a few large influences make up the variance, the degrees are m2² / (m4 - m2² / m0), but at least `fewest`.
    That is half of the degrees of Satterthwaite (1946), since a sample mostly shows less of a long tail than there is.
    """
    half_satterthwaite = (m2**2 / (m4 - m2**2 / m0)).fill_nan(None)
    return pl.min_horizontal("degrees", pl.when(half_satterthwaite > 0).then(half_satterthwaite.clip(fewest)))


def fewest_degrees(metric: ChosenMetric) -> int:
    """Return the floor for a metric's degrees of freedom.

    A few large influences are normal for a good result, so the floor is usually high. They suggest a long tail only
    where errors have no bound, and somewhat in a partial area, which rests on the few rows beyond its cut-off.
    """
    if metric.entry.long_tailed:
        return LONG_TAIL
    return 6 if metric.entry.beyond else 20


def t_intervals(table: pl.DataFrame, metric: ChosenMetric, inference: Inference[Any]) -> pl.DataFrame:
    """Return the interval of each `target`, as `with_t_interval` gives it."""
    intervals = with_t_interval(table.lazy(), metric, inference).select("target", "lower", "upper", "df", "se", "why")
    return intervals.collect(engine="in-memory")


def with_t_interval(table: pl.LazyFrame, metric: ChosenMetric, inference: Inference[Any]) -> pl.LazyFrame:
    """Add a t interval on the logit or log scale that the metric's bounds suggest, or `why` there is none.

    The table holds each `value`, and the columns that `spreads` gives. For a share of pairs it also holds `fewer`, the
    size of the smaller class, at least where the value `is_near_a_bound`.
    """
    (low, high), tail = metric.bounds, inference.tails[0]
    steps = table.with_columns(error=pl.col("variance").sqrt(), df=degrees_of_freedom(fewest_degrees(metric)))
    steps = steps.with_columns(margin=student_quantile(pl.col("df"), inference.tails[1]) * pl.col("error"))
    steps = steps.with_columns(**named(on_open_scale(value, pl.col("margin"), metric.bounds)))
    if metric.entry.counts_pairs:
        steps = _no_surer_than_few_rows(steps, low, high, tail)
    # A value at a bound has no place on the logit or log scale. A sample without an error may hide up to -ln(tail)
    # expected errors. So the other end lies as far away as that many errors would move the value, each by √(m4 / m2),
    # which is the size of the largest influences.
    reach = -log(tail) * (m4 / m2).sqrt()
    if isfinite(span := high - low):
        reach = span * (1 - (-reach / span).exp())
    steps = steps.with_columns(
        reach=reach,
        is_least=value - low <= 1e-12,
        is_most=high - value <= 1e-12,
        has_variance=pl.col("error") > FLAT * value.abs(),
    )
    reach, is_least, is_most, has_variance = map(pl.col, ["reach", "is_least", "is_most", "has_variance"])
    columns = {
        "lower": pl.when(is_least).then(value).when(is_most).then(value - reach).otherwise(lower),
        "upper": pl.when(is_most).then(value).when(is_least).then(value + reach).otherwise(upper),
        "df": pl.col("df"),
    }
    stated = {name: pl.when(has_variance).then(column) for name, column in columns.items()}
    why = pl.when(pl.col("error").is_null()).then(pl.lit(TOO_FEW))
    # A standard error of 0 is stated too, since a meta-analysis must tell it from one that is unknown.
    se = pl.when(~has_variance).then(0.0).otherwise("error")
    return steps.with_columns(**stated, se=se, why=why.when(~has_variance).then(pl.lit("the rows show no variance")))


def _no_surer_than_few_rows(table: pl.LazyFrame, low: float, high: float, tail: float) -> pl.LazyFrame:
    """Widen the interval of a share of pairs, for what a small class of m rows cannot show.

    Such rows may all be ranked almost perfectly by chance, and then show almost no variance. So the share is taken to
    be no surer than one of m² independent pairs. The rows may also lack a rare kind of case that the score misses
    outright. So the interval reaches the end that a perfect ranking gets: the exact end of m in m, tail^(1/m). For a
    large class that would be several times as wide as most scores need, so m² / `SMALL_CLASS` takes the place of m once
    it is greater.
    """
    fewer = pl.col("fewer")
    trials = pl.max_horizontal(fewer, fewer**2 / SMALL_CLASS)
    table = table.with_columns(share=(value - low) / (high - low), pairs=fewer**2, surest=tail ** (1 / trials))
    least, most = wilson(pl.col("share"), pl.col("pairs"), tail)
    shares = pl.min_horizontal(least, "surest"), pl.max_horizontal(most, 1 - pl.col("surest"))
    least, most = (pl.when(fewer.is_not_null()).then(low + (high - low) * share) for share in shares)
    return table.with_columns(**named(spanning((lower, upper), (least, most))))
