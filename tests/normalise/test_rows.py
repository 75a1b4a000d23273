"""A whole run uses one set of rows, and each group gives the result that it would give alone."""

from pathlib import Path

import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")

ROWS = binary(0, 400, 50).with_columns(id=pl.row_index(), fold=pl.row_index() % 4)


def apply(frame, **keys):
    return rf.apply({"version": 1, "inputs": "-", "truth": "y", "score": "s", **keys}, frame)


def test_a_group_does_not_get_the_classes_of_another(run):
    a = pl.DataFrame({"y": [0, 0, 0, 1, 1, 1], "p": [0, 0, 1, 1, 1, 0], "ds": "A"})
    both = pl.concat([a, pl.DataFrame({"y": [0, 1, 2], "p": [0, 1, 2], "ds": "B"})])
    options = {"prediction": "p", "by": "ds", "metrics": ["specificity", "accuracy"], "baselines": "random"}
    table = run(rf.metrics, both, "y", **options).filter(ds="A")
    assert table.filter(predictor="p", average="macro")["value"].item() == pytest.approx(2 / 3)
    assert table.filter(predictor="random", metric="accuracy")["value"].item() == 0.5
    assert_frame_equal(table, rf.metrics(a, "y", **options))
    for ci in ("auto", "bootstrap"):
        assert_frame_equal(rf.metrics(both, "y", **options, ci=ci).filter(ds="A"), rf.metrics(a, "y", **options, ci=ci))


@pytest.mark.parametrize("keys", [{"cluster": "id", "ci": "auto"}, {"folds": "fold"}])
def test_a_gap_in_a_column_that_only_some_results_read_drops_the_row_from_all(keys):
    gappy = ROWS.with_columns(pl.when(pl.col("id") >= 200).then(pl.col("id", "fold")))
    outputs = [{"show": name, "path": f"{name}.csv"} for name in ("pr", "confusion", "thresholds")]
    outputs.append({"show": "report", "path": "r.md"})
    keys = keys | {"outputs": outputs, "require": {"metric": "auc", "min": 0}}
    wanted, found = apply(ROWS[200:], **keys), apply(gappy, missing="drop", **keys)
    for name, table in found.items():
        assert_frame_equal(table.drop("note", strict=False), wanted[name].drop("note", strict=False))
    assert "evaluated on 200 rows" in Path("r.md").read_text()


def test_a_row_with_no_fold_is_a_missing_value(run):
    gappy = ROWS.with_columns(pl.when(pl.col("id") >= 4).then("fold"))
    with pytest.raises(rf.DataError, match="'fold' has a missing value in 4 rows"):
        run(rf.auc, gappy, "y", "s", folds="fold")
    dropped = run(rf.auc, gappy, "y", "s", folds="fold", missing="drop")
    assert_frame_equal(dropped.drop("note"), rf.auc(ROWS[4:], "y", "s", folds="fold").drop("note"))
    assert dropped["note"].item() == "4 rows with a missing value dropped"


def test_a_row_with_no_split_is_a_missing_value():
    split = pl.when(pl.col("id") >= 200).then(pl.lit("train")).when(pl.col("id") >= 4).then(pl.lit("test"))
    frame, options = ROWS.with_columns(split=split), {"metrics": "recall", "threshold": "youden"}
    for call in (
        lambda **keys: apply(frame, choose_on={"split": "train"}, **options, **keys)["metrics"],
        lambda **keys: rf.metrics(frame, "y", "s", choose_on=pl.col("split") == "train", **options, **keys),
    ):
        with pytest.raises(rf.DataError, match="a missing value in 4 rows"):
            call()
        assert call(missing="drop")["n"].item() == 196


@pytest.mark.parametrize(
    "output",
    [
        {"show": "compare", "folds": None},
        {"show": "metrics", "folds": None, "ci": "influence"},
        {"show": "metrics", "folds": "fold", "ci": "auto"},
        {"show": "calibration", "ci": "auto"},
        {"show": "roc", "folds": None, "ci": "bootstrap", "resamples": 20},
        {"show": "thresholds", "ci": "bootstrap", "resamples": 20},
        {"show": "slices", "over": "g"},
    ],
)
def test_no_output_takes_repeats_for_new_rows(output):
    repeated = pl.concat(ROWS.with_columns(seed=seed) for seed in range(3))
    keys = {"score": ["s", "t"], "folds": ["seed", "fold"], "outputs": output | {"path": "out.csv"}}
    with pytest.raises(rf.SpecError, match="name each row's id as `cluster`"):
        apply(repeated, **keys)
    apply(repeated, cluster="id", **keys)
    assert pl.read_csv("out.csv")["lower"].count()
