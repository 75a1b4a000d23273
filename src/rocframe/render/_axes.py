"""Charts on the user's own Axes, in the user's colours, type and grid."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties

from rocframe._problem.options import counted
from rocframe.errors import SpecError
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Points
from rocframe.render._charts.layout import COLOURS
from rocframe.render._charts.scales import even_ticks
from rocframe.render._matplotlib import add_fallback_fonts, draw_marks, legend_key
from rocframe.render._measures import INCH, wrapped

_DRAWN: WeakKeyDictionary[Axes, Panel] = WeakKeyDictionary()
"""The panel that was last drawn on each of the user's Axes."""


def draw_on(ax: Any, chart: Chart) -> None:
    all_axes = np.ravel(np.array(ax, dtype=object)).tolist()
    if not all(isinstance(axes, Axes) for axes in all_axes):
        raise SpecError("`ax` takes matplotlib's Axes, or several", "ax")
    if len(all_axes) < len(chart.panels):
        advice = "give as many Axes, or for curves in one, `panels=[]`"
        raise SpecError(f"this figure has {counted(len(chart.panels), 'panel')}; {advice}", "ax")
    for axes, panel in zip(all_axes, chart.panels, strict=False):
        _DRAWN[axes] = panel = _fit_to_earlier(panel, axes)
        _draw(axes, _recoloured(panel, axes), chart.title if len(chart.panels) == 1 else None, chart.width)
    if chart.title and len(chart.panels) > 1:
        all_axes[0].figure.suptitle(chart.title, parse_math=False)
    if chart.notes:
        last = all_axes[len(chart.panels) - 1]
        width = last.get_window_extent().width / last.figure.dpi * INCH
        text = "\n".join(line for note in chart.notes for line in wrapped(note, width))
        under = last.xaxis.label if chart.panels[-1].framed else "axes fraction"
        place = {"xycoords": under, "xytext": (0, -4), "textcoords": "offset points", "ha": "center", "va": "top"}
        last.annotate(text, (0.5, 0), size="x-small", parse_math=False, **place)
    add_fallback_fonts(all_axes[0].figure, chart)


def _fit_to_earlier(panel: Panel, axes: Axes) -> Panel:
    """Fit the panel to what was drawn before on these Axes, or on any that share an axis with them."""
    if axes in _DRAWN and axes.has_data() and not (panel.grid and _DRAWN[axes].grid):
        raise SpecError(
            "these Axes hold another figure, whose rows would mix with these; draw both results in one call", "ax"
        )
    for name, shared in (("x", axes.get_shared_x_axes()), ("y", axes.get_shared_y_axes())):
        for other in (other for other in shared.get_siblings(axes) if other in _DRAWN and other.has_data()):
            axis = _merge_axes(vars(panel)[name], vars(_DRAWN[other])[name], name)
            panel = replace(panel, x=axis) if name == "x" else replace(panel, y=axis)
    return panel


def _merge_axes(axis: Axis, earlier: Axis, name: str) -> Axis:
    """Return an axis that covers both axes.

    They must have the same ticks, or ticks whose labels are the numbers at which they stand.
    """
    has_numeric_ticks = all(_is_number_at(at, text) for at, text in (*axis.ticks, *earlier.ticks))
    if axis.log != earlier.log or not (has_numeric_ticks or axis.ticks == earlier.ticks):
        raise SpecError(
            f"the {name} axis is shared with a figure that has other rows or another scale; give each its own", "ax"
        )
    limits = min(axis.limits[0], earlier.limits[0]), max(axis.limits[1], earlier.limits[1])
    wider = max(axis, earlier, key=lambda candidate: candidate.limits[1] - candidate.limits[0])
    return replace(
        axis,
        limits=limits,
        ticks=wider.ticks if axis.log or not has_numeric_ticks or limits == wider.limits else even_ticks(*limits),
    )


def _is_number_at(at: float, text: str) -> bool:
    with suppress(ValueError):
        return math.isclose(float(text.replace("−", "-")), at, rel_tol=1e-3, abs_tol=1e-9)
    return False


def _recoloured(panel: Panel, axes: Axes) -> Panel:
    """Give each series the next colour of the Axes' cycle, so that a second call continues from the first."""
    colours = {}
    for mark in panel.marks:
        if isinstance(mark, Line | Points) and mark.style.colour in COLOURS[:-1] and mark.style.colour not in colours:
            (probe,) = axes.plot([], [])
            colours[mark.style.colour] = to_hex(probe.get_color())
            probe.remove()
    thickness = matplotlib.rcParams["lines.linewidth"] / 1.15

    def recoloured(mark: Mark) -> Mark:
        if isinstance(mark, Line | Points) and mark.style.colour in colours:
            style = replace(mark.style, colour=colours[mark.style.colour], width=mark.style.width * thickness)
            return replace(mark, style=style)
        return replace(mark, colour=colours.get(mark.colour, mark.colour)) if isinstance(mark, Band) else mark

    return replace(panel, marks=tuple(map(recoloured, panel.marks)))


def _draw(axes: Axes, panel: Panel, title: str | None, width: float) -> None:
    handles, labels = axes.get_legend_handles_labels()
    # The marks were laid out in small type for axes of `width`, which the user's Axes may not have.
    actual_width = axes.get_window_extent().width / axes.figure.dpi * INCH
    font_size = FontProperties(size=matplotlib.rcParams["xtick.labelsize"]).get_size_in_points()
    needed = sum(len(text) + 1 for _, text in panel.x.ticks) * 0.022 * font_size
    if len(panel.x.ticks) > 1 and not panel.x.slanted:
        (first, _), *_, (last, _) = panel.x.ticks
        used = 1.0 if panel.x.log else (last - first) / (panel.x.limits[1] - panel.x.limits[0])
        room = actual_width * used * len(panel.x.ticks) / (len(panel.x.ticks) - 1)
        panel = replace(panel, x=replace(panel.x, ticks=panel.x.ticks[:: math.ceil(needed / room)]))
    draw_marks(axes, panel, min(0.83 * font_size, 6.8 * actual_width / width))
    if title or panel.title:
        axes.set_title(str(title or panel.title), parse_math=False)
    if panel.entries:
        # The legend's keys stay on the Axes, so that the user's own call of `legend` finds them too.
        handles += [axes.add_line(legend_key(entry)) for entry in panel.entries]
        place: dict[str, Any] = {"loc": "best"}
        if not panel.grid:
            # Rows of values leave no corner free.
            place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3, "frameon": False}
            axes.set_title(axes.get_title(), pad=font_size * (1 + 1.6 * math.ceil(len(handles) / 3)), parse_math=False)
        legend = axes.legend(handles, [*labels, *(str(entry.label) for entry in panel.entries)], **place)
        for text in legend.get_texts()[len(labels) :]:
            text.set_parse_math(False)
