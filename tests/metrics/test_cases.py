"""Small inputs with known answers, each standing for a kind of fault."""

import numpy as np
import polars as pl
import pytest
from oracle import FOUR, binary, multiclass, regression, values
from sklearn import metrics as sk

import rocframe as rf


def test_zero_weight(run):
    frame = FOUR.with_columns(w=pl.Series([1, 1, 1, 0]))
    assert values(run(rf.metrics, frame, "y", "s", weight="w"))["average_precision"] == 0.5


def test_one_class_fails_no_other_group(run):
    frame = pl.concat([FOUR.filter(y=0).with_columns(g=1), FOUR.with_columns(g=2), FOUR.filter(y=1).with_columns(g=3)])
    table = run(rf.metrics, frame, "y", "s", by="g")
    assert table["value"].to_list() == [None, None, 0.75, pytest.approx(5 / 6), None, None]
    assert table["note"].to_list() == ["no positive rows"] * 2 + [None] * 2 + ["no negative rows"] * 2


def test_an_absent_class(run):
    frame = pl.DataFrame({"y": list("aabb"), "a": [2, 2, 0, 0], "b": [0, 0, 2, 2], "c": 0})
    table = run(rf.auc, frame, "y", {label: label for label in "abc"})
    assert table.select("positive", "average", "value", "note").rows() == [
        ("a", None, 1, None),
        ("b", None, 1, None),
        ("c", None, None, "no positive rows"),
        (None, "macro", 1, "2 of 3 classes"),
    ]


def test_scores_need_not_be_probabilities(run):
    frame = pl.DataFrame(2 * np.eye(3), schema=["p_a", "p_b", "p_c"]).with_columns(y=pl.Series(list("abc")))
    assert run(rf.auc, frame, "y", "p_{class}")["value"][-1] == 1
    for metric in ("brier", "log_loss", "ece"):
        with pytest.raises(rf.DataError, match=rf"outside \[0, 1\].*{metric} needs"):
            run(rf.metrics, frame, "y", "p_{class}", metrics=metric)


def test_a_constant_score(run):
    assert values(run(rf.metrics, pl.DataFrame({"y": [1] + [0] * 9, "s": 3}), "y", "s"))["average_precision"] == 0.1


def test_partial_auc(run):
    frame = pl.DataFrame({"y": [1, 0, 1, 0, 0, 0], "s": range(6, 0, -1)})
    table = run(rf.metrics, frame, "y", "s", metrics=["partial_auc(0.5)", "partial_auc_standardized(0.5)"])
    assert table["value"].to_list() == pytest.approx([0.375, 5 / 6])


def test_a_class_that_is_only_predicted(run):
    frame = pl.DataFrame({"y": list("aabb"), "guess": list("acbb")})
    for classes in (None, list("abc")):
        assert (
            run(rf.metrics, frame, "y", prediction="guess", metrics="macro_accuracy", classes=classes)["value"].item()
            == 0.75
        )


def test_regression_edges(run):
    constant = run(
        rf.metrics,
        pl.DataFrame({"y": [0.1] * 3, "fit": [0.1, 0.2, 0.1]}),
        "y",
        prediction="fit",
        metrics="r2",
    )
    assert constant.select("value", "note").row(0) == (None, "the truth does not vary")
    unsigned = pl.DataFrame({"y": [1, 2], "fit": [2, 1]}).cast(pl.UInt32)
    assert run(rf.metrics, unsigned, "y", prediction="fit", metrics="mae")["value"].item() == 1
    far = regression(0).with_columns(pl.col("y", "fit") + 1e9)
    assert values(run(rf.metrics, far, "y", prediction="fit"))["r2"] == pytest.approx(sk.r2_score(far["y"], far["fit"]))


