"""Intervals from influence functions."""

from typing import Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NAME, NO_TEXT, ChosenMetric
from rocframe._metrics.table import Request, is_smooth
from rocframe._stats import proportions
from rocframe._stats.ends import few_units, named, wilson_in_design
from rocframe._stats.inference import Inference
from rocframe._stats.influence.effective import effective_sizes
from rocframe._stats.influence.spreads import spreads
from rocframe._stats.influence.t_interval import TOO_FEW, error, is_near_a_bound, m0, m2, t_intervals
from rocframe._stats.influence.units import sizes_by_fold

_LEAST_SHARE = 0.25
"""Estimating the weights is taken to leave at least this share of the variance that known weights would give."""


value = pl.col("value")


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    """Add intervals to a table of values: Wilson's or the log method for counts of rows, and otherwise a t interval."""
    rows = table.collect().with_row_index("target")
    defined = rows.filter(value.is_not_null(), request.is_model)
    parts = [rows.clear().select("target", why=NO_TEXT)]
    for metric in request.metrics:
        if (targets := defined.filter(metric=metric.text)).is_empty():
            continue
        if not is_smooth(metric):
            parts.append(targets.select("target", why=pl.lit("no influence function; try `ci` 'auto'")))
            continue
        # A mean of proportions over folds is still a proportion, but a mean of ratios is not a ratio of counts.
        has_formula = metric.entry.trials is not None or (proportions.covers(metric) and not sample.problem.parts)
        by_formula = pl.col("average").is_null() & has_formula
        if (selected := targets.filter(by_formula)).height:
            parts.append(
                _intervals_from_counts(
                    _with_spreads(selected, sample, request, metric, False), sample, request, metric, inference
                )
            )
        if (selected := targets.remove(by_formula)).height:
            selected = _with_spreads(selected, sample, request, metric, True)
            parts.append(
                t_intervals(
                    _with_smaller_class(selected, sample, metric) if metric.entry.counts_pairs else selected,
                    metric,
                    inference,
                )
            )
    joined = rows.join(pl.concat(parts, how="diagonal"), on="target", how="left")
    return joined.with_columns(notes(pl.col("note"), pl.col("why"))).drop("target", "why").lazy()


def _with_spreads(
    targets: pl.DataFrame, sample: Sample, request: Request, metric: ChosenMetric, phantoms: bool
) -> pl.DataFrame:
    found = spreads(sample, request, metric, targets.select("target", *NAME, sign=1), phantoms=phantoms)
    return targets.select("target", *NAME, value).join(found, on="target", how="left")


def _with_smaller_class(table: pl.DataFrame, sample: Sample, metric: ChosenMetric) -> pl.DataFrame:
    """Add `fewer`, the effective size of the smaller class, or for a C index the number of events.

    Finding the size takes a pass over the rows, so it is found only for values that a few rows keep from a bound.
    """
    if (near := table.filter(is_near_a_bound, pl.col("average").is_null())).is_empty():
        return table.with_columns(fewer=pl.lit(None, pl.Float64))
    fewer = pl.sum("P") if metric.entry.input == "time" else pl.min_horizontal(pl.sum("P"), pl.sum("N"))
    sizes = sizes_by_fold(near, sample).group_by(NAME).agg(fewer=fewer)
    return table.join(sizes, on=NAME, how="left", nulls_equal=True)


def _intervals_from_counts(
    table: pl.DataFrame, sample: Sample, request: Request, metric: ChosenMetric, inference: Inference[Any]
) -> pl.DataFrame:
    """Return the textbook interval of a proportion or ratio for its effective number of rows.

    Any further variance that the influences show is added.
    """
    sizes = effective_sizes(sample, request, metric)
    table = table.join(sizes, on=["parent", "predictor", "positive"], how="left", nulls_equal=True)
    rows, tail, clustered = pl.col("rows"), inference.tails[0], sample.problem.clustered
    if sample.problem.estimated:
        # Kish's sizes take the weights as known. Estimating the weights lowers the variance, so the effective number of
        # rows is raised to match.
        targets = table.select("target", *NAME, sign=1)
        known = spreads(sample, request, metric, targets, phantoms=False, as_given=True).select("target", known=m2)
        share = (m2 / pl.col("known")).fill_nan(None).fill_null(1.0).clip(_LEAST_SHARE, 1)
        table = table.join(known, on="target", how="left").with_columns(rows / share, pl.col("^log_variance$") * share)
    units = m0.fill_null(rows) if clustered else rows
    if metric.entry.trials is None:
        widening, unbiased = few_units(rows, units, tail)
        shown = pl.when(value > 0).then(m2 * unbiased / value**2)
        columns = proportions.log_interval(pl.max_horizontal("log_variance", shown) * widening, tail)
    else:
        is_inside = value.is_between(0, 1, closed="none")
        squares = pl.when(is_inside).then(m2).fill_null(0.0)
        columns = named(wilson_in_design(value, rows, squares, units, tail)) | {"se": pl.when(is_inside).then(error)}
    table = table.select("target", df=pl.when(clustered).then(units - 1), **columns)
    return table.with_columns(why=pl.when(pl.col("lower").is_null()).then(pl.lit(TOO_FEW)))
