"""Rows in ranked order, by one sort of bare 64-bit integers.

From the top, such a word holds the row's cell, as many leading bits of its score's key as fit, the row's number, and
its label. Only rows whose cell and leading bits equal a neighbour's can be tied or out of order. Their whole keys are
fetched by row number, and those that are out of order are sorted again in the same way. Where whole keys fit and
nothing else asks for the row's number, it is left out, and so is the second sort.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

import numpy as np

from rocframe._engine.accelerator.chunks import Array, chunks, chunks_of_runs, each, sort
from rocframe.errors import DataError

KeysAt = Callable[[Array], Array]
"""Gives the whole keys of rows, by their numbers."""

_SHORT = 2**15
"""Fewer rows are not worth a sort of their own."""
_LONG = 2**17
"""A run of more rows is sorted by all cores together."""


@dataclass(frozen=True)
class WordLayout:
    """How the 64 bits of a word are shared among the cell, the key, the row's number and the label."""

    least: int
    """The smallest key. A word holds its key's distance from this one."""
    dropped: int
    """How many low bits of a key are left out."""
    whole: bool
    """Whether the dropped bits are 0 in every distance, so that the words hold whole keys."""
    key_bits: int
    row_bits: int

    @property
    def key_shift(self) -> int:
        return self.row_bits + 1

    @property
    def cell_shift(self) -> int:
        return self.key_bits + self.key_shift

    def rows(self, words: Array) -> Array:
        rows: Array = words >> 1
        rows &= 2**self.row_bits - 1
        return rows.view(np.int64)

    def cells(self, words: Array) -> Array:
        cells: Array = (words >> self.cell_shift).view(np.int64)
        return cells

    def keys(self, words: Array) -> Array:
        """Recover the keys from the words. This is valid only if the layout is `whole`."""
        keys: Array = words >> self.key_shift
        keys &= 2**self.key_bits - 1
        keys <<= self.dropped
        keys += self.least % 2**64
        return keys.view(np.int64)


@dataclass(frozen=True)
class Order:
    words: Array
    last: Array
    """Whether each row is the last of its tie block."""
    layout: WordLayout


@dataclass(frozen=True)
class Piece:
    """Some consecutive rows. Polars holds a column in such pieces, and joining them would take a copy."""

    rows: slice
    cells: Array | None
    y: Array | None = None


def in_order(keys: Array, pieces: Sequence[Piece], keys_at: Callable[[], KeysAt], *, numbered: bool) -> Order:
    """Sort rows by cell and key, and ties by row number if they are `numbered`. The memory of `keys` is reused."""
    layout, words = _layout(keys, pieces, numbered), keys.view(np.uint64)
    each(partial(_pack, words, layout), pieces)
    sort(words, _starts_of_cells(pieces))
    order = Order(words, np.ones(len(words), bool), layout)
    each(partial(_mark_ends, order), chunks(len(words) - 1))
    if not layout.whole and not order.last.all():
        whole_keys, parts = keys_at(), []
        for chunk in chunks_of_runs(order.last):
            run = _final_run(order.last, chunk)
            if run.stop - run.start > _LONG and layout.dropped + layout.key_shift <= 64:
                _settle_long(order, whole_keys, run)
                chunk = slice(chunk.start, run.start)
            parts.append(chunk)
        each(partial(_settle, order, whole_keys), parts)
    return order


def _starts_of_cells(pieces: Sequence[Piece]) -> list[int]:
    """Find some of the places where a cell starts, if the rows already come in the order of their cells.

    The sort can be split at those places, and short sorts take less time per row.
    """
    starts, last = [], 0
    for piece in pieces:
        cells = piece.cells
        if cells is None or cells[0] < last or (cells[1:] < cells[:-1]).any():
            return []
        sampled = np.unique(cells[::_SHORT])
        starts += (piece.rows.start + np.searchsorted(cells, sampled[sampled > last])).tolist()
        last = cells[-1]
    return starts


def _final_run(last: Array, chunk: slice) -> slice:
    """Find the last run of a chunk. It is the only run that can be longer than the usual chunk size."""
    earlier = last[chunk][-2::-1]
    return slice(chunk.stop - 1 - int(earlier.argmax()) if earlier.any() else chunk.start, chunk.stop)


