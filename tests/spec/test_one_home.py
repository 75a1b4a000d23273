"""Each fact is settled once, so that no two parts of a run can disagree on it."""

import html
import re
from pathlib import Path

import polars as pl
import pytest
from oracle import FOUR, binary, regression

import rocframe as rf

ROWS = binary(0, 120, 50).with_columns(fold=pl.row_index() // 6 % 2)

pytestmark = pytest.mark.usefixtures("here")


def apply(frame, **keys):
    return rf.apply({"version": 1, "inputs": "-", "truth": "y", **keys}, frame)


def report(frame, **keys):
    apply(frame, **keys, outputs={"show": "report", "path": "r.html"})
    return html.unescape(re.sub(r'src="[^"]*"', "", Path("r.html").read_text()))


RESULTS = {
    "auc": lambda frame, by: rf.auc(frame, "y", ["s", "t"], by=by),
    "thresholds": lambda frame, by: rf.thresholds(frame, "y", ["s", "t"], by=by),
    "compare": lambda frame, by: rf.compare(frame, "y", ["s", "t"], by=by),
    "confusion": lambda frame, by: rf.confusion(frame, "y", "s", by=by),
    "roc": lambda frame, by: rf.curves(frame, "y", "s", by=by),
    "calibration": lambda frame, by: rf.curves(frame, "y", "s", by=by, kind="calibration"),
    "residuals": lambda frame, by: rf.residuals(frame, "s", prediction="t", by=by),
}
NAMES = ["sd", "lower", "upper", "negative", "average", "note", "tp", "rule", "reference", "shade", "k0", "*", "^y$"]
FACTS = ["level", "se", "df", "cut_off", "baseline", "chosen_on"]


@pytest.mark.parametrize("kind", RESULTS)
def test_a_group_is_never_taken_for_a_result_column(kind):
    def shown(name):
        result = RESULTS[kind](ROWS.rename({"g": name}), name)
        if kind in ("roc", "calibration", "residuals"):
            return rf.plot(result, renderer="pgfplots").count("\n")
        return rf.table(result, renderer="markdown").splitlines()[1:]

    plain, own = shown("site"), RESULTS[kind](ROWS, None).columns
    for name in NAMES + FACTS:
        if name not in own or name in FACTS:
            assert shown(name) == plain, name


@pytest.mark.parametrize("name", ["sd", "count", "dropped", "threshold", "tied", "zero_r"])
@pytest.mark.slow
def test_a_report_takes_any_group_that_its_tables_do(name):
    keys = {"score": ["s", "t"], "metrics": ["auc", "f1"]}
    text = report(ROWS.rename({"g": name}), by=name, **keys)
    assert text.replace(name, "") == report(ROWS.rename({"g": "site"}), by="site", **keys).replace("site", "").replace(
        name, ""
    )


@pytest.mark.parametrize("name", ["random", "oracle", "zero_r"])
@pytest.mark.parametrize("metric", ["auc", "accuracy", "brier"])
def test_a_model_is_never_taken_for_a_baseline(name, metric):
    others = [other for other in ("zero_r", "random") if other != name]

    def table(model):
        frame = ROWS.with_columns(pl.col("y").cast(pl.Float64).alias(model))
        rf.metrics(frame, "y", ["s", model], metrics=metric, baselines=others).write_csv("stored.csv")
        return rf.table(pl.read_csv("stored.csv"), renderer="markdown")

    assert table(name) == table("model_b").replace(r"model\_b", name.replace("_", r"\_"))


def test_a_report_warns_of_a_model_named_like_a_baseline():
    text = report(ROWS.with_columns(random=1 - pl.col("s")), score=["s", "random"], metrics="auc")
    assert "No better than Zero-R, which ignores the data: random" in text
    assert "Metrics" in report(ROWS.rename({"t": "zero_r"}), score=["s", "zero_r"])


def test_a_figure_gives_such_a_model_its_interval():
    frame = ROWS.rename({"t": "oracle"})
    areas = rf.auc(frame, "y", ["s", "oracle"], ci="delong")
    assert rf.plot(rf.curves(frame, "y", ["s", "oracle"]), renderer="pgfplots", metrics=areas).count("{[}") == 2


@pytest.mark.parametrize("name", ["thresholds", "compare", "rank", "require"])
def test_an_output_may_be_named_like_a_section(name):
    outputs = [
        {"show": "roc", "path": "roc.csv", "name": name},
        {"show": "report", "path": "r.tex"},
        {"show": "numbers", "path": "n.tex"},
    ]
    assert apply(FOUR, score="s", outputs=outputs)[name].equals(rf.curves(FOUR, "y", "s"))
    assert all(Path(output["path"]).stat().st_size for output in outputs)


def test_no_result_hides_another_of_its_name():
    for name, keys in [("require", {"require": {"metric": "auc", "min": 0}}), ("rank_pairs", {"by": "g", "rank": {}})]:
        with pytest.raises(rf.SpecError, match="name: another result is already named"):
            apply(ROWS, score=["s", "t"], outputs={"show": "roc", "path": "roc.csv", "name": name}, **keys)


def test_ranks_follow_the_metrics_direction():
    frame = ROWS.with_columns(good=pl.col("y") * 0.8 + 0.1)
    losses = rf.metrics(frame, "y", ["s", "good"], by="g", metrics="log_loss")

    def first(table, value="value", **keywords):
        return rf.rank(table, value, between="predictor", over="g", **keywords).ranks["predictor"][0]

    assert first(losses) == first(losses.lazy()) == first(losses, -pl.col("value"), better="higher") == "good"
    assert first(losses, better="higher") == "s"
    bare = losses.drop("metric").with_columns(log_loss="value", RMSE="value", my_loss="value")
    assert first(bare, "log_loss") == first(bare, "RMSE") == "good"
    for table, value in ((bare, "my_loss"), (bare, "value"), (losses.with_columns(metric=pl.lit("mine")), "value")):
        with pytest.raises(rf.errors.RocframeError, match="set `better`"):
            first(table, value)
    mixed = rf.metrics(frame, "y", ["s", "good"], by="g", metrics=["auc", "brier"])
    with pytest.raises(rf.DataError, match="mixes metrics"):
        rf.rank(mixed, "value", between="predictor", over=["g", "metric"])


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"direction": "lower", "threshold": 0.3}, "positive at a score of at most 0.3."),
        ({"direction": {"t": "lower"}, "threshold": 0.3}, "at least 0.3 for s, and at most 0.3 for t."),
        ({"threshold": 0.123456789}, "at least 0.123456789."),
        ({}, "at least 0.5."),
    ],
)
def test_the_table_and_the_methods_text_give_the_cut_off_that_was_used(keys, phrase):
    _, metrics, methods = re.split("<h2>(?:Metrics|Methods)</h2>", report(ROWS, score=["s", "t"], metrics="f1", **keys))
    assert phrase in metrics
    assert phrase in methods


@pytest.mark.parametrize("ci", ["delong", "bootstrap"])
def test_a_figure_has_the_tables_interval(ci):
    band = {"show": "roc", "path": "roc.tex", "ci": "bootstrap", "resamples": 20, "level": 0.5}
    rows = ROWS.with_columns(guess=pl.row_index() % 2)
    keys = {"weight": "w", "resamples": 50} if ci == "bootstrap" else {}
    tables = apply(rows, score="s", prediction="guess", metrics=["auc", "f1"], ci=ci, outputs=band, **keys)
    lower, upper = tables["metrics"].select("lower", "upper").row(0)
    figure = Path("roc.tex").read_text()
    assert f"{lower:.3f}, {upper:.3f}" in figure
    assert r"Bands are pointwise 50\% confidence" in figure


def test_a_printed_table_states_its_interval():
    apply(
        regression(0),
        prediction="fit",
        ci="bootstrap",
        resamples=20,
        level=0.9,
        outputs={"show": "metrics", "path": "m.md"},
    )
    assert "90% confidence intervals by bootstrap percentiles" in Path("m.md").read_text()
