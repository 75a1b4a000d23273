"""The recommended intervals and tests, one-sided hypotheses, and what the bootstrap holds fixed."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal
from scipy import optimize, stats
from scipy.stats import binomtest

import rocframe as rf

ROWS = binary(0, 200, 30).with_columns(patient=pl.row_index() // 4)
PERFECT = pl.DataFrame({"y": [1] * 12 + [0] * 30, "s": np.linspace(1, 0.6, 42) - ([0] * 12 + [0.5] * 30)}).with_columns(
    w=1.0 + pl.row_index() % 3, patient=pl.row_index() // 3, fold=pl.row_index() % 2
)


@pytest.mark.parametrize(
    ("metric", "design", "interval"),
    [
        ("recall", {}, "wilson"),
        ("accuracy", {}, "wilson"),
        ("recall", {"weight": "w"}, "influence"),
        ("diagnostic_odds_ratio", {}, "log"),
        ("diagnostic_odds_ratio", {"cluster": "patient"}, "influence"),
        ("auc", {"folds": "g"}, "influence"),
        ("eer", {}, "bootstrap"),
        ("ks", {}, None),
        ("ece", {}, None),
    ],
)
def test_the_interval_is_named(metric, design, interval):
    table = rf.metrics(ROWS, "y", "s", metrics=metric, ci="auto", baselines="oracle", **design)
    model, baseline = table.iter_rows(named=True)
    assert (model["interval"], baseline["interval"], baseline["lower"]) == (interval, None, None)
    if interval:
        assert model["lower"] < model["value"] < model["upper"]
    else:
        assert model["lower"] is None
        assert "no interval holds its level" in model["note"]
    assert_frame_equal(
        rf.metrics(ROWS.lazy(), "y", "s", metrics=metric, ci="auto", baselines="oracle", **design).collect(), table
    )


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "patient"}, {"folds": "fold"}])
def test_a_perfect_result_has_a_real_interval(design):
    best = ["ppv", "recall", "f1", "mcc", "kappa", "g_mean", "balanced_accuracy", "auc", "gini", "average_precision"]
    table = rf.metrics(
        PERFECT, "y", "s", metrics=[*best, "partial_auc(0.6)", "negative_likelihood_ratio"], ci="auto", **design
    )
    *highest, lowest = table.iter_rows(named=True)
    for row in highest:
        assert row["upper"] == row["value"], row
        assert -1 < row["lower"] < 0.9 * row["value"], row
    assert lowest["lower"] == 0 < 0.2 < lowest["upper"]


def test_a_perfect_auc_is_as_sure_as_its_smaller_class():
    lower = rf.auc(PERFECT, "y", "s", ci="auto")["lower"].item()
    assert lower == pytest.approx(stats.binomtest(12, 12).proportion_ci(method="exact").low)


@pytest.mark.parametrize("ci", ["auto", "influence"])
@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "patient"}, {"folds": "g"}])
@pytest.mark.slow
def test_too_little_data_gives_a_note_and_spares_other_groups(ci, design):
    few = [
        ROWS.head(1),
        ROWS.head(2),
        ROWS.filter(y=1),
        ROWS.with_columns(s=0.7),
        ROWS.with_columns(s=pl.lit(None, pl.Float64)),
        ROWS,
    ]
    rows = pl.concat(part.with_columns(set=i) for i, part in enumerate(few))
    options = {
        "metrics": ["auc", "average_precision", "f1", "mcc", "npv", "brier"],
        "ci": ci,
        "missing": "drop",
        **design,
    }
    table = rf.metrics(rows, "y", "s", by="set", **options)
    assert table.filter(pl.col("lower").is_null())["note"].null_count() == 0
    assert (
        table.drop_nulls("lower")
        .select(pl.col("value").is_between("lower", "upper") & (pl.col("lower") < pl.col("upper")))
        .to_series()
        .all()
    )
    assert_frame_equal(table.filter(set=5).drop("set"), rf.metrics(ROWS, "y", "s", **options), rel_tol=1e-9)
    assert rf.metrics(rows.clear(), "y", "s", by="set", **options).schema == table.schema


@pytest.mark.parametrize("ci", ["wilson", "exact"])
def test_proportions_of_every_class(ci):
    rows = multiclass(0)
    table = rf.metrics(rows, "y", prediction="guess", metrics=["precision", "f1"], ci=ci, level=0.9)
    for row in table.filter(metric="precision").drop_nulls("positive").iter_rows(named=True):
        called = rows.filter(guess=row["positive"])
        wanted = stats.binomtest(called.filter(y=row["positive"]).height, called.height).proportion_ci(0.9, ci)
        assert (row["lower"], row["upper"]) == pytest.approx(tuple(wanted))
    rest = table.filter((pl.col("metric") == "f1") | pl.col("positive").is_null())
    assert rest["note"].str.contains("'auto' gives").all()
    with pytest.raises(rf.SpecError, match="use `ci` 'auto'"):
        rf.metrics(ROWS, "y", "s", metrics="recall", ci=ci, cluster="patient")


def test_a_table_states_each_method(here):
    ROWS.write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": ["s", "t"], "ci": "auto", "seed": 1}
    spec |= {
        "metrics": ["auc", "recall", "eer"],
        "compare": {"method": "auto", "alternative": "greater", "margin": 0.05},
    }
    rf.apply(spec | {"outputs": [{"show": show, "path": f"{show}.md"} for show in ("metrics", "compare")]})
    stated = "influence functions for AUC; Wilson's method for Recall; bootstrap percentiles for EER"
    assert f"95% confidence intervals by {stated}" in (here / "metrics.md").read_text()
    assert "by DeLong's test" in (here / "compare.md").read_text()
    assert "One-sided, against a difference of -0.05 or less" in (here / "compare.md").read_text()
    with pytest.raises(rf.SpecError, match="`seed` applies"):
        rf.auc(ROWS, "y", "s", ci="auto", seed=1)


def test_the_bootstrap_lets_the_prevalence_vary_where_it_matters():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 7, 2000)
    rows = pl.DataFrame({"y": rng.random(2000) < p, "p": p})
    usual, fixed, free = (
        rf.metrics(rows, "y", "p", metrics=["auc", "brier"], ci="bootstrap", resamples=500, stratify=stratify)
        for stratify in (None, True, False)
    )
    assert usual.rows() == [fixed.row(0), free.row(1)]
    width = 2 * 1.96 * stats.sem((rows["y"].to_numpy() - p) ** 2)
    assert free["upper"][1] - free["lower"][1] == pytest.approx(width, rel=0.1)
    assert fixed["upper"][1] - fixed["lower"][1] < 0.6 * width


def test_a_weighted_recall_is_drawn_as_the_accuracy_is():
    options = {"metrics": ["recall", "accuracy"], "average": "weighted", "ci": "bootstrap", "resamples": 100}
    table = rf.metrics(multiclass(0), "y", prediction="guess", **options).filter(pl.col("positive").is_null())
    assert table.select("lower", "upper").row(0) == pytest.approx(table.select("lower", "upper").row(1))


def test_an_infinite_draw_is_a_value():
    rows = pl.DataFrame({"y": [1] * 20 + [0] * 20, "s": [1] * 16 + [0] * 23 + [1]})
    row = rf.metrics(rows, "y", "s", metrics="positive_likelihood_ratio", ci="bootstrap").row(0, named=True)
    assert (row["value"], row["upper"], row["note"]) == (pytest.approx(16), float("inf"), None)


def test_a_biased_metric_has_no_bootstrap_interval():
    table = rf.metrics(ROWS, "y", "s", metrics=["ks", "ece"], ci="bootstrap", resamples=50)
    assert table.select("lower", "upper", "interval").rows() == [(None, None, None)] * 2
    assert table["note"].str.contains("no interval holds its level").to_list() == [True, True]


@pytest.mark.parametrize(
    ("keywords", "methods"),
    [
        ({}, ["delong"]),
        ({"weight": "w"}, ["influence"]),
        ({"metric": "sensitivity"}, ["mcnemar"]),
        ({"metric": "sensitivity", "cluster": "patient"}, ["influence"]),
        ({"metric": "accuracy", "score": "s", "between": "g"}, ["influence"] * 3),
        ({"metric": "eer", "resamples": 50}, ["bootstrap"]),
        ({"folds": "g"}, ["corrected_t"]),
        ({"score": None, "prediction": "s", "metric": "mae", "reference": "zero_r"}, ["bootstrap"]),
    ],
)
def test_the_test_is_named(keywords, methods):
    keywords = {"score": ["s", "t"]} | keywords
    table = rf.compare(ROWS, "y", method="auto", **keywords)
    assert table["method"].to_list() == methods
    assert_frame_equal(table, rf.compare(ROWS, "y", method=methods[0], **keywords))


def test_classes_have_delongs_test_and_their_average_another():
    table = rf.compare(multiclass(0, 400), "y", "p_{class}", between="g", method="auto")
    assert table["method"].to_list() == ["delong"] * 3 + ["influence"]
    assert table["p_value"].null_count() == 0


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"method": "influence", "metric": "f1"},
        {"method": "bootstrap", "resamples": 200},
        {"method": "mcnemar"},
        {"method": "corrected_t", "folds": "g"},
    ],
)
def test_one_sided_tests(keywords):
    def test(models, **more):
        return rf.compare(ROWS, "y", list(models), **keywords, **more)["p_value"].item()

    greater, less = test("st", alternative="greater"), test("st", alternative="less")
    assert test("st") == pytest.approx(min(1, 2 * greater, 2 * less))
    assert (greater < less) == (rf.compare(ROWS, "y", ["s", "t"], **keywords)["difference"].item() > 0)
    with_margin = test("st", alternative="greater", margin=0.1)
    assert with_margin < greater
    assert with_margin == pytest.approx(test("ts", alternative="less", margin=0.1))


def test_mcnemars_test_with_a_margin_is_the_score_test():
    right = [(ROWS[name] >= 0.5) == (ROWS["y"] == 1) for name in "st"]
    wins, losses, n, null = (right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum(), ROWS.height, -0.05

    def unlikelihood(lost):
        return -wins * np.log(lost + null) - losses * np.log(lost) - (n - wins - losses) * np.log(1 - 2 * lost - null)

    lost = optimize.minimize_scalar(unlikelihood, bounds=(0.051, 0.5), options={"xatol": 1e-10}).x
    table = rf.compare(ROWS, "y", ["s", "t"], method="mcnemar", alternative="greater", margin=-null)
    assert table["statistic"].item() == pytest.approx(
        (wins - losses - n * null) / (n * (2 * lost + null - null**2)) ** 0.5
    )


@pytest.mark.parametrize("method", ["mcnemar", "bootstrap", "influence"])
def test_each_model_against_the_baseline_of_its_own_rows(method):
    options = {"method": method, "metric": "accuracy", "reference": "zero_r", "adjust": "none"}
    table = rf.compare(ROWS, "y", "s", between="g", **options)
    values = rf.metrics(ROWS, "y", "s", by="g", metrics="accuracy", baselines="zero_r")["value"].to_numpy()
    np.testing.assert_allclose(table["difference"], values[::2] - values[1::2])
    alone = rf.compare(ROWS, "y", "s", by="g", **options)
    np.testing.assert_allclose(table["p_value"], alone["p_value"], atol=0.05 if method == "bootstrap" else 1e-9)


def test_a_model_named_like_a_baseline_is_the_reference():
    rows = ROWS.filter(pl.col("g") < 2).with_columns(model=pl.col("g").replace_strict({0: "tree", 1: "random"}))
    assert rf.compare(rows, "y", "s", between="model", reference="random")["difference"].equals(
        rf.compare(rows, "y", "s", between="g")["difference"]
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"margin": 0.05}, "needs `alternative`"),
        ({"margin": -0.05, "alternative": "greater"}, "0 or more"),
        ({"alternative": "two-sided"}, "did you mean 'two_sided'"),
        ({"method": "delong_joint", "alternative": "less"}, "two-sided"),
        ({"method": "mcnemar", "metric": "precision"}, "not for precision"),
        ({"method": "mcnemar", "reference": "random"}, "one guess per row"),
        ({"method": "bootstrap", "stratify": "yes"}, "True or False"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.compare(ROWS, "y", ["s", "t"], **keywords)


def test_regression_is_covered_as_often_as_it_says():
    rows = regression(0, 40_000).with_columns(study=pl.row_index() // 100)
    options = {"prediction": "fit", "metrics": ["mae", "rmse", "r2"]}
    truth = rf.metrics(rows, "y", **options).select("metric", truth="value")
    table = rf.metrics(rows, "y", by="study", ci="auto", **options).join(truth, on="metric")
    assert (
        table.group_by("metric")
        .agg(pl.col("truth").is_between("lower", "upper").mean())["truth"]
        .is_between(0.92, 0.985)
        .all()
    )


def test_a_cut_off_among_the_last_few_rows_has_no_interval():
    metrics = ["specificity_at_recall(0.9)", "specificity_at_recall(0.99)", "recall_at_fpr(0.01)", "eer"]
    table = rf.metrics(ROWS, "y", "s", metrics=metrics, ci="auto", resamples=50)
    assert table["interval"].to_list() == ["bootstrap", None, None, "bootstrap"]
    assert table["note"].str.contains("fewer than 4 rows").to_list() == [None, True, True, None]


@pytest.mark.parametrize("metric", ["partial_auc(0.1)", "partial_auc_above_recall(0.9)"])
def test_a_partial_area_over_a_few_rows_has_no_interval(metric):
    few, many = (rf.metrics(binary(0, rows, 10**6), "y", "s", metrics=metric, ci="auto") for rows in (60, 600))
    assert few.select("lower", "interval").row(0) == (None, None)
    assert "fewer than 6 rows" in few["note"].item()
    assert many["lower"].item() < many["value"].item() < many["upper"].item()


@pytest.mark.parametrize("metric", ["ks", "ece", "ici"])
def test_a_metric_that_noise_raises_has_no_test(metric):
    options = {"truth": "y", "score": "s", "metric": metric, "reference": "zero_r"}
    untested = rf.compare(binary(0, 200), method="auto", **options)
    assert untested.select("method", "p_value", "lower").row(0) == ("none", None, None)
    assert "no test holds its level" in untested["note"].item()
    assert rf.compare(binary(0, 200), method="bootstrap", resamples=20, **options)["p_value"].item() is None


def test_an_intercept_of_far_too_extreme_probabilities_takes_the_sandwich():
    frame = binary(0, 2000, 100).with_columns(s=1 / (1 + (1 / pl.col("s") - 1) ** 3))
    auto, wald, robust = (
        rf.metrics(frame, "y", "s", metrics="calibration_intercept", ci=ci)
        .select(pl.col("upper") - pl.col("lower"))
        .item()
        for ci in ("auto", "wald", "influence")
    )
    assert auto == pytest.approx(robust, rel=0.01)
    assert auto > 1.15 * wald


@pytest.mark.parametrize(
    ("metric", "trials"),
    [
        ("precision_at_top(20)", 20),
        ("recall_at_fpr(0.1)", 60),
        ("sensitivity_at_specificity(0.9)", 60),
        ("specificity_at_recall(0.9)", 200),
        ("specificity_at_sensitivity(0.9)", 200),
        ("eer", 60),
    ],
)
def test_a_perfect_rate_that_is_resampled_has_wilsons_interval(metric, trials):
    rows = pl.DataFrame({"y": [0] * 200 + [1] * 60, "s": range(260)})
    row = rf.metrics(rows, "y", "s", metrics=metric, ci="auto", resamples=20).row(0, named=True)
    wanted = binomtest(0 if metric == "eer" else trials, trials).proportion_ci(method="wilson")
    assert (row["lower"], row["upper"], row["note"]) == (pytest.approx(wanted.low), pytest.approx(wanted.high), None)


def test_a_draw_without_the_one_miss_has_an_infinite_odds_ratio():
    rows = pl.DataFrame({"y": [1] * 20 + [0] * 20, "s": [1] * 19 + [0] * 11 + [1] * 10})
    row = rf.metrics(rows, "y", "s", metrics="diagnostic_odds_ratio", ci="bootstrap", resamples=100).row(0, named=True)
    assert (row["upper"], row["note"]) == (float("inf"), None)
