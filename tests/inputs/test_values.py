"""A value means the same in every format: numbers and text that looks like them, gaps, and types that Polars lacks."""

import datetime as dt
import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from inputs.test_sources import apply, saved
from oracle import FOUR

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")


def written(name, text):
    Path(name).write_text(text)
    return name


def sheet(rows, name="p.xlsx"):
    with xlsxwriter.Workbook(name, {"default_date_format": "yyyy-mm-dd"}) as book:
        page = book.add_worksheet()
        for i, row in enumerate(rows):
            page.write_row(i, 0, row)
    return name


def in_groups(*groups):
    return pl.concat([FOUR] * len(groups)).with_columns(g=pl.Series([g for g in groups for _ in range(4)]))


def arff(rows):
    return written("p.arff", f"@relation r\n@attribute y {{0, 1}}\n@attribute s real\n@data\n{rows}")


def test_a_typed_number_has_no_decimal_mark_to_settle():
    keys = {"score": None, "prediction": "s", "metrics": "mae"}
    json = written("p.jsonl", '{"y": 0, "s": 1.125}\n{"y": 0, "s": 0.5}\n{"y": 0, "s": "1.000,375"}\n')
    for path in (json, sheet([["y", "s"], [0, 1.125], [0, 0.5], [0, "1.000,375"]])):
        assert apply([{"path": path, "decimal": ","}], **keys)["value"].item() == 334
    for path in (written("p.json", '[{"y": 0, "s": 1.200}, {"y": 1, "s": 900}]'), arff("0,1.200\n1,900\n")):
        assert apply(path)["value"].item() == 1
    with pytest.raises(rf.DataError, match="beside 900"):
        apply(sheet([["y", "s"], [0, "1.200"], [1, 900]]))


@pytest.mark.parametrize("decimal", [".", ",", None])
def test_a_missing_number_is_so_in_every_spelling(decimal):
    gaps = ["-999", "-999.0", "-999,00", "-9.99e2", "−999", f"-999{decimal or '.'}000"]
    rows = ["0;0.1", "1;0.2", *(f"1;{gap}" for gap in gaps), *(f"{gap};0.3" for gap in gaps[:-1])]
    text = "y;s\n" + "\n".join(rows)
    path = written("p.csv", text.replace(";0.", ";0,") if decimal == "," else text)
    table = apply([{"path": path, "missing_values": [-999], "decimal": decimal}], missing="drop")
    assert table.select("value", "n").row(0) == (1, 2)


def test_a_thousand_is_not_a_missing_one():
    entry = {"path": written("p.csv", "y;s\n0;2\n1;5.000\n1;5\n"), "missing_values": [5], "decimal": ","}
    assert apply([entry], missing="drop")["n"].item() == 2


@pytest.mark.parametrize("more", [0, 1500])
def test_thousands_are_judged_by_column_and_over_files(more):
    with pytest.raises(rf.DataError, match=r"'1.200' in column 'w' stands beside 900"):
        apply(written("p.csv", "y;s;w\n" + "0;0.5;900\n" * (more + 1) + "1;0.7;1.200\n"), weight="w")
    files = [written("a.csv", "y;s\n" + "1;1.200\n" * (more + 1)), written("b.csv", "y;s\n0;900\n")]
    for scale in ({}, {"memory": "1MB"}):
        spec = {"version": 1, "inputs": files, "truth": "y", "score": "s"}
        with pytest.raises(rf.DataError, match=r"a.csv:2: '1.200' .* beside 900 in b.csv"):
            rf.apply(spec, **scale)
    assert apply([files[0], written("b.csv", "y;s\n0;0.900\n")])["value"].item() == 1


