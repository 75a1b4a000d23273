"""The significance tests. Each takes the pairs of sides with their `difference`, and adds `lower`,
`upper`, `statistic`, `p_value` and `remark`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from rocframe._core.catalog import Catalog
from rocframe._core.naming import cell_names, notes
from rocframe._core.problem import key_names
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.table import group_values
from rocframe._ranking.entry import with_placements
from rocframe._stats.bootstrap import draw_values, percentiles
from rocframe._stats.delong import TOO_FEW, covers, variances
from rocframe._stats.inference import ANY_DESIGN, Method
from rocframe._stats.resampling import Floats
from rocframe._stats.sides import PLACE, Sides
from rocframe.errors import DataError

EXACT_BELOW = 25
"""McNemar's test is exact when fewer rows than this are discordant."""

_NO_SPREAD = "the difference has no variance, so it cannot be tested"
difference, variance = pl.col("difference"), pl.col("variance")


Formula = Callable[[pl.DataFrame, Sides], pl.DataFrame]


@dataclass(frozen=True, kw_only=True, eq=False)
class Test(Method):
    formula: Formula
    metric: str | None = None
    """What it compares when no other metric than the default is named."""
    averages: bool = True
    """Whether it also tests the macro average over classes."""
    joint: bool = False
    """Whether it gives one row for all sides, and not one for each pair."""
    unpaired: bool = True
    """Whether it can compare sides whose rows are not matched."""
    by_fold: bool = False
    """Whether it pairs the sides' folds."""


TESTS = Catalog[Test]("method")


def _test(**facts: Any) -> Callable[[Formula], Formula]:
    return lambda formula: TESTS.add(Test(name=formula.__name__, formula=formula, **facts)).formula


def _floats(pairs: pl.DataFrame, values: pl.Expr) -> Floats:
    return pairs.with_columns(x=values.cast(pl.Float64))["x"].to_numpy()


def _with(pairs: pl.DataFrame, **columns: Floats) -> pl.DataFrame:
    return pairs.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in columns.items())


def _studentized(pairs: pl.DataFrame, sides: Sides, degrees: pl.Expr, lacking: str) -> pl.DataFrame:
    """A t test from `variance`; with infinite degrees of freedom, a z test."""
    # Differences that are the same but for rounding have no spread, and may be no difference.
    flat, none = variance.sqrt() <= 1e-13 * pl.col("size"), difference.abs() <= 1e-13 * pl.col("size")
    statistic = _floats(pairs, pl.when(~flat).then(difference / variance.sqrt()).when(flat & none).then(0.0))
    df = _floats(pairs, degrees.fill_nan(np.inf))
    error = _floats(pairs, pl.when(~flat | none).then(variance.sqrt()))
    margin, middle = special.stdtrit(df, sides.wanted.inference.tails[1]) * error, _floats(pairs, difference)
    p = 2 * special.stdtr(df, -np.abs(statistic))
    remark = pl.when(variance.is_null()).then(pl.lit(lacking)).when(flat & ~none).then(pl.lit(_NO_SPREAD))
    tested = _with(pairs, lower=middle - margin, upper=middle + margin, statistic=statistic, p_value=p)
    return tested.with_columns(remark=remark)


