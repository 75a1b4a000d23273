"""The input formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rocframe._inputs import arff, columnar, delimited, delta, excel, keel, npz, records, statistical
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.part import Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe._problem.catalog import Catalog, Entry


@dataclass(frozen=True, kw_only=True, eq=False)
class Format(Entry):
    reader: Callable[[Stored, NeededColumns, Layout], Opened]
    suffixes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """The keys of an input that apply to it, besides `missing_values`."""
    names_roles: bool = False
    """Whether the file itself tells truth from scores or predictions, so that a spec need not."""
    looks_like: Callable[[Sequence[str]], bool] = lambda lines: False
    """For `init`: whether the first lines that are neither blank nor comments are of this format."""
    read_whole: Callable[[Stored], bool] = lambda stored: False
    """Whether the file must fit in memory."""
    top_rows: Callable[[Stored], tuple[int, list[list[str]]]] | None = None
    """For `init`, if the header may be absent: the number of rows above the table, and its first rows."""


def _always(stored: Stored) -> bool:
    return True


_TEXT_KEYS = ("decimal", "encoding")
_DELIMITED_KEYS = (*_TEXT_KEYS, "separator", "skip_rows", "columns", "quote")

FORMATS = Catalog[Format]("format")
for _format in (
    Format(name="csv", reader=delimited.open_delimited, keys=_DELIMITED_KEYS, top_rows=delimited.top_rows),
    Format(name="tsv", reader=delimited.open_delimited, keys=_DELIMITED_KEYS, top_rows=delimited.top_rows),
    Format(name="parquet", reader=columnar.open_parquet, suffixes=(".parquet", ".pq")),
    Format(
        name="ipc",
        reader=columnar.open_ipc,
        suffixes=(".arrow", ".ipc", ".feather", ".arrows"),
        read_whole=columnar.is_stream,
    ),
    Format(name="json", reader=records.open_json, suffixes=(".json",), keys=_TEXT_KEYS, read_whole=_always),
    Format(name="jsonl", reader=records.open_json_lines, suffixes=(".jsonl", ".ndjson"), keys=_TEXT_KEYS),
    Format(
        name="xlsx",
        reader=excel.open_excel,
        top_rows=excel.top_rows,
        suffixes=(".xlsx", ".xlsm", ".xls"),
        keys=("decimal", "skip_rows", "sheet", "columns"),
        read_whole=_always,
    ),
    Format(name="delta", reader=delta.open_delta),
    Format(name="npz", reader=npz.open_npz, suffixes=(".npz",), read_whole=_always),
    *(
        Format(
            name=name,
            reader=partial(statistical.open_statistical, reader=reader),
            suffixes=suffixes,
            keys=("encoding", "value_labels"),
            read_whole=_always,
        )
        for name, reader, suffixes in (
            ("spss", "read_sav", (".sav", ".zsav")),
            ("stata", "read_dta", (".dta",)),
            ("sas", "read_sas7bdat", (".sas7bdat", ".xpt")),
        )
    ),
    Format(name="arff", reader=arff.open_arff, suffixes=(".arff",), keys=_TEXT_KEYS, looks_like=arff.looks_like_arff),
    Format(
        name="keel",
        reader=keel.open_keel,
        keys=_TEXT_KEYS,
        names_roles=True,
        looks_like=keel.looks_like_keel,
        read_whole=_always,
    ),
):
    FORMATS.add(_format)


def format_of(file: Path) -> Format:
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    return next((entry for entry in FORMATS.values() if suffix in entry.suffixes), FORMATS["csv"])
