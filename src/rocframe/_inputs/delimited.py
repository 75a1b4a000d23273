"""CSV, TSV and whitespace-separated text, read once, a chunk at a time."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

import polars as pl

from rocframe._inputs.dialect import LONGEST_ROW, WHITESPACE, Dialect
from rocframe._inputs.header import SEARCHED_ROWS, NeededColumns, fitness, locate
from rocframe._inputs.numbers import may_have_lost_digits
from rocframe._inputs.part import LINE, PREVIEW_ROWS, Layout, Opened, text_frame
from rocframe._inputs.stored import Stored
from rocframe._problem.options import counted
from rocframe._problem.spelling import MISSING, is_number
from rocframe.errors import DataError

SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
NO_QUOTE = "none"

_CHUNK = 2**21
_IN_FLIGHT = 3
_QUOTE_ADVICE = "if quotes are plain text in this file, set `quote: none`"


class _Lines:
    """The lines of a file from its current position on, read as they are asked for."""

    def __init__(self, stored: Stored, file: TextIO | None, text: str = "") -> None:
        self._stored, self._file, self._top = stored, file, not text
        self.read = text.removesuffix("\n").split("\n") if text else []
        self.cut_short = bool(text) and not text.endswith("\n")
        """Whether the last line read has no line end."""

    def at(self, index: int) -> str | None:
        while self._file and index >= len(self.read) and (line := self._file.readline(LONGEST_ROW)):
            if "\0" in line and self._top and not any(self.read):
                raise self._stored.not_text()
            if len(line) == LONGEST_ROW:
                raise self._stored.error(f"a line is longer than {LONGEST_ROW:,} characters")
            self.read.append(line.removesuffix("\n"))
            self.cut_short = not line.endswith("\n")
        return self.read[index] if index < len(self.read) else None


@dataclass(frozen=True, kw_only=True)
class _Table:
    stored: Stored
    dialect: Dialect
    quote_stated: bool
    top: int
    """The number of lines above the first row."""
    widths: range
    """The numbers of fields that a row may have."""
    filled: int
    """Fields past this many must be empty."""
    usual: int
    """The number of fields in the first row."""
    positions: dict[str, int]
    numbers: tuple[int, ...]
    """The fields that a spec takes for numbers, or whose names fit its pattern."""
    fewest_numbers: int
    """The least number of those fields that must hold numbers. A pattern may fit a column of labels too."""
    gaps: frozenset[str]

    def rows(self, lines: _Lines, index: int, before: int, *, to_the_end: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield each row from `index` on that is not blank, with its line number.

        `before` is the number of lines in the file that precede `lines`.
        """
        while lines.at(index) is not None if to_the_end else index < len(lines.read):
            fields, count = self._row(lines, index, before + index + 1)
            if "".join(fields).strip():
                yield before + index + 1, fields
            index += count

    def _fits(self, fields: list[str]) -> bool:
        return len(fields) in self.widths and not "".join(fields[self.filled :]).strip()

    def _row(self, lines: _Lines, index: int, line: int) -> tuple[list[str], int]:
        unfit = None
        for fields, count in self.dialect.readings(lines.at, index):
            if self._fits(fields) or not "".join(fields).strip():
                if count > 1 and self._swallows_rows(lines.read[index : index + count]):
                    joined = f"a quote joins this line to line {line + count - 1}, though each looks like a row"
                    raise self.stored.error(f"""{joined}; {_QUOTE_ADVICE}, and else `quote: '"'`""", line, "quote")
                return fields, count
            unfit = unfit or fields
        raise self._fault(lines, index, line, unfit)

    def _swallows_rows(self, spanned: list[str]) -> bool:
        """Whether the lines that a quote spans each look like a row of their own.

        Programs routinely quote text in comma-separated files, so there a whole row must lie within the quotes to raise
        doubt.
        """
        rows = [self.dialect.plainly(line) for line in spanned if line.strip()]
        if self.quote_stated or not all(map(self._fits, rows)) or (self.dialect.separator == "," and len(rows) < 3):
            return False
        fields = ([row[i].strip().lower() for i in self.numbers] for row in rows)
        return all(sum(x in self.gaps or is_number(x) for x in texts) >= self.fewest_numbers for texts in fields)

    def _fault(self, lines: _Lines, index: int, line: int, fields: list[str] | None) -> DataError:
        quoted = self.dialect.quote is not None and self.dialect.quote in lines.read[index]
        truncated = lines.at(index + 1) is None and lines.cut_short
        if fields is None:
            cause = "the file is truncated within quotes" if truncated else "a quote is unmatched"
            return self.stored.error(f"{cause}; {_QUOTE_ADVICE}", line, "quote")
        if len(fields) > self.filled:
            cause = "quote text that holds the `separator`; decimal commas need quotes or another separator"
        else:
            cause = "the file is truncated" if truncated else "a field is missing"
        advice = f"; {_QUOTE_ADVICE}" if quoted and self._fits(self.dialect.plainly(lines.read[index])) else ""
        return self.stored.error(
            f"{counted(len(fields), 'field')} where there are {self.filled} columns; {cause}{advice}", line
        )

    def batches(self, floats: Collection[str]) -> Iterator[pl.DataFrame]:
        """Yield the rows, a chunk at a time.

        Polars parses a chunk whose every line is plainly one row, while the next is read and checked. Python parses the
        other chunks.
        """
        pending: deque[Future[pl.DataFrame]] = deque()
        with self.stored.text() as file, ThreadPoolExecutor(_IN_FLIGHT - 1) as pool:
            before = sum(1 for _ in islice(iter(file.readline, ""), self.top))
            while text := file.read(_CHUNK) + file.readline(LONGEST_ROW):
                chunk = text.encode()
                if count := self.dialect.regular_lines(chunk, self.usual) if chunk.endswith(b"\n") else 0:
                    pending.append(pool.submit(self._by_polars, chunk, before, floats))
                while pending and (len(pending) >= _IN_FLIGHT or not count):
                    yield pending.popleft().result()
                if not count:
                    lines = _Lines(self.stored, file, text)
                    yield self._by_python(lines, before)
                    count = len(lines.read)
                before += count
            yield from (task.result() for task in pending)

    def _by_python(self, lines: _Lines, before: int) -> pl.DataFrame:
        return text_frame(list(self.rows(lines, 0, before, to_the_end=False)), self.positions)

    def _by_polars(self, chunk: bytes, before: int, floats: Collection[str]) -> pl.DataFrame:
        # Fields that must be empty are read too. Where a number is not plain, all are read again as text.
        wanted = {**self.positions, **{f"\0{i}": i for i in range(self.filled, self.usual)}}
        for typed in (floats, ()):
            types = {f"c{i}": pl.Float64() for name, i in wanted.items() if name in typed}
            scan = pl.scan_csv(
                chunk,
                has_header=False,
                separator=self.dialect.separator,
                quote_char=self.dialect.quote,
                schema={f"c{i}": pl.String() for i in range(self.usual)} | types,
            )
            with suppress(pl.exceptions.ComputeError):
                rows = scan.select(pl.nth(i).alias(name) for name, i in wanted.items()).collect(engine="in-memory")
                if not any(may_have_lost_digits(rows[name].alias("")) for name in typed if name in wanted):
                    break
        else:
            return self._by_python(_Lines(self.stored, None, chunk.decode()), before)
        columns = rows.get_columns()
        needed, surplus = columns[: len(self.positions)], columns[len(self.positions) :]
        if any(column.count() for column in surplus) or _may_have_blank_rows([column.alias("") for column in needed]):
            return self._by_python(_Lines(self.stored, None, chunk.decode()), before)
        return pl.DataFrame([*needed, pl.int_range(before + 1, before + 1 + rows.height, eager=True).alias(LINE)])


