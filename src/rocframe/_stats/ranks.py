"""Models ranked over many data sets, as Demšar (2006) recommends."""

from itertools import combinations

import numpy as np
import polars as pl
from scipy import stats

from rocframe._normalise.runs import ADVICE
from rocframe._problem.labels import label_text, natural_order
from rocframe._problem.options import counted, hint, listing
from rocframe._stats.adjust import HOLM, with_adjusted
from rocframe._stats.resampling import Floats
from rocframe._stats.sides import MAX_SIDES
from rocframe.errors import DataError

EXACT_UP_TO, EXACT_WITH_TIES = 50, 13
"""With more differences than this, without and with ties, Wilcoxon's test takes the normal approximation, as SciPy's
does."""


def value_matrix(runs: pl.DataFrame, name: str, failed: str) -> tuple[pl.Series, Floats]:
    """Return the models, and a matrix of their values with a row for each data set. A failed run has NaN.

    `runs` has `model`, `value`, which the user knows by `name`, and columns that name the data set.
    """
    sets = [key for key in runs.columns if key not in ("model", "value")]
    model, value = pl.col("model"), pl.col("value")
    in_order = natural_order(model, runs["model"].dtype)
    rows = runs.sort(*sets, *in_order)
    models = rows.select(model.unique()).sort(in_order).to_series()
    if not 2 <= len(models) <= MAX_SIDES or models.has_nulls():
        raise DataError(f"`between` must name 2 to {MAX_SIDES} models, not {listing(models)}", "between")
    per_set = rows.group_by(sets, maintain_order=True).agg(
        repeated=pl.len() > model.n_unique(),
        lacking=pl.col("value").is_finite().sum() < len(models),
        defined=model.filter(pl.col("value").is_finite()),
    )
    faults = {
        "repeated": "has several values for one model; average them first, or add to `over`",
        "lacking": "lacks a defined value for some model; ranks need every model on every data set, or " + ADVICE,
    }
    for fault, text in faults.items():
        if (bad := per_set.filter(fault)).height and (fault == "repeated" or failed == "raise"):
            example = listing(bad.select(sets).row(0))
            absent = [candidate for candidate in models if candidate not in bad["defined"][0]]
            text = text.replace("some model", listing(absent))
            raise DataError(
                f"column {name!r}, in {counted(bad.height, 'data set')} such as {example}, {text}",
                "over",
            )
    per_set = per_set.remove("lacking") if failed == "drop" else per_set
    if per_set.height < 2:
        raise DataError(f"ranks need at least 2 data sets in `over`, not {per_set.height}", "over")
    grid = per_set.select(sets).join(models.to_frame(), how="cross", maintain_order="left_right")
    grid = grid.join(rows, on=[*sets, "model"], how="left", nulls_equal=True, maintain_order="left")
    # Values that differ only by rounding must tie.
    rounded = grid.select(pl.when(value.is_finite()).then(value.round_sig_figs(13)))
    return models, rounded.to_numpy().reshape(-1, len(models))


def rank_tables(
    models: pl.Series, values: Floats, lower: bool, level: float, reference: object, post_hoc: str
) -> tuple[pl.DataFrame, ...]:
    """Return three tables: the models' mean ranks, the overall tests, and the tests of pairs of models."""
    ranks = stats.rankdata(np.nan_to_num(values if lower else -values, nan=np.inf), axis=1)
    means = ranks.mean(axis=0)
    table = pl.DataFrame([models, pl.Series("mean_rank", means)]).sort("mean_rank", maintain_order=True)
    names = models.cast(pl.String).to_list()
    pairs = list(combinations(range(len(names)), 2))
    if reference is not None:
        spelled = [label_text(name, models.dtype) for name in names]
        if (text := label_text(reference, models.dtype)) not in spelled:
            raise DataError(f"`reference` {text!r} is not a model; {hint(text, spelled)}", "reference")
        pairs = [(i, spelled.index(text)) for i, name in enumerate(spelled) if name != text]
    return (
        table,
        _test_overall(ranks, level),
        _test_pairs(names, pairs, values, means, post_hoc, lower).with_columns(level=level),
    )


