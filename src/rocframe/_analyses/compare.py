"""`compare`. The tests need SciPy, so they are imported only when one is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, get_args

import polars as pl

from rocframe._analyses.analysis import Needs, RowAnalysis, numbers, texts
from rocframe._analyses.multilabel import check_across_labels, in_words_of_labels, valid_across_labels
from rocframe._engine.by_label import ByLabel, with_rows_as_units
from rocframe._engine.naming import contrast_columns, notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics import table
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.exact_match import matches
from rocframe._metrics.labelling import Labelling
from rocframe._normalise.describe import describe
from rocframe._problem.catalog import Catalog
from rocframe._problem.columns import Column, Finder
from rocframe._problem.keywords import DEFAULTS, Keywords
from rocframe._problem.kinds import Multilabel
from rocframe._problem.labels import natural_order
from rocframe._problem.options import one_of, series, share
from rocframe._problem.problem import Problem
from rocframe._problem.result import MACRO, Confidence
from rocframe._stats.adjust import ADJUSTMENTS, with_adjusted
from rocframe._stats.inference import check_design, check_repeats, choose_inference, not_covered
from rocframe.errors import SpecError

if TYPE_CHECKING:
    from rocframe._stats.sides import Comparison
    from rocframe._stats.significance import Test


def tests() -> "Catalog[Test]":
    from rocframe._stats.significance import TESTS

    return TESTS


def titles_of_tests() -> dict[str, str]:
    return {name: test.title for name, test in tests().items()} | {"none": "no test"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Compare(RowAnalysis):
    call = "compare"

    comparison: "Comparison"

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        from rocframe._stats.sides import Alternative, Comparison, compared_predictors

        test, named = tests().choose("method", keywords.peek("method")), keywords.take("metric")
        metric = choose_metric(test.metric if test.metric and named == DEFAULTS["metric"] else named, "metric")
        (metric,) = table.tuned((metric,), keywords)
        inference = choose_inference(keywords, "method", tests(), [metric])
        assert inference is not None, "`method` has a default"
        if metric.entry.is_count:
            raise SpecError(f"{metric.text} counts rows, so there is nothing to test", "metric")
        if not test.covers(metric):
            raise SpecError(not_covered(test, "method", tests(), metric), "metric")
        if keywords.peek("ties") in ("optimistic", "pessimistic") and metric.entry.input == "score":
            raise SpecError("tests give ties half credit, so they would not match this table", "ties")
        table.leave_unread_predictions(keywords, (metric,))
        regression = metric.entry.input == "regression"
        problem = describe(schema, keywords, regression=regression, design=("folds", "cluster", "pair_on"))
        check_design(test, "method", tests(), problem)
        if not (test.by_fold or test.chooses):
            check_repeats(problem, "method", "use `method` 'corrected_t'")
        request = table.request(keywords, problem, (metric,))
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
        if not (test.by_fold or (test.chooses and problem.folds and not problem.cluster)):
            keywords.leave("test_fraction", "`test_fraction` applies only to 'corrected_t'")
        between, fraction = keywords.take("between"), keywords.take("test_fraction")
        _check_sides(
            problem, test, compared_predictors(problem), long=between is not None, baseline=bool(request.baselines)
        )
        if between is not None:
            models = Finder(schema).any("between", between)
            if models in problem.keys:
                raise SpecError(f"{models.name!r} cannot be both `between` and in `by` or `folds`", "between")
            problem = replace(problem, by=(*problem.by, models))
        comparison = Comparison(
            request=request,
            inference=inference,
            adjustment=ADJUSTMENTS.choose("adjust", keywords.take("adjust")),
            long=between is not None,
            reference=reference,
            test_fraction=None if fraction is None else share("test_fraction", fraction),
            alternative=one_of("alternative", keywords.take("alternative"), get_args(Alternative)),
            margin=_margin(keywords),
        )
        if isinstance(problem.task, Multilabel) and metric.entry.across_labels:
            _check_across_labels(problem, comparison)
        return cls(problem=problem, comparison=comparison)

    @property
    def groups(self) -> dict[str, Column]:
        groups = list(super().groups.items())
        return dict(groups[:-1] if self.comparison.long else groups)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        predictor, *classes = contrast_columns(self.problem)
        subject = texts("score") if self._of_several else {}
        own = numbers("difference", "lower", "upper", "statistic", "p_value", "p_adjusted", "n")
        return texts(predictor, "reference") | subject | texts(*classes, "metric", "method") | own | texts("note")

    @property
    def needs(self) -> Needs:
        request = self.comparison.request
        (metric,), resampled = request.metrics, any(test.resamples(request.metrics[0]) for test in self._tests)
        return Needs(
            probabilities=request.unit_interval,
            memory=f"the bootstrap test of {metric.text}" if resampled else None,
            one_piece=None if metric.entry.in_parts else metric.text,
            stages=True,
        )

    @property
    def _of_several(self) -> bool:
        """Whether the values of `between` are compared on each of several scores in turn."""
        return self.comparison.long and len(self.problem.predictions or self.problem.predictors) > 1

    @property
    def _paired(self) -> bool:
        return not self.comparison.long or bool(self.problem.pair_on or self.comparison.request.baselines)

    @property
    def _tests(self) -> "list[Test]":
        """That of single classes or the whole problem, and that of the average over classes if it is another."""
        from rocframe._stats.significance import recommend

        wanted = self.comparison
        if not wanted.inference.method.chooses:
            return [wanted.inference.method]
        own, of_averages = recommend(wanted, self.problem, self._paired, bool(wanted.request.baselines))
        averaged = wanted.request.averages and wanted.request.metrics[0].entry.per_class
        return [own, of_averages] if averaged and of_averages is not own else [own]

    def compute(self, sample: Sample) -> pl.LazyFrame:
        from rocframe._stats.comparison import comparison_table

        return comparison_table(sample, self.comparison)

    def of_labels(self, source: Source) -> pl.DataFrame:
        wanted = self.comparison
        request = replace(wanted.request, averages=())
        (metric,), labels = request.metrics, ByLabel(source, self.problem, sides=wanted.long, numbered=True)

        def run(problem: Problem, rows: Source = labels.rows, **changes: Any) -> pl.DataFrame:
            return self.on(problem, rows, comparison=replace(wanted, request=replace(request, **changes)))

        if metric.entry.across_labels == "rows":
            checked = replace(self, problem=labels.each).sample(labels.rows)
            return run(*matches(labels, checked, request.labelling), labelling=Labelling())
        if metric.entry.across_labels:
            return run(with_rows_as_units(labels.pooled) or labels.pooled)
        parts = [labels.named(run(labels.each))]
        averaged = wanted.request.averages and not (self.problem.folds or wanted.long)
        if averaged and (problem := valid_across_labels(labels.as_folds, wanted.inference)):
            note = notes(pl.lit(MACRO), in_words_of_labels(pl.col("note")))
            parts.append(run(problem).with_columns(note, positive=None, n=None))
        table = pl.concat(parts, how="diagonal_relaxed")
        table = table.with_columns(pl.col("n").fill_null(pl.col("n").max().over(labels.keys or pl.lit(0))))
        keys = [key for name, one in self.groups.items() for key in natural_order(pl.col(name), one.dtype)]
        return with_adjusted(
            table.sort(keys, nulls_last=True, maintain_order=True) if keys else table, wanted.adjustment, labels.keys
        )

    @property
    def facts(self) -> dict[str, Any]:
        request, inference = self.comparison.request, self.comparison.inference
        return {
            "titles": {one.text: one.title for one in request.metrics} | titles_of_tests(),
            "confidence": Confidence(inference.level),
            "cut_offs": request.labelling.cut_offs,
            "sides": self.problem.by[-1].name if self.comparison.long else None,
        }

    def words(self) -> Iterator[str]:
        wanted, (test, *of_averages) = self.comparison, self._tests
        if test.by_fold:
            pairing = "paired by fold"
        elif self.problem.pair_on:
            pairing = f"paired by {series([column.name for column in self.problem.pair_on])}"
        else:
            pairing = "paired by row" if self._paired else "unpaired"
        details = [pairing, wanted.hypothesis or "two-sided"]
        if self.problem.cluster and not test.resamples(wanted.request.metrics[0]):
            details.append(f"clustered by {self.problem.cluster.name}")
        if test.resamples(wanted.request.metrics[0]):
            details.append(wanted.inference.draws_in_words(self.problem, wanted.request.metrics))
        which = (
            f"The groups of {self.problem.by[-1].name} were compared"
            if self._of_several
            else "The models were compared"
        )
        if wanted.reference is not None:
            which = f"Each model was compared with {wanted.reference}"
        yield f"{which} in {wanted.request.metrics[0].title} by {test.title} ({'; '.join(details)})."
        for other in of_averages:
            yield f"Their averages over classes were compared by {other.title}."
        if wanted.adjustment.title:
            yield f"P-values were adjusted within each group by {wanted.adjustment.title}."
        else:
            yield "P-values were not adjusted."


def _check_across_labels(problem: Problem, wanted: "Comparison") -> None:
    check_across_labels(wanted.request)
    (metric,) = wanted.request.metrics
    if wanted.request.baselines:
        raise SpecError(f"{metric.text} is of all labels, and has no test against a baseline", "reference")
    if metric.entry.across_labels == "pooled" and (wanted.long or not valid_across_labels(problem, wanted.inference)):
        needs = "`method` 'auto', 'influence' or 'bootstrap', and takes no `between` or `frequency`"
        raise SpecError(f"{metric.text} pools the labels of each row, so it needs {needs}", "method")


def _margin(keywords: Keywords) -> float:
    margin = keywords.take("margin")
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 0 <= float(margin) < inf:
        raise SpecError(f"`margin` must be a number of 0 or more, not {margin!r}", "margin")
    if margin and keywords.peek("alternative") == "two_sided":
        raise SpecError("`margin` needs `alternative` 'greater' or 'less'", "margin")
    return float(margin)


def _check_sides(problem: Problem, test: "Test", names: list[str], long: bool, baseline: bool) -> None:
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
