"""Influence on a function of means: its derivative by each mean, times how far a row's term lies from that mean."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import add

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.calibration import cached_fit
from rocframe._metrics.metric import UNIT, ChosenMetric
from rocframe._metrics.probabilities import outcome, probability_rows
from rocframe._metrics.recalibration import fitted
from rocframe._metrics.regression import model_errors, regression_rows
from rocframe._metrics.rowwise import Judged, Means, term_names, term_sums
from rocframe._metrics.table import summed_together
from rocframe._stats.influence.units import (
    PHANTOMS,
    STEP,
    Classes,
    Influence,
    Observations,
    looked_up,
    poolings,
    stacked,
    with_sources,
)


def influence_on_means(
    sample: Sample,
    observations: Observations,
    metric: ChosenMetric,
    alike: Sequence[ChosenMetric],
    sources: pl.DataFrame,
) -> Influence:
    """Return each row's influence on a function of means.

    `alike` are the metrics whose sums were made in the same pass as this metric's sums.
    """
    if metric.entry.input == "probability":
        per_class, alike = metric.entry.per_class, summed_together(alike, metric.entry.per_class)
        judged = [
            probability_rows(sample.problem, observations.carried, per_class=per_class, micro=micro)
            for micro in poolings(sources)
        ]
    else:
        judged = [regression_rows(sample, alike, *errors) for errors in model_errors(sample.problem).items()]
    formula: Means = metric.formula()
    unlabelled = formula.unlabelled if sample.problem.task.weight is not None else ()
    terms, parts, direct = dict(enumerate(formula.terms)), [], []
    phantoms = [_phantoms(sample, sources.filter(is_perfect_share(pl.col("value"), metric)), 1 / pl.col("weight"))]
    for rows in judged:
        cells = with_sources(term_sums(sample, alike, rows), sources, **rows.names)
        slopes = cells.select("cell", "source", **slopes_by_means(metric))
        if metric.entry.is_ratio:
            # The first term is the event. If there is none, the phantom is one.
            eventless = cells.filter(value=0).select("source", "group", slope=slopes_by_means(metric)["slope0"])
            phantoms.append(_phantoms(sample, eventless, pl.col("slope")))
        parts.append(
            _influence_through_terms(
                observations, rows, {i: term for i, term in terms.items() if i not in unlabelled}, slopes
            )
        )
        if unlabelled:
            direct.append(
                _influence_through_terms(
                    Observations.of(sample.every_row()), rows, {i: terms[i] for i in unlabelled}, slopes
                )
            )
    return Influence(stacked(parts), pl.concat(phantoms), stacked(direct) if direct else None)


def _influence_through_terms(
    observations: Observations, rows: Judged, terms: dict[int, pl.Expr], slopes: pl.DataFrame
) -> Source:
    """Return the influence that rows have through the means of the given terms: Σ slope (term - mean)."""
    step = partial(_with_row_slopes, rows=rows, terms=terms, slopes=slopes)
    return observations.rows.then(step).then(partial(_selected, columns=observations.influence(pl.col("slope"))))


def is_perfect_share(value: pl.Expr, metric: ChosenMetric) -> pl.Expr:
    return ((value < 1e-12) | (value > 1 - 1e-12)) & (metric.entry.input == "probability" and metric.bounds == UNIT)


def _phantoms(sample: Sample, at_bound: pl.DataFrame, slope: pl.Expr) -> pl.DataFrame:
    """Give each value at a bound, which shows no variance, a phantom: a unit of typical weight that goes the other way.

    `slope` is how far a weight of 1 would move the value.
    """
    if at_bound.is_empty():
        return pl.DataFrame(schema=PHANTOMS)
    sizes = Classes(sample).typical(pl.lit(0))
    return at_bound.join(sizes, on="group").select(phantom="source", source="source", u=pl.col("typical") * slope)


def influence_on_fits(
    sample: Sample, observations: Observations, metric: ChosenMetric, sources: pl.DataFrame
) -> Influence:
    """Return each row's influence on the last coefficient of a logistic fit.

    The coefficients are where the mean gradient is 0. So a row moves them by the inverse of the information matrix
    times the row's gradient, x (outcome - fitted).
    """
    parts = []
    for micro in poolings(sources):
        fit = cached_fit(sample, metric.formula().model, micro)
        pulls = {f"pull{i}": pl.Series(column) / pl.col("weight") for i, column in enumerate(fit.covariance[:, -1].T)}
        names = probability_rows(sample.problem, per_class=True, micro=micro).names
        cells = with_sources(fit.cells.select("cell", **pulls).lazy(), sources, **names).select(
            "cell", "source", *pulls
        )
        by_residual = pl.sum_horizontal(pl.col(pull) * x for pull, x in zip(pulls, fit.terms, strict=True))
        slope = by_residual * (outcome - fitted)
        rows = observations.rows.then(fit.beside(observations.carried)).then(
            partial(looked_up, table=cells, on=["cell"])
        )
        parts.append(rows.then(partial(_selected, columns=observations.influence(slope))))
    return Influence(stacked(parts), pl.DataFrame(schema=PHANTOMS))


def _selected(rows: pl.LazyFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.select(columns)


def slopes_by_means(metric: ChosenMetric) -> dict[str, pl.Expr]:
    """Return expressions for each term's `mean`, and for the metric's `slope` by that term's sum.

    The expressions read the columns of `term_sums`. The slopes are central differences.
    """
    formula: Means = metric.formula()
    means = [pl.col(name) / pl.col("weight") for name in term_names(metric)]
    columns: dict[str, pl.Expr] = {}
    for i, mean in enumerate(means):
        step = STEP * pl.when(mean != 0).then(mean.abs()).otherwise(1.0)
        up, down = (formula.finish(*means[:i], mean + sign * step, *means[i + 1 :]) for sign in (1, -1))
        columns |= {f"mean{i}": mean, f"slope{i}": ((up - down) / (2 * step)).fill_nan(0.0) / pl.col("weight")}
    return columns


def _with_row_slopes(
    frame: pl.LazyFrame, rows: Judged, terms: dict[int, pl.Expr], slopes: pl.DataFrame
) -> pl.LazyFrame:
    slope = reduce(add, (pl.col(f"slope{i}") * (term - pl.col(f"mean{i}")) for i, term in terms.items()))
    return looked_up(rows.step(frame), slopes, ["cell"]).with_columns(slope=slope)
