"""The columns of a multilabel problem. Each becomes one array, with a value for each label."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from rocframe._normalise.arrays import is_multilabel
from rocframe._problem.columns import CLASS, Column, Finder, match_pattern, model_name
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multilabel
from rocframe._problem.labels import MAX_CLASSES, label_text
from rocframe._problem.options import distinct, hint, listing, several
from rocframe.errors import DataError, SpecError

_OTHER_ROLES = ("by", "folds", "weight", "frequency", "cluster", "between", "pair_on")


@dataclass(frozen=True)
class Labels:
    schema: pl.Schema
    every: list[str]
    """The labels, in the order in which an array has them."""
    positive: str | None
    by_pattern: dict[str, dict[str, str]]
    """For each pattern, its column by label."""
    several_scores: bool

    @staticmethod
    def of(schema: pl.Schema, keywords: Keywords) -> "Labels | None":
        if not is_multilabel(truth := keywords.peek("truth"), schema):
            return None
        if several(keywords.peek("tasks")):
            raise SpecError("a multilabel problem takes no `tasks`; if they share their labels, use `by`", "tasks")
        scores = several(keywords.peek("score"))
        given = [truth, *scores, *several(keywords.peek("prediction"))]
        patterns = [one for one in given if isinstance(one, str) and CLASS in one]
        taken = {one for key in _OTHER_ROLES for one in several(keywords.peek(key)) if isinstance(one, str)}
        by_pattern: dict[str, dict[str, str]] = {}
        # `y_{class}` fits the columns of `y_pred_{class}` too.
        for pattern in sorted(dict.fromkeys(patterns), key=len, reverse=True):
            by_pattern[pattern] = match_pattern(pattern, schema, taken)
            taken |= set(by_pattern[pattern].values())
        dtype = schema.get(truth)
        found = list(map(str, range(dtype.size))) if isinstance(dtype, pl.Array) else list(by_pattern[truth])
        every = [label_text(label, pl.String()) for label in several(keywords.take("classes"))] or found
        distinct("classes", every)
        if not 2 <= len(every) <= MAX_CLASSES:
            raise DataError(
                f"`truth` needs a column for each of 2 to {MAX_CLASSES:,} labels: there are {listing(schema)}"
            )
        positive = None if keywords.take("positive") is None else label_text(keywords.peek("positive"), pl.String())
        if positive not in (None, *every):
            raise SpecError(f"`positive` {positive!r} is not a label; {hint(positive, every)}", "positive")
        return Labels(schema, every, positive, by_pattern, len(scores) > 1)

    @property
    def task(self) -> Multilabel:
        labels = tuple(self.every if self.positive is None else [self.positive])
        return Multilabel(positive="1", inferred=True, labels=labels, averaged=self.positive is None)

    def scores(self, given: Any) -> Column:
        return self._array("score", given, pl.Float64())

    def outcomes(self, key: str, given: Any) -> Column:
        return self._array(key, given, pl.Int8())

    def _array(self, key: str, given: Any, for_booleans: pl.DataType) -> Column:
        dtype = self.schema.get(given) if isinstance(given, str) else None
        if isinstance(dtype, pl.Array):
            if dtype.size != len(self.every):
                raise DataError(f"column {given!r} holds {dtype.size} values a row, for {len(self.every)} labels", key)
            name, array, types = given, pl.nth(self.schema.names().index(given)), {dtype.inner}
            if self.positive is not None:
                array = pl.concat_arr(array.arr.get(self.every.index(self.positive)))
        elif isinstance(given, str) and given in self.by_pattern:
            find, own = Finder(self.schema), self.by_pattern[given]
            columns = [find.any(key, own.get(label) or given.replace(CLASS, label)) for label in self.task.labels]
            for column in columns:
                find.numbers(key, column.name)
            name = model_name(given) if key != "score" or self.several_scores else "score"
            types = {column.dtype for column in columns}
            array = pl.concat_arr(column.expr.cast(_common(types, for_booleans)) for column in columns)
        else:
            raise SpecError(
                f"with multilabel `truth`, `{key}` takes a pattern or a column of lists, not {given!r}", key
            )
        common, size = _common(types, for_booleans), len(self.task.labels)
        array = array.cast(pl.Array(common, size)).fill_null(pl.lit([None] * size, pl.Array(common, size)))
        return Column(name or given, common, array, formula=f"{given} of {self.task.labels}", role=key)


def _common(types: set[Any], for_booleans: pl.DataType) -> pl.DataType:
    only: pl.DataType = next(iter(types))
    if len(types) > 1 or not (only.is_integer() or only in (pl.Float32, pl.Boolean)):
        return pl.Float64()
    return for_booleans if only == pl.Boolean else only
