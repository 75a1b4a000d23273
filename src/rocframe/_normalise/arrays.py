"""List and Array columns, which hold a value for each class or label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._problem.columns import CLASS, Finder
from rocframe._problem.labels import MAX_CLASSES, label_text
from rocframe._problem.options import counted, distinct, several
from rocframe.errors import DataError, SpecError


def is_packed(dtype: pl.DataType | None) -> bool:
    return isinstance(dtype, pl.List | pl.Array)


def is_multilabel(truth: object, schema: pl.Schema) -> bool:
    return isinstance(truth, str) and (is_packed(schema[truth]) if truth in schema else CLASS in truth)


def first_length(source: Source, name: str) -> int:
    column = pl.nth(source.schema.names().index(name))
    lengths = source.map(lambda rows: rows.select(column.list.len()).drop_nulls().head(1)).collect().to_series()
    return int(lengths[0]) if len(lengths) else 2


@dataclass(frozen=True)
class Packing:
    """The packed columns that a call names."""

    schema: pl.Schema
    truth: Any
    score: Any
    prediction: Any
    classes: list[Any]

    @property
    def names(self) -> list[str]:
        given = [self.truth, *several(self.score), *several(self.prediction)]
        return list(dict.fromkeys(name for name in given if isinstance(name, str) and is_packed(self.schema.get(name))))

    @property
    def unmeasured(self) -> bool:
        """Whether only the rows can tell how many classes there are."""
        return self._count is None

    @property
    def _count(self) -> int | None:
        dtypes = [self.schema[name] for name in self.names]
        return len(self.classes) or next((dtype.size for dtype in dtypes if isinstance(dtype, pl.Array)), None)

    def unpacked(self, length: Callable[[str], int], truth: pl.DataType | None = None) -> tuple[Step, Any]:
        """The step to arrays of one length, or to a column for each class; and the `score` that then names them.

        `length` gives that of a column's lists, and `truth` the type of the labels if the schema does not.
        """
        arrays = {name: self._array(name, length) for name in self.names}
        columns, score = {name: array for name, (array, _) in arrays.items()}, self.score
        if not is_multilabel(self.truth, self.schema):
            if plain := [name for name in several(self.score) if not isinstance(name, str) or name not in arrays]:
                raise SpecError(f"`score` mixes a column of lists with {str(plain[0])!r}, which is none", "score")
            score = {name: self._by_class(name, size, truth) for name, (_, size) in arrays.items()}
            flat = {
                column: pl.col(f"\0{name}").arr.get(i)
                for name, own in score.items()
                for i, column in enumerate(own.values())
            }
            held = {f"\0{name}": array for name, array in columns.items()}
            return lambda rows: rows.with_columns(**held).with_columns(**flat).drop(*held), score
        return lambda rows: rows.with_columns(**columns), score

    def _array(self, name: str, length: Callable[[str], int]) -> tuple[pl.Expr, int]:
        column, dtype = pl.nth(self.schema.names().index(name)), self.schema[name]
        assert isinstance(dtype, pl.List | pl.Array)
        inner = dtype.inner
        if not (inner.is_numeric() or inner in (pl.Boolean, pl.Null)):
            raise DataError(f"column {name!r} is {dtype}, but it must hold a number for each class")
        if isinstance(dtype, pl.Array):
            size = dtype.size
        else:
            size = self._count or length(name)
            checked = partial(_of_one_length, name=name, size=size)
            column = column.map_batches(checked, pl.Array(inner, size), is_elementwise=True)
        if self.classes and size != (listed := len(self.classes)):
            raise DataError(
                f"column {name!r} holds {counted(size, 'value')} a row, but `classes` has {listed}", "classes"
            )
        if not 2 <= size <= MAX_CLASSES:
            raise DataError(f"column {name!r} holds {counted(size, 'value')} a row, not 2 to {MAX_CLASSES:,}")
        return column, size

    def _by_class(self, name: str, size: int, truth: pl.DataType | None) -> dict[str, str]:
        if name not in several(self.score):
            raise DataError(
                f"column {name!r} holds lists, which only multilabel `truth` can be predicted by", "prediction"
            )
        truth = truth or Finder(self.schema).labels("truth", self.truth).dtype
        if not (self.classes or truth.is_numeric() or truth == pl.Boolean):
            advice = "list them in `classes`, as in classes=model.classes_"
            raise DataError(
                f"the labels are text, so nothing tells which value of {name!r} is whose; {advice}", "classes"
            )
        labels = [label_text(label, truth) for label in self.classes or range(size)]
        distinct("classes", labels)
        return {label: f"{name}[{i}]" for i, label in enumerate(labels)}


def _of_one_length(lists: pl.Series, name: str, size: int) -> pl.Series:
    lengths = lists.list.len()
    if len(odd := lengths.filter(lengths != size)):
        raise DataError(f"column {name!r} has a row of {counted(odd[0], 'value')}, where {size} are expected")
    return lists.list.to_array(size)
