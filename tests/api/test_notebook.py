"""What a notebook shows, and the user's own Axes."""

from pathlib import Path

import matplotlib
import polars as pl
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from oracle import FOUR, binary

import rocframe as rf

NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"


@pytest.mark.slow
def test_the_notebook_in_a_fresh_kernel(python):
    script = (
        "import sys, nbclient, nbformat\n"
        "notebook = nbformat.read(sys.argv[1], 4)\n"
        "nbclient.execute(notebook)\n"
        "for cell in notebook.cells:\n"
        "    if cell.cell_type == 'code':\n"
        "        print([max(out.get('data', ['?']), key=lambda kind: kind != 'text/plain') for out in cell.outputs])"
    )
    done = python("-c", script, NOTEBOOK, text=True)
    shown = ["", "text/html", "image/png", "text/html", "image/png", "text/plain", "text/html"]
    assert done.stdout.splitlines() == [str([kind] if kind else []) for kind in shown], done.stderr[-2000:]


def test_a_table_is_text_that_shows_as_html():
    text = rf.table(rf.auc(FOUR.rename({"s": "<b>$x$"}), "y", "<b>$x$"))
    assert isinstance(text, str)
    assert "<b>$x$  0.750" in text
    assert "&lt;b&gt;<span>$</span>x" in text._repr_html_()


def test_on_the_users_axes():
    style = {"axes.prop_cycle": matplotlib.cycler(color=["red", "green", "blue"]), "font.size": 17, "axes.grid": False}
    with matplotlib.rc_context(style):
        ax = Figure().subplots()
        ax.plot([0, 1], [0, 0.5], label="theirs")
        for score in "st":
            assert rf.plot(rf.curves(binary(0), "y", score), ax=ax) is ax
    legend = ax.get_legend()
    assert [text.get_text()[:3] for text in legend.get_texts()] == ["the", "AUC", "AUC"]
    assert [to_hex(line.get_color()) for line in legend.legend_handles] == ["#ff0000", "#008000", "#0000ff"]
    assert ax.xaxis.label.get_size() == legend.get_texts()[1].get_size() == 17


def test_each_panel_needs_its_axes():
    curves, axes = rf.curves(binary(0), "y", ["s", "t"], by="g"), Figure().subplots(2, 2)
    rf.plot(curves, ax=axes)
    assert [ax.get_title() for ax in axes.flat] == ["g 0", "g 1", "g 2", ""]
    with pytest.raises(rf.SpecError, match="has 3 panels"):
        rf.plot(curves, ax=axes[0, 0])


def test_two_forest_plots_never_share_their_rows():
    rows = binary(0).with_columns(g=pl.col("g").replace_strict({0: "north", 1: "south", 2: "west"}))
    first, second = (rf.auc(rows, "y", score, by="g", ci="delong") for score in "st")
    other = second.with_columns(g=pl.col("g") + "ern")
    left, right = Figure().subplots(1, 2, sharey=True)
    rf.plot(first, ax=left)
    with pytest.raises(rf.SpecError, match="the y axis is shared with a figure that has other rows"):
        rf.plot(other, ax=right)
    with pytest.raises(rf.SpecError, match="these Axes hold another figure"):
        rf.plot(second, ax=left)
    rf.plot(second, ax=right)
    assert [label.get_text() for label in left.get_yticklabels()] == ["north", "south", "west"]


def test_a_second_call_keeps_the_first_within_the_limits():
    ax, beside = Figure().subplots(1, 2)
    for size in (100, 1):
        rows = pl.DataFrame({"y": [1.0, 2, 4], "p": [2.0, 1, 3]}) * size
        rf.plot(rf.residuals(rows, "y", prediction="p"), ax=[ax, beside])
    assert ax.get_xlim()[0] <= 1 < 300 <= ax.get_xlim()[1]
