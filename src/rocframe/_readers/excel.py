"""Excel workbooks."""

from functools import partial

import polars as pl

from rocframe._core.options import hint, listing
from rocframe._readers.header import SEARCHED_ROWS, Needs, fitness, header_row, locate
from rocframe._readers.part import LINE, Layout, Opened
from rocframe._readers.stored import Stored


def open_excel(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    try:
        import fastexcel
    except ImportError as error:
        raise stored.error("reading .xlsx needs the `excel` extra: install rocframe[excel], or fastexcel") from error

    try:
        book = fastexcel.read_excel(stored.content)
        if layout.sheet is not None and layout.sheet not in book.sheet_names:
            raise stored.error(f"no `sheet` {layout.sheet!r}; {hint(layout.sheet, book.sheet_names)}", key="sheet")
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        heads = {}
        for name in [layout.sheet] if layout.sheet else book.sheet_names:
            head = load(name, dtypes="string", n_rows=(layout.skip_rows or 0) + SEARCHED_ROWS).to_polars()
            if rows := [[(cell or "").strip() for cell in row] for row in head.iter_rows()]:
                heads[name] = rows, header_row(rows, needs, layout.skip_rows)
        if not heads:
            raise stored.error("there are no rows")
        fitting = [name for name, (rows, i) in heads.items() if needs.fully_met_by(rows[i])]
        if len(fitting) > 1 and needs.required:
            raise stored.error(f"several sheets have the columns ({listing(fitting)}); set `sheet`", key="sheet")
        sheet = max(heads, key=lambda name: (*fitness(*heads[name], needs), len(heads[name][0])))
        # As text, numbers lose all past nine decimals; as floats, text is lost. So the sheet is read as both.
        texts, floats = load(sheet, dtypes="string").to_polars(), load(sheet, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise stored.error(f"cannot be read as a workbook, or is truncated ({str(error).splitlines()[0]})") from error

    rows, i = heads[sheet]
    columns = []
    for name, position in locate(stored, rows[i], needs).items():
        text, number = texts.to_series(position), floats.to_series(position)
        if name not in needs.texts:
            exact = text.cast(pl.Float64, strict=False).is_not_null() & number.is_not_null()
            text = number.cast(pl.String).zip_with(exact, text)
        columns.append(text.alias(name))
    filled = texts.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    table = pl.DataFrame(columns).with_row_index(LINE, offset=1).filter(filled).filter(pl.col(LINE) > i + 1)
    return Opened.of_rows(table, "row")
