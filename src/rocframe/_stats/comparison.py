"""The table that `compare` returns."""

from dataclasses import replace

import polars as pl

from rocframe._engine.naming import dropped_note, notes, pick
from rocframe._engine.sample import Sample
from rocframe._metrics.table import class_order, values
from rocframe._problem.problem import key_names
from rocframe._problem.result import MACRO, OWN_ROWS
from rocframe._stats.adjust import with_adjusted
from rocframe._stats.pairing import matched
from rocframe._stats.resampling import with_families
from rocframe._stats.sides import Comparison, Sides, compared_predictors, find_sides
from rocframe._stats.significance import Test


def comparison_table(sample: Sample, wanted: Comparison) -> pl.LazyFrame:
    if sample.problem.pair_on:
        sample = matched(sample)
    request = replace(wanted.request, labelling=wanted.request.labelling.settled(sample))
    wanted, table = replace(wanted, request=request), values(sample, request).collect()
    names = compared_predictors(sample.problem)
    turns = [[name] for name in names] if wanted.long else [names]
    tested = pl.concat(
        _tested(find_sides(sample, wanted, table, own), table).with_columns(turn=i, score=pl.lit(own[0]))
        for i, own in enumerate(turns)
    )
    order = ["family", "turn", "a", "b", *class_order(sample.problem)]
    return with_adjusted(tested, wanted.adjustment, ["family"]).sort(order, nulls_last=True).lazy()


def _tested(sides: Sides, table: pl.DataFrame) -> pl.DataFrame:
    sample, wanted = sides.sample, sides.wanted
    (metric,) = wanted.request.metrics
    counts = sample.groups.group_by("parent").agg(pl.col("n", "dropped").sum()).collect()
    a, b = pl.col("value_a"), pl.col("value_b")
    sizes = {
        name: pl.col(f"{name}_a") if sides.paired else pl.sum_horizontal(f"{name}_a", f"{name}_b")
        for name in ("n", "dropped")
    }
    absent = pl.when(pl.col("n_a").is_null() | pl.col("n_b").is_null()).then(pl.lit("one of the models has no rows"))
    pairs = sides.both(table.join(counts, on="parent"), "value", "note", "n", "dropped").with_columns(
        difference=a - b,
        size=pl.max_horizontal(a.abs(), b.abs()),
        note=pl.coalesce(absent, pl.when(b.is_null()).then("note_b"), "note_a", "note_b"),
        **sizes,
    )
    test: Test = wanted.inference.method
    tested = test.formula(pairs, sides)
    if "method" not in tested.columns:
        tested = tested.with_columns(method=pl.lit(test.name))

    families = with_families(sample.groups, sides.shared).group_by("family")
    rows = pl.col("n").sum() / (pl.col("parent").n_unique() if sides.paired else 1)
    keys = families.agg(pl.col(key_names(sides.shared)).first(), rows=rows).collect()
    joint, defined = test.joint, pl.col("difference").is_not_null()
    averaged = bool(wanted.request.averages) and metric.entry.per_class
    macro = pl.when(pl.col("positive").is_null() & averaged).then(pl.lit(MACRO))
    remark = pl.when(pl.col("note").is_null() if joint else defined).then("remark")
    flattered = pl.when(pl.col("p_value").is_not_null() & wanted.request.labelling.on_own_rows).then(pl.lit(OWN_ROWS))
    return tested.join(keys, on="family").with_columns(
        notes(macro, pl.col("note"), remark, flattered, pl.lit(wanted.hypothesis, pl.String), dropped_note()),
        predictor=pl.lit(", ".join(sides.names)) if joint else pick(sides.names, pl.col("a")),
        reference=None if joint else pick(sides.names, pl.col("b")),
        metric=pl.lit(metric.text),
        n="rows" if joint else "n",
    )
