"""A metric as one of scikit-learn's own scorers, which its searches, routing and tuning of thresholds expect."""

from collections.abc import Callable
from math import nan
from typing import Any, cast, get_args

import numpy as np
import polars as pl
from sklearn.metrics import make_scorer

from rocframe._api.metrics import metrics
from rocframe._metrics.averages import Average
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._metrics.custom import DEFINED, Definition
from rocframe._metrics.metric import Metric
from rocframe._problem.labels import Label, label_text
from rocframe._problem.options import listing, one_of
from rocframe._problem.problem import SELF_EVIDENT
from rocframe._problem.result import merit
from rocframe.errors import DataError, SpecError


def scorer_of(
    metric: str, positive: Label | None, average: Average | None, threshold: float | None
) -> Callable[..., float]:
    chosen = choose_metric(metric, "metric")
    if chosen.entry.better is None:
        raise SpecError(f"no value of {chosen.text} is better than another, so it cannot score", "metric")
    if average is not None and (one_of("average", average, get_args(Average)) and positive is not None):
        raise SpecError("give `positive` or `average`, and not both", "average")
    if threshold is not None and chosen.entry.input != "label":
        raise SpecError(f"`threshold` does not apply to {chosen.text}", "threshold")
    if chosen.entry.input == "regression" and (positive, average) != (None, None):
        raise SpecError("`positive` and `average` do not apply to regression", "metric")
    is_of_labels = chosen.entry.input in ("label", "regression") and threshold is None
    method = "predict" if is_of_labels else ("predict_proba", "decision_function")
    options = {"metric": chosen.text, "pos_label": positive, "average": average, "threshold": threshold}
    # A worker's process has not seen the definition of a user's metric.
    scorer = make_scorer(rocframe_metric, response_method=method, definition=DEFINED.get(chosen.entry.name), **options)
    scorer.__class__ = Scorer
    return cast(Callable[..., float], scorer)


class Scorer(type(make_scorer(len))):  # type: ignore[misc]
    """It also reads the estimator's classes, which a fold's labels may not show in full."""

    def _score(self, method_caller: Any, estimator: Any, rows: Any, truth: Any, **routed: Any) -> float:
        options = self._kwargs | routed
        entry, classes = _entry(options["metric"], options["definition"]), None
        if entry.input != "regression" and np.shape(truth)[1:] in ((), (1,)):
            classes = list(dict.fromkeys([*np.asarray(estimator.classes_).tolist(), *_labels(truth)]))
        if self._response_method == "predict":
            return rocframe_metric(truth, estimator.predict(rows), classes=classes, **options)
        return rocframe_metric(truth, _scores(entry, estimator, rows, classes), classes=classes, scored=True, **options)


def rocframe_metric(
    truth: Any,
    predicted: Any,
    *,
    metric: str,
    definition: Definition | None,
    pos_label: Label | None = None,
    average: Average | None = None,
    threshold: float | None = None,
    classes: list[Any] | None = None,
    scored: bool = False,
    sample_weight: Any = None,
) -> float:
    """Higher is better. What is `predicted` is labels or numbers, or if it is `scored`, a score for each class."""
    entry = _entry(metric, definition)
    keywords: dict[str, Any] = {
        "score" if scored else "prediction": "p",
        "weight": None if sample_weight is None else "w",
    }
    if entry.input != "regression":
        if np.shape(truth)[1:] not in ((), (1,)):
            keywords["task"] = "multilabel"
        elif classes is None:
            classes = sorted({*_labels(truth), *_labels(predicted)})
        if classes and len(classes) == 2 and average is None:
            pos_label = _inferred(metric, entry, classes) if pos_label is None else pos_label
            predicted = predicted[:, classes.index(pos_label)] if scored and pos_label in classes else predicted
        keywords |= {
            "positive": pos_label,
            "average": average,
            "classes": classes,
            "threshold": threshold if scored else None,
        }
    data: Any = {"y": truth, "p": predicted, "w": sample_weight}
    # An average follows its classes.
    value = metrics(data, "y", metrics=metric, **keywords)["value"][-1]
    assert entry.better is not None
    return nan if value is None else float(merit(value, entry.better))


def _entry(metric: str, definition: Definition | None) -> Metric:
    if definition and definition.name not in METRICS:
        definition.enter()
    return choose_metric(metric).entry


def _labels(values: Any) -> list[Any]:
    labels: list[Any] = np.unique(np.asarray(values)).tolist()
    return labels


def _scores(entry: Metric, estimator: Any, rows: Any, classes: list[Any] | None) -> Any:
    """A column for each class. One that training lacked has the lowest score in every row."""
    two = classes is not None and len(estimator.classes_) == 2
    # Of two classes, margins rank as probabilities do, and never round to ties.
    by_margin = hasattr(estimator, "decision_function") and (two or not hasattr(estimator, "predict_proba"))
    if by_margin and (entry.input == "score" or (entry.of_order and not two)):
        if (
            classes
            and not two
            and any(k.endswith("decision_function_shape") and v == "ovo" for k, v in _settings(estimator).items())
        ):
            fault = "with decision_function_shape='ovo', the margins are those of pairs and not of classes"
            raise DataError(f"{fault}; set it to 'ovr'")
        scores, lowest = estimator.decision_function(rows), -np.inf
        scores = np.column_stack([-scores, scores]) if two else scores
    else:
        scores, lowest = estimator.predict_proba(rows), 0.0
        scores = np.column_stack([label[:, -1] for label in scores]) if isinstance(scores, list) else scores
    unseen = len(classes) - len(estimator.classes_) if classes else 0
    return np.pad(scores, ((0, 0), (0, unseen)), constant_values=lowest)


def _settings(estimator: Any) -> dict[str, Any]:
    """Those of the estimator, of the steps of a pipeline, and of what a search has found."""
    fitted = getattr(estimator, "best_estimator_", estimator)
    return dict(fitted.get_params()) if hasattr(fitted, "get_params") else {}


def _inferred(metric: str, entry: Metric, classes: list[Any]) -> Any:
    """The greater of two labels, where that is evident or makes no difference."""
    texts = {label_text(label, pl.String()) for label in classes}
    if texts in SELF_EVIDENT or entry.from_auc or not entry.per_class:
        return max(classes)
    raise SpecError(f"{metric} is of one class; name the `positive` among {listing(classes)}", "positive")
