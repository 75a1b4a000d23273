"""The result of `rank`."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

PostHoc = Literal["wilcoxon", "z"]


@dataclass(frozen=True)
class Ranks:
    """Pass it to `rocframe.plot` for the critical-difference diagram, or to `rocframe.table`."""

    ranks: pl.DataFrame
    """The `between` column and `mean_rank`, best first."""
    overall: pl.DataFrame
    """Friedman's and Iman and Davenport's tests, with Nemenyi's `critical_difference`."""
    pairs: pl.DataFrame
    """The test of each pair, or of each model against a reference, with Holm's adjustment."""

    def _repr_html_(self) -> str:
        return "".join(f"<p><b>{name}</b></p>{frame._repr_html_()}" for name, frame in vars(self).items())
