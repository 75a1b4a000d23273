"""The textbook intervals for counts of rows: of proportions, and by the log method of their ratios."""

from collections.abc import Callable
from typing import Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import HardLabels, hard_labels
from rocframe._metrics.labels import class_counts, label_formula
from rocframe._metrics.metric import ANY_SIZE, NAME, NO_TEXT, ChosenMetric
from rocframe._metrics.table import Request
from rocframe._stats.ends import Ends, named, on_open_scale
from rocframe._stats.inference import Inference, normal_quantile

ProportionInterval = Callable[[pl.Expr, pl.Expr, float], Ends]
"""Gives the ends of an interval from a proportion, its number of trials and the share in each tail."""
POSITIVE_COUNTS, NEGATIVE_COUNTS = ("tp", "fn", "P"), ("fp", "tn", "uncleared", "N")
value = pl.col("value")


def covers(metric: ChosenMetric) -> bool:
    return metric.entry.trials is not None or metric.entry.log_variance is not None


def clopper_pearson(p: pl.Expr, n: pl.Expr, tail: float) -> Ends:
    """Return the exact interval of Clopper and Pearson (1934) for a proportion p of n trials.

    With k successes, the ends are quantiles of Beta(k, n - k + 1) and of Beta(k + 1, n - k).
    """

    def quantile(a: pl.Expr, b: pl.Expr, share: float) -> pl.Expr:
        def beta(columns: Any) -> pl.Series:
            from scipy.special import betaincinv

            return pl.Series(betaincinv(*(column.to_numpy() for column in columns), share))

        return pl.map_batches([a, b], beta, pl.Float64, is_elementwise=True)

    successes = (p * n).round()
    lower, upper = quantile(successes, n - successes + 1, tail), quantile(successes + 1, n - successes, 1 - tail)
    return pl.when(p == 0).then(0.0).otherwise(lower), pl.when(p == 1).then(1.0).otherwise(upper)


def evaluated(counts: pl.LazyFrame, metric: ChosenMetric, **formulas: pl.Expr) -> pl.LazyFrame:
    """Evaluate formulas on `class_counts`, for each `group` and `positive` class.

    A metric of all classes gets one row for each group, with a null `positive`.
    """
    if metric.entry.per_class:
        return counts.select("group", positive="label", **formulas)
    return counts.group_by("group").agg(**formulas).select("group", NO_TEXT.alias("positive"), *formulas)


def log_variances(counts: pl.LazyFrame, metric: ChosenMetric) -> pl.LazyFrame:
    """Return the `centre` of each ratio's interval, and the `log_variance`, which is the variance of its logarithm.

    A ratio of 0 has no logarithm, so both come from the table with half a row added to each cell.
    """
    assert metric.entry.log_variance is not None
    half = pl.when(metric.formula() == 0).then(0.5).otherwise(0.0)
    padded = counts.with_columns(pl.col("tp", "fp", "fn", "tn", "uncleared") + half, pl.col("P", "N") + 2 * half)
    return evaluated(padded, metric, centre=metric.formula(), log_variance=metric.entry.log_variance.clip(0))


def log_interval(log_variance: pl.Expr, tail: float) -> dict[str, pl.Expr]:
    """Return the log method's interval for a ratio, centre × exp(± z √log_variance), and its standard error.

    The expressions read the columns `value` and `centre`. A value of 0 has a lower end of 0.
    """
    error = pl.col("centre") * log_variance.sqrt()
    lower, upper = on_open_scale(pl.col("centre"), normal_quantile(1 - tail) * error, ANY_SIZE)
    return {
        "lower": pl.when((value == 0) & upper.is_not_null()).then(0.0).otherwise(lower),
        "upper": upper,
        "se": error,
    }


def _intervals(
    sample: Sample, labels: HardLabels, metric: ChosenMetric, ends: ProportionInterval, tail: float
) -> pl.LazyFrame:
    counts, trials = class_counts(sample, labels), metric.entry.trials
    if trials is None:
        sheet = evaluated(counts, metric, value=label_formula(metric))
        sheet = sheet.join(log_variances(counts, metric), on=["group", "positive"])
        columns = log_interval(pl.col("log_variance"), tail) | {"interval": pl.lit("log")}
    else:
        sheet = evaluated(counts, metric, value=label_formula(metric), trials=trials)
        error = pl.when(value > 0, value < 1).then((value * (1 - value) / pl.col("trials")).sqrt())
        columns = named(ends(value, pl.col("trials"), tail)) | {"se": error, "interval": NO_TEXT}
    names = {"predictor": pl.lit(labels.predictor), "negative": NO_TEXT, "average": NO_TEXT}
    return sheet.filter(value.is_finite()).select(
        "positive", parent="group", metric=pl.lit(metric.text), **names, **columns
    )


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any], ends: ProportionInterval
) -> pl.LazyFrame:
    intervals = pl.concat(
        _intervals(sample, labels, metric, ends, inference.tails[0])
        for labels in hard_labels(sample.problem, request.labelling)
        for metric in filter(covers, request.metrics)
    )
    lacking = value.is_not_null() & pl.col("lower").is_null() & request.is_model
    why = pl.when(lacking).then(pl.lit("not a proportion of rows; `ci` 'auto' gives an interval"))
    return table.join(intervals, on=NAME, how="left", nulls_equal=True).with_columns(notes(pl.col("note"), why))
