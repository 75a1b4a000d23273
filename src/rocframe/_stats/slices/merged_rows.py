"""Merges the rows of a column's slices into a few counted rows, in one pass. Most rows of hard labels are alike."""

from dataclasses import replace

import polars as pl

from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.source import Source
from rocframe._metrics.metric import ChosenMetric
from rocframe._problem.columns import Column
from rocframe._problem.problem import Problem
from rocframe._stats.slices.cuts import Cut

_POWERS = (1, 2, 4)
f, w = pl.col("f"), pl.col("w")


def applies(metric: ChosenMetric, problem: Problem) -> bool:
    return metric.entry.input == "label" and not problem.unit and problem.task.weight is None


def with_frequency(problem: Problem) -> Problem:
    """Return the problem that describes the merged rows, whose column `f` is a frequency."""
    return replace(problem, frequency=Column("f", pl.Float64(), f, role="frequency"))


def merged(rows: Source, cut: Cut, problem: Problem) -> pl.DataFrame:
    """Merge like rows. The result has the problem's columns, the slice as `part`, and the number of rows as `f`."""
    alike = [*(name for name in problem.measured if name not in ("f", "w")), "part"]
    code, times = cut.code, f.cast(pl.Float64) if problem.frequency else None
    sums = {"f": pl.len().cast(pl.Float64) if times is None else times.sum()}
    unit = 1.0
    if problem.weight:
        # The weights are scaled, since the fourth power of a weight may overflow a float.
        unit = rows.remember("unit", lambda: _unit(rows))
        sums |= {f"w{k}": stable_sum((w * unit) ** k * (1.0 if times is None else times)) for k in _POWERS}
    parts = rows.collect(rows.map(lambda part: part.with_columns(part=code).group_by(alike).agg(**sums)))[0]
    kinds = parts.group_by(alike).agg(stable_sum(pl.col(name)) for name in sums).sort(alike)
    return _with_two_weights(kinds).with_columns(w / unit).select(*alike, f, w) if problem.weight else kinds


def _unit(rows: Source) -> float:
    return float(rows.map(lambda part: part.select(w.max())).select(unit_of(w.max())).collect().item())


def _with_two_weights(kinds: pl.DataFrame) -> pl.DataFrame:
    """Stand for each kind of row by two rows whose weights have the same sums of first, second and fourth powers.

    Values, variances and degrees of freedom read nothing else of the weights. Two points with mean m, deviation s and
    skewness g lie at m + s t and m - s / t, where g = t - 1 / t. Their mean fourth power is
    m⁴ + 6 m² s² + 4 m s³ g + s⁴ (g² + 1), which is solved for g.
    """
    mean, second, fourth = (pl.col(f"w{k}") / f for k in _POWERS)
    variance = second - mean**2
    varies, deviation = variance > 1e-12 * second, variance.sqrt()
    excess = (fourth - mean**4 - 6 * mean**2 * variance - variance**2) / variance
    skewness = ((4 * mean**2 + excess).sqrt() - 2 * mean) / deviation
    t = (skewness + (skewness**2 + 4).sqrt()) / 2
    heavy = kinds.filter(varies).with_columns(w=mean + deviation * t, f=f / (1 + t**2))
    light = kinds.filter(varies).with_columns(w=mean - deviation / t, f=f * t**2 / (1 + t**2))
    return pl.concat([kinds.filter(~varies).with_columns(w=mean), heavy, light])
