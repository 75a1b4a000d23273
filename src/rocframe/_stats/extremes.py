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
"""The rows beyond a cut-off that each method needs."""
EXTREME = "no interval holds its level with fewer than {} rows on one side of the cut-off"


def with_extremes_handled(
    table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any]
) -> pl.LazyFrame:
    """Widen the intervals that a method leaves too narrow, and remove those that no method can give."""
    if not any(metric.entry.beyond or metric.entry.share_of for metric in request.metrics):
        return table
    rows = table.collect()
    parts = [rows.filter(~pl.col("interval").is_in(list(FEWEST)).fill_null(False))]
    for name, fewest in FEWEST.items():
        if (own := rows.filter(interval=name)).height:
            own = _past_the_draws(own, sample, request, wanted) if name == "bootstrap" else own
            parts.append(_unless_extreme(own, sample, request, fewest))
    return pl.concat(parts).lazy()


def _past_the_draws(rows: pl.DataFrame, sample: Sample, request: Request, wanted: Inference[Any]) -> pl.DataFrame:
    """If the rows hold no miss, no draw holds one either. So an interval that reaches 0 or 1 is widened to Wilson's."""
    counts = [
        pl.when(pl.col("metric") == one.text).then(one.entry.share_of(*one.arguments))
        for one in request.metrics
        if one.entry.share_of
    ]
    if not counts:
        return rows
    from rocframe._stats.influence.units import sizes_by_fold

    sizes = sizes_by_fold(rows, sample).group_by(NAME).agg(trials=pl.coalesce(counts).sum())
    widened = ((pl.col("lower") < 1e-12) | (pl.col("upper") > 1 - 1e-12)) & (pl.col("trials") > 0)
    wilsons = wilson(pl.col("value"), pl.when(widened).then("trials"), wanted.tails[0])
    ends = named(spanning((pl.col("lower"), pl.col("upper")), wilsons))
    return rows.join(sizes, on=NAME, nulls_equal=True).with_columns(**ends).drop("trials")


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
    from rocframe._stats.influence.units import sizes_by_fold

    few = (
        sizes_by_fold(rows, sample)
        .group_by(NAME)
        .agg(few=(pl.coalesce(counts).mean() < fewest - 1e-9).fill_null(False))
    )
    # An average is no surer than its classes.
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
