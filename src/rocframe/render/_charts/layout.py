"""Panels put together as a chart: their number and size, their styles, and where each legend goes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Marker, Panel, Place, Point, Points, Style, Text
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import Floats
from rocframe.render._measures import INCH, extent, longest_line
from rocframe.render._text import printable
from rocframe.render._words import naming

MAX_PANELS = 100
GUIDE = Style(colour="#999999", width=0.5, dashes=(2, 2))

LIMIT = Style(width=0.7, dashes=(5, 2))
# Okabe and Ito's colours, less the yellow. With six dashes, 42 curves differ.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (8, 2), (4, 1.2, 1, 1.2, 1, 1.2)]
MARKERS: list[Marker] = ["circle", "square", "triangle", "diamond", "pentagon"]

# A legend's measures in centimetres: generous, so that they hold in either renderer.
_LETTER, _KEY, _ROW = 0.132, 0.9, 0.37
_LEAST = 2.0
_WIDTHS = {1: 7.0, 2: 5.6, 3: 4.2}
"""Of the axes, by the number of panels in a row."""


def series_style(i: int, markers: bool = False, colour: str | None = None) -> Style:
    """Give the style of the series at this position, in the user's `colour` if there is one."""
    marker = MARKERS[i % len(MARKERS)] if markers else None
    return Style(colour=colour or COLOURS[i % len(COLOURS)], dashes=_DASHES[i % len(_DASHES)], marker=marker)


def check_count(count: int, most: int, noun: str) -> None:
    if count > most:
        raise RenderError(f"a figure holds at most {most} {noun}, not {count:,}; draw fewer groups or classes")


def titled_parts(result: Result, keys: list[str], most: int = MAX_PANELS) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """Yield a panel's title and rows for each value of the keys. The title names the keys that vary."""
    table = result.rows
    if table.is_empty():
        raise RenderError("there are no rows to draw")
    check_count(table.n_unique(keys), most, "groups and predictors")
    varying = [name for name in keys if name == "cut_off" or (name != "rule" and table[name].n_unique() > 1)]
    for part in table.partition_by(keys):
        yield naming(result, part.row(0, named=True), varying) or None, part


def with_one_key(panels: list[Panel]) -> list[Panel]:
    """Merge the panels' legends into one, under the last panel."""
    key = {(entry.label, entry.style): entry for panel in panels for entry in panel.entries}
    entries = [
        replace(entry, pieces=(), marked=()) if isinstance(entry, Line) else replace(entry, points=())
        for entry in sorted(key.values(), key=lambda entry: entry.style == LIMIT)
    ]

    def unlabelled(panel: Panel) -> tuple[Mark, ...]:
        return tuple(replace(mark, label=None) if isinstance(mark, Line | Points) else mark for mark in panel.marks)

    *others, last = (replace(panel, marks=unlabelled(panel)) for panel in panels)
    return [*others, replace(last, marks=(*last.marks, *entries))]


def _columns(panels: int, wanted: int | None) -> int:
    return min(panels, wanted or (2 if panels <= 12 else 3))


def least_width(panels: int, options: FigureOptions) -> float:
    """Estimate how narrow, in centimetres, the axes of so many square panels may come out."""
    columns = _columns(max(panels, 1), options.columns)
    return max(
        _LEAST,
        options.inches[0] * INCH / columns - 1.8 if options.inches else _on_a_page(_WIDTHS[min(columns, 3)], columns),
    )


def _on_a_page(width: float, columns: int) -> float:
    """Return the width that axes keep on a narrow page, where LaTeX shrinks them."""
    return max(min(width, 12.1 / columns - 1.4), _LEAST)


