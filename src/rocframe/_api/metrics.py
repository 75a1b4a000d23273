"""Metrics and confusion matrices."""

from collections.abc import Sequence
from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.metrics import Metrics
from rocframe._api.frames import Frame
from rocframe._api.parameters import documented
from rocframe._core.columns import IntoColumn
from rocframe._core.keywords import LEVEL, RESAMPLES, SEED
from rocframe._core.problem import Classes, Columns, Directions, Missing, Positive, Score, Ties
from rocframe._core.tasks import Strategy
from rocframe._metrics.averages import Average
from rocframe._metrics.labelling import Threshold


@documented
def auc(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    folds: Columns | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
    ci: str | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: IntoColumn | None = None,
) -> Frame:
    """The area under the ROC curve, per group: `metrics` with the one metric "auc".

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.auc("y", "s").select("predictor", "positive", "value", "n").rows()
    [('s', '1', 0.75, 4.0)]
    """
    return cast(Frame, evaluate(Metrics, metrics="auc", **locals()))


@documented
def metrics(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    baselines: str | Sequence[str] | None = None,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    folds: Columns | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
    ci: str | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: IntoColumn | None = None,
) -> Frame:
    """Metrics of scores, probabilities, hard labels or numeric predictions: a row per value.

    What is undefined is null, with the reason in `note`. `ci` adds `lower` and `upper`; `folds` adds `sd`.
    The bootstrap reads all rows into memory when the result is collected.

    >>> df = pl.DataFrame({"y": [0, 0, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> df.roc.metrics("y", "p", metrics=["recall"], baselines=["zero_r"]).select("predictor", "value").rows()
    [('p', 1.0), ('zero_r', 0.0)]
    """
    return cast(Frame, evaluate(Metrics, **locals()))


@documented
def confusion(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
) -> Frame:
    """The confusion matrix in long form, zero cells included. With `weight`, `count` sums the weights.

    >>> df = pl.DataFrame({"y": ["a", "a", "b"], "guess": ["a", "b", "b"]})
    >>> df.roc.confusion("y", prediction="guess").select("truth", "prediction", "count").rows()
    [('a', 'a', 1.0), ('a', 'b', 1.0), ('b', 'a', 0.0), ('b', 'b', 1.0)]
    """
    return cast(Frame, evaluate(Confusion, **locals()))
