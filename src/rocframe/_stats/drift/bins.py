"""The bins of one column: by `group` and `bin` their `weight` and `gap`, and by `bin` the weight of the reference.

Rows come with their `value`, which is never missing, their `group`, and perhaps `w`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import Ranking, cell, key, tp, tp0
from rocframe._engine.contrasts import CELL
from rocframe._engine.keys import key_score, score_key
from rocframe._engine.ranking import ranking_of_keys
from rocframe._engine.source import Source

_FLOAT = pl.Float64()
_RUN = 64
value, weight = pl.col("value"), pl.col("weight")


def by_value(rows: Source, reference: Source) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each value is a bin."""

    def summed(source: Source, *keys: str) -> pl.DataFrame:
        amount = stable_sum(pl.col("w")) if "w" in source.schema else pl.len().cast(pl.Float64)
        parts = source.map(lambda part: part.group_by(*keys, bin=value).agg(weight=amount))
        return source.collect(parts.group_by(*keys, "bin").agg(stable_sum(weight)))[0]

    return summed(rows, "group").with_columns(gap=pl.lit(None, pl.Float64)), summed(reference)


def by_quantile(
    rows: Source, reference: Source, groups: int, bins: int, reference_values: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each group's tie blocks are looked up among those of the reference, which are held in memory."""
    steps = _ranked(reference, 1).map(lambda blocks: blocks.select(key, tp)).collect()
    keys, reached = steps["key"], pl.concat([pl.Series([0.0]), steps["tp"]])
    edges = _edges(steps, bins, reference_values)
    ends = pl.concat([reached.gather(keys.search_sorted(edges, "right")), reached.tail(1)])
    of_reference = pl.DataFrame({"weight": ends.diff().fill_null(ends[0])}).with_row_index("bin")
    ranked = _ranked(rows, groups)
    look_up = partial(
        _looked_up, totals=ranked.cells.collect()["P"], keys=keys, shares=reached / reached[-1], edges=edges
    )
    parts = (
        ranked.map(partial(_binned, look_up=look_up)).group_by("group", "bin").agg(stable_sum(weight), pl.max("gap"))
    )
    return rows.collect(parts)[0], of_reference


def _ranked(rows: Source, groups: int) -> Ranking:
    columns = {"score": score_key(value, _FLOAT, lower=True), "y": pl.lit(True)}
    columns |= {"cell": pl.col("group").cast(CELL if rows.split else pl.UInt32)} if groups > 1 else {}
    columns |= {"w": pl.col("w")} if "w" in rows.schema else {}
    return ranking_of_keys(rows.then(lambda part: part.select(**columns)), groups)


def _edges(steps: pl.DataFrame, bins: int, count: float) -> pl.Series:
    """The keys of the reference's quantiles, which lie between two of its `count` rows, as R's and NumPy's do.

    A value that is several of the quantiles gets a bin to itself. Otherwise, in a column that is nearly always 1, the
    zeros would share the bin of the ones.
    """
    values = steps.select(key_score(key, _FLOAT, lower=True)).to_series().to_numpy()
    rows_so_far, places = steps["tp"].to_numpy() / steps["tp"][-1] * count, (count - 1) * np.arange(1, bins) / bins
    low, high = (values[np.searchsorted(rows_so_far, side(places) + 0.5)] for side in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        quantiles = np.where(np.isfinite(high - low), low + (high - low) * (places % 1), low)
    edges = pl.select(score_key(pl.lit(pl.Series(quantiles)), _FLOAT, lower=True)).to_series()
    return pl.concat([edges, edges.filter(edges.is_duplicated() | (steps.height == 1)) - 1]).unique().sort()


def _binned(blocks: pl.LazyFrame, look_up: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.LazyFrame:
    """The `weight` and the largest `gap` of each group's bins.

    To look up every block would take longer than to sort them. So each run of blocks is first judged by its two ends.
    The rest of it is looked up only if it passes into another bin, or could hold a larger gap than any end has.
    """
    every = blocks.select(cell, key, tp0, tp).collect()
    places = np.unique(np.arange(0, every.height + _RUN - 1, _RUN).clip(max=every.height - 1))
    ends = look_up(every[places] if every.height else every)
    runs = ends[:-1].hstack(ends[1:].select(pl.all().name.prefix("last ")))
    most = pl.max_horizontal(
        pl.col("last own") - pl.col("reference before"), pl.col("last reference") - pl.col("own before")
    )
    is_split = (pl.col("group") != pl.col("last group")) | (pl.col("bin") != pl.col("last bin"))
    is_open = runs.select(is_split | (most > pl.max("gap").over("group"))).to_series().to_numpy()
    within = look_up(every[np.flatnonzero(np.repeat(is_open, np.diff(places)))])
    found = pl.concat([ends, within]).lazy()
    return found.group_by("group", "bin").agg(pl.max("gap"), weight=tp.max() - tp0.min())


def _looked_up(
    blocks: pl.DataFrame, totals: pl.Series, keys: pl.Series, shares: pl.Series, edges: pl.Series
) -> pl.DataFrame:
    """Each block's `bin`, the cumulative shares of its group and of the reference at it and just before it, and their
    `gap`. A group is furthest ahead at one of its own values, and furthest behind just before one.

    `totals` are the groups' weights, and `shares` those of the reference below each of its `keys`, and then 1.
    """
    own, before = blocks["key"], pl.col("reference before") - pl.col("own before")
    below = keys.search_sorted(own)
    is_shared = keys.gather(below.clip(upper_bound=len(keys) - 1)) == own
    columns: dict[str, pl.Expr | pl.Series] = {
        "own before": tp0 / pl.lit(totals).gather(cell),
        "own": tp / pl.lit(totals).gather(cell),
        "reference before": shares.gather(below),
        "reference": shares.gather(below + is_shared),
    }
    placed = blocks.select(tp0, tp, group=cell.cast(pl.UInt32), bin=edges.search_sorted(own), **columns)
    return placed.with_columns(gap=pl.max_horizontal(pl.col("own") - pl.col("reference"), before))
