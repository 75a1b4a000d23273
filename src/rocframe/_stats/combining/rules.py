"""The rules that combine the values of parts: each a formula beside its facts.

A formula takes a row for each part that has a value. Its columns are `set`, which numbers the results from 0; the value
`x` and its variance `v`, on the rule's scale; the `df` of that variance; and `weight` or `covariance`, if the rule
needs them. It gives `x`, `v` and `df` for each `set`, and any further columns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.keywords import Keywords
from rocframe._problem.problem import Problem
from rocframe._stats.ends import Bounds, Ends, on_open_scale, symmetric
from rocframe.errors import SpecError

Formula = Callable[[pl.DataFrame], pl.DataFrame]
x, v, count = pl.col("x"), pl.col("v"), pl.len().cast(pl.Float64)
_mean = stable_sum(x) / count
_sample_variance = pl.when(count > 1).then(stable_sum((x - _mean) ** 2) / (count - 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Combination(Entry):
    title: str
    """The rule's name in prose, as it reads after "combined by"."""
    formula: Formula | None
    """None for folds. Their mean has the variance of their rows, so it is computed along with their values."""
    interval: str = ""
    """The name, in prose, of the method of the rule's interval and test."""
    words: str = ""
    """A sentence for a methods paragraph."""
    needs: Literal["values", "weight", "variance", "covariance"] = "values"
    on_open_scale: bool = False
    """Whether it works on the scale of the metric's own interval, such as the logit."""
    ends: Callable[[pl.Expr, pl.Expr, Bounds], Ends] = symmetric
    """Gives the ends of the interval from the value and its margin, on the rule's scale."""
    shares_rows: bool = False
    """Whether every part holds the same cases, so that to pool them would count each several times."""
    fewest: int = 1
    """The fewest parts that the rule can combine."""
    averages_curves: bool = False
    """Whether the mean of the parts' ROC curves has the combined AUC."""
    lists_parts: bool = False
    """Whether the parts are few, and each belongs in a forest plot."""
    columns: tuple[str, ...] = ()
    """The further columns that the rule adds to a result."""


COMBINATIONS = Catalog[Combination]("rule")
COMBINATIONS.add(Combination(name="folds", title="their mean", formula=None))
HETEROGENEITY_COLUMNS = ("tau2", "i2", "prediction_lower", "prediction_upper")
_GRID_STEP = 1.25
_OVER_PARTS = "Student's t over the parts"
_ON_OPEN_SCALE = "on the logit scale for metrics with two bounds, and on the log scale for ratios"


def _rule(**facts: Any) -> Callable[[Formula], Formula]:
    def enter(formula: Formula) -> Formula:
        COMBINATIONS.add(Combination(name=formula.__name__, formula=formula, **facts))
        return formula

    return enter


@_rule(title="their mean", interval=_OVER_PARTS, averages_curves=True)
def mean(parts: pl.DataFrame) -> pl.DataFrame:
    return parts.group_by("set").agg(x=_mean, v=_sample_variance / count, df=count - 1)


@_rule(title="their weighted mean", interval=_OVER_PARTS, needs="weight")
def weighted_mean(parts: pl.DataFrame) -> pl.DataFrame:
    """Average the parts by their weights, with the variance of a ratio: Σ s² (x - mean)² / (1 - s).

    Here s is a part's share of the weight, and dividing by 1 - s allows for the part's pull on the mean. The degrees of
    freedom are Kish's effective number of parts, 1 / Σ s², less one. So a few large parts do not make the interval
    narrow.
    """
    share = pl.col("weight") / stable_sum(pl.col("weight"))
    centre = stable_sum(share * x)
    variance = stable_sum(share**2 * (x - centre) ** 2 / (1 - share))
    degrees = (1 / stable_sum(share**2) - 1).clip(1)
    return parts.group_by("set").agg(x=centre, v=pl.when(count > 1).then(variance), df=degrees)


@_rule(
    title="a random-effects meta-analysis",
    interval="Hartung and Knapp's method",
    words=f"The meta-analysis was {_ON_OPEN_SCALE}, with the variance between the parts estimated by REML.",
    needs="variance",
    on_open_scale=True,
    fewest=3,
    lists_parts=True,
    columns=HETEROGENEITY_COLUMNS,
)
def random_effects(parts: pl.DataFrame) -> pl.DataFrame:
    """Pool the parts by a random-effects meta-analysis.

    With weights w = 1 / (v + τ²), the variance of Hartung and Knapp (2001) is Σ w (x - mean)² / ((k - 1) Σ w). Parts
    that agree by chance make that far too small, so the `conventional` variance 1 / Σ w is given too.

    I² is τ² / (τ² + s²), where s² is the typical variance within a part of Higgins and Thompson (2002).
    """
    parts = parts.drop_nulls("v")
    tau2, precision = pl.col("tau2"), 1 / v
    weight = 1 / (v + tau2)
    centre = stable_sum(weight * x) / stable_sum(weight)
    typical = (count - 1) * stable_sum(precision) / (stable_sum(precision) ** 2 - stable_sum(precision**2))
    return (
        parts.with_columns(tau2=_variance_between(parts))
        .group_by("set")
        .agg(
            tau2.first(),
            x=centre,
            v=stable_sum(weight * (x - centre) ** 2) / (count - 1) / stable_sum(weight),
            df=count - 1,
            i2=tau2.first() / (tau2.first() + typical),
            used=count,
            conventional=1 / stable_sum(weight),
        )
    )