def assemble(
    panels: Sequence[Panel],
    options: FigureOptions,
    *,
    notes: Sequence[str] = (),
    error: float = 0.0,
    corners: Sequence[Place] = (),
    columns: int | None = None,
    width: float | None = None,
) -> Chart:
    columns = _columns(len(panels), options.columns or columns)
    width = width or _WIDTHS[min(columns, 3)]
    panels = [
        replace(panel, x=_titled(panel.x, options.xlabel), y=_titled(panel.y, options.ylabel)) for panel in panels
    ]
    chart = Chart(
        panels=tuple(panels),
        columns=columns,
        width=width,
        title=options.title and printable(options.title),
        notes=tuple(map(printable, notes)) if options.notes else (),
        error=error,
        standalone=options.standalone,
        dpi=options.dpi,
        caption=options.caption and printable(options.caption),
        label=options.label,
    )
    if options.size is None:
        return _with_legends(chart, corners, _on_a_page(width, columns))
    total_width, *given_height = (INCH * length for length in options.inches)
    chart = replace(chart, width=width + (total_width - extent(chart).width) / columns, exact=True)
    if chart.width < _LEAST:
        raise RenderError("`size` leaves the axes no room; widen it, or set fewer `columns`", "size")
    # A legend that moves below takes height from the axes, and lower axes may leave it no corner.
    for _ in range(2):
        chart = _with_legends(chart, corners, chart.width)
        chart = _stretched(chart, given_height[0]) if given_height else chart
    return chart


def _titled(axis: Axis, label: str | None) -> Axis:
    return axis if label is None else replace(axis, label=printable(label))


def _stretched(chart: Chart, height: float) -> Chart:
    size = extent(chart)
    factor = (height - size.fixed) / (size.height - size.fixed)
    if factor * max(panel.aspect for panel in chart.panels) * chart.width < _LEAST / 2:
        raise RenderError("`size` leaves the axes no room; make it higher, or give the width alone", "size")
    return replace(chart, panels=tuple(replace(panel, aspect=panel.aspect * factor) for panel in chart.panels))


def _with_legends(chart: Chart, corners: Sequence[Place], width: float) -> Chart:
    """Put every legend in the first corner where none hides anything, or else put them all below the axes."""
    keyed = [panel for panel in chart.panels if panel.entries]
    inked = [(*_legend_size(panel, width), *_inked(panel, width)) for panel in keyed] if corners else []

    def is_free(corner: Place, across: float, up: float, x: Floats, y: Floats) -> bool:
        hidden_x = x > 1 - across if "right" in corner else x < across
        hidden_y = y > 1 - up if "upper" in corner else y < up
        return max(across, up) < 1 and not (hidden_x & hidden_y).any()

    place: Place = next(
        (corner for corner in corners if all(is_free(corner, *measures) for measures in inked)), "below"
    )

    def placed(panel: Panel) -> Panel:
        count, across = len(panel.entries), _legend_size(panel, width)[0]
        side_by_side = count if count * across < 1 else min(count // 3, math.floor(1.3 / across))
        return replace(panel, legend=place, legend_columns=max(1, side_by_side) if place == "below" else 1)

    return replace(chart, panels=tuple(placed(panel) if panel.entries else panel for panel in chart.panels))


def _legend_size(panel: Panel, width: float) -> tuple[float, float]:
    """Return a legend's width and height, as shares of the axes."""
    legend_width = (_KEY + _LETTER * max(longest_line(entry.label or "") for entry in panel.entries)) / width
    return legend_width + 0.03, (_ROW * len(panel.entries) + 0.1) / width / panel.aspect + 0.03


def _inked(panel: Panel, width: float) -> tuple[Floats, Floats]:
    """Return closely spaced positions along all the marks that a legend must not cover."""
    paths: list[Sequence[Point]] = []
    for mark in panel.marks:
        if isinstance(mark, Line):
            paths += mark.pieces
        elif isinstance(mark, Band):
            paths.append(mark.outline)
        elif isinstance(mark, Points):
            paths += [[point, point] for point in mark.points]
        elif isinstance(mark, Text):
            length = _LETTER * len(mark.text) / width * np.ptp(panel.x.limits) * (not panel.x.log)
            paths.append([mark.at, (mark.at[0] + (length if mark.align == "left" else -length), mark.at[1])])
    along = np.linspace(0, 1, 25)[:, None]

    def positions(axis: Axis, index: int) -> Floats:
        warp = np.log10 if axis.log else np.asarray
        low, high = warp(axis.limits)
        shares = [(warp([point[index] for point in path]) - low) / (high - low) for path in paths]
        return np.concatenate([np.empty(0), *((s[:-1] + along * np.diff(s)).ravel() for s in shares)])

    return positions(panel.x, 0), positions(panel.y, 1)
