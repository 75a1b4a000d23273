"""The ranking as Polars expressions: from binarized rows to their tie blocks.

This module is the definition. Lazy frames run it as it stands, and tests hold the NumPy accelerator equal to it.

1. A row's `place` is one integer that orders it by cell, and then from the most positive score down.
2. The positives and the negatives are sorted apart, and each class gets a running `total`.
3. Rows of one class with equal places are a run, and only the last row of each run is kept.
4. A rise is a run of positives, with the totals of the negatives at and above it. Every block is the runs of both
   classes, merged.
5. Counts of rows run on from cell to cell, and those of earlier cells are taken off last. Sums of weights start again
   in each cell, or a heavy group's would swallow the digits of the light group after it.

Only bare integers are sorted wherever that is possible, which takes half the time of sorting rows by a column.
"""

from collections.abc import Sequence

import polars as pl

from rocframe._engine.arithmetic import divisor
from rocframe._engine.blocks import N, P, Ranking, cell, fp, fp0, key, starts_a_cell, tp, w, y
from rocframe._engine.contrasts import CELL
from rocframe._engine.keys import high_half, low_half, packed
from rocframe._engine.source import Step

place, total = pl.col("place"), pl.col("total")


class SortedClasses:
    """The positives and the negatives, sorted apart.

    The rows have `y`, `score` as a key, and perhaps `cell` and `w`. Without `cell`, all rows are of cell 0.
    """

    def __init__(self, rows: pl.LazyFrame, cells: pl.LazyFrame, hold: Step) -> None:
        """`cells` lists the number of every cell. `hold` keeps a stage that several plans read."""
        names = rows.collect_schema().names()
        self._several, self._weighted = "cell" in names, "w" in names
        self._restarts = self._several and self._weighted
        rows = rows.with_columns(place=packed(cell, pl.col("score")) if self._several else pl.col("score")).cache()
        self._positives, self._negatives = (hold(self._runs(rows.filter(in_class))) for in_class in (y, ~y))
        if self._several or self._weighted:
            self._cells = hold(self._with_size(self._with_size(cells, self._positives, "P"), self._negatives, "N"))
        else:
            # Counted from the rows, the sizes need not wait for the sorts, and the runs need not be kept for them.
            self._cells = hold(
                rows.select(cell=pl.lit(0, CELL), P=y.sum(), N=(~y).sum()).cast({"P": pl.Float64, "N": pl.Float64})
            )

    def ranking(self, every_block: bool) -> Ranking:
        blocks = self._every_block() if every_block else self._rises()
        positives, negatives = (pl.col(f"{name}0", name).fill_null(0).cast(pl.Float64) for name in ("tp", "fp"))
        if not self._several:
            blocks = _beside(blocks, self._cells.select(P, N)).with_columns(key=place)
        else:
            cells = self._cells.with_columns(earlier_P=P.cum_sum() - P, earlier_N=N.cum_sum() - N)
            blocks = blocks.join(cells, on="cell", maintain_order="left").with_columns(key=low_half(place))
            if not self._restarts:
                positives, negatives = positives - pl.col("earlier_P"), negatives - pl.col("earlier_N")
        return Ranking(self._cells, blocks.select(cell, key, positives, negatives, divisor(P, tp), divisor(N, tp)).pipe)

    def _runs(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Sort the rows of one class, and return the `place`, `total` and `cell` of each run."""
        if self._restarts:
            ordered = rows.select(place, w).sort(place, maintain_order=True).with_columns(cell=high_half(place))
            return _last_of_each(ordered.select(place, cell, total=w.cum_sum().over(cell)), place)
        if self._weighted:
            # With one cell, the weight's bits can ride in the low half of the integer that is sorted.
            ordered = rows.select(packed(place, w.reinterpret(dtype=pl.Int64))).sort(place)
            ordered = ordered.select(high_half(place), total=low_half(place).reinterpret(dtype=pl.Float64).cum_sum())
        else:
            # The two classes are sorted at the same time on a thread each, which is quicker than a parallel sort.
            ordered = rows.select(place).sort(place, multithreaded=False).with_row_index("total", offset=1)
        return _last_of_each(ordered, place).with_columns(cell=high_half(place) if self._several else pl.lit(0, CELL))

    def _with_size(self, cells: pl.LazyFrame, runs: pl.LazyFrame, name: str) -> pl.LazyFrame:
        """Add the size of a class in each cell, which is 0 where the cell lacks the class."""
        size = total if self._restarts else total - total.shift(fill_value=0)
        sizes = _last_of_each(runs.select(cell, total), cell).select(cell, size.cast(pl.Float64).alias(name))
        return cells.join(sizes, on="cell", how="left", maintain_order="left").with_columns(pl.col(name).fill_null(0))

    def _rises(self) -> pl.LazyFrame:
        """Find the rises, by joining each run of positives to the last run of negatives at or above it.

        If the two runs tie, they are one block.
        """
        positives = self._positives.select(place, cell, tp0=self._before(total), tp=total)
        negatives = self._negatives.select(place, met=place, met_cell=cell, fp0=self._before(total), fp=total)
        rises = positives.join_asof(negatives, on="place", check_sortedness=False)
        if self._restarts:
            rises = rises.with_columns(pl.when(pl.col("met_cell") == cell).then(pl.col("fp0", "fp")))
        return rises.with_columns(fp0=pl.when(pl.col("met") == place).then(fp0).otherwise(fp))

    def _every_block(self) -> pl.LazyFrame:
        """Find every block, by merging the runs of both classes.

        A class's total holds until the next run of that class, or until the totals start again in a new cell.
        """
        merged = self._positives.with_columns(y=True).merge_sorted(
            self._negatives.with_columns(y=False), "place", maintain_order=True
        )
        at_start = pl.when(starts_a_cell).then(0) if self._restarts else None
        totals = {
            name: pl.when(in_class).then(total).otherwise(at_start).forward_fill().fill_null(0)
            for name, in_class in (("tp", y), ("fp", ~y))
        }
        blocks = _last_of_each(merged.select(place, cell, **totals), place)
        return blocks.with_columns(tp0=self._before(tp), fp0=self._before(fp))

    def _before(self, running: pl.Expr) -> pl.Expr:
        """Return the value that a running total had one row earlier."""
        earlier = running.shift(fill_value=0)
        return pl.when(starts_a_cell).then(0).otherwise(earlier) if self._restarts else earlier


def side_by_side(rankings: Sequence[Ranking]) -> Ranking:
    """Combine rankings of one cell each into one ranking. A cell that is sorted alone needs only 64-bit integers."""
    numbered = [(ranking, pl.lit(i, CELL).alias("cell")) for i, ranking in enumerate(rankings)]

    def stacked(step: Step) -> pl.LazyFrame:
        return pl.concat(step(ranking.map(pl.LazyFrame.lazy).with_columns(number)) for ranking, number in numbered)

    return Ranking(pl.concat(ranking.cells.with_columns(number) for ranking, number in numbered), stacked)


def _last_of_each(rows: pl.LazyFrame, value: pl.Expr) -> pl.LazyFrame:
    return rows.filter(value.ne_missing(value.shift(-1)))


def _beside(rows: pl.LazyFrame, single_row: pl.LazyFrame) -> pl.LazyFrame:
    """Give every row the columns of a frame of one row. A cross join that keeps the order would use one core."""
    both = pl.concat([rows.with_columns(real=True), single_row], how="horizontal_extend")
    # With `head`, the rows flow on at once, and are not kept until the last has come.
    spread = pl.col(single_row.collect_schema().names()).head(1).first()
    return both.with_columns(spread).filter("real").drop("real")
