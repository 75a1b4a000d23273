"""pandas, Arrow and mappings of arrays as Polars frames. Only the columns that a call names are converted."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from rocframe._problem.columns import CLASS, FOR_ARRAYS, HORIZON, match_pattern
from rocframe._problem.options import listing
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


_LENIENCE = ("POLARS_IMPORT_INTERVAL_AS_STRUCT", "POLARS_IGNORE_TIMEZONE_PARSE_ERROR")


def allow_all_types() -> None:
    """Tell Polars to accept INTERVAL columns and time zones such as +05:30.

    Otherwise it panics at a table that has one, even in a column that is not read.
    """
    if unset := [name for name in _LENIENCE if name not in os.environ]:
        os.environ.update(dict.fromkeys(unset, "1"))
        pl.Config.reload_env_vars()


def as_frame(data: Any, arguments: Iterable[object] | None = None, ordered: Iterable[object] = ()) -> pl.DataFrame:
    """Convert a pandas or Arrow table, or a mapping of arrays, to a Polars frame.

    The columns that no argument names are filled with nulls, so that a message can still suggest their names.
    """
    pandas = sys.modules.get("pandas")
    convert: Callable[[int], pl.Series]
    if pandas and isinstance(data, pandas.DataFrame):
        names, rated = [str(name) for name in data.columns], [name for name in ordered if isinstance(name, str)]
        convert = partial(_column_of_pandas, pandas, data, rated)
    elif isinstance(data, Mapping):
        arrays = {str(name): values for name, values in data.items()}
        names, rated = list(arrays), [name for name in ordered if isinstance(name, str)]
        convert = lambda i: from_array(names[i], arrays[names[i]], names[i] in rated)  # noqa: E731
    elif hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__"):
        names, convert = list(data.column_names), lambda i: from_arrow(data.select([i]))
    elif hasattr(data, "__arrow_c_stream__"):
        allow_all_types()
        return pl.DataFrame(data)
    else:
        raise DataError(f"expected a Polars, pandas or Arrow table, not a {type(data).__name__}; {FOR_ARRAYS}")

    wanted = set(names) if arguments is None else set(_named(arguments, names))
    columns: dict[str, pl.Series] = {}
    for i, name in enumerate(names):
        if name in columns:
            raise DataError(f"there are {names.count(name)} columns named {name!r}; rename or remove one")
        if name in wanted:
            columns[name] = convert(i)
    if len(heights := {len(column) for column in columns.values()}) > 1:
        lengths = listing(f"{name} has {len(column):,}" for name, column in columns.items())
        raise DataError(f"the arrays differ in their number of rows: {lengths}")
    nulls = pl.repeat(None, max(heights, default=0), eager=True)
    return pl.DataFrame({name: columns.get(name, nulls) for name in names})


def from_array(name: str, values: Any, rated: bool = False) -> pl.Series:
    """Convert an array to a column, matching rows by position.

    Two dimensions make an Array column, unless each row has only one value.
    """
    import numpy as np

    if isinstance(values, pl.Series):
        return values
    if (pandas := sys.modules.get("pandas")) and isinstance(values, pandas.Series | pandas.Index | pandas.Categorical):
        return _column_of_pandas(pandas, pandas.DataFrame({name: values}), [name] if rated else [], 0)
    try:
        if hasattr(values, "__arrow_c_array__") or (
            hasattr(values, "__arrow_c_stream__") and not hasattr(values, "columns")
        ):
            # Through NumPy, the nulls of a dictionary would take its last label.
            return pl.Series(values)
        if str(getattr(values, "dtype", "")) == "torch.bfloat16":
            values = values.float()
        if isinstance(values, list | tuple | range) and not any(hasattr(value, "shape") for value in values[:1]):
            # NumPy would turn a gap or a number among words into a word.
            return _from_objects(values)
        array = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
        if array.ndim not in (1, 2):
            raise ValueError(f"it has {array.ndim} dimensions, and not one or two")
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.dtype.kind in "OT":
            return _from_objects(array.tolist())
        column = pl.Series(np.ascontiguousarray(array, _held_as(array.dtype)))
        if np.ma.is_masked(values):
            raise ValueError("it is masked; fill its gaps with NaN")
        return column
    except (*_UNCONVERTIBLE, RuntimeError) as error:
        raise DataError(f"{name!r} cannot be a column: {str(error).splitlines()[0]}") from error


def _held_as(dtype: Any) -> Any:
    """Return the nearest NumPy type that Polars can hold."""
    if dtype.kind in "mM":
        return dtype if dtype.name.endswith(("[D]", "[ms]", "[ns]")) else f"{dtype.kind}8[us]"
    return "float32" if dtype.name in ("float16", "bfloat16") else dtype.type


def _from_objects(values: Iterable[Any]) -> pl.Series:
    """Convert Python objects to a column. NaN among words is a gap, and whole numbers among fractions are floats."""
    plain = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    if any(isinstance(value, list | tuple) for value in plain):
        return pl.Series(plain, dtype=pl.List(pl.Float64))
    plain = [None if isinstance(value, float) and value != value else value for value in plain]
    return pl.Series(plain, dtype=pl.Float64 if any(isinstance(value, float) for value in plain) else None)


def _named(arguments: Iterable[object], names: list[str]) -> Iterator[str]:
    for argument in arguments:
        if isinstance(argument, pl.Expr):
            plain = not argument.meta.has_multiple_outputs() and argument.meta.root_names()
            yield from plain or names
        elif isinstance(argument, str):
            pattern = argument.replace(HORIZON, CLASS)
            yield from match_pattern(pattern, names, ()).values() if CLASS in pattern else [argument]
            yield from (name for name in names if argument not in names and argument.startswith(f"{name}."))
        elif isinstance(argument, Iterable):
            yield from _named(argument, names) if isinstance(argument, Mapping) else ()
            yield from _named(argument.values() if isinstance(argument, Mapping) else argument, names)


def has_bare_offset(dtype: pl.DataType) -> bool:
    """Whether a type's time zone is an offset such as +05:30, in which Polars can show no time."""
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))


def _native(convert: Callable[[], pl.Series]) -> pl.Series | None:
    """Run a conversion, or return None if Polars has no type for the values, which must then come as text."""
    try:
        column = convert()
    except _UNCONVERTIBLE:
        return None
    return None if has_bare_offset(column.dtype) else column


def from_arrow(table: Any) -> pl.Series:
    """Convert the only column of an Arrow table."""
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
    """Whether pyarrow is installed. Without it, Polars takes only NumPy's plain types from pandas."""
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        return False
    return True


def _holds_objects(pandas: Any, column: Any) -> bool:
    """Whether a column's values are of several types, or of a type that Polars lacks, such as UUID."""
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
