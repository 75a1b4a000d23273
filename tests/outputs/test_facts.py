"""A result holds its facts in columns, so that it prints alike however it has travelled."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass
from scipy import stats

import rocframe as rf

ROWS = binary(0, 300, 50)
RATINGS = ["low", "mid", "high"]
RATED = ROWS.with_columns((pl.col("s") * 3).cast(pl.Int64).replace_strict(range(3), RATINGS).cast(pl.Enum(RATINGS)))
CLASSES = multiclass(0, 300).with_columns(pl.col("^p_.$").reverse().name.map(lambda name: "q" + name[1:]))
TRAIN = (pl.col("g") == 0).alias("training")
CALLS = {
    "80% confidence intervals by DeLong's method": (rf.auc, ROWS, {"ci": "delong", "level": 0.8}),
    "≤ 0.": (rf.thresholds, ROWS.with_columns(s=1 - pl.col("s")), {"direction": "lower"}),
    "≥ mid [mid, ": (rf.thresholds, RATED, {"ci": "bootstrap", "resamples": 20, "level": 0.5}),
    "a score of at most 0.3.": (rf.metrics, ROWS, {"metrics": "f1", "threshold": 0.3, "direction": "lower"}),
    "positive negative Total": (rf.confusion, ROWS, {}),
    "Rows are weighted by w.": (rf.auc, ROWS, {"weight": "w"}),
    "The rows where training is true choose": (rf.metrics, ROWS, {"threshold": "youden", "choose_on": TRAIN}),
    "with the choice repeated": (
        rf.metrics,
        ROWS,
        {"metrics": "f1", "threshold": "youden", "ci": "auto", "resamples": 20},
    ),
    "Wilson's method for Recall; the log method for LR+": (
        rf.metrics,
        ROWS,
        {"metrics": ["recall", "positive_likelihood_ratio"], "ci": "wilson"},
    ),
    "Zero-R": (rf.metrics, ROWS, {"baselines": "zero_r"}),
    "at least the cut-off by Youden": (rf.slices, ROWS, {"over": "g", "metric": "recall", "threshold": "youden"}),
    "their macro average": (rf.compare, CLASSES, {"score": ["p_{class}", "q_{class}"]}),
    "90% confidence intervals": (rf.compare, ROWS, {"between": "g", "level": 0.9}),
}


@pytest.mark.parametrize("phrase", CALLS)
def test_a_table_says_the_same_after_any_journey(phrase):
    function, frame, keys = CALLS[phrase]
    result = function(frame, "y", **{"score": "s"} | keys)
    printed = rf.table(result)
    assert phrase in " ".join(printed.split())
    assert vars(result).keys() == vars(pl.DataFrame()).keys()
    stored = pl.read_csv(io.StringIO(result.write_csv()))
    lazy = function(frame.lazy(), "y", **{"score": "s"} | keys)
    for travelled in (result.filter(pl.col("predictor").is_not_null()), lazy.collect(), stored):
        assert rf.table(travelled) == printed


@pytest.mark.parametrize("name", ["level", "se", "df", "interval", "cut_off", "baseline"])
def test_a_fact_yields_its_name_to_a_group(run, name):
    keys = {"metrics": "recall", "ci": "wilson", "level": 0.8, "baselines": "zero_r"}
    table = run(rf.metrics, ROWS.rename({"g": name}), "y", "s", by=name, **keys)
    plain = rf.metrics(ROWS, "y", "s", by="g", **keys)
    assert table.rename({name: "g"}).rename({f"{name}_": name}).equals(plain)
    assert rf.table(table, names={name: "g"}) == rf.table(plain)


def test_the_standard_error_and_degrees_give_the_interval():
    row = rf.metrics(ROWS, "y", "s", metrics="gini", ci="delong", level=0.8).row(0, named=True)
    assert (row["upper"] - row["value"], row["df"]) == (pytest.approx(stats.norm.ppf(0.9) * row["se"]), None)
    for keys in ({"ci": "wald", "weight": "w"}, {"ci": "influence"}):
        row = rf.metrics(ROWS, "y", "s", metrics="calibration_slope", **keys).row(0, named=True)
        assert row["upper"] - row["value"] == pytest.approx(stats.t.ppf(0.975, row["df"]) * row["se"])
    drawn, exact = (rf.auc(ROWS, "y", "s", ci=ci)["se"].item() for ci in ("bootstrap", "delong"))
    assert drawn == pytest.approx(exact, rel=0.06)
    row = rf.compare(ROWS, "y", ["s", "t"], metric="brier").row(0, named=True)
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(row["difference"]) / row["se"], row["df"]))


@pytest.mark.parametrize(
    ("keys", "method"),
    [
        ({}, "delong"),
        ({"metric": "f1"}, "influence"),
        ({"cluster": "w"}, "influence"),
        ({"metric": "accuracy"}, "mcnemar"),
    ],
)
def test_a_comparison_picks_its_test(keys, method):
    assert rf.compare(ROWS, "y", ["s", "t"], **keys)["method"].item() == method


def test_a_test_is_never_of_another_metric_than_that_named():
    assert rf.compare(ROWS, "y", ["s", "t"], method="mcnemar")["metric"].item() == "accuracy"
    with pytest.raises(rf.SpecError, match="'mcnemar' is not for auc"):
        rf.compare(ROWS, "y", ["s", "t"], method="mcnemar", metric="auc")


def test_several_metrics_are_one_family():
    names = ["auc", "f1", "brier"]
    table = rf.compare(ROWS, "y", ["s", "t"], metric=names, adjust="bonferroni")
    alone = [rf.compare(ROWS, "y", ["s", "t"], metric=name)["p_value"].item() for name in names]
    assert table["p_value"].to_list() == pytest.approx(alone)
    assert table["p_adjusted"].to_list() == pytest.approx([min(1, 3 * p) for p in alone])
    assert table["cut_off"].to_list() == [None, "≥ 0.5", None]


def test_many_columns_are_compared():
    scores = np.random.default_rng(0).normal(size=(33, 300)) + ROWS["y"].to_numpy()
    frame = ROWS.select("y", **{f"s{i}": score for i, score in enumerate(scores)})
    table = rf.compare(frame, "y", frame.columns[1:])
    assert table["p_value"].count() == 528
    assert table["p_value"][-1] == pytest.approx(rf.compare(frame, "y", ["s31", "s32"])["p_value"].item())


STORED = Path(__file__).parents[1] / "surface" / "frozen" / "results-1.1"
SAID = {
    "metrics": ["oracle", "Zero-R", "confidence intervals by influence functions"],
    "metrics-by-level": ["level", "In brackets, confidence intervals."],
    "metrics-at-a-rule": ["Youden's index", "with the choice repeated"],
    "thresholds": ["0.5833333333333334"],
    "thresholds-with-intervals": ["≥ 0.5 [0.417, 0.75]", "by bootstrap percentiles."],
    "confusion": ["Columns are the predicted classes."],
    "compare": ["overall", "their macro average"],
    "slices": ["1 slice too small to test"],
    "deciles": ["Last score"],
    "require": ["FAILED"],
}


@pytest.mark.parametrize("name", SAID)
def test_results_of_version_1_still_print_and_claim_no_more_than_they_hold(name):
    printed = " ".join(rf.table(pl.read_csv(STORED / f"{name}.csv")).split())
    assert [phrase for phrase in SAID[name] if phrase not in printed] == []
    assert "%" not in printed
    assert "Oracle" not in printed


@pytest.mark.parametrize(
    "name", ["metrics", "metrics-by-level", "metrics-at-a-rule", "confusion", "slices", "deciles", "roc-band"]
)
def test_results_of_version_1_still_draw(name):
    marks = {"thresholds": pl.read_csv(STORED / "thresholds.csv")} if name == "roc-band" else {}
    assert r"\begin{axis}" in rf.plot(pl.read_csv(STORED / f"{name}.csv"), renderer="pgfplots", **marks)
