"""Figures that stay readable: measured where matplotlib has drawn them."""

import itertools
import warnings

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from oracle import binary

import rocframe as rf
from rocframe.render import _fonts

ROWS = binary(0, 400, 500).with_columns(u=(pl.col("s") + pl.col("t")) / 2)
MODELS = ["s", "t", "u"]
LONG = {"s": "Penalised logistic regression with splines and all two-way interactions", "t": "A forest " * 6}


def boxes(figure, texts):
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    return [text.get_window_extent(renderer) for text in texts]


def assert_apart(extents):
    assert len(extents) > 1
    assert not any(a.overlaps(b) for a, b in itertools.combinations(extents, 2))


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_the_labels_of_cut_offs_do_not_overlap():
    marks = rf.thresholds(ROWS, "y", MODELS, rules=["youden", "f1", "eer", "recall(0.7)"])
    for size in (None, 3.5):
        figure = rf.plot(rf.curves(ROWS, "y", MODELS), thresholds=marks, size=size)
        assert len(figure.axes[0].texts) == 12
        assert_apart(boxes(figure, figure.axes[0].texts))


def test_long_names_wrap_and_leave_the_axes_their_room(pdf_text):
    areas = rf.auc(ROWS, "y", MODELS, ci="auto")
    figure = rf.plot(areas, names=LONG)
    assert figure.axes[0].get_position().width > 0.55
    assert_apart(boxes(figure, figure.axes[0].get_yticklabels()))
    assert "interactions" in pdf_text(rf.plot(areas, names=LONG, renderer="pgfplots"))
    ranks = rf.rank(rf.auc(ROWS, "y", MODELS, by="g"), "value", between="predictor", over="g")
    figure = rf.plot(ranks, names=LONG)
    extents, frame = boxes(figure, figure.axes[0].texts), figure.axes[0].get_window_extent()
    assert_apart(extents)
    assert all(frame.x0 <= box.x0 and box.x1 <= frame.x1 for box in extents)


def test_a_model_has_its_chosen_colour_in_every_figure():
    options = {"colours": {"t": "teal"}, "names": {"t": "Trees"}}
    for result in (rf.curves(ROWS, "y", MODELS), rf.auc(ROWS, "y", MODELS), rf.auc(ROWS, "y", MODELS, by="g")):
        assert "#008080" in [line.get_color() for line in rf.plot(result, **options).axes[0].lines]
        assert "red,0;green,128;blue,128" in rf.plot(result, renderer="pgfplots", **options)
    with pytest.raises(rf.SpecError, match="'tael' is no colour"):
        rf.plot(result, colours={"t": "tael"})
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": MODELS, "colours": {"tt": "teal"}}
    with pytest.raises(rf.SpecError, match="'tt', which is no model, class or group"):
        rf.apply(spec, ROWS)


def test_notes_can_be_left_out():
    areas = rf.auc(ROWS, "y", MODELS, ci="auto")
    assert "Whiskers" in rf.plot(areas, renderer="pgfplots")
    assert "Whiskers" not in rf.plot(areas, renderer="pgfplots", notes=False)
    assert not rf.plot(areas, notes=False).texts


def test_a_det_plot_fits_its_curve_and_gives_the_equal_error_rate():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"y": np.arange(4000) % 2}).with_columns(s=pl.col("y") * 5 + rng.normal(size=4000))
    axes = rf.plot(rf.curves(rows, "y", "s", kind="det"), digits=4).axes[0]
    assert legend(axes) == [f"EER {rf.metrics(rows, 'y', 's', metrics='eer')['value'].item():.4f}"]
    curve = max(axes.lines, key=lambda line: len(line.get_xdata()) * (line.get_linestyle() == "-"))
    assert np.ptp(curve.get_xdata()) > 0.6 * np.ptp(axes.get_xlim())


def test_thirty_labels_are_spread_over_panels_in_which_colours_differ():
    rng = np.random.default_rng(0)
    truth = (rng.random((200, 30)) < 0.3).astype(int)
    figure = rf.plot(rf.curves({"y": truth, "s": truth + rng.normal(size=truth.shape)}, "y", "s"))
    colours = [[line.get_color() for line in axes.get_legend().get_lines()] for axes in figure.axes]
    assert [len(set(own)) for own in colours] == [6] * 5


def test_a_calibration_plot_of_a_spec_gives_the_intercept_and_slope(here):
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": "s", "ci": "auto"}
    spec |= {"metrics": ["calibration_intercept", "calibration_slope"]}
    table = rf.apply(spec | {"outputs": {"show": "calibration", "path": "c.tex", "smooth": True}}, ROWS)["metrics"]
    text = (here / "c.tex").read_text()
    for name, row in zip(("Intercept", "Slope"), table.rows(named=True), strict=True):
        assert f"{name} {row['value']:.3f} {{[}}{row['lower']:.3f}, {row['upper']:.3f}" in text


def test_another_script_takes_an_installed_font_or_gets_a_warning(here, chinese_font, monkeypatch):
    curves = rf.curves(ROWS, "y", MODELS)
    with warnings.catch_warnings():
        # matplotlib warns of each character that it draws as a box.
        warnings.simplefilter("error")
        figure = rf.plot(curves, names={"s": "逻辑回归"})
        boxes(figure, [])
    assert chinese_font in figure.axes[0].get_legend().get_texts()[0].get_fontfamily()
    assert rf"\fontspec{{{chinese_font}}}" in rf.plot(curves, names={"s": "逻辑回归"}, renderer="pgfplots")
    monkeypatch.setattr(_fonts, "_installed", list)
    with pytest.warns(rf.errors.RocframeWarning, match="No installed font has 木"):
        rf.plot(curves, "r.png", names={"s": "木"})