def _variance_between(parts: pl.DataFrame) -> pl.Series:
    """Estimate τ², the variance between the parts of each set, by REML. The result has a value for each part.

    Twice the restricted log likelihood is Σ ln w - ln Σ w - Σ w (x - mean)². It can have several peaks, as when large
    parts agree and a small one does not. So a grid finds the highest, and bisection then finds where the slope is 0.
    """
    import numpy as np

    sets, values, variances = (parts[name].to_numpy() for name in ("set", "x", "v"))

    def summed(terms: Any) -> Any:
        return np.bincount(sets, terms)[sets]

    def likelihood_and_slope(tau2: Any) -> tuple[Any, Any]:
        weights = 1 / (variances + tau2)
        total = summed(weights)
        residuals = values - summed(weights * values) / total
        likelihood = summed(np.log(weights) - weights * residuals**2) - np.log(total)
        return likelihood, summed((weights * residuals) ** 2) - total + summed(weights**2) / total

    largest = parts.select(4 * ((x.max() - x.min()) ** 2 + v.max()).over("set")).to_numpy()[:, 0]
    best, best_likelihood = np.zeros(len(sets)), np.full(len(sets), -np.inf)
    for share in (0.0, *_GRID_STEP ** np.arange(-100.0, 1)):
        likelihood = likelihood_and_slope(share * largest)[0]
        best = np.where(likelihood > best_likelihood, share * largest, best)
        best_likelihood = np.maximum(likelihood, best_likelihood)
    low, high = best / _GRID_STEP, best * _GRID_STEP
    for _ in range(50):
        middle = (low + high) / 2
        rises = likelihood_and_slope(middle)[1] > 0
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return pl.Series(low)


@_rule(
    title="Rubin's rules",
    interval="Rubin's rules",
    words=(f"Rubin's rules were applied {_ON_OPEN_SCALE}, with Barnard and Rubin's degrees of freedom."),
    needs="variance",
    on_open_scale=True,
    shares_rows=True,
)
def rubin(parts: pl.DataFrame) -> pl.DataFrame:
    """Pool m imputations by the rules of Rubin (1987), with the degrees of freedom of Barnard and Rubin (1999).

    The variance is the mean variance within the imputations, plus 1 + 1 / m times the variance between them.
    """
    between = (1 + 1 / count) * _sample_variance
    total, complete_degrees = pl.when(~v.has_nulls()).then(stable_sum(v) / count + between), pl.col("df").min()
    missing_information = between / total
    observed_degrees = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - missing_information)
    return parts.group_by("set").agg(
        x=_mean, v=total, df=1 / (missing_information**2 / (count - 1) + 1 / observed_degrees)
    )


@_rule(
    title="their mean",
    interval="Obuchowski and Rockette's method",
    words="Readers and cases were both taken as random, with Hillis's degrees of freedom.",
    needs="covariance",
    ends=on_open_scale,
    shares_rows=True,
    averages_curves=True,
    lists_parts=True,
)
def readers(parts: pl.DataFrame) -> pl.DataFrame:
    """Average r readers who read the same cases.

    The variance is the variance between the readers divided by r, plus the covariance that the shared cases give two
    readers. For the differences between two treatments, this is the F test of Obuchowski and Rockette (1995), with the
    degrees of freedom of Hillis (2007).

    A symmetric interval of the mean itself covers only 92% with 50 cases, so its ends are found on the open scale.
    """
    variance = _sample_variance / count + pl.col("covariance").first().clip(0)
    return parts.group_by("set").agg(x=_mean, v=variance, df=(count - 1) * (variance * count / _sample_variance) ** 2)


@dataclass(frozen=True)
class Combining:
    """A column of parts, with its rule."""

    column: str
    rule: Combination

    @property
    def words(self) -> str:
        return f"{self.column} by {self.rule.title}"


def combinings_in(keywords: Keywords) -> list[Combining]:
    given = keywords.peek("combine") or {}
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise SpecError('`combine` maps the names of columns to rules, as in {"centre": "random_effects"}', "combine")
    return [Combining(column, COMBINATIONS.choose("combine", rule)) for column, rule in given.items()]


def choose_combinings(keywords: Keywords) -> tuple[tuple[Combining, ...], Keywords]:
    """Return the steps of `combine` that have a formula, in order, and the keywords with every step's column as a
    role."""
    all_steps = combinings_in(keywords)
    keywords.take("combine")
    folds = [step.column for step in all_steps if step.rule.formula is None]
    steps = tuple(all_steps[len(folds) :])
    if folds and (keywords.has("folds") or any(step.rule.formula is None for step in steps)):
        raise SpecError("folds come first in `combine`, and then without `folds`", "combine")
    if any(step.rule.needs == "covariance" for step in steps[1:]):
        raise SpecError("'readers' needs the rows that they share, so it comes first in `combine`", "combine")
    roles: dict[str, Any] = {"combine": [step.column for step in steps] or None}
    return steps, keywords.with_values(**roles | ({"folds": folds[::-1]} if folds else {}))


def check_units(steps: Sequence[Combining], problem: Problem) -> None:
    """Refuse a first step that needs the column of shared cases and lacks it, or that cannot allow for a `cluster`."""
    if steps and steps[0].rule.needs == "covariance" and not problem.unit:
        raise SpecError("'readers' needs the column that names each case, as `cluster` or `pair_on`", "combine")
    if steps and steps[0].rule.needs in ("values", "weight") and problem.cluster:
        fault = f"with {steps[0].rule.name!r} the parts are the sample, so `cluster` does not apply"
        raise SpecError(f"{fault}; for clusters of parts, add their column to `combine`", "cluster")
