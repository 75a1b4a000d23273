"""Users' own metrics, and scorers for scikit-learn."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal
from sklearn import config_context, datasets
from sklearn import metrics as sk
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import rocframe as rf

pytestmark = pytest.mark.usefixtures("own_metrics")

TWINS = {
    "f1": (lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn), "counts", "higher", (0, 1)),
    "log_loss": (lambda y, p: -(y * p + (1 - y) * (1 - p)).log(), "probabilities", "lower", (0, np.inf)),
    "mae": (lambda y, guess: (y - guess).abs(), "numbers", "lower", (0, np.inf)),
}


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("design", [{"by": "g", "weight": "w"}, {"folds": "g"}])
def test_a_users_metric_gets_what_ours_get(name, design):
    formula, over, better, bounds = TWINS[name]
    rf.define_metric("mine", formula, over=over, better=better, bounds=bounds)
    frame, roles = binary(0, 90), {"score": ["s", "t"]}
    if over == "numbers":
        frame, roles = regression(0).with_columns(flat=10.0), {"prediction": ["fit", "flat"]}
    for call, key, options in (
        (rf.metrics, "metrics", {"ci": "auto", "baselines": "zero_r"}),
        (rf.compare, "metric", {"method": "auto"}),
    ):
        mine, ours = (call(frame, "y", **roles, **design, **options, **{key: text}) for text in ("mine", name))
        assert_frame_equal(mine.drop("metric", "positive"), ours.drop("metric", "positive"), abs_tol=1e-8)


def test_counts_are_in_the_users_own_weights():
    rf.define_metric("cost", lambda tp, fp, fn, tn: 5 * fn + fp, over="counts", better="lower", title="Cost {€}")
    frame = binary(0, 400).with_columns(pl.col("w") * 1000)
    costs = frame.select(pl.col("w") * (pl.col("y") != (pl.col("s") >= 0.5)) * (1 + 4 * pl.col("y"))).to_series()
    table = rf.metrics(frame, "y", "s", metrics="cost", weight="w", ci="auto")
    assert table["value"].item() == costs.sum()
    assert (table["upper"] - table["value"]).item() == pytest.approx(1.97 * costs.std() * 400**0.5, rel=0.06)
    assert "Cost {€}" in rf.table(table)


def test_averages_and_wrong_bounds():
    frame = multiclass(0)
    for bounds in ((0, 0.01), (0, 1)):
        rf.define_metric(
            "jaccard", lambda tp, fp, fn, tn: tp / (tp + fp + fn), over="counts", better="higher", bounds=bounds
        )
        table = rf.metrics(frame, "y", prediction="guess", metrics="jaccard", average=["macro", "weighted", "micro"])
        assert table["value"].is_null().all() == (bounds[1] < 1)
    expected = [sk.jaccard_score(frame["y"], frame["guess"], average=one) for one in ("macro", "weighted", "micro")]
    assert table["value"][-3:].to_list() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "formula", "message"),
    [
        ("auc", lambda y, p: y, "has its own metric"),
        ("two words", lambda y, p: y, "letters, digits"),
        ("mine", lambda y: y, "truth, prediction"),
        ("mine", lambda y, p: 1.0, "truth, prediction"),
        ("mine", lambda y, p: (y - p.mean()) ** 2, "each row alone"),
    ],
)
def test_refused(name, formula, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.define_metric(name, formula, over="numbers", better="lower")


def test_a_spec_reaches_an_installed_metric(here, command, monkeypatch):
    Path("bias.py").write_text(
        "import rocframe as rf\ndef add():\n    rf.define_metric('bias', lambda y, p: p - y, over='numbers', better=0)"
    )
    Path("bias-1.dist-info").mkdir()
    Path("bias-1.dist-info/METADATA").write_text("Name: bias\nVersion: 1")
    Path("bias-1.dist-info/entry_points.txt").write_text("[rocframe.metrics]\nbias = bias:add\nbroken = bias:absent")
    monkeypatch.syspath_prepend(here)
    Path("p.csv").write_text("y,p\n1,2\n3,5\n")
    spec = "version: 1\ninputs: p.csv\ntruth: y\nprediction: p\nrequire: [{metric: bias, max: 1}]"
    Path("s.yaml").write_text(spec)
    done = command("apply", "s.yaml")
    assert (done.exit_code, "1.50000" in done.output) == (1, True)
    Path("s.yaml").write_text(spec.replace("bias", "broken"))
    assert "cannot be loaded" in command("apply", "s.yaml").output


X, Y = datasets.make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
TAGS = np.column_stack([Y == 0, X[:, 0] > 0, X[:, 1] + Y > 1]).astype(int)
WORDS = np.array(["well", "ill"])[(Y > 0).astype(int)]


@pytest.mark.parametrize(
    ("model", "y", "pairs"),
    [
        (LogisticRegression(), Y > 0, {"roc_auc": {}, "neg_log_loss": {"metric": "log_loss"}, "f1": {"metric": "f1"}}),
        (LinearSVC(), WORDS, {"roc_auc": {}, "accuracy": {"metric": "accuracy"}}),
        (LogisticRegression(), Y, {"roc_auc_ovr": {}, "top_k_accuracy": {"metric": "top_k_accuracy(2)"}}),
        (LogisticRegression(), Y, {"f1_weighted": {"metric": "f1", "average": "weighted"}}),
        (KNeighborsClassifier(), TAGS, {"roc_auc": {}, "accuracy": {"metric": "accuracy"}}),
        (Ridge(), X[:, 0] + Y, {"neg_mean_absolute_error": {"metric": "mae"}, "r2": {"metric": "r2"}}),
    ],
)
def test_scorers_equal_scikit_learns(model, y, pairs):
    ours = {f"our {name}": rf.scorer(**{"metric": "auc"} | options) for name, options in pairs.items()}
    found = cross_validate(model, X, y, cv=3, scoring=ours | {name: name for name in pairs}, error_score="raise")
    for name in pairs:
        assert found[f"test_our {name}"] == pytest.approx(found[f"test_{name}"])


def test_a_scorer_takes_the_positive_that_it_is_given():
    model = LogisticRegression().fit(X, WORDS)
    p, scorer = model.predict_proba(X)[:, 0], pickle.loads(pickle.dumps(rf.scorer("average_precision", positive="ill")))
    assert scorer(model, X, WORDS) == pytest.approx(sk.average_precision_score(WORDS == "ill", p))
    assert rf.scorer("recall", positive="ill", threshold=0.8)(model, X, WORDS) == (p[WORDS == "ill"] >= 0.8).mean()
    with pytest.raises(rf.SpecError, match="name the `positive` among ill, well"):
        rf.scorer("recall")(model, X, WORDS)


def test_a_search_in_two_processes_by_a_users_loss():
    from joblib.externals.loky import get_reusable_executor

    rf.define_metric("squared", lambda y, p: (y - p) ** 2, over="probabilities", better="lower")
    scoring = {"ours": rf.scorer("squared"), "theirs": "neg_brier_score"}
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=scoring, refit="ours", cv=2, n_jobs=2)
    try:
        search.fit(X, Y > 0)
    finally:
        get_reusable_executor().shutdown()
    assert search.cv_results_["mean_test_ours"] == pytest.approx(search.cv_results_["mean_test_theirs"])
    assert search.best_params_ == {"C": 1}


@pytest.mark.parametrize(
    ("ours", "theirs"), [("auc", "roc_auc"), ("accuracy", "accuracy"), ("brier", "neg_brier_score")]
)
def test_routed_weights_reach_a_scorer(ours, theirs):
    params = {"sample_weight": np.random.default_rng(0).random(len(Y)) ** 3}
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        scoring = {"ours": rf.scorer(ours), "theirs": sk.get_scorer(theirs)}
        scoring = {name: scorer.set_score_request(sample_weight=True) for name, scorer in scoring.items()}
        both = cross_validate(model, X, Y > 0, cv=3, scoring=scoring, params=params)
        alone = cross_validate(model, X, Y > 0, cv=3, scoring=scoring["ours"], params=params)
        with pytest.raises((UnsetMetadataPassedError, TypeError)):
            cross_validate(model, X, Y > 0, cv=3, scoring=rf.scorer(ours), params=params)
    assert both["test_ours"] == pytest.approx(both["test_theirs"])
    assert alone["test_score"] == pytest.approx(both["test_theirs"])


@pytest.mark.parametrize(("y", "positive"), [(Y > 0, True), (WORDS, "ill")])
def test_a_scorer_tunes_a_threshold(y, positive):
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=10, cv=2).fit(X, y)
        for scoring in (rf.scorer("f1", positive=positive), sk.make_scorer(sk.f1_score, pos_label=positive))
    )
    assert (ours.best_threshold_, ours.best_score_) == pytest.approx((theirs.best_threshold_, theirs.best_score_))


def test_a_class_that_training_lacked():
    model = LogisticRegression().fit(X[Y < 2], Y[Y < 2])
    for ours, theirs in ((rf.scorer("accuracy"), "accuracy"), (rf.scorer("f1", average="macro"), "f1_macro")):
        assert ours(model, X, Y) == pytest.approx(sk.get_scorer(theirs)(model, X, Y))
    padded = np.pad(model.predict_proba(X), ((0, 0), (0, 1)))
    assert rf.scorer("log_loss")(model, X, Y) == pytest.approx(-sk.log_loss(Y, padded))


def test_margins_of_pairs_are_not_taken_for_those_of_classes():
    model = make_pipeline(SVC(decision_function_shape="ovo")).fit(X, Y)
    with pytest.raises(rf.DataError, match="set it to 'ovr'"):
        rf.scorer("auc")(model, X, Y)
    assert rf.scorer("auc")(SVC().fit(X, Y), X, Y) > 0.9
