"""Metrics of numeric predictions."""

from collections.abc import Sequence

import polars as pl

from rocframe._core.contrasts import CELL
from rocframe._core.sample import Sample, total
from rocframe._metrics.readings import Asked
from rocframe._metrics.rowwise import Means, Strata, row_readings

# Per row: the truth, the absolute and squared error, and the truth's mean and range in its group.
y = pl.col("truth").cast(pl.Float64)
absolute, squared, centre, least, most = map(pl.col, ["absolute", "squared", "centre", "least", "most"])


def mae() -> Means:
    return Means((absolute,))


def mse() -> Means:
    return Means((squared,))


def rmse() -> Means:
    return Means((squared,), lambda mean: mean.sqrt())


def mape() -> Means:
    return Means((absolute / y.abs(),))


def r2() -> Means:
    return Means((squared, (y - centre) ** 2), lambda mse, variance: pl.when(variance > 0).then(1 - mse / variance))


def median_ae() -> Strata:
    """The midpoint of the errors that split the weight in half, as it is for repeated rows."""
    error, reached = pl.col("stratum"), pl.col("weight").cum_sum() / total(pl.col("weight"))
    low, high = error.filter(reached >= 0.5 - 1e-12).first(), error.filter(reached > 0.5 + 1e-12).first()
    return Strata(absolute, (low + high) / 2)


def errors_of(prediction: pl.Expr) -> dict[str, pl.Expr]:
    error = prediction.cast(pl.Float64) - y
    return {"absolute": error.abs(), "squared": error**2}


def _summary_of_truth(sample: Sample) -> pl.LazyFrame:
    ends = sample.map_rows(lambda rows: rows.group_by("group").agg(least=y.min(), most=y.max()))
    ends = ends.group_by("group").agg(least.min(), most.max())
    # Clipped, so that the mean of a constant is that constant and its variance exactly zero.
    mean = (pl.col("sum") / pl.col("weight")).clip(least, most)
    sums = sample.totals(lambda rows: rows, ["group"], sum=y)
    return sample.source.hold(sums.join(ends, on="group").select("group", least, most, centre=mean))


def regression_readings(
    sample: Sample, asked: Sequence[Asked], predictor: str, errors: dict[str, pl.Expr]
) -> pl.LazyFrame:
    read = {name for error in errors.values() for name in error.meta.root_names()}
    summarized = read & {"centre", "least"} or any(one.metric.formula is r2 for one in asked)
    summary = _summary_of_truth(sample) if summarized else None

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        if summary is not None:
            rows = rows.join(summary, on="group", maintain_order="left")
        return rows.with_columns(cell=pl.col("group").cast(CELL), **errors)

    return row_readings(sample, asked, step, 1, predictor=pl.lit(predictor))
