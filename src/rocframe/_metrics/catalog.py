"""The catalog: every metric's name, kind of input, better direction and range."""

from collections.abc import Sequence
from math import inf

from rocframe._core.options import FPR, distinct, factor, parse_call, rate, several
from rocframe._metrics import labels, probabilities, regression, scores
from rocframe._metrics.readings import Asked, Metric
from rocframe.errors import SpecError

_UNIT, _SIGNED, _ANY_SIZE = (0.0, 1.0), (-1.0, 1.0), (0.0, inf)
_NO_CLASS = "the class is neither present nor predicted"
_ONE_CLASS = "only one class"
_RECALL, _MAX_FPR = rate("r", "0.9"), rate("f", "0.1")

_ENTRIES = [
    Metric("accuracy", "Accuracy", "label", "higher", _UNIT, labels.accuracy, whole=True),
    Metric("macro_accuracy", "Macro accuracy", "label", "higher", _UNIT, labels.macro_accuracy, whole=True),
    Metric("balanced_accuracy", "Balanced accuracy", "label", "higher", _UNIT, labels.macro_accuracy, whole=True),
    Metric("g_mean", "G-mean", "label", "higher", _UNIT, labels.g_mean, whole=True),
    Metric("mcc", "MCC", "label", "higher", _SIGNED, labels.mcc, "only one class is present or predicted", whole=True),
    Metric(
        "kappa",
        "Kappa",
        "label",
        "higher",
        _SIGNED,
        labels.kappa,
        "one class is all that is present and predicted",
        whole=True,
    ),
    Metric("precision", "Precision", "label", "higher", _UNIT, labels.precision, "no row is predicted positive"),
    Metric("recall", "Recall", "label", "higher", _UNIT, labels.recall, "no positive rows"),
    Metric("specificity", "Specificity", "label", "higher", _UNIT, labels.specificity, "no negative rows"),
    Metric("npv", "NPV", "label", "higher", _UNIT, labels.npv, "no row is predicted negative"),
    Metric("f1", "F1", "label", "higher", _UNIT, labels.fbeta, _NO_CLASS),
    Metric("fbeta", "F{}", "label", "higher", _UNIT, labels.fbeta, _NO_CLASS, factor("b", "2")),
    Metric(
        "positive_likelihood_ratio",
        "LR+",
        "label",
        "higher",
        _ANY_SIZE,
        labels.positive_likelihood_ratio,
        "no false positives, or only one class",
    ),
    Metric(
        "negative_likelihood_ratio",
        "LR-",
        "label",
        "lower",
        _ANY_SIZE,
        labels.negative_likelihood_ratio,
        "no true negatives, or only one class",
    ),
    Metric("auc", "AUC", "score", "higher", _UNIT, scores.auc, _ONE_CLASS),
    Metric("gini", "Gini", "score", "higher", _SIGNED, scores.gini, _ONE_CLASS),
    Metric("average_precision", "Average precision", "score", "higher", _UNIT, scores.average_precision, _ONE_CLASS),
    Metric("ks", "KS", "score", "higher", _UNIT, scores.ks, _ONE_CLASS),
    Metric("eer", "EER", "score", "lower", _UNIT, scores.eer, _ONE_CLASS),
    Metric("partial_auc", "pAUC to FPR {}", "score", "higher", _UNIT, scores.partial_auc, _ONE_CLASS, _MAX_FPR),
    Metric(
        "partial_auc_standardized",
        "Std. pAUC to FPR {}",
        "score",
        "higher",
        _UNIT,
        scores.partial_auc_standardized,
        _ONE_CLASS,
        _MAX_FPR,
    ),
    Metric("recall_at_fpr", "Recall at FPR {}", "score", "higher", _UNIT, scores.recall_at_fpr, _ONE_CLASS, FPR),
    Metric(
        "precision_at_recall",
        "Precision at recall {}",
        "score",
        "higher",
        _UNIT,
        scores.precision_at_recall,
        _ONE_CLASS,
        _RECALL,
    ),
    Metric(
        "specificity_at_recall",
        "Specificity at recall {}",
        "score",
        "higher",
        _UNIT,
        scores.specificity_at_recall,
        _ONE_CLASS,
        _RECALL,
    ),
    Metric("brier", "Brier score", "probability", "lower", _ANY_SIZE, probabilities.brier),
    Metric("log_loss", "Log loss", "probability", "lower", _ANY_SIZE, probabilities.log_loss),
    Metric("ece", "ECE", "probability", "lower", _UNIT, probabilities.ece),
    Metric("mae", "MAE", "regression", "lower", _ANY_SIZE, regression.mae),
    Metric("mse", "MSE", "regression", "lower", _ANY_SIZE, regression.mse),
    Metric("rmse", "RMSE", "regression", "lower", _ANY_SIZE, regression.rmse),
    Metric("r2", "R²", "regression", "higher", (-inf, 1.0), regression.r2, "the truth does not vary"),
    Metric("median_ae", "Median AE", "regression", "lower", _ANY_SIZE, regression.median_ae),
    Metric(
        "mape", "MAPE", "regression", "lower", _ANY_SIZE, regression.mape, "a true value is 0, or there are no rows"
    ),
]

CATALOG = {metric.name: metric for metric in _ENTRIES}
_PARAMETERS = {name: metric.parameter for name, metric in CATALOG.items()}


def ask(text: str, key: str = "metrics") -> Asked:
    spelled, name, arguments = parse_call(key, "metric", text, _PARAMETERS)
    return Asked(spelled, CATALOG[name], arguments)


def ask_all(texts: str | Sequence[str]) -> tuple[Asked, ...]:
    asked = tuple(ask(text) for text in several(texts))
    if not asked:
        raise SpecError("`metrics` is empty", "metrics")
    distinct("metrics", [one.text for one in asked])
    if len({one.metric.kind == "regression" for one in asked}) > 1:
        raise SpecError("`metrics` mixes regression and classification", "metrics")
    return asked


def usual_metrics(*, scores: bool, hard_labels: bool, numeric: bool) -> list[str]:
    """What is computed when no metrics are named."""
    if numeric and not scores:
        return ["mae", "rmse", "r2"]
    of_labels = ["accuracy", "macro_accuracy", "precision", "recall", "f1", "mcc"]
    return (["auc", "average_precision"] if scores else []) + (of_labels if hard_labels else [])
