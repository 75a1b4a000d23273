"""The metrics table: a checked request, and its values for a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import get_args

import polars as pl

from rocframe._engine.naming import is_among, pick, with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.averages import Average, as_complete_terms, over_classes, over_parts
from rocframe._metrics.baselines import BASELINES, baseline_errors, guessing, scoring
from rocframe._metrics.calibration import fitted_values, is_fitted
from rocframe._metrics.concordance import concordance_values
from rocframe._metrics.confusion import hard_labels, remember_chosen_counts
from rocframe._metrics.labelling import Labelling, choose_labelling, names_a_rule
from rocframe._metrics.labels import label_values
from rocframe._metrics.metric import ChosenMetric, Input
from rocframe._metrics.probabilities import probability_rows
from rocframe._metrics.regression import model_errors, regression_rows
from rocframe._metrics.rises import score_values
from rocframe._metrics.rowwise import Means, row_values
from rocframe._metrics.scores import table_rise
from rocframe._metrics.unlabelled import described_rows
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.labels import natural_order
from rocframe._problem.options import distinct, listing, one_of, several
from rocframe._problem.problem import Problem, Ties
from rocframe.errors import SpecError


@dataclass(frozen=True)
class Request:
    """The metrics that a call asks for, with the checked options that decide their values."""

    metrics: tuple[ChosenMetric, ...]
    labelling: Labelling
    ties: Ties = "diagonal"
    averages: tuple[Average, ...] = ()
    baselines: tuple[str, ...] = ()
    by_class: bool = False
    """Whether each class has a score of its own."""
    infinite: bool = False
    """Whether infinity is a value, as it is among a bootstrap's draws. Otherwise it is undefined."""
    complete_means: bool = False
    """Whether a mean over classes or folds is undefined if one of its terms is. Otherwise it leaves that term out."""

    def with_input(self, kind: Input) -> list[ChosenMetric]:
        return [metric for metric in self.metrics if metric.entry.input == kind]

    @property
    def uses_hard_labels(self) -> bool:
        """Whether any metric reads a predicted label. The prevalence is counted with those, but reads none."""
        return not all(metric.entry.reads_truth_only for metric in self.with_input("label"))

    def at(self, labelling: Labelling) -> "Request":
        """Narrow the request to its metrics of hard labels, at one cut-off for each score."""
        metrics = tuple(replace(metric, tuned=labelling.chooses_on_scored_rows) for metric in self.with_input("label"))
        return replace(self, metrics=metrics, labelling=labelling)

    def suited_to(self, problem: Problem) -> "Request":
        """Fit the request to one task's problem. Only tasks with a result for every class keep the averages."""
        averages = self.averages if problem.task.averaged else ()
        return replace(self, averages=averages, labelling=self.labelling.suited_to(problem))

    def redrawn(self, draws: Sample) -> "Request":
        """Choose the cut-offs again in each bootstrap draw, if rules chose them on the scored rows."""
        if not self.labelling.chooses_on_scored_rows:
            return self
        labelling = self.labelling.settled(draws)
        remember_chosen_counts(draws, labelling)
        return replace(self, labelling=labelling)

    @property
    def is_model(self) -> pl.Expr:
        """Whether a row of values belongs to a model, and not to a baseline."""
        return ~is_among(pl.col("predictor"), self.baselines)

    @property
    def counts(self) -> list[str]:
        """The metrics that count rows."""
        return [metric.text for metric in self.metrics if metric.entry.is_count]

    @property
    def exact(self) -> list[str]:
        """The metrics that are not estimates, and so have no interval."""
        return [metric.text for metric in self.metrics if not metric.entry.is_estimate]

    @property
    def probability_metrics(self) -> list[ChosenMetric]:
        """The metrics for which the scores must be probabilities."""
        return [
            metric
            for metric in filter(_needs_probabilities, self.metrics)
            if not (metric.entry.reads_order_only and self.by_class)
        ]

    @property
    def in_stages(self) -> bool:
        """Whether the computation reads small tables between its passes over the rows."""
        return self.labelling.chooses or any(map(is_fitted, self.metrics))

    @property
    def unit_interval(self) -> str | None:
        """Why the scores must lie in [0, 1], if they must."""
        if probabilistic := self.probability_metrics:
            return f"{probabilistic[0].text} needs probabilities"
        return self.labelling.unit_interval if self.uses_hard_labels else None


def _needs_probabilities(metric: ChosenMetric) -> bool:
    return metric.entry.input == "probability" and not metric.entry.uses_unlabelled_rows


def problem_needs(metrics: Sequence[ChosenMetric], keywords: Keywords) -> dict[str, bool]:
    """Say what the metrics need of a problem, as keyword arguments for `stated_problem`."""
    reads_truth_alone = [metric.entry.reads_truth_only for metric in metrics]
    reads_truth = not all(metric.entry.uses_unlabelled_rows for metric in metrics) or names_a_rule(
        keywords.peek("threshold")
    )
    return {
        "regression": metrics[0].entry.input == "regression",
        "needs_truth": reads_truth or (any(reads_truth_alone) and not keywords.has("truth")),
        "needs_a_model": not all(reads_truth_alone),
    }


