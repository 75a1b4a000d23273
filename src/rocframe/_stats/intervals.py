"""The interval methods. Those that need NumPy import it only when they run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rocframe._core.catalog import Catalog
from rocframe._core.sample import Sample
from rocframe._metrics.table import Request
from rocframe._stats import delong
from rocframe._stats.inference import ANY_DESIGN, Inference, Method


@dataclass(frozen=True, kw_only=True, eq=False)
class IntervalMethod(Method):
    formula: Callable[[pl.LazyFrame, Sample, Request, Inference[Any]], pl.LazyFrame]
    """Adds `lower` and `upper` to a table of values, whose rows `parent` and `IDENTITY` name."""
    band: Callable[[pl.LazyFrame, Sample, Inference[Any]], pl.LazyFrame] | None = None
    """Adds them to the points of ROC curves."""


INTERVALS = Catalog[IntervalMethod]("ci")


def _percentiles(values: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    from rocframe._stats import bootstrap

    return bootstrap.with_interval(values, sample, request, inference)


def _percentile_band(curves: pl.LazyFrame, sample: Sample, inference: Inference[Any]) -> pl.LazyFrame:
    from rocframe._stats import bootstrap

    return bootstrap.with_band(curves, sample, inference)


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
        resamples=True,
    )
)
