"""The rows of a meta-analysis's forest plot: each part, then the combined value and its prediction interval."""

from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import SpecError
from rocframe.render._text import amount
from rocframe.render._words import Row, naming

DIAMOND, RANGE = "diamond", "range"
"""Values of the column `shape`, which is null for a point with whiskers."""


def above(parts: Result, combined: Result) -> Result:
    """Stack the parts' values above their combined value, in one result.

    The column of the parts then holds each line's name, with its events and rows.
    """
    keys = {name: key for key, name in parts.groups.items()}
    further = [key for name, key in keys.items() if name not in combined.groups.values()]
    if parts.kind != "metrics" or len(further) != 1 or len(keys) != len(combined.groups) + 1:
        raise SpecError("`parts` must be a table of metrics whose `by` also has the column that was combined", "parts")
    (key,), outer = further, [keys[name] for name in combined.groups.values()]
    part_rows = _with_events(parts).filter(pl.col("metric").is_in(combined.rows["metric"].implode()))
    names = [f"{naming(parts, row, [key])} ({_size(row)})" for row in part_rows.iter_rows(named=True)]
    combined_rows = combined.rows.rename(dict(zip(combined.groups, outer, strict=True)))
    lines = [
        part_rows.with_columns(pl.Series(key, names)),
        combined_rows.with_columns(pl.lit("Combined").alias(key), shape=pl.lit(DIAMOND)),
    ]
    if "prediction_lower" in combined_rows.columns:
        predicted = combined_rows.drop_nulls("prediction_lower").with_columns(
            lower="prediction_lower", upper="prediction_upper"
        )
        lines.append(predicted.with_columns(pl.lit("Prediction interval").alias(key), shape=pl.lit(RANGE)))
    rows = pl.concat(lines, how="diagonal_relaxed").with_row_index("place")
    groups = [name for name in outer if name != parts.between]
    return replace(parts, rows=rows.sort(pl.col("place").min().over(groups), maintain_order=True) if groups else rows)


def _size(row: Row) -> str:
    return "/".join(amount(row[name]) for name in ("events", "n") if row[name] is not None)


def _with_events(parts: Result) -> pl.DataFrame:
    """Add the column `events`, from the `support` of the one positive class where the table has that metric."""
    rows, groups = parts.rows, list(parts.groups)
    if "events" in rows.columns:
        return rows
    supports = (
        rows.filter(metric="support")
        .group_by(groups)
        .agg(events=pl.when(pl.col("positive").n_unique() == 1).then(pl.first("value")))
    )
    return rows.join(supports, on=groups, how="left", nulls_equal=True, maintain_order="left")
