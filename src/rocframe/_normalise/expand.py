"""Shorthand written out: patterns, arrays and one-hot columns become a column for each class."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from rocframe._normalise.arrays import Packed
from rocframe._normalise.multilabel import LabelColumns
from rocframe._normalise.patterns import pattern_columns, patterns_in
from rocframe._normalise.statement import Statement
from rocframe._normalise.task_rule import has_several_columns
from rocframe._problem.columns import Finder, is_packed, match_pattern
from rocframe._problem.labels import label_text
from rocframe._problem.options import distinct, several
from rocframe.errors import DataError, SpecError


def expanded(
    statement: Statement, schema: pl.Schema, lengths: Mapping[str, int], label_type: pl.DataType | None = None
) -> Statement:
    """Write out a statement's shorthand.

    Its `score` becomes a list of competing columns, or for each model a mapping from class to column. Once rows are
    read, `lengths` has the lengths of List columns, and `label_type` is the type of labels that are still text.
    """
    if statement.task == "regression":
        return statement
    if has_several_columns(statement.truth, schema):
        for key, given in (("score", several(statement.score)), ("prediction", statement.prediction)):
            if any(isinstance(name, str) and name == statement.truth for name in given):
                raise SpecError(f"{statement.truth!r} is both `truth` and `{key}`", key)
        columns = LabelColumns(statement, schema, lengths)
        if statement.task == "multilabel":
            return columns.as_multilabel()
        statement, label_type = columns.as_classes(), pl.Int64() if not columns.all_labels else None
    for name in (name for name in statement.prediction if isinstance(name, str) and is_packed(schema.get(name))):
        raise DataError(f"column {name!r} holds lists, which only multilabel `truth` can be predicted by", "prediction")
    dtype = label_type or Finder(schema).labels("truth", statement.truth).dtype
    classes = [label_text(label, dtype) for label in several(statement.classes)]
    distinct("classes", classes)
    score = statement.score
    if patterns := patterns_in(score):
        return _expand_patterns(statement, patterns, schema, classes, dtype)
    if isinstance(score, Mapping):
        return replace(statement, score=by_model(score))
    if any(isinstance(name, str) and is_packed(schema.get(name)) for name in several(score)):
        # Text that a spec has read may yet turn out to be numbers.
        unsettled = bool(statement.shared.text_labels) and label_type is None
        named = bool(classes) or dtype.is_numeric() or dtype == pl.Boolean or unsettled
        return _expand_arrays(statement, schema, lengths, classes, named)
    return replace(statement, score=several(score))


def by_model(score: Mapping[Any, Any]) -> dict[Any, Mapping[Any, Any]]:
    """Give a mapping of scores the form {model: {class: column}}. A single model gets the name "score"."""
    return dict(score) if score and all(isinstance(inner, Mapping) for inner in score.values()) else {"score": score}


def _expand_patterns(
    statement: Statement, patterns: list[str], schema: pl.Schema, classes: list[str], dtype: pl.DataType
) -> Statement:
    visible = schema if statement.visible is None else pl.Schema({name: schema[name] for name in statement.visible})
    score = by_model(pattern_columns(patterns, visible, statement.taken, classes, dtype))
    if classes:
        return replace(statement, score=score)
    used = {name for by_class in score.values() for name in by_class.values()}
    numbers = [name for name, held in visible.items() if held.is_numeric()]
    left_out = tuple(match_pattern(patterns[0], numbers, statement.taken | used).values())
    return replace(statement, score=score, pattern=patterns[0], left_out=left_out)


def _expand_arrays(
    statement: Statement, schema: pl.Schema, lengths: Mapping[str, int], classes: list[str], named: bool
) -> Statement:
    """Expand List and Array scores to a column for each class.

    The elements belong to the `classes` in order, or else to the labels 0, 1 and so on. `named` says whether either of
    those readings is possible.
    """
    arrays = []
    for name in several(statement.score):
        if not isinstance(name, str) or not is_packed(schema.get(name)):
            raise SpecError(f"`score` mixes a column of lists with {str(name)!r}, which is none", "score")
        arrays.append(Packed.find(schema, name, classes, lengths))
        if not named:
            fault = f"the labels are text, so nothing tells which value of {name!r} is whose"
            raise DataError(f"{fault}; list them in `classes`, as in classes=model.classes_", "classes")
    score = {
        array.name: {label: array.element(i) for i, label in enumerate(classes or range(array.size or 1))}
        for array in arrays
    }
    odd = tuple(column for array in arrays for column in array.odd_lengths)
    return replace(statement, score=score, lengths=odd, unseen_classes=not all(array.size for array in arrays))
