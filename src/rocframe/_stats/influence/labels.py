"""Influence on a metric of hard labels: the derivatives of its formula by each class's counts.

An empty cell of the confusion matrix would add nothing to the variance. So a phantom unit is put into that cell before
the formula is differentiated.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.confusion import HardLabels, confusion_counts, group_classes
from rocframe._metrics.labels import Totals, class_counts, label_formula, pooled, with_guess_places
from rocframe._metrics.metric import ChosenMetric
from rocframe._stats.influence.effective import with_typical_weights
from rocframe._stats.influence.units import (
    PHANTOM,
    PHANTOMS,
    STEP,
    Classes,
    Influence,
    Observations,
    stacked,
    with_sources,
)

_ROLES = {
    "true_positive": ["tp", "P"],
    "false_negative": ["fn", "P"],
    "abstained_positive": ["fn", "P", "unguessed"],
    "false_positive": ["fp", "N", "uncleared"],
    "true_negative": ["tn", "N"],
    "abstained_negative": ["N", "uncleared"],
    "step": ["placed"],
}
"""For each role that a row can have toward a class, the counts of that class to which the row adds.

A row that abstained has no guess. A row of the class also takes a `step` for each place up to that of its guess.
"""

_COUNTS = ["tp", "fp", "fn", "tn", "P", "N", "uncleared", "unguessed", "placed"]
CELL = ["group", "code", "guess"]
code, guess, weight = pl.col("code"), pl.col("guess"), pl.col("weight")


def labelled(sample: Sample, labels: Sequence[HardLabels]) -> Observations:
    """Return the observations with their `actual` class and each predictor's guess.

    Without weights or clusters, rows that agree in all of those are merged into one counted row.
    """
    observations, problem = Observations.of(sample), sample.problem
    columns = {"actual": labels[0].code} | {f"guess{i}": model.guess.cast(pl.UInt32) for i, model in enumerate(labels)}
    rows = observations.rows.then(lambda rows: rows.with_columns(**columns))
    if problem.has_weights or problem.unit:
        return replace(observations, rows=rows)
    keys, times = ["group", "code", *columns], pl.col("f").sum() if problem.frequency else pl.len().cast(pl.Float64)
    kinds = rows.map(lambda rows: rows.group_by(keys).agg(f=times)).group_by(keys).sum().sort(keys)
    return Observations(Source.of(rows.collect(kinds)[0]).numbered(), ["row"], pl.lit(1.0), pl.col("f"))


def influence_on_labels(
    sample: Sample,
    observations: Observations,
    metric: ChosenMetric,
    labels: Sequence[HardLabels],
    sources: pl.DataFrame,
    smoothed: bool,
) -> Influence:
    """Return each row's influence on the sources. If `smoothed`, empty confusion cells get phantoms."""
    parts, phantoms = [], [pl.DataFrame(schema=PHANTOMS)]
    for i, model in enumerate(labels):
        cells, counts = sample.remember(
            ("cells", model.predictor, smoothed), partial(_confusion_cells, sample, model, smoothed)
        )
        slopes = _cell_slopes(cells, _role_slopes(counts, metric, model, sources), len(model.classes))
        real = slopes.filter(pl.col("typical").is_null()).select(*CELL, "source", "slope")
        parts.append(
            observations.rows.then(
                partial(_row_influences, number=i, slopes=real, columns=observations.influence(pl.col("slope")))
            )
        )
        u = pl.col("slope") * pl.col("typical")
        # At a bound, a formula can be far from linear, as a geometric mean is at 0. The phantom's influence is then the
        # actual shift in the value, if that is larger.
        u = (
            pl.when(pl.col("value").is_in(metric.entry.bounds) & (pl.col("shift").abs() > u.abs()))
            .then("shift")
            .otherwise(u)
        )
        phantom = pl.col("number").cast(pl.Int64) * len(labels) + i
        phantoms.append(slopes.drop_nulls("typical").select(phantom=phantom, source="source", u=u))
    return Influence(stacked(parts), pl.concat(phantoms))


