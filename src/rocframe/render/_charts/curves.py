"""The chart of a table of curves."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise, product
from math import ceil, prod
from typing import Any

import numpy as np
import polars as pl

from rocframe._problem.options import hint, series, several
from rocframe._problem.result import Drawing, Result
from rocframe.errors import SpecError
from rocframe.render._chart import Band, Chart, Line, Mark, Panel, Points, Style
from rocframe.render._charts import overlays
from rocframe.render._charts.geometry import Plane, may_tell_weights
from rocframe.render._charts.layout import COLOURS, GUIDE, MAX_PANELS, assemble, check_count, least_width, series_style
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import Floats, Warp, probit_limits, rate_scale
from rocframe.render._words import Row, naming, notes_on_cut_offs

MAX_CURVES = 400
_POINTS_PER_CURVE, _POINTS_PER_FIGURE = 1_000, 10_000
_MARKERS_PER_CURVE, _MARKERS_PER_FIGURE = 200, 2_000
_NOTES = 6
_MOST_CLASSES = 10
"""More curves than this, if they differ only in class, are spread over panels in which each has its own colour."""
_BARE_METRIC = pl.col("metric").str.replace(r"\(.*", "")
_REFERENCES = (Style(colour="#999999", width=0.8, dashes=(6, 1.5)), Style(width=0.5))

Key = tuple[Any, ...]


def _split(table: pl.DataFrame, keys: list[str]) -> dict[Key, pl.DataFrame]:
    """Split a table into its curves, by their keys.

    A result holds its curves one after another, and slicing is far cheaper than hashing.
    """
    changed = pl.any_horizontal(table[key].ne_missing(table[key].shift()) for key in keys) | (
        pl.int_range(table.height) == 0
    )
    starts = table.select(changed.arg_true()).to_series()
    firsts = table.select(table[key] for key in keys)[starts]
    check_count(firsts.n_unique(), MAX_CURVES, "curves")
    if firsts.is_duplicated().any():
        return table.partition_by(keys, as_dict=True)
    bounds = pairwise([*starts, table.height])
    return {key: table[start:stop] for key, (start, stop) in zip(firsts.rows(), bounds, strict=True)}


def _plane(table: pl.DataFrame, drawing: Drawing, options: FigureOptions) -> Plane:
    def least(column: str) -> float:
        return table.select(pl.col(column).filter(pl.col(column) > 0).min()).item() or 0.01

    x_limits, y_limits = options.xlim, options.ylim or (None if drawing.probit else drawing.y_limits)
    if drawing.y_limits is None and not table.is_empty():
        # Little is lost by ending where no curve is above 0 any more.
        x, y = pl.col(drawing.x), pl.col(drawing.y)
        top, end = table.select(y.max(), x.filter(y > y.max() / 100).max()).row(0)
        x_limits = x_limits or (0.0, min(1.0, 1.1 * (end or 1.0)))
        y_limits = y_limits or (-0.2 * (top or 0.1), 1.1 * (top or 0.1))
    warped: Warp = "probit" if drawing.probit else "linear"
    if drawing.probit:
        # A rate of 0 or 1 has no place on these axes, so they are fitted to the other points.
        inner = table.filter(pl.col(name).is_between(0, 1, "none") for name in (drawing.x, drawing.y))
        x_limits, y_limits = x_limits or probit_limits(inner[drawing.x]), y_limits or probit_limits(inner[drawing.y])
    return Plane(
        rate_scale(drawing.x_label, x_limits, "log" if options.log_fpr else warped, least(drawing.x)),
        rate_scale(drawing.y_label, y_limits, warped, least(drawing.y)),
    )


def _in_even_parts(keys: list[Key], most: int) -> list[list[Key]]:
    size = ceil(len(keys) / ceil(len(keys) / most))
    return [keys[start : start + size] for start in range(0, len(keys), size)]


class _Figure:
    def __init__(self, result: Result, drawing: Drawing, options: FigureOptions) -> None:
        table, self.result, self.drawing, self.options = result.rows, result, drawing, options
        self.groups = list(result.groups)
        self.keys = [
            *self.groups,
            *(name for name in ("predictor", "positive", "negative", "average") if name in table.columns),
        ]
        self.curves = _split(table, self.keys)
        self.values = self._rows_by_key(options.metrics, "metrics", _BARE_METRIC.is_in([*drawing.legend] or ["auc"]))
        self.cut_offs = self._rows_by_key(options.thresholds, "thresholds", pl.col("tpr").is_not_null())
        known = [*self.curves, *self.values]
        self.levels = {name: list(dict.fromkeys(key[i] for key in known)) for i, name in enumerate(self.keys)}
        self.varying = [name for name in self.keys if len(self.levels[name]) > 1]
        self.error, self.width = 0.0, 0.0

        self.bins = self._parts(options.binned, "binned", "bin_upper", "observed")
        self.scores = self._parts(options.distribution, "distribution", "share")
        self.plane = replace(_plane(table, drawing, options), is_blurred=may_tell_weights(table))
        drawn = max(1, len(self.curves)) * (2 if options.overview else 1)
        paths = 3 if {"lower", "sd"} & set(table.columns) else 1
        self.budget = max(8, min(_POINTS_PER_CURVE, _POINTS_PER_FIGURE // (drawn * paths)))
        self.marker_budget = max(2, min(_MARKERS_PER_CURVE, _MARKERS_PER_FIGURE // drawn))

    def _rows_by_key(self, result: Result | None, key: str, wanted: pl.Expr) -> dict[Key, list[Row]]:
        rows: dict[Key, list[Row]] = {}
        if result is not None:
            if (
                result.kind != key
                or not set(self.keys) <= set(result.rows.columns)
                or result.groups != self.result.groups
            ):
                raise SpecError(f"`{key}` must be a table of {key} with the same `by` as the curves", key)
            is_of_all_classes = "average" in self.keys or any(key[-1] is None for key in self.curves)
            alike = pl.col("positive").is_null() == is_of_all_classes
            for row in result.rows.filter(wanted, result.is_model, alike).iter_rows(named=True):
                rows.setdefault(tuple(row[name] for name in self.keys), []).append(row)
        return rows

    def _parts(self, result: Result | None, key: str, *columns: str) -> dict[Key, pl.DataFrame]:
        if result is None:
            return {}
        if not {*self.keys, *columns} <= set(result.rows.columns) or result.groups != self.result.groups:
            raise SpecError(f"`{key}` must be curves with {series(columns)}, and the same `by` as the others", key)
        return _split(result.rows, self.keys)

    def words(self, key: Key, columns: list[str]) -> str:
        return naming(self.result, dict(zip(self.keys, key, strict=True)), columns)

    def panel_columns(self) -> list[str]:
        if self.options.panels is not None:
            named = {self.result.name_of(key): key for key in reversed(self.keys)}
            choices = {"class": "positive"} | named
            for name in several(self.options.panels):
                if name not in choices:
                    raise SpecError(f"`panels` names {name!r}; {hint(name, reversed(named))}", "panels")
            return [choices[name] for name in several(self.options.panels)]
        if self.bins or self.scores:
            return self.varying
        if self.result.between:
            return [name for name in self.varying if name not in (self.result.between, "negative", "average")]
        # Within a panel, curves differ in one thing: the predictor if possible, else the class or last group.
        # But if the kind of curve has reference lines, each class or group would bring its own, so only models share a
        # panel.
        only_models = "predictor" in self.varying or not self.varying or self.drawing.references
        within = "predictor" if only_models else self.varying[-1]
        return [name for name in self.varying if name != within]

    def chart(self) -> Chart:
        panel_keys = self.panel_columns()
        series_keys = [name for name in self.varying if name not in panel_keys]
        members: dict[Key, list[Key]] = {}
        for key in self.curves:
            members.setdefault(tuple(key[self.keys.index(name)] for name in panel_keys), []).append(key)
        check_count(len(members), MAX_PANELS, "panels")
        # A series keeps its style from panel to panel.
        styled = self.varying if self.options.overview else series_keys
        named = list(dict.fromkeys(self.words(key, styled) for key in self.curves))
        styles = {key: named.index(self.words(key, styled)) for key in self.curves}
        parts = list(members.values())
        if (
            series_keys == ["positive"]
            and self.options.panels is None
            and max(map(len, parts), default=0) > _MOST_CLASSES
        ):
            parts = [chunk for keys in parts for chunk in _in_even_parts(keys, len(COLOURS))]
            check_count(len(parts), MAX_PANELS, "panels")
            styles = styles if self.options.overview else {key: i for keys in parts for i, key in enumerate(keys)}
        self.width = least_width(len(parts) + self.options.overview, self.options)
        panels = []
        for keys in parts:
            title = self.words(keys[0], panel_keys)
            if panel_keys[-1:] == ["positive"] and "negative" not in self.keys and "positive" in self.varying:
                title += " vs All"
            panels.append(self.panel(title or None, keys, series_keys, styles))
        if not panels or (self.options.overview and len(panels) > 1):
            panels.append(self.panel("All curves" if panels else None, list(self.curves), self.varying, styles))
        return assemble(panels, self.options, notes=self.notes(), error=self.error, corners=self.drawing.corners)

    def _has_one_set_of_classes(self) -> bool:
        """Tell whether some group has a curve for every class. Tasks with different classes have no such group."""
        groups = Counter(
            key[: len(self.groups)] for key in dict.fromkeys((*key[: len(self.groups)], key[-1]) for key in self.curves)
        )
        return len(self.levels["positive"]) in groups.values()

    def notes(self) -> list[str]:
        absent = {key: rows[0]["note"] for key, rows in self.values.items() if key not in self.curves}
        if (
            not self.values
            and self.keys[-1] == "positive"
            and self._has_one_set_of_classes()
            and prod(map(len, self.levels.values())) <= 100 * MAX_CURVES
        ):
            groups = dict.fromkeys(key[: len(self.groups)] for key in self.curves)
            expected = product(groups, product(self.levels["predictor"], self.levels["positive"]))
            absent = {
                group + model_and_class: None
                for group, model_and_class in expected
                if group + model_and_class not in self.curves
            }
        notes = [
            f"No curve for {self.words(key, self.varying or ['predictor'])}: {why or 'it is undefined'}."
            for key, why in list(absent.items())[:_NOTES]
        ]
        if len(absent) > _NOTES:
            notes.append(f"{len(absent) - _NOTES} more curves are undefined.")
        if self.error > 0.005:
            notes.append(f"Curves are drawn to within {self.error:.1%} of the axes' length.")
        if not self.curves:
            return notes or [f"No curve is defined: it needs {self.drawing.needs}."]
        if len(self.levels.get("average", ())) == 1:
            notes.append(f"Curves are the {self.levels['average'][0]} average over classes.")
        if band := self.result.confidence:
            notes.append(f"{'Whiskers are' if self.drawing.binned else 'Bands are pointwise'} {band}.")
        if self.drawing.legend and self.options.metrics and (legend := self.options.metrics.confidence):
            notes.append(f"The legend has {legend}.")
        notes += notes_on_cut_offs(self.result)
        if self.options.binned:
            whiskers = self.options.binned.confidence
            notes.append("Points are bins of rows" + (f", with {whiskers}." if whiskers else "."))
        if self.drawing.as_drawn == "crossing":
            notes.append("A curve meets the rising line at its equal error rate (EER).")
        if self.scores:
            notes.append("Below, the predictions for positives (up) and for the others (down), each to its own scale.")
        return notes

    def panel(self, title: str | None, keys: list[Key], named: list[str], styles: dict[Key, int]) -> Panel:
        marks: list[Mark] = []
        # The values of a panel's only curve each get a line of the legend, with their intervals.
        is_listed = len(keys) == 1 and len(self.drawing.legend) > 1
        lines = [self.line(key, named, self.style(key, named, styles[key]), with_values=not is_listed) for key in keys]
        for key, line in zip(keys, lines, strict=True):
            if self.drawing.binned:
                marks += overlays.whiskers(self.plane, self.curves[key], line.style, self.drawing.x)
            else:
                marks += self.band(self.curves[key], line.style.colour)
        marks += [*self.guides(keys), *self.references(keys), *lines]
        for key, line in zip(keys, lines, strict=True):
            marks += overlays.bin_marks(self.plane, self.bins[key], line.style) if key in self.bins else []
        marked = [
            (self.curves[key], line.style, self.cut_offs.get(key, [])) for key, line in zip(keys, lines, strict=True)
        ]
        marks += overlays.operating_points(self.plane, self.drawing, marked, self.width)
        marks += [Points(points=(), style=Style(), label=text) for text in self.estimates(keys[0])] if is_listed else []
        y = self.plane.y.axis()
        if len(keys) == 1 and keys[0] in self.scores:
            marks += overlays.strip(self.plane, self.scores[keys[0]])
            y = replace(y, limits=(self.plane.y.at(-overlays.STRIP), y.limits[1]))
        return Panel(title=title, x=self.plane.x.axis(), y=y, marks=tuple(marks))

    def style(self, key: Key, named: list[str], position: int) -> Style:
        """Return a curve's style.

        A colour that the user chose is looked up by the keys that tell the panel's curves apart, or for a single curve
        by any of its keys.
        """
        labels = [key[self.keys.index(name)] for name in named or ["predictor", *self.keys]]
        return series_style(position, self.options.markers, self.options.colour_of(*labels))

    def line(self, key: Key, named: list[str], style: Style, with_values: bool) -> Line:
        curve = self.curves[key].drop_nulls(self.drawing.y)
        if not curve[self.drawing.x].is_sorted():
            curve = curve.sort(self.drawing.x, *({"tp", "fp", "tpr"} & set(curve.columns)))
        x, y = curve[self.drawing.x].to_numpy(), curve[self.drawing.y].to_numpy()
        if self.drawing.binned:
            style = replace(style, marker=style.marker or "circle")
        marked: tuple[Any, ...] = ()
        if style.marker:
            inside = np.flatnonzero(self.plane.holds(x, y))
            evenly_spaced = np.linspace(0, len(inside) - 1, min(len(inside), self.marker_budget))
            inside = inside[np.unique(evenly_spaced.astype(int))]
            marked = self.plane.points(x[inside], y[inside])
        if "bin" in curve.columns:
            x, y = np.append(0.0, x), np.append(0.0, y)
        if self.drawing.steps:
            # For precision against recall, this makes the area the average precision.
            x, y = np.concatenate([[0], np.repeat(x, 2)[:-1]]), np.repeat(y, 2)
        pieces, error = self.plane.trace(x, y, self.budget)
        self.error = max(self.error, error)
        name = self.words(key, named or (["predictor"] if self.drawing.references else []))
        value = self.summary(key, x, y) if with_values else ""
        return Line(
            pieces=pieces,
            style=style,
            marked=marked,
            label=f"{name} ({value})" if name and value else name or value or None,
        )

    def estimates(self, key: Key, with_intervals: bool = True) -> list[str]:
        """Write the legend's metrics that are known for a curve, such as "AUC 0.83 [0.80, 0.86]"."""
        rows = {row["metric"].partition("(")[0]: row for row in reversed(self.values.get(key, []))}
        known = [
            (short, rows[name])
            for name, short in self.drawing.legend.items()
            if rows.get(name, {}).get("value") is not None
        ]
        write = self.options.notation.estimate
        return [f"{short} {write(row if with_intervals else {'value': row['value']})}" for short, row in known]

    def summary(self, key: Key, x: Floats, y: Floats) -> str:
        """Write a curve's values for the legend. Without a table of metrics, the value is read off the curve."""
        if texts := self.estimates(key, with_intervals=len(self.drawing.legend) == 1):
            return ", ".join(texts)
        if self.drawing.as_drawn is None:
            return ""
        value = np.trapezoid(y, x) if self.drawing.as_drawn == "area" else np.interp(0, x - y, x)
        return f"{next(iter(self.drawing.legend.values()))} {self.options.notation.number(float(value))}"

    def band(self, curve: pl.DataFrame, colour: str) -> list[Band]:
        if "sd" in curve.columns:
            y, sd = pl.col(self.drawing.y), pl.col("sd")
            curve = curve.with_columns(lower=y - sd, upper=y + sd)
        elif "lower" not in curve.columns:
            return []
        x, lower, upper = curve.select(self.drawing.x, "lower", "upper").drop_nulls().to_numpy().T
        outline = self.plane.outline(x, lower, upper, self.budget) if len(x) else ()
        return [Band(outline=outline, colour=colour)] if outline else []

    def guides(self, keys: list[Key]) -> list[Line]:
        """Return the lines of chance. Curves with the same chance level share one."""
        if (chance := self.drawing.chance) is None:
            return []
        ends = dict.fromkeys(chance(self.curves[key]) for key in keys)
        ends |= {(0.0, 1.0): None} if self.drawing.as_drawn == "crossing" else {}
        traced = (self.plane.trace(np.array([0.0, 1.0]), np.array(y), 60)[0] for y in ends)
        return [Line(pieces=pieces, style=GUIDE) for pieces in traced]

    def references(self, keys: list[Key]) -> list[Line]:
        lines = []
        for (label, height), style in zip(self.drawing.references.items(), _REFERENCES, strict=False):
            paths = [self.curves[key].with_columns(height=height).select(self.drawing.x, "height") for key in keys]
            pieces = dict.fromkeys(self.plane.trace(x.to_numpy(), y.to_numpy(), self.budget)[0] for x, y in paths)
            lines.append(
                Line(pieces=tuple(piece for path_pieces in pieces for piece in path_pieces), style=style, label=label)
            )
        return lines


def curve_chart(result: Result, options: FigureOptions) -> Chart:
    assert result.drawing, "the result of every kind of curve has its drawing"
    return _Figure(result, result.drawing, options).chart()
