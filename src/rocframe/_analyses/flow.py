"""The flow of rows that STARD asks for: those read, those excluded by each cause, and those analysed by outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._analyses.row_sets import count_abstentions
from rocframe._engine.naming import pick
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._normalise.problems import stated_problem
from rocframe._problem.columns import Column, Finder
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multilabel, Regression
from rocframe._problem.problem import Problem
from rocframe._problem.result import Result
from rocframe.errors import SpecError

_STAGES = pl.Enum(["read", "excluded", "analysed"])
_COLUMNS = texts("stage", "cause", "column", "outcome") | numbers("n")
_Cause = tuple[str, str | None, pl.Expr]
"""The `cause`, its `column`, and whether it applies to a row."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Flow(RowAnalysis):
    """Counts the flow of rows. An excluded row counts once, under its first cause.

    All groups are pooled, but each horizon has a separate flow.
    """

    call = "flow"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        asked = {"regression": keywords.peek("task") == "regression", "needs_truth": keywords.has("truth")}
        statement, problem = stated_problem(schema, keywords, ["proxy", "abstentions"], needs_a_model=False, **asked)
        if isinstance(problem.task, Multilabel):
            raise SpecError("a gap drops a multilabel row for one label alone, so the rows have no one flow", "show")
        return cls(statement=statement, problem=problem)

    @property
    def groups(self) -> dict[str, Column]:
        return {key: column for key, column in super().groups.items() if column.role == "horizon"}

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return dict(_COLUMNS)

    @property
    def facts(self) -> dict[str, pl.Expr]:
        return {}

    def run(self, source: Source) -> Result:
        result = super().run(source)
        return replace(result, rows=_summed(result.rows, list(result.groups)))

    def tables_under_drop_each(self, source: Source, whole: RowAnalysis) -> Iterator[pl.DataFrame]:
        yield self.table_of_problem(source, whole)

    def table_of_problem(self, source: Source, whole: RowAnalysis) -> pl.DataFrame:
        problem = self.problem.with_only_models(()) if self.problem.drops_each else self.problem
        frequency = problem.frequency
        times = frequency.expr.fill_nan(None).fill_null(1.0) if frequency else pl.repeat(1.0, pl.len())
        lines: list[tuple[str, str | None, str | None, pl.Expr]] = [("read", None, None, times.sum())]
        remaining = pl.lit(True)
        for cause, column, applies in self._exclusions(problem, source.schema):
            lines.append(("excluded", cause, column, (times * (remaining & applies)).sum()))
            remaining &= ~applies
        lines.append(("analysed", None, None, (times * remaining).sum()))
        lines += [("analysed", cause, column, (times * (remaining & has)).sum()) for cause, column, has in self._gaps()]

        sums = [count.alias(str(i)) for i, (*_, count) in enumerate(lines)]
        counts = source.map(lambda rows: rows.select(sums)).sum().collect().row(0)
        stages = [(stage, cause, column, None, n) for (stage, cause, column, _), n in zip(lines, counts, strict=True)]
        parts = [pl.DataFrame(stages, _COLUMNS, orient="row")]
        if not isinstance(problem.task, Regression):
            parts.append(self.compute(replace(self, problem=problem).sample(source).scored()).collect())
        if self.has_abstentions:
            parts += self._abstentions(source)
        horizons = {key: column.expr for key, column in self.groups.items()}
        return pl.concat(parts, how="diagonal").select(**horizons, **{name: name for name in _COLUMNS})

    def compute(self, sample: Sample) -> pl.LazyFrame:
        """Count the analysed rows by outcome. Tasks have no classes in common, so they get no such lines."""
        outcomes, code = sample.problem.task.outcomes
        if self.statement.has_tasks or not (outcomes and self.statement.has_truth):
            return pl.LazyFrame(schema=_COLUMNS)
        count = pl.col("f").sum() if sample.problem.frequency else pl.len().cast(pl.Float64)
        counts = sample.every_row().map_rows(lambda rows: rows.group_by(code=code).agg(n=count))
        named = {"stage": pl.lit("analysed"), "outcome": pick(outcomes, pl.col("code"))}
        return counts.group_by("code").sum().sort("code").with_columns(**named).drop("code")

    def _abstentions(self, source: Source) -> Iterator[pl.DataFrame]:
        """Count the analysed rows in which each model gave no answer."""
        models = [[name] for name in self.problem.predictors]
        for problem in map(self.problem.with_only_models, models) if self.problem.drops_each else [self.problem]:
            sample = replace(self, problem=problem).sample(source).scored()
            counts = count_abstentions(sample if self._needs_labels else sample.with_unlabelled())
            named = {"stage": pl.lit("analysed"), "cause": pl.lit("abstained"), "column": pl.col("predictor")}
            yield counts.select(**named, n="abstained").collect()

    @property
    def _needs_labels(self) -> bool:
        return self.statement.has_truth and not self.problem.proxy

    def _exclusions(self, problem: Problem, schema: pl.Schema) -> Iterator[_Cause]:
        """Yield the causes that exclude a row, in the order in which they are applied."""
        if choosing := problem.choose_on:
            yield "choose_on", choosing.name, choosing.expr.fill_null(False)
        for column in problem.with_role("weight", "frequency").values():
            yield "zero", column.name, column.expr.eq_missing(0)
        columns = [column for name, column in problem.measured.items() if name != "truth" or self._needs_labels]
        columns += [Finder(schema).any("missing", name) for name in self.statement.shared.required if problem.kept]
        for column in columns:
            yield "missing", column.name, column.is_missing(column.expr)
        if problem.kept:
            yield "unpaired", None, problem.kept.expr.is_null()

    def _gaps(self) -> Iterator[_Cause]:
        """Yield the missing values that do not exclude a row from the analysis."""
        problem = self.problem
        columns = [*problem.scores, *problem.predictions] if problem.drops_each else []
        for column in [*columns, *([problem.truth] if problem.proxy else [])]:
            yield "missing", column.name, column.is_missing(column.expr)


def with_rows_read(result: Result, left_out: Sequence[tuple[str, float]]) -> Result:
    """Add the rows that the columns of a `where` had left out before the flow was counted."""
    rows, groups = result.rows, list(result.groups)
    read = rows.filter(stage="read")
    lines = [
        read.with_columns(stage=pl.lit(stage), cause=pl.lit(cause, pl.String), column=pl.lit(name, pl.String), n=n)
        for column, n in left_out
        for stage, cause, name in (("read", None, None), ("excluded", "where", column))
    ]
    return replace(result, rows=_summed(pl.concat([*lines, rows], how="vertical_relaxed"), groups))


def _summed(rows: pl.DataFrame, groups: list[str]) -> pl.DataFrame:
    """Give one line for each cause that applies to any row, in the order of the stages."""
    sums = rows.group_by(pl.exclude("n"), maintain_order=True).agg(pl.sum("n"))
    sums = sums.filter((pl.col("n") > 0) | pl.col("cause").is_null())
    return sums.sort(*groups, pl.col("stage").cast(_STAGES), maintain_order=True)
