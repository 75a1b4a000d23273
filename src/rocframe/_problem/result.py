"""A result: its table, and all that a figure, a table, a report or a requirement needs to know of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import polars as pl

from rocframe._problem.problem import Direction

Corner = Literal["lower right", "lower left", "upper right", "upper left"]

Better = Direction | float | None
"""The direction in which a metric is better; or its ideal value; or None if it describes the rows, and not a model."""
Value = TypeVar("Value", float, pl.Expr)

AT_CUT_OFF = ("threshold", "cut_off", "tp", "fp", "fn", "tn")
"""The columns that describe a row's cut-off, which its `rule` names."""

INTERVAL_COLUMNS = {
    "lower": pl.Float64(),
    "upper": pl.Float64(),
    "interval": pl.String(),
    "se": pl.Float64(),
    "df": pl.Float64(),
}
"""The ends of a value's interval, the method that gave them, and its standard error and degrees of freedom."""
_FACTS = {"level", "interval", "se", "df", "cut_off", "baseline", "average", "rule", "tested", "positive"}
_FACTS |= {"weighted_by", "chosen_on", "missing_folds", "multilabel", "between", "ratings", "pooled"}
_FACTS |= {"parts", "combined", "better", "proxy", "abstentions", "labelled", "worth", "agreement"}
_FACTS |= {"events", "clusters"}


def public_name(column: str, groups: Collection[str]) -> str:
    """Return a result column's name for users.

    If a group has the same name as a column of facts, the column gets an underscore, as in `level_`.
    """
    return f"{column}_" if column in _FACTS and column in groups else column


def is_chosen(rule: str = "rule", cut_off: str = "cut_off") -> pl.Expr:
    """Whether a rule chose a row's cut-off. A cut-off that was given is its own rule."""
    return (pl.col(rule).str.strip_suffix(".0") != pl.col(cut_off).str.slice(2).fill_null("")).fill_null(False)


def lacks_a_class(alike: Sequence[str], sides: Sequence[str], columns: Collection[str]) -> pl.Expr:
    """Whether a row's macro or weighted average is over other classes than that of another side.

    The rows of a table of metrics are set against each other if they agree in `alike`, and differ in `sides`.
    """
    contrast = [name for name in ("positive", "negative") if name in columns]
    has_value = pl.col("value").is_not_null()
    is_term = pl.col("positive").is_not_null() & has_value
    side_count = pl.struct(sides).filter(has_value).n_unique().over(alike)
    lacking = (is_term & (is_term.sum().over(*alike, *contrast) < side_count)).any().over(alike)
    return lacking & pl.col("average").is_in(["macro", "weighted"]).fill_null(False)


