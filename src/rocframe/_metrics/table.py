"""The metrics table: a checked request, and its values for a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import get_args

import polars as pl

from rocframe._engine.naming import pick, with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.averages import Average, over_classes, over_parts
from rocframe._metrics.baselines import BASELINES, baseline_errors, guessing, scoring
from rocframe._metrics.calibration import fitted_values, is_fitted
from rocframe._metrics.concordance import concordance_values
from rocframe._metrics.confusion import hard_labels, remember_chosen_counts
from rocframe._metrics.labelling import Labelling, choose_labelling, names_a_rule
from rocframe._metrics.labels import label_values
from rocframe._metrics.metric import ChosenMetric, Input
from rocframe._metrics.probabilities import probability_rows
from rocframe._metrics.regression import model_errors, regression_rows
from rocframe._metrics.rowwise import Means, row_values
from rocframe._metrics.scores import score_values, table_rise
from rocframe._metrics.unlabelled import described_rows
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.labels import natural_order
from rocframe._problem.options import distinct, listing, one_of, several
from rocframe._problem.problem import Problem, Ties
from rocframe.errors import SpecError


@dataclass(frozen=True)
class Request:
    metrics: tuple[ChosenMetric, ...]
    labelling: Labelling
    ties: Ties = "diagonal"
    averages: tuple[Average, ...] = ()
    baselines: tuple[str, ...] = ()
    by_class: bool = False
    """Whether each class has a score of its own."""
    infinite: bool = False
    """Whether infinity is a value, as it is among a bootstrap's draws. Otherwise it is undefined."""

    def with_input(self, kind: Input) -> list[ChosenMetric]:
        return [one for one in self.metrics if one.entry.input == kind]

    def at(self, labelling: Labelling) -> "Request":
        """Its metrics of hard labels, at one cut-off for each score."""
        metrics = tuple(replace(one, tuned=labelling.on_own_rows) for one in self.with_input("label"))
        return replace(self, metrics=metrics, labelling=labelling)

    def suited_to(self, problem: Problem) -> "Request":
        """Among tasks, only some may have a row for every class, and so averages."""
        averages = self.averages if problem.task.averaged else ()
        return replace(self, averages=averages, labelling=self.labelling.suited_to(problem))

    def redrawn(self, draws: Sample) -> "Request":
        """What chose its cut-offs on the real rows chooses again in each draw."""
        if not self.labelling.on_own_rows:
            return self
        labelling = self.labelling.settled(draws)
        remember_chosen_counts(draws, labelling)
        return replace(self, labelling=labelling)

    @property
    def is_model(self) -> pl.Expr:
        """Whether a row of its values is not a baseline's."""
        return ~pl.col("predictor").is_in(pl.Series(self.baselines, dtype=pl.String).implode())

    @property
    def counts(self) -> list[str]:
        """The metrics that count rows."""
        return [one.text for one in self.metrics if one.entry.is_count]

    @property
    def exact(self) -> list[str]:
        """The metrics that are no estimates."""
        return [one.text for one in self.metrics if not one.entry.is_estimate]

    @property
    def of_probabilities(self) -> list[ChosenMetric]:
        return [one for one in filter(_needs_probabilities, self.metrics) if not (one.entry.of_order and self.by_class)]

    @property
    def in_stages(self) -> bool:
        """Whether it reads small tables between its passes over the rows."""
        return self.labelling.chooses or any(map(is_fitted, self.metrics))

    @property
    def unit_interval(self) -> str | None:
        """Why the scores must lie in [0, 1], if they must."""
        probabilistic = self.of_probabilities
        return f"{probabilistic[0].text} needs probabilities" if probabilistic else self.labelling.unit_interval


def _needs_probabilities(metric: ChosenMetric) -> bool:
    return metric.entry.input == "probability" and not metric.entry.of_all_rows


def asked_by(metrics: Sequence[ChosenMetric], keywords: Keywords) -> dict[str, bool]:
    """What the metrics ask of a problem, as `stated_problem` takes it."""
    of_truth = [one.entry.of_truth for one in metrics]
    reads_truth = not all(one.entry.of_all_rows for one in metrics) or names_a_rule(keywords.peek("threshold"))
    return {
        "regression": metrics[0].entry.input == "regression",
        "needs_truth": reads_truth or (any(of_truth) and not keywords.has("truth")),
        "needs_a_model": not all(of_truth),
    }


