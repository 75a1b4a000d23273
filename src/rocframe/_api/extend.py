"""Metrics of the user's own, and metrics as scikit-learn's scorers."""

from collections.abc import Callable
from math import inf
from numbers import Real
from typing import Literal

import polars as pl

from rocframe._metrics.averages import Average
from rocframe._metrics.custom import Definition, Over
from rocframe._problem.labels import Label


def define_metric(
    name: str,
    formula: Callable[..., pl.Expr],
    *,
    over: Over,
    better: Literal["higher", "lower"] | float | None,
    bounds: tuple[float, float] = (-inf, inf),
    title: str | None = None,
) -> None:
    """Add a metric to the catalog, so that calls and specs can name it.

    The new metric works with groups, weights, folds, baselines, intervals, tests, tables and requirements.

    Args:
        name: The name to give in `metrics`. It may replace a metric that you defined, but not one of rocframe's.
        formula: A function that takes Polars expressions and returns one expression.
        over: What the formula is given. With "counts", a class's tp, fp, fn and tn. With "probabilities", a row's truth
            as 0 or 1 and its probability. With "numbers", a row's truth and prediction. Rows' values are averaged.
        better: "higher", "lower" or the ideal value. Give None if the metric describes the rows and not a model.
        bounds: The least and greatest value. Intervals keep within them, and a value beyond them is undefined.
        title: The metric's heading in a table. By default it is the name.

    >>> define_metric("jaccard", lambda tp, fp, fn, tn: tp / (tp + fp + fn), over="counts", better="higher")
    >>> df = pl.DataFrame({"y": [0, 1, 1, 1], "guess": [1, 1, 1, 0]})
    >>> df.roc.metrics("y", prediction="guess", positive=1, metrics="jaccard")["value"].item()
    0.5
    """
    ideal = float(better) if isinstance(better, Real) else better
    Definition(name, formula, over, ideal, tuple(bounds), title or name).enter()  # type: ignore[arg-type]


def scorer(
    metric: str, *, positive: Label | None = None, average: Average | None = None, threshold: float | None = None
) -> Callable[..., float]:
    """Make a scorer from a metric, for scikit-learn's `scoring` argument.

    Higher is always better there, so a loss is negated, and so is the distance from an ideal value. An undefined value
    is NaN.

    Args:
        metric: A name such as "auc", "brier" or "recall_at_fpr(0.01)".
        positive: The class to evaluate. It is inferred only for Boolean, 0/1 and -1/1 labels.
        average: The average over classes or labels: "macro", "weighted" or "micro". By default it is macro, if there
            are more than two classes.
        threshold: The probability from which a row is called positive. By default the estimator's `predict` decides.

    >>> from sklearn.dummy import DummyRegressor
    >>> rows, y = [[0], [0]], [1.0, 3.0]
    >>> scorer("mae")(DummyRegressor().fit(rows, y), rows, y)
    -1.0
    """
    from rocframe._api.scoring import build_scorer

    return build_scorer(metric, positive, average, threshold)
