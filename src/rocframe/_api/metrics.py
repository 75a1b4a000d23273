"""Metrics and confusion matrices."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.metrics import Metrics
from rocframe._api.frames import Frame, of_tables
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


@of_tables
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
    cluster: IntoColumn | None = None,
) -> Frame:
    """The area under the ROC curve, per group: `metrics` with the one metric "auc".

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        ties: How tied scores count: "diagonal" or "interleave" (half), "optimistic" or "pessimistic".
        average: The averages over classes: "macro" (the default), "weighted" or "micro".
        proxy: A column of cheaper labels on every row, where `truth` is null except on a random sample.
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
        folds: A column: compute per fold, then average. In a list, the last is the fold and the others are repeats.
        combine: Columns of parts, each with its rule: "mean", "weighted_mean", "random_effects", "rubin" or "readers".
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        ci: The interval: "auto", "delong", "delong_logit", "influence" or "bootstrap".
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does, but for weighted and micro averages.
        cluster: A column whose rows are not independent, such as a patient.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.auc("y", "s").select("predictor", "positive", "value", "n").rows()
    [('s', '1', 0.75, 4.0)]
    """
    return cast(Frame, evaluate(Metrics, metrics="auc", **locals()))


@of_tables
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
    cluster: IntoColumn | None = None,
) -> Frame:
    """Metrics of scores, probabilities, hard labels or numeric predictions: a row per value.

    What is undefined is null, with the reason in `note`. `ci` adds an interval, and `folds` adds `sd`.
    The bootstrap reads all rows into memory when the result is collected.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers. For multilabel, a pattern such as "y_{class}", or lists.
            It may be None for "selection_rate", "mean_score" and "answer_rate".
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        metrics: Names such as "auc", "f1" or "fbeta(2)". By default, those usual for the problem.
        prediction: Columns of hard labels, or of numbers for regression. For multilabel, as `truth`.
        threshold: The cut-off of a score, by default 0.5: a number, a rule such as "youden", a list, or those by score.
        choose_on: A condition: rules choose their cut-offs on these rows, and the others are scored.
        choose_by: With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.
        baselines: Reference predictors to add: "zero_r", "random" or "oracle".
        ties: How tied scores count in an area: "diagonal", "interleave", "optimistic" or "pessimistic".
        average: The averages over classes: "macro" (the default), "weighted" or "micro".
        proxy: A column of cheaper labels on every row, where `truth` is null except on a random sample.
        abstain: The predicted labels that mean no answer. None among them stands for a null.
        abstentions: Whether rows without an answer count as "wrong", or "exclude" them from that model's values.
        positive: The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.
        classes: The labels that truth may hold, in display order; or those by task.
        task: "classification", "multilabel" or "regression". It is needed only where the data allow two readings.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        folds: A column: compute per fold, then average. In a list, the last is the fold and the others are repeats.
        combine: Columns of parts, each with its rule: "mean", "weighted_mean", "random_effects", "rubin" or "readers".
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        ci: The interval: "auto", or "wilson", "exact", "delong", "delong_logit", "wald", "influence" or "bootstrap".
        level: The confidence level.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default, where class balance does not move the metric.
        cluster: A column whose rows are not independent, such as a patient.

    >>> df = pl.DataFrame({"y": [0, 0, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> df.roc.metrics("y", "p", metrics=["recall"], baselines=["zero_r"]).select("predictor", "value").rows()
    [('p', 1.0), ('zero_r', 0.0)]
    """
    return cast(Frame, evaluate(Metrics, **locals()))


@of_tables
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
    """The confusion matrix in long form, zero cells included. With `weight`, `count` sums the weights.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels. For multilabel, a pattern such as "y_{class}", or a column of lists.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        prediction: Columns of predicted labels. For multilabel, in the form of `truth`.
        threshold: The cut-off of a score, by default 0.5: a number, a rule such as "youden", a list, or those by score.
        choose_on: A condition: rules choose their cut-offs on these rows, and the others are scored.
        choose_by: With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.
        abstain: The predicted labels that mean no answer. None among them stands for a null.
        positive: The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.
        classes: The labels that truth may hold, in display order; or those by task.
        task: "classification" or "multilabel". It is needed only where the truth is one-hot.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, which `count` then sums.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: Leave it "ovr": the predicted class is the one with the top score in any case.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.

    >>> df = pl.DataFrame({"y": ["a", "a", "b"], "guess": ["a", "b", "b"]})
    >>> df.roc.confusion("y", prediction="guess").select("truth", "prediction", "count").rows()
    [('a', 'a', 1.0), ('a', 'b', 1.0), ('b', 'a', 0.0), ('b', 'b', 1.0)]
    """
    return cast(Frame, evaluate(Confusion, **locals()))
