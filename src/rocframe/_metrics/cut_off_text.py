"""A chosen cut-off as a reader sees it: with its side, and no more digits than it needs."""

import polars as pl

from rocframe._engine.blocks import cell, key
from rocframe._engine.contrasts import threshold
from rocframe._metrics.rules import found
from rocframe._problem.columns import Column
from rocframe._problem.cut_off import CutOff
from rocframe._problem.problem import Problem

_AS_MEASURED = 3
"""A score of this many digits or fewer is printed as it is."""
_MOST = 12


def with_text(chosen: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    """Add `threshold` and `cut_off` to cut-offs that have their `following` key."""
    following, value = pl.col("following"), pl.col("threshold")
    table = chosen.with_columns(
        threshold=pl.when(found).then(threshold(key, problem)),
        following=pl.when(following.is_not_null()).then(threshold(following, problem)),
    )
    scales: dict[tuple[object, ...], tuple[Column, bool, list[int]]] = {}
    for i, contrast in enumerate(problem.contrasts):
        column, lower = problem.scores[contrast.score], problem.lower[contrast.score]
        scales.setdefault((column.dtype, column.ratings, lower), (column, lower, []))[2].append(i)
    texts = [
        pl.when((cell % len(problem.contrasts)).is_in(members)).then(_text(value, following, column, lower))
        for column, lower, members in scales.values()
    ]
    return table.with_columns(cut_off=pl.when(found & key.is_null()).then(pl.lit("none")).otherwise(pl.coalesce(texts)))


def _text(value: pl.Expr, following: pl.Expr, score: Column, lower: bool) -> pl.Expr:
    if score.ratings:
        name = value.replace_strict(list(map(float, range(len(score.ratings)))), score.ratings, default=None)
    else:
        sign = -1.0 if lower else 1.0
        shortest = sign * _shortest(sign * value, sign * following, score.dtype)
        name = (shortest + 0.0).cast(pl.String).str.strip_suffix(".0")
    return pl.lit(f"{CutOff(score.name, lower).sign} ") + name


def _shortest(value: pl.Expr, following: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Find the number with the fewest digits that is above `following` and at most `value`."""

    def as_compared(number: pl.Expr) -> pl.Expr:
        return number.cast(pl.Float32).cast(pl.Float64) if dtype == pl.Float32 else number

    measured = value.round_sig_figs(_AS_MEASURED)
    choices = [pl.when(value == value.round()).then(value), pl.when(as_compared(measured) == value).then(measured)]
    # Below the least score any number would do, so there the number is kept within 2% of the value.
    floor = following.fill_null(value - value.abs() / 50)
    for digits in range(1, _MOST + 1):
        nearest, step = value.round_sig_figs(digits), 10.0 ** (value.abs().log10().floor() + 1 - digits)
        for number in (nearest, (nearest - step).round_sig_figs(digits)):
            choices.append(pl.when(as_compared(number).is_between(floor, value, closed="right")).then(number))
    return pl.coalesce(*choices, value)
