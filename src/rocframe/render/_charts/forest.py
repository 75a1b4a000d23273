"""Metrics as points and whiskers: a panel for each metric, and a row for each group."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError, SpecError
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Points, Style, Text
from rocframe.render._charts.layout import GUIDE, LIMIT, MAX_PANELS, assemble, check_count, series_style, with_one_key
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.parts import DIAMOND, RANGE, above
from rocframe.render._charts.scales import even_ticks
from rocframe.render._measures import INCH, longest_line
from rocframe.render._notation import Notation
from rocframe.render._tables.metrics import class_name
from rocframe.render._tables.model import UNDEFINED
from rocframe.render._text import shown
from rocframe.render._words import Row, heterogeneity, model_of, naming, spread_notes, with_rules

MAX_VALUES = 600
# In centimetres.
_WIDTH, ROW, _LETTER = 8.5, 0.4, 0.135
_LEAST = 5.5
_NAME_LETTERS = 26


def forest_chart(result: Result, options: FigureOptions) -> Chart:
    notes = spread_notes(result, "Diamonds" if options.parts else "Whiskers")
    if options.parts:
        notes[:0] = [f"Whiskers are {options.parts.confidence}."] if options.parts.confidence else []
        result = above(options.parts, result)
        notes.append(f"After its name, each part's {'events and ' if result.rows['events'].count() else ''}rows.")
    rows = with_rules(result.rows)
    if rows.is_empty():
        raise RenderError("there are no rows to draw")
    check_count(rows.height, MAX_VALUES, "values")
    check_count(rows["metric"].n_unique(), MAX_PANELS, "metrics")
    parts = rows.partition_by("metric")
    width = axes_width(options, [name for metric_rows in parts for name in _lines(result, metric_rows)])
    panels = with_one_key([_panel(result, metric_rows, options, width) for metric_rows in parts])
    return assemble(panels, options, notes=notes, columns=1, width=width)


def colour_of_row(result: Result, row: Row, options: FigureOptions) -> str | None:
    """Return the colour that the user chose for a row's model, if any."""
    is_side = result.between and row["predictor"] not in result.baselines
    return options.colour_of(*([row[str(result.between)]] if is_side else []), row["predictor"])


def _lines(result: Result, rows: pl.DataFrame) -> dict[str, list[tuple[str, Row]]]:
    """Group the rows by the name of their line in the plot, and pair each row with the name of its model."""
    groups = [name for name in result.groups if name != result.between]
    has_several_predictors = rows.filter(result.is_model)["predictor"].n_unique() > 1
    has_classes = rows.n_unique([name for name in ("positive", "negative", "average") if name in rows.columns]) > 1
    lines: dict[str, list[tuple[str, Row]]] = {}
    for row in rows.iter_rows(named=True):
        model = model_of(result, row, has_several_predictors)
        name = [naming(result, row, groups), class_name(row) if has_classes else ""]
        if row.get("rule") and row["cut_off"]:
            name, model = [*name, f"{model} {row['cut_off']}"], ""
        lines.setdefault(", ".join(filter(None, name)) or model, []).append((model, row))
    return lines


def ends_of(row: Row) -> tuple[float, float]:
    """Return the ends of a row's interval, or in a table without intervals, its value ± one standard deviation."""
    if row.get("lower") is not None:
        return row["lower"], row["upper"]
    spread = 0.0 if "lower" in row else row.get("sd") or 0.0
    return row["value"] - spread, row["value"] + spread


def _panel(result: Result, rows: pl.DataFrame, options: FigureOptions, width: float) -> Panel:
    metric, lines = rows["metric"][0], _lines(result, rows)
    models = list(dict.fromkeys(model for values in lines.values() for model, _ in values))
    has_legend = len(models) > 1 and list(lines) != models
    colours = {model: colour_of_row(result, row, options) for values in lines.values() for model, row in values}
    styles = {
        model: replace(series_style(i if has_legend else 0, True, colours[model]), dashes=(), size=4.0)
        for i, model in enumerate(models)
    }
    defined = rows.drop_nulls("value").rows(named=True)
    texts = {id(row): _text(row, options.notation) for line_values in lines.values() for _, row in line_values}

    ideal = 1.0 if metric in result.ratios else result.better.get(metric)
    neutral = [ideal] if isinstance(ideal, float) else []
    log = metric in result.ratios and all(row["value"] > 0 for row in defined)
    if log and options.xlim and options.xlim[0] <= 0:
        raise SpecError(f"{metric} has a log axis, so `xlim` must be above 0", "xlim")
    shown_ends = [end for row in defined for end in ends_of(row) if math.isfinite(end) and (end > 0 or not log)]
    limits = [limit for limit in options.limits or () if limit.metric == metric and (limit.at > 0 or not log)]
    known = [*shown_ends, *(row["value"] for row in defined), *neutral, *(limit.at for limit in limits)] or [0.0, 1.0]
    room = room_for(texts.values(), width)
    x, low, high, edge = axis_beside_text(shown(result.title(metric)), known, options, log, room)

    marks: list[Mark] = []
    ticks, y = [], 0.0
    for name, values in lines.items():
        # A name of several lines takes more room than its values.
        spare = max(0.0, name_height(name, options) - len(values)) / 2
        y -= spare
        ticks.append((y - (len(values) - 1) / 2, wrapped_name(name, options)))
        for model, row in values:
            marks.append(Text(at=(edge, y), text=texts[id(row)], align="right"))
            if row["value"] is not None:
                marks += _marks(row, y, low, high, styles[model])
            y -= 1
        y -= spare + (0.4 if has_legend else 0)
    bottom = y + (0.7 if has_legend else 0.3)
    guides = [Line(pieces=(((at, bottom), (at, 0.7)),), style=GUIDE) for at in neutral if low <= at <= high]
    guides += [
        Line(pieces=(((limit.at, bottom), (limit.at, 0.7)),), style=LIMIT, label=limit.words(result))
        for limit in limits
        if low <= limit.at <= high
    ]
    key = [Points(points=(), style=style, label=model) for model, style in styles.items() if has_legend]
    label = ", ".join(shown(result.heading(name)) for name in result.groups if name != result.between)
    axis = Axis(label=label, limits=(bottom, 0.7), ticks=tuple(ticks))
    return Panel(x=x, y=axis, marks=(*guides, *marks, *key), grid=False, aspect=(0.7 - bottom) * ROW / width)


