"""Labels and groups read as text. They keep their spelling, unless nothing else could be meant."""

from collections.abc import Callable, Collection

import polars as pl

from rocframe._core.labels import ABSENT, NO_PREDICTION

_WHOLE = r"^(-?(?:0|[1-9][0-9]{0,14}))(?:[.,]0+)?$"
_BOOLEAN = {"true": "1", "false": "0"}


def tidied(values: pl.Series) -> pl.Series:
    """Without padding, in one Unicode form, and null where empty."""
    return values.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)


def plain_form(values: pl.Series) -> pl.Series | None:
    """The values as Booleans or integers, if every one is such. `01` and `1.10` are not."""
    lower = values.str.to_lowercase()
    if lower.is_in(list(_BOOLEAN)).all():
        return lower == "true"
    whole = lower.replace(_BOOLEAN).str.extract(_WHOLE).cast(pl.Int64)
    mixed = lower.is_in(list(_BOOLEAN)).any() and not whole.is_between(0, 1).all()
    return whole if whole.null_count() == values.null_count() and not mixed else None


def _without(values: pl.Series, absent: pl.Series) -> pl.Series:
    return values.zip_with(~absent, pl.Series([None], dtype=pl.String))


def plain_spelling(distinct: pl.Series) -> pl.Series:
    """Tidy text, with one spelling for each number or Boolean if all but `NA` and its like are such."""
    values = tidied(distinct)
    plain = plain_form(_without(values, values.str.to_lowercase().is_in(ABSENT)))
    return values if plain is None else plain.cast(pl.String).fill_null(values)


def group_spelling(distinct: pl.Series) -> pl.Series:
    """What each distinct value of a group column stands for. `1.0` changes only where `1` is there too."""
    values, plain = tidied(distinct), plain_spelling(distinct)
    return plain if plain.n_unique() < values.n_unique() else values


def label_spelling(distinct: pl.Series, classes: Collection[str], positive: Collection[str]) -> pl.Series:
    """The same for the labels of truth and predictions together. They may come back as numbers or Booleans.

    `NA` and its like are a class if `classes` lists them. They are missing if it does not, if the other
    labels are numbers, or if a problem with a `positive` has its two classes without them.
    """
    values = tidied(distinct)
    doubtful = values.str.to_lowercase().is_in(ABSENT) & ~values.is_in([*classes, *positive, ""])
    present = _without(values, doubtful)
    if classes or (positive and present.drop_nulls().n_unique() > 1) or plain_form(present) is not None:
        values = present
    if classes and set(values.drop_nulls()) - {NO_PREDICTION} <= set(classes):
        return values
    plain = plain_form(values)
    return values if plain is None else plain


def respelling(distinct: pl.Series, meant: pl.Series) -> Callable[[pl.Expr], pl.Expr]:
    """The cheapest expression that turns each distinct value into what is meant by it."""
    if meant.dtype == distinct.dtype and meant.equals(distinct):
        return lambda column: column
    if distinct.dtype == pl.String and len(distinct) == 2 and not distinct.has_nulls():
        first, then, otherwise = distinct[0], pl.lit(meant[0], meant.dtype), pl.lit(meant[1], meant.dtype)
        return lambda column: pl.when(column == first).then(then).otherwise(otherwise)
    return lambda column: column.cast(distinct.dtype).replace_strict(distinct, meant, default=None)
