"""Scores that are logits. They stay log-odds for ranking, since probabilities would round to ties at 0 and 1."""

from collections.abc import Sequence
from math import inf
from typing import Literal

import polars as pl

Transform = Literal["sigmoid", "softmax"]


def adds_up_to_one(probabilities: Sequence[pl.Expr]) -> pl.Expr:
    """Whether probabilities sum to 1, within the error that rounding to two decimals leaves."""
    return (pl.sum_horizontal(probabilities) - 1).abs() <= 0.02


def logit(p: pl.Expr) -> pl.Expr:
    return p.log() - (-p).log1p()


def expit(x: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-x).exp())


def softplus(x: pl.Expr) -> pl.Expr:
    """Compute log(1 + exp(x)), which is -log(expit(-x)), without overflow."""
    return x.clip(0) + (-x.abs()).exp().log1p()


def as_log_odds(rows: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """Convert the logits of a softmax to each class's log-odds against the rest.

    The largest logit is kept out of the sum of exponentials, since subtracting it again would leave only rounding
    error.
    """
    first, second, lower, tied = map(pl.col, ["first", "second", "lower", "tied"])
    logits = [pl.col(name).cast(pl.Float64) for name in names]
    shares = (pl.when(z < first, z > -inf).then((z - second).exp()) for z in logits)

    def log_odds(z: pl.Expr) -> pl.Expr:
        rest = tied - (z - first).exp() + lower * (second - first).exp()
        return pl.when(z == first, tied == 1).then(z - second - lower.log()).otherwise(z - first - rest.log())

    return (
        rows.with_columns(first=pl.max_horizontal(logits))
        .with_columns(second=pl.max_horizontal(-inf, *(pl.when(z < first).then(z) for z in logits)))
        .with_columns(lower=pl.sum_horizontal(shares), tied=pl.sum_horizontal(z == first for z in logits))
        .with_columns(log_odds(z).alias(name) for z, name in zip(logits, names, strict=True))
        .drop("first", "second", "lower", "tied")
    )
