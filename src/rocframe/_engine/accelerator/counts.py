"""From ordered rows to the running counts of their tie blocks.

Each chunk counts from 0, and is then moved up by what its first cell had reached before it. Sums of weights start
again in each cell, or a heavy group would swallow the digits of the light one after it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, chunks_of_runs, each
from rocframe._engine.accelerator.order import Order, WordLayout
from rocframe._engine.blocks import Term

Columns = dict[str, Array]
KeysOf = Callable[[Array], Array]
T = TypeVar("T", Array, pl.Expr)

_MODERATE = 1e30
"""Classes whose weights sum to between the inverse of this and this need no scaling."""


@dataclass(frozen=True)
class _Chunk:
    cells: Array
    """The cells that have rows in the chunk, in order."""
    sizes: Array
    """The number of blocks that each of those cells has in the chunk."""
    reached: Columns
    """`tp` and `fp` at each cell's last row in the chunk."""


@dataclass(frozen=True)
class Stretch:
    """The blocks of one chunk of rows."""

    filled: slice
    """Where the blocks are, in the columns of all chunks. A chunk has room for the most blocks that it could have."""
    cells: Array
    """The cells that have rows in the chunk, in order."""
    sizes: Array
    """The number of blocks that each of those cells has in the chunk."""


@dataclass(frozen=True)
class Counts:
    cells: Columns
    """`cell`, `P` and `N`, up to the last cell that has rows or was asked for."""
    blocks: Columns
    """The counts of the blocks. Only the `stretches` of these columns are in use."""
    stretches: list[Stretch]

    @property
    def can_sum(self) -> bool:
        """Whether the blocks are rises, with counts that can be multiplied together as they are."""
        are_rises, sizes = "key" not in self.blocks, np.concatenate([self.cells["P"], self.cells["N"]])
        return are_rises and bool(np.all((sizes == 0) | ((sizes >= 1 / _MODERATE) & (sizes <= _MODERATE))))

    def cells_of_blocks(self) -> Array:
        cells = np.empty(len(self.blocks["tp"]), np.uint32)

        def fill(stretch: Stretch) -> None:
            cells[stretch.filled] = np.repeat(stretch.cells.astype(np.uint32), stretch.sizes)

        each(fill, self.stretches)
        return cells

    def sums(self, terms: Mapping[str, Term]) -> Columns:
        """Return `cells` with each term's sum over the cell's rises. A chunk's terms never leave the cache."""

        def sum_stretch(stretch: Stretch) -> tuple[Array, Columns]:
            cells, sizes = stretch.cells[stretch.sizes > 0], stretch.sizes[stretch.sizes > 0]
            rises = {name: column[stretch.filled] for name, column in self.blocks.items()}
            for name in "PN":
                totals = self.cells[name][cells]
                rises[name] = totals if len(cells) == 1 else np.repeat(totals, sizes)
            rises, starts = with_derived_counts(rises), np.cumsum(sizes) - sizes
            return cells, {name: np.add.reduceat(term(rises), starts) for name, term in terms.items()}

        sums = {name: np.zeros(len(self.cells["cell"])) for name in terms}
        for cells, parts in each(sum_stretch, self.stretches):
            for name, part in parts.items():
                sums[name][cells] += part
        return self.cells | sums


def with_derived_counts(rises: dict[str, T]) -> dict[str, T]:
    """Add the counts that `count` leaves out of rises, to arrays or to expressions."""
    return rises | {"tp0": rises["tp0"] if "tp0" in rises else rises["tp"] - 1, "fp0": rises.get("fp0", rises["fp"])}


