"""One input file: opened far enough to know its columns, and read from front to back when asked."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from rocframe._core.labels import likeness
from rocframe._core.values import as_text, is_of_pandas
from rocframe._readers.numbers import Decimal, NumberParser, shows_a_decimal_point
from rocframe._readers.paths import Constants
from rocframe._readers.spelling import matching
from rocframe._readers.stored import Stored

LINE = "\0line"
"""The column that tells where in its file a row stands."""

PREVIEW_ROWS = 1_000
_BATCH = 50_000

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """What a spec says of a file, where it does not leave that to be found."""

    separator: str | None = None
    decimal: Decimal | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    columns: Sequence[str] | None = None
    quote: str | None = None
    missing_values: Sequence[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Opened:
    """What the reader of a format gives."""

    preview: pl.DataFrame
    """The needed columns of the first rows, as they are stored."""
    batches: Callable[[Collection[str]], Iterator[pl.DataFrame]]
    """Those columns and `LINE`, for all rows. It may give the columns named as floats, where they plainly are."""
    unit: str = "line"
    header: Mapping[str, str] = field(default_factory=dict)
    """How a header row spells the columns, if the format has one."""
    classes: tuple[str, ...] = ()
    """Those that a KEEL file declares."""
    numeric: Collection[str] = ()
    """The columns that come as text, but that the file holds as numbers."""
    scan: pl.LazyFrame | None = None
    """The needed columns, if any slice of their rows is quick to read."""

    @staticmethod
    def of_rows(table: pl.DataFrame, **facts: Any) -> "Opened":
        """A file that has been read whole."""
        return Opened(preview=table.drop(LINE).head(PREVIEW_ROWS), batches=lambda _: iter([table]), **facts)


def in_batches(rows: Iterator[T], frame: Callable[[Sequence[T]], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Rows that Python parses, with only a batch of them held as objects at a time."""
    while batch := list(islice(rows, _BATCH)):
        yield frame(batch)


def text_frame(rows: Sequence[tuple[int, Sequence[str | None]]], positions: Mapping[str, int]) -> pl.DataFrame:
    """From each row's line and fields."""
    columns = [pl.Series(name, [fields[i] or None for _, fields in rows], pl.String) for name, i in positions.items()]
    return pl.DataFrame([*columns, pl.Series(LINE, [line for line, _ in rows], pl.Int64)])


@dataclass(frozen=True)
class Part:
    stored: Stored
    opened: Opened
    columns: tuple[str, ...]
    """Those of the file that are read."""
    numbers: tuple[str, ...]
    constants: Constants = field(default_factory=dict)
    layout: Layout = Layout()

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        types = self.opened.preview.schema
        stored = {name: pl.String() if is_of_pandas(types[name]) else types[name] for name in self.columns}
        stored |= dict.fromkeys(self.constants, pl.String())
        return {name: pl.Float64() if name in self.numbers and _is_text(t) else t for name, t in stored.items()}

    def scan(self) -> pl.LazyFrame | None:
        """The rows as a plan, if the file has them just as they are wanted."""
        stored, scan = self.opened.preview.schema, self.opened.scan
        if scan is None or self.layout.missing_values or self.constants.keys() & stored.keys():
            return None
        if any(stored[name] != self.schema[name] for name in self.columns) or self.constants.keys() & set(self.numbers):
            return None
        own = [pl.nth(stored.names().index(name)) for name in self.columns]
        return scan.select(*own, *(pl.lit(value, pl.String).alias(name) for name, value in self.constants.items()))

    def batches(self) -> Iterator[pl.DataFrame]:
        """The columns of `schema`, and `LINE`. A fault that only all rows can show is raised after the last."""
        decimal = self.layout.decimal or self._evident_decimal()
        parser = NumberParser(self.stored, self.opened.unit, decimal, stated=self.layout.decimal is not None)
        floats = self.numbers if decimal == "." and not self.layout.missing_values else ()
        with self.stored.explained():
            for batch in self.opened.batches(floats):
                yield self._converted(batch, parser)
        parser.finish()

    def _evident_decimal(self) -> Decimal | None:
        """One number can settle it. A later one that disagrees is then an error, as it is in any order."""
        columns = (self.opened.preview[name] for name in self.numbers if name in self.columns)
        texts = (text for column in columns if column.dtype == pl.String for text in column.to_list() if text)
        gaps = self.layout.missing_values or ()
        return "." if any(shows_a_decimal_point(text) and text.strip() not in gaps for text in texts) else None

    def _converted(self, batch: pl.DataFrame, parser: NumberParser) -> pl.DataFrame:
        columns, lines = {name: batch[name] for name in self.columns}, batch[LINE]
        if not self.numbers:
            self._refuse_repeated_header(columns, lines)
        for name, column in columns.items():
            column = as_text(column) if is_of_pandas(column.dtype) else column
            columns[name] = self._without_gaps(column) if self.layout.missing_values else column
        for name, value in self.constants.items():
            if name in columns:
                self._refuse_disagreement(columns[name], value)
            columns[name] = pl.Series(name, [value], pl.String).new_from_index(0, batch.height)
        for name in self.numbers:
            if name in columns and _is_text(columns[name].dtype):
                columns[name] = parser.parse(columns[name].cast(pl.String), lines)
        return pl.DataFrame([*columns.values(), lines])

    def _without_gaps(self, column: pl.Series) -> pl.Series:
        distinct = column.unique()
        gaps = pl.concat([distinct.filter(matching(distinct, text)) for text in self.layout.missing_values or ()])
        return column.clone().scatter(column.is_in(gaps.implode()).arg_true(), None)

    def _refuse_repeated_header(self, columns: Mapping[str, pl.Series], lines: pl.Series) -> None:
        """As where files were joined end to end. In a column of numbers it would show by itself."""
        same = None
        for name, spelled in self.opened.header.items():
            own = columns[name].str.contains(rf"(?i)^[\s\x{{feff}}]*\"?{pl.escape_regex(spelled)}\"?\s*$")
            if not (same := own if same is None else same & own).any():
                return
        if same is not None and len(self.opened.header) > 1:
            message = "the header is repeated; remove it, or keep the files apart"
            raise self.stored.error(message, lines.filter(same)[0], unit=self.opened.unit)

    def _refuse_disagreement(self, column: pl.Series, value: str | None) -> None:
        distinct = column.unique()
        for own in as_text(distinct.filter(~matching(distinct, value))):
            if likeness(own or "").lstrip("0") != likeness(value or "").lstrip("0"):
                said = f"its `path` or `set` says {value!r}"
                raise self.stored.error(f"column {column.name!r} holds {own!r}, but {said}; rename one")


def _is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)
