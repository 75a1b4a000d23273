"""Adjustment of p-values for the number of tests in their family."""

from collections.abc import Sequence

import polars as pl

from rocframe._stats.inference import Adjust


def with_adjusted(table: pl.DataFrame, adjust: Adjust, family: Sequence[str] = ()) -> pl.DataFrame:
    """Add `p_adjusted`. Tests without a p-value do not count toward the family."""
    p = pl.col("p_value")
    tests, place = p.count().cast(pl.Float64), p.cum_count().cast(pl.Float64)
    adjusted = {
        "holm": ((tests - place + 1) * p).cum_max(),
        "bonferroni": tests * p,
        "bh": (tests / place * p).cum_min(reverse=True),
        "none": p,
    }[adjust].clip(0, 1)
    ordered = table.with_row_index("row").sort(p, nulls_last=True)
    return ordered.with_columns(p_adjusted=adjusted.over(family) if family else adjusted).sort("row").drop("row")
