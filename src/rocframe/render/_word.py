"""Tables and reports as Word documents, with real tables."""

import io
import re
import textwrap
import zipfile
from dataclasses import replace
from datetime import datetime
from typing import Any

from rocframe.errors import RenderError
from rocframe.render._chart import Chart
from rocframe.render._measures import INCH, extent, pages
from rocframe.render._registry import get_renderer
from rocframe.render._report_model import Report, Warnings
from rocframe.render._tables.formats import remarks_of, sentences
from rocframe.render._tables.model import Table, TableCell
from rocframe.render._text import printable

try:
    import docx
    from docx.enum.section import WD_ORIENT, WD_SECTION
    from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Cm, Pt, RGBColor
except ImportError as error:
    raise RenderError("writing .docx needs the `word` extra: install rocframe[word], or python-docx") from error

# In centimetres: A4, and the room on each side of a cell's text.
_SHORT, _LONG, _MARGIN, _PAD = 21.0, 29.7, 2.0, 0.1
_POINTS = 8
_MOST_CELLS = 50_000


def table_docx(table: Table) -> bytes:
    document = _Document(table.caption or "")
    document.table(table)
    return document.content()


def report_docx(report: Report) -> bytes:
    document = _Document(report.title)
    document.paragraph(report.title, "Title")
    if report.verdict:
        document.paragraph(report.verdict.text).runs[0].bold = True
    for paragraph in report.opening.paragraphs:
        document.paragraph(paragraph)
    for label, number in report.opening.headlines:
        document.paragraph(f"{label}: ", "List Bullet").add_run(printable(number)).bold = True
    for title, elements in report.sections.items():
        # The page is turned before a heading, which would otherwise stay behind.
        document.turn(any(isinstance(element, Table) and _is_wide(element) for element in elements))
        document.paragraph(title, "Heading 1")
        for element in elements:
            match element:
                case Table():
                    document.table(element)
                case Chart():
                    for page in pages(element, _LONG - 3 * _MARGIN):
                        document.figure(page)
                case Warnings():
                    for item in element.items:
                        document.paragraph(item, "List Bullet")
                case str():
                    document.paragraph(element)
    return document.content()


def _room(landscape: bool) -> float:
    return (_LONG if landscape else _SHORT) - 2 * _MARGIN


def _width(text: str) -> float:
    """Estimate, a little generously, the width in centimetres of a text's longest line in bold Arial."""

    def ems(character: str) -> float:
        if character in " .,:;[]()-/ijlrtfI":
            return 0.34
        if character in "mwMW%" or ord(character) > 0x2E80:
            return 1.0
        return 0.56 if character.isdigit() else 0.74 if character.isupper() else 0.62

    return max(sum(map(ems, line)) for line in text.split("\n")) * _POINTS / 72 * INCH


def _widths(table: Table) -> list[float]:
    """Estimate the width of each column, in centimetres. Headings wrap between their words."""
    return [
        2 * _PAD
        + max(
            *map(_width, heading.split()),
            *(_width(row[i].text + row[i].sign + "a" * bool(row[i].note)) for row in table.rows),
            _width(heading) / 2.5,
            0.2,
        )
        for i, heading in enumerate(table.header)
    ]


def _stacked(table: Table, narrowest: bool = False) -> Table:
    """Put each interval under its value, and wrap long names. At the `narrowest`, each end gets its own line."""
    breaks = r" (?=[\[(])|(?<= to) |(?<=,) " if narrowest else r" (?=[\[(])"

    def broken(cell: TableCell) -> TableCell:
        if cell.number is None:
            return replace(
                cell, text="\n".join(textwrap.wrap(cell.text, 12 if narrowest else 40, break_long_words=False))
            )
        return replace(cell, text=re.sub(breaks, "\n", cell.text))

    return replace(table, rows=[list(map(broken, row)) for row in table.rows])


def _is_wide(table: Table) -> bool:
    return sum(_widths(_stacked(table))) > _room(landscape=False)


def _element(parent: Any, tag: str, **attributes: str) -> Any:
    child = OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})
    parent.append(child)
    return child


