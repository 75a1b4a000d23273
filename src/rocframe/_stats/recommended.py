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
from rocframe._stats.inference import BIASED, Inference, completed, designs_of

if TYPE_CHECKING:
    from rocframe._stats.intervals import IntervalMethod

Methods = Mapping[str, "IntervalMethod"]


def is_resampled(metric: ChosenMetric) -> bool:
    return metric.tuned or not (is_smooth(metric) or metric.entry.biased)


def recommend(metric: ChosenMetric, average: str | None, problem: Problem) -> str | None:
    if metric.entry.biased:
        return "wald" if is_fitted(metric) and average is None and not problem.parts else None
    if is_resampled(metric):
        return "bootstrap"
    if average is None and proportions.covers(metric) and not designs_of(problem):
        return "wilson"
    return "wald" if average is None and is_fitted(metric) and not problem.parts else "influence"


def _kinds(problem: Problem, request: Request) -> dict[str | None, list[tuple[ChosenMetric, str | None]]]:
    """The metrics and averages that get each method."""
    kinds: dict[str | None, list[tuple[ChosenMetric, str | None]]] = {}
    for one in (one for one in request.metrics if one.entry.is_estimate):
        for average in (None, *(request.averages if one.entry.per_class else ())):
            kinds.setdefault(recommend(one, average, problem), []).append((one, average))
    return kinds


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any], methods: Methods
) -> pl.LazyFrame:
    rows, open_ = sample.source.collect(table)[0], pl.col("value").is_not_null() & request.is_model
    parts = [rows.filter(~open_)]

    def by(name: str, own: pl.DataFrame) -> pl.DataFrame:
        # Only the bootstrap costs more with each metric. The others reuse sums that were made for the whole request.
        asked = replace(request, metrics=tuple(one for one in request.metrics if one.text in own["metric"]))
        found = methods[name].formula(own.lazy(), sample, request if name == "influence" else asked, wanted)
        return completed(found, name).select(*rows.columns, *INTERVAL_COLUMNS).collect(engine="in-memory")

    for name, kinds in _kinds(sample.problem, request).items():
        own = rows.filter(open_, pl.any_horizontal(is_kind(*kind) for kind in kinds))
        if own.is_empty():
            continue
        if name is None:
            parts.append(own.with_columns(notes(pl.col("note"), pl.lit(BIASED))))
            continue
        found = by(name, own)
        if name == "wald":
            # It declines where the model's own variance does not hold. Influence functions give the sandwich.
            smooth = [metric.text for metric, _ in kinds if is_smooth(metric)]
            declined = pl.col("lower").is_null() & pl.col("metric").is_in(smooth)
            if (rest := own.join(found.filter(declined), on=NAME, how="semi", nulls_equal=True)).height:
                found = pl.concat([found.remove(declined), by("influence", rest)])
        parts.append(found)
    return pl.concat(parts, how="diagonal").lazy()
