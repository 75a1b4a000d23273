"""Delta tables, read through their log."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, PREVIEW_ROWS, Layout, Opened
from rocframe._inputs.remote import failure, is_remote
from rocframe._inputs.stored import Stored
from rocframe._problem.nested import path_columns, steps_from
from rocframe.errors import DataError


@dataclass(frozen=True, kw_only=True)
class DeltaTable(Stored):
    """A Delta table, at the version that was the latest when it was found."""

    address: str
    table_id: str
    number: int
    length: int

    @staticmethod
    def at(name: str, address: str) -> "DeltaTable":
        with _reading(name):
            table = _opened(address)
            length = pl.DataFrame(table.get_add_actions())["size_bytes"].sum()
            facts = {"table_id": table.metadata().id, "number": table.version(), "length": int(length)}
        return DeltaTable(name, Path(address), address=address, **facts)

    @property
    def is_local(self) -> bool:  # type: ignore[override]
        return not is_remote(self.address)

    @property
    def size(self) -> int:
        return self.length

    @property
    def zipped(self) -> bool:
        return False

    @property
    def identity(self) -> Hashable:
        return self.table_id, self.address

    def version(self) -> dict[str, Any]:
        return {"table_id": self.table_id, "table_version": self.number}

    def read(self, columns: Mapping[str, str], limit: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the table's rows through deltalake.

        Polars' own reader would miss deletions where a path holds a space or an accent.
        """
        import pyarrow
        from deltalake import QueryBuilder

        names = ", ".join(
            '"{}"'.format(column.replace('"', '""')) + f" as c{i}" for i, column in enumerate(columns.values())
        )
        query = f"select {names} from t" + ("" if limit is None else f" limit {limit}")
        stream = QueryBuilder().register("t", _opened(self.address, self.number)).execute(query)
        # pyarrow reads without Python's lock, so other threads go on while a store is slow.
        batches = pyarrow.RecordBatchReader.from_stream(stream)
        # The empty table comes first, so that one with no rows still has its columns.
        for batch in chain([batches.schema.empty_table()], batches):
            plain = pl.DataFrame(batch).cast({pl.Categorical: pl.String})
            yield pl.DataFrame([column.alias(name) for name, column in zip(columns, plain, strict=True)])


def _uri(address: str) -> str:
    """Turn a local path into a URI. deltalake reads a bare path as a URI too, and so would lose a %41 in its name."""
    return address if is_remote(address) else Path(address).as_uri()


def _options(address: str) -> dict[str, str] | None:
    return {"allow_http": "true"} if is_remote(address) else None


def _opened(address: str, version: int | None = None) -> Any:
    import deltalake

    return deltalake.DeltaTable(_uri(address), version, storage_options=_options(address))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        from deltalake.exceptions import DeltaError
    except ImportError as error:
        raise DataError(f"{name}: a Delta table needs the `delta` extra: install rocframe[delta]") from error
    try:
        yield
    except (DeltaError, OSError, pl.exceptions.PolarsError) as error:
        raise failure(name, error) from None


def open_delta(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    """Open a Delta table. Its files have no promised order, so it is read from front to back, and never in slices."""
    if not isinstance(stored, DeltaTable):
        raise stored.error("a Delta table is a folder, and its `path` takes no pattern", key="path")
    with _reading(stored.name):
        fields = _opened(stored.address, stored.number).schema().fields
        nested = [field.name for field in fields if field.type.type in ("struct", "array", "map")]
        roots = {name: name for name in nested if steps_from(name, needs.paths) or name in (needs.paths or ())}
        paths = path_columns(pl.concat(stored.read(roots, PREVIEW_ROWS)).lazy(), needs.paths) if roots else {}
        names = list(dict.fromkeys([*(field.name for field in fields), *paths]))
        located = {name: names[i] for name, i in locate(stored, names, needs).items()}
        # The roots come first, since a path finds its root by position.
        columns = roots | {stored_name: stored_name for stored_name in located.values() if stored_name not in paths}
        every = {stored_name: pl.nth(i) for i, stored_name in enumerate(columns)} | paths
        chosen = [every[stored_name].alias(name) for name, stored_name in located.items()]
        preview = pl.concat(stored.read(columns, PREVIEW_ROWS)).select(chosen)

    def batches(floats: Collection[str]) -> Iterator[pl.DataFrame]:
        before = 0
        with _reading(stored.name):
            for batch in filter(len, stored.read(columns)):
                yield batch.select(*chosen, pl.int_range(before + 1, before + 1 + batch.height).alias(LINE))
                before += batch.height

    return Opened(preview=preview, batches=batches, unit="row")
