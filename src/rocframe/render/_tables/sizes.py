"""The last columns of a table of metrics: how many rows a line's values are of, and what those rows were like."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._tables.model import TableCell
from rocframe.render._text import amount, decimal
from rocframe.render._words import Row

Write = Callable[[Sequence[Row]], TableCell]
"""From the values of a line."""


def count_cell(rows: Sequence[Row], column: str = "n", pick: Callable[..., float] = min) -> TableCell:
    count = pick(row[column] for row in rows)
    return TableCell(amount(count), number=count)


def _share_cell(rows: Sequence[Row], column: str, digits: int) -> TableCell:
    share = rows[0][column]
    return TableCell("") if share is None else TableCell(decimal(share, digits), number=share)


def further_columns(result: Result, digits: int) -> dict[str, Write]:
    """By heading, those that follow `n`, which counts the rows of the metric that has fewest."""
    rows, columns = result.rows, dict[str, Write]()
    line = [*result.groups, "predictor", *(["positive"] if result.fact("multilabel") else [])]
    if rows.select(pl.col("n").n_unique().over(line).max()).item() > 1:
        columns["All rows"] = partial(count_cell, pick=max)
    if "answer_rate" in rows.columns and (rows["answer_rate"] < 1).any() and "answer_rate" not in rows["metric"]:
        columns["Answer rate"] = partial(_share_cell, column="answer_rate", digits=digits)
    if "labelled" in rows.columns:
        columns["Labelled"] = partial(count_cell, column="labelled")
        columns["Proxy's agreement"] = partial(_share_cell, column="agreement", digits=digits)
    return columns
