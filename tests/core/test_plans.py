"""The engine picks among plans by size and shape. They must agree, also on inputs of many morsels."""

import numpy as np
import polars as pl
import pytest
from oracle import area, binary, multiclass
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

import rocframe as rf


@pytest.mark.parametrize("levels", [50, 10**9])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("by", [None, "g"])
def test_large_inputs(run, levels, weight, by):
    frame = binary(1, 400_000, levels, groups=2).with_columns(pl.col("w") / 7)
    table = run(rf.metrics, frame, "y", ["s", "t"], weight=weight, by=by, ci=None if weight else "delong")
    curves = run(rf.curves, frame, "y", ["s", "t"], weight=weight, by=by)
    last = frame.filter(g=1) if by else frame
    y, t, w = last["y"], last["t"], last[weight] if weight else None
    wanted = [roc_auc_score(y, t, sample_weight=w), average_precision_score(y, t, sample_weight=w)]
    assert table["value"].tail(2).to_list() == pytest.approx(wanted, abs=1e-11)
    curve = curves.filter(predictor="t", **({"g": 1} if by else {}))
    for mine, theirs in zip(
        ["fpr", "tpr", "threshold"], roc_curve(y, t, sample_weight=w, drop_intermediate=False), strict=True
    ):
        np.testing.assert_allclose(curve[mine], theirs, atol=1e-11)
    assert curve.select("fpr", "tpr").row(-1) == (1, 1)


@pytest.mark.parametrize("mode", ["ovr", "ovr_max", "ovo"])
@pytest.mark.parametrize("function", [rf.metrics, rf.curves, rf.thresholds])
def test_separate_sorts_equal_one_sort(mode, function):
    frame = multiclass(0)
    separate = function(frame.lazy(), "y", "p_{class}", multiclass=mode, weight="w").collect()
    assert_frame_equal(separate, function(frame, "y", "p_{class}", multiclass=mode, weight="w"))


def test_large_counts_do_not_overflow(run):
    half = 200_000
    frame = pl.DataFrame({"y": [0, 1] * half, "s": np.arange(2 * half)})
    row = run(rf.auc, frame, "y", "s", ci="delong").row(0, named=True)
    assert row["value"] == (half + 1) / (2 * half)
    assert row["upper"] - row["value"] == pytest.approx(1.959964 * (1 / 6 / half) ** 0.5, rel=1e-4)


def test_a_heavy_group_does_not_drown_a_light_one(run):
    light = binary(2).with_columns(g=1, w=pl.col("w") * 1e-9)
    frame = pl.concat([light.with_columns(g=0, w=pl.col("w") * 1e21), light])
    heavy, other = run(rf.auc, frame, "y", "s", weight="w", by="g")["value"]
    assert other == pytest.approx(heavy, abs=1e-14)
    assert area(run(rf.curves, frame, "y", "s", weight="w", by="g").filter(g=1)) == pytest.approx(heavy, abs=1e-14)


def test_reruns_give_the_same_bits():
    frame = binary(3, 600_000, 10**9).with_columns(pl.col("w") / 7)
    names = ["auc", "average_precision", "brier", "ece", "mcc"]
    runs = {str(rf.metrics(frame, "y", "s", weight="w", by="g", metrics=names).rows()) for _ in range(3)}
    assert len(runs) == 1
