"""Quantiles of each cell's scores, read from their ranking."""

from collections.abc import Callable, Sequence

import polars as pl

from rocframe._engine.blocks import N, P, cell, fp, key, tp
from rocframe._engine.contrasts import threshold
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample


def quantiles(
    sample: Sample, shares: Sequence[float], *, micro: bool = False, scale: Callable[[pl.Expr], pl.Expr] = lambda x: x
) -> pl.DataFrame:
    """Compute each cell's quantiles, as `cell`, `share` and `quantile` in order. Higher scores must be more positive.

    A quantile is interpolated between two rows on the `scale`, as by default in R and NumPy (Hyndman and Fan 1996, type
    7). The lightest weight counts as one row, so whole weights act as repeated rows, and their unit does not matter.
    """
    ranked, per_group = ranking(sample, micro=micro, every_block=True), sample.problem.cells(micro)
    cells = ranked.cells.filter(P + N > 0).with_columns(group=(cell // per_group).cast(pl.UInt32), unit=1.0)
    if sample.problem.has_weights:
        row_weight = pl.col("w") / pl.col("f") if sample.problem.frequency else pl.col("w")
        lightest = (
            sample.map_rows(lambda rows: rows.group_by("group").agg(unit=row_weight.min())).group_by("group").min()
        )
        cells = cells.drop("unit").join(lightest, on="group")
    unit, place = pl.col("unit"), pl.col("place")
    last = (P + N) / unit - 1
    places = cells.join(pl.LazyFrame({"share": shares}), how="cross").with_columns(
        place=(last * pl.col("share")).round(7)
    )
    # A row is looked up by the weight above its middle. The nudge keeps rounding from deciding at a block's edge.
    above = (last - (place.floor() + pl.col("side")).clip(0, last) + 0.4999) * unit
    wanted = places.join(pl.LazyFrame({"side": [0.0, 1.0]}), how="cross").select(cell, "share", "side", place, at=above)
    sought = wanted.sort("cell", "at").collect().lazy()

    def reached(blocks: pl.LazyFrame) -> pl.LazyFrame:
        ends = blocks.select(cell, key, at=tp + fp)
        return sought.join_asof(ends, on="at", by="cell", strategy="forward", check_sortedness=False).drop_nulls("key")

    rows = ranked.map(reached).group_by("cell", "share", "side", "place").agg(key.min())
    scores = rows.with_columns(score=scale(threshold(key, sample.problem))).group_by("cell", "share", "place")
    low, high = pl.col("score").min(), pl.col("score").max()
    between = scores.agg(quantile=low + (high - low) * (place.first() % 1))
    return between.select(cell, "share", "quantile").sort("cell", "share").collect()
