"""Metrics of a risk model: how well its probabilities of one class hold, and what they are worth."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import TYPE_CHECKING

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._metrics.metric import ANY_SIZE, UNIT, ChosenMetric, metric, value_rows
from rocframe._metrics.probabilities import confidence, outcome, probability_rows, squared
from rocframe._metrics.recalibration import LINE, SHIFT, SPLINE, Model, fitted
from rocframe._metrics.rowwise import Means
from rocframe._problem.catalog import chance

if TYPE_CHECKING:
    from rocframe._metrics.logistic import Fit

_risk_metric = partial(metric, input="probability")
_calibration_metric = partial(_risk_metric, zero_r_excels=True)
_event = outcome.cast(pl.Float64)


def reaches(p: pl.Expr, t: pl.Expr) -> pl.Expr:
    """Test whether p ≥ t. A Float32 0.7 is a little less than 0.7, and still counts as reaching it."""
    return (p >= t) | (p == t.cast(pl.Float32).cast(pl.Float64))


@dataclass(frozen=True)
class Fitted:
    """A metric from a logistic fit: the model's last coefficient or, given a `gap`, the mean of |gap| over the rows."""

    model: Model
    gap: pl.Expr | None = None


@_calibration_metric(
    title="O:E", better=1.0, bounds=ANY_SIZE, is_ratio=True, undefined="every probability is 0, or there are no rows"
)
def oe_ratio() -> Means:
    """The observed share of events, over the mean predicted probability."""
    return Means((_event, confidence), lambda observed, expected: observed / expected, unlabelled=(1,))


@_calibration_metric(
    title="Calibration intercept",
    better=0.0,
    bounds=(-inf, inf),
    words="The calibration intercept is that of a logistic model with the logit of the probability as an offset.",
)
def calibration_intercept() -> Fitted:
    """The a of the fit logit P(event) = a + logit(p) (Cox 1958)."""
    return Fitted(SHIFT)


@_calibration_metric(title="Calibration slope", better=1.0, bounds=(-inf, inf))
def calibration_slope() -> Fitted:
    """The b of the fit logit P(event) = a + b logit(p) (Cox 1958)."""
    return Fitted(LINE)


@_calibration_metric(
    title="ICI",
    better="lower",
    bounds=UNIT,
    biased=True,
    words=(
        "The integrated calibration index (ICI) is the mean absolute gap between the probability and a logistic fit "
        "on a natural cubic spline of its logit, with knots at the 5, 35, 65 and 95% quantiles."
    ),
)
def ici() -> Fitted:
    """The mean of |smoothed observed risk - p| over the rows (Austin and Steyerberg 2019)."""
    return Fitted(SPLINE, gap=fitted - confidence)


@_risk_metric(title="Scaled Brier score", better="higher", bounds=(-inf, 1.0), undefined="only one class")
def scaled_brier() -> Means:
    """1 - Brier / (π (1 - π)), where π is the share of events."""

    def finish(brier: pl.Expr, events: pl.Expr, others: pl.Expr) -> pl.Expr:
        return pl.when(events * others > 0).then(1 - brier / (events * others))

    return Means((squared, _event, 1 - _event), finish)


@_risk_metric(
    title="Net benefit at {}",
    better="higher",
    bounds=(-inf, 1.0),
    narrower_bounds=lambda t: (-t / (1 - t), 1.0),
    parameter=chance("t", "0.2"),
    unbiased=True,
)
def net_benefit(t: float) -> Means:
    """(TP - FP t / (1 - t)) / n, when the rows with p ≥ t are treated (Vickers and Elkin 2006)."""
    return Means((reaches(confidence, pl.lit(t)) * (_event - (1 - _event) * t / (1 - t)),))


def is_fitted(chosen: ChosenMetric) -> bool:
    return chosen.entry.input == "probability" and isinstance(chosen.formula(), Fitted)


def cached_fit(sample: Sample, model: Model, micro: bool = False) -> "Fit":
    """Fit a logistic model in each cell of the sample. The sample remembers the fit."""
    from rocframe._metrics.logistic import fit

    return sample.remember((model, micro), partial(fit, sample, model, micro))


def fitted_values(sample: Sample, chosen: ChosenMetric, micro: bool) -> pl.LazyFrame:
    formula: Fitted = chosen.formula()
    fit, why = cached_fit(sample, formula.model, micro), pl.col("why")
    sheet = fit.cells.lazy().with_columns(value=pl.col(f"b{len(formula.model.terms) - 1}"))
    if formula.gap is None:
        why = pl.coalesce(why, "doubt")
    else:
        sums = sample.totals(fit.beside(), ["cell"], gap=formula.gap.abs())
        mean = pl.col("gap") / pl.col("weight")
        # A fit whose coefficients diverge is stopped near its limit, so its last digits are noise.
        settled = pl.when("separated").then(mean.round(6)).otherwise(mean)
        sheet = sheet.join(sums.select("cell", "gap"), on="cell", how="left").with_columns(value=settled)
    value = pl.when(why.is_null()).then("value")
    note = pl.coalesce(why, pl.when(pl.col("separated")).then("doubt"))
    names = probability_rows(sample.problem, per_class=True, micro=micro).names
    return value_rows(sheet, [(chosen, value, note)], **names)
