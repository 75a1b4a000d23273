"""Metrics and confusion matrices."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.calls import evaluate
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.metrics import Metrics
from rocframe._api.frames import Frame, refuse_bare_arrays
from rocframe._metrics.averages import Average
from rocframe._metrics.labelling import Threshold
from rocframe._problem.columns import IntoColumn
from rocframe._problem.keywords import LEVEL, RESAMPLES, SEED
from rocframe._problem.kinds import Strategy, TaskName
from rocframe._problem.labels import Label
from rocframe._problem.problem import (
    Abstain,
    Abstentions,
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
def auc(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    proxy: IntoColumn | None = None,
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
    """Compute the area under the ROC curve for each group, model and class.

    This is the same as `metrics` with `metrics="auc"`.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        ties: How tied scores count: "diagonal" or "interleave" (half), "optimistic" or "pessimistic".
        average: The averages over classes: "macro" (the default), "weighted" or "micro".
        proxy: A column of cheaper labels on every row, where `truth` is null except on a random sample.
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
        folds: The column of cross-validation folds. Values are computed in each fold and then averaged. In a list, the
            last column is the fold and the others number the repeats.
        combine: A mapping from a column to a rule, such as {"centre": "random_effects"}. Values are computed in each
            part of that column, and combined by "mean", "weighted_mean", "random_effects", "rubin" or "readers".
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), its strongest rival in the row ("ovr_max"), or
            each other class in turn ("ovo").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        ci: The interval: "auto", "delong", "delong_logit", "influence" or "bootstrap".
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does, except for weighted and micro
            averages.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.auc("y", "s").select("predictor", "positive", "value", "n").rows()
    [('s', '1', 0.75, 4.0)]
    """
    return cast(Frame, evaluate(Metrics, metrics="auc", **locals()))


@refuse_bare_arrays
def metrics(
    data: Frame,
    truth: IntoColumn | None = None,
    score: Score | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    choose_by: Columns | None = None,
    baselines: str | Sequence[str] | None = None,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    proxy: IntoColumn | None = None,
    abstain: Abstain | None = None,
    abstentions: Abstentions = "wrong",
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
    """Compute metrics of scores, probabilities, hard labels or numeric predictions, with one row for each value.

    An undefined value is null, with the reason in `note`. `ci` adds an interval, and `folds` adds the column `sd`. The
    bootstrap reads all rows into memory when the result is collected.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers. For multilabel, a pattern such as "y_{class}", or a column of
            lists.
            It may be None for "selection_rate", "mean_score" and "answer_rate".
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        metrics: Names such as "auc", "f1" or "fbeta(2)". By default, the usual metrics for the task.
        prediction: Columns of hard labels, or of numbers for regression. For multilabel, it has the form of `truth`.
        threshold: The cut-off that turns a score into labels, by default 0.5. It is a number, a rule such as "youden",
            a list of those, or a mapping from score column to any of those.
        choose_on: A condition. Rules choose their cut-offs on the rows that meet it, and the other rows are scored.
        choose_by: With `choose_on`, the columns of `by` whose groups each get a cut-off. By default these are all the
            columns of `by` except dates.
        baselines: Reference predictors to add: "zero_r", "random" or "oracle".
        ties: How tied scores count in an area: "diagonal", "interleave", "optimistic" or "pessimistic".
        average: The averages over classes: "macro" (the default), "weighted" or "micro".
        proxy: A column of cheaper labels on every row, where `truth` is null except on a random sample.
        abstain: The predicted labels that mean no answer. Include None if a null means no answer.
        abstentions: "wrong" counts a row without an answer as an error. "exclude" leaves it out for that model.
        positive: The positive label, or a mapping from task to label. It is inferred only for Boolean, 0/1 and -1/1
            truth.
        classes: The labels that the truth may hold, in display order, or a mapping from task to such labels.
        task: "classification", "multilabel" or "regression". It is needed only where the data allow two readings.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        folds: The column of cross-validation folds. Values are computed in each fold and then averaged. In a list, the
            last column is the fold and the others number the repeats.
        combine: A mapping from a column to a rule, such as {"centre": "random_effects"}. Values are computed in each
            part of that column, and combined by "mean", "weighted_mean", "random_effects", "rubin" or "readers".
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), its strongest rival in the row ("ovr_max"), or
            each other class in turn ("ovo").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        ci: The interval: "auto", or "wilson", "exact", "delong", "delong_logit", "wald", "influence" or "bootstrap".
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does for metrics that do not depend on the
            class sizes.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> df = pl.DataFrame({"y": [0, 0, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> df.roc.metrics("y", "p", metrics=["recall"], baselines=["zero_r"]).select("predictor", "value").rows()
    [('p', 1.0), ('zero_r', 0.0)]
    """
    return cast(Frame, evaluate(Metrics, **locals()))


@refuse_bare_arrays
def confusion(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    choose_by: Columns | None = None,
    abstain: Abstain | None = None,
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
) -> Frame:
    """Count the confusion matrix of each group and model, with one row for each cell, including cells of 0.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        prediction: Columns of predicted labels. For multilabel, in the form of `truth`.
        threshold: The cut-off that turns a score into labels, by default 0.5. It is a number, a rule such as "youden",
            a list of those, or a mapping from score column to any of those.
        choose_on: A condition. Rules choose their cut-offs on the rows that meet it, and the other rows are scored.
        choose_by: With `choose_on`, the columns of `by` whose groups each get a cut-off. By default these are all the
            columns of `by` except dates.
        abstain: The predicted labels that mean no answer. Include None if a null means no answer.
        positive: The positive label, or a mapping from task to label. It is inferred only for Boolean, 0/1 and -1/1
            truth.
        classes: The labels that the truth may hold, in display order, or a mapping from task to such labels.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, which `count` then sums.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: This does not change the matrix, since the predicted class is always the one with the top score.
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.

    >>> df = pl.DataFrame({"y": ["a", "a", "b"], "guess": ["a", "b", "b"]})
    >>> df.roc.confusion("y", prediction="guess").select("truth", "prediction", "count").rows()
    [('a', 'a', 1.0), ('a', 'b', 1.0), ('b', 'a', 0.0), ('b', 'b', 1.0)]
    """
    return cast(Frame, evaluate(Confusion, **locals()))
