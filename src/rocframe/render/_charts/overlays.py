"""What is drawn with a curve: its bins, the scores under it, and its cut-offs."""

from dataclasses import replace

import polars as pl

from rocframe._problem.result import Drawing
from rocframe.render._chart import Band, Line, Mark, Points, Style
from rocframe.render._charts.distribution import sides, steps
from rocframe.render._charts.geometry import Plane
from rocframe.render._charts.labels import Label, placed
from rocframe.render._charts.layout import MARKERS
from rocframe.render._text import shown
from rocframe.render._words import Row

STRIP = 0.18
"""The share of the y axis that is added below it for the scores."""
_GREYS = ("#333333", "#999999")


def whiskers(plane: Plane, bins: pl.DataFrame, style: Style, x: str = "predicted") -> list[Mark]:
    if "lower" not in bins.columns:
        return []
    ends = bins.drop_nulls("lower").select(x, pl.col("lower", "upper").clip(plane.y.low, plane.y.high))
    pieces = tuple(
        ((at, low), (at, high)) for at, low, high in ends.rows() if plane.x.low <= at <= plane.x.high and low < high
    )
    return [Line(pieces=pieces, style=Style(colour=style.colour, width=0.6))]


def bin_marks(plane: Plane, bins: pl.DataFrame, style: Style) -> list[Mark]:
    points = plane.points(bins["predicted"].to_numpy(), bins["observed"].to_numpy())
    return [*whiskers(plane, bins, style), Points(points=points, style=Style(colour=style.colour, marker="circle"))]


def strip(plane: Plane, bins: pl.DataFrame) -> list[Mark]:
    """Draw histograms back to back below the axes: the positives upward, and the others downward."""
    height = STRIP * (plane.y.high - plane.y.low)
    inside = bins.with_columns(pl.col("bin_lower", "bin_upper").clip(plane.x.low, plane.x.high))
    inside = inside.filter(pl.col("bin_lower") < pl.col("bin_upper"))
    # Each class has its own scale, or the smaller class would not show.
    tops = [
        (side, class_bins, top)
        for side, class_bins in sides(inside)
        if (top := class_bins.select(pl.max("share")).item())
    ]
    middle = plane.y.low - 0.57 * height
    return [
        Band(
            outline=steps(class_bins, middle, (-0.38 if side else 0.38) * height / top),
            colour=_GREYS[side],
            opacity=1.0,
        )
        for side, class_bins, top in tops
    ]


def operating_points(
    plane: Plane, drawing: Drawing, curves: list[tuple[pl.DataFrame, Style, list[Row]]], width: float
) -> list[Mark]:
    """Mark and label each row's cut-off, and add a key to the rules. `width` is that of the axes, in centimetres."""
    rules = list(dict.fromkeys(row["rule"] for *_, rows in curves for row in rows))
    if not rules:
        return []
    shapes = {rule: Style(marker=MARKERS[i % len(MARKERS)], size=5.5) for i, rule in enumerate(rules)}
    marks: list[Mark] = []
    labels = []
    for _, style, rows in curves:
        for row in rows:
            counts = pl.DataFrame([row]).select("tp", "fp", P=pl.col("tp") + row["fn"], N=pl.col("fp") + row["tn"])
            axes = counts.select(**drawing.axes_from_counts or {})
            x, y = (axes[name].to_numpy() for name in (drawing.x, drawing.y))
            marks.append(Points(points=plane.points(x, y), style=replace(shapes[row["rule"]], colour=style.colour)))
            if plane.holds(x, y).all():
                labels.append(
                    Label(plane.x.share(x).item(), plane.y.share(y).item(), shown(row["cut_off"]), style.colour)
                )
    paths = [(curve[drawing.x].to_numpy(), curve[drawing.y].to_numpy()) for curve, *_ in curves]
    key = [
        Points(points=(), style=replace(shapes[rule], colour="#666666"), label=f"Cut-off by {rule}") for rule in rules
    ]
    return [*marks, *placed(labels, plane, paths, width), *key]
