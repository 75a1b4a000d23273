"""The significance tests.

Each takes the pairs of sides with their `difference`, the `size` of their values, and in `fewer` the rows of their
smaller class. It adds `remark` and any of `lower`, `upper`, `se`, `df`, `statistic` and `p_value`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from rocframe._engine.naming import fold_name
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import group_values, is_smooth
from rocframe._problem.catalog import Catalog
from rocframe._problem.kinds import Regression
from rocframe._problem.options import listing
from rocframe._problem.problem import Problem
from rocframe._stats import discordance
from rocframe._stats.bias import variance_factors
from rocframe._stats.bootstrap import draw_values, percentiles, standard_deviations
from rocframe._stats.delong import TOO_FEW, covers
from rocframe._stats.few_rows import FEW, one_error
from rocframe._stats.inference import ANY_DESIGN, Method, designs_of
from rocframe._stats.influence import t_interval
from rocframe._stats.influence.spreads import spreads
from rocframe._stats.proxy.estimate import corrections
from rocframe._stats.resampling import Floats
from rocframe._stats.sides import PLACE, Sides
from rocframe._stats.t_test import NO_SPREAD, ROUNDING, as_array, is_zero, p_of_alternative, studentized, with_arrays
from rocframe.errors import DataError, SpecError

EXACT_BELOW = 25
"""McNemar's test is exact when fewer rows than this are discordant."""

_BIASED = "noise moves this metric on each side by its own amount"
_FEWEST_SEEN = 4
"""The fewest rows of a class that can show how much that class varies."""
difference, variance, fewer = pl.col("difference"), pl.col("variance"), pl.col("fewer")
_rests_on_too_few = (fewer < _FEWEST_SEEN).fill_null(False) & pl.col("positive").is_not_null()
"""Whether a pair is of a single class that has too few rows. In an average, the other classes show the variance."""


Formula = Callable[[pl.DataFrame, Sides], pl.DataFrame]


@dataclass(frozen=True, kw_only=True, eq=False)
class Test(Method):
    formula: Formula
    metric: str | None = None
    """The metric that the test compares when none is named."""
    averages: bool = True
    """Whether it also tests the macro average over classes."""
    joint: bool = False
    """Whether it gives one row for all sides, and not one for each pair."""
    unpaired: bool = True
    """Whether it can compare sides whose rows are not matched."""
    by_fold: bool = False
    """Whether it pairs the sides' folds."""
    chooses: bool = False
    """Whether it chooses among the others, and names its choice in `method`."""


TESTS = Catalog[Test]("method")


def _test(**facts: Any) -> Callable[[Formula], Formula]:
    return lambda formula: TESTS.add(Test(name=formula.__name__, formula=formula, **facts)).formula


def _with_spreads(pairs: pl.DataFrame, sides: Sides, phantoms: bool) -> pl.DataFrame:
    """Add the `variance` of each difference, its `degrees` of freedom and its moments."""
    request = sides.comparison.request
    numbered, targets = pairs.with_row_index("target"), sides.defined_targets(pairs)
    found = spreads(sides.sample, request, request.metrics[0], targets, phantoms=phantoms)
    return numbered.join(found, on="target", how="left", maintain_order="left").drop("target")


