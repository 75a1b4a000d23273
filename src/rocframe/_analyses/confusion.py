"""`confusion`."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from rocframe._analyses.analysis import Needs, RowAnalysis, numbers, texts
from rocframe._core.keywords import Keywords
from rocframe._core.problem import describe
from rocframe._core.sample import Sample
from rocframe._metrics.confusion import Labelling, choose_labelling, confusion_table


@dataclass(frozen=True, kw_only=True, eq=False)
class Confusion(RowAnalysis):
    call = "confusion"

    labelling: Labelling

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        problem = describe(schema, keywords)
        return cls(problem=problem, labelling=choose_labelling(keywords, problem))

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("predictor", "truth", "prediction") | numbers("count")

    @property
    def needs(self) -> Needs:
        return Needs(probabilities=self.labelling.unit_interval, classes=True)

    def compute(self, sample: Sample) -> pl.LazyFrame:
        return confusion_table(sample, self.labelling, listed=bool(self.problem.task.classes))

    @property
    def facts(self) -> dict[str, Any]:
        return {"cut_offs": self.labelling.cut_offs}
