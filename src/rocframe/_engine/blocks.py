"""Tie blocks: the rows of equal score, with the running counts that curves and score metrics read.

A table of blocks has the column `cell`; `tp0` and `fp0`, the positives and negatives ranked
above the block; `tp` and `fp`, the same with the block included; and the cell's totals `P` and `N`.
A rise is a block that holds a positive. The curve is flat between rises, so they are all that a metric
needs, and they are quicker to find than every block. A table of every block also has its score's `key`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rocframe._engine.arithmetic import unit_of
from rocframe._engine.source import Step

cell, key, y, w = (pl.col(name) for name in ("cell", "key", "y", "w"))
tp0, fp0, tp, fp, P, N = (pl.col(name) for name in ("tp0", "fp0", "tp", "fp", "P", "N"))
tpr0, fpr0, tpr, fpr = tp0 / P, fp0 / N, tp / P, fp / N
starts_a_cell = cell.ne_missing(cell.shift())
has_both_classes = (P > 0) & (N > 0)
why_no_curve = pl.when(P == 0).then(pl.lit("no positive rows")).when(N == 0).then(pl.lit("no negative rows"))


def changes(*marks: pl.Expr) -> pl.Expr:
    """Test whether a block is the first of its cell, or differs in any of the marks from the block before."""
    return pl.any_horizontal(starts_a_cell, *(mark.ne_missing(mark.shift()) for mark in marks))


SLACK = 1e-12
"""The tolerance in comparing a rate with a bound, since sums of weights are rounded."""

Term = Callable[[Mapping[str, Any]], Any]
"""Computes a number for each rise from the rise's counts. It uses only + - * and /, so the counts may be arrays."""


@dataclass(frozen=True)
class Ranking:
    """The rises of every cell, or all its blocks."""

    cells: pl.LazyFrame
    """`cell`, `P` and `N`, for empty cells too."""
    map: Callable[[Step], pl.LazyFrame]
    """Applies a step to the blocks. The step may get them in parts, and its results are then stacked in order."""
    sums: Callable[[Mapping[str, Term]], pl.LazyFrame] | None = None
    """Gives `cells` with the sum of each term over the cell's rises, more quickly than `map` would.

    A ranking offers this only if its counts are known to need no scaling by `in_units`.
    """


def in_units(table: pl.LazyFrame) -> pl.LazyFrame:
    """Scale the counts of blocks or cells so that they can be multiplied together, however large or small the weights.

    A row of weight 1 then counts as the new column `unit`.
    """
    counts = pl.col("^(tp0?|fp0?|P|N)$")
    return table.with_columns(unit=unit_of(P + N)).with_columns(counts * pl.col("unit"))
