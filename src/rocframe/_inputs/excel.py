"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from xml.etree import ElementTree

import polars as pl

from rocframe._inputs.header import SEARCHED_ROWS, NeededColumns, fitness, locate
from rocframe._inputs.part import LINE, PREVIEW_ROWS, TYPED, Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe._problem.options import hint, listing
from rocframe._problem.spelling import tidy_moments

_MERGED = re.compile(rb'mergeCell +ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_FILLED = r'<(\w+:)?c\s([^>]*\s)?r="[A-Z]+\d+"([^>]*[^/>])?>'
_MOST_CELLS = 10_000_000
_DATE = r"^\d{4}-\d\d-\d\d \d\d:"
_DAY_ZERO = "1899-12-31 "
"""The date that the workbook's reader puts before a time of day."""


@contextmanager
def _workbook(stored: Stored) -> Iterator[Any]:
    try:
        import fastexcel
    except ImportError as error:
        raise stored.error("reading .xlsx needs the `excel` extra: install rocframe[excel], or fastexcel") from error
    if stored.is_gzip():
        raise stored.not_a("a workbook")
    with stored.raw() as file:
        content = file.read()
    if _is_zipped(stored) and not zipfile.is_zipfile(io.BytesIO(content)):
        raise stored.error("the file is truncated")
    if _is_zipped(stored):
        stored.refuse_expansion(sum(info.file_size for info in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    try:
        yield fastexcel.read_excel(content)
    except fastexcel.FastExcelError as error:
        raise stored.error(
            f"cannot be read as a workbook ({str(error).splitlines()[0]}); check its `format`"
        ) from error


def _is_zipped(stored: Stored) -> bool:
    return stored.ends()[0].startswith(b"PK")


def _first_rows(book: Any, sheet: str, count: int) -> list[list[str]]:
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string", n_rows=count).to_polars()
    return [[(text or "").strip() for text in row] for row in texts.iter_rows()]


def top_rows(stored: Stored) -> tuple[int, list[list[str]]]:
    with _workbook(stored) as book:
        sheet, _, top = _find_header(stored, book, NeededColumns(), Layout())
        return top - 1, list(filter(any, _first_rows(book, sheet, top + PREVIEW_ROWS)[top - 1 :]))


def open_excel(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    with _workbook(stored) as book:
        name, header, top = _find_header(stored, book, needs, layout)

        @cache
        def read_as(dtype: str) -> Any:
            return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

        @cache
        def cells(dtype: str) -> pl.DataFrame:
            return pl.DataFrame(read_as(dtype).to_polars())

        if layout.columns and len(header) != (width := cells("string").width):
            raise stored.error(f"the sheet has {width} columns, but `columns` names {len(header)}", key="columns")
        merged = _merged_ranges(stored, name)
        positions, columns = locate(stored, header, needs), []
        places = [column.absolute_index for column in read_as("string").available_columns()]
        for title, position in positions.items():
            text, typed = _with_merged_cells(cells, position, places, [span for span in merged if span[1].start >= top])
            columns += [text.alias(title), typed.alias(TYPED + title)]
        filled = cells("string").select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    table = pl.DataFrame(columns).with_row_index(LINE, offset=1).filter(filled).filter(pl.col(LINE) > top)
    spelled = {title: header[i] for title, i in positions.items()}
    return Opened.of_rows(table, unit="row", header=spelled, names=header, typed=True)


def _find_header(stored: Stored, book: Any, needs: NeededColumns, layout: Layout) -> tuple[str, list[str], int]:
    """Find the sheet, the names of its columns, and the number of rows above its data."""
    if layout.sheet is not None and layout.sheet not in book.sheet_names:
        raise stored.error(f"no `sheet` {layout.sheet!r}; {hint(layout.sheet, book.sheet_names)}", key="sheet")
    skipped, found = layout.skip_rows or 0, {}
    for name in [layout.sheet] if layout.sheet else book.sheet_names:
        _refuse_stray_cells(stored, name)
        rows = _first_rows(book, name, skipped + SEARCHED_ROWS)
        if len(rows) > skipped:
            searched = range(len(rows)) if layout.skip_rows is None else [skipped]
            fits = {i: fitness(rows[i], next(filter(any, rows[i + 1 :]), rows[i]), needs) for i in searched}
            best = max(fits, key=fits.__getitem__)
            header, top = (list(layout.columns), skipped) if layout.columns else (rows[best], best + 1)
            found[name] = (*fits[best], len(rows)), header, top
    if not found:
        raise stored.error("there are no rows")
    fitting = [name for name, (_, header, _) in found.items() if needs.fully_met_by(header)]
    if len(fitting) > 1 and needs.required:
        raise stored.error(f"several sheets have the columns ({listing(fitting)}); set `sheet`", key="sheet")
    sheet = max(found, key=lambda name: found[name][0])
    return sheet, *found[sheet][1:]


def _column(cells: Callable[[str], pl.DataFrame], position: int) -> tuple[pl.Series, pl.Series]:
    """Read the text of each cell in a column, and whether the cell is a number.

    A cell of text stays as it is, whatever it looks like. The workbook's reader does not give a cell's type. But only
    numbers and Booleans can be read as Booleans, and only dates as durations.
    """
    text = cells("string").to_series(position)
    shown = text.cast(pl.Float64, strict=False)
    typed = shown.is_not_null()
    if typed.any():
        typed &= cells("boolean").to_series(position).is_not_null()
        # Read as text, a number loses every digit past the ninth decimal.
        number = cells("float").to_series(position)
        text = number.cast(pl.String).zip_with(typed & shown.ne_missing(number), text)
    if text.str.contains(_DATE).any():
        dated = cells("duration").to_series(position).is_not_null()
        text = tidy_moments(text.str.strip_prefix(_DAY_ZERO)).zip_with(dated, text)
    return text, typed


def _with_merged_cells(
    cells: Callable[[str], pl.DataFrame], position: int, places: list[int], merged: list[tuple[range, range]]
) -> tuple[pl.Series, pl.Series]:
    """Read a column as `_column` does, and spread the value of each merged cell over its rows.

    A merged cell holds its value only in its top left corner, as where pandas writes an index of several levels.
    `places` has the place of each column on the sheet.
    """
    spans = [
        (places.index(columns.start), rows)
        for columns, rows in merged
        if places[position] in columns and columns.start in places
    ]
    if not spans:
        return _column(cells, position)
    origins = list(dict.fromkeys([position, *(origin for origin, _ in spans)]))
    texts, typed = (pl.concat(parts) for parts in zip(*(_column(cells, origin) for origin in origins), strict=True))
    sources = list(range(height := len(texts) // len(origins)))
    for origin, rows in spans:
        top_left = origins.index(origin) * height + rows.start
        covered = slice(rows.start, rows.stop)
        sources[covered] = [top_left] * len(sources[covered])
    return texts.gather(sources), typed.gather(sources)


def _sheet_xml(stored: Stored, sheet: str) -> bytes:
    """Return the XML of a sheet. It is empty for a workbook of the older, binary kind."""
    if not _is_zipped(stored):
        return b""
    with stored.raw() as raw, zipfile.ZipFile(raw) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        (link,) = (
            value
            for element in sheets
            if element.get("name") == sheet
            for key, value in element.items()
            if key.endswith("}id")
        )
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        (target,) = (element.attrib["Target"] for element in links if element.get("Id") == link)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _refuse_stray_cells(stored: Stored, sheet: str) -> None:
    """Raise if stray cells make a sheet too large.

    The workbook's reader holds every cell of the rectangle around those that are filled.
    """
    cells = (
        pl.Series([_sheet_xml(stored, sheet).decode(errors="replace")]).str.extract_all(_FILLED).explode().drop_nulls()
    )
    places = cells.str.extract_groups(r'r="([A-Z]+)(\d+)"').struct
    if cells.len():
        last = max(places.field("1").unique(), key=lambda letters: (len(letters), letters))
        bottom = places.field("2").cast(pl.Int64, strict=False).sort()[-1]
        if (_column_number(last.encode()) + 1) * bottom > max(_MOST_CELLS, 2 * cells.len()):
            fault = f"the sheet {sheet!r} reaches to {last}{bottom}, which is over {_MOST_CELLS:,} cells"
            raise stored.error(f"{fault}; delete the stray ones, or name another `sheet`")


def _merged_ranges(stored: Stored, sheet: str) -> list[tuple[range, range]]:
    """Find the columns and rows of each merged cell, counted from 0. The workbook's reader does not give them."""
    return [
        (range(_column_number(left), _column_number(right) + 1), range(int(first) - 1, int(last)))
        for left, first, right, last in _MERGED.findall(_sheet_xml(stored, sheet))
    ]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
