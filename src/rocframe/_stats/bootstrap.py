"""Percentile intervals for metrics, and bands for ROC curves."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rocframe._core.naming import notes
from rocframe._core.sample import Sample
from rocframe._curves.interpolation import corners_of_rises, tpr_at
from rocframe._metrics.metric import NAME, is_kind
from rocframe._metrics.table import Request, values
from rocframe._ranking.blocks import cell
from rocframe._ranking.entry import ranking
from rocframe._stats.inference import Inference
from rocframe._stats.resampling import Floats, Resampler

_HUGE = 1e307


def draw_values(sample: Sample, request: Request, wanted: Inference[Any], shared: int) -> tuple[pl.DataFrame, Floats]:
    """The names of the values, and a row of draws for each; NaN where a draw is undefined."""
    named, drawn = [], []
    for stratified in (True, False):
        kinds = [
            (one, average)
            for one in request.metrics
            for average in (None, *(request.averages if one.entry.per_class else ()))
            if wanted.stratifies(one, average) == stratified
        ]
        if not kinds:
            continue
        own = replace(request, metrics=tuple(dict.fromkeys(one for one, _ in kinds)), infinite=True)
        names, draws = _draws(Resampler(sample, shared, stratified), own, wanted)
        kept = names.select(pl.any_horizontal(is_kind(one, average) for one, average in kinds)).to_series()
        named.append(names.filter(kept))
        drawn.append(draws[kept.to_numpy()])
    return pl.concat(named), np.concatenate(drawn)


def _draws(resampler: Resampler, request: Request, wanted: Inference[Any]) -> tuple[pl.DataFrame, Floats]:
    names = values(resampler.sample, request).select(NAME).sort(NAME).collect()
    if names.is_empty():
        return names, np.empty((0, wanted.resamples))
    rises_only = len(request.with_input("score")) == len(request.metrics) and not request.baselines
    batches = resampler.batches(wanted, lambda drawn: values(drawn, request).sort(NAME).select("value"), rises_only)
    return names, np.concatenate([batch["value"].to_numpy().reshape(-1, names.height) for batch in batches]).T


def percentiles(draws: Floats, wanted: Inference[Any]) -> pl.DataFrame:
    """`lower` and `upper` for each row of draws, and in `undrawn` a note of the undefined ones."""
    undefined = np.isnan(draws).sum(axis=1)
    some = undefined < draws.shape[1]
    ends = np.full((2, len(draws)), np.nan)
    # NumPy cannot interpolate next to infinity, so a huge number stands in for it.
    ends[:, some] = np.nanquantile(draws[some].clip(-_HUGE, _HUGE), wanted.tails, axis=1)
    ends = np.where(np.abs(ends) > _HUGE * 1e-20, np.copysign(np.inf, ends), ends)
    table = pl.DataFrame({"lower": ends[0], "upper": ends[1], "undrawn": undefined}, nan_to_null=True)
    count = pl.col("undrawn")
    return table.with_columns(
        undrawn=pl.when(count > 0).then(pl.format(f"{{}} of {draws.shape[1]} draws undefined", count))
    )


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any]) -> pl.LazyFrame:
    names, draws = draw_values(sample, replace(request, baselines=()), wanted, len(sample.problem.by))
    joined = table.join(names.hstack(percentiles(draws, wanted)).lazy(), on=NAME, how="left", nulls_equal=True)
    lower, upper = (pl.when(pl.col("value").is_not_null()).then(end) for end in ("lower", "upper"))
    biased = pl.any_horizontal(False, *(pl.col("metric") == one.text for one in request.metrics if one.entry.biased))
    doubt = (
        pl.when(lower == upper)
        .then(pl.lit("the draws do not vary, which understates the uncertainty"))
        .when(biased & lower.is_not_null())
        .then(pl.lit("this metric is biased upward, so its interval does not hold its level"))
    )
    undrawn = pl.when(pl.col("value").is_not_null()).then("undrawn")
    return joined.with_columns(notes(pl.col("note"), undrawn, doubt), lower=lower, upper=upper).drop("undrawn")


def with_band(curves: pl.LazyFrame, sample: Sample, wanted: Inference[Any]) -> pl.LazyFrame:
    """Add the interval of the TPR at each point's FPR.

    It is drawn at a few hundred of a curve's own FPRs. A point between two of them gets the lower end
    from its left and the upper from its right, which can only widen it, as the curve never falls.
    """
    x, curves = pl.col("fpr"), sample.source.hold(curves)
    stretch = (x.sqrt() * 400).ceil()
    at = curves.select(cell, x).filter((stretch != stretch.shift(-1)).fill_null(True)).collect()
    if at.is_empty():
        return curves.with_columns(lower=None, upper=None)
    cells = ranking(sample).cells.collect().height

    def measure(drawn: Sample) -> pl.LazyFrame:
        ranked = ranking(drawn)
        firsts = ranked.cells.filter(cell % cells == 0).select(first=cell)
        grid = firsts.join(at.lazy(), how="cross", maintain_order="left_right").select(cell + pl.col("first"), x)
        return tpr_at(corners_of_rises(ranked), grid).select("below", "above")

    batches = Resampler(sample, len(sample.problem.by), wanted.stratify is not False).batches(wanted, measure)
    draws = np.concatenate([batch.to_numpy().reshape(-1, at.height, 2) for batch in batches])
    below, above = (percentiles(draws[:, :, side].T, wanted) for side in (0, 1))
    left = at.with_columns(x0=x, lower_below=below["lower"], lower_above=above["lower"])
    right = at.with_columns(upper_below=below["upper"], upper_above=above["upper"])
    # Where the curve climbs straight up, all points but the top one take the limit from the left.
    foot = (x == pl.col("x0")) & (x == x.shift(-1)).fill_null(False)
    first = foot & x.ne_missing(x.shift())
    return (
        curves.join_asof(left.lazy(), on="fpr", by="cell", check_sortedness=False)
        .join_asof(right.lazy(), on="fpr", by="cell", strategy="forward", check_sortedness=False)
        .with_columns(
            lower=pl.when(foot).then("lower_below").otherwise("lower_above"),
            upper=pl.when(first).then("upper_below").otherwise("upper_above"),
        )
    )