def influence_of_one_error(
    sample: Sample, metric: ChosenMetric, labels: Sequence[HardLabels], sources: pl.DataFrame
) -> pl.DataFrame:
    """Return how far each source would move if one right guess were wrong, in the columns `PHANTOMS`.

    There is a phantom for each model, group and class. Its row has the class's typical weight.
    """
    parts = []
    for i, model in enumerate(labels):
        _, counts = sample.remember(("cells", model.predictor, True), partial(_confusion_cells, sample, model, True))
        present = with_typical_weights(sample, model).with_columns(following=_read_at_next_class("code"))
        present = present.filter(pl.col("P") > 0).with_row_index("phantom")
        typical = pl.col("typical_positive") / pl.col("unit")
        cells = pl.concat(
            present.select("phantom", "group", code, guess=guessed, change=sign * typical)
            for guessed, sign in (("code", -1), ("following", 1))
        )
        placed = with_guess_places(cells.with_row_index("number"), group_classes(sample, model), sample).collect()
        slopes = _cell_slopes(placed, _role_slopes(counts, metric, model, sources), len(model.classes))
        phantom = pl.col("phantom").cast(pl.Int64) * len(labels) + i
        parts.append(slopes.select(phantom, "source", u=pl.col("slope") * pl.col("change")))
    return pl.concat(parts)


def _read_at_next_class(name: str) -> pl.Expr:
    """Read a column in the group's next class, to which a phantom error goes. The first class follows the last."""
    return pl.col(name).shift(-1).fill_null(pl.first(name)).over("group")


