"""What intervals and tests have in common: the facts of a method, and its checked options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import polars as pl

from rocframe._metrics.metric import ChosenMetric
from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Regression
from rocframe._problem.options import series, several, share, whole_number
from rocframe._problem.problem import Problem, Ties
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe.errors import SpecError

MAX_RESAMPLES = 1_000_000

BIASED = "no interval holds its level, since noise alone moves this metric one way"

_DESIGNS = {
    "cluster": "takes rows to be independent, so it is not valid with `cluster`",
    "weight": "is not valid with `weight` (give counts of identical rows as `frequency`)",
    "estimated": "takes each row to count as it is, so it is not valid with `time`, whose weights are estimated",
    "folds": "is not valid for a mean over `folds`, unless they are pooled",
    "ties": "gives ties half credit, so it is not valid with these `ties`",
}
ANY_DESIGN = tuple(_DESIGNS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Method(Entry):
    title: str
    """The method's name in prose, as it reads after "by"."""
    covers: Callable[[ChosenMetric], bool] = lambda metric: True
    designs: tuple[str, ...] = ()
    """The designs, of `ANY_DESIGN`, for which the method is valid. All others are refused."""
    resamples: Callable[[ChosenMetric], bool] = lambda metric: False
    """Whether the method resamples a metric. It then takes `resamples`, `seed` and `stratify`, and needs all rows in
    memory."""
    in_stages: bool = False
    """Whether it reads small tables between its passes over the rows, and so is not one plan."""
    allows_repeats: bool = False
    """Whether it allows for repeats of `folds` that score the same rows again, without a `cluster` that names them."""

    def needs_memory(self, metrics: Sequence[ChosenMetric]) -> str | None:
        """Name the part of the method that needs all rows in memory for these metrics, or return None."""
        resampled = [metric.text for metric in metrics if self.resamples(metric)]
        if not resampled:
            return None
        return (
            self.name if self.name == "bootstrap" else f"the bootstrap, which {self.name!r} takes for {resampled[0]},"
        )


M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Inference(Generic[M]):
    method: M
    level: float
    resamples: int
    seed: int
    stratify: bool | None

    def stratifies(self, metric: ChosenMetric, average: str | None = None) -> bool:
        """Whether the draws for a value are made within classes."""
        if self.stratify is not None:
            return self.stratify
        if metric.tuned:
            return False
        # Weighted and micro averages depend on the class sizes, so their draws come from all rows together.
        return metric.entry.within_classes and average in (None, "macro")

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.level) / 2, (1 + self.level) / 2

    def after_a_search(self) -> "Inference[M]":
        """Raise the level for the best of many cut-offs and for its rates, such as from 95% to 97%.

        Draws that search again allow for only part of that search. The factor is from simulation.
        """
        return replace(self, level=1 - 0.6 * (1 - self.level))

    def draws_in_words(self, problem: Problem, metrics: Sequence[ChosenMetric], named: Callable[[str], str]) -> str:
        unit = f"clusters ({named(problem.cluster.name)})" if problem.cluster else "rows"
        within, strata = [metric.title for metric in metrics if self.stratifies(metric)], ""
        if within and not isinstance(problem.task, Regression):
            strata = ", stratified by class" + (f" for {series(within)}" if len(within) < len(metrics) else "")
            strata += " where no cluster spans classes" if problem.cluster else ""
        return f"{self.resamples:,} resamples of {unit}{strata}; seed {self.seed}"


def completed(table: pl.LazyFrame, method: str) -> pl.LazyFrame:
    """Add the interval columns that a method did not give. A row without an interval keeps only an `se` of 0."""
    given = table.collect_schema()
    columns = {name: pl.col(name) if name in given else pl.lit(None) for name in INTERVAL_COLUMNS}
    columns = {name: column.cast(INTERVAL_COLUMNS[name]) for name, column in columns.items()}
    columns["interval"], known = columns["interval"].fill_null(method), columns["lower"].is_not_null()
    stated = {name: pl.when(known).then(column) for name, column in columns.items()}
    return table.with_columns(**stated | {"se": pl.when(known | (columns["se"] == 0)).then(columns["se"])})


