"""A source whose rows come in chunks that each fit in memory."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._core.source import Source, Step
from rocframe._ranking.blocks import Ranking
from rocframe._ranking.entry import InParts
from rocframe._scale.cluster import OnDask, connect
from rocframe._scale.ranges import Ranges
from rocframe._scale.runner import Chunk, File, InTurn, Runner
from rocframe.errors import SpecError

DEFAULT_MEMORY = 2 * 10**9
LEAST_MEMORY = 10**6

_PROGRAM = 400 * 10**6
"""What Python and Polars take before any data."""
_PER_VALUE = 80
"""Bytes at the peak of a task, per row and column, and twice that per ranked row."""


def parse_memory(given: int | str) -> int:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([KMGT])(i?))?B?\s*", str(given), re.IGNORECASE)
    size = 0.0
    if found:
        size = float(found[1]) * (1024 if found[3] else 1000) ** (" KMGT".index((found[2] or " ").upper()))
    if size < LEAST_MEMORY:
        raise SpecError(f"`memory` takes a size of at least 1MB, such as 2GB, not {given!r}")
    return int(size)


@dataclass(frozen=True)
class Workplace:
    runner: Runner
    memory: int
    """For one task."""

    def rows_at_once(self, columns: int) -> int:
        usable = max(self.memory - _PROGRAM, self.memory // 2)
        return max(100, usable // (_PER_VALUE * max(columns, 2)))


@contextmanager
def workplace(
    memory: int | str | None, client: Any = None, workers: int | None = None, scheduler: str | None = None
) -> Iterator[Workplace]:
    """With `workers`, `memory` is shared among them. On another's cluster it is each worker's."""
    size = DEFAULT_MEMORY if memory is None else parse_memory(memory) // (workers or 1)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rocframe-")))
        if workers or scheduler:
            limit = None if memory is None else max(size, 2 * _PROGRAM)
            client = stack.enter_context(connect(workers, scheduler, limit, scratch))
        # A worker also holds the rows that wait for their turn, so a task gets half.
        yield Workplace(InTurn(scratch), size) if client is None else Workplace(OnDask(client), size // 2)


def _apply(chunk: Chunk, step: Step) -> pl.DataFrame:
    return step(chunk()).collect()


class Partitioned(InParts):
    def __init__(self, place: Workplace, chunks: Sequence[Any], empty: pl.LazyFrame, step: Step = lambda x: x) -> None:
        super().__init__(step(empty), eager=True)
        self._place, self._chunks, self._empty, self._step = place, chunks, empty, step

    @staticmethod
    def of_files(place: Workplace, files: Sequence[File], schema: pl.Schema) -> tuple["Partitioned", list[int]]:
        """The source, and each file's number of rows."""
        runner, size = place.runner, place.rows_at_once(len(schema))
        sliced, streamed = ([file for file in files if (file.scan is None) == kind] for kind in (False, True))
        heights, stored = iter(runner.map(File.height, sliced, "Counting rows")), iter(runner.store(streamed))
        chunks: list[Any] = []
        counts = []
        for file in files:
            if file.scan is None:
                own, count = next(stored)
            else:
                count = next(heights)
                own = [partial(file.slice, start, size) for start in range(0, count, size)]
            chunks += own
            counts.append(count)
        return Partitioned(place, chunks, pl.LazyFrame(schema=schema)), counts

    def _then(self, step: Step) -> Step:
        first = self._step
        return lambda rows: step(first(rows))

    def map(self, step: Step) -> pl.LazyFrame:
        return pl.concat(self._place.runner.map(partial(_apply, step=self._then(step)), self._chunks, "Reading")).lazy()

    def piped(self, step: Step) -> Source:
        return Partitioned(self._place, self._chunks, self._empty, self._then(step))

    def rankings(self, keyed: Step, cells: pl.LazyFrame) -> Callable[[bool], Ranking]:
        size = self._place.rows_at_once(len(keyed(self.frame).collect_schema()))
        return Ranges(self._place.runner, self._chunks, self._then(keyed), cells, size).ranking
