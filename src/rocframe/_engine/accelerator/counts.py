"""From ordered rows to the running counts of their tie blocks.

Each chunk counts from 0, and is then moved up by what its first cell had reached before it. Sums of weights start
again in each cell, or a heavy group would swallow the digits of the light one after it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from rocframe._engine.accelerator.chunks import Array, chunks_of_runs, each
from rocframe._engine.accelerator.order import Order

Columns = dict[str, Array]
KeysOf = Callable[[Array], Array]


@dataclass(frozen=True)
class _Chunk:
    cells: Array
    """The cells that have rows in the chunk, in order."""
    sizes: Array
    """The number of blocks that each of those cells has in the chunk."""
    reached: Columns
    """`tp` and `fp` at each cell's last row in the chunk."""


@dataclass(frozen=True)
class Counts:
    cells: Columns
    """`cell`, `P` and `N`, up to the last cell that has rows or was asked for."""
    blocks: Columns
    """The counts of the blocks, and their `cell` if there are several cells."""
    filled: list[slice]
    """The stretches of `blocks` that are in use. Each chunk was given room for the most blocks that it could have."""


def count(order: Order, weights: Array | None, keys_of: KeysOf | None, cell_count: int = 0) -> Counts:
    """Compute the running counts `tp0`, `fp0`, `tp` and `fp` at each rise.

    With `keys_of`, which gives the keys of words, compute the points of curves instead: every block is kept, and has
    `key` in place of `tp0` and `fp0`.
    """
    rises_only, cuts = not keys_of, chunks_of_runs(order.last)
    cell_count = max(cell_count, int(order.layout.cells(order.words[-1:]).sum()) + 1 if cuts else 0)
    # One allocation for each column, since large ones come in large pages, which take a fraction of the time to fill.
    ends = np.cumsum([0, *each(partial(_most_blocks, order, rises_only), cuts)]).tolist()
    # Without ties, a rise holds no negative.
    upright = rises_only and order.last.all()
    names = ["tp", "fp", *(["key"] if keys_of else ["tp0"] if upright else ["tp0", "fp0"])]
    room = {name: np.empty(ends[-1], np.int64 if name == "key" else np.float64) for name in names}
    rooms = [{name: column[start:stop] for name, column in room.items()} for start, stop in pairwise(ends)]
    chunks = each(lambda i: _count_chunk(order, weights, keys_of, cuts[i], rooms[i]), range(len(cuts)))

    totals, carried = {"tp": np.zeros(cell_count), "fp": np.zeros(cell_count)}, []
    for chunk in chunks:
        carried.append({name: total[chunk.cells[0]] for name, total in totals.items()})
        for name, total in totals.items():
            total[chunk.cells] += chunk.reached[name]
    blocks = room | ({"fp0": room["fp"]} if upright else {})
    if cell_count > 1:
        blocks["cell"] = np.empty(ends[-1], np.uint32)

    def finish(i: int) -> slice:
        chunk, filled = chunks[i], slice(ends[i], ends[i] + int(chunks[i].sizes.sum()))
        for name in rooms[i].keys() - {"key"}:
            rooms[i][name][: chunk.sizes[0]] += carried[i][name.removesuffix("0")]
        if cell_count > 1:
            blocks["cell"][filled] = np.repeat(chunk.cells.astype(np.uint32), chunk.sizes)
        return filled

    cells = {"cell": np.arange(cell_count), "P": totals["tp"], "N": totals["fp"]}
    return Counts(cells, blocks, _merged(each(finish, range(len(chunks)))))


def _merged(stretches: list[slice]) -> list[slice]:
    """Join the stretches that touch."""
    merged = stretches[:1]
    for stretch in stretches[1:]:
        if merged[-1].stop == stretch.start:
            merged[-1] = slice(merged[-1].start, stretch.stop)
        else:
            merged.append(stretch)
    return merged


def _most_blocks(order: Order, rises_only: bool, chunk: slice) -> int:
    blocks = int(np.count_nonzero(order.last[chunk]))
    return min(blocks, int(np.count_nonzero(order.words[chunk].astype(np.uint8) & 1))) if rises_only else blocks


