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


def window_column(last: int) -> str:
    return f"in the last {last} periods"


def window_step(source: Source, by: Sequence[Group], lengths: Sequence[int], aside: Sequence[str]) -> Step | None:
    """Add a column for each window length, which marks the rows of that many latest periods.

    Rows that a column of `aside` marks, such as reference rows or those that choose cut-offs, do not define a period.
    """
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
    marks = {window_column(n): source.column(name).is_in(periods.tail(n).implode()).fill_null(False) for n in lengths}
    return lambda rows: rows.with_columns(**marks)


def _refuse_unordered(periods: pl.Series, name: str) -> None:
    """Refuse names of periods that have no clear order in time.

    They have one if they differ only in one number, or start with the year, as 2026-W07 does.
    """
    alike = periods.str.replace_all(r"\d+", "0").n_unique() <= 1
    if not (alike and periods.str.contains(r"^\D*(\d+\D*$|\d{4}\D)").all()):
        advice = "give dates with `every` and their `format`, or number the periods"
        raise SpecError(f"`last` cannot tell the order of {name} ({listing(periods.sort(), 4)}); {advice}", "require")


def within(result: Result, last: int, common: Result) -> Result:
    """Keep the rows of the latest periods, and drop the group that marks them. `common` has all the spec's groups.

    A group that has rows only in earlier periods gets an undefined value, so that no rule overlooks it.
    """
    marker = str(result.column_named(window_column(last)))
    groups = {key: name for key, name in result.groups.items() if key != marker}
    ordered = [key for key in common.groups if as_ordered(common.rows[key].unique().drop_nulls()) is not None]
    periods = {common.groups[key] for key in common.periods or ordered}
    rows = result.rows.filter(marker)
    if others := [key for key, name in groups.items() if name not in periods]:
        names = [name for name in (*result.naming, "baseline") if name not in result.groups and name in rows.columns]
        earlier = result.rows.select(*others, *names).unique(maintain_order=True)
        stopped = earlier.join(rows, on=others, how="anti", nulls_equal=True, maintain_order="left")
        counts = {name: 0.0 for name in ("n", "labelled") if name in rows.columns}
        stopped = stopped.with_columns(**counts, note=pl.lit("no rows in the latest periods"))
        rows = pl.concat([rows, stopped], how="diagonal")
    return replace(result, rows=rows.drop(marker), groups=groups)