def merit(value: Value, better: Direction | float) -> Value:
    """Turn a value so that higher is better."""
    if isinstance(better, str):
        return value if better == "higher" else -value
    return -abs(value - better)


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """How a kind of curve is drawn."""

    x: str
    y: str
    x_label: str
    y_label: str
    y_limits: tuple[float, float] | None = (0.0, 1.0)
    """The limits of the y axis. With None, they are chosen to show where the curves lie above 0."""
    corners: tuple[Corner, ...] = ("lower right", "upper right", "lower left", "upper left")
    """Where the legend may go, by preference."""
    chance: Callable[[pl.DataFrame], tuple[float, float]] | None = None
    """Gives the heights at which a useless model's line starts and ends, from the table of a curve."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """The metrics that the legend gives, each with its short name."""
    as_drawn: Literal["area", "crossing"] | None = None
    """How the legend's only metric is read off a curve: as the area under the curve, or where x equals y."""
    probit: bool = False
    log_x: bool = False
    """Whether the x axis may be logarithmic."""
    steps: bool = False
    """Whether the curve is drawn in steps, with each point's height extending back to the point before it."""
    binned: bool = False
    """Whether its points are bins, which are marked and have whiskers."""
    overlays: bool = False
    """Whether bins and the scores' distribution may be drawn with it."""
    histogram: bool = False
    references: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Named lines to judge the curves by, which depend on the truth alone."""
    needs: str = "positive and negative rows"
    """The rows without which a curve is undefined, in words for a message."""
    axes_from_counts: Mapping[str, pl.Expr] | None = None
    """The axes from `tp`, `fp`, `P` and `N`, if an operating point can be marked."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A table, with what the catalogs say of the names in it. All that is true of its values is in its columns."""

    kind: str
    rows: pl.DataFrame
    """The table. Its group columns have the engine's names, so that none is taken for a result column."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The user's name for each group column."""
    more: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further tables, such as the tests of ranks."""

    # From the catalogs.
    baselines: Mapping[str, str] = field(default_factory=dict)
    """The predictors that are no models, with their titles."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """The title of each metric and test that the table names."""
    better: Mapping[str, Better] = field(default_factory=dict)
    ratios: tuple[str, ...] = ()
    """The metrics that belong on a log axis."""
    shares: tuple[str, ...] = ()
    """The metrics that are a share of rows, and so may be written as percentages."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The text for a catalog's name that stands in a column, by keys such as `rule=youden`."""
    counts: tuple[str, ...] = ()
    """The metrics that count rows."""
    confidence: str | None = None
    """What `lower` and `upper` are, as in "95% confidence intervals by Wilson's method"."""
    drawing: Drawing | None = None

    # How a spec wants it laid out.
    tasks: tuple[str, ...] = ()
    """The group columns whose values each have their own classes."""
    periods: tuple[str, ...] = ()
    """The group columns whose values follow each other in time."""
    between: str | None = None
    """The group column whose values are competing models."""
    pools_folds: bool = False
    pools: tuple[str, ...] = ()
    """The columns whose parts the spec combines elsewhere, but not here."""
    where: str | None = None
    """The condition that an output sets for its own rows."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What a reader sees in place of a column's name."""
    clinical: bool = False
    """Whether the reader expects a clinician's terms."""

    @property
    def table(self) -> pl.DataFrame:
        """The table with the users' column names, as the public calls return it."""
        # Taking the columns out one by one would write out each constant, such as a curve's predictor, row by row.
        table = self.rows.clone()
        table.columns = [self.name_of(name) for name in table.columns]
        return table

    def fact(self, column: str) -> Any:
        """Return the only value of a column, or None if it has none or several."""
        values = self.rows.get_column(column, default=pl.Series()).drop_nulls().unique()
        return values[0] if len(values) == 1 else None

    @property
    def sides(self) -> str | None:
        """The user's column whose values a comparison or a ranking sets against each other."""
        return self.groups["k0"] if self.kind == "rank" else self.fact("between")

    @property
    def lists_cut_offs(self) -> bool:
        """Whether a rule names the cut-off of each row, so that a model may have several."""
        return "rule" in self.rows.columns and self.kind not in ("compare", "slices")

    @property
    def uses_cut_offs(self) -> bool:
        """Whether any of its values depends on a cut-off."""
        return any(self.rows[name].count() for name in ("rule", "cut_off") if name in self.rows.columns)

    @property
    def is_model(self) -> pl.Expr:
        return ~pl.col("baseline") if "baseline" in self.rows.columns else pl.lit(True)

    @property
    def naming(self) -> list[str]:
        """The columns that tell apart the values of a table of metrics."""
        return naming_columns(self.rows.columns)

    def heading(self, column: str, default: str | None = None) -> str:
        """Return the heading that a reader sees for a column."""
        name = self.groups.get(column, column)
        return self.names.get(name, default or name)

    def named(self, name: str, column: str | None = None) -> str:
        """Return the text that a reader sees for a column or a model, or for a label of the `column`."""
        key = f"{column}={name}"
        return self.names.get(key) or self.names.get(name) or self.labels.get(key, name)

    def condition(self, text: str) -> str:
        """Put a spec's condition in words: "split = a or b" becomes "split is a or b". Other text names a column."""
        clauses = []
        for clause in text.split(" and "):
            column, equals, wanted = clause.partition(" = ")
            values = [self.named(value, column) for value in wanted.split(" or ")] if equals else ["true"]
            clauses.append(f"{self.named(column)} is {' or '.join(values)}")
        return " and ".join(clauses)

    def name_of(self, column: str) -> str:
        return self.groups.get(column, public_name(column, self.groups.values()))

    def column_named(self, name: str) -> str | None:
        """Find the column of `rows` that a user means by this name."""
        return next((column for column in self.rows.columns if self.name_of(column) == name), None)

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def overall(self) -> "Result":
        """Drop the rows of single classes wherever there is a value for all classes. A two-class task may have none."""
        whole, alike = pl.col("positive").is_null(), [*self.groups, "predictor", "metric"]
        return self.filter(whole | (pl.col("positive").n_unique().over(alike) == 1))

    def with_unlike_means(self, between: str | None) -> "Result":
        """Add the column `unlike`: whether the competing models' values are means over different classes or parts.

        Such values do not rank the models. `between` is the group column whose values compete, if any.
        """
        sides, columns = ["predictor", *filter(None, [between])], self.rows.columns
        alike = [name for name in (*self.groups, "metric", "rule", "baseline") if name in columns and name != between]
        unlike = lacks_a_class(alike, sides, columns)
        if "parts" in columns:
            same_value = [*alike, *(name for name in ("positive", "negative", "average") if name in columns)]
            unlike |= pl.col("parts").filter(pl.col("value").is_not_null()).n_unique().over(same_value) > 1
        return replace(self, rows=self.rows.with_columns(unlike=unlike))

    def by_column(self) -> "Result":
        """Recast a table of drift so that it is laid out as metrics are: each column stands where a model would."""
        named = pl.col("column").replace(dict(self.names)).alias("predictor")
        classes = dict.fromkeys(["positive", "average"], pl.lit(None, pl.String))
        rows = self.rows.select(*self.groups, named, pl.exclude(*self.groups, "column"), **classes)
        return replace(self, rows=rows, names={**self.names, "predictor": "Column"}, between=None)

    def filter(self, *conditions: pl.Expr) -> "Result":
        return replace(self, rows=self.rows.filter(*conditions))


PostHoc = Literal["wilcoxon", "z"]


@dataclass(frozen=True)
class Ranks:
    """The ranks of models, and their tests.

    Pass it to `rocframe.plot` for the critical-difference diagram, or to `rocframe.table`.
    """

    ranks: pl.DataFrame
    """The `between` column and `mean_rank`, best first."""
    overall: pl.DataFrame
    """Friedman's and Iman and Davenport's tests, with Nemenyi's `critical_difference`."""
    pairs: pl.DataFrame
    """The test of each pair, or of each model against a reference, with Holm's adjustment."""

    def _repr_html_(self) -> str:
        return "".join(f"<p><b>{name}</b></p>{frame._repr_html_()}" for name, frame in vars(self).items())


def naming_columns(columns: Sequence[str]) -> list[str]:
    return [name for name in columns[: columns.index("value")] if name not in AT_CUT_OFF]
