"""`residuals`."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._curves.residuals import residual_table
from rocframe._engine.sample import Sample
from rocframe._normalise.describe import describe
from rocframe._problem.keywords import Keywords


@dataclass(frozen=True, kw_only=True, eq=False)
class Residuals(RowAnalysis):
    call = "residuals"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        for key in ("score", "positive", "classes", "direction", "multiclass"):
            keywords.leave(key, f"`{key}` does not apply to {cls.call}")
        return cls(problem=describe(schema, keywords, regression=True))

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("predictor") | numbers("truth", "prediction", "residual", "count")

    def compute(self, sample: Sample) -> pl.LazyFrame:
        return residual_table(sample)
