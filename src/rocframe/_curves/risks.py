"""The curves of a risk model: its calibration, its net benefit, and how its scores are spread."""

from collections.abc import Sequence

import polars as pl

from rocframe._curves.shape import Shape
from rocframe._engine.arithmetic import divisor, stable_sum
from rocframe._engine.blocks import cell, y
from rocframe._engine.contrasts import binarize
from rocframe._engine.naming import pick
from rocframe._engine.sample import Sample
from rocframe._engine.source import Step
from rocframe._metrics.calibration import cached_fit, reaches
from rocframe._metrics.probabilities import confidence, outcome, probability_bin, probability_rows
from rocframe._metrics.quantiles import quantiles
from rocframe._metrics.recalibration import SPLINE
from rocframe._problem.logits import expit, logit

_ROUND, _ON_LOGITS = 200, 100
"""A smooth curve's steps: even in probability (`_ROUND`), and even in logits (`_ON_LOGITS`)."""
score, weight, index = pl.col("score"), pl.col("weight"), pl.col("bin")


def _share(count: pl.Expr, whole: int) -> pl.Expr:
    return count / divisor(pl.lit(whole), count)


def _quantile_edges(sample: Sample, bins: int) -> pl.Expr:
    """Give the bin edges of all cells as one literal, with `bins + 1` edges for each cell in turn."""

    def edges() -> pl.Series:
        shares = [i / bins for i in range(bins + 1)]
        every = sample.cell_numbers(len(sample.problem.contrasts)).join(pl.LazyFrame({"share": shares}), how="cross")
        found = every.join(quantiles(sample, shares).lazy(), on=["cell", "share"], how="left")
        return found.sort("cell", "share").collect()["quantile"]

    return pl.lit(sample.remember(("edges", bins), edges))


def binned_rows(sample: Sample, shape: Shape, keep: Sequence[str] = ()) -> Step:
    """Make a step that adds each row's `bin` of probability. Bins are closed on the right, so ties stay together."""
    problem, bins = sample.problem, shape.bins
    if shape.uses_top_class:
        top = probability_rows(problem).step
        return lambda rows: top(rows).with_columns(score=confidence, y=outcome, bin=probability_bin(confidence, bins))
    if shape.binning == "uniform":
        return lambda rows: binarize(rows, problem, keep=keep).with_columns(bin=probability_bin(score, bins))
    edges = _quantile_edges(sample, bins)

    def by_bisection(rows: pl.LazyFrame) -> pl.LazyFrame:
        rows = binarize(rows, problem, keep=keep).with_columns(bin=pl.lit(0, pl.Int64))
        for power in reversed(range((bins - 1).bit_length())):
            higher = (index + 2**power).clip(0, bins - 1)
            rows = rows.with_columns(
                bin=pl.when(edges.gather(cell * (bins + 1) + higher) < score).then(higher).otherwise(index)
            )
        return rows

    return by_bisection


def calibration(sample: Sample, shape: Shape) -> pl.LazyFrame:
    def edge(number: pl.Expr) -> pl.Expr:
        if shape.binning == "uniform":
            return _share(number, shape.bins)
        return _quantile_edges(sample, shape.bins).gather(cell * (shape.bins + 1) + number)

    sums = sample.totals(binned_rows(sample, shape), ["cell", "bin"], predicted=score, observed=y.cast(pl.Float64))
    means = pl.col("predicted", "observed") / weight
    return sums.select(cell, index, means, bin_lower=edge(index), bin_upper=edge(index + 1), count=weight)


def reliability(sample: Sample, shape: Shape) -> pl.LazyFrame:
    """Compute the calibration of each row's most probable class, in the bins of ECE (Guo et al. 2017)."""
    return calibration(sample, shape).with_columns(confidence="predicted", accuracy="observed")


def smooth_calibration(sample: Sample, shape: Shape) -> pl.LazyFrame:
    """Evaluate the spline fit from the least probability to the greatest.

    The points are at round probabilities, and also evenly spaced in logits, which suits rare events.
    """
    fit, least, most, i = cached_fit(sample, SPLINE), pl.col("least"), pl.col("most"), pl.col("i")

    def points(count: int, predicted: pl.Expr) -> pl.LazyFrame:
        rows = fit.cells.lazy().join(pl.LazyFrame().select(i=pl.int_range(1, count)), how="cross")
        return rows.with_columns(predicted=predicted).filter(pl.col("predicted").is_between(least, most))

    spaced = expit(logit(least) + (logit(most) - logit(least)) * i / _ON_LOGITS)
    parts = [points(2, least), points(2, most), points(_ROUND, _share(i, _ROUND)), points(_ON_LOGITS, spaced)]
    grid = pl.concat(part.select(cell, confidence="predicted") for part in parts).unique().sort("cell", "confidence")
    return fit.at(grid).select(cell, predicted="confidence", observed="fitted")


