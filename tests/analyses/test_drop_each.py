"""With `missing="drop_each"`, a model has the result that it would have alone, and a test that of its own pair."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal

import rocframe as rf


def gap(name, every):
    return pl.when(pl.row_index() % every != 3).then(name)


ROWS = binary(0, 300, 40).with_columns(u=binary(0, 300, 7)["t"]).with_columns(gap("s", 5), gap("t", 7), gap("y", 31))
MODELS = ["s", "t", "u"]
CALLS = {
    "metrics": partial(rf.metrics, metrics=["auc", "brier", "recall"], threshold="fpr(0.2)", ci="auto", resamples=20),
    "curves": rf.curves,
    "confusion": partial(rf.confusion, threshold=0.4),
    "thresholds": partial(rf.thresholds, weight="w"),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_score_has_the_result_that_it_has_alone(name, run):
    found = run(CALLS[name], ROWS, "y", MODELS, by="g", missing="drop_each")
    alone = pl.concat(CALLS[name](ROWS, "y", model, by="g", missing="drop") for model in MODELS)
    assert_frame_equal(found, alone.sort("g", maintain_order=True))


def test_predictions_and_models_with_a_score_for_each_class():
    fits = regression(0).with_columns(other=gap(pl.col("fit") + 1, 4))
    found = rf.metrics(fits, "y", prediction=["fit", "other"], metrics="mae", missing="drop_each")
    assert found["n"].to_list() == [60, 45]
    assert found["value"][1] == pytest.approx((fits["y"] - fits["other"]).abs().mean())
    rows = multiclass(0).with_columns(**{f"q_{label}": gap(f"p_{label}", 6) for label in "abc"})
    found = rf.auc(rows, "y", ["p_{class}", "q_{class}"], missing={"score": "drop_each"})
    alone = [rf.auc(rows, "y", pattern, missing="drop") for pattern in ("p_{class}", "q_{class}")]
    assert_frame_equal(found.drop("predictor"), pl.concat(alone).drop("predictor"))


def test_baselines_come_once_from_the_rows_that_all_have():
    keys = {"metrics": "average_precision", "baselines": "zero_r"}
    found = rf.metrics(ROWS, "y", MODELS, missing="drop_each", **keys)
    assert found["predictor"].to_list() == [*MODELS, "zero_r"]
    assert found["value"][3] == pytest.approx(ROWS.drop_nulls()["y"].mean())


@pytest.mark.parametrize("form", ["wide", "long", "long, without the rows of the gaps"])
def test_a_test_takes_the_rows_that_its_two_models_have(form):
    pairs = [rf.compare(ROWS, "y", pair, missing="drop") for pair in (["s", "t"], ["s", "u"], ["t", "u"])]
    wanted = pl.concat(pairs)
    if form == "wide":
        found = rf.compare(ROWS, "y", MODELS, missing="drop_each")
    else:
        long = ROWS.with_row_index("id").unpivot(MODELS, index=["id", "y"], variable_name="model")
        long = long if form == "long" else long.drop_nulls("value")
        found = rf.compare(long, "y", "value", between="model", pair_on="id", missing="drop_each")
    same = ["predictor", "reference", "difference", "p_value", "n"]
    assert_frame_equal(found.select(same), wanted.select(same))
    assert wanted["n"].n_unique() == 3
    holm = np.maximum.accumulate(np.sort(wanted["p_value"]) * [3, 2, 1]).clip(0, 1)
    assert found["p_adjusted"].sort().to_list() == pytest.approx(holm)


def test_a_gate_counts_the_gaps_against_the_model_and_never_sets_other_rows_side_by_side():
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": MODELS, "require": {"metric": "auc", "min": 0.5}}
    checks = rf.apply(spec | {"missing": "drop_each"}, ROWS)["require"]
    assert checks.filter(~pl.col("passed"))["predictor"].to_list() == ["s", "t"]
    spec["missing"] = {"truth": "drop", "score": "drop_each"}
    assert rf.apply(spec, ROWS)["require"]["passed"].all()
    with pytest.raises(rf.SpecError, match="use `versus`"):
        rf.apply(spec | {"require": {"metric": "auc", "beats": "u"}}, ROWS)


def test_it_is_for_the_columns_of_models():
    with pytest.raises(rf.SpecError, match="concerns every model"):
        rf.auc(ROWS, "y", "s", missing={"truth": "drop_each"})
