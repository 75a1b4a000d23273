"""The chart of a table of curves."""

from dataclasses import replace
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
import polars as pl

from rocframe._core.options import hint, several
from rocframe._core.result import Drawing, Result
from rocframe.errors import SpecError
from rocframe.render._chart import Band, Chart, Line, Mark, Panel, Points, Style
from rocframe.render._charts.geometry import Plane
from rocframe.render._charts.layout import GUIDE, MARKERS, MAX_PANELS, assemble, check_count, series_style
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import Floats, Warp, rate_scale
from rocframe.render._words import Row, estimate, naming

MAX_CURVES = 400
_POINTS_PER_CURVE, _POINTS_PER_FIGURE = 1_000, 10_000
_MARKERS_PER_CURVE, _MARKERS_PER_FIGURE = 200, 2_000
_NOTES = 6

Key = tuple[Any, ...]


def _split(table: pl.DataFrame, keys: list[str]) -> dict[Key, pl.DataFrame]:
    """Each curve by its keys. A result has them one after another, and slicing is far cheaper than hashing."""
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


class _Figure:
    def __init__(self, result: Result, drawing: Drawing, options: FigureOptions) -> None:
        table, self.result, self.kind, self.options = result.rows, result, drawing, options
        self.groups = list(result.groups)
        self.keys = [*self.groups, *(name for name in ("predictor", "positive", "negative") if name in table.columns)]
        self.curves = _split(table, self.keys)
        self.values = self._rows_by_key(options.metrics, "metrics", pl.col("metric") == (drawing.metric or "auc"))
        self.cut_offs = self._rows_by_key(options.thresholds, "thresholds", pl.col("tpr").is_not_null())
        known = [*self.curves, *self.values]
        self.levels = {name: list(dict.fromkeys(key[i] for key in known)) for i, name in enumerate(self.keys)}
        self.varying = [name for name in self.keys if len(self.levels[name]) > 1]
        self.error = 0.0

        def least(column: str) -> float:
            return table.select(pl.col(column).filter(pl.col(column) > 0).min()).item() or 0.01

        warped: Warp = "probit" if drawing.probit else "linear"
        y_limits = options.ylim or (None if drawing.probit else drawing.y_limits)
        self.plane = Plane(
            rate_scale(self.kind.x_label, options.xlim, "log" if options.log_fpr else warped, least(self.kind.x)),
            rate_scale(self.kind.y_label, y_limits, warped, min(least(self.kind.x), least(self.kind.y))),
        )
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
            for row in result.rows.filter(wanted, result.is_model, pl.col("positive").is_not_null()).iter_rows(
                named=True
            ):
                rows.setdefault(tuple(row[name] for name in self.keys), []).append(row)
        return rows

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
        if self.result.between:
            return [name for name in self.varying if name not in (self.result.between, "negative")]
        # Within a panel, curves differ in one thing: the predictor if possible, else the class or last group.
        within = "predictor" if "predictor" in self.varying else self.varying[-1] if self.varying else None
        return [name for name in self.varying if name != within]

    def chart(self) -> Chart:
        outer = self.panel_columns()
        inner = [name for name in self.varying if name not in outer]
        members: dict[Key, list[Key]] = {}
        for key in self.curves:
            members.setdefault(tuple(key[self.keys.index(name)] for name in outer), []).append(key)
        check_count(len(members), MAX_PANELS, "panels")
        # A series keeps its style from panel to panel.
        styled = self.varying if self.options.overview else inner
        series = list(dict.fromkeys(self.words(key, styled) for key in self.curves))
        styles = {key: series.index(self.words(key, styled)) for key in self.curves}
        panels = []
        for keys in members.values():
            title = self.words(keys[0], outer)
            if outer[-1:] == ["positive"] and "negative" not in self.keys and "positive" in self.varying:
                title += " vs All"
            panels.append(self.panel(title or None, keys, inner, styles))
        if not panels or (self.options.overview and len(panels) > 1):
            panels.append(self.panel("All curves" if panels else None, list(self.curves), self.varying, styles))
        return assemble(panels, self.options, notes=self.notes(), error=self.error, corners=self.kind.corners)

    def notes(self) -> list[str]:
        absent = {key: rows[0]["note"] for key, rows in self.values.items() if key not in self.curves}
        if not self.values and "negative" not in self.keys and prod(map(len, self.levels.values())) <= 100 * MAX_CURVES:
            groups = dict.fromkeys(key[: len(self.groups)] for key in self.curves)
            every = product(groups, product(self.levels["predictor"], self.levels["positive"]))
            absent = {group + own: None for group, own in every if group + own not in self.curves}
        notes = [
            f"No curve for {self.words(key, self.varying or ['predictor'])}: {why or 'it is undefined'}."
            for key, why in list(absent.items())[:_NOTES]
        ]
        if len(absent) > _NOTES:
            notes.append(f"{len(absent) - _NOTES} more curves are undefined.")
        if self.error > 0.005:
            notes.append(f"Curves are drawn to within {self.error:.1%} of the axes' length.")
        if not self.curves:
            return notes or ["No curve is defined: a curve needs positive and negative rows."]
        # Beside a band, the legend's intervals could be taken for the same thing.
        if band := self.result.confidence:
            notes.append(f"Bands are pointwise {band.words}.")
            if self.options.metrics and (legend := self.options.metrics.confidence):
                notes.append(f"The legend has {legend.words}.")
        return notes

    def panel(self, title: str | None, keys: list[Key], named: list[str], styles: dict[Key, int]) -> Panel:
        marks: list[Mark] = []
        lines = [self.line(key, named, series_style(styles[key], self.options.markers)) for key in keys]
        for key, line in zip(keys, lines, strict=True):
            marks += self.band(self.curves[key], line.style.colour)
        marks += [*self.guides(keys), *lines, *self.operating_points(keys, [line.style for line in lines])]
        return Panel(title=title, x=self.plane.x.axis(), y=self.plane.y.axis(), marks=tuple(marks))

    def line(self, key: Key, named: list[str], style: Style) -> Line:
        curve = self.curves[key].drop_nulls(self.kind.y)
        if not curve[self.kind.x].is_sorted():
            curve = curve.sort(self.kind.x, *({"tp", "fp", "tpr"} & set(curve.columns)))
        x, y = curve[self.kind.x].to_numpy(), curve[self.kind.y].to_numpy()
        if self.kind.markers:
            style = replace(style, marker=style.marker or "circle")
        marked: tuple[Any, ...] = ()
        if style.marker:
            inside = np.flatnonzero(self.plane.holds(x, y))
            inside = inside[
                np.unique(np.linspace(0, len(inside) - 1, min(len(inside), self.marker_budget)).astype(int))
            ]
            marked = self.plane.points(x[inside], y[inside])
        if self.kind.steps:
            # For precision against recall, this makes the area the average precision.
            x, y = np.concatenate([[0], np.repeat(x, 2)[:-1]]), np.repeat(y, 2)
        pieces, error = self.plane.trace(x, y, self.budget)
        self.error = max(self.error, error)
        name, value = self.words(key, named), self.summary(key, x, y)
        return Line(
            pieces=pieces,
            style=style,
            marked=marked,
            label=f"{name} ({value})" if name and value else name or value or None,
        )

    def summary(self, key: Key, x: Floats, y: Floats) -> str:
        if self.kind.metric and key in self.values and self.values[key][0]["value"] is not None:
            return f"{self.kind.short} {estimate(self.values[key][0], self.options.digits)}"
        if self.kind.metric_is_area:
            return f"{self.kind.short} {estimate({'value': float(np.trapezoid(y, x))}, self.options.digits)}"
        return ""

    def band(self, curve: pl.DataFrame, colour: str) -> list[Band]:
        if "sd" in curve.columns:
            y, sd = pl.col(self.kind.y), pl.col("sd")
            curve = curve.with_columns(lower=y - sd, upper=y + sd)
        elif "lower" not in curve.columns:
            return []
        x, lower, upper = curve.select(self.kind.x, "lower", "upper").drop_nulls().to_numpy().T
        outline = self.plane.outline(x, lower, upper, self.budget) if len(x) else ()
        return [Band(outline=outline, colour=colour)] if outline else []

    def guides(self, keys: list[Key]) -> list[Line]:
        """What chance gives: one line, or one for each curve whose own differs."""
        if (chance := self.kind.chance) is None:
            return []
        ends = dict.fromkeys(chance(self.curves[key]) for key in keys)
        traced = (self.plane.trace(np.array([0.0, 1.0]), np.array(y), 60)[0] for y in ends)
        return [Line(pieces=pieces, style=GUIDE) for pieces in traced]

    def operating_points(self, keys: list[Key], styles: list[Style]) -> list[Points]:
        rules = list(dict.fromkeys(row["rule"] for key in keys for row in self.cut_offs.get(key, [])))
        shapes = {rule: Style(marker=MARKERS[i % len(MARKERS)], size=5.5) for i, rule in enumerate(rules)}
        marks = []
        for key, style in zip(keys, styles, strict=True):
            for row in self.cut_offs.get(key, []):
                counts = pl.DataFrame([row]).select("tp", "fp", P=pl.col("tp") + row["fn"], N=pl.col("fp") + row["tn"])
                axes = counts.select(**self.kind.of_counts or {})
                x, y = (axes[name].to_numpy() for name in (self.kind.x, self.kind.y))
                marks.append(
                    Points(
                        points=self.plane.points(x, y),
                        style=replace(shapes[row["rule"]], colour=style.colour),
                    )
                )
        keyed = [
            Points(points=(), style=replace(shapes[rule], colour="#666666"), label=f"Cut-off by {rule}")
            for rule in rules
        ]
        return [*marks, *keyed]


def curve_chart(result: Result, options: FigureOptions) -> Chart:
    assert result.drawing, "the result of every kind of curve has its drawing"
    return _Figure(result, result.drawing, options).chart()
