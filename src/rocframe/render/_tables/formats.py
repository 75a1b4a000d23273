"""Tables as booktabs LaTeX, Markdown, HTML and plain text."""

import re
import textwrap
from collections.abc import Callable, Iterator

from rocframe.render._latex_document import label_command
from rocframe.render._tables.model import Table, TableCell
from rocframe.render._text import html, latex, markdown, printable

_LATEX_ROOM = 82
"""Characters of \\footnotesize across the text of a plain article."""
_LONG = 36
_SHORT_TEXT = 14
_COMPACT_ROOM, _COMPACT_LONG, _STACKED = 200, 44, 20
_ONE_COLUMN = r"\def\rocframeafter{}\csname if@twocolumn\endcsname\onecolumn\def\rocframeafter{\twocolumn}\fi"
"""longtable stops with an error in two columns, so there it gets pages of its own."""


def remarks_of(table: Table, text: Callable[[str], str], mark: str) -> list[str]:
    notes = [mark.format(letter) + text(note) for note, letter in table.footnotes().items()]
    return [*map(text, table.legend), *notes]


def sentences(remarks: list[str]) -> str:
    return " ".join(remark if remark.endswith(".") else remark + "." for remark in remarks)


def to_latex(table: Table, room: int = _LATEX_ROOM, floats: bool = True) -> str:
    label, marks = label_command(table.caption, table.label), table.footnotes()
    parts = list(table.without_repeats().slices(_COMPACT_ROOM if table.compact else room))
    long = (len(table.rows) + 3) * len(parts) > (_COMPACT_LONG if table.compact else _LONG) or bool(
        table.caption and not floats
    )
    if long and table.compact:
        parts = list(table.without_repeats().slices(room))
    caption = rf"\caption{{{latex(table.caption)}}}{label}" if table.caption else ""
    size = r"\footnotesize" if sum(table.widths()) + 2 * len(table.header) > 0.85 * room else r"\small"
    # Many models need both columns of a paper that has two.
    kind, place = ("table*", "tp") if table.compact and len(table.header) - table.stub > 5 else ("table", "htbp")
    lines = [rf"% Made by rocframe. Needs \usepackage{{booktabs{',longtable' if long else ''}}}."]
    floating = bool(caption) and not long
    lines += [rf"\begin{{{kind}}}[{place}]", caption + r"\smallskip"] if floating else []
    lines += [_ONE_COLUMN] if long else []
    lines.append(rf"\begingroup\centering{size}\setlength{{\tabcolsep}}{{{3 if table.compact else 5}pt}}")
    for i, part in enumerate(parts):
        tabular = list(_tabular(part, marks, long, caption if i == 0 else ""))
        lines += tabular if long else _fitted(tabular, part)
    if remarks := remarks_of(table, latex, r"\textsuperscript{{{}}}~"):
        lines.append(rf"\nopagebreak{{\footnotesize {sentences(remarks)}\par}}")
    after = [rf"\end{{{kind}}}"] if floating else [r"\rocframeafter"] if long else []
    return "\n".join([*lines, r"\endgroup", *after, ""])


def _fitted(tabular: list[str], table: Table) -> list[str]:
    """Wrap a tabular in LaTeX code that fits it to the width of the text.

    If it is too wide, a short compact table first gets each spread under its mean. Then any table is scaled down.
    """
    lines = [r"\setbox0\hbox{%", *tabular[:-1], tabular[-1] + "}"]
    if table.compact:
        stacked = r"\def\rocframecell#1#2{\begin{tabular}[t]{@{}r@{}}#1\\[-1pt]#2\end{tabular}}"
        measure = r"\setbox0\hbox{\rocframetable}"
        lines = [r"\def\rocframetable{%", *lines[1:], r"\def\rocframecell#1#2{#1\,#2}" + measure]
        lines += [rf"\ifdim\wd0>1.15\linewidth{stacked}{measure}\fi"] if len(table.rows) <= _STACKED else []
    scaled = r"\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi"
    return [*lines, scaled, r"\leavevmode\box0\par\smallskip"]


def _tabular(table: Table, marks: dict[str, str], long: bool, caption: str) -> Iterator[str]:
    def cell(cell: TableCell) -> str:
        text = latex(cell.text)
        if cell.number is not None:
            text = re.sub(r"(?<!e)-(?=\d)", r"$-$", text)
        mean, _, spread = text.partition(" " + latex("±") + " ")
        after = latex(cell.sign) + (marks[cell.note] if cell.note else "")
        after = rf"\rlap{{\textsuperscript{{{after}}}}}" if after else ""
        if table.compact and spread and not long:
            mean = rf"\textbf{{{mean}}}" if cell.bold else mean
            return rf"\rocframecell{{{mean}}}{{{{\scriptsize{latex('±')}{spread}}}{after}}}"
        return (rf"\textbf{{{text}}}" if cell.bold else text) + after

    def room_for_marks(column: int) -> str:
        """Add room after a column for its footnote marks, which take no width so that digits stay aligned."""
        most = max((len(row[column].sign + marks.get(row[column].note or "", "")) for row in table.rows), default=0)
        return rf"@{{\hspace{{\dimexpr2\tabcolsep+{0.4 * most:g}em}}}}" if most else ""

    aligns = ["l" if i < table.stub else "r" for i in range(len(table.header))]
    headings = []
    for heading, width, align in zip(table.header, table.widths(), aligns, strict=True):
        words = [latex(line) for line in textwrap.wrap(heading, width, break_on_hyphens=False)]
        stacked = rf"\begin{{tabular}}[b]{{@{{}}{align}@{{}}}}" + r"\\".join(words) + r"\end{tabular}"
        headings.append(stacked if len(words) > 1 else "".join(words))
    head = ["\\toprule", " & ".join(headings) + r" \\", "\\midrule"]
    columns = "".join(align + room_for_marks(i) for i, align in enumerate(aligns))
    yield rf"\begin{{{'longtable' if long else 'tabular'}}}{{{columns}}}"
    if long and caption:
        yield from [caption + r" \\", *head, r"\endfirsthead"]
    yield from [*head, r"\endhead", r"\bottomrule", r"\endfoot"] if long else head
    for i, row in enumerate(table.rows):
        yield ("\\midrule\n" if i in table.rules else "") + " & ".join(map(cell, row)) + r" \\"
    yield r"\end{longtable}" if long else "\\bottomrule\n\\end{tabular}"


