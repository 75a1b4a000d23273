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
from rocframe._problem.options import hint, listing
from rocframe._problem.respelling import group_spelling, label_spelling, matching, number_spelling, respelling
from rocframe._problem.spelling import ABSENT, as_text, plain_form, tidied
from rocframe._spec.models import Group
from rocframe.errors import DataError


def _column(source: Source, name: str) -> pl.Expr:
    return pl.nth(source.schema.names().index(name))


def _distinct(source: Source, values: pl.Expr) -> pl.Series:
    return source.map(lambda rows: rows.select(value=values).unique()).unique().collect().to_series()


def _replacing(columns: Mapping[str, pl.Expr]) -> Step | None:
    exprs = [expr.alias(name) for name, expr in columns.items()]
    return (lambda rows: rows.with_columns(exprs)) if exprs else None


def number_step(source: Source, stack: Stack, names: Iterable[str]) -> Step | None:
    """One spelling for each number, in those columns of text that some file holds as numbers."""
    columns = {}
    for name in filter(stack.has_types, names):
        distinct = distinct_texts(source, name)
        meant = number_spelling(distinct)
        if not meant.equals(tidied(distinct)) and stack.holds_numbers(name):
            columns[name] = respelling(distinct, meant)(_column(source, name))
    return _replacing(columns)


def group_step(source: Source, names: Sequence[str]) -> Step | None:
    columns = {}
    for name in names:
        if source.schema[name] == pl.String:
            distinct = distinct_texts(source, name)
            columns[name] = respelling(distinct, group_spelling(distinct))(_column(source, name))
    return _replacing(columns)


def distinct_texts(source: Source, name: str) -> pl.Series:
    return _distinct(source, _column(source, name).cast(pl.String))


def label_type(distinct: pl.Series, *, listed: bool) -> pl.DataType:
    """That of labels read as text, were they written in a format with types.

    Classes that are `listed` meet their columns by spelling, so `01` and `0.50` are then text.
    """
    present = tidied(distinct).drop_nulls()
    present = present.filter(~present.str.to_lowercase().is_in(ABSENT))
    if present.is_empty():
        return pl.String()
    if (plain := plain_form(present)) is not None:
        return plain.dtype
    return pl.String() if listed or present.cast(pl.Float64, strict=False).has_nulls() else pl.Float64()


def label_step(
    source: Source, labels: Mapping[str, pl.Series], classes: Sequence[str], positive: Sequence[str]
) -> Step | None:
    """`labels` are the distinct texts of the truth and of each prediction."""
    distinct = pl.concat(labels.values()).unique()
    respell = respelling(distinct, label_spelling(distinct, classes, positive).shrink_dtype())
    return _replacing({name: respell(_column(source, name).cast(pl.String)) for name in labels})


def flag_step(source: Source, names: Sequence[str]) -> Step | None:
    """Columns of text that say whether a label applies, as 1 and 0."""
    if not names:
        return None
    texts = pl.concat_list(_column(source, name) for name in names).explode()
    distinct = _distinct(source, texts)
    lower = tidied(distinct).str.to_lowercase()
    meant = lower.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False).fill_nan(None)
    if len(stray := distinct.filter(~(meant.is_in([0.0, 1.0]).fill_null(False) | lower.is_in(ABSENT)))):
        wanted = "the columns of a multilabel pattern hold 0 and 1, or false and true"
        raise DataError(f"{wanted}, and not {listing(stray.sort())}", "truth")
    respell = respelling(distinct, meant.cast(pl.Int8))
    return _replacing({name: respell(_column(source, name)) for name in names})


def without_gaps(rows: pl.LazyFrame, truth: str, columns: Sequence[str]) -> pl.LazyFrame:
    """Make a gap in these columns drop its row from every result, also from those that do not read them."""
    find = Finder(rows.collect_schema())
    gaps = [(column := find.any("prediction", name)).is_missing(column.expr) for name in columns]
    return rows.with_columns(pl.when(~pl.any_horizontal(gaps)).then(find.any("truth", truth).expr).alias(truth))


