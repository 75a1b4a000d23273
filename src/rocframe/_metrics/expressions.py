"""Score metrics as single expressions, for `group_by`, `group_by_dynamic` and `over`."""

from collections.abc import Callable, Sequence
from typing import get_args

import polars as pl

from rocframe._engine.arithmetic import unit_of
from rocframe._engine.keys import score_key
from rocframe._metrics.scores import Reduction, Rise
from rocframe._problem.columns import IntoColumn
from rocframe._problem.labels import Label, is_label, label_text
from rocframe._problem.options import one_of
from rocframe._problem.problem import SELF_EVIDENT, Direction
from rocframe.errors import DataError


def metric_expression(
    formula: Callable[[Rise], Reduction],
    score: pl.Expr,
    truth: IntoColumn,
    positive: Label | None,
    weight: IntoColumn | None,
    direction: Direction,
) -> pl.Expr:
    """Write a metric that is a sum over rises as one aggregation, which is null for a group with unusable rows."""
    lower = one_of("direction", direction, get_args(Direction)) == "lower"
    inputs = [score, *(pl.col(c) if isinstance(c, str) else c for c in (truth, weight) if c is not None)]

    def build(typed: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        columns, dtypes = zip(*typed, strict=True)
        (scores, labels, *weights), (dtype, label_dtype, *_) = columns, dtypes
        if not all(t.is_numeric() or t == pl.Boolean for t in (dtype, *dtypes[2:])):
            raise DataError(f"scores and weights must be numbers, not {dtype} and {dtypes[2:]}")
        if not dtype.is_integer():
            scores, dtype = scores.cast(pl.Float64), pl.Float64()
        w = weights[0].cast(pl.Float64) if weights else None
        w = w if w is None else w * unit_of(w.max())
        y = is_label(labels, label_dtype, label_text(1 if positive is None else positive, label_dtype))

        is_valid_row = scores.cast(pl.Float64).is_not_nan() & labels.is_not_null()
        if label_dtype.is_float():
            is_valid_row &= labels.is_not_nan()
        negative_labels = labels.filter(~y if w is None else ~y & (w != 0))
        if w is not None:
            is_valid_row = (w == 0) | (is_valid_row & (w > 0) & w.is_finite())
        usable = is_valid_row.fill_null(False).all() & (negative_labels.n_unique() == 1)
        if positive is None:
            evident = {label for pair in SELF_EVIDENT for label in pair if "1" in pair} - {"1"}
            first = negative_labels.first()
            usable &= pl.any_horizontal(is_label(first, label_dtype, label_text(x, label_dtype)) for x in evident)

        rise = _rises(score_key(scores, dtype, lower), y, w)
        reduction = formula(rise)
        value = reduction.finish(reduction.term.sum()).clip(0, 1)
        return pl.when(usable & (rise.P > 0)).then(value).alias(columns[0].meta.output_name())

    return pl.pipe_with_dtype(inputs, build)


def _rises(key: pl.Expr, y: pl.Expr, w: pl.Expr | None) -> Rise:
    """Make one rise for each positive row. Tied rows share their block's counts."""
    members = [y, ~y] if w is None else [y & (w > 0), ~y & (w > 0)]
    positives, negatives = (key.filter(member).sort() for member in members)
    tp = positives.search_sorted(positives, "right")
    fp0, fp = negatives.search_sorted(positives, "left"), negatives.search_sorted(positives, "right")
    if w is None:
        tp, fp0, fp, P, N = (x.cast(pl.Float64) for x in (tp, fp0, fp, positives.len(), negatives.len()))
        return Rise(pl.lit(1.0), tp, fp0, fp, P, N)

    p, n = (w.filter(member).sort_by(key.filter(member)) for member in members)

    def weight_of_first(count: pl.Expr, weights: pl.Expr) -> pl.Expr:
        return weights.cum_sum().extend_constant(0.0, 1).shift(fill_value=0.0).gather(count)

    return Rise(p, weight_of_first(tp, p), weight_of_first(fp0, n), weight_of_first(fp, n), p.sum(), n.sum())
