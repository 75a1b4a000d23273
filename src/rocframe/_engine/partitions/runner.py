"""Running tasks on parts of the data, and the runner that takes them in turn on this machine."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from rocframe._engine.progress import track
from rocframe.errors import DataError

T = TypeVar("T")

Chunk = Callable[[], pl.LazyFrame]
"""Gives some rows, on the machine that calls it."""

Rows = Callable[[Any], pl.LazyFrame]
"""Gives the rows of a task's item, which is a chunk or holds one."""

Scatter = Callable[[Any], dict[int, pl.DataFrame]]


@dataclass(frozen=True, kw_only=True)
class File:
    """An input, with all that a worker needs to read it."""

    scan: pl.LazyFrame | None
    """A plan for the file's rows, if any slice is quick to read again. Otherwise the file is read once and kept."""
    pieces: Callable[[], Iterator[pl.DataFrame]]
    """Yields the file's rows from front to back, a chunk at a time."""
    explained: Callable[[], AbstractContextManager[None]]
    fits: bool
    """Whether one worker can reach the file and hold all its rows."""

    def height(self) -> int:
        assert self.scan is not None
        with self.explained():
            return int(self.scan.select(pl.len()).collect().item())

    def slice(self, start: int, length: int) -> pl.LazyFrame:
        assert self.scan is not None
        with self.explained():
            return self.scan.slice(start, length).collect().lazy()


class Runner(Protocol):
    """Runs a task on each of some items. What `store` and `shuffle` return arrives in later tasks as chunks."""

    def map(self, task: Callable[[Any], T], items: Sequence[Any], doing: str) -> list[T]: ...

    def store(self, files: Sequence[File]) -> list[tuple[list[Any], int]]:
        """Read each file once and keep its rows. Return each file's chunks and its number of rows."""

    def shuffle(self, scatter: Scatter, chunks: Sequence[Any], count: int) -> list[Any]:
        """Cut each chunk into numbered pieces with `scatter`, and stack the pieces of each number below `count`."""


def stacked(pieces: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    return pl.concat(pieces, how="diagonal")


@dataclass(frozen=True)
class _Files:
    paths: list[Path]

    def __call__(self) -> pl.LazyFrame:
        return stacked([pl.scan_ipc(path, glob=False, hive_partitioning=False) for path in self.paths])


class InTurn:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._names = scratch, itertools.count()

    def map(self, task: Callable[[Any], T], items: Sequence[Any], doing: str) -> list[T]:
        return [task(item) for item in track(items, doing, len(items))]

    def store(self, files: Sequence[File]) -> list[tuple[list[Any], int]]:
        def keep(file: File) -> tuple[list[Any], int]:
            kept = [(_Files([self._spill(piece)]), piece.height) for piece in file.pieces()]
            return [chunk for chunk, _ in kept], sum(height for _, height in kept)

        return self.map(keep, files, "Reading")

    def shuffle(self, scatter: Scatter, chunks: Sequence[Any], count: int) -> list[Any]:
        def spill(chunk: Chunk) -> dict[int, Path]:
            return {number: self._spill(piece) for number, piece in scatter(chunk).items()}

        spilled = self.map(spill, chunks, "Partitioning")
        return [_Files([paths[number] for paths in spilled if number in paths]) for number in range(count)]

    def _spill(self, rows: pl.DataFrame) -> Path:
        path = self._scratch / f"{next(self._names)}.arrow"
        try:
            rows.write_ipc(path)
        except (OSError, pl.exceptions.PolarsError) as error:
            advice = "free some space, or point TMPDIR at a larger disk"
            raise DataError(f"cannot write scratch files in {self._scratch.parent} ({error}); {advice}") from error
        return path
