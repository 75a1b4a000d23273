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
    """The group columns, in order: those of `tasks` and `by`, the `horizon`, those of `combine`, and `between`."""
    tasks: tuple[str, ...] = ()
    """The names of the group columns whose values are separate problems."""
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
    """The names of the group columns whose groups share their cut-offs."""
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
    """For each score, the transform that makes it a probability. This may be empty if no score has one.

    A sample holds a score that has a transform as log-odds.
    """

    def is_logit(self, score: int) -> bool:
        return bool(self.transforms and self.transforms[score])

    @property
    def keys(self) -> tuple[Column, ...]:
        return (*self.by, *self.parts)

    @property
    def folds(self) -> tuple[Column, ...]:
        """The columns that name the repeats of a cross-validation, followed by the column of its folds."""
        return tuple(column for column in self.parts if column.role == "folds")

    @property
    def between(self) -> Column | None:
        return next((column for column in self.by if column.role == "between"), None)

    @property
    def combined(self) -> tuple[Column, ...]:
        """The group columns whose groups are parts, so that an analysis combines their values."""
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
        """Whether rows have weights other than frequencies, so that no method for plain counts holds."""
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
        """The conditions for a row to count at all. A row of weight or frequency 0 is treated as absent."""
        return [pl.col(name).ne_missing(0) for name in self.with_role("weight", "frequency")]

    @property
    def case(self) -> list[str]:
        """The columns that match different models' rows as one case: the ids, and the folds if there are any."""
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
        """Return the problem for metrics that need no true label.

        No row is censored, and every group has every class.
        """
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
        scoring_models = self.task.models([column.name for column in self.scores])
        return list(dict.fromkeys([*scoring_models, *(column.name for column in self.predictions)])) or [
            self.truth.name
        ]

    @cached_property
    def measured(self) -> dict[str, Column]:
        """The columns that each row holds beside its group, by their names inside the engine."""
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
        """Count the cells of each group. With `micro`, a model's contrasts are pooled in one cell."""
        return len(self.task.names) if micro and isinstance(self.task, Multiclass) else len(self.contrasts)

    def with_only_models(self, names: Collection[str]) -> "Problem":
        """Return the problem with only these models. A gap in any other model's column then drops no row."""
        task, models = self.task, self.task.models([column.name for column in self.scores])
        scores_per_model = len(self.scores) // len(models) if models else 1
        kept = [i for i in range(len(self.scores)) if models[i // scores_per_model] in names]
        if isinstance(task, Multiclass) and models:
            kept_models = tuple(name for name in models if name in names)
            task = replace(task, names=kept_models, pattern=task.pattern if kept_models else None)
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
        """Split a multiclass problem into a problem for each model.

        Each comes with the expressions that copy the model's scores to the first score columns, `s0` and on.
        """
        assert isinstance(self.task, Multiclass)
        count, models = len(self.task.scored), []
        for i, name in enumerate(self.task.names):
            positions = slice(i * count, (i + 1) * count)
            alone = replace(
                self.with_task(names=(name,)),
                scores=self.scores[positions],
                lower=self.lower[positions],
                transforms=self.transforms[positions],
            )
            models.append((alone, {f"s{k}": pl.col(f"s{positions.start + k}") for k in range(count) if i}))
        return models

    def reading_selected(self) -> "Problem":
        """Return the same problem for rows whose columns already have the engine's names."""
        selected = {
            id(column): replace(column, expr=pl.col(name), formula=name) for name, column in self.columns.items()
        }
        changes = {
            name: tuple(selected.get(id(item), item) for item in held)
            if isinstance(held, tuple)
            else selected.get(id(held), held)
            for name, held in ((field.name, getattr(self, field.name)) for field in fields(self))
        }
        return replace(self, **changes)  # type: ignore[arg-type]

    def with_role(self, *roles: str) -> dict[str, Column]:
        return {name: column for name, column in self.measured.items() if column.role in roles}

    def with_task(self, **changes: Any) -> "Problem":
        return replace(self, task=replace(self.task, **changes))


def key_names(count: int) -> list[str]:
    """Return the engine's names for the group columns, so that a user's names never clash with the engine's."""
    return [f"k{i}" for i in range(count)]
