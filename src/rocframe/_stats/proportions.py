"""The textbook intervals for counts of independent rows: of proportions, and by the log method of their ratios."""

from collections.abc import Callable
from typing import Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import HardLabels, hard_labels
from rocframe._metrics.labels import class_counts
from rocframe._metrics.metric import NAME, NO_TEXT, ChosenMetric
from rocframe._metrics.table import Request
from rocframe._stats.inference import Inference, normal_quantile

Ends = Callable[[pl.Expr, pl.Expr, float], list[pl.Expr]]
"""From a proportion, its number of trials and the share in each tail."""


def covers(metric: ChosenMetric) -> bool:
    return metric.entry.trials is not None or metric.entry.log_variance is not None


def wilson(p: pl.Expr, n: pl.Expr, tail: float) -> list[pl.Expr]:
    z = normal_quantile(1 - tail)
    centre, margin = p + z**2 / (2 * n), z * (p * (1 - p) / n + z**2 / (4 * n**2)).sqrt()
    return [(centre + sign * margin) / (1 + z**2 / n) for sign in (-1, 1)]


def clopper_pearson(p: pl.Expr, n: pl.Expr, tail: float) -> list[pl.Expr]:
    def quantile(a: pl.Expr, b: pl.Expr, share: float) -> pl.Expr:
        def beta(columns: Any) -> pl.Series:
            from scipy.special import betaincinv

            return pl.Series(betaincinv(*(column.to_numpy() for column in columns), share))

        return pl.map_batches([a, b], beta, pl.Float64, is_elementwise=True)

    hits = (p * n).round()
    return [quantile(hits, n - hits + 1, tail), quantile(hits + 1, n - hits, 1 - tail)]


def _by_logs(counts: pl.LazyFrame, metric: ChosenMetric, tail: float) -> tuple[pl.LazyFrame, list[pl.Expr]]:
    """A ratio of 0 has no logarithm. Its upper end is that of the table with half a row more in each cell."""
    assert metric.entry.log_variance is not None
    ratio, half = metric.formula(), pl.when(pl.col("estimate") == 0).then(0.5).otherwise(0.0)
    padded = counts.with_columns(pl.col("tp", "fp", "fn", "tn", "uncleared") + half, pl.col("P", "N") + 2 * half)
    error = metric.entry.log_variance.clip(0).sqrt()
    ends = [ratio * (sign * normal_quantile(1 - tail) * error).exp() for sign in (-1, 1)]
    return padded.with_columns(interval=pl.lit("log"), se=ratio * error), ends


def _intervals(sample: Sample, labels: HardLabels, metric: ChosenMetric, ends: Ends, tail: float) -> pl.LazyFrame:
    counts, entry, estimate = class_counts(sample, labels), metric.entry, pl.col("estimate")
    own = {"estimate": metric.formula()} | ({} if entry.trials is None else {"trials": entry.trials})
    if entry.per_class:
        sheet = counts.with_columns(positive="label", **own)
    else:
        sheet = counts.group_by("group").agg(**own).with_columns(positive=NO_TEXT)
    if entry.trials is None:
        sheet, (lower, upper) = _by_logs(sheet, metric, tail)
    else:
        sheet = sheet.with_columns(interval=NO_TEXT, se=pl.lit(None, pl.Float64))
        lower, upper = ends(estimate, pl.col("trials"), tail)
    low, high = metric.bounds
    return sheet.filter(estimate.is_finite()).select(
        "positive",
        "interval",
        "se",
        parent="group",
        predictor=pl.lit(labels.predictor),
        negative=NO_TEXT,
        average=NO_TEXT,
        metric=pl.lit(metric.text),
        lower=pl.when(estimate == low).then(low).otherwise(lower),
        upper=pl.when(estimate == high).then(high).otherwise(upper),
    )


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any], ends: Ends
) -> pl.LazyFrame:
    intervals = pl.concat(
        _intervals(sample, labels, one, ends, wanted.tails[0])
        for labels in hard_labels(sample.problem, request.labelling)
        for one in request.metrics
        if covers(one)
    )
    lacking = pl.col("value").is_not_null() & pl.col("lower").is_null() & request.is_model
    why = pl.when(lacking).then(pl.lit("not a proportion of rows; `ci` 'auto' gives an interval"))
    return table.join(intervals, on=NAME, how="left", nulls_equal=True).with_columns(notes(pl.col("note"), why))
