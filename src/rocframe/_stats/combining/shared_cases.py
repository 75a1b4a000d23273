"""The covariance between the values of parts that share their cases, as readers do."""

from collections.abc import Sequence

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME, ChosenMetric
from rocframe._metrics.table import Request, is_smooth
from rocframe._stats.influence.spreads import spreads


def covariances(
    sample: Sample,
    request: Request,
    metric: ChosenMetric,
    parts: pl.DataFrame,
    on: Sequence[str],
    targets: pl.DataFrame,
) -> pl.DataFrame:
    """Add the mean `covariance` of two of the `parts` that agree in the columns `on`.

    Each part is a `target` of the `targets`, unless it has no value. Among r parts, the variance of their sum less the
    sum of their variances is r (r - 1) times that covariance.
    """
    if not is_smooth(metric) or metric.tuned or targets.is_empty():
        return parts.with_columns(covariance=pl.lit(None, pl.Float64))
    target = pl.col("target")
    parts = parts.with_columns(whole=target.min().over(on) + target.max() + 1)
    sums = targets.join(parts.select(target, "whole"), on="target").with_columns(target="whole")
    both = pl.concat(table.select(target, *NAME, "sign") for table in (targets, sums))
    found = spreads(sample, request, metric, both, phantoms=False).select(target, "variance")
    parts = parts.join(found, on="target", how="left", maintain_order="left")
    parts = parts.join(
        found.rename({"target": "whole", "variance": "sum_variance"}), on="whole", how="left", maintain_order="left"
    )
    count = pl.col("variance").count().cast(pl.Float64)
    covariance = (pl.col("sum_variance").first() - stable_sum(pl.col("variance"))) / (count * (count - 1))
    return parts.with_columns(covariance=covariance.over("whole").fill_nan(None)).drop(
        "whole", "variance", "sum_variance"
    )
