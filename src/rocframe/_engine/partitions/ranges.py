"""A ranking cut into ranges of cell and key, each small enough to sort.

Equal scores have equal keys, so a tie block is never cut. A range is ranked by the engine as if it were
all the data, and its counts are then moved up by those of the ranges before it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.accelerator.ranked import Ranked
from rocframe._engine.arithmetic import divisor, stable_sum
from rocframe._engine.blocks import Ranking, cell, key, tp, w, y
from rocframe._engine.contrasts import CELL
from rocframe._engine.partitions.runner import Chunk, Rows, Runner
from rocframe._engine.source import Step

_SAMPLES_PER_RANGE = 500
_HEAVY = _SAMPLES_PER_RANGE // 20
"""A key that is sampled this often is heavy. Its rows are sent as counts, so that no score can overfill a range."""

score = pl.col("score")


def _place(rows: pl.DataFrame | pl.LazyFrame) -> list[str]:
    """Name the columns that decide a row's place in the ranking."""
    return [name for name in ("cell", "score") if name in rows.collect_schema()]


def _sample(item: Any, keyed: Rows, stride: int) -> pl.DataFrame:
    rows = keyed(item)
    # Rows are picked by a hash, since every n-th row could fall in step with a pattern in the data.
    return rows.select(_place(rows)).filter(pl.int_range(pl.len()).hash() % stride == 0).collect()


def _range_numbers(rows: pl.DataFrame, cuts: pl.DataFrame) -> pl.Series:
    """Number each row's range, by counting the cuts that the row is at or past."""
    if "cell" not in rows.columns:
        return cuts["score"].search_sorted(rows["score"], "right")
    # Replace each key by its position among the cuts' keys. The position compares with the cuts as the key does, and is
    # small enough to share one integer with the cell.
    keys = cuts["score"].unique().sort()
    cut_places, row_places = (
        table["cell"] * (len(keys) + 1) + keys.search_sorted(table["score"], "right").cast(CELL)
        for table in (cuts, rows)
    )
    return cut_places.search_sorted(row_places, "right")


def _scatter(item: Any, keyed: Rows, cuts: pl.DataFrame, heavy: pl.Series) -> dict[int, pl.DataFrame]:
    rows = keyed(item).collect()
    parts, empty = [rows], rows.clear()
    if len(heavy):
        common, alike = score.is_in(heavy.implode()), [*_place(rows), "y"]
        weight = stable_sum(w) if "w" in rows.columns else pl.len().cast(pl.Float64)
        parts = [rows.filter(~common), rows.filter(common).group_by(alike).agg(w=weight).sort(alike)]
    pieces: dict[int, list[pl.DataFrame]] = {number: [] for number in range(cuts.height + 1)}
    for part in parts:
        numbered = part.with_columns(range=_range_numbers(part, cuts))
        for (number,), piece in numbered.partition_by("range", as_dict=True, include_key=False).items():
            pieces[int(number)].append(piece)
    return {number: pl.concat(range_pieces or [empty], how="diagonal") for number, range_pieces in pieces.items()}


def _rows(chunk: Chunk) -> pl.LazyFrame:
    rows = chunk()
    return rows.with_columns(w.fill_null(1.0)) if "w" in rows.collect_schema() else rows


def _class_totals(chunk: Chunk) -> pl.DataFrame:
    rows = _rows(chunk)
    names = rows.collect_schema()
    sums = {name: stable_sum(w.filter(side)) if "w" in names else side.sum() for name, side in (("P", y), ("N", ~y))}
    rows = rows if "cell" in names else rows.with_columns(cell=pl.lit(0, CELL))
    return rows.group_by(cell).agg(**sums).cast(dict.fromkeys(sums, pl.Float64)).sort(cell).collect()


def _with_offsets(offsets: pl.DataFrame, step: Step) -> Step:
    """Wrap a step so that it sees a range's blocks with their counts in the whole ranking, and the range as `part`."""

    def moved(blocks: pl.LazyFrame) -> pl.LazyFrame:
        # A range's last count is set to exactly the total that the next range starts from.
        counts = {
            name: pl.when(pl.col(name) == pl.col(side))
            .then(f"{side}_through")
            .otherwise(pl.col(name) + pl.col(f"{side}_before"))
            for side, names in (("P", ("tp0", "tp")), ("N", ("fp0", "fp")))
            for name in names
        }
        joined = blocks.join(offsets.lazy(), on="cell", maintain_order="left")
        sizes = {side: divisor(pl.col(f"{side}_all"), tp) for side in "PN"}
        return step(joined.with_columns(**counts, **sizes).select(*blocks.collect_schema(), part="range"))

    return moved


