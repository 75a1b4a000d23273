"""Specs that combine parts, and those whose values were computed elsewhere."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import ROOT
from polars.testing import assert_frame_equal
from scipy import stats

import rocframe as rf

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore::rocframe.errors.RocframeWarning")]
CENTRES = {
    "version": 1,
    "inputs": ROOT / "examples/data/validation.csv",
    "truth": "relapse",
    "score": ["basic", "full"],
    "metrics": ["auc", "oe_ratio"],
    "ci": "auto",
    "combine": {"centre": "random_effects"},
}


def test_a_rule_serves_gates_numbers_figures_and_the_report(pdf_text):
    rules = [
        {"metric": "oe_ratio", "bound": "lower", "min": 0.85},
        {"metric": "auc", "versus": "basic", "bound": "lower", "min": -0.1},
    ]
    shown = {"numbers": "n.tex", "forest": "f.tex", "report": "r.md", "roc": "roc.tex"}
    outputs = [{"show": show, "path": path} for show, path in shown.items()]
    tables = rf.apply(CENTRES | {"require": rules, "outputs": outputs, "compare": {}})
    # The rows pooled would pass the first rule.
    assert tables["require"]["passed"].to_list() == [False, False, True]
    assert tables["require"]["value"][:2].to_list() == tables["metrics"].filter(metric="oe_ratio")["lower"].to_list()
    assert tables["compare"]["method"].item() == "random_effects"
    text = pdf_text(r"\input{n.tex}Share \rocframe{full/oe_ratio/i2} of \rocframe{full/auc/parts}.\par\input{f.tex}")
    assert f"Share {tables['metrics']['i2'][-1]:.3f} of 6." in text
    assert all(words in text for words in ("A (154/620)", "Combined", "Prediction interval"))
    assert "The rows of every centre are pooled" in Path("roc.tex").read_text()
    assert "combined by a random-effects meta-analysis" in Path("r.md").read_text()


@pytest.mark.parametrize("rule", ["mean", "weighted_mean", "random_effects"])
def test_on_partitions(rule):
    spec = CENTRES | {"combine": {"centre": rule}, "compare": {}}
    whole, split = rf.apply(spec), rf.apply(spec, memory="1MB")
    for name in ("metrics", "compare"):
        assert_frame_equal(split[name], whole[name])


@pytest.mark.parametrize("show", ["roc", "calibration", "confusion"])
def test_imputations_are_never_pooled(show):
    spec = CENTRES | {"combine": {"centre": "rubin"}}
    with pytest.raises(rf.SpecError, match="cannot be combined"):
        rf.apply(spec | {"outputs": [{"show": show, "path": "a.csv"}]})
    apart = rf.apply(spec | {"outputs": [{"show": show, "path": "a.csv", "by": "centre"}]})
    assert apart[show]["centre"].n_unique() == 6


def runs():
    dataset, model, fold = np.indices((6, 3, 5)).reshape(3, -1)
    value = 0.7 + 0.02 * dataset + 0.03 * model + np.random.default_rng(0).normal(0, 0.02, len(fold))
    return pl.DataFrame({"dataset": dataset, "model": np.array(list("abc"))[model], "fold": fold, "auc": value})


def given(rows, **keys):
    rows.write_csv("runs.csv")
    spec = {"version": 1, "inputs": "runs.csv", "value": "auc", "folds": "fold", "by": "dataset"}
    return rf.apply(spec | {"rank": {"between": "model"}, "compare": {"between": "model", "reference": "a"}} | keys)


def test_given_values(pdf_text):
    outputs = [{"show": "metrics", "path": "t.tex", "across": "model"}, {"show": "rank", "path": "d.tex"}]
    tables = given(runs(), outputs=[*outputs, {"show": "report", "path": "r.html"}])
    values = runs()["auc"].to_numpy().reshape(6, 3, 5)
    assert tables["metrics"]["value"].to_list() == pytest.approx(values.mean(axis=2).ravel())
    gaps = values[0, 1] - values[0, 0]
    statistic = gaps.mean() / np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    assert tables["compare"]["p_value"][0] == pytest.approx(2 * stats.t.sf(abs(statistic), 4))
    assert tables["rank_overall"]["p_value"][0] == pytest.approx(stats.friedmanchisquare(*values.mean(2).T).pvalue)
    assert_frame_equal(tables["rank"], rf.rank(runs(), "auc", between="model", over="dataset", folds="fold").ranks)
    assert f"{values[5, 2].mean():.3f}" in pdf_text(r"\input{t.tex}\input{d.tex}")


def test_the_direction_of_given_values_is_never_guessed():
    rows = runs().rename({"auc": "result"})
    with pytest.raises(rf.RocframeError, match="set `better`"):
        given(rows, value="result")
    assert [given(rows, value="result", better=way)["rank"]["model"][0] for way in ("higher", "lower")] == ["c", "a"]


CRASHED = (pl.col("dataset") == 2) & (pl.col("model") == "c") & (pl.col("fold") == 3)


@pytest.mark.parametrize("rows", [runs().remove(CRASHED), runs().with_columns(auc=pl.when(~CRASHED).then("auc"))])
@pytest.mark.parametrize("in_spec", [True, False])
def test_a_run_that_crashed(rows, in_spec):
    def ranks(**failed):
        if in_spec:
            return dict(given(rows, rank={"between": "model"} | failed)["rank"].rows())
        return dict(rf.rank(rows, "auc", between="model", over="dataset", folds="fold", **failed).ranks.rows())

    with pytest.raises(rf.DataError, match=r"dataset 2.*model c.*fold 3"):
        ranks()
    means = runs()["auc"].to_numpy().reshape(6, 3, 5).mean(axis=2)
    dropped = stats.rankdata(-np.delete(means, 2, axis=0), axis=1).mean(axis=0)
    assert ranks(failed="drop") == pytest.approx(dict(zip("abc", dropped, strict=True)))
    means[2, 2] = -1
    last = stats.rankdata(-means, axis=1).mean(axis=0)
    assert ranks(failed="last") == pytest.approx(dict(zip("abc", last, strict=True)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"folds": None, "compare": None}, "several values for"),
        ({"truth": "auc"}, "needs the rows that were scored"),
        ({"outputs": [{"show": "roc", "path": "a.png"}]}, "roc"),
    ],
)
def test_given_values_are_refused(keys, message):
    with pytest.raises(rf.RocframeError, match=message):
        given(runs(), **keys)


@pytest.mark.parametrize("failed", ["last", "drop"])
def test_the_mean_ranks_of_a_table_treat_a_failed_run_as_the_ranks_do(failed, here):
    values = np.random.default_rng(0).random(24).tolist()
    runs = pl.DataFrame(product("abcd", "xyz", range(2)), ["set", "model", "fold"], orient="row")
    spec = {"version": 1, "inputs": "-", "value": "auc", "by": "set", "folds": "fold"}
    spec |= {
        "rank": {"between": "model", "failed": failed},
        "outputs": {"show": "metrics", "path": "t.md", "across": "model"},
    }
    ranks = rf.apply(spec, runs.with_columns(auc=pl.Series([None, *values[1:]])))["rank"].sort("model")["mean_rank"]
    assert f"| Mean rank | {' | '.join(f'{rank:.2f}' for rank in ranks)} |" in (here / "t.md").read_text().replace(
        "*", ""
    )
