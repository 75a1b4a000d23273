"""From rows to tie blocks, by sorting each class apart.

A sorted class has `key` and `running`, the rows or weight up to and including each. Counts of rows run on from
cell to cell. Sums of weights start again, or a heavy group would swallow the digits of the light one after it.
"""

from dataclasses import dataclass

import polars as pl

from rocframe._core.contrasts import CELL
from rocframe._core.keys import high_half, low_half, pack
from rocframe._core.source import Step
from rocframe._ranking.blocks import N, P, beside, cell, divisor, fp, key, tp, w, y

running = pl.col("running")


@dataclass(frozen=True)
class KeyLayout:
    """What the rows to be ranked are like."""

    packed: bool
    """Whether a key holds its cell too. If not, there is one cell."""
    weighted: bool

    @property
    def key(self) -> pl.Expr:
        """The key of a binarized row."""
        return (pack(cell, pl.col("score")) if self.packed else pl.col("score")).alias("key")

    @property
    def cell(self) -> pl.Expr:
        """The cell of a key."""
        return (high_half(key) if self.packed else pl.lit(0, CELL)).alias("cell")

    @property
    def restarts(self) -> bool:
        return self.packed and self.weighted


def sort_class(rows: pl.LazyFrame, form: KeyLayout, one_thread: bool = False) -> pl.LazyFrame:
    """Without weights, `running` is the row's number, and is left out."""
    if not form.weighted:
        return rows.select(key).sort(key, multithreaded=not one_thread)
    if form.packed:
        return rows.select(key, w).sort(key, maintain_order=True).select(key, running=w.cum_sum().over(form.cell))
    # The weight rides in the key's low half, as sorting values is twice as fast as sorting rows.
    both = rows.select(pack(key, w.reinterpret(dtype=pl.Int64))).sort(key, multithreaded=not one_thread)
    return both.select(high_half(key), running=low_half(key).reinterpret(dtype=pl.Float64).cum_sum())


def _last_of_each(rows: pl.LazyFrame, value: pl.Expr) -> pl.LazyFrame:
    return rows.filter(value.ne_missing(value.shift(-1)))


class SortedClasses:
    """A ranking made from the two classes, each sorted by `sort_class`."""

    def __init__(
        self, positives: pl.LazyFrame, negatives: pl.LazyFrame, cells: pl.LazyFrame, form: KeyLayout, hold: Step
    ) -> None:
        if not form.weighted:
            positives, negatives = (side.with_row_index("running", offset=1) for side in (positives, negatives))
        self._positives, self._negatives, self._form = positives, negatives, form
        if form.packed:
            self._cells = hold(self._with_size(self._with_size(cells, positives, "P"), negatives, "N"))
        else:
            size = running.max().cast(pl.Float64).fill_null(0)
            sizes = [positives.select(form.cell, P=size), negatives.select(N=size)]
            self._cells = hold(pl.concat(sizes, how="horizontal"))

    @property
    def cells(self) -> pl.LazyFrame:
        return self._cells.select(cell, P, N)

    def map_rises(self, step: Step) -> pl.LazyFrame:
        """A run of positives meets the last run of negatives at or above it, which is in its block if they tie."""
        found, before = pl.col("found"), self._before(running)
        positives, negatives = (_last_of_each(side, key) for side in (self._positives, self._negatives))
        rises = positives.select(key, tp0=before, tp=running).join_asof(
            negatives.select(key, found=key, fp0=before, fp=running), on="key", check_sortedness=False
        )
        rises = rises.with_columns(self._form.cell, fp0=pl.when(found == key).then("fp0").otherwise(fp))
        if self._form.restarts:
            rises = rises.with_columns(pl.when(high_half(found) == cell).then(pl.col("fp0", "fp")))
        return step(self._within_cells(rises.with_columns(pl.col("fp0", "fp").fill_null(0))))

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        form = self._form
        merged = self._positives.with_columns(y=True).merge_sorted(
            self._negatives.with_columns(y=False), "key", maintain_order=True
        )
        if form.weighted:
            start = pl.when(form.cell.ne_missing(form.cell.shift())).then(0.0) if form.packed else None
            counts = [pl.when(side).then(running).otherwise(start).forward_fill().fill_null(0) for side in (y, ~y)]
        else:
            merged = merged.with_row_index("seen", offset=1)
            counts = [pl.when(side).then(running).otherwise(pl.col("seen") - running) for side in (y, ~y)]
        blocks = _last_of_each(merged.select(key, tp=counts[0], fp=counts[1]), key)
        return step(self._within_cells(blocks.with_columns(form.cell, tp0=self._before(tp), fp0=self._before(fp))))

    def _with_size(self, cells: pl.LazyFrame, side: pl.LazyFrame, name: str) -> pl.LazyFrame:
        ends = _last_of_each(side.select(self._form.cell, running), cell)
        size = running if self._form.restarts else running - running.shift(fill_value=0)
        sized = cells.join(ends.select(cell, size.alias(name)), on="cell", how="left", maintain_order="left")
        return sized.with_columns(pl.col(name).cast(pl.Float64).fill_null(0))

    def _before(self, running: pl.Expr) -> pl.Expr:
        previous, own = running.shift(fill_value=0), self._form.cell
        return pl.when(own == own.shift()).then(previous).otherwise(0) if self._form.restarts else previous

    def _within_cells(self, blocks: pl.LazyFrame) -> pl.LazyFrame:
        """Add the cell's totals, and take off what counts have run up in the cells before."""
        cells, sizes = self._cells, [divisor(P, tp), divisor(N, tp)]
        tps, fps = (pl.col(f"{name}0", name).cast(pl.Float64) for name in ("tp", "fp"))
        if not self._form.packed:
            return beside(blocks, cells.select(P, N)).select(cell, key, tps, fps, *sizes)
        if not self._form.restarts:
            cells = cells.with_columns(P_before=P.cum_sum() - P, N_before=N.cum_sum() - N)
            tps, fps = tps - pl.col("P_before"), fps - pl.col("N_before")
        return blocks.join(cells, on="cell", maintain_order="left").select(cell, low_half(key), tps, fps, *sizes)
