"""`residuals`: predicted against true values, as a point per row, or per square of a grid when rows are many."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._engine.naming import with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.regression import y
from rocframe._normalise.problems import stated_problem
from rocframe._problem.keywords import Keywords

MAX_ROWS = 2_000
GRID = 48


def residual_table(sample: Sample) -> pl.LazyFrame:
    tables = [
        _points(sample, pl.col(f"q{i}").cast(pl.Float64)).with_columns(order=i, predictor=pl.lit(column.name))
        for i, column in enumerate(sample.problem.predictions)
    ]
    return with_keys(pl.concat(tables).sort("parent", "order", "truth", "prediction"), sample)


def _points(sample: Sample, predicted: pl.Expr) -> pl.LazyFrame:
    """Give each group's points: one for each distinct row, or in a large group the mean of each square of a grid."""
    axes = {"across": predicted, "up": y - predicted}
    lows = {f"{name}_low": axis.min() for name, axis in axes.items()}
    highs = {f"{name}_high": axis.max() for name, axis in axes.items()}
    ends = sample.map_rows(lambda rows: rows.group_by("group").agg(**lows, **highs))
    ends = ends.group_by("group").agg(pl.col(*lows).min(), pl.col(*highs).max())
    ends = sample.source.hold(ends.join(sample.groups.select("group", "n"), on="group"))

    def place(name: str) -> pl.Expr:
        low, high = pl.col(f"{name}_low"), pl.col(f"{name}_high")
        binned = ((axes[name] - low) / (high - low) * GRID).floor().fill_nan(0).clip(0, GRID - 1)
        return pl.when(pl.col("n") <= MAX_ROWS).then(axes[name]).otherwise(binned).alias(name)

    def placed(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.join(ends, on="group", maintain_order="left").with_columns(map(place, axes))

    means = sample.totals(placed, ["group", *axes], truth=y, prediction=predicted).select(
        pl.col("truth", "prediction") / pl.col("weight"), parent="group", count="weight"
    )
    return means.with_columns(residual=pl.col("truth") - pl.col("prediction"))


@dataclass(frozen=True, kw_only=True, eq=False)
class Residuals(RowAnalysis):
    call = "residuals"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        for key in ("score", "positive", "classes", "direction", "multiclass"):
            keywords.leave(key, f"`{key}` does not apply to {cls.call}")
        statement, problem = stated_problem(schema, keywords, regression=True)
        return cls(statement=statement, problem=problem)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("predictor") | numbers("truth", "prediction", "residual", "count")

    def compute(self, sample: Sample) -> pl.LazyFrame:
        return residual_table(sample)
