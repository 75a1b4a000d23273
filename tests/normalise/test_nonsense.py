"""Under default settings a result is right, or the call fails and names the key that settles it."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass
from scipy.special import expit, logit
from sklearn import metrics as sk

import rocframe as rf

ROWS, CLASSES = binary(0, 400, 1000), multiclass(0)


def test_a_column_that_only_happens_to_fit_the_pattern(run):
    rows = CLASSES.with_columns(p_value=0.99)
    with pytest.raises(rf.DataError, match=r"fits a column for value.*`classes`"):
        run(rf.metrics, rows, "y", "p_{class}", metrics="accuracy")
    listed = run(rf.metrics, rows, "y", "p_{class}", metrics="accuracy", classes=list("abc"))
    assert listed["value"].item() == (rows["y"] == rows["guess"]).mean()


def test_a_class_without_rows_is_one_if_the_scores_add_up():
    rows = CLASSES.remove(y="c")
    assert rf.metrics(rows, "y", "p_{class}", metrics="accuracy")["value"].item() == (rows["y"] == rows["guess"]).mean()


@pytest.mark.parametrize(("rows", "score", "transform"), [(ROWS, "s", "sigmoid"), (CLASSES, "p_{class}", "softmax")])
def test_probabilities_are_not_transformed_again(run, rows, score, transform):
    with pytest.raises(rf.DataError, match="probabilities already, and `transform` is for logits"):
        run(rf.metrics, rows, "y", score, metrics="accuracy", transform=transform)


def test_the_transform_may_differ_by_model(run):
    rows, names = ROWS.with_columns(t=logit(ROWS["t"].to_numpy())), ["log_loss", "brier", "recall", "oe_ratio", "auc"]
    options = {"metrics": names, "threshold": 0.4}
    found = run(rf.metrics, rows, "y", ["s", "t"], transform={"t": "sigmoid"}, **options)
    assert found["value"].to_list() == pytest.approx(rf.metrics(ROWS, "y", ["s", "t"], **options)["value"].to_list())
    cuts = run(rf.thresholds, rows, "y", ["s", "t"], transform={"t": "sigmoid"})["threshold"]
    assert cuts.to_list() == pytest.approx(rf.thresholds(ROWS, "y", ["s", "t"])["threshold"].to_list())
    with pytest.raises(rf.DataError, match="the scores of s are probabilities already"):
        run(rf.metrics, rows, "y", ["s", "t"], transform="sigmoid")
    with pytest.raises(rf.SpecError, match="names 'u'"):
        rf.metrics(rows, "y", ["s", "t"], transform={"u": "sigmoid"})


def test_the_transform_by_model_reaches_tests_and_curves():
    rows, plain = ROWS.with_columns(t=4 * pl.col("t") - 2), ROWS.with_columns(t=expit(4 * ROWS["t"].to_numpy() - 2))
    for call, column, options in (
        (rf.compare, "p_value", {"metric": "brier"}),
        (rf.compare, "p_value", {"metric": "accuracy"}),
        (rf.curves, "predicted", {"kind": "calibration"}),
        (rf.metrics, "lower", {"metrics": ["calibration_slope", "log_loss"], "ci": "auto"}),
    ):
        found = call(rows, "y", ["s", "t"], transform={"t": "sigmoid"}, **options)[column]
        assert found.to_list() == pytest.approx(call(plain, "y", ["s", "t"], **options)[column].to_list())


def test_both_columns_of_two_classes_give_the_usual_brier_score():
    both = np.column_stack([1 - ROWS["s"], ROWS["s"]])
    found = rf.metrics({"y": ROWS["y"], "p": both}, "y", "p", metrics="brier")["value"].item()
    assert found == pytest.approx(sk.brier_score_loss(ROWS["y"], ROWS["s"]))


@pytest.mark.parametrize(
    ("truth", "prediction", "cause"),
    [
        ([0, 1, 1], ["No", "Yes", "No"], "coded differently|holds"),
        (["cat", "dog", "cow"], ["0", "1", "2"], "coded differently"),
        ([1, 2, 3], [0, 1, 2], "coded differently"),
        ([0, 1, 1], [-1, 1, 1], "coded differently|holds"),
        ([0, 1, 2, -100], [0, 1, 2, 1], "mark for no label"),
        (["a", "b", "?"], ["a", "b", "a"], "mark for no label"),
        (["cat", "dog", "cat,dog"], ["cat", "dog", "cat"], "sets of labels"),
        (["['a']", "['a', 'b']"], ["['a']", "['a']"], "sets of labels"),
    ],
)
def test_labels_that_are_no_classes(run, truth, prediction, cause):
    rows = pl.DataFrame({"y": truth, "p": prediction})
    with pytest.raises(rf.DataError, match=f"({cause}).*`classes`"):
        run(rf.metrics, rows, "y", prediction="p", metrics="accuracy")
    classes = sorted({*map(str, truth), *map(str, prediction)})
    rows = rows.cast(pl.String)
    found = run(rf.metrics, rows, "y", prediction="p", metrics="accuracy", classes=classes)
    assert found["value"].item() == (rows["y"] == rows["p"]).mean()


@pytest.mark.parametrize("labels", [list(range(100)), [-2, -1, 0, 1], ["New York", "York", "Washington, DC"]])
def test_labels_that_only_look_so_are_classes(labels):
    rows = pl.DataFrame({"y": labels, "p": labels[:1] * len(labels)})
    assert rf.metrics(rows, "y", prediction="p", metrics="accuracy")["value"].item() == 1 / len(labels)


@pytest.mark.parametrize(
    "roles",
    [
        {"score": "y"},
        {"score": pl.col("y")},
        {"prediction": "y"},
        {"score": "s", "weight": "y"},
        {"score": "s", "weight": "s"},
        {"score": "s", "folds": "y"},
        {"score": "s", "weight": "w", "frequency": "w"},
    ],
)
def test_a_column_has_one_role(roles):
    with pytest.raises(rf.SpecError, match=r"column '.' is both `\w+` and `\w+`"):
        rf.metrics(ROWS, "y", **roles)


def test_abstentions_on_negatives_count_against_both_rates(run):
    rows = pl.DataFrame({"y": list("aabbbb"), "p": ["a", "b", "a", "b", "Unclassified", "Unclassified"]})
    names = ["specificity", "fpr", "positive_likelihood_ratio"]
    found = run(rf.metrics, rows, "y", prediction="p", positive="a", metrics=names)
    assert found["value"].to_list() == pytest.approx([0.25, 0.75, 0.5 / 0.75])


def test_missing_values_by_role(run):
    rows = ROWS.with_columns(y=pl.when(pl.row_index() >= 10).then("y"))
    assert run(rf.auc, rows, "y", "s", missing={"truth": "drop"})["n"].item() == 390
    unscored = rows.with_columns(s=pl.when(pl.row_index() < 395).then("s"))
    with pytest.raises(rf.DataError, match=r"column 's'.*5 rows.*'score': 'drop'"):
        run(rf.auc, unscored, "y", "s", missing={"truth": "drop"})
    assert run(rf.auc, unscored, "y", "s", missing={"truth": "drop", "score": "drop"})["n"].item() == 385
    for role, cause in (("label", "unknown role 'label'"), ("weight", "which no column has")):
        with pytest.raises(rf.SpecError, match=cause):
            rf.auc(rows, "y", "s", missing={role: "drop"})


def test_a_bootstrap_does_not_depend_on_how_rows_are_stored():
    options = {"ci": "bootstrap", "resamples": 40}
    rows = ROWS.with_columns(patient=pl.row_index() % 37)
    as_numbers, as_text = (
        rf.auc(rows.cast({"patient": dtype}), "y", "s", cluster="patient", **options) for dtype in (pl.Int64, pl.String)
    )
    assert as_numbers.equals(as_text)
    tags = ROWS.select(y_a="y", y_b=pl.col("g") == 1, p_a="s", p_b="t")
    forward, backward = (rf.auc(frame, "y_{class}", "p_{class}", **options) for frame in (tags, tags.reverse()))
    assert forward["lower"].to_list() == pytest.approx(backward["lower"].to_list())
