"""A call on a small frame reuses a plan. It must give what the call gives on a large frame, errors and warnings too."""

import gc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan

import numpy as np
import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import rocframe as rf
from rocframe._analyses import reused_plan
from rocframe._metrics.catalog import METRICS

OF_SCORES = [entry.example for entry in METRICS.values() if entry.input in ("score", "label")]
CALLS = {
    "ranks and labels": (rf.metrics, {"score": "s", "metrics": OF_SCORES}),
    "probabilities": (rf.metrics, {"score": "s", "metrics": ["brier", "log_loss", "ece"], "baselines": "zero_r"}),
    "weights": (rf.metrics, {"score": "s", "weight": "w"}),
    "frequencies": (rf.auc, {"score": "s", "frequency": "w", "ci": "auto"}),
    "dropping": (rf.auc, {"score": "s", "missing": "drop", "direction": "lower", "ci": "delong"}),
    "listed classes": (rf.metrics, {"prediction": "p", "positive": 1, "classes": [0, 1]}),
    "found classes": (rf.metrics, {"prediction": "p", "metrics": ["f1", "kappa"]}),
    "regression": (rf.metrics, {"prediction": "s", "metrics": ["mae", "r2"]}),
    "a curve": (rf.curves, {"score": "s", "kind": "pr"}),
    "bins": (rf.curves, {"score": "s", "kind": "calibration"}),
    "a matrix": (rf.confusion, {"score": "s", "threshold": [0.3, 0.6]}),
}


def first_row(name, value):
    return pl.when(pl.row_index() == 0).then(value).otherwise(name).alias(name)


CHANGES = [
    [],
    [pl.col("s").reverse()],
    [(1 - pl.col("s")).alias("s")],
    [pl.col("s") * 0],
    [pl.col("y") * 0],
    [pl.col("w") * 0],
    *([first_row("s", score)] for score in (None, nan, inf, -3.0)),
    *([first_row(name, value)] for name in "ypw" for value in (None, -1, 2)),
]


def outcome(function, frame, keywords):
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        try:
            return function(frame, "y", **keywords), [(str(each.message), each.filename) for each in told]
        except rf.errors.DataError as error:
            return pl.DataFrame(), [str(error)]


@pytest.mark.parametrize("call", CALLS)
def test_the_same_table_error_or_warning(monkeypatch, call):
    function, keywords = CALLS[call]
    rows = binary(0).with_columns(p=(pl.col("s") > 0.5).cast(pl.Int64))
    frames = [rows.with_columns(change) for change in CHANGES]
    results, run = [], reused_plan._Plan.run
    monkeypatch.setattr(reused_plan._Plan, "run", lambda *given: results.append(run(*given)) or results[-1])
    reused = [outcome(function, frame, keywords) for frame in frames]
    assert sum(result is not None for result in results) >= 5
    monkeypatch.setattr(reused_plan, "MOST_ROWS", 0)
    for frame, (table, messages) in zip(frames, reused, strict=True):
        wanted_table, wanted_messages = outcome(function, frame, keywords)
        assert messages == wanted_messages
        assert_frame_equal(table, wanted_table, rel_tol=1e-12, abs_tol=1e-14)


def test_threads_do_not_get_each_others_rows():
    frames = [binary(seed, 40 + seed, 1000) for seed in range(60)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda frame: rf.auc(frame, "y", "s").select("value", "n").row(0), frames))
    assert np.allclose(found, [(sk.roc_auc_score(frame["y"], frame["s"]), frame.height) for frame in frames])


def test_a_plan_keeps_no_rows():
    scores = np.linspace(0, 1, 100)
    rf.auc(pl.DataFrame({"y": scores > 0.3, "s": scores}), "y", "s")
    watched = weakref.ref(scores)
    del scores
    gc.collect()
    assert watched() is None


def test_a_column_that_moves_or_changes_its_type():
    frame = binary(0)
    areas = [
        rf.auc(rows, "y", "s")["value"].item()
        for rows in (frame, frame.rename({"s": "t", "t": "s"}), frame.cast({"y": pl.Boolean, "s": pl.Float32}))
    ]
    assert areas == pytest.approx([sk.roc_auc_score(frame["y"], frame[name]) for name in "sts"])


def test_a_list_that_the_caller_changes_later():
    names = ["auc"]
    rf.metrics(binary(0), "y", "s", metrics=names)
    names.append("brier")
    assert rf.metrics(binary(0), "y", "s", metrics=names)["metric"].to_list() == ["auc", "brier"]
    assert rf.metrics(binary(0), "y", "s", metrics=["auc"])["metric"].to_list() == ["auc"]


def test_a_metric_that_is_defined_anew(own_metrics):
    values = []
    for cost in (1, 10):
        rf.define_metric("cost", lambda tp, fp, fn, tn, cost=cost: cost * fn, over="counts", better="lower")
        values.append(rf.metrics(binary(0), "y", "s", metrics="cost")["value"].item())
    assert values[1] == 10 * values[0] > 0


def test_listed_classes_that_a_column_spells_otherwise():
    frame = pl.DataFrame({"y": ["false", "true"] * 4, "p": [0, 1, 1, 1] * 2})
    with pytest.raises(rf.errors.DataError, match="the classes are false, true"):
        rf.metrics(frame, "y", prediction="p", classes=[False, True], positive=True, metrics="recall")
