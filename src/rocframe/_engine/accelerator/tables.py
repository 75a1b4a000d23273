"""Here Polars takes the accelerator's counts back, as the tables of a ranking."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, each
from rocframe._engine.accelerator.counts import Columns, Counts, with_derived_counts
from rocframe._engine.arithmetic import divisor
from rocframe._engine.blocks import Ranking, Term, cell, starts_a_cell, tp
from rocframe._engine.contrasts import CELL
from rocframe._engine.sorting import side_by_side


def as_one_ranking(counted: Sequence[Counts]) -> Ranking:
    """Make one ranking of the counts of all cells, or of each cell's own counts."""
    if len(counted) == 1:
        return as_ranking(counted[0])

    def stacked(rows: Sequence[Columns]) -> pl.LazyFrame:
        columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return _frame(columns | {"cell": np.arange(len(rows))}).lazy()

    def sums(terms: Mapping[str, Term]) -> pl.LazyFrame:
        return stacked(each(lambda counts: counts.sums(terms), counted))

    blocks = cache(lambda: side_by_side([as_ranking(counts) for counts in counted]))
    can_sum = all(counts.can_sum for counts in counted)
    cell_sizes = stacked([counts.cells for counts in counted])
    return Ranking(cell_sizes, lambda step: blocks().map(step), sums if can_sum else None)


def as_ranking(counts: Counts) -> Ranking:
    """Turn NumPy's counts into a ranking. Its table of blocks is made only if a step reads it."""
    blocks = cache(partial(_table_of_blocks, counts))

    def sums(terms: Mapping[str, Term]) -> pl.LazyFrame:
        return _frame(counts.sums(terms)).lazy()

    return Ranking(_frame(counts.cells).lazy(), lambda step: step(blocks()), sums if counts.can_sum else None)


def _frame(columns: Mapping[str, Array]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(*column) for column in columns.items()])


def _table_of_blocks(counts: Counts) -> pl.LazyFrame:
    """Plan the table of blocks. Derived columns are left to the plan, which makes them only if they are read."""
    has_several_cells = len(counts.cells["cell"]) > 1
    if has_several_cells:
        room = _frame(counts.blocks | {"cell": counts.cells_of_blocks()})
        sizes = {name: pl.lit(pl.Series(counts.cells[name])).gather(cell) for name in "PN"}
        columns = {"cell": cell.cast(CELL)} | sizes
    else:
        room = _frame(counts.blocks)
        sizes = {name: divisor(pl.lit(float(counts.cells[name].sum())), tp) for name in "PN"}
        columns = {"cell": pl.lit(0, CELL)} | sizes
    if "key" in counts.blocks:
        for name in ("tp", "fp"):
            earlier = pl.col(name).shift(fill_value=0.0)
            columns[f"{name}0"] = pl.when(starts_a_cell).then(0.0).otherwise(earlier) if has_several_cells else earlier
    else:
        columns |= with_derived_counts({name: pl.col(name) for name in counts.blocks})
    in_use = _merged([stretch.filled for stretch in counts.stretches])
    parts = [room.slice(filled.start, filled.stop - filled.start) for filled in in_use]
    return (pl.concat(parts, rechunk=False) if parts else room).lazy().with_columns(**columns)


def _merged(stretches: list[slice]) -> list[slice]:
    """Join the stretches that touch."""
    merged = stretches[:1]
    for stretch in stretches[1:]:
        if merged[-1].stop == stretch.start:
            merged[-1] = slice(merged[-1].start, stretch.stop)
        else:
            merged.append(stretch)
    return merged
