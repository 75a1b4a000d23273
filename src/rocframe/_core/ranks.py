"""The result of `rank`."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Ranks:
    """Pass it to `rocframe.plot` for the critical-difference diagram, or to `rocframe.table`."""

    ranks: pl.DataFrame
    """The `between` column and `mean_rank`, best first."""
    overall: pl.DataFrame
    """Friedman's and Iman and Davenport's tests, with Nemenyi's `critical_difference`."""
    pairs: pl.DataFrame
    """Wilcoxon's signed-rank test of each pair, with Holm's adjustment."""
