"""Reading ROC curves at chosen false positive rates, and the means of ROC and precision-recall curves."""

import polars as pl

from rocframe._curves.points import curve_points
from rocframe._curves.selection import critical
from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import N, P, Ranking, cell, fp, fpr, fpr0, has_both_classes, tp, tp0, tpr, tpr0
from rocframe._engine.contrasts import CELL
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._problem.problem import Ties

x, below, above = pl.col("fpr"), pl.col("below"), pl.col("above")
_SIDES = ("below", "above")
_SQUARES = ("below_squares", "above_squares", "climb_squares")
_AT_ONCE, _LAZY_ROUNDS = 6, 3
"""The curves that are pooled in one round. A lazy plan cannot count them, so its last round takes all that are left."""


def corners(ranked: Ranking, ties: Ties) -> pl.LazyFrame:
    """Give the `cell`, `fpr` and `tpr` of each point where a ROC curve changes direction."""
    return critical(curve_points(ranked, ties)).select(cell, fpr=fpr, tpr=tpr)


def corners_of_rises(ranked: Ranking) -> pl.LazyFrame:
    """Give the points of each ROC curve with diagonal ties, from the rises alone."""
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
    """Compute the ROC curve of each contrast, or with `average` of each model, averaged over any folds or labels."""
    problem = sample.problem
    curves, count = (
        corners(ranking(sample, micro=average == "micro", every_block=True), ties),
        problem.cells(bool(average)),
    )
    if average == "macro":
        curves = _average_roc_curves(sample, curves.with_columns(mean=cell // (len(problem.contrasts) // count))).drop(
            "sd"
        )
    if not problem.parts:
        return curves
    return _average_roc_curves(
        sample,
        curves.with_columns(group=(cell // count).cast(pl.UInt32))
        .join(sample.groups.select("group", "parent"), on="group", maintain_order="left")
        .with_columns(mean=pl.col("parent").cast(CELL) * count + cell % count),
    )


def mean_precisions(sample: Sample, ties: Ties, average: str | None = None) -> pl.LazyFrame:
    """Give the mean of precision-recall curves over classes or labels, or with "micro" the curve of them all pooled.

    A curve holds each precision back to the recall before it. So the mean changes, at the start of each rise of any
    curve, by that curve's change over the number of curves; and its area is exactly the mean average precision.
    """
    problem, ranked = sample.problem, ranking(sample, micro=average == "micro")
    cells, means = problem.cells(average == "micro"), problem.cells(bool(average))
    number = pl.col("parent").cast(CELL) * means + cell % cells // (cells // means)
    curves = (
        ranked.cells.filter(has_both_classes)
        .with_columns(group=(cell // cells).cast(pl.UInt32))
        .join(sample.groups.select("group", "parent"), on="group")
        .select(cell, mean=number, prevalence=P / (P + N))
        .with_columns(count=pl.len().over("mean"))
    )
    precision = tp / (tp + fp)
    changes = ranked.map(
        lambda rises: rises.filter(has_both_classes, tp > tp0).select(
            cell, start=tpr0, change=precision - precision.shift(fill_value=0.0).over(cell)
        )
    )
    steps = (
        changes.join(curves, on="cell")
        .group_by("mean", "start")
        .agg(change=stable_sum(pl.col("change")) / pl.first("count"))
        .sort("mean", "start")
        .select(
            cell="mean",
            recall=pl.col("start").shift(-1, fill_value=1.0).over("mean"),
            precision=pl.col("change").cum_sum().over("mean").clip(0, 1),
        )
    )
    # Like any such curve, it ends where every row is called positive.
    ends = curves.group_by(cell="mean").agg(recall=1.0, precision=stable_sum(pl.col("prevalence")) / pl.len())
    return pl.concat([steps, ends]).sort("cell", maintain_order=True)


def _average_roc_curves(sample: Sample, curves: pl.LazyFrame) -> pl.LazyFrame:
    """Average the curves that share a value of `mean`: give the mean TPR and its `sd` wherever some curve turns.

    The area under the result is exactly the mean AUC. Reading each of k curves at the corners of all would take k²
    steps, so a few curves are pooled at a time, in rounds.
    """
    y, member = pl.col("tpr"), pl.col("member")
    pools = sample.source.hold(
        curves.group_by("mean", cell, x, maintain_order=True)
        .agg(below=y.min(), above=y.max())
        .with_columns(member=cell.rank("dense").over("mean") - 1, count=1.0, **dict.fromkeys(_SQUARES, 0.0))
        .drop("cell")
    )
    most_members = (
        (pools.select(member.max()).collect().item() or 0) + 1 if sample.source.eager else _AT_ONCE**_LAZY_ROUNDS
    )
    # Each round divides the number of members by `_AT_ONCE`, rounding up. The last round comes after the loop.
    while (most_members := -(-most_members // _AT_ONCE)) > 1:
        pools = sample.source.hold(_pooled(pools, member // _AT_ONCE))
    count = pl.col("count")
    deviations = {
        f"sd_{side}": pl.when(count > 1).then((pl.col(f"{side}_squares") / (count - 1)).sqrt()) for side in _SIDES
    }
    posts = sample.source.hold(_pooled(pools, member * 0)).with_columns(**deviations).rename({"mean": "cell"})
    feet = posts.filter(below < above).select(cell, x, tpr=below, sd="sd_below")
    return pl.concat([feet, posts.select(cell, x, tpr=above, sd="sd_above")]).sort("cell", "fpr", "tpr")


def _pooled(pools: pl.LazyFrame, into: pl.Expr) -> pl.LazyFrame:
    """Merge the `member`s of each `mean` that go `into` one pool.

    A pool of `count` curves has a row for each `fpr` at which one of the curves turns. The row has their mean height
    just `below` and just `above` that FPR. It also has the sums of squared deviations S of those two heights, and of
    the `climb` to the next row. At a share t of the way between two rows, the height has S = (1 - t) S₀ + t S₁ - t (1 -
    t) S_climb.
    """
    pools = pools.with_columns(into=into)
    corners = pools.select("mean", "into", x).unique().sort("mean", "into", x)
    corners = corners.with_columns(step=(x.shift(-1) - x).clip(0).fill_null(0.0))
    at = pools.select("mean", "into", "member").unique().join(corners, on=["mean", "into"]).sort("mean", "member", x)
    following = pl.col("fpr", "below", "below_squares").shift(-1).name.prefix("next_")
    segments = pools.drop("into").with_columns(following, start=x)
    read = at.join_asof(segments, on="fpr", by=["mean", "member"], check_sortedness=False)

    is_inside, width = x > pl.col("start"), pl.col("next_fpr") - pl.col("start")
    t, share = (x - pl.col("start")) / width, pl.when(x < 1).then(pl.col("step") / width).otherwise(0.0)
    climb, climb_squares = (pl.col("next_below") - above).fill_null(0.0), pl.col("climb_squares")
    squares = (1 - t) * pl.col("above_squares") + t * pl.col("next_below_squares") - t * (1 - t) * climb_squares
    read = read.with_columns(
        pl.when(is_inside).then(above + t * climb).otherwise(below).alias("below"),
        pl.when(is_inside).then(above + t * climb).otherwise(above).alias("above"),
        *(pl.when(is_inside).then(squares.clip(0)).otherwise(name).alias(name) for name in _SQUARES[:2]),
        climb=share * climb,
        climb_squares=share**2 * climb_squares,
    )

    # Chan, Golub and LeVeque's pooling. Distances from the first member keep equal curves exactly equal.
    pool, count, names = ["mean", "into", "fpr"], pl.col("count"), [*_SIDES, "climb"]
    gaps = {name: pl.col(name) - pl.col(name).first() for name in names}
    summed = read.group_by(pool).agg(
        count.sum(),
        pl.col(names).first(),
        *(stable_sum(count * gap).alias(f"{name}_gaps") for name, gap in gaps.items()),
        *(stable_sum(pl.col(f"{name}_squares") + count * gap**2) for name, gap in gaps.items()),
    )
    return summed.sort(pool).select(
        "mean",
        x,
        count,
        *(pl.col(side) + pl.col(f"{side}_gaps") / count for side in _SIDES),
        *((pl.col(f"{name}_squares") - pl.col(f"{name}_gaps") ** 2 / count).clip(0) for name in names),
        member="into",
    )
