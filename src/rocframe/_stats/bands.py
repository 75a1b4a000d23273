"""Pointwise intervals for the points of curves."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rocframe._curves.interpolation import corners_of_rises, tpr_at
from rocframe._curves.risks import binned_rows, decision
from rocframe._curves.shape import Shape
from rocframe._engine.blocks import cell
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import cached_fit
from rocframe._metrics.recalibration import SPLINE
from rocframe._stats import wald
from rocframe._stats.bootstrap import percentiles
from rocframe._stats.ends import named, wilson, wilson_in_design
from rocframe._stats.inference import Inference
from rocframe._stats.influence.products import kish_sizes, products
from rocframe._stats.resampling import Resampler, in_each_draw


def roc_band(curves: pl.LazyFrame, sample: Sample, shape: Shape, inference: Inference[Any]) -> pl.LazyFrame:
    """Add the bootstrap interval of the TPR at each point's FPR.

    The interval is computed at a few hundred of the curve's FPRs. A point between two of them gets the lower end from
    its left and the upper end from its right. That can only widen the interval, as the curve never falls.
    """
    x, curves = pl.col("fpr"), sample.source.hold(curves)
    stretch = (x.sqrt() * 400).ceil()
    at = curves.select(cell, x).filter((stretch != stretch.shift(-1)).fill_null(True)).collect()
    if at.is_empty():
        return curves.with_columns(lower=None, upper=None)

    def measure(drawn: Sample) -> pl.LazyFrame:
        ranked = ranking(drawn)
        return tpr_at(corners_of_rises(ranked), in_each_draw(at, sample, drawn)).select("below", "above")

    batches = Resampler(sample, len(sample.problem.by), inference.stratify is not False).batches(inference, measure)
    draws = np.concatenate([batch.to_numpy().reshape(-1, at.height, 2) for batch in batches])
    below, above = (percentiles(draws[:, :, side].T, inference) for side in (0, 1))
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


def wald_calibration_band(
    curves: pl.LazyFrame, sample: Sample, shape: Shape, inference: Inference[Any]
) -> pl.LazyFrame:
    return wald.band(cached_fit(sample, SPLINE), curves, inference)


def bootstrap_calibration_band(
    curves: pl.LazyFrame, sample: Sample, shape: Shape, inference: Inference[Any]
) -> pl.LazyFrame:
    """Add bootstrap intervals to a smooth calibration curve, which is fitted with new knots in each draw."""
    points = curves.collect()
    if points.is_empty():
        return curves.with_columns(lower=None, upper=None)

    def measure(drawn: Sample) -> pl.LazyFrame:
        at = in_each_draw(points.select(cell, confidence="predicted"), sample, drawn).with_row_index()
        fits = cached_fit(drawn, SPLINE).at(at).select("index", "fitted")
        return at.join(fits, on="index", how="left", maintain_order="left").select("fitted")

    batches = Resampler(sample, len(sample.problem.by), bool(inference.stratify)).batches(inference, measure)
    draws = np.concatenate([batch.to_numpy().reshape(-1, points.height) for batch in batches])
    return points.hstack(percentiles(draws.T, inference)).lazy()


def decision_band(curves: pl.LazyFrame, sample: Sample, shape: Shape, inference: Inference[Any]) -> pl.LazyFrame:
    """Add the bootstrap interval of the net benefit at each threshold.

    Where no row is treated, every draw has a net benefit of 0, so the interval is null.
    """
    points = curves.collect()
    if points.is_empty():
        return curves.with_columns(lower=None, upper=None)

    def measure(drawn: Sample) -> pl.LazyFrame:
        at = in_each_draw(points.select(cell, "threshold"), sample, drawn)
        found = at.join(decision(drawn, shape), on=["cell", "threshold"], how="left", maintain_order="left")
        return found.select("net_benefit")

    batches = Resampler(sample, len(sample.problem.by), bool(inference.stratify)).batches(inference, measure)
    draws = np.concatenate([batch.to_numpy().reshape(-1, points.height) for batch in batches])
    ends = percentiles(draws.T, inference).select(
        pl.when(pl.col("lower") < pl.col("upper")).then(pl.col("lower", "upper", "se"))
    )
    return points.hstack(ends).lazy()


def bin_intervals(bins: pl.LazyFrame, sample: Sample, shape: Shape, inference: Inference[Any]) -> pl.LazyFrame:
    """Add Wilson's interval to each bin's observed rate, as for any proportion."""
    table, observed, tail = bins.collect(), pl.col("observed"), inference.tails[0]
    if not (sample.problem.has_weights or sample.problem.unit):
        return table.with_columns(**named(wilson(observed, pl.col("count"), tail))).lazy()
    totals, on = table.select("cell", "bin", observed, weight="count"), ["cell", "bin"]
    rows_of = partial(binned_rows, sample, shape)
    squares, units = products(sample, rows_of, [pl.col("y") - observed], totals, on)
    rows, _ = kish_sizes(sample, rows_of, totals, on)
    n, summed, count = (pl.lit(pl.Series(column)) for column in (rows, squares[:, 0, 0], units))
    return table.with_columns(**named(wilson_in_design(observed, n, summed, count, tail))).lazy()
