"""Metrics along a date or a number: lines with bands, in a panel for each metric and other group."""

import math
from dataclasses import replace
from itertools import groupby

import polars as pl

from rocframe._problem.labels import natural_order
from rocframe._problem.result import Result
from rocframe._problem.spelling import as_ordered
from rocframe.errors import SpecError
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Style
from rocframe.render._charts.forest import colour_of_row, ends_of
from rocframe.render._charts.layout import GUIDE, LIMIT, MAX_PANELS, assemble, check_count, series_style, with_one_key
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import even_ticks
from rocframe.render._tables.metrics import class_name
from rocframe.render._text import shown
from rocframe.render._words import Row, model_of, naming, spread_notes

MAX_VALUES, MAX_LINES = 5_000, 42
_MOST_MARKED, _FEW = 60, 12
_DAY = 86_400e6


def positions(values: pl.Series) -> pl.Series | None:
    """Place a group's values along an axis, with dates in days. Return None unless each gets a distinct place."""
    if (ordered := as_ordered(values)) is None:
        return None
    places = ordered.dt.epoch("us") / _DAY if ordered.dtype.is_temporal() else ordered.cast(pl.Float64).fill_nan(None)
    apart = places.drop_nulls().n_unique() == values.filter(places.is_not_null()).n_unique()
    return places if apart and (places.abs() < 1e15).all() else None


def _places(result: Result, along: str) -> pl.Series | None:
    """Place each row along the axis. Periods that are not dates, such as 202552 and 202601, are evenly spaced."""
    values = result.rows[along]
    if along not in result.periods or _are_dates(values):
        return positions(values)
    order = values.drop_nulls().unique().to_frame().sort(natural_order(pl.first(), values.dtype)).to_series()
    return values.replace_strict(order, range(len(order)), default=None, return_dtype=pl.Float64)


def trend_column(result: Result) -> str | None:
    """Choose the group to draw along: periods or dates if there are any, or else the last group of numbers."""
    columns = [result.rows[name] for name in result.groups if name not in (result.between, *result.tasks)]
    if periods := [
        column.name for column in columns if column.name in result.periods and column.drop_nulls().n_unique() > 1
    ]:
        return periods[-1]
    suited = [column for column in columns if (at := positions(column)) is not None and at.drop_nulls().n_unique() > 1]
    dated = [column for column in suited if _are_dates(column)]
    return (dated or suited)[-1].name if suited else None


def _are_dates(values: pl.Series) -> bool:
    return (ordered := as_ordered(values)) is not None and ordered.dtype.is_temporal()


def trend_chart(result: Result, options: FigureOptions, along: str) -> Chart:
    rows = result.rows.with_columns(x=_places(result, along)).drop_nulls("x")
    check_count(rows.height, MAX_VALUES, "values")
    others = [name for name in result.groups if name not in (along, result.between) and rows[name].n_unique() > 1]
    parts = rows.sort(pl.col("metric").cast(pl.Enum(rows["metric"].unique(maintain_order=True))), maintain_order=True)
    check_count(rows.n_unique(["metric", *others]), MAX_PANELS, "panels")
    named = _with_line_names(result, parts)
    lines = named["line"].unique(maintain_order=True).to_list()
    check_count(len(lines), MAX_LINES, "lines")
    # Where they fit, each metric has a row of panels.
    across = count if (count := rows.n_unique(others) if others else 1) <= 4 else 3
    tick_letters = (26 if options.size else 50) // (options.columns or across)
    x = _x_axis(result, rows, along, options, tick_letters)
    panels = []
    for metric_rows in named.partition_by("metric"):
        y = _y_axis(result, metric_rows, options)
        for panel_rows in metric_rows.partition_by(others) if others else [metric_rows]:
            title = naming(result, panel_rows.row(0, named=True), others) or None
            marks = _marks(result, panel_rows.sort("x", maintain_order=True), lines, x, y, options)
            panels.append(Panel(title=title, x=x, y=y, marks=marks, aspect=0.7 if others else 0.36))
    notes = spread_notes(replace(result, rows=rows), "Bands")
    if rows.height < result.rows.height:
        notes.append(f"Rows with no {shown(result.heading(along))} are not drawn.")
    return assemble(with_one_key(panels), options, notes=notes, columns=across, width=None if others else 10.0)


def _with_line_names(result: Result, rows: pl.DataFrame) -> pl.DataFrame:
    has_several_predictors = rows.filter(result.is_model)["predictor"].n_unique() > 1
    has_classes = rows["positive"].drop_nulls().n_unique() > 1
    has_rules = "rule" in rows.columns and rows["rule"].drop_nulls().n_unique() > 1

    def name(row: Row) -> str:
        parts = [
            model_of(result, row, has_several_predictors),
            class_name(row) if has_classes else "",
            row["rule"] if has_rules else "",
        ]
        return ", ".join(filter(None, parts))

    return rows.with_columns(line=pl.Series([name(row) for row in rows.iter_rows(named=True)], dtype=pl.String))


