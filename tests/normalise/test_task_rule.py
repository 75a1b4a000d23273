"""One rule decides the kind of task, for frames and files alike."""

import numpy as np
import polars as pl
import pytest

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")

WHOLE = pl.DataFrame({"y": [1.0, 2, 3, 4, 5, 6], "p": [1.0, 2, 4, 4, 5, 7]})
LATE = pl.DataFrame({"y": [0] * 1000 + [1.5, 2.5, 3], "p": [0] * 1000 + [2, 2.5, 3.5]}, strict=False)
AGES = pl.DataFrame({"y": range(20, 90), "p": [y + (-1) ** y for y in range(20, 90)]})
SURFACES = ["frame", "data", "csv", "parquet", "jsonl"]


def metrics(surface, frame, **keys):
    if surface == "frame":
        return rf.metrics(frame, "y", prediction="p", **keys)
    spec = {"version": 1, "inputs": f"p.{surface}", "truth": "y", "prediction": "p", **keys}
    if surface == "data":
        return rf.apply(spec, frame)["metrics"]
    {"csv": frame.write_csv, "parquet": frame.write_parquet, "jsonl": frame.write_ndjson}[surface](spec["inputs"])
    return rf.apply(spec)["metrics"]


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize(
    ("frame", "metric", "value"),
    [
        (pl.DataFrame({"y": [0.0, 1, 1], "p": [0.0, 1, 0]}), "accuracy", 2 / 3),
        (WHOLE, "accuracy", 4 / 6),
        (WHOLE.cast(pl.Int64), "accuracy", 4 / 6),
        (LATE, "mae", 1 / 1003),
        (LATE.reverse(), "mae", 1 / 1003),
    ],
)
def test_the_values_decide(surface, frame, metric, value):
    assert metrics(surface, frame).filter(metric=metric)["value"].item() == pytest.approx(value)


def test_a_lazy_frame_whose_types_mislead_names_the_key():
    with pytest.raises(rf.DataError, match="set `task`"):
        metrics("frame", WHOLE.lazy()).collect()
    assert "accuracy" in metrics("frame", WHOLE.lazy(), task="classification").collect()["metric"]
    assert "mae" in metrics("frame", LATE.lazy()).collect()["metric"]


@pytest.mark.parametrize("surface", SURFACES)
def test_many_whole_numbers_need_a_task(surface):
    with pytest.raises(rf.DataError, match="set `task`"):
        metrics(surface, AGES)
    assert (
        metrics(surface, AGES, task="regression")["value"][0] == metrics(surface, AGES, metrics="mae")["value"][0] == 1
    )
    assert metrics(surface, AGES, task="classification").filter(metric="accuracy")["value"].item() == 0


@pytest.mark.parametrize("surface", SURFACES)
def test_probabilities_are_no_predictions(surface):
    with pytest.raises(rf.DataError, match="give probabilities as `score`"):
        metrics(surface, pl.DataFrame({"y": [0, 1, 1], "p": [0.2, 0.7, 0.9]}))


def test_one_hot_truth_needs_a_task(run):
    frame, names = pl.DataFrame({"y": np.eye(3), "s": 0.3 + 0.1 * np.eye(3)}), ["accuracy", "log_loss"]
    with pytest.raises(rf.DataError, match="set `task`"):
        run(rf.metrics, frame, "y", "s", metrics=names)
    found = run(rf.metrics, frame, "y", "s", metrics=names, task="classification")
    assert found["value"].to_list() == pytest.approx([1, -np.log(0.4)])
    assert run(rf.metrics, frame, "y", "s", metrics="accuracy", task="multilabel")["value"].item() == 0
    assert run(rf.metrics, frame, "y", "s", metrics="accuracy", transform="softmax")["value"].item() == 1


def test_a_task_that_contradicts_the_metrics_is_refused():
    with pytest.raises(rf.SpecError, match="`task` is classification, but this is for regression"):
        metrics("frame", WHOLE, task="classification", metrics="mae")
