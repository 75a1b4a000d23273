"""Charts as pgfplots code."""

import math
from collections.abc import Callable, Iterable, Iterator

from rocframe._problem.findings import Finding, tell
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Point, Points, Style, Text, Tile
from rocframe.render._latex_document import document, label_command
from rocframe.render._measures import extent, longest_line, pages
from rocframe.render._text import latex

_MARKERS = {
    "circle": "*",
    "square": "square*",
    "triangle": "triangle*",
    "diamond": "diamond*",
    "pentagon": "pentagon*",
}
_CORNERS = {
    "lower right": "at={(0.98,0.02)}, anchor=south east",
    "lower left": "at={(0.02,0.02)}, anchor=south west",
    "upper right": "at={(0.98,0.98)}, anchor=north east",
    "upper left": "at={(0.02,0.98)}, anchor=north west",
    "below": "at={(0.5,0)}, yshift=-1cm, anchor=north",
}
_ANCHORS = {"left": "west", "center": "center", "right": "east"}
_PAGE = 17.0
"""The height in centimetres that a float may take, beside its caption, in a plain article."""
_TOO_HIGH = 21.0
_ROOM_FOR_LABELS = 1.4
_PLAIN = "sharp plot, mark=none"
"""These options override the document's own styles, since `smooth` would round the steps of a curve."""

_Locate = Callable[[float, float], str]


class Renderer:
    suffixes = (".tex",)

    def render(self, chart: Chart, suffix: str) -> bytes:
        body = floats(chart) if chart.caption or chart.label else fragment(chart)
        if not (chart.caption or chart.standalone) and (height := extent(chart).height) > _TOO_HIGH:
            text = f"A LaTeX figure is {height:.0f} cm high; give it a `caption`, and its panels flow over pages."
            tell([Finding("high_figure", text)])
        return (document(body) if chart.standalone else body).encode()


def floats(chart: Chart) -> str:
    """Write a chart as one float for each page, all under one figure number."""
    caption, label = latex(chart.caption or ""), label_command(chart.caption, chart.label)
    # Several panels abreast need both columns of a paper that has two.
    kind = "figure*" if chart.columns > 1 else "figure"
    parts = []
    for i, page in enumerate(pages(chart, _PAGE)):
        below = (
            rf"\addtocounter{{figure}}{{-1}}\caption[]{{{caption} (continued)}}"
            if i
            else rf"\caption{{{caption}}}{label}"
        )
        parts.append(f"\\begin{{{kind}}}[tp]\n{fragment(page)}{below}\n\\end{{{kind}}}\n")
    return "".join(parts)


def fragment(chart: Chart) -> str:
    lines = [r"% Made by rocframe. Needs \usepackage{pgfplots}."]
    if chart.error:
        lines.append(f"% Curves are thinned, and lie within {chart.error:.1e} of the axes' length of the true ones.")
    lines.append(r"\begingroup\centering\pgfplotsset{compat=1.16}")
    if chart.exact:
        size = extent(chart)
        lines.append(rf"\begin{{minipage}}[t][{size.height:.3f}cm][t]{{{size.width:.3f}cm}}\centering")
    if chart.title:
        lines.append(rf"\textbf{{{latex(chart.title)}}}\par\nopagebreak\smallskip")
    for i, panel in enumerate(chart.panels):
        # A row is a paragraph, so pages can break between rows.
        end = r"\par\medskip" if (i + 1) % chart.columns == 0 or i + 1 == len(chart.panels) else "%"
        if chart.notes and i + 1 == len(chart.panels):
            end = r"\par\nopagebreak\medskip"
        lines += [
            rf"\begin{{minipage}}[t]{{{0.999 / chart.columns:.3f}\linewidth}}\centering",
            *_picture(panel, chart.width, chart.columns),
            r"\end{minipage}" + end,
        ]
    lines += [rf"{{\footnotesize {latex(note)}\par}}" for note in chart.notes]
    return "\n".join([*lines, *([r"\end{minipage}\par"] if chart.exact else []), r"\endgroup", ""])


