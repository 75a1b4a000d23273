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
from typing import NamedTuple

import numpy as np

from rocframe._engine.accelerator.chunks import Array, chunks, chunks_of_runs, each, sort
from rocframe.errors import DataError

KeysAt = Callable[[Array], Array]
"""Gives the whole keys of rows, by their numbers."""
WriteKeys = Callable[[Array, Array], Array]
"""Writes the keys of some scores to an array, and returns that array."""

_LOWEST_BIT_OF_FLOAT32 = 2**29
"""Keys have the bits of a Float64, which has 29 more below those of a Float32."""
_SHORT = 2**15
"""Fewer rows are not worth a sort of their own."""
_LONG = 2**18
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
    y: Array
    """Each row's label, which is quicker to read here than in its word."""
    layout: WordLayout


@dataclass(frozen=True)
class Piece:
    """Some consecutive rows. Polars holds a column in such pieces, and joining them would take a copy."""

    rows: slice
    scores: Array
    cells: Array | None
    y: Array | None = None


def in_order(pieces: Sequence[Piece], write_keys: WriteKeys, keys_at: Callable[[], KeysAt], *, numbered: bool) -> Order:
    """Sort rows by cell and key, and ties by row number if they are `numbered`."""
    words = np.empty(pieces[-1].rows.stop if pieces else 0, np.uint64)
    layout = _layout(each(partial(_survey, write_keys), pieces), len(words), numbered)
    each(partial(_pack, words, layout, write_keys), pieces)
    sort(words, _cuts_between_cells(pieces))
    order = Order(words, np.empty(len(words), bool), np.empty(len(words), bool), layout)
    order.last[-1:] = True
    each(partial(_unpack, order), chunks(len(words)))
    if not layout.whole and not order.last.all():
        # Most of the work is on the rows that agree with a neighbour. Where those are rare, a chunk takes more rows.
        rows_per_tie = len(words) // (len(words) - int(np.count_nonzero(order.last)))
        whole_keys, parts = keys_at(), []
        for chunk in chunks_of_runs(order.last, times=4 if rows_per_tie > 16 else 1):
            run = _final_run(order.last, chunk)
            if run.stop - run.start > _LONG and layout.dropped + layout.key_shift <= 64:
                _settle_long(order, whole_keys, run)
                chunk = slice(chunk.start, run.start)
            parts.append(chunk)
        each(partial(_settle, order, whole_keys), parts)
    return order


def _cuts_between_cells(pieces: Sequence[Piece]) -> list[int]:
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
    """Find the last run of a chunk. It is the only run that can make a chunk longer than was asked for."""
    earlier = last[chunk][-2::-1]
    return slice(chunk.stop - 1 - int(earlier.argmax()) if earlier.any() else chunk.start, chunk.stop)


def _settle_long(order: Order, keys_at: KeysAt, run: slice) -> None:
    """Put one long run of rows that agree in their leading bits in order, and mark its tie blocks.

    The leading bits are all alike, so the rest of each key can stand in their place for one more sort.
    """
    layout, run_order = order.layout, Order(order.words[run], order.last[run], order.y[run], order.layout)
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
    each(partial(_unpack, run_order), parts)
    each(restore, parts)


class _Survey(NamedTuple):
    """What the layout must know of a piece's keys and cells."""

    least: int
    greatest: int
    varying: int
    """Has a 1 at the lowest bit in which the keys differ, and at no bit below that."""
    last_cell: int


def _survey(write_keys: WriteKeys, piece: Piece) -> _Survey:
    """Survey a piece by a few of its keys, and by all of them only if those few agree in their lowest bit.

    Keys are in the order of scores, so the least and the greatest score give the least and the greatest key.
    """
    scores = piece.scores
    some = np.append(scores[:16], [scores.min(), scores.max()])
    keys = write_keys(some, np.empty(len(some), np.int64))
    lowest_bit = _LOWEST_BIT_OF_FLOAT32 if scores.dtype == np.float32 else 1
    if not _varying_bits(keys) & lowest_bit:
        keys = write_keys(scores, np.empty(len(scores), np.int64))
    last_cell = 0 if piece.cells is None else int(piece.cells.max())
    return _Survey(int(keys.min()), int(keys.max()), _varying_bits(keys), last_cell)


def _varying_bits(keys: Array) -> int:
    return int(np.bitwise_or.reduce(keys ^ keys[0]))


def _layout(surveys: Sequence[_Survey], rows: int, numbered: bool) -> WordLayout:
    """Choose how many bits of a word go to the key and to the row's number."""
    lows, highs, varying, most_cells = zip(*surveys or [_Survey(0, 0, 0, 0)], strict=True)
    # Low bits that are the same in all keys, as in a Float32's, tell nothing.
    bits = reduce(or_, [*varying, *(low ^ lows[0] for low in lows)])
    lowest_varying_bit = bits & -bits
    constant_bits = lowest_varying_bit.bit_length() - 1 if bits else 0
    needed = ((max(highs) - min(lows)) >> constant_bits).bit_length()
    # One of the 64 bits holds the label.
    room = 63 - max(most_cells).bit_length()
    row_bits = (rows - 1).bit_length() if numbered or needed > room else 0
    key_bits = min(needed, room - row_bits)
    if key_bits < min(needed, 1):
        raise DataError("there are too many rows and groups to sort at once; set `memory`")
    return WordLayout(min(lows), constant_bits + needed - key_bits, key_bits == needed, key_bits, row_bits)


def _pack(words: Array, layout: WordLayout, write_keys: WriteKeys, piece: Piece) -> None:
    """Write a piece's words."""
    piece_words = words[piece.rows]
    write_keys(piece.scores, piece_words.view(np.int64))
    piece_words -= layout.least % 2**64
    if layout.dropped:
        piece_words >>= layout.dropped
    piece_words <<= layout.key_shift
    if piece.y is not None:
        piece_words |= piece.y
    if layout.row_bits:
        piece_words |= np.arange(2 * piece.rows.start, 2 * piece.rows.stop, 2, dtype=np.uint64)
    if piece.cells is not None:
        cells = piece.cells.astype(np.uint64)
        cells <<= layout.cell_shift
        piece_words |= cells


def _unpack(order: Order, chunk: slice) -> None:
    """Read the labels of a chunk's rows, and mark the rows whose cell or leading bits differ from the next row's."""
    words, following = order.words[chunk], order.words[chunk.start + 1 : chunk.stop + 1]
    changes = words[: len(following)] ^ following
    np.greater(changes, 2**order.layout.key_shift - 1, out=order.last[chunk][: len(following)])
    np.bitwise_and(words.astype(np.uint8), 1, out=order.y[chunk].view(np.uint8))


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
    pieces = [Piece(rows, rest[rows], runs[rows]) for rows in chunks(len(rest))]
    again = in_order(pieces, np.positive, lambda: rest.take, numbered=True)
    settled = near_words.take(again.layout.rows(again.words))
    words[places], last[places], order.y[chunk][places] = settled, again.last, settled & 1
