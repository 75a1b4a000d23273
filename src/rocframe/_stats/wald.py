"""Intervals from the covariance of a logistic fit: for its coefficients, its curve, and that curve's mean gap."""

from typing import Any

import numpy as np
import polars as pl
from scipy import special, stats

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import Fitted, cached_fit, is_fitted
from rocframe._metrics.logistic import Fit, Floats
from rocframe._metrics.metric import IDENTITY, NAME, NO_TEXT
from rocframe._metrics.probabilities import as_they_stand, outcome, probability_rows
from rocframe._metrics.quantiles import quantiles
from rocframe._metrics.recalibration import fitted
from rocframe._metrics.table import Request
from rocframe._stats.inference import Inference
from rocframe._stats.influence.products import covariances, kish_sizes, products, t_factor

_PLACES = 50
"""This many quantiles of the predicted probability stand for a cell's rows."""
_DOUBTFUL = 1.25
"""A fit's variance is not trusted if the sandwich variance is over this many times as large."""
_DRAWS, _CELLS_AT_ONCE = 1024, 64


def covariance(fit: Fit, inference: Inference[Any]) -> tuple[Floats, Floats]:
    """Return the covariance matrix of each cell's coefficients, and its degrees of freedom.

    For plain rows, this is the model's covariance, with infinite degrees. With weights or clusters, it is the sandwich
    estimate, widened so that its normal interval equals the t interval. Under "auto", rows of equal weight in clusters
    of one row count as plain.
    """
    rows = _independent_rows(fit)
    model_covariance: Floats = fit.covariance / rows[:, None, None]
    if not (fit.sample.problem.has_weights or fit.sample.problem.unit):
        return model_covariance, np.full(len(rows), np.inf)
    sandwich, degrees = _sandwich(fit, inference)
    is_plain = np.isfinite(rows) & inference.method.chooses
    return np.where(is_plain[:, None, None], model_covariance, sandwich), np.where(is_plain, np.inf, degrees)


def _independent_rows(fit: Fit) -> Floats:
    """Return the number of rows in each cell, or NaN where the rows differ in weight or share clusters."""
    sample, totals = fit.sample, fit.cells.select("cell", "weight")
    if not (sample.problem.has_weights or sample.problem.unit):
        return totals["weight"].to_numpy()
    effective, rows = kish_sizes(sample, fit.beside, totals, ["cell"])
    units = products(sample, fit.beside, [pl.lit(1.0)], totals, ["cell"])[1] if sample.problem.unit else rows
    return np.where((units == rows) & (effective > rows * (1 - 1e-9)), rows, np.nan)


def _errors_of_model(fit: Fit, inference: Inference[Any]) -> Floats:
    """Return the model's standard error of the last coefficient, or NaN where "auto" should not trust it."""
    variance: Floats = fit.covariance[:, -1, -1] / _independent_rows(fit)
    if fit.model.offset and np.isfinite(variance).any():
        # With the slope held at 1, probabilities that are far too extreme claim too little variance.
        variance = np.where(_sandwich(fit, inference)[0][:, -1, -1] > _DOUBTFUL * variance, np.nan, variance)
    errors: Floats = np.sqrt(variance.clip(0))
    return errors


def _sandwich(fit: Fit, inference: Inference[Any]) -> tuple[Floats, Floats]:
    """Return the sandwich covariance, widened for Student's t, and its degrees of freedom.

    The sandwich is B M B, where B is the inverse of the information matrix and M is the covariance of the gradient.
    """
    gradient = [x * (outcome - fitted) for x in fit.terms]
    spread, units = covariances(fit.sample, fit.beside, gradient, fit.cells.select("cell", "weight"), ["cell"])
    degrees = units - len(gradient)
    return fit.covariance @ spread @ fit.covariance * t_factor(degrees, inference.tails[1])[:, None, None], degrees


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, inference: Inference[Any]) -> pl.LazyFrame:
    names = dict.fromkeys(IDENTITY, NO_TEXT) | probability_rows(sample.problem, per_class=True).names
    value, parts = pl.col("value"), []
    for metric in filter(is_fitted, request.metrics):
        formula: Fitted = metric.formula()
        fit = cached_fit(sample, formula.model)
        error = degrees = np.full(fit.cells.height, np.nan)
        if formula.gap is None and inference.method.chooses:
            error = _errors_of_model(fit, inference)
            below = above = special.ndtri(inference.tails[1]) * error
        elif formula.gap is None:
            spread, degrees = covariance(fit, inference)
            below = above = special.ndtri(inference.tails[1]) * np.sqrt(spread[:, -1, -1].clip(0))
            error = below / special.stdtrit(degrees, inference.tails[1])
        else:
            below, above = _margins_of_gap(fit, formula.gap, inference)
        margins = fit.cells.select("cell", below=below, above=above, se=error, df=degrees)
        margins = margins.with_columns(pl.col("df").replace(np.inf, None)).fill_nan(None)
        named = margins.with_columns(**names | {"metric": pl.lit(metric.text), "least": pl.lit(metric.bounds[0])})
        parts.append(named.select(*IDENTITY, "below", "above", "se", "df", "least", parent="group").lazy())
    joined = table.join(pl.concat(parts), on=NAME, how="left", nulls_equal=True)
    lower = (value - pl.col("below")).clip("least")
    upper = pl.when(pl.col("least") == 0).then((value + pl.col("above")).clip(0, 1)).otherwise(value + pl.col("above"))
    lacking = value.is_not_null() & lower.is_null() & request.is_model
    why = pl.when(pl.col("least").is_null()).then(pl.lit("no Wald interval; try `ci` 'auto'"))
    why = pl.when(lacking).then(why.otherwise(pl.lit("too few rows or clusters for a variance")))
    return joined.with_columns(notes(pl.col("note"), why), lower=lower, upper=upper).drop("below", "above", "least")


