"""The interval methods. Those that need NumPy import it only when they run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from rocframe._curves.shape import Shape
from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.metric import NAME, ChosenMetric
from rocframe._metrics.table import Request, is_smooth
from rocframe._problem.catalog import Catalog, imported_later
from rocframe._problem.problem import Problem
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats import delong, proportions, recommended
from rocframe._stats.bias import with_bias_allowed_for
from rocframe._stats.ends import named, on_open_scale, spanning, symmetric, wilson
from rocframe._stats.extremes import with_extremes_handled
from rocframe._stats.inference import ANY_DESIGN, Inference, Method, completed


@dataclass(frozen=True)
class BandMethod:
    """A way to add an interval to each point of a curve."""

    method: str
    """The name of the interval method that is applied to each point."""
    formula: Callable[[pl.LazyFrame, Sample, Shape, Inference[Any]], pl.LazyFrame]


@dataclass(frozen=True, kw_only=True, eq=False)
class IntervalMethod(Method):
    formula: Callable[[pl.LazyFrame, Sample, Request, Inference[Any]], pl.LazyFrame]
    """Adds `lower` and `upper`, and any of `se` and `df`, to a table of values that `parent` and `IDENTITY` name."""
    bands: Mapping[str, BandMethod] = field(default_factory=dict)
    """The method's band for each kind of curve, keyed by the curve's `band`."""
    chooses: bool = False
    """Whether the method chooses among the other methods, and names its choice in `interval`."""


INTERVALS = Catalog[IntervalMethod]("ci")


_ROC_BAND = BandMethod("bootstrap", imported_later("_stats.bands", "roc_band"))
_REFITTED_BAND = BandMethod("bootstrap", imported_later("_stats.bands", "bootstrap_calibration_band"))
_DECISION_BAND = BandMethod("bootstrap", imported_later("_stats.bands", "decision_band"))
_WALD_BAND = BandMethod("wald", imported_later("_stats.bands", "wald_calibration_band"))
_BIN_BAND = BandMethod("wilson", imported_later("_stats.bands", "bin_intervals"))

for _method in (
    IntervalMethod(
        name="auto",
        title="the method recommended for each",
        formula=partial(recommended.with_interval, methods=INTERVALS),
        bands={"roc": _ROC_BAND, "smooth": _WALD_BAND, "bins": _BIN_BAND, "decision": _DECISION_BAND},
        chooses=True,
        designs=ANY_DESIGN,
        resamples=recommended.is_resampled,
        in_stages=True,
    ),
    IntervalMethod(
        name="delong",
        title="DeLong's method",
        formula=partial(delong.with_interval, ends=symmetric),
        covers=delong.covers,
    ),
    IntervalMethod(
        name="delong_logit",
        title="DeLong's method on the logit scale",
        formula=partial(delong.with_interval, ends=on_open_scale),
        covers=delong.covers,
    ),
    IntervalMethod(
        name="bootstrap",
        title="bootstrap percentiles",
        formula=imported_later("_stats.bootstrap", "with_interval"),
        bands={"roc": _ROC_BAND, "smooth": _REFITTED_BAND, "decision": _DECISION_BAND},
        designs=ANY_DESIGN,
        resamples=lambda metric: True,
    ),
    IntervalMethod(
        name="wilson",
        title="Wilson's method",
        formula=partial(proportions.with_interval, ends=wilson),
        bands={"bins": _BIN_BAND},
        covers=proportions.covers,
        designs=("ties",),
    ),
    IntervalMethod(
        name="exact",
        title="Clopper and Pearson's method",
        formula=partial(proportions.with_interval, ends=proportions.clopper_pearson),
        covers=proportions.covers,
        designs=("ties",),
    ),
    IntervalMethod(
        name="influence",
        title="influence functions",
        formula=imported_later("_stats.influence.intervals", "with_interval"),
        covers=is_smooth,
        designs=ANY_DESIGN,
        in_stages=True,
    ),
    IntervalMethod(
        name="wald",
        title="Wald's method",
        formula=imported_later("_stats.wald", "with_interval"),
        bands={"smooth": _WALD_BAND},
        covers=is_fitted,
        designs=("cluster", "weight", "ties"),
        in_stages=True,
    ),
):
    INTERVALS.add(_method)


def with_intervals(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    """Add the columns of an interval to a table of values. A count is no estimate, and so has none."""
    parts, estimates = (
        [],
        replace(request, metrics=tuple(chosen for chosen in request.metrics if chosen.entry.is_estimate)),
    )
    if request.exact:
        values, counted = sample.source.hold(values), pl.col("metric").is_in(request.exact)
        parts, values = [completed(values.filter(counted), "")], values.remove(counted)
    if any(metric.tuned and inference.method.resamples(metric) for metric in estimates.metrics):
        parts.append(_at_chosen_cut_off(sample.source.hold(values), sample, estimates, inference))
    elif estimates.metrics:
        parts.append(_apply_method(values, sample, estimates, inference))
    table = pl.concat(parts, how="diagonal_relaxed") if len(parts) > 1 else parts[0]
    if inference.method.in_stages or any(map(inference.method.resamples, estimates.metrics)):
        table = with_bias_allowed_for(with_extremes_handled(table, sample, estimates, inference), sample, estimates)
    table = within_range(table, estimates.metrics, sample.problem)
    # An interval of no width would claim a certainty that no sample gives.
    flat = (pl.col("lower") == pl.col("upper")).fill_null(False)
    advice = "" if inference.method.chooses else " to this method; try `ci` 'auto'"
    why = pl.when(flat).then(pl.lit(f"the rows show no variance{advice}"))
    return table.with_columns(notes(pl.col("note"), why), pl.when(~flat).then(pl.col(*INTERVAL_COLUMNS)))


def within_range(table: pl.LazyFrame, metrics: Sequence[ChosenMetric], problem: Problem) -> pl.LazyFrame:
    """Cut off the upper ends of those metrics whose greatest value depends on the number of classes."""
    for metric in (metric for metric in metrics if metric.entry.most):
        most = pl.max_horizontal("value", metric.bounds_among(len(problem.task.classes))[1])
        table = table.with_columns(upper=pl.col("upper").clip(upper_bound=pl.when(metric=metric.text).then(most)))
    return table


def _apply_method(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    method = inference.method
    if any(map(method.covers, request.metrics)):
        return completed(method.formula(values, sample, request, inference), method.name)
    why = pl.when(pl.col("value").is_not_null() & request.is_model).then(pl.lit(f"no interval by {method.title}"))
    return completed(values.with_columns(notes(pl.col("note"), why + "; try `ci` 'auto'")), method.name)


def _at_chosen_cut_off(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    """Add intervals to values at a cut-off that the same rows chose.

    Draws that choose the cut-off again allow for the choice. But a rule such as recall(0.9) holds its rate constant in
    every draw, though the rate would vary in new rows. So the interval is widened to hold the interval of the cut-off
    taken as given.
    """
    inference = replace(inference, stratify=bool(inference.stratify))
    inference = inference.after_a_search() if request.labelling.searches else inference
    given = _apply_method(values, sample, request.at(replace(request.labelling, held_out=True)), inference)
    drawn = INTERVALS["bootstrap"].formula(values, sample, request, inference)
    both = given.drop("interval", "df").join(drawn.select(*NAME, "lower", "upper", "se"), on=NAME, nulls_equal=True)
    ends = spanning((pl.col("lower"), pl.col("upper")), (pl.col("lower_right"), pl.col("upper_right")))
    return completed(both.with_columns(**named(ends), se=pl.max_horizontal("se", "se_right")), "bootstrap")
