"""The table that `slices` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from rocframe._engine.accelerator.chunks import Array, each
from rocframe._engine.keys import score_key
from rocframe._engine.naming import dropped_note, notes, with_keys
from rocframe._engine.progress import track
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.confusion import cut_off_rows
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._metrics.unlabelled import rows_for
from rocframe._problem.kinds import Binary
from rocframe._problem.problem import Problem
from rocframe._problem.result import merit
from rocframe._stats.adjust import Adjustment, with_adjusted
from rocframe._stats.inference import Inference
from rocframe._stats.influence.t_interval import FLAT, TOO_FEW
from rocframe._stats.sides import compared_predictors
from rocframe._stats.slices import auc, merged_rows, summed_means
from rocframe._stats.slices.cuts import MAX_SLICES, Cut, combined, combined_count, cut_column, too_many
from rocframe._stats.slices.sides import SIDES, measure_copies, prepare_copies

FEWEST_ROWS, FEWEST_OF_A_CLASS = 30, 10
"""A slice is tested only if it and its rest each have `FEWEST_ROWS` rows. For a metric that ranks two classes, each
also needs `FEWEST_OF_A_CLASS` rows of both classes."""
_LISTED = pl.Schema(
    {"slice": pl.Int64(), "parent": pl.UInt32(), "name": pl.String(), "rows": pl.Float64(), "tested": pl.Boolean()}
)
value, rest = pl.col("value"), pl.col("rest")


@dataclass(frozen=True)
class _Slices:
    """The slices of one cut of one group. Their numbers start from `first`."""

    group: int
    rows: Source
    cut: Cut
    first: int
    sizes: Array
    tested: Array

    @property
    def is_large(self) -> Array:
        larger: Array = 2 * self.sizes > self.sizes.sum()
        return larger

    def testing_only(self, wanted: Array) -> "_Slices":
        return replace(self, tested=self.tested & wanted)

    def listed(self) -> pl.DataFrame:
        numbers = self.first + np.arange(len(self.sizes))
        columns = [numbers, np.full(len(numbers), self.group), self.cut.names, self.sizes, self.tested]
        return pl.DataFrame(dict(zip(_LISTED, columns, strict=True)), _LISTED).filter(pl.col("rows") > 0)


def slice_table(
    sample: Sample, request: Request, inference: Inference[Any], depth: int, adjustment: Adjustment
) -> pl.LazyFrame:
    """Cut each group into slices, test each slice against the rest of its group, and sort them by p-value."""
    request = replace(request, labelling=request.labelling.settled(sample, printed=True))
    sample = rows_for(sample, request.metrics[0])
    (metric,), problem = request.metrics, sample.problem
    slices: list[_Slices] = []
    for group, (rows, cuts) in _cut_groups(sample, depth).items():
        for cut in combined(cuts, depth):
            first = slices[-1].first + len(slices[-1].sizes) if slices else 0
            slices.append(_Slices(group, rows, cut, first, *_count_rows(rows, cut, problem, metric)))
    listed = pl.concat([pl.DataFrame(schema=_LISTED), *(part.listed() for part in slices)])
    found, remaining = [pl.DataFrame(schema=SIDES)], [part for part in slices if part.tested.any()]
    if summed_means.applies(metric, problem):
        found += _measure_from_sums(remaining, sample, metric, inference)
    else:
        if auc.applies(metric, problem):
            # The rest of a large slice is small, and its degrees of freedom then matter.
            found += _measure_by_one_sort([part.testing_only(~part.is_large) for part in remaining], problem, inference)
            remaining = [part.testing_only(part.is_large) for part in remaining]
        found += _measure_by_copies(remaining, sample, request, inference, listed.select(k0="slice", origin="parent"))
    table = _every_slice(listed, pl.concat(found), sample, request)
    return _in_order(with_adjusted(_with_test(table, metric), adjustment, ["parent"]), problem, metric).lazy()


def _cut_groups(sample: Sample, depth: int) -> dict[int, tuple[Source, list[Cut]]]:
    """Return each group's usable rows, with one cut for each column of `over`."""
    problem, groups = sample.problem, sample.groups.collect()
    if groups.height > MAX_SLICES:
        raise too_many(f"there are {groups.height:,} groups")
    # Each copy of the rows estimates the task's weights anew, and needs every row for that.
    prepare = (sample.every_row() if problem.estimated else sample).preparation()
    usable, filled = sample.input.then_keep(prepare), groups.filter(pl.col("n") > 0)["group"]
    place = pl.col("group").replace_strict(filled, range(len(filled)), return_dtype=pl.UInt32)
    found, count = {}, 0
    for group, rows in zip(filled, usable.apart(place, len(filled)) if problem.by else [usable], strict=False):
        cuts = [
            cut_column(rows, f"over{i}", column.name, bool(problem.frequency)) for i, column in enumerate(problem.over)
        ]
        if (count := count + combined_count(cuts, depth)) > MAX_SLICES:
            raise too_many(f"the columns' values make {count:,} slices or more")
        found[group] = _coded(rows, cuts)
    return found


