import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from oracle import FOUR, binary, multiclass, regression

import rocframe as rf
from rocframe._outputs.catalog import build_chart
from rocframe._outputs.results import recognize_result
from rocframe.render import Line, Points
from rocframe.render._charts.options import FigureOptions

LABELS = [
    "log_reg",
    "R&D",
    "95% CI",
    "age < 65",
    "[a]",
    "...",
    r"\input{x}",
    "β-lactam",
    'a|b~c^d "e" #1 $2',
    "x--y",
    "_a",
    "≥ 5",
]

pytestmark = pytest.mark.usefixtures("here")


def every_kind():
    classes, two = multiclass(0), binary(0)
    values = rf.auc(two, "y", ["s", "t"], by="g")
    return {
        kind: rf.curves(classes, "y", "p_{class}", kind=kind, by="g")
        for kind in ("roc", "pr", "det", "gain", "calibration")
    } | {
        "mean": rf.curves(two, "y", "s", folds="g"),
        "band": rf.curves(two, "y", "s", ci="bootstrap", resamples=20),
        "confusion": rf.confusion(classes, "y", prediction="guess"),
        "residuals": rf.residuals(regression(0, 5000).with_columns(pl.col("y", "fit") * 1e7), "y", prediction="fit"),
        "rank": rf.rank(values, "value", between="predictor", over="g"),
        "empty": rf.curves(FOUR.filter(y=0), "y", "s"),
    }


def chart(table, **options):
    results = {key: recognize_result(options[key]) for key in ("metrics", "thresholds") if key in options}
    return build_chart(recognize_result(table), FigureOptions(**options | results))


def test_every_kind_compiles(pdf_text):
    for name, table in every_kind().items():
        rf.plot(table, f"{name}.tex", title=f"Figure {name}")
    text = pdf_text("".join(rf"\input{{{path.stem}}}" for path in Path().glob("*.tex")))
    assert len(re.findall(r"Figure \w+", text)) == 11
    assert "No curve is defined" in text


def test_the_same_input_gives_the_same_bytes():
    first, second = every_kind(), every_kind()
    for name, suffix in [
        *((name, ".svg") for name in first),
        ("roc", ".pdf"),
        ("band", ".png"),
        ("det", ".tex"),
    ]:
        rf.plot(first[name], f"a{suffix}")
        rf.plot(second[name], f"b{suffix}")
        assert Path(f"a{suffix}").read_bytes() == Path(f"b{suffix}").read_bytes()


def test_labels_read_as_typed(pdf_text, program):
    frame = FOUR.with_columns(**dict.fromkeys([*LABELS, "Привет 中"], "s"))
    rf.plot(rf.curves(frame, "y", frame.columns[2:]), "roc.tex")
    rf.plot(rf.curves(frame, "y", LABELS), "roc.pdf")
    matrix = rf.confusion(pl.DataFrame({"y": LABELS, "p": LABELS}), "y", prediction="p")
    rf.plot(matrix, "matrix.tex")
    rf.table(matrix, "table.tex")
    texts = [pdf_text(rf"\input{{{name}}}") for name in ("roc", "matrix", "table")]
    texts.append(subprocess.check_output([program("pdftotext"), "-layout", "roc.pdf", "-"], text=True))
    for text in texts:
        assert [label for label in LABELS if label.replace(" ", "") not in text.replace(" ", "")] == []
    assert "[U+4E2D]" in texts[0]


@pytest.mark.parametrize(
    "options",
    [{"xlim": (0, 0.01)}, {"log_fpr": True}, {"xlim": (0.001, 0.5), "ylim": (0.5, 0.9), "log_fpr": True}],
)
def test_curves_are_cut_at_the_limits(pdf_text, options):
    curves = rf.curves(binary(0, 5000, 10**6), "y", "s")
    (panel,) = chart(curves, **options).panels
    x, y = np.concatenate(panel.entries[0].pieces).T
    assert panel.x.limits[0] <= x.min() < x.max() <= panel.x.limits[1]
    assert panel.y.limits[0] <= y.min() < y.max() <= panel.y.limits[1]
    assert x.max() == options.get("xlim", [1])[-1] or y.max() == 0.9
    rf.plot(curves, "roc.tex", standalone=True, **options)
    assert "AUC 0.7" in pdf_text(Path("roc.tex"))


