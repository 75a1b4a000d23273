import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import FOUR, area, binary, multiclass, pair_auc, regression
from polars.testing import assert_frame_equal
from scipy.spatial import ConvexHull
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_auc_score

import rocframe as rf
from rocframe._curves.selection import within

CREDIT = {"diagonal": 0.5, "interleave": 0.5, "optimistic": 1, "pessimistic": 0}
ROWS = st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), max_size=25).map(
    lambda rows: pl.DataFrame([(True, 0), (False, 0), *rows], schema=["y", "s"], orient="row")
)


@pytest.mark.parametrize("ties", CREDIT)
@given(frame=ROWS)
@pytest.mark.slow
def test_the_area_as_drawn_is_the_share_of_pairs(run, ties, frame):
    wanted = pytest.approx(pair_auc(frame["y"], frame["s"], tie=CREDIT[ties]))
    every, corners = (run(rf.curves, frame, "y", "s", ties=ties, points=points) for points in ("all", "critical"))
    assert run(rf.auc, frame, "y", "s", ties=ties)["value"].item() == wanted
    assert (area(every), area(corners)) == (wanted, wanted)
    assert every.select("threshold", "fpr", "tpr").row(0) == (np.inf, 0, 0)
    assert every.select("fpr", "tpr").row(-1) == (1, 1)
    steps = np.diff(corners.select("fp", "tp").to_numpy(), axis=0)
    assert (steps >= 0).all()
    assert (steps[1:, 0] * steps[:-1, 1] != steps[1:, 1] * steps[:-1, 0]).all()
    for threshold, tp, fp in every.drop_nulls("threshold").select("threshold", "tp", "fp").iter_rows():
        called = frame.filter(pl.col("s") >= threshold)["y"]
        assert (tp, fp) == (called.sum(), (~called).sum())


@pytest.mark.parametrize(("p", "n", "steps"), [(2, 4, "NPNNPN"), (2, 2, "DD"), (1, 3, "NDN"), (3, 0, "PPP")])
def test_interleaving(run, p, n, steps):
    frame = pl.DataFrame({"y": [1] * p + [0] * n + [0], "s": [1] * (p + n) + [0]})
    moves = np.diff(run(rf.curves, frame, "y", "s", ties="interleave").select("tp", "fp").to_numpy(), axis=0)
    assert "".join({(1, 0): "P", (0, 1): "N", (1, 1): "D"}[tuple(move)] for move in moves) == steps + "N"


def test_ties_at_the_top():
    assert rf.auc(pl.DataFrame({"y": [1, 1, 0, 1, 0, 0], "s": [1, 1, 1, 0, 0, 0]}), "y", "s")["value"].item() == 2 / 3


def test_thresholds_stay_in_the_users_units(run):
    frame = FOUR.with_columns(t=pl.col("s") / -4, u=pl.col("s").cast(pl.UInt8))
    curves = run(rf.curves, frame, "y", ["t", "u"], direction={"t": "lower"})
    assert curves["threshold"].to_list() == [-np.inf, -1, -0.75, -0.5, -0.25, np.inf, 4, 3, 2, 1]


@pytest.mark.parametrize("seed", range(4))
def test_hull(run, seed):
    frame = binary(seed, 200, 40)
    hulls = run(rf.curves, frame, "y", "s", by="g", weight="w", points="hull")
    for (g,), curve in rf.curves(frame, "y", "s", by="g", weight="w").group_by("g"):
        points = np.vstack([curve.select("fpr", "tpr").to_numpy(), [1, 0]])
        corners = sorted(map(tuple, points[ConvexHull(points).vertices]))
        assert hulls.filter(g=g).select("fpr", "tpr").rows() == [p for p in corners if p != (1, 0)]


def test_other_kinds(run):
    frame = binary(0)
    precision, recall, _ = precision_recall_curve(frame["y"], frame["s"], sample_weight=frame["w"])
    pr = run(rf.curves, frame, "y", "s", kind="pr", weight="w")
    np.testing.assert_allclose(pr.select("recall", "precision")[1:], np.column_stack([recall, precision])[-2::-1])
    assert pr["precision"][0] is None
    assert run(rf.curves, FOUR, "y", "s", kind="det")["fnr"].to_list() == [1, 0.5, 0.5, 0, 0]
    gain = run(rf.curves, FOUR, "y", "s", kind="gain")
    assert gain.select("fraction", "gain", "lift").rows()[:3] == [(0, 0, None), (0.25, 0.5, 2), (0.5, 0.5, 1)]
    edges = frame.with_columns(pl.col("s").round(1))
    calibration = run(rf.curves, edges, "y", "s", kind="calibration", bins=5)
    np.testing.assert_allclose(
        calibration.select("observed", "predicted").transpose(),
        calibration_curve(edges["y"], edges["s"], n_bins=5),
    )


def test_critical_points_keep_the_average_precision():
    frame = binary(1, 200, 30)
    curve = rf.curves(frame, "y", "s", kind="pr", points="critical")
    steps = (curve["recall"].diff() * curve["precision"]).sum()
    assert steps == pytest.approx(rf.metrics(frame, "y", "s", metrics="average_precision")["value"].item())


