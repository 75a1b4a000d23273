"""Metrics of probabilities."""

import sys
from collections.abc import Sequence
from functools import partial

import polars as pl

from rocframe._core.contrasts import CELL, binarize, model_by_model
from rocframe._core.naming import cell_names, model_names
from rocframe._core.problem import Problem
from rocframe._core.sample import stable_sum
from rocframe._core.tasks import Multiclass
from rocframe._metrics.confusion import top_score
from rocframe._metrics.metric import ANY_SIZE, UNIT, metric
from rocframe._metrics.rowwise import Judged, Means, Strata

BINS = 10
_FLOOR = sys.float_info.epsilon

_of_probabilities = partial(metric, input="probability", per_class=False)

# Per row: the probability given to the true class, the squared error, a probability and whether it came
# true, and the sum of the classes' probabilities.
likelihood, squared, confidence, outcome, mass = map(pl.col, ["likelihood", "squared", "confidence", "outcome", "mass"])


def probability_bin(p: pl.Expr, bins: int) -> pl.Expr:
    """Equal bins that are closed on the right. Rounding keeps a Float32 0.3 on its edge."""
    return ((p * bins).round(5).ceil() - 1).clip(0, bins - 1)


def _unnormalized() -> tuple[pl.Expr, str]:
    return (mass - 1).abs() > 0.02, "the classes' probabilities do not sum to 1"


@_of_probabilities(title="Brier score", better="lower", bounds=ANY_SIZE)
def brier() -> Means:
    return Means((squared,), caveats=(_unnormalized(),))


@_of_probabilities(title="Log loss", better="lower", bounds=ANY_SIZE)
def log_loss() -> Means:
    floored = (likelihood < _FLOOR, f"probabilities of 0 for the true class count as {_FLOOR:.1e}")
    return Means((-likelihood.clip(_FLOOR).log(),), lambda mean: mean.abs(), (_unnormalized(), floored))


@_of_probabilities(title="ECE", better="lower", bounds=UNIT, zero_r_excels=True, biased=True)
def ece() -> Strata:
    gaps = stable_sum(pl.col("sum").abs()) / stable_sum(pl.col("weight"))
    return Strata(probability_bin(confidence, BINS), gaps, confidence - outcome)


def _binary(rows: pl.LazyFrame, problem: Problem, keep: Sequence[str], micro: bool) -> pl.LazyFrame:
    p, y = pl.col("score"), pl.col("y")
    return binarize(rows, problem, keep=keep, micro=micro).with_columns(
        likelihood=pl.when(y).then(p).otherwise(1 - p),
        squared=(y - p) ** 2,
        confidence=p,
        outcome=y,
        mass=1.0,
    )


def _multiclass(rows: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    assert isinstance(problem.task, Multiclass)
    codes = problem.task.scored_codes
    own = [pl.col("code") == code for code in codes]
    ps = [pl.col(f"s{i}").cast(pl.Float64) for i in range(len(own))]
    unscored = ~pl.col("code").is_in(codes.to_list())
    return rows.with_columns(
        cell=pl.col("group").cast(CELL),
        likelihood=pl.sum_horizontal(p * y for p, y in zip(ps, own, strict=True)),
        squared=pl.sum_horizontal((y - p) ** 2 for p, y in zip(ps, own, strict=True)) + unscored,
        confidence=pl.max_horizontal(ps),
        outcome=pl.lit(codes).gather(top_score(problem, 0)) == pl.col("code"),
        mass=pl.sum_horizontal(ps),
    )


def as_they_stand(problem: Problem) -> Problem:
    """A probability is judged as it stands, whatever the strategy makes of it for ranking."""
    return problem.with_task(strategy="ovr") if isinstance(problem.task, Multiclass) else problem


def probability_rows(
    problem: Problem, keep: Sequence[str] = (), *, per_class: bool = False, micro: bool = False
) -> Judged:
    """Those of the whole problem; or `per_class`, of each class against the rest, which `micro` pools."""
    task, problem = problem.task, as_they_stand(problem)
    if isinstance(task, Multiclass) and task.positive is None and not per_class:
        step = partial(model_by_model, problem=problem, step=_multiclass, cells=1)
        return Judged("probabilities", step, len(task.names), model_names(problem))
    step = partial(_binary, problem=problem, keep=keep, micro=micro)
    if micro:
        return Judged("pooled risks", step, problem.cells(micro), model_names(problem) | {"average": pl.lit("micro")})
    names = cell_names(problem)
    return Judged("risks", step, len(problem.contrasts), {name: names[name] for name in ("predictor", "positive")})
