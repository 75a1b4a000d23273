"""From a spec's entries to files, and from those to a source of rows, in memory or in partitions."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from rocframe._core.options import listing
from rocframe._core.progress import notify
from rocframe._core.source import Source
from rocframe._readers.inputs import Files, Found
from rocframe._readers.part import Layout, Part
from rocframe._readers.paths import shortest
from rocframe._readers.stacking import Stack
from rocframe._spec.models import Input
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._scale.partitioned import Workplace
    from rocframe._scale.runner import File


def find_inputs(
    entries: Sequence[Input], folder: Path, files: Files, memory: int | None, paths: Sequence[str] = ()
) -> tuple[list[Found], list[str]]:
    """The files, and any warning of others that were left out. `paths` stand in for those of the entries."""
    if paths:
        if len(entries) not in (1, len(paths)):
            raise SpecError(f"the spec has {len(entries)} inputs, so give --input once for each")
        entries, folder = list(entries) * (len(paths) // len(entries)), Path()
    found: list[Found] = []
    skipped: list[Path] = []
    for entry, path in zip(entries, paths or [entry.path for entry in entries], strict=True):
        layout = Layout(**{field.name: dict(entry)[field.name] for field in fields(Layout)})
        found += files.find(path, folder, entry.format, layout, entry.encoding, dict(entry.set), skipped)
    if memory is not None:
        _announce_whole_files(found, memory)
    suffixes = {Path(one.stored.name).suffix for one in found}
    if alike := [path for path in skipped if path.suffix in suffixes]:
        return found, [f"Left out, as a name that starts with _ is hidden: {listing(map(shortest, alike))}."]
    return found, []


def _announce_whole_files(found: list[Found], memory: int) -> None:
    # Python's objects take some ten times the file, and a workbook is compressed as well.
    if whole := [
        one.stored.name for one in found if one.stored.size * 20 > memory and one.format.read_whole(one.stored)
    ]:
        notify(f"Read whole, and so perhaps past the `memory` given: {listing(whole)}. Parquet and CSV keep within it.")


def read_stack(stack: Stack, place: "Workplace | None", width: int) -> tuple[Source, list[int]]:
    """With each file's number of rows. A row holds about `width` values."""
    stack.refuse_thousands()
    if place is None:
        frames = stack.read()
        source, counts = Source.of(pl.concat(frames)), [frame.height for frame in frames]
    else:
        from rocframe._scale.partitioned import Partitioned

        files = [_file(stack.of(part), part, place, width) for part in stack.parts]
        source, counts = Partitioned.of_files(place, files, stack.schema, width)
    if not sum(counts):
        raise DataError(f"{listing(part.stored.name for part in stack.parts)}: there are no rows")
    return source, counts


def _file(own: Stack, part: Part, place: "Workplace", width: int) -> "File":
    from rocframe._scale.runner import File

    stored = part.stored
    return File(
        scan=None if stored.spooled else own.scan(part),
        pieces=partial(own.pieces, part, place.rows_at_once(width)),
        explained=stored.explained,
        fits=not (stored.spooled or stored.zipped) and stored.size <= place.memory // 4,
    )
