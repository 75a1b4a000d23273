"""Class labels: their text in results, how they meet a column of any type, and their order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import polars as pl

Label = str | int | float | bool

NO_PREDICTION = "Unclassified"
"""KEEL's word for a row that the model did not classify. It counts as wrong."""
NO_GUESS = 2**16
"""The code of `NO_PREDICTION`, which is past the code of any class."""


DECLARED = "\0classes"
"""The column in which the rows of several tasks carry the classes that their file declares, a line each."""
ORDER = "\0order"
"""The column in which such rows carry the order of their file's columns. A pattern finds classes in that order."""
MAX_CLASSES = 5_000

_BOOLEANS = {"true": True, "false": False}


def _number(text: str) -> int | float | None:
    if text.lower() in _BOOLEANS:
        return int(_BOOLEANS[text.lower()])
    if "_" not in text:
        with suppress(ValueError):
            return int(text)
        with suppress(ValueError):
            return int(value) if (value := float(text)).is_integer() else value
    return None


def label_text(label: object, dtype: pl.DataType) -> str:
    """Return the one spelling that a label has among the values of a column of this type."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    text = str(label).lower() if isinstance(label, bool) else str(label)
    number = _number(text)
    if dtype == pl.Boolean and number in (0, 1):
        return "true" if number else "false"
    return str(number) if dtype.is_numeric() and number is not None else text


def can_be(label: str, dtype: pl.DataType) -> bool:
    """Whether a column of this type could hold the label. Numbers and Booleans are never words."""
    return _number(label) is not None or not (dtype.is_numeric() or dtype == pl.Boolean)


@lru_cache(maxsize=4 * MAX_CLASSES)
def _native(label: str, dtype: pl.DataType) -> Label | None:
    """Convert a label to a value of the column's type, or return None if no such value exists."""
    if dtype == pl.Boolean:
        return _BOOLEANS.get(label)
    if isinstance(dtype, pl.Enum):
        return label if label in dtype.categories else None
    if not dtype.is_numeric():
        return label
    number = _number(label)
    if number is None or (dtype.is_integer() and isinstance(number, float)):
        return None
    fitted: Label | None = pl.Series([number], dtype=dtype, strict=False).item()
    return fitted


def is_label(column: pl.Expr, dtype: pl.DataType, label: str) -> pl.Expr:
    value = _native(label, dtype)
    if value is None:
        return column.is_null() & column.is_not_null()
    return column if value is True else column == pl.lit(value, dtype if dtype.is_numeric() else None)


def label_texts(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Spell a column's values as `label_text` does."""
    if not dtype.is_float():
        return column.cast(pl.String)
    whole = pl.when(column % 1 == 0).then(column.cast(pl.Int64, strict=False))
    return whole.cast(pl.String).fill_null(column.fill_nan(None).cast(pl.String))


def label_code(column: pl.Expr, dtype: pl.DataType, labels: Sequence[str], other: int) -> pl.Expr:
    """Code each row by its label's position in `labels`, or as `other` if the label is not there."""
    if len(labels) <= 4:
        codes = [pl.when(is_label(column, dtype, label)).then(i) for i, label in enumerate(labels)]
        return pl.coalesce(*codes, other).cast(pl.UInt32)
    pairs = {value: i for i, label in enumerate(labels) if (value := _native(label, dtype)) is not None}
    if dtype.is_integer() and list(pairs) == list(range(len(labels))):
        # Classes that are numbered from 0 are their own codes.
        is_known = column.is_between(0, len(labels) - 1)
        return pl.when(is_known).then(column.cast(pl.UInt32, wrap_numerical=True)).otherwise(other)
    if not dtype.is_numeric() and dtype != pl.Boolean:
        column, dtype = column.cast(pl.String), pl.String()
    old = pl.Series(list(pairs), dtype=dtype)
    return column.replace_strict(old, list(pairs.values()), default=other, return_dtype=pl.UInt32)


def opposite(positive: str) -> str:
    """Name the negative class, for data in which no row shows it."""
    return {"true": "false", "false": "true", "1": "0"}.get(positive, f"not {positive}")


def are_alike(first: str | None, second: str | None) -> bool:
    """Tell whether two texts differ at most in their `likeness` and in leading zeros, as parts of paths may."""
    return likeness(first or "").lstrip("0") == likeness(second or "").lstrip("0")


def likeness(label: str) -> str:
    """Reduce a label to a form that is equal for labels that a reader would take for the same."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", label).casefold().strip())


def natural_order(column: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
    """Return sort keys that put numbers and intervals such as (0.5, 2] in order of size, and fold 2 before fold 10."""
    if dtype not in (pl.String, pl.Categorical):
        return [column]
    text = column.cast(pl.String)
    padded = text.str.replace_all("([0-9]+)", "0" * 20 + "${1}").str.replace_all("0*([0-9]{20})", "${1}")
    number = pl.coalesce(text.str.extract(r"^[(\[]([^,]+), ?[^,]+[)\]]$"), text).cast(pl.Float64, strict=False)
    return [number, padded, text]


def naturally_sorted(labels: Iterable[str]) -> list[str]:
    return list(_in_natural_order(tuple(sorted(labels))))


@lru_cache(maxsize=16)
def _in_natural_order(labels: tuple[str, ...]) -> tuple[str, ...]:
    """The same few labels are sorted in every call of a training loop, and a sort starts a plan."""
    frame = pl.DataFrame({"label": labels}, schema={"label": pl.String})
    return tuple(frame.sort(natural_order(pl.col("label"), pl.String()), nulls_last=True)["label"])
