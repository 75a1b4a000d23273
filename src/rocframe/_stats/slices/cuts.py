"""Cutting a group's rows into slices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, pairwise

import polars as pl

from rocframe._engine.blocks import P, Ranking, key, tp, tp0
from rocframe._engine.keys import key_score, score_key
from rocframe._engine.ranking import ranking_of_keys
from rocframe._engine.source import Source
from rocframe._problem.labels import natural_order
from rocframe._problem.spelling import as_ordered, as_text, doubtful_thousands
from rocframe.errors import DataError

MAX_SLICES = 5_000
MOST_VALUES, BINS = 12, 5
"""A column of numbers or dates with over `MOST_VALUES` values is cut into `BINS` bins of equal count."""


@dataclass(frozen=True)
class Cut:
    """Slices that share no row."""

    code: pl.Expr
    """Each row's position in `names`."""
    names: list[str]

    def crossed(self, other: "Cut") -> "Cut":
        names = [f"{first}, {second}" for first in self.names for second in other.names]
        return Cut(self.code * len(other.names) + other.code, names)


def cut_column(rows: Source, column: str, name: str, frequency: bool) -> Cut:
    """Cut rows into slices by the values or quantiles of a `column`, which the user knows by `name`."""
    value = _without_nan(pl.col(column), rows.schema[column])
    distinct = _distinct(rows, value)
    if distinct.count() > MOST_VALUES and distinct.dtype == pl.String and (example := doubtful_thousands(distinct)):
        advice = "whose mark may stand for decimals or thousands; save them without separators"
        raise DataError(f"column {name!r} holds numbers such as {example!r}, {advice}", "over")
    if distinct.count() > MOST_VALUES and (ordered := as_ordered(distinct)) is not None:
        if ordered is not distinct and rows.split and len(distinct) > MAX_SLICES:
            value = value.map_batches(partial(_read_as, dtype=ordered.dtype, name=name), ordered.dtype)
        elif ordered is not distinct:
            value = value.replace_strict(distinct, ordered, default=None)
        return _at_quantiles(rows, value, ordered.dtype, name, frequency)
    if len(distinct) > MAX_SLICES:
        raise too_many(f"column {name!r} has {len(distinct):,} values{' or more' if rows.split else ''}")
    distinct = distinct.to_frame("value").sort(natural_order(pl.first(), distinct.dtype), nulls_last=True).to_series()
    code = value.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt16)
    return Cut(code, [f"{name}={text}" for text in as_text(distinct).fill_null("(none)")])


def _distinct(rows: Source, value: pl.Expr) -> pl.Series:
    """Return the distinct values. A partition gives at most enough to show that there are too many for slices."""
    most = MAX_SLICES + 1 if rows.split else None
    found = rows.map(lambda part: part.select(value=value).unique().slice(0, most))
    return rows.collect(found.unique() if rows.split else found)[0].to_series()


def _read_as(texts: pl.Series, dtype: pl.DataType, name: str) -> pl.Series:
    """Read a partition's texts as the numbers or dates that a sample of the column spells."""
    if (ordered := as_ordered(texts)) is None or (ordered.count() and ordered.dtype != dtype):
        raise too_many(f"column {name!r} has over {MAX_SLICES:,} values that are not all plain numbers or dates")
    return ordered.cast(dtype)


def too_many(found: str) -> DataError:
    return DataError(f"{found}, and a call tries at most {MAX_SLICES:,} slices; lower `depth`, `over` or `by`", "over")


def combined_count(cuts: Sequence[Cut], depth: int) -> int:
    """Count the slices that `combined` would name, without making them."""
    by_depth = [1] + [0] * depth
    for cut in cuts:
        for k in range(depth, 0, -1):
            by_depth[k] += by_depth[k - 1] * len(cut.names)
    return sum(by_depth[1:])


