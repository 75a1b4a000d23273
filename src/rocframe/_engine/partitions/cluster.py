"""The runner on Dask. Once rows have reached the workers, they stay there."""

import copy
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from rocframe._engine.partitions.runner import Chunk, File, Scatter, stacked
from rocframe._engine.progress import track
from rocframe._files import uninterrupted
from rocframe.errors import RocframeError, SpecError

T = TypeVar("T")

CONNECT_SECONDS = 5


@dataclass(frozen=True)
class _Held:
    """Rows in a worker's memory. They report their size, so that Dask can spill them to disk in time."""

    pieces: dict[int, pl.DataFrame]

    def __sizeof__(self) -> int:
        return int(sum(piece.estimated_size() for piece in self.pieces.values()))

    def __call__(self) -> pl.LazyFrame:
        return stacked([piece.lazy() for piece in self.pieces.values()])


def _keep(file: File) -> _Held:
    return _Held(dict(enumerate(file.pieces())))


def _heights(held: _Held) -> list[int]:
    return [piece.height for piece in held.pieces.values()]


def _scatter(chunk: Chunk, scatter: Scatter) -> _Held:
    return _Held(scatter(chunk))


def _piece(held: _Held, number: int) -> _Held:
    return _Held({0: held.pieces[number]} if number in held.pieces else {})


def _gather(*parts: _Held) -> _Held:
    return _Held(dict(enumerate(piece for part in parts for piece in part.pieces.values())))


def _result(future: Any) -> Any:
    # Wait in `exception`, because Dask logs a traceback if Ctrl-C interrupts `result`.
    if (error := future.exception()) is not None:
        # Raise a copy. The client keeps the original, whose traceback would keep every future of this run alive.
        raise copy.copy(error)
    return future.result()


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise RocframeError("workers keep dying, perhaps for lack of memory; set a lower `memory`") from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise RocframeError("the Dask cluster has closed or cancelled the work") from error


def _check(client: Any) -> None:
    from distributed import Client

    if not isinstance(client, Client) or client.asynchronous:
        raise SpecError("`client` takes a Dask Client that is not asynchronous, such as Client(address)")

    def versions() -> str:
        """Describe the installed versions. This function is sent whole, so it runs even without rocframe."""
        try:
            return " with ".join(f"{name} {__import__(name).__version__}" for name in ("rocframe", "polars"))
        except ImportError as error:
            return f"no {error.name}"

    # Dask compares only its own packages, and the scheduler unpickles tasks too.
    with _explained():
        found = {"the scheduler": client.run_on_scheduler(versions)} | client.run(versions)
    for place, theirs in found.items():
        if theirs != versions():
            raise RocframeError(f"{place} has {theirs}, but needs {versions()}")


class OnDask:
    """Runs tasks on a Dask cluster.

    Tasks are submitted as impure, or Dask would return its earlier result for a file that has since changed.
    """

    def __init__(self, client: Any) -> None:
        _check(client)
        self._client = client

    @_explained()
    def map(self, task: Callable[[Any], T], items: Sequence[Any], doing: str) -> list[T]:
        futures = self._client.map(task, list(items), pure=False)
        try:
            return [_result(future) for future in track(futures, doing, len(futures))]
        finally:
            for future in futures:
                future.release()

    @_explained()
    def store(self, files: Sequence[File]) -> list[tuple[list[Any], int]]:
        """Read each file once, and keep its rows on the workers.

        Text can only be read from its start, so the client reads a file that is too large for one worker, and deals out
        its pieces.
        """
        client, stored = self._client, []
        whole = [client.submit(_keep, file, pure=False) if file.fits else None for file in files]
        for file, held in track(zip(files, whole, strict=True), "Reading", len(files)):
            if held is None:
                dealt = [(client.scatter(_Held({0: piece}), hash=False), piece.height) for piece in file.pieces()]
            else:
                heights = enumerate(_result(client.submit(_heights, held, pure=False)))
                dealt = [(client.submit(_piece, held, i, pure=False), height) for i, height in heights]
            stored.append(([chunk for chunk, _ in dealt], sum(height for _, height in dealt)))
        return stored

    @_explained()
    def shuffle(self, scatter: Scatter, chunks: Sequence[Any], count: int) -> list[Any]:
        client = self._client
        # Submit chunk by chunk, so that each is cut up before it can be spilled, and is not read back for every range.
        scattered = (client.submit(_scatter, chunk, scatter, pure=False) for chunk in chunks)
        pieces = [client.map(_piece, [held] * count, range(count), pure=False) for held in scattered]
        return [client.submit(_gather, *range_pieces, pure=False) for range_pieces in zip(*pieces, strict=True)]


@contextmanager
def connect(workers: int | None, address: str | None, memory: int | None, scratch: Path) -> Iterator[Any]:
    """Connect to the scheduler at `address`, or start a cluster on loopback with `memory` bytes per worker."""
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
        # Starting the resource tracker unblocks Ctrl-C. The first worker would start it, so start it before Ctrl-C is
        # blocked.
        resource_tracker.ensure_running()
    # A worker that pauses for lack of memory could wait for ever; one that dies is reported.
    settings = {"temporary-directory": str(scratch), "distributed.worker.memory.pause": False}
    with ExitStack() as stack:
        # Ctrl-C would reach the workers too, and each would print a traceback; the client closes them instead.
        with uninterrupted(), dask.config.set(settings):
            cluster = LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                env={"POLARS_MAX_THREADS": str(max(1, pl.thread_pool_size() // count))},
                **{"memory_limit": memory} if memory else {},
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        yield client
