"""What every analysis has, and how one over rows is checked against the data and computed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import polars as pl

from rocframe._engine.by_label import ByLabel
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._normalise.arrays import Packing, first_length
from rocframe._normalise.audit import Audit
from rocframe._normalise.tasks import Batch, Tasks
from rocframe._problem.columns import Column
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multilabel, Regression
from rocframe._problem.labels import natural_order
from rocframe._problem.options import several
from rocframe._problem.problem import Problem, key_names
from rocframe._problem.result import Result, with_origin
from rocframe.errors import DataError, SpecError

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis(ABC):
    call: ClassVar[str]
    """The name of its public function."""

    keywords: Mapping[str, Any] = field(default_factory=dict)
    """Those that it was given and used."""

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
        """Of its result."""
        return self.call

    @abstractmethod
    def run(self, source: Source) -> Result: ...

    def words(self) -> Iterator[str]:
        """What it does, as sentences of a methods paragraph."""
        yield from ()

    def is_like(self, other: "Analysis") -> bool:
        return type(self) is type(other) and self.keywords == other.keywords


@dataclass(frozen=True)
class Needs:
    """What an analysis asks of the data. Each text names the part of it that asks."""

    probabilities: str | None = None
    """Why the scores must lie in [0, 1]."""
    memory: str | None = None
    """It cannot be written as one plan, and reads all rows into memory."""
    one_piece: str | None = None
    """It is one plan, but cannot be computed on partitions."""
    stages: bool = False
    """It cannot be written as one plan, but can be computed on partitions."""
    classes: bool = False
    """Whether the plan names the classes, and so must wait if only the data can tell them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RowAnalysis(Analysis):
    """An analysis of predictions."""

    problem: Problem
    tasks: Tasks | None = None
    """With them, `problem` only stands for each task's own."""

    @classmethod
    def build(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        tasks = Tasks.of(keywords)
        analysis = cls.resolve(schema, tasks.outline(schema) if tasks else keywords)
        # Numbers have no classes, so there tasks are only groups.
        tasks = None if isinstance(analysis.problem.task, Regression) else tasks
        return replace(analysis, tasks=tasks, keywords=keywords.used(analysis.kind))

    @property
    @abstractmethod
    def columns(self) -> dict[str, pl.DataType]:
        """The result's own, which follow the groups."""

    @abstractmethod
    def compute(self, sample: Sample) -> pl.LazyFrame:
        """The keys and `columns`, in the order of results."""

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def facts(self) -> dict[str, Any]:
        """The fields of its `Result` that are particular to it."""
        return {}

    @property
    def details(self) -> dict[str, pl.DataType]:
        """Further columns that `compute` gives, for a printed table alone."""
        return {}

    @property
    def groups(self) -> dict[str, Column]:
        return dict(zip(key_names(len(self.problem.by)), self.problem.by, strict=True))

    def schema(self) -> pl.Schema:
        """Of the table that the user gets."""
        for column in self.groups.values():
            if column.name in self.columns:
                raise DataError(f"the `by` column {column.name!r} is named like a result column; rename it", "by")
        return pl.Schema({column.name: column.dtype for column in self.groups.values()} | self.columns)

    def check_partitions(self) -> None:
        if whole := self.needs.memory or self.needs.one_piece:
            raise SpecError(f"{whole} needs all rows at once, so it cannot run on partitions")

    def run(self, source: Source) -> Result:
        return Result(
            kind=self.kind,
            rows=self._collect(source, pl.Schema(self._inner_schema | self.details)),
            details=tuple(self.details),
            groups={key: column.name for key, column in self.groups.items()},
            weight=self.problem.weight.name if self.problem.weight else None,
            ratings={column.name: column.ratings for column in self.problem.scores if column.ratings},
            truth=self.problem.truth.name,
            multilabel=self.multilabel,
            tasks=tuple(key for key, column in self.groups.items() if column.name in self.problem.tasks),
            periods=tuple(key for key, column in self.groups.items() if column.period),
            chosen_on=self.problem.choose_on.name if self.problem.choose_on else None,
            **self.facts,
        )

    def table(self, source: Source) -> Any:
        """Check the data and compute the result: at once from an eager source, else when the user collects."""
        return self._table(source, self.schema())

    @property
    def _inner_schema(self) -> pl.Schema:
        return pl.Schema({key: column.dtype for key, column in self.groups.items()} | self.columns)

    def _table(self, source: Source, schema: pl.Schema) -> Any:
        needs = self.needs
        if source.eager:
            return self._collect(source, schema)
        if (
            self.tasks
            or self.multilabel
            or needs.memory
            or needs.stages
            or (needs.classes and not self.problem.task.classes)
        ):
            return pl.defer(lambda: self._collect(Source(source.frame, eager=True), schema), schema=schema)

        def gate(findings: pl.DataFrame) -> pl.DataFrame:
            self._audit.verdict(findings)
            return pl.DataFrame(schema=schema)

        # The check adds no rows, but comes first, and no filter or slice is pushed past it.
        checked = self._findings(source).map_batches(
            gate, schema=schema, predicate_pushdown=False, slice_pushdown=False
        )
        # A filter drops its empty batch, beside which Polars would write out the result's constant columns row by row.
        # No later filter can contradict this one, and so let the optimizer prune the check.
        sample = Sample(source, self.problem)
        return pl.concat([checked.filter(pl.last().hash() != 0), self._plan(sample, schema)])

    @property
    def _audit(self) -> Audit:
        return Audit(self.problem, self.needs.probabilities)

    def _findings(self, source: Source) -> pl.LazyFrame:
        return Sample(source, self.problem).input.map(self._audit.findings)

    def sample(self, source: Source) -> Sample:
        """The rows of an eager source, checked, and with the classes that they decide."""
        audit = self._audit

        def settle() -> Problem:
            clean = None if source.split else audit.is_clean(Sample(source, self.problem).input.frame)
            if clean is not None and source.collect(clean)[0].item():
                return audit.unquestioned()
            return audit.verdict(source.collect(self._findings(source))[0])

        return Sample(source, source.remember(audit, settle))

    def samples(self, source: Source) -> list[Sample]:
        """One for each kind of task."""
        if self.multilabel:
            labels = ByLabel(source, self.problem)
            return [replace(self, problem=labels.each).sample(labels.rows)]
        return self._by_task(source, lambda analysis, rows: analysis.sample(rows))

    def _by_task(self, source: Source, work: Callable[["RowAnalysis", Source], T]) -> list[T]:
        if self.tasks is None or source.map(lambda rows: rows.head(1)).collect().is_empty():
            return [work(replace(self, tasks=None), source)]
        done = []
        for batch in self.tasks.batches(source):
            with batch.named():
                done.append(work(self._for_task(batch), batch.source))
        return done

    def _for_task(self, batch: Batch) -> Self:
        return self.resolve(batch.source.schema, batch.keywords)

    def _collect(self, source: Source, schema: pl.Schema) -> pl.DataFrame:
        if self.multilabel:
            table = self._in_order(self.of_labels(source))
            absent = [pl.lit(None).alias(name) for name in self.columns | self.details if name not in table.columns]
            return self._selected(table.with_columns(absent).lazy(), schema).collect()
        tables = self._by_task(source, lambda own, rows: rows.collect(own._plan(own.sample(rows), schema))[0])
        if len(tables) == 1:
            return tables[0]
        keys = zip(schema, self.groups.values(), strict=False)
        order = [key for i, (_, column) in enumerate(keys) for key in natural_order(pl.nth(i), column.dtype)]
        return pl.concat(tables).sort(order, nulls_last=True, maintain_order=True)

    def _plan(self, sample: Sample, schema: pl.Schema) -> pl.LazyFrame:
        return self._selected(self.compute(sample.scored()), schema)

    def _selected(self, table: pl.LazyFrame, schema: pl.Schema) -> pl.LazyFrame:
        keys = [pl.col(key).alias(name) for key, name in zip(self.groups, schema, strict=False)]
        own = [pl.col(name).cast(dtype) for name, dtype in list(schema.items())[len(keys) :]]
        return table.select(*keys, *own)

    @property
    def multilabel(self) -> bool:
        return isinstance(self.problem.task, Multilabel)

    def of_labels(self, source: Source) -> pl.DataFrame:
        """For a multilabel problem, what `compute` gives: those of the labels in order, and then any others."""
        labels = ByLabel(source, self.problem)
        return labels.named(labels.in_turn(partial(self.on, labels.each)))

    def on(self, problem: Problem, rows: Source, **changes: Any) -> pl.DataFrame:
        """What it computes for a part of its problem."""
        part = replace(self, problem=problem, **changes)
        return rows.collect(part.compute(part.sample(rows).scored()))[0]

    def _in_order(self, table: pl.DataFrame) -> pl.DataFrame:
        """Each group's rows together, and within those each model's."""
        keys = list(self.groups)
        models = [name for name in ("score", "predictor", "reference") if name in self.columns]
        firsts = [pl.col("place").min().over(columns) for columns in (keys, [*keys, *models]) if columns]
        return table.with_row_index("place").sort(firsts, maintain_order=True)


def texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


def numbers(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.Float64())


def evaluate(analysis: type[RowAnalysis], /, data: object, **arguments: Any) -> Any:
    """The body of a public function, which hands on all its arguments."""
    source = Source.of(data, arguments.values(), ordered=several(arguments.get("score")))
    truth, score, prediction, classes = map(arguments.get, ("truth", "score", "prediction", "classes"))
    if (packing := Packing(source.schema, truth, score, prediction, several(classes))).names:
        if packing.unmeasured and not source.eager:
            return _once_measured(analysis, source.frame, arguments)
        step, arguments["score"] = packing.unpacked(partial(first_length, source))
        source = source.piped(step)
    call = analysis.build(source.schema, Keywords(arguments))
    if not source.eager:
        return with_origin(call.table(source), partial(_run_now, call, source.frame))
    call.schema()
    result = call.run(source)
    return with_origin(result.table, lambda: result)


def _once_measured(analysis: type[RowAnalysis], frame: pl.LazyFrame, arguments: dict[str, Any]) -> pl.LazyFrame:
    """Only the rows tell how long their lists are. The result's columns do not depend on that."""
    positive = None if arguments.get("positive") is None else 1
    checked = evaluate(analysis, frame, **arguments | {"classes": [0, 1], "positive": positive})
    return pl.defer(lambda: evaluate(analysis, frame.collect(), **arguments), schema=checked.collect_schema())


def _run_now(call: RowAnalysis, frame: pl.LazyFrame) -> Result:
    return call.run(Source(frame, eager=True))
