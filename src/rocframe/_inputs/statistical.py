"""The files of SPSS, Stata and SAS, through pyreadstat."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe._problem.labels import label_text, label_texts
from rocframe._problem.respelling import without_gaps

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
    columns, value_labels = [], {}
    for name, stored_name in located.items():
        column = rows[stored_name].alias("")
        # The library widens Stata's usual type, after which 0.7 would lie below a cut-off of 0.7.
        is_single = about.readstat_variable_types[stored_name] == "float" and column.dtype.is_float()
        column = column.cast(pl.Float32) if is_single else column
        if name in needs.texts or not needs.required:
            codes = _as_codes(without_gaps(column, layout.missing_values) if layout.missing_values else column)
            declared = {} if layout.value_labels is False else about.variable_value_labels.get(stored_name, {})
            column, value_labels[name] = _labelled(codes, declared)
        columns.append(column.alias(name))
    table = pl.DataFrame(columns).with_row_index(LINE, offset=1)
    return Opened.of_rows(table, unit="row", value_labels=value_labels)


def _as_codes(column: pl.Series) -> pl.Series:
    """Give codes their plain type. These programs hold whole numbers as floats, and missing text as empty text."""
    if column.dtype == pl.String:
        return column.replace("", None)
    is_whole = column.dtype.is_float() and (column.abs() < 2**53).all() and (column % 1 == 0).all()
    return column.cast(pl.Int64) if is_whole else column


def _labelled(codes: pl.Series, declared: Mapping[Any, str]) -> tuple[pl.Series, dict[str, str]]:
    """Replace codes by their `declared` labels. Return the column, and the labels that it uses by their codes."""
    if not declared:
        return codes, {}
    texts = codes.to_frame().select(label_texts(pl.first(), codes.dtype)).to_series()
    present = set(texts.unique())
    used = {text: label for code, label in declared.items() if (text := label_text(code, codes.dtype)) in present}
    return (texts.replace(used) if used else codes), used
