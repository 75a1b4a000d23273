"""The points of a curve: from tie blocks, by a tie policy. They come in order, by `cell`."""

import polars as pl

from rocframe._engine.blocks import Ranking, cell, fp, fp0, has_both_classes, key, tp, tp0
from rocframe._engine.source import Step
from rocframe._problem.problem import Ties

POINT = ["cell", "key", "tp", "fp", "P", "N"]
"""The columns of a point. `key` is null at the origin; where `inner` is true, no threshold gives the point."""

p, n = tp - tp0, fp - fp0


def through_blocks(blocks: pl.LazyFrame, ties: Ties) -> pl.LazyFrame:
    """Give the points on the path through each tie block, including the block's end."""
    ends = blocks.filter(has_both_classes)
    if ties == "diagonal":
        return ends.select(*POINT, inner=False)
    mixed = ends.filter((p > 0) & (n > 0))
    if ties == "interleave":
        inner = _interleaved(ends)
    else:
        inner = mixed.with_columns(fp=fp0) if ties == "optimistic" else mixed.with_columns(tp=tp0)
    both = pl.concat([inner.select(*POINT, inner=True), ends.select(*POINT, inner=False)])
    return both.sort(cell, key, ~pl.col("inner"), tp + fp)


def _interleaved(blocks: pl.LazyFrame) -> pl.LazyFrame:
    """Give the points inside each tie block when its positives and negatives are interleaved.

    The i-th of p positives stands at (i - ½)/p, and has passed the negatives that stand at or before that place.
    """

    def steps(class_size: pl.Expr, other_size: pl.Expr) -> pl.LazyFrame:
        class_size, other_size, i = class_size.cast(pl.Int64), other_size.cast(pl.Int64), pl.col("i")
        taken = blocks.filter(class_size > 0).with_columns(i=pl.int_ranges(1, class_size + 1)).explode("i")
        return taken.with_columns(j=((2 * i - 1) * other_size + class_size) // (2 * class_size))

    i, j = pl.col("i"), pl.col("j")
    sides = [steps(p, n), steps(n, p).with_columns(i=j, j=i)]
    inner = pl.concat(sides).filter((i < p) | (j < n))
    return inner.with_columns(tp=tp0 + i, fp=fp0 + j).unique(["cell", "tp", "fp"])


def curve_points(ranking: Ranking, ties: Ties, select: Step = lambda points: points) -> pl.LazyFrame:
    """Give the points of every curve, from its origin. `select` may thin each part of the points as it comes."""
    origins = ranking.cells.filter(has_both_classes).select(
        cell, key=pl.lit(None, pl.Int64), tp=0.0, fp=0.0, P="P", N="N", inner=False
    )
    points = ranking.map(lambda blocks: select(through_blocks(blocks, ties)))
    return origins.merge_sorted(points, "cell", maintain_order=True)
