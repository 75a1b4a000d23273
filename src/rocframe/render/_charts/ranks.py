"""The critical-difference diagram."""

import textwrap
from collections.abc import Callable

import polars as pl

from rocframe._problem.options import one_of
from rocframe._problem.result import Result
from rocframe.errors import SpecError
from rocframe.render._chart import Axis, Chart, Line, Mark, Panel, Point, Style, Text
from rocframe.render._charts.layout import assemble, check_count
from rocframe.render._charts.options import FigureOptions
from rocframe.render._measures import longest_line
from rocframe.render._text import shown
from rocframe.render._words import control

MAX_MODELS = 40
_WIDTH, _ROW, _LETTER = 11.5, 0.4, 0.145
_NAME_LETTERS, _LINE = 20, 0.75
"""A name is broken into lines of so many letters, which lie so many rows apart."""


def _line(*points: Point, width: float = 0.5, colour: str = "#000000") -> Line:
    return Line(pieces=(points,), style=Style(width=width, colour=colour))


def _cliques(means: list[float], apart: Callable[[int, int], bool]) -> list[tuple[float, float]]:
    """Find the longest runs of models, in order of rank, of which no two are `apart`."""
    runs: list[tuple[int, int]] = []
    for first in range(len(means)):
        last = first
        while last + 1 < len(means) and not any(apart(i, last + 1) for i in range(first, last + 1)):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return [(means[first], means[last]) for first, last in runs]


def rank_chart(result: Result, options: FigureOptions) -> Chart:
    """Draw the critical-difference diagram. Heights are in rows of text, with the axis of ranks at 0."""
    names, means = (column.to_list() for column in result.rows.cast({"k0": pl.String}))
    count, friedman, pairs = len(names), result.more["overall"].row(0, named=True), result.more["pairs"]
    check_count(count, MAX_MODELS, "models")
    difference, alpha, against = friedman["critical_difference"], 1 - friedman["level"], control(result)
    test = one_of("test", options.test or "nemenyi", ("nemenyi", "wilcoxon"))
    if test == "wilcoxon" and pairs["method"][0] != test:
        raise SpecError("`test` 'wilcoxon' needs ranks whose `post_hoc` is that test", "test")
    separated_pairs = {
        frozenset(pair) for pair in pairs.filter(pl.col("p_adjusted") < alpha).select("predictor", "reference").rows()
    }
    by_pairs, starred = f"{result.title(pairs['method'][0])} with Holm's adjustment", list[str]()
    if against and options.test != "nemenyi":
        cliques, starred, difference = [], [name for name in names if {name, against} in separated_pairs], 0
        meaning = f"A star marks those that {by_pairs} separates from {shown(against)}"
    elif test == "wilcoxon":
        cliques, difference = _cliques(means, lambda i, j: {names[i], names[j]} in separated_pairs), 0
        meaning = f"A bar joins neighbours that {by_pairs} does not separate"
    else:
        cliques = _cliques(means, lambda i, j: means[j] - means[i] >= friedman["critical_difference"])
        meaning = "A bar joins models that Nemenyi's test does not separate"
    models = [
        (textwrap.wrap(f"{shown(name)}{'*' if name in starred else ''} ({mean:.2f})", _NAME_LETTERS), mean)
        for name, mean in zip(names, means, strict=True)
    ]
    end = max(count, 1 + difference)
    room = 0.4 + _LETTER * max(longest_line(line) for lines, _ in models for line in lines)
    per_cm = (end - 1) / (_WIDTH - 2 * room)

    marks: list[Mark] = [_line((1, 0), (count, 0), width=0.8)]
    for rank in range(1, count + 1, 1 + count // 16):
        marks += [_line((rank, 0), (rank, 0.3)), Text(at=(rank, 0.8), text=str(rank))]
    if difference:
        marks += [_line((x, 1.6), (x, 2.0)) for x in (1, 1 + difference)]
        marks.append(_line((1, 1.8), (1 + difference, 1.8)))
        marks.append(Text(at=(1 + difference / 2, 2.4), text=f"CD = {difference:.2f}"))

    # The better half is named on the left and the other on the right, each from its outermost model inward.
    half, bottom = (count + 1) // 2, 0.0
    for side, edge, indices in ((-1, 1, range(half)), (1, count, range(count - 1, half - 1, -1))):
        row = -1.2 - 0.4 * len(cliques)
        for i in indices:
            (lines, mean), colour = models[i], options.colour_of(names[i]) or "#000000"
            marks.append(_line((mean, 0), (mean, row), (edge + side * 0.2 * per_cm, row), colour=colour))
            for number, line in enumerate(lines):
                at = (edge + side * 0.3 * per_cm, row - _LINE * number)
                marks.append(Text(at=at, text=line, align="right" if side < 0 else "left", colour=colour))
            row -= 1 + _LINE * (len(lines) - 1)
        bottom = min(bottom, row + 0.4)
    for i, (low, high) in enumerate(cliques):
        marks.append(_line((low - 0.06 * per_cm, -0.5 - 0.4 * i), (high + 0.06 * per_cm, -0.5 - 0.4 * i), width=2.2))

    x = Axis(label="", limits=(1 - room * per_cm, end + room * per_cm), ticks=())
    y = Axis(label="", limits=(bottom, 3.0 if difference else 1.4), ticks=())
    aspect = (y.limits[1] - y.limits[0]) * _ROW / _WIDTH
    p = options.notation.p_in_prose(friedman["p_value"])
    note = f"Mean ranks over {friedman['n']:.0f} data sets; 1 is best. Friedman {p}. {meaning} at {alpha:.3g}."
    panel = Panel(x=x, y=y, marks=tuple(marks), framed=False, grid=False, aspect=aspect)
    return assemble([panel], options, notes=[note], width=_WIDTH)
