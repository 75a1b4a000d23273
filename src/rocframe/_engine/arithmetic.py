"""Arithmetic that gives the same bits in every run, at any size of the weights."""

from collections.abc import Sequence

import polars as pl


def run_numbers(keys: Sequence[str]) -> pl.Expr:
    """Count the runs of equal keys from 0. Polars' `rle_id` can panic on the streaming engine."""
    if not keys:
        return pl.lit(0, pl.UInt32)
    changed = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)
    return (changed & (pl.int_range(pl.len()) > 0)).cum_sum()


def stable_sum(values: pl.Expr) -> pl.Expr:
    """Sum values with the same result in every run. Polars' `sum` adds floats in whatever order threads finish."""
    return values.implode().list.sum()


def unit_of(size: pl.Expr) -> pl.Expr:
    """Return the power of two that brings a sum of weights near 1.

    Multiplying by it is exact, and keeps products of such sums within the range of a float.
    """
    # Negate the exponent in the float's bits, which is far quicker than a logarithm and a power.
    exponent = size.cast(pl.Float64).reinterpret(dtype=pl.Int64) & (2047 << 52)
    return (-exponent + (2046 << 52)).reinterpret(dtype=pl.Float64)


def divisor(value: pl.Expr, like: pl.Expr) -> pl.Expr:
    """Spread a value over the rows of `like`, so that dividing by it is a true division.

    Polars divides by a constant through its reciprocal, and 49 * (1 / 49) is not 1.
    """
    return value + 0 * like
