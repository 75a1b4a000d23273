"""Binarization: every problem as two-class contrasts, stacked into one long frame."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Literal

import polars as pl

from rocframe._engine.keys import key_score, score_key
from rocframe._problem.kinds import Contrast, Multiclass
from rocframe._problem.logits import expit
from rocframe._problem.problem import Problem

CELL = pl.Int64
"""The type of a cell's number. A cell is one contrast within one group."""

Scores = Literal["floats", "keys", "as they are"]
"""As floats, logits have become probabilities."""

_ONE_BY_ONE = 32
"""Up to this many contrasts, each gets a branch of the plan, and its scores are not copied."""


def binarize(
    rows: pl.LazyFrame,
    problem: Problem,
    *,
    micro: bool = False,
    scores: Scores = "floats",
    keep: Sequence[str] = (),
    narrow: bool = False,
) -> pl.LazyFrame:
    """A row per input row and contrast: `cell`, `y`, `score`, and `w` if weighted.

    Cells count the contrasts within each group. With `micro`, a model's contrasts are pooled in one. With `narrow`,
    `cell` may have a smaller type than `CELL`.
    """
    task, chosen = problem.task, problem.contrasts
    if isinstance(task, Multiclass) and len(task.names) > 1:
        alone = partial(binarize, micro=micro, scores=scores, keep=keep)
        return model_by_model(rows, problem, alone, problem.cells(micro) // len(task.names))
    used = sorted({contrast.score for contrast in chosen})
    rivals = []
    if is_rivalled(problem):
        rows, rivals = _with_two_largest(rows, len(problem.scores)), ["first", "second"]

    def value(score: pl.Expr, column: int) -> pl.Expr:
        score = _against_strongest_rival(score.cast(pl.Float64)) if rivals else score
        if scores == "keys":
            return score_key(score, *_scale(problem, column))
        return as_float(score, problem) if scores == "floats" else score

    carried = [*keep, "w"] if problem.weighted else list(keep)
    group, y = pl.col("group").cast(CELL), pl.col("y")

    def branch(rows: pl.LazyFrame, number: int, contrast: Contrast) -> pl.LazyFrame:
        if isinstance(task, Multiclass):
            positive, negative = (pl.col("code") == _code(task, x) for x in (contrast.positive, contrast.negative))
            rows = (rows if contrast.negative is None else rows.filter(positive | negative)).with_columns(y=positive)
        if micro or len(chosen) == 1:
            cell = pl.col("group") if narrow else group
        else:
            cell = pl.lit(number, pl.UInt8) if narrow and not problem.keys else group * len(chosen) + number
        return rows.select(*carried, y, cell=cell, score=value(pl.col(f"s{contrast.score}"), contrast.score))

    if len(chosen) == 1:
        return branch(rows, 0, chosen[0])
    if len(chosen) <= _ONE_BY_ONE:
        shared = rows.cache()
        return pl.concat(branch(shared, *numbered) for numbered in enumerate(chosen))

    def stack(columns: Sequence[str], scores: Sequence[pl.Expr]) -> pl.LazyFrame:
        long = rows.select(*carried, "group", *columns, score=pl.concat_arr(scores)).explode("score")
        return long.with_row_index("contrast").with_columns((pl.col("contrast") % len(used)).cast(pl.UInt32))

    if isinstance(task, Multiclass):
        # The classes' scores are alike, so one expression serves them all once they are stacked.
        stacked = stack(["code", *rivals], [pl.col(f"s{i}") for i in used])
        stacked = stacked.with_columns(score=value(pl.col("score"), 0))
        if task.pairwise:
            stacked = stacked.rename({"contrast": "column"})
            stacked = stacked.join(_pair_members(problem, used), on=["column", "code"], maintain_order="left")
        else:
            own = pl.col("contrast") if task.scored == task.classes else pl.lit(task.scored_codes).gather("contrast")
            y = (pl.col("code") == own).alias("y")
    else:
        stacked = stack(["y"], [value(pl.col(f"s{i}"), i) for i in used])
    return stacked.select(*carried, y, "score", cell=group if micro else group * len(chosen) + pl.col("contrast"))


def as_float(score: pl.Expr, problem: Problem) -> pl.Expr:
    """A score in the units of results."""
    return expit(score.cast(pl.Float64)) if problem.transform else score.cast(pl.Float64)


def model_by_model(
    rows: pl.LazyFrame, problem: Problem, step: Callable[[pl.LazyFrame, Problem], pl.LazyFrame], cells: int
) -> pl.LazyFrame:
    """Stack what a step, which gives one model `cells` in each group, gives for each of several."""
    models, cell = problem.each_model(), pl.col("cell")
    if len(models) == 1:
        return step(rows, problem)
    shared = rows.cache()
    return pl.concat(
        step(shared.with_columns(**first), alone).with_columns((cell // cells * len(models) + i) * cells + cell % cells)
        for i, (alone, first) in enumerate(models)
    )


def threshold(key: pl.Expr, problem: Problem) -> pl.Expr:
    """A cell's key as a cut-off in the user's units. A null key is the origin, which nothing passes."""
    cases: dict[tuple[pl.DataType, bool], list[int]] = {}
    for i, contrast in enumerate(problem.contrasts):
        cases.setdefault(_scale(problem, contrast.score), []).append(i)
    values = [
        as_float(key_score(key, dtype, lower), problem).fill_null(-inf if lower else inf) for dtype, lower in cases
    ]
    if len(values) == 1:
        return values[0]
    contrast_of_cell = pl.col("cell") % len(problem.contrasts)
    return pl.coalesce(
        pl.when(contrast_of_cell.is_in(members)).then(value)
        for members, value in zip(cases.values(), values, strict=True)
    )


def common_scale(problem: Problem) -> tuple[pl.DataType, bool] | None:
    """The type of all scores and whether lower is more positive, if they have these in common."""
    scales = {_scale(problem, contrast.score) for contrast in problem.contrasts}
    return scales.pop() if len(scales) == 1 else None


def is_rivalled(problem: Problem) -> bool:
    return isinstance(problem.task, Multiclass) and problem.task.strategy == "ovr_max"


def _code(task: Multiclass, label: str | None) -> int:
    return len(task.classes) if label is None else task.classes.index(label)


def _scale(problem: Problem, score: int) -> tuple[pl.DataType, bool]:
    dtype = pl.Float64() if is_rivalled(problem) else problem.scores[score].dtype
    return dtype, problem.lower[score]


def _with_two_largest(rows: pl.LazyFrame, count: int) -> pl.LazyFrame:
    """The two largest scores give every class its strongest rival, without comparing each pair."""
    ordered = pl.concat_arr(f"s{i}" for i in range(count)).arr.sort()
    first, second = (pl.col("ordered").arr.get(i).cast(pl.Float64) for i in (-1, -2))
    return rows.with_columns(ordered=ordered).with_columns(first=first, second=second).drop("ordered")


def _against_strongest_rival(p: pl.Expr) -> pl.Expr:
    rival = pl.when(p == pl.col("first")).then("second").otherwise("first")
    return pl.when(p == rival).then(0.5).when(p.is_infinite()).then(1.0).otherwise(p / (p + rival))


def _pair_members(problem: Problem, used: list[int]) -> pl.LazyFrame:
    """Which one-against-one contrasts a score column and a true class take part in."""
    code = {label: i for i, label in enumerate(problem.task.classes)}
    members = [
        (used.index(contrast.score), code[str(label)], i, label == contrast.positive)
        for i, contrast in enumerate(problem.contrasts)
        for label in (contrast.positive, contrast.negative)
    ]
    schema = {"column": pl.UInt32, "code": pl.UInt32, "contrast": pl.UInt32, "y": pl.Boolean}
    return pl.LazyFrame(members, schema=schema, orient="row")
