"""CSV, TSV and whitespace-separated text.

The `csv` module defines what a file means. A large file that is plainly regular is left to Polars.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import polars as pl

from rocframe._core.options import counted
from rocframe._readers.header import SEARCHED_ROWS, Needs, fitness, header_row, locate
from rocframe._readers.part import LINE, PREVIEW_ROWS, Layout, Opened, in_batches
from rocframe._readers.stored import Stored

SEPARATORS = (",", ";", "\t", "|", " ")
SMALL_FILE = 200_000
"""Up to this many bytes, the `csv` module is done before NumPy is imported."""

_LONGEST_LINE = 2**20
_ZLIB = (b"x\x01", b"x^", b"x\xda")
"""Polars takes a file that starts so, as with a column `x^2`, to be compressed."""


@dataclass(frozen=True)
class _Table:
    stored: Stored
    separator: str
    header_line: int
    widths: range
    """The numbers of fields that a row may have. Any past the least must be empty."""
    positions: dict[str, int]

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row under the header that is not blank, with the line on which it starts."""
        reader = _reader(islice(lines, self.header_line, None), self.separator, strict=True)
        line = self.header_line + 1
        try:
            for fields in reader:
                if "".join(fields).strip():
                    if len(fields) not in self.widths or "".join(fields[self.widths.start :]).strip():
                        raise self._ragged(fields, line)
                    yield line, fields
                line = self.header_line + reader.line_num + 1  # type: ignore[attr-defined]
        except csv.Error as error:
            raise self.stored.error(f"a quote is unmatched, or the file is truncated ({error})", line) from error

    def frame(self, rows: Sequence[tuple[int, list[str]]]) -> pl.DataFrame:
        columns = [
            pl.Series(name, [fields[i] or None for _, fields in rows], pl.String) for name, i in self.positions.items()
        ]
        return pl.DataFrame([*columns, pl.Series(LINE, [line for line, _ in rows], pl.UInt32)])

    @cached_property
    def blank_lines(self) -> list[int] | None:
        """Their numbers, if the file is one to leave to Polars."""
        stored, first = self.stored, self.header_line + 1
        if stored.size <= SMALL_FILE or stored.encoding or len(self.widths) > 1 or not self.separator.isascii():
            return None
        from rocframe._readers.regularity import blank_rows

        with stored.binary() as file:
            head = [file.readline() for _ in range(self.header_line)]
            if head[0].startswith(_ZLIB) or any(b"\r" in line.removesuffix(b"\r\n") for line in head):
                return None
            rows = blank_rows(file, self.separator, self.widths.start)
        # Polars takes the number of fields from the first row.
        return None if rows is None or rows[:1] == [0] else [row + first for row in rows]

    def _ragged(self, fields: list[str], line: int) -> Exception:
        cause = "a field is missing, or the file is truncated"
        if len(fields) > self.widths.start:
            cause = "quote text that holds the `separator`; decimal commas need quotes or another separator"
        return self.stored.error(
            f"{counted(len(fields), 'field')} where the header has {self.widths.start}; {cause}", line
        )


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif strict:
        lines = (_unpadded(line, separator) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _unpadded(line: str, separator: str) -> str:
    """Without the spaces that align a quoted field with the next."""
    return (
        separator.join(
            f.rstrip(" \n") if f.rstrip(" \n").endswith('"') else f.rstrip("\n") for f in line.split(separator)
        )
        + "\n"
    )


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_reader([line], separator), [])]
    except csv.Error:
        return []


def open_delimited(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    with stored.text() as file:
        wanted = (layout.skip_rows or 0) + SEARCHED_ROWS + 20
        lines = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), wanted))
    if any("\0" in line or len(line) == _LONGEST_LINE for line in lines):
        raise stored.not_text()
    if not "".join(lines).strip():
        raise stored.error("the file is empty")

    candidates = []
    for separator in [layout.separator] if layout.separator else SEPARATORS:
        # NumPy's savetxt writes the header as a comment.
        rows = [_cells(line.removeprefix("# ").lstrip("\ufeff"), separator) for line in lines]
        i = header_row(rows, needs, layout.skip_rows)
        met, fits, filled = fitness(rows, i, needs)
        candidates.append(((met, fits and (separator != " " or met > 0), filled, -i), separator, rows, i))
    _, separator, rows, i = max(candidates, key=lambda candidate: candidate[0])
    header, widths = _shape(rows[i], [row for row in rows[i + 1 :] if any(row)], separator, lines[i:])
    table = _Table(stored, separator, i + 1, widths, locate(stored, header, needs, i + 1))
    with stored.text() as file:
        preview = table.frame(list(islice(table.rows(file), PREVIEW_ROWS))).drop(LINE)
    return Opened(preview, partial(_scan, table), scan_floats=partial(_scan, table))


def _shape(header: list[str], rows: list[list[str]], separator: str, lines: list[str]) -> tuple[list[str], range]:
    """The names of the rows' fields, and how many fields a row may have."""
    named = max((i + 1 for i, name in enumerate(header) if name), default=0)
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return header, range(named, len(header) + 1)
    if not any(row[-1] for row in rows):
        return header, range(named, len(header) + 2)
    # R leaves its row names out of the header. Among commas, only its quotes tell that from a decimal comma.
    distinct = len({row[0] for row in rows}) == len(rows)
    if distinct and (separator != "," or all(line.startswith('"') for line in lines if line.strip())):
        return ["", *header], range(named + 1, len(header) + 2)
    return header, range(named, len(header) + 1)


def _scan(table: _Table, floats: Sequence[str] = ()) -> tuple[pl.LazyFrame, bool]:
    stored = table.stored
    if table.blank_lines is None:
        with stored.text() as file:
            return in_batches(table.rows(file), table.frame), False
    typed = {f"c{i}": pl.Float64() for name, i in table.positions.items() if name in floats}
    frame = pl.scan_csv(
        stored.content,
        has_header=False,
        separator=table.separator,
        skip_lines=table.header_line,
        schema={f"c{i}": pl.String() for i in range(table.widths.start)} | typed,
        row_index_name=LINE,
        row_index_offset=table.header_line + 1,
        glob=False,
    ).select(*(pl.col(f"c{i}").alias(name) for name, i in table.positions.items()), LINE)
    if table.blank_lines:
        frame = frame.remove(pl.col(LINE).is_in(pl.Series(table.blank_lines, dtype=pl.UInt32).implode()))
    return frame, not stored.zipped and not isinstance(stored.content, bytes)