def normal_quantile(share: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(share)


def choose_inference(
    keywords: Keywords, key: str, catalog: Catalog[M], metrics: Sequence[ChosenMetric]
) -> Inference[M] | None:
    """Take the method that the keyword `key` names, with its options, or return None if it names none.

    Options that apply only to another method, or only with a method, are left over as errors.
    """
    name = keywords.take(key)
    method = None if name is None else catalog.choose(key, name)
    if method is None or not any(map(method.resamples, metrics)):
        resampling = _names(catalog, lambda other: any(map(other.resamples, metrics)))
        for option in filter(keywords.has, ("resamples", "seed", "stratify")):
            keywords.leave(option, f"`{option}` applies only with `{key}` {resampling}")
    if method is None:
        for option in ("level", "cluster"):
            keywords.leave(option, f"`{option}` applies to an interval; set `{key}`")
        return None
    _refuse_rescored_rows(keywords, key, method)
    if not isinstance(stratify := keywords.take("stratify"), bool | None):
        raise SpecError(f"`stratify` is True or False, not {stratify!r}", "stratify")
    return Inference(
        method,
        share("level", keywords.take("level")),
        whole_number("resamples", keywords.take("resamples"), 2, MAX_RESAMPLES),
        whole_number("seed", keywords.take("seed"), 0, 2**63 - 1),
        stratify,
    )


def _refuse_rescored_rows(keywords: Keywords, key: str, method: Method) -> None:
    """Refuse repeats of `folds` that score the same rows again, unless `cluster` or the method allows for them.

    Every interval and test is checked here, including those of an output that pools the repeats of its spec's `folds`.
    """
    repeats = several(keywords.peek("folds"))[:-1]
    apart = [name for name in (*several(keywords.peek("by")), *repeats) if isinstance(name, str)]
    pooled = [name for name in keywords.shared.repeats if name not in apart]
    if (pooled or (repeats and not method.allows_repeats)) and not keywords.has("cluster"):
        fault = "the repeats of `folds` score the same rows again, and would count as new ones"
        otherwise = "keep the folds and use `method` 'corrected_t'" if key == "method" else "go without an interval"
        raise SpecError(f"{fault}; name each row's id as `cluster`, or {otherwise}", key)


def designs_of(problem: Problem, ties: Ties = "diagonal") -> list[str]:
    """List the designs, of `ANY_DESIGN`, that the problem has."""
    present = {
        "cluster": problem.clustered,
        "weight": problem.weight or (problem.has_weights and not problem.estimated),
        "estimated": problem.estimated,
        "folds": problem.parts,
        "ties": ties in ("optimistic", "pessimistic"),
    }
    return [design for design in _DESIGNS if present[design]]


def check_design(method: M, key: str, catalog: Catalog[M], problem: Problem, ties: Ties = "diagonal") -> None:
    """Refuse a method that the design makes invalid, and name those that are valid."""
    designs = designs_of(problem, ties)
    if unmet := [design for design in designs if design not in method.designs]:
        valid = _names(catalog, lambda other: set(designs) <= set(other.designs))
        at = "cluster" if unmet[0] == "cluster" else key
        raise SpecError(f"{method.name!r} {_DESIGNS[unmet[0]]}; use `{key}` {valid}", at)


def not_covered(method: M, key: str, catalog: Catalog[M], metric: ChosenMetric) -> str:
    valid = _names(catalog, lambda other: other.covers(metric))
    return f"`{key}` {method.name!r} is not for {metric.text}; use `{key}` {valid}"


def _names(catalog: Catalog[Any], qualifies: Callable[[Method], bool]) -> str:
    return " or ".join(repr(name) for name, method in catalog.items() if qualifies(method))
