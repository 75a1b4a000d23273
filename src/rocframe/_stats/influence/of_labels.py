"""Influence on a metric of hard labels: the derivatives of its formula by each class's counts.

A count of 0 would leave out the variance that it brings. A phantom unit is put there, and the formula is
differentiated with it.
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
"""The counts of a class that a row adds to. A row that abstained has no guess. A row of this class also takes a step
for each place up to that of its guess."""

_COUNTS = ["tp", "fp", "fn", "tn", "P", "N", "uncleared", "unguessed", "placed"]
CELL = ["group", "code", "guess"]
code, guess, weight = pl.col("code"), pl.col("guess"), pl.col("weight")


def labelled(sample: Sample, labels: Sequence[HardLabels]) -> Observations:
    """With `actual` and each predictor's guess. Units that nothing tells apart become one row."""
    seen, problem = Observations.of(sample), sample.problem
    columns = {"actual": labels[0].code} | {f"guess{i}": one.guess.cast(pl.UInt32) for i, one in enumerate(labels)}
    rows = seen.rows.then(lambda rows: rows.with_columns(**columns))
    if problem.has_weights or problem.unit:
        return replace(seen, rows=rows)
    keys, times = ["group", "code", *columns], pl.col("f").sum() if problem.frequency else pl.len().cast(pl.Float64)
    kinds = rows.map(lambda rows: rows.group_by(keys).agg(f=times)).group_by(keys).sum().sort(keys)
    return Observations(Source.of(rows.collect(kinds)[0]).numbered(), ["row"], pl.lit(1.0), pl.col("f"))


def of_labels(
    sample: Sample,
    seen: Observations,
    metric: ChosenMetric,
    labels: Sequence[HardLabels],
    sources: pl.DataFrame,
    smoothed: bool,
) -> Influence:
    parts, phantoms = [], [pl.DataFrame(schema=PHANTOMS)]
    for i, one in enumerate(labels):
        cells, counts = sample.remember(("cells", one.predictor, smoothed), partial(_cells, sample, one, smoothed))
        slopes = _of_cells(cells, _roles(counts, metric, one, sources), len(one.classes))
        real = slopes.filter(pl.col("typical").is_null()).select(*CELL, "source", "slope")
        parts.append(seen.rows.then(partial(_of_rows, number=i, slopes=real, columns=seen.influence(pl.col("slope")))))
        u = pl.col("slope") * pl.col("typical")
        # At a bound a formula can be far from straight, as a geometric mean is at 0.
        u = (
            pl.when(pl.col("value").is_in(metric.entry.bounds) & (pl.col("shift").abs() > u.abs()))
            .then("shift")
            .otherwise(u)
        )
        phantom = pl.col("number").cast(pl.Int64) * len(labels) + i
        phantoms.append(slopes.drop_nulls("typical").select(phantom=phantom, source="source", u=u))
    return Influence(stacked(parts), pl.concat(phantoms))


