"""Where rows come from: streams, folders, and files whose columns have types."""

import datetime as dt
import json
import os
import threading
import uuid
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from oracle import FOUR, binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")


def apply(inputs, data=None, **keys):
    spec = {"version": 1, "inputs": inputs, "truth": "y", "score": "s", "metrics": "auc"} | keys
    return rf.apply({key: value for key, value in spec.items() if value is not None}, data)["metrics"]


def saved(frame, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".xlsx"):
        with xlsxwriter.Workbook(name, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([frame.columns, *frame.rows()]):
                sheet.write_row(i, 0, row)
    else:
        writers = {".csv": frame.write_csv, ".parquet": frame.write_parquet, ".jsonl": frame.write_ndjson}
        writers.get(Path(name).suffix, frame.write_ipc)(name)
    return name


@pytest.mark.parametrize("flags", [[], ["--memory", "1MB"]])
@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_stream_is_read_once_for_all_specs(command, name, flags):
    content = Path(saved(binary(0, 5000, 10**6), name)).read_bytes()
    os.mkfifo(pipe := Path(f"pipe-{name}"))
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    Path("s.yaml").write_text("{version: 1, inputs: x, truth: y, score: s, manifest: m.json}")
    assert command("apply", "s.yaml", "s.yaml", "--input", pipe, *flags).stdout.count("5,000") == 2
    assert command("status", "s.yaml", "--input", "-", input=content).exit_code == (0 if name == "p.csv" else 2)


@pytest.mark.parametrize(
    ("mark", "name"), [("_delta_log/0.json", "a Delta"), ("metadata/v1.metadata.json", "an Iceberg")]
)
def test_a_table_with_a_log_is_refused(mark, name):
    for part in ("old", "new"):
        saved(FOUR, f"t/g=1/{part}.parquet")
    Path("t", mark).parent.mkdir()
    Path("t", mark).write_text("{}")
    for path in ("t/*", "t/g=1", "t/**/*.parquet", "t/g=1/n*.parquet"):
        with pytest.raises(rf.DataError, match=f"t is {name} table"):
            apply(path)
    assert apply("t/g=1/new.parquet")["n"].item() == 4


def test_patterns_and_folders_agree(command):
    for name in ("g=a%20b/p", "g=__HIVE_DEFAULT_PARTITION__/p", "g=a%20b/_old", "g=a%20b/~$p", "g=a%20b/.p"):
        saved(FOUR, f"t/{name}.parquet")
    saved(FOUR, "elsewhere/p.parquet")
    Path("t/g=linked").symlink_to(Path("elsewhere").absolute())
    Path("t/g=a%20b/p.parquet~").write_text("an editor's copy")
    for path in ("t", "t/*", "t/*/*", "t/**/*.parquet", "t/g={g}/*.parquet"):
        assert apply(path, by="g").select("g", "n").rows() == [("a b", 4), ("linked", 4), (None, 4)], path
    assert apply("t/*/_*.parquet")["n"].item() == 4
    Path("s.yaml").write_text("{version: 1, inputs: t/*/*.parquet, truth: y, score: s, by: g}")
    assert "is hidden: t/g=a%20b/_old.parquet" in command("apply", "s.yaml").output


MOMENT = dt.datetime(2024, 1, 5, 10, 30)
SAME_VALUES = {
    "2024-01-05": [dt.date(2024, 1, 5), dt.datetime(2024, 1, 5), "2024-01-05T00:00:00.000"],
    "2024-01-05 10:30": [MOMENT, pl.lit(MOMENT, pl.Datetime("ns")), pl.lit(MOMENT, pl.Datetime("ms"))],
    "10:30": [dt.time(10, 30), "10:30:00"],
    "0.5": [0.5, pl.lit(Decimal("0.50")), "0.500"],
    "0.1": [0.1, pl.lit(0.1, pl.Float32)],
    "1e-10": [1e-10, "1E-10", "0.0000000001"],
    "7": [7, 7.0, "7"],
    "true": [True, "TRUE"],
}


@pytest.mark.parametrize("text", SAME_VALUES)
def test_a_value_is_the_same_in_every_format(text):
    values = [value if isinstance(value, pl.Expr) else pl.lit(value) for value in SAME_VALUES[text]]
    names = [
        saved(FOUR.with_columns(g=value), f"{i}.{suffix}")
        for i, value in enumerate(values)
        for suffix in (("csv", "parquet", "arrow", "jsonl", "xlsx") if i == 0 else ("csv", "parquet"))
    ]
    assert apply(names, by="g")["n"].to_list() == [4 * len(names)]
    assert apply(["0.xlsx", f"{len(values) - 1}.csv"], by="g")["n"].to_list() == [8]
    assert {name: apply(name, where={"g": text})["n"].item() for name in names} == dict.fromkeys(names, 4)


def test_one_instant_in_two_zones_is_one_group():
    instant = pl.lit(MOMENT).dt.replace_time_zone("UTC")
    names = [saved(FOUR.with_columns(g=instant.dt.convert_time_zone(z)), f"{z}.parquet") for z in ("UTC", "CET")]
    assert apply(names, by="g")["n"].to_list() == [8]


def test_no_digits_are_lost():
    groups = [1e-12, 1e-10, 0.1, 0.100000000001]
    saved(pl.concat(FOUR.with_columns(g=g) for g in groups), "p.xlsx")
    assert apply("p.xlsx", by="g")["g"].cast(pl.Float64).to_list() == groups
    saved(pl.concat(FOUR.with_columns(g=pl.lit(g)) for g in ("01", "1", "1.10", "1.1")), "p.xlsx")
    assert apply("p.xlsx", by="g").height == 4
    long = saved(FOUR.with_columns(pl.col("s") + 2**60), "long.parquet")
    with pytest.raises(rf.DataError, match="too long for the floats"):
        apply([long, saved(FOUR.cast({"s": pl.Float64}), "floats.parquet")])


def test_merged_cells_hold_their_value_in_every_row():
    frame = pd.DataFrame(pl.concat([FOUR, FOUR]).to_dict(as_series=False))
    frame.index = pd.MultiIndex.from_product([["north", "south"], range(4)], names=["site", "i"])
    with pd.ExcelWriter("p.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"note": ["x"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="a & b", startrow=2, startcol=27)
    assert apply("p.xlsx", by="site").select("site", "n").rows() == [("north", 4), ("south", 4)]


def test_the_periods_and_intervals_of_pandas():
    frame = pd.DataFrame(pl.concat([FOUR] * 3).to_dict(as_series=False))
    frame["month"] = pd.period_range("2023-12", periods=3, freq="M").repeat(4)
    frame["band"] = pd.IntervalIndex.from_breaks([-1, 0.25, 0.5, 10]).repeat(4)
    frame.to_parquet("p.parquet")
    wanted = {"month": ["2023-12", "2024-01", "2024-02"], "band": ["(-1.0, 0.25]", "(0.25, 0.5]", "(0.5, 10.0]"]}
    for name, texts in wanted.items():
        for data in (frame, frame.astype({name: "category"}), pl.read_parquet("p.parquet")):
            assert rf.auc(data, "y", "s", by=name)[name].to_list() == texts
            assert apply("-", data, by=name)[name].to_list() == texts
        assert apply("p.parquet", by=name)[name].to_list() == texts
        assert apply("p.parquet", where={name: texts[1]})["n"].item() == 4


def test_a_column_that_is_not_used_cannot_matter():
    frame = pd.DataFrame(FOUR.to_dict(as_series=False))
    frame["zip"], frame["lists"] = [10001, "SW1"] * 2, [[1], {"a": 2}, 3j, None]
    frame["sparse"] = pd.arrays.SparseArray([0, 0, 1, 1])
    frame = pd.concat([frame, pd.DataFrame([[1, 2]] * 4, columns=["x", "x"])], axis=1)
    for table in (rf.auc(frame, "y", "s"), rf.auc(frame, pl.col("y") == 1, ["s"]), apply("-", frame)):
        assert table["value"].item() == 0.75
    assert rf.auc(frame, "y", "s", by=["zip", "sparse"])["zip"].to_list() == ["10001", "10001", "SW1", "SW1"]
    for name, message in (("x", "2 columns named 'x'"), ("zipp", "did you mean 'zip'"), ("lists", "plain values")):
        with pytest.raises(rf.DataError, match=message):
            rf.auc(frame, "y", "s", by=name)
    Path("p.jsonl").write_text("".join(f'{{"y": {y}, "s": {s}, "x": [1], "x": 2}}\n' for y, s in FOUR.rows()))
    assert apply("p.jsonl")["value"].item() == 0.75
    Path("p.csv").write_text("y,p_a,p_b,p_value\na,.9,.1,<0.01\nb,.2,.8,0.3\n")
    assert apply("p.csv", score="p_{class}", classes=["a", "b"])["value"].to_list() == [1, 1, 1]


def test_parquet_with_an_interval_column():
    """DuckDB wrote it, from: select i % 2 y, i / 7 s, interval 1 day * i::int d, uuid() u from range(4) t(i)."""
    path = str(Path(__file__).parent / "intervals.parquet")
    assert apply(path)["value"].item() == 0.75
    outputs = [{"show": "metrics", "path": f"m.{suffix}"} for suffix in ("csv", "json", "xlsx", "md")]
    first = str(uuid.UUID(bytes=apply(path, by="u", outputs=outputs)["u"][0]))
    assert all(first in Path(f"m.{suffix}").read_text() for suffix in ("csv", "json", "md"))
    assert apply(path, where={"u": first})["n"].item() == 1


def test_pandas_without_pyarrow(python):
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd, rocframe as rf
frame = pd.DataFrame({"y": ["a", "b", "a", "b", None], "s": pd.array([1, 2, 3, 4, 5], "Int64")})
frame["g"] = pd.Categorical(["x"] * 5)
print(rf.auc(frame, "y", "s", positive="b", by="g", missing="drop").select("g", "value", "n").row(0))
"""
    assert python("-c", script).stdout == b"('x', 0.75, 4.0)\n"


ARFF = """% Predictions
@RELATION 'task 1'
@ATTRIBUTE row_id NUMERIC
@attribute 'confidence.no, never' numeric
@attribute confidence.yes numeric
@attribute prediction {'no, never', yes}
@attribute correct {'no, never', yes}

@data
0, 0.9, 0.1, 'no, never', "no, never"
% a remark
1,0.4,0.6,yes,yes
{0 2, 1 0.3, 2 0.7, 3 yes}
3,0.2,0.8,yes,yes % another
4,0.2,0.8,yes,?
"""


def test_ordinary_files_are_read():
    FOUR.write_ipc_stream("stream.arrow")
    late = [{"y": 0}] * 1200 + FOUR.to_dicts()
    Path("late.jsonl").write_text("\n".join(map(json.dumps, late)))
    Path("columns.json").write_text(json.dumps(FOUR.with_columns(data=pl.lit("test")).to_dict(as_series=False)))
    for name in ("stream.arrow", "late.jsonl", "columns.json"):
        assert apply(name, missing="drop").select("value", "n").row(0) == (0.75, 4), name
    Path("p.arff").write_text(ARFF)
    table = apply("p.arff", truth="correct", score="confidence.{class}", missing="drop")
    assert table.select("positive", "value", "n").row(0) == ("no, never", 0.75, 4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.parquet", "y,s\n0,1\n", "is not a Parquet file"),
        ("p.arrow", "y,s\n0,1\n", "is not an Arrow"),
        ("p.xlsx", "y,s\n0,1\n", "cannot be read as a workbook"),
        ("p.csv.gz", "y,s\n0,1\n", "Not a gzipped file"),
        ("p.json", "[{'y': 0}]", "not valid JSON"),
        ("p.jsonl", '{"y": 0, "s": 1\n{"y": 0}', "p.jsonl:1: not valid JSON"),
        ("p.csv", 'y,s\n0,"1\n1,2\n', "p.csv:2: a quote is unmatched"),
        ("p.arff", "@relation r\n@attribute y real\n@attribute s real\n@data\n1\n", "p.arff:5: 1 value where"),
    ],
)
def test_only_a_truncated_file_is_called_so(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(rf.DataError, match=message) as caught:
        apply(name)
    assert "truncated" not in str(caught.value)


@pytest.mark.parametrize("labels", [(0, 1), ("cat", "dog")])
@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.xlsx", None])
def test_a_pattern_leaves_the_predicted_label(labels, name):
    frame = pl.DataFrame(
        {".pred_class": labels, f".pred_{labels[0]}": [0.8, 0.3], f".pred_{labels[1]}": [0.2, 0.7], "y": labels}
    )
    keys = {"score": ".pred_{class}", "metrics": "accuracy"}
    table = apply(saved(frame, name), **keys) if name else rf.metrics(frame, "y", **keys)
    assert table["value"].item() == 1


def test_a_fault_in_a_row_is_placed_after_where():
    saved(FOUR.with_columns(k=1), "a.parquet")
    saved(pl.DataFrame({"y": [None, 0, None], "s": [1, 2, 3], "k": [2, 1, 1]}), "b.parquet")
    with pytest.raises(rf.DataError, match=r"^b.parquet: row 3: column 'y' has a missing value in 1 row;"):
        apply("?.parquet", where={"k": 1})


def test_ordinary_folders_are_not_tables_with_a_log():
    for name in ("snapshot/snapshot-2024.png", "metadata/model.metadata.json", "_versions/app.manifest"):
        Path(name).parent.mkdir()
        Path(name).touch()
    saved(FOUR, "runs/p.csv")
    assert apply("runs")["n"].item() == 4


def test_a_link_within_a_folder_adds_no_rows():
    saved(FOUR, "runs/v1/p.csv")
    saved(FOUR, "beside.csv")
    for link, target in {"latest": "v1", "v1/up": "..", "top": ".."}.items():
        Path("runs", link).symlink_to(target)
    assert apply("runs")["n"].item() == 4


@pytest.mark.parametrize("path", ["runs/{model}/p.csv", "runs/{model}", "runs"])
def test_a_hidden_folder_is_warned_of(command, path):
    for name in ("_a/p.csv", "b/p.csv", "_temporary/p.csv"):
        saved(FOUR, f"runs/{name}")
    Path("s.yaml").write_text(f"{{version: 1, inputs: '{path}', truth: y, score: s}}")
    assert "is hidden: runs/_a/p.csv." in command("apply", "s.yaml").output


def test_a_cell_that_is_merged_across_and_down():
    with xlsxwriter.Workbook("p.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([("region", "site", "y", "s"), *(("b", "c", *values) for values in FOUR.rows())]):
            sheet.write_row(row, 0, values)
        sheet.merge_range("A2:B3", "a")
    assert apply("p.xlsx", by=["region", "site"]).select("region", "site", "n").rows() == [("a", "a", 2), ("b", "c", 2)]


def test_arff_rows_may_be_parted_by_spaces():
    head = "@relation r\n@attribute y {0,1}\n@attribute site string\n@attribute s numeric\n@data\n"
    Path("p.arff").write_text(head + "".join(f"{y} 'New York'  {s}\n" for y, s in FOUR.rows()))
    assert apply("p.arff", by="site").select("site", "value").row(0) == ("New York", 0.75)
