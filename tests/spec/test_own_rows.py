"""The flow of rows, and outputs with their own `score` and `where`."""

from pathlib import Path

import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
i = pl.row_index()
ROWS = binary(0, 400, 50).with_columns(
    pl.when(i % 9 != 0).then("s"),
    pl.when(i % 12 != 0).then("y"),
    pl.when(i % 50 != 1).then("w").otherwise(0),
    u=1 - pl.col("t"),
    split=pl.when(i % 5 == 0).then(pl.lit("train")).otherwise(pl.lit("test")),
    sex=pl.when(i % 7 < 3).then(pl.lit("f")).otherwise(pl.lit("m")),
)


def apply(*outputs, memory=None, **keys):
    ROWS.write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": ["s", "t"], "missing": "drop"}
    return rf.apply(spec | {"outputs": list(outputs)} | keys, memory=memory)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_the_flow_accounts_for_every_row(memory):
    keys = {"where": {"g": [0, 1]}, "choose_on": {"split": "train"}, "threshold": "youden", "weight": "w", "by": "sex"}
    tables = apply({"show": "flow", "path": "f.md"}, memory=memory, **keys)
    left, wanted = ROWS, [("read", None, None, None, 400)]
    for cause, column, applies in (
        ("where", "g", pl.col("g") == 2),
        ("choose_on", "split = train", pl.col("split") == "train"),
        ("zero", "w", pl.col("w") == 0),
        ("missing", "y", pl.col("y").is_null()),
        ("missing", "s", pl.col("s").is_null()),
    ):
        wanted.append(("excluded", cause, column, None, left.filter(applies).height))
        left = left.remove(applies)
    wanted.append(("analysed", None, None, None, left.height))
    wanted += [("analysed", None, None, str(label), left.filter(y=label).height) for label in (1, 0)]
    assert tables["flow"].rows() == wanted
    assert tables["metrics"].unique("sex")["n"].sum() == left.height
    assert f"| Excluded | no value for s | {wanted[5][-1]} |" in Path("f.md").read_text()
    assert rf.table(tables["flow"], renderer="markdown") == Path("f.md").read_text()


def test_the_flow_of_drop_each_keeps_the_rows_that_lack_a_score():
    flow, labelled = apply({"show": "flow", "path": "f.csv"}, missing="drop_each")["flow"], ROWS.drop_nulls("y")
    totals = flow.filter(pl.col("outcome").is_null(), stage="analysed").select("column", "n").rows()
    assert totals == [(None, labelled.height), ("s", labelled["s"].null_count())]


def test_each_horizon_has_its_flow():
    people = Path(__file__).parents[2] / "examples/data/prognosis.csv"
    keys = {"inputs": people, "truth": "status", "positive": "relapse", "censored": "censored", "time": "years"}
    flow = apply({"show": "flow", "path": "f.md"}, **keys, horizon=[1, 5], score="full_{horizon}")["flow"]
    rows = pl.read_csv(people).filter(status="relapse")
    events = flow.drop_nulls("outcome").group_by("horizon", maintain_order=True).first()
    assert events["n"].to_list() == [(rows["years"] <= horizon).sum() for horizon in (1, 5)]


def test_an_output_picks_its_models_and_keeps_the_rows_of_the_run():
    outputs = [
        {"show": "metrics", "path": f"{name}.csv", "name": name, "score": name, "metrics": ["auc", "recall"]}
        for name in "tu"
    ]
    keys = {"metrics": ["auc", "recall"], "threshold": {"s": 0.4, "t": 0.6, "u": 0.3}, "direction": {"u": "lower"}}
    tables = apply(*outputs, **keys)
    assert_frame_equal(tables["t"], tables["metrics"].filter(predictor="t"))
    assert tables["u"].select("value", "n").row(0) == pytest.approx(tables["t"].select("value", "n").row(0))
    assert tables["u"]["cut_off"][1] == "≤ 0.3"


def test_an_output_picks_its_rows_for_all_that_it_shows():
    where = {"where": {"sex": "f"}}
    outputs = [{"show": "metrics", "path": "m.md", "name": "women", **where}, {"show": "roc", "path": "r.tex", **where}]
    tables = apply(*outputs, {"show": "flow", "path": "f.csv", **where}, metrics="auc", names={"sex": "Sex"})
    wanted = rf.auc(ROWS.filter(sex="f"), "y", ["s", "t"], missing="drop")
    assert_frame_equal(tables["women"], wanted)
    assert tables["metrics"]["n"][0] == ROWS.drop_nulls().height
    assert f"s (AUC {wanted['value'][0]:.3f})" in Path("r.tex").read_text()
    assert all("Only the rows where Sex is f" in Path(name).read_text() for name in ("m.md", "r.tex"))
    assert tables["flow"]["n"][:2].to_list() == [400, ROWS.filter(sex="m").height]
    with pytest.raises(rf.DataError, match="finds no 'x'"):
        apply({"show": "metrics", "path": "m.md", "where": {"sex": "x"}})


def test_an_outputs_where_keeps_the_cut_off_and_the_reference_rows_of_the_spec():
    outputs = [
        {"show": show, "path": f"{show}.csv", "name": f"f_{show}", "where": {"sex": "f"}}
        for show in ("metrics", "drift")
    ]
    keys = {"metrics": "recall", "threshold": "fpr(0.2)", "choose_on": {"split": "train"}, "choose_by": []}
    tables = apply(*outputs, by="sex", drift={"against": {"split": "train"}}, **keys)
    for show in ("metrics", "drift"):
        assert_frame_equal(
            tables[f"f_{show}"].drop("cut_off", strict=False),
            tables[show].filter(sex="f").drop("cut_off", strict=False),
        )


def test_values_of_different_rows_are_not_ranked():
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": ["s", "t"], "by": "g", "rank": {}}
    with pytest.raises(rf.SpecError, match="values are of different rows"):
        rf.apply(spec | {"missing": "drop_each"}, binary(0))
