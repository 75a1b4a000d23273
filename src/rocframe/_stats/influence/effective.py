"""How many independent rows of equal weight a proportion or a ratio is worth, if weights tell nothing of errors."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import HardLabels, hard_labels
from rocframe._metrics.labels import class_counts, label_formula
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._stats.influence.units import Classes
from rocframe._stats.proportions import OF_NEGATIVES, OF_POSITIVES, evaluated, log_variances

_TRACE = 1e-6
"""A share of each class that is put into its empty cells, so that a row there has a weight to speak of."""
P, N = pl.col("P"), pl.col("N")


def with_typical_weights(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """The classes' counts, with the weight of a `typical_positive` and a `typical_negative`: Σw² / Σw, after Kish."""
    counts = class_counts(sample, labels)
    if not sample.problem.has_weights:
        return counts.with_columns(typical_positive=1.0, typical_negative=1.0)
    rows = sample.afresh(sample.problem.unclustered())
    typical = sample.remember("typical rows", lambda: Classes(rows).typical(labels.code)).drop("weight")
    counts = counts.join(typical.lazy(), on=["group", "code"], how="left", maintain_order="left")
    own = (pl.col("typical") * pl.col("unit")).fill_null(0.0)
    overall = (stable_sum(P * own) / stable_sum(P)).over("group")
    others = (overall * (P + N) - P * own) / N
    return counts.with_columns(
        typical_positive=pl.when(P > 0).then(own).otherwise(overall),
        typical_negative=pl.when(N > 0, others > 0).then(others).otherwise(overall),
    )


def effective_sizes(sample: Sample, request: Request, metric: ChosenMetric) -> pl.DataFrame:
    """By `parent`, `predictor` and `positive`: the effective `rows`, and for a ratio what `log_variances` gives."""
    parts = []
    for labels in hard_labels(sample.problem, request.labelling):
        counts = with_typical_weights(sample, labels).collect().lazy()
        sheet = _of_ratio(counts, metric) if metric.entry.trials is None else _of_proportion(counts, metric)
        parts.append(sheet.with_columns(predictor=pl.lit(labels.predictor)))
    table = pl.concat(parts).join(sample.groups.select("group", "parent"), on="group").sort("group")
    if metric.entry.trials is None:
        return table.drop("group").collect()
    # A mean of k proportions is worth k times the harmonic mean of their sizes.
    rows = pl.len().cast(pl.Float64) ** 2 / stable_sum(1 / pl.col("rows"))
    return table.group_by("parent", "predictor", "positive").agg(rows=rows).collect()


def _of_ratio(counts: pl.LazyFrame, metric: ChosenMetric) -> pl.LazyFrame:
    rows = counts.with_columns(
        pl.col(OF_POSITIVES) / pl.col("typical_positive"), pl.col(OF_NEGATIVES) / pl.col("typical_negative")
    )
    return log_variances(rows, metric).join(evaluated(rows, metric, rows=P + N), on=["group", "positive"])


def _of_proportion(counts: pl.LazyFrame, metric: ChosenMetric) -> pl.LazyFrame:
    """A proportion p of a total weight T has the variance p (1 - p) / n, where n = T / ((1 - p) a + p b), and a and b
    are the typical weights of a success and of a failure. Those differ for precision, if the classes' weights do."""
    assert metric.entry.trials is not None
    trials, share = metric.entry.trials, label_formula(metric)
    if not metric.entry.per_class:
        # Either may be of any class. The rows' number must not move with the errors, or fewer could give a worse end.
        return evaluated(counts, metric, rows=trials**2 / stable_sum(P * pl.col("typical_positive")))
    defined = evaluated(counts, metric, total=trials, p=share).filter(pl.col("total") > 0)
    traced = counts.with_columns(
        pl.col("tp", "fn") + _TRACE * P,
        pl.col("fp", "tn", "uncleared") + _TRACE * N,
        pl.col("P", "N") * (1 + 2 * _TRACE),
    )
    squared = traced.with_columns(
        pl.col(OF_POSITIVES) * pl.col("typical_positive"), pl.col(OF_NEGATIVES) * pl.col("typical_negative")
    )
    on = ["group", "positive"]
    for name, table in (("", traced), ("_squares", squared)):
        sums = {f"successes{name}": share * trials, f"failures{name}": (1 - share) * trials}
        defined = defined.join(evaluated(table, metric, **sums), on=on, nulls_equal=True)
    success, failure = (pl.col(f"{name}_squares") / pl.col(name) for name in ("successes", "failures"))
    success, failure = success.fill_nan(failure), failure.fill_nan(success)
    return defined.select(*on, rows=pl.col("total") / ((1 - pl.col("p")) * success + pl.col("p") * failure))