def _may_have_blank_rows(columns: list[pl.Series]) -> bool:
    if any(column.dtype == pl.Float64 and not column.has_nulls() for column in columns):
        return False
    empty = [
        c.is_null() if c.dtype == pl.Float64 else ~c.str.contains(r"[^\s\x1c-\x1f]").fill_null(False) for c in columns
    ]
    return bool(pl.select(pl.all_horizontal(True, *empty).any()).item())


@dataclass(frozen=True)
class _Candidate:
    """A row that may be the header."""

    dialect: Dialect
    names: list[str]
    line: int
    end: int


def _row_at(lines: _Lines, dialect: Dialect, index: int) -> tuple[list[str], int]:
    """Return the stripped fields of the row at `index`, and the index after the row.

    A title may hold any quotes, so this never fails.
    """

    def line_at(i: int) -> str | None:
        line = lines.at(i) if i < index + SEARCHED_ROWS else None
        # NumPy's savetxt writes the header as a comment.
        return line.removeprefix("# ").lstrip("\ufeff") if line and i == index else line

    fields, count = next(dialect.readings(line_at, index), (dialect.plainly(line_at(index) or ""), 1))
    return [field.strip() for field in fields], index + count


def _with_hash(names: list[str], needs: NeededColumns) -> list[str]:
    """Put a leading `# ` back on the header's first name, if the spec spells it so or if it tells two names apart."""
    whole = f"# {names[0]}"
    asked = whole.casefold() in map(str.casefold, needs.required) or any(
        pattern.startswith("# ") for pattern in needs.patterns
    )
    return [whole, *names[1:]] if asked or names[0] in names[1:] else names


def _rows_from(lines: _Lines, dialect: Dialect, index: int) -> Iterator[list[str]]:
    while lines.at(index) is not None:
        fields, index = _row_at(lines, dialect, index)
        if any(fields):
            yield fields


