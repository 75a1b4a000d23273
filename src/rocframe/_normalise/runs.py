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
    """Give the `value` of every model in every fold of every data set.

    A run has failed if it has no value, or no row though another model has a row there. A mean over the other folds
    would flatter its model, so all that model's folds on the data set become NaN.

    `names` has the user's names for the columns `sets`, `models` and `folds`, in that order.
    """
    keys = [*sets, *models, *folds]
    runs = runs.select(*keys, _VALUE.cast(pl.Float64).fill_nan(None), run=0)
    sets, run = ["run", *sets], ["run", *keys]

    def name_first_run(rows: pl.DataFrame) -> str:
        row = rows.sort(run).row(0, named=True)
        return listing(f"{name} {row[key]}" for name, key in zip(names, keys, strict=True)) or "the one run"

    if (repeated := runs.filter(pl.len().over(run) > 1)).height:
        advice = "name what tells them apart in `folds`, or among the data sets"
        raise DataError(f"there are several values for {name_first_run(repeated)}; {advice}", "folds")
    expected_runs = runs.select(*sets, *folds).unique().join(runs.select("run", *models).unique(), on="run")
    runs = expected_runs.join(runs, on=run, how="left", nulls_equal=True).sort(run)
    if failed == "raise" and (lacking := runs.filter(_VALUE.is_null())).height:
        raise DataError(
            f"there is no value for {counted(lacking.height, 'run')}, such as {name_first_run(lacking)}; {ADVICE}",
            "failed",
        )
    return runs.select(*keys, value=pl.when(_VALUE.has_nulls().over(*sets, *models)).then(nan).otherwise(_VALUE))
