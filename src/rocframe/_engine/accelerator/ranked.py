"""The accelerator's ranking of rows in memory. Here Polars hands the rows over to NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from rocframe._engine import trace
from rocframe._engine.accelerator import runs
from rocframe._engine.accelerator.chunks import Array, chunks, each, joined
from rocframe._engine.accelerator.counts import Counts, count
from rocframe._engine.accelerator.order import KeysAt, Order, Piece, in_order
from rocframe._engine.accelerator.tables import as_one_ranking, as_ranking
from rocframe._engine.blocks import N, P, Ranking, w, y
from rocframe._engine.source import Step

_STRIDE = 251
"""A prime, so that the sample does not fall in step with a pattern in the rows."""
_FEW = 400_000
"""Up to this many rows, sorting takes less time than counting takes to start."""


class Ranked:
    """Rows of `score`, `y`, and perhaps `cell` and `w`, sorted once."""

    def __init__(self, rows: pl.DataFrame, lower: bool, *, numbered: bool = False) -> None:
        """Set `numbered` to keep the rows' numbers, so that each row's place in the ranking can be found."""
        rows = pl.DataFrame([column for column in rows if column.name in ("score", "y", "cell", "w")])
        self._pieces = _pieces(rows)
        if not numbered and "w" not in rows.columns and _repeats_much(self._pieces):
            rows = _counted(rows)
            self._pieces = _pieces(rows)
        self._rows, self._lower = rows, lower
        trace.note(f"NumPy sorts {rows.height:,} rows by cell and score, and counts their tie blocks")
        self._numbered = numbered or "w" in rows.columns
        self._order: Order | None = None

    @property
    def order(self) -> Order:
        if self._order is None:
            write_keys = partial(score_keys, lower=self._lower)
            self._order = in_order(self._pieces, write_keys, self._keys_at, numbered=self._numbered)
        return self._order

    def forget_order(self) -> None:
        self._order = None

    def counts(self, every_block: bool, cell_count: int = 0, ends: Array | None = None) -> Counts:
        """Count the rises, or `every_block`. With `ends`, the blocks are the runs whose last rows it marks."""
        order = self.order if ends is None else replace(self.order, last=ends)
        return count(order, self._weights(), self._keys_of_words() if every_block else None, cell_count)

    def ranking(self, every_block: bool, cell_count: int = 0) -> Ranking:
        """Return the rises, or `every_block`. The cells run to the last one that has rows, or to `cell_count`."""
        return as_ranking(self.counts(every_block, cell_count))

    def beside(self, rows: pl.DataFrame, step: Step) -> pl.LazyFrame:
        """Return the rows in their original order, each with the columns that `step` computes for its block."""
        blocks = self.ranking(every_block=True).map(step).drop("cell", "key").collect()
        return rows.hstack(blocks[self.blocks_of_rows()]).lazy()

    def rows(self) -> Array:
        """Return the rows' numbers, in ranked order."""
        return self.order.layout.rows(self.order.words)

    def blocks_of_rows(self) -> Array:
        """Return the number of each row's tie block, counting the blocks of all cells."""
        order, numbers = self.order, np.empty(self._rows.height, np.int64)
        parts = chunks(len(numbers))
        firsts = np.cumsum([0, *each(lambda chunk: np.count_nonzero(order.last[chunk]), parts)])

        def place(i: int) -> None:
            last = order.last[parts[i]]
            numbers[order.layout.rows(order.words[parts[i]])] = np.cumsum(last) - last + firsts[i]

        each(place, range(len(parts)))
        return numbers

    def _weights(self) -> Array | None:
        return joined(self._rows["w"]) if "w" in self._rows.columns else None

    def _keys_at(self) -> KeysAt:
        scores = joined(self._rows["score"])
        return lambda rows: score_keys(scores.take(rows), np.empty(len(rows), np.int64), self._lower)

    def _keys_of_words(self) -> Callable[[Array], Array]:
        layout = self.order.layout
        if layout.whole:
            return layout.keys
        keys_at = self._keys_at()
        return lambda words: keys_at(layout.rows(words))