def _of_rows(rows: pl.LazyFrame, number: int, slopes: pl.DataFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    own = ["group", "actual", f"guess{number}"]
    return rows.join(slopes.lazy(), left_on=own, right_on=CELL, maintain_order="left").select(columns)


def _cells(sample: Sample, labels: HardLabels, smoothed: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cells of the confusion matrix, those of phantoms with their `typical` weight; and the classes' counts."""
    # A phantom error goes to the next class of the group, and the last class's to the first.
    following, alarms = (pl.col(name).shift(-1).fill_null(pl.first(name)).over("group") for name in ("code", "fp"))
    present = class_counts(sample, labels).with_columns(following=following, alarms=alarms)
    present = present.filter(pl.col("P") > 0, smoothed)
    right = present.filter(tp=0).select("group", code, guess=code)
    wrong = present.filter((pl.col("fn") == 0) | (pl.col("alarms") == 0)).select("group", code, guess="following")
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


def _roles(counts: pl.DataFrame, metric: ChosenMetric, labels: HardLabels, sources: pl.DataFrame) -> pl.DataFrame:
    """For each source and each class that it reads, its derivative by a row in each role."""
    formula, named, table = metric.formula(), {"predictor": pl.lit(labels.predictor)}, counts.lazy()
    read = [name for name in _COUNTS if name in label_formula(metric).meta.root_names()]
    classes = table.select("group", "code", "unit")
    if metric.entry.per_class:
        own = with_sources(_by_count(table, formula, read), sources, **named, positive=pl.col("label"))
        micro = classes.join(_by_count(pooled(table), formula, read), on="group", maintain_order="left")
        parts = [own, with_sources(micro, sources, **named, average=pl.lit("micro"))]
    else:
        parts = [with_sources(_by_class(table, formula, read), sources, **named)]
    roles = {
        role: pl.sum_horizontal(0.0, *(f"by {name}" for name in names if name in read)) * pl.col("unit")
        for role, names in _ROLES.items()
    }
    shift = pl.col("smoothed") - pl.col("value")
    return pl.concat(part.select("group", "code", "source", "value", shift=shift, **roles) for part in parts)


def _derivatives(table: pl.LazyFrame, read: list[str], value: Callable[[str, float], pl.LazyFrame]) -> pl.LazyFrame:
    """`value` gives the formula's, for each row of the table, with one of its counts multiplied by a factor."""
    columns = [value(read[0], 1.0).select(smoothed="value")]
    for name in read:
        columns += [value(name, 1 + sign * STEP).rename({"value": f"{name} {sign}"}) for sign in (1, -1)]
    slopes = {
        f"by {name}": ((pl.col(f"{name} 1") - pl.col(f"{name} -1")) / (2 * STEP * pl.col(name))).fill_nan(0.0)
        for name in read
    }
    frames = pl.collect_all([table, *columns], engine="in-memory")
    return pl.concat(frames, how="horizontal").lazy().with_columns(**slopes)


def _by_count(counts: pl.LazyFrame, formula: pl.Expr, read: list[str]) -> pl.LazyFrame:
    table = counts.collect().lazy()
    return _derivatives(table, read, lambda name, by: table.with_columns(pl.col(name) * by).select(value=formula))


def _by_class(counts: pl.LazyFrame, formula: Totals, read: list[str]) -> pl.LazyFrame:
    """A count of one class moves a formula of all classes through that class's terms alone."""
    terms = {f"term{i}": term for i, term in enumerate(formula.terms)}
    totals = {f"{name}_total": stable_sum(pl.col(name)).over("group") for name in terms}
    table = counts.with_columns(**terms).with_columns(**totals).collect().lazy()
    moved = [pl.col(f"{name}_total") + (term - pl.col(name)) for name, term in terms.items()]

    def value(name: str, by: float) -> pl.LazyFrame:
        return table.with_columns(pl.col(name) * by).select(value=formula.finish(*moved))

    return _derivatives(counts, read, value)


def _of_cells(cells: pl.DataFrame, roles: pl.DataFrame, count: int) -> pl.DataFrame:
    """Each source's `slope` by each cell of the matrix, where it is not 0.

    A cell is first taken to be of other classes throughout. Then that is put right for its own class and its guess.
    """
    guessed, table, of_classes = guess < count, cells.lazy(), roles.lazy()
    other = pl.when(guessed).then("true_negative").otherwise("abstained_negative")
    own = (
        pl.when(code == guess)
        .then("true_positive")
        .when(guessed)
        .then("false_negative")
        .otherwise("abstained_positive")
    )
    rest = of_classes.group_by("group", "source").agg(
        stable_sum(pl.col(role)) for role in ("true_negative", "abstained_negative")
    )
    parts = [
        table.join(
            rest.filter((pl.col("true_negative") != 0) | (pl.col("abstained_negative") != 0)), on="group"
        ).with_columns(slope=other),
        table.join(of_classes, on=["group", "code"]).with_columns(
            slope=own - other + pl.col("step") * pl.col("guess_place").fill_nan(0.0)
        ),
        table.filter(code != guess)
        .join(of_classes.rename({"code": "guess"}), on=["group", "guess"])
        .with_columns(slope=pl.col("false_positive") - pl.col("true_negative")),
    ]
    summed = pl.concat(part.select("number", "source", "slope") for part in parts).group_by("number", "source")
    size = pl.col("slope").abs()
    # A formula that does not depend on a count may still read it, and then has a slope of rounding alone.
    slopes = summed.agg(stable_sum(pl.col("slope"))).filter(size > 1e-9 * size.max().over("source"))
    values = of_classes.select("source", "value", "shift").unique("source")
    return slopes.join(table, on="number").join(values, on="source").sort("number", "source").collect()
