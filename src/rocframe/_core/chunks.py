"""Work on long arrays, a chunk at a time so that it stays in the processor's cache, and on every core.

The threads call NumPy alone. Within a plan, Polars' own threads may all be waiting for them.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import polars as pl

T = TypeVar("T")
R = TypeVar("R")
Array = npt.NDArray[Any]

_CHUNK = 2**17


@cache
def _cores() -> int:
    """As many as Polars uses. Asked from within a plan it says 1, so another thread asks."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(pl.thread_pool_size).result()


def each(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    results: dict[int, R] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        # NaN is an answer here: to a cell with one class, or to rows that a plan's check is about to refuse.
        with np.errstate(invalid="ignore", over="ignore"):
            for i in waiting:
                results[i] = task(items[i])

    if (helpers := min(len(items), _cores()) - 1) < 1:
        work()
    else:
        with ThreadPoolExecutor(helpers) as pool:
            started = [pool.submit(work) for _ in range(helpers)]
            work()
            for helper in started:
                helper.result()
    return [results[i] for i in range(len(items))]


def chunks(count: int, at_least: int = 0) -> list[slice]:
    size = max(_CHUNK, at_least)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def chunks_of_runs(last: Array) -> list[slice]:
    """Chunks that cut no run. `last` marks the end of each."""
    cuts = [0]
    while cuts[-1] < len(last):
        at = min(cuts[-1] + _CHUNK, len(last)) - 1
        cuts.append(at + int(last[at:].argmax()) + 1)
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def sort(values: Array) -> None:
    """In place. NumPy's sort uses vector instructions but one thread, so the values are first split at medians."""
    parts = [values]
    while len(parts) < _cores() and len(parts[0]) > _CHUNK:
        each(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    each(np.ndarray.sort, parts)


def joined(column: pl.Series) -> Array:
    """As one array, for reading in any order. NumPy's has large pages, in which that is twice as quick."""
    stored = [chunk.to_numpy() for chunk in column.get_chunks()]
    if len(stored) == 1:
        return stored[0]
    whole, ends = np.empty(len(column), stored[0].dtype), list(accumulate(map(len, stored), initial=0))
    each(lambda i: np.copyto(whole[ends[i] : ends[i + 1]], stored[i]), range(len(stored)))
    return whole
