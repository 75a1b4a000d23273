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
    """The columns of `Task.coded` that tell the strata apart."""
    factor: pl.Expr
    """What a stratum's weights are multiplied by."""
    feedback: pl.Expr
    """The derivative of a value with respect to a stratum's size, through the factors.

    It also reads `influence`, the derivative of that value with respect to the logarithm of each factor.
    """
    why: pl.Expr
    """The reason why a group's weights cannot be estimated, or null if they can."""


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
    """The labels of the classes.

    This is empty until the data have decided. It is then `positive` and one other label, or else every label found.
    """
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
        """The weight that the task gives a row, on top of the user's weights.

        It may read `group` and `coded` columns.
        """
        return None

    @property
    def outcomes(self) -> tuple[Sequence[str], pl.Expr]:
        """The outcomes by which a report counts rows, and an expression for the position of each row's outcome."""
        return self.classes, pl.col("code")

    def words(self, named: Callable[..., str]) -> Iterator[str]:
        """Describe how the task treats the truth, in sentences for a methods paragraph. `named` is `Result.named`."""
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
        """Name the predictors that these score columns make."""
        return list(scores)

    def contrasts(self, scores: Sequence[str]) -> tuple[Contrast, ...]:
        """List the contrasts of one group, in the order of results. Each has a curve."""
        return ()

    def coded(self, truth: pl.Expr, dtype: pl.DataType) -> dict[str, pl.Expr]:
        """Return expressions for `code`, the position of a row's class, and `y`, whether the class is `positive`."""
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
    """Each class is the positive one in turn.

    A model has a score for each class, and the scores of competing models follow each other.
    """

    scored: tuple[str, ...] = ()
    """The class of each of a model's scores."""
    strategy: Strategy = "ovr"
    names: tuple[str, ...] = ("score",)
    """The names of the models."""
    pattern: str | None = field(default=None, compare=False)
    """The pattern given in `score`, if nothing else names the classes."""
    left_out: tuple[str, ...] = field(default=(), compare=False)
    """The numeric columns that fit the pattern, but with a class name that the truth could not hold."""
    unseen: tuple[str, ...] = field(default=(), compare=False)
    """The classes that have no row. They are known once the rows are checked."""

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
