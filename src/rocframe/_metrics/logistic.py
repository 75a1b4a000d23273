"""Logistic fits of the outcome on logit(p), for all cells at once. Each Newton step is one pass of sums over rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import numpy.typing as npt
import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Step
from rocframe._metrics.probabilities import as_they_stand, confidence, outcome, probability_rows
from rocframe._metrics.quantiles import quantiles
from rocframe._metrics.recalibration import Model, fitted
from rocframe._problem.logits import expit, logit

Floats = npt.NDArray[np.float64]

_STEPS = 100
_SETTLED, _LONGEST = 1e-8, 10.0
"""A step's length is its change in the rows' logits, as a root mean square."""
_LOST = 1e-9
"""When only this share of its first information is left in a direction, the fit is diverging in that direction."""
_SEPARATED = "the probabilities separate the classes, so there is no fit"
_PARTLY = "over part of the range the probabilities separate the classes"


@dataclass(frozen=True)
class Fit:
    model: Model
    sample: Sample
    micro: bool
    cells: pl.DataFrame
    """A row for every `cell`: `weight`, the `least` and `most` probability, and the coefficients `b0` and on.

    `why` gives the reason if there is no fit. `doubt` gives the reason if the fitted values hold but the last
    coefficient does not, as in a cell that is `separated`.
    """
    covariance: Floats
    """The covariance of each cell's coefficients, as if the cell's total weight were 1."""

    @property
    def terms(self) -> list[pl.Expr]:
        return [pl.col(f"x{i}") for i in range(len(self.model.terms))]

    def at(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Add the `terms`, `eta` and `fitted` to rows with `cell` and `confidence`. Cells without a fit are dropped."""
        return _predicted(rows, self.cells.filter(pl.col("why").is_null()), self.model)

    def beside(self, keep: Sequence[str] = ()) -> Step:
        """Make a step that does what `at` does, to a sample's rows. The step holds no reference to the sample."""
        judged = probability_rows(self.sample.problem, keep, per_class=True, micro=self.micro)
        return partial(_judged, step=judged.step, cells=self.cells.filter(pl.col("why").is_null()), model=self.model)


def _judged(rows: pl.LazyFrame, step: Step, cells: pl.DataFrame, model: Model) -> pl.LazyFrame:
    return _predicted(step(rows), cells, model)


def _predicted(rows: pl.LazyFrame, cells: pl.DataFrame, model: Model) -> pl.LazyFrame:
    terms = {f"x{i}": term for i, term in enumerate(model.terms)}
    eta = pl.sum_horizontal(pl.col(f"b{i}") * pl.col(name) for i, name in enumerate(terms))
    known = cells.lazy().select("cell", "centre", pl.col(r"^(b|knot)\d$"))
    return (
        rows.join(known, on="cell", maintain_order="left")
        .with_columns(z=logit(confidence) - pl.col("centre"))
        .with_columns(**terms)
        .with_columns(eta=eta + pl.col("z") + pl.col("centre") if model.offset else eta)
        .with_columns(fitted=expit(pl.col("eta")))
    )


