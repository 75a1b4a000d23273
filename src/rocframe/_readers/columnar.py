"""Parquet and Arrow IPC, whose columns have types of their own."""

from functools import partial

import polars as pl

from rocframe._readers.header import Needs, locate
from rocframe._readers.part import LINE, PREVIEW_ROWS, Layout, Opened
from rocframe._readers.stored import Stored


def _open(stored: Stored, frame: pl.LazyFrame, needs: Needs) -> Opened:
    positions = locate(stored, frame.collect_schema().names(), needs)
    chosen = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
    return Opened(
        chosen.head(PREVIEW_ROWS).collect(),
        partial(_scan, chosen, not isinstance(stored.content, bytes)),
        "row",
        columnar=True,
    )


def _scan(frame: pl.LazyFrame, lazy: bool) -> tuple[pl.LazyFrame, bool]:
    return frame.with_row_index(LINE, offset=1), lazy


def open_parquet(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    return _open(stored, pl.scan_parquet(stored.content, glob=False, hive_partitioning=False), needs)


def open_ipc(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    return _open(stored, pl.scan_ipc(stored.content, glob=False, hive_partitioning=False), needs)