def test_a_long_curve_is_thinned_within_its_stated_bound(pdf_text):
    curves = rf.curves(binary(0, 500_000, 10**9), "y", "s")
    drawn = chart(curves)
    x, y = np.array(drawn.panels[0].entries[0].pieces[0]).T
    assert len(x) <= 1000
    # Along the anti-diagonal, the gap between two rising curves is within √2 of their distance.
    fpr, tpr = curves["fpr"].to_numpy(), curves["tpr"].to_numpy()
    assert np.abs(np.interp(fpr + tpr, x + y, y) - tpr).max() <= drawn.error < 1e-3
    rf.plot(curves, "roc.tex", standalone=True, markers=True)
    assert "AUC" in pdf_text(Path("roc.tex"))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("count", [1, 4, 8, 40])
def test_the_legend_hides_no_curve(count, direction):
    figure = rf.plot(rf.curves(binary(0, 100 * count, 100, count), "y", "s", by="g", direction=direction))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    box = axes.get_legend().get_window_extent()
    assert not any(
        line.get_transform().transform_path(line.get_path()).intersects_bbox(box, filled=False)
        for line in axes.lines[1:]
    )
    assert (
        len({(line.get_color(), line._dash_pattern[1] and tuple(line._dash_pattern[1])) for line in axes.lines[1:]})
        == count
    )
    assert axes.bbox.width == pytest.approx(axes.bbox.height)


def test_panels_and_legends():
    frame = binary(0)
    curves, values = (
        rf.curves(frame, "y", ["s", "t"], by="g"),
        rf.auc(frame, "y", ["s", "t"], by="g", ci="delong"),
    )
    assert [panel.title for panel in chart(curves).panels] == ["g 0", "g 1", "g 2"]
    assert [entry.label for entry in chart(curves).panels[0].entries] == [
        f"{n} (AUC {v:.3f})" for n, v in values[:2, ["predictor", "value"]].rows()
    ]
    assert "[" in chart(curves, metrics=values, panels=["predictor"]).panels[0].entries[2].label
    marks = chart(curves, thresholds=(cuts := rf.thresholds(frame, "y", ["s", "t"], by="g"))).panels[0].marks
    assert [mark.points for mark in marks if isinstance(mark, Points)][:2] == [
        (row,) for row in cuts[:2, ["fpr", "tpr"]].rows()
    ]


def test_precision_is_drawn_as_steps_over_the_prevalence():
    guide, line = (
        mark for mark in chart(rf.curves(FOUR, "y", "s", kind="pr")).panels[0].marks if isinstance(mark, Line)
    )
    assert guide.pieces == (((0, 0.5), (1, 0.5)),)
    assert line.pieces[0][:6] == ((0, 1), (0.5, 1), (0.5, 0.5), (0.5, 0.5), (0.5, 2 / 3), (1, 2 / 3))
    assert line.label == "AP 0.833"


def test_an_undefined_curve_is_named():
    frame = multiclass(0).remove(g=1, y="c")
    curves = rf.curves(frame, "y", "p_{class}", by="g")
    assert chart(curves).notes == ("No curve for g 1, c: it is undefined.",)
    assert chart(curves, metrics=rf.auc(frame, "y", "p_{class}", by="g")).notes == (
        "No curve for g 1, c: no positive rows.",
    )


def test_refusals():
    curves = rf.curves(FOUR, "y", "s")
    for call, message in [
        (lambda: rf.plot(curves, "a.gif"), r"\.png"),
        (lambda: rf.plot(curves, "a.png", renderer="pgfplot"), "did you mean 'pgfplots'"),
        (lambda: rf.plot(FOUR), "not those of a rocframe result"),
        (lambda: rf.plot(rf.curves(FOUR, "y", "s", kind="pr"), log_fpr=True), "does not apply"),
        (lambda: rf.plot(rf.curves(binary(0, 1000, groups=500), "y", "s", by="g")), "at most 400 curves"),
    ]:
        with pytest.raises(rf.RocframeError, match=message):
            call()
    assert not list(Path().iterdir())


