from pathlib import Path

import polars as pl
import pytest
from markdown_it import MarkdownIt
from oracle import FOUR, binary, multiclass

import rocframe as rf


def rows(result, **options):
    lines = rf.table(result, renderer="markdown", **options).splitlines()
    return [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in lines
        if line.startswith("| ") and ":--" not in line
    ]


def test_the_best_is_bold_by_each_metrics_direction():
    frame = FOUR.select("y", a=pl.col("s") / 5, b=0.45 + 0.1 * pl.col("y"))
    assert rows(
        rf.metrics(frame, "y", ["a", "b"], metrics=["auc", "brier", "recall"], baselines="oracle"), digits=2
    ) == [
        ["Model", "AUC", "Brier score", "Recall", "n"],
        ["a", "0.75", "**0.20**", "0.50", "4"],
        ["b", "**1.00**", "**0.20**", "**1.00**", "4"],
        ["Oracle", "1.00", "0.00", "1.00", "4"],
    ]
    assert [row[1] for row in rows(rf.metrics(frame, "y", ["a", "b"], metrics="brier"))[1:]] == [
        "**0.200**",
        "0.202",
    ]


def test_intervals_folds_and_undefined_cells():
    assert rows(rf.auc(FOUR, "y", "s", ci="delong"))[1][1] == "0.750 [0.057, 1.000]"
    two = pl.concat([FOUR.with_columns(fold=1), FOUR.with_columns(s="y", fold=2)])
    assert rows(rf.auc(two, "y", "s", folds="fold"), digits=2)[1][1] == "0.88 ± 0.18"
    undefined = rf.table(rf.auc(FOUR.filter(y=0), "y", "s"))
    assert "n/a (a)" in undefined
    assert "(a) no positive rows" in undefined


def test_models_in_long_form():
    long = pl.concat([FOUR.with_columns(model=pl.lit("a")), FOUR.with_columns(s="y", model=pl.lit("b"))])
    table = rf.metrics(long, "y", "s", by="model", metrics="auc", baselines="zero_r")
    assert [row[:2] for row in rows(table, between="model")[1:]] == [
        ["a", "0.750"],
        ["b", "**1.000**"],
        ["Zero-R", "0.500"],
    ]


def test_text_stays_text():
    label = "<b>a</b>|*b* [c](d) `e` \\ &amp; \x1b[31m"
    result = rf.auc(FOUR.rename({"s": label}), "y", label)
    html = MarkdownIt().enable("table").render(rf.table(result, renderer="markdown"))
    assert "&lt;b&gt;a&lt;/b&gt;|*b* [c](d) `e` \\ &amp;amp; \\x1b[31m</td>" in html
    assert "\x1b" not in rf.table(result)


def test_every_layout_compiles(pdf_text):
    two, classes = binary(0), multiclass(0)
    wide = rf.metrics(
        classes,
        "y",
        "p_{class}",
        metrics=["auc", "gini", "ks", "eer", "f1", "mcc"],
        ci="bootstrap",
        resamples=9,
    )
    results = {
        "wide": wide,
        "long": rf.auc(binary(0, 600, groups=150), "y", "s", by="g"),
        "cuts": rf.thresholds(two, "y", ["s", "t"], by="g"),
        "tests": rf.compare(two, "y", ["s", "t"]),
        "joint": rf.compare(two, "y", ["s", "t"], method="delong_joint"),
        "matrix": rf.confusion(classes, "y", prediction="guess", by="g"),
        "ranks": rf.rank(rf.auc(two, "y", ["s", "t"], by="g"), "value", between="predictor", over="g"),
    }
    for name, result in results.items():
        rf.table(result, f"{name}.tex", caption=f"100% {name}", label=f"tab:{name}")
    text = pdf_text("".join(rf"\input{{{name}}}" for name in results))
    assert all(f"100% {name}" in text for name in results)
    assert sum("Model" in page and "149" not in page for page in text.split("\f")) > 2
    assert "Overfull" not in Path("main.log").read_text("latin-1")
    rf.table(wide, "alone.tex", standalone=True, caption="Alone")
    assert f"{wide['value'][-1]:.3f}" in pdf_text(Path("alone.tex"))


def test_a_long_table_compiles_in_two_columns(pdf_text):
    rf.table(rf.auc(binary(0, 600, groups=60), "y", "s", by="g"), "long.tex", caption="Sixty")
    text = pdf_text(r"\twocolumn\input{long}\ifdim\columnwidth<\textwidth Two again\fi")
    assert "Sixty" in text
    assert "Two again" in text


def test_a_label_cannot_carry_code():
    with pytest.raises(rf.SpecError, match="`label`"):
        rf.table(rf.auc(FOUR, "y", "s"), renderer="latex", caption="c", label=r"a}\input{x")


def test_a_comparison_of_several_metrics_names_that_of_each_row():
    text = rf.table(rf.compare(binary(0), "y", ["s", "t"], metric=["auc", "brier"]), renderer="markdown")
    assert [line.split("|")[3].strip() for line in text.splitlines()[:4]][2:] == ["AUC", "Brier score"]
