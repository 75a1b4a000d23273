"""Every entry of the catalog has an independent value, and passes the same invariance tests."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from oracle import binary, cut_offs, logistic, multiclass, regression, smooth_curve
from polars.testing import assert_frame_equal
from scipy.special import logit
from scipy.stats import ks_2samp
from sklearn import metrics as sk

import rocframe as rf
from rocframe._metrics.catalog import METRICS
from rocframe._problem.result import merit


def of_labels(function, **options):
    return lambda y, s: function(y, s >= 0.5, **options)


def best(merit, allowed):
    def find(y, s):
        *_, (_, P, N) = points = cut_offs(y.tolist(), s.tolist(), [1] * len(y))
        return float(max(merit(tp, fp, P, N) for _, tp, fp in points if allowed(tp / P, fp / N)))

    return find


def partial_area(y, s):
    return (2 * sk.roc_auc_score(y, s, max_fpr=0.1) - 1) * (0.1 - 0.005) + 0.005


def equal_error(y, s):
    fpr, tpr, _ = sk.roc_curve(y, s, drop_intermediate=False)
    along = fpr + tpr
    return np.interp(1, along, fpr)


def least_detection_cost(y, s, prior=0.01):
    fpr, tpr, _ = sk.roc_curve(y, s, drop_intermediate=False)
    return (prior * (1 - tpr) + (1 - prior) * fpr).min() / min(prior, 1 - prior)


def calibration_error(y, s, count=10):
    bins = np.searchsorted(np.arange(1, count) / count, s)
    return sum(abs((y - s)[bins == b].sum()) for b in range(count)) / len(y)


def at_prevalence(y, s, label):
    """The predictive value of rows weighted to a prevalence of 0.05."""
    return sk.precision_score(
        y, s >= 0.5, pos_label=label, sample_weight=np.where(y, 0.05 / y.sum(), 0.95 / (1 - y).sum())
    )


def area_above_recall(y, s):
    """With the classes swapped, it is the area up to a false positive rate of 0.2."""
    return (2 * sk.roc_auc_score(1 - y, -s, max_fpr=0.2) - 1) * (0.2 - 0.02) + 0.02


def found_at_top(y, s):
    """The positives among the top tenth, on average over every order of the ties."""
    each = [y[s == score].mean() for score in np.sort(s)[::-1]]
    return np.interp(len(y) / 10, np.arange(len(y) + 1), np.cumsum([0, *each]))


REFERENCES = {
    "precision_at_top": lambda y, s: found_at_top(y, s) / (len(y) / 10),
    "recall_at_top": lambda y, s: found_at_top(y, s) / y.sum(),
    "lift_at_top": lambda y, s: found_at_top(y, s) / (y.sum() / 10),
    "fpr": lambda y, s: sk.confusion_matrix(y, s >= 0.5, normalize="true")[0, 1],
    "fnr": lambda y, s: sk.confusion_matrix(y, s >= 0.5, normalize="true")[1, 0],
    "selection_rate": lambda y, s: (s >= 0.5).mean(),
    "mean_score": lambda y, s: s.mean(),
    "answer_rate": lambda y, s: 1.0,
    "labelled_share": lambda y, s: 1.0,
    "support": lambda y, s: y.sum(),
    "hamming_loss": of_labels(sk.hamming_loss),
    "quadratic_kappa": of_labels(sk.cohen_kappa_score, weights="quadratic"),
    "top_k_accuracy": lambda y, s: 1.0,
    "ppv_at_prevalence": partial(at_prevalence, label=1),
    "npv_at_prevalence": partial(at_prevalence, label=0),
    "youden": of_labels(sk.balanced_accuracy_score, adjusted=True),
    "prevalence": lambda y, s: y.mean(),
    "partial_auc_above_recall": area_above_recall,
    "sensitivity_at_specificity": best(lambda tp, fp, P, N: tp / P, lambda tpr, fpr: float(1 - fpr) >= 0.9),
    "specificity_at_sensitivity": best(lambda tp, fp, P, N: 1 - fp / N, lambda tpr, fpr: float(tpr) >= 0.9),
    "oe_ratio": lambda y, s: y.sum() / s.sum(),
    "calibration_intercept": lambda y, s: logistic(y, np.ones((len(y), 1)), logit(s))[0],
    "calibration_slope": lambda y, s: logistic(y, np.column_stack([np.ones(len(y)), logit(s)]))[1],
    "ici": lambda y, s: np.abs(smooth_curve(y, s)(s) - s).mean(),
    "scaled_brier": sk.r2_score,
    "net_benefit": lambda y, s: (y[s >= 0.2].sum() - (1 - y[s >= 0.2]).sum() / 4) / len(y),
    "accuracy": of_labels(sk.accuracy_score),
    "macro_accuracy": of_labels(sk.balanced_accuracy_score),
    "balanced_accuracy": of_labels(sk.balanced_accuracy_score),
    "g_mean": lambda y, s: np.sqrt(sk.recall_score(y, s >= 0.5, average=None).prod()),
    "mcc": of_labels(sk.matthews_corrcoef),
    "kappa": of_labels(sk.cohen_kappa_score),
    "precision": of_labels(sk.precision_score),
    "recall": of_labels(sk.recall_score),
    "sensitivity": of_labels(sk.recall_score),
    "ppv": of_labels(sk.precision_score),
    "diagnostic_odds_ratio": lambda y, s: np.divide(*sk.class_likelihood_ratios(y, s >= 0.5)),
    "specificity": of_labels(sk.recall_score, pos_label=0),
    "npv": of_labels(sk.precision_score, pos_label=0),
    "f1": of_labels(sk.f1_score),
    "fbeta": of_labels(sk.fbeta_score, beta=2),
    "positive_likelihood_ratio": lambda y, s: sk.class_likelihood_ratios(y, s >= 0.5)[0],
    "negative_likelihood_ratio": lambda y, s: sk.class_likelihood_ratios(y, s >= 0.5)[1],
    "auc": sk.roc_auc_score,
    "gini": lambda y, s: 2 * sk.roc_auc_score(y, s) - 1,
    "average_precision": sk.average_precision_score,
    "ks": lambda y, s: ks_2samp(s[y == 1], s[y == 0], method="asymp").statistic,
    "eer": equal_error,
    "min_dcf": least_detection_cost,
    "partial_auc": partial_area,
    "partial_auc_standardized": partial(sk.roc_auc_score, max_fpr=0.1),
    "recall_at_fpr": best(lambda tp, fp, P, N: tp / P, lambda tpr, fpr: float(fpr) <= 0.05),
    "precision_at_recall": best(lambda tp, fp, P, N: tp / (tp + fp), lambda tpr, fpr: float(tpr) >= 0.9),
    "specificity_at_recall": best(lambda tp, fp, P, N: 1 - fp / N, lambda tpr, fpr: float(tpr) >= 0.9),
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
    "ece": calibration_error,
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "median_ae": sk.median_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
}
# Those over follow-up have the same tests in test_censored.py.
SPELLED = {name: metric.example for name, metric in METRICS.items() if metric.input != "time"}
NUMERIC = [SPELLED[name] for name, metric in METRICS.items() if metric.input == "regression"]
OF_CLASSES = [text for text in SPELLED.values() if text not in NUMERIC]
BASELINES = ["zero_r", "random", "oracle"]
PROBLEMS = {
    "binary": (binary(0, 90), {"score": ["s", "t"], "metrics": OF_CLASSES}),
    "multiclass": (
        multiclass(0),
        {"score": "p_{class}", "metrics": OF_CLASSES, "average": ["macro", "weighted", "micro"]},
    ),
    "ovo": (multiclass(1), {"score": "p_{class}", "metrics": OF_CLASSES, "multiclass": "ovo"}),
    "regression": (regression(0), {"prediction": "fit", "metrics": NUMERIC}),
}


@pytest.mark.parametrize("name", SPELLED)
def test_reference_value(name):
    for seed, levels in enumerate([3, 8, 10**6, 10**6]):
        if METRICS[name].input == "regression":
            frame, role, column = regression(seed, 60 + seed), "prediction", "fit"
        else:
            frame, role, column = binary(seed, levels=levels), "score", "s"
            frame = frame.with_columns(s=1 - pl.col("s")) if seed == 3 else frame
        value = rf.metrics(frame, "y", metrics=SPELLED[name], **{role: column})["value"].item()
        assert value == pytest.approx(REFERENCES[name](frame["y"].to_numpy(), frame[column].to_numpy()), abs=1e-10)


@pytest.fixture(params=PROBLEMS)
def problem(request):
    frame, keywords = PROBLEMS[request.param]
    return frame, partial(rf.metrics, truth="y", baselines=BASELINES, **keywords)


def assert_same(first, second, *ignored):
    assert first["value"].count() > first.height * 0.7
    first, second = (table.drop(*ignored, "weighted_by", strict=False) for table in (first, second))
    assert_frame_equal(first, second, rel_tol=1e-11, abs_tol=1e-12)


def test_row_order(problem):
    frame, measure = problem
    assert_same(measure(frame, weight="w"), measure(frame.sample(fraction=1, shuffle=True, seed=0), weight="w"))


def test_integer_weights_are_repeated_rows(problem):
    frame, measure = problem
    assert_same(measure(frame, weight="w"), measure(frame[np.repeat(np.arange(frame.height), frame["w"])]), "n")


@pytest.mark.parametrize("factor", [0.1, 1e82, 1e200, 1e-200])
@pytest.mark.slow
def test_the_scale_of_weights(problem, factor):
    frame, measure = problem
    scaled, value = measure(frame, weight=pl.col("w") * factor, by="g"), pl.col("value")
    scaled = scaled.with_columns(value=pl.when(metric="support").then(value / factor).otherwise(value))
    assert_same(measure(frame, weight="w", by="g"), scaled)


def test_zero_weights_are_no_rows(problem):
    frame, measure = problem
    assert_same(measure(frame, weight=(pl.col("w") > 1).alias("kept")), measure(frame.filter(pl.col("w") > 1)))


def test_groups_are_independent(problem):
    frame, measure = problem
    assert_same(
        measure(frame, by="g"),
        pl.concat(measure(part) for part in frame.sort("g").partition_by("g")).insert_column(
            0, measure(frame, by="g")["g"]
        ),
    )


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
@pytest.mark.slow
def test_lazy_equals_eager(problem, engine):
    frame, measure = problem
    for keywords in ({}, {"by": "g", "weight": "w"}, {"folds": "g"}):
        assert_same(measure(frame, **keywords), measure(frame.lazy(), **keywords).collect(engine=engine))


def test_label_spelling():
    frame, keywords = PROBLEMS["binary"]
    renamed = frame.with_columns(pl.col("y").replace_strict({0: "well", 1: "ill"}))
    assert_same(rf.metrics(frame, "y", **keywords), rf.metrics(renamed, "y", positive="ill", **keywords), "positive")
    frame, keywords = PROBLEMS["multiclass"]
    renamed = frame.with_columns(pl.col("y").replace_strict({"a": 30, "b": 2, "c": 1}))
    mapping = {"score": {1: "p_c", 30: "p_a", 2: "p_b"}, "classes": [30, 2, 1]}
    assert_same(rf.metrics(frame, "y", **keywords), rf.metrics(renamed, "y", **keywords | mapping), "positive")


def test_range_and_direction(problem, monkeypatch):
    frame, measure = problem
    # Results are clipped to the declared bounds, so those are lifted here. Scores turned round reach the other end.
    declared = dict(METRICS)
    for name, metric in declared.items():
        monkeypatch.setitem(METRICS, name, replace(metric, bounds=(-np.inf, np.inf)))
    backward = frame.with_columns(-pl.col(pl.Float64) + 1, g=pl.col("g") + 3)
    table = measure(pl.concat([frame, backward]), weight=pl.col("w") / 7, by="g")
    assert table.filter(pl.col("value").is_null())["note"].null_count() == 0
    for (text,), rows in table.drop_nulls("value").group_by("metric"):
        metric = declared[text.split("(")[0]]
        low, high = metric.bounds
        assert rows["value"].is_between(low - 1e-12, high + 1e-12).all(), text
        if metric.better is not None and "oracle" in rows["predictor"]:
            # The best of these depends on the number of events, and so is each group's and class's own.
            by_events = text.startswith("net_benefit") or "_at_top" in text
            alike = (
                [name for name in ("g", "positive", "negative", "average") if name in rows.columns]
                if by_events
                else [pl.lit(0)]
            )
            merits = merit(pl.col("value"), metric.better)
            lead = merits.filter(pl.col("predictor") == "oracle").min() - merits.max()
            assert rows.group_by(alike).agg(lead=lead)["lead"].min() >= -1e-12, text


@pytest.mark.slow
def test_every_metric_has_a_bootstrap_interval(problem):
    frame, measure = problem
    keywords = {"ci": "bootstrap", "resamples": 40, "by": "g"}
    table = measure(frame, **keywords)
    real = table.filter(~pl.col("predictor").is_in(BASELINES), pl.col("value").is_not_null())
    real = real.remove(pl.col("metric").is_in(["support", "labelled_share", "answer_rate"]))
    lacking = real.filter(pl.col("lower").is_null())
    assert lacking["note"].str.contains("no interval holds its level|no variance").fill_null(False).all()
    assert lacking.height < real.height / 2
    real = real.drop_nulls("lower")
    assert (real["lower"] < real["upper"]).all()
    assert real.select(pl.col("value").is_between(pl.col("lower") - 1e-12, pl.col("upper") + 1e-12).mean()).item() > 0.9
    assert_same(table, measure(frame.reverse(), **keywords))


@pytest.mark.parametrize("seed", range(3))
def test_other_priors_and_numbers_of_bins(run, seed):
    rows = binary(seed, 300, 50)
    y, s = rows["y"].to_numpy().astype(int), rows["s"].to_numpy()
    wanted = {f"min_dcf({prior})": least_detection_cost(y, s, prior) for prior in (0.3, 0.5, 0.9)}
    wanted |= {f"ece({count})": calibration_error(y, s, count) for count in (1, 7, 15)}
    assert run(rf.metrics, rows, "y", "s", metrics=list(wanted))["value"].to_list() == pytest.approx([*wanted.values()])
