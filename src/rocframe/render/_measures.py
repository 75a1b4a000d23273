"""The room that a chart takes, in centimetres."""

import math
import textwrap
from dataclasses import dataclass, replace
from unicodedata import east_asian_width

from rocframe.render._chart import Chart, Panel

INCH, GUTTER = 2.54, 0.4
_LINE, _LETTER = 0.36, 0.155


def wrapped(text: str, width: float, letter: float = _LETTER) -> list[str]:
    return textwrap.wrap(text, max(12, int(width / letter * len(text) / (longest_line(text) or 1)))) or [""]


def longest_line(text: str) -> int:
    """Count the letters in a text's longest line. A Chinese or Japanese character counts as two."""
    return max(sum(1 + (east_asian_width(letter) in "WF") for letter in line) for line in text.split("\n"))


def legend_labels(panel: Panel, width: float) -> list[str]:
    return ["\n".join(wrapped(entry.label or "", width - 0.3, 0.125)) for entry in panel.entries]


def margins(panel: Panel, width: float) -> tuple[float, float, float]:
    """Return the room that a panel needs to its left, above and below."""
    above = 0.3 + (0.42 * len(wrapped(panel.title, width, 0.18)) if panel.title else 0)
    if not panel.framed:
        return 0.2, above, 0.2
    longest_x, longest_y = (
        max((longest_line(text) for _, text in axis.ticks), default=0) for axis in (panel.x, panel.y)
    )
    below = 1.15 + (0.7 * _LETTER * longest_x if panel.x.slanted else 0)
    if panel.legend == "below" and panel.entries:
        lines = sum(label.count("\n") + 1 for label in legend_labels(panel, width))
        below += 0.2 + _LINE * math.ceil(lines / panel.legend_columns)
    return 0.9 + _LETTER * longest_y, above, below


@dataclass(frozen=True)
class Extent:
    width: float
    height: float
    axes: list[tuple[float, float, float]]
    """For each panel's axes: their left edge, their top's distance from the figure's, and their height."""
    title: list[str]
    notes: list[str]
    notes_at: float
    fixed: float
    """The part of the height that is not axes."""


def extent(chart: Chart) -> Extent:
    rows = [chart.panels[i : i + chart.columns] for i in range(0, len(chart.panels), chart.columns)]
    left = max(margins(panel, chart.width)[0] for panel in chart.panels)
    pitch = left + chart.width + GUTTER
    width = pitch * len(rows[0])
    title = wrapped(chart.title, width, 0.21) if chart.title else []
    notes = [line for note in chart.notes for line in wrapped(note, width, 0.135)]
    top, axes, drawn = 0.5 * len(title), [], 0.0
    for row in rows:
        _, above, below = (max(sizes) for sizes in zip(*(margins(panel, chart.width) for panel in row), strict=True))
        axes += [(i * pitch + left, top + above, panel.aspect * chart.width) for i, panel in enumerate(row)]
        tall = max(panel.aspect for panel in row) * chart.width
        top, drawn = top + above + tall + below, drawn + tall
    height = top + _LINE * len(notes) + 0.1
    return Extent(width, height, axes, title, notes, top, height - drawn)


def pages(chart: Chart, height: float) -> list[Chart]:
    """Split a chart into pages of whole rows, no higher than `height`.

    The first page has the title, and the last has the notes.
    """
    parts: list[tuple[Panel, ...]] = [()]
    for start in range(0, len(chart.panels), chart.columns):
        row = chart.panels[start : start + chart.columns]
        if parts[-1] and not chart.exact and extent(replace(chart, panels=parts[-1] + row)).height > height:
            parts.append(())
        parts[-1] += row
    return [
        replace(chart, panels=part, title=None if i else chart.title, notes=chart.notes if i + 1 == len(parts) else ())
        for i, part in enumerate(parts)
    ]
