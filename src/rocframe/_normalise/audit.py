"""Checks on the rows. A plan counts what is wrong; Python reads that small table and raises."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from rocframe._engine.contrasts import is_rivalled
from rocframe._engine.source import Step
from rocframe._normalise.task_rule import confirm, refuse_scores_as_predictions, witnesses
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Binary, Multiclass, Regression
from rocframe._problem.labels import MAX_CLASSES, NO_PREDICTION, label_text, likeness, naturally_sorted, opposite
from rocframe._problem.options import counted, hint, listing
from rocframe._problem.problem import SELF_EVIDENT, Problem
from rocframe._problem.spelling import BOOLEANS
from rocframe.errors import DataError

_OUTCOMES = ("truth", "prediction")
_HEAVIEST = 1e290
_MOST_OFTEN = 1e12
_MAX_NUMERIC_LABELS = 50
"""More distinct fractions than this are measurements, not classes."""


class BadRowsError(DataError):
    """A fault in some rows of a column. Whoever knows where the rows came from can find them by the `steps`."""

    def __init__(self, message: str, column: str, steps: Sequence[Step]) -> None:
        super().__init__(message)
        self.column, self.steps = column, steps

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return DataError, self.args


@dataclass(frozen=True)
class _Check:
    name: str
    failed: pl.Expr
    found: str
    remedy: str


@dataclass(frozen=True)
class Audit:
    problem: Problem
    unit_interval: str | None = None
    """Why the scores must lie in [0, 1], if they must."""

    def counts(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """A row for each check that fails and for each label. The counts of parts of the data stack."""
        parts = [
            frame.group_by(name)
            .len()
            .head(MAX_CLASSES + 3)
            .filter(~column.is_missing(pl.col(name)))
            .select(subject=pl.lit(name), text=pl.col(name).cast(pl.String), count=pl.col("len").cast(pl.Int64))
            for name, column in self._label_columns().items()
        ]
        for name in self._guessed_numbers():
            parts.append(frame.select(subject=pl.lit(name), text=witnesses(pl.col(name)), count=pl.lit(1, pl.Int64)))
        if checks := self._checks():
            subjects = [pl.when(check.failed).then(i) for i, check in enumerate(checks)]
            # Never null for a row that fails, or it would take the text of the next check that it fails.
            texts = [pl.when(check.failed).then(pl.col(check.name).cast(pl.String).fill_null("")) for check in checks]
            parts.append(
                frame.filter(pl.any_horizontal(check.failed for check in checks))
                .group_by(subject=pl.coalesce(subjects).cast(pl.String))
                .agg(text=pl.coalesce(texts).min(), count=pl.len().cast(pl.Int64))
            )
        schema = {"subject": pl.String, "text": pl.String, "count": pl.Int64}
        return pl.concat(parts) if parts else pl.LazyFrame(schema=schema)

    def is_clean(self, frame: pl.LazyFrame) -> pl.LazyFrame | None:
        """One Boolean, far quicker to get than `counts`. None if the labels must be looked at in any case."""
        faults, problem = [check.failed for check in self._checks()], self.problem
        if self._inferred and problem.truth.dtype.is_integer() and not (problem.predictions or problem.task.classes):
            faults.append(~pl.col("truth").is_between(0, 1))
        elif self._label_columns() or self._guessed_numbers():
            return None
        return frame.select(~pl.any_horizontal(False, *faults).any())

    def verdict(self, counts: pl.DataFrame) -> Problem:
        """Raise on the first fault. Otherwise give the problem, with the classes that the data decide."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for subject, text, count in counts.iter_rows():
            found[subject][text or ""] += count
        if failed := [int(subject) for subject in found if subject.isdigit()]:
            self._refuse_rows(self._checks()[min(failed)], found[str(min(failed))])
        if names := self._guessed_numbers():
            confirm("regression", found["truth"], {text for name in names[1:] for text in found[name]})
        labels = {
            name: {label_text(text, column.dtype): count for text, count in found[name].items()}
            for name, column in self._label_columns().items()
        }
        return self._settle_classes(labels) if labels else self.unquestioned()

    def _refuse_rows(self, check: _Check, examples: Counter[str]) -> NoReturn:
        name, rows = self.problem.columns[check.name].name, counted(examples.total(), "row")
        example = f", such as {max(examples)}" if max(examples) else ""
        failing = pl.all_horizontal(check.failed, *self.problem.counted)
        read = {inner: self.problem.columns[inner].expr for inner in failing.meta.root_names()}
        message = f"column {name!r} has {check.found} in {rows}{example}; {check.remedy}"
        raise BadRowsError(message, name, [lambda rows: rows.with_columns(**read).filter(failing)])

    def _guessed_numbers(self) -> list[str]:
        """The truth and the predictions, if only their types have made this a regression."""
        task = self.problem.task
        return list(self.problem.with_role(*_OUTCOMES)) if isinstance(task, Regression) and task.guessed else []

    def unquestioned(self) -> Problem:
        """The problem, if its rows are clean. Regression has no classes, and those of Booleans or 0 and 1 are known."""
        problem = self.problem
        if isinstance(problem.task, Regression):
            return problem
        pair = ("true", "false") if problem.truth.dtype == pl.Boolean else ("1", "0")
        return problem.with_task(classes=problem.task.classes or pair)

    @property
    def _inferred(self) -> bool:
        return isinstance(self.problem.task, Binary) and self.problem.task.inferred

    def _checks(self) -> list[_Check]:
        problem, task, checks = self.problem, self.problem.task, []
        for name, column in problem.columns.items():
            if column.role == "length":
                found = f"a list whose length is not {column.words}"
                checks.append(_Check(name, pl.col(name).is_not_null(), found, "correct the data"))
        for name, column in problem.required.items():
            value, present = pl.col(name), ~column.is_missing(pl.col(name))
            if not problem.drop:
                remedy = 'correct the data, or set `missing` to "drop"'
                checks.append(_Check(name, ~present, "a missing value", remedy))
            if column.role == "weight":
                bad = present & ((value < 0) | value.is_infinite())
                checks.append(_Check(name, bad, "a negative or infinite weight", "correct the data"))
                checks.append(
                    _Check(name, present & (value > _HEAVIEST), "a weight too large to add up", "scale it down")
                )
            elif column.role == "frequency":
                bad = present & ~(value.is_between(0, _MOST_OFTEN) & (value == value.floor()))
                found = f"a count that is not a whole number from 0 to {_MOST_OFTEN:.0e}"
                checks.append(_Check(name, bad, found, "correct the data, or give sampling weights as `weight`"))
            elif column.role == "score" and self.unit_interval and not problem.transform:
                bad = present & ~value.is_between(0, 1)
                remedy = f"{self.unit_interval}; for logits, set `transform`"
                checks.append(_Check(name, bad, "a score outside [0, 1]", remedy))
            elif column.role == "score" and is_rivalled(problem):
                remedy = "'ovr_max' divides scores, so use `multiclass` 'ovr'"
                checks.append(_Check(name, present & (value < 0), "a negative score", remedy))
            elif isinstance(task, Regression) and column.role in _OUTCOMES and column.dtype.is_float():
                checks.append(_Check(name, present & value.is_infinite(), "an infinite value", "correct the data"))
            if column.role == "score" and column.is_whole and (column.dtype.is_float() or is_rivalled(problem)):
                found, remedy = "a whole number too long for a float", "give all scores one 64-bit integer type"
                checks.append(_Check(name, value.cast(pl.Float64).abs() >= 2.0**53, found, remedy))
        return checks

    def _label_columns(self) -> dict[str, Column]:
        problem = self.problem
        evident = self._inferred and problem.truth.dtype == pl.Boolean and not problem.predictions
        if isinstance(problem.task, Regression) or evident:
            return {}
        return problem.with_role(*_OUTCOMES)

    def _settle_classes(self, labels: dict[str, dict[str, int]]) -> Problem:
        problem, columns, positive = self.problem, self.problem.columns, self.problem.task.positive
        predicted = {label for name, counts in labels.items() if name != "truth" for label in counts}
        if problem.task.guessed:
            confirm("classification", labels["truth"], predicted)
        if not predicted <= set(problem.task.classes):
            refuse_scores_as_predictions(labels["truth"], predicted)
        for name, counts in labels.items():
            _refuse_continuous(columns[name], counts)
            if name != "truth" and NO_PREDICTION not in labels["truth"]:
                counts.pop(NO_PREDICTION, None)
        every = {label for counts in labels.values() for label in counts}
        # Without a list of the classes, an absent label is more likely a misspelt one.
        if positive is not None and not self._inferred and not problem.task.classes and positive not in every:
            advice = hint(positive, naturally_sorted(every)) if every else "there are no rows"
            message = f"`positive` {positive!r} is nowhere in column {problem.truth.name!r}"
            raise DataError(f"{message}; {advice} (or if it has no rows here, list the `classes`)", "positive")
        if problem.task.classes:
            for name, counts in labels.items():
                _refuse_unlisted(columns[name], counts, problem.task.classes)
            unseen = tuple(label for label in problem.task.classes if label not in labels["truth"])
            return problem.with_task(unseen=unseen) if isinstance(problem.task, Multiclass) else problem
        _refuse_look_alikes(problem, every)
        if positive is None:
            if not every:
                raise DataError(f"column {problem.truth.name!r} has no labels to evaluate", "truth")
            return problem.with_task(classes=tuple(naturally_sorted(every)))
        seen = {positive}
        for name, counts in labels.items():
            seen |= counts.keys()
            self._refuse_third_label(columns[name], counts, seen)
        return problem.with_task(classes=(positive, *(seen - {positive} or {opposite(positive)})))

    def _refuse_third_label(self, column: Column, counts: dict[str, int], seen: set[str]) -> None:
        evident = any(seen <= pair for pair in SELF_EVIDENT)
        if len(seen) <= 2 and (evident or not self._inferred):
            return
        shown = listing(f"{label} in {counted(counts[label], 'row')}" for label in naturally_sorted(counts))
        holds = f"column {column.name!r} holds {counted(len(counts), 'label')} ({shown})"
        if len(counts) <= 2 and column is self.problem.truth:
            raise DataError(f"{holds}; name the `positive` one", "positive")
        remedy = "correct the data, or list them in `classes`"
        if len(self.problem.scores) == len(counts) > 2:
            remedy = "if each score belongs to a class, give `score` as a pattern such as p_{class}"
        raise DataError(f"{holds}, but the problem is `positive` against one other; {remedy}", "truth")


