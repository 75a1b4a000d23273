"""What a spec does to rows before it evaluates them: spelling, `where`, and dates.

Each step is decided on a column's distinct values, so it costs little, and holds across partitions. It is None
where there is nothing to do.
"""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._inputs.stacking import Stack
from rocframe._problem.columns import Alias, Finder
from rocframe._problem.labels import naturally_sorted
from rocframe._problem.options import counted, hint, listing
from rocframe._problem.respelling import group_spelling, matching, number_spelling, respelling
from rocframe._problem.spelling import ABSENT, BOOLEANS, as_text, tidied
from rocframe._spec.models import Group
from rocframe.errors import DataError


def _replacing(columns: Mapping[str, pl.Expr]) -> Step | None:
    exprs = [expr.alias(name) for name, expr in columns.items()]
    return (lambda rows: rows.with_columns(exprs)) if exprs else None


def number_step(source: Source, stack: Stack, names: Iterable[str]) -> Step | None:
    """Give each number one spelling, in the columns of text that some file holds as numbers."""
    columns = {}
    for name in filter(stack.has_types, names):
        distinct = source.distinct_texts(name)
        meant = number_spelling(distinct)
        if not meant.equals(tidied(distinct)) and stack.holds_numbers(name):
            columns[name] = respelling(distinct, meant)(source.column(name))
    return _replacing(columns)


def group_step(source: Source, names: Sequence[str]) -> Step | None:
    columns = {}
    for name in names:
        if source.schema[name] == pl.String:
            distinct = source.distinct_texts(name)
            columns[name] = respelling(distinct, group_spelling(distinct))(source.column(name))
    return _replacing(columns)


def flag_step(source: Source, names: Sequence[str]) -> Step | None:
    """Turn the columns of text that say whether a label applies into 1 and 0."""
    if not names:
        return None
    texts = pl.concat_list(source.column(name) for name in names).explode()
    distinct = source.distinct(texts)
    lower = tidied(distinct).str.to_lowercase()
    meant = lower.replace(BOOLEANS).cast(pl.Float64, strict=False).fill_nan(None)
    if len(stray := distinct.filter(~(meant.is_in([0.0, 1.0]).fill_null(False) | lower.is_in(ABSENT)))):
        wanted = "the columns of a multilabel pattern hold 0 and 1, or false and true"
        raise DataError(f"{wanted}, and not {listing(stray.sort())}", "truth")
    respell = respelling(distinct, meant.cast(pl.Int8))
    return _replacing({name: respell(source.column(name)) for name in names})


def _conditions(source: Source, key: str, where: Mapping[str, Sequence[str | None]]) -> list[pl.Expr]:
    conditions = []
    for name, wanted in where.items():
        distinct = source.distinct(source.column(name))
        kept = distinct.clear()
        for value in wanted:
            if (found := distinct.filter(matching(distinct, value))).is_empty():
                known = naturally_sorted(as_text(distinct.drop_nulls().head(1000)))
                raise DataError(f"`{key}` finds no {value!r} in column {name!r}; {hint(value, known)}", key)
            kept.append(found)
        conditions.append(source.column(name).is_in(kept.implode(), nulls_equal=True))
    return conditions


def _conditions_sparing(source: Source, where: Mapping[str, Sequence[str | None]], spared: str | None) -> list[pl.Expr]:
    """Give the conditions of a `where`, which every row meets whose Boolean column `spared` is true."""
    is_spared = source.column(spared).fill_null(False) if spared else pl.lit(False)
    return [condition | is_spared if spared else condition for condition in _conditions(source, "where", where)]


def left_out_by(
    source: Source, where: Mapping[str, Sequence[str | None]], frequency: str | None, spared: str | None = None
) -> dict[str, float]:
    """Count the rows that each column's condition leaves out, of those that the conditions before it have kept."""
    frequencies = source.column(frequency).cast(pl.Float64).fill_nan(None).fill_null(1.0) if frequency else pl.lit(1.0)
    conditions = _conditions_sparing(source, where, spared)
    counts = [
        ((pl.all_horizontal(True, *conditions[:i]) & ~condition) * frequencies).sum().alias(str(i))
        for i, condition in enumerate(conditions)
    ]
    return dict(zip(where, source.map(lambda rows: rows.select(counts)).sum().collect().row(0), strict=True))


def picked(source: Source, where: Mapping[str, Sequence[str | None]], spared: str | None = None) -> tuple[Source, Step]:
    """Give the rows that meet a `where` or are `spared`, and the step that keeps them."""
    conditions = _conditions_sparing(source, where, spared)
    kept = source.then_keep(step := lambda rows: rows.filter(conditions))
    if kept.map(lambda rows: rows.head(1)).collect().is_empty():
        raise DataError("no row meets all the conditions of `where`", "where")
    return kept, step


def choosing_column(choose_on: Mapping[str, Sequence[str | None]]) -> str | None:
    """Name the column that marks the rows which meet a condition. The name is the condition in words."""
    conditions = [f"{name} = {' or '.join(map(str, wanted))}" for name, wanted in choose_on.items()]
    return " and ".join(conditions) or None


