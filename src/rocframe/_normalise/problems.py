"""The normalising stage, for Python and specs alike: from a statement and its rows to problems in normal form.

`outline` needs only the schema, so that a call or a spec is checked before any row is read. `normalise` then splits the
tasks and horizons, settles the spelling of labels, expands the shorthand, and decides which rows the whole run uses.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._normalise.arrays import first_length
from rocframe._normalise.describe import describe
from rocframe._normalise.expand import expanded
from rocframe._normalise.multilabel import refuse_one_hot
from rocframe._normalise.runs import completed
from rocframe._normalise.statement import Statement
from rocframe._normalise.tasks import TaskRows, split_tasks, with_evident_classes
from rocframe._normalise.text_labels import label_step, label_type
from rocframe._problem.columns import Column, Finder, is_packed
from rocframe._problem.keywords import Keywords, Shared
from rocframe._problem.kinds import Multilabel
from rocframe._problem.options import several
from rocframe._problem.problem import Problem, key_names
from rocframe.errors import SpecError

_KEPT = "\0kept"


def stated_problem(
    schema: pl.Schema, keywords: Keywords, honours: Sequence[str] = (), **asked: bool
) -> tuple[Statement, Problem]:
    """Take the keywords that describe the problem, as `Statement.take` does, and check them against the schema."""
    statement = Statement.take(schema, keywords, honours, **asked)
    return statement, outline(statement, schema)


def stated_scores(
    schema: pl.Schema, keywords: Keywords, call: str, honours: Sequence[str] = ()
) -> tuple[Statement, Problem]:
    """Do as `stated_problem` does, for a call that reads only scores and no predictions."""
    if keywords.peek("score") is None and keywords.peek("prediction"):
        raise SpecError(f"{call} needs `score`, and there is only `prediction`", "show")
    keywords.leave("prediction", f"`prediction` does not apply to {call}")
    return stated_problem(schema, keywords, honours)


def outline(statement: Statement, schema: pl.Schema) -> Problem:
    """Find the roles and the kind of task from the schema. What differs between tasks, such as classes, stays open."""
    if not statement.has_tasks:
        # Each horizon may have separate score columns, so every horizon is checked.
        first, *_ = (describe(stated, schema) for stated in expanded(statement, schema, {}).at_each_horizon())
        return first
    positive, classes = (
        None if isinstance(given, Mapping) else given for given in (statement.positive, statement.classes)
    )
    stated = replace(statement, positive=positive, classes=classes if positive == statement.positive else None)
    common = expanded(replace(stated, classes=None), schema, {}, pl.Int64() if _lists(stated, schema) else pl.String())
    if isinstance(common.score, Mapping):
        present = {
            model: {label: c for label, c in by_class.items() if not isinstance(c, str) or c in schema} or by_class
            for model, by_class in common.score.items()
        }
        return describe(replace(common, score=present, unseen_classes=True), schema)
    return describe(replace(common, classes=stated.classes), schema)


def normalise(statement: Statement, source: Source, outlined: Problem) -> list[tuple[Problem, TaskRows]]:
    """Split an eager source into problems in normal form, each with its rows."""
    in_a_spec, is_multilabel = statement.shared != Shared(), isinstance(outlined.task, Multilabel)
    if not (in_a_spec or is_multilabel or statement.has_tasks or outlined.probes or statement.follow_up):
        return [(outlined, TaskRows(statement, source))]
    problems = []
    for task in split_tasks(statement, source) if statement.has_tasks else [TaskRows(statement, source)]:
        with task.named():
            task = _expanded(task)
            task = _with_every_run(task, outlined) if statement.has_given_values else task
            for stated in with_evident_classes(task).at_each_horizon():
                problems.append(_with_common_rows(describe(stated, task.source.schema), task))
            if is_multilabel and problems[-1][0].task.guessed:
                every_label = expanded(replace(statement, positive=None), source.schema, _lengths(statement, source))
                source.remember(("one-hot", every_label.truth), partial(refuse_one_hot, every_label.truth, source))
    return problems


def _lists(statement: Statement, schema: pl.Schema) -> list[str]:
    given = [statement.truth, *several(statement.score), *statement.prediction]
    return [name for name in given if isinstance(name, str) and is_packed(schema.get(name))]


def _lengths(statement: Statement, source: Source) -> dict[str, int]:
    lists = (name for name in _lists(statement, source.schema) if source.schema[name] == pl.List)
    return {name: source.remember(("length", name), partial(first_length, source, name)) for name in lists}


def _expanded(task: TaskRows) -> TaskRows:
    """Expand a task's shorthand, and settle the type and spelling of labels that were read as text."""
    statement, source = task.statement, task.source
    if not (names := statement.shared.text_labels):
        return replace(task, statement=expanded(statement, source.schema, _lengths(statement, source)))
    # Only the labels' values tell whether they are numbers, and so which column names could spell a class.
    labels = {name: source.distinct_texts(name) for name in names}
    dtype = label_type(labels[names[0]], listed=bool(statement.classes))
    statement = expanded(statement, source.schema, _lengths(statement, source), dtype)
    scored = next(iter(statement.score.values())) if isinstance(statement.score, Mapping) else ()
    classes = tuple(map(str, statement.classes or scored))
    step = label_step(source, labels, classes, statement.shared, statement.truth if statement.has_truth else None)
    return _after(replace(task, statement=statement), ("spelt", classes), step)


