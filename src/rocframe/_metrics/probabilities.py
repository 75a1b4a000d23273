"""Metrics of probabilities."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf, log, nan

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.contrasts import CELL, as_float, binarize, if_logit, model_by_model
from rocframe._engine.naming import cell_names, model_names
from rocframe._metrics.confusion import top_score
from rocframe._metrics.metric import ANY_SIZE, UNIT, metric
from rocframe._metrics.rowwise import Judged, Means, Strata
from rocframe._problem.catalog import Parameter
from rocframe._problem.kinds import Multiclass
from rocframe._problem.logits import softplus
from rocframe._problem.problem import Problem

BINS = 10
_FLOOR = sys.float_info.epsilon

_probability_metric = partial(metric, input="probability", per_class=False)

# The columns of each row. `surprise` is minus the log of the probability given to the true class, and `squared` is the
# squared error. `confidence` is a probability, and `outcome` is whether it came true. `mass` is the sum of the classes'
# probabilities.
surprise, squared, confidence, outcome, mass = map(pl.col, ["surprise", "squared", "confidence", "outcome", "mass"])
# `ahead` counts the classes that score higher than the true class. `level` counts those that score the same, including
# the true class.
_ahead, _level = pl.col("ahead"), pl.col("level")
_boundless = surprise.is_infinite()


def probability_bin(p: pl.Expr, bins: int) -> pl.Expr:
    """Number the bin of p, among equal bins that are closed on the right. Rounding keeps a Float32 0.3 on its edge."""
    return ((p * bins).round(5).ceil() - 1).clip(0, bins - 1)


def _unnormalized() -> tuple[pl.Expr, str]:
    return (mass - 1).abs() > 0.02, "the classes' probabilities do not sum to 1"


@_probability_metric(
    title="Brier score",
    better="lower",
    bounds=ANY_SIZE,
    most=lambda classes: 1.0 if classes <= 2 else 2.0,
    unbiased=True,
)
def brier() -> Means:
    return Means((squared,), caveats=(_unnormalized(),))


@_probability_metric(title="Log loss", better="lower", bounds=ANY_SIZE, long_tailed=True, unbiased=True)
def log_loss() -> Means:
    floored = (_boundless, f"probabilities of 0 for the true class count as {_FLOOR:.1e}")
    # Probabilities that add up to more than rounding explains lower the loss: a 1 for every class would make it 0.
    term = pl.when(mass > 1.05).then(nan).when(_boundless).then(-log(_FLOOR)).otherwise(surprise)
    return Means((term,), lambda mean: mean.abs(), (_unnormalized(), floored))


@_probability_metric(
    title="Top-{} accuracy",
    better="higher",
    bounds=UNIT,
    reads_order_only=True,
    unbiased=True,
    parameter=Parameter("k", "2", "that is whole, from 1", lambda k: k >= 1 and k % 1 == 0),
)
def top_k_accuracy(k: float) -> Means:
    """The share of rows whose true class is among the k highest scores. A tie at the cut counts in proportion."""
    return Means((pl.when(_level > 0).then(((k - _ahead) / _level).clip(0, 1)).otherwise(0.0),))


@_probability_metric(
    title="ECE",
    better="lower",
    bounds=UNIT,
    zero_r_excels=True,
    biased=True,
    parameter=Parameter(
        "bins", "15", "that is whole, from 1 to 10,000", lambda k: 1 <= k <= 10_000 and k % 1 == 0, optional=True
    ),
)
def ece(bins: float = BINS) -> Strata:
    """The expected calibration error, Σ |Σ (confidence - outcome) within a bin| / n (Naeini et al. 2015)."""
    gaps = stable_sum(pl.col("sum").abs()) / stable_sum(pl.col("weight"))
    return Strata(probability_bin(confidence, int(bins)), gaps, confidence - outcome)


@metric(
    input="probability", title="Mean score", better=None, bounds=(-inf, inf), uses_unlabelled_rows=True, unbiased=True
)
def mean_score() -> Means:
    """The mean of the scores, which need not be probabilities."""
    return Means((confidence,))


def _surprise(score: pl.Expr, is_logit: bool) -> pl.Expr:
    """Compute -log p from the true class's score. A probability too small to have been stored exactly counts as 0."""
    if is_logit:
        return softplus(-score).fill_null(inf)
    return pl.when(score >= _FLOOR).then(-score.log()).otherwise(inf)


