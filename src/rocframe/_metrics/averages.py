"""Averages of values: over classes, and then over folds."""

from collections.abc import Sequence
from math import nan
from typing import Literal, TypeVar

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import count_text, notes, pick
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import IDENTITY, NO_TEXT
from rocframe._problem.result import lacks_a_class

Average = Literal["macro", "weighted", "micro"]
Table = TypeVar("Table", pl.DataFrame, pl.LazyFrame)

UNLIKE = "the averages would be over different classes"

value, note = pl.col("value"), pl.col("note")
defined = value.is_not_null()


def note_defined_count(noun: pl.Expr) -> pl.Expr:
    """Aggregate to a note such as "2 of 3 classes" if some values are undefined, and otherwise to null."""
    return pl.when(value.count() < pl.len()).then(pl.format("{} of {} {}", value.count(), pl.len(), noun))


def mean_by(average: Average, counts: Sequence[str]) -> pl.Expr:
    """Aggregate the defined values to their macro or weighted mean. Metrics named in `counts` are summed instead."""
    support = pl.col("support").filter(defined)
    means = {
        "macro": stable_sum(value) / value.count(),
        "weighted": stable_sum(value.drop_nulls() * support) / stable_sum(support),
    }
    mean = means[average].fill_nan(None)
    return pl.when(pl.first("metric").is_in(counts)).then(stable_sum(value)).otherwise(mean) if counts else mean


def with_nan_for_undefined(table: Table, is_empty_class: pl.Expr) -> Table:
    """Turn undefined values into NaN, so that no mean leaves them out: a mean that holds a NaN is undefined.

    A class without true rows keeps its null, since it has nothing on which a model could have been judged.
    """
    return table.with_columns(value=pl.when(is_empty_class).then(value).otherwise(value.fill_null(nan)))


def as_complete_terms(table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Turn a sample's undefined values into NaN, except those of a class that has no true rows in its group."""
    if not (classes := sample.problem.task.classes):
        return with_nan_for_undefined(table, pl.lit(False))
    sizes = sample.every_row().totals(lambda rows: rows, ["group", "code"]).filter(pl.col("weight") > 0)
    present = sizes.select("group", label=pick(classes, pl.col("code")), has_rows=True)
    for side in ("positive", "negative"):
        table = table.join(present.rename({"label": side, "has_rows": f"has_{side}"}), ["group", side], "left")
    is_empty_class = pl.any_horizontal(
        pl.col(side).is_not_null() & pl.col(f"has_{side}").is_null() for side in ("positive", "negative")
    )
    return with_nan_for_undefined(table, is_empty_class).drop("has_positive", "has_negative")


def over_classes(table: pl.LazyFrame, averages: Sequence[Average], counts: Sequence[str]) -> list[pl.LazyFrame]:
    """Compute the macro and weighted averages of the classes' values, with a table for each average."""
    classes = table.filter(pl.col("positive").is_not_null()).group_by("group", "predictor", "metric")
    noun = pl.when(pl.col("negative").count() > 0).then(pl.lit("pairs")).otherwise(pl.lit("classes"))
    return [
        classes.agg(value=mean_by(average, counts), note=note_defined_count(noun)).select(
            "group",
            "predictor",
            positive=NO_TEXT,
            negative=NO_TEXT,
            average=pl.lit(average),
            support=pl.lit(0.0),
            metric="metric",
            value=value,
            note=pl.when(defined).then(note).otherwise(note.fill_null("no rows in these classes")),
        )
        for average in averages
        if average != "micro"
    ]


def over_parts(table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Compute the mean and standard deviation by `parent`, over the folds or labels (`parts`) that have a value."""
    noun = "fold" if sample.problem.folds else "label"
    remarks = note.filter(defined).drop_nulls()
    remark = pl.format("{} in {}", remarks.unique().sort().str.join(" or "), count_text(remarks.len(), noun))
    values = value.drop_nulls().sort()
    return (
        table.join(sample.groups.select("group", "parent"), on="group")
        .group_by("parent", *IDENTITY)
        .agg(
            value=(stable_sum(values) / values.len()).fill_nan(None),
            sd=values.implode().list.std(),
            parts=value.count().cast(pl.Float64),
            defined=note_defined_count(pl.lit(f"{noun}s")),
            remark=pl.when(value.count() == 0).then(note.min()).when(remarks.len() > 0).then(remark),
            lone=pl.when(value.count() == 1, noun == "fold").then(pl.lit("one fold has no sd")),
        )
        .select("parent", *IDENTITY, value, "sd", "parts", notes(pl.col("defined"), pl.col("remark"), pl.col("lone")))
    )


def undefine_unlike_averages(values: pl.DataFrame, within: Sequence[str], across: str) -> pl.DataFrame:
    """Set averages to null if they are to be compared `across` a column but are over different classes or pairs.

    A class that only one side has would otherwise pass for a difference.
    """
    unlike = lacks_a_class([*within, "predictor", "metric"], [across], values.columns)
    return values.with_columns(
        value=pl.when(~unlike).then("value"),
        note=pl.when(unlike).then(pl.lit(UNLIKE)).otherwise("note"),
    )
