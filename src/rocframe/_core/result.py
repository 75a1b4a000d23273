"""A result: its table, and all that a figure, a table, a report or a requirement needs to know of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from rocframe._core.options import series
from rocframe._core.problem import Direction

Corner = Literal["lower right", "lower left", "upper right", "upper left"]

NOT_A_BASELINE = "a model, not the baseline of this name"
"""The note by which a plain table tells the two apart."""


@dataclass(frozen=True)
class CutOff:
    """The side of a threshold on which a score calls a row positive."""

    score: str
    lower: bool
    value: float | None = None
    """None where each row of the result has its own."""

    @property
    def words(self) -> str:
        value = "the threshold" if self.value is None else repr(float(self.value)).removesuffix(".0")
        return f"{'at most' if self.lower else 'at least'} {value}"


def called_positive(cut_offs: Sequence[CutOff]) -> str:
    """As in "a score of at most 0.3"."""
    scores: dict[str, list[str]] = {}
    for cut_off in cut_offs:
        scores.setdefault(cut_off.words, []).append(cut_off.score)
    if len(scores) == 1:
        return f"a score of {cut_offs[0].words}"
    return "a score of " + ", and ".join(f"{words} for {series(names)}" for words, names in scores.items())


@dataclass(frozen=True)
class Confidence:
    """What a result's `lower` and `upper` are."""

    level: float
    method: str | None = None
    """As it follows "by". That of a test's interval goes without saying."""

    @property
    def words(self) -> str:
        return f"{100 * self.level:g}% confidence intervals" + (f" by {self.method}" if self.method else "")


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """How a kind of curve is drawn."""

    x: str
    y: str
    x_label: str
    y_label: str
    y_limits: tuple[float, float] = (0.0, 1.0)
    corners: tuple[Corner, ...] = ("lower right", "upper right", "lower left", "upper left")
    """Where the legend may go, by preference."""
    chance: Callable[[pl.DataFrame], tuple[float, float]] | None = None
    """From a curve, the heights at which the line of a useless model starts and ends."""
    metric: str | None = None
    """The one that the legend gives, under the name `short`."""
    short: str = ""
    metric_is_area: bool = False
    probit: bool = False
    log_x: bool = False
    """Whether the x axis may be logarithmic."""
    steps: bool = False
    """Whether each height holds back to the point before it."""
    markers: bool = False
    of_counts: Mapping[str, pl.Expr] | None = None
    """The axes from `tp`, `fp`, `P` and `N`, if an operating point can be marked."""


@dataclass(frozen=True, kw_only=True)
class Result:
    kind: str
    rows: pl.DataFrame
    """The table. Its group columns have the engine's names, so that none is taken for a result column."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The user's name for each group column."""
    between: str | None = None
    """The group column whose values are competing models."""
    baselines: Mapping[str, str] = field(default_factory=dict)
    """The predictors that are no models, with their titles."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """Of the metrics and methods that the table names."""
    better: Mapping[str, Direction] = field(default_factory=dict)
    confidence: Confidence | None = None
    cut_offs: tuple[CutOff, ...] = ()
    hypothesis: str | None = None
    """That of its tests, unless they are two-sided."""
    weight: str | None = None
    drawing: Drawing | None = None
    more: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further tables, such as the tests of ranks."""

    @property
    def table(self) -> pl.DataFrame:
        """As the public calls give it."""
        return pl.DataFrame([column.alias(self.name_of(column.name)) for column in self.rows])

    @property
    def is_model(self) -> pl.Expr:
        return ~pl.col("predictor").is_in(pl.Series(list(self.baselines), dtype=pl.String).implode())

    def name_of(self, column: str) -> str:
        return self.groups.get(column, column)

    def column_named(self, name: str) -> str | None:
        """The column of `rows` that a user means by this name."""
        return next((column for column in self.rows.columns if self.name_of(column) == name), None)

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def filter(self, *conditions: pl.Expr) -> "Result":
        return replace(self, rows=self.rows.filter(*conditions))
