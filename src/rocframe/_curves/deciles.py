"""The decile table: rows in bins of equal size, from the most positive score down."""

import polars as pl

from rocframe._curves.shape import Shape
from rocframe._engine.arithmetic import divisor
from rocframe._engine.blocks import N, P, cell, fp, fp0, has_both_classes, key, tp, tp0
from rocframe._engine.contrasts import threshold
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample

_SLACK = 1e-9
"""A share of a bin that is added so that rounding cannot move an edge past the block that ends on it."""


def deciles(sample: Sample, shape: Shape) -> pl.LazyFrame:
    """Compute each cell's table of bins of equal size.

    A tie block that an edge runs through is shared in proportion, as it would be on average in a random order.
    """
    bins, number = shape.bins, pl.col("bin")
    start, end = ((called / (P + N) * bins) for called in (tp0 + fp0, tp + fp))
    first, last = ((place + _SLACK).floor().cast(pl.Int64) for place in (start, end))
    found = tp0 + (tp - tp0) * ((number - start) / (end - start)).clip(0, 1)

    def at_edges(blocks: pl.LazyFrame) -> pl.LazyFrame:
        crossed = blocks.filter(has_both_classes).filter(last > first)
        edges = crossed.with_columns(bin=pl.int_ranges(first + 1, last + 1)).explode("bin")
        return edges.select(cell, number, key, P, N, found=found)

    edges = ranking(sample, every_block=True).map(at_edges).sort(cell, number)
    reached, count, fraction = pl.col("found"), (P + N) / bins, number / divisor(pl.lit(bins), number)
    positives = reached - pl.when(number > 1).then(reached.shift()).otherwise(0.0)
    return edges.select(
        cell,
        number,
        threshold=threshold(key, sample.problem),
        count=count,
        positives=positives,
        rate=positives / count,
        bin_lift=positives / P * bins,
        fraction=fraction,
        gain=reached / P,
        lift=reached / P / fraction,
    )
