import errno
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import fastexcel
import polars as pl
import pytest
from oracle import FOUR, binary
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._engine import ranking, trace
from rocframe._inputs.part import Part

HEAD = "version: 1\ninputs: [p.csv]\ntruth: y\nscore: [s, t]\n"
ROWS = binary(0, 300, 20).with_columns(pl.col("g").cast(pl.String), t=pl.col("t") / 4 + 0.1 * (pl.row_index() % 7))


@pytest.fixture(autouse=True)
def predictions(here):
    ROWS.write_csv("p.csv")


def saved(text):
    Path("s.yaml").write_text(text)
    return "s.yaml"


def files():
    return {str(path): path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def test_a_spec_gives_what_its_calls_give():
    text = HEAD + (
        "by: g\nweight: w\nmetrics: [auc, f1]\nci: bootstrap\nresamples: 30\nbaselines: zero_r\nthresholds: f1\n"
        "compare: {method: bootstrap}\noutputs:\n- {show: roc, path: o/r.parquet, by: [], points: critical}\n"
        "- {show: metrics, path: o/m.json}\n- {show: metrics, path: o/m.csv, metrics: auc, baselines: []}\n"
    )
    tables, keywords = rf.apply(saved(text)), {"truth": "y", "score": ["s", "t"], "weight": "w"}
    wanted = {
        "metrics": rf.metrics(
            ROWS, **keywords, by="g", metrics=["auc", "f1"], ci="bootstrap", resamples=30, baselines="zero_r"
        ),
        "thresholds": rf.thresholds(ROWS, **keywords, by="g", rules="f1"),
        "compare": rf.compare(ROWS, **keywords, by="g", method="bootstrap", resamples=30),
        "roc": rf.curves(ROWS, **keywords, points="critical"),
        "metrics_2": rf.auc(ROWS, **keywords, by="g", ci="bootstrap", resamples=30),
    }
    assert list(tables) == list(wanted)
    for name, table in wanted.items():
        assert_frame_equal(tables[name], table)
    assert_frame_equal(pl.read_parquet("o/r.parquet"), wanted["roc"])
    assert pl.read_json("o/m.json")["value"].to_list() == wanted["metrics"]["value"].to_list()
    Path("p.csv").unlink()
    assert_frame_equal(rf.apply(rf.load_spec("s.yaml"), ROWS.lazy())["metrics"], wanted["metrics"])


def test_each_input_is_read_and_each_score_sorted_once(monkeypatch):
    events = []
    for owner, name in ((Part, "batches"), (ranking, "SortedClasses")):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, real=real, name=name, **k: events.append((name, a[0])) or real(*a, **k)
        )
    outputs = "".join(
        f"- {{show: {show}, path: {show}.tex}}\n" for show in ("metrics", "roc", "pr", "det", "thresholds", "report")
    )
    rf.apply(saved(HEAD + "by: g\nci: delong\noutputs:\n" + outputs))
    sorts = [rows for name, rows in events if name == "SortedClasses" and rows.collect().height > 20]
    assert (sum(name == "batches" for name, _ in events), len(sorts)) == (1, 1)


def test_models_in_long_form_are_never_pooled():
    for model in "st":
        ROWS.select("y", "g", p=model).write_csv(f"{model}.csv")
    inputs = [{"path": f"{model}.csv", "set": {"model": model}} for model in "st"]
    spec = {
        "version": 1,
        "inputs": inputs,
        "truth": "y",
        "score": "p",
        "metrics": "eer",
        "rank": {"between": "model", "over": "g"},
    }
    tables = rf.apply(spec)
    assert tables["metrics"].columns[:2] == ["g", "model"]
    assert tables["rank"].rows() == [("s", 1), ("t", 2)]
    assert tables["rank_overall"].height == 3


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ("{metric: auc, min: 0.5, where: {predictor: s}}", [True] * 3),
        ("{metric: auc, max: 0.1, where: {g: [0, 2], predictor: t}}", [False] * 2),
        ("{metric: auc, min: 0.8, bound: lower, where: {g: 0, predictor: s}}", [False]),
        ("{metric: auc, min: 0.8, where: {g: 0, predictor: s}}", [True]),
        ("{metric: auc, beats: t}", [True] * 3),
        ("{metric: eer, beats: s}", [False] * 3),
        ("{metric: auc, beats: zero_r, bound: lower, where: {predictor: s}}", [True] * 3),
        ("{metric: auc, beats: nobody, where: {g: 0}}", [False] * 2),
        ("{metric: auc, min: 0, where: {g: [0, 7]}}", [False]),
    ],
)
def test_requirements(rule, passed):
    table = rf.apply(saved(f"{HEAD}by: g\nci: delong\nmetrics: auc\nrequire: [{rule}]"))["require"]
    assert table["passed"].to_list() == passed