def _settle_long(order: Order, keys_at: KeysAt, run: slice) -> None:
    """Put one long run of rows that agree in their leading bits in order, and mark its tie blocks.

    The leading bits are all alike, so the rest of each key can stand in their place for one more sort.
    """
    layout, run_order = order.layout, Order(order.words[run], order.last[run], order.layout)
    row_and_label = 2**layout.key_shift - 1
    leading, parts = int(run_order.words[0]) & ~row_and_label, chunks(len(run_order.words))

    def exchange(chunk: slice) -> None:
        rest = keys_at(layout.rows(run_order.words[chunk])).view(np.uint64)
        rest -= layout.least % 2**64
        rest &= 2**layout.dropped - 1
        rest <<= layout.key_shift
        run_order.words[chunk] &= row_and_label
        run_order.words[chunk] |= rest

    def restore(chunk: slice) -> None:
        run_order.words[chunk] &= row_and_label
        run_order.words[chunk] |= leading

    each(exchange, parts)
    sort(run_order.words)
    each(partial(_mark_ends, run_order), chunks(len(run_order.words) - 1))
    each(restore, parts)


def _layout(keys: Array, pieces: Sequence[Piece], numbered: bool) -> WordLayout:
    """Choose how many bits of a word go to the key and to the row's number."""

    def survey(piece: Piece) -> tuple[int, int, int, int]:
        piece_keys = keys[piece.rows]
        varying = int(piece_keys[0] ^ keys[0]) | int(piece_keys[0] ^ piece_keys[-1])
        if not varying & 1:
            varying |= int(np.bitwise_or.reduce(piece_keys)) ^ int(np.bitwise_and.reduce(piece_keys))
        return (
            int(piece_keys.min()),
            int(piece_keys.max()),
            varying,
            0 if piece.cells is None else int(piece.cells.max()),
        )

    lows, highs, varying, most_cells = zip(*each(survey, pieces) or [(0, 0, 0, 0)], strict=True)
    # Low bits that are the same in all keys, as in a Float32's, tell nothing.
    bits = reduce(or_, varying)
    lowest_varying_bit = bits & -bits
    constant_bits = lowest_varying_bit.bit_length() - 1 if bits else 0
    needed = ((max(highs) - min(lows)) >> constant_bits).bit_length()
    # One of the 64 bits holds the label.
    room = 63 - max(most_cells).bit_length()
    row_bits = (len(keys) - 1).bit_length() if numbered or needed > room else 0
    key_bits = min(needed, room - row_bits)
    if key_bits < min(needed, 1):
        raise DataError("there are too many rows and groups to sort at once; set `memory`")
    return WordLayout(min(lows), constant_bits + needed - key_bits, key_bits == needed, key_bits, row_bits)


def _pack(words: Array, layout: WordLayout, piece: Piece) -> None:
    """Turn a piece's keys into words, in place."""
    piece_words = words[piece.rows]
    piece_words -= layout.least % 2**64
    if layout.dropped:
        piece_words >>= layout.dropped
    piece_words <<= layout.key_shift
    if piece.y is not None:
        piece_words |= piece.y
    if layout.row_bits:
        piece_words |= np.arange(2 * piece.rows.start, 2 * piece.rows.stop, 2, dtype=np.uint64)
    if piece.cells is not None:
        piece_words |= np.left_shift(piece.cells, layout.cell_shift, dtype=np.uint64, casting="unsafe")


def _mark_ends(order: Order, chunk: slice) -> None:
    changes = order.words[chunk] ^ order.words[chunk.start + 1 : chunk.stop + 1]
    np.greater(changes, 2**order.layout.key_shift - 1, out=order.last[chunk])


def _settle(order: Order, keys_at: KeysAt, chunk: slice) -> None:
    """Put each run of rows that agree in their leading bits in order, and mark its tie blocks."""
    words, last = order.words[chunk], order.last[chunk]
    near = ~last
    near[1:] |= ~last[:-1]
    if not len(places := np.flatnonzero(near)):
        return
    near_words, ends = words[places], last[places]
    keys = keys_at(order.layout.rows(near_words))
    last[places[:-1]] = ends[:-1] | (keys[1:] != keys[:-1])
    if not (backward := ~ends[:-1] & (keys[1:] < keys[:-1])).any():
        return
    runs = np.concatenate([[0], np.cumsum(ends[:-1])])
    disordered = np.zeros(runs[-1] + 1, bool)
    disordered[runs[:-1][backward]] = True
    if not disordered.all():
        kept = np.flatnonzero(disordered[runs])
        places, near_words, keys, runs = places[kept], near_words[kept], keys[kept], runs[kept]
    # Within a run, only the bits that were left out differ.
    rest = ((keys.view(np.uint64) - order.layout.least % 2**64) & (2**order.layout.dropped - 1)).view(np.int64)
    pieces = [Piece(rows, runs[rows]) for rows in chunks(len(rest))]
    again = in_order(rest.copy(), pieces, lambda: rest.take, numbered=True)
    words[places], last[places] = near_words.take(again.layout.rows(again.words)), again.last
