"""A source whose rows come in chunks that each fit in memory."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from operator import call
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._engine import trace
from rocframe._engine.blocks import Ranking
from rocframe._engine.partitions.cluster import OnDask, connect
from rocframe._engine.partitions.ranges import Ranges
from rocframe._engine.partitions.runner import File, InTurn, Rows, Runner
from rocframe._engine.ranking import InParts, Members
from rocframe._engine.source import Source, Step
from rocframe.errors import SpecError

DEFAULT_MEMORY = 2 * 10**9
LEAST_MEMORY = 10**6

_PROGRAM = 400 * 10**6
"""The bytes that Python and Polars take before any data are read."""
_PIECES = 12
"""The most pieces into which a chunk is cut at once, when rows are gathered by their keys."""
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
    """The bytes that one task may use."""

    def rows_at_once(self, columns: int) -> int:
        usable = max(self.memory - _PROGRAM, self.memory // 2)
        return max(100, usable // (_PER_VALUE * max(columns, 2)))


@contextmanager
def workplace(
    memory: int | str | None, client: Any = None, workers: int | None = None, scheduler: str | None = None
) -> Iterator[Workplace]:
    """Set up a runner and its scratch folder, and work out the memory of one task.

    With `workers`, `memory` is shared among them. On a cluster that already runs, `memory` is what each worker has.
    """
    size = DEFAULT_MEMORY if memory is None else parse_memory(memory) // (workers or 1)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rocframe-")))
        if workers or scheduler:
            limit = None if memory is None else max(size, 2 * _PROGRAM)
            client = stack.enter_context(connect(workers, scheduler, limit, scratch))
        # A worker also holds the rows that wait for their turn, so a task gets half.
        yield Workplace(InTurn(scratch), size) if client is None else Workplace(OnDask(client), size // 2)


def _collected(item: Any, rows: Rows) -> pl.DataFrame:
    return rows(item).collect()


def _filter_rows(rows: pl.LazyFrame, condition: pl.Expr) -> pl.LazyFrame:
    return rows.filter(condition)


def _split_by_hash(
    item: Any, rows: Rows, keys: Sequence[str], count: int, runs: list[range]
) -> dict[int, pl.DataFrame]:
    """Assign each row to one of `count` parts by the hash of its keys, and return the rows of each run of parts."""
    # A category is hashed by its number, which differs between processes, so its text is hashed instead.
    frame = rows(item).collect()
    part = frame.select(keys).cast({pl.Categorical: pl.String}).hash_rows() % count
    run = (part - runs[0].start) // len(runs[0])
    found = frame.with_columns(run.alias("\0run")).partition_by("\0run", as_dict=True, include_key=False)
    return {number: found.get((number,), frame.clear()) for number in range(len(runs))}


def _gather_by_hash(
    runner: Runner, items: Sequence[Any], rows: Rows, keys: Sequence[str], count: int, parts: range
) -> list[Any]:
    """Gather rows by the hash of their keys, and return the rows of each of `parts`, in order.

    Cutting each of n chunks into n pieces would make n² pieces. So a chunk is cut into a few, which are cut again.
    """
    width = -(-len(parts) // _PIECES)
    runs = [parts[start : start + width] for start in range(0, len(parts), width)]
    scatter = partial(_split_by_hash, rows=rows, keys=keys, count=count, runs=runs)
    if width == 1:
        return runner.shuffle(scatter, items, len(runs))
    # As many chunks are mixed as there are runs, so that the new chunks are no larger than the old.
    mixed = [runner.shuffle(scatter, items[i : i + len(runs)], len(runs)) for i in range(0, len(items), len(runs))]
    chunks_by_run = zip(runs, zip(*mixed, strict=True), strict=True)
    return [part for run, chunks in chunks_by_run for part in _gather_by_hash(runner, chunks, call, keys, count, run)]


class Partitioned(InParts):
    """A source that works on one chunk of rows at a time.

    The functions that it sends to workers must hold no reference to the source or to its runner.
    """

    def __init__(self, place: Workplace, items: Sequence[Any], empty: pl.LazyFrame, rows: Rows = call) -> None:
        super().__init__(empty, eager=True)
        self._place, self._items, self._rows = place, items, rows

    @staticmethod
    def from_files(
        place: Workplace, files: Sequence[File], schema: pl.Schema, width: int
    ) -> tuple["Partitioned", list[int]]:
        """Make a source from files, and return it with each file's number of rows. A row holds `width` values."""
        runner, size = place.runner, place.rows_at_once(width)
        sliced = [file for file in files if file.scan is not None]
        streamed = [file for file in files if file.scan is None]
        heights, stored = iter(runner.map(File.height, sliced, "Counting rows")), iter(runner.store(streamed))
        chunks: list[Any] = []
        counts = []
        for file in files:
            if file.scan is None:
                file_chunks, count = next(stored)
            else:
                count = next(heights)
                file_chunks = [partial(file.slice, start, size) for start in range(0, count, size)]
            chunks += file_chunks
            counts.append(count)
        return Partitioned(place, chunks, pl.LazyFrame(schema=schema)), counts

    def map(self, step: Step) -> pl.LazyFrame:
        mapped = self.then(step)
        trace.note(f"On each of {len(self._items):,} partitions:")
        trace.plans(mapped.frame)
        task = partial(_collected, rows=mapped._rows)
        return pl.concat(self._place.runner.map(task, self._items, "Reading")).lazy()

    def then_keep(self, step: Step, *, whole: bool = False) -> "Partitioned":
        return self.then(step)

    def then(self, step: Step) -> "Partitioned":
        rows = self._rows
        return Partitioned(self._place, self._items, step(self.frame), lambda item: step(rows(item)))

    def numbered(self) -> "Partitioned":
        rows = self._rows

        def numbered(part: pl.LazyFrame, number: int) -> pl.LazyFrame:
            return part.with_row_index("row").with_columns(pl.col("row").cast(pl.Int64) + number * 2**40)

        items = list(enumerate(self._items))
        return Partitioned(self._place, items, numbered(self.frame, 0), lambda item: numbered(rows(item[1]), item[0]))

    def apart(self, part: pl.Expr, count: int) -> list[Source]:
        return [self.then(partial(_filter_rows, condition=part == i)) for i in range(count)]

    def gathered(self, keys: Sequence[str]) -> "Partitioned":
        count = len(self._items)
        parts = _gather_by_hash(self._place.runner, self._items, self._rows, keys, count, range(count)) if count else []
        return Partitioned(self._place, parts, self.frame)

    def followed_by(self, other: Source) -> "Partitioned":
        assert isinstance(other, Partitioned)
        rows = [self._rows, other._rows]
        items = [(i, item) for i, source_items in enumerate([self._items, other._items]) for item in source_items]
        return Partitioned(self._place, items, self.frame, lambda item: rows[item[0]](item[1]))

    def rankings(self, cells: pl.LazyFrame) -> Callable[[bool], Ranking]:
        return self._ranges(cells).ranking

    def members(self, cells: pl.LazyFrame) -> Members:
        ranges = self._ranges(cells)

        def beside(step: Step) -> Source:
            parts = [Partitioned(self._place, *part) for part in ranges.beside_blocks(step, self.frame)]
            return reduce(Partitioned.followed_by, parts)

        return Members(ranges.ranking(every_block=True), beside)

    def _ranges(self, cells: pl.LazyFrame) -> Ranges:
        trace.plans(self.frame)
        trace.note("Those rows are cut into ranges of cell and score, and NumPy sorts each range")
        return Ranges(self._place.runner, self._items, self._rows, cells, self._place.rows_at_once(len(self.schema)))