def _coded(rows: Source, cuts: list[Cut]) -> tuple[Source, list[Cut]]:
    """Put each row's codes in place of its values, so that rows in memory are cut only once."""
    codes = {f"over{i}": cut.code for i, cut in enumerate(cuts)}
    coded = [Cut(pl.col(name), cut.names) for name, cut in zip(codes, cuts, strict=True)]
    return rows.then_keep(lambda part: part.with_columns(**codes)), coded


def _count_rows(rows: Source, cut: Cut, problem: Problem, metric: ChosenMetric) -> tuple[Array, Array]:
    """Return the number of rows in each slice, and whether the slice and its rest have enough to be tested."""
    ranks = metric.entry.input == "score" and isinstance(problem.task, Binary)
    # A metric such as balanced accuracy averages over the classes that it sees, so both sides must have every class.
    needs_every_class = metric.entry.within_classes and not metric.entry.per_class
    keys = {"part": cut.code} | ({"class": pl.col("y" if ranks else "code")} if ranks or needs_every_class else {})
    times = (pl.sum("f") if problem.frequency else pl.len()).cast(pl.Float64)
    counts = rows.collect(rows.map(lambda part: part.with_columns(**keys).group_by(*keys).agg(rows=times)))[0]
    classes = counts["class"].rank("dense").to_numpy() - 1 if "class" in keys else np.zeros(counts.height, int)
    by_class = np.zeros((len(cut.names), 2 if ranks else classes.max() + 1))
    np.add.at(by_class, (counts["part"].to_numpy(), classes), counts["rows"].to_numpy())
    sizes, fewest = by_class.sum(axis=1), FEWEST_OF_A_CLASS if ranks else 1
    has_classes = np.minimum(by_class, by_class.sum(axis=0) - by_class).min(axis=1) >= fewest
    return sizes, has_classes & (np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_ROWS)


def _measure_from_sums(
    slices: list[_Slices], sample: Sample, metric: ChosenMetric, inference: Inference[Any]
) -> list[pl.DataFrame]:
    """Measure the slices of a function of means, from sums by slice."""
    measured = [
        table.filter(pl.lit(pl.Series(part.tested)).gather("part")).with_columns(
            slice=pl.col("part").cast(pl.Int64) + part.first
        )
        for part in track(slices, "Slicing", len(slices))
        for table in summed_means.moments(sample, part.rows, part.cut, metric)
    ]
    return [summed_means.finish_sides(pl.concat(measured), metric, sample.problem, inference)] if measured else []


def _measure_by_one_sort(slices: list[_Slices], problem: Problem, inference: Inference[Any]) -> list[pl.DataFrame]:
    """Measure the slices of a plain AUC, with one sort for each group and score."""

    def measure_cut(ranked: auc.InOrder, part: tuple[Array, _Slices]) -> list[dict[str, float]]:
        return ranked.moments(part[0], np.flatnonzero(part[1].tested))

    measured = []
    for rows, group_parts in groupby((part for part in slices if part.tested.any()), lambda part: part.rows):
        frame, parts = rows.frame.collect(), list(group_parts)
        coded = [(frame.select(part.cut.code).to_series().to_numpy(), part) for part in parts]
        numbers = np.concatenate([part.first + np.flatnonzero(part.tested) for part in parts])
        for (name, column), lower in zip(problem.with_role("score").items(), problem.lower, strict=True):
            keys = frame.select(score_key(pl.col(name), column.dtype, lower)).to_series()
            found = each(partial(measure_cut, auc.InOrder(keys.to_numpy(), frame["y"].to_numpy())), coded)
            table = pl.DataFrame([moments for cut_moments in found for moments in cut_moments])
            names = {"predictor": pl.lit(column.name), "positive": pl.lit(problem.task.positive)}
            measured.append(table.with_columns(slice=numbers, **names))
    return [auc.finish_sides(pl.concat(measured), inference).select(SIDES.names()).cast(SIDES)] if measured else []


