"""Labels that a spec has read as text. They get one spelling, and the type that they would have in a typed format."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._normalise.classes import true_abstention
from rocframe._problem.keywords import Shared
from rocframe._problem.labels import NO_PREDICTION, label_texts
from rocframe._problem.respelling import label_spelling, matching, respelling
from rocframe._problem.spelling import is_absent, plain_form, tidied


def label_type(distinct: pl.Series, *, listed: bool) -> pl.DataType:
    """Choose the type of labels that were read as text.

    Classes that are `listed` are matched to their columns by spelling, so `01` and `0.50` then stay text.
    """
    present = tidied(distinct).drop_nulls()
    present = present.filter(~is_absent(present))
    if present.is_empty():
        return pl.String()
    if (plain := plain_form(present)) is not None:
        return plain.dtype
    return pl.String() if listed or present.cast(pl.Float64, strict=False).has_nulls() else pl.Float64()


def label_step(
    source: Source, labels: Mapping[str, pl.Series], classes: Sequence[str], shared: Shared, truth: str | None
) -> Step:
    """Make the step that gives the labels one spelling and type. Abstentions do not affect the type.

    `labels` has the distinct texts of the truth and of each prediction.
    """
    distinct = pl.concat(labels.values()).unique()
    is_abstention = reduce(or_, (matching(distinct, text) for text in shared.abstain), distinct.is_in([]))
    abstentions, answers = distinct.filter(is_abstention), distinct.filter(~is_abstention.fill_null(False))
    meant = label_spelling(answers, classes, shared.positives).shrink_dtype()
    respell, columns = respelling(answers, meant), []
    for name, column_labels in labels.items():
        text = source.column(name).cast(pl.String)
        column = respell(text)
        if found := sorted(set(column_labels) & set(abstentions)):
            if name == truth:
                raise true_abstention(name, found[0])
            spelt = label_texts(column, meant.dtype)
            column = pl.when(text.is_in(abstentions.implode())).then(pl.lit(NO_PREDICTION)).otherwise(spelt)
        columns.append(column.alias(name))
    return lambda rows: rows.with_columns(columns)
