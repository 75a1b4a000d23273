"""Binarization: every problem as two-class contrasts, stacked into one long frame."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Literal

import polars as pl

from rocframe._engine.keys import key_score, score_key
from rocframe._problem.kinds import Multiclass
from rocframe._problem.logits import expit
from rocframe._problem.problem import Problem

CELL = pl.Int64
"""The type of a cell's number. A cell is one contrast within one group."""

Scores = Literal["floats", "keys", "as they are"]
"""The form in which scores are wanted. As "floats", logits have been turned into probabilities."""

_ONE_BY_ONE = 32
"""Up to this many contrasts, each gets a branch of the plan, and its scores are not copied."""


def binarize(
    rows: pl.LazyFrame, problem: Problem, *, micro: bool = False, scores: Scores = "floats", keep: Sequence[str] = ()
) -> pl.LazyFrame:
    """Make a row for each input row and contrast, with `cell`, `y`, `score`, `w` if weighted, and the columns to
    `keep`.

    Cells count the contrasts within each group. With `micro`, a model's contrasts are pooled in one cell.
    """
    task, contrasts = problem.task, problem.contrasts
    if isinstance(task, Multiclass) and len(task.names) > 1:
        one_model = partial(binarize, micro=micro, scores=scores, keep=keep)
        return model_by_model(rows, problem, one_model, problem.cells(micro) // len(task.names))
    carried = [*keep, "w"] if problem.weighted else list(keep)
    group = pl.col("group").cast(CELL)
    if len(contrasts) == 1:
        return contrast_rows(rows, problem, scores)[0].select(*carried, "y", "score", cell=group)
    if has_few_contrasts(problem):
        return pl.concat(
            part.select(*carried, "y", "score", cell=group if micro else group * len(contrasts) + number)
            for number, part in enumerate(contrast_rows(rows, problem, scores))
        )
    cell = group if micro else group * len(contrasts) + pl.col("contrast")
    return _stacked(rows, problem, scores, list(dict.fromkeys([*carried, "group"]))).select(
        *carried, "y", "score", cell=cell
    )


def has_few_contrasts(problem: Problem) -> bool:
    """Whether each contrast can get a branch of the plan."""
    several_models = isinstance(problem.task, Multiclass) and len(problem.task.names) > 1
    return len(problem.contrasts) <= _ONE_BY_ONE and not several_models


def contrast_rows(rows: pl.LazyFrame, problem: Problem, scores: Scores) -> list[pl.LazyFrame]:
    """Return, for each contrast, the rows that take part in it, with their `y` and `score`."""
    task, parts = problem.task, []
    rows = _with_two_largest(rows, len(problem.scores)) if is_rivalled(problem) else rows
    rows = rows.cache() if len(problem.contrasts) > 1 else rows
    for contrast in problem.contrasts:
        part = rows.with_columns(score=_score(pl.col(f"s{contrast.score}"), problem, contrast.score, scores))
        if isinstance(task, Multiclass):
            positive, negative = (
                pl.col("code") == _code(task, label) for label in (contrast.positive, contrast.negative)
            )
            part = (part if contrast.negative is None else part.filter(positive | negative)).with_columns(y=positive)
        parts.append(part)
    return parts


def _stacked(rows: pl.LazyFrame, problem: Problem, scores: Scores, carried: list[str]) -> pl.LazyFrame:
    """Binarize many contrasts by exploding each row's scores. The rows get `y`, `score` and the `contrast`'s number."""
    task, used = problem.task, sorted({contrast.score for contrast in problem.contrasts})

    def exploded(rows: pl.LazyFrame, columns: Sequence[str], values: Sequence[pl.Expr]) -> pl.LazyFrame:
        long = rows.select(*carried, *columns, score=pl.concat_arr(values)).explode("score")
        return long.with_row_index("contrast").with_columns((pl.col("contrast") % len(used)).cast(pl.UInt32))

    if not isinstance(task, Multiclass):
        return exploded(rows, ["y"], [_score(pl.col(f"s{i}"), problem, i, scores) for i in used])
    rivals = ["first", "second"] if is_rivalled(problem) else []
    rows = _with_two_largest(rows, len(problem.scores)) if rivals else rows
    long = exploded(rows, ["code", *rivals], [pl.col(f"s{i}") for i in used])
    # The classes' scores are of one type, so one expression serves them all once they are stacked.
    long = long.with_columns(score=_score(pl.col("score"), problem, 0, scores))
    if task.pairwise:
        long = long.rename({"contrast": "column"})
        return long.join(_pair_members(problem, used), on=["column", "code"], maintain_order="left")
    scored = pl.col("contrast") if task.scored == task.classes else pl.lit(task.scored_codes).gather("contrast")
    return long.with_columns(y=pl.col("code") == scored)


def _score(value: pl.Expr, problem: Problem, position: int, scores: Scores) -> pl.Expr:
    """Convert the values of the problem's score at `position` to the form that `scores` asks for."""
    value = _against_strongest_rival(value.cast(pl.Float64)) if is_rivalled(problem) else value
    if scores == "keys":
        return score_key(value, *_scale(problem, position))
    return as_float(value, problem.is_logit(position)) if scores == "floats" else value


def as_float(score: pl.Expr, is_logit: bool) -> pl.Expr:
    """Convert a score to the units of results: a float, and a probability in place of log-odds."""
    return expit(score.cast(pl.Float64)) if is_logit else score.cast(pl.Float64)


def if_logit(problem: Problem, then: pl.Expr, otherwise: pl.Expr, *, micro: bool = False) -> pl.Expr:
    """Choose by whether the score of each row's `cell` is log-odds, which may differ between models."""
    contrasts = problem.contrasts[:: len(problem.contrasts) // problem.cells(micro)]
    cells = [i for i, contrast in enumerate(contrasts) if problem.is_logit(contrast.score)]
    if len(cells) in (0, len(contrasts)):
        return then if cells else otherwise
    return pl.when((pl.col("cell") % len(contrasts)).is_in(cells)).then(then).otherwise(otherwise)


def model_by_model(
    rows: pl.LazyFrame, problem: Problem, step: Callable[[pl.LazyFrame, Problem], pl.LazyFrame], cells: int
) -> pl.LazyFrame:
    """Apply a step to each model alone, and stack the results with their cells numbered across all models.

    `cells` is the number of cells that the step gives one model in each group.
    """
    models, cell = problem.each_model(), pl.col("cell")
    if len(models) == 1:
        return step(rows, problem)
    shared = rows.cache()
    return pl.concat(
        step(shared.with_columns(**moved_scores), model_problem).with_columns(
            (cell // cells * len(models) + i) * cells + cell % cells
        )
        for i, (model_problem, moved_scores) in enumerate(models)
    )


def threshold(key: pl.Expr, problem: Problem) -> pl.Expr:
    """Convert a key to a cut-off in the user's units.

    A null key is the curve's origin, a cut-off that no row passes.
    """
    cases: dict[tuple[pl.DataType, bool, bool], list[int]] = {}
    for i, contrast in enumerate(problem.contrasts):
        cases.setdefault((*_scale(problem, contrast.score), problem.is_logit(contrast.score)), []).append(i)
    values = [
        as_float(key_score(key, dtype, lower), logit).fill_null(-inf if lower else inf) for dtype, lower, logit in cases
    ]
    if len(values) == 1:
        return values[0]
    contrast_of_cell = pl.col("cell") % len(problem.contrasts)
    return pl.coalesce(
        pl.when(contrast_of_cell.is_in(members)).then(value)
        for members, value in zip(cases.values(), values, strict=True)
    )


def common_scale(problem: Problem) -> tuple[pl.DataType, bool] | None:
    """Return the type of the scores and whether lower is more positive, or None if the scores differ in either."""
    scales = {_scale(problem, contrast.score) for contrast in problem.contrasts}
    return scales.pop() if len(scales) == 1 else None


def is_rivalled(problem: Problem) -> bool:
    """Whether each class's score is set against that of its strongest rival, as `ovr_max` asks."""
    return isinstance(problem.task, Multiclass) and problem.task.strategy == "ovr_max"


def _code(task: Multiclass, label: str | None) -> int:
    return len(task.classes) if label is None else task.classes.index(label)


def _scale(problem: Problem, score: int) -> tuple[pl.DataType, bool]:
    dtype = pl.Float64() if is_rivalled(problem) else problem.scores[score].dtype
    return dtype, problem.lower[score]


def _with_two_largest(rows: pl.LazyFrame, count: int) -> pl.LazyFrame:
    """Add each row's two largest scores, which give every class its strongest rival without comparing each pair."""
    ordered = pl.concat_arr(f"s{i}" for i in range(count)).arr.sort()
    first, second = (pl.col("ordered").arr.get(i).cast(pl.Float64) for i in (-1, -2))
    return rows.with_columns(ordered=ordered).with_columns(first=first, second=second).drop("ordered")


def _against_strongest_rival(p: pl.Expr) -> pl.Expr:
    rival = pl.when(p == pl.col("first")).then("second").otherwise("first")
    return pl.when(p == rival).then(0.5).when(p.is_infinite()).then(1.0).otherwise(p / (p + rival))


def _pair_members(problem: Problem, used: list[int]) -> pl.LazyFrame:
    """List the one-against-one contrasts in which each score column and true class take part."""
    code = {label: i for i, label in enumerate(problem.task.classes)}
    members = [
        (used.index(contrast.score), code[str(label)], i, label == contrast.positive)
        for i, contrast in enumerate(problem.contrasts)
        for label in (contrast.positive, contrast.negative)
    ]
    schema = {"column": pl.UInt32, "code": pl.UInt32, "contrast": pl.UInt32, "y": pl.Boolean}
    return pl.LazyFrame(members, schema=schema, orient="row")
