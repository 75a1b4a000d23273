"""Tests of whether predictors differ."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.compare import Compare
from rocframe._api.frames import Frame, of_tables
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


@of_tables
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
    cluster: IntoColumn | None = None,
) -> Frame:
    """Tests of all pairs of predictors, or of each against `reference`, per group.

    Competing columns are paired by row. Models named by the column `between` are paired by `pair_on`, or
    else unpaired. `difference` is predictor minus reference. "auto" takes the test that suits the metric and the
    design. The tests of one group are the family that `adjust` allows for.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers. For multilabel, a pattern such as "y_{class}", or lists.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        method: The test: "auto", or "delong", "delong_joint", "influence", "bootstrap", "mcnemar" or "corrected_t".
        metric: The metric to compare, or a list. By default the AUC; for labels and McNemar's test, accuracy; or MAE.
        prediction: Columns of hard labels, or of numbers for regression. For multilabel, as `truth`.
        threshold: The cut-off for a metric of hard labels: a number, a rule such as "youden", or one of those by score.
        choose_on: A condition: rules choose their cut-offs on these rows, and the others are scored.
        choose_by: With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.
        reference: The model or baseline that each other one is compared with. By default, all pairs are.
        alternative: "two_sided", or that the difference is "greater" or "less" than under the null.
        margin: How far a one-sided null lies from 0. With "greater", it is a difference of -margin or less.
        between: The column that names the model, or the subgroups to compare.
        pair_on: The columns that match rows across the models of `between`.
        adjust: The adjustment of p-values: "holm", "bonferroni", "bh" or "none".
        test_fraction: For "corrected_t": the share of the data in each test fold. By default one over their number.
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
        folds: The column of folds, by which models are paired. In a list, the earlier columns are repeats.
        combine: Columns of parts and their rules, as in {"user": "mean"}. The parts' differences are combined.
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        level: The confidence level of the interval of each difference.
        resamples: The number of bootstrap draws.
        seed: The bootstrap's seed.
        stratify: Whether the bootstrap draws within classes. By default, where class balance does not move the metric.
        cluster: A column whose rows are not independent, such as a patient.

    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "a": [1, 3, 2, 4], "b": [1, 3, 2, 4]})
    >>> df.roc.compare("y", ["a", "b"]).select("difference", "p_value").rows()
    [(0.0, 1.0)]
    """
    return cast(Frame, evaluate(Compare, **locals()))