def _picture(panel: Panel, width: float, columns: int) -> Iterator[str]:
    room = (
        _ROOM_FOR_LABELS + 0.15 * max(0, *(longest_line(text) - 4 for _, text in panel.y.ticks), 0)
        if panel.framed
        else 0.4
    )
    yield rf"\pgfmathsetmacro{{\rocframewidth}}{{max(min({width:g}cm, \linewidth - {room:.2f}cm), 2cm)}}%"
    yield rf"\pgfmathsetmacro{{\rocframeheight}}{{{panel.aspect:g} * \rocframewidth}}%"
    yield r"\begin{tikzpicture}[baseline={(current axis.north)}]"
    wraps = panel.legend == "below" and any(
        len(entry.label or "") * 0.125 > min(width, 12.1 / columns - 2.4) for entry in panel.entries
    )
    legend = [
        _CORNERS[panel.legend],
        r"font=\scriptsize, draw=none, inner sep=1.5pt, row sep=-1.5pt",
        "fill=none" if panel.legend == "below" else "fill=white",
        *(["/tikz/every even column/.append style={column sep=0.8em}"] if panel.legend_columns > 1 else []),
        *([r"nodes={text width=\rocframewidth pt - 9mm, text depth=}, row sep=1.5pt"] if wraps else []),
    ]
    options = [
        r"scale only axis, width=\rocframewidth pt, height=\rocframeheight pt",
        *_axis("x", panel.x),
        *_axis("y", panel.y),
        r"label style={font=\footnotesize}, tick label style={font=\scriptsize}, scaled ticks=false",
        "enlargelimits=false, tick align=outside, tick pos=left, major tick length=2pt",
        "grid=major, grid style={black!8}" if panel.grid else "axis on top",
        *([] if panel.framed else ["hide axis, clip=false"]),
        f"legend style={{{', '.join(legend)}}}, legend cell align=left, legend columns={panel.legend_columns}",
    ]
    if panel.title:
        style = r"font=\small, yshift=-1ex, align=flush center, text width=\rocframewidth pt"
        options.append(f"title={{{latex(panel.title)}}}, title style={{{style}}}")
    yield "\\begin{axis}[\n  " + ",\n  ".join(options) + "]"
    # The legend is given its own images, since an empty plot would shift the entries.
    for entry in panel.entries:
        marks = "only marks, " if isinstance(entry, Points) else "mark repeat=2, mark phase=2, "
        yield rf"\addlegendimage{{{_PLAIN}, {marks}{_style(entry.style)}}}\addlegendentry{{{latex(entry.label or '')}}}"

    def place(x: float, y: float) -> str:
        return f"{_coordinate(panel.x, x):.9g},{_coordinate(panel.y, y):.9g}"

    # An axis with no plot at all ignores its limits.
    yield _plot("draw=none", zip(panel.x.limits, panel.y.limits, strict=True), place)
    for mark in panel.marks:
        yield from _mark(mark, place)
    yield r"\end{axis}"
    yield r"\end{tikzpicture}"


def _too_narrow(axis: Axis) -> bool:
    """Tell whether an axis spans too little for pgfplots.

    It promises only five significant digits, and stretches no log axis to fit.
    """
    low, high = axis.limits
    return high - low < (0.5 if axis.log else 0.01) * max(abs(low), abs(high))


def _coordinate(axis: Axis, value: float) -> float:
    """Return the value itself, or on an axis that is too narrow, its share of the way along."""
    if not _too_narrow(axis):
        return value
    low, high, at = (math.log(x) if axis.log else x for x in (*axis.limits, value))
    return (at - low) / (high - low)


def _axis(name: str, axis: Axis) -> Iterator[str]:
    low, high = (_coordinate(axis, limit) for limit in axis.limits)
    yield f"{name}label={{{latex(axis.label)}}}, {name}min={low:.12g}, {name}max={high:.12g}"
    if axis.log and not _too_narrow(axis):
        yield f"{name}mode=log"
    if axis.ticks:
        yield f"{name}tick={{{','.join(f'{_coordinate(axis, at):.12g}' for at, _ in axis.ticks)}}}"
        yield f"{name}ticklabels={{{','.join(f'{{{_lines(text)}}}' for _, text in axis.ticks)}}}"
    if axis.slanted:
        yield f"{name}ticklabel style={{rotate=45, anchor=north east, inner sep=1pt}}"


def _lines(text: str) -> str:
    lines = [latex(line) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _colour(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"{{rgb,255:red,{red};green,{green};blue,{blue}}}"


def _style(style: Style, marker: bool = True) -> str:
    options = [f"color={_colour(style.colour)}", f"line width={style.width:g}pt", "line join=round"]
    if style.dashes:
        lengths = (f"{'off' if i % 2 else 'on'} {length:g}pt" for i, length in enumerate(style.dashes))
        options.append(f"dash pattern={' '.join(lengths)}")
    if style.marker and marker:
        options.append(f"mark={_MARKERS[style.marker]}, mark size={style.size / 2:g}pt")
        options.append("mark options={solid, line width=0.2pt}")
    return ", ".join(options)


def _plot(options: str, points: Iterable[Point], place: _Locate) -> str:
    coordinates = "\n".join(f"({place(*point)})" for point in points)
    return f"\\addplot[{_PLAIN}, {options}, forget plot] coordinates {{\n{coordinates}\n}};"


def _mark(mark: Mark, place: _Locate) -> Iterator[str]:
    match mark:
        case Line():
            yield from (_plot(_style(mark.style, marker=False), piece, place) for piece in mark.pieces)
            if mark.marked:
                yield _plot(f"only marks, {_style(mark.style)}", mark.marked, place)
        case Points() if mark.points:
            yield _plot(f"only marks, {_style(mark.style)}", mark.points, place)
        case Band():
            yield _plot(f"draw=none, fill={_colour(mark.colour)}, fill opacity={mark.opacity:g}", mark.outline, place)
        case Tile(centre=(x, y)):
            corners = f"(axis cs:{place(x - 0.5, y - 0.5)}) rectangle (axis cs:{place(x + 0.5, y + 0.5)})"
            yield rf"\fill[color={_colour(mark.colour)}] {corners};"
        case Text(at=(x, y)):
            options = rf"anchor={_ANCHORS[mark.align]}, inner sep=0pt, font=\scriptsize, text={_colour(mark.colour)}"
            yield rf"\node[{options}] at (axis cs:{place(x, y)}) {{{latex(mark.text)}}};"
