"""From an expanded statement to a checked problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, get_args

import polars as pl

from rocframe._normalise.follow_up import with_censoring
from rocframe._normalise.statement import Statement
from rocframe._problem.columns import Column, Finder
from rocframe._problem.kinds import Binary, GivenValues, Multiclass, Multilabel, Regression, Task
from rocframe._problem.labels import MAX_CLASSES, NO_PREDICTION, Label, is_label, label_text, label_texts, likeness
from rocframe._problem.logits import Transform, adds_up_to_one
from rocframe._problem.options import distinct, hint, listing, one_of, series, several
from rocframe._problem.problem import MAX_OVO_CLASSES, SELF_EVIDENT, Direction, Directions, Problem, Transforms
from rocframe._problem.roles import ROLES
from rocframe.errors import SpecError


def describe(statement: Statement, schema: pl.Schema) -> Problem:
    """Find the columns of every role in the schema, and check the keywords against each other."""
    find = Finder(schema)
    problem = _with_roles(statement, find)
    if statement.task == "multilabel":
        task = Multilabel(positive="1", inferred=True, labels=statement.labels, picked=statement.positive is not None)
        problem = replace(problem, task=task, scores=tuple(statement.score))
    elif statement.has_given_values:
        truth, prediction = (replace(column, keeps_gaps=True) for column in (problem.truth, *problem.predictions))
        problem = replace(problem, task=GivenValues(), truth=truth, predictions=(prediction,))
    elif statement.task == "classification":
        problem = _with_classes(_with_abstentions(_with_one_label_type(problem), statement), find, statement)
    if not isinstance(problem.task, Multiclass):
        distinct("score", [column.name for column in problem.scores])
    if not problem.scores and not problem.predictions and statement.needs_a_model:
        raise SpecError("nothing to evaluate: give `score` or `prediction`", "score")
    if statement.strategy != "ovr" and not (isinstance(problem.task, Multiclass) and problem.scores):
        example = 'a pattern such as "p_{class}", or a mapping from label to column'
        raise SpecError(f"`multiclass` {statement.strategy!r} needs a score for each class: {example}", "multiclass")
    problem = problem.with_task(guessed=statement.guessed and not statement.follow_up)
    return _with_transform(_with_direction(problem, statement.direction), statement.transform)


def _with_roles(statement: Statement, find: Finder) -> Problem:
    """Start a problem with the columns of every role except the scores, whose meaning depends on the task."""
    finders: dict[str, Callable[[str, Any], Column]] = {
        "outcomes": {"regression": find.numbers, "classification": find.labels}.get(statement.task, find.any),
        "amounts": lambda key, given: _as_amounts(find.numbers(key, given)),
        "keys": find.any,
        "condition": find.condition,
    }
    given = {"truth": [statement.truth], "prediction": statement.prediction, **statement.others}
    found = {
        role.key: tuple(finders[role.holds](role.key, column) for column in given.get(role.key, ()))
        for role in ROLES
        if role.holds != "scores"
    }
    tasks, by, folds = found["tasks"], found["by"], found["folds"]
    groups = (*(column for column in tasks if column not in by), *by)
    for key, columns in (("by", groups), ("folds", folds), ("prediction", found["prediction"])):
        distinct(key, [column.name for column in columns])
    if set(folds) & set(groups):
        raise SpecError("the `folds` column is also in `by`; choose one of the two", "folds")
    for column in set(found["combine"]) & {*groups, *folds, *found["between"]}:
        raise SpecError(f"{column.name!r} cannot be both in `combine` and in `by`, `folds` or `between`", "combine")
    for column in set(found["between"]) & {*groups, *folds}:
        raise SpecError(f"{column.name!r} cannot be both `between` and in `by` or `folds`", "between")
    if found["frequency"] and found["pair_on"]:
        fault = "`pair_on` matches single rows, so it cannot use `frequency`"
        raise SpecError(f"{fault}; give each model a column", "pair_on")
    singles = ("proxy", "weight", "frequency", "time", "cluster", "choose_on")
    single = {key: next(iter(found[key]), None) for key in singles}
    single |= {"cluster": _as_one_id(found["cluster"])} if len(found["cluster"]) > 1 else {}
    # Parts that are combined share one cut-off.
    sharing = (*_choosing_across(statement, [c for c in by if c not in tasks]), *(c.name for c in found["combine"]))
    return Problem(
        task=Regression(),
        truth=found["truth"][0],
        predictions=found["prediction"],
        by=(*groups, *found["combine"], *found["between"]),
        tasks=tuple(column.name for column in tasks),
        parts=folds,
        pair_on=found["pair_on"],
        over=found["over"],
        choose_across=sharing if found["choose_on"] else (),
        probes=statement.lengths,
        drop=statement.drop,
        drops_each=statement.drops_each,
        **single,  # type: ignore[arg-type]
    )


def _as_amounts(column: Column) -> Column:
    """Cast to Float64. A Float32 time goes by way of its text, so that 0.3 stays equal to a horizon of 0.3."""
    if column.role == "time" and column.dtype == pl.Float32:
        column = column.cast(pl.String())
    return column.cast(pl.Float64())


def _as_one_id(columns: tuple[Column, ...]) -> Column:
    """Join columns that together name a cluster. The id is missing if any of them is."""
    texts = [pl.when(~column.is_missing(column.expr)).then(column.expr).cast(pl.String) for column in columns]
    formula = repr([(column.name, column.formula) for column in columns])
    name = series([column.name for column in columns])
    return Column(name, pl.String(), pl.concat_str(texts, separator="\x1f"), formula, role="cluster")


def _choosing_across(statement: Statement, by: list[Column]) -> tuple[str, ...]:
    """Name the group columns whose groups share one cut-off.

    By default these are the dates, since a cut-off is chosen at one time to be used at other times.
    """
    kept = statement.choose_by
    return tuple(column.name for column in by if (column.period if kept is None else column.name not in kept))


def _with_classes(problem: Problem, find: Finder, statement: Statement) -> Problem:
    dtype = problem.truth.dtype
    classes = _listed_classes(statement.classes, dtype)
    positive = None if statement.positive is None else label_text(statement.positive, dtype)
    task: Task
    if follow_up := statement.follow_up:
        if isinstance(statement.score, Mapping):
            raise SpecError("with `time`, `score` is the risk of one event, and not one for each class", "score")
        scores = tuple(follow_up.score(column, find) for column in statement.score)
        return with_censoring(replace(problem, scores=scores), follow_up, positive, classes)
    if isinstance(statement.score, Mapping):
        task, scores = _with_a_score_per_class(statement, find, dtype, classes)
        if positive in task.classes and positive not in task.scored:
            raise SpecError(f"`score` has no column for the positive class {positive!r}", "positive")
        task = replace(task, positive=positive)
    else:
        scores = tuple(find.scores("score", column) for column in statement.score)
        if positive is not None:
            task = Binary(classes=classes, positive=positive)
        elif scores or not (problem.predictions or classes or dtype in (pl.String, pl.Categorical, pl.Enum)):
            task = _self_evident(classes, dtype)
        else:
            # The few rows with a true label may lack a class that the proxy has.
            task = Multiclass(classes=classes, found=not (classes or problem.proxy))
    if positive is not None and task.classes and positive not in task.classes:
        raise SpecError(f"`positive` {positive!r} is not a class; {hint(positive, task.classes)}", "positive")
    return replace(problem, task=task, scores=scores)


def _with_a_score_per_class(
    statement: Statement, find: Finder, dtype: pl.DataType, classes: tuple[str, ...]
) -> tuple[Multiclass, tuple[Column, ...]]:
    """Make the multiclass task and its score columns: model after model, each in the order of the classes."""
    task = Multiclass(
        strategy=statement.strategy,
        names=tuple(map(str, statement.score)),
        pattern=statement.pattern,
        left_out=statement.left_out,
    )
    if statement.unseen_classes:
        every = (column for by_class in statement.score.values() for column in by_class.values())
        return task, tuple(find.numbers("score", column) for column in every)
    labels, *others = ([label_text(label, dtype) for label in by_class] for by_class in statement.score.values())
    for name, other in zip(task.names, [labels, *others], strict=True):
        distinct("score", other)
        if odd := sorted(set(other) ^ set(labels)):
            raise SpecError(f"the models {task.names[0]!r} and {name!r} differ in the classes {listing(odd)}", "score")
    _check_scored(labels, classes, MAX_OVO_CLASSES if task.pairwise else MAX_CLASSES)
    models = [{label_text(label, dtype): c for label, c in by_class.items()} for by_class in statement.score.values()]
    scored = tuple(label for label in classes or labels if label in models[0])
    scores = tuple(find.numbers("score", by_class[label]) for by_class in models for label in scored)
    return replace(task, classes=classes or scored, scored=scored), _cast_to_one_type(scores)


def _check_scored(labels: list[str], classes: tuple[str, ...], most: int) -> None:
    if not 2 <= len(classes or labels) <= most or len(labels) < 2:
        found = f"{len(labels):,} ({listing(labels)})"
        raise SpecError(f"`score` takes a column for each of 2 to {most:,} classes, not {found}", "score")
    if classes and (unlisted := set(labels) - set(classes)):
        raise SpecError(f"`score` has classes that `classes` lacks: {listing(sorted(unlisted))}", "classes")
    if not classes and len({likeness(label) for label in labels}) < len(labels):
        message = f"the classes of `score` ({listing(labels)}) differ only in spelling"
        raise SpecError(f"{message}; if they are distinct, list them in `classes`", "score")


def _with_one_label_type(problem: Problem) -> Problem:
    """Turn Boolean labels into 0 and 1 if another column of labels is numeric, so that the labels match."""
    if not any(column.dtype.is_numeric() for column in problem.with_role("truth", "prediction", "proxy").values()):
        return problem

    def as_number(column: Column) -> Column:
        return column.cast(pl.Int8()) if column.dtype == pl.Boolean else column

    return _with_answers(replace(problem, truth=as_number(problem.truth)), as_number)


def _with_answers(problem: Problem, change: Callable[[Column], Column]) -> Problem:
    """Apply `change` to the prediction columns and the proxy."""
    proxy = problem.proxy and change(problem.proxy)
    return replace(problem, predictions=tuple(map(change, problem.predictions)), proxy=proxy)


def _with_abstentions(problem: Problem, statement: Statement) -> Problem:
    """Replace every label that means no answer by `NO_PREDICTION`."""
    labels = [label for label in statement.abstain if label is not None]

    def marked(column: Column) -> Column:
        tests = [is_label(column.expr, column.dtype, label_text(label, column.dtype)) for label in labels]
        tests += [column.is_missing(column.expr)] if None in statement.abstain else []
        answer = label_texts(column.expr, column.dtype)
        text = pl.when(pl.any_horizontal(tests)).then(pl.lit(NO_PREDICTION)).otherwise(answer)
        return replace(column, dtype=pl.String(), expr=text, formula=f"{column.formula} but {statement.abstain}")

    problem = replace(problem, excludes_abstentions=statement.excludes_abstentions)
    problem = replace(problem, abstain=tuple(label_text(label, problem.truth.dtype) for label in labels))
    return _with_answers(problem, marked) if statement.abstain else problem


def _listed_classes(classes: Sequence[Label] | None, dtype: pl.DataType) -> tuple[str, ...]:
    if classes is None:
        return ()
    labels = tuple(label_text(label, dtype) for label in several(classes))
    distinct("classes", labels)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise SpecError(f"`classes` takes 2 to {MAX_CLASSES:,} labels, not {len(labels):,}", "classes")
    return labels


def _self_evident(classes: tuple[str, ...], dtype: pl.DataType) -> Binary:
    """Make the two-class task whose positive label needs no naming: true, or 1."""
    if classes and set(classes) not in SELF_EVIDENT:
        raise SpecError(f"name the `positive` class among {listing(classes)}", "positive")
    boolean = dtype == pl.Boolean or "true" in classes
    return Binary(classes=classes, positive="true" if boolean else "1", inferred=True)


def _cast_to_one_type(scores: tuple[Column, ...]) -> tuple[Column, ...]:
    if len({column.dtype for column in scores}) == 1:
        return scores
    return tuple(column.cast(pl.Float64()) for column in scores)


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


def _with_transform(problem: Problem, transform: Transforms | None) -> Problem:
    if transform is None:
        return problem
    models = problem.task.models([column.name for column in problem.scores])
    chosen = transform if isinstance(transform, Mapping) else dict.fromkeys(models, transform)
    for name in sorted(chosen.keys() - set(models)):
        raise SpecError(f"`transform` names {name!r}, which is no model's score; {hint(name, models)}", "transform")
    scores_per_model, scores, probes = len(problem.scores) // len(models), list(problem.scores), list(problem.probes)
    for number, model in enumerate(models):
        if (model_transform := chosen.get(model)) is None:
            continue
        span = slice(number * scores_per_model, (number + 1) * scores_per_model)
        _check_transform(problem, one_of("transform", model_transform, get_args(Transform)), span)
        if model_transform == "softmax":
            # The audit sees these scores only after the softmax, so it needs a probe to tell what they were.
            values = [column.expr.cast(pl.Float64) for column in scores[span]]
            shares = pl.all_horizontal(value >= 0 for value in values) & adds_up_to_one(values)
            probes.append(Column(model, pl.Boolean(), shares, f"probabilities {scores[span]}", role="probabilities"))
            # Each column now depends on the others, and so is not the column that another call reads.
            scores[span] = [
                replace(column.cast(pl.Float64()), formula=f"{column.formula} in a softmax") for column in scores[span]
            ]
    transforms = tuple(chosen.get(model) for model in models for _ in range(scores_per_model))
    return replace(problem, transforms=transforms, scores=tuple(scores), probes=tuple(probes))


def _check_transform(problem: Problem, transform: Transform, scores: slice) -> None:
    strategy = problem.task.strategy if isinstance(problem.task, Multiclass) else None
    if transform == "softmax" and strategy is None:
        raise SpecError("`transform` 'softmax' needs a score for each class; for one score, use 'sigmoid'", "transform")
    if strategy == "ovr_max" or any(problem.lower[scores]) or any(c.ratings for c in problem.scores[scores]):
        raise SpecError("`transform` takes no ratings, lower `direction` or `multiclass` 'ovr_max'", "transform")


def refuse_double_roles(problem: Problem) -> None:
    """Refuse a column with two roles that conflict, such as truth and score, or weight and frequency.

    The result would look real and mean nothing.
    """
    if isinstance(problem.task, GivenValues):
        return
    amounts = [column for column in (problem.weight, problem.frequency, problem.time) if column]
    judged = [*problem.scores, *problem.predictions]
    design = [
        *problem.folds,
        *problem.combined,
        *problem.pair_on,
        *filter(None, [problem.cluster, problem.between, problem.choose_on]),
    ]
    # An error may well be weighted by the true or the predicted amount.
    design += [] if isinstance(problem.task, Regression) else amounts
    pairs = [
        *product([problem.truth], [*judged, *filter(None, [problem.proxy])]),
        *product([problem.truth, *judged], design),
        *combinations(amounts, 2),
    ]
    for first, second in pairs:
        if (first.name, first.formula) == (second.name, second.formula):
            raise SpecError(f"column {first.name!r} is both `{first.role}` and `{second.role}`", second.role)