def _test_overall(ranks: Floats, level: float) -> pl.DataFrame:
    """Test whether k models rank alike over n data sets, and give Nemenyi's critical difference.

    The χ² of Friedman (1937) is 12 n Σ (mean rank - (k + 1) / 2)² / (k (k + 1)). The F of Iman and Davenport (1980) is
    (n - 1) χ² / (n (k - 1) - χ²). The critical difference is q √(k (k + 1) / (6 n)), where q is the quantile of the
    studentized range over √2.
    """
    n, k = ranks.shape
    between = n * ((ranks.mean(axis=0) - (k + 1) / 2) ** 2).sum()
    friedman = 12 * between / (k * (k + 1))
    spread = ((ranks - (k + 1) / 2) ** 2).sum()
    corrected = n * (k - 1) * between / spread if spread else 0.0
    unanimous = np.isclose(friedman, n * (k - 1))
    f = None if unanimous else (n - 1) * friedman / (n * (k - 1) - friedman)
    tests = [
        ("friedman", friedman, stats.chi2.sf(friedman, k - 1), None),
        ("friedman_tie_corrected", corrected, stats.chi2.sf(corrected, k - 1), None),
        ("iman_davenport", None, None, "every data set ranks the models alike, so F is unbounded")
        if f is None
        else ("iman_davenport", f, stats.f.sf(f, k - 1, (k - 1) * (n - 1)), None),
    ]
    q = stats.studentized_range.ppf(level, k, np.inf) / np.sqrt(2)
    schema = {"method": pl.String, "statistic": pl.Float64, "p_value": pl.Float64, "note": pl.String}
    return pl.DataFrame(tests, schema=schema, orient="row").select(
        pl.exclude("note"),
        df=float(k - 1),
        critical_difference=pl.lit(float(q * np.sqrt(k * (k + 1) / (6 * n)))),
        level=level,
        n=float(n),
        note="note",
    )


def _signed_rank(gaps: Floats) -> tuple[float, float]:
    """Return the signed-rank statistic of Wilcoxon (1945) and its two-sided p-value. No difference may be zero."""
    tied = len(np.unique(np.abs(gaps))) < len(gaps)
    if len(gaps) > (EXACT_WITH_TIES if tied else EXACT_UP_TO):
        statistic, p = stats.wilcoxon(gaps, method="asymptotic")
        return statistic, p
    # Doubling makes tied ranks whole numbers. `ways[s]` counts the subsets of the ranks that add up to s.
    ranks = np.rint(2 * stats.rankdata(np.abs(gaps))).astype(int)
    ways = np.zeros(ranks.sum() + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    smaller = min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum())
    return smaller / 2, min(1.0, 2 * ways[: smaller + 1].sum() / 2 ** len(gaps))


def _test_pairs(
    names: list[str], pairs: list[tuple[int, int]], values: Floats, means: Floats, method: str, lower: bool
) -> pl.DataFrame:
    rows, (n, k), largest = [], values.shape, np.abs(np.nan_to_num(values)).max() or 1
    for a, b in pairs:
        # Differences that are equal but for rounding must tie.
        gaps = (values[:, a] - values[:, b]).round(12 - int(np.ceil(np.log10(largest))))
        known = gaps[~np.isnan(gaps)]
        # A run that failed loses by more than any that did not.
        losses = np.isnan(values[:, a]).astype(float) - np.isnan(values[:, b])
        gaps = np.where(np.isnan(gaps), 3 * largest * (losses if lower else -losses), gaps)
        z = (means[a] - means[b]) / np.sqrt(k * (k + 1) / (6 * n))
        statistic, p = (z, 2 * stats.norm.sf(abs(z))) if method == "z" else _signed_rank(gaps[gaps != 0])
        rows.append(
            (names[a], names[b], method, known.mean() if len(known) else None, means[a] - means[b], statistic, p)
        )
    numbers = ["difference", "rank_difference", "statistic", "p_value"]
    schema = dict.fromkeys(["predictor", "reference", "method"], pl.String) | dict.fromkeys(numbers, pl.Float64)
    table = with_adjusted(pl.DataFrame(rows, schema=schema, orient="row"), HOLM)
    return table.with_columns(n=float(len(values)))
