"""Numbers written as text."""

import math
import re
from typing import Literal, NamedTuple

import polars as pl

from rocframe._core.labels import ABSENT
from rocframe._readers.stored import Stored
from rocframe.errors import DataError

Decimal = Literal[".", ","]

MISSING = [*ABSENT, "", ".", "?", "-", "--", "—", "–"]
"""In lower case, what stands for a missing number."""

_MARKS = {".": r"\.", ",": ","}
_WITH = {mark: rf"^[-+]?\d*{escaped}\d+(e[-+]?\d+)?$" for mark, escaped in _MARKS.items()}
_THOUSANDS = {mark: rf"^[-+]?[1-9]\d{{0,2}}{escaped}\d{{3}}$" for mark, escaped in _MARKS.items()}
_GROUPED = {".": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$", ",": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"}
_OTHER = {".": ",", ",": "."}


def shows_a_decimal_point(text: str) -> bool:
    """Whether it is a number whose point cannot mark thousands."""
    text = text.strip().lower()
    return re.match(_WITH["."], text) is not None and re.match(_THOUSANDS["."], text) is None


def may_have_lost_digits(numbers: pl.Series) -> bool:
    """Whether a finite one is so large that floats skip whole numbers."""
    ends = [abs(end) for end in (numbers.min(), numbers.max()) if isinstance(end, float)]
    if math.inf in ends:
        return may_have_lost_digits(numbers.filter(numbers.is_finite()))
    return any(end >= 2**53 for end in ends)


class _Seen(NamedTuple):
    line: int
    column: str
    text: str


class NumberParser:
    """Parses a file's numbers batch by batch. Unless the decimal mark is known, `finish` judges it on all of them."""

    def __init__(self, stored: Stored, unit: str, decimal: Decimal | None, *, stated: bool) -> None:
        self._stored, self._unit, self._decimal, self._stated = stored, unit, decimal, stated
        self._first: dict[str, _Seen] = {}
        """The first number with each mark."""
        self._certain = False
        """Whether some number's mark cannot stand for thousands."""
        self._padded: dict[str, _Seen] = {}
        self._bare: dict[str, _Seen] = {}

    def parse(self, texts: pl.Series, lines: pl.Series) -> pl.Series:
        numbers = texts.cast(pl.Float64, strict=False)
        if self._decimal != "." or numbers.null_count() > texts.null_count():
            numbers = self._tidied(texts, lines)
        if may_have_lost_digits(numbers):
            whole = texts.str.strip_chars().cast(pl.Decimal(38, 0), strict=False)
            rounded = texts.str.contains(r"^\s*[-+]?\d+\s*$") & (whole != numbers.cast(pl.Decimal(38, 0), strict=False))
            if seen := _first(rounded, texts, lines):
                raise self._error(seen, "has more digits than a float holds; use an integer column in Parquet")
        return numbers

    def finish(self) -> None:
        if len(self._first) > 1:
            (_, mark), (odd, _) = sorted((seen, mark) for mark, seen in self._first.items())
            raise self._not_a_number(odd, mark)
        if self._certain:
            return
        if seen := self._first.get(","):
            message = f'the comma in {seen.text} could mark decimals or thousands; set `decimal: ","` for decimals'
            raise self._stored.error(f'{message}, or `decimal: "."` for thousands', seen.line, "decimal", self._unit)
        # A program that pads 1.2 to 1.200 would not leave 900 bare.
        for column in self._padded.keys() & self._bare.keys():
            advice = 'set `decimal: ","` if it marks thousands, or `decimal: "."`'
            raise self._error(self._padded[column], f"stands beside {self._bare[column].text}; {advice}", "decimal")

    def _tidied(self, texts: pl.Series, lines: pl.Series) -> pl.Series:
        tidy = texts.str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True)
        absent = tidy.is_in(MISSING)
        if self._decimal is None:
            self._note_marks(tidy, lines)
            tidy = tidy.str.replace(",", ".", literal=True)
        else:
            other = _OTHER[self._decimal]
            if self._stated:
                tidy = tidy.str.replace_all(other, "", literal=True).zip_with(tidy.str.contains(_GROUPED[other]), tidy)
            tidy = tidy.str.replace_many([other, self._decimal], ["!", "."])
        numbers = tidy.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
        if seen := _first(numbers.is_null() & ~absent, texts, lines):
            raise self._not_a_number(seen, self._decimal)
        return numbers

    def _note_marks(self, tidy: pl.Series, lines: pl.Series) -> None:
        for mark in _MARKS:
            marked = tidy.str.contains(_WITH[mark])
            if seen := _first(marked, tidy, lines):
                self._first[mark] = min(seen, self._first.get(mark, seen))
                self._certain = self._certain or (marked & ~tidy.str.contains(_THOUSANDS[mark])).any()
        for found, pattern in ((self._padded, r"\.\d\d0$"), (self._bare, r"^[-+]?\d+$")):
            if (
                not self._certain
                and tidy.name not in found
                and (seen := _first(tidy.str.contains(pattern), tidy, lines))
            ):
                found[tidy.name] = seen

    def _not_a_number(self, seen: _Seen, mark: str | None) -> DataError:
        if seen.text.strip(" \ufeff").casefold() == seen.column.casefold():
            return self._error(seen, "is not a number: the header is repeated; remove it, or keep the files apart")
        if re.fullmatch(r"\s*[-+−]?[\d.,]*[.,]\d+([eE][-+]?\d+)?\s*", seen.text):
            where = f" where the decimal mark is {mark!r}" if mark else ""
            return self._error(seen, f"is not a number{where}; correct it, or set `decimal`", "decimal")
        return self._error(seen, "is not a number; correct it, or if it marks a gap, list it in `missing_values`")

    def _error(self, seen: _Seen, fault: str, key: str | None = None) -> DataError:
        return self._stored.error(f"{seen.text[:60]!r} in column {seen.column!r} {fault}", seen.line, key, self._unit)


def _first(mask: pl.Series, texts: pl.Series, lines: pl.Series) -> _Seen | None:
    if not mask.any():
        return None
    i = mask.arg_true()[0]
    return _Seen(lines[i], texts.name, texts[i])
