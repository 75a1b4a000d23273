"""Ratings, rules and `choose_on`, as a spec writes them."""

from pathlib import Path

import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._metrics.catalog import METRICS

HEAD = "version: 1\ninputs: p.csv\ntruth: y\n"
ORDER = ["1", "2", "4a", "4b"]
ROWS = binary(0, 200, 4).with_columns(
    r=pl.lit(pl.Series(ORDER, dtype=pl.Enum(ORDER))).gather((4 * pl.col("s")).floor().cast(pl.Int64)),
    split=pl.when(pl.col("w") == 1).then(pl.lit("train")).otherwise(pl.lit("test")),
)


def apply(text, rows=ROWS):
    rows.write_csv("p.csv")
    Path("s.yaml").write_text(HEAD + text)
    return rf.apply("s.yaml")


def test_ratings_beside_a_number(here):
    text = "score: [r, t]\nratings: {r: [1, 2, 4a, 4b]}\nthreshold: {r: [2, 4a], t: youden}\nmetrics: [auc, ppv]"
    wanted = rf.metrics(ROWS, "y", ["r", "t"], metrics=["auc", "ppv"], threshold={"r": ["2", "4a"], "t": "youden"})
    assert_frame_equal(apply(text)["metrics"], wanted)


def test_every_result_leaves_out_the_rows_that_choose(here):
    text = "score: [s, t]\nchoose_on: {split: train}\nthreshold: youden\nthresholds: youden\ncompare: {}\n"
    tables = apply(text + "outputs: [{show: roc, path: r.csv}, {show: metrics, path: m.md}]\nmanifest: m.json")
    train = (pl.col("split") == "train").alias("split = train")
    assert_frame_equal(tables["metrics"], rf.metrics(ROWS, "y", ["s", "t"], threshold="youden", choose_on=train))
    assert_frame_equal(tables["thresholds"], rf.thresholds(ROWS, "y", ["s", "t"], choose_on=train))
    assert_frame_equal(tables["roc"].drop("chosen_on"), rf.curves(ROWS.remove(train), "y", ["s", "t"]))
    assert "The rows where split is train choose the cut-offs, and are not scored." in Path("m.md").read_text()


def test_rules_and_numbers_at_each_cut_off(here):
    rules = "require: [{metric: accuracy, beats: zero_r}, {metric: accuracy, min: 0.6, where: {rule: youden}}]\n"
    outcome = apply(
        f"score: s\nthreshold: [youden, 0]\nmetrics: accuracy\n{rules}outputs: {{show: numbers, path: n.tex}}"
    )
    assert outcome["require"].select("rule", "passed").rows() == [("youden", True), ("0", False), ("youden", True)]
    assert all(f"s/accuracy/{key}" in Path("n.tex").read_text() for key in ("youden/cut_off", "0/tp"))


def test_a_rival_with_its_own_cut_off(here):
    outcome = apply(
        "score: [s, t]\nthreshold: {s: [0.4, 0.6], t: [2]}\nmetrics: recall\nrequire: {metric: recall, beats: t}"
    )
    assert outcome["require"].select("limit", "passed").rows() == [(0.0, True)] * 2


def test_an_unknown_name_lists_all(here):
    with pytest.raises(rf.SpecError) as error:
        apply("score: s\nmetrics: xyz")
    assert str(error.value).partition("choose from ")[2].split(", ") == list(METRICS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("score: s\nchoose_on: {split: train}", "s.yaml:5:1: `choose_on` applies only with"),
        ("score: s\nthreshold: youden\nchoose_on: {split: trian}", "`choose_on` finds no 'trian'.*'train'"),
        ("score: s\nthreshold: [0.5, yuoden]", "s.yaml:5:12: .*did you mean 'youden'"),
        ("score: s\nthreshold: [[0.5]]", "s.yaml:5:13: `threshold` takes a number"),
        ("score: r\nratings: [1, 2, 4a]", "holds 4b, which `ratings` lacks"),
        ("score: r\nratings: [1, 2, 2]", "s.yaml:5:10: `ratings` names '2' twice"),
        ("score: r\nratings: {q: [1, 2]}", "unknown score 'q'"),
        ("score: s\nthreshold: [0.4, 0.5]\ncompare: {metric: ppv, method: auto, reference: zero_r}", "one `threshold`"),
        ("score: s\noutputs: {show: roc, path: r.png, size: [1, 2, 3]}", "s.yaml:5:41: `size` takes"),
        ("score: s\noutputs: {show: roc, path: r.csv, dpi: 300}", "`dpi` does not apply"),
    ],
)
def test_refused(here, text, message):
    with pytest.raises(rf.RocframeError, match=message):
        apply(text)
