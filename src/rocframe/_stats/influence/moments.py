"""Sums influences into the variance of each target, and into the higher moments that tell how far to trust it."""

from functools import partial

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, chunks, each, joined
from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.source import Source, all_at_once
from rocframe._stats.influence.units import PHANTOM

Summed = pl.DataFrame
"""A table by `source` and `second` of `m0`, `m1`, `m2` and `m4`, the sums of those powers of the influences. A key may
have several rows, which are still to be added up."""

_POWERS = {"m0": 0, "m1": 1, "m2": 2, "m4": 4}
_SUMS = pl.Schema({"source": pl.Int64(), "second": pl.Boolean(), **dict.fromkeys(_POWERS, pl.Float64())})
_SIDES = {"first": ~pl.col("second"), "second": pl.col("second")}
u, times = pl.col("u"), pl.col("times")


def power_sums(influences: pl.LazyFrame) -> pl.LazyFrame:
    """Sum the powers of the influences into a `Summed` table.

    NumPy does the sums, since Polars would take several times as long to add them in a fixed order.
    """
    key = pl.col("source") * 2 + pl.col("second")
    return all_at_once(influences.select(key=key, u=u, times=times), _power_sums, _SUMS)


def _power_sums(rows: pl.DataFrame) -> pl.DataFrame:
    keys, values, counts = (joined(rows[name]) for name in ("key", "u", "times"))
    span = int(keys.max(initial=0)) + 1

    def sum_chunk(chunk: slice) -> tuple[int, Array]:
        chunk_keys, square = keys[chunk], values[chunk] ** 2
        weighted_square = counts[chunk] * square
        powers = [counts[chunk], counts[chunk] * values[chunk], weighted_square, weighted_square * square]
        low, high = chunk_keys.min(), chunk_keys.max()
        if low == high:
            return low, np.array([[power.sum()] for power in powers])
        places = chunk_keys - low
        return low, np.array([np.bincount(places, power) for power in powers])

    total = np.zeros((len(_POWERS), span))
    for low, sums in each(sum_chunk, chunks(len(keys), at_least=4 * span)):
        total[:, low : low + sums.shape[1]] += sums
    found = np.flatnonzero(total[0])
    columns = {"source": found // 2, "second": found % 2 == 1, **dict(zip(_POWERS, total[:, found], strict=True))}
    return pl.DataFrame(columns, schema=_SUMS)


def moments_by_row(summed: Summed, terms: pl.DataFrame) -> pl.DataFrame:
    """Return the moments of each `stratum`, for strata that have one source and one row for each unit."""
    scaled = summed.join(terms, on="source", maintain_order="left").with_columns(
        pl.col(name) * pl.col("coefficient") ** k for name, k in _POWERS.items()
    )
    return _sum_by_stratum(scaled, scaled)


def moments_by_unit(influences: Source, unit: list[str], terms: pl.DataFrame) -> pl.DataFrame:
    """Return the moments of each `stratum`, after adding up the influences of each unit."""
    weighed = influences.then(
        partial(_apply_coefficients, terms=terms.select("source", "target", "stratum", "coefficient"))
    )
    by_unit = partial(_sum_by_unit, unit=unit)
    units = weighed.then(by_unit)
    if units.split:
        units = units.gathered(unit).then(by_unit)
    sums = units.map(_unit_sums).collect().rename({"source": "stratum"})
    return _sum_by_stratum(sums.filter("whole"), sums.filter(~pl.col("whole")))


def _apply_coefficients(influences: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    rows = influences.join(terms.lazy(), on="source", maintain_order="left")
    return rows.with_columns(**{name: pl.when(side).then(u * pl.col("coefficient")) for name, side in _SIDES.items()})


def _sum_by_unit(rows: pl.LazyFrame, unit: list[str]) -> pl.LazyFrame:
    """Add up each unit's influences on each target, apart for the two sides that a ranking compares.

    A side stays null if the unit has no row in it. A unit that spans several strata counts toward the first.
    """
    sides = {name: pl.when(pl.col(name).count() > 0).then(stable_sum(pl.col(name))) for name in _SIDES}
    return rows.group_by("target", *unit, maintain_order=True).agg(pl.col("stratum").min(), times.first(), **sides)


def _unit_sums(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Sum the powers of the units' influences: for both sides together, marked as `whole`, and for each side."""
    units, source = rows.collect().lazy(), pl.col("stratum").alias("source")
    whole = units.select(source, times, u=pl.sum_horizontal(*_SIDES), second=False)
    sides = [units.drop_nulls(name).select(source, times, u=name, second=name == "second") for name in _SIDES]
    return pl.concat([power_sums(part).with_columns(whole=part is whole) for part in (whole, *sides)])


def _sum_by_stratum(whole: pl.DataFrame, sides: pl.DataFrame) -> pl.DataFrame:
    side_sums = {
        f"{name}_{power}": stable_sum(pl.col(power).filter(side))
        for name, side in _SIDES.items()
        for power in ("m0", "m2")
    }
    sums = whole.group_by("stratum").agg(stable_sum(pl.col(name)) for name in _POWERS)
    return sums.join(sides.group_by("stratum").agg(**side_sums), on="stratum")


def phantom_moments(phantoms: pl.DataFrame, terms: pl.DataFrame) -> pl.DataFrame:
    """Return, by `target`, what its phantoms add to `m2` and `m4`.

    In a mean over many classes, the other classes show the variance. So a target's phantoms together count as one unit
    at most, and as less where under half of its sources have one.
    """
    weighed = phantoms.join(terms, on="source", maintain_order="left_right")
    units = weighed.group_by("target", "phantom", maintain_order=True).agg(stable_sum(u * pl.col("coefficient")))
    units = units.join(terms.group_by("target").agg(sources=pl.len()), on="target", maintain_order="left")
    share = pl.min_horizontal(1.0, 2 * pl.len() / pl.first("sources"))
    count = pl.min_horizontal(PHANTOM, 1 / pl.len()) * share**2
    return units.group_by("target").agg(**{f"m{k}": count * stable_sum(u**k) for k in (2, 4)})


def variances(strata: pl.DataFrame, phantoms: pl.DataFrame) -> pl.DataFrame:
    """Return the `variance` of each `target`, with its `degrees` of freedom and its moments.

    Each row of `strata` names its `target` and `sample`. Each stratum's mean takes a degree of freedom from each side.
    With one stratum, that gives the variance of DeLong et al. (1988), or with clusters that of Obuchowski (1997). The
    variances v of independent samples add up, with the degrees of freedom of Welch (1947): (Σ v)² / Σ (v² / degrees).
    """

    def bias_correction(units: str) -> pl.Expr:
        count, means = stable_sum(pl.col(units)), (pl.col(units) > 0).sum()
        return pl.when(count == 0).then(0.0).when(count > means).then(count / (count - means))

    first, second, both = (stable_sum(pl.col(name)) for name in ("first_m2", "second_m2", "m2"))
    variance = (
        bias_correction("first_m0") * first
        + bias_correction("second_m0") * second
        + bias_correction("m0") * (both - first - second)
    )
    totals = [stable_sum(pl.col(name)) for name in _POWERS]
    by_sample = strata.sort("stratum").group_by("target", "sample", maintain_order=True)
    samples = by_sample.agg(*totals, variance=variance.clip(0), degrees=stable_sum(pl.col("m0")) - pl.len())
    sample_variance, degrees = pl.col("variance"), pl.col("degrees")
    welch = (1 / stable_sum((sample_variance / stable_sum(sample_variance)) ** 2 / degrees)).fill_nan(degrees.min())
    targets = samples.group_by("target").agg(
        *totals, degrees=welch, variance=pl.when(~sample_variance.has_nulls()).then(stable_sum(sample_variance))
    )
    added = {name: pl.col(name) + pl.col(f"{name}_right").fill_null(0.0) for name in ("m2", "m4")}
    with_phantoms = targets.join(phantoms, on="target", how="left")
    return with_phantoms.select(
        "target", "degrees", "m0", "m1", sample_variance + pl.col("m2_right").fill_null(0.0), **added
    )
