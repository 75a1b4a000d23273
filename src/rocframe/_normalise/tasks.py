"""`tasks`: groups that are separate problems. Those with the same labels and score columns are evaluated together."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._normalise.audit import BadRowsError
from rocframe._normalise.expand import by_model
from rocframe._normalise.patterns import patterns_in
from rocframe._normalise.statement import Statement
from rocframe._problem.columns import Column, Finder, match_pattern
from rocframe._problem.labels import DECLARED, MAX_CLASSES, ORDER, label_text, likeness, natural_order
from rocframe._problem.options import hint, listing
from rocframe.errors import DataError, RocframeError


@dataclass(frozen=True)
class TaskRows:
    """The rows of one problem, or of several tasks that are alike."""

    statement: Statement
    source: Source
    name: str = ""
    """The name of the first of these tasks, for errors."""
    steps: tuple[Step, ...] = ()
    """The steps that made these rows from the rows of the call."""
    labels: tuple[str, ...] = ()
    """Where there are tasks, the labels in these rows."""
    all_labels: tuple[str, ...] = ()
    """Where there are tasks, the labels in the rows of all tasks."""

    @contextmanager
    def named(self) -> Iterator[None]:
        """Put the task's name in front of any error that is raised within the context."""
        where = f"in {self.name}: " if self.name else ""
        try:
            yield
        except BadRowsError as error:
            raise BadRowsError(f"{where}{error}", error.column, (*self.steps, *error.steps)) from error
        except RocframeError as error:
            raise (DataError if where else type(error))(f"{where}{error}", error.key) from error


def split_tasks(statement: Statement, source: Source) -> list[TaskRows]:
    """Split the rows by task. Tasks with the same labels, score columns and keywords stay together."""
    find = Finder(source.schema)
    columns = [find.any("tasks", column) for column in statement.others["tasks"]]
    outcomes = [find.any("truth", column) for column in (statement.truth, *statement.prediction)]
    scores = _class_columns(statement, source.schema)
    identity = (tuple(columns), tuple(outcomes), tuple(scores))
    tasks = source.remember(("tasks", identity), partial(_survey, source, columns, outcomes, scores))
    keys = [f"task{i}" for i in range(len(columns))]
    names = [tuple(map(label_text, row, (column.dtype for column in columns))) for row in tasks.select(keys).rows()]
    if not names:
        return []
    positives, classes = (_by_task(key, vars(statement)[key], names, columns) for key in ("positive", "classes"))
    kinds = [repr(kind) for kind in zip(tasks.drop(keys).rows(), positives, classes, strict=True)]
    numbers = {kind: i for i, kind in enumerate(dict.fromkeys(kinds))}
    kind_by_task = tuple(numbers[kind] for kind in kinds)
    known = tasks.select(_joined(list(map(pl.col, keys)))).to_series()
    number = _joined([column.expr for column in columns]).replace_strict(known, kind_by_task, default=None)
    sources = source.remember(
        ("apart", identity, kind_by_task), lambda: source.apart(number, len(numbers)) if len(numbers) > 1 else [source]
    )
    all_labels, found = tuple(tasks["labels"].explode().drop_nulls().unique()), []
    for i, rows in enumerate(sources):
        first = kind_by_task.index(i)
        seen = tasks.row(first, named=True)
        name = listing(f"{column.name} {text}" for column, text in zip(columns, names[first], strict=True))
        stated = replace(statement, positive=positives[first], classes=classes[first])
        task = TaskRows(
            stated, rows, name, (partial(filter_rows, condition=number == i),), tuple(seen["labels"]), all_labels
        )
        with task.named():
            absent = frozenset(column for k, column in enumerate(scores) if not seen[f"has{k}"])
            found.append(replace(task, statement=_narrowed(stated, source.schema, seen, absent)))
    return found


def with_evident_classes(task: TaskRows) -> Statement:
    """Fill in `positive` or `classes` from the labels of all tasks, for a task without a score for each class."""
    statement, dtype = task.statement, Finder(task.source.schema).any("truth", task.statement.truth).dtype
    labels = sorted({label_text(label, dtype) for label in task.labels})
    if isinstance(statement.score, Mapping) or not labels:
        return statement
    if statement.positive is None:
        # Beside another task's words, Booleans are text.
        boolean = statement.score and dtype == pl.String and set(labels) <= {"true", "false"}
        return replace(statement, positive="true") if boolean else statement
    # A task with no positive row is undefined, as such a group is. If another task has the positive label, then the
    # label is not misspelt.
    positive, known = label_text(statement.positive, dtype), {label_text(label, dtype) for label in task.all_labels}
    lacks_it = len(labels) == 1 and positive in known and likeness(positive) != likeness(labels[0])
    return replace(statement, classes=[positive, *labels]) if lacks_it and statement.classes is None else statement


