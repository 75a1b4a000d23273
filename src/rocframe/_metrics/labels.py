"""Metrics of hard labels, from each class's counts against the rest.

A row with no prediction is a false negative of its own class and a true negative of none. So it lowers
recall and specificity, and raises FNR and FPR by as much.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import truediv

import polars as pl

from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import HardLabels, confusion_counts, group_classes
from rocframe._metrics.metric import ANY_SIZE, NO_TEXT, SIGNED, UNIT, ChosenMetric, metric, value_rows
from rocframe._problem.catalog import chance, factor
from rocframe._problem.labels import NO_GUESS

_COUNTS = ["tp", "fp", "fn", "tn", "P", "N", "total", "uncleared"]
# `uncleared` counts the negatives that are not true negatives: the false positives, and those with no prediction.
tp, fp, fn, tn, P, N, _total, _uncleared = map(pl.col, _COUNTS)
_unguessed = pl.col("unguessed")
# `place` is a class's position from 1. `placed` is the sum of the positions that were predicted for its rows.
_place, _placed = pl.col("place"), pl.col("placed")

_class_metric = partial(metric, input="label")
_matrix_metric = partial(metric, input="label", per_class=False)
_mean_recall_metric = partial(_matrix_metric, better="higher", bounds=UNIT, within_classes=True, over_classes=True)
_proportion = partial(_class_metric, better="higher", bounds=UNIT, zero_r_excels=True)
_error_rate = partial(_proportion, better="lower", within_classes=True)
_ratio = partial(_class_metric, bounds=ANY_SIZE, within_classes=True, is_ratio=True)
_at_prevalence = partial(_proportion, parameter=chance("p", "0.05"), within_classes=True)
_NO_CLASS = "the class is neither present nor predicted"


@_proportion(name="ppv", title="PPV", trials=tp + fp, undefined="no row is predicted positive")
@_proportion(title="Precision", trials=tp + fp, undefined="no row is predicted positive")
def precision() -> pl.Expr:
    return tp / (tp + fp)


@_proportion(name="sensitivity", title="Sensitivity", trials=P, undefined="no positive rows", within_classes=True)
@_proportion(title="Recall", trials=P, undefined="no positive rows", within_classes=True)
def recall() -> pl.Expr:
    return tp / P


@_proportion(title="Specificity", trials=N, undefined="no negative rows", within_classes=True)
def specificity() -> pl.Expr:
    return tn / N


@_proportion(title="NPV", trials=tn + fn, undefined="no row is predicted negative")
def npv() -> pl.Expr:
    return tn / (tn + fn)


@_error_rate(title="FPR", trials=N, undefined="no negative rows")
def fpr() -> pl.Expr:
    return _uncleared / N


@_error_rate(title="FNR", trials=P, undefined="no positive rows")
def fnr() -> pl.Expr:
    return fn / P


@_class_metric(title="Selection rate", better=None, bounds=UNIT, trials=P + N, uses_unlabelled_rows=True)
def selection_rate() -> pl.Expr:
    return (tp + fp) / (P + N)


def in_rows(count: pl.Expr) -> pl.Expr:
    """Scale a count back to the user's weights. Their `total` is taken as given, and so adds no variance."""
    return count * (_total / (P + N))


@_class_metric(title="Support", better=None, bounds=ANY_SIZE, is_count=True, reads_truth_only=True)
def support() -> pl.Expr:
    return in_rows(P)


@_at_prevalence(title="PPV at prevalence {}", undefined="no row is predicted positive, or only one class")
def ppv_at_prevalence(p: float) -> pl.Expr:
    return p * recall() / (p * recall() + (1 - p) * fp / N)


@_at_prevalence(title="NPV at prevalence {}", undefined="no row is predicted negative, or only one class")
def npv_at_prevalence(p: float) -> pl.Expr:
    return (1 - p) * specificity() / ((1 - p) * specificity() + p * fn / P)


@_class_metric(title="Youden's J", better="higher", bounds=SIGNED, undefined="only one class", within_classes=True)
def youden() -> pl.Expr:
    return recall() + specificity() - 1


@_class_metric(title="Prevalence", better=None, bounds=UNIT, trials=P + N, reads_truth_only=True)
def prevalence() -> pl.Expr:
    return P / (P + N)


@_class_metric(title="F{}", better="higher", bounds=UNIT, undefined=_NO_CLASS, parameter=factor("b", "2"))
@_class_metric(name="f1", title="F1", better="higher", bounds=UNIT, undefined=_NO_CLASS)
def fbeta(b: float = 1.0) -> pl.Expr:
    return (1 + b**2) * tp / ((1 + b**2) * tp + b**2 * fn + fp)


@_ratio(
    title="LR+",
    better="higher",
    log_variance=1 / tp - 1 / P + 1 / _uncleared - 1 / N,
    undefined="no false positives, or only one class",
)
def positive_likelihood_ratio() -> pl.Expr:
    return recall() / fpr()


