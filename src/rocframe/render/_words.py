"""The parts of a result in words."""

from dataclasses import replace
from math import isfinite
from typing import Any

import polars as pl

from rocframe._core.result import Result
from rocframe.render._text import decimal, shown

Row = dict[str, Any]
TESTED = ("Test positive", "Test negative")


def estimate(row: Row, digits: int, column: str = "value") -> str:
    """A value with its spread over folds, or its interval, or both."""
    parts = {name: row[name] for name in (column, "sd", "lower", "upper") if row.get(name) is not None}
    largest = max(abs(part) for part in parts.values() if isfinite(part))
    texts = {name: decimal(part, digits, largest) for name, part in parts.items()}
    spread = f" ± {texts['sd']}" if "sd" in texts else ""
    return texts[column] + spread + (f" [{texts['lower']}, {texts['upper']}]" if "lower" in texts else "")


def naming(result: Result, row: Row, columns: list[str]) -> str:
    """A group, predictor or class in a few words. A bare number is told with its column."""
    parts: list[str] = []
    for column in columns:
        text = shown(row[column])
        if column == "negative":
            text = f"{parts.pop() if parts else ''} vs {text}".strip()
        elif column not in ("predictor", "cut_off") and (
            not any(map(str.isalpha, text)) or text in ("true", "false", "(none)")
        ):
            text = f"{'class' if column == 'positive' else shown(result.heading(column))} {text}"
        parts.append(text)
    return ", ".join(parts)


def as_test_results(result: Result) -> Result:
    """A two-class confusion matrix of a score, with what it predicts as a test's result, the positives first."""
    classes = result.rows["truth"].unique().to_list()
    positive = result.positive if result.cut_offs or result.clinical or "cut_off" in result.rows.columns else None
    if positive is None and result.clinical:
        positive = next((label for label in classes if shown(label) in ("1", "true")), None)
    if len(classes) != 2 or positive not in classes or not set(result.rows["prediction"]) <= set(classes):
        return result
    truth, called = pl.col("truth") == positive, pl.col("prediction") == positive
    matrix = pl.col("index").min().over(matrix_keys(result))
    rows = result.rows.with_row_index().sort(matrix, ~truth, ~called).drop("index")
    return replace(
        result, rows=rows.with_columns(prediction=pl.when(called).then(pl.lit(TESTED[0])).otherwise(pl.lit(TESTED[1])))
    )


def matrix_keys(result: Result) -> list[str]:
    """The columns that tell one confusion matrix from another."""
    return [*result.groups, *(name for name in ("predictor", "rule", "cut_off") if name in result.rows.columns)]