def test_a_gate_on_the_undefined_fails(command):
    pl.concat([FOUR.with_columns(s="y", g=1), FOUR.filter(y=0).with_columns(g=2)]).with_columns(t="s").write_csv(
        "p.csv"
    )
    result = command(
        "apply",
        saved(HEAD + "by: g\nrequire: [{metric: auc, min: 0.8}]\noutputs: [{show: require, path: r.csv}]"),
        "--quiet",
    )
    assert (result.exit_code, result.stdout) == (1, "")
    assert "2 of 4 checks failed" in result.stderr
    assert "no positive rows" in result.stderr
    assert pl.read_csv("r.csv")["passed"].to_list() == [True, True, False, False]


TWO_OUTPUTS = HEAD + "outputs: [{show: metrics, path: m.csv}, {show: roc, path: new/deep/r.csv}]"


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_all_as_it_was(command, monkeypatch, failure, code):
    Path("m.csv").write_text("earlier")
    saved(TWO_OUTPUTS)
    before, outcomes = files(), iter([None, failure])

    def fsync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    assert command("apply", "s.yaml").exit_code == code
    assert files() == before


def test_bad_input_or_folder_writes_nothing(command):
    Path("new").write_text("a file where a folder should be")
    saved(TWO_OUTPUTS)
    before, result = files(), command("apply", "s.yaml")
    assert (result.exit_code, files()) == (2, before)
    assert "cannot write" in result.stderr
    assert command("apply", "absent.yaml").exit_code == command("apply").exit_code == 2


def test_validate_and_explain_write_nothing(command):
    saved(TWO_OUTPUTS)
    before = files()
    assert command("validate", "s.yaml").stdout == "s.yaml: valid\n"
    assert command("explain", "s.yaml").exit_code == 0
    assert files() == before
    assert "no column 'u'" in command("validate", saved(HEAD.replace("t]", "u]"))).stderr


def test_explain_prints_the_plans_that_apply_runs(command, monkeypatch):
    ran, collect_all = [], pl.collect_all

    def watched(frames, **options):
        ran.extend(map(trace.plan_text, frames))
        return collect_all(frames, **options)

    printed = command("explain", saved(HEAD + "by: g\n")).stdout
    monkeypatch.setattr(pl, "collect_all", watched)
    command("apply", "s.yaml")
    ranking_plans = [plan for plan in ran if 'SORT BY [col("place")]' in plan or "ASOF JOIN" in plan]
    assert len(ranking_plans) == 3
    assert all(plan in printed for plan in ranking_plans)
    assert "NumPy sorts" not in printed


def test_explain_says_where_numpy_steps_in(command, monkeypatch):
    monkeypatch.setattr(ranking, "ACCELERATED_FROM", 600)
    printed = command("explain", saved(HEAD)).stdout
    assert "# NumPy sorts 600 rows" in printed
    assert 'SORT BY [col("place")]' not in printed
    assert "# On each of 1 partitions" in command("explain", "s.yaml", "--memory", "1GB").stdout


def test_input_and_output_dir(command):
    FOUR.with_columns(t="s").write_parquet("other.parquet")
    result = command("apply", saved(TWO_OUTPUTS), "--input", "other.parquet", "--output-dir", "there")
    assert "wrote there/m.csv" in result.stdout
    assert pl.read_csv("there/m.csv")["value"][0] == 0.75


