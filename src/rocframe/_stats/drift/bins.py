"""Bins the values of one column, for the groups and for the reference.

The rows come with their `value`, which is never missing, their `group`, and perhaps `w`. Two tables are returned. The
first has the `weight` and `gap` of each `group` and `bin`. The second has the reference's `weight` in each `bin`.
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
    """Make a bin of each distinct value."""

    def summed(source: Source, *keys: str) -> pl.DataFrame:
        amount = stable_sum(pl.col("w")) if "w" in source.schema else pl.len().cast(pl.Float64)
        parts = source.map(lambda part: part.group_by(*keys, bin=value).agg(weight=amount))
        return source.collect(parts.group_by(*keys, "bin").agg(stable_sum(weight)))[0]

    return summed(rows, "group").with_columns(gap=pl.lit(None, pl.Float64)), summed(reference)


def by_quantile(
    rows: Source, reference: Source, groups: int, bins: int, reference_values: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Make bins at the quantiles of the reference.

    Each group's tie blocks are looked up among the reference's tie blocks, which are held in memory.
    """
    steps = _ranked(reference, 1).map(lambda blocks: blocks.select(key, tp)).collect()
    keys, reached = steps["key"], pl.concat([pl.Series([0.0]), steps["tp"]])
    edges = _edges(steps, bins, reference_values)
    ends = pl.concat([reached.gather(keys.search_sorted(edges, "right")), reached.tail(1)])
    reference_bins = pl.DataFrame({"weight": ends.diff().fill_null(ends[0])}).with_row_index("bin")
    ranked = _ranked(rows, groups)
    look_up = partial(
        _looked_up, totals=ranked.cells.collect()["P"], keys=keys, shares=reached / reached[-1], edges=edges
    )
    parts = (
        ranked.map(partial(_binned, look_up=look_up)).group_by("group", "bin").agg(stable_sum(weight), pl.max("gap"))
    )
    return rows.collect(parts)[0], reference_bins


def _ranked(rows: Source, groups: int) -> Ranking:
    columns = {"score": score_key(value, _FLOAT, lower=True), "y": pl.lit(True)}
    columns |= {"cell": pl.col("group").cast(CELL if rows.split else pl.UInt32)} if groups > 1 else {}
    columns |= {"w": pl.col("w")} if "w" in rows.schema else {}
    return ranking_of_keys(rows.then(lambda part: part.select(**columns)), groups)


def _edges(steps: pl.DataFrame, bins: int, count: float) -> pl.Series:
    """Return the keys of the reference's quantiles, interpolated among its `count` rows as R and NumPy do.

    A value that is several of the quantiles gets a bin to itself. Otherwise, in a column that is nearly always 1, the
    zeros would share the bin of the ones. So does the greatest value, if it is the only quantile.
    """
    values = steps.select(key_score(key, _FLOAT, lower=True)).to_series().to_numpy()
    rows_so_far, places = steps["tp"].to_numpy() / steps["tp"][-1] * count, (count - 1) * np.arange(1, bins) / bins
    low, high = (values[np.searchsorted(rows_so_far, side(places) + 0.5)] for side in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        quantiles = np.where(np.isfinite(high - low), low + (high - low) * (places % 1), low)
    edges = pl.select(score_key(pl.lit(pl.Series(quantiles)), _FLOAT, lower=True)).to_series()
    is_only_edge = edges.min() == steps["key"][-1]
    return pl.concat([edges, edges.filter(edges.is_duplicated() | is_only_edge) - 1]).unique().sort()


def _binned(blocks: pl.LazyFrame, look_up: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.LazyFrame:
    """Return the `weight` and the largest `gap` of each group's bins.

    Looking up every block would take longer than sorting them. So each run of blocks is first judged by its two ends.
    Its other blocks are looked up only if the run passes into another bin, or could hold a larger gap than any end.
    """
    all_blocks = blocks.select(cell, key, tp0, tp).collect()
    places = np.unique(np.arange(0, all_blocks.height + _RUN - 1, _RUN).clip(max=all_blocks.height - 1))
    ends = look_up(all_blocks[places] if all_blocks.height else all_blocks)
    runs = ends[:-1].hstack(ends[1:].select(pl.all().name.prefix("last ")))
    largest_possible_gap = pl.max_horizontal(
        pl.col("last share") - pl.col("reference before"), pl.col("last reference") - pl.col("share before")
    )
    is_split = (pl.col("group") != pl.col("last group")) | (pl.col("bin") != pl.col("last bin"))
    needs_look_up = runs.select(is_split | (largest_possible_gap > pl.max("gap").over("group"))).to_series().to_numpy()
    within = look_up(all_blocks[np.flatnonzero(np.repeat(needs_look_up, np.diff(places)))])
    found = pl.concat([ends, within]).lazy()
    return found.group_by("group", "bin").agg(pl.max("gap"), weight=tp.max() - tp0.min())


def _looked_up(
    blocks: pl.DataFrame, totals: pl.Series, keys: pl.Series, shares: pl.Series, edges: pl.Series
) -> pl.DataFrame:
    """Return each block's `bin`, and its `gap` between the cumulative shares of its group and of the reference.

    Both shares are given at the block and just before it, since a group is furthest ahead at one of its values, and
    furthest behind just before one. `totals` holds the groups' weights. `shares` holds the reference's share below each
    of its `keys`, and then 1.
    """
    block_keys, gap_before = blocks["key"], pl.col("reference before") - pl.col("share before")
    below = keys.search_sorted(block_keys)
    is_shared = keys.gather(below.clip(upper_bound=len(keys) - 1)) == block_keys
    columns: dict[str, pl.Expr | pl.Series] = {
        "share before": tp0 / pl.lit(totals).gather(cell),
        "share": tp / pl.lit(totals).gather(cell),
        "reference before": shares.gather(below),
        "reference": shares.gather(below + is_shared),
    }
    placed = blocks.select(tp0, tp, group=cell.cast(pl.UInt32), bin=edges.search_sorted(block_keys), **columns)
    return placed.with_columns(gap=pl.max_horizontal(pl.col("share") - pl.col("reference"), gap_before))
