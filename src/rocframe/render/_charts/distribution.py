"""The scores of each class, as histograms that lie over each other."""

from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Point
from rocframe.render._charts.layout import assemble, check_count, series_style, titled_parts
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.scales import crowded, even_ticks
from rocframe.render._text import shown
from rocframe.render._words import naming, ratings_in

_MOST_BINS = 2_500


def steps(bins: pl.DataFrame, base: float = 0.0, scale: float = 1.0) -> tuple[Point, ...]:
    """Return the outline of a histogram, from its base and back to it."""
    points = [
        (x, base + scale * share)
        for *ends, share in bins.select("bin_lower", "bin_upper", "share").rows()
        for x in ends
    ]
    return (points[0][0], base), *points, (points[-1][0], base)


def sides(bins: pl.DataFrame) -> list[tuple[int, pl.DataFrame]]:
    """Split the bins by true class, and number the classes: 0 for the positives and 1 for the others."""
    return [
        (int(shown(class_bins["truth"][0]) != shown(class_bins["positive"][0])), class_bins)
        for class_bins in bins.partition_by("truth")
    ]


def distribution_chart(result: Result, options: FigureOptions) -> Chart:
    assert result.drawing, "the result of every kind of curve has its drawing"
    check_count(result.rows.height, _MOST_BINS, "bins")
    keys = [*result.groups, *(name for name in ("predictor", "positive", "negative") if name in result.rows.columns)]
    panels = []
    for title, bins in titled_parts(result, keys):
        marks: list[Mark] = []
        for side, class_bins in sides(bins):
            label = class_bins["truth"][0]
            style = replace(series_style(1 - side, colour=options.colour_of(label)), dashes=())
            name = naming(result, {"positive": label}, ["positive"])
            marks += [
                Band(outline=steps(class_bins), colour=style.colour, opacity=0.25),
                Line(pieces=(steps(class_bins),), style=style, label=name),
            ]
        low, high, top = bins.select(pl.min("bin_lower"), pl.max("bin_upper"), 1.08 * pl.max("share")).row(0)
        ratings, pad = ratings_in(bins.row(0, named=True)), 0.02 * (high - low)
        ticks = tuple((i, shown(name)) for i, name in enumerate(ratings) if low <= i <= high) or even_ticks(low, high)
        label = shown(bins["predictor"][0]) if result.rows["predictor"].n_unique() == 1 else result.drawing.x_label
        x = Axis(
            label=label, limits=(low - pad, high + pad), ticks=ticks, slanted=crowded([text for _, text in ticks], 36)
        )
        y = Axis(label=result.drawing.y_label, limits=(0, top), ticks=even_ticks(0, top))
        panels.append(Panel(title=title, x=x, y=y, marks=tuple(marks), aspect=0.7))
    return assemble(panels, options, corners=result.drawing.corners)
