"""The problem: the keywords that every call shares, checked once and frozen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, get_args

import polars as pl

from rocframe._core.columns import Column, Finder, IntoColumn, pattern_columns, patterns_in
from rocframe._core.keywords import Keywords
from rocframe._core.labels import MAX_CLASSES, Label, label_text, likeness
from rocframe._core.logits import Transform
from rocframe._core.multilabel import Labels
from rocframe._core.options import distinct, hint, listing, one_of, several
from rocframe._core.tasks import Binary, Contrast, Multiclass, Regression, Strategy, Task
from rocframe.errors import SpecError

Columns = IntoColumn | Sequence[IntoColumn]
Score = Columns | Mapping[Any, IntoColumn] | Mapping[str, Mapping[Any, IntoColumn]]
Positive = Label | Mapping[Any, Label]
Classes = Sequence[Label] | Mapping[Any, Sequence[Label]]
Direction = Literal["higher", "lower"]
Directions = Direction | Mapping[str, Direction]
Missing = Literal["raise", "drop"]
Ties = Literal["diagonal", "interleave", "optimistic", "pessimistic"]

SELF_EVIDENT = ({"false", "true"}, {"0", "1"}, {"-1", "1"})
"""The pairs of labels whose positive needs no naming."""

MAX_OVO_CLASSES = 200


@dataclass(frozen=True)
class Problem:
    task: Task
    truth: Column
    scores: tuple[Column, ...] = ()
    lower: tuple[bool, ...] = ()
    """For each score, whether lower is more positive."""
    predictions: tuple[Column, ...] = ()
    by: tuple[Column, ...] = ()
    tasks: tuple[str, ...] = ()
    """The names of those of `by` whose values are separate problems."""
    repeats: tuple[Column, ...] = ()
    """With `folds`, the columns that tell one cross-validation of the same rows from another."""
    folds: Column | None = None
    weight: Column | None = None
    frequency: Column | None = None
    cluster: Column | None = None
    pair_on: tuple[Column, ...] = ()
    choose_on: Column | None = None
    """True in the rows that only choose cut-offs, and are not scored."""
    drop: bool = False
    transform: Transform | None = None
    """What makes probabilities of the scores. With one, a sample's scores are log-odds."""

    @property
    def keys(self) -> tuple[Column, ...]:
        return (*self.by, *self.repeats, self.folds) if self.folds else self.by

    @property
    def fold_keys(self) -> list[str]:
        """The engine's names for the repeats and the fold."""
        return key_names(len(self.keys))[len(self.by) :]

    @property
    def weighted(self) -> bool:
        """Whether a sample's rows have `w`, the product of their weight and their frequency."""
        return bool(self.weight or self.frequency)

    @property
    def counted(self) -> list[pl.Expr]:
        """The conditions for a row to count at all. One of weight or frequency 0 is as good as absent."""
        return [pl.col(name).ne_missing(0) for name in self.with_role("weight", "frequency")]

    @property
    def case(self) -> list[str]:
        """What makes rows of different models one case: their ids, within their fold if there are folds."""
        ids = list(self.with_role("pair_on"))
        return [*self.fold_keys, *ids] if ids else []

    @property
    def unit(self) -> list[str]:
        """The columns whose values are sampled independently, unless the rows themselves are."""
        return ["cluster"] if self.cluster else self.case

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        return self.task.contrasts([column.name for column in self.scores])

    @property
    def predictors(self) -> list[str]:
        """The names of all models, in the order of results."""
        of_scores = self.task.models([column.name for column in self.scores])
        return list(dict.fromkeys([*of_scores, *(column.name for column in self.predictions)]))

    @property
    def measured(self) -> dict[str, Column]:
        """The columns in which a null is a missing value, by their names inside the engine."""
        single = {"w": self.weight, "f": self.frequency, "cluster": self.cluster, "choosing": self.choose_on}
        return (
            {"truth": self.truth}
            | {f"s{i}": column for i, column in enumerate(self.scores)}
            | {f"q{i}": column for i, column in enumerate(self.predictions)}
            | {f"id{i}": column for i, column in enumerate(self.pair_on)}
            | {name: column for name, column in single.items() if column}
        )

    @property
    def columns(self) -> dict[str, Column]:
        return self.measured | dict(zip(key_names(len(self.keys)), self.keys, strict=True))

    def cells(self, micro: bool = False) -> int:
        """How many each group has. With `micro`, a model's contrasts are pooled in one."""
        return len(self.task.names) if micro and isinstance(self.task, Multiclass) else len(self.contrasts)

    def each_model(self) -> list[tuple["Problem", dict[str, pl.Expr]]]:
        """Of a multiclass problem: that of each model alone, and the columns that put its scores first."""
        assert isinstance(self.task, Multiclass)
        count, models = len(self.task.scored), []
        for i, name in enumerate(self.task.names):
            own = slice(i * count, (i + 1) * count)
            alone = replace(self.with_task(names=(name,)), scores=self.scores[own], lower=self.lower[own])
            models.append((alone, {f"s{k}": pl.col(f"s{own.start + k}") for k in range(count) if i}))
        return models

    def reading_selected(self) -> "Problem":
        """The same problem, of rows whose columns already have the engine's names."""
        inner = {id(column): replace(column, expr=pl.col(name), formula=name) for name, column in self.columns.items()}
        changes = {
            name: tuple(inner.get(id(one), one) for one in held)
            if isinstance(held, tuple)
            else inner.get(id(held), held)
            for name, held in ((field.name, getattr(self, field.name)) for field in fields(self))
        }
        return replace(self, **changes)  # type: ignore[arg-type]

    def with_role(self, *roles: str) -> dict[str, Column]:
        return {name: column for name, column in self.measured.items() if column.role in roles}

    def with_task(self, **changes: Any) -> "Problem":
        return replace(self, task=replace(self.task, **changes))


