"""Tests of whether predictors differ."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.calls import evaluate
from rocframe._analyses.compare import Compare
from rocframe._api.frames import Frame, refuse_bare_arrays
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
    Transforms,
)


@refuse_bare_arrays
def compare(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    method: str = "auto",
    metric: str | Sequence[str] | None = None,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    choose_by: Columns | None = None,
    reference: Label | None = None,
    alternative: str = "two_sided",
    margin: float = 0.0,
    between: IntoColumn | None = None,
    pair_on: Columns | None = None,
    adjust: str = "holm",
    test_fraction: float | None = None,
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
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: Columns | None = None,
) -> Frame:
    """Test whether models differ in a metric, within each group.

    All pairs of models are tested, or each model against `reference`. Competing columns are paired by row. Models named
    by the column `between` are paired by `pair_on`, and are unpaired without it. The result's `difference` is the
    predictor's value minus the reference's. `adjust` treats the tests of one group as a family.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers. For multilabel, a pattern such as "y_{class}", or a column of
            lists.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        method: The test: "delong", "delong_joint", "influence", "bootstrap", "mcnemar" or "corrected_t". "auto" takes
            the test that suits the metric and the design.
        metric: The metric to compare, or a list. The default is the AUC for scores, accuracy for hard labels and for
            McNemar's test, and MAE for regression.
        prediction: Columns of hard labels, or of numbers for regression. For multilabel, it has the form of `truth`.
        threshold: The cut-off for a metric of hard labels, by default 0.5. It is a number, a rule such as "youden", or
            a mapping from score column to either.
        choose_on: A condition. Rules choose their cut-offs on the rows that meet it, and the other rows are scored.
        choose_by: With `choose_on`, the columns of `by` whose groups each get a cut-off. By default these are all the
            columns of `by` except dates.
        reference: The model or baseline that each other one is compared with. By default, all pairs are.
        alternative: "two_sided", or that the difference is "greater" or "less" than under the null.
        margin: How far a one-sided null lies from 0. With "greater", the null is a difference of -margin or less.
        between: The column that names the model, or the subgroups to compare.
        pair_on: The columns that match rows across the models of `between`.
        adjust: The adjustment of p-values: "holm", "bonferroni", "bh" or "none".
        test_fraction: For "corrected_t": the share of the data in each test fold. By default it is 1/k for k folds.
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
        folds: The column of folds, by which models are paired. In a list, the earlier columns are repeats.
        combine: Columns of parts and their rules, as in {"user": "mean"}. The parts' differences are combined.
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), its strongest rival in the row ("ovr_max"), or
            each other class in turn ("ovo").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        level: The confidence level of the interval of each difference.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default it does for metrics that do not depend on the
            class sizes.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "a": [1, 3, 2, 4], "b": [1, 3, 2, 4]})
    >>> df.roc.compare("y", ["a", "b"]).select("difference", "p_value").rows()
    [(0.0, 1.0)]
    """
    return cast(Frame, evaluate(Compare, **locals()))
