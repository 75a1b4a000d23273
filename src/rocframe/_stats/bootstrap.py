"""Percentile intervals for metrics."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME, is_kind
from rocframe._metrics.table import Request, values
from rocframe._stats.ends import few_units
from rocframe._stats.inference import BIASED, Inference
from rocframe._stats.resampling import Floats, Resampler

_HUGE = 1e307


def draw_values(
    sample: Sample, request: Request, inference: Inference[Any], shared: int
) -> tuple[pl.DataFrame, Floats]:
    """Bootstrap the requested values. Return their names, and a row of draws for each, with NaN for an undefined draw.

    Groups that agree in their first `shared` keys are drawn together.
    """
    named, drawn = [], []
    for stratified in (True, False):
        kinds = [
            (metric, average)
            for metric in request.metrics
            for average in (None, *(request.averages if metric.entry.per_class else ()))
            if inference.stratifies(metric, average) == stratified
        ]
        if not kinds:
            continue
        narrowed = replace(request, metrics=tuple(dict.fromkeys(metric for metric, _ in kinds)), infinite=True)
        names, draws = _draws(Resampler(sample, shared, stratified), narrowed, inference)
        kept = names.select(pl.any_horizontal(is_kind(metric, average) for metric, average in kinds)).to_series()
        named.append(names.filter(kept))
        drawn.append(draws[kept.to_numpy()])
    names, draws = pl.concat(named), np.concatenate(drawn)
    return names, _spread_out(names, draws, sample, request, inference) if sample.problem.cluster else draws


def _spread_out(
    names: pl.DataFrame, draws: Floats, sample: Sample, request: Request, inference: Inference[Any]
) -> Floats:
    """Move draws away from their median, so that their percentiles are as wide as a t interval.

    Without this, the draws of a few clusters would vary too little.
    """
    unit, times = sample.problem.unit, pl.col("f") if sample.problem.frequency else pl.lit(1.0)
    rows = sample.every_row().map_rows(lambda rows: rows.select("group", *unit, times=times))
    rows = rows.join(sample.groups.select("group", "parent"), on="group")
    sizes = rows.group_by("parent").agg(rows=pl.sum("times"), units=pl.struct(unit).n_unique()).collect()
    for_t, for_bias = few_units(pl.col("rows").cast(pl.Float64), pl.col("units").cast(pl.Float64), inference.tails[0])
    factors = names.join(sizes, on="parent", how="left", maintain_order="left").select((for_t * for_bias).sqrt())
    bounds = {metric.text: metric.bounds for metric in request.metrics}
    low, high = np.array([bounds[text] for text in names["metric"]]).reshape(-1, 2).T[:, :, None]
    finite = np.isfinite(draws)
    # A value with no finite draw has no median, and any stand-in leaves its draws as they are.
    usable = np.where(finite.any(axis=1, keepdims=True), np.where(finite, draws, np.nan), 0)
    middle = np.nanmedian(usable, axis=1, keepdims=True)
    spread: Floats = (middle + factors.fill_null(1.0).to_numpy() * (draws - middle)).clip(low, high)
    return spread


def _draws(resampler: Resampler, request: Request, inference: Inference[Any]) -> tuple[pl.DataFrame, Floats]:
    names = values(resampler.sample, request).select(NAME).sort(NAME).collect()
    if names.is_empty():
        return names, np.empty((0, inference.resamples))
    rises_only = (
        all(metric.entry.input == "score" or metric.tuned for metric in request.metrics) and not request.baselines
    )

    def measure(drawn: Sample) -> pl.LazyFrame:
        return values(drawn, request.redrawn(drawn)).sort(NAME).select("value")

    batches = resampler.batches(inference, measure, rises_only)
    return names, np.concatenate([batch["value"].to_numpy().reshape(-1, names.height) for batch in batches]).T


def standard_deviations(draws: Floats) -> Floats:
    """Return the standard deviation of the finite draws in each row."""
    deviations: Floats = np.ma.masked_invalid(draws).std(axis=1, ddof=1).filled(np.nan)
    return deviations


def percentiles(draws: Floats, inference: Inference[Any]) -> pl.DataFrame:
    """Return `lower`, `upper` and `se` for each row of draws, and in `undrawn` a note that counts undefined draws."""
    undefined = np.isnan(draws).sum(axis=1)
    has_draws = undefined < draws.shape[1]
    ends = np.full((2, len(draws)), np.nan)
    # NumPy cannot interpolate next to infinity, so a huge number stands in for it.
    ends[:, has_draws] = np.nanquantile(draws[has_draws].clip(-_HUGE, _HUGE), inference.tails, axis=1)
    ends = np.where(np.abs(ends) > _HUGE * 1e-20, np.copysign(np.inf, ends), ends)
    spread = np.where(np.isinf(draws).any(axis=1), np.nan, standard_deviations(draws))
    table = pl.DataFrame({"lower": ends[0], "upper": ends[1], "se": spread, "undrawn": undefined}, nan_to_null=True)
    count = pl.col("undrawn")
    return table.with_columns(
        undrawn=pl.when(count > 0).then(pl.format(f"{{}} of {draws.shape[1]} draws undefined", count))
    )


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    names, draws = draw_values(sample, replace(request, baselines=()), inference, len(sample.problem.by))
    joined = table.join(names.hstack(percentiles(draws, inference)).lazy(), on=NAME, how="left", nulls_equal=True)
    biased = pl.any_horizontal(
        False, *(pl.col("metric") == metric.text for metric in request.metrics if metric.entry.biased)
    )
    defined = pl.col("value").is_not_null() & request.is_model
    why = pl.when(defined, biased).then(pl.lit(BIASED)).when(defined).then("undrawn")
    return joined.with_columns(
        notes(pl.col("note"), why), pl.when(defined, ~biased).then(pl.col("lower", "upper"))
    ).drop("undrawn")
