import numpy as np
import polars as pl
import pytest
from oracle import FOUR, binary, multiclass, placements
from polars.testing import assert_frame_equal
from scipy import special, stats
from sklearn import metrics as sk

import rocframe as rf
from rocframe._stats import resampling


@pytest.mark.parametrize("ci", ["delong", "delong_logit"])
@pytest.mark.parametrize("seed", range(3))
def test_delong_against_placements(run, ci, seed):
    frame = multiclass(seed)
    table = run(rf.auc, frame, "y", "p_{class}", by="g", ci=ci, level=0.9)
    for row in table.drop_nulls("positive").iter_rows(named=True):
        part = frame.filter(g=row["g"])
        v10, v01 = placements(part["y"] == row["positive"], part[f"p_{row['positive']}"])
        area, margin = (
            v10.mean(),
            stats.norm.ppf([0.05, 0.95]) * np.sqrt(v10.var(ddof=1) / len(v10) + v01.var(ddof=1) / len(v01)),
        )
        ends = (
            (area + margin).clip(0, 1)
            if ci == "delong"
            else special.expit(special.logit(area) + margin / area / (1 - area))
        )
        assert [row["lower"], row["upper"]] == pytest.approx(ends)
    assert table.filter(average="macro").select("lower", "note").row(0) == (
        None,
        "no DeLong interval; `ci` 'auto' gives one",
    )


def test_delong_edges(run):
    infinite = run(rf.auc, FOUR.with_columns(s=pl.Series([1.0, 2, 3, np.inf])), "y", "s", ci="delong")
    assert infinite.select("lower", "upper").row(0) == (pytest.approx(0.75 - 1.959964 * 0.125**0.5), 1)
    perfect = run(rf.auc, FOUR, "y", pl.col("y").alias("same"), ci="delong_logit")
    assert perfect["lower"].item() is None
    assert "no variance" in perfect["note"].item()
    assert "needs 2 rows" in run(rf.auc, FOUR.head(3), "y", "s", ci="delong")["note"].item()


def test_bootstrap_against_a_plain_one():
    frame, rng = binary(0, 120, 20), np.random.default_rng(0)
    y, s, w = (frame[name].to_numpy() for name in "ysw")
    draws = [np.concatenate([rng.choice(np.flatnonzero(y == k), (y == k).sum()) for k in (0, 1)]) for _ in range(800)]
    table = rf.metrics(frame, "y", "s", weight="w", metrics=["auc", "brier"], ci="bootstrap", level=0.8)
    for ends, function in zip(
        table.select("lower", "upper").rows(), (sk.roc_auc_score, sk.brier_score_loss), strict=True
    ):
        theirs = np.quantile([function(y[i], s[i], sample_weight=w[i]) for i in draws], [0.1, 0.9])
        assert ends == pytest.approx(theirs, abs=0.1 * (theirs[1] - theirs[0]))


def test_the_interval_depends_on_the_data_and_seed_alone(run, monkeypatch):
    frame, keywords = binary(1), {"ci": "bootstrap", "resamples": 100, "by": "g"}
    table = rf.auc(frame, "y", "s", **keywords)
    assert_frame_equal(run(rf.auc, frame.reverse(), "y", "s", **keywords), table)
    assert_frame_equal(rf.auc(frame.filter(g=2), "y", "s", **keywords), table.filter(g=2))
    assert not rf.auc(frame, "y", "s", seed=1, **keywords).equals(table)
    monkeypatch.setattr(resampling, "_BATCH", 500)
    assert_frame_equal(rf.auc(frame, "y", "s", **keywords), table)


def test_clusters_are_drawn_whole():
    frame = binary(2, 100, 50).with_row_index("patient")
    copies = pl.concat([frame] * 9)

    def width(rows, **keywords):
        return rf.auc(rows, "y", "s", ci="bootstrap", **keywords).select(pl.col("upper") - pl.col("lower")).item()

    assert width(copies, cluster="patient") == pytest.approx(width(frame), rel=0.1)
    assert width(copies) == pytest.approx(width(frame) / 3, rel=0.1)
    assert width(copies.reverse(), cluster="patient") == width(copies, cluster="patient")


def test_undefined_draws_are_counted():
    frame = pl.DataFrame({"y": [1, 0, 0, 0, 0], "s": [3, 1, 4, 2, 5], "c": [1, 1, 2, 3, 4]})
    note = rf.auc(frame, "y", "s", ci="bootstrap", cluster="c")["note"].item()
    assert note.endswith("of 2000 draws undefined")
    assert int(note.split()[0]) == pytest.approx(2000 * 0.75**4, rel=0.1)


def test_band(run):
    frame = binary(3, 300, 10**6)
    band = run(rf.curves, frame, "y", "s", by="g", ci="bootstrap", resamples=200)
    assert_frame_equal(band.drop("lower", "upper", "interval", "se", "df", "level"), rf.curves(frame, "y", "s", by="g"))
    assert band.select(pl.col("tpr").is_between(pl.col("lower"), pl.col("upper")).all()).item()
    fpr, lower, upper = band.filter(pl.col("g") == 2, pl.col("fpr") <= 0.3).select("fpr", "lower", "upper").row(-1)
    at = rf.metrics(frame, "y", "s", by="g", metrics=f"recall_at_fpr({fpr})", ci="bootstrap", resamples=200)
    assert (lower, upper) == pytest.approx(at.select("lower", "upper").row(-1), abs=0.03)