def key_names(count: int) -> list[str]:
    """What the engine calls the group columns, so that a user's names never meet its own."""
    return [f"k{i}" for i in range(count)]


def describe(schema: pl.Schema, keywords: Keywords, *, regression: bool = False, design: Sequence[str] = ()) -> Problem:
    """Check the keywords that describe the problem against each other, and against the frame's schema.

    `design` names those of `folds`, `cluster` and `pair_on` that the call can honour.
    """
    find, labels = Finder(schema), None if regression else Labels.of(schema, keywords)
    outcomes = find.numbers if regression else labels.outcomes if labels else find.labels
    honoured = {key: keywords.take(key) for key in design}
    cluster, weight = honoured.get("cluster"), keywords.take("weight")
    folds = tuple(find.any("folds", column) for column in several(honoured.get("folds")))
    tasks = [find.any("tasks", column) for column in several(keywords.take("tasks"))]
    by = [find.any("by", column) for column in several(keywords.take("by"))]
    frequency, choose_on = keywords.take("frequency"), keywords.take("choose_on")
    problem = Problem(
        task=Regression(),
        truth=outcomes("truth", keywords.take("truth")),
        predictions=tuple(outcomes("prediction", column) for column in several(keywords.take("prediction"))),
        by=(*(column for column in tasks if column not in by), *by),
        tasks=tuple(column.name for column in tasks),
        repeats=folds[:-1],
        folds=folds[-1] if folds else None,
        weight=None if weight is None else find.numbers("weight", weight).cast(pl.Float64()),
        frequency=None if frequency is None else find.numbers("frequency", frequency).cast(pl.Float64()),
        cluster=None if cluster is None else find.any("cluster", cluster),
        pair_on=tuple(find.any("pair_on", column) for column in several(honoured.get("pair_on"))),
        choose_on=None if choose_on is None else find.condition("choose_on", choose_on),
        drop=one_of("missing", keywords.take("missing"), get_args(Missing)) == "drop",
    )
    distinct("by", [column.name for column in problem.by])
    distinct("folds", [column.name for column in folds])
    if set(folds) & set(problem.by):
        raise SpecError("the `folds` column is also in `by`; choose one of the two", "folds")
    if problem.frequency and problem.pair_on:
        raise SpecError(
            "`pair_on` matches single rows, so it cannot use `frequency`; give each model a column", "pair_on"
        )
    distinct("prediction", [column.name for column in problem.predictions])
    strategy = one_of("multiclass", keywords.take("multiclass"), get_args(Strategy))
    if regression:
        for key in ("score", "positive", "classes"):
            if keywords.take(key) is not None:
                raise SpecError(f"`{key}` does not apply to regression, which takes `prediction`", key)
    elif labels:
        scores = tuple(labels.scores(column) for column in several(keywords.take("score")))
        distinct("score", [column.name for column in scores])
        problem = replace(problem, task=labels.task, scores=scores)
    else:
        problem = _as_classification(_with_one_label_type(problem), find, keywords, strategy)
    if not problem.scores and not problem.predictions:
        raise SpecError("nothing to evaluate: give `score` or `prediction`", "score")
    if strategy != "ovr" and not (isinstance(problem.task, Multiclass) and problem.scores):
        example = 'a pattern such as "p_{class}", or a mapping from label to column'
        raise SpecError(f"`multiclass` {strategy!r} needs a score for each class: {example}", "multiclass")
    return _with_transform(_with_direction(problem, keywords.take("direction")), keywords)


