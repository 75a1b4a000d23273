"""Metrics by name. Each is entered beside its formula, in the module for its kind of input."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from math import inf

import polars as pl

from rocframe._metrics import calibration, concordance, labels, probabilities, regression, scores, unlabelled  # noqa: F401
from rocframe._metrics.metric import METRICS, ChosenMetric, Metric
from rocframe._metrics.rowwise import Means
from rocframe._normalise.task_rule import is_regression_by_type
from rocframe._problem.keywords import Keywords
from rocframe._problem.options import distinct, several
from rocframe._problem.result import Better
from rocframe.errors import DataError, SpecError

__all__ = ["METRICS", "choose_metric", "choose_metrics", "known_metrics", "named_or_usual", "usual_metrics"]


def choose_metric(text: str, key: str = "metrics") -> ChosenMetric:
    return ChosenMetric(*METRICS.parse(key, text))


def choose_metrics(texts: str | Sequence[str], key: str = "metrics") -> tuple[ChosenMetric, ...]:
    chosen = tuple(choose_metric(text, key) for text in several(texts))
    if not chosen:
        raise SpecError(f"`{key}` is empty", key)
    distinct(key, [metric.text for metric in chosen])
    if len({metric.entry.input == "regression" for metric in chosen}) > 1:
        raise SpecError(f"`{key}` mixes regression and classification", key)
    return chosen


def known_metrics(texts: Iterable[object]) -> Iterator[ChosenMetric]:
    """Yield the named metrics that the catalog has, and skip other names, which a user's table may hold."""
    for text in texts:
        with suppress(SpecError):
            yield choose_metric(str(text))


def usual_metrics(*, is_regression: bool, has_scores: bool, hard_labels: bool) -> list[str]:
    """Name the metrics that are computed when the user names none."""
    if is_regression:
        return ["mae", "rmse", "r2"]
    label_metrics = ["accuracy", "macro_accuracy", "precision", "recall", "f1", "mcc"] if hard_labels else []
    return ["auc", "average_precision", *label_metrics] if has_scores or not hard_labels else label_metrics


def _given(keywords: Keywords, key: str) -> ChosenMetric:
    """Make a metric of the column `value`. If it is named like a known metric, it is better in the same direction."""
    name = keywords.peek("value")
    if several(keywords.take(key)) not in ([], [name]):
        raise SpecError(f"with `value`, the one metric is its column {name!r}", key)
    better = keywords.take("better") or next((known.entry.better for known in known_metrics([name.lower()])), None)
    return ChosenMetric(name, _given_entry(name, better), ())


def refuse_negated(name: str, values: pl.Series) -> None:
    """Refuse values below the range of the metric whose `name` has decided which way is better."""
    for metric in known_metrics([name.lower()]):
        if (values < metric.entry.bounds[0]).any():
            fault = f"{name} is never {values.min()!s}, so the column may be negated, as scikit-learn's scorers are"
            raise DataError(f"{fault}; set `better`", "better")


@cache
def _given_entry(name: str, better: Better) -> Metric:
    return Metric(
        name=name,
        formula=lambda: Means((regression.y,)),
        input="regression",
        title=name.replace("{", "{{").replace("}", "}}"),
        better=better,
        bounds=(-inf, inf),
        per_class=False,
        undefined="the run failed",
    )


def named_or_usual(schema: pl.Schema, keywords: Keywords, key: str) -> tuple[ChosenMetric, ...]:
    """Take the metrics that the keyword `key` names.

    If it names none, `metrics` gets all the usual metrics of the task, and `metric` gets the first of them.
    """
    if keywords.has("value"):
        return (_given(keywords, key),)
    if (names := keywords.take(key)) is None:
        usual = usual_metrics(
            is_regression=is_regression_by_type(schema, keywords),
            has_scores=keywords.has("score"),
            hard_labels=keywords.has("prediction") or keywords.has("threshold"),
        )
        names = usual if key == "metrics" else usual[0]
    return choose_metrics(names, key)
