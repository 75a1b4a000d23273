"""Regression or classes? The keywords say so. Where they do not, it is assumed from the outcomes.

Python assumes regression from the type of `prediction`, as a lazy frame shows no values. A spec assumes it from the
values, as a text file has no types. Wherever the two would differ, the result's `note` says which task was taken.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._problem.spelling import ABSENT

_number, _floats = pl.col("number"), pl.col("floats")


@dataclass(frozen=True)
class Assumption:
    regression: bool
    doubtful: bool | None = None
    """Whether types and values point different ways. None until the values are seen."""

    def noted(self, table: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
        """Add `assumed`, the note on the task."""
        taken, other = ("regression", "accuracy") if self.regression else ("classes", "mae")
        note = pl.lit(f"the task was taken to be {taken}; for the other, name `metrics` such as {other}")
        if self.doubtful is not None:
            return table.with_columns(assumed=pl.when(self.doubtful).then(note))
        if self.regression:
            seen = _outcomes(sample.input.frame, "truth", list(sample.problem.with_role("prediction")))
        else:
            seen = _outcomes(pl.LazyFrame({"label": sample.problem.task.classes}), "label", [])
        doubt = _evidence(seen).select(assumed=pl.when(pl.col("fractions") != self.regression).then(note))
        return table.join(doubt, how="cross", maintain_order="left")


def assume_from_types(predictions: Sequence[pl.DataType]) -> Assumption:
    return Assumption(any(dtype.is_float() for dtype in predictions))


def assume_from_values(parts: Iterable[pl.LazyFrame], truth: str, predictions: Sequence[str]) -> Assumption:
    """Regression, if the outcomes are numbers of more than two values, not all whole. Every row counts."""
    seen = pl.DataFrame(schema={"number": pl.Float64, "floats": pl.Boolean})
    for rows in parts:
        seen = seen.vstack(_outcomes(rows, truth, predictions).collect())
        if seen["number"].has_nulls():
            break
    fractions, floats = _evidence(seen.lazy()).collect().row(0)
    return Assumption(fractions, doubtful=fractions != floats)


def usual_metrics(*, regression: bool, scores: bool, hard_labels: bool) -> list[str]:
    """What is computed when no metrics are named."""
    if regression and not scores:
        return ["mae", "rmse", "r2"]
    of_labels = ["accuracy", "macro_accuracy", "precision", "recall", "f1", "mcc"] if hard_labels else []
    return ["auc", "average_precision", *of_labels] if scores or not hard_labels else of_labels


def _outcomes(rows: pl.LazyFrame, truth: str, predictions: Sequence[str]) -> pl.LazyFrame:
    """A few of them that stand for all: each as a `number`, null for a word, and whether it is among `floats`."""
    schema, parts = rows.collect_schema(), []
    for name in [truth, *predictions]:
        value, dtype = pl.nth(schema.names().index(name)), schema[name]
        if dtype.is_nested():
            number, present, floats = pl.lit(None, pl.Float64), value.is_not_null(), pl.lit(False)
        elif dtype.is_numeric():
            number, present, floats = value.cast(pl.Float64), value.is_not_null(), pl.lit(dtype.is_float())
        else:
            text = value.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(",", ".", literal=True)
            number, present = text.cast(pl.Float64, strict=False), ~text.is_in([*ABSENT, "", "?"])
            floats = text.str.contains(".", literal=True)
        parts.append(rows.filter(present).select(number=number, floats=floats & (name in predictions)))
    return pl.concat(parts).map_batches(_witnesses, streamable=True)


def _evidence(few: pl.LazyFrame) -> pl.LazyFrame:
    """One row: `fractions`, the verdict of the values, and `floats`, that of the types."""
    all_numbers, finite = _number.null_count() == 0, _number.filter(_number.is_finite())
    return few.select(
        fractions=all_numbers & (finite % 1 != 0).any() & (finite.n_unique() > 2), floats=all_numbers & _floats.any()
    )


def _witnesses(batch: pl.DataFrame) -> pl.DataFrame:
    """The few rows that give the same verdict as all, so that no more need be kept."""
    finite = _number.is_finite()
    low, high = _number.filter(finite).min(), _number.filter(finite).max()
    traits = [_number.is_null(), _floats, finite & (_number % 1 != 0), _number == low, _number == high]
    traits.append(_number.is_between(low, high, closed="none"))
    return batch.filter(pl.any_horizontal(trait & (trait.cum_sum() == 1) for trait in traits))