def _refuse_continuous(column: Column, counts: dict[str, int]) -> None:
    if len(counts) <= _MAX_NUMERIC_LABELS:
        return
    numbers = pl.Series(list(counts)).cast(pl.Float64, strict=False)
    if len(counts) > MAX_CLASSES or (numbers != numbers.round()).sum() > _MAX_NUMERIC_LABELS:
        many = f"over {MAX_CLASSES:,}" if len(counts) > MAX_CLASSES else f"{len(counts):,}"
        raise DataError(
            f"column {column.name!r} has {many} distinct values, such as {min(counts)}, so it looks continuous "
            "and not like classes; for regression, give `prediction` and metrics such as mae",
            "truth",
        )


def _refuse_unlisted(column: Column, counts: dict[str, int], classes: tuple[str, ...]) -> None:
    if stray := naturally_sorted(counts.keys() - set(classes)):
        rows = counted(sum(counts[label] for label in stray), "row")
        raise DataError(
            f"column {column.name!r} holds {listing(stray)} in {rows}, but the classes are {listing(classes)}; "
            "correct the data, or the labels in `classes` and `score`",
            "classes",
        )


def _refuse_look_alikes(problem: Problem, labels: set[str]) -> None:
    first: dict[str, str] = {}
    for label in sorted(labels):
        form = likeness(label)
        if (other := first.setdefault(BOOLEANS.get(form, form), label)) != label:
            raise DataError(
                f"the labels {other!a} and {label!a} (among {listing(sorted(labels))}) of column "
                f"{problem.truth.name!r} differ only in spelling; correct the data, or list both in `classes`",
                "truth",
            )
