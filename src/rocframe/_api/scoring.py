"""A metric as scikit-learn calls it: with a fitted estimator, rows, and their truth."""

from dataclasses import dataclass, field
from math import nan
from typing import Any, get_args

import polars as pl

from rocframe._api.metrics import metrics
from rocframe._metrics.averages import Average
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._metrics.custom import DEFINED, Definition
from rocframe._metrics.metric import Metric
from rocframe._problem.labels import Label, label_text
from rocframe._problem.options import listing, one_of
from rocframe._problem.problem import SELF_EVIDENT
from rocframe._problem.result import merit
from rocframe.errors import SpecError


@dataclass(frozen=True)
class Scorer:
    metric: str
    positive: Label | None
    average: Average | None
    threshold: float | None
    definition: Definition | None = field(repr=False)
    """That of a user's metric, which a worker's process has not seen."""

    @staticmethod
    def of(metric: str, positive: Label | None, average: Average | None, threshold: float | None) -> "Scorer":
        chosen = choose_metric(metric, "metric")
        if chosen.entry.better is None:
            raise SpecError(f"no value of {chosen.text} is better than another, so it cannot score", "metric")
        if average is not None and (one_of("average", average, get_args(Average)) and positive is not None):
            raise SpecError("give `positive` or `average`, and not both", "average")
        if threshold is not None and chosen.entry.input != "label":
            raise SpecError(f"`threshold` does not apply to {chosen.text}", "threshold")
        if chosen.entry.input == "regression" and (positive, average) != (None, None):
            raise SpecError("`positive` and `average` do not apply to regression", "metric")
        return Scorer(chosen.text, positive, average, threshold, DEFINED.get(chosen.entry.name))

    def __call__(self, estimator: Any, rows: Any, truth: Any, sample_weight: Any = None) -> float:
        if self.definition and self.definition.name not in METRICS:
            self.definition.enter()
        entry = choose_metric(self.metric).entry
        predicted, keywords = self._predicted(entry, estimator, rows, truth)
        data: Any = {"y": truth, "p": predicted, "w": sample_weight}
        weight = None if sample_weight is None else "w"
        table: pl.DataFrame = metrics(data, "y", metrics=self.metric, weight=weight, **keywords)
        # An average follows its classes.
        value = table["value"][-1]
        assert entry.better is not None
        return nan if value is None else float(merit(value, entry.better))

    def _predicted(self, entry: Metric, estimator: Any, rows: Any, truth: Any) -> tuple[Any, dict[str, Any]]:
        """What the estimator says of the rows, and the keywords that describe it."""
        import numpy as np

        if entry.input == "regression":
            return estimator.predict(rows), {"prediction": "p"}
        keywords: dict[str, Any] = {"positive": self.positive, "average": self.average, "threshold": self.threshold}
        if len(shape := np.shape(truth)) == 1 or shape[1] == 1:
            classes = np.asarray(estimator.classes_).tolist()
            keywords["classes"] = classes
            if len(classes) == 2 and self.average is None and self.positive is None:
                keywords["positive"] = self._inferred(entry, classes)
        if entry.input == "label" and self.threshold is None:
            return estimator.predict(rows), keywords | {"prediction": "p"}
        # Of two classes, margins rank as probabilities do, and never round to ties.
        two = len(keywords.get("classes", ())) == 2
        by_margin = two or not hasattr(estimator, "predict_proba")
        if (
            (entry.input == "score" or (entry.of_order and not two))
            and by_margin
            and hasattr(estimator, "decision_function")
        ):
            scores = estimator.decision_function(rows)
            scores = np.column_stack([-scores, scores]) if two else scores
        else:
            scores = estimator.predict_proba(rows)
            scores = np.column_stack([own[:, -1] for own in scores]) if isinstance(scores, list) else scores
        if two and keywords["positive"] in keywords["classes"]:
            scores = scores[:, keywords["classes"].index(keywords["positive"])]
        return scores, keywords | {"score": "p"}

    def _inferred(self, entry: Metric, classes: list[Any]) -> Any:
        """The greater of two labels, where that is evident or makes no difference."""
        texts = {label_text(label, pl.String()) for label in classes}
        if texts in SELF_EVIDENT or entry.from_auc or not entry.per_class:
            return classes[1]
        raise SpecError(f"{self.metric} is of one class; name the `positive` among {listing(classes)}", "positive")
