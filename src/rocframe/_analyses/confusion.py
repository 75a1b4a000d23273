"""The analysis behind `confusion`: a confusion matrix for each group, model and cut-off."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._engine.naming import with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import confusion_table, cut_off_rows
from rocframe._metrics.labelling import Labelling, choose_labelling
from rocframe._normalise.problems import stated_problem
from rocframe._problem.keywords import Keywords
from rocframe._problem.problem import Problem


@dataclass(frozen=True, kw_only=True, eq=False)
class Confusion(RowAnalysis):
    call = "confusion"

    labelling: Labelling

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        statement, problem = stated_problem(schema, keywords)
        return cls(statement=statement, problem=problem, labelling=choose_labelling(keywords, problem))

    @property
    def columns(self) -> dict[str, pl.DataType]:
        named = texts("positive") if self.problem.task.positive or self.statement.positive is not None else {}
        if self.labelling.listed:
            named |= texts("rule") | numbers("threshold") | texts("cut_off")
        return texts("predictor") | named | texts("truth", "prediction") | numbers("count")

    @property
    def needs(self) -> AnalysisNeeds:
        return AnalysisNeeds(probabilities=self.labelling.unit_interval, stages=self.labelling.chooses)

    def for_problem(self, problem: Problem) -> Self:
        return replace(self, problem=problem, labelling=self.labelling.suited_to(problem))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        # The `classes` of a censored outcome say how follow-up ended. They are not the classes of the matrix.
        tables, is_listed = [], bool(self.problem.task.classes) and not self.problem.time
        for turn in self.labelling.each():
            rows = sample.with_empty_cache()
            labelling = turn.settled(rows, printed=True)
            table = confusion_table(rows, labelling, listed=is_listed)
            if labelling.listed:
                table = table.join(cut_off_rows(rows, labelling), on=["parent", "predictor"], maintain_order="left")
            tables.append(table.with_columns(positive=pl.lit(self.problem.task.positive, pl.String)))
        table = pl.concat(tables).sort("parent", "order", maintain_order=True)
        if sample.problem.estimated:
            is_unknown = pl.col("parent").is_in(sample.unweighable["group"].implode())
            table = table.with_columns(count=pl.when(~is_unknown).then("count"))
        return with_keys(table, sample)

    @property
    def facts(self) -> dict[str, pl.Expr]:
        given = self.labelling.cut_offs and not self.labelling.listed
        return ({"cut_off": self.labelling.given_text(pl.col("predictor"))} if given else {}) | super().facts
