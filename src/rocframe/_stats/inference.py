"""The checked options of an interval or test. Nothing heavy is imported here."""

from dataclasses import dataclass
from typing import Literal, get_args

from rocframe._core.options import one_of, share, whole_number
from rocframe._core.problem import Problem, Ties
from rocframe.errors import SpecError

Interval = Literal["delong", "delong_logit", "bootstrap"]
Method = Literal["delong", "delong_joint", "bootstrap", "mcnemar", "corrected_t"]
Adjust = Literal["holm", "bonferroni", "bh", "none"]

LEVEL, RESAMPLES, SEED = 0.95, 2000, 0
MAX_RESAMPLES = 1_000_000
OF_DELONG = ("auc", "gini")


@dataclass(frozen=True)
class Inference:
    method: str | None
    level: float
    resamples: int
    seed: int

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.level) / 2, (1 + self.level) / 2


def inference(
    problem: Problem,
    key: str,
    method: str | None,
    level: float,
    resamples: int,
    seed: int,
    ties: Ties = "diagonal",
) -> Inference:
    """Refuse a method that the design makes invalid, and name the one that is valid."""
    if method is not None:
        one_of(key, method, get_args(Interval if key == "ci" else Method))
    elif level != LEVEL:
        raise SpecError("`level` applies to an interval; set `ci`", "level")
    if method != "bootstrap":
        for name, given in {"resamples": resamples != RESAMPLES, "seed": seed != SEED}.items():
            if given:
                raise SpecError(f"`{name}` applies only with `{key}` 'bootstrap'", name)
    instead = f"use `{key}` 'bootstrap'"
    if problem.cluster and method != "bootstrap":
        reason = f"{method!r} takes rows to be independent" if method else "`cluster` applies to an interval"
        raise SpecError(f"{reason}; with `cluster`, {instead}", "cluster")
    if method in ("delong", "delong_logit", "delong_joint", "mcnemar"):
        if problem.weight:
            raise SpecError(f"{method!r} is not valid with `weight`; {instead}", key)
        if problem.folds:
            also = " or 'corrected_t'" if key == "method" else ""
            raise SpecError(f"{method!r} is not valid for a mean over `folds`; pool them, or {instead}{also}", key)
        if ties in ("optimistic", "pessimistic"):
            raise SpecError(f"{method!r} gives ties half credit; with `ties` {ties!r}, {instead}", key)
    return Inference(
        method,
        share("level", level),
        whole_number("resamples", resamples, 2, MAX_RESAMPLES),
        whole_number("seed", seed, 0, 2**63 - 1),
    )
