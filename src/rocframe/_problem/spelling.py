"""How values are spelt as text: gaps, numbers with either decimal mark, Booleans, dates and opaque types."""

import json
import re
import uuid
from typing import Literal

import polars as pl

from rocframe.errors import DataError

Decimal = Literal[".", ","]

ABSENT = ["na", "n/a", "#n/a", "#na", "nan", "-nan", "null", "none", "<na>", "\\n"]
"""In lower case, the usual spellings of a missing value."""
MISSING = [*ABSENT, "", ".", "?", "-", "--", "—", "–"]
"""In lower case, what stands for a missing number."""
BOOLEANS = {"true": "1", "false": "0"}

OTHER_MARK = {".": ",", ",": "."}
WITH_MARK = {mark: rf"^[-+]?\d*[{mark}]\d+(e[-+]?\d+)?$" for mark in OTHER_MARK}
THOUSANDS = {mark: rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in OTHER_MARK}
"""A number such as 1,200, whose one mark may stand for decimals or for thousands."""
PADDED, BARE = r"^[-+]?[1-9]\d{0,2}[.,]\d\d0$", r"^[-+]?\d+$"
LIKE_A_FRACTION = r"\s*[-+−]?[\d.,]*[.,]\d+([eE][-+]?\d+)?\s*"
LIKE_A_PROBABILITY = r"0?[.,]\d+|[01]([.,]0*)?"
_GROUPED = {mark: rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?$" for mark, other in OTHER_MARK.items()}
_WHOLE = r"^(-?(?:0|[1-9][0-9]{0,14}))(?:[.,]0+)?$"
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


def tidied(values: pl.Series) -> pl.Series:
    """Convert values to text without padding and in one Unicode form. Empty text becomes null."""
    return as_text(values).str.strip_chars().str.normalize("NFC").replace("", None)


def is_absent(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(ABSENT)


def blanked(texts: pl.Series, where: pl.Series) -> pl.Series:
    return texts.zip_with(~where, pl.Series([None], dtype=pl.String))


def is_number(text: str) -> bool:
    """Whether a column of numbers could hold the text, with either decimal mark."""
    pattern = r"[-+−]?([.,0-9]*\d[.,]?(e[-+]?\d+)?|inf(inity)?)|true|false"
    return re.fullmatch(pattern, text.strip().lower()) is not None


def as_numbers(texts: pl.Series, mark: Decimal | None = None, *, grouped: bool = False) -> pl.Series:
    """Read numbers with this decimal `mark`, or with either. If `grouped`, the other mark may stand between thousands.
    What is no number becomes null."""
    texts = texts.str.replace("−", "-", literal=True)
    if mark is None:
        return texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    other = OTHER_MARK[mark]
    if grouped:
        texts = texts.str.replace_all(other, "", literal=True).zip_with(texts.str.contains(_GROUPED[other]), texts)
    return texts.str.replace_many([other, mark], ["!", "."]).cast(pl.Float64, strict=False)


def as_sure_numbers(texts: pl.Series) -> pl.Series:
    """Read only the texts that can be nothing but numbers.

    Floats would merge long ids, and neither 01 nor 1,000 may be read as 1.
    """
    return as_numbers(blanked(texts, texts.str.contains(r"^[-−]?(0\d|\d{16}|[1-9]\d{0,2},000$)")))


def plain_form(texts: pl.Series) -> pl.Series | None:
    """Convert texts to Booleans or integers if every text is one, or else return None. `01` and `1.10` are neither."""
    lower = texts.str.to_lowercase()
    if lower.is_in(list(BOOLEANS)).all():
        return lower == "true"
    whole = lower.replace(BOOLEANS).str.extract(_WHOLE).cast(pl.Int64)
    mixed = lower.is_in(list(BOOLEANS)).any() and not whole.is_between(0, 1).all()
    return whole if whole.null_count() == texts.null_count() and not mixed else None


def without_zero_fraction(texts: pl.Series) -> pl.Series:
    """Write 1.0 as 1. But 1.000 may be a thousand, and stays."""
    return texts.str.replace(r"^(-?\d+)[.,](00?|0{4,})$", "${1}").str.replace(r"^(0|-?\d{4,})[.,]000$", "${1}")


def has_decimal_comma(texts: pl.Expr) -> pl.Expr:
    return texts.str.contains(",", literal=True)


def may_group_thousands(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.contains("|".join(THOUSANDS.values())).fill_null(False)


def shows_a_decimal_point(text: str) -> bool:
    """Whether the text is a number whose point cannot mark thousands."""
    text = text.strip().lower()
    return re.match(WITH_MARK["."], text) is not None and re.match(THOUSANDS["."], text) is None


def doubtful_thousands(texts: pl.Series) -> str | None:
    """Return an example if every mark in the texts could group thousands, as in 1,200, or in 1.200 beside 900."""
    marked = texts.filter(texts.str.contains("[.,]"))
    if marked.is_empty() or not marked.str.contains(r"^-?[1-9]\d{0,2}([.,]\d{3})+$").all():
        return None
    return str(marked.min()) if marked.str.contains(",").any() or texts.str.contains(r"^-?\d{2,3}$").any() else None


def as_ordered(values: pl.Series) -> pl.Series | None:
    """Read values as numbers or dates, also where text spells them, or else return None.

    A code such as 007 is neither a number nor a date.
    """
    if values.dtype.is_numeric() or values.dtype in (pl.Date, pl.Datetime):
        return values
    if values.dtype != pl.String or values.str.contains(r"^0\d\d").any() or doubtful_thousands(values):
        return None
    absent, numbers = is_absent(values).fill_null(True), as_numbers(values).fill_nan(None)
    if (numbers.is_not_null() | absent).all():
        return numbers
    days = tidy_moments(values).str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace(r"[-+]\d\d:\d\d$", "")
    dates = days.str.replace(r"^(.{10})$", "${1} 00:00:00").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return dates if (dates.is_not_null() | absent).all() else None


def tidy_moments(texts: pl.Series) -> pl.Series:
    """Give each ISO date and time one spelling, whatever its precision. Midnight is written as the date alone."""
    moments = texts.str.contains(_MOMENT)
    if not moments.any():
        return texts
    tidy = pl.first()
    for pattern, replacement in _TIDIER:
        tidy = tidy.str.replace(pattern, replacement)
    return texts.to_frame().select(pl.when(moments).then(tidy).otherwise(pl.first())).to_series()


def is_of_pandas(dtype: pl.DataType) -> bool:
    """Whether a type is pandas' period or interval, which Polars would show as the numbers that store it."""
    return isinstance(dtype, pl.Extension) and dtype.ext_name() in ("pandas.period", "pandas.interval")


def is_opaque(dtype: pl.DataType) -> bool:
    """Whether a text file has no standard way to hold values of this type."""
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
    """Convert decimals to floats. The rounding is harmless unless it makes two values equal, which is an error."""
    floats = decimals.cast(pl.Float64)
    if floats.n_unique() < decimals.n_unique():
        distinct = decimals.unique().sort()
        low, high = distinct.filter(distinct.cast(pl.Float64).is_duplicated())[:2]
        advice = "round them, or give them as 64-bit integers"
        raise DataError(f"column {name!r} has decimals too long for a float to tell {low} from {high}; {advice}")
    return floats


def bytes_text(value: bytes) -> str:
    """Spell bytes as text if they are printable, and else as a UUID or in hex. Parquet's UUID comes as 16 bytes."""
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