@lru_cache(maxsize=256)
def is_smooth(metric: ChosenMetric) -> bool:
    """Whether it changes smoothly with every row's weight, and so has an influence function."""
    if metric.entry.input == "score":
        return metric.formula(table_rise()).slopes is not None
    if is_fitted(metric):
        return metric.formula().gap is None
    return metric.entry.input in ("label", "time") or isinstance(metric.formula(), Means)


def tuned(metrics: tuple[ChosenMetric, ...], keywords: Keywords) -> tuple[ChosenMetric, ...]:
    """Mark those at a cut-off that their own rows may choose."""
    chosen = names_a_rule(keywords.peek("threshold")) and keywords.peek("choose_on") is None
    chosen = chosen and not several(keywords.peek("prediction"))
    return tuple(replace(one, tuned=chosen and one.entry.input == "label") for one in metrics)


def leave_unread_predictions(keywords: Keywords, metrics: tuple[ChosenMetric, ...]) -> None:
    read = any(one.entry.input in ("label", "regression") for one in metrics)
    if not read and keywords.peek("score") is not None and several(keywords.peek("prediction")):
        keywords.leave("prediction", "`prediction` is given, but no metric asked for uses hard labels")


def request(keywords: Keywords, problem: Problem, metrics: tuple[ChosenMetric, ...]) -> Request:
    """Check that the problem has what the metrics need."""
    task, by_class = problem.task, isinstance(problem.task, Multiclass)
    for one in metrics:
        if one.entry.input == "time" and not problem.time:
            raise SpecError(f"{one.text} is over follow-up, so it needs `time` and `horizon`", "metrics")
        if one.entry.input in ("score", "probability", "time") and not problem.scores:
            raise SpecError(f"metric {one.text!r} needs `score`", "metrics")
        if _needs_probabilities(one) and any(column.ratings for column in problem.scores):
            raise SpecError(f"{one.text} needs probabilities, and not ratings", "metrics")
        if _needs_probabilities(one) and any(problem.lower):
            needs = f"{one.text} needs probabilities of the positive class"
            raise SpecError(f"{needs}, so `direction` must be 'higher'", "direction")
        if one.entry.of_order and (isinstance(task, Multilabel) or (by_class and task.positive is not None)):
            raise SpecError(
                f"{one.text} is of all classes, so it takes no `positive` and no multilabel truth", "metrics"
            )
        if problem.proxy and not (one.entry.of_all_rows or (is_smooth(one) and not one.tuned)):
            why = "its cut-off is chosen on the same rows; see `choose_on`" if one.tuned else "it has none"
            raise SpecError(f"`proxy` needs an influence function of {one.text}, but {why}", "proxy")
        if one.entry.input == "rows" and isinstance(task, Multilabel):
            raise SpecError(f"{one.text} takes no multilabel `truth`", "metrics")
    labelled = any(one.entry.input == "label" for one in metrics) and bool(problem.scores or problem.predictions)
    return Request(metrics, choose_labelling(keywords, problem, needed=labelled), by_class=by_class)


def tie_policy(keywords: Keywords, problem: Problem) -> Ties:
    ties: Ties = one_of("ties", keywords.take("ties"), get_args(Ties))
    if ties == "interleave" and problem.has_weights:
        message = "`ties` 'interleave' takes one step per row, so it cannot use `weight` or `time`"
        raise SpecError(f"{message}; 'diagonal' has the same area", "ties")
    return ties


def choose_ties(keywords: Keywords, problem: Problem, metrics: tuple[ChosenMetric, ...]) -> Ties:
    if not any(one.entry.input == "score" for one in metrics):
        keywords.leave("ties", "`ties` applies to areas under the ROC curve, and none is asked for")
    ties = tie_policy(keywords, problem)
    for one in metrics:
        if ties not in one.entry.ties:
            raise SpecError(f"{one.text} takes `ties` {listing(one.entry.ties)}", "ties")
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


