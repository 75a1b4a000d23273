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
"""Those that name a value of a result, in which folds are averaged."""

NO_TEXT = pl.lit(None, pl.String)
UNIT, SIGNED, ANY_SIZE = (0.0, 1.0), (-1.0, 1.0), (0.0, inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric(Entry):
    formula: Callable[..., Any]
    input: Input
    """What the formula is written over, and so what the metric needs."""
    title: str
    """With {} for the parameter."""
    better: Better
    bounds: tuple[float, float]
    words: str | None = None
    """A sentence for a methods paragraph, where its title does not say how it is made."""
    narrower_bounds: Callable[[float], tuple[float, float]] | None = None
    """Its least and greatest value, where those depend on its parameter."""
    most: Callable[[int], float] | None = None
    """Its greatest value, where that depends on the number of classes."""
    undefined: str = "no rows"
    """The note on a value that is not a finite number."""
    per_class: bool = True
    """Whether it is of one class, and so has averages, or of the whole problem."""
    ties: tuple[Ties, ...] = get_args(Ties)
    from_auc: tuple[float, float] | None = None
    """Its slope and intercept, if it is a straight-line function of the AUC."""
    within_classes: bool = False
    """Whether the sizes of the classes do not matter to it, so that a bootstrap may hold them fixed."""
    trials: pl.Expr | None = None
    """If it is a proportion, the count that it is a share of."""
    is_ratio: bool = False
    """Whether 1 is its neutral value, and a half as far from that as 2."""
    log_variance: pl.Expr | None = None
    """If it is a ratio of rates or of odds, the variance of its logarithm."""
    beyond: Callable[[float], pl.Expr] | None = None
    """If its parameter puts a cut-off into one class: how many of `P` or `N` its value then rests on."""
    share_of: Callable[..., pl.Expr] | None = None
    """If it is a share of rows at a cut-off that moves with them: of how many, by `P`, `N` and its parameter."""
    biased: bool = False
    """Whether noise alone moves it one way, as it raises a largest gap, so that no interval holds its level."""
    long_tailed: bool = False
    """Whether a single row's error has no bound, so that a few rows may make up most of its variance."""
    unbiased: bool = False
    """Whether it is right on average even in a small class. A proportion always is."""
    over_classes: bool = False
    """Whether it is a mean over the classes in itself."""
    in_parts: bool = True
    """Whether it can be computed on partitions."""
    is_count: bool = False
    """Whether it counts rows, and so has no interval, and has totals for averages."""
    of_order: bool = False
    """Whether it reads only the order of a row's scores, so that those of several classes need be no probabilities."""
    across_labels: Literal["rows", "pooled"] | None = None
    """In a multilabel problem, if it is not of each label: whether it judges whole rows, or all labels pooled."""
    zero_r_excels: bool = False
    """Whether Zero-R can be perfect in it at no merit, so that losing to Zero-R says nothing."""
    of_all_rows: bool = False
    """Whether it is of every row that has a score or a prediction, with a true label or without."""
    of_truth: bool = False
    """Whether it is of the truth alone, and so needs no model."""
    counts_abstentions: bool = False
    """Whether it does so even where other metrics exclude them."""

    @property
    def is_estimate(self) -> bool:
        """Whether it has an interval. A count has none, nor has what only describes the rows."""
        return not self.is_count and self.input != "rows"

    @property
    def is_share(self) -> bool:
        """Whether it is a rate, such as recall, and not an area or a loss."""
        return self.bounds == UNIT and (self.input in ("label", "rows") or self.share_of is not None or self.of_order)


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
    """Whether it is at a cut-off that its own rows chose."""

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
    """Whether a row of values is of this metric and this average."""
    return (pl.col("metric") == chosen.text) & pl.col("average").eq_missing(pl.lit(average, pl.String))


def value_rows(
    sheet: pl.LazyFrame, values: Iterable[tuple[ChosenMetric, pl.Expr, pl.Expr]], **identity: pl.Expr
) -> pl.LazyFrame:
    """A row per row of `sheet` and (metric, value, note). NaN becomes null.

    `identity` gives `predictor` and any of `group`, `positive`, `negative`, `average`, and `support`,
    a class's share in a weighted average.
    """
    defaults = {"group": pl.col("group"), **dict.fromkeys(IDENTITY[:-1], NO_TEXT), "support": pl.lit(0.0)}
    parts = []
    for chosen, value, note in values:
        defined = value.is_finite()
        # An infinity beyond the bounds is a rounding error divided by zero.
        kept = defined | value.is_between(*chosen.entry.bounds)
        parts.append(
            sheet.select(
                **defaults | identity,
                metric=pl.lit(chosen.text),
                # Rounding in sums of weights must not carry a value past its bounds, nor a zero have a sign.
                value=pl.when(value == 0).then(0.0).when(kept).then(value.clip(*chosen.entry.bounds)),
                note=pl.when(defined).then(note).otherwise(note.fill_null(chosen.entry.undefined)),
            )
        )
    return pl.concat(parts)
