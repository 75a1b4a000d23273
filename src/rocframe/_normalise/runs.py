"""Values that were computed elsewhere: a row for each run, that is for each data set, model and fold."""

from collections.abc import Sequence
from math import nan
from typing import Literal

import polars as pl

from rocframe._problem.options import counted, listing
from rocframe.errors import DataError

Failed = Literal["raise", "drop", "last"]
ADVICE = "set `failed` in `rank` to 'drop' that data set, or to rank that model 'last' there"
_VALUE = pl.col("value")


def completed(
    runs: pl.DataFrame,
    sets: Sequence[str],
    models: Sequence[str],
    folds: Sequence[str],
    names: Sequence[str],
    failed: str,
) -> pl.DataFrame:
    """The `value` of every model in every fold of every data set. `names` are the user's for those columns, in order.

    A run has failed if it has no value, or no row though another model has one there. A mean over the other folds would
    flatter its model, so all its folds become NaN.
    """
    keys = [*sets, *models, *folds]
    runs = runs.select(*keys, _VALUE.cast(pl.Float64).fill_nan(None), run=0)
    sets, run = ["run", *sets], ["run", *keys]

    def first_of(rows: pl.DataFrame) -> str:
        row = rows.sort(run).row(0, named=True)
        return listing(f"{name} {row[key]}" for name, key in zip(names, keys, strict=True)) or "the one run"

    if (repeated := runs.filter(pl.len().over(run) > 1)).height:
        advice = "name what tells them apart in `folds`, or among the data sets"
        raise DataError(f"there are several values for {first_of(repeated)}; {advice}", "folds")
    every = runs.select(*sets, *folds).unique().join(runs.select("run", *models).unique(), on="run")
    runs = every.join(runs, on=run, how="left", nulls_equal=True).sort(run)
    if failed == "raise" and (lacking := runs.filter(_VALUE.is_null())).height:
        raise DataError(
            f"there is no value for {counted(lacking.height, 'run')}, such as {first_of(lacking)}; {ADVICE}", "failed"
        )
    return runs.select(*keys, value=pl.when(_VALUE.has_nulls().over(*sets, *models)).then(nan).otherwise(_VALUE))
