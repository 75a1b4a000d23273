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
from rocframe._stats.influence import plain_auc

if TYPE_CHECKING:
    from rocframe._stats.intervals import IntervalMethod

Methods = Mapping[str, "IntervalMethod"]


def is_resampled(metric: ChosenMetric) -> bool:
    return metric.tuned or not (is_smooth(metric) or metric.entry.biased)


def recommend(metric: ChosenMetric, average: str | None, problem: Problem) -> str | None:
    """Name the interval method for a metric or its average, or return None if no interval holds its level."""
    if metric.entry.biased:
        return "wald" if is_fitted(metric) and average is None and not problem.parts else None
    if is_resampled(metric):
        return "bootstrap"
    if average is None and proportions.covers(metric) and not designs_of(problem):
        return "wilson"
    return "wald" if average is None and is_fitted(metric) and not problem.parts else "influence"


def _kinds(problem: Problem, request: Request) -> dict[str | None, list[tuple[ChosenMetric, str | None]]]:
    """Group the requested metrics and averages by the method that is recommended for them."""
    kinds: dict[str | None, list[tuple[ChosenMetric, str | None]]] = {}
    for metric in (metric for metric in request.metrics if metric.entry.is_estimate):
        for average in (None, *(request.averages if metric.entry.per_class else ())):
            kinds.setdefault(recommend(metric, average, problem), []).append((metric, average))
    return kinds


def with_interval(
    table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any], methods: Methods
) -> pl.LazyFrame:
    if plain_auc.applies(sample.problem, request):
        return completed(plain_auc.with_interval(table, sample, request, inference), "influence")
    rows, needs_interval = sample.source.collect(table)[0], pl.col("value").is_not_null() & request.is_model
    parts = [rows.filter(~needs_interval)]

    def apply_method(name: str, method_rows: pl.DataFrame) -> pl.DataFrame:
        # Only the bootstrap costs more with each metric. The others reuse sums that were made for the whole request.
        asked = replace(
            request, metrics=tuple(chosen for chosen in request.metrics if chosen.text in method_rows["metric"])
        )
        found = methods[name].formula(method_rows.lazy(), sample, request if name == "influence" else asked, inference)
        return completed(found, name).select(*rows.columns, *INTERVAL_COLUMNS).collect(engine="in-memory")

    for name, kinds in _kinds(sample.problem, request).items():
        method_rows = rows.filter(needs_interval, pl.any_horizontal(is_kind(*kind) for kind in kinds))
        if method_rows.is_empty():
            continue
        if name is None:
            parts.append(method_rows.with_columns(notes(pl.col("note"), pl.lit(BIASED))))
            continue
        found = apply_method(name, method_rows)
        if name == "wald":
            # Wald's method gives no interval where the fit's variance does not hold. Influence functions then give the
            # sandwich estimate.
            smooth = [metric.text for metric, _ in kinds if is_smooth(metric)]
            declined = pl.col("lower").is_null() & pl.col("metric").is_in(smooth)
            if (rest := method_rows.join(found.filter(declined), on=NAME, how="semi", nulls_equal=True)).height:
                found = pl.concat([found.remove(declined), apply_method("influence", rest)])
        parts.append(found)
    return pl.concat(parts, how="diagonal").lazy()