def _measure_by_copies(
    slices: list[_Slices], sample: Sample, request: Request, inference: Inference[Any], origins: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Measure the slices of any smooth metric, with a copy of the rows for each slice."""
    step, problem, request = prepare_copies(sample.problem, request)
    merges = merged_rows.applies(request.metrics[0], problem)

    def copies() -> Iterator[pl.DataFrame]:
        tested = [part for part in slices if part.tested.any()]
        for part in track(tested, "Slicing", len(tested)):
            rows = part.rows.then(step)
            if merges:
                cut_rows = merged_rows.merged(rows, part.cut, problem)
            else:
                cut_rows = rows.collect(rows.frame.select(*problem.measured, part=part.cut.code))[0]
            for code in np.flatnonzero(part.tested).tolist():
                yield cut_rows.with_columns(k0=pl.lit(part.first + code, pl.Int64), k1=pl.col("part") == code)

    copy_problem = merged_rows.with_frequency(problem) if merges else problem
    return measure_copies(copies(), copy_problem, request, inference, (sample, origins))


def _every_slice(listed: pl.DataFrame, found: pl.DataFrame, sample: Sample, request: Request) -> pl.DataFrame:
    """Return a row for each slice and predictor, including slices that were too small to test."""
    (metric,), problem = request.metrics, sample.problem
    table = listed.join(pl.DataFrame({"predictor": compared_predictors(problem, metric)}), how="cross")
    no_cut_off = pl.lit(None, pl.String)
    if (chosen := request.labelling.chosen) is not None:
        table = table.join(chosen.select("predictor", "why", parent="group"), on=["parent", "predictor"], how="left")
        no_cut_off = pl.col("why")
    found = found.join(table.filter(no_cut_off.is_null()), on=["slice", "predictor"], how="semi")
    table = with_keys(table.join(found, on=["slice", "predictor"], how="left").lazy(), sample).collect()
    if request.labelling.cut_offs:
        stated = cut_off_rows(sample, request.labelling).select("parent", "predictor", "rule", "cut_off").collect()
        table = table.join(stated, on=["parent", "predictor"])
    slice_note = pl.when("tested").then("note").otherwise(pl.lit("too small to test"))
    return table.with_columns(
        notes(pl.coalesce(no_cut_off, slice_note), dropped_note()),
        positive=pl.lit(problem.task.positive if metric.entry.per_class else None, pl.String),
        average=pl.lit("macro" if request.averages and metric.entry.per_class else None, pl.String),
        metric=pl.lit(metric.text),
        difference=value - rest,
        share=pl.col("rows") / pl.col("n"),
        n="rows",
    )


def _with_test(table: pl.DataFrame, metric: ChosenMetric) -> pl.DataFrame:
    """Add the p-value of a t test of each slice against its rest.

    A value that chance has put near a bound shows too little variance. So each side is given at least the variance that
    it would have at the two sides' common value, as in a score test.
    """
    share, (low, high) = pl.col("share"), metric.bounds
    common = share * value + (1 - share) * rest

    def added_variance(side: pl.Expr, variance: pl.Expr) -> pl.Expr:
        ratios = [
            (common - bound).abs() / pl.max_horizontal((side - bound).abs(), variance.sqrt())
            for bound in (low, high)
            if isfinite(bound)
        ]
        return variance * (ratios[0] * ratios[-1] - 1).fill_nan(0.0).clip(0) if ratios else pl.lit(0.0)

    error = (
        pl.col("variance")
        + added_variance(value, pl.col("slice_variance"))
        + added_variance(rest, pl.col("rest_variance"))
    ).sqrt()
    flat = error <= FLAT * pl.max_horizontal(value.abs(), rest.abs())
    statistic, degrees = table.select(
        pl.when(~flat).then(pl.col("difference") / error).when(pl.col("difference").abs() <= error).then(0.0),
        pl.when(share <= 0.5).then("slice_degrees").otherwise("rest_degrees"),
    )
    better, t, df = metric.entry.better, statistic.to_numpy(), degrees.to_numpy()
    if isinstance(better, str):
        # The test is one-sided, for a slice that does worse than its rest.
        p = special.stdtr(df, t if better == "higher" else -t)
    else:
        p = 2 * special.stdtr(df, -np.abs(t))
    table = table.with_columns(pl.Series("p_value", p, nan_to_null=True))
    untested = pl.col("difference").is_not_null() & pl.col("p_value").is_null()
    # If the slice itself has no variance, the note of its interval already says so.
    untested &= pl.col("slice_variance").is_not_null()
    why = pl.when(flat).then(pl.lit("the difference has no variance")).otherwise(pl.lit(TOO_FEW))
    return table.with_columns(notes(pl.col("note"), pl.when(untested).then(why)))


def _in_order(table: pl.DataFrame, problem: Problem, metric: ChosenMetric) -> pl.DataFrame:
    better, difference = metric.entry.better, pl.col("difference")
    model = pl.col("predictor").cast(pl.Enum(compared_predictors(problem, metric)))
    order = ["parent", model, "p_value", merit(difference, better if isinstance(better, str) else 0.0), "slice"]
    return table.sort(order, nulls_last=True).with_columns(slice="name")