def _margins_of_gap(fit: Fit, gap: pl.Expr, inference: Inference[Any]) -> tuple[Floats, Floats]:
    """Return how far below and above its estimate the mean absolute gap may lie.

    Noise raises the gap by at most the mean distance between the fitted curve and the true curve, so a quantile of that
    distance is the margin below. The margin above is how far the same noise raises the estimate itself.
    """
    sample, shares = fit.sample, [(i + 0.5) / _PLACES for i in range(_PLACES)]
    places = (
        quantiles(sample.with_empty_cache(as_they_stand(sample.problem)), shares)
        .lazy()
        .rename({"quantile": "confidence"})
    )
    rows = fit.at(places).select("cell", *(x * fitted * (1 - fitted) for x in fit.terms), gap=gap).collect()
    cells, size = rows["cell"].unique(maintain_order=True).to_numpy(), len(fit.terms)
    grid = rows.drop("cell").to_numpy().reshape(len(cells), _PLACES, size + 1)

    sums = sample.totals(fit.beside(), ["cell"], mean=gap.abs()).select("cell", pl.col("mean") / pl.col("weight"))
    means = fit.cells.select("cell", "weight").join(sums.collect(), on="cell", how="left", maintain_order="left")
    sampling_errors = np.sqrt(
        covariances(sample, fit.beside, [gap.abs() - pl.col("mean")], means, ["cell"])[0][:, 0, 0]
    )
    spread, _ = covariance(fit, inference)
    # Sobol's points, moved off the cube's faces, are even enough that no seed matters.
    normal = special.ndtri(stats.qmc.Sobol(size + 1, scramble=False).random(_DRAWS) + 0.5 / _DRAWS).T

    margins = np.full((2, fit.cells.height), np.nan)
    known = np.flatnonzero(np.isfinite(spread[cells]).all(axis=(1, 2)))
    for batch in np.array_split(known, len(known) // _CELLS_AT_ONCE + 1):
        batch_cells, slopes, gaps = cells[batch], grid[batch, :, :size], grid[batch, :, size:]
        noise = _error_components(slopes, spread[batch_cells]) @ normal[:size]
        sampled = sampling_errors[batch_cells, None] * normal[size]
        raised = (np.abs(gaps + noise) - np.abs(gaps)).mean(axis=1)
        margins[:, batch_cells] = np.quantile(
            np.stack([np.abs(noise).mean(axis=1), raised]) + sampled, inference.tails[1], axis=2
        )
    return margins[0], margins[1]


def _error_components(slopes: Floats, spread: Floats) -> Floats:
    """Return the principal components of the curve's error.

    Their signs are fixed, so that rounding cannot flip a component and change the draws.
    """
    values, vectors = np.linalg.eigh(slopes @ spread @ slopes.mT)
    size = spread.shape[-1]
    # The eigenvalues come in rising order, and only the largest `size` of them can be above 0.
    largest = slice(None, -size - 1, -1)
    components = vectors[:, :, largest] * np.sqrt(values[:, None, largest].clip(0))
    signed: Floats = components * np.where(components.sum(axis=1, keepdims=True) < 0, -1, 1)
    return signed


def band(fit: Fit, points: pl.LazyFrame, inference: Inference[Any]) -> pl.LazyFrame:
    """Add `lower` and `upper` to the points of the fitted curves, which have `cell` and `predicted`."""
    rows = fit.at(points.with_columns(confidence="predicted")).collect()
    x, spread = rows.select(fit.terms).to_numpy(), covariance(fit, inference)[0][rows["cell"].to_numpy()]
    margin = special.ndtri(inference.tails[1]) * np.sqrt(np.einsum("ri,rij,rj->r", x, spread, x).clip(0))
    ends = {"lower": rows["eta"].to_numpy() - margin, "upper": rows["eta"].to_numpy() + margin}
    return rows.with_columns(pl.Series(name, special.expit(end), nan_to_null=True) for name, end in ends.items()).lazy()