def _conditions(source: Source, key: str, where: Mapping[str, Sequence[str | None]]) -> list[pl.Expr]:
    tests = []
    for name, wanted in where.items():
        distinct = _distinct(source, _column(source, name))
        kept = distinct.clear()
        for value in wanted:
            if (found := distinct.filter(matching(distinct, value))).is_empty():
                known = naturally_sorted(as_text(distinct.drop_nulls().head(1000)))
                raise DataError(f"`{key}` finds no {value!r} in column {name!r}; {hint(value, known)}", key)
            kept.append(found)
        tests.append(_column(source, name).is_in(kept.implode(), nulls_equal=True))
    return tests


def where_step(source: Source, where: Mapping[str, Sequence[str | None]]) -> Step | None:
    tests = _conditions(source, "where", where)
    return (lambda rows: rows.filter(tests)) if tests else None


def choosing_column(choose_on: Mapping[str, Sequence[str | None]]) -> str | None:
    """Its name is its condition in words."""
    conditions = [f"{name} = {' or '.join(map(str, wanted))}" for name, wanted in choose_on.items()]
    return " and ".join(conditions) or None


def choosing_step(source: Source, choose_on: Mapping[str, Sequence[str | None]]) -> Step | None:
    name = choosing_column(choose_on)
    return _replacing({name: pl.all_horizontal(_conditions(source, "choose_on", choose_on))} if name else {})


def rating_step(source: Source, ratings: Mapping[str, Sequence[str]]) -> Step | None:
    columns = {}
    for name, order in ratings.items():
        distinct = distinct_texts(source, name)
        texts = tidied(distinct)
        meant = pl.select(pl.coalesce(pl.when(matching(texts, one)).then(pl.lit(one)) for one in order)).to_series()
        if len(stray := texts.filter(meant.is_null() & ~texts.str.to_lowercase().is_in(ABSENT))):
            advice = f"{hint(stray.min(), order)} (a gap goes in `missing_values`)"
            raise DataError(
                f"column {name!r} holds {listing(stray.sort())}, which `ratings` lacks; {advice}", "ratings"
            )
        text = _column(source, name).cast(pl.String)
        columns[name] = respelling(distinct, meant)(text).cast(pl.Enum(order))
    return _replacing(columns)


def period_column(group: Group) -> str:
    """Where a group's periods are kept, so that its own column stays as it was."""
    return f"{group.column} by {group.every} ({group.format or 'ISO'})"


def period_type(group: Group) -> pl.DataType:
    return pl.Datetime() if str(group.every)[-1] in "mh" else pl.Date()


def _period(dates: pl.Expr, group: Group) -> pl.Expr:
    """A period is named by its start, and a week starts on Monday."""
    start = dates.dt.truncate(str(group.every))
    return start.dt.date() if period_type(group) == pl.Date else start


def period_step(source: Source, groups: Sequence[Group]) -> Step | None:
    """Parse the text columns that are grouped by period. A time zone's offset is ignored: times stay as written."""
    columns = {}
    for parsed, group in {period_column(group): group for group in groups if group.every}.items():
        name, form = group.column, group.format
        if source.schema[name] in (pl.Date, pl.Datetime):
            columns[parsed] = _period(_column(source, name), group)
            continue
        text = _column(source, name).cast(pl.String)
        distinct = _distinct(source, text)
        try:
            dates = _as_written(distinct, form) if form else _iso(distinct)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"`format` {form!r} cannot read dates: {str(error).splitlines()[0]}", "by") from error
        # A date that a file holds as such comes in ISO, whatever `format` says of those that are text.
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


def group_key(group: Group) -> str | Alias:
    """A group as an analysis takes it."""
    if group.every is None:
        return Alias(group.column, group.column, group.column) if group.period else group.column
    return Alias(period_column(group), group.column, f"{group.column} (periods of {group.every})")