def combined(cuts: Sequence[Cut], depth: int) -> Iterator[Cut]:
    """Yield each cut, and then each crossing of up to `depth` cuts."""
    for count in range(1, depth + 1):
        for crossed_cuts in combinations(cuts, count):
            yield reduce(Cut.crossed, crossed_cuts)


def _without_nan(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float():
        # -0.0 equals 0.0, and must not be the one that names their slice.
        return value.fill_nan(None).replace(0.0, 0.0)
    return value.cast(pl.String) if dtype in (pl.Categorical, pl.Null) else value


def _at_quantiles(rows: Source, value: pl.Expr, dtype: pl.DataType, name: str, frequency: bool) -> Cut:
    """Cut numbers or dates into bins of about equal count, with a further slice for nulls if there are any."""
    dtype = dtype if dtype.is_temporal() or dtype == pl.Float32 else pl.Float64()
    value = value.cast(dtype)
    columns = {"score": score_key(value.to_physical(), dtype, lower=True), "y": pl.lit(True)}
    columns |= {"w": pl.col("f").cast(pl.Float64)} if frequency else {}
    ranked = ranking_of_keys(rows.then(lambda part: part.select(**columns).drop_nulls("score")))
    score = key_score(key, dtype, lower=True) if dtype.is_float() else key

    def passing(blocks: pl.LazyFrame) -> pl.LazyFrame:
        """Keep the values at which the running count passes each share, and each part's two least values."""
        passes = [(tp0 <= P * k / BINS) & (tp > P * k / BINS) for k in range(1, BINS)]
        marked = blocks.select(tp0, value=score.cast(dtype), is_edge=pl.any_horizontal(passes))
        return marked.filter(pl.col("is_edge") | (pl.int_range(pl.len()) < 2))

    found = rows.collect(ranked.map(passing))[0]
    # Where most rows have the least value, it gets a bin of its own.
    second = min(1, found.height - 1)
    edges = found[found["is_edge"].arg_true().clip(second).unique().sort()]
    ends = _rounded(edges, ranked, dtype) if dtype.is_float() else edges["value"]
    texts = [text.removesuffix(".0") for text in as_text(ends)]
    inner = [f"{low}≤{name}<{high}" for low, high in pairwise(texts)]
    names = [f"{name}<{texts[0]}", *inner, f"{name}≥{texts[-1]}"]
    passed = pl.sum_horizontal(value >= pl.lit(ends).get(i) for i in range(len(ends)))
    code = pl.when(value.is_null()).then(len(names)).otherwise(passed).cast(pl.UInt16)
    has_nulls = rows.collect(rows.map(lambda part: part.select(value.has_nulls())))[0].to_series().any()
    return Cut(code, [*names, f"{name}=(none)"] if has_nulls else names)


def _rounded(edges: pl.DataFrame, ranked: Ranking, dtype: pl.DataType) -> pl.Series:
    """Round the edges to the fewest digits, at least 3, at which no edge moves past over 1% of the rows.

    The rows are cut at the rounded edges, so a slice's name is its exact condition.
    """
    exact = pl.col("value").cast(pl.Float64)
    short = pl.concat(
        edges.select(value=exact.round_sig_figs(digits).cast(dtype), below=tp0, digits=digits)
        for digits in range(3, 16)
    )
    sought = short.with_columns(key=score_key(pl.col("value"), dtype, lower=True)).sort("key").lazy()

    def reached(blocks: pl.LazyFrame) -> pl.LazyFrame:
        below = blocks.select(key, tp, P)
        return sought.join_asof(below, on="key", allow_exact_matches=False, check_sortedness=False)

    found = ranked.map(reached).group_by("digits", "value", "below").agg(tp.max().fill_null(0), P.max()).collect()
    moves_few_rows = (tp - pl.col("below")).abs() <= (P.max() // 100)
    harmless = found.with_columns(harmless=moves_few_rows).filter(pl.col("harmless").all().over("digits"))
    fewest = harmless.filter(pl.col("digits") == pl.min("digits"))
    return (fewest if fewest.height else edges)["value"].unique().sort()
