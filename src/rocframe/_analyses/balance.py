"""The size of each class, for reports. Not public."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import pick, with_keys
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._normalise.problems import stated_problem
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Regression


@dataclass(frozen=True, kw_only=True, eq=False)
class Balance(RowAnalysis):
    """Per group, its rows `n` and `dropped`, and per class or other outcome (`positive`) its `count` of rows."""

    call = "balance"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        statement, problem = stated_problem(schema, keywords, regression=keywords.peek("task") == "regression")
        return cls(statement=statement, problem=problem)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("predictor", "positive") | numbers("count", "n", "dropped")

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        labels = ByLabel(source, self.problem)
        return labels.named(self.on(labels.each, labels.rows).filter(positive="1"))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        groups, (classes, outcome) = sample.groups.select("group", "parent"), sample.problem.task.outcomes
        if isinstance(self.problem.task, Regression):
            return with_keys(groups.with_columns(predictor=None, positive=None, count=None), sample)
        count = pl.col("f").sum() if self.problem.frequency else pl.len().cast(pl.Float64)
        parts = sample.every_row().map_rows(lambda rows: rows.group_by("group", code=outcome).agg(count=count))
        counts = parts.group_by("group", "code").sum()
        codes = pl.LazyFrame().select(code=pl.int_range(len(classes), dtype=pl.UInt32))
        table = groups.join(codes, how="cross").join(counts, on=["group", "code"], how="left").sort("group", "code")
        named = table.with_columns(
            pl.col("count").fill_null(0.0), predictor=None, positive=pick(classes, pl.col("code"))
        )
        return with_keys(named, sample)
