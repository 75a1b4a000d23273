"""What a journal asks for: Word, TIFF and EPS, sizes, and the reader's words."""

import io
import re
import subprocess
import sys
import time
from pathlib import Path

import docx
import polars as pl
import pytest
from oracle import binary
from PIL import Image

import rocframe as rf

FRAME = binary(0, 300, 10**6).with_columns(
    y=pl.col("y").replace_strict({0: "well", 1: "ill"}), sex=pl.col("g").replace_strict({0: "f", 1: "m", 2: "m"})
)
PROBLEM = {"truth": "y", "score": ["s", "t"], "positive": "ill"}
AWKWARD = "a_b & <c> {d} \\input $x$ 100%"


def apply(*outputs, frame=FRAME, **keys):
    rf.apply({"version": 1, "inputs": "-", **PROBLEM, **keys, "outputs": list(outputs)}, frame)


def cells(path):
    return [[[cell.text for cell in row.cells] for row in table.rows] for table in docx.Document(path).tables]


def figures():
    smooth = {"kind": "calibration", "smooth": True, "ci": "auto"}
    under = {"binned": rf.curves(FRAME, **PROBLEM, kind="calibration", binning="quantile", ci="auto")}
    return {
        "roc": (rf.curves(FRAME, **PROBLEM), {"thresholds": rf.thresholds(FRAME, **PROBLEM)}),
        "smooth": (
            rf.curves(FRAME, **PROBLEM, **smooth),
            under | {"distribution": rf.curves(FRAME, **PROBLEM, kind="distribution")},
        ),
        "bins": (under["binned"], {}),
        "decision": (rf.curves(FRAME, **PROBLEM, kind="decision"), {}),
        "distribution": (rf.curves(FRAME, **PROBLEM, kind="distribution"), {}),
        "forest": (rf.metrics(FRAME, **PROBLEM, metrics=["auc", "oe_ratio"], by="sex", ci="auto"), {}),
    }


FIGURES = figures()


def test_the_accuracy_table_is_one_real_table(here):
    rates = ["recall", "specificity", "precision", "npv", "positive_likelihood_ratio", "negative_likelihood_ratio"]
    keys = {"metrics": [*rates, "diagnostic_odds_ratio"], "threshold": ["youden", 0.5], "ci": "wilson"}
    apply({"show": "metrics", "path": "t.docx", "caption": AWKWARD}, **keys, terms="clinical", names={"s": AWKWARD[:9]})
    ((header, chosen, given, *_),) = cells("t.docx")
    assert header[:10] == ["Model", "Rule", "Cut-off", "TP", "FP", "FN", "TN", "Sensitivity", "Specificity", "PPV"]
    ill = FRAME.filter(y="ill")
    assert given[1:4] == ["given", "≥ 0.5", str((ill["s"] >= 0.5).sum())]
    assert (header[-2:], given[-2:]) == (["Cases", "Controls"], [str(ill.height), str(300 - ill.height)])
    assert chosen[0] == AWKWARD[:9]
    assert re.fullmatch(r"≥ 0\.\d{1,4}", chosen[2])
    caption, legend = (paragraph.text for paragraph in docx.Document("t.docx").paragraphs)
    assert caption == AWKWARD
    assert "95% confidence intervals by Wilson's method" in legend
    assert "chosen on these rows" in legend


@pytest.mark.slow
def test_a_word_report_opens_in_libreoffice(here, program):
    apply({"show": "report", "path": "r.docx"}, metrics=["auc", "ici"], ci="auto", names={"t": AWKWARD})
    assert len(docx.Document("r.docx").inline_shapes) == 5
    profile = f"-env:UserInstallation={here.as_uri()}/profile"
    subprocess.run(
        [program("soffice"), profile, "--headless", "--convert-to", "pdf", "r.docx"], check=True, timeout=120
    )
    text = subprocess.check_output([program("pdftotext"), "-layout", "r.pdf", "-"], text=True)
    assert f"{rf.auc(FRAME, **PROBLEM)['value'][0]:.3f}" in text
    assert AWKWARD in text


