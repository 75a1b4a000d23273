"""A table of counts gives what its repeated rows give."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._metrics.table import is_smooth

EVERY = [entry.example for entry in METRICS.values() if entry.input not in ("regression", "time")]
SMOOTH = [text for text in EVERY if is_smooth(choose_metric(text))]


def counted(frame):
    rng = np.random.default_rng(1)
    return frame.with_columns(f=rng.integers(0, 5, frame.height), patient=rng.integers(0, 20, frame.height))


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["f"])]


TWO, GAPS = counted(binary(0)), counted(binary(0)).with_columns(pl.when(pl.row_index() % 7 > 0).then("s"))
one, both = {"truth": "y", "score": "s"}, {"truth": "y", "score": ["s", "t"]}
CALLS = {
    "metrics": (TWO, partial(rf.metrics, **both, metrics=EVERY, by="g", baselines="zero_r")),
    "gaps": (GAPS, partial(rf.metrics, **one, missing="drop", by="g")),
    "auto": (TWO, partial(rf.metrics, **both, metrics=SMOOTH, ci="auto")),
    "weights": (TWO, partial(rf.metrics, **one, metrics=["auc", "f1", "brier"], ci="auto", weight="w", folds="g")),
    "clusters": (TWO, partial(rf.metrics, **one, metrics=["auc", "f1", "brier"], ci="auto", cluster="patient")),
    "drawn clusters": (TWO, partial(rf.metrics, **one, ci="bootstrap", resamples=50, cluster="patient")),
    "delong": (TWO, partial(rf.auc, **one, ci="delong")),
    "exact": (TWO, partial(rf.metrics, **one, metrics="accuracy", ci="exact")),
    "classes": (counted(multiclass(0)), partial(rf.auc, truth="y", score="p_{class}", ci="auto", average="weighted")),
    "regression": (
        counted(regression(0)),
        partial(rf.metrics, truth="y", prediction="fit", metrics=["r2", "median_ae"]),
    ),
    "curves": (TWO, partial(rf.curves, **one, by="g", ties="interleave")),
    "calibration": (TWO, partial(rf.curves, **one, kind="calibration")),
    "thresholds": (TWO, partial(rf.thresholds, **one, rules=["youden", "f1"])),
    "confusion": (TWO, partial(rf.confusion, **one)),
    "paired": (TWO, partial(rf.compare, **both)),
    "unpaired": (TWO, partial(rf.compare, **one, between="g")),
    "mcnemar": (TWO, partial(rf.compare, **both, method="mcnemar")),
    "influence": (TWO, partial(rf.compare, **both, method="auto", metric="mcc")),
}


@pytest.mark.parametrize("name", CALLS)
def test_equal_to_repeated_rows(name):
    frame, call = CALLS[name]
    wanted = call(repeated(frame))
    assert_frame_equal(call(frame, frequency="f"), wanted, rel_tol=1e-9)
    assert_frame_equal(call(frame.lazy(), frequency="f").collect(), wanted, rel_tol=1e-9)


def test_a_bootstrap_is_equal_in_distribution():
    options = {"metrics": ["auc", "accuracy", "brier"], "ci": "bootstrap", "by": "g", "weight": "w", "resamples": 4000}
    table = rf.metrics(TWO, "y", "s", frequency="f", **options)
    assert_frame_equal(table, rf.metrics(repeated(TWO), "y", "s", **options), abs_tol=0.02)
    assert_frame_equal(rf.metrics(TWO.filter(g=1).reverse(), "y", "s", frequency="f", **options), table.filter(g=1))


def test_billions_of_observations_are_not_written_out():
    counts = pl.DataFrame({"y": [1, 1, 0, 0], "s": [1, 0, 1, 0], "f": [9 * 10**9, 10**9, 10**9, 9 * 10**9]})
    for ci in ("auto", "bootstrap"):
        row = rf.metrics(counts, "y", "s", frequency="f", metrics="accuracy", ci=ci).row(0, named=True)
        assert row["n"] == 2e10
        assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * (0.09 / 2e10) ** 0.5, rel=0.1)


@pytest.mark.parametrize("count", [-1, 0.5, float("inf"), None])
def test_a_count_is_a_whole_number(count):
    with pytest.raises(rf.DataError, match=r"column 'f' has .* in 1 row"):
        rf.auc(
            pl.DataFrame({"y": [0, 1, 1], "s": [1, 2, 3], "f": [1.0, 2.0, count]}, strict=False),
            "y",
            "s",
            frequency="f",
        )


def test_counts_given_as_weights_are_pointed_the_right_way():
    with pytest.raises(rf.SpecError, match="`frequency`"):
        rf.auc(TWO, "y", "s", weight="f", ci="delong")


def test_in_a_spec(here):
    TWO.write_csv("counts.csv")
    repeated(TWO).write_csv("rows.csv")
    spec = {"version": 1, **both, "ci": "auto", "compare": {"method": "auto"}}
    counts = rf.apply(
        spec | {"inputs": "counts.csv", "frequency": "f", "outputs": {"show": "report", "path": "r.html"}}
    )
    assert_frame_equal(counts["metrics"], rf.apply(spec | {"inputs": "rows.csv"})["metrics"], rel_tol=1e-9)
    assert f"evaluated on {TWO['f'].sum()} rows" in (here / "r.html").read_text()


def test_the_bootstrap_of_rows_that_all_count_for_nothing():
    frame = pl.DataFrame({"y": [True, False], "s": [0.9, 0.1], "f": [0, 0]})
    table = rf.auc(frame, "y", "s", frequency="f", ci="bootstrap")
    assert table.select("value", "lower", "n").rows() == [(None, None, 0)]
