"""The table that `drift` returns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import with_keys
from rocframe._engine.progress import track
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._problem.options import listing
from rocframe._problem.spelling import ABSENT, as_numbers, as_ordered, tidied
from rocframe._stats.drift.bins import by_quantile, by_value
from rocframe._stats.drift.measures import Measure
from rocframe.errors import DataError

MOST_VALUES = 1_000
"""The most distinct values that a column may have if it is compared by value. With more, PSI would be mostly noise."""
_MOST_CODES = 20
"""With more different numbers than this, a word among them is a fault, and not one more category."""
_GAPS = sorted({"", *ABSENT} - {"none"})
value, weight = pl.col("value"), pl.col("weight")


def drift_table(sample: Sample, measures: Sequence[Measure], bins: int, tasks: Sequence[str]) -> pl.LazyFrame:
    """Measure how far each column has drifted, in each group, from the reference rows.

    The sample's truth says which rows are the reference, and its `over` names the columns. Groups that differ in the
    keys `tasks` have separate references.
    """
    if not tasks:
        return _measure_task(sample, measures, bins)
    parts = []
    for task in sample.groups.select(tasks).unique(maintain_order=True).collect().iter_slices(1):
        rows = sample.input.then(partial(pl.LazyFrame.join, other=task.lazy(), on=tasks, how="semi", nulls_equal=True))
        parts.append(
            _measure_task(Sample(rows, sample.problem, selected=True), measures, bins, f" for {listing(task.row(0))}")
        )
    return pl.concat(parts)


def _measure_task(sample: Sample, measures: Sequence[Measure], bins: int, which: str = "") -> pl.LazyFrame:
    # A row whose truth is null belongs to neither side.
    problem = replace(sample.problem, drop=sample.problem.drop - {"truth"})
    new, old = (
        Sample(sample.input.then(partial(_side, is_reference=side)), problem, selected=True) for side in (False, True)
    )
    if not old.groups.collect()["n"].sum():
        raise DataError(f"no row meets `against`{which}, so there is nothing to compare with", "against")
    rows, reference = new.input.then_keep(new.preparation()), old.input.then_keep(old.preparation())
    reference = reference.then(lambda part: part.with_columns(group=pl.lit(0, pl.UInt32)))
    groups, parts = new.groups.select("group").collect(), []
    for i, column in track(enumerate(problem.over), "Measuring drift", len(problem.over)):
        found = _measure_column(rows, reference, _values(sample.input, f"over{i}", column.name), groups, measures, bins)
        parts.append(found.with_columns(column=pl.lit(column.name)))
    return with_keys(pl.concat(parts).lazy().sort("group", maintain_order=True).rename({"group": "parent"}), new)


def _side(rows: pl.LazyFrame, is_reference: bool) -> pl.LazyFrame:
    return rows.filter(pl.col("truth") == is_reference)


def _values(source: Source, inner: str, name: str) -> pl.Expr:
    """Return a column as floats if it holds or spells numbers or dates, and otherwise as text.

    If there are too many distinct texts, every text becomes True.
    """
    column, dtype = pl.col(inner), source.schema[inner]
    if dtype.is_numeric() or dtype.is_temporal():
        return (column.to_physical() if dtype.is_temporal() else column).cast(pl.Float64).fill_nan(None)
    text = column.cast(pl.String)
    distinct = source.map(lambda rows: rows.select(value=text).unique().head(2 * MOST_VALUES)).unique().collect()
    texts = _without_gaps(distinct.to_series())
    if dtype == pl.String and texts.count() and (ordered := as_ordered(texts)) is not None:
        return text.map_batches(partial(_as_floats, name=name, dtype=ordered.dtype), pl.Float64())
    numbers = as_numbers(texts)
    is_mostly_numbers = numbers.count() > max(_MOST_CODES, 0.9 * texts.count())
    if is_mostly_numbers and len(odd := texts.filter(numbers.is_null()).drop_nulls()):
        advice = "correct it, or if it marks a gap, make it null (in a spec, by `missing_values`)"
        raise DataError(f"column {name!r} holds numbers, but also {odd.min()!r}; {advice}", "columns")
    if texts.drop_nulls().n_unique() > MOST_VALUES:
        return pl.when(text.map_batches(_without_gaps, pl.String()).is_not_null()).then(True)
    return text.replace_strict(distinct.to_series(), texts, default=None, return_dtype=pl.String)


def _without_gaps(texts: pl.Series) -> pl.Series:
    texts = tidied(texts)
    return texts.scatter(texts.str.to_lowercase().is_in(_GAPS).fill_null(False).arg_true(), None)


def _as_floats(texts: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    if (ordered := as_ordered(_without_gaps(texts))) is None or (ordered.count() and ordered.dtype != dtype):
        raise DataError(f"column {name!r} holds many numbers or dates, but other text too; correct it", "columns")
    return ordered.to_physical().cast(pl.Float64)


def _sizes(rows: Source, column: pl.Expr) -> pl.DataFrame:
    """Return each `group`'s number of `values`, and the share of its weight that is `missing`."""
    count = pl.col("f").sum() if "f" in rows.schema else pl.len().cast(pl.Float64)
    sums = {"rows": count, "weight": stable_sum(pl.col("w")) if "w" in rows.schema else count}

    def summed(condition: pl.Expr) -> pl.DataFrame:
        parts = rows.map(lambda part: part.filter(condition).group_by("group").agg(**sums))
        return rows.collect(parts.group_by("group").agg(stable_sum(pl.col(name)) for name in sums))[0]

    all_rows = rows.remember("sizes", partial(summed, pl.lit(True)))
    both = all_rows.join(summed(column.is_null()), on="group", how="left", suffix=" missing")
    both = both.with_columns(pl.col("^.* missing$").fill_null(0.0))
    return both.select(
        "group", values=pl.col("rows") - pl.col("rows missing"), missing=pl.col("weight missing") / weight
    )


