"""The observations that have an influence, and the form in which every kind of metric returns their influences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import polars as pl

from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import IDENTITY, NAME, NO_TEXT
from rocframe._problem.problem import Problem

STEP = 2.0**-17
"""The relative step of a central difference, at which its error and that of rounding are both near 1e-10."""

PHANTOM = 0.5
"""How many units a phantom counts as. A phantom was not seen, but without it a value would lack its variance."""

PHANTOMS = pl.Schema({"phantom": pl.Int64(), "source": pl.Int64(), "u": pl.Float64()})


@dataclass(frozen=True)
class Observations:
    """A sample's rows, with the columns that name each row's `unit`."""

    rows: Source
    unit: list[str]
    each: pl.Expr
    """The weight of one of the observations that a row stands for."""
    times: pl.Expr
    """How many units a row stands for."""
    strata: Sequence[str] = ()
    """The columns by which the task's weights were estimated."""

    @staticmethod
    def of(sample: Sample) -> "Observations":
        problem, unit_weight = sample.problem, pl.lit(1.0)
        rows, w = sample.input.numbered().then(sample.preparation()), pl.col("w") if problem.weighted else unit_weight
        strata = problem.estimated.strata if problem.estimated else ()
        if problem.frequency and not problem.unit:
            return Observations(rows, ["row"], w / pl.col("f"), pl.col("f"), strata)
        return Observations(rows, problem.unit or ["row"], w, unit_weight, strata)

    @property
    def carried(self) -> list[str]:
        """The columns, beside `w`, that must stay with a row."""
        return [*self.unit, *self.strata, *self.times.meta.root_names()]

    def influence(self, slope: pl.Expr, second: pl.Expr | None = None) -> list[pl.Expr]:
        """Return the columns of `Influence.rows`, given a value's derivative by a row's weight."""
        return [*map(pl.col, [*self.unit, *self.strata]), *influence_columns(slope * self.each, self.times, second)]


def influence_columns(u: pl.Expr, times: pl.Expr, second: pl.Expr | None = None) -> list[pl.Expr]:
    side = pl.lit(False) if second is None else second
    return [pl.col("source").cast(pl.Int64), u.alias("u"), times.alias("times"), side.alias("second")]


@dataclass(frozen=True)
class Influence:
    rows: Source
    """A row for each influence: the unit's columns, the `source`, the influence `u`, how many `times` it counts, and
    whether the row is in the `second` of the two classes that a ranking compares. A unit that does not enter a value
    has no row for that value."""
    phantoms: pl.DataFrame
    """The influences of phantom units, in the columns `PHANTOMS`."""
    direct: Source | None = None
    """Further rows, of the influence that does not come by way of the task's weights."""


def stacked(parts: Sequence[Source]) -> Source:
    return reduce(lambda earlier, part: earlier.followed_by(part), parts)


def poolings(sources: pl.DataFrame) -> list[bool]:
    """Return the values of `micro` that the sources need: False for single classes, True for the micro average."""
    return sorted(set(sources["average"].is_not_null())) or [False]


def with_sources(table: pl.LazyFrame, sources: pl.DataFrame, **names: pl.Expr) -> pl.DataFrame:
    """Keep the rows of a table that are sources, and add their `source` and `value`.

    `names` gives the predictor, classes and average of each row. Any that it leaves out is null.
    """
    on = ["group", *IDENTITY[:-1]]
    named = table.with_columns(**dict.fromkeys(on[1:], NO_TEXT) | names)
    return named.join(
        sources.lazy().select(*on, "source", "value"), on=on, nulls_equal=True, maintain_order="left"
    ).collect(engine="in-memory")


def looked_up(rows: pl.LazyFrame, table: pl.DataFrame, on: list[str]) -> pl.LazyFrame:
    """Join rows to a small table, keeping their order and dropping those without a match."""
    if table.height != 1:
        return rows.join(table.lazy(), on=on, maintain_order="left")
    # Constants take no memory.
    values = {column.name: pl.lit(column.item(), column.dtype) for column in table}
    return rows.filter(pl.col(name) == values.pop(name) for name in on).with_columns(**values)


class Classes:
    """The size of each class in each group of a sample, by `group` and `code`."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.problem: Problem = sample.problem

    @staticmethod
    def unclustered(sample: Sample) -> "Classes":
        """Return the sample's classes with each row as a unit, whatever its cluster."""
        return Classes(sample.with_empty_cache(sample.problem.unclustered()))

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """The total `weight` of each class."""
        return self._sample.totals(lambda rows: rows, ["group", "code"]).collect()

    def typical(self, code: pl.Expr) -> pl.DataFrame:
        """Return the total `weight` of each class that `code` defines, and the `typical` weight of a unit, Σw² / Σw.

        The first divided by the second is Kish's effective size.
        """
        observations, keys = Observations.of(self._sample), ["group", "code"]
        # The step is sent to workers, so it must not hold `observations` and their source.
        columns = [
            *map(pl.col, ["group", *observations.unit]),
            code.alias("code"),
            observations.each.alias("w"),
            observations.times.alias("f"),
        ]
        rows = observations.rows.then(lambda rows: rows.select(columns))
        w, f = pl.col("w"), pl.col("f")
        if unit := self.problem.unit:

            def by_unit(rows: pl.LazyFrame) -> pl.LazyFrame:
                return rows.group_by(*keys, *unit, maintain_order=True).agg(stable_sum(w), f.first())

            rows = rows.then(by_unit).gathered(unit).then(by_unit)

        def summed(rows: pl.LazyFrame) -> pl.LazyFrame:
            # The weights are scaled, since the square of a weight may overflow a float.
            scale = unit_of(w.max())
            typical = stable_sum(f * (w * scale) ** 2) / stable_sum(f * w * scale) / scale
            return rows.group_by(keys).agg(weight=stable_sum(f * w), typical=typical)

        weight = pl.col("weight")
        typical = stable_sum(weight / stable_sum(weight) * pl.col("typical"))
        return rows.map(summed).group_by(keys).agg(stable_sum(weight), typical=typical).sort(keys).collect()

    def effective(self, values: pl.DataFrame) -> pl.DataFrame:
        """Add the effective class sizes `P` and `N` to rows that name a `group` and a contrast.

        Where a row names no positive class, both are the effective size of the whole group.
        """
        classes = self._sample.remember("typical", lambda: self.typical(pl.col("code")))
        label, size = pl.lit(pl.Series(self.problem.task.classes)).gather("code"), pl.col("weight") / pl.col("typical")
        sizes = classes.select("group", label=label, size=size)
        totals = sizes.group_by("group").agg(total=stable_sum(pl.col("size")))
        table = values.join(totals, on="group", maintain_order="left")
        for side in ("positive", "negative"):
            side_sizes = sizes.rename({"label": side, "size": f"{side}_size"})
            table = table.join(side_sizes, on=["group", side], how="left", maintain_order="left")
        total = pl.col("total")
        positives, negatives = (pl.col(f"{side}_size").fill_null(0.0) for side in ("positive", "negative"))
        has_no_contrast = pl.col("positive").is_null()
        return table.with_columns(
            P=pl.when(has_no_contrast).then(total).otherwise(positives),
            N=pl.when(has_no_contrast)
            .then(total)
            .when(pl.col("negative").is_null())
            .then(total - positives)
            .otherwise(negatives),
        ).drop("total", "positive_size", "negative_size")


def sizes_by_fold(values: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """Return the effective class sizes, `P` and `N`, of each value in each of its folds."""
    by_fold = values.select(NAME).join(sample.groups.select("group", "parent").collect(), on="parent")
    return Classes.unclustered(sample).effective(by_fold)
