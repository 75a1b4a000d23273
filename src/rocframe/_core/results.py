"""Result tables: their schemas, their leading columns, and their delivery with the data checks."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from rocframe._core.audit import Audit
from rocframe._core.contrasts import contrasts
from rocframe._core.problem import Problem
from rocframe._core.sample import Sample, key_names
from rocframe._core.source import Source
from rocframe.errors import DataError, SpecError

TEXT_COLUMNS = frozenset(
    ["predictor", "reference", "positive", "negative", "average", "metric", "method", "rule", "note"]
)


def contrast_columns(problem: Problem) -> list[str]:
    return ["predictor", "positive", *(["negative"] if problem.multiclass == "ovo" else [])]


def result_schema(problem: Problem, columns: Sequence[str], text: Sequence[str] = ()) -> pl.Schema:
    for column in problem.by:
        if column.name in columns:
            raise DataError(f"the `by` column {column.name!r} is named like a result column; rename it", "by")
    own = {name: pl.String if name in TEXT_COLUMNS or name in text else pl.Float64 for name in columns}
    return pl.Schema({column.name: column.dtype for column in problem.by} | own)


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
    """The value at each row's position."""
    if len(set(values)) == 1:
        return pl.lit(values[0], dtype)
    return pl.lit(pl.Series(values, dtype=dtype)).gather(position)


def with_keys(table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Add the keys, `n` and `dropped` of each row's `parent`."""
    parents = sample.groups
    keys = key_names(len(sample.problem.by))
    if sample.problem.folds:
        parents = parents.group_by("parent").agg(pl.col(keys).first(), pl.col("n", "dropped").sum())
    return table.join(parents.select("parent", *keys, "n", "dropped"), on="parent", maintain_order="left")


def name_cells(table: pl.LazyFrame, sample: Sample, counts: bool = False) -> pl.LazyFrame:
    """Add the keys and the contrast that each `cell` stands for, and with `counts` its group's rows."""
    chosen = contrasts(sample.problem)
    position = pl.col("cell") % len(chosen)
    names = {
        name: pick([getattr(contrast, name) for contrast in chosen], position)
        for name in contrast_columns(sample.problem)
    }
    named = table.with_columns(parent=(pl.col("cell") // len(chosen)).cast(pl.UInt32), **names)
    return with_keys(named, sample) if counts or sample.problem.by else named


def deliver(
    source: Source,
    audit: Audit,
    schema: pl.Schema,
    compute: Callable[[Sample], pl.LazyFrame],
    *,
    collects: str | None = None,
    names_classes: bool = False,
) -> Any:
    """Check the data and compute a result: at once from an eager source, else when the user collects.

    `collects` names a computation that cannot be written as one plan, and is deferred as a whole.
    So is one that `names_classes`, if only the data can tell what they are.
    """
    problem = audit.problem
    keys = {f"k{i}": column.name for i, column in enumerate(problem.by) if column.name in schema}
    own = [pl.col(name).cast(dtype) for name, dtype in schema.items() if name not in keys.values()]

    def plan(sample: Sample) -> pl.LazyFrame:
        return compute(sample).select(*(pl.col(key).alias(name) for key, name in keys.items()), *own)

    def findings(source: Source) -> pl.LazyFrame:
        return Sample(source, problem).input.map(audit.findings)

    def run(source: Source) -> pl.DataFrame:
        settled = source.remember(audit, lambda: audit.verdict(source.collect(findings(source))[0]))
        return source.collect(plan(Sample(source, settled)))[0]

    def gate(found: pl.DataFrame) -> pl.DataFrame:
        audit.verdict(found)
        return pl.DataFrame(schema=schema)

    if collects and source.split:
        raise SpecError(f"{collects} needs all rows in memory, so it cannot run on partitions")
    if source.eager:
        return run(source)
    if collects or (names_classes and not problem.classes):
        return pl.defer(lambda: run(Source(source.frame, eager=True)), schema=schema)
    # The check adds no rows, but comes first, and no filter or slice is pushed past it.
    checked = findings(source).map_batches(gate, schema=schema, predicate_pushdown=False, slice_pushdown=False)
    # A filter drops its empty batch, beside which Polars would write out the result's constant columns row by row.
    # No later filter can contradict this one, and so let the optimizer prune the check.
    return pl.concat([checked.filter(pl.last().hash() != 0), plan(Sample(source, problem))])