def _with_least_variance(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    return pairs.with_columns(variance.clip(pl.lit(one_error(pairs, sides)) ** 2))


@_test(title="DeLong's test", covers=covers, averages=False)
def delong(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    # Unpaired, it has Welch and Satterthwaite's degrees of freedom, as in pROC.
    degrees = pl.lit(np.inf) if sides.paired else pl.col("degrees")
    return studentized(_with_spreads(pairs, sides, phantoms=False), sides, degrees, TOO_FEW)


@_test(title="a t test on influence functions", covers=is_smooth, designs=ANY_DESIGN)
def influence(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test each difference by a t test, with the variance and degrees of freedom that its influences give."""
    if sides.baseline and isinstance(sides.sample.problem.task, Regression):
        raise SpecError("a baseline of regression needs `method` 'auto' or 'bootstrap'", "method")
    pairs = _with_spreads(pairs, sides, phantoms=True)
    pairs = _with_least_variance(pairs, sides) if sides.paired else pairs
    (metric,), problem = sides.comparison.request.metrics, sides.sample.problem
    if len(problem.task.classes) > 2 and not problem.parts and (metric.entry.per_class or metric.entry.over_classes):
        factors = sides.members.join(variance_factors(sides.sample, metric), on="parent").group_by("family")
        pairs = pairs.join(factors.agg(pl.max("factor")), on="family", how="left", maintain_order="left")
        factor = pl.when(pl.col("positive").is_null()).then("factor").fill_null(1.0)
        pairs = pairs.with_columns(variance * factor).drop("factor")
    if metric.entry.counts_pairs and not sides.comparison.combinings:
        # Two or three rows often look alike by chance, so they get at least the variance of a useless score's AUC.
        useless = (metric.bounds[1] - metric.bounds[0]) ** 2 / (12 * fewer)
        pairs = pairs.with_columns(variance.clip(pl.when(_rests_on_too_few).then(useless).otherwise(0.0)))
    pairs = pairs.with_columns(degrees=_degrees_of_influences(metric))
    pairs = _with_proxy(pairs, sides) if problem.proxy and not problem.unlabelled else pairs
    return studentized(pairs, sides, pl.col("degrees"), t_interval.TOO_FEW)


def _degrees_of_influences(metric: ChosenMetric) -> pl.Expr:
    """Return the degrees of freedom of a difference. In a small class they may fall to its number of rows less one."""
    usual, class_degrees = t_interval.fewest_degrees(metric), (fewer - 1).clip(1)
    shown = t_interval.degrees_of_freedom(pl.when(fewer < FEW).then(class_degrees.clip(1, usual)).otherwise(usual))
    return pl.when(is_zero(pl.col("m2").sqrt())).then(pl.min_horizontal("degrees", class_degrees)).otherwise(shown)


def _with_proxy(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Correct the labelled rows' differences by the proxy, and add the `gain`."""
    request = sides.comparison.request
    numbered, targets = pairs.with_row_index("target"), sides.defined_targets(pairs)
    found = corrections(sides.sample, request, request.metrics[0], targets).cast({"target": numbered["target"].dtype})
    return numbered.join(found, on="target", how="left", maintain_order="left", suffix=" corrected").select(
        pl.exclude("target", "difference", "variance", "degrees", "gain", "shift", "^.* corrected$"),
        difference + pl.col("shift").fill_null(0.0),
        *(pl.coalesce(f"{name} corrected", name).alias(name) for name in ("variance", "degrees")),
        gain=pl.col("gain").fill_null(1.0),
    )


@_test(title="DeLong's joint test", covers=covers, averages=False, joint=True)
def delong_joint(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test that all AUCs are equal, by the chi-squared test of DeLong et al. (1988).

    The statistic is dᵀ S⁺ d, where d holds the differences from the first AUC, and S⁺ is the pseudo-inverse of their
    covariance matrix.
    """
    table = _with_spreads(pairs, sides, phantoms=False).sort(*PLACE, "a", "b")
    count = len(sides.names)
    upper = np.triu_indices(count, 1)
    spread = np.zeros((table.height // len(upper[0]), count, count))
    spread[:, *upper] = as_array(table, variance).reshape(len(spread), -1)
    spread += spread.transpose(0, 2, 1)
    # `spread` holds the variance of each difference. The covariance of two differences follows from three of those:
    # Cov(a - b, a - c) = (Var(a - b) + Var(a - c) - Var(b - c)) / 2.
    covariance = (spread[:, :1, 1:] + spread[:, 1:, :1] - spread[:, 1:, 1:]) / 2
    gaps = as_array(table, difference).reshape(len(spread), -1)[:, : count - 1, None]
    known = ~np.isnan(covariance).any(axis=(1, 2)) & ~np.isnan(gaps).any(axis=(1, 2))
    covariance, gaps = np.nan_to_num(covariance), np.nan_to_num(gaps)
    # Predictors that repeat each other make the matrix singular, and cost a degree of freedom.
    solved = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True) @ gaps
    degrees = np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True)
    testable = known & np.isclose(covariance @ solved, gaps, rtol=0, atol=1e-9).all(axis=(1, 2))
    statistic = np.where(testable, (gaps * solved).sum(axis=(1, 2)).clip(0), np.nan)
    joint = table.group_by(PLACE, maintain_order=True).agg(pl.col("note").min(), pl.col("dropped").max())
    tested = with_arrays(
        joint, statistic=statistic, df=degrees, p_value=special.chdtrc(np.maximum(degrees, 1), statistic)
    )
    why = (
        pl.when(pl.Series(np.asarray(~known)))
        .then(pl.lit(TOO_FEW))
        .when(pl.Series(np.asarray(~testable)))
        .then(pl.lit(NO_SPREAD))
    )
    return tested.with_columns(remark=why, **dict.fromkeys(["a", "b", "difference"], pl.lit(None, pl.Int64)))


@_test(title="a bootstrap test", designs=ANY_DESIGN, resamples=lambda metric: True)
def bootstrap(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test by the draws of each difference. The p-value is the level at which their interval just reaches the null."""
    if sides.comparison.request.metrics[0].entry.biased:
        return untested(pairs, sides)
    names, draws = draw_values(sides.sample, sides.comparison.request, sides.comparison.inference, sides.shared)
    # A side with no rows in a family reads the added last row, of undefined draws.
    rows = sides.both(names.with_row_index("row"), "row").select("row_a", "row_b").fill_null(len(draws))
    draws = np.vstack([draws, np.full(draws.shape[1], np.nan)])
    with np.errstate(invalid="ignore"):
        gaps = draws[rows["row_a"].to_numpy()] - draws[rows["row_b"].to_numpy()]
    zero = ROUNDING * as_array(pairs, pl.col("size"))[:, None]
    defined = (~np.isnan(gaps)).sum(axis=1)
    null = sides.comparison.null
    against_greater, against_less = gaps <= null + zero, gaps >= null - zero
    greater, less = ((against.sum(axis=1) + 1) / (defined + 1) for against in (against_greater, against_less))
    p = np.where(defined > 0, p_of_alternative(sides, greater, less), np.nan)
    tested = with_arrays(pairs, p_value=p, error=standard_deviations(gaps))
    tested = tested.hstack(percentiles(gaps, sides.comparison.inference)).with_columns(
        statistic=(difference - null) / pl.col("error"), remark="undrawn"
    )
    # Draws cannot show the variance of a ranking that rests on a few rows, or of models that agree in every row.
    is_ranking = sides.comparison.request.metrics[0].entry.input == "score"
    too_few = _rests_on_too_few & is_ranking
    undrawable = (too_few | is_zero(pl.col("upper") - pl.col("lower"))).fill_null(False)
    without_draws = tested.filter(undrawable).with_columns(variance=pl.when(~too_few).then(0.0))
    without_draws = _with_least_variance(without_draws, sides) if sides.paired else without_draws
    lacking = f"a bootstrap test needs {_FEWEST_SEEN} rows of each class"
    return pl.concat(
        [tested.remove(undrawable), studentized(without_draws, sides, pl.lit(np.inf), lacking)], how="diagonal_relaxed"
    )


@_test(title="McNemar's test", metric="accuracy", covers=discordance.covers, unpaired=False, averages=False)
def mcnemar(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test paired proportions by their discordant rows (McNemar, 1947).

    With few discordant rows, the test is the exact binomial one. Otherwise the statistic has a continuity correction:
    (|wins - losses| - 1)² / (wins + losses). With a margin, the test is Tango's.
    """
    counts = discordance.counts(pairs, sides)
    wins, losses, n = (as_array(counts, pl.col(name)) for name in ("wins", "losses", "trials"))
    discordant, rarer, null = wins + losses, np.minimum(wins, losses), sides.comparison.null
    exact = (discordant < EXACT_BELOW) & (null == 0)
    if null:
        statistic = _tango(wins, losses, n, null)
        p = p_of_alternative(sides, special.ndtr(-statistic), special.ndtr(statistic))
    else:
        leads = [
            (ahead - behind - 1) / np.sqrt(np.maximum(discordant, 1))
            for ahead, behind in ((wins, losses), (losses, wins))
        ]
        statistic = np.where(exact, rarer, np.maximum(*leads).clip(0) ** 2)
        tails = [special.betainc(a, b + 1, 0.5) for a, b in ((wins, losses), (losses, wins))]
        tails = [np.where(count == 0, 1.0, tail) for count, tail in zip((wins, losses), tails, strict=True)]
        p = p_of_alternative(
            sides, *(np.where(exact, tail, special.ndtr(-z)) for tail, z in zip(tails, leads, strict=True))
        )
    # The interval of Agresti and Min (2005) adds half a row to each cell of the two-by-two table.
    middle = (wins - losses) / (n + 2)
    error = np.sqrt(discordant + 1 - (wins - losses) ** 2 / (n + 2)) / (n + 2)
    margin = special.ndtri(sides.comparison.inference.tails[1]) * error
    return with_arrays(
        pairs,
        lower=(middle - margin).clip(-1, 1),
        upper=(middle + margin).clip(-1, 1),
        se=error,
        statistic=statistic,
        p_value=p,
    ).with_columns(remark=pl.when(pl.Series(exact)).then(pl.lit("exact test")))


def _tango(wins: Floats, losses: Floats, n: Floats, null: float) -> Floats:
    """Return the score statistic of Tango (1998) for a difference of paired proportions.

    Its variance is that of the likeliest table whose difference is `null`. In that table, the share of losses is the
    larger root q of 2 n q² + b q + c = 0.
    """
    b, c = (2 * n - wins + losses) * null - wins - losses, -losses * null * (1 - null)
    loss_share = (np.sqrt((b**2 - 8 * n * c).clip(0)) - b) / (4 * n)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic: Floats = (wins - losses - n * null) / np.sqrt(n * (2 * loss_share + null * (1 - null)))
    return statistic


@_test(title="Nadeau and Bengio's corrected t test", designs=("weight", "folds"), by_fold=True, allows_repeats=True)
def corrected_t(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test the folds' differences by the corrected t test of Nadeau and Bengio (2003).

    With J differences of variance s², their mean has the variance (1 / J + test rows / training rows) s². The second
    term allows for the rows that the folds' training sets share.
    """
    sample, test_fraction = sides.sample, sides.comparison.test_fraction
    *repeats, _ = sample.problem.part_keys
    per_repeat = (pl.len() / (pl.struct(repeats).n_unique() if repeats else 1)).over("parent")
    groups = sample.groups.select("group", "parent", fold=fold_name(sample.problem), k=per_repeat)
    folds = group_values(sample, sides.comparison.request).join(groups, on="group").sort("group")
    lists = folds.group_by("parent", "predictor", "positive", "negative").agg("fold", "value", pl.first("k"))
    both = sides.both(lists.collect(), "fold", "value", "k")
    if (unmatched := both.filter(pl.col("fold_a") != pl.col("fold_b"))).height:
        a, b = (sides.names[unmatched[side][0]] for side in "ab")
        odd = listing(sorted(set(unmatched["fold_a"][0]) ^ set(unmatched["fold_b"][0])))
        raise DataError(
            f"{a!r} and {b!r} do not have the same folds, so they cannot be paired: one lacks {odd}", "folds"
        )
    gaps = (pl.col("value_a") - pl.col("value_b")).list.drop_nulls().list
    used = gaps.len().cast(pl.Float64)
    if repeats and test_fraction is None and (both["k_a"] == 1).any():
        raise DataError("a repeat of one fold does not tell the share that was tested; give `test_fraction`", "folds")
    ratio = 1 / (pl.col("k_a") - 1) if test_fraction is None else test_fraction / (1 - test_fraction)
    measured = both.select(difference=gaps.mean(), variance=(1 / used + ratio) * gaps.var(), degrees=used - 1)
    pairs = _with_least_variance(pairs.with_columns(measured), sides)
    return studentized(pairs, sides, pl.col("degrees"), "the test needs 2 folds")


def untested(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Give each pair a remark in place of a test, for a metric on which no test holds its level."""
    (metric,) = sides.comparison.request.metrics
    why = "choosing flatters each side by its own amount; see `choose_on`" if metric.tuned else _BIASED
    return pairs.with_columns(remark=pl.lit(f"no test holds its level, since {why}"))


_NONE = Test(name="none", title="no test", formula=untested)


def _is_unfair(metric: ChosenMetric) -> bool:
    return metric.tuned or metric.entry.biased


def recommend(metric: ChosenMetric, problem: Problem, paired: bool, baseline: bool) -> tuple[Test, Test]:
    """Return the two tests that "auto" takes: one for single classes or the whole problem, and one for averages."""
    designs = designs_of(problem)
    if _is_unfair(metric):
        return _NONE, _NONE
    if problem.folds and not problem.clustered:
        return TESTS["corrected_t"], TESTS["corrected_t"]
    if not is_smooth(metric) or (baseline and isinstance(problem.task, Regression)):
        return TESTS["bootstrap"], TESTS["bootstrap"]
    name, is_plain = "influence", not (designs or problem.proxy or problem.excludes_abstentions)
    if is_plain and covers(metric):
        name = "delong"
    elif is_plain and discordance.covers(metric) and paired and not baseline:
        name = "mcnemar"
    return TESTS[name], TESTS["influence"]


@_test(
    title="the test recommended for the design",
    designs=ANY_DESIGN,
    resamples=lambda metric: not (is_smooth(metric) or _is_unfair(metric)),
    chooses=True,
    allows_repeats=True,
)
def auto(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    (metric,) = sides.comparison.request.metrics
    main_test, average_test = recommend(metric, sides.sample.problem, sides.paired, bool(sides.baseline))
    # DeLong's test rejects too often if a class has few rows, so those pairs take the same test as averages.
    is_small = (fewer < FEW).fill_null(False) & difference.is_not_null() & (main_test is TESTS["delong"])
    takes_other = (pl.col("positive").is_null() & metric.entry.per_class) | is_small
    pairs_by_test = (
        {main_test: pairs}
        if main_test is average_test
        else {main_test: pairs.filter(~takes_other), average_test: pairs.filter(takes_other)}
    )
    tested = [
        test.formula(test_pairs, sides).with_columns(method=pl.lit(test.name))
        for test, test_pairs in pairs_by_test.items()
        if test_pairs.height or test is main_test
    ]
    return pl.concat(tested, how="diagonal_relaxed")
