"""List and Array columns, which hold a value for each class or label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._engine.source import Source
from rocframe._problem.columns import Column
from rocframe._problem.labels import MAX_CLASSES
from rocframe._problem.options import counted
from rocframe.errors import DataError


def first_length(source: Source, name: str) -> int:
    """Read the length of the first list in a column. A column without any list counts as having length 2."""
    column = source.column(name)
    lengths = source.map(lambda rows: rows.select(column.list.len()).drop_nulls().head(1)).collect().to_series()
    return int(lengths[0]) if len(lengths) else 2


@dataclass(frozen=True)
class Packed:
    """A List or Array column with a value for each class or label."""

    name: str
    dtype: pl.List | pl.Array
    expr: pl.Expr
    size: int
    """The number of values in a row. It is 0 where only the rows can tell, and they have not been read."""

    @staticmethod
    def find(schema: pl.Schema, name: str, classes: Sequence[object], lengths: Mapping[str, int]) -> "Packed":
        """Find and check the column. Once rows are read, `lengths` has the length of each List column's first list."""
        dtype = schema[name]
        assert isinstance(dtype, pl.List | pl.Array)
        if not (dtype.inner.is_numeric() or dtype.inner in (pl.Boolean, pl.Null)):
            raise DataError(f"column {name!r} is {dtype}, but it must hold a number for each class")
        size = dtype.size if isinstance(dtype, pl.Array) else len(classes) or lengths.get(name)
        if size is not None:
            holds = f"column {name!r} holds {counted(size, 'value')} a row"
            if classes and size != len(classes):
                raise DataError(f"{holds}, but `classes` has {len(classes)}", "classes")
            if not 2 <= size <= MAX_CLASSES:
                raise DataError(f"{holds}, not 2 to {MAX_CLASSES:,}")
        return Packed(name, dtype, pl.nth(schema.names().index(name)), size or 0)

    def element(self, i: int) -> Column:
        value = self.expr.arr.get(i) if self.dtype == pl.Array else self.expr.list.get(i, null_on_oob=True)
        return Column(f"{self.name}[{i}]", self.dtype.inner, value, f"element {i}")  # type: ignore[arg-type]

    @property
    def array(self) -> pl.Expr:
        """The column as an Array. A list of another length becomes null, and the check of `odd_lengths` refuses it."""
        if self.dtype == pl.Array:
            return self.expr
        return pl.when(self.expr.list.len() == self.size).then(self.expr).list.to_array(self.size)

    @property
    def odd_lengths(self) -> tuple[Column, ...]:
        """For the audit, a column with the length of each list whose length is wrong. An Array needs none."""
        if self.dtype == pl.Array:
            return ()
        odd = pl.when(self.expr.list.len() != self.size).then(self.expr.list.len().cast(pl.UInt32))
        return (Column(self.name, pl.UInt32(), odd, "length", role="length", words=str(self.size)),)