@dataclass(frozen=True)
class RankedCells:
    """All the cells of a sample. They are either sorted together, or each alone on a core of its own."""

    parts: Sequence[Ranked]
    cells_per_part: int
    keeps_order: bool = True
    """Otherwise a part's memory serves the next part, and a later ranking has to sort again."""

    def ranking(self, every_block: bool) -> Ranking:
        def count_part(ranked: Ranked) -> Counts:
            counts = ranked.counts(every_block, self.cells_per_part)
            if not self.keeps_order:
                ranked.forget_order()
            return counts

        return as_one_ranking(each(count_part, self.parts))

    def in_runs(self, is_split: pl.Expr) -> Ranking:
        """Merge the blocks into runs, and split those runs again for which `is_split` holds."""

        def ending_at(ends: Sequence[Array]) -> Ranking:
            return as_one_ranking(
                each(lambda i: self.parts[i].counts(True, self.cells_per_part, ends[i]), range(len(ends)))
            )

        ends = each(lambda ranked: runs.merged(ranked.order), self.parts)
        chosen = ending_at(ends).map(lambda blocks: blocks.select(is_split)).collect().to_series().to_numpy()
        of_parts = np.split(chosen, np.cumsum([np.count_nonzero(part) for part in ends[:-1]], dtype=np.int64))
        return ending_at(each(lambda i: runs.split(self.parts[i].order, ends[i], of_parts[i]), range(len(ends))))


def _pieces(rows: pl.DataFrame) -> list[Piece]:
    """Cut the rows into chunks, and also wherever Polars holds the scores in separate arrays."""
    pieces, wanted = [], [column for column in rows if column.name != "w"]
    for start, stop in pairwise(accumulate(rows["score"].chunk_lengths(), initial=0)):
        stored = {column.name: column.slice(start, stop - start).to_numpy() for column in wanted}
        for chunk in chunks(stop - start):
            cells = stored["cell"][chunk] if "cell" in stored else None
            numbers = slice(start + chunk.start, start + chunk.stop)
            pieces.append(Piece(numbers, stored["score"][chunk], cells, stored["y"][chunk]))
    return pieces


def score_keys(scores: Array, out: Array, lower: bool) -> Array:
    """Write the keys of an array of scores to `out`. They are the keys that `_engine.keys.score_key` gives."""
    if scores.dtype.kind == "f":
        bits = scores.astype(np.float64, copy=False).view(np.int64)
        if bits.min(initial=0) >= 0:
            return (np.positive if lower else np.negative)(bits, out=out)
        # Floats are sign and magnitude. This also makes -0.0 and 0.0 one key.
        signs = bits >> 63
        np.bitwise_and(bits, 2**63 - 1, out=out)
        out ^= signs
        first, second = (out, signs) if lower else (signs, out)
        np.subtract(first, second, out=out)
        return out
    out[:] = (scores ^ np.uint64(2**63)).view(np.int64) if scores.dtype == np.uint64 else scores
    return out if lower else np.invert(out, out=out)


def _repeats_much(pieces: Sequence[Piece]) -> bool:
    """Judge from a sample whether the scores of a cell repeat so much that counting them beats sorting them.

    The answer changes only the time that ranking takes, and never its result.
    """
    if not pieces or pieces[-1].rows.stop <= _FEW:
        return False
    scores = np.concatenate([piece.scores[::_STRIDE] for piece in pieces])
    ordered = np.sort(scores)
    if np.count_nonzero(ordered[1:] != ordered[:-1]) >= len(scores) // 2:
        return False
    cells = [piece.cells[::_STRIDE] for piece in pieces if piece.cells is not None]
    return not cells or pl.DataFrame({"score": scores, "cell": np.concatenate(cells)}).n_unique() < len(scores) // 2


def _counted(rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows into one weighted row for each cell, score and class."""
    counts = rows.lazy().group_by(pl.exclude("y")).agg(P=y.sum(), N=pl.len()).collect()
    sides = [counts.with_columns(y=True, w=P), counts.with_columns(y=False, w=N - P)]
    return pl.concat(sides).drop("P", "N").cast({"w": pl.Float64}).filter(w > 0)
