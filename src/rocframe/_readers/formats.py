"""The input formats."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rocframe._core.catalog import Catalog, Entry
from rocframe._readers import columnar, delimited, excel, keel, records
from rocframe._readers.header import Needs
from rocframe._readers.part import Layout, Opened
from rocframe._readers.stored import Stored


@dataclass(frozen=True, kw_only=True, eq=False)
class Format(Entry):
    reader: Callable[[Stored, Needs, Layout], Opened]
    suffixes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """The keys of an input that apply to it."""
    names_roles: bool = False
    """Whether the file itself tells truth from scores or predictions, so that a spec need not."""


_OF_TEXT = ("decimal", "encoding")
_OF_DELIMITED = (*_OF_TEXT, "separator", "skip_rows")

FORMATS = Catalog[Format]("format")
for _format in (
    Format(name="csv", reader=delimited.open_delimited, keys=_OF_DELIMITED),
    Format(name="tsv", reader=delimited.open_delimited, keys=_OF_DELIMITED),
    Format(name="parquet", reader=columnar.open_parquet, suffixes=(".parquet", ".pq")),
    Format(name="ipc", reader=columnar.open_ipc, suffixes=(".arrow", ".ipc", ".feather")),
    Format(name="json", reader=records.open_json, suffixes=(".json",), keys=_OF_TEXT),
    Format(name="jsonl", reader=records.open_json_lines, suffixes=(".jsonl", ".ndjson"), keys=_OF_TEXT),
    Format(
        name="xlsx",
        reader=excel.open_excel,
        suffixes=(".xlsx", ".xlsm", ".xls"),
        keys=("decimal", "skip_rows", "sheet"),
    ),
    Format(name="keel", reader=keel.open_keel, keys=_OF_TEXT, names_roles=True),
):
    FORMATS.add(_format)


def format_of(file: Path) -> Format:
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    return next((entry for entry in FORMATS.values() if suffix in entry.suffixes), FORMATS["csv"])