def _delong_variances(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Add the `variance` of each difference of AUCs, and its `degrees` of freedom."""
    slope, _ = sides.wanted.request.metrics[0].entry.from_auc or (1, 0)
    sample, scale = sides.sample, slope**2
    if not sides.paired:
        both = sides.both(variances(sample).collect(), "variance", "rows")
        a, b = pl.col("variance_a"), pl.col("variance_b")
        # Welch and Satterthwaite's degrees of freedom, as pROC has them.
        degrees = (a + b) ** 2 / (a**2 / (pl.col("rows_a") - 1) + b**2 / (pl.col("rows_b") - 1))
        return pairs.hstack(both.select(variance=scale * (a + b), degrees=degrees))

    placement, y = pl.col("placement"), pl.col("y")
    placements = (
        with_placements(sample)
        .group_by("cell")
        .agg(positives=placement.filter(y), negatives=placement.filter(~y))
        .with_columns(**cell_names(sample.problem))
        .rename({"group": "parent"})
    )
    both = sides.both(placements.collect(), "positives", "negatives")
    s10, s01 = ((pl.col(f"{name}_a") - pl.col(f"{name}_b")).list.var() for name in ("positives", "negatives"))
    P, N = (pl.col(name).list.len().cast(pl.Float64) for name in ("positives_a", "negatives_a"))
    return pairs.hstack(both.select(variance=scale * (s10 / P + s01 / N), degrees=np.inf))


@_test(title="DeLong's test", covers=covers, averages=False)
def delong(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    return _studentized(_delong_variances(pairs, sides), sides, pl.col("degrees"), TOO_FEW)


@_test(title="DeLong's joint test", covers=covers, averages=False, joint=True)
def delong_joint(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """One chi-squared test that all AUCs are equal, from the differences to the first."""
    table = _delong_variances(pairs, sides).sort(*PLACE, "a", "b")
    count = len(sides.names)
    upper = np.triu_indices(count, 1)
    spread = np.zeros((table.height // len(upper[0]), count, count))
    spread[:, *upper] = _floats(table, variance).reshape(len(spread), -1)
    spread += spread.transpose(0, 2, 1)
    covariance = (spread[:, :1, 1:] + spread[:, 1:, :1] - spread[:, 1:, 1:]) / 2
    gaps = _floats(table, difference).reshape(len(spread), -1)[:, : count - 1, None]
    known = ~np.isnan(covariance).any(axis=(1, 2)) & ~np.isnan(gaps).any(axis=(1, 2))
    covariance, gaps = np.nan_to_num(covariance), np.nan_to_num(gaps)
    # Predictors that repeat each other make the matrix singular, and cost a degree of freedom.
    solved = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True) @ gaps
    degrees = np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True)
    testable = known & np.isclose(covariance @ solved, gaps, rtol=0, atol=1e-9).all(axis=(1, 2))
    statistic = np.where(testable, (gaps * solved).sum(axis=(1, 2)).clip(0), np.nan)
    joint = table.group_by(PLACE, maintain_order=True).agg(pl.col("note").min(), pl.col("dropped").max())
    tested = _with(joint, statistic=statistic, p_value=special.chdtrc(np.maximum(degrees, 1), statistic))
    why = (
        pl.when(pl.Series(np.asarray(~known)))
        .then(pl.lit(TOO_FEW))
        .when(pl.Series(np.asarray(~testable)))
        .then(pl.lit(_NO_SPREAD))
    )
    return tested.with_columns(
        remark=why, **dict.fromkeys(["a", "b", "difference", "lower", "upper"], pl.lit(None, pl.Int64))
    )


@_test(title="a bootstrap test", designs=ANY_DESIGN, resamples=True)
def bootstrap(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """The p-value is the level at which the percentile interval just reaches 0."""
    names, draws = draw_values(sides.sample, sides.wanted.request, sides.wanted.inference, sides.shared)
    # A side with no rows in a family reads the added last row, of undefined draws.
    rows = sides.both(names.with_row_index("row"), "row").select("row_a", "row_b").fill_null(len(draws))
    draws = np.vstack([draws, np.full(draws.shape[1], np.nan)])
    gaps = draws[rows["row_a"].to_numpy()] - draws[rows["row_b"].to_numpy()]
    zero = 1e-13 * _floats(pairs, pl.col("size"))[:, None]
    defined = (~np.isnan(gaps)).sum(axis=1)
    beyond = np.minimum((gaps <= zero).sum(axis=1), (gaps >= -zero).sum(axis=1))
    p = np.where(defined > 0, np.minimum(1, 2 * (beyond + 1) / (defined + 1)), np.nan)
    tested = _with(pairs, p_value=p, error=np.ma.masked_invalid(gaps).std(axis=1, ddof=1).filled(np.nan))
    flat, same = pl.col("error") <= 1e-13 * pl.col("size"), pl.col("p_value") == 1
    return tested.hstack(percentiles(gaps, sides.wanted.inference)).with_columns(
        statistic=pl.when(~flat).then(difference / pl.col("error")).when(same).then(0.0),
        p_value=pl.when(~flat | same).then("p_value"),
        remark=notes(pl.col("undrawn"), pl.when(flat & ~same).then(pl.lit(_NO_SPREAD))),
    )


@_test(title="McNemar's test", metric="accuracy", covers=lambda metric: metric.text == "accuracy", unpaired=False)
def mcnemar(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    rows = sides.sample.map_rows(lambda rows: rows)
    right = pl.concat(
        rows.group_by(parent="group")
        .agg(right=(labels.code == labels.guess).cast(pl.Int8))
        .with_columns(predictor=pl.lit(labels.predictor))
        for labels in hard_labels(sides.sample.problem, sides.wanted.request.labelling)
    )
    both = sides.both(right.collect(), "right")
    gain = (pl.col("right_a") - pl.col("right_b")).list
    wins, losses, n = (_floats(both, x) for x in (gain.count_matches(1), gain.count_matches(-1), gain.len()))
    discordant, fewer = wins + losses, np.minimum(wins, losses)
    chi2 = (np.abs(wins - losses) - 1).clip(0) ** 2 / np.maximum(discordant, 1)
    binomial = np.where(wins == losses, 1.0, 2 * special.betainc(discordant - fewer, fewer + 1, 0.5))
    exact = discordant < EXACT_BELOW
    # Agresti and Min's interval adds half a row to each cell of the two-by-two table.
    middle = (wins - losses) / (n + 2)
    error = np.sqrt(discordant + 1 - (wins - losses) ** 2 / (n + 2)) / (n + 2)
    margin = special.ndtri(sides.wanted.inference.tails[1]) * error
    return _with(
        pairs,
        lower=(middle - margin).clip(-1, 1),
        upper=(middle + margin).clip(-1, 1),
        statistic=np.where(exact, fewer, chi2),
        p_value=np.where(exact, binomial, special.chdtrc(1, chi2)).clip(0, 1),
    ).with_columns(remark=pl.when(pl.Series(exact)).then(pl.lit("exact test")))


@_test(title="Nadeau and Bengio's corrected t test", designs=("weight", "folds"), by_fold=True)
def corrected_t(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Nadeau and Bengio's test, which allows for the rows that the folds' training sets share."""
    sample, test_fraction = sides.sample, sides.wanted.test_fraction
    fold = key_names(len(sample.problem.keys))[-1]
    groups = sample.groups.select("group", "parent", fold=fold)
    folds = group_values(sample, sides.wanted.request).join(groups, on="group").sort("group")
    lists = folds.group_by("parent", "predictor", "positive", "negative").agg("fold", "value").collect()
    both = sides.both(lists, "fold", "value")
    if (unmatched := both.filter(pl.col("fold_a") != pl.col("fold_b"))).height:
        a, b = (sides.names[unmatched[side][0]] for side in "ab")
        raise DataError(f"{a!r} and {b!r} do not have the same folds, so they cannot be paired", "folds")
    gaps = (pl.col("value_a") - pl.col("value_b")).list.drop_nulls().list
    used, count = gaps.len().cast(pl.Float64), pl.col("value_a").list.len().cast(pl.Float64)
    ratio = 1 / (count - 1) if test_fraction is None else test_fraction / (1 - test_fraction)
    measured = both.select(difference=gaps.mean(), variance=(1 / used + ratio) * gaps.var(), degrees=used - 1)
    return _studentized(pairs.with_columns(measured), sides, pl.col("degrees"), "the test needs 2 folds")
