"""Influence on a concordance index C: (a row's concordant pairs - C times the row's pairs) / all pairs."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import cell_names
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.pairs import with_pairs
from rocframe._stats.influence.scores import phantoms
from rocframe._stats.influence.units import Influence, Observations, with_sources


def influence_on_concordance(sample: Sample, metric: ChosenMetric, sources: pl.DataFrame) -> Influence:
    """Return each row's influence on the index, split into the part through the task's weights and the direct part."""
    observations = Observations.of(sample.every_row())
    rows = with_pairs(sample, observations.rows, metric.formula().weighted, both_roles=True, keep=observations.carried)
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
        Source.of(rows.select(observations.influence(slope))) for slope in (by_factor, whole - by_factor)
    )
    return Influence(through_weights, phantoms(sample, metric, sources), direct)
