"""The variance of the AUC by DeLong, DeLong and Clarke-Pearson (1988), and the intervals that follow from it.

A row's placement is the share of the other class that it is ranked correctly against. In both classes, the placements v
have the AUC as their mean. So their variance is AUC (1 - AUC) less the mean of v (1 - v), which is a sum over the
curve's rises.
"""

from collections.abc import Callable
from typing import Any

import polars as pl

from rocframe._engine.blocks import N, P, fp, fp0, fpr, fpr0, tp, tp0, tpr, tpr0
from rocframe._engine.naming import cell_names, notes
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import IDENTITY, UNIT, ChosenMetric
from rocframe._metrics.rises import reduce_rises
from rocframe._metrics.scores import Reduction, auc, table_rise
from rocframe._metrics.table import Request
from rocframe._stats.ends import Bounds, Ends
from rocframe._stats.inference import Inference, normal_quantile

TOO_FEW = "DeLong's variance needs 2 rows of each class"


def _spread(v: pl.Expr) -> pl.Expr:
    return v * (1 - v)


def placement_spreads(sample: Sample) -> pl.LazyFrame:
    """Return each `cell`'s `P`, `N` and `auc`, with `s10` and `s01`, and the `variance` that follows from them.

    The variance is s10 / (P - 1) + s01 / (N - 1), where s10 and s01 are the mean squared deviations of the positives'
    and the negatives' placements.
    """
    positive_term = (tp - tp0) * _spread((fpr0 + fpr) / 2)
    # A rise moves the placement of the negatives that tie with it, and of all that rank below it.
    tied, later = _spread((tpr0 + tpr) / 2) - _spread(tpr0), _spread(tpr) - _spread(tpr0)
    reductions = {
        "auc": auc(table_rise()),
        "positives": Reduction("sum", positive_term, lambda summed: summed / P),
        "negatives": Reduction("sum", (fp - fp0) * tied + (N - fp) * later, lambda summed: summed / N),
    }
    most = _spread(pl.col("auc"))
    s10, s01 = ((most - pl.col(name)).clip(0, most) for name in ("positives", "negatives"))
    sheet = reduce_rises(sample, ranking(sample), reductions).select("cell", P, N, "auc", s10=s10, s01=s01)
    variance = pl.col("s10") / (P - 1) + pl.col("s01") / (N - 1)
    return sheet.with_columns(variance=pl.when((P > 1) & (N > 1)).then(variance))


def variances(sample: Sample) -> pl.LazyFrame:
    """Return the `auc` and its `variance` for each `parent` and contrast."""
    named = placement_spreads(sample).select("auc", "variance", rows=P + N, **cell_names(sample.problem))
    return named.rename({"group": "parent"})


def covers(metric: ChosenMetric) -> bool:
    return metric.entry.from_auc is not None


def with_interval(
    table: pl.LazyFrame,
    sample: Sample,
    request: Request,
    inference: Inference[Any],
    ends: Callable[[pl.Expr, pl.Expr, Bounds], Ends],
) -> pl.LazyFrame:
    """Add DeLong's interval to the AUC and to each metric that is a linear function of it, such as Gini."""
    metric = pl.col("metric")
    lines = {chosen.text: chosen.entry.from_auc for chosen in request.metrics if chosen.entry.from_auc}
    margin = normal_quantile(inference.tails[1]) * pl.col("variance").sqrt()
    covered = metric.is_in(list(lines)) & pl.col("average").is_null()
    lower, upper = (
        pl.coalesce(
            pl.when(covered, metric == text).then(slope * end + start) for text, (slope, start) in lines.items()
        )
        for end in ends(pl.col("auc"), margin, UNIT)
    )
    error = pl.col("variance").sqrt() * metric.replace_strict(
        {text: abs(line[0]) for text, line in lines.items()}, default=None
    )
    why = (
        pl.when(pl.col("value").is_null() | ~request.is_model)
        .then(None)
        .when(~covered)
        .then(pl.lit("no DeLong interval; `ci` 'auto' gives one"))
        .when(pl.col("variance").is_null())
        .then(pl.lit(TOO_FEW))
        .when(lower.is_null())
        .then(pl.lit("the rows show no variance to this method; try `ci` 'auto'"))
    )
    joined = table.join(variances(sample), on=["parent", *IDENTITY[:3]], how="left", nulls_equal=True)
    return joined.with_columns(notes(pl.col("note"), why), lower=lower, upper=upper, se=error)
