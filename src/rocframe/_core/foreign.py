"""Tables of pandas and Arrow as Polars frames. Only the columns that a call names are converted."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from rocframe._core.columns import CLASS, match_pattern
from rocframe.errors import DataError

_UNCONVERTIBLE = (
    OverflowError,
    NotImplementedError,
    ValueError,
    TypeError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)
"""How pyarrow and Polars refuse values that they have no type for."""


def as_frame(data: Any, arguments: Iterable[object] | None = None, ordered: Iterable[object] = ()) -> pl.DataFrame:
    """The columns that no argument names come as nulls, so that a message can still suggest them."""
    pandas = sys.modules.get("pandas")
    convert: Callable[[int], pl.Series]
    if pandas and isinstance(data, pandas.DataFrame):
        names, rated = [str(name) for name in data.columns], [name for name in ordered if isinstance(name, str)]
        convert = partial(_column_of_pandas, pandas, data, rated)
    elif hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__"):
        names, convert = list(data.column_names), lambda i: from_arrow(data.select([i]))
    elif hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    else:
        raise DataError(f"expected a Polars, pandas or Arrow table, not a {type(data).__name__}")

    wanted = set(names) if arguments is None else set(_named(arguments, names))
    columns: dict[str, pl.Series] = {}
    for i, name in enumerate(names):
        if name not in wanted:
            columns.setdefault(name, pl.repeat(None, len(data), eager=True))
        elif name in columns:
            raise DataError(f"there are {names.count(name)} columns named {name!r}; rename or remove one")
        else:
            columns[name] = convert(i)
    return pl.DataFrame(columns)


def _named(arguments: Iterable[object], names: list[str]) -> Iterator[str]:
    for argument in arguments:
        if isinstance(argument, pl.Expr):
            plain = not argument.meta.has_multiple_outputs() and argument.meta.root_names()
            yield from plain or names
        elif isinstance(argument, str):
            yield from match_pattern(argument, names, ()).values() if CLASS in argument else [argument]
        elif isinstance(argument, Iterable):
            yield from _named(argument.values() if isinstance(argument, Mapping) else argument, names)


def has_bare_offset(dtype: pl.DataType) -> bool:
    """Whether its time zone is such as +05:30, in which Polars can show no time."""
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))


def _native(convert: Callable[[], pl.Series]) -> pl.Series | None:
    """None where Polars has no type for the values, so that they must come as text."""
    try:
        column = convert()
    except _UNCONVERTIBLE:
        return None
    return None if has_bare_offset(column.dtype) else column


def from_arrow(table: Any) -> pl.Series:
    """The only column of an Arrow table."""
    if (column := _native(lambda: pl.DataFrame(table).to_series())) is not None:
        return column
    return pl.Series([None if value is None else str(value) for value in table.column(0).to_pylist()], dtype=pl.String)


def _column_of_pandas(pandas: Any, data: Any, rated: list[str], i: int) -> pl.Series:
    column = data.iloc[:, i]
    converted = _from_pandas(pandas, column)
    if str(data.columns[i]) in rated and getattr(column.dtype, "ordered", False) and not converted.dtype.is_numeric():
        return converted.cast(pl.String).cast(pl.Enum([str(label) for label in column.dtype.categories]))
    return converted


def _from_pandas(pandas: Any, column: Any) -> pl.Series:
    if isinstance(column.dtype, pandas.SparseDtype):
        column = column.sparse.to_dense()
    if getattr(column.dtype, "byteorder", "=") in ("<", ">"):
        column = column.astype(column.dtype.newbyteorder("="))
    held = column.dtype.categories.dtype if isinstance(column.dtype, pandas.CategoricalDtype) else column.dtype
    native = None
    if not isinstance(held, pandas.PeriodDtype | pandas.IntervalDtype) and not _holds_objects(pandas, column):
        if _has_pyarrow() or (column.dtype.kind in "biufM" and not pandas.api.types.is_extension_array_dtype(column)):
            native = _native(lambda: pl.Series(column))
        else:
            native = _native(lambda: _by_distinct_values(pandas, column, lambda value: value))
    return _by_distinct_values(pandas, column, str) if native is None else native


def _has_pyarrow() -> bool:
    """Without it, Polars takes only NumPy's plain types."""
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        return False
    return True


def _holds_objects(pandas: Any, column: Any) -> bool:
    """Whether its values are of several types, or of one that Polars lacks, such as UUID."""
    return column.dtype == object and pandas.api.types.infer_dtype(column) in (
        "mixed",
        "mixed-integer",
        "period",
        "interval",
    )


def _by_distinct_values(pandas: Any, column: Any, write: Callable[[Any], Any]) -> pl.Series:
    try:
        codes, distinct = pandas.factorize(column)
    except TypeError:
        # Lists and arrays cannot be hashed. They are refused by name wherever they are used.
        return pl.Series(column.tolist(), dtype=pl.Object)
    # The code of a missing value is -1.
    return pl.Series([*map(write, distinct.tolist()), None], strict=False).gather(codes)
