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


def build_scorer(
    metric: str, positive: Label | None, average: Average | None, threshold: float | None
) -> Callable[..., float]:
    """Check the options of `rf.scorer`, and make the scikit-learn scorer."""
    chosen = choose_metric(metric, "metric")
    if chosen.entry.better is None:
        raise SpecError(f"no value of {chosen.text} is better than another, so it cannot score", "metric")
    if average is not None and (one_of("average", average, get_args(Average)) and positive is not None):
        raise SpecError("give `positive` or `average`, and not both", "average")
    if threshold is not None and chosen.entry.input != "label":
        raise SpecError(f"`threshold` does not apply to {chosen.text}", "threshold")
    if chosen.entry.input == "regression" and (positive, average) != (None, None):
        raise SpecError("`positive` and `average` do not apply to regression", "metric")
    needs_predictions = chosen.entry.input in ("label", "regression") and threshold is None
    method = "predict" if needs_predictions else ("predict_proba", "decision_function")
    options = {"metric": chosen.text, "pos_label": positive, "average": average, "threshold": threshold}
    # A worker's process has not seen the definition of a user's metric.
    scorer = make_scorer(rocframe_metric, response_method=method, definition=DEFINED.get(chosen.entry.name), **options)
    scorer.__class__ = Scorer
    return cast(Callable[..., float], scorer)


class Scorer(type(make_scorer(len))):  # type: ignore[misc]
    """A scikit-learn scorer that also reads the estimator's classes, since a fold's labels may lack some."""

    def _score(self, method_caller: Any, estimator: Any, rows: Any, truth: Any, **routed: Any) -> float:
        options = self._kwargs | routed
        entry, classes = _entry(options["metric"], options["definition"]), None
        if entry.input != "regression" and np.shape(truth)[1:] in ((), (1,)):
            classes = list(dict.fromkeys([*np.asarray(estimator.classes_).tolist(), *_distinct_labels(truth)]))
        if self._response_method == "predict":
            return rocframe_metric(truth, estimator.predict(rows), classes=classes, **options)
        return rocframe_metric(
            truth, _class_scores(entry, estimator, rows, classes), classes=classes, scored=True, **options
        )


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
    """Compute a metric from arrays, turned so that higher is better.

    `predicted` holds labels or numbers. If `scored` is true, it holds a score for each class.
    """
    entry = _entry(metric, definition)
    keywords: dict[str, Any] = {
        "score" if scored else "prediction": "p",
        "weight": None if sample_weight is None else "w",
    }
    if entry.input != "regression":
        if np.shape(truth)[1:] not in ((), (1,)):
            keywords["task"] = "multilabel"
        elif classes is None:
            classes = sorted({*_distinct_labels(truth), *_distinct_labels(predicted)})
        if classes and len(classes) == 2 and average is None:
            pos_label = _infer_positive(metric, entry, classes) if pos_label is None else pos_label
            predicted = predicted[:, classes.index(pos_label)] if scored and pos_label in classes else predicted
        keywords |= {
            "positive": pos_label,
            "average": average,
            "classes": classes,
            "threshold": threshold if scored else None,
        }
    data: Any = {"y": truth, "p": predicted, "w": sample_weight}
    # The row of an average comes after the rows of its classes, so the last value is the one wanted.
    value = metrics(data, "y", metrics=metric, **keywords)["value"][-1]
    assert entry.better is not None
    return nan if value is None else float(merit(value, entry.better))


def _entry(metric: str, definition: Definition | None) -> Metric:
    """Look up a metric, after registering the user's definition if this process lacks it."""
    if definition and definition.name not in METRICS:
        definition.enter()
    return choose_metric(metric).entry


def _distinct_labels(values: Any) -> list[Any]:
    labels: list[Any] = np.unique(np.asarray(values)).tolist()
    return labels


def _class_scores(entry: Metric, estimator: Any, rows: Any, classes: list[Any] | None) -> Any:
    """Get the estimator's scores, with a column for each class.

    A class that the training data lacked gets the lowest score in every row.
    """
    is_binary = classes is not None and len(estimator.classes_) == 2
    # With two classes, margins rank the rows as probabilities do, and never round to ties.
    by_margin = hasattr(estimator, "decision_function") and (is_binary or not hasattr(estimator, "predict_proba"))
    if by_margin and (entry.input == "score" or (entry.reads_order_only and not is_binary)):
        if (
            classes
            and not is_binary
            and any(
                name.endswith("decision_function_shape") and setting == "ovo"
                for name, setting in _estimator_parameters(estimator).items()
            )
        ):
            fault = "with decision_function_shape='ovo', the margins are those of pairs and not of classes"
            raise DataError(f"{fault}; set it to 'ovr'")
        scores, lowest = estimator.decision_function(rows), -np.inf
        scores = np.column_stack([-scores, scores]) if is_binary else scores
    else:
        scores, lowest = estimator.predict_proba(rows), 0.0
        scores = np.column_stack([label[:, -1] for label in scores]) if isinstance(scores, list) else scores
    unseen = len(classes) - len(estimator.classes_) if classes else 0
    return np.pad(scores, ((0, 0), (0, unseen)), constant_values=lowest)


def _estimator_parameters(estimator: Any) -> dict[str, Any]:
    """Get the parameters of the estimator and its pipeline steps. For a search, use the best estimator found."""
    fitted = getattr(estimator, "best_estimator_", estimator)
    return dict(fitted.get_params()) if hasattr(fitted, "get_params") else {}


def _infer_positive(metric: str, entry: Metric, classes: list[Any]) -> Any:
    """Take the greater of two labels as positive, if that is evident or makes no difference to the metric."""
    texts = {label_text(label, pl.String()) for label in classes}
    if texts in SELF_EVIDENT or entry.from_auc or not entry.per_class:
        return max(classes)
    raise SpecError(f"{metric} is of one class; name the `positive` among {listing(classes)}", "positive")
