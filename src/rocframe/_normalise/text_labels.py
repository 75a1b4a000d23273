"""Labels that a spec has read as text. They get one spelling, and the type that they would have in a typed format."""

from collections.abc import Mapping, Sequence

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._problem.respelling import label_spelling, respelling
from rocframe._problem.spelling import is_absent, plain_form, tidied


def label_type(distinct: pl.Series, *, listed: bool) -> pl.DataType:
    """Classes that are `listed` meet their columns by spelling, so `01` and `0.50` are then text."""
    present = tidied(distinct).drop_nulls()
    present = present.filter(~is_absent(present))
    if present.is_empty():
        return pl.String()
    if (plain := plain_form(present)) is not None:
        return plain.dtype
    return pl.String() if listed or present.cast(pl.Float64, strict=False).has_nulls() else pl.Float64()


def label_step(
    source: Source, labels: Mapping[str, pl.Series], classes: Sequence[str], positives: Sequence[str]
) -> Step:
    """`labels` are the distinct texts of the truth and of each prediction."""
    distinct = pl.concat(labels.values()).unique()
    respell = respelling(distinct, label_spelling(distinct, classes, positives).shrink_dtype())
    columns = [respell(source.column(name).cast(pl.String)).alias(name) for name in labels]
    return lambda rows: rows.with_columns(columns)
