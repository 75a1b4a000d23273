"""Charts on the user's own Axes, in the user's colours, type and grid."""

from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from rocframe._core.options import counted
from rocframe.errors import SpecError
from rocframe.render._chart import Band, Chart, Line, Mark, Panel, Points
from rocframe.render._charts.layout import COLOURS
from rocframe.render._matplotlib import draw_marks, legend_key
from rocframe.render._measures import INCH, wrapped


def draw_on(ax: Any, chart: Chart) -> None:
    every = np.ravel(np.array(ax, dtype=object)).tolist()
    if not all(isinstance(axes, Axes) for axes in every):
        raise SpecError("`ax` takes matplotlib's Axes, or several", "ax")
    if len(every) < len(chart.panels):
        advice = "give as many Axes, or for curves in one, `panels=[]`"
        raise SpecError(f"this figure has {counted(len(chart.panels), 'panel')}; {advice}", "ax")
    for axes, panel in zip(every, chart.panels, strict=False):
        _draw(axes, _recoloured(panel, axes), chart.title if len(chart.panels) == 1 else None)
    if chart.title and len(chart.panels) > 1:
        every[0].figure.suptitle(chart.title, parse_math=False)
    if chart.notes:
        last = every[len(chart.panels) - 1]
        width = last.get_window_extent().width / last.figure.dpi * INCH
        text = "\n".join(line for note in chart.notes for line in wrapped(note, width))
        under = last.xaxis.label if chart.panels[-1].framed else "axes fraction"
        place = {"xycoords": under, "xytext": (0, -4), "textcoords": "offset points", "ha": "center", "va": "top"}
        last.annotate(text, (0.5, 0), size="x-small", parse_math=False, **place)


def _recoloured(panel: Panel, axes: Axes) -> Panel:
    """Each series takes the next colour of the Axes' cycle, so that a second call goes on from the first."""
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


def _draw(axes: Axes, panel: Panel, title: str | None) -> None:
    handles, labels = axes.get_legend_handles_labels()
    draw_marks(axes, panel, "small")
    if title or panel.title:
        axes.set_title(str(title or panel.title), parse_math=False)
    if panel.entries:
        # They stay on the Axes, so that the user's own `legend` finds them too.
        handles += [axes.add_line(legend_key(entry)) for entry in panel.entries]
        legend = axes.legend(handles, [*labels, *(str(entry.label) for entry in panel.entries)], loc="best")
        for text in legend.get_texts()[len(labels) :]:
            text.set_parse_math(False)
