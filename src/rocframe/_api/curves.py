"""Curves, and operating points on them."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.calls import evaluate
from rocframe._analyses.curves import Curves
from rocframe._analyses.residuals import Residuals
from rocframe._analyses.thresholds import Thresholds
from rocframe._api.frames import Frame, refuse_bare_arrays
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


@refuse_bare_arrays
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
    cluster: Columns | None = None,
) -> Frame:
    """Compute the points of a curve for each group, model and class. `kind` picks the curve, by default ROC.

    A point calls positive the rows whose score is `>= threshold`, or `<= threshold` where `direction` is "lower". With
    `folds` or `combine`, the result is the mean ROC curve. With `average`, it is a ROC or precision-recall curve
    averaged over the classes. A band reads all rows into memory when the result is collected.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        kind: The curve: "roc", "pr", "det", "gain", "calibration", "reliability", "decision" or "distribution".
        points: "all" keeps every threshold, "critical" only the corners, and "hull" the upper convex hull of a ROC or
            gain curve.
        ties: The path through equal scores: "diagonal", "interleave", "optimistic" or "pessimistic".
        bins: The number of bins. The default is 10 for calibration and reliability, 20 for a distribution, and 100
            thresholds for a decision curve. For gain, 10 gives the decile table.
        binning: Calibration bins of "uniform" width, or of equal count by "quantile".
        smooth: Whether a calibration curve is a spline fit, and not bins.
        average: In place of a ROC or precision-recall curve for each class, "macro" gives the mean of those curves, and
            "micro" the curve of all classes pooled.
        positive: The positive label, or a mapping from task to label. It is inferred only for Boolean, 0/1 and -1/1
            truth.
        classes: The labels that the truth may hold, in display order, or a mapping from task to such labels.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        folds: The column of folds, for their mean ROC curve. In a list, the earlier columns are repeats.
        combine: A mapping from one column to "mean" or "readers", such as {"reader": "readers"}. The result is the mean
            ROC curve of that column's parts.
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), its strongest rival in the row ("ovr_max"), or
            each other class in turn ("ovo").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        ci: A pointwise band: "auto" or "bootstrap" for ROC and decision curves; "auto" or "wilson" for calibration and
            reliability bins; "auto", "wald" or "bootstrap" for smooth calibration.
        level: The confidence level of the band.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does for a ROC curve alone.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").select("threshold", "fpr", "tpr").rows()
    [(inf, 0.0, 0.0), (4.0, 0.0, 0.5), (3.0, 0.5, 0.5), (2.0, 0.5, 1.0), (1.0, 1.0, 1.0)]
    """
    return cast(Frame, evaluate(Curves, **locals()))


@refuse_bare_arrays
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
    cluster: Columns | None = None,
) -> Frame:
    """Find the best cut-off of each score by each rule, with the rates and counts at that cut-off.

    The result's `tied` counts the cut-offs that are equally good by the rule. The strictest of them is returned.
    `ci="bootstrap"` adds intervals for the cut-off and its rates, with the choice repeated in each draw.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        rules: One rule or a list: "youden", "eer", "f1", "cost(k)", "fpr(f)", "recall(r)", "precision(p)",
            "sensitivity(r)" or "specificity(s)", with a number in place of the letter.
        choose_on: A condition. Rules choose their cut-offs on the rows that meet it, and the other rows are scored.
        choose_by: With `choose_on`, the columns of `by` whose groups each get a cut-off. By default these are all the
            columns of `by` except dates.
        positive: The positive label, or a mapping from task to label. It is inferred only for Boolean, 0/1 and -1/1
            truth.
        classes: The labels that the truth may hold, in display order, or a mapping from task to such labels.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), its strongest rival in the row ("ovr_max"), or
            each other class in turn ("ovo").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        ci: "bootstrap" or "auto", for intervals of the cut-off and its rates.
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it draws from all rows together.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.thresholds("y", "s").select("rule", "threshold", "tied").rows()
    [('youden', 4.0, 2.0)]
    """
    return cast(Frame, evaluate(Thresholds, **locals()))


@refuse_bare_arrays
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
    """Compute the residuals of a regression, truth minus prediction, as points for a figure.

    A group of more than 2,000 rows is binned, and each point is then the mean of `count` rows.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true numbers.
        prediction: Columns of predicted numbers.
        by: Columns whose groups are evaluated separately.
        tasks: Further group columns, such as data sets.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.

    >>> df = pl.DataFrame({"y": [1.0, 2.0], "fit": [1.5, 2.0]})
    >>> df.roc.residuals("y", prediction="fit")["residual"].to_list()
    [-0.5, 0.0]
    """
    return cast(Frame, evaluate(Residuals, **locals()))