def _with_every_run(task: TaskRows, problem: Problem) -> TaskRows:
    """Complete the rows of given values with a row for each run that failed."""
    shared, keys = task.statement.shared, dict(zip(key_names(len(problem.keys)), problem.keys, strict=True))
    columns = {key: column.expr for key, column in keys.items()} | {"value": problem.truth.expr}
    runs = task.source.map(lambda rows: rows.select(**columns)).collect()
    folds, models = problem.part_keys, [key for key, column in keys.items() if column.name == shared.between]
    sets = [key for key in keys if key not in (*folds, *models)]
    names = [keys[key].name for key in (*sets, *models, *folds)]
    runs = completed(runs, sets, models, folds, names, shared.failed)
    named_columns = {column.formula or column.name: runs[key] for key, column in keys.items()} | {
        problem.truth.name: runs["value"]
    }
    return replace(task, source=Source.of(pl.DataFrame(named_columns)))


def _with_common_rows(problem: Problem, task: TaskRows) -> tuple[Problem, TaskRows]:
    """Keep the rows that the whole run uses. A gap in a column that any analysis needs drops the row from them all."""
    shared, find = task.statement.shared, Finder(task.source.schema)
    if not (problem.drop and shared.required):
        return problem, task
    columns = [find.any("missing", name) for name in shared.required]
    case = [task.source.column(name) for name in shared.case if not isinstance(problem.task, Multilabel)]
    columns += problem.scores if case else []
    gap = pl.any_horizontal(column.is_missing(column.expr) for column in columns)
    if case:
        # A case with no label in any row is left to each analysis, since some need none.
        is_unlabelled = problem.truth.is_missing(problem.truth.expr)
        gap, columns = gap | (is_unlabelled & ~is_unlabelled.all()), [*columns, problem.truth]
    kept = pl.when(~(gap.any().over(case) if case else gap)).then(True).alias(_KEPT)
    if case:
        task = replace(task, source=task.source.remember("cases", partial(task.source.gathered, shared.case)))
    task = _after(task, ("kept", *columns), lambda rows: rows.with_columns(kept))
    return replace(problem, kept=Column(_KEPT, pl.Boolean(), pl.col(_KEPT))), task


def _after(task: TaskRows, identity: tuple[object, ...], step: Step) -> TaskRows:
    """Apply a step to a task's rows. The result is cached by `identity`, so all analyses of a run share it."""
    source = task.source.remember(identity, partial(task.source.then_keep, step))
    return replace(task, source=source, steps=(*task.steps, step))