def _x_axis(result: Result, rows: pl.DataFrame, along: str, options: FigureOptions, room: int) -> Axis:
    """Build the axis of the trend. `room` is the number of letters that the ticks' labels may take in all."""
    places = rows.select("x", along).unique("x").sort("x").rows()
    first, last = places[0][0], places[-1][0]
    pad = 0.04 * (last - first)
    named = along in result.periods or _are_dates(rows[along])
    if options.xlim and named:
        raise SpecError("`xlim` does not apply to an axis of periods; pick them by `where`", "xlim")
    low, high = options.xlim or (first - pad, last + pad)
    ticks = even_ticks(low, high)
    if named or (all(at.is_integer() for at, _ in places) and last - first <= _FEW):
        # Ticks stand at groups, so each names a real period.
        gap = (high - low) * (max(len(shown(value)) for _, value in places) + 2) / room
        group_ticks: list[tuple[float, str]] = []
        for at, value in places:
            if low <= at <= high and (not group_ticks or at - group_ticks[-1][0] >= gap):
                group_ticks.append((at, shown(value)))
        ticks = tuple(group_ticks)
    return Axis(label=shown(result.heading(along)), limits=(low, high), ticks=ticks)


def _y_axis(result: Result, rows: pl.DataFrame, options: FigureOptions) -> Axis:
    metric, defined = rows["metric"][0], rows.drop_nulls("value").rows(named=True)
    known = [at for row in defined for at in (row["value"], *ends_of(row)) if math.isfinite(at)]
    known += [limit.at for limit in options.limits or () if limit.metric == metric]
    low, high = min(known, default=0.0), max(known, default=1.0)
    pad = 0.06 * (high - low) or 0.1 * abs(high) or 0.1
    # An axis of values that are never negative goes only just below 0.
    low, high = options.ylim or (low - pad if low < 0 else max(low - pad, -0.06 * (high + pad)), high + pad)
    return Axis(label=shown(result.title(metric)), limits=(low, high), ticks=even_ticks(low, high))


def _marks(
    result: Result, rows: pl.DataFrame, lines: list[str], x: Axis, y: Axis, options: FigureOptions
) -> tuple[Mark, ...]:
    def is_inside(row: Row) -> bool:
        return row["value"] is not None and y.limits[0] <= row["value"] <= y.limits[1]

    bands: list[Mark] = []
    drawn: list[Mark] = []
    for line_rows in rows.filter(pl.col("x").is_between(*x.limits)).partition_by("line"):
        name, values = line_rows["line"][0], line_rows.rows(named=True)
        style = series_style(lines.index(name), True, colour_of_row(result, values[0], options))
        runs = [list(run) for inside, run in groupby(values, is_inside) if inside]
        marked = [row for run in runs for row in run if len(run) == 1 or len(values) <= _MOST_MARKED]
        pieces = tuple(tuple((row["x"], row["value"]) for row in run) for run in runs if len(run) > 1)
        points = tuple((row["x"], row["value"]) for row in marked)
        drawn.append(Line(pieces=pieces, style=style, marked=points, label=name if len(lines) > 1 else None))
        bands += _bands(values, style, y)
    ideal = result.better.get(rows["metric"][0])
    if isinstance(ideal, float) and y.limits[0] <= ideal <= y.limits[1]:
        bands.append(Line(pieces=(tuple((end, ideal) for end in x.limits),), style=GUIDE))
    for limit in options.limits or ():
        if limit.metric == rows["metric"][0] and y.limits[0] <= limit.at <= y.limits[1]:
            drawn.append(
                Line(pieces=(tuple((end, limit.at) for end in x.limits),), style=LIMIT, label=limit.words(result))
            )
    return (*bands, *drawn)


def _bands(values: list[Row], style: Style, y: Axis) -> list[Mark]:
    """Draw a band around each run of values with intervals. A value whose neighbours have none gets a whisker."""
    marks: list[Mark] = []
    for known, run in groupby(values, lambda row: row["value"] is not None and len(set(ends_of(row))) > 1):
        if known:
            ends = [[(row["x"], min(max(end, y.limits[0]), y.limits[1])) for end in ends_of(row)] for row in run]
            outline = (*(low for low, _ in ends), *(high for _, high in reversed(ends)))
            whisker = Line(pieces=(outline,), style=replace(style, marker=None, dashes=(), width=0.6))
            marks.append(Band(outline=outline, colour=style.colour) if len(ends) > 1 else whisker)
    return marks
