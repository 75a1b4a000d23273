"""Cutting a group's rows into slices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import polars as pl

from rocframe._engine.accelerator import dense
from rocframe._engine.accelerator.chunks import Array
from rocframe._problem.labels import natural_order
from rocframe._problem.spelling import as_ordered, as_text, doubtful_thousands
from rocframe.errors import DataError

MAX_SLICES = 5_000
MOST_VALUES, BINS = 12, 5
"""Numbers or dates with more values than that are cut into so many bins of equal count."""


@dataclass(frozen=True)
class Cut:
    """Slices that share no row."""

    codes: Array
    """Each row's position in `names`."""
    names: list[str]

    def crossed(self, other: "Cut") -> "Cut":
        names = [f"{first}, {second}" for first in self.names for second in other.names]
        return Cut(self.codes * np.uint16(len(other.names)) + other.codes, names)


def cut_column(values: pl.Series, name: str, frequency: pl.Series | None) -> Cut:
    values = _without_nan(values)
    distinct = values.unique()
    if distinct.count() > MOST_VALUES and distinct.dtype == pl.String and (example := doubtful_thousands(distinct)):
        advice = "whose mark may stand for decimals or thousands; save them without separators"
        raise DataError(f"column {name!r} holds numbers such as {example!r}, {advice}", "over")
    if distinct.count() > MOST_VALUES and (ordered := as_ordered(distinct)) is not None:
        return _at_quantiles(
            values if ordered is distinct else values.replace_strict(distinct, ordered), name, frequency
        )
    if len(distinct) > MAX_SLICES:
        raise too_many(f"column {name!r} has {len(distinct):,} values")
    distinct = distinct.to_frame("value").sort(natural_order(pl.first(), values.dtype), nulls_last=True).to_series()
    if values.dtype.is_integer() and values.dtype not in (pl.Int128, pl.UInt128):
        codes = dense.numbers(values.alias("value")).cast(pl.UInt16)
    else:
        codes = values.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt16)
    return Cut(codes.to_numpy(), [f"{name}={text}" for text in as_text(distinct).fill_null("(none)")])


def too_many(found: str) -> DataError:
    return DataError(f"{found}, and a call tries at most {MAX_SLICES:,} slices; lower `depth`, `over` or `by`", "over")


def combined_count(cuts: Sequence[Cut], depth: int) -> int:
    """How many slices `combined` would name, without making them."""
    by_depth = [1] + [0] * depth
    for cut in cuts:
        for k in range(depth, 0, -1):
            by_depth[k] += by_depth[k - 1] * len(cut.names)
    return sum(by_depth[1:])


def combined(cuts: Sequence[Cut], depth: int) -> Iterator[Cut]:
    for count in range(1, depth + 1):
        for some in combinations(cuts, count):
            yield reduce(Cut.crossed, some)


def _without_nan(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        # -0.0 equals 0.0, and must not be the one that names their slice.
        return values.fill_nan(None).replace(0.0, 0.0)
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Null) else values


def _at_quantiles(values: pl.Series, name: str, frequency: pl.Series | None) -> Cut:
    values = values if values.dtype.is_temporal() or values.dtype == pl.Float32 else values.cast(pl.Float64)
    rows = pl.DataFrame({"value": values, "times": frequency if frequency is not None else np.ones(len(values))})
    rows = rows.drop_nulls().sort("value")
    reached = rows["times"].cum_sum()
    places = reached.search_sorted(pl.Series([reached[-1] * k / BINS for k in range(1, BINS)]), "right")
    ordered = rows["value"]
    # Where most rows have the least value, it gets a bin of its own.
    places = places.clip(ordered.search_sorted(ordered[0], "right"), len(ordered) - 1)
    edges = ordered.gather(places).unique().sort()
    if values.dtype.is_float():
        edges = _rounded(edges, ordered)
    texts = [text.removesuffix(".0") for text in as_text(edges)]
    inner = [f"{low}≤{name}<{high}" for low, high in pairwise(texts)]
    names = [f"{name}<{texts[0]}", *inner, f"{name}≥{texts[-1]}", f"{name}=(none)"]
    codes = edges.search_sorted(values, "right").scatter(values.is_null().arg_true(), len(names) - 1)
    return Cut(codes.cast(pl.UInt16).to_numpy(), names if values.has_nulls() else names[:-1])


def _rounded(edges: pl.Series, ordered: pl.Series) -> pl.Series:
    """With the fewest digits, from 3, that move hardly a row. A slice's name is then its exact condition."""
    places: Any = ordered.search_sorted(edges, "left").cast(pl.Int64)
    for digits in range(3, 16):
        short = edges.cast(pl.Float64).round_sig_figs(digits).cast(edges.dtype)
        if ((ordered.search_sorted(short, "left").cast(pl.Int64) - places).abs() <= len(ordered) // 100).all():
            return short.unique().sort()
    return edges
