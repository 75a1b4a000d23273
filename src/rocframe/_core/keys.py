"""Sort keys. One integer holds a row's cell and score, so one sort of bare values serves every group.

A cell is one curve: a contrast within a group. A score's key is an Int64 that rises as the score gets
less positive. With several cells it is the low half of an Int128, whose high half is the cell.
"""

import polars as pl

_MIN = pl.lit(-(2**63), pl.Int64)
_HALF = pl.lit(2**64, pl.Int128)
_SHIFT = pl.lit(2**63, pl.Int128)


def score_key(score: pl.Expr, dtype: pl.DataType, lower: bool) -> pl.Expr:
    if dtype.is_float():
        # Floats are sign and magnitude; this also makes -0.0 and 0.0 one key.
        bits = score.cast(pl.Float64).reinterpret(dtype=pl.Int64)
        if lower:
            return pl.when(bits < 0).then(_MIN - bits).otherwise(bits)
        return pl.when(bits < 0).then(bits - _MIN).otherwise(-bits)
    # Integers stay integers: above 2^53, floats would merge them.
    key = (score.cast(pl.Int128) - _SHIFT if dtype == pl.UInt64 else score).cast(pl.Int64)
    return key if lower else -1 - key


def key_score(key: pl.Expr, dtype: pl.DataType, lower: bool) -> pl.Expr:
    """The score that a key stands for, in the user's units."""
    if dtype.is_float():
        rising = key if lower else -key
        return pl.when(rising < 0).then(_MIN - rising).otherwise(rising).reinterpret(dtype=pl.Float64)
    value = key if lower else -1 - key
    return (value.cast(pl.Int128) + _SHIFT if dtype == pl.UInt64 else value).cast(pl.Float64)


def pack(high: pl.Expr, low: pl.Expr) -> pl.Expr:
    """An Int128 that sorts by `high`, and then by `low`."""
    return high.cast(pl.Int128) * _HALF + (low ^ _MIN).reinterpret(signed=False).cast(pl.Int128)


def high_half(packed: pl.Expr) -> pl.Expr:
    return (packed // _HALF).cast(pl.Int64, wrap_numerical=True)


def low_half(packed: pl.Expr) -> pl.Expr:
    return packed.cast(pl.Int64, wrap_numerical=True) ^ _MIN
