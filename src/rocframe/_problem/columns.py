"""The columns that a call names, found in its frame."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from rocframe._problem.nested import path_advice
from rocframe._problem.options import hint
from rocframe._problem.spelling import as_floats, as_text, is_of_pandas
from rocframe.errors import DataError, SpecError

IntoColumn = str | pl.Expr
CLASS, HORIZON = "{class}", "{horizon}"

FOR_ARRAYS = 'give arrays by name, as in rf.auc({"y": y_true, "p": y_score}, "y", "p")'

_FLOAT_DIGITS = 15


@dataclass(frozen=True)
class Column:
    name: str
    dtype: pl.DataType
    expr: pl.Expr = field(compare=False)
    formula: str = ""
    """Tells apart two expressions of one name."""
    role: str = field(default="", compare=False)
    """The keyword that named it."""
    words: str = field(default="", compare=False)
    """A description of the column, where its name does not say what it is."""
    was_whole: bool = field(default=False, compare=False)
    """Whether it held whole numbers before a cast."""
    ratings: tuple[str, ...] = ()
    """If it holds ordered ratings, their names. Its values are then their positions."""
    period: bool = field(default=False, compare=False)
    """Whether it holds dates, or is said to name periods of time."""
    keeps_gaps: bool = field(default=False, compare=False)
    """Whether NaN in it is a value, and so neither an error nor a reason to drop its row."""

    def cast(self, dtype: pl.DataType) -> "Column":
        return replace(self, dtype=dtype, expr=self.expr.cast(dtype), was_whole=self.is_whole)

    def as_floats(self) -> "Column":
        """Cast to floats, and check on reading that no two decimals become one float.

        Weights are never compared with each other, so they need no check.
        """
        floats, dtype = self.cast(pl.Float64()), self.dtype
        if not isinstance(dtype, pl.Decimal) or dtype.precision <= _FLOAT_DIGITS or self.role == "weight":
            return floats
        return replace(floats, expr=self.expr.map_batches(partial(as_floats, name=self.name), pl.Float64()))

    @property
    def is_whole(self) -> bool:
        return (
            self.was_whole or self.dtype.is_integer() or (isinstance(self.dtype, pl.Decimal) and not self.dtype.scale)
        )

    def is_missing(self, value: pl.Expr) -> pl.Expr:
        return value.is_nan().fill_null(True) if self.dtype.is_float() and not self.keeps_gaps else value.is_null()


@dataclass(frozen=True)
class Alias:
    """A column of periods, which may go by another name in results. Unlike an expression, it can be compared."""

    column: str
    name: str
    words: str


def is_packed(dtype: pl.DataType | None) -> bool:
    return isinstance(dtype, pl.List | pl.Array)


class Finder:
    """Looks up names and expressions, and checks their types."""

    def __init__(self, schema: pl.Schema) -> None:
        self.schema = schema
        self._position = {name: i for i, name in enumerate(schema)}

    def any(self, key: str, given: IntoColumn | Alias | Column) -> Column:
        if isinstance(given, Column):
            column = given
        elif isinstance(given, Alias):
            column = replace(self.any(key, given.column), name=given.name, formula=given.column, words=given.words)
        elif isinstance(given, pl.Expr):
            column = self._expression(key, given)
        elif not isinstance(given, str):
            found = f"`{key}` takes a column's name or a Polars expression, not a {type(given).__name__}"
            raise SpecError(
                f"{found}; {FOR_ARRAYS}" if hasattr(given, "__float__") or hasattr(given, "__len__") else found, key
            )
        elif given in self.schema:
            # By position, since `pl.col` reads names such as "*" and "^a$" as patterns.
            column = Column(given, self.schema[given], pl.nth(self._position[given]))
        else:
            raise DataError(f"no column {given!r} for `{key}`; {hint(given, self.schema)}", key)
        if is_of_pandas(column.dtype):
            text = column.expr.map_batches(as_text, pl.String(), is_elementwise=True)
            column = replace(column, dtype=pl.String(), expr=text)
        if column.dtype.is_nested() or column.dtype == pl.Object:
            advice = f"; {path_advice(column.name)}" if column.dtype in (pl.Struct, pl.Map) else ""
            raise DataError(f"column {column.name!r} is {column.dtype}, but `{key}` takes plain values{advice}", key)
        return replace(column, role=key, period=isinstance(given, Alias) or column.dtype in (pl.Date, pl.Datetime))

    def numbers(self, key: str, given: IntoColumn) -> Column:
        column = self.any(key, given)
        if column.dtype in (pl.Boolean, pl.Null, pl.Decimal):
            return column.as_floats()
        if column.dtype in (pl.Int128, pl.UInt128):
            raise DataError(f"column {column.name!r} is {column.dtype}; cast it to 64 bits", key)
        if not column.dtype.is_numeric():
            raise DataError(f"column {column.name!r} is {column.dtype}, but `{key}` takes numbers", key)
        return column

    def scores(self, key: str, given: IntoColumn) -> Column:
        """Find a column of scores, which may hold numbers or ordered ratings."""
        column = self.any(key, given)
        if isinstance(column.dtype, pl.Enum):
            positions = column.expr.to_physical().cast(pl.UInt32)
            return replace(column, dtype=pl.UInt32(), expr=positions, ratings=tuple(column.dtype.categories))
        if column.dtype in (pl.String, pl.Categorical):
            order = "for ordered ratings, cast it to an Enum, or in a spec list its `ratings`"
            raise DataError(f"column {column.name!r} is {column.dtype}, but `{key}` takes numbers; {order}", key)
        return self.numbers(key, given)

    def condition(self, key: str, given: IntoColumn) -> Column:
        if (column := self.any(key, given)).dtype != pl.Boolean:
            example = 'such as pl.col("split") == "train"'
            raise DataError(f"column {column.name!r} is {column.dtype}, but `{key}` takes a condition, {example}", key)
        return column

    def labels(self, key: str, given: IntoColumn) -> Column:
        column = self.any(key, given)
        if column.dtype == pl.Decimal:
            return column.as_floats()
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.String, pl.Enum, pl.Categorical):
            return column
        if column.dtype in (pl.Duration, pl.Binary):
            raise DataError(f"column {column.name!r} is {column.dtype}, but `{key}` takes labels", key)
        return column.cast(pl.String())

    def _expression(self, key: str, expr: pl.Expr) -> Column:
        try:
            schema = pl.LazyFrame(schema=self.schema).select(expr).collect_schema()
        except pl.exceptions.PolarsError as error:
            raise DataError(f"`{key}`: {str(error).splitlines()[0]}", key) from error
        if len(schema) != 1:
            raise SpecError(f"an expression in `{key}` must give one column, not {len(schema)}", key)
        return Column(schema.names()[0], schema.dtypes()[0], expr, "" if expr.meta.is_column() else str(expr))


def at_horizon(pattern: str, horizon: float) -> str:
    """Fill the horizon into a pattern such as `risk_{horizon}`, to give a column's name."""
    return pattern.replace(HORIZON, repr(float(horizon)).removesuffix(".0"))


def match_pattern(pattern: str, names: Iterable[str], taken: Collection[str], any_case: bool = False) -> dict[str, str]:
    """Find the names that fit a pattern such as `p_{class}`, and return them by the label that each holds."""
    before, _, after = pattern.partition(CLASS)
    regex = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.DOTALL | (re.IGNORECASE if any_case else 0))
    return {found[1]: name for name in names if name not in taken and (found := regex.fullmatch(name))}
