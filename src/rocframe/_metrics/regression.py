"""Metrics of numeric predictions."""

from collections.abc import Sequence
from functools import partial
from math import inf

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.contrasts import CELL
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import ANY_SIZE, ChosenMetric, metric
from rocframe._metrics.rowwise import Judged, Means, Strata
from rocframe._problem.problem import Problem

# Per row: the truth, the prediction, the absolute and squared error, and the truth's mean and range in its group.
y = pl.col("truth").cast(pl.Float64)
predicted, absolute, squared = map(pl.col, ["predicted", "absolute", "squared"])
centre, least, most = map(pl.col, ["centre", "least", "most"])

_error_metric = partial(metric, input="regression", per_class=False, long_tailed=True)


@_error_metric(title="MAE", better="lower", bounds=ANY_SIZE)
def mae() -> Means:
    return Means((absolute,))


@_error_metric(title="MSE", better="lower", bounds=ANY_SIZE)
def mse() -> Means:
    return Means((squared,))


@_error_metric(title="RMSE", better="lower", bounds=ANY_SIZE)
def rmse() -> Means:
    return Means((squared,), lambda mean: mean.sqrt())


@_error_metric(title="MAPE", better="lower", bounds=ANY_SIZE, undefined="a true value is 0, or there are no rows")
def mape() -> Means:
    return Means((absolute / y.abs(),))


@_error_metric(title="R²", better="higher", bounds=(-inf, 1.0), undefined="the truth does not vary")
def r2() -> Means:
    def explained(mse: pl.Expr, square: pl.Expr, offset: pl.Expr) -> pl.Expr:
        # The offset is 0 in a whole group, but not in a slice of one.
        variance = square - offset**2
        return pl.when(variance > 1e-13 * square).then(1 - mse / variance)

    return Means((squared, (y - centre) ** 2, y - centre), explained)


@_error_metric(title="Median AE", better="lower", bounds=ANY_SIZE, in_parts=False)
def median_ae() -> Strata:
    """The weighted median of the absolute errors.

    If two errors split the weight exactly in half, it is their midpoint, as it would be for repeated rows.
    """
    error, reached = pl.col("stratum"), pl.col("weight").cum_sum() / stable_sum(pl.col("weight"))
    low, high = error.filter(reached >= 0.5 - 1e-12).first(), error.filter(reached > 0.5 + 1e-12).first()
    return Strata(absolute, (low + high) / 2)


def error_columns(prediction: pl.Expr, whole: bool = False) -> dict[str, pl.Expr]:
    """Give each row's prediction, absolute error and squared error.

    With `whole`, truth and prediction are integers, and are subtracted before a float can round them.
    """
    error = prediction.cast(pl.Float64) - y
    if whole:
        error = (prediction.cast(pl.Decimal(38, 0)) - pl.col("truth").cast(pl.Decimal(38, 0))).cast(pl.Float64)
    return {"predicted": prediction.cast(pl.Float64), "absolute": error.abs(), "squared": error**2}


def _summary_of_truth(sample: Sample) -> pl.LazyFrame:
    ends = sample.map_rows(lambda rows: rows.group_by("group").agg(least=y.min(), most=y.max()))
    ends = ends.group_by("group").agg(least.min(), most.max())
    # Clipped, so that the mean of a constant is that constant and its variance exactly zero.
    mean = (pl.col("sum") / pl.col("weight")).clip(least, most)
    sums = sample.totals(lambda rows: rows, ["group"], sum=y)
    return sample.source.hold(sums.join(ends, on="group").select("group", least, most, centre=mean))


def model_errors(problem: Problem) -> dict[str, dict[str, pl.Expr]]:
    return {
        column.name: error_columns(pl.col(name), column.dtype.is_integer() and problem.truth.dtype.is_integer())
        for name, column in problem.with_role("prediction").items()
    }


def regression_rows(
    sample: Sample, chosen: Sequence[ChosenMetric], predictor: str, errors: dict[str, pl.Expr]
) -> Judged:
    terms = [*errors.values(), *(term for chosen_metric in chosen for term in chosen_metric.formula().terms)]
    read = {name for term in terms for name in term.meta.root_names()}
    summary = (
        sample.remember("truth", partial(_summary_of_truth, sample)) if read & {"centre", "least", "most"} else None
    )

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        if summary is not None:
            rows = rows.join(summary, on="group", maintain_order="left")
        return rows.with_columns(cell=pl.col("group").cast(CELL), **errors)

    return Judged(f"errors of {predictor}", step, 1, {"predictor": pl.lit(predictor)})
