"""The influence interval of an AUC, as one plan, where every row is a unit of weight 1.

A row's influence is then its placement less the AUC, over its class's size. So the variance is DeLong's, and only the
fourth moment is still to be summed over the rises. Tests hold the result equal to that of `intervals.with_interval`.
"""

from typing import Any

import polars as pl

from rocframe._engine.blocks import N, P, Ranking, fp, fp0, fpr, fpr0, tp, tp0, tpr, tpr0
from rocframe._engine.naming import cell_names, notes
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME, NO_TEXT
from rocframe._metrics.rises import reduce_rises
from rocframe._metrics.scores import Reduction
from rocframe._metrics.table import Request
from rocframe._problem.problem import Problem
from rocframe._stats import delong
from rocframe._stats.inference import Inference, designs_of
from rocframe._stats.influence.t_interval import is_near_a_bound, with_t_interval
from rocframe._stats.influence.units import PHANTOM

area = pl.col("auc")


def applies(problem: Problem, request: Request) -> bool:
    is_plain = not (designs_of(problem, request.ties) or problem.unit or problem.proxy or request.averages)
    return is_plain and all(map(delong.covers, request.metrics))


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    """Add intervals to a table of AUCs, or of metrics that are linear functions of the AUC."""
    moments, parts = sample.source.hold(_moments(sample)), []
    names = cell_names(sample.problem) | {"average": NO_TEXT}
    for metric in request.metrics:
        assert metric.entry.from_auc
        slope, start = metric.entry.from_auc
        scaled = moments.with_columns(
            pl.col("variance", "m2") * slope**2, pl.col("m4") * slope**4, value=slope * area + start
        )
        sized = scaled.with_columns(fewer=pl.when(is_near_a_bound).then(pl.min_horizontal(P, N)))
        intervals = with_t_interval(sized, metric, inference)
        parts.append(intervals.select("lower", "upper", "df", "se", "why", **names, metric=pl.lit(metric.text)))
    joined = table.join(pl.concat(parts).rename({"group": "parent"}), on=NAME, how="left", nulls_equal=True)
    return joined.with_columns(notes(pl.col("note"), pl.col("why"))).drop("why")


def _moments(sample: Sample) -> pl.LazyFrame:
    """Return the `auc` of each `cell` that has one, with the columns that `spreads` would give it."""
    sheet = sample.source.hold(delong.placement_spreads(sample).drop_nulls("auc"))
    sheet = sheet.join(_fourth_moments(sample, sheet.select("cell", area)), on="cell")
    # A perfect ranking gets a phantom: a row of the smaller class at the wrong end.
    is_perfect = pl.min_horizontal(area, 1 - area) < 1e-12
    phantom = pl.when(is_perfect).then(1 / pl.min_horizontal(P, N)).otherwise(0.0)
    return sheet.with_columns(phantom=phantom).with_columns(
        pl.col("variance") + PHANTOM * pl.col("phantom") ** 2,
        pl.col("m4") + PHANTOM * pl.col("phantom") ** 4,
        m2=pl.col("s10") / P + pl.col("s01") / N + PHANTOM * pl.col("phantom") ** 2,
        m0=P + N,
        degrees=P + N - 1,
    )


def _fourth_moments(sample: Sample, areas: pl.LazyFrame) -> pl.LazyFrame:
    """Sum the fourth powers of the influences in each `cell`, as `m4`.

    A negative's placement is the recall at its score. Its power is 0 at the AUC, and grows with each rise from there,
    in either direction. So each rise adds its growth once for every negative that lies beyond it. No term is below 0,
    and so no digits are lost in the sum.
    """

    def power(deviation: pl.Expr) -> pl.Expr:
        return (deviation**2) ** 2

    before, tied, after = pl.col("before"), pl.col("tied"), pl.col("after")
    later = (N - fp) * (power(after.clip(0)) - power(before.clip(0)))
    earlier = fp0 * (power(before.clip(None, 0)) - power(after.clip(None, 0)))
    # The negatives within the rise have been counted up to its near end by the other rises.
    within = (fp - fp0) * (power(tied) - power(before.clip(0)) - power(after.clip(None, 0)))
    positives = (tp - tp0) * power(1 - (fpr0 + fpr) / 2 - area)
    reductions = {
        "positives": Reduction("sum", positives, lambda summed: summed / power(P)),
        "negatives": Reduction("sum", later + earlier + within, lambda summed: summed / power(N)),
    }

    def with_deviations(rises: pl.LazyFrame) -> pl.LazyFrame:
        rises = rises.join(areas, on="cell", maintain_order="left")
        return rises.with_columns(before=tpr0 - area, tied=(tpr0 + tpr) / 2 - area, after=tpr - area)

    ranked = ranking(sample)
    deviations = Ranking(ranked.cells, lambda step: ranked.map(lambda rises: step(with_deviations(rises))))
    sums = reduce_rises(sample, deviations, reductions)
    return sums.select("cell", m4=pl.col("positives") + pl.col("negatives"))
