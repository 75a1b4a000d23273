"""The metrics of one table may be of different rows: all rows, those with a true label, or those with an answer."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request, values
from rocframe._metrics.unlabelled import rows_for
from rocframe._problem.labels import NO_GUESS

metric = pl.col("metric")


def each_on_its_rows(
    sample: Sample, request: Request, compute: Callable[[Sample, Request], pl.LazyFrame]
) -> pl.LazyFrame:
    """The values that `compute` gives for each set of rows. A baseline is always of the labelled rows."""
    sets: dict[Sample, list[ChosenMetric]] = {}
    for one in request.metrics:
        sets.setdefault(rows_for(sample, one), []).append(one)
    own = sets.pop(sample, [])
    if not sets:
        return compute(sample, request)
    parts = []
    if own or request.baselines:
        table = compute(sample, request if request.baselines else replace(request, metrics=tuple(own)))
        parts.append(table.filter(metric.is_in([one.text for one in own]) | ~request.is_model))
    for rows, metrics in sets.items():
        # The labelled rows have chosen any cut-off, so to these it is given.
        given = replace(request.labelling, held_out=True)
        untuned = tuple(replace(one, tuned=False) for one in metrics)
        table = compute(rows, replace(request, metrics=untuned, labelling=given, baselines=()))
        parts.append(_without_weighted(table) if rows.problem.unlabelled else table)
    return pl.concat(parts, how="diagonal_relaxed")


def _without_weighted(table: pl.LazyFrame) -> pl.LazyFrame:
    is_weighted = pl.col("average").eq_missing("weighted")
    why = pl.when(is_weighted).then(pl.lit("rows without a label have no class to be weighted by"))
    blanked = pl.when(~is_weighted).then(pl.col("^(value|sd|lower|upper|interval|se|df)$")).name.keep()
    return table.with_columns(blanked, notes(pl.col("note"), why))


def with_own_counts(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Put right the `n` and `dropped` of those values that are not of the sample's own rows."""
    problem = sample.problem
    of_all = [one.text for one in request.metrics if one.entry.of_all_rows or problem.proxy]
    if of_all and sample.with_unlabelled() is not sample:
        counts = sample.with_unlabelled().groups.group_by("parent").agg(pl.col("n", "dropped").sum())
        is_of_all = pl.when(metric.is_in(of_all), request.is_model | bool(problem.proxy))
        table = table.join(counts, on="parent", maintain_order="left", suffix=" of all").with_columns(
            is_of_all.then(f"{name} of all").otherwise(name).alias(name) for name in ("n", "dropped")
        )
    excluding = [one for one in request.with_input("label") if not one.entry.counts_abstentions]
    for every in (False, True) if problem.excludes_abstentions else ():
        if texts := [one.text for one in excluding if (one.text in of_all) == every]:
            abstained = _abstained(sample.with_unlabelled() if every else sample)
            table = table.join(abstained, on=["parent", "predictor"], how="left", maintain_order="left")
            left_out = pl.when(metric.is_in(texts)).then("abstained").fill_null(0.0)
            table = table.with_columns(pl.col("n") - left_out).drop("abstained")
    return table


def _abstained(sample: Sample) -> pl.LazyFrame:
    """By `parent` and `predictor`, in how many rows."""
    times = pl.col("f") if sample.problem.frequency else pl.lit(1.0)
    predicted = hard_labels(sample.problem, Labelling())
    sums = {f"q{i}": ((labels.guess == NO_GUESS) * times).sum() for i, labels in enumerate(predicted)}
    counts = sample.every_row().map_rows(lambda rows: rows.group_by("group").agg(**sums))
    counts = counts.join(sample.groups.select("group", "parent"), on="group").group_by("parent").sum()
    return pl.concat(
        counts.select("parent", predictor=pl.lit(labels.predictor), abstained=name)
        for name, labels in zip(sums, predicted, strict=True)
    )


def with_answer_rates(table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    rate = choose_metric("answer_rate")
    rates = values(rows_for(sample, rate), Request((rate,), Labelling()))
    rates = rates.select("parent", "predictor", answer_rate="value")
    return table.join(rates, on=["parent", "predictor"], how="left", maintain_order="left")


def with_events(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Add `events`, the number of rows of the positive class. Like `n`, it counts rows and not their weights."""
    times = pl.col("f") if sample.problem.frequency else pl.lit(1.0)
    counts = sample.every_row().map_rows(lambda rows: rows.group_by("group").agg(events=(pl.col("y") * times).sum()))
    counts = counts.join(sample.groups.select("group", "parent"), on="group").group_by("parent").agg(pl.sum("events"))
    return _beside_labelled(table, counts, "events", request)


def with_cluster_counts(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Add `clusters`, the number of distinct clusters among the rows that `n` counts."""
    rows = (sample.with_unlabelled() if sample.problem.proxy else sample).every_row()
    seen = rows.map_rows(lambda rows: rows.select("group", "cluster").unique())
    seen = seen.join(sample.groups.select("group", "parent"), on="group")
    counts = seen.group_by("parent").agg(clusters=pl.col("cluster").n_unique().cast(pl.Float64))
    return _beside_labelled(table, counts, "clusters", request)


def _beside_labelled(table: pl.LazyFrame, counts: pl.LazyFrame, name: str, request: Request) -> pl.LazyFrame:
    """Join a count of the labelled rows. It is null for a metric that is of other rows too."""
    needs_labels = metric.is_in(
        pl.Series([m.text for m in request.metrics if not m.entry.of_all_rows], dtype=pl.String).implode()
    )
    joined = table.join(counts, on="parent", how="left", maintain_order="left")
    return joined.with_columns(pl.when(needs_labels).then(pl.col(name).fill_null(0.0)).alias(name))
