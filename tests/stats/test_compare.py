import numpy as np
import polars as pl
import pytest
from oracle import FOUR, binary, multiclass, placements
from polars.testing import assert_frame_equal
from scipy import stats

import rocframe as rf

WIDE = binary(0, 150, 30).with_row_index("id").with_columns(fold=pl.col("id") // 6 % 5)
LONG = WIDE.unpivot(["s", "t"], index=["id", "y", "g", "fold"], variable_name="model", value_name="p").reverse()


def test_paired_delong_against_placements(run):
    for row in run(rf.compare, WIDE, "y", ["s", "t"], by="g").iter_rows(named=True):
        part = WIDE.filter(g=row["g"])
        gaps = [a - b for a, b in zip(placements(part["y"], part["s"]), placements(part["y"], part["t"]), strict=True)]
        z = gaps[0].mean() / np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
        assert (row["difference"], row["statistic"], row["p_value"]) == pytest.approx(
            (gaps[0].mean(), z, 2 * stats.norm.sf(abs(z)))
        )


@pytest.mark.parametrize("method", ["delong", "delong_joint", "mcnemar", "corrected_t"])
def test_long_form_equals_wide(run, method):
    keywords = {"method": method, "by": "g", "folds": "fold" if method == "corrected_t" else None}
    long = run(rf.compare, LONG, "y", "p", between="model", pair_on="id", **keywords)
    assert long["p_value"].null_count() == 0
    assert_frame_equal(long.drop("between"), rf.compare(WIDE, "y", ["s", "t"], **keywords))


def test_bootstrap_is_near_delong_paired_or_not():
    close = LONG.with_columns(p=pl.col("p").mean().over("id") + 0.3 * pl.col("p"))
    widths = []
    for pairing in ({"pair_on": "id"}, {}):
        ends = [
            rf.compare(close, "y", "p", between="model", method=m, **pairing).select("lower", "upper").row(0)
            for m in ("delong", "bootstrap")
        ]
        widths.append(ends[0][1] - ends[0][0])
        assert ends[1] == pytest.approx(ends[0], abs=0.08 * widths[-1])
    assert widths[0] < widths[1] / 2


@pytest.mark.parametrize("method", ["delong", "delong_joint", "bootstrap", "mcnemar", "corrected_t"])
def test_identical_predictors(method):
    frame = WIDE.with_columns(t="s", u="s")
    table = rf.compare(frame, "y", ["s", "t", "u"], method=method, folds="fold" if method == "corrected_t" else None)
    assert table.select("p_value", "p_adjusted").unique().rows() == [(1, 1)]


def test_a_gap_drops_the_pair(run):
    frame = pl.DataFrame({"y": [0] * 4 + [1] * 4, "A": [1, 2, 3, 5, 4, 6, 7, 8], "B": [1, 4, 6, 7, 2, 3, 5, None]})
    assert run(rf.auc, frame, "y", ["A", "B"], missing="drop")["value"].to_list() == pytest.approx([11 / 12, 1 / 3])
    long = frame.with_row_index().unpivot(["A", "B"], index=["index", "y"])
    for table in (
        run(rf.compare, frame, "y", ["A", "B"], missing="drop"),
        run(rf.compare, long, "y", "value", between="variable", pair_on="index", missing="drop"),
    ):
        assert table.select("difference", "n", "note").row(0) == (
            pytest.approx(7 / 12),
            7,
            "1 row with a missing value dropped",
        )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.concat([LONG, LONG.head(1)]), "more than one row"),
        (LONG.tail(-1), "no row for some model"),
        (
            LONG.with_columns(y=pl.when(pl.row_index() == 0).then(1 - pl.col("y")).otherwise("y")),
            "truth that differs",
        ),
    ],
)
def test_bad_ids(run, frame, message):
    with pytest.raises(rf.DataError, match=f"{message}.* 1 id .*such as 149"):
        run(rf.compare, frame, "y", "p", between="model", pair_on="id")