def describe_scores(schema: pl.Schema, keywords: Keywords, call: str, design: Sequence[str] = ()) -> Problem:
    """The problem of a call that reads scores alone."""
    if keywords.peek("score") is None and keywords.peek("prediction"):
        raise SpecError(f"{call} needs `score`, and there is only `prediction`", "show")
    keywords.leave("prediction", f"`prediction` does not apply to {call}")
    return describe(schema, keywords, design=design)


def tie_policy(keywords: Keywords, problem: Problem) -> Ties:
    ties: Ties = one_of("ties", keywords.take("ties"), get_args(Ties))
    if ties == "interleave" and problem.weight:
        message = "`ties` 'interleave' takes one step per row, so it cannot use `weight`"
        raise SpecError(f"{message}; 'diagonal' has the same area", "ties")
    return ties


def _with_one_label_type(problem: Problem) -> Problem:
    """Beside 0 and 1, false and true are the same labels."""
    columns = [problem.truth, *problem.predictions]
    if not any(column.dtype.is_numeric() for column in columns):
        return problem
    truth, *predictions = (c.cast(pl.Int8()) if c.dtype == pl.Boolean else c for c in columns)
    return replace(problem, truth=truth, predictions=tuple(predictions))


def _as_classification(problem: Problem, find: Finder, keywords: Keywords, strategy: Strategy) -> Problem:
    dtype, score, given = problem.truth.dtype, keywords.take("score"), keywords.take("positive")
    for key in ("positive", "classes"):
        if isinstance(keywords.peek(key), Mapping):
            raise SpecError(f"`{key}` is a mapping only by task, and there are no `tasks`", key)
    classes = _listed_classes(keywords.take("classes"), dtype)
    positive = None if given is None else label_text(given, dtype)
    if patterns := patterns_in(score):
        taken = {column.name for column in problem.columns.values()}
        score = pattern_columns(patterns, find.schema, taken, classes, dtype)

    task: Task
    if isinstance(score, Mapping):
        task, scores = _models(find, score, dtype, Multiclass(classes=classes, strategy=strategy))
        if positive in task.classes and positive not in task.scored:
            raise SpecError(f"`score` has no column for the positive class {positive!r}", "positive")
        task = replace(task, positive=positive)
    else:
        scores = tuple(find.scores("score", column) for column in several(score))
        distinct("score", [column.name for column in scores])
        if positive is not None:
            task = Binary(classes=classes, positive=positive)
        else:
            task = _self_evident(classes, dtype) if scores else Multiclass(classes=classes)
    if positive is not None and task.classes and positive not in task.classes:
        raise SpecError(f"`positive` {positive!r} is not a class; {hint(positive, task.classes)}", "positive")
    return replace(problem, task=task, scores=scores)


def _listed_classes(classes: Sequence[Label] | None, dtype: pl.DataType) -> tuple[str, ...]:
    if classes is None:
        return ()
    labels = tuple(label_text(label, dtype) for label in several(classes))
    distinct("classes", labels)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise SpecError(f"`classes` takes 2 to {MAX_CLASSES:,} labels, not {len(labels):,}", "classes")
    return labels


def _self_evident(classes: tuple[str, ...], dtype: pl.DataType) -> Binary:
    if classes and set(classes) not in SELF_EVIDENT:
        raise SpecError(f"name the `positive` class among {listing(classes)}", "positive")
    boolean = dtype == pl.Boolean or "true" in classes
    return Binary(classes=classes, positive="true" if boolean else "1", inferred=True)


