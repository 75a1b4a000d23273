"""Values of any type as text: one spelling for each, whatever format or library held it."""

import json
import uuid

import polars as pl

from rocframe._problem.labels import ABSENT
from rocframe.errors import DataError

_CLOCK = r"\d\d:\d\d"
_MOMENT = rf"^(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?$"
_TIDIER = [
    (r"(\d)T(\d)", "${1} ${2}"),
    (r" ?(?:Z|UTC)$", "+00:00"),
    (rf"({_CLOCK}[:.0-9]*) ?([-+]\d\d):?(\d\d)$", "${1}${2}:${3}"),
    (rf"({_CLOCK}[:.0-9]*) ?([-+]\d\d)$", "${1}${2}:00"),
    (rf"(^| )({_CLOCK})($|[-+])", "${1}${2}:00${3}"),
    (r"\.0+($|[-+])", "${1}"),
    (r"(\.\d*[1-9])0+($|[-+])", "${1}${2}"),
    (r" 00:00:00$", ""),
]


def tidy_moments(texts: pl.Series) -> pl.Series:
    """One spelling for each ISO date and time, whatever its precision. Midnight is the date alone."""
    moments = texts.str.contains(_MOMENT)
    if not moments.any():
        return texts
    tidy = pl.first()
    for pattern, replacement in _TIDIER:
        tidy = tidy.str.replace(pattern, replacement)
    return texts.to_frame().select(pl.when(moments).then(tidy).otherwise(pl.first())).to_series()


def may_hold_thousands(texts: pl.Series) -> bool:
    """Whether every mark in them could group thousands: commas as in 1,200, or points as in 1.200 beside 900."""
    marked = texts.filter(texts.str.contains("[.,]"))
    if marked.is_empty() or not marked.str.contains(r"^-?[1-9]\d{0,2}([.,]\d{3})+$").all():
        return False
    return marked.str.contains(",").any() or texts.str.contains(r"^-?\d{2,3}$").any()


def as_ordered(values: pl.Series) -> pl.Series | None:
    """The numbers or dates that the values are, or spell as a text file does. A code such as 007 is neither."""
    if values.dtype.is_numeric() or values.dtype in (pl.Date, pl.Datetime):
        return values
    if values.dtype != pl.String or values.str.contains(r"^0\d\d").any():
        return None
    if may_hold_thousands(values):
        return None
    absent = values.str.to_lowercase().is_in(ABSENT).fill_null(True)
    numbers = values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
    if (numbers.is_not_null() | absent).all():
        return numbers
    days = tidy_moments(values).str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace(r"[-+]\d\d:\d\d$", "")
    dates = days.str.replace(r"^(.{10})$", "${1} 00:00:00").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return dates if (dates.is_not_null() | absent).all() else None


def is_of_pandas(dtype: pl.DataType) -> bool:
    """Whether it is a period or an interval, which Polars would show as the numbers that store it."""
    return isinstance(dtype, pl.Extension) and dtype.ext_name() in ("pandas.period", "pandas.interval")


def is_opaque(dtype: pl.DataType) -> bool:
    """Whether a text file has no way of its own to hold it."""
    return dtype in (pl.Binary, pl.Duration) or isinstance(dtype, pl.Extension)


def as_text(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if isinstance(dtype, pl.Extension):
        stored = values.ext.storage()
        if not is_of_pandas(dtype):
            return as_text(stored)
        distinct = stored.drop_nulls().unique()
        texts = _pandas_text(dtype, distinct)
    elif dtype in (pl.Binary, pl.Duration):
        stored, distinct = values, values.drop_nulls().unique()
        texts = [bytes_text(value) if isinstance(value, bytes) else str(value) for value in distinct]
    elif dtype in (pl.Datetime, pl.Time):
        stored, distinct = values, values.drop_nulls().unique()
        texts = tidy_moments(distinct.dt.to_string("iso")).to_list()
    else:
        return values.cast(pl.String)
    spelled = pl.DataFrame({"value": distinct, "text": pl.Series(texts, dtype=pl.String)})
    return stored.to_frame("value").join(spelled, "value", "left", maintain_order="left")["text"].alias(values.name)


def as_floats(decimals: pl.Series, name: str) -> pl.Series:
    """Rounding to a float is harmless, unless it makes two values equal."""
    floats = decimals.cast(pl.Float64)
    if floats.n_unique() < decimals.n_unique():
        distinct = decimals.unique().sort()
        low, high = distinct.filter(distinct.cast(pl.Float64).is_duplicated())[:2]
        advice = "round them, or give them as 64-bit integers"
        raise DataError(f"column {name!r} has decimals too long for a float to tell {low} from {high}; {advice}")
    return floats


def bytes_text(value: bytes) -> str:
    """Parquet's UUID comes as its 16 bytes."""
    text = value.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text:
        return text
    return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()


def _pandas_text(dtype: pl.Extension, distinct: pl.Series) -> list[str]:
    facts = json.loads(dtype.ext_metadata() or "{}")
    if dtype.ext_name() == "pandas.interval":
        opening = "[" if facts["closed"] in ("left", "both") else "("
        closing = "]" if facts["closed"] in ("right", "both") else ")"
        return [f"{opening}{ends['left']}, {ends['right']}{closing}" for ends in distinct]
    try:
        import pandas as pd
    except ImportError as error:
        raise DataError(f"column {distinct.name!r} holds pandas' periods; install pandas to read it") from error
    return [str(pd.Period(ordinal=ordinal, freq=facts["freq"])) for ordinal in distinct]