@pytest.mark.parametrize(("wins", "losses"), [(7, 1), (0, 5), (3, 3), (40, 22)])
def test_mcnemar(wins, losses):
    frame = pl.DataFrame(
        {"y": "x", "a": ["x"] * wins + ["o"] * losses + ["x"] * 9, "b": ["o"] * wins + ["x"] * (losses + 9)}
    )
    row = rf.compare(frame, "y", prediction=["a", "b"], method="mcnemar").row(0, named=True)
    n = wins + losses
    wanted = stats.binomtest(wins, n).pvalue if n < 25 else stats.chi2.sf((abs(wins - losses) - 1) ** 2 / n, 1)
    assert (row["p_value"], row["difference"]) == pytest.approx((wanted, (wins - losses) / frame.height))
    assert row["lower"] < row["difference"] < row["upper"]


@pytest.mark.parametrize(("fraction", "ratio"), [(None, 1 / 4), (0.5, 1)])
def test_corrected_t(fraction, ratio):
    s, t = rf.auc(WIDE, "y", ["s", "t"], by="fold")["value"].to_numpy().reshape(-1, 2).T
    statistic = stats.ttest_rel(s, t).statistic / np.sqrt(1 + 5 * ratio)
    row = rf.compare(WIDE, "y", ["s", "t"], method="corrected_t", folds="fold", test_fraction=fraction).row(
        0, named=True
    )
    assert (row["statistic"], row["p_value"]) == pytest.approx((statistic, 2 * stats.t.sf(abs(statistic), 4)))
    with pytest.raises(rf.DataError, match="same folds"):
        rf.compare(LONG.remove(model="s", fold=0), "y", "p", between="model", method="corrected_t", folds="fold")


def test_reference_and_adjustment():
    frame = WIDE.with_columns(u=pl.col("s") + pl.col("t"), v=pl.col("id") % 7)
    against = rf.compare(frame, "y", list("stuv"), reference="u")
    assert against.select("predictor", "reference").rows() == [("s", "u"), ("t", "u"), ("v", "u")]
    assert (against["difference"] < 0).all()
    tables = {
        name: rf.compare(frame, "y", list("stuv"), adjust=name, by="g").filter(g=1)
        for name in ("holm", "bonferroni", "bh", "none")
    }
    p = tables["none"]["p_adjusted"].to_numpy()
    holm = np.maximum.accumulate(np.sort(p) * np.arange(6, 0, -1))[p.argsort().argsort()]
    for name, wanted in {"holm": holm, "bonferroni": 6 * p, "bh": stats.false_discovery_control(p)}.items():
        assert tables[name]["p_adjusted"].to_numpy() == pytest.approx(wanted.clip(0, 1))


def test_multiclass_models():
    frame = pl.concat(
        multiclass(seed).with_row_index().with_columns(y=multiclass(0)["y"], model=seed) for seed in (0, 1)
    )
    keywords = {"between": "model", "pair_on": "index"}
    table = rf.compare(frame, "y", "p_{class}", method="bootstrap", resamples=50, **keywords)
    first, second = rf.auc(frame, "y", "p_{class}", by="model").partition_by("model")
    assert table["difference"].to_list() == pytest.approx((first["value"] - second["value"]).to_list())
    assert table["average"].to_list() == [None, None, None, "macro"]
    assert rf.compare(frame, "y", "p_{class}", method="delong", **keywords)["positive"].to_list() == list("abc")


