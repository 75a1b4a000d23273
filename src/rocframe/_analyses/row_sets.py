"""The metrics of one table may use different rows: all rows, those with a true label, or those with an answer."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from rocframe._engine.naming import is_among, notes
from rocframe._engine.sample import Sample
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request, values
from rocframe._metrics.unlabelled import rows_for
from rocframe._problem.labels import NO_GUESS

metric_name = pl.col("metric")


def compute_by_row_set(
    sample: Sample, request: Request, compute: Callable[[Sample, Request], pl.LazyFrame]
) -> pl.LazyFrame:
    """Call `compute` on each set of rows that some metric uses. Baselines always use the labelled rows."""
    metrics_by_rows: dict[Sample, list[ChosenMetric]] = {}
    for metric in request.metrics:
        metrics_by_rows.setdefault(rows_for(sample, metric), []).append(metric)
    sample_metrics = metrics_by_rows.pop(sample, [])
    if not metrics_by_rows:
        return compute(sample, request)
    parts = []
    if sample_metrics or request.baselines:
        table = compute(sample, request if request.baselines else replace(request, metrics=tuple(sample_metrics)))
        parts.append(table.filter(metric_name.is_in([metric.text for metric in sample_metrics]) | ~request.is_model))
    for rows, metrics in metrics_by_rows.items():
        # Any cut-off was chosen on the labelled rows, so for these rows it counts as given.
        given = replace(request.labelling, held_out=True)
        untuned = tuple(replace(metric, tuned=False) for metric in metrics)
        table = compute(rows, replace(request, metrics=untuned, labelling=given, baselines=()))
        parts.append(_without_weighted(table) if rows.problem.unlabelled else table)
    return pl.concat(parts, how="diagonal_relaxed")


def _without_weighted(table: pl.LazyFrame) -> pl.LazyFrame:
    """Set the weighted averages to null, with a note, since unlabelled rows have no class sizes."""
    is_weighted = pl.col("average").eq_missing("weighted")
    why = pl.when(is_weighted).then(pl.lit("rows without a label have no class to be weighted by"))
    blanked = pl.when(~is_weighted).then(pl.col("^(value|sd|lower|upper|interval|se|df)$")).name.keep()
    return table.with_columns(blanked, notes(pl.col("note"), why))


def correct_row_counts(table: pl.LazyFrame, sample: Sample, request: Request) -> pl.LazyFrame:
    """Correct `n` and `dropped` for the values that use more or fewer rows than the sample has."""
    problem = sample.problem
    all_row_metrics = [metric.text for metric in request.metrics if metric.entry.uses_unlabelled_rows or problem.proxy]
    if all_row_metrics and sample.with_unlabelled() is not sample:
        counts = sample.with_unlabelled().groups.group_by("parent").agg(pl.col("n", "dropped").sum())
        uses_all_rows = pl.when(metric_name.is_in(all_row_metrics), request.is_model | bool(problem.proxy))
        table = table.join(counts, on="parent", maintain_order="left", suffix=" of all").with_columns(
            uses_all_rows.then(f"{name} of all").otherwise(name).alias(name) for name in ("n", "dropped")
        )
    excluding = [metric for metric in request.with_input("label") if not metric.entry.counts_abstentions]
    for with_unlabelled in (False, True) if problem.excludes_abstentions else ():
        if texts := [metric.text for metric in excluding if (metric.text in all_row_metrics) == with_unlabelled]:
            table = _less_abstentions(table, sample.with_unlabelled() if with_unlabelled else sample, "n", texts)
    if problem.excludes_abstentions and problem.proxy:
        table = _less_abstentions(table, sample, "labelled", [metric.text for metric in excluding])
    return table


def _less_abstentions(table: pl.LazyFrame, sample: Sample, count: str, metrics: list[str]) -> pl.LazyFrame:
    """Take the sample's rows without an answer off the column `count`, for the values of these metrics."""
    table = table.join(count_abstentions(sample), on=["parent", "predictor"], how="left", maintain_order="left")
    is_excluding = is_among(metric_name, metrics)
    return table.with_columns(pl.col(count) - pl.when(is_excluding).then("abstained").fill_null(0.0)).drop("abstained")


def count_abstentions(sample: Sample) -> pl.LazyFrame:
    """Count the rows without an answer, by `parent` and `predictor`."""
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
    """Join a count of the labelled rows. The count is null for a metric that uses unlabelled rows too."""
    needs_labels = is_among(
        metric_name, [metric.text for metric in request.metrics if not metric.entry.uses_unlabelled_rows]
    )
    joined = table.join(counts, on="parent", how="left", maintain_order="left")
    return joined.with_columns(pl.when(needs_labels).then(pl.col(name).fill_null(0.0)).alias(name))
