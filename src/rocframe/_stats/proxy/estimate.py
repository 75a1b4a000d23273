"""The proxy as a control variate, as in prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023).

Let g be a value by the truth on the labelled rows, and a and b that value by the proxy on all rows and on the labelled
ones. If the labelled rows are a random sample, a - b is 0 on average however wrong the proxy is. So g + λ (a - b)
estimates the same quantity as g. λ is Cov(g, b) / Var(b), clipped to [0, 1], which minimises the variance.

The three values are groups of one sample, whose rows share their units. So every variance is that of a sum of values.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import NAME, ChosenMetric
from rocframe._metrics.table import Request, values
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Regression
from rocframe._stats.ends import named, on_open_scale, student_quantile
from rocframe._stats.inference import Inference
from rocframe._stats.influence.spreads import spreads
from rocframe._stats.influence.t_interval import degrees_of_freedom, fewest_degrees
from rocframe._stats.proxy.labels import coded_by, is_labelled, refuse_picked_labels, usable_rows

_UNSEEN = 2
"""The labelled rows may by chance make the proxy look too good. So the variance allows for this many further
disagreements, each of which adds the square of a large influence."""
target, sign, value, variance, tuning = map(pl.col, ["target", "sign", "value", "variance", "tuning"])


def _versions(sample: Sample) -> Sample:
    """Return one sample that holds three versions of each group: first those for g, then for b, and then for a."""
    refuse_picked_labels(sample)
    problem, rows, count = sample.problem, usable_rows(sample), sample.groups.collect().height
    versions = [(rows.filter(is_labelled), "truth"), (rows.filter(is_labelled), "proxy"), (rows, "proxy")]
    stacked = pl.concat(
        version_rows.with_columns(pl.col("group") + i * count, **coded_by(role, problem))
        for i, (version_rows, role) in enumerate(versions)
    )
    groups = pl.concat(
        sample.groups.with_columns(pl.col("group", "parent") + i * count, origin="group") for i in range(len(versions))
    )
    unit = problem.cluster if problem.unit else Column("row", pl.Int64(), pl.col("cluster"), role="cluster")
    return Prepared(Source.of(stacked), replace(problem, cluster=unit), groups.collect().lazy(), sample)


def corrections(sample: Sample, request: Request, metric: ChosenMetric, targets: pl.DataFrame) -> pl.DataFrame:
    """Return the proxy's correction for each of the `targets` whose variance it lowers.

    The columns are the `shift` λ (a - b), the new `variance` with its `degrees` of freedom, and the `gain`, which is
    the factor by which the variance has fallen.
    """
    versions, count = sample.remember("versions", partial(_versions, sample)), sample.groups.collect().height
    request = replace(request, metrics=(metric,))
    targets = targets.select(target.cast(pl.Int64), *NAME, sign.cast(pl.Float64))
    g, b, a = (targets.with_columns(pl.col("parent") + i * count) for i in range(3))

    def spread(*terms: pl.DataFrame) -> pl.DataFrame:
        return spreads(versions, request, metric, pl.concat(terms), phantoms=False)

    def scaled(terms: pl.DataFrame, factor: pl.Expr) -> pl.DataFrame:
        return terms.join(found, on="target").select(target, *NAME, sign * factor)

    proxy_values = pl.concat([a, b.with_columns(-sign)]).join(
        values(versions, request).collect(), on=NAME, how="left", nulls_equal=True
    )
    found = proxy_values.group_by(target).agg(gap=pl.when(~value.has_nulls()).then((sign * value).sum())).drop_nulls()
    found = found.join(_over_other_classes(versions, metric, a, count), on="target", how="anti")
    if found.is_empty():
        return pl.DataFrame(schema={"target": pl.Int64} | dict.fromkeys(_FOUND, pl.Float64))
    unscaled = pl.lit(1.0)
    truth_spread = spread(scaled(g, unscaled)).select(
        target,
        alone=variance,
        degrees=degrees_of_freedom(fewest_degrees(metric)) if metric.entry.long_tailed else "degrees",
        large=pl.col("m4") / pl.col("m2"),
    )
    proxy_spread = spread(scaled(b, unscaled)).select(target, proxy_variance=variance)
    difference_spread = spread(scaled(g, unscaled), scaled(b, -unscaled)).select(target, apart=variance)
    found = found.join(truth_spread, on="target").join(proxy_spread, on="target").join(difference_spread, on="target")
    # Cov(g, b) = (Var(g) + Var(b) - Var(g - b)) / 2.
    covariance = (pl.col("alone") + pl.col("proxy_variance") - pl.col("apart")) / 2
    found = found.with_columns(tuning=(covariance / pl.col("proxy_variance")).fill_nan(0.0).clip(0, 1).fill_null(0.0))
    joint = spread(scaled(g, unscaled), scaled(a, tuning), scaled(b, -tuning)).select(target, variance)
    found = found.join(joint, on="target").with_columns(variance + _UNSEEN * tuning**2 * pl.col("large"))
    surer = found.filter(tuning > 0, variance < pl.col("alone") * (1 - 1e-9))
    return surer.with_columns(shift=tuning * pl.col("gap"), gain=pl.col("alone") / variance).select(target, *_FOUND)


_FOUND = ("shift", "variance", "degrees", "gain")


def _over_other_classes(versions: Sample, metric: ChosenMetric, a: pl.DataFrame, count: int) -> pl.DataFrame:
    """Find the targets that average over classes of which the labelled rows lack one.

    For those, a and b average over different classes, so a - b need not be 0 on average.
    """
    if isinstance(versions.problem.task, Regression) or not (metric.entry.per_class or metric.entry.over_classes):
        return a.clear()
    present = versions.totals(lambda rows: rows, ["group", "code"]).group_by("group").len().collect()
    lacking = present.join(present.with_columns(pl.col("group") + count), on="group").filter(
        pl.col("len") != pl.col("len_right"), pl.col("group") >= 2 * count
    )
    return a.filter(pl.col("positive").is_null(), pl.col("parent").is_in(lacking["group"].implode()))


def with_proxy(table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any] | None) -> pl.LazyFrame:
    """Correct the values and intervals of a table by the proxy, and add each value's `gain`.

    Where the proxy tells nothing, or would carry a value to a bound, the value and its interval stay as they are.
    """
    rows, parts = table.collect().with_row_index("target").cast({"target": pl.Int64}), []
    sample.remember("versions", partial(_versions, sample))
    for metric in request.metrics:
        metric_rows = rows.filter(metric=metric.text)
        targets = metric_rows.filter(value.is_not_null(), request.is_model, metric.entry.is_estimate)
        found = corrections(sample, replace(request, baselines=()), metric, targets.with_columns(sign=1))
        corrected = targets.join(found, on="target").with_columns(value + pl.col("shift"))
        corrected = corrected.filter(value.is_between(*metric.bounds, closed="none"))
        if inference:
            margin = student_quantile(pl.col("degrees"), inference.tails[1]) * variance.sqrt()
            ends = named(on_open_scale(value, margin, metric.bounds))
            corrected = corrected.with_columns(**ends, se=variance.sqrt(), df="degrees", interval=pl.lit("proxy"))
        unchanged = metric_rows.join(corrected, on="target", how="anti")
        is_estimated = value.is_not_null() & request.is_model & metric.entry.is_estimate
        parts += [corrected.select(*rows.columns, "gain"), unchanged.with_columns(gain=pl.when(is_estimated).then(1.0))]
    return pl.concat(parts).drop("target").lazy()