@pytest.mark.parametrize("method", ["delong", "delong_joint", "bootstrap"])
def test_an_undefined_group_fails_no_other(method):
    frame = LONG.remove(g=0, y=1).remove(g=1, model="t")
    table = rf.compare(frame, "y", "p", between="model", by="g", method=method)
    assert table["p_value"].is_null().to_list() == [True, True, False]
    assert table["note"].to_list() == ["no positive rows", "one of the models has no rows", None]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"weight": "s"}, "'bootstrap'"),
        ({"metric": "f1"}, "'bootstrap'"),
        ({"method": "mcnemar", "cluster": "s"}, "'bootstrap'"),
        ({"folds": "s"}, "corrected_t"),
        ({"method": "corrected_t"}, "needs `folds`"),
        ({"pair_on": "s"}, "needs `between`"),
    ],
)
def test_invalid_designs_name_the_valid_one(keywords, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.compare(FOUR.lazy().with_columns(t="s"), "y", ["s", "t"], **{"method": "delong"} | keywords)


def test_ranks_against_scipy():
    values = np.random.default_rng(0).integers(0, 30, (16, 3)) + np.array([0, 4, 9])
    long = pl.DataFrame(values, schema=list("abc")).with_row_index("set").unpivot(index="set", variable_name="model")
    result = rf.rank(long.lazy().reverse(), "value", between="model", over="set", better="lower")
    assert result.ranks["model"].to_list() == list("abc")
    assert result.overall.select("statistic", "p_value").row(1) == pytest.approx(
        tuple(stats.friedmanchisquare(*values.T))
    )
    assert result.pairs["p_value"][1] == pytest.approx(stats.wilcoxon(values[:, 0], values[:, 2]).pvalue)
    for bad, message in (
        (long.tail(-1), "lacks a defined value"),
        (pl.concat([long, long.head(1)]), "several values"),
    ):
        with pytest.raises(rf.DataError, match=message):
            rf.rank(bad, "value", between="model", over="set", better="lower")
    equal = rf.rank(long.with_columns(value=1), "value", between="model", over="set", better="lower")
    assert equal.overall["p_value"].to_list() == [1, 1, 1]


def test_ids_pair_within_their_fold():
    frame = LONG.with_columns(line=pl.col("id").rank("dense").over("fold"))
    keywords = {"between": "model", "method": "bootstrap", "folds": "fold", "resamples": 100}
    assert_frame_equal(*(rf.compare(frame, "y", "p", pair_on=ids, **keywords) for ids in ("line", ["fold", "line"])))


def test_wilcoxon_does_not_depend_on_the_unit():
    a, b = [63, 89, 82, 50, 69, 92, 77, 51, 87, 85], [65, 88, 81, 52, 68, 93, 76, 52, 88, 86]
    frame = pl.DataFrame({"a": a, "b": b}).with_row_index().unpivot(index="index")
    result = rf.rank(frame, pl.col("value") / 100, between="variable", over="index", better="higher")
    assert result.pairs["p_value"].item() == pytest.approx(stats.wilcoxon(a, b).pvalue)


def signed_rank(gaps):
    frame = pl.DataFrame({"a": np.asarray(gaps, float), "b": 0.0}).with_row_index().unpivot(index="index")
    return (
        rf.rank(frame, "value", between="variable", over="index", better="higher")
        .pairs.select("statistic", "p_value")
        .row(0)
    )


@pytest.mark.parametrize("zeros", [0, 9, 10, 60])
def test_zero_differences_do_not_change_wilcoxons_test(zeros):
    assert signed_rank([1] * 4 + [0] * zeros) == (0, 0.125)


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_is_exact_with_ties(seed):
    gaps = np.random.default_rng(seed).choice([-3, -2, -1, 1, 2, 3, 4], 13)
    ranks = stats.rankdata(abs(gaps))
    sums = (np.arange(2**13)[:, None] >> np.arange(13) & 1) @ ranks
    smaller = min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum())
    assert signed_rank(gaps) == pytest.approx((smaller, min(1, 2 * (sums <= smaller).mean())))
    many = np.random.default_rng(seed).normal(0.2, size=50 + seed)
    assert signed_rank(many) == pytest.approx(tuple(stats.wilcoxon(many)))
