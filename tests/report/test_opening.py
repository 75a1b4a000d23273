"""A report opens with the answer, in words that claim no more than its tests show."""

import html
import re
from pathlib import Path

import docx
import numpy as np
import polars as pl
import pytest
from oracle import binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
NOISE = np.random.default_rng(1).random(400)
ROWS = binary(0, 400, 1000).with_columns(weak=NOISE, sex=pl.Series(["f", "m"] * 200).shuffle(0))
AREAS = dict(rf.auc(ROWS, "y", ["s", "t", "weak"]).select("predictor", "value").rows())
BEST, NEXT = sorted("st", key=AREAS.get, reverse=True)


def report(suffix=".md", rows=ROWS, **keys):
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": ["s", "t"], "metrics": "auc"}
    rf.apply(spec | {"outputs": {"show": "report", "path": f"r{suffix}"}} | keys, rows)
    return Path(f"r{suffix}")


def opening(**keys):
    return report(**keys).read_text().partition("\n###")[0].replace("\\", "")


def test_a_lead_is_called_significant_only_if_a_test_finds_that():
    lead = f"The best AUC is that of {BEST}, {AREAS[BEST]:.3f}; next is {NEXT}"
    untested, tested = opening(), opening(compare={})
    assert (lead in untested, "does not show that the models differ" in untested) == (True, True)
    assert (lead in tested, "s is not shown to differ from t" in tested) == (True, True)
    assert "significantly" not in untested + tested
    assert "weak is significantly worse than s" in opening(score=["s", "weak"], compare={"reference": "s"})


def test_the_direction_of_a_loss_and_of_a_one_sided_test():
    of_loss = opening(score=["weak", "s"], metrics="brier", compare={"metric": "brier"})
    assert ("The best Brier score is that of s" in of_loss, "weak is significantly worse than s" in of_loss) == (
        True,
        True,
    )
    no_worse = opening(compare={"reference": "t", "alternative": "greater", "margin": 0.2})
    assert ("s minus t is shown to be above -0.200" in no_worse, "better" in no_worse) == (True, False)


def test_groups_and_cut_offs_name_no_overall_best():
    by_group = opening(score=["weak", "s"], by="g", compare={})
    assert "Of 3 groups by g, the best AUC is that of s in 3." in by_group
    assert "not adjusted for the number of groups" in by_group
    assert "best" not in opening(metrics="recall", threshold={"s": "youden", "t": [0.1]})


def test_the_verdict_has_its_reason_and_a_weak_slice_and_drift_are_named():
    rows = ROWS.with_columns(s=pl.when(sex="f").then("weak").otherwise("s"))
    rules = [{"metric": "auc", "min": 0.5}, {"metric": "auc", "min": 0.99}]
    keys = {"score": "s", "require": rules, "slices": {"over": "sex"}, "drift": {"against": {"g": 0}}}
    text, area = opening(rows=rows, **keys), rf.auc(rows, "y", "s")["value"].item()
    assert f"The requirement that the AUC is at least 0.99 is not met: the value is {area:.5f}" in text
    assert ("is worse in the slice sex=f" in text, "The largest drift by PSI" in text) == (True, True)


def test_every_format_opens_alike(pdf_text):
    keys = {"compare": {}, "require": {"metric": "auc", "min": 0.5}}
    texts = [
        html.unescape(report(".html", **keys).read_text()),
        report(".md", **keys).read_text(),
        " ".join(paragraph.text for paragraph in docx.Document(report(".docx", **keys)).paragraphs),
        " ".join(pdf_text(report(".tex", **keys)).split()),
    ]
    phrases = ["Passed: all 2 checks", "The requirements are met", "The best AUC", f"AUC of {BEST}", "Methods"]
    for text in texts:
        places = [text.index(phrase) for phrase in phrases]
        assert places == sorted(places)


def test_a_reader_sees_the_names_and_no_code_words(opened):
    rules = [{"metric": "auc", "beats": "zero_r"}, {"metric": "auc", "versus": "t", "min": -0.2, "bound": "lower"}]
    keys = {"threshold": "fpr(0.2)", "metrics": ["auc", "recall"], "require": rules, "weight": "w", "terms": "clinical"}
    names = {"y": "Relapse", "s": "Marker", "t": "Old test", "w": "Amount", "sex": "Sex", "recall": "Catch rate"}
    page = opened(report(".html", **keys, names=names, by="sex", compare={"reference": "zero_r"}, thresholds="youden"))
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    text = page.inner_text("body").replace(page.inner_text("#line"), "")
    assert re.findall(r"\w+_\w+|>=|<=|\bauc\b|youden|fpr\(|`|\b[stwy]\b(?<!'s)(?! test)", text) == []
    assert "The AUC is shown to be no worse than that of Old test, to within 0.2" in text
    assert "Predictions of Relapse were evaluated on 400 rows, separately by Sex. Rows were weighted by Amount." in text
    explorer = page.inner_text("#explorer")
    assert [
        words for words in ("Catch rate", "PPV", "Sums of Amount", "per unit of Amount") if words not in explorer
    ] == []


def test_a_report_without_truth_counts_its_rows():
    assert "- Rows: **400**" in opening(truth=None, metrics="mean_score")


def test_a_report_warns_where_models_have_different_rows():
    rows = ROWS.with_columns(pl.when(pl.row_index() >= 15).then("t"))
    text = report(rows=rows, missing="drop_each").read_text()
    assert ("different rows, as t lacks 15 rows" in text, "- Rows: **400**" in text) == (True, True)


