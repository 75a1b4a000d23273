"""From stacked files to a source of rows, in memory or in partitions."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import polars as pl

from rocframe._engine.source import Source
from rocframe._inputs.part import Part
from rocframe._inputs.stacking import Stack
from rocframe._problem.options import listing
from rocframe.errors import DataError

if TYPE_CHECKING:
    from rocframe._engine.partitions.partitioned import Workplace
    from rocframe._engine.partitions.runner import File


_MOST_VALUES = 100_000_000


def read_stack(stack: Stack, place: "Workplace | None", width: int) -> tuple[Source, list[int]]:
    """Read the files into a source, and return it with each file's number of rows. A row holds about `width` values."""
    stack.refuse_thousands()
    if place is None:
        _refuse_swollen(stack.parts, width)
        frames = stack.read()
        source, counts = Source.of(pl.concat(frames)), [frame.height for frame in frames]
    else:
        from rocframe._engine.partitions.partitioned import Partitioned

        files = [_file(stack.narrowed_to(part), part, place, width) for part in stack.parts]
        source, counts = Partitioned.from_files(place, files, stack.schema, width)
    if not sum(counts):
        raise DataError(f"{listing(part.stored.name for part in stack.parts)}: there are no rows")
    return source, counts


def _refuse_swollen(parts: Sequence[Part], width: int) -> None:
    """Raise if a file has far more values than bytes. A few kilobytes of Parquet can hold billions of equal rows."""
    for part in (part for part in parts if part.opened.scan is not None and part.stored.size):
        with part.stored.explained():
            rows = cast(pl.LazyFrame, part.opened.scan).select(pl.len()).collect().item()
        if rows * width > max(_MOST_VALUES, 100 * part.stored.size):
            fault = f"its {rows:,} rows are over {_MOST_VALUES:,} values, and over 100 for each byte of the file"
            raise part.stored.error(f"{fault}; if that is meant, set `memory` to read it in partitions")


def _file(stack: Stack, part: Part, place: "Workplace", width: int) -> "File":
    from rocframe._engine.partitions.runner import File

    stored = part.stored
    return File(
        scan=None if stored.spooled else stack.scan(part),
        pieces=partial(stack.pieces, part, place.rows_at_once(width)),
        explained=stored.explained,
        fits=not (stored.spooled or stored.zipped) and stored.size <= place.memory // 4,
    )
