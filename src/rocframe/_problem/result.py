"""A result: its table, and all that a figure, a table, a report or a requirement needs to know of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

import polars as pl

from rocframe._problem.options import series
from rocframe._problem.problem import Direction

Corner = Literal["lower right", "lower left", "upper right", "upper left"]

Better = Direction | float | None
"""The direction in which a metric is better; or its ideal value; or None if it describes the rows, and not a model."""
_ORIGIN = "_rocframe_origin"
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
Value = TypeVar("Value", float, pl.Expr)

AT_CUT_OFF = ("threshold", "cut_off", "tp", "fp", "fn", "tn")
"""The columns that describe a row's cut-off, which its `rule` names."""
OWN_ROWS = "the cut-off was chosen on these rows, which flatters it"
TOO_SMALL = "too small to test"
MACRO = "macro average"
"""What starts the note of a test on the mean over classes."""
LACKS = "unlike the rest of its task, it lacks "
"""Before the folds that a mean is without."""
NOT_A_BASELINE = "a model, not the baseline of this name"
"""The note by which a plain table tells the two apart."""


def merit(value: Value, better: Direction | float) -> Value:
    """The value, turned so that higher is better."""
    if isinstance(better, str):
        return value if better == "higher" else -value
    return -abs(value - better)


@dataclass(frozen=True)
class CutOff:
    """The side of a threshold on which a score calls a row positive."""

    score: str
    lower: bool
    value: float | None = None
    """None where each row of the result has its own."""
    rule: str | None = None
    """The rule that chooses it, unless it is given."""
    ratings: tuple[str, ...] = ()
    """The score's, if it is a rating."""

    @property
    def sign(self) -> str:
        return "≤" if self.lower else "≥"

    @property
    def name(self) -> str:
        """Its rule, or its value as it was given."""
        if self.value is None:
            return self.rule or "the threshold"
        return self.ratings[int(self.value)] if self.ratings else repr(float(self.value)).removesuffix(".0")

    @property
    def words(self) -> str:
        return f"{'at most' if self.lower else 'at least'} {f'the cut-off by {self.rule}' if self.rule else self.name}"


def called_positive(cut_offs: Sequence[CutOff]) -> str:
    """As in "a score of at most 0.3"."""
    own: dict[str, list[str]] = {}
    for cut_off in cut_offs:
        own.setdefault(cut_off.score, []).append(cut_off.words)
    scores: dict[str, list[str]] = {}
    for score, words in own.items():
        scores.setdefault(" or ".join(words), []).append(score)
    if len(scores) == 1:
        return f"a score of {next(iter(scores))}"
    return "a score of " + ", and ".join(f"{words} for {series(names)}" for words, names in scores.items())


@dataclass(frozen=True)
class Confidence:
    """What a result's `lower` and `upper` are."""

    level: float | None
    """None where a plain frame does not hold it."""
    method: str | None = None
    """As it follows "by". That of a test's interval goes without saying."""

    @property
    def words(self) -> str:
        level = "" if self.level is None else f"{100 * self.level:g}% "
        return f"{level}confidence intervals" + (f" by {self.method}" if self.method else "")


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """How a kind of curve is drawn."""

    x: str
    y: str
    x_label: str
    y_label: str
    y_limits: tuple[float, float] | None = (0.0, 1.0)
    """None for those that show where the curves lie above 0."""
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
    binned: bool = False
    """Whether its points are bins, which are marked and have whiskers."""
    overlays: bool = False
    """Whether bins and the scores' distribution may be drawn with it."""
    histogram: bool = False
    references: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Named lines to judge the curves by, which depend on the truth alone."""
    needs: str = "positive and negative rows"
    """What a curve is undefined without."""
    of_counts: Mapping[str, pl.Expr] | None = None
    """The axes from `tp`, `fp`, `P` and `N`, if an operating point can be marked."""


@dataclass(frozen=True, kw_only=True)
class Result:
    kind: str
    rows: pl.DataFrame
    """The table. Its group columns have the engine's names, so that none is taken for a result column."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The user's name for each group column."""
    tasks: tuple[str, ...] = ()
    """The group columns whose values each have their own classes."""
    periods: tuple[str, ...] = ()
    """The group columns whose values follow each other in time."""
    between: str | None = None
    """The group column whose values are competing models."""
    baselines: Mapping[str, str] = field(default_factory=dict)
    """The predictors that are no models, with their titles."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """Of the metrics and methods that the table names."""
    better: Mapping[str, Better] = field(default_factory=dict)
    ratios: tuple[str, ...] = ()
    """The metrics that belong on a log axis."""
    counts: tuple[str, ...] = ()
    """The metrics that count rows."""
    multilabel: bool = False
    confidence: Confidence | None = None
    cut_offs: tuple[CutOff, ...] = ()
    pools_folds: bool = False
    weight: str | None = None
    chosen_on: str | None = None
    """The rows that were kept for choosing cut-offs, in words."""
    drawing: Drawing | None = None
    more: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further tables, such as the tests of ranks."""
    details: tuple[str, ...] = ()
    """The columns of `rows` that are only for print."""
    truth: str | None = None
    """The user's column of true labels."""
    positive: str | None = None
    """The class that a cut-off calls."""
    ratings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Of the predictors that are ratings."""
    sides: str | None = None
    """The user's column whose values a comparison sets against each other."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What a reader sees in place of a column's name."""
    clinical: bool = False
    """Whether the reader expects a clinician's terms."""

    @property
    def table(self) -> pl.DataFrame:
        """As the public calls give it."""
        return pl.DataFrame([column.alias(self.name_of(column.name)) for column in self.rows.drop(self.details)])

    @property
    def is_model(self) -> pl.Expr:
        return ~pl.col("predictor").is_in(pl.Series(list(self.baselines), dtype=pl.String).implode())

    @property
    def naming(self) -> list[str]:
        """The columns that tell apart the values of a table of metrics."""
        return naming_columns(self.rows.columns)

    def heading(self, column: str, default: str | None = None) -> str:
        """A column as a reader sees it."""
        name = self.name_of(column)
        return self.names.get(name, default or name)

    def name_of(self, column: str) -> str:
        return self.groups.get(column, column)

    def column_named(self, name: str) -> str | None:
        """The column of `rows` that a user means by this name."""
        return next((column for column in self.rows.columns if self.name_of(column) == name), None)

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def overall(self) -> "Result":
        """Without single classes, wherever there is a value of them all. A two-class task may have none."""
        whole, alike = pl.col("positive").is_null(), [*self.groups, "predictor", "metric"]
        return self.filter(whole | (pl.col("positive").n_unique().over(alike) == 1))

    def filter(self, *conditions: pl.Expr) -> "Result":
        return replace(self, rows=self.rows.filter(*conditions))


def naming_columns(columns: Sequence[str]) -> list[str]:
    own = columns[columns.index("predictor") : columns.index("value")]
    return [*columns[: columns.index("predictor")], *(name for name in own if name not in AT_CUT_OFF)]


def with_origin(frame: Frame, result: Callable[[], Result]) -> Frame:
    """Let a call's own frame tell what its columns do not, such as its level. Any frame made from it is plain."""
    vars(frame)[_ORIGIN] = result
    return frame


def origin_of(frame: object) -> Result | None:
    """None too if the frame has since been changed in place."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame) or _ORIGIN not in vars(frame):
        return None
    result: Result = vars(frame)[_ORIGIN]()
    return result if isinstance(frame, pl.LazyFrame) or frame.equals(result.table) else None
