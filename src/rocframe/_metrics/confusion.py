"""Hard labels, and the confusion counts that they make."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import polars as pl

from rocframe._core.columns import Column
from rocframe._core.keywords import Keywords
from rocframe._core.labels import NO_PREDICTION, is_label, label_code, naturally_sorted
from rocframe._core.naming import pick, with_keys
from rocframe._core.options import hint
from rocframe._core.problem import Problem
from rocframe._core.result import CutOff
from rocframe._core.sample import Sample
from rocframe._core.tasks import Binary, Multiclass
from rocframe.errors import SpecError

Threshold = float | Mapping[str, float]

_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class HardLabels:
    """One predictor's `code` and `guess` per row: positions in `classes`, or one past them for no guess."""

    predictor: str
    classes: tuple[str, ...]
    code: pl.Expr
    guess: pl.Expr


@dataclass(frozen=True)
class Labelling:
    """How hard labels are made, where they are not given."""

    cut_offs: tuple[CutOff, ...] = ()
    """One for each competing score."""
    unit_interval: str | None = None
    """Why the scores must lie in [0, 1], if they must."""


def choose_labelling(keywords: Keywords, problem: Problem, *, needed: bool = True) -> Labelling:
    if not needed or problem.predictions or not isinstance(problem.task, Binary):
        keywords.leave("threshold", "`threshold` applies only where hard labels are needed and come from one score")
        return Labelling()
    threshold, names, unit_interval = keywords.take("threshold"), [column.name for column in problem.scores], None
    if threshold is None:
        threshold, unit_interval = (
            _EVEN_ODDS,
            f"give `threshold`, whose default of {_EVEN_ODDS} suits only probabilities",
        )
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    for name in sorted(given.keys() - set(names)):
        raise SpecError(f"`threshold` names {name!r}, which is no score; {hint(name, names)}", "threshold")
    for name in names:
        if not isinstance(value := given.get(name), Real) or value != value:
            raise SpecError(f"`threshold` needs a number for {name!r}, not {value!r}", "threshold")
    cut_offs = tuple(CutOff(name, lower, given[name]) for name, lower in zip(names, problem.lower, strict=True))
    return Labelling(cut_offs, unit_interval)


def hard_labels(problem: Problem, labelling: Labelling) -> list[HardLabels]:
    code, task, classes = pl.col("code"), problem.task, problem.task.classes
    if problem.predictions:
        return [
            HardLabels(column.name, classes, code, _predicted(pl.col(name), column, classes))
            for name, column in problem.with_role("prediction").items()
        ]
    if isinstance(task, Multiclass):
        return [HardLabels(task.model, classes, code, pl.lit(task.scored_codes).gather(top_score(problem)))]
    positive = str(task.positive)
    others = [label for label in classes if label != positive]
    pair = (positive, others[0] if len(others) == 1 else f"not {positive}")
    labels = []
    for (name, column), cut_off in zip(problem.with_role("score").items(), labelling.cut_offs, strict=True):
        # In the column's own precision, or a Float32 0.7 would fall short of 0.7.
        cut = pl.lit(cut_off.value, column.dtype if column.dtype.is_float() else None)
        called = pl.col(name) <= cut if cut_off.lower else pl.col(name) >= cut
        labels.append(HardLabels(column.name, pair, (~pl.col("y")).cast(pl.UInt32), (~called).cast(pl.UInt32)))
    return labels


def top_score(problem: Problem) -> pl.Expr:
    """The position of each row's most positive score; the first, where several tie."""
    scores = pl.concat_arr(f"s{i}" for i in range(len(problem.scores))).arr
    return scores.arg_min() if problem.lower[0] else scores.arg_max()


def _predicted(value: pl.Expr, column: Column, classes: tuple[str, ...]) -> pl.Expr:
    guess = label_code(value, column.dtype, classes, len(classes) - 1)
    if NO_PREDICTION in classes:
        return guess
    return pl.when(is_label(value, column.dtype, NO_PREDICTION)).then(len(classes)).otherwise(guess)


def confusion_counts(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """`weight` by `group`, `code` and `guess`, where it is not zero."""
    code, guess = labels.code, labels.guess.cast(pl.UInt32)
    return sample.remember(
        ("confusion", labels.predictor),
        lambda: sample.totals(lambda rows: rows.with_columns(code=code, guess=guess), ["group", "code", "guess"]),
    )


def confusion_table(sample: Sample, labelling: Labelling, listed: bool) -> pl.LazyFrame:
    """Every cell of each predictor's matrix, with the classes as `listed` by the user or in natural order."""
    tables = []
    for i, labels in enumerate(hard_labels(sample.problem, labelling)):
        counts, classes = confusion_counts(sample, labels), labels.classes
        shown = (
            sorted(classes, key=[*sample.problem.task.classes, *classes].index) if listed else naturally_sorted(classes)
        )
        codes = pl.LazyFrame({"code": pl.Series([classes.index(label) for label in shown], dtype=pl.UInt32)})
        no_guess = counts.select("guess").filter(pl.col("guess") == len(classes)).unique()
        guesses = pl.concat([codes.rename({"code": "guess"}), no_guess])
        grid = sample.groups.select("group").join(codes, how="cross", maintain_order="left_right")
        tables.append(
            grid.join(guesses, how="cross", maintain_order="left_right")
            .join(counts, on=["group", "code", "guess"], how="left", maintain_order="left")
            .select(
                parent="group",
                order=i,
                predictor=pl.lit(labels.predictor),
                truth=pick(classes, pl.col("code")),
                prediction=pick([*classes, NO_PREDICTION], pl.col("guess")),
                count=pl.col("weight").fill_null(0.0),
            )
        )
    return with_keys(pl.concat(tables).sort("parent", "order", maintain_order=True), sample)
