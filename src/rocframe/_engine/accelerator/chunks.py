"""Work on long arrays, a chunk at a time so that it stays in the processor's cache, and on every core.

The threads call nothing that needs Polars' pool, whose own threads may all be waiting for a deferred call.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import accumulate, pairwise
from timeit import repeat
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import polars as pl

T = TypeVar("T")
R = TypeVar("R")
Array = npt.NDArray[Any]

_CHUNK = 2**18


_cores_are_taken: ContextVar[bool] = ContextVar("cores_are_taken", default=False)


def _cores() -> int:
    """Count the cores that are free. Work within one of many parallel tasks stays on that task's core."""
    return 1 if _cores_are_taken.get() else _all_cores()


@cache
def _all_cores() -> int:
    """Count the cores that Polars uses. Within a plan Polars answers 1, so the question is put from another thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(pl.thread_pool_size).result()


def each(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Run a task on every item, on all free cores, and return the results in the items' order."""
    results: dict[int, R] = {}
    waiting, cores = iter(range(len(items))), _cores()

    def work() -> None:
        _cores_are_taken.set(len(items) >= cores)
        # NaN is expected here, from a cell with one class or from rows that a plan's check is about to refuse.
        with np.errstate(invalid="ignore", over="ignore"):
            for i in waiting:
                results[i] = task(items[i])

    if (helpers := min(len(items), cores) - 1) < 1:
        copy_context().run(work)
    else:
        with ThreadPoolExecutor(helpers) as pool:
            started = [pool.submit(work) for _ in range(helpers)]
            copy_context().run(work)
            for helper in started:
                helper.result()
    return [results[i] for i in range(len(items))]


def chunks(count: int, at_least: int = 0) -> list[slice]:
    size = max(_CHUNK, at_least)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def chunks_of_runs(last: Array, times: int = 1) -> list[slice]:
    """Cut rows into chunks, of `times` the usual size, without cutting a run. `last` marks the last row of each run."""
    cuts = [0]
    while cuts[-1] < len(last):
        at = min(cuts[-1] + times * _CHUNK, len(last)) - 1
        cuts.append(at + int(last[at:].argmax()) + 1)
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def sort(values: Array, starts: Sequence[int] = ()) -> None:
    """Sort an array in place, on all free cores.

    NumPy's sort and Polars' each use one thread here, so the values are first split at medians. That is not needed if
    `starts` already cuts them into even parts, each with greater values than the parts before it.
    """
    split = _split
    sort_part: Callable[[Array], None] = np.ndarray.sort
    if len(values) > _CHUNK and not _vectors_are_quick():
        split, sort_part = _split_by_swaps, _sort_by_polars
    parts = np.split(values, starts)
    if max(map(len, parts)) * 2 * _cores() > len(values):
        parts = [values]
    while len(parts) < _cores() and len(parts[0]) > _CHUNK:
        parts = [half for halves in each(split, parts) for half in halves]
    each(sort_part, parts)


@cache
def _vectors_are_quick() -> bool:
    """Time NumPy's vector sort against Polars' sort, and say whether NumPy's is quicker.

    It is on most processors. On some, such as AMD's Zen 4, it takes four times as long. Both give the same order.
    """
    values = np.random.default_rng(0).integers(0, 2**63, 2**14, np.uint64)

    def seconds(sort: Callable[[Array], None]) -> float:
        return min(repeat(lambda: sort(values.copy()), number=1, repeat=5))

    return seconds(np.ndarray.sort) < seconds(_sort_by_polars)


def _split(values: Array) -> list[Array]:
    values.partition(len(values) // 2)
    return np.split(values, [len(values) // 2])


def _split_by_swaps(values: Array) -> list[Array]:
    """Split the values near their median. This avoids `partition`, which is slow wherever the vector sort is."""
    if len(values) <= _CHUNK:
        return [values[:0], values]
    sample = np.sort(values[:: len(values) // 4099 + 1])
    small = values < sample[len(sample) // 2]
    count = np.count_nonzero(small)
    low, high = np.split(values, [count])
    up, down = each(np.flatnonzero, [~small[:count], small[count:]])

    def swap(chunk: slice) -> None:
        low[up[chunk]], high[down[chunk]] = high.take(down[chunk]), low.take(up[chunk])

    each(swap, chunks(len(up)))
    return [low, high]


def _sort_by_polars(values: Array) -> None:
    values[:] = pl.Series(values).sort(multithreaded=False).to_numpy()


def joined(column: pl.Series) -> Array:
    """Join a column's chunks into one NumPy array, whose large pages make reading in any order twice as quick."""
    stored = [chunk.to_numpy() for chunk in column.get_chunks()]
    if len(stored) == 1:
        return stored[0]
    whole, ends = np.empty(len(column), stored[0].dtype), list(accumulate(map(len, stored), initial=0))
    each(lambda i: np.copyto(whole[ends[i] : ends[i + 1]], stored[i]), range(len(stored)))
    return whole
