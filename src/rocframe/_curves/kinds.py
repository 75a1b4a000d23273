"""The kinds of curve: for each, its formula, the options that suit it, and how it is drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from rocframe._curves import risks
from rocframe._curves.deciles import deciles
from rocframe._curves.interpolation import mean_curves, mean_precisions
from rocframe._curves.points import curve_points
from rocframe._curves.selection import COLLINEAR, FLAT, UPRIGHT, critical, hull, stretch_number, within
from rocframe._curves.shape import Shape
from rocframe._engine.blocks import N, P, changes, fp, fpr, key, tp, tpr
from rocframe._engine.contrasts import threshold
from rocframe._engine.ranking import ranked_by, ranking, ranking_in_runs
from rocframe._engine.sample import Sample
from rocframe._metrics.probabilities import BINS
from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.problem import Ties
from rocframe._problem.result import Drawing

THINNED_ERROR = 1e-4
"""How far, in FPR plus TPR, a curve that is drawn, or computed on partitions, may lie from the exact one."""

COUNTS = {"tp": tp, "fp": fp, "fn": P - tp, "tn": N - fp}
OPTIONS = ("points", "ties", "bins", "binning", "smooth", "folds", "average", "ci")
"""The keywords of `curves` that suit only some kinds."""

precision = (tp / (tp + fp)).fill_nan(None)


@dataclass(frozen=True, kw_only=True, eq=False)
class CurveKind(Entry):
    title: str
    drawing: Drawing
    columns: tuple[str, ...]
    table: Callable[[Sample, Shape], pl.LazyFrame]
    """Gives `cell` and the `columns`, in order."""
    options: tuple[str, ...] = ()
    """The keywords among `OPTIONS` that this kind takes."""
    mean: Callable[[Sample, Ties, str | None], pl.LazyFrame] | None = None
    """Gives `cell` and the two axes of a mean curve: over classes if given an average, and else over a sample's parts.
    """
    uses_top_class: bool = False
    """Whether a model has one curve for all its classes."""
    has_hull: bool = False
    needs_probabilities: bool = False
    in_stages: bool = False
    bins: int = BINS
    """The default number of bins."""
    band: str | None = None
    """The key under which interval methods list this kind's band."""
    smoothed: "CurveKind | None" = None
    """The kind that takes this one's place with `smooth=True`."""
    tabled: "CurveKind | None" = None
    """The kind that takes this one's place if `bins` is given. Its few rows also make a table for reading."""


CURVES = Catalog[CurveKind]("kind")


def _thinned(sample: Sample, shape: Shape) -> pl.LazyFrame:
    thin = partial(within, error=THINNED_ERROR)
    ranked = ranking_in_runs(sample, changes(stretch_number(THINNED_ERROR)))
    return sample.source.hold(curve_points(ranked, shape.ties, thin))


def _at_thresholds(sample: Sample, shape: Shape, axes: Mapping[str, pl.Expr], straight: pl.Expr) -> pl.LazyFrame:
    if sample.source.split or shape.thinned:
        points = sample.source.remember(("thinned", ranked_by(sample), shape.ties), partial(_thinned, sample, shape))
    else:
        points = curve_points(ranking(sample, every_block=True), shape.ties)
    if shape.points != "all":
        points = hull(points) if shape.points == "hull" else critical(points, straight)
    cut_off = threshold(key, sample.problem)
    if shape.ties != "diagonal":
        cut_off = pl.when(~pl.col("inner")).then(cut_off)
    return points.select("cell", threshold=cut_off, **axes, **COUNTS)


def threshold_curve(
    *, axes: Mapping[str, pl.Expr], drawing: Drawing, straight: pl.Expr | None = None, **facts: Any
) -> CurveKind:
    """Make a kind of curve with a point at each threshold, whose `axes` are formulas of `tp`, `fp`, `P` and `N`.

    `straight` is true at the points that `points="critical"` may drop.
    """
    return CurveKind(
        columns=("threshold", *axes, *COUNTS),
        table=partial(_at_thresholds, axes=axes, straight=pl.lit(False) if straight is None else straight),
        drawing=replace(drawing, axes_from_counts=axes),
        **facts,
    )


def _diagonal(curve: pl.DataFrame) -> tuple[float, float]:
    return 0.0, 1.0


def _prevalence(curve: pl.DataFrame) -> tuple[float, float]:
    return curve["precision"][-1], curve["precision"][-1]


_called = (tp + fp) / (P + N)

