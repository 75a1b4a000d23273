"""Measures any smooth metric on a slice and on the rest. Each slice gets a copy of the rows, as two groups."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source, Step
from rocframe._metrics.averages import undefine_unlike_averages
from rocframe._metrics.confusion import hard_labels, top_score
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import IDENTITY, NAME
from rocframe._metrics.table import Request, values
from rocframe._problem.columns import Column
from rocframe._problem.cut_off import CutOff
from rocframe._problem.problem import Problem
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats.inference import Inference
from rocframe._stats.influence.spreads import spreads
from rocframe._stats.influence.t_interval import LONG_TAIL, degrees_of_freedom
from rocframe._stats.intervals import with_intervals

SIDES = pl.Schema(
    {"slice": pl.Int64(), "predictor": pl.String(), "positive": pl.String(), "note": pl.String()}
    | dict.fromkeys(["value", "rest"], pl.Float64())
    | INTERVAL_COLUMNS
    | dict.fromkeys(["variance", "slice_variance", "rest_variance", "slice_degrees", "rest_degrees"], pl.Float64())
)
"""The columns that describe a slice and its rest. `variance` is the variance of their difference. It is the sum of the
two sides' variances, unless a cluster has rows on both sides."""
_AT_ONCE = 3_000_000
_KEYS = (Column("slice", pl.Int64(), pl.col("k0")), Column("inside", pl.Boolean(), pl.col("k1")))
inside = pl.col("k1")


def prepare_copies(problem: Problem, request: Request) -> tuple[Step, Problem, Request]:
    """Return the step that readies usable rows for copying, and the problem and request that evaluate a copy.

    Scores that only decide hard labels become 0 or 1. So all slices share a cut-off, and like rows can be merged.
    """
    names, changes, tops = list(problem.with_role("score")), {}, {}
    if problem.weight and problem.frequency:
        changes["w"] = pl.col("w") / pl.col("f")
    copy_problem = replace(
        problem, tasks=(), choose_on=None, choose_across=(), over=(), probes=(), kept=None, drop=frozenset()
    )
    if names and request.with_input("label"):
        calls = [pl.lit(False)] * len(names)
        if request.labelling.cut_offs:
            calls = [labels.guess == 0 for labels in hard_labels(problem, request.labelling)]
            request = replace(
                request, labelling=Labelling(tuple(CutOff(column.name, False, 0.5) for column in problem.scores))
            )
        elif not problem.predictions:
            tops = {f"top{i}": top_score(problem, i) for i in range(problem.cells(micro=True))}
            calls = [pl.col(top) == place for top in tops for place in range(len(names) // len(tops))]
        changes |= {name: call.cast(pl.UInt8) for name, call in zip(names, calls, strict=True)}
        scores = tuple(Column(column.name, pl.UInt8(), column.expr, role="score") for column in problem.scores)
        copy_problem = replace(copy_problem, scores=scores, lower=(False,) * len(scores), transforms=())
    return lambda rows: rows.with_columns(**tops).with_columns(**changes), copy_problem, request


def measure_copies(
    copies: Iterable[pl.DataFrame],
    problem: Problem,
    request: Request,
    inference: Inference[Any],
    origin: tuple[Sample, pl.DataFrame],
) -> Iterator[pl.DataFrame]:
    """Yield the columns of `SIDES` for each batch of copies.

    A copy has the problem's columns, the slice's number `k0`, and `k1`, which says whether the row is in the slice.
    `origin` holds the sample that was cut, and a table of each slice's group in that sample.
    """
    for rows in _in_batches(copies):
        sample = Sample(Source.of(rows), replace(problem, by=_KEYS), selected=True)
        sample.origin = origin[0], sample.groups.join(origin[1].lazy(), on="k0", maintain_order="left")
        yield _measure_batch(sample, request, inference)


def _in_batches(copies: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held, count = [], 0
    for copy in copies:
        held.append(copy)
        if (count := count + copy.height) >= _AT_ONCE:
            yield pl.concat(held)
            held, count = [], 0
    if held:
        yield pl.concat(held)


def _measure_batch(sample: Sample, request: Request, inference: Inference[Any]) -> pl.DataFrame:
    (metric,) = request.metrics
    groups = sample.groups.select("parent", "k0", "k1").collect()
    table = values(sample, request).collect()
    ends = with_intervals(table.join(groups.filter(inside), on="parent", how="semi").lazy(), sample, request, inference)
    table = table.join(groups, on="parent")
    if request.averages and metric.entry.per_class:
        table = undefine_unlike_averages(table, ["k0"], "k1").drop_nulls("average")
    table = table.sort("k0", "predictor", "k1").with_row_index("target")
    alone = table.drop_nulls("value").select("target", *NAME, sign=1)
    # Rows come in pairs, the rest first, so half of either row's number is the number of the pair.
    pair = (pl.col("target") // 2 + table.height).alias("target")
    defined = table.filter(pl.col("value").count().over("k0", "predictor") == 2)
    targets = pl.concat([alone, defined.select(pair, *NAME, sign=pl.when(inside).then(1).otherwise(-1))])
    found = spreads(sample, request, metric, targets).select(
        "target", "variance", degrees=degrees_of_freedom(LONG_TAIL)
    )
    table = table.join(found, on="target", how="left")
    slice_values = table.filter(inside).select(
        "k0", *NAME, "value", pair, reason="note", slice_variance="variance", slice_degrees="degrees"
    )
    rest = table.filter(~inside).select(
        "k0", *IDENTITY, rest="value", why="note", rest_variance="variance", rest_degrees="degrees"
    )
    both = (
        slice_values.join(rest, on=["k0", *IDENTITY], nulls_equal=True)
        .join(ends.select(*NAME, *INTERVAL_COLUMNS, "note").collect(), on=NAME, nulls_equal=True)
        .join(found, on="target", how="left")
    )
    return with_note_of_sides(both.with_columns(slice="k0"))


def with_note_of_sides(both: pl.DataFrame) -> pl.DataFrame:
    """Select the columns of `SIDES`, with one note for both sides.

    The column `reason` explains an undefined value of the slice, and `why` explains an undefined value of the rest.
    """
    defined_here, why = pl.col("value").is_not_null(), "in the other rows, " + pl.col("why")
    note = (
        pl.when(defined_here)
        .then(notes(pl.col("note"), pl.when(pl.col("rest").is_null()).then(why)))
        .otherwise("reason")
    )
    ends_here = pl.when(defined_here).then(pl.col(*INTERVAL_COLUMNS))
    return both.with_columns(ends_here, note=note).select(SIDES.names()).cast(SIDES)
