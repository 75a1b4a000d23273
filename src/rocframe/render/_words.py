"""The parts of a result in words."""

from dataclasses import replace
from math import isfinite
from typing import Any

import polars as pl

from rocframe._problem.options import counted, series
from rocframe._problem.result import TOO_SMALL, Result, called_positive
from rocframe.render._text import decimal, shown

Row = dict[str, Any]
TESTED = ("Test positive", "Test negative")
_MOST_SLICES, _MOST_FLAGGED = 10, 40
"""Shown for each model and group."""


def estimate(row: Row, digits: int, column: str = "value") -> str:
    """A value with its spread over folds, or its interval, or both."""
    parts = {name: row[name] for name in (column, "sd", "lower", "upper") if row.get(name) is not None}
    largest = max(abs(part) for part in parts.values() if isfinite(part))
    texts = {name: decimal(part, digits, largest) for name, part in parts.items()}
    spread = f" ± {texts['sd']}" if "sd" in texts else ""
    return texts[column] + spread + (f" [{texts['lower']}, {texts['upper']}]" if "lower" in texts else "")


def naming(result: Result, row: Row, columns: list[str]) -> str:
    """A group, predictor or class in a few words. A bare number is told with its column."""
    parts: list[str] = []
    for column in columns:
        text = shown(row[column])
        if column == "negative":
            text = f"{parts.pop() if parts else ''} vs {text}".strip()
        elif column not in ("predictor", "cut_off") and (
            not any(map(str.isalpha, text)) or text in ("true", "false", "(none)")
        ):
            text = f"{'class' if column == 'positive' else shown(result.heading(column))} {text}"
        parts.append(text)
    return ", ".join(parts)


def as_test_results(result: Result) -> Result:
    """A two-class confusion matrix of a score, with what it predicts as a test's result, the positives first."""
    classes = result.rows["truth"].unique().to_list()
    positive = result.positive if result.cut_offs or result.clinical or "cut_off" in result.rows.columns else None
    if positive is None and result.clinical:
        positive = next((label for label in classes if shown(label) in ("1", "true")), None)
    if len(classes) != 2 or positive not in classes or not set(result.rows["prediction"]) <= set(classes):
        return result
    truth, called = pl.col("truth") == positive, pl.col("prediction") == positive
    matrix = pl.col("index").min().over(matrix_keys(result))
    rows = result.rows.with_row_index().sort(matrix, ~truth, ~called).drop("index")
    return replace(
        result, rows=rows.with_columns(prediction=pl.when(called).then(pl.lit(TESTED[0])).otherwise(pl.lit(TESTED[1])))
    )


def matrix_keys(result: Result) -> list[str]:
    """The columns that tell one confusion matrix from another."""
    rows, groups = result.rows, list(result.groups)
    of_labels = "positive" in rows.columns and rows.n_unique([*groups, "positive"]) > rows.n_unique(groups or pl.lit(0))
    names = ("predictor", *(["positive"] if of_labels else []), "rule", "cut_off")
    return [*groups, *(name for name in names if name in rows.columns)]


def control(ranks: Result) -> str | None:
    """The one model that the others were tested against, unless all pairs were."""
    pairs = ranks.more["pairs"]
    return str(pairs["reference"][0]) if pairs.height == ranks.rows.height - 1 > 1 else None


def with_rules(rows: pl.DataFrame) -> pl.DataFrame:
    """Each chosen `cut_off` with its rule, where that has no column of its own."""
    if "cut_off" not in rows.columns:
        return rows
    rule, cut_off = pl.col("rule").cast(pl.String), pl.col("cut_off")
    given = rule.str.strip_suffix(".0") == cut_off.str.slice(2)
    return rows.with_columns(cut_off=pl.when(given).then(cut_off).otherwise(pl.format("{} ({})", cut_off, rule)))


def of_cut_offs(result: Result, marked: bool = False) -> list[str]:
    """What a reader must know of them. With `marked`, a row whose cut-off it chose itself has its own note."""
    sentences = []
    if result.cut_offs and "cut_off" not in result.rows.columns:
        sentences.append(f"A row is called positive at {called_positive(result.cut_offs)}.")
    if result.chosen_on:
        sentences.append(f"The rows of {shown(result.chosen_on)} choose the cut-offs, and are not scored.")
    elif not marked and any(one.value is None for one in result.cut_offs):
        sentences.append("Rules chose their cut-offs on these rows, which flatters them.")
    return [*sentences, *(["Folds are pooled."] if result.pools_folds else [])]


def weakest_slices(result: Result, mark: str) -> tuple[Result, list[str]]:
    """Those worth showing, with `flagged` for the significant ones, and what a reader must know of the choice."""
    rows, p = result.rows, pl.col("p_adjusted")
    alpha = 1 - ((result.confidence and result.confidence.level) or 0.95)
    tested = rows.filter(p.is_not_null()).with_columns(flagged=p < alpha)
    place = pl.int_range(pl.len()).over(*result.groups, "predictor")
    kept = tested.filter(place < pl.when("flagged").then(_MOST_FLAGGED).otherwise(_MOST_SLICES))
    one_sided = all(isinstance(better, str) for better in result.better.values())
    found = "are worse than" if one_sided else "differ from"
    remarks = [f"Slices {mark} {found} the other rows, at an adjusted p below {alpha:.3g}."]
    if not tested["flagged"].any():
        remarks = [f"No slice is shown to {'be worse than' if one_sided else 'differ from'} the other rows."]
    counts = {
        "with a larger p": tested.height - kept.height,
        TOO_SMALL: (small := rows.filter(pl.col("note").cast(pl.String).str.starts_with(TOO_SMALL)).height),
        "with no defined test": rows.height - tested.height - small,
    }
    if left := [f"{counted(count, 'slice')} {why}" for why, count in counts.items() if count]:
        remarks.append(f"Not shown: {series(left)}.")
    return replace(result, rows=kept), remarks
