"""Tie blocks: the rows of equal score, with the running counts that curves and score metrics read.

A table of blocks has the columns `cell` and `key`; `tp0` and `fp0`, the positives and negatives ranked
above the block; `tp` and `fp`, the same with the block included; and the cell's totals `P` and `N`.
A rise is a block that holds a positive. The curve is flat between rises, so they are all that a metric
needs, and they are quicker to find than every block.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import polars as pl

from rocframe._core.contrasts import CELL
from rocframe._core.keys import LAST_KEY, high_half, low_half, pack

Step = Callable[[pl.LazyFrame], pl.LazyFrame]

cell, key = pl.col("cell"), pl.col("key")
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


def ranking_key(packed: bool) -> pl.Expr:
    """The key of a binarized row."""
    return (pack(cell, pl.col("score")) if packed else pl.col("score")).alias("key")


def sort_class(rows: pl.LazyFrame, *, packed: bool, weighted: bool) -> pl.LazyFrame:
    """One class's `key` in order, with `total`, its cell's running weight, if there are weights."""
    w = pl.col("w")
    if not weighted:
        return rows.select("key").sort("key")
    if packed:
        ordered = rows.select("key", "w").sort("key", maintain_order=True)
        # Within each cell, or a heavy group would swallow the digits of the light one after it.
        return ordered.select("key", total=w.cum_sum().over(high_half(key).cast(CELL)))
    # The weight rides in the key's low half, as sorting values is twice as fast as sorting rows.
    both = rows.select(pack(key, w.reinterpret(dtype=pl.Int64))).sort("key")
    return both.select(high_half(key).cast(pl.Int64), total=low_half(key).reinterpret(dtype=pl.Float64).cum_sum())


class SortedClasses:
    """A ranking made from the two classes, each sorted by `sort_class`."""

    def __init__(
        self,
        positives: pl.LazyFrame,
        negatives: pl.LazyFrame,
        cells: pl.LazyFrame,
        *,
        packed: bool,
        weighted: bool,
        hold: Step,
    ) -> None:
        self._positives, self._negatives = positives, negatives
        self._packed, self._weighted = packed, weighted
        self._cell = high_half(key).cast(CELL) if packed else pl.lit(0, CELL)
        ends = cells.select(cell, key=pack(cell, LAST_KEY) if packed else LAST_KEY)
        ends = self._look_up(self._look_up(ends, positives, "P"), negatives, "N")
        # Counts of rows run on from cell to cell; sums of weights start again.
        before = {f"{n}_before": pl.lit(0.0) if weighted else pl.col(n).shift(fill_value=0) for n in "PN"}
        self._cells = hold(
            ends.with_columns(**before).select(cell, *before, P=P - pl.col("P_before"), N=N - pl.col("N_before"))
        )

    @property
    def cells(self) -> pl.LazyFrame:
        return self._cells.select("cell", "P", "N")

    def map_rises(self, step: Step) -> pl.LazyFrame:
        rises = self._runs(self._positives).select(key, tp="total", cell=self._cell)
        rises = self._look_up(rises, self._negatives, "fp0", inclusive=False)
        rises = self._look_up(rises, self._negatives, "fp")
        return step(self._within_cells(rises.with_columns(tp0=self._previous(tp))))

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        none = pl.lit(None, pl.Float64)
        positives = self._runs(self._positives).select(key, tp="total", fp=none)
        negatives = self._runs(self._negatives).select(key, tp=none, fp="total")
        merged = positives.merge_sorted(negatives, "key", maintain_order=True).with_columns(cell=self._cell)
        if self._weighted and self._packed:
            first = cell.ne_missing(cell.shift())
            merged = merged.with_columns(pl.coalesce(x, pl.when(first).then(0.0)) for x in (tp, fp))
        blocks = (
            merged.with_columns(pl.col("tp", "fp").forward_fill().fill_null(0.0))
            .filter(key.ne_missing(key.shift(-1)))
            .with_columns(tp0=self._previous(tp), fp0=self._previous(fp))
        )
        return step(self._within_cells(blocks))

    def _totals(self, side: pl.LazyFrame) -> pl.LazyFrame:
        return side if self._weighted else side.with_row_index("total", offset=1)

    def _runs(self, side: pl.LazyFrame) -> pl.LazyFrame:
        """The last row of each distinct key."""
        last = self._totals(side).filter(key.ne_missing(key.shift(-1)))
        return last.with_columns(pl.col("total").cast(pl.Float64))

    def _look_up(self, at: pl.LazyFrame, side: pl.LazyFrame, name: str, inclusive: bool = True) -> pl.LazyFrame:
        """Add a class's running total at each key."""
        side, total = self._totals(side), pl.col("total").cast(pl.Float64)
        if self._weighted and self._packed:
            side = side.with_columns(found=self._cell)
            total = pl.when(pl.col("found") == cell).then(total)
        joined = at.join_asof(side, on="key", allow_exact_matches=inclusive, check_sortedness=False)
        return joined.with_columns(total.fill_null(0.0).alias(name)).drop("total", "found", strict=False)

    def _previous(self, total: pl.Expr) -> pl.Expr:
        previous = total.shift(fill_value=0.0)
        return pl.when(cell == cell.shift()).then(previous).otherwise(0.0) if self._weighted else previous

    def _within_cells(self, blocks: pl.LazyFrame) -> pl.LazyFrame:
        if not self._packed:
            return blocks.join(self._cells.select(P, N), how="cross", maintain_order="left")
        return blocks.join(self._cells, on="cell", maintain_order="left").select(
            cell,
            low_half(key),
            pl.col("tp0", "tp") - pl.col("P_before"),
            pl.col("fp0", "fp") - pl.col("N_before"),
            P,
            N,
        )


class SideBySide:
    """Rankings of one cell each, as the cells of one ranking."""

    def __init__(self, rankings: Sequence[Ranking]) -> None:
        self._rankings = [(ranking, pl.lit(i, CELL).alias("cell")) for i, ranking in enumerate(rankings)]

    @property
    def cells(self) -> pl.LazyFrame:
        return pl.concat(ranking.cells.with_columns(number) for ranking, number in self._rankings)

    def map_rises(self, step: Step) -> pl.LazyFrame:
        return pl.concat(step(ranking.map_rises(lambda x: x).with_columns(n)) for ranking, n in self._rankings)

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        return pl.concat(step(ranking.map_blocks(lambda x: x).with_columns(n)) for ranking, n in self._rankings)
