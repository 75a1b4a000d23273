"""A risk model's curves, and the fits behind its metrics."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, logistic, multiclass, smooth_curve
from polars.testing import assert_frame_equal
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

import rocframe as rf

FITS = ["calibration_intercept", "calibration_slope", "ici"]
KINDS = {
    "quantile": {"kind": "calibration", "binning": "quantile", "bins": 7},
    "smooth": {"kind": "calibration", "smooth": True},
    "decision": {"kind": "decision"},
    "distribution": {"kind": "distribution"},
}


@pytest.mark.parametrize("levels", [6, 10**6])
@pytest.mark.parametrize("bins", [1, 4, 10])
def test_quantile_bins(run, bins, levels):
    frame = binary(0, 201, levels)
    table = run(rf.curves, frame, "y", "s", kind="calibration", binning="quantile", bins=bins, ci="auto")
    observed, predicted = calibration_curve(frame["y"], frame["s"], n_bins=bins, strategy="quantile")
    np.testing.assert_allclose(table.select("observed", "predicted"), np.column_stack([observed, predicted]))
    for share, count, *ends in table.select("observed", "count", "lower", "upper").iter_rows():
        assert ends == pytest.approx(list(binomtest(round(share * count), int(count)).proportion_ci(method="wilson")))


def test_the_smooth_curve(run):
    frame = binary(0, 300, 10**6)
    table = run(rf.curves, frame, "y", "s", **KINDS["smooth"])
    assert table["predicted"].is_sorted()
    assert table["predicted"].gather([0, -1]).to_list() == [frame["s"].min(), frame["s"].max()]
    np.testing.assert_allclose(
        table["observed"], smooth_curve(*frame.select("y", "s").to_numpy().T)(table["predicted"])
    )


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "patient"}])
def test_the_band_is_near_the_bootstraps(design):
    frame = binary(0, 1500, 10**6).with_row_index("patient")
    frame = pl.concat([frame] * 3) if "cluster" in design else frame
    middle, width = pl.col("predicted").is_between(0.3, 0.8), pl.col("upper") - pl.col("lower")
    wald, drawn = (
        rf.curves(frame, "y", "s", **KINDS["smooth"], **design, **options).filter(middle).select(width)
        for options in ({"ci": "auto"}, {"ci": "bootstrap", "resamples": 300})
    )
    np.testing.assert_allclose(wald, drawn, rtol=0.2)


def test_whiskers_allow_for_clusters():
    frame, options = binary(0, 1500, 10**6).with_row_index("id"), {"kind": "calibration", "bins": 3, "ci": "auto"}
    once, thrice = (
        rf.curves(frame, "y", "s", **options),
        rf.curves(pl.concat([frame] * 3), "y", "s", cluster="id", **options),
    )
    assert_frame_equal(once.drop("count"), thrice.drop("count"), abs_tol=3e-3)
    independent = rf.curves(pl.concat([frame] * 3), "y", "s", **options)
    assert (independent["lower"] - thrice["lower"]).min() > 0.01


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_the_decision_curve(run, dtype):
    frame = binary(0, 500, 10**6).with_columns(pl.col("s").round(2))
    y, s = frame["y"].to_numpy(), frame["s"].to_numpy()
    table = run(rf.curves, frame.cast({"s": dtype}), "y", "s", kind="decision")
    assert table["threshold"].to_list() == [i / 100 for i in range(100)]
    for t, benefit, everyone in table.select("threshold", "net_benefit", "treat_all").iter_rows():
        worth = y - (1 - y) * t / (1 - t)
        assert (benefit, everyone) == pytest.approx(((worth * (s >= t)).mean(), worth.mean()))
    value = rf.metrics(frame.cast({"s": dtype}), "y", "s", metrics="net_benefit(0.7)")["value"].item()
    assert value == pytest.approx(table["net_benefit"][70])


def test_the_distribution(run):
    frame = binary(0, 500, 10**6).with_columns(pl.col("s") * 40 - 7)
    table = run(rf.curves, frame, "y", "s", kind="distribution", bins=12)
    for label in (1, 0):
        counts, edges = np.histogram(frame.filter(y=label)["s"], 12, (frame["s"].min(), frame["s"].max()))
        own = table.filter(truth=str(label)).select("bin_lower", "bin_upper", "count", "share")
        np.testing.assert_allclose(own, np.column_stack([edges[:-1], edges[1:], counts, counts / counts.sum()]))


@pytest.mark.parametrize("scores", [[2.0] * 4, [-np.inf, 0, 1, np.inf], [np.inf] * 4, [-1.7e308, 0, 1, 1.7e308]])
def test_every_score_has_a_bin(scores):
    table = rf.curves(pl.DataFrame({"y": [0, 1, 0, 1], "s": scores}, strict=False), "y", "s", kind="distribution")
    assert table["count"].sum() == 4
    assert (table["bin_lower"] < table["bin_upper"]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_invariances(kind):
    frame, curves = binary(0, 300, 40), lambda rows, **more: rf.curves(rows, "y", "s", **KINDS[kind], **more)
    repeated = curves(frame[np.repeat(np.arange(frame.height), frame["w"])], by="g")
    assert_frame_equal(curves(frame.reverse(), by="g", weight="w"), repeated)
    assert_frame_equal(curves(frame, by="g", frequency="w"), repeated)
    assert_frame_equal(curves(frame.filter(g=1), weight="w"), repeated.filter(g=1).drop("g"))
    classes = multiclass(0, 600)
    one = rf.curves(classes.with_columns(pl.col("y") == "b"), "y", "p_b", **KINDS[kind]).select(pl.col(pl.Float64))
    assert_frame_equal(
        rf.curves(classes, "y", "p_{class}", **KINDS[kind]).filter(positive="b").select(one.columns), one
    )


@pytest.mark.parametrize(
    ("y", "p", "undefined", "note"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], FITS[1:], "separate the classes"),
        ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4], FITS[1:], "separate the classes"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.2, 0.4], FITS[1:], "separate the classes"),
        ([0, 1, 0, 1], [0.0, 0.2, 0.3, 0.4], FITS, "exactly 0 or 1"),
        ([0, 1, 0, 1], [0.1, 0.2, 0.3, 1.0], FITS, "exactly 0 or 1"),
        ([0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4], FITS, "only one class"),
        ([0, 1, 0, 0], [0.3, 0.3, 0.3, 0.3], FITS[1:2], "do not vary"),
    ],
)
def test_what_has_no_fit_has_a_note(y, p, undefined, note):
    sound = binary(0, 200).select("y", "s", g=0)
    frame = pl.concat([sound, pl.DataFrame({"y": y, "s": p}).with_columns(g=1)])
    table = rf.metrics(frame, "y", "s", metrics=FITS, by="g", ci="auto")
    assert_frame_equal(table.filter(g=0), rf.metrics(sound, "y", "s", metrics=FITS, by="g", ci="auto"))
    lacking = table.filter(pl.col("value").is_null())
    assert lacking["metric"].to_list() == undefined
    assert lacking["note"].str.contains(note).all()
    assert lacking["lower"].count() == 0
    curves = rf.curves(frame, "y", "s", by="g", **KINDS["smooth"], ci="auto")
    assert set(curves["g"]) == ({0} if "ici" in undefined else {0, 1})


def test_a_range_with_no_event_keeps_its_ici():
    p, y = np.linspace(0.01, 0.6, 400), (np.arange(400) > 300) & (np.arange(400) % 2 == 0)
    value, note = rf.metrics(pl.DataFrame({"y": y, "p": p}), "y", "p", metrics="ici").select("value", "note").row(0)
    assert value == pytest.approx(np.abs(np.where(np.arange(400) > 300, 0.5, 0) - p).mean(), abs=0.02)
    assert note is None or "part of the range" in note


@pytest.mark.parametrize(("shift", "stretch"), [(-25, 1), (20, 0.2), (0, 1e-5), (0, 9), (3, -2)])
def test_fits_far_from_calibration(shift, stretch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y, p = (rng.random(500) < expit(2 * x)).astype(int), expit(shift + stretch * x)
    intercept, slope = rf.metrics(pl.DataFrame({"y": y, "p": p}), "y", "p", metrics=FITS[:2])["value"]
    assert (y - expit(intercept + logit(p))).sum() == pytest.approx(0, abs=1e-6)
    assert slope * stretch == pytest.approx(logistic(y, np.column_stack([np.ones(500), x]))[1], rel=1e-4)


def test_the_best_is_nearest_to_the_ideal(here):
    frame = binary(0, 400, 100).with_columns(low=pl.col("s") / 2, high=pl.col("s") ** 0.2)
    table = rf.metrics(frame, "y", ["low", "s", "high"], metrics="oe_ratio")
    assert [line.count("**") for line in rf.table(table, renderer="markdown").splitlines()[2:]] == [0, 2, 0]
    with pytest.raises(rf.DataError, match="rank its distance from 1"):
        rf.rank(
            rf.metrics(frame, "y", ["low", "s"], metrics="oe_ratio", by="g"), "value", between="predictor", over="g"
        )
    job = {"version": 1, "inputs": "-", "truth": "y", "score": ["low", "s"], "metrics": "oe_ratio"}
    assert rf.apply(job | {"require": {"metric": "oe_ratio", "beats": "low"}}, frame)["require"]["passed"].item()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"smooth": True}, "`smooth` does not apply to a roc curve"),
        ({**KINDS["smooth"], "bins": 5}, "`bins` does not apply to a smooth calibration curve"),
        ({"kind": "decision", "binning": "quantile"}, "only to calibration"),
        ({"kind": "calibration", "ci": "delong"}, "'auto' or 'wilson'"),
        ({**KINDS["smooth"], "ci": "auto", "resamples": 9}, "`resamples` applies only"),
        ({"kind": "decision", "direction": "lower"}, "no lower `direction`"),
        ({**KINDS["smooth"], "folds": "g"}, "`folds` does not apply"),
    ],
)
def test_refused(keywords, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.curves(binary(0), "y", "s", **keywords)
