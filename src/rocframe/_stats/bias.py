"""The bias of a mean over many small classes or labels.

Most metrics are a little too high or too low in a small class. A mean over classes keeps that bias while its variance
shrinks, so its interval would miss. It is widened by the bias where that can be estimated, and is null elsewhere.
"""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import P
from rocframe._engine.naming import cell_names, notes
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.metric import NO_TEXT, ChosenMetric
from rocframe._metrics.rises import reduce_rises
from rocframe._metrics.scores import Reduction, table_rise
from rocframe._metrics.table import Request, group_values
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats.ends import named, spanning

_HARMLESS = 0.25
"""A bias of this many standard errors takes less than one point from a coverage of 95%."""
_FEWEST_RANKED = 10
"""The class size that a ranking metric needs for its bias to be allowed for. In smaller classes, its variance is
understated too."""
_MOVED = "the interval is widened for the bias of a mean over small classes"
_UNKNOWN = "no interval holds its level for a mean over so many small classes; try the micro average"
_CLASS = ["group", "predictor", "positive", "negative"]
value, bias = pl.col("value"), pl.col("bias")


def with_bias_allowed_for(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Widen or remove the intervals of means over small classes, where their bias matters.

    A mean over folds is left alone. It estimates what folds of that size give, and so has no such bias.
    """
    problem = sample.problem
    if problem.folds or not (problem.parts or len(problem.task.classes) > 2):
        return table
    for metric in request.metrics:
        entry = metric.entry
        is_averaged = entry.per_class and {"macro", "weighted"} & {*request.averages}
        is_mean = problem.parts or entry.over_classes or is_averaged
        if is_mean and not (entry.unbiased or entry.biased or entry.trials is not None):
            table = _corrected(table, _biases_of_means(sample, request, metric), metric)
    return table


def variance_factors(sample: Sample, metric: ChosenMetric) -> pl.DataFrame:
    """Return the `factor` by which a mean over classes has more variance than its influences show.

    There is a row for each `parent` whose classes are many and small. The influences of a class of n rows are centred
    on that class's mean, which leaves (n - 1) / n of the variance of a mean. In simulation, a metric that is not a mean
    loses about as much again.
    """
    from rocframe._stats.influence.units import Classes

    size = pl.col("weight") / pl.col("typical")
    sizes = Classes.unclustered(sample).typical(pl.col("code"))
    power = 1 if metric.entry.unbiased or metric.entry.trials is not None else 2
    factor = ((size.clip(2) / (size.clip(2) - 1)) ** power).mean()
    by_group = (
        sizes.group_by("group").agg(factor=factor, smallness=stable_sum(1 / size)).filter(pl.col("smallness") > 1)
    )
    return by_group.join(sample.groups.collect(), on="group").group_by("parent").agg(pl.max("factor"))


def _corrected(table: pl.LazyFrame, means: pl.DataFrame, metric: ChosenMetric) -> pl.LazyFrame:
    """Widen one metric's intervals by the biases in `means`, or remove those that cannot be mended."""
    # In a class of n rows, a bias is of the order 1 / n. The mean of k such classes has a standard error of the order
    # 1 / √(k n). So an unknown bias is taken to matter if k / n, the smallness, is over 1.
    matters = (bias.abs() > _HARMLESS * pl.col("se")).fill_null(pl.col("smallness") > 1) & pl.col("lower").is_not_null()
    # The bootstrap's draws have the bias twice over, so only an influence interval can be widened.
    is_widened = (matters & bias.is_not_null() & (pl.col("interval") == "influence")).fill_null(False)
    is_removed = matters.fill_null(False) & ~is_widened
    # The bias is itself uncertain, so the interval spans both the corrected and the uncorrected one.
    lower, upper = pl.col("lower"), pl.col("upper")
    ends = named(spanning((lower, upper), ((lower - bias).clip(*metric.bounds), (upper - bias).clip(*metric.bounds))))
    columns = {
        name: pl.when(is_widened).then(ends.get(name, name)).when(~is_removed).then(name).alias(name)
        for name in INTERVAL_COLUMNS
    }
    why = pl.when(is_widened).then(pl.lit(_MOVED)).when(is_removed).then(pl.lit(_UNKNOWN))
    on = ["parent", "predictor", "average", "metric"]
    joined = table.join(means.lazy().with_columns(metric=pl.lit(metric.text)), on=on, how="left", nulls_equal=True)
    return joined.with_columns(notes(pl.col("note"), why), *columns.values()).drop("bias", "smallness")


def _biases_of_means(sample: Sample, request: Request, metric: ChosenMetric) -> pl.DataFrame:
    """Return the `bias` of each mean over classes, by `parent`, `predictor` and `average`, or null if it is unknown.

    Also return the mean's `smallness`, which is Σ 1 / n over classes of n rows.
    """
    from rocframe._stats.influence.units import Classes

    problem, sizes = sample.problem, Classes.unclustered(sample)
    all_values = sample.remember(("values", request), lambda: sample.source.collect(group_values(sample, request))[0])
    classes = all_values.filter(value.is_not_null(), request.is_model, pl.col("average").is_null(), metric=metric.text)
    if not metric.entry.per_class:
        labels = pl.DataFrame({"positive": problem.task.classes})
        classes = classes.drop("positive").join(labels, how="cross")
    classes = sizes.effective(classes).filter(P > 0)
    if (known := _biases(sample, request, metric, classes)) is None:
        classes = classes.with_columns(bias=pl.lit(None, pl.Float64))
    else:
        classes = classes.join(known, on=_CLASS, how="left", nulls_equal=True)
    classes = classes.join(sample.groups.select("group", "parent").collect(), on="group").sort(_CLASS)
    weights = {"macro": pl.lit(1.0), "weighted": pl.col("support")}
    if problem.parts or not metric.entry.per_class:
        weights = {"": pl.lit(1.0)}
    weight = pl.col("weight")
    fewest = _FEWEST_RANKED if metric.entry.input == "score" else 0
    is_known = bias.is_finite().fill_null(False).all() & ((1 / P).mean() * fewest <= 1)
    mean = pl.when(is_known).then(stable_sum(weight * bias) / stable_sum(weight))
    return pl.concat(
        classes.with_columns(weight=weights[average])
        .group_by("parent", "predictor")
        .agg(bias=mean, smallness=stable_sum(1 / P))
        .with_columns(average=pl.lit(average or None, pl.String))
        for average in weights
    )


def _biases(sample: Sample, request: Request, metric: ChosenMetric, classes: pl.DataFrame) -> pl.DataFrame | None:
    """Estimate the bias of each class's value, or return None if there is no way to.

    `classes` holds the effective size of each class.
    """
    if metric.entry.input == "label" and metric.entry.per_class:
        return _jackknife_biases(sample, request, metric)
    if metric.entry.input != "score" or (reduction := metric.formula(table_rise())).bias is None:
        return None
    names = cell_names(sample.problem)
    cells = sample.cell_numbers(sample.problem.cells()).with_columns(**names).collect()
    sizes = cells.join(classes, on=_CLASS, how="left", nulls_equal=True, maintain_order="left")["P"]
    term = reduction.bias(P / pl.lit(sizes).gather("cell"))
    sheet = reduce_rises(sample, ranking(sample), {"bias": Reduction("sum", term, reduction.finish)})
    return sheet.select("bias", **names).select(*_CLASS, "bias").collect()


def _jackknife_biases(sample: Sample, request: Request, metric: ChosenMetric) -> pl.DataFrame:
    """Estimate each class's bias by the jackknife (Quenouille, 1956).

    The estimate is the sum, over all rows, of how much the value changes when that row is left out.
    """
    from rocframe._stats.influence.effective import with_typical_weights

    cells = {
        "tp": (["tp", "P"], "typical_positive"),
        "fn": (["fn", "P"], "typical_positive"),
        "fp": (["fp", "uncleared", "N"], "typical_negative"),
        "tn": (["tn", "N"], "typical_negative"),
    }
    parts = []
    for labels in hard_labels(sample.problem, request.labelling):
        counts = with_typical_weights(sample, labels).with_columns(value=metric.formula()).collect()
        changes = []
        for cell, (names, typical) in cells.items():
            row_weight = pl.min_horizontal(cell, typical)
            without = counts.with_columns(pl.col(names) - row_weight, rows=pl.col(cell) / row_weight)
            # A class that loses its last row has no value, and drops out of the mean.
            changes.append(without.select(((metric.formula() - value) * pl.col("rows")).fill_nan(0.0)).to_series())
        identity = {"predictor": pl.lit(labels.predictor), "positive": pl.col("label"), "negative": NO_TEXT}
        parts.append(counts.select("group", **identity, bias=sum(changes)))
    return pl.concat(parts)