def _find_header(
    lines: _Lines, dialects: Sequence[Dialect], needs: NeededColumns, skip_rows: int | None
) -> _Candidate | None:
    """Find the first row that has every needed column and the next row's width, or else the row nearest to that."""
    best, highest = None, (-1, False, 0)
    for index in range(SEARCHED_ROWS) if skip_rows is None else [skip_rows]:
        for dialect in dialects if lines.at(index) is not None else ():
            names, end = _row_at(lines, dialect, index)
            names = _with_hash(names, needs) if (lines.at(index) or "").startswith("# ") else names
            met, fits, filled = fitness(names, next(_rows_from(lines, dialect, end), names), needs)
            # A title also splits at spaces, so whitespace fits as the separator only if it finds a needed column.
            fit = (met, fits and (dialect.separator != WHITESPACE or met > 0), filled)
            if fit > highest and any(names):
                best, highest = _Candidate(dialect, names, index + 1, end), fit
                if fit[1] and needs.fully_met_by(names):
                    return best
    return best


def _named_header(lines: _Lines, dialects: Sequence[Dialect], layout: Layout) -> _Candidate:
    """Make a header from `columns`, and choose the separator that gives the first row a field for each name."""
    names, top = list(layout.columns or ()), layout.skip_rows or 0
    widths = {dialect: len(next(_rows_from(lines, dialect, top), names)) for dialect in dialects}
    return _Candidate(min(widths, key=lambda d: (widths[d] != len(names), -widths[d])), names, 0, top)


def _shape(header: _Candidate, lines: _Lines) -> tuple[list[str], range, int]:
    """Work out the names of the rows' fields, how many fields a row may have, and how many of them may be filled."""
    names, width = header.names, len(header.names)
    named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    first = next(_rows_from(lines, header.dialect, header.end), names)
    if header.line == 0 or len(first) == named == width:
        return names, range(width, width + 1), width
    rows = list(islice(_rows_from(lines, header.dialect, header.end), SEARCHED_ROWS))
    if all(len(row) == width for row in rows):
        return names, range(named, width + 1), width
    if all(len(row) == width + 1 for row in rows):
        if not any(row[-1] for row in rows):
            return names, range(named, width + 2), named
        # R leaves its row names out of the header. In a comma-separated file, only R's quotes tell that extra field
        # from a decimal comma.
        quoted = all(line.startswith('"') for line in lines.read[header.line - 1 : header.end + 1] if line.strip())
        if len({row[0] for row in rows}) == len(rows) and (header.dialect.separator != "," or quoted):
            return ["", *names], range(named + 1, width + 2), named + 1
    return names, range(named, width + 1), named


def _dialects(layout: Layout) -> list[Dialect]:
    quote = None if layout.quote == NO_QUOTE else layout.quote or '"'
    return [Dialect(separator, quote) for separator in ([layout.separator] if layout.separator else SEPARATORS)]


def top_rows(stored: Stored) -> tuple[int, list[list[str]]]:
    """Return the number of lines above what looks like the header, and the first rows from there."""
    with stored.text() as file:
        lines = _Lines(stored, file)
        if (header := _find_header(lines, _dialects(Layout()), NeededColumns(), None)) is None:
            return 0, []
        return header.line - 1, list(islice(_rows_from(lines, header.dialect, header.line - 1), PREVIEW_ROWS))


def open_delimited(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    with stored.text() as file:
        lines, dialects = _Lines(stored, file), _dialects(layout)
        header = (
            _named_header(lines, dialects, layout)
            if layout.columns
            else _find_header(lines, dialects, needs, layout.skip_rows)
        )
        if header is None:
            raise stored.error("there are no rows" if "".join(lines.read).strip() else "the file is empty")
        names, widths, filled = _shape(header, lines)
        positions = locate(stored, names, needs, header.line or None)
        numbers = [name for name in positions if name not in needs.texts and needs.required]
        pattern_count = sum(name not in needs.numbers for name in numbers)
        table = _Table(
            stored=stored,
            dialect=header.dialect,
            quote_stated=layout.quote is not None,
            top=header.end,
            widths=widths,
            filled=filled,
            usual=widths[-1],
            positions=positions,
            numbers=tuple(positions[name] for name in numbers),
            fewest_numbers=len(numbers) - pattern_count + min(pattern_count, 2),
            gaps=frozenset([*MISSING, *(text.strip().lower() for text in layout.missing_values or ())]),
        )
        first = list(islice(table.rows(lines, header.end, 0, to_the_end=True), PREVIEW_ROWS + 1))
    preview, spelled = text_frame(first, positions), {name: names[i] for name, i in positions.items()}
    if len(first) <= PREVIEW_ROWS:
        return Opened.of_rows(preview, header=spelled, names=names)
    batches = replace(table, usual=len(first[0][1])).batches
    return Opened(preview=preview.drop(LINE), batches=batches, header=spelled, names=names)
