"""For `rocframe init`: whether a table's first row is its header, judged field by field against the rows below."""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Literal

from rocframe._problem.spelling import LIKE_A_PROBABILITY, MISSING, is_number

_USUAL_NAMES = r"class|labels?|truth|y_?(true|pred)|actual|outcome|pred(icted|iction)?|score|id"


class _Field(Enum):
    NAME = auto()
    """A word above numbers, or a usual name that no row holds."""
    VALUE = auto()
    """A word that other rows hold too, or an id like theirs."""
    NUMBER = auto()
    """A number like those below it, as a name may be too."""
    STRANGER = auto()
    """A field unlike the rest of its column. It may be a name, or a rare label."""
    NEUTRAL = auto()


def first_row_is(rows: Sequence[list[str]]) -> Literal["names", "data", "either"]:
    below = [row for row in rows[1:] if len(row) == len(rows[0])]
    if not below:
        return "names"
    first = rows[0]
    columns = [[value for value in column if value.lower() not in MISSING] for column in zip(*below, strict=True)]
    words = {value for column in columns if not all(map(is_number, column)) for value in column}
    fields = {_judged(text, column, words) for text, column in zip(first, columns, strict=True)}
    if _Field.NAME in fields:
        return "names"
    # pandas numbers the columns that have no names, and leaves that of its index empty.
    numbered = [str(i) for i in range(len(first))]
    if first == ["", *numbered[:-1]]:
        return "names"
    if first == numbered:
        return "names" if _Field.STRANGER in fields else "either"
    if _Field.VALUE in fields:
        return "data"
    if _Field.NUMBER in fields:
        return "either" if _Field.STRANGER in fields else "data"
    return "data" if all(map(is_number, first)) else "names"


def _judged(text: str, column: list[str], words: Collection[str]) -> _Field:
    if not column or text.lower() in MISSING:
        return _Field.NEUTRAL
    if all(map(is_number, column)):
        return _above_numbers(text, column)
    repeats = len(set(column)) < len(column)
    if text in words or (not repeats and not is_number(text) and _shape(text) == _shape(column[0])):
        return _Field.VALUE
    if re.fullmatch(_USUAL_NAMES, text, re.IGNORECASE):
        return _Field.NAME
    return _Field.STRANGER if repeats or is_number(text) else _Field.NEUTRAL


def _above_numbers(text: str, column: list[str]) -> _Field:
    booleans = ("true", "false")
    if not is_number(text) or (text.lower() in booleans and column[0].lower() not in booleans):
        return _Field.NAME
    if text.lower() in booleans:
        return _Field.VALUE
    if column[0].lower() in booleans:
        return _Field.STRANGER
    if not text.isdigit() or all(value.lstrip("-").isdigit() for value in column):
        return _Field.NUMBER
    # A whole number above fractions may be a class that names its column, as in `y,0,1`.
    probabilities = all(re.fullmatch(LIKE_A_PROBABILITY, value) for value in column)
    return _Field.STRANGER if probabilities and int(text) > 1 else _Field.NEUTRAL


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)
