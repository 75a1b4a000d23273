"""Intervals from influence functions: a t interval on the scale that a metric's bounds suggest."""

from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME, NO_TEXT
from rocframe._metrics.table import Request, is_smooth
from rocframe._stats.inference import Inference
from rocframe._stats.influence.spreads import spreads

TOO_FEW = "too few rows or clusters for a variance"
FLAT = 1e-10
"""A standard error below this share of its value is rounding."""

value, error = pl.col("value"), pl.col("variance").sqrt()
m0, m2, m4 = (pl.col(f"m{k}") for k in (0, 2, 4))


def degrees_of_freedom() -> pl.Expr:
    """A variance that rests on a few large influences is as unsure as that of a few rows.

    These are half of Satterthwaite's, since a sample mostly shows less of a long tail than there is.
    """
    heavy = (m2**2 / (m4 - m2**2 / m0)).fill_nan(None)
    return pl.min_horizontal("degrees", pl.when(heavy > 0).then(heavy.clip(2)))


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any]) -> pl.LazyFrame:
    rows = table.collect().with_row_index("target")
    own = rows.filter(value.is_not_null(), request.is_model)
    parts = [rows.clear().select("target", why=NO_TEXT)]
    for one in request.metrics:
        if (targets := own.filter(metric=one.text)).is_empty():
            continue
        if not is_smooth(one):
            why = pl.lit("no influence function; try `ci` 'auto'")
            parts.append(targets.select("target", why=why))
            continue
        spread = spreads(sample, request, one, targets.select("target", *NAME, sign=1))
        parts.append(
            interval_ends(targets.select("target", value).join(spread, on="target", how="left"), one.bounds, wanted)
        )
    joined = rows.join(pl.concat(parts, how="diagonal"), on="target", how="left")
    return joined.with_columns(notes(pl.col("note"), pl.col("why"))).drop("target", "why").lazy()


def interval_ends(table: pl.DataFrame, bounds: tuple[float, float], wanted: Inference[Any]) -> pl.DataFrame:
    """From each `target`'s `value` and what `spreads` gives for it."""
    low, high = bounds
    degrees = table.select(degrees_of_freedom()).to_series().to_numpy()
    margin = pl.Series(special.stdtrit(degrees, wanted.tails[1]), nan_to_null=True) * error
    above, below = value - low, high - value
    if isfinite(low) and isfinite(high):
        odds = [above / below * (sign * margin * (high - low) / (above * below)).exp() for sign in (-1, 1)]
        lower, upper = (low + (high - low) / (1 + 1 / x) for x in odds)
    elif isfinite(low):
        lower, upper = (low + above * (sign * margin / above).exp() for sign in (-1, 1))
    elif isfinite(high):
        lower, upper = (high - below * (sign * margin / below).exp() for sign in (1, -1))
    else:
        lower, upper = value - margin, value + margin
    # At a bound there is no such scale. The other end is then as far as the misses that could have gone unseen would
    # move the value, each by as much as the largest influences do.
    reach = -np.log(wanted.tails[0]) * (m4 / m2).sqrt()
    if isfinite(span := high - low):
        reach = span * (1 - (-reach / span).exp())
    lower = pl.when(above <= 1e-12).then(value).when(below <= 1e-12).then(value - reach).otherwise(lower)
    upper = pl.when(below <= 1e-12).then(value).when(above <= 1e-12).then(value + reach).otherwise(upper)
    known = error > FLAT * value.abs()
    why = pl.when(error.is_null()).then(pl.lit(TOO_FEW)).when(~known).then(pl.lit("the rows show no variance"))
    columns = {"lower": lower, "upper": upper, "se": error, "df": degrees_of_freedom()}
    return table.select("target", *(pl.when(known).then(x).alias(name) for name, x in columns.items()), why=why)
