"""One small table, saved in many ways: each gives the clean result, or a message that names the cause."""

import gzip
import json
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rocframe as rf
from rocframe._inputs import delimited
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.inputs import Files
from rocframe._inputs.part import Layout

CLEAN = "y,s,note\n0,0.1,a\n1,0.25,b\n0,0.3,c\n1,0.4,d\n"
ROWS = pl.read_csv(CLEAN.encode())
SEMICOLONS = CLEAN.replace(",", ";")


def evaluate(content, name="p.csv", spec=None, **entry):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    base = {"version": 1, "inputs": [{"path": name, **entry}], "truth": "y", "score": "s", "metrics": ["auc"]}
    return rf.apply({key: value for key, value in (base | (spec or {})).items() if value is not None})["metrics"]


@pytest.fixture(params=["whole", "in chunks"], autouse=True)
def reader(request, monkeypatch, here):
    if request.param == "in chunks":
        monkeypatch.setattr(delimited, "PREVIEW_ROWS", 1)
        monkeypatch.setattr(delimited, "_CHUNK", 12)


SAME = {
    "clean": CLEAN,
    "a start like zlib's": "x^2," + CLEAN.strip().replace("\n", "\n4,"),
    "no last newline": CLEAN.strip(),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": 'y,s\n0,"0,1"\n1,"0,25"\n0,"0,3"\n1,"0,4"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "whitespace": CLEAN.replace(",", " \t  ").replace("\n", "\n "),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("0.3,", ' "0.3" ,'),
    "title": 'Scores of y and s, "final\n\n' + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("b\n", "b\n\n,,\n") + "\n\n",
    "blank rows, crlf": CLEAN.replace("b\n", "b\n\n,,\n").replace("\n", "\r\n"),
    "header case": CLEAN.replace("y,s", "Y,S"),
    "pandas index": ROWS.to_pandas().to_csv(),
    "r row names": '"y","s"\n"1",0,0.1\n"2",1,0.25\n"3",0,0.3\n"4",1,0.4\n',
    "r table": "y s\n1 0 0.1\n2 1 0.25\n3 0 0.3\n4 1 0.4\n",
    "trailing separators": "y,s\n0,0.1,\n1,0.25,\n0,0.3,\n1,0.4,\n",
    "quoted text": CLEAN.replace(",b", ',"b, ""x"""'),
    "line break in text": CLEAN.replace(",b", ',"b\n1,0.01,z"'),
    "inch marks": CLEAN.replace(",b", ',5" disk').replace(",c", ',3"'),
    "float labels": CLEAN.replace("\n1,", "\n1.0,", 1).replace("\n0,", "\n0.0,"),
    "booleans": CLEAN.replace("\n1,", "\nTRUE,", 1).replace("\n1,", "\nTrue,").replace("\n0,", "\nfalse,"),
    "exponents and minus": CLEAN.replace("0.1", "−1E-3"),
    "r's unnamed columns": '"","s","y",""\n"1",0.1,0,5\n"2",0.25,1,6\n"3",0.3,0,7\n"4",0.4,1,8\n',
    "line break in the header": CLEAN.replace("note", '"a\nnote"'),
    "backslashes before quotes": CLEAN.replace(",b", r',"b \"x\", y"').replace(",c", r',"5\""'),
    "a backslash that ends quoted text": CLEAN.replace(",b", r',"C:\b\"'),
    "a very long cell": CLEAN.replace(",b", ',"' + "b" * 200_000 + '"'),
    "paragraphs": CLEAN.replace(",b", ',"b, x, y\nand, so, on\n\nz, z, z"'),
    "other duplicates": CLEAN.replace("\n", ",x\n").replace("note", "x"),
}


@pytest.mark.parametrize("form", SAME)
def test_same_as_clean(form):
    assert evaluate(SAME[form]).select("value", "n").row(0) == (0.75, 4)


