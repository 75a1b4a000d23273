"""Metrics of hard labels, from each class's counts against the rest.

A row with no prediction is a false negative of its own class and a true negative of none.
"""

from collections.abc import Sequence

import polars as pl

from rocframe._core.results import pick
from rocframe._core.sample import Sample, total
from rocframe._metrics.confusion import HardLabels, confusion_counts
from rocframe._metrics.readings import NO_TEXT, Asked, readings

_COUNTS = ["tp", "fp", "fn", "tn", "P", "N"]
tp, fp, fn, tn, P, N = map(pl.col, _COUNTS)
_unguessed = pl.col("unguessed")


def precision() -> pl.Expr:
    return tp / (tp + fp)


def recall() -> pl.Expr:
    return tp / P


def specificity() -> pl.Expr:
    return tn / N


def npv() -> pl.Expr:
    return tn / (tn + fn)


def fbeta(b: float = 1.0) -> pl.Expr:
    return (1 + b**2) * tp / ((1 + b**2) * tp + b**2 * fn + fp)


def positive_likelihood_ratio() -> pl.Expr:
    return recall() / (fp / N)


def negative_likelihood_ratio() -> pl.Expr:
    return (fn / P) / specificity()


# The rest aggregate over the classes of a group.


def accuracy() -> pl.Expr:
    return total(tp) / total(P)


def macro_accuracy() -> pl.Expr:
    return total(recall().filter(P > 0)) / (P > 0).sum()


def g_mean() -> pl.Expr:
    return (total(recall().filter(P > 0).log()) / (P > 0).sum()).exp()


def _beyond_chance() -> pl.Expr:
    return total(tp) * total(P) - total(P * (tp + fp))


def kappa() -> pl.Expr:
    return _beyond_chance() / (total(P) ** 2 - total(P * (tp + fp)))


def mcc() -> pl.Expr:
    # Each spread comes from its own total, so that it is exactly zero when one class takes everything.
    predicted, unguessed = tp + fp, total(_unguessed)
    spread_of_guesses = (total(predicted) + unguessed) ** 2 - total(predicted**2) - unguessed**2
    spread_of_truth = total(P) ** 2 - total(P**2)
    return _beyond_chance() / (spread_of_guesses * spread_of_truth).sqrt()


def _class_counts(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    counts = confusion_counts(sample, labels)
    weight, guess = pl.col("weight"), pl.col("guess")
    right = pl.col("code") == guess
    by_truth = counts.group_by("group", "code").agg(
        tp=total(weight.filter(right)),
        fn=total(weight.filter(~right)),
        unguessed=total(weight.filter(guess == len(labels.classes))),
    )
    by_guess = counts.filter(~right).group_by("group", code=guess).agg(fp=total(weight))
    codes = pl.LazyFrame().select(code=pl.int_range(len(labels.classes), dtype=pl.UInt32))
    everything = total(P).over("group")
    left = N - fp - (total(_unguessed).over("group") - _unguessed)
    return sample.source.hold(
        sample.groups.select("group")
        .join(codes, how="cross", maintain_order="left_right")
        .join(by_truth, on=["group", "code"], how="left", maintain_order="left")
        .join(by_guess, on=["group", "code"], how="left", maintain_order="left")
        .fill_null(0)
        .with_columns(P=tp + fn)
        .with_columns(N=everything - P)
        # What subtraction leaves of sums of weights can be rounding alone.
        .with_columns(tn=pl.when(left > 1e-14 * (P + N)).then(left).otherwise(0.0))
    )


def label_readings(sample: Sample, asked: Sequence[Asked], labels: HardLabels, micro: bool) -> pl.LazyFrame:
    counts, predictor = _class_counts(sample, labels), pl.lit(labels.predictor)
    parts = []
    if per_class := [(one, one.formula(), NO_TEXT) for one in asked if not one.metric.whole]:
        positive, shown = sample.problem.positive, counts
        if positive is not None:
            shown = counts.filter(pl.col("code") == labels.classes.index(positive))
        name = pick(labels.classes, pl.col("code"))
        parts.append(readings(shown, per_class, predictor=predictor, positive=name, support=P))
        if micro:
            pooled = counts.group_by("group").agg(total(pl.col(name)) for name in _COUNTS)
            parts.append(readings(pooled, per_class, predictor=predictor, average=pl.lit("micro")))
    if whole := {f"m{i}": one for i, one in enumerate(asked) if one.metric.whole}:
        sheet = counts.group_by("group").agg(**{name: one.formula() for name, one in whole.items()})
        values = [(one, pl.col(name), NO_TEXT) for name, one in whole.items()]
        parts.append(readings(sheet, values, predictor=predictor))
    return pl.concat(parts)
