"""A ranking cut into ranges of its keys, each small enough to sort.

Equal scores have equal keys, so a tie block is never cut. A range is ranked by the engine as if it were
all the data, and its counts are then moved up by those of the ranges before it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rocframe._core.sample import stable_sum
from rocframe._core.source import Source, Step
from rocframe._ranking.blocks import cell, divisor, key, tp, w, y
from rocframe._ranking.entry import rank_rows
from rocframe._ranking.sorting import KeyLayout
from rocframe._scale.runner import Chunk, Runner

_SAMPLES_PER_RANGE = 500
_HEAVY = _SAMPLES_PER_RANGE // 20
"""A key drawn this often is sent as counts, so that no one score can overfill a range."""


def _sample(chunk: Chunk, keyed: Step, stride: int) -> pl.DataFrame:
    # By a hash, since every n-th row could fall in step with the data's own pattern.
    return keyed(chunk()).select(key).filter(pl.int_range(pl.len()).hash() % stride == 0).collect()


def _scatter(chunk: Chunk, keyed: Step, cuts: pl.Series, heavy: pl.Series) -> dict[int, pl.DataFrame]:
    rows = keyed(chunk()).collect()
    parts, empty = [rows], rows.clear()
    if len(heavy):
        common = key.is_in(heavy.implode())
        weight = stable_sum(w) if "w" in rows.columns else pl.len().cast(pl.Float64)
        parts = [rows.filter(~common), rows.filter(common).group_by(key, y).agg(w=weight).sort(key, y)]
    pieces: dict[int, list[pl.DataFrame]] = {number: [] for number in range(len(cuts) + 1)}
    for part in parts:
        numbered = part.with_columns(range=cuts.search_sorted(part["key"], "right"))
        for (number,), piece in numbered.partition_by("range", as_dict=True, include_key=False).items():
            pieces[int(number)].append(piece)
    return {number: pl.concat(some or [empty], how="diagonal") for number, some in pieces.items()}


def _rows(chunk: Chunk) -> tuple[pl.LazyFrame, bool]:
    rows = chunk()
    weighted = "w" in rows.collect_schema()
    return rows.with_columns(w.fill_null(1.0)) if weighted else rows, weighted


def _class_totals(chunk: Chunk, packed: bool) -> pl.DataFrame:
    rows, weighted = _rows(chunk)
    sums = {name: stable_sum(w.filter(side)) if weighted else side.sum() for name, side in (("P", y), ("N", ~y))}
    rows = rows.with_columns(KeyLayout(packed, weighted).cell)
    return rows.group_by(cell).agg(**sums).cast(dict.fromkeys(sums, pl.Float64)).sort(cell).collect()


@dataclass(frozen=True)
class _Task:
    step: Step
    every_block: bool
    packed: bool

    def __call__(self, item: tuple[Chunk, pl.DataFrame]) -> pl.DataFrame:
        (rows, weighted), offsets = _rows(item[0]), item[1].lazy()
        ranking = rank_rows(
            Source(rows, eager=True), lambda x: x, offsets.select(cell), KeyLayout(self.packed, weighted)
        )

        def moved(blocks: pl.LazyFrame) -> pl.LazyFrame:
            # The end of a range takes the very total that the next one starts from.
            counts = {
                name: pl.when(pl.col(name) == pl.col(side))
                .then(f"{side}_through")
                .otherwise(pl.col(name) + pl.col(f"{side}_before"))
                for side, names in (("P", ("tp0", "tp")), ("N", ("fp0", "fp")))
                for name in names
            }
            joined = blocks.join(offsets, on="cell", maintain_order="left")
            sizes = {side: divisor(pl.col(f"{side}_all"), tp) for side in "PN"}
            return self.step(joined.select(cell, key, **counts, **sizes))

        return (ranking.map_blocks if self.every_block else ranking.map_rises)(moved).collect()


class Ranges:
    def __init__(
        self, runner: Runner, chunks: Sequence[Any], keyed: Step, cells: pl.LazyFrame, packed: bool, size: int
    ) -> None:
        self._runner, self._packed = runner, packed
        stride = max(1, size // _SAMPLES_PER_RANGE)
        drawn = pl.concat(runner.map(partial(_sample, keyed=keyed, stride=stride), chunks, "Sampling scores")).sort(key)
        common = pl.len().over(key) >= _HEAVY
        heavy = drawn.filter(common)["key"].unique()
        step = min(size, _SAMPLES_PER_RANGE)
        cuts = drawn.filter(~common)["key"].gather_every(step, offset=step).unique(maintain_order=True)
        ranges = runner.shuffle(partial(_scatter, keyed=keyed, cuts=cuts, heavy=heavy), chunks, len(cuts) + 1)

        counted = runner.map(partial(_class_totals, packed=packed), ranges, "Counting classes")
        through = {side: pl.col(side).cum_sum() for side in "PN"}
        offsets = pl.concat(part.with_columns(range=i) for i, part in enumerate(counted)).select(
            "range",
            cell,
            **{f"{side}_through": x.over(cell) for side, x in through.items()},
            **{f"{side}_before": x.shift(fill_value=0.0).over(cell) for side, x in through.items()},
            **{f"{side}_all": x.last().over(cell) for side, x in through.items()},
        )
        self._items = [(chunk, offsets.filter(pl.col("range") == i)) for i, chunk in enumerate(ranges)]
        totals = offsets.lazy().group_by(cell).agg(P=pl.col("P_all").first(), N=pl.col("N_all").first())
        self._cells = cells.join(totals, on="cell", how="left", maintain_order="left").fill_null(0).collect()

    @property
    def cells(self) -> pl.LazyFrame:
        return self._cells.lazy()

    def map_rises(self, step: Step) -> pl.LazyFrame:
        return self._map(_Task(step, False, self._packed))

    def map_blocks(self, step: Step) -> pl.LazyFrame:
        return self._map(_Task(step, True, self._packed))

    def _map(self, task: Callable[[Any], pl.DataFrame]) -> pl.LazyFrame:
        return pl.concat(self._runner.map(task, self._items, "Ranking")).lazy()
