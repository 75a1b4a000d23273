"""Influence on a concordance index: a row's concordant pairs less the index times its pairs, over all pairs."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import cell_names
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.pairs import with_pairs
from rocframe._stats.influence.of_scores import phantoms
from rocframe._stats.influence.units import Influence, Observations, with_sources


def of_times(sample: Sample, metric: ChosenMetric, sources: pl.DataFrame) -> Influence:
    seen = Observations.of(sample.every_row())
    rows = with_pairs(sample, seen.rows, metric.formula().weighted, both_roles=True, keep=seen.carried)
    # Each pair has two rows.
    totals = rows.group_by("cell").agg(total=stable_sum(pl.col("pairs")) / 2)
    cells = with_sources(totals.lazy(), sources, **cell_names(sample.problem)).select(
        "cell", "source", "value", "total"
    )
    rows = rows.join(cells, on="cell", maintain_order="left")
    whole, by_factor = (
        (pl.col(f"{prefix}concordant") - pl.col("value") * pl.col(f"{prefix}pairs")) / pl.col("total") / pl.col("w")
        for prefix in ("", "factor_")
    )
    through_weights, direct = (
        Source.of(rows.select(seen.influence(slope))) for slope in (by_factor, whole - by_factor)
    )
    return Influence(through_weights, phantoms(sample, metric, sources), direct)
