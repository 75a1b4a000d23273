import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import yaml
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
ROWS = binary(0, 9000, 500).with_row_index("id").cast({"id": pl.Int64})
SCORES, LABELS = ROWS.select("id", "s"), ROWS.select("id", "y", "g").sample(fraction=1, shuffle=True, seed=0)


def spec(scores=SCORES, labels=LABELS, names=("p.parquet", "l.csv"), join=None, **keys):
    for frame, name in zip((scores, labels), names, strict=True):
        {"csv": frame.write_csv, "parquet": frame.write_parquet, "jsonl": frame.write_ndjson}[name.split(".")[1]](name)
    join = {"inputs": names[1], "on": "id"} | (join or {})
    return {"version": 1, "inputs": names[0], "join": join, "truth": "y", "score": "s", "metrics": "auc", **keys}


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize(
    ("key", "names"),
    [
        (pl.col("id"), ("p.parquet", "l.parquet")),
        (pl.col("id"), ("p.csv", "l.jsonl")),
        (pl.col("id").cast(pl.Float64), ("p.parquet", "l.csv")),
        (pl.col("id").cast(pl.Float64), ("p.csv", "l.parquet")),
        (pl.col("id").cast(pl.String).replace({"1000": "1e+03", "12": "１２"}), ("p.parquet", "l.csv")),
        (pl.format(" {}", "id"), ("p.parquet", "l.parquet")),
    ],
)
def test_keys_match_across_types(key, names, memory):
    table = rf.apply(spec(labels=LABELS.with_columns(id=key), names=names, by="g"), memory=memory)["metrics"]
    assert_frame_equal(table.drop("g"), rf.auc(ROWS, "y", "s", by="g").drop("g"))


def test_several_keys_dates_and_data():
    keys = {"id": pl.col("id") // 2, "day": pl.lit(date(2026, 1, 5)) + pl.duration(days=pl.col("id") % 2)}
    scores = SCORES.with_columns(**keys).cast({"day": pl.Datetime})
    written, wanted = spec(scores, LABELS.with_columns(**keys), join={"on": ["id", "day"]}), rf.auc(ROWS, "y", "s")
    assert rf.apply(written)["metrics"].equals(wanted)
    written["join"] = yaml.safe_load("{inputs: l.csv, on: [id, day]}")
    assert rf.apply(written | {"inputs": "unused"}, scores)["metrics"].equals(wanted)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_what_has_no_match_is_counted(command, memory):
    outputs = {"show": "report", "path": "r.md"}
    written = spec(SCORES[:8800], LABELS.filter(pl.col("id") >= 50), manifest="m.json", outputs=outputs)
    counts = "without a match: 50 of 8,800 in the inputs, and 200 of 8,950 in l.csv."
    with pytest.raises(rf.DataError, match=f"l.csv: .*'y'.*{counts}"):
        rf.apply(written, memory=memory)
    Path("s.yaml").write_text(json.dumps(written | {"missing": "drop"}))
    with pytest.warns(UserWarning, match=counts):
        value = rf.apply("s.yaml", memory=memory)["metrics"]["value"].item()
    assert value == pytest.approx(rf.auc(ROWS[50:8800], "y", "s")["value"].item())
    assert counts in Path("r.md").read_text()
    inputs = json.loads(Path("m.json").read_text())["inputs"]
    assert [(one["path"], one["rows"]) for one in inputs] == [("p.parquet", 8800), ("l.csv", 8950)]
    assert command("status", "s.yaml").exit_code == 0
    LABELS.write_csv("l.csv")
    assert "the input l.csv has changed" in command("status", "s.yaml").stdout


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pl.concat([LABELS, LABELS.filter(id=77)]), "id '77' is there twice"),
        (
            LABELS.with_columns(pl.col("id").cast(pl.String).str.zfill(3)),
            "'000' here and '0' in the inputs.*leading zeros",
        ),
        (LABELS.with_columns(pl.format("L{}", "id")), "no id matches.*it has 'L0', and the inputs '0'"),
        (LABELS.with_columns(pl.col("id") * 1e16), "floats too large"),
        (LABELS.with_columns(s=0.5), "the inputs have the columns s too.*`take`"),
        (LABELS.rename({"id": "key"}), "l.parquet: no column 'id'"),
        (LABELS.select("id"), "has none of the columns"),
    ],
)
def test_keys_that_cannot_be_trusted(labels, message, memory):
    with pytest.raises(rf.DataError, match=message):
        rf.apply(spec(labels=labels, names=("p.parquet", "l.parquet")), memory=memory)


def test_take_settles_a_column_on_both_sides():
    written = spec(SCORES.with_columns(y=None), LABELS.with_columns(s=0.5), join={"take": "y"})
    assert rf.apply(written)["metrics"].equals(rf.auc(ROWS, "y", "s"))


def test_a_bad_score_keeps_its_line_and_a_joined_file_is_never_replaced():
    scores = SCORES.with_columns(pl.when(pl.col("id") != 5).then("s"))
    with pytest.raises(rf.DataError, match=r"p.csv:7: .*'s'"):
        rf.apply(spec(scores, names=("p.csv", "l.csv")))
    with pytest.raises(rf.SpecError, match="would overwrite an input"):
        rf.apply(spec(outputs={"show": "metrics", "path": "l.csv"}))


def test_keys_that_only_look_alike_do_not_match():
    scores = pl.DataFrame({"id": ["1", "2", "1,000", "1.000", "NA"], "s": [0.9, 0.1, 0.2, 0.3, 0.4]})
    labels = pl.DataFrame({"id": ["1", "2", "NA"], "y": [1, 0, 1]})
    with pytest.warns(UserWarning, match="3 of 5 in the inputs, and 1 of 3"):
        assert rf.apply(spec(scores, labels, missing="drop"))["metrics"]["n"].item() == 2


def test_decimal_keys_lists_and_a_key_from_an_earlier_join():
    quarter = pl.col("id") / 4
    scores = ROWS.select(id=quarter.cast(pl.Decimal(10, 2)), y="y")
    labels = ROWS.select(id=quarter, s=pl.concat_list(1 - pl.col("s"), "s"), shop="g")
    pl.DataFrame({"shop": [0, 1, 2], "town": ["a", "a", "b"]}).write_csv("towns.csv")
    written = spec(scores, labels, ("p.parquet", "l.parquet"), by="town", positive=1)
    written["join"] = [written["join"], {"inputs": "towns.csv", "on": "shop"}]
    assert rf.apply(written)["metrics"]["value"].equals(rf.auc(ROWS, "y", "s", by=pl.col("g") == 2)["value"])
