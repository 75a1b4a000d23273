"""The influence that a row has through estimated weights: it changes the weights of other rows, and so the value."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._stats.influence.units import Observations


def feedback(sample: Sample, rows: Source, values: pl.DataFrame, names: Sequence[str], **columns: pl.Expr) -> Source:
    """Return the influence that every row has on some values by changing the task's estimated weights.

    The first column of `values` numbers them, and the second is their `group`. The `rows` hold that number, their unit,
    their stratum, `times`, and influences in the columns `names`. The result has the same columns, and `columns` gives
    the expressions for any others.
    """
    estimated, observations = sample.problem.estimated, Observations.of(sample.every_row())
    assert estimated
    number, times = values.columns[0], pl.col("times")
    keys = [number, *estimated.strata]
    parts = rows.map(lambda part: part.group_by(keys).agg(stable_sum(pl.col(name) * times) for name in names))
    sums = parts.group_by(keys).agg(stable_sum(pl.col(name)) for name in names)
    table = values.lazy().join(sample.strata.lazy(), on="group").join(sums, on=keys, how="left").sort(keys)
    for name in names:
        table = table.with_columns(influence=pl.col(name).fill_null(0.0))
        table = table.with_columns(estimated.feedback.over(number).alias(name))
    slopes = table.filter(pl.any_horizontal(pl.col(names) != 0)).select("group", *keys, *names).collect()
    computed = {name: pl.col(name) * observations.each for name in names} | {"times": observations.times} | columns
    selected = [computed.get(name, pl.col(name)).alias(name) for name in rows.schema]
    return observations.rows.then(
        partial(_join_slopes, slopes=slopes, on=["group", *estimated.strata], columns=selected)
    )


def _join_slopes(rows: pl.LazyFrame, slopes: pl.DataFrame, on: list[str], columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.join(slopes.lazy(), on=on, maintain_order="left_right").select(columns)
