"""Checks on the rows. A plan counts what is wrong; Python reads that small table and raises."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import polars as pl

from rocframe._engine.contrasts import is_rivalled
from rocframe._engine.source import Step
from rocframe._normalise.classes import is_inferred, with_classes_of
from rocframe._normalise.task_rule import confirm, witnesses
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Binary, Multiclass, Regression
from rocframe._problem.labels import MAX_CLASSES, is_label, label_text
from rocframe._problem.logits import adds_up_to_one
from rocframe._problem.options import counted, listing
from rocframe._problem.problem import Problem
from rocframe.errors import DataError

_OUTCOMES = ("truth", "prediction", "proxy")
_HEAVIEST = 1e290
_MOST_OFTEN = 1e12
_TELLING_ROWS = 5
"""The fewest rows that show scores to be probabilities. Fewer logits may all look like probabilities by chance."""


class BadRowsError(DataError):
    """A fault in some rows of a column. A caller that has the source can apply the `steps` to find those rows."""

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
    checks_score_sums: bool = True
    """Whether to count the rows whose class scores do not add up to 1. That matters only if a class has no rows."""

    def counts(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Plan a row for each failed check and for each label. The counts from parts of the data can be stacked."""
        parts = [
            frame.group_by(name)
            .agg(count=pl.len().cast(pl.Int64))
            .head(MAX_CLASSES + 3)
            .filter(~column.is_missing(pl.col(name)))
            .select(subject=pl.lit(name), text=pl.col(name).cast(pl.String), count="count")
            for name, column in self._label_columns().items()
        ]
        for name in self._guessed_numbers():
            parts.append(frame.select(subject=pl.lit(name), text=witnesses(pl.col(name)), count=pl.lit(1, pl.Int64)))
        if checks := self._checks():
            subjects = [pl.when(check.failed).then(i) for i, check in enumerate(checks)]
            # The text is never null for a failing row, or the row would take the text of the next check that it fails.
            texts = [pl.when(check.failed).then(pl.col(check.name).cast(pl.String).fill_null("")) for check in checks]
            parts.append(
                frame.filter(pl.any_horizontal(check.failed for check in checks))
                .group_by(subject=pl.coalesce(subjects).cast(pl.String))
                .agg(text=pl.coalesce(texts).min(), count=pl.len().cast(pl.Int64))
            )
        if tallies := self._tallies():
            counts = {"rows": pl.len()} | {name: met.sum() for name, met in tallies.items()}
            sums = frame.select(**counts).cast(pl.Int64).unpivot(variable_name="subject", value_name="count")
            parts.append(sums.select("subject", text=pl.lit(""), count="count"))
        schema = {"subject": pl.String, "text": pl.String, "count": pl.Int64}
        return pl.concat(parts) if parts else pl.LazyFrame(schema=schema)

    @cached_property
    def is_clean(self) -> pl.Expr | None:
        """One Boolean that says whether all checks pass, which is far quicker to get than `counts`.

        It is None if `counts` is needed in any case, as it is to look at the labels.
        """
        faults, problem = [check.failed for check in self._checks()], self.problem
        if problem.transforms:
            return None
        if (
            is_inferred(problem)
            and problem.truth.dtype.is_integer()
            and not (problem.predictions or problem.proxy or problem.task.classes)
        ):
            faults.append(~pl.col("truth").is_between(0, 1))
        elif self._has_two_listed_classes():
            for name, column in self._label_columns().items():
                listed = (is_label(pl.col(name), column.dtype, label) for label in problem.task.classes)
                faults.append(~pl.any_horizontal(listed))
        elif self._label_columns() or self._guessed_numbers():
            return None
        return ~pl.any_horizontal(False, *faults).any()

    def _has_two_listed_classes(self) -> bool:
        """Tell whether the only check on labels is that each is one of two listed classes.

        All label columns must have one type that is not a float, or comparing values would differ from comparing texts.
        """
        problem, task = self.problem, self.problem.task
        types = {column.dtype for column in self._label_columns().values()}
        spelt_alike = types == {problem.truth.dtype} and not problem.truth.dtype.is_float()
        return type(task) is Binary and bool(task.classes) and spelt_alike and not (problem.abstain or task.guessed)

    def verdict(self, counts: pl.DataFrame) -> Problem:
        """Raise an error for the first fault in `counts`. Without one, return the problem with its classes settled."""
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
        self._refuse_transformed_probabilities(found)
        settled = with_classes_of(self.problem, labels) if labels else self.unquestioned
        # Scores that add up to 1 show that each column belongs to a class. Rounding may spoil a few sums.
        doubtful = found["not adding up"].total() > 0.1 * found["rows"].total()
        if doubtful and isinstance(task := settled.task, Multiclass) and task.unseen:
            fault = f"{task.pattern} fits a column for {listing(task.unseen)}, but no row is of such a class"
            raise DataError(f"{fault}; list the `classes`, with that one only if it is a class", "classes")
        return settled

    def _tallies(self) -> dict[str, pl.Expr]:
        """Give the conditions that are no fault in one row, but may be a fault if they hold in all or most rows."""
        problem, tallies = self.problem, {}
        for i, (name, column) in enumerate(problem.with_role("score").items()):
            if problem.transforms and problem.transforms[i] == "sigmoid":
                tallies[f"logit {name}"] = ~pl.col(name).is_between(0, 1) & ~column.is_missing(pl.col(name))
        for name, column in problem.columns.items():
            tallies |= {f"logit {name}": ~pl.col(name)} if column.role == "probabilities" else {}
        if self.checks_score_sums and isinstance(task := problem.task, Multiclass) and task.pattern:
            scores = [pl.col(f"s{i}").cast(pl.Float64) for i in range(len(task.scored))]
            tallies["not adding up"] = ~adds_up_to_one(scores) | problem.is_logit(0)
        return tallies

    def _refuse_transformed_probabilities(self, found: dict[str, Counter[str]]) -> None:
        problem = self.problem
        if not problem.transforms or found["rows"].total() < _TELLING_ROWS:
            return
        models = {f"s{contrast.score}": contrast.predictor for contrast in problem.contrasts}
        logits: Counter[str] = Counter()
        for name in (subject[6:] for subject in self._tallies() if subject.startswith("logit ")):
            logits[models.get(name, problem.columns[name].name)] += found[f"logit {name}"].total()
        if plain := [model for model, count in logits.items() if not count]:
            fault = f"the scores of {listing(plain)} are probabilities already, and `transform` is for logits"
            raise DataError(f"{fault}; leave it out, or map only the models that give logits to it", "transform")

    def _refuse_rows(self, check: _Check, examples: Counter[str]) -> NoReturn:
        name, rows = self.problem.columns[check.name].name, counted(examples.total(), "row")
        example = f", such as {max(examples)}" if max(examples) else ""
        failing = pl.all_horizontal(check.failed, *self.problem.counted)
        read = {inner: self.problem.columns[inner].expr for inner in failing.meta.root_names()}
        message = f"column {name!r} has {check.found} in {rows}{example}; {check.remedy}"
        raise BadRowsError(message, name, [lambda rows: rows.with_columns(**read).filter(failing)])

    def _guessed_numbers(self) -> list[str]:
        """Name the truth and prediction columns, if only their types have made the task a regression."""
        task = self.problem.task
        return list(self.problem.with_role(*_OUTCOMES)) if isinstance(task, Regression) and task.guessed else []

    @cached_property
    def unquestioned(self) -> Problem:
        """The problem as it is settled without counting its labels, for rows that are known to be clean.

        A regression has no classes, and the classes of Booleans or of 0 and 1 are known.
        """
        problem = self.problem
        if isinstance(problem.task, Regression):
            return problem
        pair = ("true", "false") if problem.truth.dtype == pl.Boolean else ("1", "0")
        return problem.with_task(classes=problem.task.classes or pair)

    def _checks(self) -> list[_Check]:
        problem, task, checks = self.problem, self.problem.task, []
        for name, column in problem.columns.items():
            if column.role == "length":
                found = f"a list whose length is not {column.words}"
                checks.append(_Check(name, pl.col(name).is_not_null(), found, "correct the data"))
        for name, column in problem.required.items():
            value, present = pl.col(name), ~column.is_missing(pl.col(name))
            if column.role and column.role not in problem.drop:
                remedy = f"correct the data, or drop such rows by `missing`, as in {{'{column.role}': 'drop'}}"
                checks.append(_Check(name, ~present, "a missing value", remedy))
            if column.role == "weight":
                bad = present & ((value < 0) | value.is_infinite())
                checks.append(_Check(name, bad, "a negative or infinite weight", "correct the data"))
                checks.append(
                    _Check(name, present & (value > _HEAVIEST), "a weight too large to add up", "scale it down")
                )
            elif column.role == "time":
                checks.append(_Check(name, present & (value < 0), "a negative time", "correct the data"))
            elif column.role == "frequency":
                bad = present & ~(value.is_between(0, _MOST_OFTEN) & (value == value.floor()))
                found = f"a count that is not a whole number from 0 to {_MOST_OFTEN:.0e}"
                checks.append(_Check(name, bad, found, "correct the data, or give sampling weights as `weight`"))
            elif column.role == "score" and self.unit_interval and not problem.is_logit(int(name[1:])):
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
        """Give the columns whose labels must be counted to settle the classes."""
        problem = self.problem
        columns = problem.with_role(*_OUTCOMES)
        evident = is_inferred(problem) and problem.truth.dtype == pl.Boolean and len(columns) == 1
        return {} if isinstance(problem.task, Regression) or evident else columns
