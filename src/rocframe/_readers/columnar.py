"""Parquet and Arrow IPC, whose columns have types of their own."""

import os
from collections.abc import Collection, Iterator
from functools import partial

import polars as pl

from rocframe._readers.header import Needs, locate
from rocframe._readers.part import LINE, PREVIEW_ROWS, Layout, Opened
from rocframe._readers.stored import Stored

_BATCH = 500_000
_INTERVALS = "POLARS_IMPORT_INTERVAL_AS_STRUCT"
_PARQUET, _IPC, _IPC_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"


def allow_intervals() -> None:
    """Without this, Polars panics at a file with an INTERVAL column, even one that is not read."""
    if _INTERVALS not in os.environ:
        os.environ[_INTERVALS] = "1"
        pl.Config.reload_env_vars()


def _open(stored: Stored, frame: pl.LazyFrame, needs: Needs) -> Opened:
    positions = locate(stored, frame.collect_schema().names(), needs)
    chosen = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
    return Opened(
        preview=chosen.head(PREVIEW_ROWS).collect(), batches=partial(_batches, chosen), unit="row", scan=chosen
    )


def _batches(frame: pl.LazyFrame, floats: Collection[str]) -> Iterator[pl.DataFrame]:
    for start in range(0, frame.select(pl.len()).collect().item(), _BATCH):
        rows = frame.slice(start, _BATCH).collect()
        yield rows.hstack([pl.int_range(start + 1, start + 1 + rows.height, eager=True).alias(LINE)])


def _check_whole(stored: Stored, magic: bytes, format: str) -> None:
    start, end = stored.ends()
    if not start.startswith(magic):
        raise stored.not_a(format)
    if not end.endswith(magic):
        raise stored.error("the file is truncated")


def open_parquet(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    _check_whole(stored, _PARQUET, "a Parquet file")
    allow_intervals()
    return _open(stored, pl.scan_parquet(stored.path, glob=False, hive_partitioning=False), needs)


def is_stream(stored: Stored) -> bool:
    return stored.ends()[0].startswith(_IPC_STREAM)


def open_ipc(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    allow_intervals()
    if is_stream(stored):
        with stored.binary() as file:
            table = pl.read_ipc_stream(file)
        columns = [table.to_series(i).alias(name) for name, i in locate(stored, table.columns, needs).items()]
        return Opened.of_rows(pl.DataFrame(columns).with_row_index(LINE, offset=1), unit="row")
    _check_whole(stored, _IPC, "an Arrow IPC file or stream")
    return _open(stored, pl.scan_ipc(stored.path, glob=False, hive_partitioning=False), needs)
