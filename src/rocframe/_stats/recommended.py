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
from rocframe._problem.options import series
from rocframe._problem.problem import Problem
from rocframe._stats.inference import CHOSEN_AGAIN, STILL, Inference, designs_of
from rocframe._stats.proportions import LOG_METHOD, wilson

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
        return "wald" if is_fitted(metric) and average is None and not problem.folds else None
    if is_resampled(metric):
        return "bootstrap"
    if average is None and not designs_of(problem):
        if metric.entry.trials is not None:
            return "wilson"
        if metric.entry.log_variance is not None:
            return "log"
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


def title(methods: Methods, problem: Problem, request: Request) -> str:
    """As it follows "by"."""
    # Beside those that rules choose, there may be cut-offs that are given.
    tuned = sorted({turn.on_own_rows for turn in request.labelling.each()})
    every = [replace(one, tuned=own and one.entry.input == "label") for own in tuned for one in request.metrics]
    in_turns = replace(request, metrics=tuple(dict.fromkeys(every)))
    kinds = {name: own for name, own in _kinds(problem, in_turns).items() if name}
    parts = []
    for name, own in kinds.items():
        single = [one.title for one, average in own if average is None and not one.tuned]
        averaged = list(dict.fromkeys(one.title for one, _ in own if one.title not in single and not one.tuned))
        subjects = [*single, *([f"averages of {series(averaged)}"] if averaged else [])]
        if any(one.tuned for one, _ in own):
            parts.append(CHOSEN_AGAIN)
        if not subjects:
            continue
        parts.append(
            (LOG_METHOD if name == "log" else methods[name].title)
            + (f" for {series(subjects)}" if len(kinds) > 1 else "")
        )
    return "; ".join(parts) or "no method"


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any], methods: Methods
) -> pl.LazyFrame:
    rows, lower = table.collect(), pl.col("lower")
    open_ = pl.col("value").is_not_null() & request.is_model
    parts = [
        rows.filter(~open_).with_columns(
            lower=pl.lit(None, pl.Float64), upper=pl.lit(None, pl.Float64), interval=pl.lit(None, pl.String)
        )
    ]

    def by(name: str, own: pl.DataFrame) -> pl.DataFrame:
        # Only the bootstrap costs more with each metric. The others reuse sums that were made for the whole request.
        asked = replace(request, metrics=tuple(one for one in request.metrics if one.text in own["metric"]))
        formula = methods["wilson" if name == "log" else name].formula
        found = formula(own.lazy(), sample, request if name == "influence" else asked, wanted).collect()
        return found.select(*rows.columns, lower, "upper", interval=pl.when(lower.is_not_null()).then(pl.lit(name)))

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
    return Classes(sample.afresh(replace(sample.problem, cluster=None))).effective(by_fold)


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
    note = pl.when(widened).then(pl.col("note").str.replace(f"(; )?{STILL}", "")).otherwise("note")
    joined = rows.join(sizes, on=NAME, nulls_equal=True)
    spans = {"lower": pl.min_horizontal("lower", low), "upper": pl.max_horizontal("upper", high)}
    return joined.with_columns(notes(note), **spans).drop("trials")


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
            *(pl.when(~extreme).then(name) for name in ("lower", "upper", "interval")),
        )
        .drop("few")
    )