def _row_influences(rows: pl.LazyFrame, number: int, slopes: pl.DataFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    row_cell = ["group", "actual", f"guess{number}"]
    return rows.join(slopes.lazy(), left_on=row_cell, right_on=CELL, maintain_order="left").select(columns)


def _confusion_cells(sample: Sample, labels: HardLabels, smoothed: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells of the confusion matrix, and each class's counts.

    If `smoothed`, both include the phantoms. Only the cell of a phantom has a `typical` weight.
    """
    present = class_counts(sample, labels).with_columns(
        following=_read_at_next_class("code"), following_fp=_read_at_next_class("fp")
    )
    present = present.filter(pl.col("P") > 0, smoothed)
    right = present.filter(tp=0).select("group", code, guess=code)
    wrong = present.filter((pl.col("fn") == 0) | (pl.col("following_fp") == 0)).select("group", code, guess="following")
    empty = pl.concat([right, wrong]).collect()
    if empty.height and (sample.problem.has_weights or sample.problem.unit):
        typical = sample.remember("typical labels", partial(Classes(sample).typical, labels.code))
        empty = empty.join(typical.drop("weight"), on=["group", "code"], maintain_order="left")
    else:
        empty = empty.with_columns(typical=1.0)
    phantoms = empty.with_columns(weight=PHANTOM * pl.col("typical"))
    cells = pl.concat([confusion_counts(sample, labels).collect(), phantoms], how="diagonal").with_row_index("number")
    placed = with_guess_places(cells.lazy(), group_classes(sample, labels), sample).collect()
    return placed, class_counts(sample, labels, cells.lazy()).collect()


def _role_slopes(counts: pl.DataFrame, metric: ChosenMetric, labels: HardLabels, sources: pl.DataFrame) -> pl.DataFrame:
    """Return, for each source and each class that it reads, the source's derivative by a row in each of `_ROLES`."""
    formula, named, table = metric.formula(), {"predictor": pl.lit(labels.predictor)}, counts.lazy()
    read = [name for name in _COUNTS if name in label_formula(metric).meta.root_names()]
    classes = table.select("group", "code", "unit")
    if metric.entry.per_class:
        per_class = with_sources(
            _differentiate_per_class(table, formula, read), sources, **named, positive=pl.col("label")
        )
        micro = classes.join(_differentiate_per_class(pooled(table), formula, read), on="group", maintain_order="left")
        parts = [per_class, with_sources(micro, sources, **named, average=pl.lit("micro"))]
    else:
        parts = [with_sources(_differentiate_totals(table, formula, read), sources, **named)]
    roles = {
        role: pl.sum_horizontal(0.0, *(f"by {name}" for name in names if name in read)) * pl.col("unit")
        for role, names in _ROLES.items()
    }
    shift = pl.col("smoothed") - pl.col("value")
    return pl.concat(part.select("group", "code", "source", "value", shift=shift, **roles) for part in parts)


def _derivatives(table: pl.LazyFrame, read: list[str], value: Callable[[str, float], pl.LazyFrame]) -> pl.LazyFrame:
    """Differentiate a formula by each count that it reads, with central differences.

    `value(name, factor)` evaluates the formula for each row of the table, with the count `name` times `factor`.
    """
    columns = [value(read[0], 1.0).select(smoothed="value")]
    for name in read:
        columns += [value(name, 1 + sign * STEP).rename({"value": f"{name} {sign}"}) for sign in (1, -1)]
    slopes = {
        f"by {name}": ((pl.col(f"{name} 1") - pl.col(f"{name} -1")) / (2 * STEP * pl.col(name))).fill_nan(0.0)
        for name in read
    }
    frames = pl.collect_all([table, *columns], engine="in-memory")
    return pl.concat(frames, how="horizontal").lazy().with_columns(**slopes)


def _differentiate_per_class(counts: pl.LazyFrame, formula: pl.Expr, read: list[str]) -> pl.LazyFrame:
    table = counts.collect().lazy()
    return _derivatives(table, read, lambda name, by: table.with_columns(pl.col(name) * by).select(value=formula))


def _differentiate_totals(counts: pl.LazyFrame, formula: Totals, read: list[str]) -> pl.LazyFrame:
    """Differentiate a formula of all classes by each class's counts, which move only that class's terms."""
    terms = {f"term{i}": term for i, term in enumerate(formula.terms)}
    totals = {f"{name}_total": stable_sum(pl.col(name)).over("group") for name in terms}
    table = counts.with_columns(**terms).with_columns(**totals).collect().lazy()
    moved = [pl.col(f"{name}_total") + (term - pl.col(name)) for name, term in terms.items()]

    def value(name: str, by: float) -> pl.LazyFrame:
        return table.with_columns(pl.col(name) * by).select(value=formula.finish(*moved))

    return _derivatives(counts, read, value)


def _cell_slopes(cells: pl.DataFrame, roles: pl.DataFrame, class_count: int) -> pl.DataFrame:
    """Return each source's `slope` by each cell of the confusion matrix, leaving out slopes of 0.

    A cell's rows are first counted as negatives of every class. That is then corrected for two classes: the rows'
    actual class, and the class that was guessed.
    """
    guessed, table, class_slopes = guess < class_count, cells.lazy(), roles.lazy()
    as_negative = pl.when(guessed).then("true_negative").otherwise("abstained_negative")
    as_actual_class = (
        pl.when(code == guess)
        .then("true_positive")
        .when(guessed)
        .then("false_negative")
        .otherwise("abstained_positive")
    )
    all_negative = class_slopes.group_by("group", "source").agg(
        stable_sum(pl.col(role)) for role in ("true_negative", "abstained_negative")
    )
    parts = [
        table.join(
            all_negative.filter((pl.col("true_negative") != 0) | (pl.col("abstained_negative") != 0)), on="group"
        ).with_columns(slope=as_negative),
        table.join(class_slopes, on=["group", "code"]).with_columns(
            slope=as_actual_class - as_negative + pl.col("step") * pl.col("guess_place").fill_nan(0.0)
        ),
        table.filter(code != guess)
        .join(class_slopes.rename({"code": "guess"}), on=["group", "guess"])
        .with_columns(slope=pl.col("false_positive") - pl.col("true_negative")),
    ]
    summed = pl.concat(part.select("number", "source", "slope") for part in parts).group_by("number", "source")
    size = pl.col("slope").abs()
    # A formula may read a count without depending on it. Its slope is then only rounding error, and is dropped.
    slopes = summed.agg(stable_sum(pl.col("slope"))).filter(size > 1e-9 * size.max().over("source"))
    values = class_slopes.select("source", "value", "shift").unique("source")
    return slopes.join(table, on="number").join(values, on="source").sort("number", "source").collect()
