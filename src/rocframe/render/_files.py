"""A file's content: a result as data for programs, or a table or report for readers."""

import io
from datetime import datetime

import polars as pl

from rocframe._problem.options import listing
from rocframe._problem.spelling import as_text, is_opaque
from rocframe.errors import RenderError
from rocframe.render._latex_document import document
from rocframe.render._report_latex import report_latex
from rocframe.render._report_markdown import report_markdown
from rocframe.render._report_model import Report
from rocframe.render._tables import formats
from rocframe.render._tables.model import Table
from rocframe.render._web.page import html_page, report_html

DATA_SUFFIXES = (".csv", ".parquet", ".json", ".xlsx")
TABLE_SUFFIXES = (".tex", ".md", ".docx", ".html")
_SHEET_ROWS = 1_048_575


def data_content(result: pl.DataFrame, suffix: str) -> bytes:
    file = io.BytesIO()
    if suffix != ".parquet":
        result = pl.DataFrame([as_text(column) if is_opaque(column.dtype) else column for column in result])
    if suffix == ".csv":
        result.write_csv(file)
    elif suffix == ".parquet":
        result.rechunk().write_parquet(file)
    elif suffix == ".json":
        result.write_json(file)
    else:
        _write_workbook(result, file)
    return file.getvalue()


def _write_workbook(result: pl.DataFrame, file: io.BytesIO) -> None:
    try:
        import xlsxwriter
    except ImportError as error:
        raise RenderError("writing .xlsx needs the `excel` extra: install rocframe[excel], or xlsxwriter") from error
    if result.height > _SHEET_ROWS:
        raise RenderError(f"a sheet holds {_SHEET_ROWS:,} rows, not {result.height:,}; write .csv or .parquet")
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet("results")
        for row, values in enumerate([result.columns, *result.iter_rows()]):
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and abs(value) < (1e15 if isinstance(value, int) else 1e308):
                    sheet.write_number(row, column, value)
                elif value is not None:
                    # Always a text cell, so that a label such as "=1+1" or "01" stays as it is.
                    sheet.write_string(row, column, str(value))
        sheet.freeze_panes(1, 0)
        sheet.autofit()


def table_content(table: Table, suffix: str, standalone: bool = False) -> bytes:
    if suffix not in TABLE_SUFFIXES or (standalone and suffix != ".tex"):
        raise RenderError(f"a table is written as {listing(TABLE_SUFFIXES)}, and only .tex is `standalone`", "path")
    if suffix == ".docx":
        from rocframe.render._word import table_docx

        return table_docx(table)
    if suffix == ".html":
        return html_page(table.caption or "Table", formats.to_html(table)).encode()
    if suffix == ".md":
        return formats.to_markdown(table).encode()
    return (document(formats.to_latex(table, 115, floats=False)) if standalone else formats.to_latex(table)).encode()


def report_content(report: Report, suffix: str) -> bytes:
    if suffix == ".docx":
        from rocframe.render._word import report_docx

        return report_docx(report)
    return {".html": report_html, ".tex": report_latex, ".md": report_markdown}[suffix](report).encode()
