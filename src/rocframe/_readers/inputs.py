"""From paths to parts."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

import polars as pl

from rocframe._core.options import listing
from rocframe._readers import columnar, delimited, excel, keel, records
from rocframe._readers.header import Needs
from rocframe._readers.part import Layout, Opened, Part
from rocframe._readers.paths import Constants, expand, hive_values, members
from rocframe._readers.stacking import check_alike, common_schema, conformed
from rocframe._readers.stored import Stored
from rocframe.errors import DataError, SpecError

Format = Literal["csv", "tsv", "parquet", "ipc", "json", "jsonl", "xlsx", "keel"]
STDIN = "-"

_TEXT = ("separator", "decimal", "skip_rows", "encoding")
_READERS: dict[str, tuple[Callable[[Stored, Needs, Layout], Opened], tuple[str, ...]]] = {
    "csv": (delimited.open_delimited, _TEXT),
    "tsv": (delimited.open_delimited, _TEXT),
    "parquet": (columnar.open_parquet, ()),
    "ipc": (columnar.open_ipc, ()),
    "json": (records.open_json, ("decimal", "encoding")),
    "jsonl": (records.open_json_lines, ("decimal", "encoding")),
    "xlsx": (excel.open_excel, ("decimal", "skip_rows", "sheet")),
    "keel": (keel.open_keel, ("decimal", "encoding")),
}
_SUFFIXES: dict[str, Format] = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "ipc",
    ".ipc": "ipc",
    ".feather": "ipc",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".xls": "xlsx",
}


@dataclass(frozen=True)
class Found:
    """A file that an input's path leads to."""

    stored: Stored
    format: Format
    layout: Layout = field(default_factory=Layout)
    constants: Constants = field(default_factory=dict)
    may_be_empty: bool = False

    def open(self, needs: Needs) -> Part:
        reader, options = _READERS[self.format]
        given = [f.name for f in fields(self.layout) if getattr(self.layout, f.name) is not None]
        for key in given + ["encoding"] * bool(self.stored.encoding):
            if key not in options:
                raise SpecError(f"`{key}` does not apply to {self.stored.name}, which is read as {self.format}", key)
        named = {*needs.texts, *needs.numbers}
        constants = {name: value for name, value in self.constants.items() if name in named or not named}
        with self.stored.explained():
            opened = reader(self.stored, needs.given(constants), self.layout)
        if opened.preview.is_empty() and not self.may_be_empty:
            raise self.stored.error("there are no rows")
        numbers = (*needs.numbers, *needs.classes(opened.preview.columns))
        return Part(self.stored, opened, numbers, constants, self.layout)


def find(
    path: str,
    folder: Path,
    format: Format | None = None,
    layout: Layout = Layout(),  # noqa: B008
    encoding: str | None = None,
    constants: Constants | None = None,
) -> list[Found]:
    if path == STDIN:
        stored = Stored("standard input", sys.stdin.buffer.read(), encoding)
        return [Found(stored, format or "csv", layout, constants or {})]
    found = []
    for match, named in expand(path, folder):
        if clash := named.keys() & (constants or {}):
            raise SpecError(f"{listing(clash)} is both in the `path` and in `set`", "set")
        for file in members(match) if match.is_dir() else [match]:
            stored = Stored(min(os.path.relpath(file), os.path.normpath(file), key=len), file.absolute(), encoding)
            kind = format or _SUFFIXES.get(Path(file.name.lower().removesuffix(".gz")).suffix, "csv")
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
    texts = (*needs.texts, *[keel.ROW] * line, *files[0].constants)
    parts = [found.open(Needs(needs.numbers, texts, needs.pattern)) for found in files]
    check_alike(parts)
    schema = common_schema(parts)
    return pl.concat(conformed(part, schema)[0] for part in parts)
