import html
import json
import os
import re
import subprocess
from pathlib import Path

import polars as pl
import pytest
from oracle import binary

import rocframe as rf

LABEL = "<img src=x onerror=\"document.title='run'\"> & 5%"
PROBE = """<script>
const table = document.querySelector("#s3 table");
const column = (i) => [...table.tBodies[0].rows].map((r) => r.cells[i].dataset.number);
const heading = table.querySelector("th.number");
heading.click();
const rising = column(heading.cellIndex);
heading.click();
addEventListener("load", () => {
  document.documentElement.style.width = "360px";
  document.body.dataset.probe = JSON.stringify({
    rising, falling: column(heading.cellIndex), title: document.title, text: document.body.innerText,
    images: [...document.images].map((image) => image.naturalWidth > 0),
    fetched: performance.getEntriesByType("resource").length, width: document.body.scrollWidth,
  });
});
</script>"""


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


def test_the_page_in_a_browser(troubled, program, here):
    page = troubled(".html")
    page.write_text(page.read_text().replace("</body>", PROBE + "</body>"))
    quiet = [
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ]
    flags = [
        "headless",
        *quiet,
        f"user-data-dir={here / 'profile'}",
        "dump-dom",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]
    dom = subprocess.run(
        [program("chromium"), *(f"--{flag}" for flag in flags), page.absolute().as_uri()],
        capture_output=True,
        text=True,
        timeout=90,
    ).stdout
    seen = json.loads(html.unescape(re.search('data-probe="([^"]*)"', dom)[1]))
    numbers = [float(text) for text in seen["rising"] if text]
    assert numbers == sorted(numbers) == [float(text) for text in seen["falling"] if text][::-1]
    assert seen["rising"][-1] is seen["falling"][-1] is None
    assert (seen["title"], seen["fetched"], seen["images"]) == (LABEL, 0, [True] * 4)
    assert seen["width"] <= 360
    assert seen["text"].count(LABEL) > 5


def test_the_document_warns_of_what_misleads(troubled, pdf_text):
    text = " ".join(pdf_text(troubled(".tex")).split())
    phrases = [
        "Very few rows",
        "Undefined",
        "No better than Zero-R",
        "AUC below 0.5",
        "Heavy ties",
        "cut-offs were chosen",
        "4 of 6 checks failed",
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
