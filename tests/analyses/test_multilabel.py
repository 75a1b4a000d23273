"""Several labels a row: each as a two-class problem, their averages, and the exact match."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import special, stats
from sklearn import metrics as sk

import rocframe as rf

LABELS = ["news", "art", "sport"]
AVERAGES = ["macro", "weighted", "micro"]


def tagged(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    y = rng.random((rows, 3)) < [0.6, 0.2, 0.35]
    y[:6], y[6:12] = True, False
    p, q = (special.expit(2 * y - 1 + rng.normal(size=(rows, 1)) + rng.normal(size=y.shape)).round(2) for _ in "pq")
    return {"y": y, "p": p, "q": q, "w": rng.uniform(0.5, 2, rows), "g": np.arange(rows) % 2}


def wide(data):
    columns = {f"{name}_{label}": data[name][:, k] for name in "ypq" for k, label in enumerate(LABELS)}
    return pl.DataFrame({"w": data["w"], "g": data["g"], **columns})


FRAME = wide(tagged())


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_against_scikit_learn(seed):
    data = tagged(seed)
    y, p, guess, w = data["y"], data["p"], data["p"] >= 0.5, {"sample_weight": data["w"]}
    of_each = {
        "auc": partial(sk.roc_auc_score, y, p),
        "average_precision": partial(sk.average_precision_score, y, p),
        "f1": partial(sk.f1_score, y, guess),
        "precision": partial(sk.precision_score, y, guess),
    }
    table = rf.metrics(data, "y", "p", metrics=[*of_each, "accuracy", "hamming_loss"], average=AVERAGES, weight="w")
    for name, function in of_each.items():
        expected = [*function(average=None, **w), *(function(average=average, **w) for average in AVERAGES)]
        assert table.filter(metric=name)["value"].to_list() == pytest.approx(expected)
    assert table["value"][-2:].to_list() == pytest.approx(
        [sk.accuracy_score(y, guess, **w), sk.hamming_loss(y, guess, **w)]
    )
    assert table["n"].unique().to_list() == [120]


CALLS = {
    "metrics": partial(
        rf.metrics, metrics=["auc", "mcc", "brier", "support"], average=[], ci="auto", baselines="zero_r"
    ),
    "folds": partial(rf.auc, average=[], folds=(pl.row_index() % 3).alias("fold")),
    "rules": partial(rf.metrics, metrics="recall", average=[], threshold=["youden", 0.3]),
    "curves": partial(rf.curves, kind="pr"),
    "thresholds": rf.thresholds,
    "confusion": rf.confusion,
    "compare": partial(rf.compare, adjust="none"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.slow
def test_each_label_is_as_if_alone(run, call):
    gaps = FRAME.with_columns(pl.col("^y_.*$").cast(pl.Int8)).with_columns(
        y_art=pl.when(pl.col("w") < 1.8).then("y_art")
    )
    table = run(call, gaps, "y_{class}", ["p_{class}", "q_{class}"], by="g", missing="drop")
    assert table.filter(g=0, predictor="p")["positive"].drop_nulls().unique(maintain_order=True).to_list() == LABELS
    assert table["g"].is_sorted()
    for label in LABELS:
        own = gaps.select("g", y=f"y_{label}", p=f"p_{label}", q=f"q_{label}")
        alone = call(own, "y", ["p", "q"], by="g", missing="drop").drop("positive", "events", strict=False)
        assert_frame_equal(table.filter(positive=label).drop("positive", "multilabel", strict=False), alone)


def test_every_form_gives_the_same(run):
    data, names = tagged(), {"metrics": ["f1", "accuracy", "hamming_loss"]}
    expected = rf.metrics(FRAME, "y_{class}", "p_{class}", **names).drop("predictor")
    lists = pl.DataFrame({"y": data["y"].astype(int).tolist(), "p": data["p"].tolist()})
    hard = FRAME.with_columns((pl.col(f"p_{label}") >= 0.5).alias(f"y_hat_{label}") for label in LABELS)
    z = special.logit(data["p"].clip(1e-9, 1 - 1e-9))
    for found in (
        run(rf.metrics, lists, "y", "p", classes=LABELS, **names),
        run(rf.metrics, hard, "y_{class}", prediction="y_hat_{class}", **names),
        rf.metrics({"y": data["y"], "z": z}, "y", "z", transform="sigmoid", classes=LABELS, **names),
    ):
        assert_frame_equal(found.drop("predictor", "cut_off", strict=False), expected.drop("cut_off"))
    assert run(rf.metrics, lists, "y", "p", **names)["value"].equals(expected["value"])
    assert (
        rf.metrics(FRAME, "y_{class}", "p_{class}", positive="art", metrics="f1")["value"].item()
        == expected["value"][1]
    )


def test_an_unknown_label_drops_only_its_own_cell():
    data = {"y": [[1, None], [0, 1], [1, 0], None], "p": [[0.9, 0.9], [0.1, 0.8], [0.7, 0.6], [0.5, 0.5]]}
    names = ["recall", "accuracy", "hamming_loss"]
    table = rf.metrics(data, "y", "p", metrics=names, missing="drop", average=[], task="multilabel")
    assert table["value"].to_list() == pytest.approx([1, 1, 2 / 3, 1 / 5])
    assert table["n"].to_list() == [3, 2, 3, 3]
    with pytest.raises(rf.DataError, match="missing value"):
        rf.auc(data, "y", "p", task="multilabel")


def test_baselines_know_each_labels_own_prior():
    y, names = tagged()["y"], ["auc", "f1", "accuracy", "hamming_loss"]
    table = rf.metrics(tagged(), "y", "p", metrics=names, average="micro", baselines=["zero_r", "random", "oracle"])
    found = table.filter(pl.col("positive").is_null())["value"].to_numpy().reshape(4, 4)
    priors = np.tile(y.mean(axis=0), (len(y), 1))
    guess = priors >= 0.5
    zero_r = [sk.roc_auc_score(y, priors, average="micro"), sk.f1_score(y, guess, average="micro")]
    assert found[1] == pytest.approx([*zero_r, sk.accuracy_score(y, guess), sk.hamming_loss(y, guess)])
    assert found[2:, 2:].tolist() == [[1 / 8, 1 / 2], [1, 0]]


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_an_averages_interval_takes_rows_for_its_units(average):
    data = tagged(rows=300)
    y, guess = data["y"], data["p"] >= 0.5
    value, lower, upper = (
        rf.metrics(data, "y", "p", metrics="f1", average=average, ci="auto").select("value", "lower", "upper").row(-1)
    )
    sums = [(y & guess).astype(int), y.astype(int) + guess]
    hits, both = ((x.sum(axis=0) - x) for x in sums)
    left_out = (2 * hits / both).mean(axis=1) if average == "macro" else 2 * hits.sum(axis=1) / both.sum(axis=1)
    margin = (special.logit(upper) - special.logit(lower)) / 2 * value * (1 - value)
    assert margin == pytest.approx(stats.t.ppf(0.975, 299) * left_out.std() * 299**0.5, rel=0.04)


def test_what_has_no_interval_says_so():
    table = rf.auc(tagged(), "y", "p", average=AVERAGES, ci="delong")
    assert table["lower"].is_null().to_list() == table["note"].is_not_null().to_list() == [False] * 3 + [True] * 3


def test_means_over_folds_average_the_labels_first():
    options = {"metrics": ["f1", "accuracy"], "average": AVERAGES}
    each = rf.metrics(tagged(), "y", "p", by="g", **options)["value"].to_numpy().reshape(2, -1)
    table = rf.metrics(tagged(), "y", "p", folds="g", **options)
    assert table["value"].to_list() == pytest.approx(each.mean(axis=0))
    assert table["sd"].to_list() == pytest.approx(each.std(axis=0, ddof=1))


def test_comparisons_are_one_family():
    values = rf.metrics(tagged(), "y", ["p", "q"], metrics=["f1", "accuracy", "hamming_loss"])
    for metric in ("f1", "accuracy", "hamming_loss"):
        tests = rf.compare(tagged(), "y", ["p", "q"], metric=metric, method="auto", adjust="bonferroni")
        p, q = values.filter(metric=metric)["value"].to_numpy().reshape(2, -1)
        assert tests["difference"].to_list() == pytest.approx(p - q)
        assert tests["p_adjusted"].to_list() == pytest.approx((tests["p_value"] * len(p)).clip(0, 1).to_list())


def test_averaged_curves_have_their_averages_area():
    curves = rf.curves(tagged(), "y", "p", average=["macro", "micro"])
    areas = [np.trapezoid(curve["tpr"], curve["fpr"]) for curve in curves.partition_by("average")]
    assert areas == pytest.approx(rf.auc(tagged(), "y", "p", average=["macro", "micro"])["value"][-2:].to_list())


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.npz"])
@pytest.mark.slow
def test_in_a_spec(here, name, memory):
    data, options = tagged(), {"by": "g", "metrics": ["auc", "f1", "accuracy"], "ci": "auto", "classes": LABELS}
    {"p.csv": FRAME.write_csv, "p.parquet": FRAME.write_parquet}.get(name, partial(np.savez, **data))(name)
    roles = (
        {"truth": "y", "score": ["p", "q"]}
        if name == "p.npz"
        else {"truth": "y_{class}", "score": ["p_{class}", "q_{class}"]}
    )
    outputs = [{"show": "report", "path": "r.html"}] if (name, memory) == ("p.csv", None) else []
    found = rf.apply({"version": 1, "inputs": name, **roles, **options, "outputs": outputs}, memory=memory)["metrics"]
    assert_frame_equal(found.drop("g"), rf.metrics(data, "y", ["p", "q"], **options).drop("g"))
    assert not outputs or "not shown" not in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"score": "w"}, "takes a pattern or a column of lists"),
        ({"score": "p_{class}", "classes": ["art", "sprot"]}, "did you mean 'y_sport'"),
        ({"score": "p_{class}", "tasks": "g"}, "takes no `tasks`"),
        ({"score": "p_{class}", "metrics": "accuracy", "threshold": "youden"}, "one `threshold`"),
        ({"score": "p_{class}", "transform": "softmax", "task": "multilabel"}, "use 'sigmoid'"),
        ({"score": "p_{class}", "transform": "softmax"}, "not one-hot"),
        ({"truth": "q_{class}", "score": "p_{class}"}, "looks continuous"),
    ],
)
def test_refused(keywords, message):
    with pytest.raises(rf.RocframeError, match=message):
        rf.metrics(FRAME, **{"truth": "y_{class}"} | keywords)


def test_labels_taken_a_few_at_a_time(monkeypatch):
    calls = [partial(rf.metrics, metrics=["auc", "f1"], ci="auto"), rf.curves]
    together = [call(tagged(), "y", ["p", "q"], by="g") for call in calls]
    monkeypatch.setattr("rocframe._engine.by_label._AT_ONCE", 240)
    for call, expected in zip(calls, together, strict=True):
        assert_frame_equal(call(tagged(), "y", ["p", "q"], by="g"), expected)


@pytest.mark.parametrize("role", ["score", "prediction"])
def test_one_pattern_has_one_role(role):
    with pytest.raises(rf.SpecError, match=f"is both `truth` and `{role}`"):
        rf.metrics(FRAME, "y_{class}", **{role: "y_{class}"})
