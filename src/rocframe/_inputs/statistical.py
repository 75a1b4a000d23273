"""The files of SPSS, Stata and SAS, through pyreadstat."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe._problem.labels import label_text, label_texts

_TRANSPORT = b"HEADER R"
"""The first bytes of SAS's transport format, which needs another reader than SAS's native format."""


def open_statistical(stored: Stored, needs: NeededColumns, layout: Layout, reader: str) -> Opened:
    """Open a file of SPSS, Stata or SAS. The codes that the file declares missing become nulls.

    A column that is needed as numbers keeps its codes, and any other gets the codes' labels.
    """
    try:
        import pyreadstat
    except ImportError as error:
        raise stored.error("this format needs the `stats` extra: install rocframe[stats]") from error
    function = pyreadstat.read_xport if stored.ends()[0] == _TRANSPORT else getattr(pyreadstat, reader)

    def read(**options: Any) -> tuple[pl.DataFrame, Any]:
        try:
            with stored.raw() as file:
                found: tuple[pl.DataFrame, Any] = function(
                    file, output_format="polars", encoding=stored.encoding, **options
                )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise stored.error(f"cannot be read: {error}") from error
        return found

    header = read(metadataonly=True)[1].column_names
    located = {name: header[i] for name, i in locate(stored, header, needs).items()}
    rows, about = read(usecols=list(dict.fromkeys(located.values())))
    columns = []
    for name, stored_name in located.items():
        is_text = name in needs.texts or not needs.required
        column = (
            _as_labels(rows[stored_name].alias(""), about.variable_value_labels.get(stored_name, {}))
            if is_text
            else rows[stored_name]
        )
        columns.append(column.alias(name))
    return Opened.of_rows(pl.DataFrame(columns).with_row_index(LINE, offset=1), unit="row")


def _as_labels(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Convert a column to labels. These programs hold whole numbers as floats, and missing text as empty text."""
    if column.dtype == pl.String:
        column = column.replace("", None)
    names = {label_text(code, column.dtype): label for code, label in labels.items()}
    texts = column.to_frame().select(label_texts(pl.first(), column.dtype)).to_series() if names else None
    if texts is not None and texts.is_in(list(names)).any():
        return texts.replace(names)
    is_whole = column.dtype.is_float() and (column.abs() < 2**53).all() and (column % 1 == 0).all()
    return column.cast(pl.Int64) if is_whole else column
