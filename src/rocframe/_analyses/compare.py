"""The analysis behind `compare`. The tests need SciPy, so they are imported only when a test is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, get_args

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._analyses.multilabel import check_across_labels, valid_across_labels
from rocframe._engine.by_label import ByLabel, with_rows_as_units
from rocframe._engine.naming import contrast_columns
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics import table
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import named_or_usual
from rocframe._metrics.exact_match import matches
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._normalise.problems import stated_problem
from rocframe._normalise.task_rule import is_open
from rocframe._normalise.tasks import filter_rows
from rocframe._problem.catalog import Catalog
from rocframe._problem.columns import Column
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multilabel, Regression
from rocframe._problem.labels import label_text, natural_order
from rocframe._problem.options import hint, one_of, series, share
from rocframe._problem.problem import Problem
from rocframe._problem.result import Result
from rocframe._stats.adjust import ADJUSTMENTS, with_adjusted
from rocframe._stats.combining.rules import check_units, choose_combinings
from rocframe._stats.inference import check_design, choose_inference, not_covered
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._stats.sides import Comparison
    from rocframe._stats.significance import Test


def tests() -> "Catalog[Test]":
    from rocframe._stats.significance import TESTS

    return TESTS


@dataclass(frozen=True, kw_only=True, eq=False)
class Compare(RowAnalysis):
    call = "compare"

    comparison: "Comparison"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        from rocframe._stats.sides import Alternative, Comparison, compared_predictors

        test, guessed = tests().choose("method", keywords.peek("method")), is_open(schema, keywords)
        if test.metric and not keywords.has("metric"):
            keywords, guessed = keywords.with_values(metric=test.metric), False
        metrics = table.tuned(named_or_usual(schema, keywords, "metric"), keywords)
        combinings, keywords = choose_combinings(keywords)
        if combinings and not test.chooses:
            raise SpecError(f"{combinings[-1].rule.name!r} has a test of its own, so `method` must be 'auto'", "method")
        inference = choose_inference(keywords, "method", tests(), metrics)
        assert inference is not None, "`method` has a default"
        for metric in metrics:
            _check_metric(metric, test, keywords)
        table.leave_unread_predictions(keywords, metrics)
        honours = ("folds", "cluster", "pair_on", "between", "combine", "proxy", "abstentions")
        statement, problem = stated_problem(
            schema, keywords, honours, guessed=guessed, **table.problem_needs(metrics, keywords)
        )
        if problem.proxy and test.name not in ("auto", "influence"):
            raise SpecError("`proxy` needs `method` 'auto' or 'influence'", "method")
        if problem.excludes_abstentions and test.name == "mcnemar":
            raise SpecError("'mcnemar' needs both models' answers in every row; use `method` 'auto'", "method")
        check_design(test, "method", tests(), problem)
        check_units(combinings, problem)
        if statement.has_given_values and not (combinings or (problem.folds and (test.by_fold or test.chooses))):
            raise SpecError("given values are tested over their `folds`, by `method` 'corrected_t'", "method")
        request = table.request(keywords, problem, metrics)
        if len(request.labelling.cut_offs) > len(problem.scores):
            raise SpecError("a comparison takes one `threshold` for each score", "threshold")
        if test.averages:
            request = replace(request, averages=table.usual_averages(problem))
        if test.joint:
            keywords.leave("reference", f"{test.name!r} tests all predictors at once, so it takes no `reference`")
            keywords.leave("alternative", f"{test.name!r} tests all predictors at once, so it is two-sided")
        reference = keywords.take("reference")
        if isinstance(reference, str) and reference in BASELINES and reference not in problem.predictors:
            request = replace(request, baselines=(reference,))
            if problem.proxy and isinstance(problem.task, Regression):
                raise SpecError("with `proxy`, a regression cannot be compared with a baseline", "reference")
        if not (test.by_fold or (test.chooses and problem.folds and not problem.cluster)):
            keywords.leave("test_fraction", "`test_fraction` applies only to 'corrected_t'")
        fraction = keywords.take("test_fraction")
        for metric in metrics:
            _check_sides(problem, test, compared_predictors(problem, metric), baseline=bool(request.baselines))
        comparison = Comparison(
            request=request,
            inference=inference,
            adjustment=ADJUSTMENTS.choose("adjust", keywords.take("adjust")),
            long=problem.between is not None,
            reference=reference,
            test_fraction=None if fraction is None else share("test_fraction", fraction),
            alternative=one_of("alternative", keywords.take("alternative"), get_args(Alternative)),
            margin=_margin(keywords),
            combinings=combinings,
        )
        for single_metric in comparison.each_metric():
            if isinstance(problem.task, Multilabel) and single_metric.request.metrics[0].entry.across_labels:
                _check_across_labels(problem, single_metric)
        return cls(
            statement=statement, problem=problem, inference=inference, comparison=comparison, combinings=combinings
        )

    @property
    def groups(self) -> dict[str, Column]:
        groups = list(super().groups.items())
        return dict(groups[:-1] if self.comparison.long else groups)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        predictor, *classes = contrast_columns(self.problem)
        subject = texts("score") if self._compares_several_scores else {}
        statistics = numbers("difference", "lower", "upper", "se", "df", "statistic", "p_value", "p_adjusted")
        statistics |= self.combined_columns | numbers("n", *(["labelled", "worth"] if self.problem.proxy else []))
        if not (self._paired or self.problem.folds or self.combinings or self.comparison.inference.method.joint):
            statistics |= numbers("predictor_value", "reference_value", "predictor_n", "reference_n")
        cut_offs = [side + name for side in ("", "reference_") for name in self.comparison.request.labelling.columns]
        identity = texts(predictor, "reference") | subject | texts(*classes, "average", "metric", "method")
        return identity | statistics | texts(*cut_offs, "note")

    @property
    def facts(self) -> dict[str, pl.Expr]:
        between = {"between": pl.lit(column.name)} if (column := self.problem.between) else {}
        better = self.comparison.request.metrics[0].entry.better
        stated = {"better": pl.lit(better)} if self.statement.has_given_values and isinstance(better, str) else {}
        return between | stated | super().facts

    @property
    def needs(self) -> AnalysisNeeds:
        request = self.comparison.request
        tested = request.metrics if not self.combinings or self.combinings[0].rule.needs == "variance" else ()
        resampled = [metric.text for metric in tested if self._tests(metric)[0].resamples(metric)]
        bootstrap = f"the bootstrap test of {resampled[0]}" if resampled else None
        return AnalysisNeeds(
            probabilities=request.unit_interval,
            memory="`proxy`" if self.problem.proxy else bootstrap,
            one_piece=next((metric.text for metric in request.metrics if not metric.entry.in_parts), None),
            stages=True,
        )

    @property
    def _compares_several_scores(self) -> bool:
        """Whether the values of `between` are compared on each of several scores in turn."""
        from rocframe._stats.sides import compared_predictors

        names = {name for m in self.comparison.request.metrics for name in compared_predictors(self.problem, m)}
        return self.comparison.long and len(names) > 1

    @property
    def _paired(self) -> bool:
        return not self.comparison.long or bool(self.problem.pair_on or self.comparison.request.baselines)

    @property
    def counts_each_side(self) -> bool:
        """Whether the table tells how many rows each side's value is of, by a shared `n` or a column for each."""
        has_sizes = self._paired or ("predictor_n" in self.columns and not self.problem.proxy)
        return has_sizes and not self.problem.excludes_abstentions

    def _tests(self, metric: ChosenMetric) -> "list[Test]":
        """List the test of single classes or of the whole problem, and then the test of averages if that differs."""
        from rocframe._stats.significance import recommend

        comparison = self.comparison
        if not comparison.inference.method.chooses:
            return [comparison.inference.method]
        test, average_test = recommend(metric, self.problem, self._paired, bool(comparison.request.baselines))
        averaged = comparison.request.averages and metric.entry.per_class
        return [test, average_test] if averaged and average_test is not test else [test]

    def for_problem(self, problem: Problem) -> Self:
        request = self.comparison.request.suited_to(problem)
        return replace(self, problem=problem, comparison=replace(self.comparison, request=request))

    def tables_under_drop_each(self, source: Source, whole: RowAnalysis) -> Iterator[pl.DataFrame]:
        """Yield a table for each test, on the rows that the models in that test have."""
        problem, comparison = self.problem, self.comparison
        if comparison.inference.method.joint:
            yield self.table_of_problem(source, whole)
        elif comparison.long and problem.pair_on and not comparison.request.baselines:
            for rows in self._rows_of_each_pair(source):
                yield from RowAnalysis.tables_under_drop_each(self, rows, whole)
        elif comparison.long or comparison.request.baselines:
            yield from super().tables_under_drop_each(source, whole)
        else:
            for pair in _pairs(problem.predictors, comparison.reference):
                yield self.for_problem(problem.with_only_models(pair)).table_of_problem(source, whole)

    def _rows_of_each_pair(self, source: Source) -> Iterator[Source]:
        """Yield the rows of each pair of models, where the column `between` names the models."""
        column, reference = self.problem.by[-1], self.comparison.reference
        models = source.distinct(column.expr).to_frame().sort(natural_order(pl.first(), column.dtype)).to_series()
        if models.has_nulls() or len(models) < 3:
            yield source
            return
        names = [label_text(text, column.dtype) for text in models.cast(pl.String)]
        for pair in _pairs(names, None if reference is None else label_text(reference, column.dtype)):
            yield source.then_keep(
                partial(filter_rows, condition=column.expr.is_in(models.gather([*map(names.index, pair)]).implode()))
            )

    def finish_stacked_table(self, table: pl.DataFrame) -> pl.DataFrame:
        """Adjust the p-values, with the tests of all pairs in a group as one family."""
        return with_adjusted(table, self.comparison.adjustment, list(self.groups))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        from rocframe._stats.comparison import comparison_table

        return comparison_table(sample, self.comparison)

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        labels = ByLabel(source, self.problem, numbered=True)
        parts = [
            part for comparison in self.comparison.each_metric() for part in self._tests_of_labels(labels, comparison)
        ]
        table = pl.concat(parts, how="diagonal_relaxed")
        # `n` counts rows, and not their labels.
        table = table.with_columns(pl.col("n").fill_null(pl.col("n").max().over(labels.keys or pl.lit(0))))
        table = table.sort(self.group_order, nulls_last=True, maintain_order=True) if labels.keys else table
        return with_adjusted(table, self.comparison.adjustment, labels.keys)

    def _tests_of_labels(self, labels: ByLabel, comparison: "Comparison") -> list[pl.DataFrame]:
        """Run the tests of one metric in a multilabel problem."""
        request = replace(comparison.request, averages=())
        (metric,) = request.metrics

        def run(problem: Problem, rows: Source = labels.rows, **changes: Any) -> pl.DataFrame:
            return self.on(problem, rows, comparison=replace(comparison, request=replace(request, **changes)))

        if metric.entry.across_labels == "rows":
            checked = replace(self, problem=labels.each).sample(labels.rows)
            tests = run(*matches(labels, checked, request.labelling), labelling=Labelling())
            sides = {"cut_off": pl.col("predictor"), "reference_cut_off": pl.col("reference")}
            return [tests.with_columns(**{name: request.labelling.given_text(side) for name, side in sides.items()})]
        if metric.entry.across_labels:
            return [run(with_rows_as_units(labels.pooled) or labels.pooled)]
        parts = [labels.named(run(labels.each))]
        averaged = comparison.request.averages and not (self.problem.folds or comparison.long)
        if averaged and (problem := valid_across_labels(labels.averaged, comparison.inference)):
            parts.append(run(problem).with_columns(positive=None, average=pl.lit("macro"), n=None))
        return parts

    def words(self, result: Result) -> Iterator[str]:
        from rocframe._stats.few_rows import FEW

        comparison, problem, named = self.comparison, self.problem, result.named
        opening = (
            f"The groups of {named(problem.by[-1].name)} were compared"
            if self._compares_several_scores
            else "The models were compared"
        )
        if comparison.reference is not None:
            column = problem.by[-1].name if comparison.long and not comparison.request.baselines else "reference"
            opening = f"Each model was compared with {named(str(comparison.reference), column)}"
        for metric in comparison.request.metrics:
            if self.combinings:
                last = self.combinings[-1]
                details = [f"on the difference in each {named(last.column)}", comparison.hypothesis or "two-sided"]
                yield f"{opening} in {metric.title} by {last.rule.interval} ({'; '.join(details)})."
                continue
            test, *average_tests = self._tests(metric)
            details = [self._pairing(test, result), comparison.hypothesis or "two-sided"]
            if test.resamples(metric):
                details.append(comparison.inference.draws_in_words(problem, [metric], named))
            elif problem.cluster:
                details.append(f"clustered by {named(problem.cluster.name)}")
            yield f"{opening} in {metric.title} by {test.title} ({'; '.join(details)})."
            yield from (f"Their averages over classes were compared by {other.title}." for other in average_tests)
            single = result.rows.filter(pl.col("positive").is_not_null(), metric=metric.text)
            if test.name == "delong" and "influence" in single["method"]:
                yield f"Where a class had fewer than {FEW} rows, {tests()['influence'].title} took its place."
        if comparison.adjustment.title:
            yield f"P-values were adjusted within each group by {comparison.adjustment.title}."
        else:
            yield "P-values were not adjusted."

    def _pairing(self, test: "Test", result: Result) -> str:
        if test.by_fold:
            return "paired by fold"
        if self.problem.pair_on:
            return f"paired by {series([result.named(column.name) for column in self.problem.pair_on])}"
        if self._paired and self.problem.drops_each:
            return "paired, on the rows that both had"
        return "paired by row" if self._paired else "unpaired"


