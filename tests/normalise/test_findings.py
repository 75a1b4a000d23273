"""A finding reaches Python, the command line and the report in the same words."""

import warnings
from pathlib import Path

import polars as pl
import pytest
import yaml
from oracle import binary, multiclass

import rocframe as rf

ROWS = binary(0, 300, 50)
NAMED = pl.col("g").replace_strict({0: "North", 1: "north", 2: "South"})
CASES = {
    "never tells rows apart": (ROWS.with_columns(s=0.5), {"score": "s"}),
    "groups of g, though they differ only in letter case or spacing: North, north": (
        ROWS.with_columns(NAMED),
        {"score": "s", "by": "g"},
    ),
    "looks like a missing value: ?": (multiclass(0, classes="ab?").drop("^p_.$"), {"prediction": "guess"}),
    "No row is of the class c, which only a column of p_{class} names": (
        multiclass(0).remove(y="c"),
        {"score": "p_{class}"},
    ),
    "below 0.5": (ROWS, {"score": "s", "direction": "lower"}),
}


def told(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    assert {warning.category for warning in caught} <= {rf.errors.RocframeWarning}
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("phrase", CASES)
def test_every_surface_warns(phrase, run, command):
    frame, keys = CASES[phrase]
    frame.write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", **keys}
    (text,) = (text for text in told(lambda: run(rf.metrics, frame, "y", **keys)) if phrase in text)
    assert text in told(lambda: rf.apply(spec))
    Path("s.yaml").write_text(yaml.safe_dump(spec))
    quiet = command("apply", "s.yaml", "--quiet")
    assert (quiet.stdout, quiet.exit_code) == ("", 0)
    assert f"warning: {text}" in quiet.stderr
    of_report = told(lambda: rf.apply(spec | {"outputs": {"show": "report", "path": "r.md"}}))
    assert sum(phrase in text for text in of_report) == 1
    assert all(text in Path("r.md").read_text().replace("\\", "") for text in of_report)


def test_a_score_that_is_constant_in_one_group():
    frame = ROWS.with_columns(s=pl.when(g=1).then(0.5).otherwise("s"))
    for function in (rf.auc, rf.curves, rf.confusion):
        (text,) = told(lambda function=function: function(frame, "y", "s", by="g"))
        assert "s (in 1 of 3 groups)" in text


@pytest.mark.parametrize("function", [rf.metrics, rf.curves, rf.thresholds, rf.confusion])
def test_ordinary_data_give_no_warning(run, function):
    assert told(lambda: run(function, ROWS, "y", ["s", "t"], by="g")) == []


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(rf.errors.RocframeWarning) as caught:
        ROWS.roc.auc("y", "s", direction="lower")
    assert caught[0].filename == __file__
