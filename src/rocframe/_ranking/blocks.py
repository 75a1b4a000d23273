"""Tie blocks: the rows of equal score, with the running counts that curves and score metrics read.

A table of blocks has the columns `cell` and `key`; `tp0` and `fp0`, the positives and negatives ranked
above the block; `tp` and `fp`, the same with the block included; and the cell's totals `P` and `N`.
A rise is a block that holds a positive. The curve is flat between rises, so they are all that a metric
needs, and they are quicker to find than every block.
"""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from rocframe._core.contrasts import CELL
from rocframe._core.sample import unit_of
from rocframe._core.source import Step

cell, key, y, w = (pl.col(name) for name in ("cell", "key", "y", "w"))
tp0, fp0, tp, fp, P, N = (pl.col(name) for name in ("tp0", "fp0", "tp", "fp", "P", "N"))
tpr0, fpr0, tpr, fpr = tp0 / P, fp0 / N, tp / P, fp / N
has_both_classes = (P > 0) & (N > 0)
why_no_curve = pl.when(P == 0).then(pl.lit("no positive rows")).when(N == 0).then(pl.lit("no negative rows"))

SLACK = 1e-12
"""Allowed in comparing a rate with a bound, since sums of weights are rounded."""


class Ranking(Protocol):
    """The blocks of every cell. A step may be given them in parts; what it returns is stacked in order."""

    @property
    def cells(self) -> pl.LazyFrame:
        """`cell`, `P` and `N`, for empty cells too."""

    def map_rises(self, step: Step) -> pl.LazyFrame: ...

    def map_blocks(self, step: Step) -> pl.LazyFrame: ...


def divisor(value: pl.Expr, like: pl.Expr) -> pl.Expr:
    """A value spread over the rows. Polars divides by a constant as 49 * (1 / 49), which is not 1."""
    return value + 0 * like


def in_units(table: pl.LazyFrame) -> pl.LazyFrame:
    """Blocks or cells whose counts may be multiplied together, however large or small the weights."""
    counts = pl.col("^(tp0?|fp0?|P|N)$")
    return table.with_columns(unit=unit_of(P + N)).with_columns(counts * pl.col("unit")).drop("unit")


def beside(rows: pl.LazyFrame, one: pl.LazyFrame) -> pl.LazyFrame:
    """Give every row the columns of a one-row frame. A cross join that keeps the order would use one core."""
    both = pl.concat([rows.with_columns(own=True), one], how="horizontal_extend")
    # With `head`, the rows flow on at once, and are not kept until the last has come.
    return both.with_columns(pl.col(one.collect_schema().names()).head(1).first()).filter("own").drop("own")


class Either:
    """Rankings of the same cells, of which all but one are empty."""

    def __init__(self, *rankings: Ranking) -> None:
        self._rankings = rankings

    @property
    def cells(self) -> pl.LazyFrame:
        return pl.concat(ranking.cells for ranking in self._rankings).group_by(cell).max().sort(cell)

    def map_rises(self, step: Step) -> pl.LazyFrame:
        return step(pl.concat(ranking.map_rises(lambda x: x) for ranking in self._rankings))

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        return step(pl.concat(ranking.map_blocks(lambda x: x) for ranking in self._rankings))


class SideBySide:
    """Rankings of one cell each, as the cells of one ranking. `finish` gets the plan of each step on rises."""

    def __init__(self, rankings: Sequence[Ranking], finish: Step = lambda plan: plan) -> None:
        self._finish = finish
        self._rankings = [(ranking, pl.lit(i, CELL).alias("cell")) for i, ranking in enumerate(rankings)]

    @property
    def cells(self) -> pl.LazyFrame:
        return pl.concat(ranking.cells.with_columns(number) for ranking, number in self._rankings)

    def map_rises(self, step: Step) -> pl.LazyFrame:
        parts = [step(ranking.map_rises(lambda x: x).with_columns(n)) for ranking, n in self._rankings]
        return self._finish(pl.concat(parts))

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        return pl.concat(step(ranking.map_blocks(lambda x: x).with_columns(n)) for ranking, n in self._rankings)
