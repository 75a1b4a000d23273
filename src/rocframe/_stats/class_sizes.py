"""The number of rows that each compared difference rests on."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._stats.influence.units import Classes
from rocframe._stats.sides import Sides

FEW = 10
"""A class with fewer rows is too small for a test that takes its variance as known."""

size = pl.col("size")


def smaller_classes(pairs: pl.DataFrame, sides: Sides) -> pl.Series:
    """Return for each pair the effective number of rows of the smaller class, on the side that has fewer.

    An average over classes takes its smallest class. A metric in which all rows count alike, such as the accuracy of
    many classes or a regression's error, takes all rows.
    """
    sample, (metric,) = sides.sample, sides.comparison.request.metrics
    if sample.problem.unlabelled or not (classes := sample.problem.task.classes):
        return pairs["n"]
    sizes = sample.remember("class sizes", lambda: _class_sizes(sample))
    weighs_classes = len(classes) == 2 or metric.entry.per_class or metric.entry.within_classes
    totals = (
        sizes.sort("label")
        .group_by("parent")
        .agg(total=stable_sum(size), whole=size.min() if weighs_classes else stable_sum(size))
    )
    table = sides.targets(pairs).join(totals, on="parent")
    for side in ("positive", "negative"):
        table = table.join(sizes.rename({"label": side, "size": f"{side}s"}), on=["parent", side], how="left")
    positives = pl.col("positives").fill_null(0.0)
    negatives = pl.when(pl.col("negative").is_null()).then(pl.col("total") - positives).otherwise("negatives")
    fewer = pl.when(pl.col("positive").is_null()).then("whole").otherwise(pl.min_horizontal(positives, negatives))
    found = table.group_by("target").agg(fewer=fewer.min())
    return pairs.with_row_index("target").select("target").join(found, "target", "left", maintain_order="left")["fewer"]


def _class_sizes(sample: Sample) -> pl.DataFrame:
    """Return Kish's effective `size` of each class, by `parent` and `label`."""
    if sample.problem.has_weights:
        sizes = (
            Classes.unclustered(sample).typical(pl.col("code")).with_columns(size=pl.col("weight") / pl.col("typical"))
        )
    else:
        sizes = Classes(sample).sizes.rename({"weight": "size"})
    label = pl.lit(pl.Series(sample.problem.task.classes)).gather("code")
    sizes = sizes.filter(size > 0).join(sample.groups.select("group", "parent").collect(), on="group")
    return sizes.sort("group").group_by("parent", label=label).agg(stable_sum(size))