def fit(sample: Sample, model: Model, micro: bool) -> Fit:
    """Fit the model in every cell by maximum likelihood, with Newton's method."""
    judged = probability_rows(sample.problem, per_class=True, micro=micro)
    cells = sample.remember(("outline", micro), partial(_outline, sample, judged.step, judged.per_group))
    if not model.offset:
        cells = cells.with_columns(why=pl.coalesce("why", pl.when("apart").then(pl.lit(_SEPARATED))))
    if model.knots:
        knots = quantiles(sample.with_empty_cache(as_they_stand(sample.problem)), model.knots, micro=micro, scale=logit)
        for i, share in enumerate(model.knots):
            cell_knots = knots.filter(share=share).select("cell", knot="quantile")
            cells = cells.join(cell_knots, on="cell", how="left", maintain_order="left")
            cells = cells.with_columns((pl.col("knot") - pl.col("centre")).alias(f"knot{i}")).drop("knot")
    # The start is the model that knows only the share of events.
    start = (pl.col("events") / pl.col("others")).log() - (pl.col("centre") if model.offset else 0.0)
    coefficients = np.zeros((cells.height, len(model.terms)))
    coefficients[:, 0] = cells.select(start).to_series().to_numpy()

    def with_coefficients(values: Floats) -> pl.DataFrame:
        return cells.with_columns(pl.Series(f"b{i}", column) for i, column in enumerate(values.T))

    def sums(values: Floats, active: npt.NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
        step = partial(_judged, step=judged.step, cells=with_coefficients(values).filter(active), model=model)
        return _derivatives(sample, step, len(model.terms))

    newton = _Newton(coefficients, cells["why"].is_null().to_numpy())
    for _ in range(_STEPS):
        if not newton.active.any():
            break
        newton.step(*sums(newton.coefficients, newton.active))
    constant = (pl.col("least") == pl.col("most")) & (not model.offset)
    found = with_coefficients(newton.coefficients).with_columns(
        separated=newton.separated,
        why=pl.coalesce("why", pl.when(pl.Series(newton.active)).then(pl.lit("the fit does not converge"))),
    )
    doubt = pl.when("separated").then(pl.lit(_PARTLY)).when(constant).then(pl.lit("the probabilities do not vary"))
    return Fit(model, sample, micro, found.with_columns(doubt=doubt), newton.covariance)


def _outline(sample: Sample, step: Step, per_group: int) -> pl.DataFrame:
    """Summarise each cell before a fit, with the reason in `why` if the cell can have no fit."""
    sides = {"event": outcome, "other": ~outcome}
    lows = {f"least {name}": confidence.filter(side).min() for name, side in sides.items()}
    highs = {f"most {name}": confidence.filter(side).max() for name, side in sides.items()}
    ends = sample.map_rows(lambda rows: step(rows).group_by("cell").agg(**lows, **highs))
    ends = ends.group_by("cell").agg(pl.col(*lows).min(), pl.col(*highs).max())
    shares = {f"{name}s": side.cast(pl.Float64) for name, side in sides.items()}
    sums = sample.totals(step, ["cell"], None, logits=logit(confidence), **shares)
    least, most = pl.col("least"), pl.col("most")
    apart = (pl.col("least event") >= pl.col("most other")) | (pl.col("least other") >= pl.col("most event"))
    why = (
        pl.when(least.is_null())
        .then(pl.lit("no rows"))
        .when(pl.col("least event").is_null() | pl.col("least other").is_null())
        .then(pl.lit("only one class"))
        .when((least == 0) | (most == 1))
        .then(pl.lit("a probability of exactly 0 or 1 has no logit"))
    )
    return (
        sample.cell_numbers(per_group)
        .join(sums.join(ends, on="cell"), on="cell", how="left", maintain_order="left")
        .with_columns(least=pl.min_horizontal(*lows), most=pl.max_horizontal(*highs))
        # Clipped, so that a constant is its own mean.
        .with_columns(centre=(pl.col("logits") / pl.col("weight")).clip(logit(least), logit(most)))
        .select("cell", "weight", *shares, least, most, "centre", why=why, apart=apart & (least < most))
        .collect()
    )


def _derivatives(sample: Sample, step: Step, size: int) -> tuple[Floats, Floats, Floats]:
    """Compute the mean log likelihood, its gradient and the information, for each cell that the step keeps."""
    x, eta = [pl.col(f"x{i}") for i in range(size)], pl.col("eta")
    margin, pairs = pl.when(outcome).then(eta).otherwise(-eta), list(combinations_with_replacement(range(size), 2))
    terms = {"likelihood": margin.clip(upper_bound=0) - (-margin.abs()).exp().log1p()}
    terms |= {f"gradient{i}": x[i] * (outcome - fitted) for i in range(size)}
    terms |= {f"information{i}{j}": x[i] * x[j] * fitted * (1 - fitted) for i, j in pairs}
    means = sample.totals(step, ["cell"], None, **terms).select(pl.col(*terms) / pl.col("weight")).collect().to_numpy()
    return means[:, 0], means[:, 1 : 1 + size], symmetric(means[:, 1 + size :], size)


def symmetric(upper: Floats, size: int) -> Floats:
    """Build symmetric matrices from rows that each hold one matrix's upper triangle."""
    matrices, (i, j) = np.empty((len(upper), size, size)), np.triu_indices(size)
    matrices[:, i, j] = matrices[:, j, i] = upper
    return matrices


class _Newton:
    """Newton's method for many small problems. A step that lowers the likelihood is halved."""

    def __init__(self, start: Floats, active: npt.NDArray[np.bool_]) -> None:
        count, size = start.shape
        self.coefficients, self.active, self.separated = start, active.copy(), np.zeros(count, bool)
        self.covariance = np.full((count, size, size), np.nan)
        self._best, self._last = np.full(count, -np.inf), np.zeros((count, size))
        self._axes: Floats | None = None

    def step(self, likelihood: Floats, gradient: Floats, information: Floats) -> None:
        """Take one step in each active cell, given the derivatives at its current coefficients.

        The step is information⁻¹ × gradient. It is worked out on axes along which the first information was 1, so each
        eigenvalue is the share of information that is left in its direction.
        """
        cells = np.flatnonzero(self.active)
        if self._axes is None:
            self._axes, self._scale = np.zeros_like(self.covariance), np.ones(len(self.active))
            self._axes[cells], self._scale[cells] = _whitening(information), np.sqrt(information[:, 0, 0])
        worse = likelihood < self._best[cells] - 1e-12
        self._last[cells[worse]] /= 2
        self.coefficients[cells[worse]] -= self._last[cells[worse]]

        cells, axes = cells[~worse], self._axes[cells[~worse]]
        # An axis that was left as 0 gets an information of 1, so that it does not look like a diverging direction.
        unused = np.eye(axes.shape[1]) * ~axes.any(axis=1)[:, None, :]
        information_left, directions = np.linalg.eigh(axes.mT @ information[~worse] @ axes + unused)
        lost = information_left[:, 0] < _LOST
        inverse = directions / np.maximum(information_left, _LOST)[:, None, :] @ directions.mT
        move = inverse @ axes.mT @ gradient[~worse][:, :, None]
        length = np.linalg.norm(move, axis=(1, 2)) / self._scale[cells]
        # Where the likelihood is flat, steps must be longer, and rounding errors in them are larger.
        longest = _LONGEST / np.maximum(information_left[:, 0], _LOST) ** 0.5
        # The step taken is the full step × min(1, longest / length), or 0 in a cell whose fit diverges.
        full_step = (axes @ move)[:, :, 0]
        share_taken = ~lost * longest / np.maximum(length, longest)
        self._last[cells] = full_step * share_taken[:, None]
        self.coefficients[cells] += self._last[cells]
        self._best[cells] = likelihood[~worse]
        self.covariance[cells] = axes @ inverse @ axes.mT
        is_moving = length * information_left[:, 0] ** 0.25 > _SETTLED
        self.separated[cells] = lost
        self.active[cells] = ~lost & is_moving


def _whitening(information: Floats) -> Floats:
    """Find axes along which the information is 1. An axis that repeats others, or that no row has, is left as 0."""
    sizes = np.sqrt(np.diagonal(information, axis1=1, axis2=2))
    scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)[:, :, None]
    values, vectors = np.linalg.eigh(scale * information * scale.mT)
    whitened: Floats = scale * vectors * np.where(values > 1e-11, np.maximum(values, 1e-11) ** -0.5, 0.0)[:, None, :]
    return whitened
