"""The public function `slices`, which finds the subsets of rows in which a model is worse."""

from typing import cast

from rocframe._analyses.calls import evaluate
from rocframe._analyses.slices import Slices
from rocframe._api.frames import Frame, refuse_bare_arrays
from rocframe._metrics.labelling import Threshold
from rocframe._problem.columns import IntoColumn
from rocframe._problem.keywords import LEVEL
from rocframe._problem.kinds import Strategy, TaskName
from rocframe._problem.labels import Label
from rocframe._problem.problem import (
    Abstain,
    Abstentions,
    Classes,
    Columns,
    Directions,
    Horizons,
    Missing,
    Positive,
    Score,
    Transforms,
)


@refuse_bare_arrays
def slices(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    over: Columns,
    metric: str | None = None,
    depth: int = 1,
    adjust: str = "holm",
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    choose_by: Columns | None = None,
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
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    transform: Transforms | None = None,
    missing: Missing = "raise",
    level: float = LEVEL,
    cluster: Columns | None = None,
) -> Frame:
    """Test whether a metric is worse in each slice of the rows than in all the other rows.

    A slice is one value of a column, or one bin of a column with many numbers or dates. The slices with the strongest
    evidence come first. `p_adjusted` allows for all the slices of a group. A slice that is too small to test is listed
    with only its `n`.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers.
        score: A model's column of scores, or a list of competing columns. For a score per class, give a pattern such as
            "p_{class}", a mapping from label to column, or a column of lists.
        over: The columns to cut into slices.
        metric: The metric to look at. The default is the AUC for scores, accuracy for hard labels, and MAE for
            regression.
        depth: The most columns that one slice combines.
        adjust: The adjustment of p-values: "holm", "bonferroni", "bh" or "none".
        prediction: Columns of predicted labels or numbers.
        threshold: The cut-off for a metric of hard labels, by default 0.5. It is a number, a rule such as "youden", or
            a mapping from score column to either.
        choose_on: A condition. Rules choose their cut-offs on the rows that meet it, and the other rows are scored.
        choose_by: With `choose_on`, the columns of `by` whose groups each get a cut-off. By default these are all the
            columns of `by` except dates.
        abstain: The predicted labels that mean no answer. Include None if a null means no answer.
        abstentions: "wrong" counts a row without an answer as an error. "exclude" leaves it out for that model.
        positive: The positive label, or a mapping from task to label. It is inferred only for Boolean, 0/1 and -1/1
            truth.
        classes: The labels that the truth may hold, in display order, or a mapping from task to such labels.
        task: "classification" or "regression". It is needed only where the data allow two readings.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or a mapping from score column to either.
        multiclass: What each class is set against: all the rest ("ovr"), or its strongest rival in the row ("ovr_max").
        transform: How logits become probabilities: "softmax" across a row's classes, or "sigmoid" for each score alone.
            A mapping from model to transform changes only the models that it names.
        missing: What a null or NaN does: "raise" an error, "drop" the row for all models, or "drop_each" to drop it
            only for the model that lacks a value. A mapping such as {"truth": "drop"} gives a rule for each role.
        level: The confidence level.
        cluster: A column, such as a patient's ID, whose equal values mark rows that are not independent.
            In a list, the columns together name the cluster.

    >>> rows = range(400)
    >>> df = pl.DataFrame({"y": [i % 2 for i in rows], "site": ["ab"[i // 200] for i in rows]})
    >>> df = df.with_columns(s=pl.int_range(400) % 7 + 5 * pl.col("y") * (pl.col("site") == "a"))
    >>> df.roc.slices("y", "s", over="site").select("slice", pl.col("p_adjusted") < 0.05).rows()
    [('site=b', True), ('site=a', False)]
    """
    return cast(Frame, evaluate(Slices, **locals()))
