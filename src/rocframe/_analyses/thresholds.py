"""`thresholds`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._core.keywords import Keywords
from rocframe._core.naming import contrast_columns
from rocframe._core.options import series
from rocframe._core.problem import describe_scores
from rocframe._core.result import CutOff
from rocframe._core.sample import Sample
from rocframe._curves.kinds import COUNTS
from rocframe._curves.thresholds import ChosenRule, choose_rules, threshold_table


@dataclass(frozen=True, kw_only=True, eq=False)
class Thresholds(RowAnalysis):
    call = "thresholds"

    rules: tuple[ChosenRule, ...]
    pools_folds: bool

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        problem = describe_scores(schema, keywords, cls.call)
        pools_folds = keywords.peek("folds") is not None
        return cls(problem=problem, rules=choose_rules(keywords.take("rules")), pools_folds=pools_folds)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        own = numbers("threshold", "tpr", "fpr", "precision", *COUNTS, "tied")
        return texts(*contrast_columns(self.problem), "rule") | own | texts("note")

    def compute(self, sample: Sample) -> pl.LazyFrame:
        return threshold_table(sample, self.rules)

    @property
    def facts(self) -> dict[str, Any]:
        sides = zip(self.problem.scores, self.problem.lower, strict=True)
        return {"cut_offs": tuple(CutOff(column.name, lower) for column, lower in sides)}

    def words(self) -> Iterator[str]:
        rows = "the same rows, with folds pooled" if self.pools_folds else "the same rows"
        rules = series([rule.text for rule in self.rules])
        yield f"Cut-offs were chosen on {rows}, by {rules}; of equally good ones, the strictest was taken."