def test_multiclass_against_scikit_learn(run):
    frame = multiclass(2, classes="abcdef")
    y, guess, w, p = frame["y"], frame["guess"], frame["w"], frame.select("^p_.*$").to_numpy()
    names = ["mcc", "kappa", "brier", "log_loss", "f1"]
    found = values(run(rf.metrics, frame, "y", "p_{class}", weight="w", metrics=names, average="weighted"))
    wanted = [
        sk.matthews_corrcoef(y, guess, sample_weight=w),
        sk.cohen_kappa_score(y, guess, sample_weight=w),
        sk.brier_score_loss(y, p, sample_weight=w),
        sk.log_loss(y, p, sample_weight=w),
        sk.f1_score(y, guess, sample_weight=w, average="weighted"),
    ]
    assert [found[name] for name in names] == pytest.approx(wanted)
    pairs = run(rf.auc, frame, "y", "p_{class}", multiclass="ovo", average=["macro", "weighted"])["value"].tail(2)
    assert pairs.to_list() == pytest.approx(
        [sk.roc_auc_score(y, p, multi_class="ovo", average=a) for a in ("macro", "weighted")]
    )
    for keywords in ({"score": "p_{class}"}, {"prediction": "guess"}):
        counts = run(rf.confusion, frame, "y", weight="w", **keywords)["count"]
        np.testing.assert_array_equal(counts, sk.confusion_matrix(y, guess, sample_weight=w).ravel())


def test_cut_offs(run):
    single = pl.DataFrame({"y": [1, 0], "s": pl.Series([0.7, 0.6], dtype=pl.Float32)})
    assert run(rf.metrics, single, "y", "s", metrics="accuracy", threshold=0.7)["value"].item() == 1
    lower = run(rf.confusion, FOUR, "y", "s", threshold=3, direction="lower")
    assert lower.select("truth", "prediction", "count").rows() == [
        ("0", "0", 0),
        ("0", "1", 2),
        ("1", "0", 1),
        ("1", "1", 1),
    ]
    with pytest.raises(rf.DataError, match="give `threshold`"):
        run(rf.metrics, FOUR, "y", "s", metrics="accuracy")


def test_no_prediction_counts_as_wrong(run):
    frame = pl.DataFrame({"y": list("aabb"), "guess": ["a", "Unclassified", "b", "Unclassified"]})
    names = ["accuracy", "recall", "specificity", "precision"]
    assert run(rf.metrics, frame, "y", prediction="guess", positive="a", metrics=names)["value"].to_list() == [
        0.5,
        0.5,
        0.5,
        1,
    ]
    assert run(rf.confusion, frame, "y", prediction="guess")["count"].to_list() == [1, 0, 1, 0, 1, 1]


def test_booleans_meet_zeros_and_ones(run):
    frame = FOUR.with_columns(guess=pl.col("s") > 1)
    assert run(rf.metrics, frame, "y", prediction="guess", metrics="accuracy")["value"].item() == 0.75


def test_probabilities_that_mislead_are_noted(run):
    sure = run(rf.metrics, pl.DataFrame({"y": [1, 0], "p": 0.0}), "y", "p", metrics="log_loss")
    assert sure["value"].item() == pytest.approx(sk.log_loss([1, 0], [0.0, 0.0]))
    assert "count as" in sure["note"].item()
    ones = pl.DataFrame({"y": ["a", "b"], "p_a": 1.0, "p_b": 1.0})
    for ci in (None, "auto", "bootstrap"):
        table = run(rf.metrics, ones, "y", "p_{class}", metrics=["log_loss", "brier"], ci=ci)
        assert table["value"].to_list() == [None, 0.5]
        assert table["note"].str.contains("do not sum to 1").to_list() == [True, True]


def test_baselines(run):
    frame = pl.DataFrame({"y": [1, 0, 0, 0], "s": 0.3})
    names = ["accuracy", "f1", "auc", "average_precision", "recall_at_fpr(0.1)", "brier", "log_loss"]
    table = run(
        rf.metrics,
        frame,
        "y",
        "s",
        metrics=names,
        baselines=["zero_r", "random", "oracle"],
        ties="optimistic",
    )
    assert table["value"].to_numpy().reshape(4, -1)[1:] == pytest.approx(
        np.array(
            [
                [0.75, 0, 0.5, 0.25, 0, 0.1875, sk.log_loss(frame["y"], [0.25] * 4)],
                [0.5, 1 / 3, 0.5, 0.25, 0.1, 0.25, np.log(2)],
                [1, 1, 1, 1, 1, 0, 0],
            ]
        )
    )
    numbers = pl.DataFrame({"y": [0.0, 1.0, 5.0], "fit": 0.0})
    table = run(rf.metrics, numbers, "y", prediction="fit", metrics=["mae", "mse"], baselines=["zero_r", "random"])
    errors = np.linspace(0, 5, 100_001)[:, None] - numbers["y"].to_numpy()
    assert table["value"].to_list()[2:] == pytest.approx(
        [2, 14 / 3, np.abs(errors).mean(), (errors**2).mean()], rel=1e-4
    )


