"""Charts as matplotlib figures. No global state of pyplot is touched."""

import io
import re
import threading
import warnings
from dataclasses import replace
from typing import Any

import matplotlib
import matplotlib.style
import matplotlib.text
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from PIL import Image

from rocframe.errors import RenderError
from rocframe.render._chart import Band, Chart, Line, Mark, Panel, Points, Style, Text, Tile
from rocframe.render._fonts import USUAL, fallbacks, font_with
from rocframe.render._measures import INCH, extent, legend_labels, pages, wrapped

_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D", "pentagon": "p", None: "none"}
_UNDATED: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}, ".eps": {}}
_TIFF = (".tiff", ".tif")
_PAGE = 27.0
"""The height of a PDF's page, in centimetres."""
_MOST_PIXELS = 80_000_000
_SETTINGS = {
    "svg.hashsalt": "rocframe",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "lines.scale_dashes": False,
    "font.size": 8,
}
_SMALL = 6.8
_PLAIN: dict[str, Any] = {"parse_math": False}

_ONE_AT_A_TIME = threading.RLock()
"""matplotlib's settings and Python's warning filters are global, and threads would restore each other's."""


class Renderer:
    suffixes = (*_UNDATED, *_TIFF)

    def render(self, chart: Chart, suffix: str) -> bytes:
        file, dpi, size = io.BytesIO(), chart.dpi or (300 if suffix in _TIFF else 200), extent(chart)
        if suffix in (".png", *_TIFF) and size.width * size.height * (dpi / INCH) ** 2 > _MOST_PIXELS:
            raise RenderError(f"an image holds {_MOST_PIXELS:,} pixels; lower `dpi` or `size`, or write .pdf", "dpi")
        with _ONE_AT_A_TIME, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
            # Type 42 embeds only TrueType fonts, which one for another script may not be.
            if any(font_with(letter) != USUAL for letter in set("".join(chart.texts)) if not letter.isascii()):
                matplotlib.rcParams.update({"pdf.fonttype": 3, "ps.fonttype": 3})
            # Our own warning names all the characters that no font has.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            if suffix == ".pdf" and len(parts := pages(chart, _PAGE)) > 1:
                with PdfPages(file, metadata=_UNDATED[suffix]) as document:
                    for page in parts:
                        document.savefig(figure(page), bbox_inches="tight")
                return file.getvalue()
            figure(_opaque(chart) if suffix == ".eps" else chart).savefig(
                file,
                format="png" if suffix in _TIFF else suffix[1:],
                dpi=dpi,
                bbox_inches=None if chart.exact else "tight",
                metadata=_UNDATED.get(suffix),
            )
        if suffix in _TIFF:
            # Journals ask for no alpha channel, which matplotlib always writes.
            image, file = Image.open(file).convert("RGB"), io.BytesIO()
            image.save(file, "TIFF", compression="tiff_lzw", dpi=(dpi, dpi))
        if suffix == ".eps":
            return re.sub(rb"%%CreationDate: .*\n", b"", file.getvalue(), count=1)
        return file.getvalue()


class ShownFigure(Figure):
    """A figure that a notebook always shows. It shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=130, bbox_inches="tight")
        return file.getvalue()


def figure(chart: Chart) -> Figure:
    """Draw a chart as a matplotlib figure.

    The panels are placed by hand, so that their axes have exactly the size that the legends were fitted to.
    """
    size = extent(chart)
    width, height = size.width, size.height
    with _ONE_AT_A_TIME, matplotlib.style.context(_SETTINGS):
        # Rounded, or 3.5 inches at 300 dpi could come to a pixel less.
        drawn = ShownFigure(figsize=(round(width / INCH, 9), round(height / INCH, 9)), dpi=chart.dpi)
        drawn.set_layout_engine("none")
        centred: dict[str, Any] = {"ha": "center", "va": "top", **_PLAIN}
        if size.title:
            drawn.text(0.5, 1 - 0.05 / height, "\n".join(size.title), size=10, weight="bold", **centred)
        for panel, (left, top, tall) in zip(chart.panels, size.axes, strict=True):
            box = (left / width, 1 - (top + tall) / height, chart.width / width, tall / height)
            _draw(drawn.add_axes(box), panel, chart.width)
        if size.notes:
            drawn.text(0.5, 1 - size.notes_at / height, "\n".join(size.notes), size=_SMALL, **centred)
    add_fallback_fonts(drawn, chart)
    return drawn


def add_fallback_fonts(drawn: Artist, chart: Chart) -> None:
    if fonts := fallbacks(chart.texts):
        for text in drawn.findobj(matplotlib.text.Text):
            text.set_fontfamily([*text.get_fontfamily(), *fonts])


def _opaque(chart: Chart) -> Chart:
    """Replace the transparent bands, which PostScript cannot draw.

    A band gets the colour that it has on white, and an outline that shows where another band covers it.
    """

    def marks(panel: Panel) -> tuple[Mark, ...]:
        bands = [mark for mark in panel.marks if isinstance(mark, Band)]
        filled = [replace(band, colour=_on_white(band.colour, band.opacity), opacity=1.0) for band in bands]
        edges = [
            Line(pieces=(band.outline,), style=Style(colour=_on_white(band.colour, 0.5), width=0.3)) for band in bands
        ]
        return *filled, *edges, *(mark for mark in panel.marks if not isinstance(mark, Band))

    return replace(chart, panels=tuple(replace(panel, marks=marks(panel)) for panel in chart.panels))


def _on_white(colour: str, opacity: float) -> str:
    return "#" + bytes(round(255 + (part - 255) * opacity) for part in bytes.fromhex(colour[1:])).hex()


def draw_marks(axes: Axes, panel: Panel, text_size: float | str) -> None:
    """Draw the parts of a panel that do not depend on a style: its marks and scales."""
    for mark in panel.marks:
        _add(axes, mark, text_size)
    axes.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    for drawn_axis, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if axis.slanted else {}
        drawn_axis.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks], **_PLAIN, **slant)
        drawn_axis.set_label_text(axis.label, **_PLAIN)
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits)
    axes.minorticks_off()
    if not panel.framed:
        axes.set_axis_off()


def legend_key(entry: Line | Points) -> Line2D:
    return Line2D([], [], label=entry.label, **_look(entry.style, isinstance(entry, Line)))


def _draw(axes: Axes, panel: Panel, width: float) -> None:
    draw_marks(axes, panel, _SMALL)
    axes.set_axisbelow(True)
    axes.tick_params(length=2, labelsize=_SMALL)
    if panel.grid:
        axes.grid(color="#ebebeb", linewidth=0.5)
    if panel.title:
        axes.set_title("\n".join(wrapped(panel.title, width, 0.18)), size=9, **_PLAIN)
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
        handles = [legend_key(entry) for entry in panel.entries]
        labels = legend_labels(panel, width)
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


def _add(axes: Axes, mark: Mark, text_size: float | str) -> None:
    match mark:
        case Line():
            for piece in mark.pieces:
                axes.plot(*zip(*piece, strict=True), **_look(mark.style, line=True, marker=False))
            _add(axes, Points(points=mark.marked, style=mark.style), text_size)
        case Points() if mark.points:
            axes.plot(*zip(*mark.points, strict=True), **_look(mark.style, line=False))
        case Band():
            axes.add_patch(Polygon(mark.outline, facecolor=mark.colour, alpha=mark.opacity, linewidth=0))
        case Tile(centre=(x, y)):
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=mark.colour, linewidth=0))
        case Text():
            axes.text(*mark.at, mark.text, ha=mark.align, va="center", size=text_size, color=mark.colour, **_PLAIN)
