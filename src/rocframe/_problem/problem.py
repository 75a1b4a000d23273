"""The problem: its columns with their roles, and its task."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import polars as pl

from rocframe._problem.columns import Column, IntoColumn
from rocframe._problem.kinds import Binary, Contrast, Estimated, Multiclass, Task
from rocframe._problem.labels import Label
from rocframe._problem.logits import Transform
from rocframe._problem.options import several
from rocframe._problem.roles import ROLES, Role

Columns = IntoColumn | Sequence[IntoColumn]
Score = Columns | Mapping[Any, IntoColumn] | Mapping[str, Mapping[Any, IntoColumn]]
Positive = Label | Mapping[Any, Label]
Classes = Sequence[Label] | Mapping[Any, Sequence[Label]]
Direction = Literal["higher", "lower"]
Combine = Mapping[str, str]
Horizons = float | Sequence[float]
Directions = Direction | Mapping[str, Direction]
IfMissing = Literal["raise", "drop", "drop_each"]
Missing = IfMissing | Mapping[str, IfMissing]
Abstain = Label | Sequence[Label | None]
Abstentions = Literal["wrong", "exclude"]
Transforms = Transform | Mapping[str, Transform | None]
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
    abstain: tuple[str, ...] = ()
    """The labels that meant no answer. The columns of predictions hold `NO_PREDICTION` in their place."""
    excludes_abstentions: bool = False
    proxy: Column | None = None
    """Cheaper labels, which every row has."""
    unlabelled: bool = False
    """Whether rows count without a true label. The truth is then never coded, and all rows are of the first class."""
    by: tuple[Column, ...] = ()
    """The group columns: those of `tasks` and `by`, the `horizon`, those of `combine`, and last that of `between`."""
    tasks: tuple[str, ...] = ()
    """The names of those of `by` whose values are separate problems."""
    parts: tuple[Column, ...] = ()
    """Within a group, the columns by which values are computed apart and then averaged: folds, or labels."""
    weight: Column | None = None
    frequency: Column | None = None
    time: Column | None = None
    """The length of follow-up, if the outcome is censored."""
    cluster: Column | None = None
    pair_on: tuple[Column, ...] = ()
    choose_on: Column | None = None
    """True in the rows that only choose cut-offs, and are not scored."""
    choose_across: tuple[str, ...] = ()
    """The names of those of `by` whose groups share their cut-offs."""
    over: tuple[Column, ...] = ()
    """The columns that are cut into slices."""
    probes: tuple[Column, ...] = ()
    """Columns that only the audit reads, such as the length of a list where it is not the expected one."""
    kept: Column | None = None
    """Null in the rows that a whole run drops, for a gap in a column that only some of its analyses read."""
    drop: frozenset[str] = frozenset()
    """The roles in which a missing value drops its row. In any other it is an error."""
    drops_each: bool = False
    """Whether a gap in a model's column drops the row for that model alone."""
    transforms: tuple[Transform | None, ...] = ()
    """For each score, what makes a probability of it, if any has one. With one, a sample's score is log-odds."""

    def is_logit(self, score: int) -> bool:
        return bool(self.transforms and self.transforms[score])

    @property
    def keys(self) -> tuple[Column, ...]:
        return (*self.by, *self.parts)

    @property
    def folds(self) -> tuple[Column, ...]:
        """The repeats of a cross-validation, and last its fold."""
        return tuple(column for column in self.parts if column.role == "folds")

    @property
    def between(self) -> Column | None:
        return next((column for column in self.by if column.role == "between"), None)

    @property
    def combined(self) -> tuple[Column, ...]:
        """Those of `by` whose groups are parts, and whose values an analysis combines."""
        return tuple(column for column in self.by if column.role == "combine")

    @property
    def part_keys(self) -> list[str]:
        """The engine's names for `parts`."""
        return key_names(len(self.keys))[len(self.by) :]

    @property
    def shared_keys(self) -> list[str]:
        """The engine's names for `choose_across`."""
        named = zip(key_names(len(self.by)), self.by, strict=True)
        return [key for key, column in named if column.name in self.choose_across]

    @cached_property
    def has_weights(self) -> bool:
        """Whether rows have weights that are no counts, so that no method for plain counts holds."""
        return self.weight is not None or self.task.weight is not None

    @cached_property
    def estimated(self) -> Estimated | None:
        """The task's weights, if they are estimated from the rows."""
        return self.task.weight if isinstance(self.task.weight, Estimated) else None

    @property
    def weighted(self) -> bool:
        """Whether a sample's rows have `w`, the product of all their weights and their frequency."""
        return self.has_weights or self.frequency is not None

    @property
    def counted(self) -> list[pl.Expr]:
        """The conditions for a row to count at all. One of weight or frequency 0 is as good as absent."""
        return [pl.col(name).ne_missing(0) for name in self.with_role("weight", "frequency")]

    @property
    def case(self) -> list[str]:
        """What makes rows of different models one case: their ids, within their fold if there are folds."""
        ids = list(self.with_role("pair_on"))
        return [*self.part_keys, *ids] if ids else []

    @property
    def clustered(self) -> bool:
        """Whether some rows of one model depend on each other."""
        return bool(self.cluster or self.task.unit)

    @property
    def unit(self) -> list[str]:
        """The columns whose values are sampled independently, unless the rows themselves are."""
        return ["cluster"] if self.cluster else ["sampled"] if self.task.unit else self.case

    def with_unlabelled(self) -> "Problem":
        """The problem of metrics that need no true label. No row is censored then, and every group has every class."""
        task = replace(self.task, found=False)
        if task.weight is not None:
            task = Binary(classes=task.classes, positive=str(task.positive))
        return replace(self, task=task, unlabelled=True)

    def unclustered(self) -> "Problem":
        return replace(self.with_task(unit=None), cluster=None)

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        return self.task.contrasts([column.name for column in self.scores])

    @property
    def predictors(self) -> list[str]:
        """The names of all models, in the order of results. Without any, values are named after the truth."""
        of_scores = self.task.models([column.name for column in self.scores])
        return list(dict.fromkeys([*of_scores, *(column.name for column in self.predictions)])) or [self.truth.name]

    @cached_property
    def measured(self) -> dict[str, Column]:
        """What each row holds beside its group, by the columns' names inside the engine."""
        named = {name: column for role in ROLES if role.required for name, column in self._named(role).items()}
        return named | ({"sampled": self.task.unit} if self.task.unit else {})

    @property
    def required(self) -> dict[str, Column]:
        """The columns in which a null is a missing value."""
        parts = {key: column for key, column in self._keys.items() if column.role in ("folds", "combine")}
        measured = {name: column for name, column in self.measured.items() if not (self.unlabelled and name == "truth")}
        return measured | parts | ({"kept": self.kept} if self.kept else {})

    @cached_property
    def columns(self) -> dict[str, Column]:
        others = {name: column for role in ROLES if not role.required for name, column in self._named(role).items()}
        probes = {f"probe{i}": column for i, column in enumerate(self.probes)}
        return self.measured | self.required | others | probes | self._keys

    @property
    def _keys(self) -> dict[str, Column]:
        return dict(zip(key_names(len(self.keys)), self.keys, strict=True))

    def _named(self, role: Role) -> dict[str, Column]:
        columns = several(getattr(self, role.field))
        return {role.inner.format(i): column for i, column in enumerate(columns)} if role.inner else {}

    def cells(self, micro: bool = False) -> int:
        """How many each group has. With `micro`, a model's contrasts are pooled in one."""
        return len(self.task.names) if micro and isinstance(self.task, Multiclass) else len(self.contrasts)

    def of_models(self, names: Collection[str]) -> "Problem":
        """The same problem with only these models. A gap in the column of any other then drops no row."""
        task, models = self.task, self.task.models([column.name for column in self.scores])
        each = len(self.scores) // len(models) if models else 1
        kept = [i for i in range(len(self.scores)) if models[i // each] in names]
        if isinstance(task, Multiclass) and models:
            own = tuple(name for name in models if name in names)
            task = replace(task, names=own, pattern=task.pattern if own else None)
        return replace(
            self,
            task=task,
            scores=tuple(self.scores[i] for i in kept),
            lower=tuple(self.lower[i] for i in kept),
            transforms=tuple(self.transforms[i] for i in kept if self.transforms),
            predictions=tuple(column for column in self.predictions if column.name in names),
            probes=tuple(probe for probe in self.probes if probe.role != "probabilities" or probe.name in names),
        )

    def each_model(self) -> list[tuple["Problem", dict[str, pl.Expr]]]:
        """Of a multiclass problem: that of each model alone, and the columns that put its scores first."""
        assert isinstance(self.task, Multiclass)
        count, models = len(self.task.scored), []
        for i, name in enumerate(self.task.names):
            own = slice(i * count, (i + 1) * count)
            alone = replace(
                self.with_task(names=(name,)),
                scores=self.scores[own],
                lower=self.lower[own],
                transforms=self.transforms[own],
            )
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
