"""What all metrics have in common: the catalog entry, and the long table that they fill."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, TypeVar, get_args

import polars as pl

from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.problem import Ties
from rocframe._problem.result import Better

Input = Literal["label", "score", "probability", "time", "regression", "rows"]
Formula = TypeVar("Formula", bound=Callable[..., Any])

IDENTITY = ["predictor", "positive", "negative", "average", "metric"]
"""Together with a group, these columns name a value."""

NAME = ["parent", *IDENTITY]
"""The columns that name a value of a result, in which folds are averaged."""

NO_TEXT = pl.lit(None, pl.String)
UNIT, SIGNED, ANY_SIZE = (0.0, 1.0), (-1.0, 1.0), (0.0, inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric(Entry):
    """A metric's entry in the catalog: its formula, and the facts that intervals, tests and tables need."""

    formula: Callable[..., Any]
    input: Input
    """What the formula is written over, and so what the metric needs."""
    title: str
    """The metric's heading, with {} for the parameter."""
    better: Better
    bounds: tuple[float, float]
    words: str | None = None
    """A sentence for a methods paragraph, where the title does not say how the metric is computed."""
    narrower_bounds: Callable[[float], tuple[float, float]] | None = None
    """Gives the metric's least and greatest value, where those depend on its parameter."""
    most: Callable[[int], float] | None = None
    """Gives the metric's greatest value, where that depends on the number of classes."""
    undefined: str = "no rows"
    """The note on a value that is not a finite number."""
    per_class: bool = True
    """Whether the metric has a value for each class, and so averages. Otherwise it has one for the whole problem."""
    ties: tuple[Ties, ...] = get_args(Ties)
    from_auc: tuple[float, float] | None = None
    """For a straight-line function of the AUC, the slope and the intercept."""
    within_classes: bool = False
    """Whether the metric does not depend on the class sizes, so that a bootstrap may hold them fixed."""
    trials: pl.Expr | None = None
    """For a proportion, the count in its denominator."""
    is_ratio: bool = False
    """Whether the metric is a ratio: 1 is neutral, and 1/2 is as far from neutral as 2 is."""
    log_variance: pl.Expr | None = None
    """For a ratio of rates or of odds, the variance of the ratio's logarithm."""
    beyond: Callable[..., pl.Expr] | None = None
    """If the metric puts a cut-off within a class, the number of rows (from `P` or `N`) that the value rests on."""
    share_of: Callable[..., pl.Expr] | None = None
    """For a share of rows at a cut-off that depends on the rows: its denominator, from `P`, `N` and the parameter."""
    biased: bool = False
    """Whether noise alone moves the metric one way, as it raises a largest gap, so that no interval holds its level."""
    long_tailed: bool = False
    """Whether a single row's error has no bound, so that a few rows may make up most of its variance."""
    unbiased: bool = False
    """Whether the metric is right on average even in a small class. A proportion always is."""
    over_classes: bool = False
    """Whether the metric is itself a mean over the classes, as balanced accuracy is."""
    in_parts: bool = True
    """Whether it can be computed on partitions."""
    is_count: bool = False
    """Whether the metric counts rows. A count has no interval, and its averages are totals."""
    reads_order_only: bool = False
    """Whether the metric reads only the order of a row's scores, so that class scores need not be probabilities."""
    across_labels: Literal["rows", "pooled"] | None = None
    """For a metric with no value per label in a multilabel problem: whether it judges whole rows or pooled labels."""
    zero_r_excels: bool = False
    """Whether Zero-R can get a perfect value without any skill, so that losing to Zero-R says nothing."""
    uses_unlabelled_rows: bool = False
    """Whether the metric uses every row that has a score or a prediction, with or without a true label."""
    reads_truth_only: bool = False
    """Whether the metric reads only the truth, and so needs no model."""
    counts_abstentions: bool = False
    """Whether the metric counts rows without an answer even where other metrics exclude them."""

    @property
    def is_estimate(self) -> bool:
        """Whether the metric can have an interval. Counts cannot, nor can metrics that only describe the rows."""
        return not self.is_count and self.input != "rows"

    @property
    def counts_pairs(self) -> bool:
        """Whether the metric is the share of pairs of rows that are in the right order, perhaps rescaled."""
        return self.from_auc is not None or self.input == "time"

    @property
    def is_share(self) -> bool:
        """Whether it is a rate, such as recall, and not an area or a loss."""
        return self.bounds == UNIT and (
            self.input in ("label", "rows") or self.share_of is not None or self.reads_order_only
        )


METRICS = Catalog[Metric]("metric", "rocframe.metrics")


def metric(**facts: Any) -> Callable[[Formula], Formula]:
    """Enter a formula in the catalog with its facts, under its function's name unless `name` is one of them."""

    def enter(formula: Formula) -> Formula:
        facts.setdefault("name", formula.__name__)
        METRICS.add(Metric(formula=formula, **facts))
        return formula

    return enter


@dataclass(frozen=True)
class ChosenMetric:
    """A metric as a call names it, such as `fbeta(2)`."""

    text: str
    entry: Metric
    arguments: tuple[float, ...]
    tuned: bool = False
    """Whether the metric is at a cut-off that was chosen on the same rows that it scores."""

    @property
    def title(self) -> str:
        texts = [f"{argument:g}" for argument in self.arguments]
        if self.entry.parameter and self.entry.parameter.optional:
            return self.entry.title + "".join(f" ({text} {self.entry.parameter.symbol})" for text in texts)
        return self.entry.title.format(*texts)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.entry.narrower_bounds(*self.arguments) if self.entry.narrower_bounds else self.entry.bounds

    def bounds_among(self, classes: int) -> tuple[float, float]:
        low, high = self.bounds
        return low, self.entry.most(classes) if self.entry.most else high

    def formula(self, *inputs: object) -> Any:
        return self.entry.formula(*inputs, *self.arguments)


def is_kind(chosen: ChosenMetric, average: str | None) -> pl.Expr:
    """Test whether a row of values belongs to this metric and this average."""
    return (pl.col("metric") == chosen.text) & pl.col("average").eq_missing(pl.lit(average, pl.String))


def value_rows(
    sheet: pl.LazyFrame, values: Iterable[tuple[ChosenMetric, pl.Expr, pl.Expr]], **identity: pl.Expr
) -> pl.LazyFrame:
    """Make the long table of values: a row for each row of `sheet` and each (metric, value, note).

    NaN becomes null. `identity` gives `predictor`, and any of `group`, `positive`, `negative`, `average` and `support`.
    The last is a class's weight in a weighted average.
    """
    defaults = {"group": pl.col("group"), **dict.fromkeys(IDENTITY[:-1], NO_TEXT), "support": pl.lit(0.0)}
    parts = []
    value = pl.col("raw value")
    is_finite = value.is_finite()
    for chosen, formula, note in values:
        # An infinity beyond the bounds is a rounding error divided by zero.
        kept = is_finite | value.is_between(*chosen.entry.bounds)
        parts.append(
            sheet.with_columns(formula.alias("raw value")).select(
                **defaults | identity,
                metric=pl.lit(chosen.text),
                # Rounding in sums of weights must not carry a value past its bounds, nor a zero have a sign.
                value=pl.when(value == 0).then(0.0).when(kept).then(value.clip(*chosen.entry.bounds)),
                note=note.fill_null(pl.when(is_finite).then(None).otherwise(pl.lit(chosen.entry.undefined))),
            )
        )
    return pl.concat(parts)
