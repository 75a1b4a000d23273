"""The explorer of cut-offs, in Chromium, against `rf.metrics` at the same thresholds."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from oracle import binary, multiclass

import rocframe as rf

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.slow]
AWKWARD = "</script><!-- \"a\": b, {c} & 'd' \\"
RATES = ["recall", "specificity", "precision", "npv", "accuracy", "selection_rate"]


def report(rows, memory=None, explorer=True, **keys):
    rows.write_parquet("p.parquet")
    output = {"show": "report", "path": "r.html", "digits": 6, "explorer": explorer}
    spec = {"version": 1, "inputs": "p.parquet", "truth": "y", "score": "s", "metrics": "auc", "outputs": output}
    rf.apply(spec | keys, memory=memory)
    return Path("r.html")


def assert_exact(page, rows, score="s", intervals=True, **keys):
    """All that it shows is what its own line for the spec gives."""
    line = yaml.safe_load(page.inner_text("#line"))
    cut = line["threshold"][score] if isinstance(line["threshold"], dict) else line["threshold"]
    keys = {"score": score} | keys | line | {"threshold": [cut]}
    table = rf.metrics(rows, "y", metrics=RATES, ci="auto", **keys)
    counts = [float(page.inner_text(f"#{name}").replace(",", "")) for name in ("tp", "fp", "fn", "tn")]
    assert counts == pytest.approx(table.select("tp", "fp", "fn", "tn").row(0), abs=1e-3)
    columns = ["value", "lower", "upper"] if intervals else ["value"]
    for text, wanted in zip(page.locator("#rates td").all_inner_texts(), table.select(columns).rows(), strict=True):
        found = [float(number) for number in re.findall(r"[.\d]+", text)]
        assert found == pytest.approx([one for one in wanted if one is not None], abs=6e-7)
    return cut


def test_typing_sliding_and_dragging(opened):
    rows = binary(0, 600, 200).with_columns(g=pl.col("g").replace_strict({0: "a", 1: AWKWARD, 2: "c"}))
    rows = rows.rename({"t": AWKWARD}).cast({AWKWARD: pl.Float32})
    page = opened(report(rows, explorer="exact", score=["s", AWKWARD], by="g", direction={"s": "lower"}))
    own = rows.filter(g=AWKWARD)
    page.select_option("#pick-group", AWKWARD)
    for typed in ("0,4", "0.4025", "-3", "7"):
        page.fill("#typed", typed)
        assert assert_exact(page, own, direction="lower") == float(typed.replace(",", "."))
    page.select_option("#pick-model", AWKWARD)
    page.fill("#typed", str(round(own[AWKWARD].sort()[150], 4)))
    before, mark = assert_exact(page, own, AWKWARD), page.get_attribute("#plot-pr circle", "cx")
    page.locator("#slider").focus()
    for _ in range(9):
        page.keyboard.press("ArrowRight")
    assert assert_exact(page, own, AWKWARD) < before
    assert float(page.get_attribute("#plot-pr circle", "cx")) > float(mark)
    page.locator("#plot-scores").scroll_into_view_if_needed()
    box = page.locator("#plot-scores").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 100)
    assert 0.7 < assert_exact(page, own, AWKWARD) < 0.9
    # The line is fit for the spec as it stands.
    spec = f"version: 1\ninputs: p.parquet\ntruth: y\nscore: [s, {json.dumps(AWKWARD)}]\n{page.inner_text('#line')}"
    Path("s.yaml").write_text(spec)
    assert "recall" in rf.apply("s.yaml")["metrics"]["metric"]


@pytest.mark.parametrize("memory", [None, "2MB"])
def test_many_scores_are_thinned_to_real_thresholds(opened, memory):
    rows = binary(0, 30_000, 10**12)
    content = report(rows, memory).read_bytes()
    (curve,) = json.loads(re.search(rb'id="counts">(.*?)</script>', content)[1])["curves"]
    assert 800 < len(curve["cuts"]) <= 1010
    cuts = np.array(curve["cuts"], float)
    for name, side in (("tp", 1), ("fp", 0)):
        scores = np.sort(rows.filter(y=side)["s"])
        assert curve[name] == (len(scores) - np.searchsorted(scores, cuts)).tolist()
    page = opened("r.html")
    page.fill("#typed", "0.37")
    assert (assert_exact(page, rows), page.inner_text("#snapped")) == (0.37, "")
    page.fill("#typed", "0.3712345")
    assert f"are for {assert_exact(page, rows)}, the nearest" in page.inner_text("#snapped")
    assert report(rows, memory).read_bytes() == content


def test_the_cost_at_another_prevalence(opened):
    rows = binary(0, 500, 40)
    page = opened(report(rows))
    page.fill("#ratio", "4")
    page.click("#cheapest")
    assert assert_exact(page, rows) == pytest.approx(
        rf.thresholds(rows, "y", "s", rules="cost(4)")["threshold"].item(), abs=0.02
    )
    page.fill("#prevalence", "2%")
    names = ["fnr", "fpr", "ppv_at_prevalence(0.02)", "npv_at_prevalence(0.02)"]
    fnr, fpr, *rates = rf.metrics(rows, "y", "s", metrics=names, threshold=assert_exact(page, rows))["value"]
    found = [float(number) for number in re.findall(r"\d\.\d+", page.inner_text("#cost"))]
    assert found == pytest.approx([4 * 0.02 * fnr + 0.98 * fpr, *rates], abs=6e-7)
    page.fill("#prevalence", "2")
    assert page.inner_text("#cost").startswith("Give a cost")


def test_classes_weights_and_ratings(opened):
    rows = multiclass(0, 200, ["a", "no", AWKWARD])
    page = opened(report(rows, score="p_{class}", weight="w"))
    page.select_option("#pick-class", AWKWARD)
    assert_exact(page, rows, intervals=False, weight="w")
    assert "With weights" in page.inner_text("#remark")
    order = ["none", "some: few", "many"]
    rated = binary(0, 200, 3).with_columns(
        s=pl.lit(pl.Series(order, dtype=pl.Enum(order))).gather((pl.col("s") * 3).cast(int))
    )
    page = opened(report(rated, ratings=order))
    page.fill("#typed", order[1])
    assert assert_exact(page, rated) == order[1]


def test_the_page_is_whole_without_it(opened):
    rows = binary(0, 300, 40)
    without = opened(report(rows, explorer=False)).inner_text("body")
    assert 'id="counts"' not in Path("r.html").read_text()
    assert opened(report(rows), java_script_enabled=False).inner_text("body") == without
    page = opened("r.html", viewport={"width": 340, "height": 700})
    assert (page.is_visible("#slider"), page.evaluate("document.documentElement.scrollWidth")) == (True, 340)
    page.emulate_media(media="print")
    assert not page.is_visible("#explorer")


def test_it_starts_at_the_specs_cut_offs_and_keeps_the_other_models(opened):
    rows, cuts = binary(0, 5000, 10**9), {"s": 0.41837, "t": ["fpr(0.1)", 0.5]}
    page = opened(report(rows, score=["s", "t"], metrics="recall", threshold=cuts))
    assert yaml.safe_load(page.inner_text("#line")) == {"threshold": cuts}
    assert assert_exact(page, rows) == 0.41837
    page.select_option("#pick-model", "t")
    assert_exact(page, rows, "t")
    assert (
        float(page.inner_text("#tp").replace(",", "")) == rf.thresholds(rows, "y", "t", rules="fpr(0.1)")["tp"].item()
    )


def held_by(path):
    return json.loads(re.search(r'id="counts">(.*?)</script>', path.read_text())[1])["curves"]


@pytest.mark.parametrize(
    "keys", [{}, {"by": "g"}, {"threshold": [0.4, 0.6], "metrics": "recall"}, {"weight": "amount"}]
)
@pytest.mark.parametrize("count", [240, 3000])
def test_no_single_row_can_be_rebuilt_from_the_default_page(keys, count):
    rows = binary(0, count, 10**9).with_columns(amount=np.random.default_rng(0).uniform(10, 999, count).round(2))
    page = report(rows, **keys)
    for group, curve in enumerate(held_by(page)):
        own = rows.filter(g=group) if "by" in keys else rows
        assert (len(curve["cuts"]) > 2, curve["scores"]) == (True, None)
        for name, side in (("tp", 1), ("fp", 0)):
            scores = own.filter(y=side)["s"].to_numpy()
            steps = np.diff([0, *((scores >= float(cut)).sum() for cut in curve["cuts"])])
            assert steps.sum() == len(scores)
            assert steps[steps > 0].min() >= 5
            if "weight" in keys:
                assert np.diff(curve[name])[steps[1 - len(curve[name]) :] > 0].min() > 50
    assert not [score for score in rows["s"] if f"{score:.9f}"[:10] in page.read_text()]


def test_an_exact_explorer_holds_every_score():
    rows = binary(0, 3000, 10**9)
    (curve,) = held_by(report(rows, explorer="exact"))
    assert sorted(score for score in curve["scores"] if score is not None) == sorted(rows["s"].unique())


def test_too_few_rows_get_no_explorer():
    text = report(binary(0, 8, 100, groups=1)).read_text()
    assert ('id="counts"' in text, "explorer: exact" in text) == (False, True)