def test_folds_average_classes_first(run):
    frame = multiclass(3, 120).with_columns(fold=pl.row_index() // 30)
    macros = rf.auc(frame, "y", "p_{class}", by="fold").filter(average="macro")["value"]
    row = run(rf.auc, frame, "y", "p_{class}", folds="fold").row(-1, named=True)
    assert (row["value"], row["sd"], row["n"]) == pytest.approx((macros.mean(), macros.std(), 120))
    assert row["note"] == "2 of 3 classes in 2 folds"


@pytest.mark.parametrize("name", ["auc", "average_precision"])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_expressions(name, weight, engine):
    good = binary(4).cast({"s": pl.Float32}).with_columns(pl.col("w") - (pl.row_index() > 9))
    faults = [{"s": np.nan}, {"s": None}, {"y": 2}, {"y": None}, *([{"w": -1}] if weight else [])]
    bad = [
        good.with_columns(g=10 + i, **{k: pl.when(pl.row_index() == 0).then(v).otherwise(k) for k, v in fault.items()})
        for i, fault in enumerate(faults)
    ]
    frame = pl.concat(
        [good, *bad, good.filter(y=0).with_columns(g=8), good.filter(y=1).with_columns(g=9)],
        how="vertical_relaxed",
    ).lazy()
    metric = getattr(pl.col("s").roc, name)("y", weight=weight)
    wanted = rf.metrics(good, "y", "s", by="g", weight=weight, metrics=name)["value"].to_list() + [None] * (
        len(bad) + 2
    )
    for plan in (frame.group_by("g").agg(metric), frame.select("g", metric.over("g")).unique("g")):
        assert plan.sort("g").collect(engine=engine)["s"].to_list() == pytest.approx(wanted)
    windows = good.sort("g").group_by_dynamic("g", every="1i").agg(metric)
    assert windows["s"].to_list() == pytest.approx(wanted[:3])


def test_expressions_never_guess_the_positive():
    frame = FOUR.with_columns(pl.col("y") + 1)
    found = frame.select(a=pl.col("s").roc.auc("y"), b=pl.col("s").roc.auc("y", positive=2, direction="lower"))
    assert found.row(0) == (None, 0.25)


def test_zero_r_takes_the_first_of_equal_classes(run):
    for w in ([0.1, 0.2, 0.3, 0.6], [0.3, 0.2, 0.1, 0.6]):
        frame = pl.DataFrame({"y": list("bbba"), "p": list("bbba"), "w": w})
        table = run(
            rf.metrics,
            frame,
            "y",
            prediction="p",
            weight="w",
            metrics="recall",
            baselines="zero_r",
            average=[],
        )
        assert str(table["value"].to_list()) == "[1.0, 1.0, 1.0, 0.0]"
    assert run(rf.metrics, FOUR, "y", "s", threshold=3, metrics="recall", baselines="zero_r")["value"][1] == 1


def test_odd_types(run):
    half = pl.DataFrame({"y": [1, 0], "s": pl.Series([0.1, 0.05]).cast(pl.Float16)})
    assert run(rf.metrics, half, "y", "s", metrics=["recall", "auc"], threshold=0.1)["value"].to_list() == [
        1,
        1,
    ]
    for frame, keywords in [
        (FOUR.select(pl.col("y").cast(pl.String), guess=pl.col("y") == 1), {"prediction": "guess"}),
        (FOUR.cast({"s": pl.Int128}), {"score": "s"}),
        (FOUR.cast({"y": pl.Duration}), {"score": "s"}),
    ]:
        with pytest.raises(rf.DataError):
            run(rf.metrics, frame, "y", **keywords)
