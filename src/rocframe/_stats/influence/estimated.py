"""Where a task's weights are estimated, each row also moves a value by what it does to the weights of the others."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._stats.influence.units import Observations


def feedback(sample: Sample, rows: Source, values: pl.DataFrame, names: Sequence[str], **columns: pl.Expr) -> Source:
    """That further influence of every row, on each of some `values`, which have their own number and then `group`.

    The `rows` have that number, their unit, stratum and `times`, and influences under some `names`. So has the result,
    with any other `columns`.
    """
    estimated, every = sample.problem.estimated, Observations.of(sample.every_row())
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
    made = {name: pl.col(name) * every.each for name in names} | {"times": every.times} | columns
    selected = [made.get(name, pl.col(name)).alias(name) for name in rows.schema]
    return every.rows.then(partial(_of_rows, slopes=slopes, on=["group", *estimated.strata], columns=selected))


def _of_rows(rows: pl.LazyFrame, slopes: pl.DataFrame, on: list[str], columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.join(slopes.lazy(), on=on, maintain_order="left_right").select(columns)
