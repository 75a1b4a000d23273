"""From parts to rows that stack."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from rocframe._inputs.numbers import may_have_lost_digits
from rocframe._inputs.part import LINE, Part
from rocframe._problem.columns import is_packed
from rocframe._problem.labels import DECLARED, ORDER
from rocframe._problem.options import listing
from rocframe._problem.spelling import as_floats, as_text

_TASKS = "if they are separate problems, name what tells them apart in `tasks`"


class Stack:
    """Files read as one table. Where they disagree on a column's type, scores become floats and the rest text."""

    def __init__(self, parts: Sequence[Part], tasks: Sequence[str] = ()) -> None:
        """Check that the files are alike, and settle each column's type.

        Files of different `tasks` may differ in their classes, and so in their scores.
        """
        _check_alike(parts, tasks)
        self.parts, self.schema = parts, pl.Schema()
        self._nulls: dict[str, pl.Series] = {}
        """The columns of nulls that were made for the last file. They are reused, as the next file is often as long."""
        self._zoned: set[str] = set()
        """The columns of instants that the files hold in different time zones."""
        holders: dict[str, list[Part]] = {}
        for part in parts:
            for name in part.schema:
                holders.setdefault(name, []).append(part)
        for name, holding_parts in holders.items():
            dtypes = {part.schema[name] for part in holding_parts}
            dtypes = dtypes - {pl.Null()} or dtypes
            if len({dtype.time_zone for dtype in dtypes if isinstance(dtype, pl.Datetime)} - {None}) > 1:
                self._zoned.add(name)
            if len(dtypes) > 1 and all(dtype.is_integer() for dtype in dtypes):
                dtypes = _common_integer(holding_parts, name) or dtypes
            mixed: pl.DataType = pl.Float64() if name in holding_parts[0].numbers else pl.String()
            mixed = pl.List(pl.Float64) if any(map(is_packed, dtypes)) else mixed
            self.schema[name] = dtypes.pop() if len(dtypes) == 1 else mixed
        if tasks and any(part.opened.classes for part in parts):
            self.schema[DECLARED] = pl.String()
        elif tasks and len({part.columns for part in parts}) > 1:
            self.schema[ORDER] = pl.String()

    def narrowed_to(self, part: Part) -> "Stack":
        """Return a copy with only one part, which is all that a worker needs to read that part."""
        narrowed = copy.copy(self)
        narrowed.parts = [part]
        return narrowed

    def pieces(self, part: Part, size: int) -> Iterator[pl.DataFrame]:
        return regrouped(self.batches(part), size)

    def read(self) -> list[pl.DataFrame]:
        """Read the rows of each part."""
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
        """Return a plan for a part's rows if they need no converting, and else None."""
        if part.schema != dict(self.schema) or (scan := part.scan()) is None:
            return None
        return scan.select(pl.nth(list(part.schema).index(name)) for name in self.schema)

    def batches(self, part: Part, *, lines: bool = False) -> Iterator[pl.DataFrame]:
        for batch in part.batches():
            columns = [self._column(part, name, batch) for name in self.schema]
            yield pl.DataFrame([*columns, batch[LINE]] if lines else columns)

    def _column(self, part: Part, name: str, batch: pl.DataFrame) -> pl.Series:
        if name in part.schema:
            return self._conformed(part, name, batch[name].alias("")).alias(name)
        if names := {DECLARED: part.opened.classes, ORDER: part.columns}.get(name):
            return pl.Series(name, ["\n".join(names)]).new_from_index(0, batch.height)
        if len(self._nulls.get(name, ())) != batch.height or not batch.height:
            self._nulls[name] = pl.Series(name, dtype=self.schema[name]).clear(batch.height)
        return self._nulls[name]

    def has_types(self, name: str) -> bool:
        """Whether some file may hold the column as numbers, though it is stacked as text."""
        typed = (part.opened.typed or part.schema[name].is_numeric() for part in self.parts if name in part.schema)
        return self.schema[name] == pl.String and any(typed)

    def holds_numbers(self, name: str) -> bool:
        """Whether some file holds the column as numbers, so that 0.50 in another file means the same as its 0.5."""
        return any(part.holds_numbers(name) for part in self.parts if name in part.schema)

    def refuse_thousands(self) -> None:
        """Raise if one file has a number such as 1.200, and another has one such as 900.

        The numbers within one file are judged as that file is read.
        """
        if len(self.parts) > 1 and any(part.may_group_thousands() for part in self.parts):
            parsers = [part.parser() for part in self.parts]
            for part, parser in zip(self.parts, parsers, strict=True):
                deque(part.batches(parser), maxlen=0)
            for parser in parsers:
                parser.refuse_thousands(parsers)

    def _conformed(self, part: Part, name: str, column: pl.Series) -> pl.Series:
        dtype = self.schema[name]
        if dtype == pl.String:
            if name in self._zoned and isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
                column = column.dt.convert_time_zone("UTC")
            return as_text(column)
        if column.dtype == dtype:
            return column
        if is_packed(dtype) and not is_packed(column.dtype):
            raise part.stored.error(f"column {name!r} holds plain values, and in another file lists")
        if column.dtype.is_decimal():
            return as_floats(column, name)
        # A Float32 is cast through its shortest digits, so that its 0.7 still equals the other files' 0.7.
        conformed = (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(dtype)
        if column.dtype.is_integer() and dtype.is_float() and may_have_lost_digits(conformed):
            raise part.stored.error(f"column {name!r} has integers too long for the floats of the other files")
        return conformed


def _common_integer(parts: Sequence[Part], name: str) -> set[pl.DataType]:
    """Find a 64-bit type that holds the column of every file, if there is one.

    The values are read only if some file has one of the widest types.
    """
    if not any(part.schema[name] in (pl.UInt64, pl.Int128, pl.UInt128) for part in parts):
        return {pl.Int64()}
    columns = (batch[name].alias("") for part in parts for batch in part.batches())
    ends = [end for column in columns for end in (column.min(), column.max()) if isinstance(end, int)]
    for dtype, held in ((pl.Int64(), range(-(2**63), 2**63)), (pl.UInt64(), range(2**64))):
        if all(end in held for end in ends):
            return {dtype}
    return set()


def _check_alike(parts: Sequence[Part], tasks: Sequence[str]) -> None:
    """Raise if the files of a task differ in their classes or columns, or if a file would be counted twice."""
    firsts: dict[object, Part] = {}
    declaring: dict[object, Part] = {}
    seen = set()
    for i, part in enumerate(parts):
        # If the task is named by a column within the files, each file may hold a different task.
        task = tuple(part.constants.get(name, i) for name in tasks)
        first = firsts.setdefault(task, part)
        declared = declaring.setdefault(task, part) if part.opened.classes else part
        if part.opened.classes and set(part.opened.classes) != set(declared.opened.classes):
            theirs = f"{declared.stored.name} has {listing(declared.opened.classes)}"
            raise part.stored.error(f"its classes are {listing(part.opened.classes)}, but {theirs}; {_TASKS}")
        if odd := part.schema.keys() ^ first.schema.keys():
            raise part.stored.error(
                f"its columns differ from those of {first.stored.name} in {listing(sorted(odd))}; {_TASKS}"
            )
        identity = (part.stored.identity, part.layout.sheet, *part.constants.items())
        if identity in seen:
            raise part.stored.error("the inputs name this file twice, so its rows would count twice", key="path")
        seen.add(identity)


def regrouped(batches: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Yield the same rows in batches of `size`."""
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
