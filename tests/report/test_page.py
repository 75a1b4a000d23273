"""The HTML report in Chromium: on a phone, in the dark, in print, and after Back."""

import re
import shutil
import subprocess
from pathlib import Path

import manual
import polars as pl
import pytest
import yaml
from oracle import binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
ROWS = binary(0, 2400, 100, groups=60)


def report(rows=ROWS, **keys):
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": "s", "outputs": {"show": "report", "path": "r.html"}}
    rf.apply(spec | keys, rows)
    return Path("r.html")


def counts(page):
    return [page.inner_text(f"#{name}") for name in ("tp", "fn", "fp", "tn")]


@pytest.mark.slow
def test_folding_a_phone_the_dark_and_print(opened, program):
    rules = [{"metric": "auc", "min": 0.1}, {"metric": "auc", "min": 0.99, "by": []}]
    path = report(by="g", metrics=["auc", "brier", "log_loss"], ci="auto", require=rules)
    page = opened(path, viewport={"width": 390, "height": 700}, color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(26, 26, 26)"

    def section(title):
        return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))

    assert not section("Passed checks").locator("table").is_visible()
    for title in ("Requirements", "Unmet checks"):
        assert section(title).locator(".scroll").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    section("Metrics").locator("summary").click()
    frame = section("Metrics").locator(".scroll")
    frame.evaluate("frame => { frame.scrollIntoView(); frame.scrollTo(500, 500) }")
    corner = frame.bounding_box()
    assert frame.evaluate("frame => Math.min(frame.scrollLeft, frame.scrollTop)") > 50
    assert frame.locator("thead th").last.bounding_box()["y"] == pytest.approx(corner["y"], abs=1)
    assert frame.locator("tbody td").first.bounding_box()["x"] == pytest.approx(corner["x"], abs=1)
    assert (page.locator("nav").bounding_box()["y"], page.evaluate("document.documentElement.scrollWidth")) == (0, 390)

    page.reload()
    page.pdf(path="r.pdf")
    sheets = subprocess.check_output([program("pdftotext"), "-layout", "r.pdf", "-"], text=True).split("\f")
    with_rows = [sheet for sheet in sheets if re.search(r"Zero-R +0\.500", sheet)]
    assert len(with_rows) > 1
    assert all(re.search(r"Model +AUC +Brier", sheet) for sheet in with_rows)


def test_back_leaves_the_picks_and_the_numbers_in_agreement(opened):
    path = report(binary(0, 600, 100), by="g")
    page = opened(path)
    shown = {}
    for group in ("g 0", "g 2"):
        page.select_option("#pick-group", group)
        shown[group] = counts(page)
    page.goto("about:blank")
    page.go_back()
    assert shown["g 0"] != shown["g 2"]
    assert counts(page) == shown[page.input_value("#pick-group")]


def test_a_comma_that_may_mark_thousands_is_not_guessed(opened):
    page = opened(report())
    before = counts(page)
    page.fill("#ratio", "1,000")
    page.fill("#typed", "1,000")
    assert all("may be 1000 or 1.000" in page.inner_text(place) for place in ("#cost", "#snapped"))
    assert (counts(page), page.is_disabled("#cheapest")) == (before, True)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_least_cost_may_be_to_call_nobody(opened, direction):
    rows = ROWS.with_columns(pl.when(pl.row_index() % 40 == 0).then(0.995).otherwise("s").alias("s"))
    rows = rows if direction == "higher" else rows.with_columns(s=-pl.col("s"))
    page = opened(report(rows, direction=direction))
    page.fill("#prevalence", "1%")
    page.click("#cheapest")
    assert page.inner_text("#cost").startswith("Cost per row: 0.010 ")
    table = rf.confusion(rows, "y", "s", direction=direction, **yaml.safe_load(page.inner_text("#line")))
    assert table.filter(prediction="1")["count"].sum() == 0 == int(page.inner_text("#tp"))


@pytest.mark.parametrize("name", ["biomarkers", "production"])
@pytest.mark.slow
def test_the_explorers_line_makes_its_spec_print_the_same_counts(name, here, opened, command):
    manual.lay_out(here)
    spec = Path(f"specs/{name}.yaml")
    command("apply", spec)
    page, wanted = opened(shutil.copy(f"specs/out/{name}/report.html", "first.html")), []
    for model in page.locator("#pick-model option").all_inner_texts():
        page.select_option("#pick-model", model)
        page.locator("#slider").fill("20")
        wanted.append(counts(page))
    spec.write_text(re.sub(r"(?m)^threshold:.*\n", "", spec.read_text()) + page.inner_text("#line"))
    printed = command("apply", spec, env={"COLUMNS": "200"}).stdout
    for tp, fn, fp, tn in wanted:
        assert re.search(rf" {tp} +{fn} +[\d,]+\n.* {fp} +{tn} ", printed)
