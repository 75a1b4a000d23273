"""Recognizing a result table by its columns, and wording its parts."""

from typing import Any

import polars as pl

from rocframe._core.options import listing
from rocframe._metrics.catalog import ask
from rocframe.errors import RenderError, SpecError
from rocframe.render._text import decimal, shown

BASELINES = {"zero_r": "Zero-R", "random": "Random", "oracle": "Oracle"}

_SIGNATURES = {
    "require": {"requirement", "passed"},
    "compare": {"reference", "p_adjusted"},
    "thresholds": {"rule", "tied"},
    "metrics": {"metric", "value"},
    "residuals": {"truth", "residual"},
    "confusion": {"truth", "prediction", "count"},
    "calibration": {"predicted", "observed"},
    "pr": {"recall", "precision"},
    "det": {"fpr", "fnr"},
    "gain": {"fraction", "gain"},
    "roc": {"fpr", "tpr"},
}


def group_columns(table: pl.DataFrame) -> list[str]:
    return table.columns[: table.columns.index("predictor")]


def kind_of(table: pl.DataFrame) -> str:
    if "predictor" in table.columns:
        own = set(table.columns) - set(group_columns(table))
        for kind, columns in _SIGNATURES.items():
            if columns <= own:
                return kind
    raise RenderError(f"the columns {listing(table.columns)} are not those of a rocframe result")


def metric_title(text: str) -> str:
    try:
        asked = ask(text)
    except SpecError:
        return shown(text)
    return asked.metric.title.format(*(f"{argument:g}" for argument in asked.arguments))


def estimate(row: dict[str, Any], digits: int, column: str = "value") -> str:
    """A value with its spread over folds, or its interval, or both."""
    parts = {name: row[name] for name in (column, "sd", "lower", "upper") if row.get(name) is not None}
    largest = max(map(abs, parts.values()))
    texts = {name: decimal(part, digits, largest) for name, part in parts.items()}
    spread = f" ± {texts['sd']}" if "sd" in texts else ""
    return texts[column] + spread + (f" [{texts['lower']}, {texts['upper']}]" if "lower" in texts else "")


def naming(row: dict[str, Any], columns: list[str]) -> str:
    """A group, predictor or class in a few words. A bare number is told with its column."""
    parts: list[str] = []
    for column in columns:
        text = shown(row[column])
        if column == "negative":
            text = f"{parts.pop() if parts else ''} vs {text}".strip()
        elif column != "predictor" and (not any(map(str.isalpha, text)) or text in ("true", "false", "(none)")):
            text = f"{'class' if column == 'positive' else shown(column)} {text}"
        parts.append(text)
    return ", ".join(parts)
