"""The sides of a comparison, and the pairs of them that are tested.

A side is a competing column, or a value of `between`. A family is one group of the user's `by`.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._problem.labels import label_text, natural_order
from rocframe._problem.options import hint, listing
from rocframe._problem.problem import Problem, key_names
from rocframe._stats.adjust import Adjustment
from rocframe._stats.combining.rules import Combining
from rocframe._stats.inference import Inference
from rocframe._stats.resampling import with_families
from rocframe.errors import DataError

PLACE = ["family", "positive", "negative"]
"""The columns that say what a pair is compared on."""

MAX_SIDES = 200

Alternative = Literal["two_sided", "greater", "less"]


@dataclass(frozen=True)
class Comparison:
    """The checked options of `compare`."""

    request: Request
    inference: Inference[Any]
    adjustment: Adjustment
    long: bool
    """Whether the sides are values of `between`, which is then the last of the problem's `by`."""
    reference: object
    test_fraction: float | None
    alternative: Alternative
    margin: float
    combinings: tuple[Combining, ...] = ()

    def each_metric(self) -> list["Comparison"]:
        """Split the comparison into one for each metric."""
        labellings = {True: self.request.labelling, False: Labelling()}
        return [
            replace(
                self,
                request=replace(self.request, metrics=(metric,), labelling=labellings[metric.entry.input == "label"]),
            )
            for metric in self.request.metrics
        ]

    @property
    def null(self) -> float:
        """The difference at the edge of the null hypothesis."""
        return -self.margin if self.alternative == "greater" else self.margin

    @property
    def hypothesis(self) -> str | None:
        """The null hypothesis in words, or None if the tests are two-sided."""
        if self.alternative == "two_sided":
            return None
        side = "less" if self.alternative == "greater" else "more"
        return f"one-sided, against a difference of {self.null:zg} or {side}"


@dataclass(frozen=True)
class Sides:
    sample: Sample
    comparison: Comparison
    names: list[str]
    members: pl.DataFrame
    """The values that belong to each side: their `parent`, `predictor`, `family` and `side`, a position in `names`."""
    pairs: pl.DataFrame
    """A row for each test, with the columns `PLACE` and the sides `a` and `b`."""
    baseline: str | None
    """The name of the reference, if it is a baseline. In long form, each model has a baseline on that model's rows."""

    @property
    def paired(self) -> bool:
        return not self.comparison.long or bool(self.sample.problem.pair_on or self.baseline)

    @property
    def shared(self) -> int:
        """How many of the leading group keys the sides of a pair have in common."""
        return len(self.sample.problem.by) - self.comparison.long

    def by_side(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.join(self.members, on=["parent", "predictor"])

    def targets(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Write each pair as a `target`, numbered in order: a row for each of its two values, with `NAME` and
        `sign`."""
        (metric,) = self.comparison.request.metrics
        numbered = pairs.select(*PLACE, "a", "b").with_row_index("target")
        averaged = pl.col("positive").is_null() & metric.entry.per_class
        both = pl.concat(
            numbered.join(self.members, left_on=["family", side], right_on=["family", "side"]).with_columns(sign=sign)
            for side, sign in (("a", 1), ("b", -1))
        )
        return both.with_columns(average=pl.when(averaged).then(pl.lit("macro")), metric=pl.lit(metric.text)).sort(
            "target", "sign"
        )

    def defined_targets(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Return the `targets` of only those pairs that have a `difference`."""
        defined = pairs.with_row_index("target").drop_nulls("difference")
        return self.targets(pairs).join(defined, on="target", how="semi")

    def both(self, table: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """Return the pairs in order, with each side's columns from `table`. A column `x` becomes `x_a` and `x_b`."""
        table, pairs = self.by_side(table), self.pairs
        on = [name for name in PLACE if name in table.columns]
        for side in "ab":
            side_columns = table.select(*on, pl.col("side").alias(side), pl.col(columns).name.suffix(f"_{side}"))
            pairs = pairs.join(side_columns, on=[*on, side], how="left", nulls_equal=True, maintain_order="left")
        return pairs


def compared_predictors(problem: Problem, metric: ChosenMetric) -> list[str]:
    """The models that have a value of the metric."""
    if problem.predictions and metric.entry.input in ("label", "regression"):
        return [column.name for column in problem.predictions]
    return problem.task.models([column.name for column in problem.scores]) or problem.predictors


def find_sides(sample: Sample, comparison: Comparison, table: pl.DataFrame, predictors: list[str]) -> Sides:
    """Find the sides and the pairs to test, from a table of the metric's values.

    In long form, the sides are the values of `between`, and are compared on the first of the predictors.
    """
    problem, request, long, reference = sample.problem, comparison.request, comparison.long, comparison.reference
    parents = with_families(sample.groups, len(problem.by) - long).unique("parent").collect()
    if long:
        model, dtype = pl.col(key_names(len(problem.by))[-1]), problem.by[-1].dtype
        levels = parents.select(model.unique()).sort(natural_order(model, dtype)).to_series()
        if levels.has_nulls():
            raise DataError("the `between` column has rows that name no model", "between")
        names = [label_text(text, dtype) for text in levels.cast(pl.String)]
        side = model.cast(pl.String).replace_strict(levels.cast(pl.String), range(len(names)), return_dtype=pl.Int64)
        sides = parents.select("parent", "family", side=side, predictor=pl.lit(predictors[0]))
        reference = reference if reference is None or request.baselines else label_text(reference, dtype)
    else:
        names = predictors
        sides = parents.select("parent", "family").join(
            pl.DataFrame({"side": range(len(names)), "predictor": names}), how="cross"
        )
    baseline = next((name for name in request.baselines if name not in names), None)
    if not 2 <= len(names) + bool(baseline) <= MAX_SIDES:
        raise DataError(f"a comparison takes 2 to {MAX_SIDES} models, not {len(names)} ({listing(names)})", "between")
    if baseline:
        count = len(names)
        numbers = [(a, count + a if long else count) for a in range(count)]
        baseline_side = pl.col("side") + count if long else pl.lit(count, pl.Int64)
        sides = pl.concat([sides, sides.with_columns(side=baseline_side, predictor=pl.lit(baseline)).unique()])
        names = [*names, *[baseline] * (count if long else 1)]
    elif reference is None:
        numbers = [(a, b) for a in range(len(names)) for b in range(a + 1, len(names))]
    elif reference in names:
        numbers = [(a, names.index(reference)) for a, name in enumerate(names) if name != reference]
    else:
        raise DataError(
            f"`reference` {reference!r} is not a model; {hint(reference, [*names, *BASELINES])}", "reference"
        )
    places = table.join(sides, on=["parent", "predictor"]).select(PLACE).unique()
    pairs = places.join(pl.DataFrame(numbers, schema=["a", "b"], orient="row"), how="cross")
    return Sides(sample, comparison, names, sides, pairs, baseline)