def _text(row: Row, notation: Notation) -> str:
    if row.get("shape") == RANGE:
        texts = heterogeneity(row, notation)
        return f"I² {texts['I²']}, {texts['Prediction interval']}"
    return UNDEFINED if row["value"] is None else notation.estimate(row)


def _marks(row: Row, y: float, low: float, high: float, style: Style) -> list[Mark]:
    """Draw one value. A diamond that does not fit the axis becomes a point with whiskers, like any other value."""
    (lower, upper), value = ends_of(row), row["value"]
    if row.get("shape") == RANGE:
        return whisker(row, y, low, high, replace(style, width=2.0))[:1]
    if row.get("shape") == DIAMOND and low <= lower < upper <= high:
        return [
            Band(outline=((lower, y), (value, y + 0.4), (upper, y), (value, y - 0.4)), colour=style.colour, opacity=1.0)
        ]
    return whisker(row, y, low, high, style)


def wrapped_name(name: str, options: FigureOptions) -> str:
    """Break a row's name into lines that leave the axes most of the figure's width."""
    room = (
        _NAME_LETTERS if options.size is None else int(0.3 * options.inches[0] * INCH / (options.columns or 1) / 0.155)
    )
    return "\n".join(textwrap.wrap(name, min(max(room, 12), _NAME_LETTERS)))


def name_height(name: str, options: FigureOptions) -> float:
    """Return the height of a wrapped name, in rows."""
    breaks = wrapped_name(name, options).count("\n")
    return 1.3 + 0.75 * breaks if breaks else 1.0


def axes_width(options: FigureOptions, names: Iterable[str]) -> float:
    """Estimate the width of the axes, in centimetres, beside rows with these names."""
    letters = max(longest_line(wrapped_name(name, options)) for name in names)
    if options.size is None:
        # This is the width that the page of a plain article leaves the axes.
        return max(_LEAST, min(_WIDTH, 11.3 - 0.15 * letters))
    return max(2.0, options.inches[0] * INCH / (options.columns or 1) - 1.3 - 0.155 * letters)


def room_for(texts: Iterable[str], width: float) -> float:
    """Return the share of the axes' width that a column of these texts takes."""
    return min(0.6, (_LETTER * max(map(len, texts)) + 0.3) / width)


def whisker(row: Row, y: float, low: float, high: float, style: Style) -> list[Mark]:
    """Draw a value as a point with its whisker. A whisker that runs past the axis is dotted."""
    lower, upper = ends_of(row)
    start, end = max(lower, low), min(upper, high)
    dashes = () if (start, end) == (lower, upper) else (1.0, 1.2)
    line = Line(
        pieces=(((start, y), (end, y)),) if start < end else (), style=replace(style, marker=None, dashes=dashes)
    )
    return [line, Points(points=((row["value"], y),) if low <= row["value"] <= high else (), style=style)]


def axis_beside_text(
    label: str, values: list[float], options: FigureOptions, log: bool, room: float
) -> tuple[Axis, float, float, float]:
    """Build an axis that leaves the share `room` free on its right, for text.

    Also return the lowest and highest values that it shows, and the position at which the text ends.
    """
    warp, unwarp = (math.log10, lambda x: 10**x) if log else (float, float)
    low, high = map(warp, options.xlim or (min(values), max(values)))
    if not options.xlim:
        pad = 0.05 * (high - low) or 0.1 * abs(high) or 0.1
        low, high = low - pad, high + pad
    span = (high - low) / (1 - room)
    ticks = _log_ticks(low, high) if log else even_ticks(low, high)
    ticks = ticks[:: 2 if len(ticks) * max(len(text) + 1 for _, text in ticks) > 30 else 1]
    axis = Axis(label=label, limits=(unwarp(low), unwarp(low + span)), ticks=ticks, log=log)
    return axis, unwarp(low), unwarp(high), unwarp(low + 0.985 * span)


def _log_ticks(low: float, high: float) -> tuple[tuple[float, str], ...]:
    if high - low < 0.8:
        return even_ticks(10**low, 10**high)
    powers = range(math.floor(low), math.ceil(high) + 1)
    rounds = [m * 10.0**k for k in powers for m in ((1, 2, 5) if high - low < 2 else (1,))]
    return tuple((x, f"{x:g}") for x in rounds if low <= math.log10(x) <= high)
