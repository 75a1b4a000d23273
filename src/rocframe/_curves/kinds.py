"""The kinds of curve: their axes, and which options suit them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import polars as pl

from rocframe._core.blocks import N, P, divisor, fp, fpr, key, tp, tpr
from rocframe._core.contrasts import binarize, threshold
from rocframe._core.options import one_of, whole_number
from rocframe._core.problem import Problem, Ties, check_ties
from rocframe._core.sample import Sample
from rocframe._curves.heights import mean_curves
from rocframe._curves.points import curve_points
from rocframe._curves.selection import critical, hull, within
from rocframe._metrics.probabilities import BINS, probability_bin
from rocframe.errors import SpecError

CurveKind = Literal["roc", "pr", "det", "gain", "calibration"]
Points = Literal["all", "critical", "hull"]

PARTITIONED_ERROR = 1e-4
"""How far, in FPR plus TPR, a curve computed on partitions may lie from the exact one."""

COUNTS = {"tp": tp, "fp": fp, "fn": P - tp, "tn": N - fp}
precision = (tp / (tp + fp)).fill_nan(None)
_called = (tp + fp) / (P + N)
_AXES = {
    "roc": {"fpr": fpr, "tpr": tpr},
    "pr": {"recall": tpr, "precision": precision},
    "det": {"fpr": fpr, "fnr": (P - tp) / P},
    "gain": {"fraction": _called, "gain": tpr, "lift": (tpr / _called).fill_nan(None)},
}


@dataclass(frozen=True)
class Shape:
    """The checked options of a call to `curves`."""

    kind: CurveKind
    points: Points
    ties: Ties
    bins: int

    def columns(self, problem: Problem) -> list[str]:
        if self.kind == "calibration":
            return ["bin_lower", "bin_upper", "predicted", "observed", "count"]
        return ["fpr", "tpr", "sd"] if problem.folds else ["threshold", *_AXES[self.kind], *COUNTS]


def shape(problem: Problem, kind: CurveKind, points: Points, ties: Ties, bins: int | None) -> Shape:
    one_of("kind", kind, get_args(CurveKind))
    one_of("points", points, get_args(Points))
    check_ties(ties, problem)
    if problem.folds and kind != "roc":
        raise SpecError(f"only ROC curves are averaged over `folds`; pool the folds for {kind!r}", "folds")
    if points == "hull" and (problem.folds or kind not in ("roc", "gain")):
        raise SpecError("`points` 'hull' applies to ROC and gain curves, without `folds`", "points")
    if ties != "diagonal" and kind in ("pr", "calibration"):
        raise SpecError(f"`ties` does not apply to a {kind} curve", "ties")
    if kind != "calibration" and bins is not None:
        raise SpecError("`bins` applies only to a calibration curve", "bins")
    if kind == "calibration" and (points != "all" or any(problem.lower) or problem.multiclass == "ovo"):
        raise SpecError("a calibration curve takes no `points`, lower `direction` or `multiclass` 'ovo'", "kind")
    return Shape(kind, points, ties, BINS if bins is None else whole_number("bins", bins, 1, 10_000))


def curve_table(sample: Sample, wanted: Shape) -> pl.LazyFrame:
    """The curves by `cell`, in order."""
    if wanted.kind == "calibration":
        return _calibration(sample, wanted.bins)
    if sample.problem.folds:
        return mean_curves(sample, wanted.ties)
    if sample.source.split:
        points = curve_points(sample.ranking(), wanted.ties, partial(within, error=PARTITIONED_ERROR))
    else:
        points = curve_points(sample.ranking(), wanted.ties)
    if wanted.points != "all":
        points = hull(points) if wanted.points == "hull" else critical(points, wanted.kind)
    cut_off = threshold(key, sample.problem)
    if wanted.ties != "diagonal":
        cut_off = pl.when(~pl.col("inner")).then(cut_off)
    return points.select("cell", threshold=cut_off, **_AXES[wanted.kind], **COUNTS)


def _calibration(sample: Sample, bins: int) -> pl.LazyFrame:
    problem, score, weight, index = sample.problem, pl.col("score"), pl.col("weight"), pl.col("bin")

    def binned(rows: pl.LazyFrame) -> pl.LazyFrame:
        return binarize(rows, problem, keyed=False).with_columns(bin=probability_bin(score, bins))

    return sample.totals(binned, ["cell", "bin"], predicted=score, observed=pl.col("y").cast(pl.Float64)).select(
        "cell",
        pl.col("predicted", "observed") / weight,
        bin_lower=index / divisor(pl.lit(bins), index),
        bin_upper=(index + 1) / divisor(pl.lit(bins), index),
        count=weight,
    )
