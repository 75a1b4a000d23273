"""The logistic models that relate the outcome to a predicted probability p."""

from dataclasses import dataclass

import polars as pl

# Per row: logit(p) less its mean, and the fitted probability.
z, fitted = pl.col("z"), pl.col("fitted")


@dataclass(frozen=True, eq=False)
class Model:
    """A logistic model of the outcome, whose first term is 1."""

    terms: tuple[pl.Expr, ...]
    offset: bool = False
    """Whether logit(p) is an offset: a term whose coefficient is fixed at 1."""
    knots: tuple[float, ...] = ()
    """The quantiles of `z` that the terms read as `knot0` and on."""


def _natural_spline() -> tuple[pl.Expr, ...]:
    """Give the terms of a natural spline in `z`, which is cubic between four knots and straight beyond them.

    Where knots coincide, a term is 0 or repeats another.
    """
    *inner, last = (pl.col(f"knot{i}") for i in range(4))
    before_last = pl.max_horizontal(pl.when(knot < last).then(knot) for knot in inner)

    def bend(knot: pl.Expr) -> pl.Expr:
        return ((z - knot).clip(0) ** 3 - (z - last).clip(0) ** 3) / (last - knot)

    bends = [pl.when(knot < before_last).then(bend(knot) - bend(before_last)).otherwise(0.0) for knot in inner[:2]]
    return pl.lit(1.0), z, *bends


SHIFT = Model((pl.lit(1.0),), offset=True)
LINE = Model((pl.lit(1.0), z))
SPLINE = Model(_natural_spline(), knots=(0.05, 0.35, 0.65, 0.95))