def test_a_plug_in(here):
    site = here / "site"
    (site / "outline-1.0.dist-info").mkdir(parents=True)
    (site / "outline-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: outline\nVersion: 1.0\n")
    (site / "outline-1.0.dist-info/entry_points.txt").write_text("[rocframe.renderers]\noutline = outline:Outline\n")
    docs = (Path(__file__).parents[2] / "docs/figures.md").read_text()
    (site / "outline.py").write_text(re.search(r"```python\n(# outline.py.*?)```", docs, re.DOTALL)[1])
    FOUR.write_csv("p.csv")
    Path("s.yaml").write_text("{version: 1, inputs: p.csv, truth: y, score: s, outputs: [{show: roc, path: roc.txt}]}")
    subprocess.run([sys.executable, "-m", "rocframe", "apply", "../s.yaml", "--quiet"], cwd=site, check=True)
    assert Path("roc.txt").read_text() == "AUC 0.750: 5 points\n"


@pytest.mark.parametrize(("offset", "span"), [(1e7, 1), (1.7e9, 100), (-1e3, 1e-3)])
def test_a_narrow_axis_keeps_its_points_and_ticks_apart(pdf_text, offset, span):
    truth = offset + span * np.linspace(0, 1, 21)
    table = rf.residuals(pl.DataFrame({"y": truth, "fit": truth[::-1]}), "y", prediction="fit")
    labels = [text for _, text in chart(table).panels[0].y.ticks]
    assert len(set(labels)) == len(labels) > 2
    rf.plot(table, "r.tex", standalone=True)
    assert labels[1] in pdf_text(Path("r.tex"))
    assert "very close" not in Path("r.log").read_text("latin-1")
    points = re.search(r"only marks.*?coordinates \{(.*?)\}", Path("r.tex").read_text(), re.DOTALL)[1]
    across = sorted(map(float, re.findall(r"\((.*),", points)))
    assert across == pytest.approx((0.04 + np.linspace(0, 1, 21)) / 1.08, abs=1e-6)


def test_a_narrow_log_axis_compiles(pdf_text):
    rf.plot(rf.curves(FOUR, "y", "s"), "roc.tex", standalone=True, log_fpr=True, xlim=(0.999, 1))
    assert "AUC 0.750" in pdf_text(Path("roc.tex"))


def test_the_documents_own_styles_leave_a_figure_alone(pdf_text, program):
    rf.plot(rf.curves(FOUR, "y", "s"), "roc.tex")
    pages = []
    for style in ("", r"\pgfplotsset{enlargelimits=true, every axis plot/.append style={smooth, mark=x}}"):
        pdf_text(style + r"\input{roc}")
        pages.append(subprocess.check_output([program("pdftoppm"), "-r", "60", "main.pdf"]))
    assert pages[0] == pages[1]


def test_figures_from_threads(here):
    curves = rf.curves(FOUR, "y", "s")

    def drawn(name):
        rf.plot(curves, name, title="中")
        return Path(name).read_bytes()

    alone = drawn("alone.svg")
    with matplotlib.rc_context({"font.size": 31}):
        before = dict(matplotlib.rcParams), list(warnings.filters)
        with ThreadPoolExecutor(12) as pool:
            assert set(pool.map(drawn, [f"{i}.svg" for i in range(12)])) == {alone}
        assert (dict(matplotlib.rcParams), list(warnings.filters)) == before


def test_an_svg_is_well_formed_whatever_its_text(here):
    rf.plot(
        rf.curves(FOUR.with_columns(t="s").rename({"s": "a\ufffe\x01"}), "y", ["t", "a\ufffe\x01"]),
        "a.svg",
        title="\uffff",
    )
    assert ElementTree.parse("a.svg").getroot().tag.endswith("svg")


def test_a_weighted_curve_has_no_digits_that_tell_a_rows_weight():
    rows = binary(0, 60, 1000).with_columns(w=pl.col("w") * 1.37)
    curve = rf.curves(rows, "y", "s", weight="w")
    drawn = max((line.get_ydata() for line in rf.plot(curve).axes[0].lines), key=len)
    assert len(drawn) > 10
    assert np.allclose(drawn, np.round(drawn, 4), rtol=0, atol=1e-12)
    assert max(abs(curve["tpr"] - height).min() for height in drawn) <= 5e-5
