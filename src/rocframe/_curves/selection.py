"""Fewer points for the same curve: its corners, its convex hull, or enough to draw it."""

import polars as pl

from rocframe._engine.arithmetic import unit_of
from rocframe._engine.blocks import N, P, cell, fp, starts_a_cell, tp

_ends = starts_a_cell | cell.ne_missing(cell.shift(-1))
_run_in, _climb_in = fp - fp.shift(), tp - tp.shift()
_run_out, _climb_out = fp.shift(-1) - fp, tp.shift(-1) - tp

# The ways in which a point can lie straight between its neighbours.
FLAT = (_climb_in == 0) & (_climb_out == 0)
UPRIGHT = (_run_in == 0) & (_run_out == 0)
_unit = unit_of(P + N)
COLLINEAR = _run_in * _unit * _climb_out == _run_out * _unit * _climb_in


def critical(points: pl.LazyFrame, straight: pl.Expr = COLLINEAR) -> pl.LazyFrame:
    """Drop the points that lie straight between their neighbours, on the axes of a kind of curve."""
    return points.filter(_ends | ~straight)


def hull(points: pl.LazyFrame) -> pl.LazyFrame:
    """Keep the upper convex hull of each curve. Steps are pooled until each segment is flatter than the one before."""

    def pool(corners: pl.DataFrame) -> pl.DataFrame:
        from scipy.optimize import isotonic_regression

        size = _run_in / N + _climb_in / P
        # All cells go through one isotonic fit. So that no pool spans two cells, an origin counts as a step that is
        # lower than any other of its cell, and higher than any step of the cell before.
        origin = starts_a_cell
        steps = corners.select(
            flatness=pl.when(origin).then(-1.0).otherwise(_run_in / N / size) + 3.0 * origin.cum_sum(),
            size=pl.when(origin).then(1.0).otherwise(size),
        )
        if steps.is_empty():
            return corners
        fit = isotonic_regression(steps["flatness"].to_numpy(), weights=steps["size"].to_numpy())
        return corners[pl.Series(fit.blocks[1:] - 1)]

    return critical(critical(points).map_batches(pool))


def within(points: pl.LazyFrame, error: float) -> pl.LazyFrame:
    """Keep the first and last point in each stretch of `error` along the curve.

    What is dropped lies within `error` of what is kept, in FPR plus TPR. The stretches shrink as either rate
    nears 0 or 1, where precision, and a log or probit axis, magnify them.
    """
    stretch = pl.col("stretch")
    marked = points.with_columns(stretch=stretch_number(error))
    return marked.filter(_ends | (stretch != stretch.shift()) | (stretch != stretch.shift(-1))).drop("stretch")


def stretch_number(error: float) -> pl.Expr:
    """Number the stretches of `within`. The numbers never fall along a curve."""
    # For a rate r, the slope of √r - √(1 - r) is at least √2.
    travelled = pl.sum_horizontal(rate.sqrt() - (1 - rate).abs().sqrt() for rate in (tp / P, fp / N))
    return (travelled / (2**0.5 * error)).floor()
