"""Charts of predictions against the truth: the confusion heat map, and a regression's scatter."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._chart import Axis, Chart, Line, Mark, Panel, Points, Style, Text, Tile
from rocframe.render._charts.layout import GUIDE, MAX_PANELS, assemble, check_count, titled_parts
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import crowded, even_ticks
from rocframe.render._tables.model import UNDEFINED
from rocframe.render._text import amount, shown
from rocframe.render._words import as_test_results, matrix_keys, with_rules

MAX_CLASSES = 50
_MAX_WRITTEN = 20
_SCATTER_PER_FIGURE = 8_000
_SHADES = 5


def _blue(strength: float) -> str:
    return "#" + "".join(f"{round(255 + (dark - 255) * strength):02x}" for dark in (8, 69, 148))


def confusion_chart(result: Result, options: FigureOptions) -> Chart:
    result = as_test_results(replace(result, rows=with_rules(result.rows.drop_nulls("count"))))
    table = result.rows
    classes = table.select(pl.col("truth").n_unique().over(matrix_keys(result)).max()).item() or 0
    check_count(classes, MAX_CLASSES, "classes")
    check_count(table.height, 6_000, "cells")
    panels = [_heat_map(title, part, options) for title, part in titled_parts(result, matrix_keys(result))]
    widest = len(amount(float(table["count"].sum()) / len(panels)))
    widest = max(widest, options.digits + 2) if options.normalize else widest
    width = min(12.0, max(4.2, (classes + 1) * (0.3 + 0.14 * widest)))
    note = f"{'Numbers and shading show' if options.normalize else 'Shading shows'} the share of each true class."
    return assemble(panels, options, notes=[note], width=width, columns=1 if width > 5.6 else 2)


def _heat_map(title: str | None, cells: pl.DataFrame, options: FigureOptions) -> Panel:
    truths, guesses = (cells[name].unique(maintain_order=True).to_list() for name in ("truth", "prediction"))
    counts = {(t, g): count for t, g, count in cells.select("truth", "prediction", "count").iter_rows()}
    rows = [[counts.get((truth, guess), 0.0) for guess in guesses] for truth in truths]
    rows = [[*row, sum(row)] for row in [*rows, [sum(column) for column in zip(*rows, strict=True)]]]
    marks: list[Mark] = []
    for i, row in enumerate(rows):
        for j, count in enumerate(row):
            margin, at = i == len(truths) or j == len(guesses), (j, len(truths) - i)
            share = 0 if margin or not count else count / row[-1]
            marks.append(Tile(centre=at, colour="#f0f0f0" if margin else _blue(share)))
            if len(truths) <= _MAX_WRITTEN:
                text = amount(count)
                if options.normalize and not margin:
                    text = options.notation.number(share) if row[-1] else UNDEFINED
                marks.append(Text(at=at, text=text, colour="#ffffff" if share > 0.55 else "#000000"))

    def axis(label: str, names: list[str], across: bool) -> Axis:
        ticks = tuple(enumerate(map(shown, names)))
        slanted = across and crowded(names, 32)
        return Axis(label=label, limits=(-0.5, len(names) - 0.5), ticks=ticks, slanted=slanted)

    x, y = axis("Predicted", [*guesses, "Total"], True), axis("True", ["Total", *reversed(truths)], False)
    return Panel(title=title, x=x, y=y, marks=tuple(marks), grid=False, aspect=len(rows) / len(rows[0]))


def residual_chart(result: Result, options: FigureOptions) -> Chart:
    parts = list(titled_parts(result, [*result.groups, "predictor"], MAX_PANELS // 2))
    budget, panels, binned = _SCATTER_PER_FIGURE // (2 * len(parts)), [], False
    for title, part in parts:
        if part.height > budget:
            part = _coarser(part, int(budget**0.5))
        binned |= part["count"].n_unique() > 1
        values = _axis("", pl.concat([part["truth"], part["prediction"]]))
        low, high = values.limits
        x = replace(values, label="Predicted", slanted=crowded([text for _, text in values.ticks], 36))
        views = [
            ("truth", replace(values, label="True"), (low, high)),
            (
                "residual",
                _axis("True minus predicted", pl.concat([part["residual"], -part["residual"]])),
                (0.0, 0.0),
            ),
        ]
        for column, y, ideal in views:
            guide = Line(pieces=(tuple(zip((low, high), ideal, strict=True)),), style=GUIDE)
            panels.append(Panel(title=title, x=x, y=y, marks=(*_scatter(part, column), guide)))
    notes = ["A point may stand for several rows; darker points hold more."] if binned else []
    return assemble(panels, options, notes=notes, columns=2)


def _coarser(points: pl.DataFrame, grid: int) -> pl.DataFrame:
    axes, count = pl.col("prediction", "residual"), pl.col("count")
    places = ((axes - axes.min()) / (axes.max() - axes.min()) * (grid - 1)).round().name.suffix("_place")
    means = (pl.col("truth", "prediction", "residual") * count).sum() / count.sum()
    return points.group_by(places, maintain_order=True).agg(means, count.sum())


def _axis(label: str, values: pl.Series) -> Axis:
    low, high = values.sort()[0], values.sort()[-1]
    pad = 0.04 * (high - low) or 0.1 * abs(high) or 1.0
    return Axis(label=label, limits=(low - pad, high + pad), ticks=even_ticks(low - pad, high + pad))


def _scatter(points: pl.DataFrame, column: str) -> Iterator[Points]:
    mass = pl.col("count").log()
    shade = ((mass - mass.min()) / (mass.max() - mass.min()) * (_SHADES - 1)).round().fill_nan(_SHADES - 2)
    for (level,), same in (
        points.with_columns(shade=shade).sort("shade", maintain_order=True).group_by("shade", maintain_order=True)
    ):
        style = Style(colour=_blue(0.3 + 0.7 * float(level) / (_SHADES - 1)), marker="circle", size=2.2)
        yield Points(points=tuple(same.select("prediction", column).iter_rows()), style=style)