@pytest.mark.parametrize("other", ["b.csv", "b.xlsx", "b.jsonl", "commas"])
def test_stacked_numbers_are_one_group_each(other):
    typed = saved(in_groups(1.0, 0.5, 1e-5, float("nan")), "a.parquet")
    rows = in_groups("1", "0.5", "1e-05", None)
    if other == "commas":
        other = written("b.csv", rows.write_csv(separator=";").replace(".", ","))
    else:
        saved(rows if other == "b.csv" else rows.cast({"g": pl.Float64}), other)
    assert apply([typed, other], by="g")["n"].to_list() == [8] * 4
    for value in ("1", "1.0", "0.5", "0.00001", None):
        assert apply([typed, other], where={"g": [value]})["n"].item() == 8


def test_json_tells_numbers_from_text():
    csv = saved(in_groups("1e-05"), "b.csv")
    for value, counts in (("0.00001", [8]), ('"0.00001"', [4, 4])):
        json = written("a.jsonl", "".join(f'{{"y": {y}, "s": {s}, "g": {value}}}\n' for y, s in FOUR.rows()))
        assert apply([json, csv], by="g")["n"].to_list() == counts


def test_a_cell_of_text_stays_as_it_is():
    for text in ("1.1", "1.10"):
        saved(in_groups(text), f"{text}.xlsx")
    assert apply("*.xlsx", by="g")["g"].to_list() == ["1.1", "1.10"]
    texts = ["1899-12-31 10:30:00", "2024-01-05T10:30", "70:30"]
    assert sorted(apply(saved(in_groups(*texts), "p.xlsx"), by="g")["g"]) == texts


@pytest.mark.parametrize(
    ("day", "form"),
    [
        (dt.date(2024, 1, 5), "%Y-%m-%d %H:%M:%S"),
        (dt.date(2024, 1, 5), "%Y-%m-%d"),
        (dt.date(2024, 1, 5), "%d/%m/%Y"),
        ("2024-01-05T10:30", "%Y-%m-%dT%H:%M"),
    ],
)
def test_a_date_format_in_a_workbook(day, form):
    table = apply(saved(in_groups(day), "p.xlsx"), by=[{"column": "g", "every": "1d", "format": form}])
    assert table["g"].to_list() == [dt.date(2024, 1, 5)]


@pytest.mark.parametrize("labels", [("01", "02"), ("0.5", "1.5"), ("0", "1")])
def test_a_pattern_leaves_the_predicted_label_among_numbers_as_text(labels):
    scores = {f".pred_{labels[0]}": [0.8, 0.3], f".pred_{labels[1]}": [0.2, 0.7]}
    frame = pl.DataFrame({".pred_class": [float(label) for label in labels], **scores, "y": labels})
    keys = {"score": ".pred_{class}", "metrics": "accuracy"}
    assert rf.metrics(frame, "y", **keys)["value"].item() == 1
    assert apply(saved(frame.rename({".pred_class": ".pred_top"}), "p.csv"), **keys)["value"].item() == 1


def test_decimals_that_a_float_would_merge(run):
    def scored(*digits):
        return FOUR.with_columns(s=pl.Series([Decimal(f"0.{d}") for d in digits], dtype=pl.Decimal(38, 25)))

    assert run(rf.auc, scored(*(str(i) * 25 for i in (1, 2, 3, 4))), "y", "s")["value"].item() == 0.75
    close = scored(*(f"1{i:024}" for i in range(4)))
    with pytest.raises(rf.DataError, match="too long for a float"):
        run(rf.auc, close, "y", "s")
    for others in ([], [saved(FOUR, "b.csv")]):
        with pytest.raises(rf.DataError, match="too long for a float"):
            apply([saved(close, "a.parquet"), *others])


def test_integers_of_both_signs_stack():
    large = saved(FOUR.with_columns(t="y", s=pl.Series([2**63 + i for i in range(4)], dtype=pl.UInt64)), "a.parquet")
    small = FOUR.with_columns(t="y", s=pl.Series(range(4)))
    assert apply([large, saved(small, "b.parquet")])["value"].item() == 10 / 16
    files = [large, saved(small.with_columns(-pl.col("s")), "b.parquet")]
    with pytest.raises(rf.DataError, match="too long for the floats"):
        apply(files)
    assert apply(files, score="t", by="s").height == 8


