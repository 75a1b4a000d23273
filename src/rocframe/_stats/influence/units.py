"""The observations that have an influence, and the form in which each kind of metric hands it over."""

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
"""How often a unit is counted that was not seen, but whose absence would leave a value without its variance."""

PHANTOMS = pl.Schema({"phantom": pl.Int64(), "source": pl.Int64(), "u": pl.Float64()})


@dataclass(frozen=True)
class Observations:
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
        problem, one = sample.problem, pl.lit(1.0)
        rows, w = sample.input.numbered().then(sample.preparation()), pl.col("w") if problem.weighted else one
        strata = problem.estimated.strata if problem.estimated else ()
        if problem.frequency and not problem.unit:
            return Observations(rows, ["row"], w / pl.col("f"), pl.col("f"), strata)
        return Observations(rows, problem.unit or ["row"], w, one, strata)

    @property
    def carried(self) -> list[str]:
        """The columns, beside `w`, that must stay with a row."""
        return [*self.unit, *self.strata, *self.times.meta.root_names()]

    def influence(self, slope: pl.Expr, second: pl.Expr | None = None) -> list[pl.Expr]:
        """The columns of `Influence.rows`, from a value's derivative by a row's weight."""
        return [*map(pl.col, [*self.unit, *self.strata]), *influence_columns(slope * self.each, self.times, second)]


def influence_columns(u: pl.Expr, times: pl.Expr, second: pl.Expr | None = None) -> list[pl.Expr]:
    side = pl.lit(False) if second is None else second
    return [pl.col("source").cast(pl.Int64), u.alias("u"), times.alias("times"), side.alias("second")]


@dataclass(frozen=True)
class Influence:
    rows: Source
    """The unit's columns, `source`, the influence `u`, its `times`, and whether it is of the `second` of the two
    samples that a ranking compares. A unit that does not enter a value has no row for it."""
    phantoms: pl.DataFrame
    """The same for phantom units."""
    direct: Source | None = None
    """Further rows, of the influence that does not come by way of the task's weights."""


def stacked(parts: Sequence[Source]) -> Source:
    return reduce(lambda earlier, part: earlier.followed_by(part), parts)


def poolings(sources: pl.DataFrame) -> list[bool]:
    """Whether the sources are of single classes (False), of the micro average (True), or of both."""
    return sorted(set(sources["average"].is_not_null())) or [False]


def with_sources(table: pl.LazyFrame, sources: pl.DataFrame, **names: pl.Expr) -> pl.DataFrame:
    """The rows that are sources, with their `source` and `value`. `names` say what each row is a value of."""
    on = ["group", *IDENTITY[:-1]]
    named = table.with_columns(**dict.fromkeys(on[1:], NO_TEXT) | names)
    return named.join(
        sources.lazy().select(*on, "source", "value"), on=on, nulls_equal=True, maintain_order="left"
    ).collect(engine="in-memory")


def looked_up(rows: pl.LazyFrame, table: pl.DataFrame, on: list[str]) -> pl.LazyFrame:
    """The rows that have a match in a small table, in order and with its columns."""
    if table.height != 1:
        return rows.join(table.lazy(), on=on, maintain_order="left")
    # Constants take no memory.
    values = {column.name: pl.lit(column.item(), column.dtype) for column in table}
    return rows.filter(pl.col(name) == values.pop(name) for name in on).with_columns(**values)


class Classes:
    """How much of each class there is, by `group` and `code`."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.problem: Problem = sample.problem

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """Its `weight`."""
        return self._sample.totals(lambda rows: rows, ["group", "code"]).collect()

    def typical(self, code: pl.Expr) -> pl.DataFrame:
        """With this `code`: its `weight`, and `typical`, that of one unit. Their ratio is Kish's effective size."""
        seen, keys = Observations.of(self._sample), ["group", "code"]
        # The step is sent to workers, so it must not hold `seen` and its source.
        columns = [*map(pl.col, ["group", *seen.unit]), code.alias("code"), seen.each.alias("w"), seen.times.alias("f")]
        rows = seen.rows.then(lambda rows: rows.select(columns))
        w, f = pl.col("w"), pl.col("f")
        if unit := self.problem.unit:

            def by_unit(rows: pl.LazyFrame) -> pl.LazyFrame:
                return rows.group_by(*keys, *unit, maintain_order=True).agg(stable_sum(w), f.first())

            rows = rows.then(by_unit).gathered(unit).then(by_unit)

        def summed(rows: pl.LazyFrame) -> pl.LazyFrame:
            # Scaled, since a weight's square may be beyond a float.
            scale = unit_of(w.max())
            typical = stable_sum(f * (w * scale) ** 2) / stable_sum(f * w * scale) / scale
            return rows.group_by(keys).agg(weight=stable_sum(f * w), typical=typical)

        weight = pl.col("weight")
        typical = stable_sum(weight / stable_sum(weight) * pl.col("typical"))
        return rows.map(summed).group_by(keys).agg(stable_sum(weight), typical=typical).sort(keys).collect()

    def effective(self, values: pl.DataFrame) -> pl.DataFrame:
        """Add the effective sizes `P` and `N` to rows that name a `group` and a contrast. Without one, all count."""
        classes = self._sample.remember("typical", lambda: self.typical(pl.col("code")))
        label, size = pl.lit(pl.Series(self.problem.task.classes)).gather("code"), pl.col("weight") / pl.col("typical")
        sizes = classes.select("group", label=label, size=size)
        totals = sizes.group_by("group").agg(total=stable_sum(pl.col("size")))
        table = values.join(totals, on="group", maintain_order="left")
        for side in ("positive", "negative"):
            of_side = sizes.rename({"label": side, "size": f"{side}_size"})
            table = table.join(of_side, on=["group", side], how="left", maintain_order="left")
        total, own, other = (
            pl.col("total"),
            *(pl.col(f"{side}_size").fill_null(0.0) for side in ("positive", "negative")),
        )
        is_of_all = pl.col("positive").is_null()
        return table.with_columns(
            P=pl.when(is_of_all).then(total).otherwise(own),
            N=pl.when(is_of_all).then(total).when(pl.col("negative").is_null()).then(total - own).otherwise(other),
        ).drop("total", "positive_size", "negative_size")


def sizes_by_fold(values: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """The effective numbers of rows, `P` and `N`, of each value in each of its folds."""
    by_fold = values.select(NAME).join(sample.groups.select("group", "parent").collect(), on="parent")
    return Classes(sample.afresh(sample.problem.unclustered())).effective(by_fold)
