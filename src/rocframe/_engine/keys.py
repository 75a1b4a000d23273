"""A score's key: an Int64 that rises as the score gets less positive, whatever its type and direction."""

import polars as pl

_MIN = pl.lit(-(2**63), pl.Int64)


def score_key(score: pl.Expr, dtype: pl.DataType, lower: bool) -> pl.Expr:
    if dtype.is_float():
        # Floats are sign and magnitude; this also makes -0.0 and 0.0 one key.
        bits = score.cast(pl.Float64).reinterpret(dtype=pl.Int64)
        if lower:
            return pl.when(bits < 0).then(_MIN - bits).otherwise(bits)
        return pl.when(bits < 0).then(bits - _MIN).otherwise(-bits)
    # Integers stay integers: above 2^53, floats would merge them.
    key = score.reinterpret(dtype=pl.Int64) ^ _MIN if dtype == pl.UInt64 else score.cast(pl.Int64)
    return key if lower else -1 - key


def key_score(key: pl.Expr, dtype: pl.DataType, lower: bool) -> pl.Expr:
    """Convert a key back to the score that it stands for, in the user's units."""
    if dtype.is_float():
        rising = key if lower else -key
        return pl.when(rising < 0).then(_MIN - rising).otherwise(rising).reinterpret(dtype=pl.Float64)
    value = key if lower else -1 - key
    return ((value ^ _MIN).reinterpret(dtype=pl.UInt64) if dtype == pl.UInt64 else value).cast(pl.Float64)


def packed(high: pl.Expr, low: pl.Expr) -> pl.Expr:
    """Pack two Int64 into one Int128, which sorts by `high` and then by `low`."""
    return high.cast(pl.Int128) * pl.lit(2**64, pl.Int128) + low.cast(pl.Int128)


def high_half(pair: pl.Expr) -> pl.Expr:
    return ((pair + pl.lit(2**63, pl.Int128)) // pl.lit(2**64, pl.Int128)).cast(pl.Int64, wrap_numerical=True)


def low_half(pair: pl.Expr) -> pl.Expr:
    return pair.cast(pl.Int64, wrap_numerical=True)