def choosing_step(source: Source, key: str, choose_on: Mapping[str, Sequence[str | None]]) -> Step | None:
    """Add a column that marks the rows which meet a condition.

    A row with no value in one of the condition's columns is neither chosen on nor scored, unless the condition asks for
    null.
    """
    if not (name := choosing_column(choose_on)):
        return None
    find = Finder(source.schema)
    columns = [find.any(key, column) for column, wanted in choose_on.items() if None not in wanted]
    known = ~pl.any_horizontal(False, *(column.is_missing(column.expr) for column in columns))
    return _replacing({name: pl.when(known).then(pl.all_horizontal(_conditions(source, key, choose_on)))})


def rating_step(source: Source, ratings: Mapping[str, Sequence[str]]) -> Step | None:
    columns = {}
    for name, order in ratings.items():
        distinct = source.distinct_texts(name)
        texts = tidied(distinct)
        meant = pl.select(
            pl.coalesce(pl.when(matching(texts, rating)).then(pl.lit(rating)) for rating in order)
        ).to_series()
        if len(stray := texts.filter(meant.is_null() & ~texts.str.to_lowercase().is_in(ABSENT))):
            advice = f"{hint(stray.min(), order)} (a gap goes in `missing_values`)"
            raise DataError(
                f"column {name!r} holds {listing(stray.sort())}, which `ratings` lacks; {advice}", "ratings"
            )
        text = source.column(name).cast(pl.String)
        columns[name] = respelling(distinct, meant)(text).cast(pl.Enum(order))
    return _replacing(columns)


def period_column(group: Group) -> str:
    """Name the column that holds a group's periods, so that the column of dates stays as it was."""
    return f"{group.column} by {group.every} ({group.format or 'ISO'})"


def period_type(group: Group) -> pl.DataType:
    return pl.Datetime() if str(group.every)[-1] in "mh" else pl.Date()


def _period(dates: pl.Expr, group: Group) -> pl.Expr:
    """Map each date to the start of its period. A week starts on Monday."""
    start = dates.dt.truncate(str(group.every))
    return start.dt.date() if period_type(group) == pl.Date else start


def period_step(source: Source, groups: Sequence[Group]) -> Step | None:
    """Parse the text columns that are grouped by period. A time zone's offset is ignored: times stay as written."""
    columns = {}
    for parsed, group in {period_column(group): group for group in groups if group.every}.items():
        name, form = group.column, group.format
        if source.schema[name] in (pl.Date, pl.Datetime):
            columns[parsed] = _period(source.column(name), group)
            continue
        text = source.column(name).cast(pl.String)
        distinct = source.distinct(text)
        try:
            dates = _as_written(distinct, form) if form else _iso(distinct)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"`format` {form!r} cannot read dates: {str(error).splitlines()[0]}", "by") from error
        # A column that a file stores as dates arrives in ISO form, whatever `format` says about dates in text.
        if form and not form.startswith("%Y-%d"):
            dates = dates.fill_null(_iso(distinct))
        if len(unread := distinct.filter(dates.is_null()).drop_nulls()):
            advice = f"the `format` {form}" if form else "ISO; set `format`, such as '%d/%m/%Y'"
            raise DataError(f"column {name!r} has {unread.min()!r}, which is not a date in {advice}", "by")
        columns[parsed] = _period(respelling(distinct, dates)(text), group)
    return _replacing(columns)


def _as_written(texts: pl.Series, form: str) -> pl.Series:
    moments = texts.str.to_datetime(form, strict=False, time_unit="us")
    if not isinstance(moments.dtype, pl.Datetime) or moments.dtype.time_zone is None:
        return moments
    # A moment with an offset has been moved to UTC, but a date or a time alone is read as it stands.
    text = pl.first().str
    return (
        texts.to_frame()
        .select(text.to_date(form, strict=False).dt.combine(text.to_time(form, strict=False)))
        .to_series()
    )


def _iso(texts: pl.Series) -> pl.Series:
    parts = texts.str.extract_groups(r"^(\d{4}-\d\d)(-\d\d)?(?:[T ](\d\d:\d\d)[-+:.0-9Z ]*(?:UTC)?)?$").struct
    return (
        parts.field("1") + parts.field("2").fill_null("-01") + " " + parts.field("3").fill_null("00:00")
    ).str.to_datetime("%F %R", strict=False)


def _in_words(every: str) -> str:
    units = {"m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "q": "quarter", "y": "year"}
    unit = every.lstrip("0123456789")
    return counted(int(every.removesuffix(unit)), units[unit])


def group_key(group: Group) -> str | Alias:
    """Return a group in the form that an analysis takes."""
    if group.every is None:
        return Alias(group.column, group.column, group.column) if group.period else group.column
    return Alias(period_column(group), group.column, f"{group.column} (periods of {_in_words(group.every)})")