CURVES.add(
    threshold_curve(
        name="roc",
        title="ROC curves",
        axes={"fpr": fpr, "tpr": tpr},
        straight=COLLINEAR,
        options=("points", "ties", "folds", "average", "ci"),
        mean=mean_curves,
        band="roc",
        has_hull=True,
        drawing=Drawing(
            x="fpr",
            y="tpr",
            x_label="False positive rate",
            y_label="True positive rate",
            corners=("lower right", "upper left"),
            chance=_diagonal,
            legend={"auc": "AUC"},
            as_drawn="area",
            log_x=True,
        ),
    )
)
CURVES.add(
    threshold_curve(
        name="pr",
        title="Precision and recall",
        axes={"recall": tpr, "precision": precision},
        straight=FLAT,
        options=("points", "average"),
        mean=mean_precisions,
        drawing=Drawing(
            x="recall",
            y="precision",
            x_label="Recall",
            y_label="Precision",
            corners=("lower left", "upper right"),
            chance=_prevalence,
            legend={"average_precision": "AP"},
            as_drawn="area",
            steps=True,
        ),
    )
)
CURVES.add(
    threshold_curve(
        name="det",
        title="Detection error trade-off",
        axes={"fpr": fpr, "fnr": (P - tp) / P},
        straight=FLAT | UPRIGHT,
        options=("points", "ties"),
        drawing=Drawing(
            x="fpr",
            y="fnr",
            x_label="False positive rate (%)",
            y_label="False negative rate (%)",
            corners=("upper right", "lower left"),
            chance=lambda curve: (1.0, 0.0),
            legend={"eer": "EER"},
            as_drawn="crossing",
            probit=True,
        ),
    )
)
_GAIN = Drawing(
    x="fraction",
    y="gain",
    x_label="Share of rows selected",
    y_label="Share of positives found",
    corners=("lower right",),
    chance=_diagonal,
)
CURVES.add(
    threshold_curve(
        name="gain",
        title="Gain",
        axes={"fraction": _called, "gain": tpr, "lift": (tpr / _called).fill_nan(None)},
        straight=COLLINEAR,
        options=("points", "ties", "bins"),
        has_hull=True,
        drawing=_GAIN,
        tabled=CurveKind(
            name="gain",
            title="Gain",
            columns=("bin", "threshold", "count", "positives", "rate", "bin_lift", "fraction", "gain", "lift"),
            table=deciles,
            options=("bins",),
            drawing=replace(_GAIN, binned=True),
        ),
    )
)
_CALIBRATION = Drawing(
    x="predicted",
    y="observed",
    x_label="Predicted probability",
    y_label="Observed frequency",
    corners=("upper left", "lower right"),
    chance=_diagonal,
    legend={"calibration_intercept": "Intercept", "calibration_slope": "Slope"},
)
CURVES.add(
    CurveKind(
        name="calibration",
        title="Calibration",
        columns=("bin_lower", "bin_upper", "predicted", "observed", "count"),
        table=risks.calibration,
        options=("bins", "binning", "smooth", "ci"),
        needs_probabilities=True,
        band="bins",
        drawing=replace(_CALIBRATION, binned=True),
        smoothed=CurveKind(
            name="calibration",
            title="Calibration",
            columns=("predicted", "observed"),
            table=risks.smooth_calibration,
            options=("smooth", "ci"),
            needs_probabilities=True,
            in_stages=True,
            band="smooth",
            drawing=replace(
                _CALIBRATION,
                legend={**_CALIBRATION.legend, "ici": "ICI"},
                overlays=True,
                needs="both classes, not separated, and no probability of exactly 0 or 1",
            ),
        ),
    )
)
CURVES.add(
    CurveKind(
        name="reliability",
        title="Reliability of the top class",
        columns=("bin_lower", "bin_upper", "confidence", "accuracy", "count"),
        table=risks.reliability,
        options=("bins", "ci"),
        uses_top_class=True,
        needs_probabilities=True,
        band="bins",
        drawing=replace(
            _CALIBRATION,
            x="confidence",
            y="accuracy",
            x_label="Probability of the top class",
            y_label="Accuracy",
            legend={"ece": "ECE"},
            binned=True,
        ),
    )
)
CURVES.add(
    CurveKind(
        name="decision",
        title="Decision curves",
        columns=("threshold", "net_benefit", "treat_all"),
        table=risks.decision,
        options=("bins", "ci"),
        bins=100,
        band="decision",
        needs_probabilities=True,
        drawing=Drawing(
            x="threshold",
            y="net_benefit",
            x_label="Threshold probability",
            y_label="Net benefit",
            y_limits=None,
            corners=("upper right",),
            references={"Treat all": pl.col("treat_all"), "Treat none": pl.lit(0.0)},
        ),
    )
)
CURVES.add(
    CurveKind(
        name="distribution",
        title="Distribution of scores",
        columns=("truth", "bin_lower", "bin_upper", "count", "share"),
        table=risks.distribution,
        options=("bins",),
        bins=20,
        drawing=Drawing(
            x="bin_lower",
            y="share",
            x_label="Score",
            y_label="Share of the class",
            corners=("upper right", "upper left"),
            histogram=True,
        ),
    )
)
