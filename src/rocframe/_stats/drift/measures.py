"""The measures of drift. Each is a formula over the bins of one group and column."""

from dataclasses import dataclass

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._problem.catalog import Catalog, Entry

share, reference_share = pl.col("share"), pl.col("reference_share")


@dataclass(frozen=True, kw_only=True, eq=False)
class Measure(Entry):
    title: str
    bounds: tuple[float, float]
    formula: pl.Expr
    """An aggregate of the bins. Each has its `share` of the group's values and its `reference_share`; the largest `gap`
    within it between the two cumulative shares; and for the whole group, the numbers of `values` and
    `reference_values`, and the share that is `missing`."""
    compares_values: bool = True
    """Whether the measure compares the values that are not missing."""
    needs_order: bool = False
    """Whether the measure needs values that have an order, such as numbers or dates."""


def _population_stability() -> pl.Expr:
    """Return the population stability index, Σ (p - q) ln(p / q), over a group's shares p and the reference's q.

    A bin that is empty on one side is given half a row there, or the other side's share if that is less. So a bin in
    which hardly a row was to be expected adds nothing.
    """

    def filled(side_share: pl.Expr, other_share: pl.Expr, rows: str) -> pl.Expr:
        return pl.when(side_share > 0).then(side_share).otherwise(pl.min_horizontal(other_share, 0.5 / pl.col(rows)))

    p, q = filled(share, reference_share, "values"), filled(reference_share, share, "reference_values")
    return stable_sum(pl.when(p > 0).then((p - q) * (p / q).log()).otherwise(0.0))


MEASURES = Catalog[Measure]("measure of drift")
MEASURES.add(Measure(name="psi", title="PSI", bounds=(0, float("inf")), formula=_population_stability()))
MEASURES.add(Measure(name="ks", title="KS", bounds=(0, 1), formula=pl.max("gap"), needs_order=True))
MEASURES.add(
    Measure(
        name="missing_share", title="Missing share", bounds=(0, 1), formula=pl.first("missing"), compares_values=False
    )
)
