"""The analysis behind `slices`: a test of each slice of the rows against all the other rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._engine.sample import Sample
from rocframe._metrics import table
from rocframe._metrics.catalog import named_or_usual
from rocframe._normalise.problems import stated_problem
from rocframe._normalise.task_rule import is_open
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multilabel
from rocframe._problem.options import distinct, series, whole_number
from rocframe._problem.problem import Problem
from rocframe._problem.result import INTERVAL_COLUMNS, Result
from rocframe._stats.adjust import ADJUSTMENTS, Adjustment
from rocframe._stats.inference import Inference, choose_inference
from rocframe._stats.intervals import INTERVALS, IntervalMethod
from rocframe.errors import SpecError


@dataclass(frozen=True, kw_only=True, eq=False)
class Slices(RowAnalysis):
    call = "slices"

    request: table.Request
    inference: Inference[IntervalMethod]
    depth: int
    adjustment: Adjustment

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        metric, *others = named_or_usual(schema, keywords, "metric")
        if others:
            raise SpecError("slices take one `metric`", "metric")
        if not metric.entry.is_estimate or metric.entry.biased or not table.is_smooth(metric):
            raise SpecError(f"slices are tested by influence functions, and {metric.text} has none", "metric")
        table.leave_unread_predictions(keywords, (metric,))
        keywords.leave("ci", "each slice has the interval of `ci` 'auto'")
        inference = choose_inference(keywords.with_values(ci="auto"), "ci", INTERVALS, [metric])
        assert inference is not None
        statement, problem = stated_problem(
            schema,
            keywords,
            ("cluster", "over", "abstentions"),
            guessed=is_open(schema, keywords),
            **table.problem_needs([metric], keywords) | {"needs_a_model": True},
        )
        if isinstance(problem.task, Multilabel) or problem.task.pairwise:
            raise SpecError("slices take no multilabel `truth`, and no `multiclass` 'ovo'", "truth")
        if not problem.over:
            raise SpecError("name the columns to cut into slices in `over`", "over")
        distinct("over", [column.name for column in problem.over])
        request = replace(table.request(keywords, problem, (metric,)), averages=table.usual_averages(problem))
        if len(request.labelling.cut_offs) > len(problem.scores):
            raise SpecError("slices take one `threshold` for each score", "threshold")
        return cls(
            statement=statement,
            problem=problem,
            request=request,
            inference=inference,
            depth=whole_number("depth", keywords.take("depth"), 1, len(problem.over)),
            adjustment=ADJUSTMENTS.choose("adjust", keywords.take("adjust")),
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        statistics = numbers("value") | INTERVAL_COLUMNS | numbers("rest", "difference", "p_value", "p_adjusted", "n")
        identity = texts("predictor", "positive", "average", "metric", "slice")
        return identity | statistics | {"tested": pl.Boolean()} | texts(*self.request.labelling.columns, "note")

    @property
    def needs(self) -> AnalysisNeeds:
        from rocframe._stats.slices import merged_rows, summed_means

        (metric,) = self.request.metrics
        is_summed = merged_rows.applies(metric, self.problem) or summed_means.applies(metric, self.problem)
        memory_reason = (
            "`slices` with `cluster` or `time`"
            if self.problem.unit or self.problem.time
            else f"`slices` by {metric.text}"
        )
        return AnalysisNeeds(
            probabilities=self.request.unit_interval, memory=None if is_summed else memory_reason, stages=True
        )

    def for_problem(self, problem: Problem) -> Self:
        return replace(self, problem=problem, request=self.request.suited_to(problem))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        from rocframe._stats.slices.table import slice_table

        return slice_table(sample, self.request, self.inference, self.depth, self.adjustment)

    def words(self, result: Result) -> Iterator[str]:
        (metric,), columns = self.request.metrics, series([result.named(column.name) for column in self.problem.over])
        crossed = f", alone and up to {self.depth} together," if self.depth > 1 else ""
        sides = "one-sided" if isinstance(metric.entry.better, str) else "two-sided"
        yield (
            f"Each slice of {columns}{crossed} was compared in {metric.title} with all other rows, "
            f"by a {sides} t test on influence functions."
        )
        if self.adjustment.title:
            yield f"P-values were adjusted over all slices of a group by {self.adjustment.title}."
