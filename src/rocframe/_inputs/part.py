"""One input file: opened far enough to know its columns, and read from front to back when asked."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from rocframe._inputs.numbers import NumberParser
from rocframe._inputs.paths import Constants
from rocframe._inputs.repeats import HeaderRows
from rocframe._inputs.stored import Stored
from rocframe._problem.labels import are_alike
from rocframe._problem.respelling import matching, without_gaps
from rocframe._problem.spelling import (
    ABSENT,
    Decimal,
    as_text,
    is_of_pandas,
    may_group_thousands,
    shows_a_decimal_point,
)

LINE = "\0line"
"""The column that tells where in its file a row stands."""

TYPED = "\0typed "
"""The prefix of a companion column, which marks the texts that the file itself holds as numbers."""

PREVIEW_ROWS = 1_000
_BATCH = 50_000

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """What a spec says about how a file is laid out. Whatever is None is worked out from the file."""

    separator: str | None = None
    decimal: Decimal | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    columns: Sequence[str] | None = None
    quote: str | None = None
    missing_values: Sequence[str] | None = None
    value_labels: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Opened:
    """What the reader of a format gives."""

    preview: pl.DataFrame
    """The needed columns of the first rows, as they are stored."""
    batches: Callable[[Collection[str]], Iterator[pl.DataFrame]]
    """Yields the needed columns and `LINE`, for all rows.

    Its argument names the columns that may come as floats, where they plainly hold numbers.
    """
    unit: str = "line"
    header: Mapping[str, str] = field(default_factory=dict)
    """How a header row spells the columns, if the format has one."""
    names: Sequence[str] = ()
    """All the names in the header row."""
    classes: tuple[str, ...] = ()
    """The classes that a KEEL file declares."""
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each column, the codes that were replaced by the file's labels, with those labels."""
    typed: bool = False
    """Whether the file tells numbers from text, though both come as text. Each column then has its `TYPED`."""
    scan: pl.LazyFrame | None = None
    """The needed columns, if any slice of their rows is quick to read."""

    @staticmethod
    def of_rows(table: pl.DataFrame, **facts: Any) -> "Opened":
        """Wrap the rows of a file that has been read whole."""
        return Opened(preview=preview_of(table), batches=lambda _: iter([table]), **facts)


def preview_of(batch: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in batch.head(PREVIEW_ROWS) if not column.name.startswith((LINE, TYPED))])


