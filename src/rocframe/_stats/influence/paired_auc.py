"""Differences in AUC between competing columns, where each row is a unit of weight 1 and all are in memory.

Every column then has its rows in the same order, so the columns' influences are added up side by side.
"""

import polars as pl

from rocframe._engine.blocks import N, P, cell, fp, fp0, tp, tp0, y
from rocframe._engine.ranking import members
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._problem.kinds import Binary
from rocframe._stats.influence import moments
from rocframe._stats.influence.units import influence_columns


def applies(sample: Sample, request: Request, metric: ChosenMetric, terms: pl.DataFrame) -> bool:
    """Whether this shortcut applies: every target is a difference of two AUCs, of plain two-class rows in memory."""
    problem = sample.problem
    plain = isinstance(problem.task, Binary) and not (problem.weighted or problem.unit or sample.source.split)
    is_auc = metric.entry.from_auc is not None and request.ties == "diagonal" and not request.baselines
    return plain and is_auc and terms.height > 0 and bool((terms["stratum"].unique_counts() == 2).all())


def strata(sample: Sample, metric: ChosenMetric, sources: pl.DataFrame, terms: pl.DataFrame) -> pl.DataFrame:
    """Return the moments of each stratum, as `moments.moments_by_unit` would, but without grouping by row."""
    assert metric.entry.from_auc is not None
    (slope, start), names = metric.entry.from_auc, [column.name for column in sample.problem.scores]
    groups = sample.groups.select("group").collect()
    source_aucs = sources.select(
        "source",
        "group",
        auc=(pl.col("value") - start) / slope,
        column=pl.col("predictor").cast(pl.Enum(names)).to_physical(),
    )
    cells = groups.join(pl.DataFrame({"column": range(len(names))}), how="cross", maintain_order="left_right")
    areas = cells.join(
        source_aucs.cast({"column": pl.Int64}), on=["group", "column"], how="left", maintain_order="left"
    )["auc"]

    def block_influences(blocks: pl.LazyFrame) -> pl.LazyFrame:
        # A row's influence is its placement less the AUC, over the size of its class.
        auc = pl.lit(areas).gather(cell)
        positive_placement, negative_placement = 1 - (fp0 + fp) / 2 / N, (tp0 + tp) / 2 / P
        return blocks.select(cell, "key", positive=(positive_placement - auc) / P, tied=(negative_placement - auc) / N)

    ranked = members(sample, sample.input.then(sample.preparation()), keep=["group"])
    rows = ranked.beside(block_influences).frame.select(
        cell % len(names), "group", y, u=pl.when(y).then("positive").otherwise("tied")
    )
    columns = rows.collect().partition_by("cell", as_dict=True)

    pairs = terms.join(source_aucs.select("source", "column"), on="source").sort("stratum", "column")
    pairs = pairs.group_by("stratum", "group").agg("column", "coefficient")
    summed = []
    for ((a, b),), same_columns in pairs.group_by("column"):
        pair_by_group = groups.join(same_columns, on="group", how="left", maintain_order="left")
        first, second = (pl.lit(slope * pair_by_group["coefficient"].list.get(i)).gather("group") for i in (0, 1))
        both = columns[(a,)].with_columns(
            other=columns[(b,)]["u"], source=pl.lit(pair_by_group["stratum"]).gather("group")
        )
        influence = influence_columns(first * pl.col("u") + second * pl.col("other"), pl.lit(1.0), ~y)
        summed.append(moments.power_sums(both.lazy().drop_nulls("source").select(influence)).collect())
    return moments.moments_by_row(pl.concat(summed), pairs.select("stratum", source="stratum", coefficient=1.0))