@_ratio(
    title="LR-",
    better="lower",
    log_variance=1 / fn - 1 / P + 1 / tn - 1 / N,
    undefined="no true negatives, or only one class",
)
def negative_likelihood_ratio() -> pl.Expr:
    return (fn / P) / specificity()


@_ratio(
    title="Diagnostic odds ratio",
    better="higher",
    log_variance=1 / tp + 1 / _uncleared + 1 / fn + 1 / tn,
    undefined="no false positives or no false negatives",
)
def diagnostic_odds_ratio() -> pl.Expr:
    return tp * tn / (_uncleared * fn)


# The metrics below use all the classes of a group together.


@dataclass(frozen=True)
class Totals:
    """A metric of all classes: each term is summed over the classes, and `finish` turns the sums into the value."""

    terms: tuple[pl.Expr, ...]
    finish: Callable[..., pl.Expr]


def label_formula(chosen: ChosenMetric) -> pl.Expr:
    """Write a metric as an expression on `class_counts`: a value for each class, or an aggregate of a group."""
    formula: Totals | pl.Expr = chosen.formula()
    return formula.finish(*map(stable_sum, formula.terms)) if isinstance(formula, Totals) else formula


@_matrix_metric(title="Accuracy", better="higher", bounds=UNIT, trials=stable_sum(P), across_labels="rows")
def accuracy() -> Totals:
    return Totals((tp, P), truediv)


@_matrix_metric(title="Hamming loss", better="lower", bounds=UNIT, trials=stable_sum(P), across_labels="pooled")
def hamming_loss() -> Totals:
    return Totals((fn, P), truediv)


@_matrix_metric(
    title="Answer rate",
    better="higher",
    bounds=UNIT,
    trials=stable_sum(P),
    zero_r_excels=True,
    uses_unlabelled_rows=True,
    counts_abstentions=True,
    across_labels="pooled",
)
def answer_rate() -> Totals:
    return Totals((P - _unguessed, P), truediv)


