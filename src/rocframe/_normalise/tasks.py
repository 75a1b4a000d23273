"""`tasks`: groups that are separate problems. Those with the same labels and score columns are evaluated together."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.source import Source
from rocframe._normalise.audit import BadRowsError
from rocframe._problem.columns import Column, Finder, match_pattern, pattern_columns, patterns_in
from rocframe._problem.keywords import Keywords
from rocframe._problem.labels import DECLARED, MAX_CLASSES, ORDER, label_text, likeness, natural_order
from rocframe._problem.options import hint, listing, several
from rocframe.errors import DataError, RocframeError

BY_TASK = ("tasks", "score", "positive", "classes")
"""The keywords that decide what each task's problem is."""

Settle = Callable[[Source], tuple[Source, dict[str, Any]]]
"""What a spec does to the labels of a problem's rows, and the keywords that then follow."""


@dataclass(frozen=True)
class Batch:
    source: Source
    keywords: Keywords
    name: str
    """Its first task."""
    has_row: pl.Expr
    read: dict[str, str]
    """The user's name for each column that `has_row` reads."""

    @contextmanager
    def named(self) -> Iterator[None]:
        """An error says which task it is of."""
        where = f"in {self.name}: " if self.name else ""
        try:
            yield
        except BadRowsError as error:
            failed = error.failed & self.has_row
            raise BadRowsError(f"{where}{error}", {**error.columns, **self.read}, failed) from error
        except RocframeError as error:
            raise (DataError if where else type(error))(f"{where}{error}", error.key) from error


@dataclass(frozen=True)
class Tasks:
    keywords: Keywords
    """The call's, as they were given."""

    @staticmethod
    def of(keywords: Keywords) -> "Tasks | None":
        settle = keywords.take("settle")
        return Tasks(keywords.but()) if several(keywords.peek("tasks")) or settle else None

    def outline(self, schema: pl.Schema) -> Keywords:
        """Those of a made-up task, by which the call is checked and its columns are known."""
        score, positive, changes = self.keywords.peek("score"), self.keywords.peek("positive"), dict[str, Any]()
        if isinstance(self.keywords.peek("classes"), Mapping):
            changes["classes"] = None
        if isinstance(positive, Mapping):
            own_column = score is not None and not _by_class(score)
            changes["positive"] = next(iter(positive.values()), None) if own_column else None
        if _by_class(score):
            # One task's class may be spelt like another's, and all together may be too many.
            positive = changes.get("positive", positive)
            changes |= {"score": _two_classes(score, schema, self._taken(), positive), "classes": None}
        return self.keywords.but(**changes)

    def _taken(self) -> set[str]:
        roles = ("truth", "prediction", "by", "tasks", "folds", "weight", "frequency", "cluster", "between", "pair_on")
        return {name for key in (*roles, "over") for name in several(self.keywords.peek(key)) if isinstance(name, str)}

    def batches(self, source: Source) -> list[Batch]:
        find, given = Finder(source.schema), self.keywords
        columns = [find.any("tasks", column) for column in several(given.peek("tasks"))]
        outcomes = [find.any(key, one) for key in ("truth", "prediction") for one in several(given.peek(key))]
        scores = _class_columns(given.peek("score"), source.schema, self._taken())
        identity = (tuple(columns), tuple(outcomes), tuple(scores))
        tasks = source.remember(("tasks", identity), partial(_survey, source, columns, outcomes, scores))
        keys = [f"task{i}" for i in range(len(columns))]
        names = [
            tuple(label_text(row[key], column.dtype) for key, column in zip(keys, columns, strict=True))
            for row in tasks.iter_rows(named=True)
        ]
        own = {key: _by_task(key, given.peek(key), names, columns) for key in ("positive", "classes")}
        kinds = list(
            zip(map(repr, tasks.drop(keys).rows()), map(repr, own["positive"]), map(repr, own["classes"]), strict=True)
        )
        numbers = {kind: i for i, kind in enumerate(dict.fromkeys(kinds))}
        of_task = tuple(numbers[kind] for kind in kinds)

        def number(values: list[pl.Expr]) -> pl.Expr:
            return _joined(values).replace_strict(tasks.select(_joined(list(map(pl.col, keys)))).to_series(), of_task)

        def split() -> list[Source]:
            return (
                source.apart(number([column.expr for column in columns]), len(numbers))
                if len(numbers) > 1
                else [source]
            )

        batches = []
        for i, rows in enumerate(source.remember(("apart", identity, of_task), split)):
            first = of_task.index(i)
            seen = tasks.row(first, named=True)
            batch = Batch(
                rows,
                given.but(positive=own["positive"][first], classes=own["classes"][first], among_tasks=True),
                listing(f"{column.name} {text}" for column, text in zip(columns, names[first], strict=True)),
                number(list(map(pl.col, keys))) == i if keys else pl.lit(True),
                {key: column.name for key, column in zip(keys, columns, strict=True)},
            )
            with batch.named():
                absent = frozenset(name for k, name in enumerate(scores) if not seen[f"has{k}"])
                batches.append(_settled(batch, absent, seen["labels"], tasks["labels"].explode()))
        return batches