def _measure_column(
    rows: Source, reference: Source, column: pl.Expr, groups: pl.DataFrame, measures: Sequence[Measure], bins: int
) -> pl.DataFrame:
    """Measure the drift of one column. Return a row for each `group` and `metric`, with its `value` and `note`."""
    sizes = groups.join(_sizes(rows, column), on="group", how="left")
    count, dtype = _sizes(reference, column)["values"].sum(), rows.frame.select(column).collect_schema().dtypes()[0]
    why: pl.Expr = pl.when(pl.col("values").fill_null(0) == 0).then(pl.lit("the group has no values"))
    table = sizes.with_columns(**dict.fromkeys(["share", "reference_share", "gap"], pl.lit(None, pl.Float64)))
    if not count:
        why = pl.lit("the reference rows have no values")
    elif dtype == pl.Boolean:
        why = pl.lit(f"the column has over {MOST_VALUES:,} different texts")
    elif any(measure.compares_values for measure in measures) and sizes["values"].sum():
        new, old = (
            side.then(lambda part: part.with_columns(value=column).drop_nulls("value")) for side in (rows, reference)
        )
        found = by_value(new, old) if dtype == pl.String else by_quantile(new, old, groups.height, bins, float(count))
        table = _shares(*found, groups).join(sizes, on="group")
    measured = (
        table.with_columns(reference_values=count)
        .group_by("group")
        .agg(pl.first("values"), **{measure.name: measure.formula for measure in measures})
    )
    parts = []
    for measure in measures:
        lacking = why if measure.compares_values else pl.when(pl.col("values").is_null()).then(pl.lit("no rows"))
        note = pl.lit("its values have no order") if measure.needs_order and dtype != pl.Float64 else lacking
        defined = pl.when(note.is_null()).then(pl.col(measure.name).clip(*measure.bounds))
        parts.append(measured.select("group", metric=pl.lit(measure.name), value=defined, note=note))
    return pl.concat(parts)


def _shares(group_bins: pl.DataFrame, reference_bins: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Return each group's `share` and the `reference_share`, for every bin that the group or the reference has."""
    group_shares = group_bins.select("group", "bin", "gap", share=weight / stable_sum(weight).over("group"))
    reference_shares = groups.join(
        reference_bins.select("bin", reference_share=weight / stable_sum(weight)), how="cross"
    )
    both = reference_shares.join(group_shares, on=["group", "bin"], how="full", coalesce=True)
    return both.with_columns(pl.col("share", "reference_share").fill_null(0.0)).sort("group", "bin")
