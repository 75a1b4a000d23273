"""The accelerator's ranking of rows in memory. Here Polars hands over to NumPy, and takes the tie blocks back."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from rocframe._engine import trace
from rocframe._engine.accelerator.chunks import Array, chunks, each, joined
from rocframe._engine.accelerator.counts import Counts, count
from rocframe._engine.accelerator.order import KeysAt, Order, Piece, in_order
from rocframe._engine.arithmetic import divisor
from rocframe._engine.blocks import N, P, Ranking, cell, tp, w, y
from rocframe._engine.contrasts import CELL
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
        if not numbered and "w" not in rows.columns and _repeats_much(rows):
            rows = _counted(rows)
        self._rows, self._lower = rows, lower
        trace.note(f"NumPy sorts {rows.height:,} rows by cell and score, and counts their tie blocks")
        self._numbered = numbered or "w" in rows.columns
        self._stored = list(_as_stored(rows, ["score", "y", "cell"]))
        self._order: Order | None = None

    @property
    def order(self) -> Order:
        if self._order is None:
            self._order = self._sorted()
            self._stored.clear()
        return self._order

    def _sorted(self) -> Order:
        keys, pieces, scores = np.empty(self._rows.height, np.int64), [], []
        for start, columns in self._stored:
            for chunk in chunks(len(columns["score"])):
                cells = columns["cell"][chunk] if "cell" in columns else None
                pieces.append(Piece(slice(start + chunk.start, start + chunk.stop), cells, columns["y"][chunk]))
                scores.append(columns["score"][chunk])
        each(lambda i: score_keys(scores[i], self._lower, out=keys[pieces[i].rows]), range(len(pieces)))
        return in_order(keys, pieces, self._keys_at, numbered=self._numbered)

    def counts(self, every_block: bool, cell_count: int = 0) -> Counts:
        return count(self.order, self._weights(), self._keys_of_words() if every_block else None, cell_count)

    def ranking(self, every_block: bool, cell_count: int = 0) -> Ranking:
        """Return the rises, or `every_block`. The cells run to the last one that has rows, or to `cell_count`."""
        return _in_polars(self.counts(every_block, cell_count))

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
        return lambda rows: score_keys(scores.take(rows), self._lower, out=np.empty(len(rows), np.int64))

    def _keys_of_words(self) -> Callable[[Array], Array]:
        layout = self.order.layout
        if layout.whole:
            return layout.keys
        keys_at = self._keys_at()
        return lambda words: keys_at(layout.rows(words))


def each_alone(cells: Sequence[Ranked], every_block: bool) -> list[Ranking]:
    """Rank separate cells, each on a core of its own, in whose cache the cell's rows may fit."""
    return [_in_polars(counts) for counts in each(lambda ranked: ranked.counts(every_block, 1), cells)]


def _in_polars(counts: Counts) -> Ranking:
    """Turn NumPy's counts into a ranking.

    Derived columns are left to the plan, which makes them only if they are read.
    """
    cells = pl.DataFrame([pl.Series(*column) for column in counts.cells.items()])
    room = pl.DataFrame([pl.Series(*column) for column in counts.blocks.items()])
    parts = [room.slice(filled.start, filled.stop - filled.start) for filled in counts.filled]
    blocks = (pl.concat(parts, rechunk=False) if parts else room).lazy()
    if "cell" in counts.blocks:
        columns = {"cell": cell.cast(CELL)} | {name: pl.lit(cells[name]).gather(cell) for name in "PN"}
    else:
        sizes = {name: divisor(pl.lit(float(counts.cells[name].sum())), tp) for name in "PN"}
        columns = {"cell": pl.lit(0, CELL)} | sizes
    if "key" in counts.blocks:
        for name in ("tp", "fp"):
            earlier = pl.col(name).shift(fill_value=0.0)
            is_first = cell != cell.shift()
            columns[f"{name}0"] = pl.when(is_first).then(0.0).otherwise(earlier) if "cell" in counts.blocks else earlier
    return Ranking(cells.lazy(), blocks.with_columns(**columns).pipe)


def _as_stored(rows: pl.DataFrame, names: list[str]) -> Iterator[tuple[int, dict[str, Array]]]:
    """Yield the named columns in the pieces that Polars holds them in, each with the number of its first row."""
    wanted = [column for column in rows if column.name in names]
    for start, stop in pairwise(accumulate(rows["score"].chunk_lengths(), initial=0)):
        yield start, {column.name: column.slice(start, stop - start).to_numpy() for column in wanted}


def score_keys(scores: Array, lower: bool, out: Array) -> Array:
    """Write the keys of an array of scores to `out`. They are the keys that `_engine.keys.score_key` gives."""
    if scores.dtype.kind == "f":
        # Adding 0 also turns -0.0 into 0.0.
        (np.add if lower else np.subtract)(0.0, scores, out=out.view(np.float64), dtype=np.float64)
        # Floats are sign and magnitude.
        if out.max(initial=-1) < 0:
            return np.subtract(-(2**63), out, out=out)
        signs = out >> 63
        out &= 2**63 - 1
        out ^= signs
        out -= signs
        return out
    out[:] = (scores ^ np.uint64(2**63)).view(np.int64) if scores.dtype == np.uint64 else scores
    return out if lower else np.invert(out, out=out)


def _repeats_much(rows: pl.DataFrame) -> bool:
    """Judge from a sample whether scores repeat so much that counting them beats sorting them.

    The answer changes only the time that ranking takes, and never its result.
    """
    if rows.height <= _FEW:
        return False
    stored = [columns for _, columns in _as_stored(rows, ["score", "cell"])]
    sample = pl.DataFrame({name: np.concatenate([part[name][::_STRIDE] for part in stored]) for name in stored[0]})
    return sample.n_unique() < sample.height // 2


def _counted(rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows into one weighted row for each cell, score and class."""
    counts = rows.lazy().group_by(pl.exclude("y")).agg(P=y.sum(), N=pl.len()).collect()
    sides = [counts.with_columns(y=True, w=P), counts.with_columns(y=False, w=N - P)]
    return pl.concat(sides).drop("P", "N").cast({"w": pl.Float64}).filter(w > 0)
