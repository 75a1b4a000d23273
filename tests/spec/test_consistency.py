"""A spec's outputs, rules and tests all speak of the same rows, classes and groups as its main table."""

import polars as pl
import pytest
from oracle import binary, multiclass

import rocframe as rf

ROWS = binary(0, 120, 50).with_columns(guess=(pl.col("t") > 0.5).cast(int))

pytestmark = pytest.mark.usefixtures("here")


def apply(frame, **keys):
    return rf.apply({"version": 1, "inputs": "-", "truth": "y", "score": "s", **keys}, frame)


def test_per_fold_and_mean_of_folds_in_one_spec():
    tables = apply(
        ROWS, metrics="auc", folds="g", outputs={"show": "metrics", "path": "o.csv", "by": "g", "folds": None}
    )
    each = rf.auc(ROWS, "y", "s", by="g")["value"]
    assert tables["metrics_2"]["value"].to_list() == each.to_list()
    assert tables["metrics"]["value"].item() == pytest.approx(each.mean())


def test_rules_test_the_tables_own_values():
    gaps = ROWS.with_columns(pl.when(pl.row_index() % 5 > 0).then("guess"))
    for metric in ("auc", "f1"):
        output = {"show": "metrics", "path": "o.csv", "metrics": ["gini"]}
        tables = apply(
            gaps,
            prediction="guess",
            missing={"prediction": "drop"},
            metrics=["auc", "f1"],
            require={"metric": metric, "min": 0},
            outputs=output,
        )
        assert tables["require"]["value"].item() == tables["metrics"].filter(metric=metric)["value"].item()
        assert tables["metrics_2"]["n"].item() == 96


def test_a_column_named_like_a_baseline_is_still_checked():
    table = apply(ROWS.with_columns(random=1.0), score=["s", "random"], require={"metric": "auc", "min": 0.6})[
        "require"
    ]
    assert table["passed"].to_list() == [True, False]


def test_where_and_by_see_every_spelling():
    frame = pl.DataFrame({"y": ["1", "1.0", "0", "1"], "s": 0.5, "k": ["1", "1.0", " 1", "NA"]})
    assert apply(frame, where={"y": 1}, metrics="brier")["metrics"]["n"].item() == 3
    assert apply(frame, where={"k": 1}, metrics="brier")["metrics"]["n"].item() == 3
    assert apply(frame, by="k", metrics="brier")["metrics"]["n"].to_list() == [3, 1]


def test_a_pattern_means_the_same_columns_in_every_output():
    output = {"show": "metrics", "path": "o.csv", "by": []}
    tables = apply(multiclass(0).with_columns(p_id=7), score="p_{class}", by="p_id", metrics="accuracy", outputs=output)
    assert tables["metrics"]["value"].item() == tables["metrics_2"]["value"].item() > 0.4


def test_a_period_in_one_output_leaves_the_column_alone():
    frame = ROWS.with_columns(g=pl.format("2026-03-02 10:00:0{}", "g"))
    tables = apply(
        frame,
        by="g",
        metrics="auc",
        outputs={"show": "metrics", "path": "o.csv", "by": {"column": "g", "every": "1d"}},
    )
    assert (tables["metrics"].height, tables["metrics_2"].height) == (3, 1)


def test_models_named_by_an_output_are_not_pooled():
    assert (
        apply(ROWS, metrics="auc", outputs={"show": "compare", "path": "o.csv", "between": "g"})["metrics"].height == 3
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"score": ["s", "t"], "ties": "pessimistic", "compare": {"method": "bootstrap"}},
        {"by": "limit", "require": {"metric": "auc", "min": 0}},
        {"by": "g", "require": {"metric": "auc", "min": 0, "where": {"g": []}}},
    ],
)
def test_refused(keys):
    with pytest.raises(rf.SpecError):
        apply(ROWS.with_columns(limit=1), **keys)


def test_float32_files_stack_with_float64():
    for name, dtype in (("a", pl.Float32), ("b", pl.Float64)):
        pl.DataFrame({"y": [1, 0], "s": pl.Series([0.7, 0.1], dtype=dtype)}).write_parquet(f"{name}.parquet")
    assert apply(None, inputs="*.parquet", metrics="recall", threshold=0.7)["metrics"]["value"].item() == 1
