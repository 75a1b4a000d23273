"""Gates, cut-offs that hold across weeks, deciles, and the report of a model in use."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from conftest import ROOT
from oracle import binary, multiclass, pair_auc
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
number = pl.int_range(pl.len())
ROWS = binary(0, 3000, 10**4).with_columns(
    id=number,
    day=pl.lit(date(2026, 1, 5)) + pl.duration(days=number // 100 - 7),
    split=pl.when(number < 700).then(pl.lit("validation")).otherwise(pl.lit("live")),
    sex=pl.when(number % 7 < 3).then(pl.lit("f")).otherwise(pl.lit("m")),
    t=pl.col("s") + 0.01 * pl.col("y") + 0.01 * pl.col("t"),
)
WEEK = {"column": "day", "every": "1w"}


def apply(rows=ROWS, **keys):
    return rf.apply({"version": 1, "inputs": "-", "truth": "y", "score": ["s", "t"], "metrics": "auc", **keys}, rows)


def test_a_small_but_sure_gain_passes_versus_and_not_beats():
    rules = [{"metric": "auc", "bound": "lower", **own} for own in ({"versus": "s", "min": 0}, {"beats": "s"})]
    paired, unpaired = apply(require=rules, ci="auto")["require"].rows(named=True)
    test = rf.compare(ROWS, "y", ["t", "s"]).row(0, named=True)
    assert (paired["passed"], unpaired["passed"], paired["predictor"]) == (True, False, "t")
    assert paired["value"] == pytest.approx(test["lower"])
    assert paired["requirement"] == "lower bound of auc minus that of s >= 0"


def test_versus_in_long_form_by_week_and_pooled():
    long = ROWS.unpivot(["s", "t"], index=["y", "id", "day"], variable_name="model")
    rule = {"metric": "auc", "versus": "t", "max": 0, "bound": "upper"}
    keys = {"by": WEEK, "require": [rule, rule | {"by": []}]}
    table = apply(long, score="value", compare={"between": "model", "pair_on": "id"}, **keys)["require"]
    wide = apply(**keys)["require"]
    assert_frame_equal(table.select("day", "value", predictor="model"), wide.select("day", "value", "predictor"))
    assert table["day"].is_null().to_list() == [False] * 5 + [True]
    assert table["value"][-1] == pytest.approx(rf.compare(ROWS, "y", ["s", "t"])["upper"].item())


def test_versus_a_baseline_on_the_macro_average():
    rows, rule = multiclass(0, 300), {"metric": "auc", "versus": "random", "min": 0.1, "where": {"average": "macro"}}
    found = apply(rows, score="p_{class}", require=rule)["require"]["value"].item()
    assert found == pytest.approx(sk.roc_auc_score(rows["y"], rows.select("^p_.$"), multi_class="ovr") - 0.5)


def test_a_gap_is_at_one_cut_off():
    keys = {"score": "s", "metrics": "recall", "threshold": "recall(0.8)", "by": WEEK}
    rule = {"metric": "recall", "gap": "sex", "max": 0.001, "by": []}
    tables = apply(**keys, choose_on={"split": "validation"}, require=rule)
    live = ROWS.filter(split="live").with_columns(called=pl.col("s") >= tables["metrics"]["threshold"][0])
    recalls = [sk.recall_score(*live.filter(sex=sex).select("y", "called")) for sex in "fm"]
    (row,) = tables["require"].rows(named=True)
    assert (row["value"], row["passed"]) == (pytest.approx(np.ptp(recalls)), False)
    assert "(f)" in row["note"]
    with pytest.raises(rf.SpecError, match="each sex would choose its own cut-off"):
        apply(**keys, require=rule)


def test_a_gap_over_groups_that_are_undefined_or_alone():
    rows, rule = ROWS.remove(g=1, y=1), {"metric": "auc", "gap": "g", "max": 0.5}
    rules = [rule, rule | {"undefined": "skip"}, rule | {"where": {"g": 0}}]
    table = apply(rows, score="s", require=rules)["require"]
    assert table["passed"].to_list() == [False, True, None, False]
    assert table["value"][1] == pytest.approx(np.ptp([pair_auc(*rows.filter(g=g).select("y", "s")) for g in (0, 2)]))
    assert "g 1: no positive rows" in table["note"][0]
    assert "only one g" in table["note"][3]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"versus": "u", "min": 0}, "`versus` 'u' is no model"),
        ({"versus": "s", "min": -2}, "a difference in auc lies from -1 to 1"),
        ({"versus": "s", "gap": "g", "min": 0}, "`versus` or `gap`, not both"),
        ({"gap": "g", "max": 0.1, "bound": "upper"}, "a `gap` has no interval"),
        ({"min": 0.5, "by": "sex"}, "unknown column of the spec's `by` 'sex'"),
    ],
)
def test_rules_that_mean_nothing(rule, message):
    with pytest.raises(rf.SpecError, match=message):
        apply(require={"metric": "auc"} | rule)


def test_one_cut_off_serves_every_week(run):
    validation, week = pl.col("split") == "validation", pl.col("day").dt.truncate("1w")
    options = {"metrics": "recall", "threshold": "fpr(0.1)", "choose_on": validation}
    table = run(rf.metrics, ROWS, "y", "s", by=["sex", week], **options)
    for sex, day, cut, value in table.select("sex", "day", "threshold", "value").rows():
        assert cut == rf.thresholds(ROWS.filter(validation, sex=sex), "y", "s", rules="fpr(0.1)")["threshold"].item()
        own = ROWS.filter(week == day, sex=sex)
        assert value == pytest.approx(sk.recall_score(own["y"], own["s"] >= cut))
    assert table["cut_off"].n_unique() == 2
    assert run(rf.metrics, ROWS, "y", "s", by=["sex", week], choose_by=[], **options)["cut_off"].n_unique() == 1
    assert "see `choose_by`" in run(rf.metrics, ROWS, "y", "s", by=week, choose_by="day", **options)["note"][0]
    points = run(rf.thresholds, ROWS, "y", "s", by=week, choose_on=validation, ci="bootstrap", resamples=20)
    assert (points.height, points["lower"].drop_nulls().n_unique()) == (4, 1)


def test_models_never_share_a_cut_off():
    long = ROWS.with_columns(pl.col("t") * 9).unpivot(["s", "t"], index=["y", "split", "sex"], variable_name="model")
    keys = {"metrics": "recall", "threshold": "youden", "choose_on": {"split": "validation"}, "choose_by": []}
    table = apply(long, score="value", by="sex", compare={"between": "model"}, **keys)["metrics"]
    assert table["threshold"].n_unique() == table.n_unique(["model", "threshold"]) == 2


@pytest.mark.parametrize("weight", [None, "w"])
def test_deciles_share_ties_in_proportion(run, weight):
    rows = binary(1, 203, 6)
    table = run(rf.curves, rows, "y", "s", kind="gain", bins=10, weight=weight)
    # Ten copies of each row fill the bins evenly, and a copy counts as its tie block's rate.
    units = rows.select(pl.col("y", "s").repeat_by(pl.col(weight) * 10 if weight else 10).explode())
    units = units.with_columns(pl.col("y").mean().over("s")).sort("s", descending=True)
    found = units["y"].to_numpy().reshape(10, -1).sum(axis=1) / 10
    assert table["positives"].to_list() == pytest.approx(found)
    assert table["lift"].to_list() == pytest.approx(found.cumsum() / found.sum() / np.linspace(0.1, 1, 10))
    assert table["threshold"].to_list() == units["s"].to_numpy().reshape(10, -1)[:, -1].tolist()
    assert "Cumulative gain" in rf.table(table.clone(), renderer="markdown")


def test_deciles_and_gates_beyond_memory():
    ROWS.write_parquet("p.parquet")
    rules = [{"metric": "auc", "versus": "s", "min": 0, "bound": "lower"}, {"metric": "auc", "gap": "sex", "max": 0.1}]
    spec = {"version": 1, "inputs": "p.parquet", "truth": "y", "score": ["s", "t"], "by": WEEK, "require": rules}
    spec |= {"thresholds": "youden", "choose_on": {"split": "validation"}}
    spec["outputs"] = {"show": "gain", "bins": 10, "path": "d.md"}
    whole, split = rf.apply(spec), rf.apply(spec, memory="1MB")
    for name in ("gain", "require", "thresholds"):
        assert_frame_equal(whole[name], split[name])
    with pytest.raises(rf.SpecError, match="`slices` by auc needs all rows at once"):
        rf.apply(spec | {"slices": {"over": "sex"}}, memory="1MB")


def test_a_trend_has_bands_and_gaps():
    rows = ROWS.with_columns(week=number // 500).remove(week=2, y=1)
    table = rf.auc(rows, "y", "s", by="week", ci="auto")
    for kind in (pl.Int64, pl.String):
        (axes,) = rf.plot(table.cast({"week": kind})).axes
        assert [line.get_xdata().tolist() for line in axes.lines] == [[0, 1], [3, 4, 5], [0, 1, 3, 4, 5]]
        assert axes.lines[-1].get_ydata().tolist() == table["value"].drop_nulls().to_list()
        assert max(band.get_xy()[:, 1].max() for band in axes.patches) == table["upper"].max()
    assert rf.plot(table.cast({"week": pl.String}).cast({"week": pl.Categorical})).axes[0].get_xlabel() == "AUC"


def test_reports_lead_with_the_verdict_and_the_trend(pdf_text):
    rules = [{"metric": "auc", "min": 0.5}, {"metric": "auc", "versus": "t", "min": 0, "by": []}]
    outputs = [{"show": "report", "path": f"r.{suffix}"} for suffix in ("md", "html", "tex")]
    apply(by=WEEK, ci="auto", require=rules, slices={"over": "sex"}, outputs=outputs, title="<b>A|B</b>")
    summary, page = Path("r.md").read_text(), Path("r.html").read_text()
    assert summary.startswith("## FAILED: 1 of 11 checks\n\n**\\<b\\>A\\|B")
    assert "the difference in AUC from t is at least 0 for the rows of every day together is not met" in summary
    assert "<img" not in summary
    assert page.count('flagged">') == 2
    assert (
        page.index("FAILED: 1 of") < page.index("<h2>Over time") < page.index("<h2>Metrics") < page.index("<h2>Slices")
    )
    assert page.count("<img") == 5
    text = " ".join(pdf_text(Path("r.tex")).split())
    assert "Required: AUC ≥ 0.5" in text
    assert "ROC curves, periods pooled" in text


def test_a_rule_never_pools_groups_with_their_own_cut_offs():
    keys = {"by": "sex", "metrics": "recall", "threshold": "fpr(0.2)", "choose_on": {"split": "validation"}}
    rule = {"metric": "recall", "min": 0.1, "by": []}
    with pytest.raises(rf.SpecError, match="each sex has its own cut-off"):
        apply(**keys, require=rule)
    tables = apply(**keys, require=rule, choose_by=[])
    summed = (
        tables["metrics"].group_by("predictor", maintain_order=True).agg(pl.sum("tp") / (pl.sum("tp") + pl.sum("fn")))
    )
    assert tables["require"]["value"].to_list() == pytest.approx(summed["tp"].to_list())


def test_a_model_named_like_a_baseline_is_the_rival():
    long = ROWS.rename({"t": "random"}).unpivot(["s", "random"], index=["y", "id"], variable_name="model")
    rules = [{"metric": "auc", "versus": "random", "min": 0}, {"metric": "auc", "beats": "random"}]
    table = apply(long, score="value", compare={"between": "model", "pair_on": "id"}, require=rules)["require"]
    assert table.select("model", "passed").rows() == [("s", False)] * 2


def test_no_output_pools_models():
    long = ROWS.unpivot(["s", "t"], index=["y", "id"], variable_name="model")
    outputs = [{"show": "gain", "bins": 10, "by": [], "path": "d.md"}, {"show": "metrics", "by": [], "path": "m.md"}]
    tables = apply(
        long, score="value", compare={"between": "model"}, outputs=[*outputs, {"show": "report", "path": "r.md"}]
    )
    assert tables["gain"]["count"].to_list() == [300] * 20
    assert tables["metrics_2" if "metrics_2" in tables else "metrics"]["n"].unique().to_list() == [3000]
    assert "| t |" in Path("m.md").read_text()


@pytest.mark.parametrize("week", [202551 + number // 700 + 48 * (number >= 1400), pl.format("W{}", number // 700 + 7)])
def test_periods_that_a_column_names(week):
    keys = {"metrics": "recall", "threshold": "youden", "choose_on": {"split": "validation"}, "slices": {"over": "sex"}}
    outputs = {"show": "trend", "path": "t.tex"}
    tables = apply(ROWS.with_columns(week=week), by={"column": "week", "period": True}, outputs=outputs, **keys)
    assert (tables["metrics"]["value"].count(), tables["metrics"]["threshold"].n_unique()) == (8, 2)
    assert "week" not in tables["slices"].columns
    assert "xtick={0,1,2,3}" in Path("t.tex").read_text()


@pytest.mark.parametrize("group", [pl.col("g").cast(pl.Decimal(5, 1)), pl.col("g") + 2**60, pl.duration(days="g")])
def test_groups_of_any_type_have_a_figure_and_a_gap(group):
    rule, outputs = {"metric": "auc", "gap": "g", "max": 0.5}, {"show": "trend", "path": "t.tex"}
    assert apply(ROWS.with_columns(g=group), by="g", require=rule, outputs=outputs)["require"]["passed"].all()


def test_slices_that_look_alike_are_told():
    rows = ROWS.with_columns(sex=pl.when(number == 5).then(pl.lit("F")).otherwise("sex"))
    apply(rows, slices={"over": "sex"}, outputs={"show": "report", "path": "r.md"})
    assert "letter case or spacing: sex=F, sex=f" in Path("r.md").read_text()


def test_the_example_fails_on_an_outage_in_weeks_without_labels(here):
    spec = yaml.safe_load((ROOT / "specs/production.yaml").read_text()) | {"outputs": [], "manifest": None}
    loans, outcomes = (pl.read_csv(ROOT / f"examples/data/{name}.csv") for name in ("loans", "loan_outcomes"))
    is_late = pl.col("day") >= "2026-03-16"
    outcomes.join(loans.filter(is_late), on="loan", how="anti").write_csv("outcomes.csv")
    spec |= {"inputs": "loans.csv", "join": {"inputs": "outcomes.csv", "on": "loan"}}

    loans.write_csv("loans.csv")
    assert rf.apply(spec)["require"]["passed"].all()
    loans.with_columns(challenger=pl.when(is_late).then(0.001).otherwise("challenger")).write_csv("loans.csv")
    tables = rf.apply(spec)
    assert tables["require"].filter(~pl.col("passed")).select("metric", "column").rows() == [("psi", "challenger")] * 2
    assert tables["metrics"].filter(metric="selection_rate", predictor="challenger")["value"][-1] == 0
