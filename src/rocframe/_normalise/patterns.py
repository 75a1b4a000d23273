"""Patterns such as `p_{class}`, which name a column for each class."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from rocframe._problem.columns import CLASS, match_pattern
from rocframe._problem.labels import can_be, label_text, likeness
from rocframe._problem.options import distinct, listing, several
from rocframe.errors import DataError, SpecError

_NO_CLASS = ("class", "label", "pred", "predicted", "prediction", "max")
"""Beside classes that are numbers, these name the predicted label or its score."""


def patterns_in(score: object) -> list[str]:
    """List the patterns in `score`, and refuse a mixture of patterns and single columns."""
    given = [] if isinstance(score, Mapping) else several(score)
    patterns = [name for name in given if isinstance(name, str) and CLASS in name]
    if patterns and len(patterns) < len(given):
        raise SpecError("`score` mixes patterns and single columns; give every model a pattern", "score")
    distinct("score", patterns)
    return patterns


def pattern_columns(
    patterns: Sequence[str], schema: pl.Schema, taken: Collection[str], classes: Sequence[str], truth: pl.DataType
) -> dict[str, Any]:
    """Match patterns to columns. One pattern gives {class: column}, and several give {model: {class: column}}.

    Each model is named after its pattern.
    """
    if len(patterns) == 1:
        return class_columns(patterns[0], schema, taken, classes, truth)
    names = [model_name(pattern) for pattern in patterns]
    models: dict[str, Any] = {}
    for name, pattern in zip(names, patterns, strict=True):
        # `svm_{class}` fits the columns of `svm_rbf_{class}` too.
        longer = [other for other in patterns if len(other) > len(pattern)]
        claimed = {column for other in longer for column in match_pattern(other, schema, ()).values()}
        by_class = class_columns(pattern, schema, {*taken, *claimed}, classes, truth)
        models[name if name and names.count(name) == 1 else pattern] = by_class
    return models


def model_name(pattern: str, placeholder: str = CLASS) -> str:
    return re.sub(f"[_. -]?{re.escape(placeholder)}", "", pattern).strip("_. -")


def class_columns(
    pattern: str, schema: pl.Schema, taken: Collection[str], classes: Sequence[str], truth: pl.DataType
) -> dict[str, str]:
    """Find the score column of each of `classes`. Without `classes`, take the classes that the column names spell."""
    # A bare `{class}` fits every name, so it takes only numbers.
    names = [name for name, dtype in schema.items() if pattern != CLASS or dtype.is_numeric()]
    if not (found := match_pattern(pattern, names, taken)):
        raise DataError(f"no column fits the pattern {pattern!r} of `score`: there are {listing(schema)}", "score")
    if not classes:
        # The predicted label, as in `.pred_class`, often stands beside the scores under a name like theirs.
        scores = {label: name for label, name in found.items() if _is_number(schema[name]) and can_be(label, truth)}
        # Labels that are text may spell numbers, which a schema does not show.
        numbered = {label: name for label, name in scores.items() if label.lower() not in _NO_CLASS}
        if all(can_be(label, pl.Float64()) for label in numbered) and len(numbered) > 1:
            return numbered
        return scores if len(scores) > 1 else found
    exact = {label_text(label, truth): name for label, name in found.items()}
    alike = {likeness(label): name for label, name in found.items() if label_text(label, truth) not in classes}
    return {label: exact.get(label) or alike.get(likeness(label), pattern.replace(CLASS, label)) for label in classes}


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)
