"""The table that `slices` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from rocframe._engine.accelerator.chunks import Array, each
from rocframe._engine.keys import score_key
from rocframe._engine.naming import dropped_note, notes, with_keys
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import cut_off_rows, hard_labels
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.table import Request
from rocframe._problem.columns import Column
from rocframe._problem.cut_off import CutOff
from rocframe._problem.kinds import Binary
from rocframe._problem.problem import Problem
from rocframe._problem.result import merit
from rocframe._stats.adjust import Adjustment, with_adjusted
from rocframe._stats.inference import Inference
from rocframe._stats.influence.intervals import FLAT, TOO_FEW
from rocframe._stats.sides import compared_predictors
from rocframe._stats.slices import of_auc
from rocframe._stats.slices.cuts import MAX_SLICES, Cut, combined, combined_count, cut_column, too_many
from rocframe._stats.slices.sides import SIDES, of_copies

FEWEST_ROWS, FEWEST_OF_A_CLASS = 30, 10
"""On each side, for a slice to be tested. The second is for a metric that ranks two classes."""
_LISTED = pl.Schema(
    {"slice": pl.Int64(), "parent": pl.UInt32(), "name": pl.String(), "rows": pl.Float64(), "tested": pl.Boolean()}
)
value, rest = pl.col("value"), pl.col("rest")


@dataclass(frozen=True)
class _Slices:
    """Those of one cut of one group. Their numbers start from `first`."""

    cut: Cut
    first: int
    rows: Array
    tested: Array

    def listed(self, group: int) -> pl.DataFrame:
        numbers = self.first + np.arange(len(self.rows))
        columns = [numbers, np.full(len(numbers), group), self.cut.names, self.rows, self.tested]
        return pl.DataFrame(dict(zip(_LISTED, columns, strict=True)), _LISTED).filter(pl.col("rows") > 0)


def slice_table(
    sample: Sample, request: Request, wanted: Inference[Any], depth: int, adjustment: Adjustment
) -> pl.LazyFrame:
    request = replace(request, labelling=request.labelling.settled(sample, printed=True))
    groups, problem, labelled = _rows(sample, request)
    (metric,), singles = labelled.metrics, _single_cuts(groups, sample.problem, depth)
    quick = of_auc.applies(metric, problem)
    listed, measured, first = [pl.DataFrame(schema=_LISTED)], list[pl.DataFrame](), 0
    left: list[tuple[pl.DataFrame, _Slices]] = []
    for group, rows in groups.items():
        parts = []
        for cut in combined(singles[group], depth):
            parts.append(_counted(rows, cut, first, problem, metric))
            listed.append(parts[-1].listed(group))
            first += len(cut.names)
        if quick:
            # The rest of a large slice is small, and its degrees of freedom then matter.
            small = [replace(part, tested=part.tested & (2 * part.rows <= rows.height)) for part in parts]
            parts = [replace(part, tested=part.tested & (2 * part.rows > rows.height)) for part in parts]
            measured += _by_one_sort(rows, [part for part in small if part.tested.any()], problem)
        left += [(rows, part) for part in parts if part.tested.any()]
    found = [of_auc.finished(pl.concat(measured), wanted).select(SIDES.names()).cast(SIDES)] if measured else []
    if metric.entry.input == "label" and not (problem.has_weights or problem.cluster):
        copies, problem = _copies(left, problem, merged=True), _with_frequency(problem)
    else:
        copies = _copies(left, problem, merged=False)
    slices = pl.concat(listed)
    found += of_copies(copies, problem, labelled, wanted, (sample, slices.select(k0="slice", origin="parent")))
    table = _every_slice(slices, pl.concat([pl.DataFrame(schema=SIDES), *found]), sample, request)
    return _in_order(with_adjusted(_with_test(table, metric), adjustment, ["parent"]), sample.problem, metric).lazy()


def _rows(sample: Sample, request: Request) -> tuple[dict[int, pl.DataFrame], Problem, Request]:
    """Each group's usable rows, and the problem and request by which to evaluate any part of them.

    A score that is cut becomes 0 or 1, so that all slices share its cut-off.
    """
    given, changes = sample.problem, {}
    problem = replace(
        given, tasks=(), choose_on=None, choose_across=(), over=(), probes=(), kept=None, drop=frozenset()
    )
    if given.weight and given.frequency:
        changes["w"] = pl.col("w") / pl.col("f")
    if request.labelling.cut_offs:
        labels = zip(given.with_role("score"), hard_labels(given, request.labelling), strict=True)
        changes |= {name: (own.guess == 0).cast(pl.Float64) for name, own in labels}
        calls = tuple(Column(one.name, pl.Float64(), one.expr, role="score") for one in given.scores)
        problem = replace(problem, scores=calls, lower=(False,) * len(calls), transforms=())
        cut_offs = tuple(CutOff(one.name, False, 0.5) for one in calls)
        request = replace(request, labelling=Labelling(cut_offs))
    rows = sample.map_rows(lambda rows: rows.with_columns(**changes)).collect()
    if (count := rows["group"].n_unique()) > MAX_SLICES:
        raise too_many(f"there are {count:,} groups")
    groups = rows.partition_by("group") if given.by else [rows]
    return dict(sorted((own["group"][0], own) for own in groups if own.height)), problem, request


def _single_cuts(groups: dict[int, pl.DataFrame], problem: Problem, depth: int) -> dict[int, list[Cut]]:
    cuts, count = {}, 0
    for group, rows in groups.items():
        frequency = rows["f"] if problem.frequency else None
        cuts[group] = [cut_column(rows[f"over{i}"], one.name, frequency) for i, one in enumerate(problem.over)]
        if (count := count + combined_count(cuts[group], depth)) > MAX_SLICES:
            raise too_many(f"the columns' values make {count:,} slices or more")
    return cuts


def _counted(rows: pl.DataFrame, cut: Cut, first: int, problem: Problem, metric: ChosenMetric) -> _Slices:
    times = rows["f"].to_numpy() if problem.frequency else None
    ranks = metric.entry.input == "score" and isinstance(problem.task, Binary)
    y = rows["y"].to_numpy() if ranks else False
    by_class = np.bincount(cut.codes * np.uint16(2) + y, times, 2 * len(cut.names)).reshape(-1, 2)
    sizes = by_class.sum(axis=1)
    tested = np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_ROWS
    if ranks:
        tested &= np.minimum(by_class, by_class.sum(axis=0) - by_class).min(axis=1) >= FEWEST_OF_A_CLASS
    if metric.entry.within_classes and not metric.entry.per_class:
        # Such a metric averages over the classes that it sees, so both sides must have them all.
        seen = pl.DataFrame({"slice": cut.codes, "code": rows["code"]}).unique()
        alone = seen.filter(pl.len().over("code") == 1)["slice"].to_numpy()
        tested &= np.bincount(seen["slice"], minlength=len(tested)) == seen["code"].n_unique()
        tested[alone] = False
    return _Slices(cut, first, sizes.astype(np.float64), tested)


def _by_one_sort(rows: pl.DataFrame, parts: list[_Slices], problem: Problem) -> Iterator[pl.DataFrame]:
    def of_part(ranked: of_auc.InOrder, part: _Slices) -> list[dict[str, float]]:
        return ranked.moments(part.cut, np.flatnonzero(part.tested))

    if not parts:
        return
    numbers = np.concatenate([part.first + np.flatnonzero(part.tested) for part in parts])
    for (name, column), lower in zip(problem.with_role("score").items(), problem.lower, strict=True):
        keys = rows.select(score_key(pl.col(name), column.dtype, lower)).to_series()
        found = each(partial(of_part, of_auc.InOrder(keys.to_numpy(), rows["y"].to_numpy())), parts)
        table = pl.DataFrame([one for own in found for one in own])
        yield table.with_columns(slice=numbers, predictor=pl.lit(column.name), positive=pl.lit(problem.task.positive))


def _with_frequency(problem: Problem) -> Problem:
    return replace(problem, frequency=Column("f", pl.Float64(), pl.col("f"), role="frequency"))


def _copies(left: list[tuple[pl.DataFrame, _Slices]], problem: Problem, merged: bool) -> Iterator[pl.DataFrame]:
    """Rows of hard labels are mostly alike, so if they may be `merged`, a copy is a few counts."""
    for rows, part in left:
        own = rows.select(*problem.measured).with_columns(part=part.cut.codes)
        if merged:
            alike, times = [name for name in own.columns if name != "f"], pl.sum("f") if problem.frequency else pl.len()
            own = own.group_by(alike).agg(f=times.cast(pl.Float64)).sort(alike)
        for code in np.flatnonzero(part.tested).tolist():
            yield own.with_columns(k0=pl.lit(part.first + code, pl.Int64), k1=pl.col("part") == code)


def _every_slice(listed: pl.DataFrame, found: pl.DataFrame, sample: Sample, request: Request) -> pl.DataFrame:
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
    own = pl.when("tested").then("note").otherwise(pl.lit("too small to test"))
    return table.with_columns(
        notes(pl.coalesce(no_cut_off, own), dropped_note()),
        positive=pl.lit(problem.task.positive if metric.entry.per_class else None, pl.String),
        average=pl.lit("macro" if request.averages and metric.entry.per_class else None, pl.String),
        metric=pl.lit(metric.text),
        difference=value - rest,
        share=pl.col("rows") / pl.col("n"),
        n="rows",
    )


def _with_test(table: pl.DataFrame, metric: ChosenMetric) -> pl.DataFrame:
    """A value that chance has put near a bound shows too little variance. So each side has at least that which it
    would have at their common value, as in a score test."""
    share, (low, high) = pl.col("share"), metric.bounds
    common = share * value + (1 - share) * rest

    def added(side: pl.Expr, variance: pl.Expr) -> pl.Expr:
        ratios = [
            (common - bound).abs() / pl.max_horizontal((side - bound).abs(), variance.sqrt())
            for bound in (low, high)
            if isfinite(bound)
        ]
        return variance * (ratios[0] * ratios[-1] - 1).fill_nan(0.0).clip(0) if ratios else pl.lit(0.0)

    error = (pl.col("variance") + added(value, pl.col("own_variance")) + added(rest, pl.col("rest_variance"))).sqrt()
    flat = error <= FLAT * pl.max_horizontal(value.abs(), rest.abs())
    statistic, degrees = table.select(
        pl.when(~flat).then(pl.col("difference") / error).when(pl.col("difference").abs() <= error).then(0.0),
        pl.when(share <= 0.5).then("own_degrees").otherwise("rest_degrees"),
    )
    better, t, df = metric.entry.better, statistic.to_numpy(), degrees.to_numpy()
    p = (
        special.stdtr(df, t if better == "higher" else -t)
        if isinstance(better, str)
        else 2 * special.stdtr(df, -np.abs(t))
    )
    table = table.with_columns(pl.Series("p_value", p, nan_to_null=True))
    untested = pl.col("difference").is_not_null() & pl.col("p_value").is_null()
    # A slice with no variance of its own has the note of its interval.
    untested &= pl.col("own_variance").is_not_null()
    why = pl.when(flat).then(pl.lit("the difference has no variance")).otherwise(pl.lit(TOO_FEW))
    return table.with_columns(notes(pl.col("note"), pl.when(untested).then(why)))


def _in_order(table: pl.DataFrame, problem: Problem, metric: ChosenMetric) -> pl.DataFrame:
    better, difference = metric.entry.better, pl.col("difference")
    model = pl.col("predictor").cast(pl.Enum(compared_predictors(problem, metric)))
    order = ["parent", model, "p_value", merit(difference, better if isinstance(better, str) else 0.0), "slice"]
    return table.sort(order, nulls_last=True).with_columns(slice="name")
