"""The base classes of analyses, which check a call against the data and compute its table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self, TypeVar

import polars as pl

from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source, all_at_once
from rocframe._metrics.labelling import names_a_rule
from rocframe._metrics.metric import ChosenMetric
from rocframe._normalise.audit import Audit
from rocframe._normalise.describe import refuse_double_roles
from rocframe._normalise.problems import normalise
from rocframe._normalise.statement import Statement
from rocframe._normalise.suspects import (
    findings_of_task,
    gaps_in_benchmark,
    may_be_constant,
    model_areas,
    reversed_areas,
    signs,
    suspects,
)
from rocframe._problem.columns import Column
from rocframe._problem.findings import Finding, tell
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.labels import natural_order
from rocframe._problem.options import series
from rocframe._problem.problem import Problem, key_names
from rocframe._problem.result import Result, public_name
from rocframe._stats.combining.rules import Combining
from rocframe._stats.inference import Inference
from rocframe.errors import DataError, SpecError

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis(ABC):
    """One checked call, which can be run on a source to give a result."""

    call: ClassVar[str]
    """The name of its public function."""

    keywords: Mapping[str, Any] = field(default_factory=dict)
    """The keywords that the analysis was given and used."""
    where: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    """The `where` condition of a spec's output. The run hands the analysis only the rows that meet it."""

    @classmethod
    def build(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        analysis = cls.resolve(schema, keywords)
        return replace(analysis, keywords=keywords.used(analysis.kind))

    @classmethod
    @abstractmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        """Take the keywords that apply, and check them."""

    @property
    def kind(self) -> str:
        """The kind of result that the analysis gives."""
        return self.call

    @abstractmethod
    def run(self, source: Source) -> Result: ...

    def words(self, result: Result) -> Iterator[str]:
        """Describe what the analysis did, as sentences of a methods paragraph."""
        yield from ()

    def is_like(self, other: "Analysis") -> bool:
        return type(self) is type(other) and (self.keywords, self.where) == (other.keywords, other.where)


@dataclass(frozen=True)
class AnalysisNeeds:
    """What an analysis requires of the data and the engine.

    Each text names, for errors, the option that requires it.
    """

    probabilities: str | None = None
    """Why the scores must lie in [0, 1]."""
    memory: str | None = None
    """The option, if any, that cannot be written as one plan and reads all rows into memory."""
    one_piece: str | None = None
    """The option, if any, that can be written as one plan but cannot be computed on partitions."""
    stages: bool = False
    """Whether the analysis takes several passes: it is not one plan, but it can be computed on partitions."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RowAnalysis(Analysis):
    """An analysis of predictions."""

    statement: Statement
    problem: Problem
    """The outline that the options were checked against. During a computation, it is one normalised problem."""
    inference: Inference[Any] | None = None
    """The interval or test that was asked for."""
    combinings: tuple[Combining, ...] = ()

    @classmethod
    def build(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        analysis = super().build(schema, keywords)
        refuse_double_roles(analysis.problem)
        return analysis

    @property
    @abstractmethod
    def columns(self) -> dict[str, pl.DataType]:
        """The names and types of the result's columns that follow the group columns."""

    @abstractmethod
    def compute(self, sample: Sample) -> pl.LazyFrame:
        """Plan the table of one sample: the group keys and `columns`, with rows in the order of results."""

    @property
    def needs(self) -> AnalysisNeeds:
        return AnalysisNeeds()

    @property
    def facts(self) -> dict[str, pl.Expr]:
        """Further columns, which state what the options decided. They come last, except for `note`."""
        problem, facts = self.problem, {}
        if self.inference:
            facts["level"] = pl.lit(self.inference.level, pl.Float64)
        if self.combinings:
            facts["combined"] = pl.lit(", and then over ".join(step.words for step in self.combinings))
        if problem.proxy:
            facts["proxy"] = pl.lit(problem.proxy.name)
        if self.has_abstentions and self.call != "confusion":
            facts["abstentions"] = pl.lit("exclude" if problem.excludes_abstentions else "wrong")
        if problem.weight:
            facts["weighted_by"] = pl.lit(problem.weight.name)
        if problem.choose_on or self.call == "thresholds" or names_a_rule(self.keywords.get("threshold")):
            facts["chosen_on"] = pl.lit(problem.choose_on and problem.choose_on.name, pl.String)
        return facts

    @property
    def groups(self) -> dict[str, Column]:
        """The result's group columns, by their keys `k0`, `k1` and so on. Combined columns are left out."""
        keyed_columns = zip(key_names(len(self.problem.by)), self.problem.by, strict=True)
        return {key: column for key, column in keyed_columns if column.role != "combine"}

    @property
    def combined_columns(self) -> dict[str, pl.DataType]:
        return numbers(*self.combinings[-1].rule.columns, "parts") if self.combinings else {}

    @property
    def has_abstentions(self) -> bool:
        """Whether the keywords say that a model may give no answer."""
        return bool(self.problem.predictions and (self.statement.abstain or self.statement.excludes_abstentions))

    def label_words(self, metrics: Sequence[ChosenMetric], result: Result) -> Iterator[str]:
        """Describe how rows without an answer, and rows without a true label, were treated."""
        problem = self.problem
        if self.has_abstentions:
            outcome = "left out of that model's values" if problem.excludes_abstentions else "counted as wrong"
            yield f"Rows in which a model gave no answer were {outcome}."
        if problem.proxy:
            yield (
                "True labels were known for a random sample of the rows. Estimates from those were corrected by the "
                f"labels that {result.named(problem.proxy.name)} gave all rows, as a control variate "
                "(prediction-powered inference)."
            )
        if "truth" in problem.drop and (
            titles := [metric.title for metric in metrics if metric.entry.uses_unlabelled_rows]
        ):
            yield f"Rows without a true label counted in {series(titles)}."

    def combining_words(self, result: Result) -> Iterator[str]:
        for step in self.combinings:
            yield f"Values were computed for each {result.named(step.column)}, and combined by {step.rule.title}."
            yield from filter(None, [step.rule.words])

    @cached_property
    def inner_schema(self) -> pl.Schema:
        """The schema of its table, with the engine's names for the groups."""
        columns, facts = self.columns, self.facts
        if facts:
            columns |= pl.LazyFrame(schema=columns).select(**facts).collect_schema()
        note = {"note": columns.pop("note")} if "note" in columns else {}
        return pl.Schema({key: column.dtype for key, column in self.groups.items()} | columns | note)

    def schema(self) -> pl.Schema:
        """The schema of the table that the user gets."""
        groups = {key: column.name for key, column in self.groups.items()}
        names = [groups.get(name, public_name(name, groups.values())) for name in self.inner_schema]
        for name in (name for name in groups.values() if names.count(name) > 1):
            raise DataError(f"the `by` column {name!r} is named like a result column; rename it", "by")
        return pl.Schema(zip(names, self.inner_schema.dtypes(), strict=True))

    def check_partitions(self) -> None:
        if whole := self.needs.memory or self.needs.one_piece:
            raise SpecError(f"{whole} needs all rows at once, so it cannot run on partitions")

    def run(self, source: Source) -> Result:
        return Result(
            kind=self.kind,
            rows=self._collect(source),
            groups={key: column.name for key, column in self.groups.items()},
            tasks=tuple(key for key, column in self.groups.items() if column.name in self.problem.tasks),
            periods=tuple(key for key, column in self.groups.items() if column.period),
        )

    def findings(self, source: Source, result: Result) -> list[Finding]:
        """List what is legal but suspect in the rows of an eager source, and in their result.

        Lazy calls and reused plans skip this method, so add a new finding to `plan` and `reused_plan.table` too.
        """
        samples, areas = self.samples(source), model_areas(result.rows)
        found: list[Finding] = []
        for sample in samples:
            tables = signs(sample, constants=may_be_constant(sample, areas), by_group=True)
            found += suspects(sample.problem, [row for table in tables for row in source.collect(table)[0].rows()])
            found += findings_of_task(sample)
        if self.problem.tasks and samples:
            found += gaps_in_benchmark(samples, self.statement.shared.between)
        return list(dict.fromkeys([*found, *reversed_areas(areas)]))

    def table(self, source: Source) -> pl.DataFrame:
        """Compute the user's table from an eager source, and warn of its findings."""
        self.schema()
        result = self.run(source)
        tell(self.findings(source, result))
        return result.table

    @property
    def is_one_plan(self) -> bool:
        """Whether the table can be planned before any row is read."""
        rows_decide_classes = (
            isinstance(task := self.problem.task, Multiclass) and self.problem.scores and not task.scored
        )
        has_several_problems = (
            self.statement.has_tasks or self.multilabel or self.problem.estimated or self.problem.drops_each
        )
        return not (has_several_problems or rows_decide_classes or self.needs.memory or self.needs.stages)

    def unchecked_plan(self, sample: Sample) -> pl.LazyFrame:
        """Plan the user's table from a sample, with no check of its rows. The analysis must be one plan."""
        table = self._selected(self.compute(sample.scored()))
        return table.rename(dict(zip(self.inner_schema, self.schema(), strict=True)))

    def plan(self, source: Source) -> pl.LazyFrame:
        """Plan the user's table from a lazy source. The rows are checked when the plan is collected."""
        schema = self.schema()
        if not self.is_one_plan:
            return pl.defer(lambda: self.table(Source(source.frame, eager=True)), schema=schema)

        def check_counts(counts: pl.DataFrame) -> pl.DataFrame:
            tell(suspects(self.audit.verdict(counts), counts.sort("text").rows()))
            return pl.DataFrame(schema=schema)

        def warn_of_reversed_areas(table: pl.DataFrame) -> pl.DataFrame:
            tell(reversed_areas(model_areas(table[:, len(self.groups) :])))
            return table

        # The check adds no rows, but comes first, and no filter or slice is pushed past it.
        sample = Sample(source, self.problem)
        counts = pl.concat([sample.input.map(self.audit.counts), *signs(sample, constants=True, by_group=False)])
        checked = counts.map_batches(check_counts, schema=schema, predicate_pushdown=False, slice_pushdown=False)
        table = self.unchecked_plan(sample)
        if "value" in self.columns:
            table = all_at_once(table, warn_of_reversed_areas, schema)
        # The filter drops the check's empty batch. Beside that batch, Polars would write out the result's constant
        # columns row by row. No later filter can contradict this condition, so the optimizer cannot prune the check.
        return pl.concat([checked.filter(pl.last().hash() != 0), table])

    @cached_property
    def audit(self) -> Audit:
        return Audit(self.problem, self.needs.probabilities)

    def sample(self, source: Source) -> Sample:
        """Check the rows of an eager source, and return them as a sample whose classes are settled."""
        audit = self.audit

        def settle() -> Problem:
            rows = Sample(source, self.problem).input
            clean = None if source.split else audit.is_clean
            if clean is not None and source.collect(rows.frame.select(clean))[0].item():
                return audit.unquestioned
            # Adding up each row's class scores takes a pass over them all, which only a class without rows calls for.
            quick = replace(audit, checks_score_sums=False)
            problem = quick.verdict(source.collect(rows.map(quick.counts))[0])
            if isinstance(problem.task, Multiclass) and problem.task.unseen:
                return audit.verdict(source.collect(rows.map(audit.counts))[0])
            return problem

        return Sample(source, source.remember(audit, settle))

    def for_problem(self, problem: Problem) -> Self:
        return replace(self, problem=problem)

    def on_each_problem(self, source: Source, work: Callable[[Self, Source], T]) -> list[T]:
        """Normalise an eager source, and do the work on each problem that it holds."""
        results = []
        for problem, task in normalise(self.statement, source, self.problem):
            with task.named():
                results.append(work(self.for_problem(problem), task.source))
        return results

    def samples(self, source: Source) -> list[Sample]:
        """Return the checked sample of each problem that an eager source holds."""

        def checked(analysis: RowAnalysis, rows: Source) -> Sample:
            if not analysis.multilabel:
                return analysis.sample(rows)
            labels = ByLabel(rows, analysis.problem)
            return replace(analysis, problem=labels.each).sample(labels.rows)

        return self.on_each_problem(source, checked)

    def _collect(self, source: Source) -> pl.DataFrame:
        tables = self.on_each_problem(source, lambda analysis, rows: analysis._table_of_models(rows, self))
        if len(tables) <= 1:
            return tables[0] if tables else pl.DataFrame(schema=self.inner_schema)
        return pl.concat(tables, how="vertical_relaxed").sort(self.group_order, nulls_last=True, maintain_order=True)

    @property
    def group_order(self) -> list[pl.Expr]:
        """The sort keys that put groups in the order of results."""
        return [key for name, column in self.groups.items() for key in natural_order(pl.col(name), column.dtype)]

    def _table_of_models(self, source: Source, whole: "RowAnalysis") -> pl.DataFrame:
        if not self.problem.drops_each:
            return self.table_of_problem(source, whole)
        table = pl.concat(self.tables_under_drop_each(source, whole), how="vertical_relaxed")
        return self.finish_stacked_table(
            table.sort(self.group_order, nulls_last=True, maintain_order=True) if self.groups else table
        )

    def tables_under_drop_each(self, source: Source, whole: "RowAnalysis") -> Iterator[pl.DataFrame]:
        """Yield the parts of the table under `drop_each`: by default one for each model, on all that model's rows."""
        for name in self.problem.predictors:
            yield self.for_problem(self.problem.with_only_models([name])).table_of_problem(source, whole)

    def finish_stacked_table(self, table: pl.DataFrame) -> pl.DataFrame:
        """Finish the table once the parts from `tables_under_drop_each` are stacked."""
        return table

    def table_of_problem(self, source: Source, whole: "RowAnalysis") -> pl.DataFrame:
        """Compute the table of this one problem, with the columns of the `whole` analysis that it belongs to."""
        if not self.multilabel:
            sample = self.sample(source).scored()
            return source.collect(whole._selected(self.with_causes(self.compute(sample), sample, list(self.groups))))[0]
        table = self._in_order(self.compute_per_label(source))
        absent = [pl.lit(None, dtype).alias(name) for name, dtype in self.columns.items() if name not in table.columns]
        return whole._selected(table.with_columns(absent).lazy()).collect()

    def with_causes(self, table: pl.LazyFrame, sample: Sample, keys: list[str]) -> pl.LazyFrame:
        """Add to `note` why a group has no usable rows, where the task could not estimate that group's weights."""
        if "note" not in self.columns or not sample.problem.estimated or sample.unweighable.is_empty():
            return table
        cause = pl.col("cause")
        groups = sample.groups.join(sample.unweighable.lazy(), on="group")
        causes = groups.group_by(*keys, every=pl.lit(0)).agg(cause=pl.min("why"))
        joined = table.with_columns(every=0).join(
            causes, on=[*keys, "every"], how="left", nulls_equal=True, maintain_order="left"
        )
        is_undefined = pl.col(
            next(name for name in ("difference", "value", "threshold") if name in self.columns)
        ).is_null()
        in_part = notes(pl.col("note"), pl.when(bool(sample.problem.parts)).then(cause + " in some folds"))
        note = pl.when(is_undefined, cause.is_not_null()).then(cause).otherwise(in_part)
        return joined.with_columns(note=note).drop("every", "cause")

    def _selected(self, table: pl.LazyFrame) -> pl.LazyFrame:
        """Select the result's columns in order, with their declared types and the `facts`."""
        columns = {name: pl.col(name).cast(dtype) for name, dtype in self.columns.items()} | self.facts
        return table.select(columns.get(name, pl.col(name)).alias(name) for name in self.inner_schema)

    @property
    def multilabel(self) -> bool:
        return isinstance(self.problem.task, Multilabel)

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        """Compute the table of a multilabel problem: the rows of each label in order, and then any other rows."""
        labels = ByLabel(source, self.problem)
        return labels.named(labels.in_turn(partial(self.on, labels.each)))

    def on(self, problem: Problem, rows: Source, **changes: Any) -> pl.DataFrame:
        """Compute this analysis for another problem and its rows, with `changes` to the analysis's fields."""
        part = replace(self, problem=problem, **changes)
        return rows.collect(part.compute(part.sample(rows).scored()))[0]

    def _in_order(self, table: pl.DataFrame) -> pl.DataFrame:
        """Bring each group's rows together, and within a group each model's rows, in order of first appearance."""
        keys = list(self.groups)
        models = [name for name in ("score", "predictor", "reference") if name in self.columns]
        firsts = [pl.col("place").min().over(columns) for columns in (keys, [*keys, *models]) if columns]
        return table.with_row_index("place").sort(firsts, maintain_order=True)


def texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


def numbers(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.Float64())


def ratings_column(problem: Problem) -> dict[str, pl.Expr]:
    """Make the column `ratings`, which lists a score's ratings from the lowest up.

    A result needs the column if it gives positions among those ratings.
    """
    names = {column.name: " < ".join(column.ratings) for column in problem.scores if column.ratings}
    return {"ratings": pl.col("predictor").replace_strict(names, default=None, return_dtype=pl.String)} if names else {}