@lru_cache(maxsize=256)
def is_smooth(metric: ChosenMetric) -> bool:
    """Tell whether a metric changes smoothly with every row's weight, and so has an influence function."""
    if metric.entry.input == "score":
        return metric.formula(table_rise()).slopes is not None
    if is_fitted(metric):
        return metric.formula().gap is None
    return metric.entry.input in ("label", "time") or isinstance(metric.formula(), Means)


def tuned(metrics: tuple[ChosenMetric, ...], keywords: Keywords) -> tuple[ChosenMetric, ...]:
    """Mark the metrics whose cut-off a rule may choose on the same rows that they score."""
    chosen = names_a_rule(keywords.peek("threshold")) and keywords.peek("choose_on") is None
    chosen = chosen and not several(keywords.peek("prediction"))
    return tuple(replace(metric, tuned=chosen and metric.entry.input == "label") for metric in metrics)


def leave_unread_predictions(keywords: Keywords, metrics: tuple[ChosenMetric, ...]) -> None:
    read = any(metric.entry.input in ("label", "regression") for metric in metrics)
    if not read and keywords.peek("score") is not None and several(keywords.peek("prediction")):
        keywords.leave("prediction", "`prediction` is given, but no metric asked for uses hard labels")


def request(keywords: Keywords, problem: Problem, metrics: tuple[ChosenMetric, ...]) -> Request:
    """Make the request, after checking that the problem has what the metrics need."""
    task, by_class = problem.task, isinstance(problem.task, Multiclass)
    for metric in metrics:
        if metric.entry.input == "time" and not problem.time:
            raise SpecError(f"{metric.text} is over follow-up, so it needs `time` and `horizon`", "metrics")
        if metric.entry.input in ("score", "probability", "time") and not problem.scores:
            raise SpecError(f"metric {metric.text!r} needs `score`", "metrics")
        if _needs_probabilities(metric) and any(column.ratings for column in problem.scores):
            raise SpecError(f"{metric.text} needs probabilities, and not ratings", "metrics")
        if _needs_probabilities(metric) and any(problem.lower):
            needs = f"{metric.text} needs probabilities of the positive class"
            raise SpecError(f"{needs}, so `direction` must be 'higher'", "direction")
        if metric.entry.reads_order_only and (isinstance(task, Multilabel) or (by_class and task.positive is not None)):
            raise SpecError(
                f"{metric.text} is of all classes, so it takes no `positive` and no multilabel truth", "metrics"
            )
        if problem.proxy and not (metric.entry.uses_unlabelled_rows or (is_smooth(metric) and not metric.tuned)):
            why = "its cut-off is chosen on the same rows; see `choose_on`" if metric.tuned else "it has none"
            raise SpecError(f"`proxy` needs an influence function of {metric.text}, but {why}", "proxy")
        if metric.entry.input == "rows" and isinstance(task, Multilabel):
            raise SpecError(f"{metric.text} takes no multilabel `truth`", "metrics")
    labelled = any(metric.entry.input == "label" for metric in metrics) and bool(problem.scores or problem.predictions)
    return Request(metrics, choose_labelling(keywords, problem, needed=labelled), by_class=by_class)


def tie_policy(keywords: Keywords, problem: Problem) -> Ties:
    ties: Ties = one_of("ties", keywords.take("ties"), get_args(Ties))
    if ties == "interleave" and problem.has_weights:
        message = "`ties` 'interleave' takes one step per row, so it cannot use `weight` or `time`"
        raise SpecError(f"{message}; 'diagonal' has the same area", "ties")
    return ties


def choose_ties(keywords: Keywords, problem: Problem, metrics: tuple[ChosenMetric, ...]) -> Ties:
    if not any(metric.entry.input == "score" for metric in metrics):
        keywords.leave("ties", "`ties` applies to areas under the ROC curve, and none is asked for")
    ties = tie_policy(keywords, problem)
    for metric in metrics:
        if ties not in metric.entry.ties:
            raise SpecError(f"{metric.text} takes `ties` {listing(metric.entry.ties)}", "ties")
    return ties


def choose_baselines(keywords: Keywords, problem: Problem) -> tuple[str, ...]:
    chosen = [BASELINES.choose("baselines", name).name for name in several(keywords.take("baselines"))]
    distinct("baselines", chosen)
    for name in set(chosen) & set(problem.predictors):
        raise SpecError(f"`baselines` names {name!r}, and so is a model named; rename the model's column", "baselines")
    return tuple(chosen)


def usual_averages(problem: Problem) -> tuple[Average, ...]:
    return ("macro",) if problem.task.averaged else ()


def choose_averages(keywords: Keywords, problem: Problem) -> tuple[Average, ...]:
    if not usual_averages(problem) and several(keywords.peek("average")):
        keywords.leave("average", "`average` applies where every class gets a row, and here they do not")
    if (given := keywords.take("average")) is None:
        return usual_averages(problem)
    chosen: list[Average] = [one_of("average", name, get_args(Average)) for name in several(given)]
    distinct("average", chosen)
    if problem.task.pairwise and "micro" in chosen:
        raise SpecError("`multiclass` 'ovo' has no micro average; use 'macro' or 'weighted'", "average")
    return tuple(chosen)