def test_reruns_give_the_same_bytes(here, monkeypatch):
    def contents():
        apply({"show": "metrics", "path": "a.docx"}, *({"show": "roc", "path": f"a.{end}"} for end in ("eps", "tiff")))
        return [path.read_bytes() for path in sorted(here.iterdir())]

    first = contents()
    monkeypatch.setattr(time, "time", lambda: 2e9)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "2000000000")
    assert contents() == first


def test_word_names_its_extra(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    monkeypatch.delitem(sys.modules, "rocframe.render._word", raising=False)
    with pytest.raises(rf.RenderError, match="`word` extra"):
        rf.table(rf.auc(FRAME, **PROBLEM), "t.docx")


@pytest.mark.parametrize("kind", FIGURES)
@pytest.mark.slow
def test_size_and_resolution(here, kind, caplog):
    table, options = FIGURES[kind]
    for name in ("f.tiff", "f.png", "f.eps"):
        rf.plot(table, name, size=(7, 4.5), dpi=150, **options)
    with Image.open("f.tiff") as tiff, Image.open("f.png") as png:
        assert (tiff.format, tiff.mode, tiff.info["dpi"]) == ("TIFF", "RGB", (150, 150))
        assert tiff.size == png.size == (1050, 675)
    assert b"%%BoundingBox: 0 0 504 324" in Path("f.eps").read_bytes()
    assert not caplog.records
    figure = rf.plot(table, size=(7, 4.5), **options)
    figure.savefig(io.BytesIO(), format="png")
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0, 7 - drawn.x1, 4.5 - drawn.y1) >= 0


def test_every_new_figure_compiles_with_its_size_and_words(here, pdf_text):
    words = {"names": {"s": "Score_one", "sex": "Sex & age"}, "xlabel": "Across #1", "size": (6, 4.5)}
    measured = r"\setbox0\vbox{{\input{{{0}}}}}tall \the\dimexpr\ht0+\dp0\relax\par\box0\newpage "
    for kind, (table, options) in FIGURES.items():
        rf.plot(table, f"{kind}.tex", **options, **words)
    pages = pdf_text("".join(map(measured.format, FIGURES))).split("\f")[:-1]
    assert len(pages) == len(FIGURES)
    for page in pages:
        assert "Score_one" in page
        assert "Across #1" in page
        assert float(re.search(r"tall ([\d.]+)", page)[1]) / 72.27 == pytest.approx(4.5, abs=0.1)


def test_clinical_terms():
    axes = rf.plot(FIGURES["roc"][0], terms="clinical").axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("1 - specificity", "Sensitivity")
    table = rf.metrics(FRAME, **PROBLEM, metrics=["recall", "precision", "f1"])
    text = rf.table(table, renderer="markdown", terms="clinical", names={"f1": "F", "predictor": "Test"}, bold=False)
    assert text.startswith("| Test | Sensitivity | PPV | F | n |")
    assert "**" not in text


def test_a_name_may_be_for_one_column_alone():
    table = rf.auc(binary(0), "y", "s", by=["g", "w"]).filter(g=1, w=1)
    assert "| one | 1 | s |" in rf.table(table, renderer="markdown", names={"g=1": "one"})
    with pytest.raises(rf.SpecError, match="two values of 'predictor' one text"):
        rf.table(rf.auc(FRAME, **PROBLEM), names={"s": "t"})


def test_a_cut_off_stands_beside_its_mark(here):
    apply({"show": "roc", "path": "r.svg", "thresholds": "youden"}, {"show": "thresholds", "path": "t.md"})
    printed = re.findall(r"≥ 0\.\d{1,4}(?!\d)", Path("t.md").read_text())
    assert len(printed) == 2
    assert all(text in Path("r.svg").read_text() for text in printed)


