"""Reading ROC curves at chosen false positive rates, and mean curves."""

import polars as pl

from rocframe._curves.points import curve_points
from rocframe._curves.selection import critical
from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import Ranking, cell, fpr, fpr0, has_both_classes, tpr, tpr0
from rocframe._engine.contrasts import CELL
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._problem.problem import Ties

x, below, above = pl.col("fpr"), pl.col("below"), pl.col("above")


def corners(ranked: Ranking, ties: Ties) -> pl.LazyFrame:
    """Each curve's `cell`, `fpr` and `tpr`, where its direction changes."""
    return critical(curve_points(ranked, ties)).select(cell, fpr=fpr, tpr=tpr)


def corners_of_rises(ranked: Ranking) -> pl.LazyFrame:
    """The same curves, with diagonal ties, from the rises alone."""
    ends = ranked.cells.filter(has_both_classes).select(cell, fpr=pl.lit([0.0, 1.0]), tpr=pl.lit([0.0, 1.0]))
    climbs = ranked.map(
        lambda rises: rises.filter(has_both_classes).select(
            cell, fpr=pl.concat_list(fpr0, fpr), tpr=pl.concat_list(tpr0, tpr)
        )
    )
    return pl.concat([ends, climbs]).explode("fpr", "tpr").sort("cell", "fpr", "tpr")


def tpr_at(curves: pl.LazyFrame, at: pl.LazyFrame) -> pl.LazyFrame:
    """Add the TPR just `below` and just `above` each `fpr` of `at`, which is in order within each cell."""
    y = pl.col("tpr")
    posts = curves.group_by(cell, x, maintain_order=True).agg(low=y.min(), high=y.max())
    left = posts.select(cell, x, x0=x, low0="low", high0="high")
    right = posts.select(cell, x, x1=x, low1="low")
    x0, x1, high0 = pl.col("x0"), pl.col("x1"), pl.col("high0")
    between = high0 + (pl.col("low1") - high0) * (x - x0) / (x1 - x0)
    return (
        at.join_asof(left, on="fpr", by="cell", check_sortedness=False)
        .join_asof(right, on="fpr", by="cell", strategy="forward", check_sortedness=False)
        .with_columns(
            below=pl.when(x == x0).then("low0").otherwise(between),
            above=pl.when(x == x0).then(high0).otherwise(between),
        )
        .drop("x0", "x1", "low0", "low1", "high0")
    )


def mean_curves(sample: Sample, ties: Ties, average: str | None = None) -> pl.LazyFrame:
    """Those of each contrast, or with an `average` of each model; and their mean over any folds or labels."""
    problem = sample.problem
    curves, count = (
        corners(ranking(sample, micro=average == "micro", every_block=True), ties),
        problem.cells(bool(average)),
    )
    if average == "macro":
        curves = _mean_of(sample, curves.with_columns(mean=cell // (len(problem.contrasts) // count))).drop("sd")
    if not problem.parts:
        return curves
    return _mean_of(
        sample,
        curves.with_columns(group=(cell // count).cast(pl.UInt32))
        .join(sample.groups.select("group", "parent"), on="group", maintain_order="left")
        .with_columns(mean=pl.col("parent").cast(CELL) * count + cell % count),
    )


def _mean_of(sample: Sample, curves: pl.LazyFrame) -> pl.LazyFrame:
    """By `mean`: the mean TPR and its `sd` at every FPR where some curve turns, so the area is exactly the mean AUC."""
    folds = sample.source.hold(curves)
    at = folds.select("mean", "cell").unique().join(folds.select("mean", x).unique(), on="mean").sort(cell, x)
    summary = {
        f"{name}_{side}": statistic
        for side in ("below", "above")
        for name, statistic in (
            ("tpr", stable_sum(pl.col(side)) / pl.len()),
            ("sd", pl.col(side).implode().list.std()),
        )
    }
    posts = tpr_at(folds, at).group_by("mean", x).agg(**summary).rename({"mean": "cell"})
    feet = posts.filter(pl.col("tpr_below") < pl.col("tpr_above")).select(cell, x, tpr="tpr_below", sd="sd_below")
    tops = posts.select(cell, x, tpr="tpr_above", sd="sd_above")
    return pl.concat([feet, tops]).sort("cell", "fpr", "tpr")