def _count_chunk(order: Order, weights: Array | None, keys_of: KeysOf | None, chunk: slice, room: Columns) -> _Chunk:
    words, last, layout = order.words[chunk], order.last[chunk], order.layout
    starts = np.zeros(1, np.int64)
    if int(words[0] ^ words[-1]) >> layout.cell_shift:
        row_cells = layout.cells(words)
        starts = np.concatenate([starts, np.flatnonzero(row_cells[1:] != row_cells[:-1]) + 1])
    cells = layout.cells(words[starts])
    if not keys_of and last.all():
        # With no ties, each positive is a rise, and it takes a third of the time to count at those alone.
        places = np.flatnonzero((words.astype(np.uint8) & 1).view(bool))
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
    y = (words & 1).view(np.int64)
    tp, fp = (
        _running_counts(y, starts)
        if weights is None
        else _running_weights(y, weights.take(order.layout.rows(words)), starts)
    )
    final = starts + _sizes(starts, len(words)) - 1
    reached = {"tp": tp[final], "fp": fp[final]}
    if not last.all():
        ends = np.flatnonzero(last)
        words, tp, fp, starts = words.take(ends), tp[ends], fp[ends], np.searchsorted(ends, starts)
    if keys_of:
        return {"key": keys_of(words), "tp": tp, "fp": fp}, starts, reached
    columns = {"tp0": _before(tp, starts), "fp0": _before(fp, starts), "tp": tp, "fp": fp}
    rises = np.flatnonzero(tp > columns["tp0"])
    return {name: column[rises] for name, column in columns.items()}, np.searchsorted(rises, starts), reached


def _count_at(places: Array, firsts: Array, starts: Array, rows: int, room: Columns) -> Columns:
    """Fill in the counts at the positives' `places`, and return the counts that each cell reaches.

    A cell begins at one of `starts` among the rows, and at one of `firsts` among the positives.
    """
    tp0, positives = np.arange(len(places)), _sizes(firsts, len(places))
    if len(starts) > 1:
        tp0 -= np.repeat(firsts, positives)
        places = places - np.repeat(starts, positives)
    room["tp0"][:] = tp0
    np.add(room["tp0"], 1, out=room["tp"])
    np.subtract(places, tp0, out=room["fp"])
    return {"tp": positives, "fp": _sizes(starts, rows) - positives}


def _weigh_at(places: Array, firsts: Array, starts: Array, weights: Array, room: Columns) -> Columns:
    """Fill in the sums of weights at the positives' `places`, and return the sums that each cell reaches.

    `starts` and `firsts` are as in `_count_at`. The array `weights` is overwritten.
    """
    tp, positives = room["tp"], _sizes(firsts, len(places))
    has_positives, reached = positives > 0, np.zeros(len(starts))
    tp[:], weights[places] = weights.take(places), 0
    _sum_within(tp, firsts[has_positives])
    _sum_within(weights, starts)
    room["tp0"][:], room["fp"][:] = _before(tp, firsts[has_positives]), weights.take(places)
    reached[has_positives] = tp[(firsts + positives - 1)[has_positives]]
    return {"tp": reached, "fp": weights[starts + _sizes(starts, len(weights)) - 1]}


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


def _running_counts(y: Array, starts: Array) -> tuple[Array, Array]:
    tp, seen = np.cumsum(y), np.arange(1, len(y) + 1)
    if len(starts) > 1:
        sizes = _sizes(starts, len(y))
        tp -= np.repeat(tp[starts] - y[starts], sizes)
        seen -= np.repeat(starts, sizes)
    seen -= tp
    return tp, seen


def _running_weights(y: Array, weights: Array, starts: Array) -> tuple[Array, Array]:
    # As the two parts of complex numbers, both classes are summed in the time of one.
    both = np.empty(len(y), np.complex128)
    np.multiply(weights, y, out=both.real)
    np.subtract(weights, both.real, out=both.imag)
    _sum_within(both, starts)
    return both.real, both.imag


def _sum_within(values: Array, starts: Array) -> None:
    """Replace the values by running sums that begin again at each of `starts`.

    Runs of similar length are summed together, as the rows of a matrix.
    """
    sizes = _sizes(starts, len(values))
    magnitudes = np.frexp(sizes)[1]
    for magnitude in np.unique(magnitudes):
        firsts, lengths = starts[magnitudes == magnitude], sizes[magnitudes == magnitude]
        if len(firsts) == 1:
            run = values[firsts[0] : firsts[0] + lengths[0]]
            np.cumsum(run, out=run)
        else:
            steps = np.arange(lengths.max())
            places, inside = firsts[:, None] + steps, steps < lengths[:, None]
            values[places[inside]] = np.cumsum(values.take(places, mode="clip"), axis=1)[inside]