ODD = {
    "offset": {"x": pa.array([0] * 4, pa.timestamp("us", "+05:30"))},
    "list view": {"x": pa.array([[1]] * 4, pa.list_view(pa.int64()))},
    "repeated": {"x": pa.array([1] * 4), "X": pa.array([2] * 4)},
}


@pytest.mark.parametrize("name", ["p.parquet", "p.arrow", "p.arrows"])
@pytest.mark.parametrize("kind", ODD)
def test_columns_that_polars_cannot_hold(command, name, kind):
    columns = FOUR.to_dict(as_series=False) | ODD[kind]
    table = pa.table(list(columns.values()), names=[key.lower() for key in columns])
    if name == "p.parquet":
        pq.write_table(table, name)
    else:
        with (pa.ipc.new_file if name == "p.arrow" else pa.ipc.new_stream)(name, table.schema) as writer:
            writer.write_table(table, max_chunksize=3)
    assert apply(name).select("value", "n").row(0) == (0.75, 4)
    assert "truth: y" in command("init", name).stdout
    if kind == "offset":
        for result in (apply(name, by="x"), rf.auc(table, "y", "s", by="x")):
            assert result["x"].to_list() == ["1970-01-01 05:30:00+05:30"]
    if kind == "repeated":
        with pytest.raises(rf.DataError, match="2 columns named 'x'"):
            apply(name, by="x")


@pytest.mark.parametrize(
    ("values", "group"),
    [
        ([2**70 + 1] * 4, str(2**70 + 1)),
        (np.ones(4, ">i4"), 1),
        (pd.to_datetime(["2024-01-01 00:00+05:30"] * 4), "2024-01-01 00:00:00+05:30"),
        ([1j] * 4, "1j"),
    ],
)
def test_groups_of_pandas_that_polars_cannot_hold(values, group):
    frame = FOUR.to_pandas().assign(g=values, prediction=[[1], {}, 2, 3])
    frame = pd.concat([frame, frame["prediction"]], axis=1)
    for table in (rf.auc(frame, "y", "s", by="g"), apply("-", frame, by="g")):
        assert table.select("g", "value").rows() == [(group, 0.75)]


def test_where_takes_plain_values():
    with pytest.raises(rf.DataError, match=r"p.parquet: column 'g' is List.*plain values"):
        apply(saved(FOUR.with_columns(g=[1, 2]), "p.parquet"), where={"g": 1})


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.xlsx", "p.parquet"])
def test_a_name_is_never_a_pattern(command, name):
    frame = pl.DataFrame([column.alias(f"^{column.name}.*$") for column in pl.concat([FOUR] * 300)])
    table = apply([{"path": saved(frame, name), "missing_values": ["x"]}], truth="^y.*$", score="^s.*$")
    assert table["value"].item() == apply(name, truth="^y.*$", score="^s.*$")["value"].item() == 0.75
    assert "truth: ^y.*$" in command("init", name).stdout


def test_sparse_rows_of_arff():
    assert apply(arff("{1 0.1} % a remark\n{0 1, 1 0.2}\n{}\n")).select("value", "n").row(0) == (1, 3)
    for row in ("{0 1 1 0.2}", "{0:1, 1:0.2}", "{0 1, 0.2}", "{1 0.1, 1 0.2}", "{2 1}"):
        with pytest.raises(rf.DataError, match=r"p.arff:5: the row is malformed where there are 2 attributes$"):
            apply(arff(f"{row}\n"))
    with pytest.raises(rf.DataError, match="weight"):
        apply(arff("{0 1, 1 0.2}, {3}\n"))


def test_gzip_is_named_as_the_cause():
    for name, packed in (("p.parquet", "p.parquet.gz"), ("p.xlsx", "p.xlsx.gz"), ("p.csv", "q.csv")):
        Path(packed).write_bytes(gzip.compress(Path(saved(FOUR, name)).read_bytes()))
        with pytest.raises(rf.DataError, match="compressed with gzip"):
            apply(packed)
    assert apply(str(Path("p.parquet").rename("within.parquet.gz")))["n"].item() == 4
