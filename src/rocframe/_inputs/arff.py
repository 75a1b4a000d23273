"""ARFF, in which OpenML and Weka write their predictions."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import PREVIEW_ROWS, TYPED, Layout, Opened, in_batches, preview_of, text_frame
from rocframe._inputs.stored import Stored
from rocframe._problem.options import counted
from rocframe._problem.spelling import is_number

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*({_QUOTED}|[^,\t'"%][^,\t%]*|) *(?:([,\t])|(?:%.*)?$)""")
_ENTRY = re.compile(rf"""(\d+)\s+({_QUOTED}|[^\s,{{}}%'"]+)""")
_SPARSE = re.compile(rf"\{{\s*((?:{_ENTRY.pattern}\s*(?:,\s*|(?=\}})))*)\}}\s*(?:%.*)?")
_TOKEN = rf"""{_QUOTED}|[^\s,{{}}%'"]+"""
_SPACED = re.compile(rf"(?:{_TOKEN})(?:\s+(?:{_TOKEN}))+")
"""A row whose values are parted by spaces alone."""
_WEIGHT = re.compile(r",\s*\{[^{}]*\}\s*(?:%.*)?$")


class _Attribute(NamedTuple):
    name: str
    numeric: bool
    labels: list[str | None]

    @property
    def unwritten(self) -> str | None:
        """The value that a sparse row leaves out."""
        return self.labels[0] if self.labels else "0"

    def allows(self, value: str | None) -> bool:
        return value is None or (is_number(value) if self.numeric else not self.labels or value in self.labels)


def _unquoted(token: str) -> str | None:
    token = token.strip()
    if token.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t", "r": "\r"}.get(found[1], found[1]), token[1:-1])
    return None if token == "?" else token


def _values(line: str) -> list[str | None] | None:
    values, at = [], 0
    while found := _VALUE.match(line, at):
        values.append(_unquoted(found[1]))
        if not found[2]:
            return values
        at = found.end()
    return None


def _lines(stored: Stored) -> Iterator[tuple[int, str]]:
    with stored.text() as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise stored.not_text()
            if line.strip() and not line.lstrip().startswith("%"):
                yield number, line


def _attribute(line: str) -> _Attribute | None:
    if not (found := _ATTRIBUTE.match(line.strip())):
        return None
    labels = _values(found[2][1:].rpartition("}")[0]) if found[2].startswith("{") else None
    numeric = found[2].lower().startswith(("numeric", "real", "integer"))
    return _Attribute(_unquoted(found[1]) or "?", numeric, labels or [])


def _attributes(stored: Stored, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if not line.lstrip().startswith("@"):
            raise stored.error(f"expected @relation, @attribute or @data, not {line.strip()[:40]!r}", number, "format")
        if line.strip().lower().startswith("@data"):
            return attributes
        if attribute := _attribute(line):
            attributes.append(attribute)
    raise stored.error("there is no @data line")


def _sparse_values(line: str, unwritten: Sequence[str | None]) -> list[str | None] | None:
    if not (row := _SPARSE.fullmatch(line)):
        return None
    entries = _ENTRY.findall(row[1])
    given = {int(i): _unquoted(token) for i, token in entries}
    if len(given) < len(entries) or max(given, default=0) >= len(unwritten):
        return None
    return [given.get(i, value) for i, value in enumerate(unwritten)]


def _rows(stored: Stored) -> Iterator[tuple[int, Sequence[str | None]]]:
    lines = _lines(stored)
    unwritten = [attribute.unwritten for attribute in _attributes(stored, lines)]
    for number, line in lines:
        text = line.strip()
        values = _sparse_values(text, unwritten) if text.startswith("{") else _values(text)
        if len(values or ()) < len(unwritten) and _SPACED.fullmatch(text):
            values = [_unquoted(token) for token in re.findall(_TOKEN, text)]
        if values is None or len(values) != len(unwritten):
            found = "the row is malformed" if values is None else counted(len(values), "value")
            cause = "" if line.endswith("\n") or len(values or ()) > len(unwritten) else "; the file is truncated"
            if _WEIGHT.search(text):
                cause = "; a row's weight must be a column of its own"
            raise stored.error(f"{found} where there are {len(unwritten)} attributes{cause}", number)
        yield number, values


def looks_like_arff(lines: Sequence[str]) -> bool:
    """Whether lines are ARFF. KEEL's results have the same kind of header, but always two values on a row."""
    header = [line.lower() for line in lines if line.startswith("@")]
    attributes, rows = list(filter(None, map(_attribute, lines[: len(header)]))), lines[len(header) :]
    # Only KEEL names inputs and outputs, or gives a number its range.
    if not attributes or not rows or any(re.match(r"@input|@output|.*\s(real|integer)\s*\[", line) for line in header):
        return False
    if rows[0].startswith("{"):
        return True
    if len(attributes) < 2 or "," not in rows[0] or len(_values(rows[0]) or ()) != len(attributes):
        return False
    return len(attributes) > 2 or all(map(_Attribute.allows, attributes, _values(rows[0]) or ()))


def open_arff(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    attributes = _attributes(stored, _lines(stored))
    positions = locate(stored, [attribute.name for attribute in attributes], needs)
    typed = [pl.lit(attributes[i].numeric).alias(TYPED + name) for name, i in positions.items()]

    def frame(rows: Sequence[tuple[int, Sequence[str | None]]]) -> pl.DataFrame:
        return text_frame(rows, positions).with_columns(typed)

    preview = preview_of(frame(list(islice(_rows(stored), PREVIEW_ROWS))))
    return Opened(preview=preview, batches=lambda _: in_batches(_rows(stored), frame), typed=True)
