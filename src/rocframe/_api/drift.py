"""The public function `drift`, which measures how far columns have moved and needs no labels."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.calls import evaluate
from rocframe._analyses.drift import BINS, Drift
from rocframe._api.frames import Frame, refuse_bare_arrays
from rocframe._problem.columns import IntoColumn
from rocframe._problem.problem import Columns


@refuse_bare_arrays
def drift(
    data: Frame,
    columns: Columns,
    *,
    against: IntoColumn,
    by: Columns | None = None,
    bins: int = BINS,
    metrics: str | Sequence[str] | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
) -> Frame:
    """Measure how far each column's distribution in each group has moved from that in the reference rows.

    The result has a row for each group, column and measure.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        columns: The scores or other columns to compare.
        against: A condition that the reference rows meet. They belong to no group.
        by: Columns whose groups are each compared with all the reference rows.
        bins: For PSI, the number of bins into which numbers are cut, at the quantiles of the reference rows.
        metrics: Any of "psi", "ks" and "missing_share". By default all.
        tasks: Further group columns, whose values each have their own reference rows, as models in long form do.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.

    >>> df = pl.DataFrame({"week": [0, 0, 1, 1, 2, 2], "score": [0.2, 0.8, 0.2, 0.8, 0.0, 0.1]})
    >>> df.roc.drift("score", against=pl.col("week") == 0, by="week", metrics="ks").select("week", "value").rows()
    [(1, 0.0), (2, 1.0)]
    """
    return cast(Frame, evaluate(Drift, **locals()))
