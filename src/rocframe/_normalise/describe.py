"""From the keywords that every call shares to a checked problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import polars as pl

from rocframe._normalise.multilabel import Labels
from rocframe._problem.columns import Column, Finder, IntoColumn, pattern_columns, patterns_in
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Binary, Multiclass, Regression, Strategy, Task
from rocframe._problem.labels import MAX_CLASSES, Label, label_text, likeness
from rocframe._problem.logits import Transform
from rocframe._problem.options import distinct, hint, listing, one_of, several
from rocframe._problem.problem import MAX_OVO_CLASSES, SELF_EVIDENT, Direction, Directions, Missing, Problem, Ties
from rocframe.errors import SpecError


def describe(schema: pl.Schema, keywords: Keywords, *, regression: bool = False, design: Sequence[str] = ()) -> Problem:
    """Check the keywords that describe the problem against each other, and against the frame's schema.

    `design` names those of `folds`, `cluster`, `pair_on` and `over` that the call can honour.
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
        choose_across=_choosing_across(keywords, find, [column for column in by if column not in tasks]),
        over=tuple(find.any("over", column) for column in several(honoured.get("over"))),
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


def _choosing_across(keywords: Keywords, find: Finder, by: list[Column]) -> tuple[str, ...]:
    """A cut-off is chosen at one time to be used at others, so by default dates share theirs."""
    if not keywords.has("choose_on"):
        keywords.leave("choose_by", "`choose_by` applies only with `choose_on`")
        return ()
    if not keywords.has("choose_by"):
        return tuple(column.name for column in by if column.period)
    given, names = several(keywords.take("choose_by")), [column.name for column in by]
    kept = [one if isinstance(one, str) else find.any("choose_by", one).name for one in given]
    # A spec's own holds for outputs with fewer groups too.
    for name in kept if keywords.is_own("choose_by") else ():
        one_of("choose_by", name, names, "column of `by`")
    return tuple(name for name in names if name not in kept)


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
