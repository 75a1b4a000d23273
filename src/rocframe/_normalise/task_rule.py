"""The one rule for the kind of task.

`task` says it, or `metrics`, `score`, `positive` or `classes` tell it. With only `prediction`, the values decide:

| The truth and the predictions are                          | The task is                   |
|------------------------------------------------------------|-------------------------------|
| Words, or at most two values                               | classification                |
| Whole numbers, of at most 20 values in one of the two      | classification                |
| Whole numbers, of more than 20 values in both              | an error that names `task`    |
| Two classes, and predictions that are probabilities        | an error that names `score`   |
| Any other numbers                                          | regression                    |

A lazy frame shows no values, so its types pick the task, and its check raises if the values disagree.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import get_args

import polars as pl

from rocframe._engine.source import Source
from rocframe._problem.columns import CLASS, Finder, is_packed
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import TaskName
from rocframe._problem.labels import NO_PREDICTION
from rocframe._problem.options import listing, one_of, several
from rocframe._problem.spelling import MISSING, as_numbers, tidied
from rocframe.errors import DataError, SpecError

MOST_WHOLE_CLASSES = 20
_SETTLE = "set `task` to 'classification' or 'regression'"


def has_several_columns(truth: object, schema: pl.Schema) -> bool:
    """Tell whether the truth is a pattern or a column of lists, with a value for each label."""
    return isinstance(truth, str) and (is_packed(schema[truth]) if truth in schema else CLASS in truth)


def kind_of_task(schema: pl.Schema, keywords: Keywords, regression: bool) -> TaskName:
    """Decide the kind of task. `regression` says whether the call or its metrics are for regression."""
    if (stated := keywords.take("task")) is not None:
        one_of("task", stated, get_args(TaskName))
    if stated and regression != (stated == "regression"):
        raise SpecError(f"`task` is {stated}, but this is for {'regression' if regression else 'classes'}", "task")
    if regression:
        return "regression"
    if has_several_columns(keywords.peek("truth"), schema):
        # A softmax makes the classes exclude each other.
        transform = keywords.peek("transform")
        transforms = transform.values() if isinstance(transform, Mapping) else [transform]
        return stated or ("classification" if "softmax" in transforms else "multilabel")
    if stated == "multilabel":
        raise SpecError("multilabel `truth` is a pattern such as y_{class}, or a column of lists", "task")
    return "classification"


def is_open(schema: pl.Schema, keywords: Keywords) -> bool:
    """Tell whether the keywords leave the task open, so that only the values can tell classes from regression."""
    told = any(map(keywords.has, ("task", "metrics", "metric", "score", "positive", "classes", "abstain")))
    return not told and keywords.has("prediction") and not has_several_columns(keywords.peek("truth"), schema)


def is_regression_by_type(schema: pl.Schema, keywords: Keywords) -> bool:
    if not is_open(schema, keywords):
        return bool(keywords.peek("task") == "regression")
    types = [Finder(schema).any(key, c).dtype for key in ("truth", "prediction") for c in several(keywords.peek(key))]
    return all(dtype.is_numeric() for dtype in types) and not all(dtype.is_integer() for dtype in types)


def task_of_floats(source: Source, keywords: Keywords) -> TaskName | None:
    """Decide the task from an eager frame's values, if its types suggest regression.

    Other types mean classes, which the audit confirms later, and give None here.
    """
    if not (is_open(source.schema, keywords) and is_regression_by_type(source.schema, keywords)):
        return None
    columns = [
        Finder(source.schema).any(key, c) for key in ("truth", "prediction") for c in several(keywords.peek(key))
    ]
    return task_of_rows(source.collect(source.frame.select(c.expr.alias(str(i)) for i, c in enumerate(columns))))


def task_of_rows(parts: Iterable[pl.DataFrame]) -> TaskName:
    """Decide the task from all rows. Each part has the truth and then the predictions, as numbers or as text."""
    truth, predictions = set[str](), set[str]()
    for rows in parts:
        for i, column in enumerate(rows):
            (predictions if i else truth).update(_few_texts(column))
    return task_of_values(truth, predictions)


def task_of_values(truth: Collection[str], predictions: Collection[str]) -> TaskName:
    """Decide the task from distinct values, by the table in this module's docstring."""
    true, predicted = _numbers(truth), _numbers(set(predictions) - {NO_PREDICTION})
    both = pl.concat([true, predicted])
    if both.has_nulls() or both.n_unique() <= 2:
        return "classification"
    if (both % 1 == 0).all():
        if min(true.n_unique(), predicted.n_unique()) > MOST_WHOLE_CLASSES:
            found = f"`truth` and `prediction` hold whole numbers of more than {MOST_WHOLE_CLASSES} values"
            raise DataError(f"{found}, which may be classes or amounts; {_SETTLE}", "task")
        return "classification"
    if predicted.is_between(0, 1).all() or set(true) <= {-1, 0, 1}:
        refuse_scores_as_predictions(truth, predictions)
    return "regression"


def confirm(guessed: TaskName, truth: Collection[str], predictions: Collection[str]) -> None:
    """Check a task that the columns' types picked."""
    if task_of_values(truth, predictions) == "classification" and guessed == "regression":
        found = f"`truth` and `prediction` are floats, but their values ({listing(sorted({*truth, *predictions}), 5)})"
        raise DataError(f"{found} look like classes, which a lazy frame cannot know beforehand; {_SETTLE}", "task")


def refuse_scores_as_predictions(truth: Collection[str], predictions: Collection[str]) -> None:
    strangers = _numbers(set(predictions) - set(truth))
    fractions = strangers.filter((strangers % 1 != 0) & ~strangers.is_in(_numbers(truth).implode()))
    if len(truth) <= 2 and len(fractions):
        found = f"`truth` has two classes, but `prediction` holds fractions such as {fractions[0]:g}"
        raise DataError(
            f"{found}; give probabilities as `score`, or for their errors set `task` to 'regression'", "score"
        )


def witnesses(numbers: pl.Expr) -> pl.Expr:
    """Pick a few of the numbers, as text, from which `task_of_values` decides as it would from all of them."""
    finite = numbers.cast(pl.Float64).filter(numbers.cast(pl.Float64).is_finite())
    low, high, whole = finite.min(), finite.max(), finite % 1 == 0
    inner = finite.filter(finite.is_between(low, high, closed="none"))
    few = [low, high, inner.head(1), finite.filter(~whole).head(1), finite.filter(whole).unique()]
    return pl.concat(few).drop_nulls().head(MOST_WHOLE_CLASSES + 5).add(0.0).unique().cast(pl.String)


def _few_texts(values: pl.Series) -> list[str]:
    if values.dtype.is_nested():
        return [str(values.dtype)]
    if not values.dtype.is_numeric():
        texts = tidied(values.unique())
        texts = texts.filter(~texts.str.to_lowercase().is_in(MISSING))
        if (values := as_numbers(texts)).has_nulls():
            return texts.filter(values.is_null()).sort().head(2).to_list()
    return values.to_frame("number").select(witnesses(pl.col("number"))).to_series().to_list()


def _numbers(texts: Collection[str]) -> pl.Series:
    return as_numbers(pl.Series(sorted(texts), dtype=pl.String))
