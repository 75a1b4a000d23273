"""The `roc` namespace of Polars DataFrames, LazyFrames and expressions."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import polars as pl

from rocframe._api.compare import compare
from rocframe._api.curves import curves, residuals, thresholds
from rocframe._api.drift import drift
from rocframe._api.metrics import auc, confusion, metrics
from rocframe._api.rank import rank
from rocframe._api.show import plot, table
from rocframe._api.slices import slices
from rocframe._metrics import scores
from rocframe._metrics.expressions import metric_expression
from rocframe._problem.columns import IntoColumn
from rocframe._problem.labels import Label
from rocframe._problem.problem import Direction


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a public function into a method that passes the namespace's frame as `data`."""

    @wraps(function)
    def method(self: "FrameNamespace", *args: Any, **kwargs: Any) -> Any:
        return function(self._frame, *args, **kwargs)

    return method


class FrameNamespace:
    """The public functions as methods of a frame: `df.roc.auc(...)` is `rf.auc(df, ...)`."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    curves = _method(curves)
    auc = _method(auc)
    metrics = _method(metrics)
    confusion = _method(confusion)
    thresholds = _method(thresholds)
    residuals = _method(residuals)
    compare = _method(compare)
    slices = _method(slices)
    drift = _method(drift)
    rank = _method(rank)
    plot = _method(plot)
    table = _method(table)


class ExprNamespace:
    """Metrics as aggregations of a score column. Each gives null for a group that the call on a frame would refuse."""

    def __init__(self, score: pl.Expr) -> None:
        self._score = score

    def auc(
        self,
        truth: IntoColumn,
        *,
        positive: Label | None = None,
        weight: IntoColumn | None = None,
        direction: Direction = "higher",
    ) -> pl.Expr:
        """Aggregate this score to the area under its ROC curve, as in `select`, `group_by` or `over`.

        The value is null for a group that `rf.auc` would refuse.

        Args:
            truth: The column of true labels, of two classes.
            positive: The positive label. It is inferred only for Boolean, 0/1 and -1/1 truth.
            weight: A column of sampling weights, finite and not negative.
            direction: Whether "higher" or "lower" scores are more positive.

        >>> pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]}).select(pl.col("s").roc.auc("y")).item()
        0.75
        """
        return metric_expression(scores.auc, self._score, truth, positive, weight, direction)

    def average_precision(
        self,
        truth: IntoColumn,
        *,
        positive: Label | None = None,
        weight: IntoColumn | None = None,
        direction: Direction = "higher",
    ) -> pl.Expr:
        """Aggregate this score to its average precision: the mean, over the positive rows, of the precision there.

        The value is null for a group that `rf.metrics` would refuse.

        Args:
            truth: The column of true labels, of two classes.
            positive: The positive label. It is inferred only for Boolean, 0/1 and -1/1 truth.
            weight: A column of sampling weights, finite and not negative.
            direction: Whether "higher" or "lower" scores are more positive.

        >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> round(df.select(pl.col("s").roc.average_precision("y")).item(), 3)
        0.833
        """
        return metric_expression(scores.average_precision, self._score, truth, positive, weight, direction)


# The frames get a property, because Polars caches a registered namespace on its frame. That reference cycle would keep
# a large frame in memory until the next garbage collection.
pl.DataFrame.roc = pl.LazyFrame.roc = property(FrameNamespace)  # type: ignore[attr-defined]
pl.api.register_expr_namespace("roc")(ExprNamespace)
