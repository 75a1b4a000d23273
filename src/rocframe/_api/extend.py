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
    """Add a metric. It gets groups, weights, folds, baselines, intervals, tests, tables and requirements.

    Args:
        name: What `metrics` is to call it. It may replace one of your own, but none of rocframe's.
        formula: A function from Polars expressions to one.
        over: What the formula is given. With "counts", a class's tp, fp, fn and tn. With "probabilities", a row's truth
            as 0 or 1 and its probability. With "numbers", a row's truth and prediction. Rows' values are averaged.
        better: "higher" or "lower"; the ideal value; or None if it describes the rows, and not a model.
        bounds: The least and greatest value. Intervals keep within them, and a value beyond them is undefined.
        title: Its heading in a table. By default its name.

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
    """A metric for scikit-learn's `scoring`. Higher is always better, so a loss is negated, and so is the distance
    from an ideal value. What is undefined is NaN.

    Args:
        metric: A name such as "auc", "brier" or "recall_at_fpr(0.01)".
        positive: The class that the metric is of. Inferred only for Boolean, 0/1 and -1/1 labels.
        average: Over classes or labels: "macro", "weighted" or "micro". By default macro, if there are more than two.
        threshold: The probability from which a row is called positive. By default the estimator's `predict` decides.

    >>> from sklearn.dummy import DummyRegressor
    >>> rows, y = [[0], [0]], [1.0, 3.0]
    >>> scorer("mae")(DummyRegressor().fit(rows, y), rows, y)
    -1.0
    """
    from rocframe._api.scoring import scorer_of

    return scorer_of(metric, positive, average, threshold)
