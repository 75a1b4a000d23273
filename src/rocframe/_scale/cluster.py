"""The runner on Dask. Rows stay on the workers; only plans and small results pass through the client."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from rocframe._core.files import uninterrupted
from rocframe._core.progress import track
from rocframe._scale.runner import Chunk, Scatter, stacked
from rocframe.errors import RocframeError

T = TypeVar("T")

CONNECT_SECONDS = 5


@dataclass(frozen=True)
class _Held:
    """Rows in a worker's memory. Their size lets Dask spill them to disk in time."""

    pieces: dict[int, pl.DataFrame]

    def __sizeof__(self) -> int:
        return int(sum(piece.estimated_size() for piece in self.pieces.values()))

    def __call__(self) -> pl.LazyFrame:
        return stacked([piece.lazy() for piece in self.pieces.values()])


def _keep(chunk: Chunk) -> _Held:
    return _Held({0: chunk().collect()})


def _scatter(chunk: Chunk, scatter: Scatter) -> _Held:
    return _Held(scatter(chunk))


def _piece(held: _Held, number: int) -> _Held:
    return _Held({0: held.pieces[number]} if number in held.pieces else {})


def _gather(*parts: _Held) -> _Held:
    return _Held(dict(enumerate(piece for part in parts for piece in part.pieces.values())))


def _result(future: Any) -> Any:
    # The waiting is done apart, since a `result` that Ctrl-C interrupts leaves Dask to log a traceback.
    future.exception()
    return future.result()


class OnDask:
    """Tasks are submitted as impure, or a file that has changed would give its earlier result."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, task: Callable[[Any], T], items: Sequence[Any], doing: str) -> list[T]:
        from distributed import KilledWorker

        futures = self._client.map(task, list(items), pure=False)
        try:
            return [_result(future) for future in track(futures, doing, len(futures))]
        except KilledWorker as error:
            raise RocframeError("workers keep dying, perhaps for lack of memory; set a lower `memory`") from error

    def store(self, chunks: Sequence[Chunk]) -> list[Any]:
        return list(self._client.map(_keep, list(chunks), pure=False))

    def shuffle(self, scatter: Scatter, chunks: Sequence[Any], count: int) -> list[Any]:
        client = self._client
        scattered = client.map(_scatter, list(chunks), scatter=scatter, pure=False)
        return [
            client.submit(_gather, *client.map(_piece, scattered, number=number, pure=False), pure=False)
            for number in range(count)
        ]


@contextmanager
def connect(workers: int | None, address: str | None, memory: int | None, scratch: Path) -> Iterator[Any]:
    """A client of the scheduler at `address`, or of a new cluster on loopback with `memory` per worker."""
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise RocframeError("workers need the `dask` extra: install rocframe[dask], or distributed") from error

    if address is not None:
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RocframeError(
                f"no Dask scheduler answers at {address}; check the address, and that it runs"
            ) from error
        with client:
            if not client.nthreads():
                raise RocframeError(f"the Dask scheduler at {address} has no workers")
            yield client
        return
    count = workers or 1
    if os.name == "posix":
        # Its start, which a worker's would bring about, lets Ctrl-C through again.
        resource_tracker.ensure_running()
    with ExitStack() as stack:
        # Ctrl-C would reach the workers too, and each would print a traceback; the client closes them instead.
        with uninterrupted(), dask.config.set({"temporary-directory": str(scratch)}):
            cluster = LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=memory or "auto",
                silence_logs=logging.CRITICAL,
                env={"POLARS_MAX_THREADS": str(max(1, (os.cpu_count() or 1) // count))},
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        yield client