def count(order: Order, weights: Array | None, keys_of: KeysOf | None, cell_count: int = 0) -> Counts:
    """Compute the running counts `tp0`, `fp0`, `tp` and `fp` at each rise.

    Without ties a rise holds one row, so `fp0` is left out, and without weights `tp0` too.

    With `keys_of`, which gives the keys of words, compute the points of curves instead: every block is kept, and has
    `key` in place of `tp0` and `fp0`.
    """
    cuts = chunks_of_runs(order.last)
    cell_count = max(cell_count, int(order.layout.cells(order.words[-1:]).sum()) + 1 if cuts else 0)
    sizes = each(lambda cut: (np.count_nonzero(order.last[cut]), np.count_nonzero(order.y[cut])), cuts)
    ends = np.cumsum([0, *(blocks if keys_of else min(blocks, positives) for blocks, positives in sizes)]).tolist()
    has_ties = sum(blocks for blocks, _ in sizes) < len(order.last)
    further = ["key"] if keys_of else ["tp0", "fp0"] if has_ties else [] if weights is None else ["tp0"]
    # One allocation for each column, since large ones come in large pages, which take a fraction of the time to fill.
    room = {name: np.empty(ends[-1], np.int64 if name == "key" else np.float64) for name in ("tp", "fp", *further)}
    rooms = [{name: column[start:stop] for name, column in room.items()} for start, stop in pairwise(ends)]
    chunks = each(lambda i: _count_chunk(order, weights, keys_of, cuts[i], rooms[i]), range(len(cuts)))

    totals, carried = {"tp": np.zeros(cell_count), "fp": np.zeros(cell_count)}, []
    for chunk in chunks:
        carried.append({name: total[chunk.cells[0]] for name, total in totals.items()})
        for name, total in totals.items():
            total[chunk.cells] += chunk.reached[name]

    def move_up(i: int) -> Stretch:
        chunk = chunks[i]
        for name in rooms[i].keys() - {"key"}:
            rooms[i][name][: chunk.sizes[0]] += carried[i][name.removesuffix("0")]
        return Stretch(slice(ends[i], ends[i] + int(chunk.sizes.sum())), chunk.cells, chunk.sizes)

    cells = {"cell": np.arange(cell_count), "P": totals["tp"], "N": totals["fp"]}
    return Counts(cells, room, each(move_up, range(len(chunks))))


def starts_of_cells(words: Array, layout: WordLayout) -> Array:
    """Find the first row of each cell that has rows among these words."""
    first, last = int(words[0]) >> layout.cell_shift, int(words[-1]) >> layout.cell_shift
    if first == last:
        return np.zeros(1, np.int64)
    # A search for each cell is quicker than a look at each row, unless the cells are very small.
    if 16 * (last - first) > len(words):
        return np.flatnonzero(np.diff(layout.cells(words), prepend=-1))
    starts = np.searchsorted(words, np.arange(first, last + 1, dtype=np.uint64) << layout.cell_shift)
    return starts[_sizes(starts, len(words)) > 0]


def _count_chunk(order: Order, weights: Array | None, keys_of: KeysOf | None, chunk: slice, room: Columns) -> _Chunk:
    words, last, layout = order.words[chunk], order.last[chunk], order.layout
    starts = starts_of_cells(words, layout)
    cells = layout.cells(words[starts])
    if not keys_of and last.all():
        # With no ties, each positive is a rise, and it takes a third of the time to count at those alone.
        places = np.flatnonzero(order.y[chunk])
        firsts = np.searchsorted(places, starts)
        if weights is None:
            reached = _count_at(places, firsts, starts, len(words), room)
        else:
            reached = _weigh_at(places, firsts, starts, weights.take(layout.rows(words)), room)
        # A weight can be lost in rounding, and then makes no rise.
        if weights is None or (room["tp"] > room["tp0"]).all():
            if "fp0" in room:
                room["fp0"][:] = room["fp"]
            return _Chunk(cells, _sizes(firsts, len(places)), reached)
    columns, starts, reached = _blocks(order, chunk, starts, weights, keys_of)
    kept = len(columns["tp"])
    for name, column in room.items():
        column[:kept] = columns[name]
    return _Chunk(cells, _sizes(starts, kept), reached)


def _blocks(
    order: Order, chunk: slice, starts: Array, weights: Array | None, keys_of: KeysOf | None
) -> tuple[Columns, Array, Columns]:
    """Return a chunk's blocks, the block at which each cell starts, and the counts that each cell reaches."""
    words, last = order.words[chunk], order.last[chunk]
    y, ends = order.y[chunk], None if last.all() else np.flatnonzero(last)
    if weights is None:
        tp, fp = _running_counts(y, starts, ends)
    else:
        tp, fp = _running_weights(y, weights.take(order.layout.rows(words)), starts)
        tp, fp = (tp, fp) if ends is None else (tp[ends], fp[ends])
    if ends is not None:
        words, starts = words.take(ends) if keys_of else words, np.searchsorted(ends, starts)
    final = starts + _sizes(starts, len(tp)) - 1
    reached = {"tp": tp[final], "fp": fp[final]}
    if keys_of:
        return {"key": keys_of(words), "tp": tp, "fp": fp}, starts, reached
    columns = {"tp0": _before(tp, starts), "fp0": _before(fp, starts), "tp": tp, "fp": fp}
    rises = np.flatnonzero(tp > columns["tp0"])
    return {name: column[rises] for name, column in columns.items()}, np.searchsorted(rises, starts), reached