REFUSED = {
    "extra field": (CLEAN.replace("0.3", "0,3"), r"p.csv:4: 4 fields .*`separator`"),
    "extra field, last one empty": (CLEAN.replace("0.3,c", "0,3,"), "p.csv:4: 4 fields"),
    "a long row and a short one": (CLEAN.replace("0.3,c", "0,3,c").replace(",d", ""), "p.csv:4: 4 fields"),
    "decimal commas throughout": ("id,y,s\n1,0,0,1\n2,1,0,25\n", "p.csv:2: 4 fields"),
    "truncated": (CLEAN[:-5], "p.csv:5: .*truncated"),
    "open quote": (CLEAN.replace(",b", ',"b'), "p.csv:3: a quote is unmatched"),
    "text in a score": (
        "Title\n" + CLEAN.replace("0.3", "high"),
        "p.csv:5: 'high' in column 's' is not a number",
    ),
    "repeated header": (CLEAN + CLEAN, "p.csv:6: 's' in column 's'.*header is repeated"),
    "mixed marks": (SEMICOLONS.replace("0.3", "0,3"), "p.csv:4: .*`decimal`"),
    "thousands by points": ("y;s\n1;700\n0;1.200\n1;2.513\n", "p.csv:3: '1.200' .* beside 700; set `decimal"),
    "a short row": (CLEAN.replace(",b", ""), "p.csv:3: 2 fields where there are 3 columns; a field is missing$"),
    "quotes that swallow rows": (CLEAN.replace(",a", ',"a').replace(",d", ',d"'), "p.csv:2: .*line 5.*`quote: none`"),
    "two rows of a tsv joined": (CLEAN.replace(",", "\t").replace("a", '"a').replace("b", 'b"'), "p.csv:2: .*`quote"),
    "a missing label": ("y,s\n1,0.9\n0,0.1\n,7.5\n", "p.csv:4: column 'y' has a missing value in 1 row; "),
    "no header": ("0,0.1\n1,0.2\n", "`columns`"),
    "thousands": ("y;s\n0;1,234\n1;987\n", "1,234 could mark decimals or thousands; set `decimal"),
    "long integers": ("y,s\n0,9007199254740992\n1,9007199254740993\n", "p.csv:3: .*more digits"),
    "duplicate column": (CLEAN.replace("note", "s"), "p.csv:1: there are 2 columns named 's'"),
    "misspelt column": (CLEAN.replace(",s,", ",ss,"), "p.csv:1: no column 's'; did you mean 'ss'"),
    "no rows": ("y,s\n\n", "p.csv: there are no rows"),
    "empty": ("", "p.csv: the file is empty"),
    "latin-1": (CLEAN.replace("b", "é").encode("latin-1"), "p.csv: is not UTF-8 text; set `encoding`"),
    "late latin-1": ((CLEAN + "0,0.1,a\n" * 9000 + "1,0.5,é\n").encode("latin-1"), "set `encoding`"),
    "utf-16": (CLEAN.encode("utf-16"), "set `encoding`"),
    "utf-16 with no mark": (CLEAN.encode("utf-16-le"), "set `encoding`"),
    "binary": (b"PK\x03\x04\x00\x00" * 9, "binary"),
    "letter case": ("y,s\nill,1\nIll,2\n", "differ only in spelling"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refused(form):
    content, message = REFUSED[form]
    with pytest.raises(rf.DataError, match=message):
        evaluate(content)


def test_explicit_keys():
    assert evaluate(CLEAN.encode("utf-16"), encoding="utf-16")["value"].item() == 0.75
    assert evaluate("y:s\n0:1,234\n1:987\n", separator=":", decimal=",")["value"].item() == 1
    assert evaluate("y,s\n1,9\n" + CLEAN, skip_rows=2)["n"].item() == 4
    assert evaluate("y;s\n0;1.200\n1;987\n", decimal=",")["value"].item() == 0
    assert evaluate("y;s\n0;1.200\n1;987\n", decimal=".")["value"].item() == 1
    assert evaluate(CLEAN.replace(",a", ',"a').replace(",d", ',d"'), quote="none")["n"].item() == 4
    assert evaluate(CLEAN.replace(",a", ',"a').replace(",c", ',c"'), quote='"')["n"].item() == 2
    assert evaluate(CLEAN.replace(",a", ",'a,b'"), quote="'")["n"].item() == 4
    assert evaluate("a 0 .1\nb 1 .2\n", columns=["id", "y", "s"])["n"].item() == 2
    assert evaluate(CLEAN.replace("y,s", "u,v"), columns=["y", "s", "z"], skip_rows=1)["n"].item() == 4
    gaps = evaluate(CLEAN + "1,-999.0,e\nunknown,1,f\n", spec={"missing": "drop"}, missing_values=[-999, "unknown"])
    assert gaps.select("value", "n").row(0) == (0.75, 4)
    with pytest.raises(rf.SpecError, match="`sheet` does not apply"):
        evaluate(CLEAN, sheet="a")


@pytest.mark.parametrize("spelling", ["", "NA", "N/A", "#N/A", "NaN", "null", "None", "?", ".", " "])
def test_missing_scores(spelling):
    content = CLEAN + f"1,{spelling},e\n"
    assert evaluate(content, spec={"missing": "drop"}).select("value", "n").row(0) == (0.75, 4)
    with pytest.raises(rf.DataError, match="missing value"):
        evaluate(content)


def test_labels_and_groups_keep_their_spelling():
    groups = ["1.10", "1.1", "01", "1", "no", "NA", "fold10", "fold2"]
    table = evaluate("y,s,g\n" + "".join(f"{y},{y},{g}\n" for g in groups for y in (0, 1)), spec={"by": "g"})
    assert table["g"].to_list() == ["01", "1", "1.1", "1.10", "NA", "fold2", "fold10", "no"]
    labels = evaluate("y,s\n01,01\n1,1\nNA,NA\nno,no\n", spec={"score": None, "prediction": "s", "metrics": "recall"})
    assert labels["positive"].to_list() == ["01", "1", "NA", "no", None]
    assert evaluate("y,s\nNA,1\nEU,0\n", spec={"positive": "NA"})["value"].item() == 1
    assert evaluate("y,s\nill,1\nwell,0\nNA,2\n", spec={"positive": "ill", "missing": "drop"})["n"].item() == 2
    assert evaluate("y,s\n\u00e9,1\ne\u0301,2\nx,0\n", spec={"positive": "\u00e9"})["n"].item() == 3
    assert evaluate("y,s,g\n0,0,1\n1,1,1.0\n", spec={"by": "g"})["g"].to_list() == ["1"]


def test_typed_labels_meet_the_specs_text():
    content = "y,p_0.0,p_1.0\n0.0,0.9,0.1\n1.0,0.2,0.8\n"
    assert evaluate(content, spec={"score": "p_{class}"})["value"].to_list() == [1, 1, 1]
    assert evaluate("y,s\nTRUE,1\nFALSE,0\n", spec={"positive": "False"})["value"].item() == 0


def test_other_formats():
    records = [{"y": y, "s": s} for y, s in [(0, 0), (1, 0.5), (0, 1), (1, 1.5)]]
    ROWS.write_parquet("p.parquet")
    ROWS.write_ipc("p.arrow")
    saved = {
        "p.parquet": None,
        "p.arrow": None,
        "p.csv.gz": gzip.compress(CLEAN.encode()),
        "r[1].csv": CLEAN,
        "p.json": json.dumps(records),
        "columns.json": ROWS.to_pandas().to_json(),
        "split.json": ROWS.to_pandas().to_json(orient="split"),
        "lists.json": "\ufeff" + json.dumps(ROWS.to_dict(as_series=False)),
        "p.jsonl": "\r\n\r\n".join(map(json.dumps, records)),
    }
    Path("r1.csv").write_text("y,s\n0,1\n1,0\n")
    for name, content in saved.items():
        assert evaluate(content, name).select("value", "n").row(0) == (0.75, 4), name
    for name in ("p.parquet", "p.arrow", "p.csv.gz", "p.json", "p.jsonl"):
        with pytest.raises(rf.DataError, match=f"{name}.*truncated"):
            evaluate(Path(name).read_bytes()[:-12], name)
    with pytest.raises(rf.DataError, match=r"p.jsonl:2: 'x' in column 's'"):
        evaluate('{"y": 0, "s": 1}\n{"y": 1, "s": "x"}\n', "p.jsonl")


def workbook(sheets):
    with xlsxwriter.Workbook("p.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)


def test_workbooks(monkeypatch):
    close = [[], ["Results"], [], ["Y", "s"], [0, 0.5], [], [1, 0.5 + 1e-13]]
    workbook({"about": [["notes", "x"]], "scores": close})
    assert evaluate(None, "p.xlsx").select("value", "n").row(0) == (1, 2)
    workbook({"a": close, "b": [*close, *[[0, 0.1]] * 1500, [1, "high"]]})
    assert evaluate(None, "p.xlsx", sheet="a")["n"].item() == 2
    for entry, message in (
        ({}, "set `sheet`"),
        ({"sheet": "b"}, "row 1508: 'high'"),
        ({"sheet": "c"}, "no `sheet`"),
    ):
        with pytest.raises(rf.DataError, match=message):
            evaluate(None, "p.xlsx", **entry)
    with pytest.raises(rf.DataError, match="truncated"):
        evaluate(Path("p.xlsx").read_bytes()[:-99], "p.xlsx")
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(rf.DataError, match="`excel` extra"):
        evaluate(None, "p.xlsx")


def test_files_stack_by_name():
    Path("my runs").mkdir()
    ROWS[:2].select("s", pl.col("y") == 1).write_parquet("my runs/a.parquet")
    ROWS[2:].cast({"s": pl.Float32, "y": pl.Float64}).write_parquet("my runs/b.parquet")
    Path("my runs/c.csv").write_text("S;y\n9;1\n")
    assert evaluate(None, "my runs\\*").select("value", "n").row(0) == (5 / 6, 5)


def test_paths_become_columns():
    for site, fold in [("01", 10), ("01", 2), ("a b", 2)]:
        folder = Path(f"hive/site={site.replace(' ', '%20')}/fold={fold}")
        folder.mkdir(parents=True)
        ROWS.write_parquet(folder / "part-0.parquet")
        ROWS.clear().write_parquet(folder / "part-1.parquet")
        ROWS.with_columns(fold=fold).write_csv(f"{site}-fold{fold}.csv")
    Path("hive/_SUCCESS").touch()
    for path in ("hive", "hive/**/*-0.parquet", "{site}-fold{fold}.csv"):
        table = evaluate(None, path, {"by": ["site", "fold"]})
        assert table.select("site", "fold", "n").rows() == [("01", "2", 4), ("01", "10", 4), ("a b", "2", 4)]
    Path("x_y_z.csv").write_text(CLEAN)
    refused = {
        "*.tsv": "matches no file",
        "{a}_{b}.csv": "in two ways",
        "01-fold1{fold}.csv": "holds '10', but its `path`",
    }
    for path, message in refused.items():
        with pytest.raises(rf.DataError, match=message):
            evaluate(None, path, {"by": "fold"})
    with pytest.raises(rf.DataError, match="twice"):
        evaluate(None, spec={"inputs": ["01-*.csv", "01-fold2.csv"]})


def test_a_header_is_never_taken_for_a_row():
    text, spec = "y,p\ncat,cat\ndog,cat\ndog,dog\ncat,cat\n", {"score": None, "prediction": "p", "metrics": "accuracy"}
    for joined in (text + text, text + "\ufeff" + text, text + text.upper()):
        with pytest.raises(rf.DataError, match=r"p.csv:6: the header is repeated"):
            evaluate(joined, spec=spec)
    with pytest.raises(rf.DataError, match=r"p.csv:1: the header is repeated"):
        evaluate(text, spec=spec, columns=["y", "p"])


@pytest.mark.parametrize(("late", "outcome"), [("2,5", 1), ("2.5", 1), ("2.500", "beside"), ("2,500", "thousands")])
@pytest.mark.slow
def test_the_decimal_mark_is_judged_on_all_rows(late, outcome):
    rows = ["0;1"] * 1500 + [f"1;{late}"]
    for ordered in (rows, rows[::-1]):
        if outcome == 1:
            assert evaluate("y;s\n" + "\n".join(ordered))["value"].item() == 1
        else:
            with pytest.raises(rf.DataError, match=outcome):
                evaluate("y;s\n" + "\n".join(ordered))


def test_quoted_values_stay_apart():
    content = "y,s,g\n" + "".join(f'{y},{y},"5""{gap}, x"\n' for gap in ("", " ") for y in (0, 1))
    assert evaluate(content, spec={"by": "g"})["g"].to_list() == ['5" , x', '5", x']


def test_where():
    content = "y,s,split\n" + "".join(
        f"{y},{s},{split}\n" for y, s, split in [(0, 1, "test"), (1, 2, " test"), (7, 0, "train")]
    )
    assert evaluate(content, spec={"where": {"split": "test"}})["n"].item() == 2
    assert evaluate(content, spec={"where": {"y": ["0", "1.0"]}})["n"].item() == 2
    for where, message in (
        ({"split": ["test", "trian"]}, "did you mean 'train'"),
        ({"split": "train", "y": 1}, "no row meets"),
    ):
        with pytest.raises(rf.DataError, match=message):
            evaluate(content, spec={"where": where})


def test_dates():
    weekly = {"column": "day", "every": "1w"}
    iso = "y,s,day\n0,1,2026-03-02\n1,2,2026-03-08T23:59:59+01:00\n1,2,2026-03-09\n"
    assert evaluate(iso, spec={"by": [weekly]}).select(pl.col("day").cast(pl.String), "n").rows() == [
        ("2026-03-02", 2),
        ("2026-03-09", 1),
    ]
    local = "y,s,day\n0,1,02/03/2026\n1,2,04/03/2026\n"
    assert evaluate(local, spec={"by": [weekly | {"format": "%d/%m/%Y"}]})["n"].item() == 2
    zoned = {"column": "day", "every": "1mo", "format": "%Y-%m-%d %H:%M%z"}
    months = evaluate("y,s,day\n0,1,2020-02-01 00:30+0100\n1,2,2020-02-29 23:30-0500\n", spec={"by": [zoned]})
    assert months.select(pl.col("day").cast(pl.String), "n").rows() == [("2020-02-01", 2)]
    with pytest.raises(rf.DataError, match=r"02/03/2026.*set `format`"):
        evaluate(local, spec={"by": [weekly]})


def test_standard_input(command):
    Path("s.yaml").write_text("version: 1\ninputs: [absent.csv]\ntruth: y\nscore: s\n")
    assert "0.750" in command("apply", "s.yaml", "--input", "-", input=SEMICOLONS).stdout


FIELDS = st.sampled_from(
    [
        *["0", "1", "0.5", "", " 1", "1 ", "NA", "é", " ", "\t", "\r", "\f", "\xa0", "\ufeff", "\0", "#"],
        *["1e2", "+1", ".5", "1.", "inf", "nan", "0x1", "1_0", "0.5x", "1.200", "9007199254740993", "true"],
        *['"1"', '"a,b"', 'x"', '"', '""', '"5"" , x"', '"a\nb"', r'"a\"b"', ' "1"', '"1" ', '" "', '"0.5"'],
    ]
)
ROW = st.tuples(st.sampled_from("01"), FIELDS, FIELDS) | st.lists(FIELDS, min_size=2, max_size=4)


@settings(max_examples=400)
@example(",", None, 99, ["0,1,a\r1"])
@example(",", None, 99, ['"","",""', " , , "])
@example(",", None, 99, ['0,1,"5"" , x"', '1,1,"5"", x"'])
@example(" ", None, 99, ["0,5,"])
@example(" ", None, 99, ["0,,0.1\t0.5"])
@given(
    st.sampled_from(",; \t"),
    st.sampled_from([None, "none"]),
    st.integers(1, 60),
    st.lists(ROW.map(",".join), max_size=4),
)
@pytest.mark.slow
def test_both_parsers_agree(monkeypatch, separator, quote, chunk, lines):
    """On every value and line, or on the message, with the chunks cut anywhere."""
    Path("p.csv").write_bytes((CLEAN + "".join(f"{line}\n" for line in lines)).replace(",", separator).encode())
    found, outcomes = Files().find("p.csv", Path(), layout=Layout(separator, quote=quote))[0], []
    monkeypatch.setattr(delimited, "_CHUNK", chunk)
    for whole in (99, 1):
        monkeypatch.setattr(delimited, "PREVIEW_ROWS", whole)
        try:
            rows = pl.concat(found.open(NeededColumns(("s",), ("y", "note"))).batches())
            outcomes.append(str(rows.with_columns(pl.col(pl.String).replace("", None)).rows()))
        except rf.DataError as error:
            outcomes.append(error)
    if any(isinstance(outcome, str) for outcome in outcomes) or len(lines) == 1:
        assert str(outcomes[0]) == str(outcomes[1])


def test_regular_chunks_go_to_polars(monkeypatch):
    monkeypatch.setattr(delimited, "PREVIEW_ROWS", 1)
    monkeypatch.setattr(delimited._Table, "_by_python", None)
    for form in ("clean", "crlf", "padding", "quoted text", "r row names", "r table", "trailing separators", "title"):
        assert evaluate(SAME[form])["value"].item() == 0.75, form


def test_a_short_row_does_not_hide_a_long_one(monkeypatch):
    monkeypatch.setattr(delimited, "PREVIEW_ROWS", 1)
    with pytest.raises(rf.DataError, match=r"p.csv:42: 4 fields"):
        evaluate("y,s,id\n" + "0,0.1,a\n1,0.2,b\n" * 20 + "1,0,9,c\n0,0.3\n")


@pytest.mark.parametrize(("late", "outcome"), [("1.0", 0.75), (" 1", 0.75), ("01", "3 labels"), ("", "missing value")])
def test_a_label_that_first_comes_late(monkeypatch, late, outcome):
    monkeypatch.setattr(delimited, "PREVIEW_ROWS", 3)
    content = f"y,s\n0,1\n1,2\n0,3\n{late},4\n"
    if isinstance(outcome, str):
        with pytest.raises(rf.DataError, match=outcome):
            evaluate(content)
    else:
        assert evaluate(content)["value"].item() == outcome


def test_files_with_different_pairs_of_labels_stack():
    Path("a.csv").write_text("y,q\na,a\nb,c\n")
    Path("b.csv").write_text("y,q\nb,b\nc,c\n")
    spec = {"score": None, "prediction": "q", "metrics": ["accuracy"]}
    assert evaluate(None, "?.csv", spec)["value"][-1] == 0.75
    assert evaluate(None, "a.csv", spec)["value"][-1] == 0.5


LABELS = {"score": None, "prediction": "p", "metrics": "accuracy"}


def test_a_header_in_another_order_or_with_other_names():
    rows = "1,cat,cat\n2,dog,cat\n3,dog,dog\n4,cat,cat\n"
    for header in ("id,p,y", "p,id,y"):
        with pytest.raises(rf.DataError, match=r"p.csv:6: the header is repeated"):
            evaluate(f"id,y,p\n{rows}{header}\n{rows}", spec=LABELS)
    with pytest.raises(rf.DataError, match=r"p.csv:4: .*the header is repeated"):
        evaluate("y,s\n0,1\n1,2\ns,y\n1,0\n")
    with pytest.raises(rf.DataError, match=r"p.csv:1: .*`skip_rows: 1`"):
        evaluate("a,b\n0,1\n1,2\n", columns=["y", "s"])
    text, columns = f"id,actual,guess\n{rows}", ["id", "y", "p"]
    with pytest.raises(rf.DataError, match=r"p.csv:1: .*`skip_rows: 1`"):
        evaluate(text, spec=LABELS, columns=columns)
    assert [evaluate(text, spec=LABELS, columns=columns, skip_rows=n)["n"][0] for n in (0, 1)] == [5, 4]
    assert evaluate(rows, spec=LABELS, columns=columns)["value"].item() == 0.75


def test_labels_that_are_also_the_names_of_columns():
    assert evaluate("y,p\ny,p\np,y\ny,y\np,p\n", spec=LABELS)["value"].item() == 0.5
    with pytest.raises(rf.DataError, match="`classes`"):
        evaluate("y,p\ny,p\ny,y\n", spec=LABELS)
    assert evaluate(None, spec=LABELS | {"classes": ["y", "p"]})["value"].item() == 0.5


@pytest.mark.parametrize("score", ["-", "unknown", "true", "−1"])
def test_quotes_swallow_no_rows_whatever_their_scores(score):
    with pytest.raises(rf.DataError, match="`quote: none`"):
        evaluate(f'y\ts\tnote\n0\t1\t"a\n1\t{score}\tb"\n1\t2\tc\n', missing_values=["unknown"])


def test_quotes_swallow_no_rows_beside_a_pattern():
    with pytest.raises(rf.DataError, match="`quote: none`"):
        evaluate('y\tp_a\tp_b\tp_class\tnote\na\t1\t0\ta\t"x\nb\t0\t1\tb\ty"\n', spec={"score": "p_{class}"})


def test_a_name_that_starts_with_a_hash():
    assert evaluate("# cases,y,s\n2,0,0.1\n3,1,0.2\n", spec={"weight": "# cases"})["value"].item() == 1
    assert evaluate("# y,y,s\n1,0,0.1\n0,1,0.2\n")["value"].item() == 1
