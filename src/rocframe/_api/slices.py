"""Where a model is worse."""

from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.slices import Slices
from rocframe._api.frames import Frame, of_tables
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


@of_tables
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
    cluster: IntoColumn | None = None,
) -> Frame:
    """Test whether a metric is worse in each slice of the rows than in all others. The surest come first.

    A slice is a value of a column, or a bin of one that has many numbers or dates. `p_adjusted` allows for all the
    slices of a group. One that is too small is listed with its `n` alone.

    Args:
        data: A Polars, pandas or Arrow table, or a mapping from names to arrays. A LazyFrame gives a LazyFrame.
        truth: The column of true labels or numbers.
        score: A column, competing columns, or one for each class: a pattern such as "p_{class}", a mapping or lists.
        over: The columns to cut into slices.
        metric: The metric to look at. By default the AUC, or without a score accuracy or MAE.
        depth: The most columns that one slice combines.
        adjust: The adjustment of p-values: "holm", "bonferroni", "bh" or "none".
        prediction: Columns of predicted labels or numbers.
        threshold: For a metric of hard labels: a number or a rule such as "youden", or that by column.
        choose_on: A condition: rules choose their cut-offs on these rows, and the others are scored.
        choose_by: With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.
        abstain: The predicted labels that mean no answer. None among them stands for a null.
        abstentions: Whether rows without an answer count as "wrong", or "exclude" them from that model's values.
        positive: The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.
        classes: The labels that truth may hold, in display order; or those by task.
        task: "classification" or "regression". It is needed only where the data allow two readings.
        by: Columns whose groups are evaluated separately.
        tasks: Columns whose values are separate problems, such as data sets, each with its own classes.
        weight: A column of sampling weights, finite and not negative.
        frequency: A column of whole numbers: a row stands for that many identical observations.
        time: For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`.
        horizon: A time in the units of `time`, or a list. A `score` such as "risk_{horizon}" gives each its own column.
        censored: The label of `truth` that means follow-up ended without an event. By default 0 or false.
        direction: Whether "higher" or "lower" scores are more positive, or that by score column.
        multiclass: "ovr", each class against the rest; or "ovr_max", against its strongest rival.
        transform: For logits: "softmax" across a row's classes, "sigmoid" for each alone, or those by model.
        missing: "raise" on a null or NaN, "drop" its row for all predictors, or those by role.
        level: The confidence level.
        cluster: A column whose rows are not independent, such as a patient.

    >>> rows = range(400)
    >>> df = pl.DataFrame({"y": [i % 2 for i in rows], "site": ["ab"[i // 200] for i in rows]})
    >>> df = df.with_columns(s=pl.int_range(400) % 7 + 5 * pl.col("y") * (pl.col("site") == "a"))
    >>> df.roc.slices("y", "s", over="site").select("slice", pl.col("p_adjusted") < 0.05).rows()
    [('site=b', True), ('site=a', False)]
    """
    return cast(Frame, evaluate(Slices, **locals()))
