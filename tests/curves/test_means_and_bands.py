"""Averaged precision-recall curves, the reliability diagram, and the band of a decision curve."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass
from sklearn import metrics as sk

import rocframe as rf

ROWS = multiclass(0, 150)
TRUTH = np.array([ROWS["y"] == label for label in "abc"]).T.astype(int)
SCORES = ROWS.select("p_a", "p_b", "p_c").to_numpy()


def area(curve):
    return float(np.diff(curve["recall"], prepend=0) @ curve["precision"].fill_null(0).to_numpy())


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_the_area_of_an_averaged_curve_is_that_average_precision(average, run):
    rows = ROWS.with_columns(**{f"q_{label}": 1 - pl.col(f"p_{label}") for label in "abc"})
    curves = run(rf.curves, rows, "y", ["p_{class}", "q_{class}"], kind="pr", average=average, weight="w", by="g")
    assert curves.n_unique(["g", "predictor"]) == 4
    for (group, model), curve in curves.group_by("g", "predictor"):
        own = (ROWS["g"] == group).to_numpy()
        scores = SCORES[own] if model == "p" else 1 - SCORES[own]
        wanted = sk.average_precision_score(TRUTH[own], scores, average=average, sample_weight=ROWS["w"].filter(own))
        assert area(curve) == pytest.approx(wanted)
    labels = rf.curves({"y": TRUTH, "p": SCORES}, "y", "p", task="multilabel", kind="pr", average=average)
    assert area(labels) == pytest.approx(sk.average_precision_score(TRUTH, SCORES, average=average))


def test_the_macro_curve_is_the_mean_of_the_classes_at_each_recall():
    each = rf.curves(ROWS, "y", "p_{class}", kind="pr").drop_nulls("precision").partition_by("positive")
    for recall, precision in rf.curves(ROWS, "y", "p_{class}", kind="pr", average="macro")[:-1, -2:].rows():
        heights = [curve.filter(pl.col("recall") >= recall - 1e-12)["precision"][0] for curve in each]
        assert precision == pytest.approx(np.mean(heights))


def test_a_reliability_diagram_has_the_bins_of_ece(run):
    bins = run(rf.curves, ROWS, "y", "p_{class}", kind="reliability", bins=7, ci="auto")
    top, is_right = SCORES.max(axis=1), (ROWS["guess"] == ROWS["y"]).to_numpy()
    for row in bins.iter_rows(named=True):
        own = (top > row["bin_lower"] + 1e-9) & (top <= row["bin_upper"] + 1e-9)
        assert (row["confidence"], row["accuracy"]) == pytest.approx((top[own].mean(), is_right[own].mean()))
        assert row["lower"] <= row["accuracy"] <= row["upper"]
    gaps = ((bins["confidence"] - bins["accuracy"]).abs() * bins["count"]).sum() / ROWS.height
    errors = rf.metrics(ROWS, "y", "p_{class}", metrics="ece(7)")
    assert gaps == pytest.approx(errors["value"].item())
    assert f"ECE {gaps:.3f}" in rf.plot(bins, metrics=errors, renderer="pgfplots")
    with pytest.raises(rf.SpecError, match="use 'calibration'"):
        rf.curves(binary(0), "y", "s", kind="reliability")


@pytest.mark.parametrize("keys", [{}, {"weight": "w", "by": "g"}])
def test_the_band_of_a_decision_curve_is_the_interval_of_its_net_benefit(keys):
    rows = binary(0, 1500, 40)
    band = rf.curves(rows, "y", "s", kind="decision", bins=10, ci="auto", resamples=500, **keys).filter(threshold=0.4)
    wanted = rf.metrics(rows, "y", "s", metrics="net_benefit(0.4)", ci="influence", **keys)
    assert band.select("lower", "upper").to_numpy() == pytest.approx(
        wanted.select("lower", "upper").to_numpy(), abs=0.012
    )
