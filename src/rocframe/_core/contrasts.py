"""Binarization: every problem as two-class contrasts, stacked into one long frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._core.keys import key_score, score_key
from rocframe._core.problem import Problem

CELL = pl.Int64


@dataclass(frozen=True)
class Contrast:
    predictor: str
    positive: str
    negative: str | None
    score: int


def contrasts(problem: Problem) -> tuple[Contrast, ...]:
    """The curves of one group, in the order of results."""
    if not problem.multiclass:
        positive = str(problem.positive)
        return tuple(Contrast(column.name, positive, None, i) for i, column in enumerate(problem.scores))
    negatives = problem.classes if problem.multiclass == "ovo" else (None,)
    return tuple(
        Contrast(problem.model, label, negative, i)
        for i, label in enumerate(problem.scored)
        for negative in negatives
        if negative != label and problem.positive in (None, label)
    )


def binarize(
    rows: pl.LazyFrame,
    problem: Problem,
    *,
    micro: bool = False,
    keyed: bool = True,
    keep: Sequence[str] = (),
    only: Contrast | None = None,
) -> pl.LazyFrame:
    """A row per input row and contrast: `cell`, `y`, `w` if weighted, and `score` (as a key if `keyed`).

    Cells count the contrasts within each group. With `micro`, a group's contrasts are pooled in one.
    """
    chosen = contrasts(problem) if only is None else (only,)
    used = sorted({contrast.score for contrast in chosen})
    rivalled = problem.multiclass == "ovr_max"
    if rivalled:
        rows = _with_two_largest(rows, len(problem.scores))

    def value(score: pl.Expr, column: int) -> pl.Expr:
        score = _against_strongest_rival(score.cast(pl.Float64)) if rivalled else score
        return score_key(score, *_scale(problem, column)) if keyed else score.cast(pl.Float64)

    carried = [*keep, *(["w"] if problem.weight else [])]
    group, y = pl.col("group").cast(CELL), pl.col("y")
    if len(chosen) == 1:
        if problem.multiclass:
            positive, negative = (pl.col("code") == _code(problem, x) for x in (chosen[0].positive, chosen[0].negative))
            rows = (rows if chosen[0].negative is None else rows.filter(positive | negative)).with_columns(y=positive)
        return rows.select(*carried, y, cell=group, score=value(pl.col(f"s{used[0]}"), used[0]))

    # The classes' scores are alike, so one expression serves them all once they are stacked.
    alike = problem.multiclass is not None
    values = pl.concat_arr(pl.col(f"s{i}") if alike else value(pl.col(f"s{i}"), i) for i in used)
    stacked = (
        rows.select(*carried, "group", "code" if alike else "y", *["first", "second"] * rivalled, score=values)
        .explode("score")
        .with_row_index("contrast")
        .with_columns(pl.col("contrast") % len(used))
    )
    if alike:
        stacked = stacked.with_columns(score=value(pl.col("score"), 0))
    if problem.multiclass == "ovo":
        stacked = stacked.rename({"contrast": "column"})
        stacked = stacked.join(_pair_members(problem, used), on=["column", "code"], maintain_order="left")
    elif problem.multiclass:
        codes = pl.Series([problem.classes.index(contrast.positive) for contrast in chosen], dtype=pl.UInt32)
        own = pl.col("contrast") if problem.scored == problem.classes else pl.lit(codes).gather("contrast")
        y = (pl.col("code") == own).alias("y")
    return stacked.select(*carried, y, "score", cell=group if micro else group * len(chosen) + pl.col("contrast"))


def threshold(key: pl.Expr, problem: Problem) -> pl.Expr:
    """A cell's key as a cut-off in the user's units. A null key is the origin, which nothing passes."""
    chosen = contrasts(problem)
    cases: dict[tuple[pl.DataType, bool], list[int]] = {}
    for i, contrast in enumerate(chosen):
        cases.setdefault(_scale(problem, contrast.score), []).append(i)
    values = [key_score(key, dtype, lower).fill_null(float("-inf" if lower else "inf")) for dtype, lower in cases]
    if len(values) == 1:
        return values[0]
    contrast_of_cell = pl.col("cell") % len(chosen)
    return pl.coalesce(
        pl.when(contrast_of_cell.is_in(members)).then(value)
        for members, value in zip(cases.values(), values, strict=True)
    )


def _code(problem: Problem, label: str | None) -> int:
    return len(problem.classes) if label is None else problem.classes.index(label)


def _scale(problem: Problem, score: int) -> tuple[pl.DataType, bool]:
    dtype = pl.Float64() if problem.multiclass == "ovr_max" else problem.scores[score].dtype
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
    code = {label: i for i, label in enumerate(problem.classes)}
    members = [
        (used.index(contrast.score), code[str(label)], i, label == contrast.positive)
        for i, contrast in enumerate(contrasts(problem))
        for label in (contrast.positive, contrast.negative)
    ]
    schema = {"column": pl.UInt32, "code": pl.UInt32, "contrast": pl.UInt32, "y": pl.Boolean}
    return pl.LazyFrame(members, schema=schema, orient="row")
