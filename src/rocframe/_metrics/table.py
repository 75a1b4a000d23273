"""The metrics table: a checked request, and its values for a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import polars as pl

from rocframe._core.options import distinct, one_of, several
from rocframe._core.problem import Problem, Ties, check_ties
from rocframe._core.results import dropped_note, notes, with_keys
from rocframe._core.sample import Sample
from rocframe._metrics.averages import Average, over_classes, over_folds
from rocframe._metrics.baselines import Baseline, erring, guessing, scoring
from rocframe._metrics.confusion import Threshold, check_threshold, hard_labels
from rocframe._metrics.labels import label_readings
from rocframe._metrics.probabilities import probability_readings
from rocframe._metrics.readings import Asked, Kind
from rocframe._metrics.regression import errors_of, regression_readings
from rocframe._metrics.scores import score_readings
from rocframe.errors import SpecError


@dataclass(frozen=True)
class Request:
    asked: tuple[Asked, ...]
    ties: Ties = "diagonal"
    averages: tuple[Average, ...] = ()
    threshold: Threshold | None = None
    baselines: tuple[Baseline, ...] = ()
    unit_interval: str | None = None
    """Why the scores must lie in [0, 1], if they must."""

    def of_kind(self, kind: Kind) -> list[Asked]:
        return [one for one in self.asked if one.metric.kind == kind]


def request(
    problem: Problem,
    asked: tuple[Asked, ...],
    *,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    threshold: Threshold | None = None,
    baselines: Baseline | Sequence[Baseline] | None = None,
) -> Request:
    """Check that the problem has what the metrics need, and that each option applies."""
    first = {one.metric.kind: one.text for one in reversed(asked)}
    check_ties(ties, problem)
    for kind in ("score", "probability"):
        if kind in first and not problem.scores:
            raise SpecError(f"metric {first[kind]!r} needs `score`", "metrics")
    if problem.predictions and not first.keys() & {"label", "regression"}:
        raise SpecError("`prediction` is given, but no metric asked for uses hard labels", "prediction")
    if ties != "diagonal" and "score" not in first:
        raise SpecError("`ties` applies to areas under the ROC curve, and none is asked for", "ties")
    if ties == "interleave" and any(one.metric.name.startswith("partial_auc") for one in asked):
        raise SpecError("a partial AUC takes `ties` 'diagonal', 'optimistic' or 'pessimistic'", "ties")
    unit_interval = check_threshold(threshold, problem, used="label" in first)
    if "probability" in first:
        unit_interval = f"{first['probability']} needs probabilities"
        if any(problem.lower):
            raise SpecError(f"{unit_interval} of the positive class, so `direction` must be 'higher'", "direction")

    chosen: list[Baseline] = [one_of("baselines", b, get_args(Baseline), "baseline") for b in several(baselines)]
    distinct("baselines", [*chosen, *(name for name in predictors(problem) if name in chosen)])
    return Request(asked, ties, _averages(problem, average), threshold, tuple(chosen), unit_interval)


def _averages(problem: Problem, average: Average | Sequence[Average] | None) -> tuple[Average, ...]:
    chosen: list[Average] = [one_of("average", name, get_args(Average)) for name in several(average)]
    distinct("average", chosen)
    if problem.regression or problem.positive is not None:
        if chosen:
            raise SpecError("`average` applies where every class gets a row, and here they do not", "average")
        return ()
    if problem.multiclass == "ovo" and "micro" in chosen:
        raise SpecError("`multiclass` 'ovo' has no micro average; use 'macro' or 'weighted'", "average")
    return ("macro",) if average is None else tuple(chosen)


def predictors(problem: Problem) -> list[str]:
    scores = [problem.model] if problem.multiclass else [column.name for column in problem.scores]
    return list(dict.fromkeys([*scores, *(column.name for column in problem.predictions)]))


def group_values(sample: Sample, wanted: Request) -> pl.LazyFrame:
    """The readings of every predictor and baseline, with their averages, for each group and fold."""
    problem, micro = sample.problem, "micro" in wanted.averages
    parts = []
    if asked := wanted.of_kind("regression"):
        errors = {column.name: errors_of(pl.col(f"q{i}")) for i, column in enumerate(problem.predictions)}
        errors |= {baseline: erring(baseline) for baseline in wanted.baselines}
        parts += [regression_readings(sample, asked, name, terms) for name, terms in errors.items()]
    if asked := wanted.of_kind("label"):
        labelled = [(sample, labels) for labels in hard_labels(problem, wanted.threshold)]
        labelled += [guessing(sample, baseline, labelled[0][1]) for baseline in wanted.baselines]
        parts += [label_readings(rows, asked, labels, micro) for rows, labels in labelled]
    if wanted.of_kind("score") or wanted.of_kind("probability"):
        for name, rows in [(None, sample), *((b, scoring(sample, b)) for b in wanted.baselines)]:
            if asked := wanted.of_kind("score"):
                ties = "diagonal" if name else wanted.ties
                for pooled in (False, True) if micro else (False,):
                    parts.append(score_readings(rows, asked, ties, micro=pooled, at_random=name == "random"))
            if asked := wanted.of_kind("probability"):
                parts.append(probability_readings(rows, asked))
    table = pl.concat(parts)
    if wanted.averages:
        table = sample.source.hold(table)
        table = pl.concat([table, *over_classes(table, wanted.averages)])
    return table


def values(sample: Sample, wanted: Request) -> pl.LazyFrame:
    """The values by `parent`: folds, if there are any, are averaged."""
    table = group_values(sample, wanted)
    return over_folds(table, sample) if sample.problem.folds else table.rename({"group": "parent"})


def class_order(problem: Problem) -> list[pl.Expr]:
    """Sort keys, with nulls last: the classes, then what is not of one class."""
    if problem.positive is not None and problem.multiclass != "ovo":
        return []
    return [pl.col(name).cast(pl.Enum(problem.classes)) for name in ("positive", "negative")]


def finish(table: pl.LazyFrame, sample: Sample, wanted: Request) -> pl.LazyFrame:
    """Put values in the order of results, with their groups' keys and counts."""
    problem = sample.problem
    order = [
        pl.col("parent"),
        pl.col("predictor").cast(pl.Enum([*predictors(problem), *wanted.baselines])),
        *class_order(problem),
        *([pl.col("average").cast(pl.Enum(wanted.averages))] if wanted.averages else []),
        pl.col("metric").cast(pl.Enum([one.text for one in wanted.asked])),
    ]
    table = with_keys(table, sample).sort(order, nulls_last=True)
    return table.with_columns(notes(pl.col("note"), dropped_note())) if problem.drop else table