def test_models_on_different_rows_are_not_ranked():
    is_easy = (pl.col("weak") > 0.5) == (pl.col("y") == 1)
    rows = ROWS.with_columns(pl.when(is_easy | (pl.row_index() % 9 == 0)).then("weak"))
    text = report(rows=rows, score=["s", "weak"], missing="drop_each", compare={}).read_text()
    assert ("best" in text, "**0." in text.partition("### Metrics")[2]) == (False, False)
    assert f"on the {rows['weak'].count()} rows that both have" in text


def test_abstentions_and_missing_values_are_named():
    rows = ROWS.with_columns(
        guess=pl.when(pl.row_index() % 4 > 0).then(pl.col("y").cast(pl.String)).otherwise(pl.lit("?!"))
    )
    keys = {"score": None, "prediction": "guess", "metrics": "accuracy", "abstain": "?!", "abstentions": "exclude"}
    assert "are left out; their share reaches 25.0% (guess)" in opening(rows=rows, **keys)
    rows = ROWS.with_columns(pl.when((pl.col("g") < 2) | (pl.row_index() % 2 == 0)).then("weak"))
    text = opening(rows=rows, by="g", drift={"against": {"g": 0}, "columns": "weak"})
    assert "The largest share of missing values is 0.500 (weak, g 2)" in text


def test_a_spec_without_a_model_has_a_report_and_a_test():
    rows = ROWS.with_columns(pl.when(pl.row_index() % 3 == 0).then("y"), judge="y")
    text = opening(rows=rows, score=None, metrics="prevalence", proxy="judge", ci="auto")
    assert ("Rows: **400**" in text, "With a true label: **134**" in text) == (True, True)
    assert "is not shown to differ" in opening(score=None, metrics="prevalence", compare={"between": "sex"})


HARD = ROWS.with_columns(p=(pl.col("s") > 0.5).cast(int).cast(str), y=pl.col("y").cast(int), row=pl.row_index())
UNSURE = HARD.with_columns(q=pl.when(pl.col("row") < 100).then(pl.lit("unsure")).otherwise("p"))
ABSTAINING = {"score": None, "prediction": ["p", "q"], "abstain": "unsure", "abstentions": "exclude"}


@pytest.mark.parametrize(
    "keys",
    [
        {
            "rows": HARD.with_columns(
                s=pl.when(pl.col("row") >= 50).then("s"), t=pl.when(pl.col("row") < 350).then("t")
            ),
            "missing": "drop_each",
        },
        {"threshold": {"s": 0.1, "t": 0.9}, "metrics": "specificity"},
        {
            "rows": HARD.with_columns(t=pl.when(g=0).then("t").otherwise(0.0)),
            "combine": {"g": "mean"},
            "metrics": "precision",
        },
    ],
)
def test_no_model_is_called_best_on_other_rows_parts_or_cut_offs(keys):
    text = opening(**keys)
    assert ("The best" in text, "For s" in text) == (False, True)


def test_abstentions_are_in_the_flow_and_in_the_sentence_on_a_test():
    text = report(rows=UNSURE, metrics="accuracy", compare={}, **ABSTAINING).read_text()
    assert "each on the rows that it answered" in text
    assert re.search(rf"class 1 *\| *{HARD['y'].sum()} ", text)
    assert re.search(r"no answer from q *\| *100 ", text)


def test_a_rule_that_pools_groups_says_so():
    text = opening(by="sex", require={"metric": "auc", "min": 0.5, "by": []})
    assert "at least 0.5 for the rows of every sex together" in text


def test_rows_without_a_true_label_are_no_models_gaps():
    rows = ROWS.with_columns(judge="y", y=pl.when(pl.row_index() % 3 == 0).then("y"))
    assert "different rows" not in report(rows=rows, proxy="judge", missing="drop_each").read_text()


def test_means_over_different_classes_or_folds_do_not_rank_the_models():
    never_c = pl.DataFrame({"y": list("aaaabbbbcc"), "p": list("aaaabbbbab"), "q": list("aaabbbbacc")})
    silent = pl.DataFrame({"y": [1, 1, 0, 0] * 2, "p": [1, 1] + [0] * 6, "q": [1, 1, 0, 1] * 2, "f": [0] * 4 + [1] * 4})
    for rows, keys in ((never_c, {}), (silent, {"folds": "f", "positive": 1})):
        text = opening(rows=rows, score=[], prediction=["p", "q"], metrics="precision", **keys)
        assert ("The best" in text, "over different classes or parts" in text) == (False, True)
        values = rf.metrics(rows, "y", prediction=["p", "q"], metrics="precision", **keys)
        assert "**" not in rf.table(values, renderer="markdown", per_class=False)


def test_a_range_over_groups_names_its_cut_off():
    text = opening(score="s", by="sex", metrics="recall", threshold=[0.3, 0.7])
    assert "Of several cut-offs, that is for 0.3." in text


def test_a_margin_is_not_rounded():
    test = {"metric": "recall", "reference": "t", "alternative": "greater", "margin": 0.025}
    outputs = {"show": "report", "path": "r.md", "percent": True, "digits": 2}
    assert "above -2.5 pp" in opening(compare=test, metrics="recall", outputs=outputs)


def test_it_states_an_unusual_level_the_weights_and_the_subset():
    assert not re.search("confidence level|weighted|Only the rows", opening(ci="auto", compare={}))
    text = opening(ci="auto", level=0.8, compare={}, weight="w", where={"sex": "f"})
    assert "Rows are weighted by w. Only the rows where sex is f count." in text
    assert "The confidence level is 80%, so significant means a p-value below 0.2." in text


def test_the_methods_name_the_test_that_took_the_place_of_delongs():
    few = pl.concat([ROWS.filter(y=1).head(6), ROWS.filter(y=0)])
    assert "fewer than 10 rows, a t test on influence functions took" in report(rows=few, compare={}).read_text()
    assert "fewer than 10 rows" not in report(compare={}).read_text()
