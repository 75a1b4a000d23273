"""The metrics of a multilabel problem: those of each label, their averages, and those of whole rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Any

import polars as pl

from rocframe._curves.kinds import COUNTS
from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.by_label import ByLabel, with_rows_as_units
from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics import exact_match
from rocframe._metrics.averages import Average, mean_by, note_defined_count, with_nan_for_undefined
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._problem.problem import Problem, key_names
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats.inference import Inference, designs_of
from rocframe.errors import SpecError

value = pl.col("value")
_NO_METHOD = "no interval across labels by this method, or with `frequency`"
_ONLY_MACRO = "an average over labels has an interval only if it is macro or micro, and macro only without `folds`"
_SOME_LABELS = "some labels are undefined"


def check_across_labels(request: Request) -> None:
    across = [metric.text for metric in request.metrics if metric.entry.across_labels]
    if across and request.labelling.listed:
        raise SpecError(f"{across[0]} is of all labels, so it takes one `threshold` for each score", "threshold")
    if "micro" in request.averages and request.labelling.chooses:
        raise SpecError("a rule chooses a cut-off for each label, so there is no 'micro' average", "average")


def valid_across_labels(problem: Problem, inference: Inference[Any] | None) -> Problem | None:
    """Return the problem with each row's labels as a cluster, or None if the method is not valid for that design."""
    clustered = with_rows_as_units(problem)
    return clustered if inference and clustered and {*designs_of(clustered)} <= {*inference.method.designs} else None