def test_mean_curve(run):
    frame = pl.DataFrame(
        {"y": [1, 1, 0, 0, 1, 0, 1, 0, 0], "s": [4, 3, 2, 1] * 2 + [1], "fold": [1] * 4 + [2] * 4 + [3]}
    )
    curve = run(rf.curves, frame, "y", "s", folds="fold")
    assert curve.select("fpr", "tpr").rows() == [(0, 0), (0, 0.75), (0.5, 0.75), (0.5, 1), (1, 1)]
    assert curve["sd"][1] == pytest.approx(np.std([1, 0.5], ddof=1))
    assert run(rf.auc, frame, "y", "s", folds="fold").select("value", "note").row(0) == (
        0.875,
        "2 of 3 folds",
    )


@pytest.mark.parametrize("ties", CREDIT)
def test_the_mean_curve_has_the_mean_area(run, ties):
    frame = multiclass(0, 240).with_columns(fold=pl.row_index() % 5)
    keywords = {"folds": "fold", "by": "g", "ties": ties}
    areas = [area(curve) for curve in run(rf.curves, frame, "y", "p_{class}", **keywords).partition_by("g", "positive")]
    assert areas == pytest.approx(rf.auc(frame, "y", "p_{class}", average=[], **keywords)["value"].to_list())


@pytest.mark.parametrize(("folds", "levels"), [(5, 6), (45, 6), (45, 10**6)])
def test_the_mean_and_sd_of_many_folds_are_those_of_their_heights(run, folds, levels):
    frame = binary(0, 30 * folds, levels, folds)
    mean = run(rf.curves, frame, "y", "s", folds="g").unique("fpr", keep="last", maintain_order=True)
    heights = [
        np.interp(mean["fpr"], curve["fpr"], curve["tpr"])
        for curve in rf.curves(frame, "y", "s", by="g").partition_by("g")
    ]
    np.testing.assert_allclose(mean["tpr"], np.mean(heights, axis=0), atol=1e-13)
    np.testing.assert_allclose(mean["sd"], np.std(heights, axis=0, ddof=1), atol=1e-13)
    assert mean.row(-1, named=True).items() >= {"fpr": 1.0, "tpr": 1.0, "sd": 0.0}.items()


def test_a_thinned_curve_stays_close_where_axes_magnify_it():
    rng = np.random.default_rng(0)
    y = rng.random(400_000) < 0.5
    curve = rf.curves({"y": y, "s": 5 * y + rng.normal(size=len(y))}, "y", "s")
    points = curve.with_columns(cell=0, P=pl.max("tp"), N=pl.max("fp"))
    kept = within(points.lazy(), 1e-3).collect()
    assert kept.height < 6000
    before = points.join_asof(
        kept.select("tpr", "fpr", at=pl.col("tp") + pl.col("fp")), left_on=pl.col("tp") + pl.col("fp"), right_on="at"
    )
    gaps = before.with_columns(gap=pl.col("tpr") - pl.col("tpr_right") + pl.col("fpr") - pl.col("fpr_right"))
    assert 5e-4 < gaps["gap"].max() <= 1e-3
    assert gaps.filter(pl.col("fpr") < 0.01, pl.col("tpr") > 0.99)["gap"].max() < 3e-4


def test_ovr_max_against_its_definition(run):
    frame = pl.concat([multiclass(1), multiclass(1).head(3).with_columns(pl.col("^p_.*$") * 0)])
    p = frame.select("^p_.*$").to_numpy()
    for k, value in enumerate(run(rf.auc, frame, "y", "p_{class}", multiclass="ovr_max", average=[])["value"]):
        both = p[:, k] + np.delete(p, k, axis=1).max(axis=1)
        score = np.divide(p[:, k], both, out=np.full(len(p), 0.5), where=both > 0)
        assert value == pytest.approx(roc_auc_score(frame["y"] == "abc"[k], score))
    with pytest.raises(rf.DataError, match="negative score"):
        run(rf.auc, frame.with_columns(-pl.col("p_a")), "y", "p_{class}", multiclass="ovr_max")


@pytest.mark.parametrize("ties", CREDIT)
def test_row_order_does_not_matter(run, ties):
    frame = binary(5)
    ordered = rf.curves(frame, "y", ["s", "t"], by="g", ties=ties)
    assert_frame_equal(
        run(rf.curves, frame.sample(fraction=1, shuffle=True, seed=1), "y", ["s", "t"], by="g", ties=ties),
        ordered,
    )


def test_an_undefined_curve_has_no_rows(run):
    frame = pl.concat([FOUR.with_columns(g=1), FOUR.with_columns(g=0, y=pl.col("y") * 0)])
    assert run(rf.curves, frame, "y", "s", by="g")["g"].to_list() == [1] * 5


def test_residuals_are_binned_when_rows_are_many(run):
    frame = regression(0, 20_000)
    points = run(rf.residuals, frame, "y", prediction="fit")
    assert points.height < 48 * 48
    assert points["count"].sum() == 20_000
    assert points["residual"].dot(points["count"]) == pytest.approx((frame["y"] - frame["fit"]).sum())
    assert sorted(run(rf.residuals, frame.head(50), "y", prediction="fit")["truth"]) == sorted(frame["y"].head(50))
