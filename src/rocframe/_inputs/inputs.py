"""From paths to parts."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from rocframe._inputs import keel
from rocframe._inputs.delta import DeltaTable
from rocframe._inputs.formats import FORMATS, Format, format_of
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.part import Layout, Part
from rocframe._inputs.paths import (
    DELTA_LOG,
    Constants,
    expand,
    hive_values,
    members,
    portable,
    refuse_table_formats,
    shortest,
)
from rocframe._inputs.remote import Listing, is_remote
from rocframe._inputs.spool import Spool
from rocframe._inputs.stacking import Stack
from rocframe._inputs.stored import Stored, stamp_of
from rocframe._problem.columns import is_packed
from rocframe._problem.labels import DECLARED
from rocframe._problem.nested import path_advice
from rocframe._problem.options import listing, one_of
from rocframe._problem.spelling import MISSING, is_number
from rocframe.errors import DataError, SpecError

STDIN = "-"


@dataclass(frozen=True)
class Found:
    """A file that an input's path leads to."""

    stored: Stored
    format: Format
    layout: Layout = field(default_factory=Layout)
    constants: Constants = field(default_factory=dict)
    may_be_empty: bool = False
    named: Collection[str] = ()
    """The names in `constants` that the user has given, in the path or in `set`."""
    rename: Mapping[str, str] = field(default_factory=dict)

    def open(self, needs: NeededColumns) -> Part:
        for key, value in (vars(self.layout) | {"encoding": self.stored.encoding}).items():
            if value is not None and key not in (*self.format.keys, "missing_values"):
                read = f"{self.stored.name}, which is read as {self.format.name}"
                raise SpecError(f"`{key}` does not apply to {read}", key)
        named = {*needs.texts, *needs.numbers}
        constants = {name: value for name, value in self.constants.items() if name in named or not named}
        with self.stored.explained():
            file_needs = replace(needs.given(constants), rename=tuple(self.rename.items()))
            opened = self.format.reader(self.stored, file_needs, self.layout)
        preview = opened.preview
        if preview.is_empty() and not self.may_be_empty:
            raise self.stored.error("there are no rows")
        for name, dtype in preview.schema.items():
            if name in named and dtype.is_nested() and not is_packed(dtype):
                fault = f"column {name!r} is {dtype}, but a spec takes plain values or lists of numbers"
                raise self.stored.error(f"{fault}; {path_advice(name)}")
        # A column of words that fits a score pattern is left out. If it was a class's column after all, that class is
        # later refused for having no score.
        matched = [name for name in needs.classes(preview.columns) if name not in needs.flags(preview.columns)]
        words = [name for name in matched if not needs.labels and _holds_words(preview[name], self.layout)]
        words = words if len(matched) - len(words) > 1 else []
        columns = tuple(name for name in preview.columns if name not in words)
        numbers = (*needs.numbers, *(name for name in matched if name not in words))
        return Part(self.stored, opened, columns, numbers, constants, self.layout, needs.labels)


def _holds_words(column: pl.Series, layout: Layout) -> bool:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return False
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return True
    gaps = {*MISSING, *(text.lower() for text in layout.missing_values or ())}
    present = (text for value in column.to_list() if (text := (value or "").strip().lower()) not in gaps)
    first = next(present, None)
    return first is not None and not is_number(first) and not any(map(is_number, present))


class Files(Spool):
    """Finds the files of inputs. They can be read for as long as this context is open."""

    def find(
        self,
        path: str,
        folder: Path,
        format: str | None = None,
        layout: Layout = Layout(),  # noqa: B008
        encoding: str | None = None,
        constants: Constants | None = None,
        skipped: list[Path] | None = None,
    ) -> list[Found]:
        """Find the files that a path leads to. Those that are passed over because of a leading `_` go to `skipped`."""
        if path == STDIN:
            stored = Stored("standard input", self.copy_of(None), encoding, spooled=True)
            return [Found(stored, FORMATS[format or "csv"], layout, constants or {})]
        if not is_remote(path) and (scheme := re.match(r"[A-Za-z][\w+]+://", path)):
            advice = "write s3://" if scheme[0] in ("s3a://", "s3n://") else "give a file, or s3://, gs:// or az://"
            raise DataError(f"an address with {scheme[0]} cannot be read; {advice}", "path")
        skipped = [] if skipped is None else skipped
        if table := _delta_table(path, folder, format):
            return [
                Found(
                    replace(table, encoding=encoding),
                    FORMATS["delta"],
                    layout,
                    constants or {},
                    named=tuple(constants or ()),
                )
            ]

        def as_found(stored: Stored, file: Path, named: Constants, within: bool) -> Found:
            if clash := named.keys() & (constants or {}):
                raise SpecError(f"{listing(clash)} is both in the `path` and in `set`", "set")
            kind = FORMATS[format] if format else format_of(file)
            named = named | (constants or {})
            return Found(stored, kind, layout, hive_values(file) | named, within, tuple(named))

        if is_remote(path):
            return [
                as_found(remote, remote.path, named, within)
                for remote, named, within in Listing(path).objects(encoding, skipped)
            ]
        found = []
        for match, named in expand(path, folder, skipped):
            for file in members(match, skipped) if match.is_dir() else [match]:
                spooled = not file.is_file()
                place = self.copy_of(file) if spooled else file.absolute()
                stored = Stored(shortest(file), place, encoding, spooled, stamp_of(place))
                relative_path = file.relative_to(folder) if file.is_relative_to(folder) else file
                found.append(as_found(stored, relative_path, named, file != match))
        # One file that is named in full is what the user means, wherever it lies.
        if len(found) > 1 or found[0].may_be_empty or not (folder / portable(path)).expanduser().exists():
            refuse_table_formats(entry.stored.path for entry in found)
        return found


def _delta_table(path: str, folder: Path, format: str | None) -> DeltaTable | None:
    if format not in (None, "delta"):
        return None
    if is_remote(path):
        objects = Listing(path)
        return DeltaTable.at(objects.address, objects.address) if format or objects.is_delta_table() else None
    place = folder / Path(portable(path)).expanduser()
    if os.path.isdir(place if format else place / DELTA_LOG):  # noqa: PTH112
        return DeltaTable.at(shortest(place), str(place.resolve()))
    return None


def keel_needs(found: Found) -> NeededColumns:
    """Return the columns that a KEEL file offers: probabilities, hard labels, or numbers."""
    opened = found.open(NeededColumns()).opened
    if "prediction" not in opened.preview.columns:
        return NeededColumns(texts=("truth",), patterns=(keel.PATTERN,))
    return (
        NeededColumns(texts=("truth", "prediction"))
        if opened.classes
        else NeededColumns(numbers=("truth", "prediction"))
    )


def pool_keel(paths: Sequence[str], line: bool, tasks: Sequence[str]) -> pl.LazyFrame:
    with Files() as opened:
        files = [found for path in paths for found in opened.find(path, Path(), "keel")]
        if not files:
            raise DataError("`scan_keel` needs at least one path")
        for name in tasks:
            one_of("tasks", name, files[0].constants, "{name} of the path")
        needs = keel_needs(files[0])
        texts = (*needs.texts, *([keel.ROW] if line else []), *files[0].constants)
        stack = Stack([found.open(NeededColumns(needs.numbers, texts, needs.patterns)) for found in files], tasks)
        return pl.concat(stack.read()).drop(DECLARED, strict=False).lazy()