def group_values(sample: Sample, request: Request, *, models: bool = True) -> pl.LazyFrame:
    """Compute the values and averages for each group and fold: of the baselines, and if `models`, of the models."""
    problem, micro = sample.problem, "micro" in request.averages
    parts = []
    if chosen := request.with_input("regression"):
        errors = model_errors(problem) if models else {}
        errors |= {baseline: baseline_errors(baseline) for baseline in request.baselines}
        parts += [
            row_values(sample, chosen, regression_rows(sample, chosen, name, columns))
            for name, columns in errors.items()
        ]
    if chosen := request.with_input("label"):
        model_labels = hard_labels(problem, request.labelling)
        labelled = [(sample, labels) for labels in model_labels if models]
        labelled += [guessing(sample, baseline, model_labels[0]) for baseline in request.baselines]
        parts += [label_values(rows, chosen, labels, micro) for rows, labels in labelled]
    if request.with_input("score") or request.with_input("probability"):
        scored: dict[str | None, Sample] = {None: sample} if models else {}
        for name, rows in (scored | {baseline: scoring(sample, baseline) for baseline in request.baselines}).items():
            if chosen := request.with_input("score"):
                ties = "diagonal" if name else request.ties
                for pooled in (False, True) if micro else (False,):
                    parts.append(score_values(rows, chosen, ties, micro=pooled, at_random=name == "random"))
            if chosen := request.with_input("probability"):
                parts += _probability_values(rows, chosen, request.averages)
    if chosen := request.with_input("time"):
        parts.append(concordance_values(sample, chosen, request.baselines, models))
    if (chosen := request.with_input("rows")) and models:
        parts += [row_values(sample, chosen, described_rows(sample, name)) for name in problem.predictors]
    table = pl.concat(parts)
    if not request.infinite:
        table = table.with_columns(value=pl.when(pl.col("value").is_finite()).then("value"))
    if request.averages:
        table = sample.source.hold(table)
        terms = as_complete_terms(table, sample) if request.complete_means else table
        table = pl.concat([table, *over_classes(terms, request.averages, request.counts)])
    return table


def summed_together(chosen: Sequence[ChosenMetric], per_class: bool) -> list[ChosenMetric]:
    """Select the metrics of probabilities that one pass over the rows gives."""
    return [metric for metric in chosen if metric.entry.per_class == per_class and not is_fitted(metric)]


def _probability_values(sample: Sample, chosen: list[ChosenMetric], averages: Sequence[Average]) -> list[pl.LazyFrame]:
    parts = []
    if whole := summed_together(chosen, per_class=False):
        parts.append(row_values(sample, whole, probability_rows(sample.problem)))
    for micro in (False, True) if "micro" in averages else (False,):
        if means := summed_together(chosen, per_class=True):
            parts.append(row_values(sample, means, probability_rows(sample.problem, per_class=True, micro=micro)))
        parts += [fitted_values(sample, metric, micro) for metric in chosen if is_fitted(metric)]
    if "weighted" not in averages:
        return parts
    positive = pick(sample.problem.task.classes, pl.col("code"))
    sizes = sample.totals(lambda rows: rows, ["group", "code"]).select("group", "weight", positive=positive)
    sized = pl.concat(parts).join(sizes, on=["group", "positive"], how="left")
    return [sized.with_columns(support=pl.col("weight").fill_null(0.0)).drop("weight")]


def values(sample: Sample, request: Request) -> pl.LazyFrame:
    """Compute the values by `parent`, averaged over any folds or labels."""
    table = group_values(sample, request)
    if not sample.problem.parts:
        return table.rename({"group": "parent"})
    return over_parts(as_complete_terms(table, sample) if request.complete_means else table, sample)


def class_order(problem: Problem) -> list[pl.Expr]:
    """Give sort keys that, with nulls last, put the classes in order before the values that belong to no class."""
    if problem.task.positive is not None and not problem.task.pairwise:
        return []
    if not problem.task.classes:
        return natural_order(pl.col("positive"), pl.String())
    return [pl.col(name).cast(pl.Enum(problem.task.classes)) for name in ("positive", "negative")]


def finish(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Put values in the order of results, with their groups' keys and counts."""
    problem = sample.problem

    def listed(name: str, values: Sequence[str], *, may_be_null: bool = False) -> list[pl.Expr]:
        return [pl.col(name).cast(pl.Enum(values))] if len(values) + may_be_null > 1 else []

    order = [
        *([pl.col("parent")] if problem.by else []),
        *listed("predictor", [*problem.predictors, *request.baselines]),
        *class_order(problem),
        *listed("average", request.averages, may_be_null=True),
        *([pl.col("turn")] if request.labelling.listed else []),
        *listed("metric", [metric.text for metric in request.metrics]),
    ]
    table = with_keys(table, sample)
    return table.sort(order, nulls_last=True) if order else table