def filter_rows(rows: pl.LazyFrame, condition: pl.Expr) -> pl.LazyFrame:
    return rows.filter(condition)


def _class_columns(statement: Statement, schema: pl.Schema) -> list[str]:
    """Name all the columns that may be some task's score for a class."""
    if isinstance(statement.score, Mapping):
        named = [name for by_class in by_model(statement.score).values() for name in by_class.values()]
    else:
        matches = (match_pattern(pattern, schema, statement.taken) for pattern in patterns_in(statement.score))
        named = [name for by_class in matches for name in by_class.values()]
    return [name for name in dict.fromkeys(name for name in named if isinstance(name, str)) if name in schema]


def _narrowed(statement: Statement, schema: pl.Schema, seen: dict[str, Any], absent: frozenset[str]) -> Statement:
    """Narrow a statement to one task: drop other tasks' score columns, and take classes and order from its files."""
    declared = [text.split("\n") for text in seen.get(DECLARED[1:], ())]
    if declared and statement.classes is None:
        if any(set(other) != set(declared[0]) for other in declared):
            raise DataError("its files declare different classes; if they are separate problems, add to `tasks`")
        statement = replace(statement, classes=declared[0])
    order = [name for text in seen.get(ORDER[1:], ())[:1] for name in text.split("\n")]
    visible = [name for name in dict.fromkeys([*order, *schema]) if name in schema and name not in absent]
    score = _without(statement.score, absent) if isinstance(statement.score, Mapping) else statement.score
    return replace(statement, score=score, visible=visible)


def _joined(values: list[pl.Expr]) -> pl.Expr:
    return pl.concat_str([value.cast(pl.String).fill_null("\1") for value in values], separator="\0")


def _survey(source: Source, columns: list[Column], outcomes: list[Column], scores: list[str]) -> pl.DataFrame:
    """Give a row for each task, in order: its `labels`, whether it `has` each score, and what its files declare."""
    keys = {f"task{i}": column.expr for i, column in enumerate(columns)}
    find = Finder(source.schema)
    present = {f"has{i}": ~(c := find.any("score", name)).is_missing(c.expr) for i, name in enumerate(scores)}
    texts = {f"label{i}": pl.when(~c.is_missing(c.expr)).then(c.expr.cast(pl.String)) for i, c in enumerate(outcomes)}
    declared = {name[1:]: pl.col(name) for name in (DECLARED, ORDER) if name in source.schema}

    def survey_part(rows: pl.LazyFrame) -> pl.LazyFrame:
        # More labels than that are refused in any case.
        some = [pl.col(name).drop_nulls().unique().head(MAX_CLASSES + 1) for name in [*texts, *declared]]
        return (
            rows.select(**keys, **present, **texts, **declared)
            .group_by(*keys)
            .agg(*some, *(pl.any(name) for name in present))
        )

    parts = source.map(survey_part).with_columns(labels=pl.concat_list(*texts))
    lists = [pl.col(name).explode().drop_nulls().unique().sort() for name in ["labels", *declared]]
    table = parts.group_by(*keys).agg(*lists, *(pl.any(name) for name in present))
    order = [
        key for name, column in zip(keys, columns, strict=True) for key in natural_order(pl.col(name), column.dtype)
    ]
    return source.collect(table.sort(order, nulls_last=True))[0]


def _by_task(key: str, given: Any, names: list[tuple[str, ...]], columns: list[Column]) -> list[Any]:
    """Give each task's value of a keyword. With several task columns, a task is named by a tuple, or as "a/b"."""
    if not isinstance(given, Mapping):
        return [given] * len(names)
    known, values = ["/".join(name) for name in names], {}
    for task, value in given.items():
        parts = task if isinstance(task, tuple) else [task]
        text = "/".join(label_text(part, column.dtype) for part, column in zip(parts, columns, strict=False))
        if text not in known:
            raise DataError(f"`{key}` names {text!r}, which is no task; {hint(text, known)}", key)
        values[text] = value
    return [values.get(name) for name in known]


def _without(score: Mapping[Any, Any], absent: frozenset[str]) -> dict[Any, Any]:
    return {
        name: _without(inner, absent) if isinstance(inner, Mapping) else inner
        for name, inner in score.items()
        if not (isinstance(inner, str) and inner in absent)
    }
