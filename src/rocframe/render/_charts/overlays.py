"""What is drawn with a curve: its bins, the scores under it, and its cut-offs."""

from dataclasses import replace

import numpy as np
import polars as pl

from rocframe._problem.result import Drawing
from rocframe.render._chart import Band, Line, Mark, Points, Style, Text
from rocframe.render._charts.distribution import sides, steps
from rocframe.render._charts.geometry import Plane
from rocframe.render._charts.layout import MARKERS
from rocframe.render._charts.scales import Floats
from rocframe.render._text import shown
from rocframe.render._words import Row

STRIP = 0.18
"""The share of the y axis that is added below it for the scores."""
_LETTER, _APART, _HALF = 0.021, 0.02, 0.024
"""As shares of the axes: a letter's width, a text's distance from its mark, and half its height."""
_GREYS = ("#333333", "#999999")


def whiskers(plane: Plane, bins: pl.DataFrame, style: Style) -> list[Mark]:
    if "lower" not in bins.columns:
        return []
    ends = bins.drop_nulls("lower").select("predicted", pl.col("lower", "upper").clip(plane.y.low, plane.y.high))
    pieces = tuple(
        ((x, low), (x, high)) for x, low, high in ends.rows() if plane.x.low <= x <= plane.x.high and low < high
    )
    return [Line(pieces=pieces, style=Style(colour=style.colour, width=0.6))]


def bin_marks(plane: Plane, bins: pl.DataFrame, style: Style) -> list[Mark]:
    points = plane.points(bins["predicted"].to_numpy(), bins["observed"].to_numpy())
    return [*whiskers(plane, bins, style), Points(points=points, style=Style(colour=style.colour, marker="circle"))]


def strip(plane: Plane, bins: pl.DataFrame) -> list[Mark]:
    """Histograms back to back below the axes: the positives upward, and the others downward."""
    height = STRIP * (plane.y.high - plane.y.low)
    inside = bins.with_columns(pl.col("bin_lower", "bin_upper").clip(plane.x.low, plane.x.high))
    inside = inside.filter(pl.col("bin_lower") < pl.col("bin_upper"))
    # Each class has its own scale, or the fewer would not show.
    tops = [(side, own, top) for side, own in sides(inside) if (top := own.select(pl.max("share")).item())]
    middle = plane.y.low - 0.57 * height
    return [
        Band(outline=steps(own, middle, (-0.38 if side else 0.38) * height / top), colour=_GREYS[side], opacity=1.0)
        for side, own, top in tops
    ]


def operating_points(plane: Plane, drawing: Drawing, curves: list[tuple[pl.DataFrame, Style, list[Row]]]) -> list[Mark]:
    """A mark with its cut-off for each row, and a key to their rules."""
    rules = list(dict.fromkeys(row["rule"] for *_, rows in curves for row in rows))
    if not rules:
        return []
    shapes = {rule: Style(marker=MARKERS[i % len(MARKERS)], size=5.5) for i, rule in enumerate(rules)}
    marks: list[Mark] = []
    inked = [_inked(plane, curve[drawing.x].to_numpy(), curve[drawing.y].to_numpy()) for curve, *_ in curves]
    for _, style, rows in curves:
        for row in rows:
            counts = pl.DataFrame([row]).select("tp", "fp", P=pl.col("tp") + row["fn"], N=pl.col("fp") + row["tn"])
            axes = counts.select(**drawing.of_counts or {})
            x, y = (axes[name].to_numpy() for name in (drawing.x, drawing.y))
            marks.append(Points(points=plane.points(x, y), style=replace(shapes[row["rule"]], colour=style.colour)))
            if plane.holds(x, y).all():
                marks.append(_beside(plane, x, y, shown(row["cut_off"]), style.colour, inked))
    key = [
        Points(points=(), style=replace(shapes[rule], colour="#666666"), label=f"Cut-off by {rule}") for rule in rules
    ]
    return [*marks, *key]


def _inked(plane: Plane, x: Floats, y: Floats) -> Floats:
    """Positions along a curve, closely spaced, as shares of the axes."""
    inside = plane.holds(x, y)
    across, up = plane.x.share(x[inside]), plane.y.share(y[inside])
    travelled = np.cumsum(np.abs(np.diff(across, prepend=0)) + np.abs(np.diff(up, prepend=0)))
    if not len(travelled):
        return np.empty((2, 0))
    return np.array([np.interp(np.linspace(0, travelled[-1], 300), travelled, own) for own in (across, up)])


def _beside(plane: Plane, x: Floats, y: Floats, text: str, colour: str, inked: list[Floats]) -> Text:
    """In the place near the mark that covers the least. The text then counts as inked itself."""
    across, up, length = plane.x.share(x).item(), plane.y.share(y).item(), _LETTER * len(text)
    taken = np.hstack(inked)

    def covered(place: tuple[int, float]) -> float:
        side, height = place
        low, high = sorted([across + side * _APART, across + side * (_APART + length)])
        outside = low < 0 or high > 1 or not _HALF < height < 1 - _HALF
        return (
            np.inf if outside else int(((taken[0] > low) & (taken[0] < high) & (abs(taken[1] - height) < _HALF)).sum())
        )

    places = [
        (side, up + rise)
        for far in (1, 2)
        for side, rise in ((1, -far * 0.035), (-1, far * 0.035), (1, far * 0.035), (-1, -far * 0.035))
    ]
    side, height = min(places, key=covered)
    start = across + side * _APART
    inked.append(
        np.array(
            [(start + side * at, height + rise) for at in np.linspace(0, length, 20) for rise in (-0.015, 0.015)]
        ).T
    )
    return Text(
        at=(plane.x.at(start), plane.y.at(height)), text=text, align="left" if side > 0 else "right", colour=colour
    )