class _Document:
    def __init__(self, title: str) -> None:
        self._file: Any = docx.Document()
        about = self._file.core_properties
        about.title, about.author, about.comments = printable(title)[:255], "", ""
        about.created = about.modified = datetime(2000, 1, 1)
        styles = self._file.styles
        styles["Normal"].font.name, styles["Normal"].font.size = "Arial", Pt(10)
        for name in ("Title", "Heading 1", "Caption"):
            styles[name].font.color.rgb = RGBColor(0, 0, 0)
        small = styles.add_style("Table Text", styles["Normal"].type)
        small.base_style, small.font.size = styles["Normal"], Pt(_POINTS)
        spacing = small.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(2), Pt(2), 1
        self._set_page(landscape=False)

    def _set_page(self, landscape: bool) -> None:
        page, self._landscape = self._file.sections[-1], landscape
        page.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        page.page_width, page.page_height = map(Cm, (_LONG, _SHORT) if landscape else (_SHORT, _LONG))
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(_MARGIN)

    def turn(self, landscape: bool) -> None:
        if landscape != self._landscape:
            if len(self._file.paragraphs) > 1:
                self._file.add_section(WD_SECTION.NEW_PAGE)
            self._set_page(landscape)

    def paragraph(self, text: str, style: str | None = None) -> Any:
        return self._file.add_paragraph(printable(text), style)

    def figure(self, chart: Chart) -> None:
        image = io.BytesIO(get_renderer("matplotlib").render(replace(chart, dpi=300), ".png"))
        size = extent(chart)
        shrunk = min(1, (_SHORT - 2 * _MARGIN) / size.width, (_LONG - 3 * _MARGIN) / size.height)
        self._file.add_picture(image, width=Cm(size.width * shrunk))

    def table(self, table: Table) -> None:
        if len(table.rows) * len(table.header) > _MOST_CELLS:
            raise RenderError(f"a Word table holds {_MOST_CELLS:,} cells; write it as .xlsx")
        self.turn(self._landscape or _is_wide(table))
        if table.caption:
            self.paragraph(table.caption, "Caption").paragraph_format.keep_with_next = True
        marks, room = table.footnotes(), _room(self._landscape)
        printed = table.without_repeats()
        forms = (printed, _stacked(printed), _stacked(printed, narrowest=True))
        printed = next((form for form in forms if sum(_widths(form)) <= room), forms[1])
        for i, part in enumerate(printed.slices(room, 0, _widths(printed))):
            if i:
                self.paragraph("", "Table Text")
            self._grid(part, marks)
        self.paragraph(sentences(remarks_of(table, str, "({}) ")), "Table Text")

    def _grid(self, table: Table, marks: dict[str, str]) -> None:
        """Add a table with rules as in a journal: above and below, under the headings, and between sections."""
        grid, style = self._file.add_table(0, len(table.header)), self._file.styles["Table Text"].style_id
        grid.autofit = False
        padding = OxmlElement("w:tblCellMar")
        grid._tbl.tblPr.find(qn("w:tblLayout")).addnext(padding)
        for side in ("w:left", "w:right"):
            _element(padding, side, w=str(Cm(_PAD).twips), type="dxa")
        widths = _widths(table)
        spare = min(0.3, max(0, _room(self._landscape) - sum(widths)) / len(widths))
        for column, width in zip(grid.columns, widths, strict=True):
            column.width = Cm(width + spare)
        rows = [[TableCell(heading, bold=True) for heading in table.header], *table.rows]
        for number, cells in enumerate(rows):
            row = grid.add_row()
            for tag in ("w:cantSplit", "w:tblHeader") if number == 0 else ("w:cantSplit",):
                _element(row._tr.get_or_add_trPr(), tag)
            rules = {"top": number < 2 or number - 1 in table.rules, "bottom": number == len(table.rows)}
            for i, (box, cell) in enumerate(zip(row.cells, cells, strict=True)):
                borders = _element(box._tc.get_or_add_tcPr(), "w:tcBorders")
                for side in filter(rules.get, rules):
                    _element(borders, f"w:{side}", val="single", sz="4", color="000000")
                if number == 0:
                    box.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
                line = box.paragraphs[0]
                # By its id, since a lookup by name reads all styles for every cell.
                line._p.style = style
                line.alignment = WD_ALIGN_PARAGRAPH.LEFT if i < table.stub else WD_ALIGN_PARAGRAPH.RIGHT
                line.add_run("\n".join(map(printable, (cell.text + cell.sign).split("\n")))).bold = cell.bold or None
                if cell.note:
                    line.add_run(marks[cell.note]).font.superscript = True

    def content(self) -> bytes:
        """Return the file's bytes, packed again without the clock's time, so that a rerun gives the same bytes."""
        saved, undated = io.BytesIO(), io.BytesIO()
        self._file.save(saved)
        with zipfile.ZipFile(saved) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()
