from pathlib import Path

import polars as pl
import pytest
from oracle import binary

import rocframe as rf

LABEL = "<img src=x onerror=\"document.title='run'\"> & 5%"


def report(frame, suffix, **keys):
    outputs = [{"show": "report", "path": f"report{suffix}"}]
    rf.apply(
        {
            "version": 1,
            "title": LABEL,
            "inputs": "-",
            "truth": "y",
            "score": ["s", "t"],
            "outputs": outputs,
            **keys,
        },
        frame,
    )
    return Path(f"report{suffix}")


@pytest.fixture
def troubled(here):
    frame = binary(0, 90, 3).with_columns(t=1 - pl.col("t"), g=pl.col("g").replace_strict({0: LABEL, 1: "b", 2: "c"}))
    keys = {
        "by": "g",
        "thresholds": "youden",
        "compare": {},
        "ci": "delong",
        "require": {"metric": "auc", "min": 0.6},
    }
    return lambda suffix: report(frame.remove(g="c", y=1), suffix, **keys)


def test_the_page_in_a_browser(troubled, opened):
    page = opened(troubled(".html"), viewport={"width": 360, "height": 700})
    table = page.locator("section", has=page.locator("h2", has_text="Metrics")).locator("table")

    def sorted_column():
        table.locator("th.number").first.click()
        return table.evaluate("t => [...t.tBodies[0].rows].map((row) => row.querySelector('.number').dataset.number)")

    rising, falling = sorted_column(), sorted_column()
    numbers = [float(text) for text in rising if text]
    assert numbers == sorted(numbers) == [float(text) for text in falling if text][::-1]
    assert rising[-1] is falling[-1] is None
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 4
    assert (page.title(), page.evaluate("document.documentElement.scrollWidth")) == (LABEL, 360)
    assert page.inner_text("body").count(LABEL) > 5


def test_the_document_warns_of_what_misleads(troubled, pdf_text):
    text = " ".join(pdf_text(troubled(".tex")).split())
    phrases = [
        "Very few rows",
        "Undefined",
        "No better than Zero-R",
        "AUC below 0.5",
        "Heavy ties",
        "cut-offs were chosen",
        "FAILED: 4 of 6 checks",
    ]
    assert [
        phrase for phrase in [*phrases, "No curve for c", "DeLong's test (paired by row", "Holm"] if phrase not in text
    ] == []


def test_a_sound_evaluation_has_no_warnings_and_says_what_it_did(here):
    keys = {"weight": "w", "ci": "bootstrap", "resamples": 50, "seed": 7, "level": 0.9, "cluster": "id"}
    text = report(binary(0, 400, 10**6).with_row_index("id"), ".html", **keys).read_text()
    assert "Warnings" not in text
    for phrase in (
        "on 400 rows",
        "weighted by w",
        "90% confidence",
        "50 resamples of clusters (id)",
        "seed 7",
    ):
        assert phrase in text
