"""The last columns of a table of metrics: how many rows a line's values are of, and what those rows were like."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._notation import Notation
from rocframe.render._tables.model import TableCell
from rocframe.render._text import amount
from rocframe.render._words import Row

Write = Callable[[Sequence[Row]], TableCell]
"""A function that writes a cell from the values of a line."""


def count_cell(rows: Sequence[Row], column: str = "n", pick: Callable[..., float | None] = min) -> TableCell:
    count = pick((row[column] for row in rows if row[column] is not None), default=None)
    return TableCell("") if count is None else TableCell(amount(count), number=count)


def _share_cell(rows: Sequence[Row], column: str, notation: Notation) -> TableCell:
    share = rows[0][column]
    return TableCell("") if share is None else TableCell(notation.number(share), number=share)


def further_columns(result: Result, notation: Notation) -> dict[str, Write]:
    """Return the columns that follow `n`, by heading. `n` counts the rows of the metric that has fewest."""
    rows, columns = result.rows, dict[str, Write]()
    line = [*result.groups, "predictor", *(["positive"] if result.fact("multilabel") else [])]
    # Where each line has its cut-off, the sizes of both classes stand in place of `n`.
    if "events" in rows.columns and rows["events"].count() and not result.lists_cut_offs:
        columns["Events"] = partial(count_cell, column="events")
    if "clusters" in rows.columns and rows["clusters"].count():
        columns["Clusters"] = partial(count_cell, column="clusters")
    if rows.select(pl.col("n").n_unique().over(line).max()).item() > 1:
        columns["All rows"] = partial(count_cell, pick=max)
    if "answer_rate" in rows.columns and (rows["answer_rate"] < 1).any() and "answer_rate" not in rows["metric"]:
        columns["Answer rate"] = partial(_share_cell, column="answer_rate", notation=notation)
    if "labelled" in rows.columns:
        columns["Labelled"] = partial(count_cell, column="labelled")
        columns["Proxy's agreement"] = partial(_share_cell, column="agreement", notation=notation)
    return columns
