"""Numbers written as text."""

import math
import re
from collections.abc import Iterable
from typing import Literal

import polars as pl

from rocframe._core.labels import ABSENT
from rocframe._readers.stored import Stored

Decimal = Literal[".", ","]

_MISSING = [*ABSENT, "", ".", "?", "-", "--", "—", "–"]
_WITH_COMMA, _WITH_POINT = (re.compile(rf"[-+−]?\d*{mark}\d+([eE][-+]?\d+)?") for mark in (",", r"\."))
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def decimal_mark(stored: Stored, texts: Iterable[str]) -> Decimal:
    """The mark that a file's first numbers use."""
    values = [text.strip() for text in texts]
    commas = [text for text in values if _WITH_COMMA.fullmatch(text)]
    if not commas or any(map(_WITH_POINT.fullmatch, values)):
        return "."
    if all(map(_THOUSANDS.fullmatch, commas)):
        raise stored.error(
            f'the comma in {commas[0]} could mark decimals or thousands; set `decimal: ","` for decimals',
            key="decimal",
        )
    return ","


def may_have_lost_digits(numbers: pl.Series) -> bool:
    """Whether a finite one is so large that floats skip whole numbers."""
    ends = [abs(end) for end in (numbers.min(), numbers.max()) if isinstance(end, float)]
    if math.inf in ends:
        return may_have_lost_digits(numbers.filter(numbers.is_finite()))
    return any(end >= 2**53 for end in ends)


def parse_numbers(stored: Stored, texts: pl.Series, lines: pl.Series, decimal: Decimal, unit: str) -> pl.Series:
    """Clean text is cast at once; only a batch with something else in it is tidied."""
    numbers = texts.cast(pl.Float64, strict=False)
    wrong = None
    if decimal == "," or numbers.null_count() > texts.null_count():
        tidy = texts.str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True)
        absent = tidy.is_in(_MISSING)
        if decimal == ",":
            tidy = tidy.str.replace_many([".", ","], ["!", "."])
        numbers = tidy.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
        wrong, problem = numbers.is_null() & ~absent, "is not a number"
    if (wrong is None or not wrong.any()) and may_have_lost_digits(numbers):
        whole = texts.str.strip_chars().cast(pl.Int128, strict=False)
        wrong = whole != numbers.cast(pl.Int128, strict=False)
        problem = "has more digits than a float holds; use an integer column in Parquet"
    if wrong is not None and wrong.any():
        first = int(wrong.arg_true()[0])
        text, line = texts[first], lines[first]
        if (_WITH_COMMA if decimal == "." else _WITH_POINT).fullmatch(text.strip()):
            problem += f" where the decimal mark is {decimal!r}; correct it, or set `decimal`"
        message = f"{text[:60]!r} in column {texts.name!r} {problem}"
        raise stored.error(message, line) if unit == "line" else stored.error(f"{unit} {line}: {message}")
    return numbers
