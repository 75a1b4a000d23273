"""Parquet and Arrow IPC, whose columns have types of their own."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.foreign import allow_all_types, from_arrow, has_bare_offset
from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, PREVIEW_ROWS, Layout, Opened, preview_of
from rocframe._inputs.stored import Stored
from rocframe._problem.nested import path_columns

_BATCH = 500_000
_PARQUET, _IPC, _IPC_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"


def _open(stored: Stored, needs: NeededColumns, scan: Callable[[], pl.LazyFrame], *, whole: bool = False) -> Opened:
    """Open a file with Polars, or else with pyarrow.

    Polars refuses a whole file for one column that it cannot hold, even if that column is not read.
    """
    allow_all_types()
    try:
        frame = scan()
        frame = frame.with_columns(value.alias(name) for name, value in path_columns(frame, needs.paths).items())
        positions = locate(stored, frame.collect_schema().names(), needs)
        chosen = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
        preview = chosen.head(PREVIEW_ROWS).collect()
    except (pl.exceptions.PanicException, pl.exceptions.DuplicateError):
        return _open_by_pyarrow(stored, needs)
    if any(map(has_bare_offset, preview.dtypes)):
        return _open_by_pyarrow(stored, needs)
    if whole:
        return Opened.of_rows(chosen.collect().with_row_index(LINE, offset=1), unit="row")
    return Opened(preview=preview, batches=partial(_batches, chosen), unit="row", scan=chosen)


@contextmanager
def _pyarrow_reader(stored: Stored) -> Iterator[Any]:
    try:
        import pyarrow.ipc
        import pyarrow.parquet
    except ImportError as error:
        raise stored.error("has a repeated column name, or a type that Polars lacks; install pyarrow") from error
    start = stored.ends()[0]
    openers = {_PARQUET: pyarrow.parquet.ParquetFile, _IPC: pyarrow.ipc.open_file, _IPC_STREAM: pyarrow.ipc.open_stream}
    try:
        with stored.raw() as file:
            yield next(opener for magic, opener in openers.items() if start.startswith(magic))(file)
    except pyarrow.ArrowException as error:
        raise stored.error(f"cannot be read: {str(error).splitlines()[0]}") from error


def _open_by_pyarrow(stored: Stored, needs: NeededColumns) -> Opened:
    with _pyarrow_reader(stored) as reader:
        schema = reader.schema_arrow if stored.ends()[0].startswith(_PARQUET) else reader.schema
        spelled = {name: schema.names[i] for name, i in locate(stored, schema.names, needs).items()}
    batches = partial(_pyarrow_batches, stored, spelled)
    first = next(batches(()), None)
    preview = preview_of(_converted(schema.empty_table(), spelled, 0) if first is None else first)
    return Opened(preview=preview, batches=batches, unit="row")


def _pyarrow_batches(stored: Stored, spelled: dict[str, str], floats: Collection[str]) -> Iterator[pl.DataFrame]:
    start, before = stored.ends()[0], 0
    with _pyarrow_reader(stored) as reader:
        batches = reader
        if start.startswith(_PARQUET):
            batches = reader.iter_batches(columns=list(spelled.values()))
        elif start.startswith(_IPC):
            batches = map(reader.get_batch, range(reader.num_record_batches))
        for batch in filter(len, batches):
            yield _converted(batch, spelled, before)
            before += len(batch)


def _converted(batch: Any, spelled: dict[str, str], before: int) -> pl.DataFrame:
    columns = [
        from_arrow(batch.select([batch.schema.names.index(stored_name)])).alias(name)
        for name, stored_name in spelled.items()
    ]
    return pl.DataFrame(columns).with_row_index(LINE, offset=before + 1)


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


def open_parquet(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    _check_whole(stored, _PARQUET, "a Parquet file")
    return _open(stored, needs, partial(stored.scan, pl.scan_parquet))


def is_stream(stored: Stored) -> bool:
    return stored.ends()[0].startswith(_IPC_STREAM)


def _read_stream(stored: Stored) -> pl.LazyFrame:
    with stored.raw() as file:
        return pl.read_ipc_stream(file).lazy()


def open_ipc(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    if is_stream(stored):
        return _open(stored, needs, partial(_read_stream, stored), whole=True)
    _check_whole(stored, _IPC, "an Arrow IPC file or stream")
    return _open(stored, needs, partial(stored.scan, pl.scan_ipc))
