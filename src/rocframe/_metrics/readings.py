"""What the families of metrics have in common: the catalog entry, and the long table that they fill."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from rocframe._core.options import Parameter

Kind = Literal["label", "score", "probability", "regression"]
Better = Literal["higher", "lower"]

IDENTITY = ["predictor", "positive", "negative", "average", "metric"]
"""Together with a group, these columns name a value."""

NO_TEXT = pl.lit(None, pl.String)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    kind: Kind
    better: Better
    bounds: tuple[float, float]
    formula: Callable[..., Any]
    undefined: str = "no rows"
    parameter: Parameter | None = None
    whole: bool = False
    """A label metric of the whole confusion matrix, not of one class."""


@dataclass(frozen=True)
class Asked:
    """A metric as a call names it, such as `fbeta(2)`."""

    text: str
    metric: Metric
    arguments: tuple[float, ...]

    def formula(self, *inputs: object) -> Any:
        return self.metric.formula(*inputs, *self.arguments)


def readings(
    sheet: pl.LazyFrame, values: Iterable[tuple[Asked, pl.Expr, pl.Expr]], **identity: pl.Expr
) -> pl.LazyFrame:
    """A row per row of `sheet` and (metric, value, note). What is not a finite number becomes null.

    `identity` gives `predictor` and any of `group`, `positive`, `negative`, `average`, and `support`,
    a class's share in a weighted average.
    """
    defaults = {"group": pl.col("group"), **dict.fromkeys(IDENTITY[:-1], NO_TEXT), "support": pl.lit(0.0)}
    parts = []
    for asked, value, note in values:
        defined = value.is_finite()
        parts.append(
            sheet.select(
                **defaults | identity,
                metric=pl.lit(asked.text),
                # Rounding in sums of weights must not carry a value past its bounds, nor a zero have a sign.
                value=pl.when(value == 0).then(0.0).when(defined).then(value.clip(*asked.metric.bounds)),
                note=pl.when(defined).then(note).otherwise(note.fill_null(asked.metric.undefined)),
            )
        )
    return pl.concat(parts)
