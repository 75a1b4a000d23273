"""From parts to rows that stack."""

import copy
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from rocframe._core.options import listing
from rocframe._core.values import as_text
from rocframe._readers.numbers import may_have_lost_digits
from rocframe._readers.part import LINE, Part


class Stack:
    """Files read as one table. Where they disagree on a column's type, scores become floats and the rest text."""

    def __init__(self, parts: Sequence[Part]) -> None:
        _check_alike(parts)
        self.parts, self.schema = parts, pl.Schema()
        self._numeric: set[str] = set()
        """The columns of text that some file holds as numbers, so that 0.50 in another is its 0.5."""
        self._zoned: set[str] = set()
        """The columns of instants that the files hold in different time zones."""
        for name in parts[0].schema:
            dtypes = {part.schema[name] for part in parts}
            dtypes = dtypes - {pl.Null()} or dtypes
            if any(t.is_float() or t.is_decimal() for t in dtypes) or {name in p.opened.numeric for p in parts} == {
                True,
                False,
            }:
                self._numeric.add(name)
            if len({dtype.time_zone for dtype in dtypes if isinstance(dtype, pl.Datetime)} - {None}) > 1:
                self._zoned.add(name)
            if len(dtypes) > 1 and all(dtype.is_integer() for dtype in dtypes):
                dtypes = {pl.Int64()}
            mixed = pl.Float64() if name in parts[0].numbers else pl.String()
            self.schema[name] = dtypes.pop() if len(dtypes) == 1 else mixed

    def of(self, part: Part) -> "Stack":
        """What a worker needs to read one part, without the others."""
        own = copy.copy(self)
        own.parts = [part]
        return own

    def pieces(self, part: Part, size: int) -> Iterator[pl.DataFrame]:
        return regrouped(self.batches(part), size)

    def read(self) -> list[pl.DataFrame]:
        """Each part's rows."""
        frames = []
        for part in self.parts:
            if (scan := self.scan(part)) is not None:
                with part.stored.explained():
                    frames.append(scan.collect())
            else:
                batches = list(self.batches(part))
                frames.append(pl.concat(batches) if batches else pl.DataFrame(schema=self.schema))
        return frames

    def scan(self, part: Part) -> pl.LazyFrame | None:
        """A part's rows as a plan, if they need no converting."""
        if part.schema != dict(self.schema) or self._respelt or (scan := part.scan()) is None:
            return None
        return scan.select(pl.nth(list(part.schema).index(name)) for name in self.schema)

    def batches(self, part: Part, *, lines: bool = False) -> Iterator[pl.DataFrame]:
        for batch in part.batches():
            columns = [self._conformed(part, batch[name], dtype) for name, dtype in self.schema.items()]
            yield pl.DataFrame([*columns, batch[LINE]] if lines else columns)

    @property
    def _respelt(self) -> set[str]:
        return {name for name in self._numeric if self.schema[name] == pl.String}

    def _conformed(self, part: Part, column: pl.Series, dtype: pl.DataType) -> pl.Series:
        if dtype == pl.String:
            if column.name in self._zoned and isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
                column = column.dt.convert_time_zone("UTC")
            return _as_numbers_spell(as_text(column)) if column.name in self._numeric else as_text(column)
        if column.dtype == dtype:
            return column
        # By its shortest digits, so that a Float32 0.7 is still the other files' 0.7.
        conformed = (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(dtype)
        if column.dtype.is_integer() and dtype.is_float() and may_have_lost_digits(conformed):
            raise part.stored.error(f"column {column.name!r} has integers too long for the floats of the other files")
        return conformed


def _as_numbers_spell(texts: pl.Series) -> pl.Series:
    """One spelling for each fraction. Whole numbers have theirs already, and may be too long for a float."""
    numbers = texts.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.cast(pl.String).zip_with((numbers.is_finite() & texts.str.contains("[.eE]")).fill_null(False), texts)


def _check_alike(parts: Sequence[Part]) -> None:
    """Files that are stacked must have the same classes, and none may be counted twice."""
    first = parts[0]
    declared = next((part for part in parts if part.opened.classes), first)
    seen = set()
    for part in parts:
        if part.opened.classes and set(part.opened.classes) != set(declared.opened.classes):
            theirs = f"{declared.stored.name} has {listing(declared.opened.classes)}"
            raise part.stored.error(f"its classes are {listing(part.opened.classes)}, but {theirs}")
        if odd := part.schema.keys() ^ first.schema.keys():
            raise part.stored.error(f"its columns differ from those of {first.stored.name} in {listing(sorted(odd))}")
        file = part.stored.path.stat()
        identity = (file.st_dev, file.st_ino or part.stored.path, part.layout.sheet, *part.constants.items())
        if identity in seen:
            raise part.stored.error("the inputs name this file twice, so its rows would count twice", key="path")
        seen.add(identity)


def regrouped(batches: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """The same rows, `size` at a time."""
    held: list[pl.DataFrame] = []
    count = 0
    for batch in batches:
        held.append(batch)
        count += batch.height
        while count >= size:
            rows = pl.concat(held)
            yield rows[:size]
            held, count = [rows[size:]], count - size
    if count:
        yield pl.concat(held)