def _rank(item: tuple[Chunk, pl.DataFrame], step: Step, every_block: bool) -> pl.DataFrame:
    ranking = Ranked(_rows(item[0]).collect(), lower=True).ranking(every_block)
    return ranking.map(_with_offsets(item[1], step)).collect()


class Ranges:
    def __init__(self, runner: Runner, chunks: Sequence[Any], keyed: Rows, cells: pl.LazyFrame, size: int) -> None:
        self._runner, self._chunks, self._keyed = runner, chunks, keyed
        stride = max(1, size // _SAMPLES_PER_RANGE)
        drawn = pl.concat(runner.map(partial(_sample, keyed=keyed, stride=stride), chunks, "Sampling scores"))
        drawn = drawn.sort(drawn.columns)
        common = pl.len().over(drawn.columns) >= _HEAVY
        self._heavy = heavy = drawn.filter(common)["score"].unique()
        step = min(size, _SAMPLES_PER_RANGE)
        cuts = drawn.filter(~common).gather_every(step, offset=step).unique(maintain_order=True)
        ranges = runner.shuffle(partial(_scatter, keyed=keyed, cuts=cuts, heavy=heavy), chunks, cuts.height + 1)

        counted = runner.map(_class_totals, ranges, "Counting classes")
        through = {side: pl.col(side).cum_sum() for side in "PN"}
        offsets = pl.concat(part.with_columns(range=i) for i, part in enumerate(counted)).select(
            "range",
            cell,
            **{f"{side}_through": running.over(cell) for side, running in through.items()},
            **{f"{side}_before": running.shift(fill_value=0.0).over(cell) for side, running in through.items()},
            **{f"{side}_all": running.last().over(cell) for side, running in through.items()},
        )
        self._items = [(chunk, offsets.filter(pl.col("range") == i)) for i, chunk in enumerate(ranges)]
        totals = offsets.lazy().group_by(cell).agg(P=pl.col("P_all").first(), N=pl.col("N_all").first())
        self._cells = cells.join(totals, on="cell", how="left", maintain_order="left").fill_null(0).collect()

    def ranking(self, every_block: bool) -> Ranking:
        def stacked(step: Step) -> pl.LazyFrame:
            return pl.concat(
                self._runner.map(partial(_rank, step=step, every_block=every_block), self._items, "Ranking")
            ).lazy()

        return Ranking(self._cells.lazy(), stacked)

    def beside_blocks(self, step: Step, empty: pl.LazyFrame) -> list[tuple[Sequence[Any], pl.LazyFrame, Rows]]:
        """Give each row the columns that `step` computes for its tie block.

        Each entry of the result holds some items, an empty frame with their columns, and the function that reads an
        item. The rows of a heavy key reached their range only as counts. So they are read again from the chunks, and
        joined to their few blocks.
        """
        keyed, heavy, place = self._keyed, self._heavy.implode(), _place(empty)
        tied = self._rank_heavy_keys(lambda blocks: step(blocks).filter(key.is_in(heavy))).rename({"key": "score"})
        tied = tied if "cell" in place else tied.drop("cell")
        joined = empty.join(tied.lazy(), on=place)
        names = joined.collect_schema().names()

        def read_range(item: tuple[Chunk, pl.DataFrame]) -> pl.LazyFrame:
            rows = _rows(item[0]).collect()
            ranked = Ranked(rows, lower=True, numbered=True)
            return ranked.beside(rows, _with_offsets(item[1], step)).filter(~score.is_in(heavy)).select(names)

        def read_heavy_rows(item: Any) -> pl.LazyFrame:
            return keyed(item).join(tied.lazy(), on=place, maintain_order="left")

        return [(self._items, joined, read_range), *([(self._chunks, joined, read_heavy_rows)] if tied.height else [])]

    def _rank_heavy_keys(self, step: Step) -> pl.DataFrame:
        """Apply a step that keeps the blocks of heavy keys.

        With no such keys, one range is enough to tell the columns.
        """
        items = self._items if len(self._heavy) else self._items[:1]
        return pl.concat(self._runner.map(partial(_rank, step=step, every_block=True), items, "Ranking"))