def in_batches(rows: Iterator[T], frame: Callable[[Sequence[T]], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Rows that Python parses, with only a batch of them held as objects at a time."""
    while batch := list(islice(rows, _BATCH)):
        yield frame(batch)


def text_frame(rows: Sequence[tuple[int, Sequence[str | None]]], positions: Mapping[str, int]) -> pl.DataFrame:
    """Build a frame of text columns and `LINE` from each row's line number and fields."""
    columns = [pl.Series(name, [fields[i] or None for _, fields in rows], pl.String) for name, i in positions.items()]
    return pl.DataFrame([*columns, pl.Series(LINE, [line for line, _ in rows], pl.Int64)])


@dataclass(frozen=True)
class Part:
    stored: Stored
    opened: Opened
    columns: tuple[str, ...]
    """The file's columns that are read."""
    numbers: tuple[str, ...]
    constants: Constants = field(default_factory=dict)
    layout: Layout = Layout()
    labels: tuple[str, ...] = ()
    """The classes that the spec lists."""

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        types = self.opened.preview.schema
        stored = {name: pl.String() if is_of_pandas(types[name]) else types[name] for name in self.columns}
        stored |= dict.fromkeys(self.constants, pl.String())
        return {name: pl.Float64() if name in self.numbers and _is_text(t) else t for name, t in stored.items()}

    def narrowed_to(self, names: Collection[str]) -> "Part":
        constants = {name: value for name, value in self.constants.items() if name in names}
        return replace(self, columns=tuple(name for name in self.columns if name in names), constants=constants)

    def scan(self) -> pl.LazyFrame | None:
        """Return a plan for the rows if the file holds them just as they are wanted, and else None."""
        stored, scan = self.opened.preview.schema, self.opened.scan
        if scan is None or self.layout.missing_values or self.constants.keys() & stored.keys():
            return None
        if any(stored[name] != self.schema[name] for name in self.columns) or self.constants.keys() & set(self.numbers):
            return None
        file_columns = [pl.nth(stored.names().index(name)) for name in self.columns]
        return scan.select(
            *file_columns, *(pl.lit(value, pl.String).alias(name) for name, value in self.constants.items())
        )

    def parser(self) -> NumberParser:
        return NumberParser(self.stored, self.opened.unit, self.layout.decimal, self._pointed, self.opened.names)

    def batches(self, parser: NumberParser | None = None) -> Iterator[pl.DataFrame]:
        """Yield the columns of `schema`, and `LINE`.

        A fault that only all rows can show is raised after the last batch.
        """
        parser, layout = parser or self.parser(), self.layout
        floats = {".": self.numbers, ",": (), None: self._pointed}[layout.decimal]
        with self.stored.explained():
            # A repeated header fails to parse in a column of numbers, so only files without one need this check.
            headers = self._header_rows() if len(self.opened.header) > 1 and not self.numbers else None
            for batch in self.opened.batches(() if layout.missing_values else floats):
                if headers:
                    headers.refuse_repeated(self._texts(batch), batch[LINE])
                yield self._converted(batch, parser)
            if headers and layout.columns and layout.skip_rows is None:
                headers.refuse_at_the_top()
        parser.finish()

    def holds_numbers(self, name: str) -> bool:
        """Whether the file itself has the column as numbers and nothing else. It may take a pass over the rows."""
        if name not in self.columns or not self.opened.typed:
            return self.schema[name].is_numeric()
        found_number = False
        for batch in self.opened.batches(()):
            typed = batch[TYPED + name].filter(~self._plain(name, batch).str.to_lowercase().is_in(ABSENT))
            if not typed.all():
                return False
            found_number = found_number or not typed.is_empty()
        return found_number

    def may_group_thousands(self) -> bool:
        """Whether all the first numbers of a column look like 1.200, so that only other files could settle the mark."""
        columns = (
            self._plain(name, self.opened.preview) for name in self._numbers_stored_as_text if name not in self._pointed
        )
        bare = (column.filter(~may_group_thousands(column)).str.contains(r"\d").any() for column in columns)
        return self.layout.decimal is None and not all(bare)

    @property
    def _numbers_stored_as_text(self) -> list[str]:
        stored = self.opened.preview.schema
        return [name for name in self.numbers if name in self.columns and stored[name] == pl.String]

    @cached_property
    def _pointed(self) -> list[str]:
        """The columns whose first rows show a decimal point.

        A decimal comma in a later row is then an error, as it would be in any order of the rows.
        """
        if self.opened.typed:
            return []
        columns = {name: self._plain(name, self.opened.preview).to_list() for name in self._numbers_stored_as_text}
        return [name for name, texts in columns.items() if any(map(shows_a_decimal_point, filter(None, texts)))]

    def _plain(self, name: str, batch: pl.DataFrame) -> pl.Series:
        """Return a column with its `missing_values` as nulls, and without its name, which Polars may take for a
        pattern.
        """
        column = batch[name].alias("")
        column = as_text(column) if is_of_pandas(column.dtype) else column
        gaps = self.layout.missing_values
        return (
            without_gaps(column, gaps, holds_numbers=name in self.numbers)
            if gaps and not column.dtype.is_nested()
            else column
        )

    def _converted(self, batch: pl.DataFrame, parser: NumberParser) -> pl.DataFrame:
        columns, lines = {name: self._plain(name, batch) for name in self.columns}, batch[LINE]
        for name, value in self.constants.items():
            if name in columns:
                self._refuse_disagreement(name, columns[name], value)
            columns[name] = pl.Series([value], dtype=pl.String).new_from_index(0, batch.height)
        for name in self.numbers:
            if name in columns and _is_text(columns[name].dtype):
                typed = batch[TYPED + name] if self.opened.typed and name not in self.constants else None
                numbers = parser.parse(name, columns[name].cast(pl.String), lines, typed)
                gaps = self.layout.missing_values
                columns[name] = without_gaps(numbers, gaps) if gaps else numbers
        return pl.DataFrame([*(column.alias(name) for name, column in columns.items()), lines])

    def _texts(self, batch: pl.DataFrame) -> list[pl.Series]:
        return [batch[name].alias("") for name in self.opened.header]

    def _header_rows(self) -> HeaderRows:
        def rows() -> Iterator[tuple[list[pl.Series], pl.Series]]:
            return ((self._texts(batch), batch[LINE]) for batch in self.opened.batches(()))

        opened = self.opened
        return HeaderRows(self.stored, opened.unit, opened.names, list(opened.header.values()), self.labels, rows)

    def _refuse_disagreement(self, name: str, column: pl.Series, value: str | None) -> None:
        distinct = column.unique()
        for held in as_text(distinct.filter(~matching(distinct, value))):
            if not are_alike(held, value):
                said = f"its `path` or `set` says {value!r}"
                raise self.stored.error(f"column {name!r} holds {held!r}, but {said}; rename one")


def _is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)
