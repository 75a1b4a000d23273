"""What intervals and tests have in common: the facts of a method, and its checked options."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rocframe._core.catalog import Catalog, Entry
from rocframe._core.keywords import Keywords
from rocframe._core.options import share, whole_number
from rocframe._core.problem import Problem, Ties
from rocframe._core.tasks import Regression
from rocframe._metrics.metric import ChosenMetric
from rocframe.errors import SpecError

MAX_RESAMPLES = 1_000_000

_DESIGNS = {
    "cluster": "takes rows to be independent, so it is not valid with `cluster`",
    "weight": "is not valid with `weight`",
    "folds": "is not valid for a mean over `folds`, unless they are pooled",
    "ties": "gives ties half credit, so it is not valid with these `ties`",
}
ANY_DESIGN = tuple(_DESIGNS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Method(Entry):
    title: str
    """As it follows "by"."""
    covers: Callable[[ChosenMetric], bool] = lambda metric: True
    designs: tuple[str, ...] = ()
    """Those of `ANY_DESIGN` for which it is valid. The rest are refused."""
    resamples: bool = False
    """Whether it takes `resamples` and `seed`, and needs all rows in memory."""


M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Inference(Generic[M]):
    method: M
    level: float
    resamples: int
    seed: int

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.level) / 2, (1 + self.level) / 2

    def draws_in_words(self, problem: Problem) -> str:
        unit = f"clusters ({problem.cluster.name})" if problem.cluster else "rows"
        strata = ", stratified by class where no cluster spans classes" if problem.cluster else ", stratified by class"
        if isinstance(problem.task, Regression):
            strata = ""
        return f"{self.resamples:,} resamples of {unit}{strata}; seed {self.seed}"


def choose_inference(keywords: Keywords, key: str, catalog: Catalog[M]) -> Inference[M] | None:
    """The method under `key` with its options. Without a method, those apply to nothing."""
    name = keywords.take(key)
    method = None if name is None else catalog.choose(key, name)
    if method is None or not method.resamples:
        for option in ("resamples", "seed"):
            resampling = _names(catalog, lambda other: other.resamples)
            keywords.leave(option, f"`{option}` applies only with `{key}` {resampling}")
    if method is None:
        for option in ("level", "cluster"):
            keywords.leave(option, f"`{option}` applies to an interval; set `{key}`")
        return None
    return Inference(
        method,
        share("level", keywords.take("level")),
        whole_number("resamples", keywords.take("resamples"), 2, MAX_RESAMPLES),
        whole_number("seed", keywords.take("seed"), 0, 2**63 - 1),
    )


def check_design(method: M, key: str, catalog: Catalog[M], problem: Problem, ties: Ties = "diagonal") -> None:
    """Refuse a method that the design makes invalid, and name those that are valid."""
    present = {
        "cluster": problem.cluster,
        "weight": problem.weight,
        "folds": problem.folds,
        "ties": ties in ("optimistic", "pessimistic"),
    }
    designs = [design for design in _DESIGNS if present[design]]
    if unmet := [design for design in designs if design not in method.designs]:
        valid = _names(catalog, lambda other: set(designs) <= set(other.designs))
        at = "cluster" if unmet[0] == "cluster" else key
        raise SpecError(f"{method.name!r} {_DESIGNS[unmet[0]]}; use `{key}` {valid}", at)


def not_covered(method: M, key: str, catalog: Catalog[M], metric: ChosenMetric) -> str:
    valid = _names(catalog, lambda other: other.covers(metric))
    return f"`{key}` {method.name!r} is not for {metric.text}; use `{key}` {valid}"


def _names(catalog: Catalog[Any], wanted: Callable[[Method], bool]) -> str:
    return " or ".join(repr(name) for name, method in catalog.items() if wanted(method))
