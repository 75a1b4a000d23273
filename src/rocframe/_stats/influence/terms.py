"""Writes each value of a result as a sum of sources, each times a `coefficient`.

Beside the models' single values, the size of each class is a source. A weighted average depends on the class sizes, and
a baseline depends on nothing else.
"""

from dataclasses import replace

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import IDENTITY, NAME, NO_TEXT
from rocframe._metrics.table import Request, group_values
from rocframe._stats.influence.units import STEP

_GROUP_VALUE = ["group", *IDENTITY]
_TERM = [*_GROUP_VALUE, "source", "coefficient"]
value, code, weight = pl.col("value"), pl.col("code"), pl.col("weight")


def terms_of_values(
    sample: Sample, request: Request, values: pl.DataFrame, sources: pl.DataFrame, sizes: pl.DataFrame | None
) -> pl.DataFrame:
    """Return the terms of every value, in the columns `NAME`, `group`, `source` and `coefficient`.

    The request has one metric, and `values` holds the defined values of that metric in each group.
    """
    parts = [sources.with_columns(coefficient=1.0)]
    classes = sources.drop_nulls("positive")
    if "macro" in request.averages:
        parts.append(_averaged(classes, "macro", 1 / pl.len().over("group", "predictor")))
    if "weighted" in request.averages and sizes is not None:
        parts += _weighted_average_terms(
            classes, sizes.with_columns(label=pl.lit(pl.Series(sample.problem.task.classes)).gather(code))
        )
    # A baseline's concordance is a constant.
    if request.baselines and sizes is not None and not request.with_input("time"):
        parts.append(_baseline_terms(sample, request, sizes))
    terms = pl.concat(part.select(_TERM) for part in parts)
    folds = values.join(sample.groups.select("group", "parent").collect(), on="group").select("group", *NAME)
    named = terms.join(
        folds.with_columns(folds=pl.len().over(NAME)), on=_GROUP_VALUE, nulls_equal=True, maintain_order="left"
    )
    return named.select(*NAME, "group", "source", pl.col("coefficient") / pl.col("folds"))


def _averaged(terms: pl.DataFrame, average: str, coefficient: pl.Expr) -> pl.DataFrame:
    return terms.with_columns(coefficient=coefficient, positive=NO_TEXT, negative=NO_TEXT, average=pl.lit(average))


def _weighted_average_terms(classes: pl.DataFrame, sizes: pl.DataFrame) -> list[pl.DataFrame]:
    """Return the terms of a weighted average: those in the classes' values, and those in the classes' sizes.

    A class's value is weighted by its support, which is the size of the class, or of its pair of classes. The
    derivative by a size is (value - average) / total support.
    """
    sizes = sizes.select("group", "label", weight, size="source")
    supports = pl.concat(
        classes.join(sizes, left_on=["group", side], right_on=["group", "label"], maintain_order="left")
        for side in ("positive", "negative")
    )
    total = stable_sum(weight).over("group", "predictor")
    gap = value - stable_sum(weight / stable_sum(weight) * value).over("group", "predictor")
    by_size = supports.with_columns(source="size")
    return [_averaged(supports, "weighted", weight / total), _averaged(by_size, "weighted", gap / total)]


def _baseline_terms(sample: Sample, request: Request, sizes: pl.DataFrame) -> pl.DataFrame:
    """Differentiate the baselines by each class's size, with central differences.

    For each class, the baselines are evaluated on two copies of the group, with that class's size moved up and down.
    """
    task, sign = sample.problem.task, pl.col("sign")
    moved = sizes.select("source", real="group", moved=code, size=weight).join(
        pl.DataFrame({"sign": [1, -1]}), how="cross"
    )
    copies = moved.sort("source", "sign").with_row_index("group").cast({"group": pl.UInt32})
    # The majority class is made slightly larger. Otherwise, among tied classes, each step would change the majority.
    majority = code == code.filter(weight >= weight.max() * (1 - 1e-13)).min().over("group")
    kept = sizes.select(code, real="group", w=pl.when(majority).then(weight * (1 + 4 * STEP)).otherwise(weight))
    rows = copies.join(kept, on="real", maintain_order="left_right").select(
        "group",
        code,
        w=pl.col("w") * pl.when(code == pl.col("moved")).then(1 + sign * STEP).otherwise(1.0),
        y=code == (task.classes.index(task.positive) if task.positive else 0),
    )
    groups = copies.lazy().select("group", parent="group", origin="real")
    made_up = Prepared(Source.of(rows), replace(sample.problem, parts=()), groups, sample)
    values = group_values(made_up, request, models=False).collect().join(copies, on="group")
    slopes = values.group_by("real", *IDENTITY, "source").agg(
        change=(sign * value).sum() / (2 * STEP), size=pl.col("size").first()
    )
    # A smaller change than this is only rounding error.
    moving = slopes.filter(pl.col("change").abs() > 1e-9).sort("source", *IDENTITY)
    return moving.with_columns(group="real", coefficient=pl.col("change") / pl.col("size"))
