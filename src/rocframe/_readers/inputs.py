"""From paths to parts."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from rocframe._core.options import listing
from rocframe._readers import keel
from rocframe._readers.formats import FORMATS, Format, format_of
from rocframe._readers.header import Needs
from rocframe._readers.part import Layout, Part
from rocframe._readers.paths import Constants, expand, hive_values, members
from rocframe._readers.stacking import check_alike, scan
from rocframe._readers.stored import Stored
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

    def open(self, needs: Needs) -> Part:
        for key, value in (vars(self.layout) | {"encoding": self.stored.encoding}).items():
            if value is not None and key not in self.format.keys:
                raise SpecError(
                    f"`{key}` does not apply to {self.stored.name}, which is read as {self.format.name}", key
                )
        named = {*needs.texts, *needs.numbers}
        constants = {name: value for name, value in self.constants.items() if name in named or not named}
        with self.stored.explained():
            opened = self.format.reader(self.stored, needs.given(constants), self.layout)
        if opened.preview.is_empty() and not self.may_be_empty:
            raise self.stored.error("there are no rows")
        numbers = (*needs.numbers, *needs.classes(opened.preview.columns))
        return Part(self.stored, opened, numbers, constants, self.layout)


def find(
    path: str,
    folder: Path,
    format: str | None = None,
    layout: Layout = Layout(),  # noqa: B008
    encoding: str | None = None,
    constants: Constants | None = None,
) -> list[Found]:
    if path == STDIN:
        stored = Stored("standard input", sys.stdin.buffer.read(), encoding)
        return [Found(stored, FORMATS[format or "csv"], layout, constants or {})]
    found = []
    for match, named in expand(path, folder):
        if clash := named.keys() & (constants or {}):
            raise SpecError(f"{listing(clash)} is both in the `path` and in `set`", "set")
        for file in members(match) if match.is_dir() else [match]:
            stored = Stored(min(os.path.relpath(file), os.path.normpath(file), key=len), file.absolute(), encoding)
            kind = FORMATS[format] if format else format_of(file)
            values = hive_values(file.relative_to(folder) if file.is_relative_to(folder) else file)
            found.append(Found(stored, kind, layout, values | named | (constants or {}), may_be_empty=file != match))
    return found


def keel_needs(found: Found) -> Needs:
    """What a KEEL file offers: probabilities, hard labels, or numbers."""
    opened = found.open(Needs()).opened
    if "prediction" not in opened.preview.columns:
        return Needs(texts=("truth",), pattern=keel.PATTERN)
    return Needs(texts=("truth", "prediction")) if opened.classes else Needs(numbers=("truth", "prediction"))


def pool_keel(paths: Sequence[str], line: bool) -> pl.LazyFrame:
    files = [found for path in paths for found in find(path, Path(), "keel")]
    if not files:
        raise DataError("`scan_keel` needs at least one path")
    needs = keel_needs(files[0])
    texts = (*needs.texts, *([keel.ROW] if line else []), *files[0].constants)
    parts = [found.open(Needs(needs.numbers, texts, needs.pattern)) for found in files]
    check_alike(parts)
    return scan(parts)