@dataclass(frozen=True)
class LabelMetrics:
    """Builds the table of metrics of a multilabel problem from two-class problems."""

    labels: ByLabel
    request: Request
    inference: Inference[Any] | None
    run: Callable[..., pl.DataFrame]
    """Computes the metrics of a problem on some rows, for a `request` and an `inference`."""
    checked: Callable[[Problem], Sample]

    def table(self) -> pl.DataFrame:
        table = pl.concat(self._parts(), how="diagonal_relaxed")
        order = {metric.text: i for i, metric in enumerate(self.request.metrics)}
        averages = {name: i for i, name in enumerate(self.request.averages)}
        overall = pl.col("positive").is_null()
        # The labels' rows are in order already.
        places = [
            pl.col("average").cast(pl.String).replace_strict(averages, default=len(averages), return_dtype=pl.Int32),
            pl.col("metric").replace_strict(order, return_dtype=pl.Int32) * (not self.request.labelling.listed),
        ]
        return table.sort(overall, *(pl.when(overall).then(place) for place in places), maintain_order=True)

    def _parts(self) -> Iterator[pl.DataFrame]:
        labels, request = self.labels, self.request
        if per_label_metrics := self._metrics_across(None):
            label_values = self._label_values
            yield labels.named(label_values)
            for average in request.averages:
                yield (
                    self._pooled(per_label_metrics, "micro")
                    if average == "micro"
                    else self._averaged(per_label_metrics, label_values, average)
                )
        if row_metrics := self._metrics_across("rows"):
            problem, matched = exact_match.matches(labels, self._sample, request.labelling)
            plain = replace(request, labelling=Labelling(), baselines=(), metrics=row_metrics, averages=())
            yield self.run(problem, matched, request=plain, inference=self.inference)
            if request.baselines:
                baselines = replace(plain, baselines=request.baselines)
                yield exact_match.baseline_matches(labels, self._sample, baselines).collect()
        if pooled := self._metrics_across("pooled"):
            yield self._pooled(pooled, None)

    def _metrics_across(self, across: str | None) -> tuple[ChosenMetric, ...]:
        """Select the metrics by their `across_labels`. None selects those that are computed for each label."""
        return tuple(metric for metric in self.request.metrics if metric.entry.across_labels == across)

    @cached_property
    def _sample(self) -> Sample:
        return self.checked(self.labels.each_in_each_fold).scored()

    @cached_property
    def _label_values(self) -> pl.DataFrame:
        labels = self.labels
        return labels.in_turn(lambda rows: self._values(labels.each, rows, self._metrics_across(None), self.inference))

    def _values(
        self, problem: Problem, rows: Source, metrics: tuple[ChosenMetric, ...], inference: Inference[Any] | None
    ) -> pl.DataFrame:
        request = replace(self.request, metrics=metrics, averages=())
        if not request.with_input("label"):
            request = replace(request, labelling=Labelling())
        return self.run(problem, rows, request=request, inference=inference)

    def _note_no_interval(self, table: pl.DataFrame, why: str) -> pl.DataFrame:
        """Say why a value has no interval, if one was asked for."""
        lacks_interval = (
            value.is_not_null() & self.request.is_model & ~pl.col("metric").is_in(self.request.counts or [""])
        )
        return (
            table.with_columns(notes(pl.col("note"), pl.when(lacks_interval).then(pl.lit(why))))
            if self.inference
            else table
        )

    def _pooled(self, metrics: tuple[ChosenMetric, ...], average: str | None) -> pl.DataFrame:
        """Compute metrics with the rows of all labels pooled."""
        labels, baselines = self.labels, self.request.baselines
        problem = valid_across_labels(labels.pooled, self.inference)
        table = self._values(problem or labels.pooled, labels.rows, metrics, self.inference if problem else None)
        table = table if problem else self._note_no_interval(table, _NO_METHOD)
        if "zero_r" in baselines:
            # Zero-R predicts from each label's prior, which the pooled rows no longer show.
            priors, rows = exact_match.zero_r(labels, self._sample)
            request = replace(self.request, metrics=metrics, averages=(), baselines=(), labelling=Labelling())
            zero_r_values = self.run(priors, rows, request=request, inference=None)
            table = pl.concat([table.remove(predictor="zero_r"), zero_r_values], how="diagonal_relaxed")
        return self._with_row_counts(table.with_columns(positive=None, average=pl.lit(average, pl.String)))

    def _with_row_counts(self, table: pl.DataFrame) -> pl.DataFrame:
        """Set `n` to a number of rows, and not of their labels: the rows of the label that most rows have."""
        keys, label = self.labels.keys, f"k{len(self.labels.pooled.keys)}"
        sizes = (
            self._label_values
            if self._metrics_across(None)
            else self._sample.groups.group_by(*keys, label).agg(pl.sum("n")).collect()
        )
        counts = sizes.group_by(keys or pl.lit(0)).agg(pl.col("n").max())
        if not keys:
            return table.with_columns(n=counts["n"].sum())
        return table.drop("n", strict=False).join(counts, on=keys, nulls_equal=True, maintain_order="left")

    def _averaged(
        self, metrics: tuple[ChosenMetric, ...], label_values: pl.DataFrame, average: Average
    ) -> pl.DataFrame:
        """Average the labels' values within each fold, and then over folds. Only a macro average gets an interval."""
        labels, folded = self.labels, bool(self.labels.pooled.folds)
        if folded:
            label_values = labels.in_turn(lambda rows: self._values(labels.each_in_each_fold, rows, metrics, None))
        *keys, label = key_names(len(labels.each_in_each_fold.by))
        label_values = label_values.with_columns(support=1.0)
        complete = self.request.complete_means
        if average == "weighted" or complete:
            sizes = self._sample.totals(lambda rows: rows, ["group"], support=pl.col("y").cast(pl.Float64))
            supports = sizes.join(self._sample.groups, on="group").select(*keys, label, "support").collect()
            label_values = label_values.drop("support").join(
                supports, on=[*keys, label], nulls_equal=True, maintain_order="left"
            )
        label_values = with_nan_for_undefined(label_values, pl.col("support") == 0) if complete else label_values
        listed = self.request.labelling.listed
        names = ["predictor", *(["rule"] if listed else []), "metric"]
        table = label_values.group_by(*keys, *names, maintain_order=True).agg(
            *(_AT_CUT_OFFS if listed else ()),
            value=mean_by(average, self.request.counts),
            note=note_defined_count(pl.lit("labels")),
        )
        if folded:
            table = table.with_columns(value.fill_null(nan)) if complete else table
            table = table.group_by(*labels.keys, *names, maintain_order=True).agg(
                *(_AT_CUT_OFFS if listed else ()),
                value=(stable_sum(value) / value.count()).fill_nan(None),
                sd=value.implode().list.std(),
                parts=value.count().cast(pl.Float64),
                note=notes(
                    note_defined_count(pl.lit("folds")), pl.when(pl.col("note").count() > 0).then(pl.lit(_SOME_LABELS))
                ),
            )
        table = self._with_row_counts(table.with_columns(positive=None, average=pl.lit(average)))
        problem = valid_across_labels(labels.averaged, self.inference)
        if problem is None or folded or average != "macro":
            return self._note_no_interval(table, _NO_METHOD if problem is None else _ONLY_MACRO)
        means = self._values(problem, labels.rows, metrics, self.inference)
        interval_columns = [name for name in (*INTERVAL_COLUMNS, "note") if name in means.columns]
        intervals = means.select(*keys, *names, *interval_columns)
        return table.drop("note").join(
            intervals, on=[*keys, *names], how="left", nulls_equal=True, maintain_order="left"
        )


def _shared_value(name: str) -> Any:
    """Aggregate a column to its value if all rows agree, and otherwise to null."""
    return pl.when(pl.col(name).n_unique() == 1).then(pl.first(name))


_AT_CUT_OFFS = (
    _shared_value("threshold"),
    _shared_value("cut_off").otherwise(pl.lit("each label's own")),
    *(pl.when(pl.col(name).count() > 0).then(stable_sum(pl.col(name))) for name in COUNTS),
)
