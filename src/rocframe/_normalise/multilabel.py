"""Truth with a column or a list element for each label: a multilabel problem, or one-hot classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from rocframe._engine.source import Source
from rocframe._normalise.arrays import Packed
from rocframe._normalise.patterns import model_name
from rocframe._normalise.statement import Statement
from rocframe._problem.columns import CLASS, Column, Finder, is_packed, match_pattern
from rocframe._problem.labels import MAX_CLASSES, label_text
from rocframe._problem.options import distinct, hint, listing, several
from rocframe.errors import DataError, SpecError

_NOT_ONE_HOT = "(not one-hot)"
"""The label of a row that has no single 1. It is no class, so the check of the labels refuses it."""


class LabelColumns:
    """Makes one array of each pattern or column of lists, with a value for each label."""

    def __init__(self, statement: Statement, schema: pl.Schema, lengths: Mapping[str, int]) -> None:
        self._statement, self._schema = statement, schema
        classes, taken = several(statement.classes), statement.taken
        given = [statement.truth, *several(statement.score), *statement.prediction]
        names = [name for name in given if isinstance(name, str)]
        self._packed = {
            name: Packed.find(schema, name, classes, lengths) for name in names if is_packed(schema.get(name))
        }
        self._by_pattern: dict[str, dict[str, str]] = {}
        # `y_{class}` fits the columns of `y_pred_{class}` too.
        for pattern in sorted((name for name in dict.fromkeys(names) if CLASS in name), key=len, reverse=True):
            self._by_pattern[pattern] = match_pattern(pattern, schema, taken)
            taken |= set(self._by_pattern[pattern].values())
        packed = self._packed.get(statement.truth)
        found = range(packed.size) if packed else self._by_pattern[statement.truth]
        self.all_labels = [label_text(label, pl.String()) for label in classes or found]
        """The labels, in the order of an array's elements. It is empty if only the rows can tell their number."""
        distinct("classes", self.all_labels)
        if not (packed or 2 <= len(self.all_labels) <= MAX_CLASSES):
            wanted = f"`truth` needs a column for each of 2 to {MAX_CLASSES:,} labels"
            raise DataError(f"{wanted}: there are {listing(schema)}")

    def as_multilabel(self) -> Statement:
        """Return the statement with its truth, scores and predictions as arrays over the labels."""
        statement, labels = self._statement, self.all_labels
        if statement.others.get("tasks"):
            raise SpecError("a multilabel problem takes no `tasks`; if they share their labels, use `by`", "tasks")
        if statement.positive is not None and labels:
            if (positive := label_text(statement.positive, pl.String())) not in labels:
                raise SpecError(f"`positive` {positive!r} is not a label; {hint(positive, labels)}", "positive")
            labels = [positive]
        return replace(
            statement,
            truth=self._array("truth", statement.truth, labels),
            score=[self._array("score", given, labels) for given in several(statement.score)],
            prediction=[self._array("prediction", given, labels) for given in statement.prediction],
            labels=tuple(labels),
            lengths=tuple(column for packed in self._packed.values() for column in packed.odd_lengths),
        )

    def as_classes(self) -> Statement:
        """Return the statement with its one-hot truth and predictions as columns of labels."""
        statement, one_hot = self._statement, self._packed.keys() | self._by_pattern.keys()
        predictions = [
            self._label("prediction", given) if isinstance(given, str) and given in one_hot else given
            for given in statement.prediction
        ]
        truth = self._label("truth", statement.truth)
        return replace(statement, truth=truth, prediction=predictions, classes=self.all_labels or None)

    def _label(self, key: str, given: str) -> Column:
        column = self._array(key, given, self.all_labels)
        values = column.expr.arr
        single = (values.max() == 1) & (values.min() == 0) & (values.sum() == 1)
        label = pl.lit(pl.Series(self.all_labels, dtype=pl.String)).gather(values.arg_max())
        label = pl.when(single).then(label).when(values.max().is_not_null()).then(pl.lit(_NOT_ONE_HOT))
        return replace(column, dtype=pl.String(), expr=label, formula=f"the 1 in {column.formula}")

    def _array(self, key: str, given: Any, labels: list[str]) -> Column:
        if not isinstance(given, str) or not (given in self._packed or given in self._by_pattern):
            wanted = f"with multilabel `truth`, `{key}` takes a pattern or a column of lists"
            raise SpecError(f"{wanted}, not {given!r}", key)
        for_booleans = pl.Float64() if key == "score" else pl.Int8()
        if packed := self._packed.get(given):
            if packed.size and self.all_labels and packed.size != len(self.all_labels):
                raise DataError(
                    f"column {given!r} holds {packed.size} values a row, for {len(self.all_labels)} labels", key
                )
            name, array, common = given, packed.array, _common({packed.dtype.inner}, for_booleans)
            if labels != self.all_labels:
                array = pl.concat_arr(packed.element(self.all_labels.index(labels[0])).expr)
        else:
            find, by_label = Finder(self._schema), self._by_pattern[given]
            columns = [find.any(key, by_label.get(label) or given.replace(CLASS, label)) for label in labels]
            for column in columns:
                find.numbers(key, column.name)
            name = model_name(given) if key != "score" or len(several(self._statement.score)) > 1 else "score"
            common = _common({column.dtype for column in columns}, for_booleans)
            array = pl.concat_arr([column.expr.cast(common) for column in columns] or [None])
        dtype = pl.Array(common, len(labels))
        array = array.cast(dtype).fill_null(pl.lit([None] * len(labels), dtype))
        return Column(name or given, common, array, formula=f"{given} of {labels}", role=key)


def refuse_one_hot(truth: Column, source: Source) -> None:
    """Refuse a truth with exactly one label in every row. It may be multilabel or one-hot, and the metrics differ."""
    values = truth.expr.arr
    counts = pl.when(values.max().is_not_null()).then(values.sum().cast(pl.Float64)).drop_nans().drop_nulls()
    # The first rows settle it for nearly all multilabel data, which saves a pass over every label.
    for step in (lambda rows: rows.head(1000).select(counts.unique()), lambda rows: rows.select(counts.unique())):
        if (found := set(source.map(step).collect().to_series())) - {1}:
            return
    if found:
        fault = f"every row of {truth.name!r} has exactly one label, so it may be one-hot classes"
        raise DataError(f"{fault}; set `task` to 'classification' or 'multilabel'", "task")


def _common(types: set[Any], for_booleans: pl.DataType) -> pl.DataType:
    """Choose the one element type for an array that is made from columns of these types."""
    only: pl.DataType = next(iter(types), pl.Float64())
    if len(types) > 1 or not (only.is_integer() or only in (pl.Float32, pl.Boolean)):
        return pl.Float64()
    return for_booleans if only == pl.Boolean else only
