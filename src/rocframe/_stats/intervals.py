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
class Band:
    method: str
    """The name of the interval method that it applies to each point."""
    formula: Callable[[pl.LazyFrame, Sample, Shape, Inference[Any]], pl.LazyFrame]


@dataclass(frozen=True, kw_only=True, eq=False)
class IntervalMethod(Method):
    formula: Callable[[pl.LazyFrame, Sample, Request, Inference[Any]], pl.LazyFrame]
    """Adds `lower` and `upper`, and any of `se` and `df`, to a table of values that `parent` and `IDENTITY` name."""
    bands: Mapping[str, Band] = field(default_factory=dict)
    """By a curve's `band`, what adds them to its points."""
    chooses: bool = False
    """Whether it chooses among the others, and names its choice in `interval`."""


INTERVALS = Catalog[IntervalMethod]("ci")


_OF_ROC = Band("bootstrap", imported_later("_stats.bands", "of_roc"))
_OF_REFITS = Band("bootstrap", imported_later("_stats.bands", "of_refits"))
_OF_DECISIONS = Band("bootstrap", imported_later("_stats.bands", "of_decisions"))
_OF_FIT = Band("wald", imported_later("_stats.bands", "of_fit"))
_OF_BINS = Band("wilson", imported_later("_stats.bands", "of_bins"))

for _method in (
    IntervalMethod(
        name="auto",
        title="the method recommended for each",
        formula=partial(recommended.with_interval, methods=INTERVALS),
        bands={"roc": _OF_ROC, "smooth": _OF_FIT, "bins": _OF_BINS, "decision": _OF_DECISIONS},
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
        bands={"roc": _OF_ROC, "smooth": _OF_REFITS, "decision": _OF_DECISIONS},
        designs=ANY_DESIGN,
        resamples=lambda metric: True,
    ),
    IntervalMethod(
        name="wilson",
        title="Wilson's method",
        formula=partial(proportions.with_interval, ends=wilson),
        bands={"bins": _OF_BINS},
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
        bands={"smooth": _OF_FIT},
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
    parts, estimates = [], replace(request, metrics=tuple(m for m in request.metrics if m.entry.is_estimate))
    if request.exact:
        values, counted = sample.source.hold(values), pl.col("metric").is_in(request.exact)
        parts, values = [completed(values.filter(counted), "")], values.remove(counted)
    if any(metric.tuned and inference.method.resamples(metric) for metric in estimates.metrics):
        parts.append(_at_chosen_cut_off(sample.source.hold(values), sample, estimates, inference))
    elif estimates.metrics:
        parts.append(_by_method(values, sample, estimates, inference))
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


def _by_method(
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
    """Draws that choose again allow for the choice. But a rule such as recall(0.9) holds its own rate still in every
    draw, though not in new rows. So the interval also spans that of the cut-off taken as given."""
    inference = replace(inference, stratify=bool(inference.stratify))
    inference = inference.after_a_search() if request.labelling.searches else inference
    given = _by_method(values, sample, request.at(replace(request.labelling, held_out=True)), inference)
    drawn = INTERVALS["bootstrap"].formula(values, sample, request, inference)
    both = given.drop("interval", "df").join(drawn.select(*NAME, "lower", "upper", "se"), on=NAME, nulls_equal=True)
    ends = spanning((pl.col("lower"), pl.col("upper")), (pl.col("lower_right"), pl.col("upper_right")))
    return completed(both.with_columns(**named(ends), se=pl.max_horizontal("se", "se_right")), "bootstrap")
