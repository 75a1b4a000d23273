"""What a spec does to rows before it evaluates them: spelling, `where`, and dates.

Each is decided on a column's distinct values, so it costs little, and holds across partitions.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from rocframe._core.columns import Alias
from rocframe._core.labels import is_label, label_text, naturally_sorted
from rocframe._core.options import hint
from rocframe._core.source import Source
from rocframe._readers.spelling import group_spelling, label_spelling, plain_spelling, respelling
from rocframe._spec.models import Group
from rocframe.errors import DataError


def _column(source: Source, name: str) -> pl.Expr:
    return pl.nth(source.schema.names().index(name))


def _distinct(source: Source, values: pl.Expr) -> pl.Series:
    def find(rows: pl.LazyFrame) -> pl.LazyFrame:
        column = rows.select(value=values)
        first = column.head(1000).unique().collect()
        if first.height > 2 or first.dtypes[0] not in (pl.String, pl.Enum):
            return column.unique()
        # Comparing with two known labels is four times as fast as hashing every row.
        others = column.filter(True, *(pl.col("value").ne_missing(label) for label in first["value"]))
        return pl.concat([first.lazy(), others.unique()])

    return source.map(find).unique().collect().to_series()


def _replaced(source: Source, columns: Mapping[str, pl.Expr]) -> Source:
    exprs = [expr.alias(name) for name, expr in columns.items()]
    return source.piped(lambda rows: rows.with_columns(exprs)) if exprs else source


def settle_groups(source: Source, names: Sequence[str]) -> Source:
    columns = {}
    for name in names:
        if source.schema[name] == pl.String:
            distinct = _distinct(source, _column(source, name))
            columns[name] = respelling(distinct, group_spelling(distinct))(_column(source, name))
    return _replaced(source, columns)


def settle_labels(source: Source, names: Sequence[str], classes: Sequence[str], positive: Sequence[str]) -> Source:
    # An Enum compares with text as it is, and much faster than its cast would.
    texts = {name: _column(source, name) for name in names}
    texts = {name: x if source.schema[name] == pl.Enum else x.cast(pl.String) for name, x in texts.items()}
    distinct = pl.concat([_distinct(source, text).cast(pl.String) for text in texts.values()]).unique()
    meant = label_spelling(distinct, classes, positive)
    compact = all(source.schema[name] == pl.Enum for name in names)
    respell = respelling(distinct, meant.shrink_dtype() if compact else meant)
    return _replaced(source, {name: respell(text) for name, text in texts.items()})


def matching(values: pl.Series, wanted: str | None) -> pl.Series:
    """Which values a spec's text names: those spelled so, and those that are the same number or Boolean."""
    if wanted is not None and (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        test = is_label(pl.first(), values.dtype, label_text(wanted, values.dtype))
        return values.to_frame().select(test.fill_null(False)).to_series()
    spelled = plain_spelling(pl.concat([values.cast(pl.String), pl.Series([wanted], dtype=pl.String)]))
    same: pl.Series = spelled[:-1].eq_missing(spelled[-1])
    return same


def share_gaps(source: Source, truth: str, columns: Sequence[str]) -> Source:
    """Make a gap in these columns drop its row from every result, also from those that do not read them."""
    values = [
        _column(source, name).fill_nan(None) if source.schema[name].is_float() else _column(source, name)
        for name in columns
    ]
    return _replaced(
        source,
        {truth: pl.when(pl.all_horizontal(x.is_not_null() for x in values)).then(_column(source, truth))},
    )


def keep_where(source: Source, where: Mapping[str, Sequence[str | None]]) -> Source:
    tests = []
    for name, wanted in where.items():
        distinct = _distinct(source, _column(source, name))
        kept = distinct.clear()
        for value in wanted:
            if (found := distinct.filter(matching(distinct, value))).is_empty():
                known = naturally_sorted(distinct.drop_nulls().head(1000).cast(pl.String))
                raise DataError(f"`where` finds no {value!r} in column {name!r}; {hint(value, known)}", "where")
            kept.append(found)
        tests.append(_column(source, name).is_in(kept.implode(), nulls_equal=True))
    if not tests:
        return source
    source = source.piped(lambda rows: rows.filter(tests))
    if source.map(lambda rows: rows.head(1)).collect().is_empty():
        raise DataError("no row meets all the conditions of `where`", "where")
    return source


def period_column(group: Group) -> str:
    """Where a group's periods are kept, so that its own column stays as it was."""
    return f"{group.column} by {group.every} ({group.format or 'ISO'})"


def period_type(group: Group) -> pl.DataType:
    return pl.Datetime() if str(group.every)[-1] in "mh" else pl.Date()


def _period(dates: pl.Expr, group: Group) -> pl.Expr:
    """A period is named by its start, and a week starts on Monday."""
    start = dates.dt.truncate(str(group.every))
    return start.dt.date() if period_type(group) == pl.Date else start


def settle_dates(source: Source, groups: Sequence[Group]) -> Source:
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
            dates = distinct.str.to_datetime(form, strict=False, time_unit="us") if form else _iso(distinct)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"`format` {form!r} cannot read dates: {str(error).splitlines()[0]}", "by") from error
        if len(unread := distinct.filter(dates.is_null()).drop_nulls()):
            advice = f"the `format` {form}" if form else "ISO; set `format`, such as '%d/%m/%Y'"
            raise DataError(f"column {name!r} has {unread.min()!r}, which is not a date in {advice}", "by")
        columns[parsed] = _period(respelling(distinct, dates)(text), group)
    return _replaced(source, columns)


def _iso(texts: pl.Series) -> pl.Series:
    parts = texts.str.extract_groups(r"^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)[-+:.0-9Z ]*(?:UTC)?)?$").struct
    return (parts.field("1") + " " + parts.field("2").fill_null("00:00")).str.to_datetime("%F %R", strict=False)


def group_key(group: Group) -> str | Alias:
    """A group as an analysis takes it."""
    if group.every is None:
        return group.column
    return Alias(period_column(group), group.column, f"{group.column} (periods of {group.every})")
