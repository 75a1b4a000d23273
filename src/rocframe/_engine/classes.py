"""The classes of a lazy frame whose labels are not listed. A plan finds them as a table, and codes rows by a join."""

import polars as pl

from rocframe._problem.columns import Column
from rocframe._problem.labels import NO_GUESS, NO_PREDICTION, label_texts, natural_order, opposite
from rocframe._problem.problem import Problem

label = pl.col("label")


def found_classes(rows: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    """Find the `code` and `label` of each class, as the check of an eager frame would settle them."""
    true, *predicted = (_distinct(rows, *named).select(label) for named in _outcomes(problem).items())
    labels = pl.concat([true, *(guesses.filter(label != NO_PREDICTION) for guesses in predicted)]).unique()
    if (positive := problem.task.positive) is None:
        labels = labels.sort(natural_order(label, pl.String()), nulls_last=True)
    else:
        other = labels.select(label.filter(label != positive).min().fill_null(opposite(positive)))
        labels = pl.concat([pl.LazyFrame({"label": [positive]}), other])
    return labels.with_row_index("code").cast({"code": pl.UInt32})


def code_tables(rows: pl.LazyFrame, problem: Problem, classes: pl.LazyFrame) -> dict[str, pl.LazyFrame]:
    """Build a table of values and their codes for the truth and for each prediction.

    The codes are in `code` for the truth, and in `q0 code` for a prediction such as `q0`.
    """
    return {
        name: _distinct(rows, name, column)
        .join(classes, on="label", how="left")
        .select(name, pl.col("code").fill_null(NO_GUESS).alias("code" if name == "truth" else f"{name} code"))
        for name, column in _outcomes(problem).items()
    }


def _outcomes(problem: Problem) -> dict[str, Column]:
    return problem.with_role("truth", "prediction")


def _distinct(rows: pl.LazyFrame, name: str, column: Column) -> pl.LazyFrame:
    """Find a column's distinct values, each with its `label` as `label_text` spells it."""
    value = pl.col(name)
    return (
        rows.select(value)
        .unique()
        .filter(~column.is_missing(value))
        .with_columns(label=label_texts(value, column.dtype))
    )
