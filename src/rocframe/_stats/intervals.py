"""The interval methods. Those that need NumPy import it only when they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import polars as pl

from rocframe._curves.shape import Shape
from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.metric import NAME
from rocframe._metrics.table import Request, is_smooth
from rocframe._problem.catalog import Catalog
from rocframe._problem.problem import Problem
from rocframe._stats import delong, proportions, recommended
from rocframe._stats.inference import ANY_DESIGN, CHOSEN_AGAIN, Inference, Method


@dataclass(frozen=True)
class Band:
    title: str
    formula: Callable[[pl.LazyFrame, Sample, Shape, Inference[Any]], pl.LazyFrame]
    resamples: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class IntervalMethod(Method):
    formula: Callable[[pl.LazyFrame, Sample, Request, Inference[Any]], pl.LazyFrame]
    """Adds `lower` and `upper` to a table of values, whose rows `parent` and `IDENTITY` name."""
    bands: Mapping[str, Band] = field(default_factory=dict)
    """By a curve's `band`, what adds them to its points."""
    titles: Callable[[Problem, Request], str] | None = None
    """Its title for a request, if that depends on the metrics."""
    chooses: bool = False
    """Whether it chooses among the others, and names its choice in `interval`."""


INTERVALS = Catalog[IntervalMethod]("ci")


def _later(module: str, function: str) -> Callable[..., pl.LazyFrame]:
    def call(*arguments: object) -> pl.LazyFrame:
        table: pl.LazyFrame = vars(import_module(f"rocframe._stats.{module}"))[function](*arguments)
        return table

    return call


def _of_draws(problem: Problem, request: Request) -> str:
    if not request.labelling.on_own_rows:
        return "bootstrap percentiles"
    return f"bootstrap percentiles; {CHOSEN_AGAIN}"


_OF_ROC = Band("bootstrap percentiles", _later("bands", "of_roc"), resamples=True)
_OF_REFITS = Band("bootstrap percentiles", _later("bands", "of_refits"), resamples=True)
_OF_FIT = Band("Wald's method", _later("bands", "of_fit"))
_OF_BINS = Band("Wilson's method", _later("bands", "of_bins"))

INTERVALS.add(
    IntervalMethod(
        name="auto",
        title="the method recommended for each",
        formula=partial(recommended.with_interval, methods=INTERVALS),
        titles=partial(recommended.title, INTERVALS),
        bands={"roc": _OF_ROC, "smooth": _OF_FIT, "bins": _OF_BINS},
        chooses=True,
        designs=ANY_DESIGN,
        resamples=recommended.is_resampled,
        in_stages=True,
    )
)
INTERVALS.add(
    IntervalMethod(
        name="delong",
        title="DeLong's method",
        formula=partial(delong.with_interval, ends=delong.symmetric),
        covers=delong.covers,
    )
)
INTERVALS.add(
    IntervalMethod(
        name="delong_logit",
        title="DeLong's method on the logit scale",
        formula=partial(delong.with_interval, ends=delong.on_logit_scale),
        covers=delong.covers,
    )
)
INTERVALS.add(
    IntervalMethod(
        name="bootstrap",
        title="bootstrap percentiles",
        formula=_later("bootstrap", "with_interval"),
        titles=_of_draws,
        bands={"roc": _OF_ROC, "smooth": _OF_REFITS},
        designs=ANY_DESIGN,
        resamples=lambda metric: True,
    )
)
INTERVALS.add(
    IntervalMethod(
        name="wilson",
        title="Wilson's method",
        formula=partial(proportions.with_interval, ends=proportions.wilson),
        titles=partial(proportions.title, "Wilson's method"),
        bands={"bins": _OF_BINS},
        covers=proportions.covers,
        designs=("ties",),
    )
)
INTERVALS.add(
    IntervalMethod(
        name="exact",
        title="Clopper and Pearson's method",
        formula=partial(proportions.with_interval, ends=proportions.clopper_pearson),
        titles=partial(proportions.title, "Clopper and Pearson's method"),
        covers=proportions.covers,
        designs=("ties",),
    )
)
INTERVALS.add(
    IntervalMethod(
        name="influence",
        title="influence functions",
        formula=_later("influence.ends", "with_interval"),
        covers=is_smooth,
        designs=ANY_DESIGN,
        in_stages=True,
    )
)
INTERVALS.add(
    IntervalMethod(
        name="wald",
        title="Wald's method",
        formula=_later("wald", "with_interval"),
        bands={"smooth": _OF_FIT},
        covers=is_fitted,
        designs=("cluster", "weight", "ties"),
        in_stages=True,
    )
)


def with_intervals(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    if request.counts:
        return _beside_counts(sample.source.hold(values), sample, request, inference)
    if any(one.tuned and inference.method.resamples(one) for one in request.metrics):
        return _at_own_cut_off(sample.source.hold(values), sample, request, inference)
    if any(map(inference.method.covers, request.metrics)):
        return inference.method.formula(values, sample, request, inference)
    why = pl.lit(f"no interval by {inference.method.title}; try `ci` 'auto'")
    lacking = pl.when(pl.col("value").is_not_null() & request.is_model).then(why)
    return values.with_columns(
        notes(pl.col("note"), lacking), **dict.fromkeys(["lower", "upper"], pl.lit(None, pl.Float64))
    )


def _beside_counts(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    """A count is no estimate, and so has no interval."""
    counted, others = pl.col("metric").is_in(request.counts), [one for one in request.metrics if not one.entry.is_count]
    parts = [values.filter(counted).with_columns(lower=None, upper=None, interval=None)]
    if others:
        parts.append(with_intervals(values.remove(counted), sample, replace(request, metrics=tuple(others)), inference))
    return pl.concat(parts, how="diagonal_relaxed")


def _at_own_cut_off(
    values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[IntervalMethod]
) -> pl.LazyFrame:
    """Draws that choose again allow for the choice. But a rule such as recall(0.9) holds its own rate still in every
    draw, though not in new rows. So the interval also spans that of the cut-off taken as given."""
    inference = replace(inference, stratify=bool(inference.stratify))
    given = with_intervals(values, sample, request.at(replace(request.labelling, held_out=True)), inference)
    drawn = INTERVALS["bootstrap"].formula(values, sample, request, inference).select(*NAME, low="lower", high="upper")
    known = pl.col("lower").is_not_null()
    named = {"interval": pl.when(known).then(pl.lit("bootstrap"))} if inference.method.chooses else {}
    return (
        given.join(drawn, on=NAME, nulls_equal=True)
        .with_columns(
            lower=pl.when(known).then(pl.min_horizontal("lower", "low")),
            upper=pl.when(known).then(pl.max_horizontal("upper", "high")),
            **named,
        )
        .drop("low", "high")
    )
