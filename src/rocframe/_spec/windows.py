"""The latest periods, to which a rule's `last` confines it. They are marked in a column, and become a group."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._problem.labels import natural_order
from rocframe._problem.options import listing
from rocframe._problem.result import Result
from rocframe._problem.spelling import as_ordered
from rocframe._spec.models import Group
from rocframe._spec.rows import period_column
from rocframe.errors import SpecError


def column_of(last: int) -> str:
    return f"in the last {last} periods"


def window_step(source: Source, by: Sequence[Group], lengths: Sequence[int], aside: Sequence[str]) -> Step | None:
    """Rows that a column of `aside` marks, as a reference's or those that choose cut-offs, make no period."""
    if not lengths:
        return None
    is_scored = ~pl.any_horizontal(False, *(source.column(name).fill_null(False) for name in aside))
    candidates = {}
    for group in [group for group in by if group.is_period] or by:
        name = period_column(group) if group.every else group.column
        distinct = source.distinct(source.column(name).filter(is_scored)).drop_nulls()
        if (ordered := as_ordered(distinct)) is not None:
            candidates[name] = distinct.gather(ordered.arg_sort()).tail(ordered.count())
        elif group.is_period:
            _refuse_unordered(distinct.cast(pl.String), name)
            candidates[name] = distinct.to_frame().sort(natural_order(pl.first(), distinct.dtype)).to_series()
    if len(candidates) != 1:
        found = f"there are {listing(candidates)}" if candidates else "there is none"
        advice = "mark it in `by`, as in {column: week, period: true} or {column: day, every: 1w}"
        raise SpecError(f"`last` needs one column of periods, and {found}; {advice}", "require")
    ((name, periods),) = candidates.items()
    marks = {column_of(n): source.column(name).is_in(periods.tail(n).implode()).fill_null(False) for n in lengths}
    return lambda rows: rows.with_columns(**marks)


def _refuse_unordered(periods: pl.Series, name: str) -> None:
    """Texts have an order in time if they differ only in one number, or start with the year, as 2026-W07 does."""
    alike = periods.str.replace_all(r"\d+", "0").n_unique() <= 1
    if not (alike and periods.str.contains(r"^\D*(\d+\D*$|\d{4}\D)").all()):
        advice = "give dates with `every` and their `format`, or number the periods"
        raise SpecError(f"`last` cannot tell the order of {name} ({listing(periods.sort(), 4)}); {advice}", "require")


def within(result: Result, last: int) -> Result:
    """The rows of the latest periods, without the group that marks them."""
    key = str(result.column_named(column_of(last)))
    groups = {own: name for own, name in result.groups.items() if own != key}
    return replace(result, rows=result.rows.filter(key).drop(key), groups=groups)