def _count_at(places: Array, firsts: Array, starts: Array, rows: int, room: Columns) -> Columns:
    """Fill in the counts at the positives' `places`, and return the counts that each cell reaches.

    A cell begins at one of `starts` among the rows, and at one of `firsts` among the positives. The array `places` is
    overwritten.
    """
    earlier, positives = np.arange(len(places)), _sizes(firsts, len(places))
    places -= earlier
    if len(starts) > 1:
        earlier -= np.repeat(firsts, positives)
        places -= np.repeat(starts - firsts, positives)
    room["fp"][:] = places
    if "tp0" in room:
        room["tp0"][:] = earlier
    earlier += 1
    room["tp"][:] = earlier
    return {"tp": positives, "fp": _sizes(starts, rows) - positives}


def _weigh_at(places: Array, firsts: Array, starts: Array, weights: Array, room: Columns) -> Columns:
    """Fill in the sums of weights at the positives' `places`, and return the sums that each cell reaches.

    `starts` and `firsts` are as in `_count_at`. The array `weights` is overwritten.
    """
    tp, positives = room["tp"], _sizes(firsts, len(places))
    has_positives, reached = positives > 0, np.zeros(len(starts))
    tp[:], weights[places] = _sums_within(weights.take(places), firsts[has_positives]), 0
    fp = _sums_within(weights, starts)
    room["tp0"][:], room["fp"][:] = _before(tp, firsts[has_positives]), fp.take(places)
    reached[has_positives] = tp[(firsts + positives - 1)[has_positives]]
    return {"tp": reached, "fp": fp[starts + _sizes(starts, len(fp)) - 1]}


def _sizes(starts: Array, end: int) -> Array:
    sizes = np.empty_like(starts)
    sizes[:-1], sizes[-1:] = starts[1:], end
    sizes -= starts
    return sizes


def _before(running: Array, starts: Array) -> Array:
    before = np.empty_like(running)
    before[1:] = running[:-1]
    before[starts] = 0
    return before


def _running_counts(y: Array, starts: Array, ends: Array | None) -> tuple[Array, Array]:
    """Count the positives and the negatives from each cell's start through each of `ends`, or through every row."""
    if ends is None:
        tp, seen, firsts = np.cumsum(y.astype(np.int64)), np.arange(1, len(y) + 1), starts
    else:
        # A search for each end is quicker than a running sum, unless the blocks are short.
        are_long = 16 * len(ends) < len(y)
        tp = np.searchsorted(np.flatnonzero(y), ends, "right") if are_long else np.cumsum(y.astype(np.int64))[ends]
        seen, firsts = ends + 1, np.searchsorted(ends, starts)
    if len(starts) > 1:
        sizes = _sizes(firsts, len(tp))
        tp -= np.repeat(np.append(0, tp[firsts[1:] - 1]), sizes)
        seen -= np.repeat(starts, sizes)
    seen -= tp
    return tp, seen


def _running_weights(y: Array, weights: Array, starts: Array) -> tuple[Array, Array]:
    # As the two parts of complex numbers, both classes are summed in the time of one.
    both = np.empty(len(y), np.complex128)
    np.multiply(weights, y, out=both.real)
    np.subtract(weights, both.real, out=both.imag)
    sums = _sums_within(both, starts)
    return sums.real, sums.imag


def _sums_within(values: Array, starts: Array) -> Array:
    """Return running sums that begin again at each of `starts`.

    Runs of similar length are summed together, as the rows of a matrix. The sums get an array of their own, since NumPy
    lets no other thread run while it sums in place.
    """
    sums, sizes = np.empty_like(values), _sizes(starts, len(values))
    magnitudes = np.frexp(sizes)[1]
    for magnitude in np.unique(magnitudes):
        firsts, lengths = starts[magnitudes == magnitude], sizes[magnitudes == magnitude]
        if len(firsts) == 1:
            run = slice(firsts[0], firsts[0] + lengths[0])
            np.cumsum(values[run], out=sums[run])
        else:
            steps = np.arange(lengths.max())
            places, inside = firsts[:, None] + steps, steps < lengths[:, None]
            sums[places[inside]] = np.cumsum(values.take(places, mode="clip"), axis=1)[inside]
    return sums
