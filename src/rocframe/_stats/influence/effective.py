"""Effective sample sizes of proportions and ratios.

The effective size is the number of independent rows of equal weight that would give the same variance, if a row's
weight tells nothing about whether the row is an error.
"""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import HardLabels, hard_labels
from rocframe._metrics.labels import class_counts, label_formula
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._stats.influence.units import Classes
from rocframe._stats.proportions import NEGATIVE_COUNTS, POSITIVE_COUNTS, evaluated, log_variances

_TRACE = 1e-6
"""The share of each class that is added to its confusion cells, so that an empty cell has a typical weight too."""
P, N = pl.col("P"), pl.col("N")


def with_typical_weights(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """Return each class's counts, with the weight of a `typical_positive` and of a `typical_negative`.

    A typical weight is Σw² / Σw, so the total weight divided by it is the effective size of Kish (1965).
    """
    counts = class_counts(sample, labels)
    if not sample.problem.has_weights:
        return counts.with_columns(typical_positive=1.0, typical_negative=1.0)
    rows = sample.with_empty_cache(sample.problem.unclustered())
    typical = sample.remember("typical rows", lambda: Classes(rows).typical(labels.code)).drop("weight")
    counts = counts.join(typical.lazy(), on=["group", "code"], how="left", maintain_order="left")
    in_class = (pl.col("typical") * pl.col("unit")).fill_null(0.0)
    overall = (stable_sum(P * in_class) / stable_sum(P)).over("group")
    in_other_classes = (overall * (P + N) - P * in_class) / N
    return counts.with_columns(
        typical_positive=pl.when(P > 0).then(in_class).otherwise(overall),
        typical_negative=pl.when(N > 0, in_other_classes > 0).then(in_other_classes).otherwise(overall),
    )


def effective_sizes(sample: Sample, request: Request, metric: ChosenMetric) -> pl.DataFrame:
    """Return the effective number of `rows` of a metric, by `parent`, `predictor` and `positive`.

    A ratio also gets the `centre` and `log_variance` of its interval.
    """
    parts = []
    for labels in hard_labels(sample.problem, request.labelling):
        counts = with_typical_weights(sample, labels).collect().lazy()
        sheet = _ratio_sizes(counts, metric) if metric.entry.trials is None else _proportion_sizes(counts, metric)
        parts.append(sheet.with_columns(predictor=pl.lit(labels.predictor)))
    table = pl.concat(parts).join(sample.groups.select("group", "parent"), on="group").sort("group")
    if metric.entry.trials is None:
        return table.drop("group").collect()
    # A mean of k proportions is worth k times the harmonic mean of their sizes.
    rows = pl.len().cast(pl.Float64) ** 2 / stable_sum(1 / pl.col("rows"))
    return table.group_by("parent", "predictor", "positive").agg(rows=rows).collect()


def _ratio_sizes(counts: pl.LazyFrame, metric: ChosenMetric) -> pl.LazyFrame:
    """Scale a ratio's counts to effective rows, and return their number with the ratio's log variance."""
    rows = counts.with_columns(
        pl.col(POSITIVE_COUNTS) / pl.col("typical_positive"), pl.col(NEGATIVE_COUNTS) / pl.col("typical_negative")
    )
    return log_variances(rows, metric).join(evaluated(rows, metric, rows=P + N), on=["group", "positive"])


def _proportion_sizes(counts: pl.LazyFrame, metric: ChosenMetric) -> pl.LazyFrame:
    """Return the effective number of rows n of a proportion p, whose variance is then p (1 - p) / n.

    With a total weight T, n = T / ((1 - p) a + p b), where a and b are the typical weights of a success and of a
    failure. For precision, a and b differ if the classes' weights differ.
    """
    assert metric.entry.trials is not None
    trials, share = metric.entry.trials, label_formula(metric)
    if not metric.entry.per_class:
        # A success or a failure may be of any class. The effective size must not depend on the errors, or fewer errors
        # could give a worse lower end.
        return evaluated(counts, metric, rows=trials**2 / stable_sum(P * pl.col("typical_positive")))
    defined = evaluated(counts, metric, total=trials, p=share).filter(pl.col("total") > 0)
    traced = counts.with_columns(
        pl.col("tp", "fn") + _TRACE * P,
        pl.col("fp", "tn", "uncleared") + _TRACE * N,
        pl.col("P", "N") * (1 + 2 * _TRACE),
    )
    squared = traced.with_columns(
        pl.col(POSITIVE_COUNTS) * pl.col("typical_positive"), pl.col(NEGATIVE_COUNTS) * pl.col("typical_negative")
    )
    on = ["group", "positive"]
    for name, table in (("", traced), ("_squares", squared)):
        sums = {f"successes{name}": share * trials, f"failures{name}": (1 - share) * trials}
        defined = defined.join(evaluated(table, metric, **sums), on=on, nulls_equal=True)
    success, failure = (pl.col(f"{name}_squares") / pl.col(name) for name in ("successes", "failures"))
    success, failure = success.fill_nan(failure), failure.fill_nan(success)
    return defined.select(*on, rows=pl.col("total") / ((1 - pl.col("p")) * success + pl.col("p") * failure))