def test_the_two_by_two_table(here):
    apply({"show": "confusion", "path": "c.md"}, score="s")
    header, _, first, *_, legend = Path("c.md").read_text().splitlines()
    assert header == "| True class | Test positive | Test negative | Total |"
    assert first.startswith(f"| ill | {FRAME.filter(pl.col('s') >= 0.5, y='ill').height} |")
    assert legend == "A row is called positive at a score of at least 0.5."


def test_subgroups_are_headed_by_their_name(here):
    apply({"show": "compare", "path": "c.md"}, {"show": "metrics", "path": "m.md"}, compare={"between": "sex"})
    assert Path("c.md").read_text().startswith("| Model | sex | Reference |")
    assert Path("m.md").read_text().startswith("| sex | Model | AUC |")


def test_metrics_as_tex_stay_a_table(here):
    apply(
        {"show": "metrics", "path": "t.tex"}, {"show": "forest", "path": "f.tex"}, {"show": "metrics", "path": "t.html"}
    )
    assert "tabular" in Path("t.tex").read_text()
    assert "tikzpicture" in Path("f.tex").read_text()
    assert "<table>" in Path("t.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (1, 2, 3)}, "`size` takes"),
        ({"size": "wide"}, "`size` takes"),
        ({"size": 1}, "no room"),
        ({"size": (4, 0.6)}, "no room"),
        ({"size": (50, 50), "dpi": 2400}, "pixels"),
        ({"dpi": 0}, "`dpi` must"),
        ({"terms": "clinic"}, "did you mean 'clinical'"),
        ({"names": ["a"]}, "takes a mapping"),
    ],
)
def test_refused(here, options, message):
    with pytest.raises(rf.RocframeError, match=message):
        rf.plot(FIGURES["roc"][0], "f.png", **options)


def test_a_calls_own_frame_states_how_it_was_made():
    options = {"metrics": ["recall", "f1"], "ci": "exact", "level": 0.9}
    table = rf.metrics(FRAME, **PROBLEM, **options)
    text = rf.table(table, renderer="markdown")
    assert "90% confidence intervals by Clopper and Pearson's method" in text
    assert "at a score of at least 0.5" in text
    assert rf.table(rf.metrics(FRAME.lazy(), **PROBLEM, **options), renderer="markdown") == text
    assert re.search(r"≥ 0\.\d{1,4} ", rf.table(rf.thresholds(FRAME, **PROBLEM)))
    table[0, "value"] = 0.123
    assert "0.123" in rf.table(table)


def test_names_reach_the_footnotes_and_the_methods(here):
    apply(
        {"show": "report", "path": "r.html"},
        metrics=["auc", "ppv"],
        ci="auto",
        names={"auc": "C statistic"},
    )
    page = Path("r.html").read_text()
    assert page.count("influence functions for C statistic") == 2


@pytest.mark.parametrize(("labels", "has_a_positive"), [((0, 1), True), ((-1, 1), True), ((1, 2), False)])
def test_a_clinical_matrix_does_not_guess_the_positive_class(labels, has_a_positive):
    counts = rf.confusion(pl.DataFrame({"y": labels, "p": labels}), "y", prediction="p")
    assert ("Test positive" in rf.table(counts, renderer="markdown", terms="clinical")) == has_a_positive


def test_rows_with_the_same_names_are_not_shown_as_one():
    rows = pl.DataFrame({"y": [0, 0, 1, 1], "s": [0.1, 0.6, 0.5, 0.9]})
    for result in (rf.auc(rows, "y", "s"), rf.confusion(rows, "y", "s")):
        with pytest.raises(rf.RenderError, match=r"several rows are for .*a first column that tells it apart"):
            rf.table(pl.concat([result, result.with_columns(pl.col("^(value|count)$") / 2)]))
        assert rf.table(pl.concat([result, result])) == rf.table(result)
        assert "second" in rf.table(
            pl.concat(result.select(pl.lit(run).alias("run"), pl.all()) for run in ("first", "second"))
        )
    with pytest.raises(rf.RenderError, match="numbers were read as text"):
        rf.table(rf.auc(rows, "y", "s").cast(pl.String))
