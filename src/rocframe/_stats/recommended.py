"""`ci="auto"`: for each value, the interval that holds its level in the design."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.metric import NAME, ChosenMetric, is_kind
from rocframe._metrics.table import Request, is_smooth
from rocframe._problem.problem import Problem
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats import proportions
from rocframe._stats.inference import Inference, completed, designs_of
from rocframe._stats.proportions import wilson

if TYPE_CHECKING:
    from rocframe._stats.intervals import IntervalMethod

Methods = Mapping[str, "IntervalMethod"]

_BIASED = "no interval holds its level, since noise alone raises this metric"
FEWEST = {"bootstrap": 4, "influence": 6}
"""The rows beyond a cut-off that each method needs."""
EXTREME = "no interval holds its level with fewer than {} rows on one side of the cut-off"


def is_resampled(metric: ChosenMetric) -> bool:
    return metric.tuned or not (is_smooth(metric) or metric.entry.biased)


def recommend(metric: ChosenMetric, average: str | None, problem: Problem) -> str | None:
    if metric.entry.biased:
        return "wald" if is_fitted(metric) and average is None and not problem.parts else None
    if is_resampled(metric):
        return "bootstrap"
    if average is None and not designs_of(problem):
        if proportions.covers(metric):
            return "wilson"
        if is_fitted(metric):
            return "wald"
    return "influence"


def _kinds(problem: Problem, request: Request) -> dict[str | None, list[tuple[ChosenMetric, str | None]]]:
    """The metrics and averages that get each method."""
    kinds: dict[str | None, list[tuple[ChosenMetric, str | None]]] = {}
    for one in (one for one in request.metrics if not one.entry.is_count):
        for average in (None, *(request.averages if one.entry.per_class else ())):
            kinds.setdefault(recommend(one, average, problem), []).append((one, average))
    return kinds


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any], methods: Methods
) -> pl.LazyFrame:
    rows, open_ = table.collect(), pl.col("value").is_not_null() & request.is_model
    parts = [rows.filter(~open_)]

    def by(name: str, own: pl.DataFrame) -> pl.DataFrame:
        # Only the bootstrap costs more with each metric. The others reuse sums that were made for the whole request.
        asked = replace(request, metrics=tuple(one for one in request.metrics if one.text in own["metric"]))
        found = methods[name].formula(own.lazy(), sample, request if name == "influence" else asked, wanted)
        return completed(found, name).select(*rows.columns, *INTERVAL_COLUMNS).collect()

    for name, kinds in _kinds(sample.problem, request).items():
        own = rows.filter(open_, pl.any_horizontal(is_kind(*kind) for kind in kinds))
        if own.is_empty():
            continue
        if name is None:
            parts.append(own.with_columns(notes(pl.col("note"), pl.lit(_BIASED))))
            continue
        parts.append(by(name, own))
        if name == "bootstrap":
            parts[-1] = _past_the_draws(parts[-1], sample, request, wanted)
        if name in FEWEST:
            parts[-1] = _unless_extreme(parts[-1], sample, request, FEWEST[name])
    return pl.concat(parts, how="diagonal").lazy()


def _sizes(rows: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """The effective `P` and `N` of each value, in each fold."""
    from rocframe._stats.influence.units import Classes

    by_fold = rows.select(NAME).join(sample.groups.select("group", "parent").collect(), on="parent")
    return Classes(sample.afresh(sample.problem.unclustered())).effective(by_fold)


def _past_the_draws(rows: pl.DataFrame, sample: Sample, request: Request, wanted: Inference[Any]) -> pl.DataFrame:
    """Draws cannot show a miss that the rows lack. So a share whose interval reaches 0 or 1 spans Wilson's too."""
    counts = [
        pl.when(pl.col("metric") == one.text).then(one.entry.share_of(*one.arguments))
        for one in request.metrics
        if one.entry.share_of
    ]
    if not counts:
        return rows
    sizes = _sizes(rows, sample).group_by(NAME).agg(trials=pl.coalesce(counts).sum())
    widened = ((pl.col("lower") < 1e-12) | (pl.col("upper") > 1 - 1e-12)) & (pl.col("trials") > 0)
    low, high = (
        pl.when(widened).then(end.clip(0, 1)) for end in wilson(pl.col("value"), pl.col("trials"), wanted.tails[0])
    )
    joined = rows.join(sizes, on=NAME, nulls_equal=True)
    spans = {"lower": pl.min_horizontal("lower", low), "upper": pl.max_horizontal("upper", high)}
    return joined.with_columns(**spans).drop("trials")


def _unless_extreme(rows: pl.DataFrame, sample: Sample, request: Request, fewest: int) -> pl.DataFrame:
    """No method sees past the most extreme row, so each understates the spread of a cut-off near it."""
    metric = pl.col("metric")
    counts = [
        pl.when(metric == one.text).then(one.entry.beyond(*one.arguments))
        for one in request.metrics
        if one.entry.beyond and one.text in rows["metric"]
    ]
    if not counts:
        return rows
    few = _sizes(rows, sample).group_by(NAME).agg(few=(pl.coalesce(counts).mean() < fewest - 1e-9).fill_null(False))
    # An average is no surer than its classes.
    extreme = pl.col("few") | (
        (pl.col("average").is_not_null()) & pl.col("few").any().over("parent", "predictor", "metric")
    )
    return (
        rows.join(few, on=NAME, nulls_equal=True)
        .with_columns(
            notes(pl.col("note"), pl.when(extreme).then(pl.lit(EXTREME.format(fewest)))),
            pl.when(~extreme).then("lower"),
        )
        .drop("few")
    )
