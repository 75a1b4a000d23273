"""Curves, and operating points on them."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.curves import Curves
from rocframe._analyses.residuals import Residuals
from rocframe._analyses.thresholds import Thresholds
from rocframe._api.frames import Frame
from rocframe._api.parameters import documented
from rocframe._core.columns import IntoColumn
from rocframe._core.keywords import LEVEL, RESAMPLES, SEED
from rocframe._core.problem import Classes, Columns, Directions, Missing, Positive, Score, Ties
from rocframe._core.tasks import Strategy
from rocframe._curves.shape import Binning, Points
from rocframe._metrics.averages import Average


@documented
def curves(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    kind: str = "roc",
    points: Points = "all",
    ties: Ties = "diagonal",
    bins: int | None = None,
    binning: Binning = "uniform",
    smooth: bool = False,
    average: Average | Sequence[Average] | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    folds: Columns | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
    ci: str | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: IntoColumn | None = None,
) -> Frame:
    """ROC, precision-recall, DET, gain, calibration or decision curves, or the scores' distribution, per group.

    A point calls positive the rows whose score is `>= threshold` (`<=` where `direction` is lower).
    With `folds` or `average` the result is the mean ROC curve.
    `ci="auto"` adds a band to a ROC or calibration curve, and reads
    all rows into memory when the result is collected.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").select("threshold", "fpr", "tpr").rows()
    [(inf, 0.0, 0.0), (4.0, 0.0, 0.5), (3.0, 0.5, 0.5), (2.0, 0.5, 1.0), (1.0, 1.0, 1.0)]
    """
    return cast(Frame, evaluate(Curves, **locals()))


@documented
def thresholds(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    rules: str | Sequence[str] = ("youden",),
    choose_on: IntoColumn | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
    ci: str | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: IntoColumn | None = None,
) -> Frame:
    """The best cut-off by each rule, such as youden, f1, cost(k), sensitivity(r) or specificity(s).

    `tied` counts the cut-offs that are equally good by the rule. The strictest of them is returned.
    `ci="bootstrap"` adds intervals for the cut-off and its rates, with the choice repeated in each draw.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.thresholds("y", "s").select("rule", "threshold", "tied").rows()
    [('youden', 4.0, 2.0)]
    """
    return cast(Frame, evaluate(Thresholds, **locals()))


@documented
def residuals(
    data: Frame,
    truth: IntoColumn,
    *,
    prediction: Columns,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    missing: Missing = "raise",
) -> Frame:
    """The points of a regression's figure; `residual` is truth minus prediction.

    A group of more than 2,000 rows is binned, and each point is then the mean of `count` rows.

    >>> df = pl.DataFrame({"y": [1.0, 2.0], "fit": [1.5, 2.0]})
    >>> df.roc.residuals("y", prediction="fit")["residual"].to_list()
    [-0.5, 0.0]
    """
    return cast(Frame, evaluate(Residuals, **locals()))