def _over_present_classes(term: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    return pl.when(P > 0).then(term).otherwise(0.0), (P > 0).cast(pl.Float64)


@_mean_recall_metric(name="balanced_accuracy", title="Balanced accuracy", unbiased=True)
@_mean_recall_metric(title="Macro accuracy", unbiased=True)
def macro_accuracy() -> Totals:
    return Totals(_over_present_classes(recall()), truediv)


@_mean_recall_metric(title="G-mean")
def g_mean() -> Totals:
    return Totals(_over_present_classes(recall().log()), lambda logs, classes: (logs / classes).exp())


@_matrix_metric(
    title="Kappa", better="higher", bounds=SIGNED, undefined="one class is all that is present and predicted"
)
def kappa() -> Totals:
    """(p_o - p_e) / (1 - p_e), for the observed agreement p_o and the agreement by chance p_e (Cohen 1960)."""
    return Totals((tp, P, P * (tp + fp)), lambda right, n, by_chance: (right * n - by_chance) / (n**2 - by_chance))


@_matrix_metric(
    title="Quadratic kappa",
    better="higher",
    bounds=SIGNED,
    undefined="it needs two classes, a prediction in every row, and `classes` to order labels that are not numbers",
)
def quadratic_kappa() -> Totals:
    """Kappa with quadratic weights (Cohen 1968).

    It is twice the covariance of the true and the predicted position, over their mean squared distance by chance.
    """

    def finish(
        n: pl.Expr, true: pl.Expr, guessed: pl.Expr, products: pl.Expr, squares: pl.Expr, unguessed: pl.Expr
    ) -> pl.Expr:
        by_chance = true * guessed / n
        return pl.when(unguessed == 0).then(2 * (products - by_chance) / (squares - 2 * by_chance))

    # Positions count from that of the largest class, so that no digits are lost in the differences.
    origin = pl.col("origin")
    place, predicted = _place - origin, tp + fp
    products = place * (_placed - origin * P)
    return Totals((P, P * place, predicted * place, products, (P + predicted) * place**2, _unguessed), finish)


@_matrix_metric(title="MCC", better="higher", bounds=SIGNED, undefined="only one class is present or predicted")
def mcc() -> Totals:
    """Matthews's correlation for any number of classes (Gorodkin 2004).

    With c of n rows right, and t_k true and p_k predicted rows of class k, it is (c n - Σ t_k p_k) / √((n² - Σ p_k²)
    (n² - Σ t_k²)). Rows without a prediction count as one more predicted class.
    """

    def finish(
        right: pl.Expr,
        n: pl.Expr,
        by_chance: pl.Expr,
        true_squares: pl.Expr,
        guesses: pl.Expr,
        squares: pl.Expr,
        unguessed: pl.Expr,
    ) -> pl.Expr:
        # Each spread comes from its own total, so that it is exactly zero when one class takes everything.
        spread_of_guesses = (guesses + unguessed) ** 2 - squares - unguessed**2
        return (right * n - by_chance) / (spread_of_guesses * (n**2 - true_squares)).sqrt()

    predicted = tp + fp
    return Totals((tp, P, P * predicted, P**2, predicted, predicted**2, _unguessed), finish)


def class_counts(sample: Sample, labels: HardLabels, counts: pl.LazyFrame | None = None) -> pl.LazyFrame:
    """Give each class's counts against the rest, with a row for each group and class.

    They come from the confusion `counts`, by default the sample's. Weighted counts are multiplied by `unit`.
    """
    counts = confusion_counts(sample, labels) if counts is None else counts
    classes = group_classes(sample, labels)
    counted = _guessed_at_random(counts, classes) if labels.at_random else _guessed(counts, classes, sample)
    group_total = stable_sum(P).over("group")
    unit = unit_of((tp + fn).max().over("group")) if sample.problem.has_weights else pl.lit(1.0)
    true_negatives = N - _uncleared
    return sample.source.hold(
        counted
        # An empty sum may be -0.0, which would turn an infinite ratio negative.
        .with_columns(pl.col("tp", "fn", "fp", "unguessed", "placed").abs() * unit, unit=unit)
        .with_columns(P=tp + fn, uncleared=fp + (stable_sum(_unguessed).over("group") - _unguessed))
        .with_columns(
            N=group_total - P, total=group_total / pl.col("unit"), origin=_place.get(P.arg_max()).over("group")
        )
        # A tiny difference between sums of weights can be rounding alone, so it counts as 0.
        .with_columns(tn=pl.when(true_negatives > 1e-14 * (P + N)).then(true_negatives).otherwise(0.0)),
        whole=True,
    )


def _guessed(counts: pl.LazyFrame, classes: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    weight, guess = pl.col("weight"), pl.col("guess")
    right = pl.col("code") == guess
    by_truth = (
        with_guess_places(counts, classes, sample)
        .group_by("group", "code")
        .agg(
            tp=stable_sum(weight.filter(right)),
            fn=stable_sum(weight.filter(~right)),
            unguessed=stable_sum(weight.filter(guess == NO_GUESS)),
            placed=stable_sum(weight * pl.col("guess_place")),
        )
    )
    by_guess = counts.filter(~right).group_by("group", code=guess).agg(fp=stable_sum(weight))
    return (
        classes.join(by_truth, on=["group", "code"], how="left", maintain_order="left")
        .join(by_guess, on=["group", "code"], how="left", maintain_order="left")
        .fill_null(0)
    )


def _guessed_at_random(sizes: pl.LazyFrame, classes: pl.LazyFrame) -> pl.LazyFrame:
    """Give the expected counts of a uniform guess, without building its confusion matrix, which has no empty cell."""
    weight, count = pl.col("weight").fill_null(0.0), pl.len().over("group")
    return classes.join(sizes.drop("guess"), on=["group", "code"], how="left", maintain_order="left").select(
        pl.exclude("weight"),
        tp=weight / count,
        fn=weight / count * (count - 1),
        unguessed=0.0,
        placed=weight * stable_sum(_place).over("group") / count,
        fp=(stable_sum(weight).over("group") - weight) / count,
    )


def with_guess_places(counts: pl.LazyFrame, classes: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Add the `place` of each row's `guess` among its group's classes."""
    if not sample.problem.task.found:
        return counts.with_columns(guess_place=pl.col("guess") + 1.0)
    places = classes.select("group", guess="code", guess_place="place")
    return counts.join(places, on=["group", "guess"], how="left", maintain_order="left").with_columns(
        pl.col("guess_place").fill_null(0.0)
    )


def pooled(counts: pl.LazyFrame) -> pl.LazyFrame:
    """Add up the classes' counts for the micro average."""
    return counts.group_by("group").agg(stable_sum(pl.col(name)) for name in _COUNTS)


def label_values(sample: Sample, chosen: Sequence[ChosenMetric], labels: HardLabels, micro: bool) -> pl.LazyFrame:
    counts, predictor = class_counts(sample, labels), pl.lit(labels.predictor)
    parts = []
    if per_class := [
        (chosen_metric, chosen_metric.formula(), NO_TEXT) for chosen_metric in chosen if chosen_metric.entry.per_class
    ]:
        positive, shown = sample.problem.task.positive, counts
        if positive is not None:
            shown = counts.filter(pl.col("code") == labels.classes.index(positive))
        parts.append(value_rows(shown, per_class, predictor=predictor, positive=pl.col("label"), support=P))
        if micro:
            parts.append(value_rows(pooled(counts), per_class, predictor=predictor, average=pl.lit("micro")))
    if matrix_metrics := {
        f"m{i}": chosen_metric for i, chosen_metric in enumerate(chosen) if not chosen_metric.entry.per_class
    }:
        sheet = counts.group_by("group").agg(
            **{name: label_formula(chosen_metric) for name, chosen_metric in matrix_metrics.items()}
        )
        values = [(chosen_metric, pl.col(name), NO_TEXT) for name, chosen_metric in matrix_metrics.items()]
        parts.append(value_rows(sheet, values, predictor=predictor))
    if (why := labels.lacking) is None:
        return pl.concat(parts)
    return pl.concat(parts).with_columns(value=pl.when(why.is_null()).then("value"), note=pl.coalesce(why, "note"))