def _by_class(score: object) -> bool:
    return isinstance(score, Mapping) or bool(patterns_in(score))


def _class_columns(score: Any, schema: pl.Schema, taken: set[str]) -> list[str]:
    """The names of all that may be some task's score for a class."""
    if isinstance(score, Mapping):
        named = [name for own in score.values() for name in (own.values() if isinstance(own, Mapping) else [own])]
    else:
        named = [name for pattern in patterns_in(score) for name in match_pattern(pattern, schema, taken).values()]
    return [name for name in dict.fromkeys(name for name in named if isinstance(name, str)) if name in schema]


def _two_classes(score: Any, schema: pl.Schema, taken: set[str], positive: object) -> Any:
    if patterns := patterns_in(score):
        score = pattern_columns(patterns, schema, taken, (), pl.String())
    if score and all(isinstance(own, Mapping) for own in score.values()):
        return {name: _two_classes(own, schema, taken, positive) for name, own in score.items()}
    columns = [column for column in score.values() if not isinstance(column, str) or column in schema] or score.values()
    first = "1" if positive is None else positive
    return dict(zip([first, "0" if label_text(first, pl.Float64()) != "0" else "1"], columns, strict=False))


def _joined(values: list[pl.Expr]) -> pl.Expr:
    return pl.concat_str([value.cast(pl.String).fill_null("\1") for value in values], separator="\0")


def _survey(source: Source, columns: list[Column], outcomes: list[Column], scores: list[str]) -> pl.DataFrame:
    """A row per task, in order: its `labels`, whether it `has` each score, and what its files declare."""
    keys = {f"task{i}": column.expr for i, column in enumerate(columns)} or {"all": pl.lit(0)}
    find = Finder(source.schema)
    present = {f"has{i}": ~(one := find.any("score", name)).is_missing(one.expr) for i, name in enumerate(scores)}
    texts = {
        f"label{i}": pl.when(~one.is_missing(one.expr)).then(one.expr.cast(pl.String)) for i, one in enumerate(outcomes)
    }
    declared = {name[1:]: pl.col(name) for name in (DECLARED, ORDER) if name in source.schema}

    def of_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
        # More labels than that are refused in any case.
        some = [pl.col(name).drop_nulls().unique().head(MAX_CLASSES + 1) for name in [*texts, *declared]]
        return (
            rows.select(**keys, **present, **texts, **declared)
            .group_by(*keys)
            .agg(*some, *(pl.any(name) for name in present))
        )

    parts = source.map(of_rows).with_columns(labels=pl.concat_list(*texts))
    lists = [pl.col(name).explode().drop_nulls().unique().sort() for name in ["labels", *declared]]
    table = parts.group_by(*keys).agg(*lists, *(pl.any(name) for name in present))
    order = [
        key for name, column in zip(keys, columns, strict=False) for key in natural_order(pl.col(name), column.dtype)
    ]
    return source.collect(table.sort(order, nulls_last=True) if order else table.drop("all"))[0]


def _by_task(key: str, given: Any, names: list[tuple[str, ...]], columns: list[Column]) -> list[Any]:
    """Each task's value of a keyword. With several columns, a task is named by a tuple, or as a/b."""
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


def _settled(batch: Batch, absent: frozenset[str], labels: list[str], of_all: pl.Series) -> Batch:
    """Without the score columns of other tasks, and with the keywords that its own labels call for."""
    source, keywords = batch.source, batch.keywords

    def narrowed() -> tuple[Source, dict[str, Any]]:
        kept = [pl.nth(i) for i, name in enumerate(source.schema) if name not in absent]
        own = source.piped(lambda rows: rows.select(kept)) if absent else source
        settle: Settle | None = keywords.peek("settle")
        return settle(own) if settle else (own, {})

    source, found = source.remember(("narrowed", absent), narrowed)
    keywords = keywords.but(**found | {"classes": keywords.peek("classes") or found.get("classes")})
    score, positive = keywords.peek("score"), keywords.peek("positive")
    if isinstance(score, Mapping):
        keywords = keywords.but(score=_without(score, absent))
    dtype = Finder(source.schema).any("truth", keywords.peek("truth")).dtype
    labels = sorted({label_text(label, dtype) for label in labels})
    if positive is None and score is not None and not _by_class(score) and dtype == pl.String:
        keywords = keywords.but(positive="true" if labels and set(labels) <= {"true", "false"} else None)
    # A task with no positive row is undefined, as a group is. That another task has one shows it is not misspelt.
    elif positive is not None and len(labels) == 1 and not _by_class(score) and keywords.peek("classes") is None:
        known = {label_text(label, dtype) for label in of_all.drop_nulls()}
        if (text := label_text(positive, dtype)) in known and likeness(text) != likeness(labels[0]):
            keywords = keywords.but(classes=[text, *labels])
    return Batch(source, keywords, batch.name, batch.has_row, batch.read)


def _without(score: Mapping[Any, Any], absent: frozenset[str]) -> dict[Any, Any]:
    return {
        name: _without(own, absent) if isinstance(own, Mapping) else own
        for name, own in score.items()
        if not (isinstance(own, str) and own in absent)
    }
