"""Adjustment of p-values for the number of tests in their family."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._problem.catalog import Catalog, Entry

# The formulas read the p-values in rising order. A test without a p-value does not count toward the family.
p = pl.col("p_value")
tests, place = p.count().cast(pl.Float64), p.cum_count().cast(pl.Float64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Adjustment(Entry):
    title: str | None
    formula: pl.Expr


ADJUSTMENTS = Catalog[Adjustment]("adjust")
HOLM = ADJUSTMENTS.add(Adjustment(name="holm", title="Holm's method", formula=((tests - place + 1) * p).cum_max()))
ADJUSTMENTS.add(Adjustment(name="bonferroni", title="Bonferroni's method", formula=tests * p))
ADJUSTMENTS.add(
    Adjustment(name="bh", title="Benjamini and Hochberg's method", formula=(tests / place * p).cum_min(reverse=True))
)
ADJUSTMENTS.add(Adjustment(name="none", title=None, formula=p))


def with_adjusted(table: pl.DataFrame, adjustment: Adjustment, family: Sequence[str] = ()) -> pl.DataFrame:
    """Add `p_adjusted`, adjusting together the tests that agree in the `family` columns."""
    adjusted = adjustment.formula.clip(0, 1)
    ordered = table.with_row_index("row").sort(p, nulls_last=True)
    return ordered.with_columns(p_adjusted=adjusted.over(family) if family else adjusted).sort("row").drop("row")