def _pairs(names: list[str], reference: object) -> list[tuple[str, str]]:
    """List the pairs of models to test: all pairs, or each model with the reference."""
    if reference is None:
        return list(combinations(names, 2))
    if reference not in names:
        raise DataError(
            f"`reference` {reference!r} is not a model; {hint(reference, [*names, *BASELINES])}", "reference"
        )
    return [(name, str(reference)) for name in names if name != reference]


def _check_metric(metric: ChosenMetric, test: "Test", keywords: Keywords) -> None:
    if not metric.entry.is_estimate:
        raise SpecError(f"{metric.text} counts rows, so there is nothing to test", "metric")
    if not test.covers(metric):
        raise SpecError(not_covered(test, "method", tests(), metric), "metric")
    if keywords.peek("ties") in ("optimistic", "pessimistic") and metric.entry.input == "score":
        raise SpecError("tests give ties half credit, so they would not match this table", "ties")


def _check_across_labels(problem: Problem, comparison: "Comparison") -> None:
    check_across_labels(comparison.request)
    (metric,) = comparison.request.metrics
    if comparison.request.baselines:
        raise SpecError(f"{metric.text} is of all labels, and has no test against a baseline", "reference")
    if metric.entry.across_labels == "pooled" and (
        comparison.long or not valid_across_labels(problem, comparison.inference)
    ):
        needs = "`method` 'auto', 'influence' or 'bootstrap', and takes no `between` or `frequency`"
        raise SpecError(f"{metric.text} pools the labels of each row, so it needs {needs}", "method")


def _margin(keywords: Keywords) -> float:
    margin = keywords.take("margin")
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 0 <= float(margin) < inf:
        raise SpecError(f"`margin` must be a number of 0 or more, not {margin!r}", "margin")
    if margin and keywords.peek("alternative") == "two_sided":
        raise SpecError("`margin` needs `alternative` 'greater' or 'less'", "margin")
    return float(margin)


def _check_sides(problem: Problem, test: "Test", names: list[str], baseline: bool) -> None:
    """Check that there are models to compare, and that they are paired as the test requires."""
    long = problem.between is not None
    if test.by_fold and not problem.folds:
        raise SpecError(f"{test.name!r} needs `folds`", "method")
    if not long and problem.pair_on:
        raise SpecError("`pair_on` needs `between`; competing columns are already paired by row", "pair_on")
    if not long and len(names) < 2 and not baseline:
        raise SpecError(
            "a comparison needs several competing columns, `between`, or a baseline as `reference`", "between"
        )
    if long and not test.unpaired and not (problem.pair_on or baseline):
        raise SpecError(f"{test.name!r} needs `pair_on`; for unpaired models use `method` 'auto'", "method")
