"""The weakest slices as points and whiskers, each beside the value of the other rows."""

import math

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._chart import Axis, Chart, Mark, Panel, Points, Style, Text
from rocframe.render._charts.forest import (
    MAX_VALUES,
    ROW,
    axes_width,
    axis_beside_text,
    ends_of,
    name_height,
    room_for,
    whisker,
    wrapped_name,
)
from rocframe.render._charts.layout import COLOURS, assemble, check_count, titled_parts, with_one_key
from rocframe.render._charts.options import FigureOptions
from rocframe.render._text import shown
from rocframe.render._words import Row, notes_on_cut_offs, weakest_slices

_PLAIN = Style(colour=COLOURS[0], marker="circle", size=4.0)
_FLAGGED = Style(colour=COLOURS[1], marker="square", size=4.0)
_REST = Style(colour="#999999", marker="diamond", size=3.5)


def slices_chart(result: Result, options: FigureOptions) -> Chart:
    result, notes = weakest_slices(result, "drawn as squares")
    if result.rows.is_empty():
        raise RenderError("no slice could be tested")
    check_count(result.rows.height, MAX_VALUES, "values")
    rows = result.rows.rows(named=True)
    width = axes_width(options, [shown(row["slice"]) for row in rows])

    def text(row: Row) -> str:
        """Write a slice's estimate. Beside long names there is room for the value alone."""
        return options.notation.estimate(row if width > 7 else {"value": row["value"]})

    room = room_for(map(text, rows), width)
    known = [at for row in rows for at in (row["value"], row["rest"], *ends_of(row)) if math.isfinite(at)]
    x, low, high, edge = axis_beside_text(shown(result.title(rows[0]["metric"])), known, options, False, room)

    def panel(title: str | None, panel_rows: pl.DataFrame) -> Panel:
        marks: list[Mark] = []
        ticks, top = [], 0.5
        for row in panel_rows.iter_rows(named=True):
            height = name_height(name := shown(row["slice"]), options)
            y, top = top - height / 2, top - height
            ticks.append((y, wrapped_name(name, options)))
            marks.append(Points(points=((row["rest"], y),) if low <= row["rest"] <= high else (), style=_REST))
            marks += whisker(row, y, low, high, _FLAGGED if row["flagged"] else _PLAIN)
            marks.append(Text(at=(edge, y), text=text(row), align="right"))
        marks.append(Points(points=(), style=_REST, label="The other rows"))
        names = Axis(label="", limits=(top - 0.2, 0.7), ticks=tuple(ticks))
        return Panel(title=title, x=x, y=names, marks=tuple(marks), grid=False, aspect=(0.9 - top) * ROW / width)

    panels = [panel(*part) for part in titled_parts(result, [*result.groups, "predictor"])]
    whiskers = [f"Whiskers are {result.confidence}."] if result.confidence else []
    notes = [*whiskers, *notes, *notes_on_cut_offs(result, marked=True)]
    return assemble(with_one_key(panels), options, notes=notes, columns=1, width=width)
