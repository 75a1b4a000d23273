"""One value for the several spellings of a label or a group. Text stays as it is, unless nothing else is meant."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from rocframe._problem.labels import NO_PREDICTION, is_label, label_text
from rocframe._problem.spelling import (
    as_sure_numbers,
    as_text,
    blanked,
    has_decimal_comma,
    is_absent,
    may_group_thousands,
    plain_form,
    tidied,
    tidy_moments,
)


def plain_spelling(distinct: pl.Series) -> pl.Series:
    """Tidy text values, and give each date one spelling.

    Whole numbers and Booleans get one spelling too, if every value other than `NA` and its like is one.
    """
    values = tidy_moments(tidied(distinct))
    plain = plain_form(blanked(values, is_absent(values)))
    return values if plain is None else plain.cast(pl.String).fill_null(values)


def group_spelling(distinct: pl.Series) -> pl.Series:
    """Settle what each distinct value of a group column stands for. `1.0` changes only where `1` is there too."""
    values, plain = tidied(distinct), plain_spelling(distinct)
    return plain if plain.n_unique() < values.n_unique() else values


def number_spelling(distinct: pl.Series) -> pl.Series:
    """Give each number the shortest of its spellings, in a column that some file holds as numbers.

    If the column has a gap or a NaN, then `NA` and its like become gaps too.
    """
    values = tidied(distinct)
    numbers = as_sure_numbers(values)
    if values.has_nulls() or numbers.is_nan().any():
        values = blanked(values, is_absent(values))
    text, number = pl.col("text"), pl.col("number")
    shortest = text.sort_by(has_decimal_comma(text), text.str.len_bytes(), text).first().over(number)
    table = pl.DataFrame({"text": values, "number": numbers.fill_nan(None)})
    return table.select(pl.when(number.is_null()).then(text).otherwise(shortest)).to_series()


def _has_plain_numbers(values: pl.Series) -> bool:
    return values.dtype.is_integer() or values.dtype.is_float() or values.dtype == pl.Boolean


def matching(values: pl.Series, wanted: str | None) -> pl.Series:
    """Mark the values that a spec's text names: those spelled so or, failing that, those that are the same number."""
    if wanted is not None and _has_plain_numbers(values):
        test = is_label(pl.first(), values.dtype, label_text(wanted, values.dtype))
        return values.to_frame().select(test.fill_null(False)).to_series()
    spelled = plain_spelling(pl.concat([as_text(values), pl.Series([wanted], dtype=pl.String)]))
    same: pl.Series = spelled[:-1].eq_missing(spelled[-1])
    if same.any() or wanted is None:
        return same
    numbers = as_sure_numbers(spelled)
    return (numbers[:-1] == numbers[-1:]).fill_null(False)


def without_gaps(values: pl.Series, gaps: Sequence[str], *, holds_numbers: bool = False) -> pl.Series:
    """Replace each of `missing_values` by null. A listed number matches in every spelling, whatever else the column
    holds.

    Text that is yet to be parsed (`holds_numbers`) keeps values such as `1.000`, whose meaning is known only after
    parsing.
    """
    distinct, listed = values.unique(), tidy_moments(tidied(pl.Series(gaps, dtype=pl.String)))
    numbers = as_sure_numbers(listed).drop_nulls()
    if _has_plain_numbers(values):
        found = [matching(distinct, text) for text in (*gaps, *numbers.cast(pl.String))]
    else:
        texts = tidy_moments(tidied(distinct))
        same_number = as_sure_numbers(texts).is_in(numbers.implode())
        if holds_numbers:
            same_number &= ~may_group_thousands(texts)
        found = [texts.is_in(listed.implode()), same_number]
    absent = pl.concat([distinct.filter(mask) for mask in found])
    return values.clone().scatter(values.is_in(absent.implode()).arg_true(), None)


def label_spelling(distinct: pl.Series, classes: Collection[str], positive: Collection[str]) -> pl.Series:
    """Settle what each distinct label of the truth and the predictions stands for.

    The labels may come back as numbers or Booleans. `NA` and its like are a class if `classes` lists them. They are
    missing if `classes` omits them, if the other labels are numbers, or if a problem with a `positive` has its two
    classes without them.
    """
    values = tidied(distinct)
    doubtful = is_absent(values) & ~values.is_in([*classes, *positive, ""])
    present = blanked(values, doubtful)
    if classes or (positive and present.drop_nulls().n_unique() > 1) or plain_form(present) is not None:
        values = present
    if classes and set(values.drop_nulls()) - {NO_PREDICTION} <= set(classes):
        return values
    plain = plain_form(values)
    return values if plain is None else plain


def respelling(distinct: pl.Series, meant: pl.Series) -> Callable[[pl.Expr], pl.Expr]:
    """Build the cheapest expression that turns each `distinct` value into the value that is `meant` by it."""
    if meant.dtype == distinct.dtype and meant.equals(distinct):
        return lambda column: column
    if meant.dtype.is_integer() and distinct.cast(meant.dtype, strict=False).equals(meant):
        return lambda column: column.cast(meant.dtype, strict=False)
    return lambda column: column.cast(distinct.dtype).replace_strict(distinct, meant, default=None)