def _models(
    find: Finder, score: Mapping[Any, Any], dtype: pl.DataType, task: Multiclass
) -> tuple[Multiclass, tuple[Column, ...]]:
    """From one model's column by class, or from those by model."""
    if not score or not all(isinstance(own, Mapping) for own in score.values()):
        return _score_per_class(find, score, dtype, task)
    (first, by_class), *others = score.items()
    task, scores = _score_per_class(find, by_class, dtype, task)
    for name, own in others:
        if odd := {label_text(label, dtype) for label in own} ^ set(task.scored):
            raise SpecError(f"the models {first!r} and {name!r} differ in the classes {listing(sorted(odd))}", "score")
        scores += _score_per_class(find, own, dtype, task)[1]
    return replace(task, names=tuple(map(str, score))), _of_one_type(scores)


def _of_one_type(scores: tuple[Column, ...]) -> tuple[Column, ...]:
    if len({column.dtype for column in scores}) == 1:
        return scores
    return tuple(column.cast(pl.Float64()) for column in scores)


def _score_per_class(
    find: Finder, score: Mapping[Any, IntoColumn], dtype: pl.DataType, task: Multiclass
) -> tuple[Multiclass, tuple[Column, ...]]:
    labels = [label_text(label, dtype) for label in score]
    distinct("score", labels)
    most = MAX_OVO_CLASSES if task.pairwise else MAX_CLASSES
    if not 2 <= len(task.classes or labels) <= most or len(labels) < 2:
        found = f"{len(labels):,} ({listing(labels)})"
        raise SpecError(f"`score` takes a column for each of 2 to {most:,} classes, not {found}", "score")
    classes = task.classes or tuple(labels)
    if unlisted := set(labels) - set(classes):
        raise SpecError(f"`score` has classes that `classes` lacks: {listing(sorted(unlisted))}", "classes")
    if not task.classes and len({likeness(label) for label in labels}) < len(labels):
        message = f"the classes of `score` ({listing(labels)}) differ only in spelling"
        raise SpecError(f"{message}; if they are distinct, list them in `classes`", "score")
    given = dict(zip(labels, score.values(), strict=True))
    scored = tuple(label for label in classes if label in given)
    scores = tuple(find.numbers("score", given[label]) for label in scored)
    return replace(task, classes=classes, scored=scored), _of_one_type(scores)


def _with_direction(problem: Problem, direction: Directions) -> Problem:
    names = [column.name for column in problem.scores]
    chosen = direction if isinstance(direction, Mapping) else dict.fromkeys(names, direction)
    if not names and direction != "higher":
        raise SpecError("`direction` applies to `score`, and none is given", "direction")
    for name in chosen.keys() - set(names):
        raise SpecError(f"`direction` names {name!r}, which is no score; {hint(name, names)}", "direction")
    lower = [one_of("direction", chosen.get(name, "higher"), get_args(Direction)) == "lower" for name in names]
    if isinstance(problem.task, Multiclass):
        if len(set(lower)) > 1:
            raise SpecError("the classes' scores are compared, so they need one `direction`", "direction")
        if problem.task.strategy == "ovr_max" and any(lower):
            raise SpecError("`multiclass` 'ovr_max' needs scores where higher is more positive", "direction")
    return replace(problem, lower=tuple(lower))


def _with_transform(problem: Problem, keywords: Keywords) -> Problem:
    if not problem.scores:
        keywords.leave("transform", "`transform` applies to `score`, and none is given")
    if keywords.take("transform") is None:
        return problem
    transform: Transform = one_of("transform", keywords.peek("transform"), get_args(Transform))
    strategy = problem.task.strategy if isinstance(problem.task, Multiclass) else None
    if transform == "softmax" and strategy is None:
        raise SpecError("`transform` 'softmax' needs a score for each class; for one score, use 'sigmoid'", "transform")
    if strategy == "ovr_max" or any(problem.lower) or any(column.ratings for column in problem.scores):
        raise SpecError("`transform` takes no ratings, lower `direction` or `multiclass` 'ovr_max'", "transform")
    if transform == "softmax":
        # Each column now depends on the others, and so is not the column that another call reads.
        scores = tuple(replace(one.cast(pl.Float64()), formula=f"{one.formula} in a softmax") for one in problem.scores)
        problem = replace(problem, scores=scores)
    return replace(problem, transform=transform)
