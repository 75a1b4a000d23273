"""The interval methods. Those that need NumPy import it only when they run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rocframe._core.catalog import Catalog
from rocframe._core.problem import Problem
from rocframe._core.sample import Sample
from rocframe._metrics.table import Request, is_smooth
from rocframe._stats import delong, proportions, recommended
from rocframe._stats.inference import ANY_DESIGN, Inference, Method


@dataclass(frozen=True, kw_only=True, eq=False)
class IntervalMethod(Method):
    formula: Callable[[pl.LazyFrame, Sample, Request, Inference[Any]], pl.LazyFrame]
    """Adds `lower` and `upper` to a table of values, whose rows `parent` and `IDENTITY` name."""
    band: Callable[[pl.LazyFrame, Sample, Inference[Any]], pl.LazyFrame] | None = None
    """Adds them to the points of ROC curves."""
    titles: Callable[[Problem, Request], str] | None = None
    """Its title for a request, if that depends on the metrics."""
    chooses: bool = False
    """Whether it chooses among the others, and names its choice in `interval`."""


INTERVALS = Catalog[IntervalMethod]("ci")


def _percentiles(values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    from rocframe._stats import bootstrap

    return bootstrap.with_interval(values, sample, request, inference)


def _percentile_band(curves: pl.LazyFrame, sample: Sample, inference: Inference[Any]) -> pl.LazyFrame:
    from rocframe._stats import bootstrap

    return bootstrap.with_band(curves, sample, inference)


def _by_influence(values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    from rocframe._stats.influence import ends

    return ends.with_interval(values, sample, request, inference)


INTERVALS.add(
    IntervalMethod(
        name="auto",
        title="the method recommended for each",
        formula=partial(recommended.with_interval, methods=INTERVALS),
        titles=partial(recommended.title, INTERVALS),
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
        formula=_percentiles,
        band=_percentile_band,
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
        formula=_by_influence,
        covers=is_smooth,
        designs=ANY_DESIGN,
        in_stages=True,
    )
)
