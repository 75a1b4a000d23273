"""A table of metrics, combined over its parts."""

from collections.abc import Sequence

import polars as pl

from rocframe._engine.naming import notes, with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.metric import IDENTITY, NAME
from rocframe._metrics.table import Request
from rocframe._metrics.unlabelled import rows_for
from rocframe._problem.keywords import LEVEL
from rocframe._problem.problem import Problem, key_names
from rocframe._stats.combining.rules import Combining
from rocframe._stats.combining.values import Combiner, outer_keys, part_keys, part_weights, why_no_interval


def with_covariances(values: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Add the `covariance` between parts that share their cases, such as readers, to a table of values."""
    from rocframe._stats.combining.shared_cases import covariances

    keys = [*outer_keys(sample.problem), *part_keys(sample.problem)[1:]]
    table = values.collect()
    keyed = with_keys(table.lazy(), sample).collect().with_row_index("target")
    parts = [keyed.clear().with_columns(covariance=pl.lit(None, pl.Float64))]
    for metric in request.metrics:
        metric_rows = keyed.filter(metric=metric.text)
        targets = metric_rows.filter(pl.col("value").is_not_null(), request.is_model, metric.entry.is_estimate)
        parts.append(
            covariances(
                sample, request, metric, metric_rows, [*keys, *IDENTITY], targets.select("target", *NAME, sign=1)
            )
        )
    return pl.concat(parts).select(*table.columns, "covariance").lazy()


def without_incomplete_models(table: pl.LazyFrame, problem: Problem, between: str) -> pl.LazyFrame:
    """Set a model's values to null if it lacks a part that another model has.

    This is for paired models in long form, where the remaining parts might flatter the model.
    """
    (model,) = (
        key for key, column in zip(key_names(len(problem.by)), problem.by, strict=True) if column.name == between
    )
    others = [pl.lit(0), *(pl.col(key) for key in outer_keys(problem) if key != model)]
    part = pl.struct(part_keys(problem))
    lacks = part.n_unique().over(*others, model) < part.n_unique().over(others)
    why = pl.lit("the model has no rows in a part that another has")
    return table.with_columns(value=pl.when(~lacks).then("value"), note=pl.when(lacks).then(why).otherwise("note"))


def combined_metrics(
    table: pl.LazyFrame, sample: Sample, request: Request, steps: Sequence[Combining], level: float | None
) -> pl.LazyFrame:
    """Combine a table of metrics over its parts, by each of the `steps` in turn.

    The table has its keys, and is in the order of results. A `level` of None means that no interval was asked for.
    """
    rows = sample.source.collect(table.with_row_index("order"))[0]
    if "answer_rate" in rows.columns:
        asked = part_weights(rows_for(sample, choose_metric("answer_rate"))).rename({"weight": "asked"})
        rows = rows.join(asked.collect(), on="parent", how="left", maintain_order="left")
    names = [*IDENTITY, *(["rule"] if request.labelling.listed else [])]
    tail, parts = (1 - (level or LEVEL)) / 2, []
    for metric in request.metrics:
        combiner = Combiner(sample.problem, steps, names, tail, metric.bounds, is_count=metric.entry.is_count)
        metric_rows = rows.filter(metric=metric.text).with_columns(weight="n")
        if sample.problem.weight and any(step.rule.needs == "weight" for step in steps):
            weights = part_weights(rows_for(sample, metric)).collect()
            metric_rows = metric_rows.drop("weight").join(weights, on="parent", how="left", maintain_order="left")
        parts.append(combiner.combined(metric_rows.filter(request.is_model)))
        if request.baselines:
            parts.append(combiner.combined(metric_rows.remove(request.is_model), as_means=True))
    known = pl.col("lower").is_not_null()
    lacking = pl.col("value").is_not_null() & request.is_model & ~pl.col("metric").is_in(request.counts) & ~known
    return (
        pl.concat(parts, how="diagonal_relaxed")
        .sort("order")
        .with_columns(
            notes(pl.col("note"), pl.when(lacking, level is not None).then(why_no_interval())),
            interval=pl.when(known).then(pl.lit(steps[-1].rule.name)),
        )
        .lazy()
    )
