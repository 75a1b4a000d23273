"""Charts as matplotlib figures. No global state of pyplot is touched."""

import io
import math
import textwrap
import threading
import warnings
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from rocframe.render._chart import Band, Chart, Line, Mark, Panel, Points, Style, Text, Tile

_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D", "pentagon": "p", None: "none"}
_UNDATED: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
_SETTINGS = {"svg.hashsalt": "rocframe", "pdf.fonttype": 42, "lines.scale_dashes": False, "font.size": 8}
_SMALL = 6.8
_PLAIN: dict[str, Any] = {"parse_math": False}
# Sizes in centimetres.
_INCH, _LINE, _LETTER = 2.54, 0.36, 0.155

_ONE_AT_A_TIME = threading.RLock()
"""matplotlib's settings and Python's warning filters are global, and threads would restore each other's."""


class Renderer:
    suffixes = tuple(_UNDATED)

    def render(self, chart: Chart, suffix: str) -> bytes:
        file = io.BytesIO()
        with _ONE_AT_A_TIME, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
            # A glyph that the font lacks shows as a box, which says as much.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure(chart).savefig(file, format=suffix[1:], dpi=200, bbox_inches="tight", metadata=_UNDATED[suffix])
        return file.getvalue()


def _wrap(text: str, width: float, letter: float = _LETTER) -> list[str]:
    return textwrap.wrap(text, max(12, int(width / letter))) or [""]


def _legend_labels(panel: Panel, width: float) -> list[str]:
    return ["\n".join(_wrap(entry.label or "", width + 0.4, 0.135)) for entry in panel.entries]


def _margins(panel: Panel, width: float) -> tuple[float, float, float]:
    """The room that a panel needs to its left, above and below."""
    above = 0.3 + (0.42 * len(_wrap(panel.title, width, 0.18)) if panel.title else 0)
    if not panel.framed:
        return 0.2, above, 0.2
    longest_x, longest_y = (max((len(text) for _, text in axis.ticks), default=0) for axis in (panel.x, panel.y))
    below = 1.15 + (0.7 * _LETTER * longest_x if panel.x.slanted else 0)
    if panel.legend == "below" and panel.entries:
        lines = sum(label.count("\n") + 1 for label in _legend_labels(panel, width))
        below += 0.2 + _LINE * math.ceil(lines / panel.legend_columns)
    return 0.9 + _LETTER * longest_y, above, below


def figure(chart: Chart) -> Figure:
    """The panels are placed by hand, so that their axes have exactly the size that the legends were fitted to."""
    rows = [chart.panels[i : i + chart.columns] for i in range(0, len(chart.panels), chart.columns)]
    margins = [[max(sizes) for sizes in zip(*(_margins(p, chart.width) for p in row), strict=True)] for row in rows]
    left = max(row[0] for row in margins)
    pitch = left + chart.width + 0.4
    width = pitch * len(rows[0])
    title = _wrap(chart.title, width, 0.21) if chart.title else []
    notes = [line for note in chart.notes for line in _wrap(note, width, 0.135)]
    heights = [max(panel.aspect for panel in row) * chart.width for row in rows]
    height = 0.5 * len(title) + sum(heights) + sum(a + b for _, a, b in margins) + _LINE * len(notes) + 0.1

    with _ONE_AT_A_TIME, matplotlib.style.context(_SETTINGS):
        drawn = Figure(figsize=(width / _INCH, height / _INCH))
        drawn.set_layout_engine("none")
        if title:
            drawn.text(
                0.5,
                1 - 0.05 / height,
                "\n".join(title),
                ha="center",
                va="top",
                size=10,
                weight="bold",
                **_PLAIN,
            )
        top = height - 0.5 * len(title)
        for row, tall, (_, above, below) in zip(rows, heights, margins, strict=True):
            for i, panel in enumerate(row):
                own = panel.aspect * chart.width
                box = (
                    (i * pitch + left) / width,
                    (top - above - own) / height,
                    chart.width / width,
                    own / height,
                )
                _draw(drawn.add_axes(box), panel, chart.width)
            top -= above + tall + below
        if notes:
            drawn.text(0.5, top / height, "\n".join(notes), ha="center", va="top", size=_SMALL, **_PLAIN)
    return drawn


def _draw(axes: Axes, panel: Panel, width: float) -> None:
    for mark in panel.marks:
        _add(axes, mark)
    axes.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    for own, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if axis.slanted else {}
        own.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks], size=_SMALL, **_PLAIN, **slant)
        own.set_label_text(axis.label, **_PLAIN)
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits, axisbelow=True)
    axes.minorticks_off()
    axes.tick_params(length=2)
    if panel.grid:
        axes.grid(color="#ebebeb", linewidth=0.5)
    if not panel.framed:
        axes.set_axis_off()
    if panel.title:
        axes.set_title("\n".join(_wrap(panel.title, width, 0.18)), size=9, **_PLAIN)
    if panel.entries:
        place: dict[str, Any] = {
            "loc": panel.legend,
            "borderaxespad": 0.4,
            "framealpha": 1,
            "edgecolor": "none",
        }
        if panel.legend == "below":
            place = {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, -0.95 / width / panel.aspect),
                "frameon": False,
            }
        handles = [Line2D([], [], **_look(entry.style, isinstance(entry, Line))) for entry in panel.entries]
        labels = _legend_labels(panel, width)
        spacing: dict[str, Any] = {"handlelength": 2.6, "labelspacing": 0.35, "borderpad": 0.2, "columnspacing": 1}
        legend = axes.legend(handles, labels, fontsize=_SMALL, ncols=panel.legend_columns, **spacing, **place)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _look(style: Style, line: bool, marker: bool = True) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linewidth": style.width * 1.15,
        "linestyle": "none" if not line else (0, style.dashes) if style.dashes else "-",
        "marker": _MARKERS[style.marker if marker else None],
        "markersize": style.size,
        "markeredgewidth": 0.2,
    }


def _add(axes: Axes, mark: Mark) -> None:
    match mark:
        case Line():
            for piece in mark.pieces:
                axes.plot(*zip(*piece, strict=True), **_look(mark.style, line=True, marker=False))
            _add(axes, Points(points=mark.marked, style=mark.style))
        case Points() if mark.points:
            axes.plot(*zip(*mark.points, strict=True), **_look(mark.style, line=False))
        case Band():
            axes.add_patch(Polygon(mark.outline, facecolor=mark.colour, alpha=mark.opacity, linewidth=0))
        case Tile(centre=(x, y)):
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=mark.colour, linewidth=0))
        case Text():
            axes.text(*mark.at, mark.text, ha=mark.align, va="center", size=_SMALL, color=mark.colour, **_PLAIN)