def _binary(rows: pl.LazyFrame, problem: Problem, keep: Sequence[str], micro: bool) -> pl.LazyFrame:
    score, y = pl.col("score"), pl.col("y")
    choose = partial(if_logit, problem, micro=micro)
    p, negative_score = choose(as_float(score, is_logit=True), score), choose(-score, 1 - score)
    true_score, rival_score = (
        pl.when(y).then(score).otherwise(negative_score),
        pl.when(y).then(negative_score).otherwise(score),
    )
    return binarize(rows, replace(problem, transforms=()), keep=keep, micro=micro).with_columns(
        surprise=choose(_surprise(true_score, is_logit=True), _surprise(true_score, is_logit=False)),
        squared=(y - p) ** 2,
        confidence=p,
        outcome=y,
        mass=1.0,
        ahead=rival_score > true_score,
        level=1 + (rival_score == true_score),
    )


def _multiclass(rows: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    assert isinstance(problem.task, Multiclass)
    codes, true_score_column = problem.task.scored_codes, pl.col("own")
    scores = [pl.col(f"s{i}").cast(pl.Float64) for i in range(len(codes))]
    probabilities, is_true = (
        [as_float(score, problem.is_logit(0)) for score in scores],
        [pl.col("code") == code for code in codes],
    )
    true_score = pl.coalesce(pl.when(y).then(score) for score, y in zip(scores, is_true, strict=True))
    errors = (
        pl.sum_horizontal((y - p) ** 2 for p, y in zip(probabilities, is_true, strict=True))
        + true_score_column.is_null()
    )
    return rows.with_columns(own=true_score).with_columns(
        cell=pl.col("group").cast(CELL),
        surprise=_surprise(true_score_column, problem.is_logit(0)),
        # Both columns of two classes hold the same error, which the usual Brier score counts once.
        squared=errors / 2 if len(problem.task.classes) == 2 else errors,
        confidence=pl.max_horizontal(probabilities),
        outcome=pl.lit(codes).gather(top_score(problem, 0)) == pl.col("code"),
        mass=pl.sum_horizontal(probabilities),
        ahead=pl.sum_horizontal(score > true_score_column for score in scores),
        level=pl.sum_horizontal(score == true_score_column for score in scores),
    )


def as_they_stand(problem: Problem) -> Problem:
    """Set the strategy to "ovr".

    Probabilities are judged as they were given, however a strategy changes their ranks.
    """
    return problem.with_task(strategy="ovr") if isinstance(problem.task, Multiclass) else problem


def probability_rows(
    problem: Problem, keep: Sequence[str] = (), *, per_class: bool = False, micro: bool = False
) -> Judged:
    """Describe the rows on which metrics of probabilities are computed.

    By default they are those of the whole problem. With `per_class`, each class is set against the rest, and `micro`
    pools those classes.
    """
    task, problem = problem.task, as_they_stand(problem)
    if isinstance(task, Multiclass) and task.positive is None and not per_class:
        step = partial(model_by_model, problem=problem, step=_multiclass, cells=1)
        return Judged("probabilities", step, len(task.names), model_names(problem))
    step = partial(_binary, problem=problem, keep=keep, micro=micro)
    if micro:
        return Judged("pooled risks", step, problem.cells(micro), model_names(problem) | {"average": pl.lit("micro")})
    names = cell_names(problem)
    return Judged("risks", step, len(problem.contrasts), {name: names[name] for name in ("predictor", "positive")})
