"""The critical-difference diagram."""

from rocframe._core.result import Result
from rocframe.render._chart import Axis, Chart, Line, Mark, Panel, Point, Style, Text
from rocframe.render._charts.layout import assemble, check_count
from rocframe.render._charts.options import FigureOptions
from rocframe.render._text import p_value, shown

MAX_MODELS = 40
_WIDTH, _ROW, _LETTER = 11.5, 0.4, 0.145


def _line(*points: Point, width: float = 0.5) -> Line:
    return Line(pieces=(points,), style=Style(width=width))


def _cliques(means: list[float], difference: float) -> list[tuple[float, float]]:
    """The longest runs of mean ranks that span less than the critical difference."""
    runs: list[tuple[int, int]] = []
    for first, mean in enumerate(means):
        last = max(i for i, other in enumerate(means) if other - mean < difference)
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return [(means[first], means[last]) for first, last in runs]


def rank_chart(result: Result, options: FigureOptions) -> Chart:
    """Heights are in rows of text, with the axis of ranks at 0."""
    models = [(f"{shown(name)} ({mean:.2f})", mean) for name, mean in result.rows.iter_rows()]
    count, friedman = len(models), result.more["overall"].row(0, named=True)
    check_count(count, MAX_MODELS, "models")
    difference = friedman["critical_difference"]
    end = max(count, 1 + difference)
    room = min(4.2, 0.4 + _LETTER * max(len(text) for text, _ in models))
    per_cm = (end - 1) / (_WIDTH - 2 * room)

    marks: list[Mark] = [_line((1, 0), (count, 0), width=0.8)]
    for rank in range(1, count + 1, 1 + count // 16):
        marks += [_line((rank, 0), (rank, 0.3)), Text(at=(rank, 0.8), text=str(rank))]
    marks += [_line((x, 1.6), (x, 2.0)) for x in (1, 1 + difference)]
    marks += [
        _line((1, 1.8), (1 + difference, 1.8)),
        Text(at=(1 + difference / 2, 2.4), text=f"CD = {difference:.2f}"),
    ]
    cliques = _cliques([mean for _, mean in models], difference)
    first_row, half = -1.2 - 0.4 * len(cliques), (count + 1) // 2
    for i, (text, mean) in enumerate(models):
        side, edge, row = (-1, 1, first_row - i) if i < half else (1, count, first_row - (count - 1 - i))
        marks.append(_line((mean, 0), (mean, row), (edge + side * 0.2 * per_cm, row)))
        marks.append(Text(at=(edge + side * 0.3 * per_cm, row), text=text, align="right" if side < 0 else "left"))
    for i, (low, high) in enumerate(cliques):
        marks.append(_line((low - 0.06 * per_cm, -0.5 - 0.4 * i), (high + 0.06 * per_cm, -0.5 - 0.4 * i), width=2.2))

    x = Axis(label="", limits=(1 - room * per_cm, end + room * per_cm), ticks=())
    y = Axis(label="", limits=(first_row - half + 0.4, 3.0), ticks=())
    aspect = (y.limits[1] - y.limits[0]) * _ROW / _WIDTH
    p = p_value(friedman["p_value"], options.digits)
    note = (
        f"Mean ranks over {friedman['n']:.0f} data sets; 1 is best. Friedman p {p if p[0] == '<' else '= ' + p}. "
        f"A bar joins models that Nemenyi's test does not separate at {1 - friedman['level']:.3g}."
    )
    panel = Panel(x=x, y=y, marks=tuple(marks), framed=False, grid=False, aspect=aspect)
    return assemble([panel], options, notes=[note], width=_WIDTH)
