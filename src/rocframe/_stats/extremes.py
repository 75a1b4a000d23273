"""Intervals of rates at a cut-off that moves with the rows, where few rows lie beyond that cut-off."""

from typing import Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME
from rocframe._metrics.table import Request
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats.ends import named, spanning, wilson
from rocframe._stats.inference import Inference

FEWEST = {"bootstrap": 4, "influence": 6}
"""How many rows each method needs beyond a cut-off."""
EXTREME = "no interval holds its level with fewer than {} rows on one side of the cut-off"


def with_extremes_handled(
    table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]
) -> pl.LazyFrame:
    """Widen the intervals that a method leaves too narrow, and remove those that no method can give."""
    if not any(metric.entry.beyond or metric.entry.share_of for metric in request.metrics):
        return table
    rows = table.collect()
    parts = [rows.filter(~pl.col("interval").is_in(list(FEWEST)).fill_null(False))]
    for name, fewest in FEWEST.items():
        if (method_rows := rows.filter(interval=name)).height:
            method_rows = (
                _widen_at_bounds(method_rows, sample, request, inference) if name == "bootstrap" else method_rows
            )
            parts.append(_remove_extreme_intervals(method_rows, sample, request, fewest))
    return pl.concat(parts).lazy()


def _widen_at_bounds(rows: pl.DataFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.DataFrame:
    """Widen a bootstrap interval that reaches 0 or 1, so that it holds Wilson's interval.

    If the data hold no false negative, no bootstrap draw holds one either, and the interval would be [1, 1].
    """
    counts = [
        pl.when(pl.col("metric") == metric.text).then(metric.entry.share_of(*metric.arguments))
        for metric in request.metrics
        if metric.entry.share_of
    ]
    if not counts:
        return rows
    from rocframe._stats.influence.units import sizes_by_fold

    sizes = sizes_by_fold(rows, sample).group_by(NAME).agg(trials=pl.coalesce(counts).sum())
    widened = ((pl.col("lower") < 1e-12) | (pl.col("upper") > 1 - 1e-12)) & (pl.col("trials") > 0)
    wilsons = wilson(pl.col("value"), pl.when(widened).then("trials"), inference.tails[0])
    ends = named(spanning((pl.col("lower"), pl.col("upper")), wilsons))
    return rows.join(sizes, on=NAME, nulls_equal=True).with_columns(**ends).drop("trials")


def _remove_extreme_intervals(rows: pl.DataFrame, sample: Sample, request: Request, fewest: int) -> pl.DataFrame:
    """Remove the intervals of values that have fewer than `fewest` rows beyond their cut-off.

    No method sees past the most extreme row, so every method understates the spread of a cut-off near that row.
    """
    counts = [
        pl.when(pl.col("metric") == metric.text).then(metric.entry.beyond(*metric.arguments))
        for metric in request.metrics
        if metric.entry.beyond and metric.text in rows["metric"]
    ]
    if not counts:
        return rows
    from rocframe._stats.influence.units import sizes_by_fold

    few = (
        sizes_by_fold(rows, sample)
        .group_by(NAME)
        .agg(few=(pl.coalesce(counts).mean() < fewest - 1e-9).fill_null(False))
    )
    # An average loses its interval if any of its classes does.
    extreme = pl.col("few") | (
        (pl.col("average").is_not_null()) & pl.col("few").any().over("parent", "predictor", "metric")
    )
    return (
        rows.join(few, on=NAME, nulls_equal=True)
        .with_columns(
            notes(pl.col("note"), pl.when(extreme).then(pl.lit(EXTREME.format(fewest)))),
            pl.when(~extreme).then(pl.col(*INTERVAL_COLUMNS)),
        )
        .drop("few")
    )
