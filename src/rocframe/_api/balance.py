"""The size of each class, for reports. Not public."""

from typing import Any

import polars as pl

from rocframe._core.audit import Audit
from rocframe._core.problem import describe
from rocframe._core.results import deliver, pick, result_schema, with_keys
from rocframe._core.sample import Sample
from rocframe._core.source import Source


def balance(data: Source, **keywords: Any) -> Any:
    """Per group, its rows `n` and `dropped`, and per class (`positive`) its `count` of rows."""
    problem = describe(data.schema, **keywords)

    def compute(sample: Sample) -> pl.LazyFrame:
        groups = sample.groups.select("group", "parent")
        if problem.regression:
            return with_keys(groups.with_columns(predictor=None, positive=None, count=None), sample)
        classes = sample.problem.classes
        parts = sample.map_rows(lambda rows: rows.group_by("group", "code").len("count").cast({"count": pl.Float64}))
        counts = parts.group_by("group", "code").sum()
        codes = pl.LazyFrame().select(code=pl.int_range(len(classes), dtype=pl.UInt32))
        table = groups.join(codes, how="cross").join(counts, on=["group", "code"], how="left").sort("group", "code")
        named = table.with_columns(
            pl.col("count").fill_null(0.0), predictor=None, positive=pick(classes, pl.col("code"))
        )
        return with_keys(named, sample)

    schema = result_schema(problem, ["predictor", "positive", "count", "n", "dropped"])
    return deliver(data, Audit(problem), schema, compute, names_classes=not problem.regression)
