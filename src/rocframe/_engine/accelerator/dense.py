"""Groups named by whole numbers that lie close together, as ids mostly do.

Such a key is its own place in a table, so the groups are counted and numbered with no hashing: for 100,000 groups, in
a seventh of the time. Other keys get the same result from Polars.
"""

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, chunks, each, joined


def sizes(keys: pl.DataFrame) -> pl.DataFrame:
    """Count the rows, as `n`, of each distinct value in a frame's only column."""
    key = keys.to_series()
    if key.has_nulls() or not (span := _span(values := joined(key), len(key))):
        return keys.group_by(key.name).len("n").cast({"n": pl.Float64})
    counts = np.zeros(len(span))
    # Each chunk fills a table of its own, so a chunk must be much longer than the table.
    parts = chunks(len(values), at_least=8 * len(span))
    for part in each(lambda chunk: np.bincount(_places(values[chunk], span), minlength=len(span)), parts):
        counts += part
    found = np.flatnonzero(counts)
    return pl.DataFrame([pl.Series(key.name, found + span.start).cast(key.dtype), pl.Series("n", counts[found])])


def place_among(key: pl.Expr, distinct: pl.Series, rows: int) -> pl.Expr | None:
    """Look up each key's place among the sorted `distinct` values. Return None if those do not lie close together."""
    if distinct.has_nulls() or not (span := _span(distinct.to_numpy(), rows)):
        return None
    # Both the cast and the subtraction wrap around, so the offset is right for keys of any size.
    offset = key.cast(pl.UInt32, wrap_numerical=True)
    offset = offset - pl.lit(span.start % 2**32, pl.UInt32) if span.start else offset
    if len(span) == len(distinct):
        return offset
    table = np.zeros(len(span), np.uint32)
    table[_places(distinct.to_numpy(), span)] = np.arange(len(distinct))
    return pl.lit(pl.Series(table)).gather(offset)


def _span(keys: Array, rows: int) -> range | None:
    """Return the range from the least key to the greatest, or None if it has more entries than there are `rows`."""
    ends = each(lambda chunk: (int(keys[chunk].min()), int(keys[chunk].max())), chunks(len(keys)))
    low, high = min((low for low, _ in ends), default=0), max((high for _, high in ends), default=-1)
    return range(low, high + 1) if high - low < rows and high < 2**63 - 1 else None


def _places(values: Array, span: range) -> Array:
    places = values.astype(np.int64, copy=False)
    return places - span.start if span.start else places
