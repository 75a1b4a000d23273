"""The kinds of task. Each says how its truth is coded, what a row weighs, what is sampled independently, and which
two-class contrasts it has. The engine, the intervals and the partitions ask the task, and never its name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from rocframe._problem.columns import Column
from rocframe._problem.labels import is_label, label_code

Strategy = Literal["ovr", "ovr_max", "ovo"]
TaskName = Literal["classification", "multilabel", "regression"]


@dataclass(frozen=True)
class Estimated:
    """A weight that is estimated from all rows of a group, and so is never made from a part of them.

    The rows are summed by stratum. Each expression is over one group's strata, in order, and reads their `size`: the
    sum of the user's weights.
    """

    strata: tuple[str, ...]
    """The `coded` columns that tell them apart."""
    factor: pl.Expr
    """What a stratum's weights are multiplied by."""
    feedback: pl.Expr
    """The derivative of a value by a stratum's size, through the factors. It also reads `influence`, the derivative of
    that value by the logarithm of each factor."""
    why: pl.Expr
    """If a group has no such weights, the reason."""


@dataclass(frozen=True)
class Contrast:
    """A score, and the classes that it is to separate. Without a `negative`, that is all the others."""

    predictor: str
    positive: str
    negative: str | None
    score: int


@dataclass(frozen=True, kw_only=True)
class Task:
    classes: tuple[str, ...] = ()
    """Empty until the data have decided: `positive` and one other, or else every label found."""
    positive: str | None = None
    """The one class that results are about. Without it, every class gets a row."""
    found: bool = False
    """Whether the classes are whatever labels the rows hold. Each group then has those of its own rows."""
    guessed: bool = False
    """Whether no keyword told the kind of task, so that the rows must confirm it."""
    unit: Column | None = None
    """The column whose values are sampled independently, if the task's own rows are not."""

    @property
    def weight(self) -> pl.Expr | Estimated | None:
        """What the task itself makes a row weigh, beside the user's weights. It may read `group` and `coded`."""
        return None

    @property
    def outcomes(self) -> tuple[Sequence[str], pl.Expr]:
        """What can have become of a row, as a report counts it, and each row's position among that."""
        return self.classes, pl.col("code")

    def words(self, named: Callable[..., str]) -> Iterator[str]:
        """Say how it treats the truth, as sentences of a methods paragraph. `named` is that of a `Result`."""
        if self.positive is not None:
            yield f"The positive class was {named(self.positive, 'truth')}."

    @property
    def averaged(self) -> bool:
        """Whether every class gets a row, and so there are averages over them."""
        return False

    @property
    def pairwise(self) -> bool:
        """Whether a contrast has a `negative`."""
        return False

    def models(self, scores: Sequence[str]) -> list[str]:
        """The names of the predictors that these score columns make."""
        return list(scores)

    def contrasts(self, scores: Sequence[str]) -> tuple[Contrast, ...]:
        """The curves of one group, in the order of results."""
        return ()

    def coded(self, truth: pl.Expr, dtype: pl.DataType) -> dict[str, pl.Expr]:
        """`code`, the position of a row's class, and `y`, whether that is `positive`."""
        if self.classes or self.positive is None:
            columns = {"code": label_code(truth, dtype, self.classes, max(len(self.classes), 2) - 1)}
        else:
            columns = {"code": label_code(truth, dtype, [self.positive], 1)}
        if self.positive is not None:
            columns["y"] = is_label(truth, dtype, self.positive)
        return columns


@dataclass(frozen=True, kw_only=True)
class Binary(Task):
    """One class against the rest. Each score is a model of its own."""

    positive: str
    inferred: bool = False
    """Whether `positive` was left unsaid, so that the labels must be a self-evident pair."""

    def contrasts(self, scores: Sequence[str]) -> tuple[Contrast, ...]:
        return tuple(Contrast(name, self.positive, None, i) for i, name in enumerate(scores))


@dataclass(frozen=True, kw_only=True)
class Multilabel(Binary):
    """A two-class problem for each label. Its truth, scores and predictions are arrays with a value for each."""

    labels: tuple[str, ...]
    picked: bool = False
    """Whether `positive` has picked one label."""

    @property
    def averaged(self) -> bool:
        return not self.picked


@dataclass(frozen=True, kw_only=True)
class Multiclass(Task):
    """Every class in turn. A model has a score for each class, and competing models' scores follow each other."""

    scored: tuple[str, ...] = ()
    """The class of each of a model's scores."""
    strategy: Strategy = "ovr"
    names: tuple[str, ...] = ("score",)
    """Of the models."""
    pattern: str | None = field(default=None, compare=False)
    """That of `score`, if nothing else names the classes."""
    left_out: tuple[str, ...] = field(default=(), compare=False)
    """The columns of numbers that fit the pattern, but whose name no label could be."""
    unseen: tuple[str, ...] = field(default=(), compare=False)
    """Once the rows are checked, the classes that no row is of."""

    @property
    def averaged(self) -> bool:
        return self.positive is None

    @property
    def pairwise(self) -> bool:
        return self.strategy == "ovo"

    @property
    def scored_codes(self) -> pl.Series:
        return pl.Series([self.classes.index(label) for label in self.scored], dtype=pl.UInt32)

    def models(self, scores: Sequence[str]) -> list[str]:
        return list(self.names) if scores else []

    def contrasts(self, scores: Sequence[str]) -> tuple[Contrast, ...]:
        negatives = self.classes if self.pairwise else (None,)
        return tuple(
            Contrast(name, label, negative, model * len(self.scored) + i)
            for model, name in enumerate(self.names)
            for i, label in enumerate(self.scored)
            for negative in negatives
            if negative != label and self.positive in (None, label)
        )


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    """The truth and the predictions are numbers."""

    def coded(self, truth: pl.Expr, dtype: pl.DataType) -> dict[str, pl.Expr]:
        return {}


@dataclass(frozen=True, kw_only=True)
class GivenValues(Regression):
    """Each row holds the value of one run, which was computed elsewhere. That number is all that there is to judge."""
