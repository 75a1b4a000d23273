"""Reading the numbers of a text file, and finding which decimal mark the file uses."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from rocframe._inputs.stored import Stored
from rocframe._problem.spelling import (
    BARE,
    BOOLEANS,
    LIKE_A_FRACTION,
    MISSING,
    OTHER_MARK,
    PADDED,
    THOUSANDS,
    WITH_MARK,
    Decimal,
    as_numbers,
)
from rocframe.errors import DataError


def may_have_lost_digits(numbers: pl.Series) -> bool:
    """Whether any finite number is so large that floats of its size skip whole numbers."""
    ends = [abs(end) for end in (numbers.min(), numbers.max()) if isinstance(end, float)]
    if math.inf in ends:
        return may_have_lost_digits(numbers.filter(numbers.is_finite()))
    return any(end >= 2**53 for end in ends)


class _Seen(NamedTuple):
    line: int
    column: str
    text: str


class NumberParser:
    """Parses a file's numbers batch by batch. Unless the decimal mark is stated, `finish` judges it on all of them."""

    def __init__(
        self, stored: Stored, unit: str, stated: Decimal | None, pointed: Collection[str], names: Collection[str]
    ) -> None:
        """`pointed` names the columns already seen to have a decimal point, which is then the whole file's mark.

        `names` are the names in the file's header.
        """
        self._names = names
        self._stored, self._unit, self._stated = stored, unit, stated
        self._decimal: Decimal | None = stated or ("." if pointed else None)
        self._first: dict[str, _Seen] = {}
        """The first number with each mark."""
        self._certain = set(pointed)
        """The columns in which some number's mark cannot stand for thousands."""
        self._padded: dict[str, _Seen] = {}
        self._bare: dict[str, _Seen] = {}

    def parse(self, name: str, texts: pl.Series, lines: pl.Series, typed: pl.Series | None = None) -> pl.Series:
        """Parse a column's texts.

        `typed` marks the values that the file holds as numbers, whose point is not in doubt.
        """
        numbers = texts.cast(pl.Float64, strict=False)
        if typed is not None:
            exact = (typed & numbers.is_not_null() & texts.str.contains(".", literal=True)).fill_null(False)
            return numbers.zip_with(exact, self.parse(name, texts.zip_with(~exact, texts.clear(1)), lines))
        if self._decimal != "." or numbers.null_count() > texts.null_count():
            numbers = self._tidied(name, texts, lines)
        else:
            self._note_marks(name, texts, lines)
        if may_have_lost_digits(numbers):
            whole = texts.str.strip_chars().cast(pl.Decimal(38, 0), strict=False)
            rounded = texts.str.contains(r"^\s*[-+]?\d+\s*$") & (whole != numbers.cast(pl.Decimal(38, 0), strict=False))
            if seen := _first(name, rounded, texts, lines):
                raise self._error(seen, "has more digits than a float holds; use an integer column in Parquet")
        return numbers

    def finish(self) -> None:
        if len(self._first) > 1:
            (_, mark), (odd, _) = sorted((seen, mark) for mark, seen in self._first.items())
            raise self._not_a_number(odd, mark)
        if not self._certain and (seen := self._first.get(",")):
            message = f'the comma in {seen.text} could mark decimals or thousands; set `decimal: ","` for decimals'
            raise self._stored.error(f'{message}, or `decimal: "."` for thousands', seen.line, "decimal", self._unit)
        self.refuse_thousands([self])

    def refuse_thousands(self, parsers: Sequence["NumberParser"]) -> None:
        """Raise if a number such as 1.200 stands beside one such as 900, in this file or in one stacked with it.

        A program that pads 1.2 to 1.200 would not leave 900 bare, so the mark may stand for thousands.
        """
        for name, padded in self._padded.items():
            for other in parsers if name not in self._certain else ():
                if name in other._bare and name not in other._certain:
                    place = "" if other is self else f" in {other._stored.name}"
                    mark = padded.text[-4]
                    advice = f'set `decimal: "{OTHER_MARK[mark]}"` if it marks thousands, or `decimal: "{mark}"`'
                    raise self._error(padded, f"stands beside {other._bare[name].text}{place}; {advice}", "decimal")

    def _tidied(self, name: str, texts: pl.Series, lines: pl.Series) -> pl.Series:
        tidy = texts.str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True)
        absent = tidy.is_in(MISSING)
        self._note_marks(name, tidy, lines)
        numbers = as_numbers(tidy.replace(BOOLEANS), self._decimal, grouped=bool(self._stated))
        if seen := _first(name, numbers.is_null() & ~absent, texts, lines):
            raise self._not_a_number(seen, self._decimal)
        return numbers

    def _note_marks(self, name: str, tidy: pl.Series, lines: pl.Series) -> None:
        if self._stated or (self._decimal and name in self._certain):
            return
        for mark in self._decimal or OTHER_MARK:
            if not tidy.str.contains(mark, literal=True).any():
                continue
            marked = tidy.str.contains(f"(?i){WITH_MARK[mark]}")
            if seen := _first(name, marked, tidy, lines):
                self._first[mark] = min(seen, self._first.get(mark, seen))
            if name not in self._certain and (marked & ~tidy.str.contains(THOUSANDS[mark])).any():
                self._certain.add(name)
            self._note_first(self._padded, PADDED, name, tidy, lines)
        self._note_first(self._bare, BARE, name, tidy, lines)

    def _note_first(self, found: dict[str, _Seen], pattern: str, name: str, tidy: pl.Series, lines: pl.Series) -> None:
        wanted = name not in self._certain and name not in found
        if wanted and (seen := _first(name, tidy.str.contains(pattern), tidy, lines)):
            found[name] = seen

    def _not_a_number(self, seen: _Seen, mark: str | None) -> DataError:
        if seen.text.strip(" \ufeff").casefold() in {name.casefold() for name in (seen.column, *self._names)}:
            return self._error(seen, "is not a number: the header is repeated; remove it, or keep the files apart")
        if re.fullmatch(LIKE_A_FRACTION, seen.text):
            where = f" where the decimal mark is {mark!r}" if mark else ""
            return self._error(seen, f"is not a number{where}; correct it, or set `decimal`", "decimal")
        if seen.line == 1 and self._names:
            return self._error(seen, "is not a number; if that row is a header, set `skip_rows: 1`", "skip_rows")
        return self._error(seen, "is not a number; correct it, or if it marks a gap, list it in `missing_values`")

    def _error(self, seen: _Seen, fault: str, key: str | None = None) -> DataError:
        return self._stored.error(f"{seen.text[:60]!r} in column {seen.column!r} {fault}", seen.line, key, self._unit)


def _first(name: str, mask: pl.Series, texts: pl.Series, lines: pl.Series) -> _Seen | None:
    if not mask.any():
        return None
    i = mask.arg_true()[0]
    return _Seen(lines[i], name, texts[i])
