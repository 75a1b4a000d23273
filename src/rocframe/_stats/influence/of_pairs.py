"""Differences in AUC between competing columns, where each row is a unit of weight 1 and all are in memory.

The columns' rows are then in one order, so their influences are added up side by side.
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
    problem = sample.problem
    plain = isinstance(problem.task, Binary) and not (problem.weighted or problem.unit or sample.source.split)
    of_auc = metric.entry.from_auc is not None and request.ties == "diagonal" and not request.baselines
    return plain and of_auc and terms.height > 0 and bool((terms["stratum"].unique_counts() == 2).all())


def strata(sample: Sample, metric: ChosenMetric, sources: pl.DataFrame, terms: pl.DataFrame) -> pl.DataFrame:
    """What `moments.of_joint_units` would give."""
    assert metric.entry.from_auc is not None
    (slope, start), names = metric.entry.from_auc, [column.name for column in sample.problem.scores]
    groups = sample.groups.select("group").collect()
    own = sources.select(
        "source",
        "group",
        auc=(pl.col("value") - start) / slope,
        column=pl.col("predictor").cast(pl.Enum(names)).to_physical(),
    )
    every = groups.join(pl.DataFrame({"column": range(len(names))}), how="cross", maintain_order="left_right")
    areas = every.join(own.cast({"column": pl.Int64}), on=["group", "column"], how="left", maintain_order="left")["auc"]

    def placed(blocks: pl.LazyFrame) -> pl.LazyFrame:
        auc = pl.lit(areas).gather(cell)
        return blocks.select(
            cell, "key", positive=(1 - (fp0 + fp) / 2 / N - auc) / P, tied=((tp0 + tp) / 2 / P - auc) / N
        )

    ranked = members(sample, sample.input.then(sample.preparation()), keep=["group"])
    rows = ranked.beside(placed).frame.select(
        cell % len(names), "group", y, u=pl.when(y).then("positive").otherwise("tied")
    )
    columns = rows.collect().partition_by("cell", as_dict=True)

    pairs = terms.join(own.select("source", "column"), on="source").sort("stratum", "column")
    pairs = pairs.group_by("stratum", "group").agg("column", "coefficient")
    summed = []
    for ((a, b),), same in pairs.group_by("column"):
        of_group = groups.join(same, on="group", how="left", maintain_order="left")
        first, second = (pl.lit(slope * of_group["coefficient"].list.get(i)).gather("group") for i in (0, 1))
        both = columns[(a,)].with_columns(other=columns[(b,)]["u"], source=pl.lit(of_group["stratum"]).gather("group"))
        influence = influence_columns(first * pl.col("u") + second * pl.col("other"), pl.lit(1.0), ~y)
        summed.append(moments.power_sums(both.lazy().drop_nulls("source").select(influence)).collect())
    return moments.of_single_units(pl.concat(summed), pairs.select("stratum", source="stratum", coefficient=1.0))