def group_values(sample: Sample, wanted: Request, *, models: bool = True) -> pl.LazyFrame:
    """The values of the baselines and the `models`, with their averages, for each group and fold."""
    problem, micro = sample.problem, "micro" in wanted.averages
    parts = []
    if chosen := wanted.with_input("regression"):
        errors = model_errors(problem) if models else {}
        errors |= {baseline: baseline_errors(baseline) for baseline in wanted.baselines}
        parts += [row_values(sample, chosen, regression_rows(sample, chosen, *own)) for own in errors.items()]
    if chosen := wanted.with_input("label"):
        own = hard_labels(problem, wanted.labelling)
        labelled = [(sample, labels) for labels in own if models]
        labelled += [guessing(sample, baseline, own[0]) for baseline in wanted.baselines]
        parts += [label_values(rows, chosen, labels, micro) for rows, labels in labelled]
    if wanted.with_input("score") or wanted.with_input("probability"):
        scored: dict[str | None, Sample] = {None: sample} if models else {}
        for name, rows in (scored | {b: scoring(sample, b) for b in wanted.baselines}).items():
            if chosen := wanted.with_input("score"):
                ties = "diagonal" if name else wanted.ties
                for pooled in (False, True) if micro else (False,):
                    parts.append(score_values(rows, chosen, ties, micro=pooled, at_random=name == "random"))
            if chosen := wanted.with_input("probability"):
                parts += _probability_values(rows, chosen, wanted.averages)
    if chosen := wanted.with_input("time"):
        parts.append(concordance_values(sample, chosen, wanted.baselines, models))
    if (chosen := wanted.with_input("rows")) and models:
        parts += [row_values(sample, chosen, described_rows(sample, name)) for name in problem.predictors]
    table = pl.concat(parts)
    if not wanted.infinite:
        table = table.with_columns(value=pl.when(pl.col("value").is_finite()).then("value"))
    if wanted.averages:
        table = sample.source.hold(table)
        table = pl.concat([table, *over_classes(table, wanted.averages, wanted.counts)])
    return table


def summed_together(chosen: Sequence[ChosenMetric], per_class: bool) -> list[ChosenMetric]:
    """The metrics of probabilities that one pass over the rows gives."""
    return [one for one in chosen if one.entry.per_class == per_class and not is_fitted(one)]


def _probability_values(sample: Sample, chosen: list[ChosenMetric], averages: Sequence[Average]) -> list[pl.LazyFrame]:
    parts = []
    if whole := summed_together(chosen, per_class=False):
        parts.append(row_values(sample, whole, probability_rows(sample.problem)))
    for micro in (False, True) if "micro" in averages else (False,):
        if means := summed_together(chosen, per_class=True):
            parts.append(row_values(sample, means, probability_rows(sample.problem, per_class=True, micro=micro)))
        parts += [fitted_values(sample, one, micro) for one in chosen if is_fitted(one)]
    if "weighted" not in averages:
        return parts
    positive = pick(sample.problem.task.classes, pl.col("code"))
    sizes = sample.totals(lambda rows: rows, ["group", "code"]).select("group", "weight", positive=positive)
    sized = pl.concat(parts).join(sizes, on=["group", "positive"], how="left")
    return [sized.with_columns(support=pl.col("weight").fill_null(0.0)).drop("weight")]


def values(sample: Sample, wanted: Request) -> pl.LazyFrame:
    """The values by `parent`: folds or labels, if there are any, are averaged."""
    table = group_values(sample, wanted)
    return over_parts(table, sample) if sample.problem.parts else table.rename({"group": "parent"})


def class_order(problem: Problem) -> list[pl.Expr]:
    """Sort keys, with nulls last: the classes, then what is not of one class."""
    if problem.task.positive is not None and not problem.task.pairwise:
        return []
    if not problem.task.classes:
        return natural_order(pl.col("positive"), pl.String())
    return [pl.col(name).cast(pl.Enum(problem.task.classes)) for name in ("positive", "negative")]


def finish(table: pl.LazyFrame, sample: Sample, wanted: Request) -> pl.LazyFrame:
    """Put values in the order of results, with their groups' keys and counts."""
    problem = sample.problem

    def listed(name: str, values: Sequence[str], *, may_be_null: bool = False) -> list[pl.Expr]:
        return [pl.col(name).cast(pl.Enum(values))] if len(values) + may_be_null > 1 else []

    order = [
        *([pl.col("parent")] if problem.by else []),
        *listed("predictor", [*problem.predictors, *wanted.baselines]),
        *class_order(problem),
        *listed("average", wanted.averages, may_be_null=True),
        *([pl.col("turn")] if wanted.labelling.listed else []),
        *listed("metric", [one.text for one in wanted.metrics]),
    ]
    table = with_keys(table, sample)
    return table.sort(order, nulls_last=True) if order else table
