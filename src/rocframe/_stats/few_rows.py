"""How much each compared difference rests on: the rows of its smaller class, and the effect of a single error."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import ChosenMetric
from rocframe._problem.kinds import GivenValues
from rocframe._stats.influence.spreads import largest_moves
from rocframe._stats.influence.units import Classes
from rocframe._stats.sides import Sides

FEW = 10
"""A class with fewer rows is too small for a test that takes its variance as known."""

size = pl.col("size")


def smaller_classes(pairs: pl.DataFrame, sides: Sides) -> pl.Series:
    """Return for each pair the effective number of rows of the smaller class, on the side that has fewer.

    An average over classes takes its smallest class. A metric in which all rows count alike, such as the Brier score or
    a regression's error, takes all rows. The rows behind values that were computed elsewhere are unknown.
    """
    sample, (metric,) = sides.sample, sides.comparison.request.metrics
    if isinstance(sample.problem.task, GivenValues):
        return pairs["n"].clear(pairs.height)
    sizes = class_sizes(sample).sort("label")
    totals = sizes.group_by("parent").agg(total=stable_sum(size), smallest=size.min())
    table = sides.targets(pairs).join(totals, on="parent").join(_repeats(sample), on="parent")
    for side in ("positive", "negative"):
        table = table.join(sizes.rename({"label": side, "size": f"{side}s"}), on=["parent", side], how="left")
    positives = pl.col("positives").fill_null(0.0)
    negatives = pl.when(pl.col("negative").is_null()).then(pl.col("total") - positives).otherwise("negatives")
    # A C index also pairs events with later events, and a rate of one class needs no rows of the other.
    negatives = pl.when(negatives > 0, metric.entry.input != "time").then(negatives)
    smaller = pl.min_horizontal(pl.when(positives > 0).then(positives), negatives)
    fewer = pl.when(pl.col("positive").is_null()).then("smallest").otherwise(smaller)
    fewer = fewer if _weighs_classes(metric, sample) else pl.col("total")
    return _for_each_pair(pairs, table, (fewer / pl.col("repeats")).min())


def _weighs_classes(metric: ChosenMetric, sample: Sample) -> bool:
    """Tell whether the rows of a small class count for more in the metric than other rows do."""
    entry, classes = metric.entry, sample.problem.task.classes
    if sample.problem.unlabelled or not classes or (entry.input == "probability" and entry.unbiased):
        return False
    return len(classes) == 2 or entry.per_class or entry.within_classes


def class_sizes(sample: Sample) -> pl.DataFrame:
    """Return Kish's effective `size` of each class with rows, by `parent` and `label`. A regression is one class."""

    def count() -> pl.DataFrame:
        classes = sample.problem.task.classes
        code = pl.col("code") if classes else pl.lit(0, pl.UInt32)
        if sample.problem.has_weights:
            sizes = Classes.unclustered(sample).typical(code).with_columns(size=pl.col("weight") / pl.col("typical"))
        else:
            sizes = sample.totals(lambda rows: rows.with_columns(code=code), ["group", "code"]).collect()
            sizes = sizes.rename({"weight": "size"})
        sizes = sizes.filter(size > 0).join(sample.groups.select("group", "parent").collect(), on="group")
        label = pl.lit(pl.Series(classes or [""])).gather("code")
        return sizes.sort("group").group_by("parent", label=label).agg(stable_sum(size))

    return sample.remember("class sizes", count)


def one_error(pairs: pl.DataFrame, sides: Sides) -> pl.Series:
    """Return for each pair the most that one more error of either side could move the difference.

    Two models that agree in every row of a class would seem sure to agree in all such rows, so no standard error is
    taken to be less than this. For a proportion, that is what Agresti and Min (2005) get by adding half a row to each
    discordant cell. It is 0 for a metric that is not of hard labels, since a score can move by any small amount.
    """
    sample, request = sides.sample, sides.comparison.request
    if request.metrics[0].entry.input != "label" or (targets := sides.defined_targets(pairs)).is_empty():
        return pl.zeros(pairs.height, pl.Float64, eager=True)
    moves = targets.join(largest_moves(sample, request, request.metrics[0], targets), on="target")
    moves = moves.join(_repeats(sample), on="parent")
    return _for_each_pair(pairs, moves, (pl.col("move") * pl.col("repeats")).max()).fill_null(0.0)


def _repeats(sample: Sample) -> pl.DataFrame:
    """Count the `repeats` of a cross-validation by `parent`. Each repeat holds the same cases again."""
    keys = sample.problem.part_keys[:-1] if sample.problem.folds else []
    return sample.groups.group_by("parent").agg(repeats=pl.struct(keys).n_unique() if keys else 1).collect()


def _for_each_pair(pairs: pl.DataFrame, table: pl.DataFrame, aggregate: pl.Expr) -> pl.Series:
    found = table.group_by("target").agg(found=aggregate)
    return pairs.with_row_index("target").select("target").join(found, "target", "left", maintain_order="left")["found"]
