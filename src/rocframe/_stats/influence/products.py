"""Covariances of several sums over rows, for intervals that need more than one variance at a time."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
from scipy import special

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import cell_names
from rocframe._engine.sample import Sample
from rocframe._engine.source import Step
from rocframe._metrics.logistic import Floats, symmetric
from rocframe._stats.influence.estimated import feedback
from rocframe._stats.influence.units import Observations


def products(
    sample: Sample,
    rows_of: Callable[[list[str]], Step],
    terms: Sequence[pl.Expr],
    totals: pl.DataFrame,
    on: list[str],
    as_given: bool = True,
) -> tuple[Floats, Floats]:
    """Sum the products of the influences on the terms' means, and count the units, for each row of `totals`.

    `rows_of` takes the columns that must be kept, and returns the step that makes the rows. `totals` holds the columns
    `on`, their `weight`, and whatever else the terms read. Unless the task's weights are taken `as_given`, `on` must be
    the cell.
    """
    observations, unit, names = Observations.of(sample), sample.problem.unit, [f"t{i}" for i in range(len(terms))]
    shares = {name: term * (observations.each / pl.col("weight")) for name, term in zip(names, terms, strict=True)}
    has_feedback = sample.problem.estimated is not None and not as_given
    unit, strata = (observations.unit, observations.strata) if has_feedback else (unit, ())
    times, known, kept = observations.times, totals.lazy(), [*on, *unit]
    rows = observations.rows.then(rows_of(observations.carried)).then(
        lambda rows: rows.join(known, on=on, maintain_order="left").select(*kept, *strata, times=times, **shares)
    )
    if has_feedback:
        cells = totals.drop_nulls("weight").select("cell", group=cell_names(sample.problem)["group"])
        rows = rows.followed_by(feedback(sample, rows, cells, names))

    def by_unit(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.group_by(kept, maintain_order=True).agg(
            pl.col("times").first(), *map(stable_sum, map(pl.col, names))
        )

    if unit:
        rows = rows.then(by_unit).gathered(unit).then(by_unit)
    pairs = {f"{a} {b}": pl.col("times") * pl.col(a) * pl.col(b) for a, b in combinations_with_replacement(names, 2)}
    sums = [stable_sum(pl.col(name)) for name in ("times", *pairs)]
    parts = rows.map(lambda rows: rows.with_columns(**pairs).group_by(on).agg(sums))
    table = known.select(on).join(parts.group_by(on).agg(sums), on=on, how="left", maintain_order="left").collect()
    return symmetric(table.select(*pairs).to_numpy(), len(terms)), table["times"].to_numpy()


def covariances(
    sample: Sample, rows_of: Callable[[list[str]], Step], terms: Sequence[pl.Expr], totals: pl.DataFrame, on: list[str]
) -> tuple[Floats, Floats]:
    """Return the covariance matrix of the terms' weighted means, and the number of units. Each mean must be 0."""
    summed, units = products(sample, rows_of, terms, totals, on, as_given=False)
    unbiased = np.divide(units, units - 1, out=np.full(len(units), np.nan), where=units > 1)
    return summed * unbiased[:, None, None], units


def kish_sizes(
    sample: Sample, rows_of: Callable[[list[str]], Step], totals: pl.DataFrame, on: list[str]
) -> tuple[Floats, Floats]:
    """Return the effective number of rows of Kish (1965), (Σw)² / Σw², and the actual number of rows."""
    squares, rows = products(sample.with_empty_cache(sample.problem.unclustered()), rows_of, [pl.lit(1.0)], totals, on)
    return 1 / squares[:, 0, 0], rows


def t_factor(degrees: Floats, tail: float) -> Floats:
    """Return (t / z)², the factor that widens a variance so that its normal interval equals the t interval."""
    factor: Floats = (special.stdtrit(degrees, tail) / special.ndtri(tail)) ** 2
    return factor
