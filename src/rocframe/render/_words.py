"""The parts of a result in words."""

from math import isfinite
from typing import Any

from rocframe._core.result import Result
from rocframe.render._text import decimal, shown

Row = dict[str, Any]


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
        elif column != "predictor" and (not any(map(str.isalpha, text)) or text in ("true", "false", "(none)")):
            text = f"{'class' if column == 'positive' else shown(result.name_of(column))} {text}"
        parts.append(text)
    return ", ".join(parts)
