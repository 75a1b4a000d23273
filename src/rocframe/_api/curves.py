"""Curves, and operating points on them."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.curves import Curves
from rocframe._analyses.residuals import Residuals
from rocframe._analyses.thresholds import Thresholds
from rocframe._api.frames import Frame, of_tables
from rocframe._curves.shape import Binning, Points
from rocframe._metrics.averages import Average
from rocframe._problem.columns import IntoColumn
from rocframe._problem.keywords import LEVEL, RESAMPLES, SEED
from rocframe._problem.kinds import Strategy, TaskName
from rocframe._problem.labels import Label
from rocframe._problem.problem import (
    Classes,
    Columns,
    Combine,
    Directions,
    Horizons,
    Missing,
    Positive,
    Score,
    Ties,
    Transforms,
)


@of_tables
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
    task: TaskName | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    time: IntoColumn | None = None,
    horizon: Horizons | None = None,
    censored: Label | None = None,
    folds: Columns | None = None,
    combine: Combine | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    transform: Transforms | None = None,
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
    A band reads all rows into memory when the result is collected.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        kind: The curve: "roc", "pr", "det", "gain", "calibration", "decision" or "distribution".
        points: "all", the "critical" corners, or the convex "hull".
        ties: The path through equal scores: "diagonal", "interleave", "optimistic" or "pessimistic".
        bins: The number of bins. By default 10 for calibration, 20 for a distribution, and 100 decision thresholds. For
            gain, 10 gives the decile table.
        binning: Calibration bins of "uniform" width, or of equal count by "quantile".
        smooth: Whether a calibration curve is a spline fit, and not bins.
        average: "macro" or "micro": the ROC curve averaged over classes, in place of each class's own.
        positive: The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.
        classes: The labels that truth may hold, in display order; or those by task.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        folds: The column of folds, for their mean ROC curve. In a list, the earlier columns are repeats.
        combine: A column and "mean" or "readers", as in {"reader": "readers"}: the mean ROC curve of its parts.
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        ci: A pointwise band: "auto" or "bootstrap" for ROC; "auto", "wilson", "wald" or "bootstrap" for calibration.
        level: The confidence level of the band.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does for a ROC curve alone.
        cluster: A column whose rows are not independent, such as a patient.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").select("threshold", "fpr", "tpr").rows()
    [(inf, 0.0, 0.0), (4.0, 0.0, 0.5), (3.0, 0.5, 0.5), (2.0, 0.5, 1.0), (1.0, 1.0, 1.0)]
    """
    return cast(Frame, evaluate(Curves, **locals()))


@of_tables
def thresholds(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    rules: str | Sequence[str] = ("youden",),
    choose_on: IntoColumn | None = None,
    choose_by: Columns | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    task: TaskName | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    time: IntoColumn | None = None,
    horizon: Horizons | None = None,
    censored: Label | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    transform: Transforms | None = None,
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

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        rules: The rules that choose cut-offs.
        choose_on: A condition: rules choose their cut-offs on these rows, and the others are scored.
        choose_by: With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.
        positive: The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.
        classes: The labels that truth may hold, in display order; or those by task.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        ci: "bootstrap" or "auto", for intervals of the cut-off and its rates.
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it draws from all rows together.
        cluster: A column whose rows are not independent, such as a patient.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.thresholds("y", "s").select("rule", "threshold", "tied").rows()
    [('youden', 4.0, 2.0)]
    """
    return cast(Frame, evaluate(Thresholds, **locals()))


@of_tables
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

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true numbers.
        prediction: Columns of predicted numbers.
        by: Columns whose groups are evaluated separately.
        tasks: Further group columns, such as data sets.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.

    >>> df = pl.DataFrame({"y": [1.0, 2.0], "fit": [1.5, 2.0]})
    >>> df.roc.residuals("y", prediction="fit")["residual"].to_list()
    [-0.5, 0.0]
    """
    return cast(Frame, evaluate(Residuals, **locals()))