def test_manifest_and_status(command, here):
    text = TWO_OUTPUTS.replace("p.csv", str(here / "p*.csv")) + "\nmanifest: made.json\n"
    assert command("status", saved(text)).exit_code == 1
    command("apply", "s.yaml")
    first = files()
    command("apply", here / "s.yaml")
    assert files() == first
    assert str(here) not in Path("made.json").read_text()
    (read,) = json.loads(first["made.json"])["inputs"]
    assert (read["path"], read["rows"], len(read["sha256"])) == ("p.csv", 300, 64)
    assert command("status", saved("# a comment\n" + text)).stdout == "s.yaml: up to date\n"

    ROWS.head(9).write_csv("p.csv")
    ROWS.write_csv("p2.csv")
    Path("m.csv").write_text("edited")
    Path("new/deep/r.csv").unlink()
    result = command("status", saved(text + "by: g"))
    assert result.exit_code == 1
    assert [line.strip() for line in result.stdout.splitlines()[1:]] == [
        "`by` has changed in the spec",
        "the input p.csv has changed",
        "the input p2.csv is new",
        "the output m.csv was changed after it was written",
        "the output new/deep/r.csv is missing",
    ]


def test_numbers(pdf_text):
    FOUR.with_columns(t=-pl.col("s"), g=pl.lit("R&D 1")).write_csv("p.csv")
    rf.apply(
        saved(
            HEAD
            + "by: g\nci: delong\nthresholds: youden\ncompare: {}\noutputs: [{show: numbers, path: n.tex, digits: 2}]"
        )
    )
    keys = [
        "Rx26D-1/s/auc",
        "Rx26D-1/s/auc/full",
        "Rx26D-1/s/average_precision/n",
        "thresholds/Rx26D-1/s/youden/threshold",
        "compare/Rx26D-1/s/t/auc/difference",
    ]
    assert "0.75; 0.75 [0.06, 1.00]; 4; 4; 0.50" in pdf_text(
        r"\input{n}" + "; ".join(rf"\rocframe{{{key}}}" for key in keys)
    )
    with pytest.raises(AssertionError, match="Unknown key"):
        pdf_text(r"\input{n}\rocframe{s/auk}")


def test_workbooks_hold_labels_as_text():
    pl.concat(FOUR.with_columns(t="s", g=pl.lit(g)) for g in ("01", "=1+1")).write_csv("p.csv")
    rf.apply(saved(HEAD + "by: g\noutputs: [{show: roc, path: r.xlsx}, {show: metrics, path: m.xlsx}]"))
    first, sheet = files(), fastexcel.read_excel("m.xlsx").load_sheet(0).to_polars()
    assert sheet.select("g", "value").gather_every(4).rows() == [("01", 0.75), ("=1+1", 0.75)]
    rf.apply("s.yaml")
    assert files() == first


@pytest.mark.slow
def test_progress_shows_only_on_a_terminal():
    arguments = [sys.executable, "-m", "rocframe", "apply", saved(HEAD + "ci: bootstrap\nresamples: 20000")]
    assert subprocess.run(arguments, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as reader, suppress(OSError):  # noqa: PTH123
            while chunk := reader.read(4096):
                shown += chunk
    assert b"Resampling" in shown


def test_a_rule_may_skip_the_undefined_but_not_everything():
    pl.concat([FOUR.with_columns(g=1), FOUR.filter(y=0).with_columns(g=2)]).with_columns(t="s").write_csv("p.csv")
    rules = "[{metric: auc, min: 0.7, undefined: skip}, {metric: auc, min: 0.7, undefined: skip, where: {g: 2}}]"
    assert rf.apply(saved(f"{HEAD}by: g\nrequire: {rules}"))["require"]["passed"].to_list() == [
        True,
        True,
        None,
        None,
        False,
        None,
        None,
    ]


def test_the_terminal_tells_what_could_mislead(command):
    shown = command("apply", saved(HEAD + "weight: w\ndirection: lower")).output
    for phrase in ("check `direction`", "weighted by w"):
        assert phrase in shown
