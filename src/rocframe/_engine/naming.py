"""The words in a result's rows: its groups' keys, its contrasts' names, and its notes."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._problem.problem import Problem, key_names


def contrast_columns(problem: Problem) -> list[str]:
    return ["predictor", "positive", "negative"] if problem.task.pairwise else ["predictor", "positive"]


def notes(*parts: pl.Expr) -> pl.Expr:
    joined = pl.concat_str(parts, separator="; ", ignore_nulls=True)
    return pl.when(joined != "").then(joined).alias("note")


def count_text(count: pl.Expr, noun: str) -> pl.Expr:
    plural = pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
    return pl.format(f"{{}} {noun}{{}}", count.cast(pl.Int64), plural)


def dropped_note() -> pl.Expr:
    dropped = pl.col("dropped")
    return pl.when(dropped > 0).then(pl.format("{} with a missing value dropped", count_text(dropped, "row")))


def pick(values: Sequence[str | None], position: pl.Expr, dtype: Any = pl.String) -> pl.Expr:
    """Look up the entry of `values` at each row's `position`."""
    if len(set(values)) == 1:
        return pl.lit(values[0], dtype)
    return pl.lit(pl.Series(values, dtype=dtype)).gather(position)


def is_among(text: pl.Expr, texts: Sequence[str]) -> pl.Expr:
    """Test whether a text is one of `texts`, of which there may be none."""
    return text.is_in(pl.lit(list(texts), pl.List(pl.String)))


def fold_name(problem: Problem) -> pl.Expr:
    """Name the fold of each of a sample's groups, as in "seed 2, fold 7"."""
    texts = [pl.col(key).cast(pl.String).fill_null("(none)") for key in problem.part_keys]
    return pl.concat_str(
        [pl.lit(f"{column.name} ") + text for column, text in zip(problem.parts, texts, strict=True)], separator=", "
    )


def with_keys(table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Add the keys, `n` and `dropped` of each row's `parent`."""
    if sample.plain_size is not None:
        return table.with_columns(n=float(sample.plain_size), dropped=0.0)
    parents = sample.groups
    keys = key_names(len(sample.problem.by))
    if sample.problem.parts:
        parents = parents.group_by("parent").agg(pl.col(keys).first(), pl.col("n", "dropped").sum())
    return table.join(parents.select("parent", *keys, "n", "dropped"), on="parent", maintain_order="left")


def cell_names(problem: Problem) -> dict[str, pl.Expr]:
    """Return the expressions for the contrast and the `group` that each `cell` stands for."""
    contrasts, cell = problem.contrasts, pl.col("cell")
    position = cell % len(contrasts)
    return {
        "predictor": pick([contrast.predictor for contrast in contrasts], position),
        "positive": pick([contrast.positive for contrast in contrasts], position),
        "negative": pick([contrast.negative for contrast in contrasts], position),
        "group": (cell // len(contrasts)).cast(pl.UInt32),
    }


def model_names(problem: Problem) -> dict[str, pl.Expr]:
    """Return the expressions for a cell's `predictor` and `group`, where each multiclass model has one cell."""
    count, cell = problem.cells(micro=True), pl.col("cell")
    return {"predictor": pick(problem.predictors[:count], cell % count), "group": (cell // count).cast(pl.UInt32)}


def name_cells(table: pl.LazyFrame, sample: Sample, counts: bool = False) -> pl.LazyFrame:
    """Add the group keys and the contrast of each `cell`. With `counts`, always add the group's row counts."""
    named = table.with_columns(**cell_names(sample.problem)).rename({"group": "parent"})
    return with_keys(named, sample) if counts or sample.problem.by else named