def _every_bin(sums: pl.LazyFrame, bins: int, *keys: str) -> pl.LazyFrame:
    """Fill in the empty bins with zeros, and put the bins in order."""
    grid = sums.select(keys).unique().join(pl.LazyFrame().select(bin=pl.int_range(bins)), how="cross")
    return grid.join(sums, on=[*keys, "bin"], how="left").fill_null(0).sort(*keys, "bin")


def decision(sample: Sample, shape: Shape) -> pl.LazyFrame:
    """Compute the net benefit, (TP - FP t / (1 - t)) / n, at `bins` even thresholds t from 0.

    The formula is that of Vickers and Elkin (2006). A row's bin is the last threshold that its probability reaches.
    """
    problem, bins = sample.problem, shape.bins
    nearest = (score * bins).round()
    last = (nearest - ~reaches(score, _share(nearest, bins))).clip(0, bins - 1).cast(pl.Int64)
    classes = {"tp": y.cast(pl.Float64), "fp": (~y).cast(pl.Float64)}
    sums = sample.totals(lambda rows: binarize(rows, problem).with_columns(bin=last), ["cell", "bin"], None, **classes)
    tp, fp, t = pl.col("tp"), pl.col("fp"), _share(index, bins)
    treated = _every_bin(sums, bins, "cell").with_columns(
        pl.col(*classes).cum_sum(reverse=True).over(cell) / stable_sum(weight).over(cell)
    )
    odds, P, N = t / (1 - t), tp.first().over(cell), fp.first().over(cell)
    return treated.select(cell, threshold=t, net_benefit=tp - fp * odds, treat_all=P - N * odds)


def distribution(sample: Sample, shape: Shape) -> pl.LazyFrame:
    """Count each class's scores in even bins between the cell's least and greatest finite score.

    Bins are closed on the left, and the outer bins also take the infinite scores.
    """
    problem, bins, least, most = sample.problem, shape.bins, pl.col("least"), pl.col("most")
    finite = score.filter(score.is_finite())
    ends = sample.map_rows(
        lambda rows: binarize(rows, problem).group_by(cell).agg(least=finite.min(), most=finite.max())
    )
    ends = ends.group_by(cell).agg(least.min().fill_null(0.0), most.max().fill_null(0.0))
    margin = pl.when(least == most).then(least.abs().clip(1) / 2).otherwise(0.0)
    ends = sample.source.hold(ends.with_columns(least - margin, most + margin))

    def binned(rows: pl.LazyFrame) -> pl.LazyFrame:
        along = (score / 2 - least / 2) / (most / 2 - least / 2) * bins
        beside = binarize(rows, problem).join(ends, on="cell", maintain_order="left")
        return beside.with_columns(bin=along.round(9).floor().clip(0, bins - 1).cast(pl.Int64), other=~y)

    def edge(number: pl.Expr) -> pl.Expr:
        return least * (1 - _share(number, bins)) + most * _share(number, bins)

    table = _every_bin(sample.totals(binned, ["cell", "other", "bin"]), bins, "cell", "other")
    truth = pick(_sides(sample), cell % len(problem.contrasts) * 2 + pl.col("other"))
    if not problem.task.classes:
        table = table.join(sample.class_names.filter(code=1), how="cross", maintain_order="left")
        truth = pl.when("other").then("label").otherwise(truth)
    return table.join(ends, on="cell", maintain_order="left").select(
        cell,
        truth=truth,
        bin_lower=edge(index),
        bin_upper=edge(index + 1),
        count=weight,
        share=weight / stable_sum(weight).over(cell, "other"),
    )


def _sides(sample: Sample) -> list[str]:
    """List, for each contrast in turn, the name of its positives and the name of its negatives."""
    task, names = sample.problem.task, []
    for contrast in sample.problem.contrasts:
        others = [label for label in task.classes if label != contrast.positive]
        names += [
            contrast.positive,
            contrast.negative or (others[0] if len(others) == 1 else f"not {contrast.positive}"),
        ]
    return names
