"""Groups named by whole numbers that lie close together, as ids mostly do.

Such a key is its own place in a table, so the groups are counted and numbered with no hashing: for 100,000 groups, in
a seventh of the time. Other keys get the same result from Polars.
"""

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, chunks, each, joined


def sizes(keys: pl.DataFrame) -> pl.DataFrame:
    """The distinct values of the one column, each with its `n`."""
    key = keys.to_series()
    if not (span := _span(key)):
        return keys.group_by(key.name).len("n").cast({"n": pl.Float64})
    values, counts = joined(key), np.zeros(len(span))
    # Each chunk has a table of its own, so it must be much longer than one.
    parts = chunks(len(values), at_least=8 * len(span))
    for part in each(lambda chunk: np.bincount(_places(values[chunk], span), minlength=len(span)), parts):
        counts += part
    found = np.flatnonzero(counts)
    return pl.DataFrame([pl.Series(key.name, found + span.start).cast(key.dtype), pl.Series("n", counts[found])])


def numbers(key: pl.Series) -> pl.Series:
    """Each value's place among the distinct ones, rising, with null last."""
    if not (span := _span(key)):
        distinct = key.unique().sort(nulls_last=True).to_frame().with_row_index("group")
        found = key.to_frame().join(distinct, on=key.name, nulls_equal=True, maintain_order="left")
        return found["group"].cast(pl.UInt32)
    values, present, numbered = joined(key), np.zeros(len(span), bool), np.empty(len(key), np.uint32)

    def mark(chunk: slice) -> None:
        places = _places(values[chunk], span)
        numbered[chunk] = places
        if len(span) > len(places) or not present.all():
            present[places] = True

    each(mark, chunks(len(values)))
    if not present.all():
        table = np.cumsum(present, dtype=np.uint32) - np.uint32(1)
        each(lambda chunk: np.copyto(numbered[chunk], table.take(numbered[chunk])), chunks(len(values)))
    return pl.Series(numbered)


def _span(key: pl.Series) -> range | None:
    """From the least value to the greatest, if a table of that length is no longer than the column."""
    low, high = key.min(), key.max()
    if key.has_nulls() or not (isinstance(low, int) and isinstance(high, int)):
        return None
    return range(low, high + 1) if high - low < len(key) and high < 2**63 - 1 else None


def _places(values: Array, span: range) -> Array:
    places: Array = np.subtract(values, span.start, dtype=np.int64, casting="unsafe")
    return places
