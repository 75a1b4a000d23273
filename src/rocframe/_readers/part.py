"""One input file: opened far enough to know its columns, and read when asked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import polars as pl

from rocframe._core.labels import likeness
from rocframe._readers.numbers import Decimal, decimal_mark, parse_numbers
from rocframe._readers.paths import Constants
from rocframe._readers.stored import Stored

LINE = "\0line"
"""The column that tells where in its file a row stands."""

PREVIEW_ROWS = 1_000
_BATCH = 100_000

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """What a spec says of a file, where it does not leave that to be found."""

    separator: str | None = None
    decimal: Decimal | None = None
    skip_rows: int | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Opened:
    """What the reader of a format gives."""

    preview: pl.DataFrame
    """The needed columns of the first rows, as they are stored."""
    scan: Callable[[], tuple[pl.LazyFrame, bool]]
    """Those columns and `LINE` for all rows, and whether that plan reads the file rather than holds its rows."""
    unit: str = "line"
    classes: tuple[str, ...] = ()
    """Those that a KEEL file declares."""
    columnar: bool = False
    """Whether any slice of rows is quick to read again."""
    scan_floats: Callable[[Sequence[str]], tuple[pl.LazyFrame, bool]] | None = None
    """A quicker `scan` that parses these columns itself, and fails on all but plain numbers."""

    @staticmethod
    def of_rows(table: pl.DataFrame, unit: str = "line", classes: tuple[str, ...] = ()) -> "Opened":
        """A file that had to be read whole to be opened."""
        return Opened(table.drop(LINE).head(PREVIEW_ROWS), lambda: (table.lazy(), False), unit, classes)


def in_batches(rows: Iterator[T], frame: Callable[[Sequence[T]], pl.DataFrame]) -> pl.LazyFrame:
    """Rows that Python parses, with only a batch of them held as objects at a time."""
    frames = [frame([])]
    while batch := list(islice(rows, _BATCH)):
        frames.append(frame(batch))
    return pl.concat(frames).lazy()


@dataclass(frozen=True)
class Part:
    stored: Stored
    opened: Opened
    numbers: tuple[str, ...]
    constants: Constants = field(default_factory=dict)
    layout: Layout = Layout()

    @property
    def schema(self) -> dict[str, pl.DataType]:
        stored = dict(self.opened.preview.schema) | dict.fromkeys(self.constants, pl.String())
        return {name: pl.Float64() if name in self.numbers and _is_text(t) else t for name, t in stored.items()}

    def hopeful(self) -> "Part | None":
        """The same file, read on the hope that its numbers need no tidying."""
        if self.opened.scan_floats is None or self.layout.decimal == ",":
            return None
        return replace(self, opened=replace(self.opened, scan=partial(self.opened.scan_floats, self.numbers)))

    def scan(self) -> tuple[pl.LazyFrame, bool]:
        """The rows, and whether they are still in the file."""
        preview, wanted = self.opened.preview, self.schema
        with self.stored.explained():
            frame, lazy = self.opened.scan()
        twice = {name: value for name, value in self.constants.items() if name in preview.columns}
        frame = frame.with_columns(
            pl.lit(v, pl.String).alias(name) for name, v in self.constants.items() if name not in twice
        )
        texts = [name for name, dtype in frame.collect_schema().items() if name in self.numbers and _is_text(dtype)]
        if texts or twice:
            seen = (text for name in texts if name in preview.columns for text in preview[name].drop_nulls())
            decimal = self.layout.decimal or decimal_mark(self.stored, seen)
            convert = partial(_converted, self.stored, texts, twice, decimal, self.opened.unit)
            schema = {name: wanted[name] for name in frame.collect_schema() if name != LINE}
            frame = frame.map_batches(convert, schema=schema, streamable=True, slice_pushdown=True)
        position = {name: i for i, name in enumerate(frame.collect_schema())}
        return frame.select(pl.nth(position[name]) for name in wanted), lazy


def _is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def _converted(
    stored: Stored,
    texts: list[str],
    twice: Mapping[str, str | None],
    decimal: Decimal,
    unit: str,
    batch: pl.DataFrame,
) -> pl.DataFrame:
    columns = {series.name: series for series in batch if series.name != LINE}
    for name, value in twice.items():
        for own in columns[name].unique().cast(pl.String):
            if likeness(own or "").lstrip("0") != likeness(value or "").lstrip("0"):
                raise stored.error(f"column {name!r} holds {own!r}, but its `path` or `set` says {value!r}; rename one")
        columns[name] = pl.repeat(value, batch.height, dtype=pl.String, eager=True).alias(name)
    for name in texts:
        columns[name] = parse_numbers(stored, columns[name].cast(pl.String), batch[LINE], decimal, unit)
    return pl.DataFrame(list(columns.values()))
