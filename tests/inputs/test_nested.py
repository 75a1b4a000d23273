"""Paths into nested values, other names for columns, joins by position, and the files of statistical programs."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import yaml
from deltalake import write_deltalake
from oracle import binary, multiclass
from polars.testing import assert_frame_equal

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
FLAT = multiclass(0).select("y", "p_a", "p_b", "p_c")
METRICS = ["auc", "accuracy"]
WANTED = rf.metrics(FLAT, "y", "p_{class}", metrics=METRICS)["value"].to_list()


RECORDS = [
    {
        "data": {"expected": y},
        "answers": [y, "other"],
        "probs": dict(zip("abc", p, strict=True)),
        "ranked": sorted(({"label": k, "score": v} for k, v in zip("abc", p, strict=True)), key=lambda x: -x["score"]),
        "out": [{"p": p}],
    }
    for y, *p in FLAT.rows()
]
ROLES = [
    {"truth": "data.expected", "score": "probs.{class}"},
    {"truth": "answers.0", "score": "ranked.{class}"},
    {"truth": "answers.-2", "score": "out.0.p", "classes": list("abc")},
]


def saved(records, form):
    if form == "jsonl":
        Path("r.jsonl").write_text("\n".join(map(json.dumps, records)))
    elif form == "json":
        Path("r.json").write_text(json.dumps(records))
    elif form == "delta":
        write_deltalake("r.delta", pa.Table.from_pylist(records))
    else:
        pq.write_table(pa.Table.from_pylist(records), "r.parquet")
    return f"r.{form}"


def values(inputs, **keys):
    return rf.apply({"version": 1, "inputs": inputs, "metrics": METRICS} | keys)["metrics"]["value"].to_list()


@pytest.mark.parametrize("roles", ROLES)
@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "delta"])
def test_paths_in_files(form, roles):
    assert values(saved(RECORDS, form), **roles) == pytest.approx(WANTED)


@pytest.mark.parametrize("roles", ROLES)
def test_paths_in_python(run, roles):
    assert run(rf.metrics, pl.DataFrame(RECORDS), metrics=METRICS, **roles)["value"].to_list() == pytest.approx(WANTED)
    spec = {"version": 1, "inputs": "unread.csv", "metrics": METRICS} | roles
    assert rf.apply(spec, pa.Table.from_pylist(RECORDS))["metrics"]["value"].to_list() == pytest.approx(WANTED)


def test_a_map_from_class_to_probability():
    maps = pa.array([list(record["probs"].items())[::-1] for record in RECORDS], pa.map_(pa.string(), pa.float64()))
    pq.write_table(table := pa.table({"y": FLAT["y"], "probs": maps}), "r.parquet")
    assert values("r.parquet", truth="y", score="probs.{class}") == pytest.approx(WANTED)
    assert rf.metrics(table, "y", "probs.{class}", metrics=METRICS)["value"].to_list() == pytest.approx(WANTED)
    with pytest.raises(rf.DataError, match=r"probs\.\{class\}"):
        values("r.parquet", truth="y", score="probs")


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_column_of_that_very_name_comes_first(form):
    records = [{"a": {"s": -s}, "a.s": s, "y": y} for y, s in binary(0).select("y", "s").rows()]
    wanted = rf.auc(binary(0), "y", "s")["value"].to_list()
    assert values(saved(records, form), truth="y", score="a.s", metrics="auc") == wanted
    assert rf.auc(pl.DataFrame(records), "y", "a.s")["value"].to_list() == wanted


def spark_records():
    """Every other vector is sparse, and leaves out its zero."""
    rows = [("abc".index(y), [a + b, c, 0.0] if i % 2 else [a, b, c]) for i, (y, a, b, c) in enumerate(FLAT.rows())]
    dense, sparse = {"type": 1, "size": None, "indices": None}, {"type": 0, "size": 3, "indices": [0, 1]}
    vectors = [sparse | {"values": p[:2]} if i % 2 else dense | {"values": p} for i, (_, p) in enumerate(rows)]
    plain = pl.DataFrame(rows, schema=["y", "p"], orient="row")
    records = [{"label": float(y), "probability": own} for (y, _), own in zip(rows, vectors, strict=True)]
    return records, rf.metrics(plain, "y", "p", metrics=METRICS)["value"].to_list()


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_vectors_of_spark(form):
    records, wanted = spark_records()
    assert values(saved(records, form), truth="label", score="probability") == pytest.approx(wanted)
    in_python = rf.metrics(pl.DataFrame(records), "label", "probability", metrics=METRICS)
    assert in_python["value"].to_list() == pytest.approx(wanted)


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_init_finds_them(command, form):
    records = [{"id": i, "data": one["data"], "result": {"probs": one["probs"]}} for i, one in enumerate(RECORDS)]
    proposed = yaml.safe_load(command("init", saved(records, form)).stdout)
    assert (proposed["truth"], proposed["score"]) == ("data.expected", "result.probs.{class}")
    proposed = yaml.safe_load(command("init", saved(spark_records()[0], form)).stdout)
    assert (proposed["truth"], proposed["score"]) == ("label", ["probability"])


def test_a_path_that_leads_nowhere():
    with pytest.raises(rf.DataError, match=r"no column 'data\.expectd'; did you mean 'data\.expected'"):
        values(saved(RECORDS, "jsonl"), truth="data.expectd", score="probs.{class}")


def test_rename():
    FLAT[:30].write_csv("a.csv")
    FLAT[30:60].rename({"y": "Gold", "p_a": "first"}).write_csv("b.csv")
    nested = {"data.expected": "y"} | {f"probs.{label}": f"p_{label}" for label in "abc"}
    inputs = ["a.csv", {"path": "b.csv", "rename": {"gold": "y", "first": "p_a"}}]
    inputs.append({"path": saved(RECORDS[60:], "jsonl"), "rename": nested})
    assert values(inputs, truth="y", score="p_{class}") == pytest.approx(WANTED)
    for rename, message in (({"z": "y"}, "`rename` finds no column 'z'"), ({"p_a": "y"}, "2 columns named 'y'")):
        with pytest.raises(rf.DataError, match=message):
            values({"path": "a.csv", "rename": rename}, truth="y", score="p_{class}")


def test_a_join_by_position():
    FLAT.drop("y").write_parquet("p.parquet")
    FLAT.select("y").write_csv("y.csv")
    keys = {"truth": "y", "score": "p_{class}", "join": {"inputs": "y.csv", "by_position": True}}
    assert values("p.parquet", **keys) == pytest.approx(WANTED)
    FLAT.select("y")[1:].write_csv("y.csv")
    with pytest.raises(rf.DataError, match="89 rows stand against 90"):
        values("p.parquet", **keys)
    with pytest.raises(rf.SpecError, match="either `on` or `by_position"):
        values("p.parquet", **keys | {"join": {"inputs": "y.csv"}})


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_statistical_programs(suffix):
    rows = binary(0).select(pl.col("y", "g") + 1.0, s=pl.when(pl.row_index() > 0).then(pl.col("s") * 8 + 0.5))
    labels = {"variable_value_labels": {"y": {1: "well", 2: "ill"}, "s": {1: "lowest"}}}
    table = pd.DataFrame(rows.to_dict(as_series=False))
    if suffix == "sav":
        pyreadstat.write_sav(table.fillna(99), "r.sav", missing_ranges={"s": [99]}, **labels)
    elif suffix == "dta":
        pyreadstat.write_dta(table, "r.dta", **labels)
    else:
        pyreadstat.write_xport(table, "r.xpt")
    keys = {"truth": "y", "score": "s", "by": "g", "missing": "drop", "metrics": "auc"}
    found = rf.apply({"version": 1, "inputs": f"r.{suffix}", "positive": 2 if suffix == "xpt" else "ill"} | keys)
    wanted = rf.metrics(rows.cast({"g": pl.Int64}), positive=2, **keys)
    assert_frame_equal(found["metrics"].drop("positive"), wanted.drop("positive"))
    Path(f"r.{suffix}").write_bytes(Path(f"r.{suffix}").read_bytes()[:300])
    with pytest.raises(rf.DataError, match=f"r.{suffix}: cannot be read"):
        rf.apply({"version": 1, "inputs": f"r.{suffix}"} | keys)


def test_a_label_may_follow_its_score_and_hold_a_dot():
    chances = [0.75, 0.25, 0.5, 0.625]
    probs = [[{"score": p, "label": "a.x"}, {"score": 1 - p, "label": "b.x"}] for p in chances]
    rows = pl.DataFrame({"y": ["a.x", "b.x"] * 2, "probs": probs})
    assert rf.auc(rows, "y", "probs.a.x", positive="a.x")["value"].item() == 0.75
    assert rf.auc(rows, "y", "probs.{class}")["value"].to_list() == [0.75] * 3


def test_a_join_by_position_does_not_match_other_splits():
    for split, labels in (("val", [0, 0, 1, 1]), ("test", [1, 1, 0, 0])):
        pl.DataFrame({"p": labels}).write_csv(f"p_{split}.csv")
        pl.DataFrame({"y": labels}).write_csv(f"y_{split}.csv")
    keys = {"truth": "y", "prediction": "p", "by": "split", "metrics": "accuracy"}
    keys |= {"version": 1, "join": {"inputs": "y_{split}.csv", "by_position": True, "take": "y"}}
    listed = [{"path": f"p_{split}.csv", "set": {"split": split}} for split in ("val", "test")]
    with pytest.raises(rf.DataError, match="would match the split 'test' with the inputs' 'val'"):
        rf.apply(keys | {"inputs": listed})
    assert rf.apply(keys | {"inputs": listed[::-1]})["metrics"]["value"].to_list() == [1, 1]
    Path("y_val.csv").rename("y_01.csv")
    Path("y_test.csv").unlink()
    assert rf.apply(keys | {"inputs": [{"path": "p_val.csv", "set": {"split": 1}}]})["metrics"]["value"].item() == 1


def test_a_vector_of_spark_may_be_absent_from_the_first_record():
    vectors = [{"y": y, "p": {"type": 1, "values": [1 - p, p]}} for y, p in ((0, 0.2), (1, 0.9), (1, 0.3))]
    Path("r.jsonl").write_text("\n".join(map(json.dumps, [{"y": 1}, *vectors])))
    spec = {"version": 1, "inputs": "r.jsonl", "truth": "y", "score": "p", "missing": "drop", "metrics": "accuracy"}
    assert rf.apply(spec)["metrics"].select("value", "n").row(0) == (pytest.approx(2 / 3), 3)