def _tail(cell: TableCell, marks: dict[str, str]) -> str:
    return (f" {cell.sign}" if cell.sign else "") + (f" ({marks[cell.note]})" if cell.note else "")


def to_markdown(table: Table) -> str:
    marks = table.footnotes()

    def cell(cell: TableCell) -> str:
        text = markdown(cell.text) if cell.number is None else cell.text.replace("<", "\\<")
        return (f"**{text}**" if cell.bold else text) + _tail(cell, marks)

    rows = [list(map(markdown, table.header)), *(list(map(cell, row)) for row in table.rows)]
    rows.insert(1, [":--" if i < table.stub else "--:" for i in range(len(table.header))])
    paragraphs = [f"**{markdown(table.caption).strip()}**"] if table.caption else []
    paragraphs.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if remarks := remarks_of(table, markdown, "({}) "):
        paragraphs.append(sentences(remarks))
    return "\n\n".join(paragraphs) + "\n"


def to_html(table: Table, sortable: bool = True) -> str:
    """Write a table as HTML. A `sortable` table needs a page that has the script and the style for sorting."""
    marks = table.footnotes()
    # The column that stays in view when the table scrolls is the first that tells rows apart.
    held = next(
        (i for i in range(table.stub) if len({row[i].text for row in table.rows}) > 1), 0 if table.stub else None
    )

    def cell(i: int, cell: TableCell) -> str:
        content = f"<b>{html(cell.text)}</b>" if cell.bold else html(cell.text)
        # Only long text may wrap, so that a date or a cut-off stays on one line.
        content = f'<span class="long">{content}</span>' if i < table.stub and len(cell.text) > _SHORT_TEXT else content
        content += f" {cell.sign}" if cell.sign else ""
        content += f'<sup title="{html(cell.note)}">{marks[cell.note]}</sup>' if cell.note else ""
        number = "" if cell.number is None else f' data-number="{cell.number:.12g}"'.replace("inf", "Infinity")
        return f"<td{kind(i)}{number}>{content}</td>"

    def kind(i: int) -> str:
        return ' class="held"' if i == held else "" if i < table.stub else ' class="number"'

    def opening(row: int) -> str:
        classes = [name for name, rows in (("rule", table.rules), ("flagged", table.flagged)) if row in rows]
        return f'<tr class="{" ".join(classes)}">' if classes else "<tr>"

    # A real button would be blank where a printed table repeats its headings.
    headings = [
        f'<span role="button" tabindex="0">{html(name)}</span>' if sortable else html(name) for name in table.header
    ]
    head = "".join(f'<th scope="col"{kind(i)}>{heading}</th>' for i, heading in enumerate(headings))
    body = "\n".join(
        opening(number) + "".join(cell(*pair) for pair in enumerate(row)) + "</tr>"
        for number, row in enumerate(table.rows)
    )
    caption = f"<caption>{html(table.caption)}</caption>" if table.caption else ""
    remarks = remarks_of(table, html, "<sup>{}</sup> ")
    markup = (
        f'<div class="scroll"><table>{caption}<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>\n'
    )
    markup += f'<p class="note">{sentences(remarks)}</p>\n' if remarks else ""
    # A notebook would set text between two dollars as mathematics.
    return (
        markup
        if sortable
        else f'<div class="tex2jax_ignore mathjax_ignore">{markup.replace("$", "<span>$</span>")}</div>'
    )


def to_text(table: Table, room: int = 100, bold: Callable[[str], str] = str) -> str:
    """Write a table for a terminal. Nothing is cut short: columns that do not fit continue in a further part."""
    from rich.cells import cell_len

    marks, lines = table.footnotes(), [printable(table.caption)] if table.caption else []
    for part in table.without_repeats().slices(room, gap=3):
        headings = [
            textwrap.wrap(h, w, break_on_hyphens=False) for h, w in zip(part.header, part.widths(), strict=True)
        ]
        tall = max(map(len, headings))
        head = [[TableCell(([""] * tall + words)[line - tall]) for words in headings] for line in range(tall)]
        rows = [*head, *part.rows]
        tails = [[_tail(cell, marks) for cell in row] for row in rows]
        widths = [max(cell_len(row[i].text) for row in rows) for i in range(len(headings))]
        tail_widths = [max(len(row[i]) for row in tails) for i in range(len(headings))]
        rule = "─" * (sum(widths) + sum(tail_widths) + 2 * len(widths) - 2)
        for number, (row, tail) in enumerate(zip(rows, tails, strict=True)):
            cells = []
            for i, cell in enumerate(row):
                pad, text = " " * (widths[i] - cell_len(cell.text)), bold(cell.text) if cell.bold else cell.text
                cells.append((text + pad if i < part.stub else pad + text) + tail[i].ljust(tail_widths[i]))
            if number == tall or number - tall in part.rules:
                lines.append(rule)
            lines.append("  ".join(cells).rstrip())
        lines.append("")
    remarks = [line for remark in remarks_of(table, printable, "({}) ") for line in textwrap.wrap(remark, room)]
    return "\n".join([*lines[:-1], *remarks, ""])
