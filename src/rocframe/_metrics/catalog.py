"""Metrics by name. Each is entered beside its formula, in the module for its kind of input."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from rocframe._metrics import calibration, labels, probabilities, regression, scores  # noqa: F401
from rocframe._metrics.metric import METRICS, ChosenMetric
from rocframe._problem.options import distinct, several
from rocframe.errors import SpecError

__all__ = ["METRICS", "choose_metric", "choose_metrics", "facts_of", "known_metrics", "stated_regression"]


def choose_metric(text: str, key: str = "metrics") -> ChosenMetric:
    return ChosenMetric(*METRICS.parse(key, text))


def choose_metrics(texts: str | Sequence[str]) -> tuple[ChosenMetric, ...]:
    chosen = tuple(choose_metric(text) for text in several(texts))
    if not chosen:
        raise SpecError("`metrics` is empty", "metrics")
    distinct("metrics", [one.text for one in chosen])
    if len({one.entry.input == "regression" for one in chosen}) > 1:
        raise SpecError("`metrics` mixes regression and classification", "metrics")
    return chosen


def known_metrics(texts: Iterable[object]) -> Iterator[ChosenMetric]:
    """Those that the catalog has. A user's own table may hold others."""
    for text in texts:
        with suppress(SpecError):
            yield choose_metric(str(text))


def facts_of(metrics: Sequence[ChosenMetric]) -> dict[str, Any]:
    """What a `Result` holds of them."""
    return {
        "titles": {one.text: one.title for one in metrics},
        "better": {one.text: one.entry.better for one in metrics},
        "ratios": tuple(one.text for one in metrics if one.entry.is_ratio),
        "counts": tuple(one.text for one in metrics if one.entry.is_count),
    }


def stated_regression(metrics: Sequence[str], *of_classes: object) -> bool | None:
    """`of_classes` are `score`, `positive` and `classes`, which only a problem with classes has."""
    if metrics:
        return choose_metric(metrics[0]).entry.input == "regression"
    return None if all(keyword is None for keyword in of_classes) else False
