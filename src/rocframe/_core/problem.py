"""The problem: the keywords that every call shares, checked once and frozen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import polars as pl

from rocframe._core.columns import CLASS, Column, Finder, IntoColumn, expand_pattern
from rocframe._core.labels import MAX_CLASSES, Label, label_text, likeness
from rocframe._core.options import distinct, hint, listing, one_of, several
from rocframe.errors import SpecError

Columns = IntoColumn | Sequence[IntoColumn]
Score = Columns | Mapping[Any, IntoColumn]
Direction = Literal["higher", "lower"]
Directions = Direction | Mapping[str, Direction]
Multiclass = Literal["ovr", "ovr_max", "ovo"]
Missing = Literal["raise", "drop"]
Ties = Literal["diagonal", "interleave", "optimistic", "pessimistic"]

SELF_EVIDENT = ({"false", "true"}, {"0", "1"}, {"-1", "1"})
"""The pairs of labels whose positive needs no naming."""

MAX_OVO_CLASSES = 200


@dataclass(frozen=True)
class Problem:
    truth: Column
    scores: tuple[Column, ...] = ()
    lower: tuple[bool, ...] = ()
    """For each score, whether lower is more positive."""
    predictions: tuple[Column, ...] = ()
    classes: tuple[str, ...] = ()
    """Empty where the data decide: `positive` and one other, or else every label found."""
    positive: str | None = None
    inferred: bool = False
    multiclass: Multiclass | None = None
    """None unless each score belongs to a class."""
    scored: tuple[str, ...] = ()
    """The class of each score."""
    model: str = "score"
    """The name of the predictor that the classes' scores make up together."""
    by: tuple[Column, ...] = ()
    folds: Column | None = None
    weight: Column | None = None
    cluster: Column | None = None
    pair_on: tuple[Column, ...] = ()
    drop: bool = False
    regression: bool = False

    @property
    def keys(self) -> tuple[Column, ...]:
        return (*self.by, self.folds) if self.folds else self.by

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in order of their codes. An unnamed negative class is left out, and comes last."""
        return self.classes or tuple(several(self.positive))

    @property
    def class_count(self) -> int:
        return len(self.classes) or 2

    @property
    def measured(self) -> dict[str, Column]:
        """The columns in which a null is a missing value, by their names inside the engine."""
        single = {"w": self.weight, "cluster": self.cluster}
        return (
            {"truth": self.truth}
            | {f"s{i}": column for i, column in enumerate(self.scores)}
            | {f"q{i}": column for i, column in enumerate(self.predictions)}
            | {f"id{i}": column for i, column in enumerate(self.pair_on)}
            | {name: column for name, column in single.items() if column}
        )

    @property
    def columns(self) -> dict[str, Column]:
        return self.measured | {f"k{i}": column for i, column in enumerate(self.keys)}


def describe(
    schema: pl.Schema,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    prediction: Columns | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    folds: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
    cluster: IntoColumn | None = None,
    pair_on: Columns | None = None,
    regression: bool = False,
) -> Problem:
    """Check a call's keywords against each other and against the frame's schema."""
    find = Finder(schema)
    outcomes = find.numbers if regression else find.labels
    problem = Problem(
        truth=outcomes("truth", truth),
        predictions=tuple(outcomes("prediction", column) for column in several(prediction)),
        by=tuple(find.any("by", column) for column in several(by)),
        folds=None if folds is None else find.any("folds", folds),
        weight=None if weight is None else find.numbers("weight", weight).cast(pl.Float64()),
        cluster=None if cluster is None else find.any("cluster", cluster),
        pair_on=tuple(find.any("pair_on", column) for column in several(pair_on)),
        drop=one_of("missing", missing, get_args(Missing)) == "drop",
        regression=regression,
    )
    distinct("by", [column.name for column in problem.by])
    if problem.folds in problem.by:
        raise SpecError("the `folds` column is also in `by`; choose one of the two", "folds")
    distinct("prediction", [column.name for column in problem.predictions])
    if regression:
        for key, value in {"score": score, "positive": positive, "classes": classes}.items():
            if value is not None:
                raise SpecError(f"`{key}` does not apply to regression, which takes `prediction`", key)
    else:
        problem = _with_classes(_with_one_label_type(problem), classes)
    if score is not None:
        problem = _with_scores(problem, find, score, multiclass)
    if not problem.scores and not problem.predictions:
        raise SpecError("nothing to evaluate: give `score` or `prediction`", "score")
    if one_of("multiclass", multiclass, get_args(Multiclass)) != "ovr" and not problem.multiclass:
        example = 'a pattern such as "p_{class}", or a mapping from label to column'
        raise SpecError(f"`multiclass` {multiclass!r} needs a score for each class: {example}", "multiclass")
    return _with_positive(_with_direction(problem, direction), positive)


def check_ties(ties: Ties, problem: Problem) -> None:
    if one_of("ties", ties, get_args(Ties)) == "interleave" and problem.weight:
        message = "`ties` 'interleave' takes one step per row, so it cannot use `weight`"
        raise SpecError(f"{message}; 'diagonal' has the same area", "ties")


def _with_one_label_type(problem: Problem) -> Problem:
    """Beside 0 and 1, false and true are the same labels."""
    columns = [problem.truth, *problem.predictions]
    if not any(column.dtype.is_numeric() for column in columns):
        return problem
    truth, *predictions = (c.cast(pl.Int8()) if c.dtype == pl.Boolean else c for c in columns)
    return replace(problem, truth=truth, predictions=tuple(predictions))


def _with_classes(problem: Problem, classes: Sequence[Label] | None) -> Problem:
    if classes is None:
        return problem
    labels = tuple(label_text(label, problem.truth.dtype) for label in several(classes))
    distinct("classes", labels)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise SpecError(f"`classes` takes 2 to {MAX_CLASSES:,} labels, not {len(labels):,}", "classes")
    return replace(problem, classes=labels)


def _with_scores(problem: Problem, find: Finder, score: Score, multiclass: Multiclass) -> Problem:
    if isinstance(score, str) and CLASS in score:
        score = _expand(problem, find, score)
    if not isinstance(score, Mapping):
        scores = tuple(find.numbers("score", column) for column in several(score))
        distinct("score", [column.name for column in scores])
        return replace(problem, scores=scores)

    labels = [label_text(label, problem.truth.dtype) for label in score]
    distinct("score", labels)
    most = MAX_OVO_CLASSES if multiclass == "ovo" else MAX_CLASSES
    if not 2 <= len(problem.classes or labels) <= most or len(labels) < 2:
        found = f"{len(labels):,} ({listing(labels)})"
        raise SpecError(f"`score` takes a column for each of 2 to {most:,} classes, not {found}", "score")
    classes = problem.classes or tuple(labels)
    if unlisted := set(labels) - set(classes):
        raise SpecError(f"`score` has classes that `classes` lacks: {listing(sorted(unlisted))}", "classes")
    if not problem.classes and len({likeness(label) for label in labels}) < len(labels):
        message = f"the classes of `score` ({listing(labels)}) differ only in spelling"
        raise SpecError(f"{message}; if they are distinct, list them in `classes`", "score")
    given = dict(zip(labels, score.values(), strict=True))
    scored = tuple(label for label in classes if label in given)
    scores = tuple(find.numbers("score", given[label]) for label in scored)
    if len({column.dtype for column in scores}) > 1:
        scores = tuple(column.cast(pl.Float64()) for column in scores)
    return replace(problem, scores=scores, scored=scored, classes=classes, multiclass=multiclass)


def _expand(problem: Problem, find: Finder, pattern: str) -> dict[str, str]:
    found = expand_pattern(pattern, find.schema, {column.name for column in problem.columns.values()})
    if not problem.classes:
        return found
    found = {label_text(label, problem.truth.dtype): name for label, name in found.items()}
    return {label: found.get(label, pattern.replace(CLASS, label)) for label in problem.classes}


def _with_direction(problem: Problem, direction: Directions) -> Problem:
    names = [column.name for column in problem.scores]
    chosen = direction if isinstance(direction, Mapping) else dict.fromkeys(names, direction)
    if not names and direction != "higher":
        raise SpecError("`direction` applies to `score`, and none is given", "direction")
    for name in chosen.keys() - set(names):
        raise SpecError(f"`direction` names {name!r}, which is no score; {hint(name, names)}", "direction")
    lower = [one_of("direction", chosen.get(name, "higher"), get_args(Direction)) == "lower" for name in names]
    if problem.multiclass and len(set(lower)) > 1:
        raise SpecError("the classes' scores are compared, so they need one `direction`", "direction")
    if problem.multiclass == "ovr_max" and any(lower):
        raise SpecError("`multiclass` 'ovr_max' needs scores where higher is more positive", "direction")
    return replace(problem, lower=tuple(lower))


def _with_positive(problem: Problem, positive: Label | None) -> Problem:
    classes = problem.classes
    if positive is not None:
        label = label_text(positive, problem.truth.dtype)
        if classes and label not in classes:
            raise SpecError(f"`positive` {label!r} is not a class; {hint(label, classes)}", "positive")
        if problem.multiclass and label not in problem.scored:
            raise SpecError(f"`score` has no column for the positive class {label!r}", "positive")
        return replace(problem, positive=label)
    if problem.multiclass or not problem.scores:
        return problem
    if classes and set(classes) not in SELF_EVIDENT:
        raise SpecError(f"name the `positive` class among {listing(classes)}", "positive")
    boolean = problem.truth.dtype == pl.Boolean or "true" in classes
    return replace(problem, positive="true" if boolean else "1", inferred=True)
