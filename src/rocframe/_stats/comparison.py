"""The table that `compare` returns."""

from dataclasses import replace
from math import isfinite

import polars as pl

from rocframe._engine.naming import dropped_note, notes, pick
from rocframe._engine.sample import Sample
from rocframe._metrics.averages import UNLIKE
from rocframe._metrics.confusion import cut_off_rows
from rocframe._metrics.table import class_order, group_values, values
from rocframe._metrics.unlabelled import rows_for
from rocframe._problem.cut_off import OWN_ROWS
from rocframe._problem.problem import Problem, key_names
from rocframe._stats.adjust import with_adjusted
from rocframe._stats.combined_differences import combined_test
from rocframe._stats.combining.values import refuse_clusters_across_parts
from rocframe._stats.few_rows import class_sizes, smaller_classes
from rocframe._stats.pairing import matched
from rocframe._stats.resampling import with_families
from rocframe._stats.sides import Comparison, Sides, compared_predictors, find_sides
from rocframe._stats.significance import Test

TESTED = ("lower", "upper", "se", "df", "statistic", "p_value")


def comparison_table(sample: Sample, comparison: Comparison) -> pl.LazyFrame:
    """Test every pair of sides on every metric. All tests in a group are adjusted together, as one family."""
    refuse_clusters_across_parts(sample, comparison.combinings)
    if sample.problem.pair_on:
        sample = matched(sample)
    parts = []
    for number, single in enumerate(comparison.each_metric()):
        request = replace(single.request, labelling=single.request.labelling.settled(sample, printed=True))
        # A baseline is made from the true labels.
        rows = sample if request.baselines else rows_for(sample, request.metrics[0])
        single, table = replace(single, request=request), values(rows, request).collect()
        names = compared_predictors(sample.problem, request.metrics[0])
        for turn, predictors in enumerate([[name] for name in names] if single.long else [names]):
            tested = _test_pairs(find_sides(rows, single, table, predictors), table)
            parts.append(tested.with_columns(number=number, turn=turn, score=pl.lit(predictors[0])))
    order = ["family", "number", "turn", "a", "b", *class_order(sample.problem)]
    table = with_adjusted(pl.concat(parts, how="diagonal_relaxed"), comparison.adjustment, ["family"])
    return table.sort(order, nulls_last=True).lazy()


def _test_pairs(sides: Sides, table: pl.DataFrame) -> pl.DataFrame:
    """Test the pairs of sides on one metric, whose values are in `table`, and add the result's other columns."""
    sample, comparison = sides.sample, sides.comparison
    (metric,) = comparison.request.metrics
    counted = sample.with_unlabelled() if sample.problem.proxy else sample
    all_counts = counted.groups.group_by("parent").agg(pl.col("n", "dropped").sum())
    labelled = sample.groups.group_by("parent").agg(labelled=pl.when(not sample.problem.unlabelled).then(pl.sum("n")))
    counts = all_counts.join(labelled, on="parent").collect()
    a, b, (low, high) = pl.col("value_a"), pl.col("value_b"), metric.bounds
    sizes = {
        name: pl.col(f"{name}_a") if sides.paired else pl.sum_horizontal(f"{name}_a", f"{name}_b")
        for name in ("n", "dropped", "labelled")
    }
    absent = pl.when(pl.col("n_a").is_null() | pl.col("n_b").is_null()).then(pl.lit("one of the models has no rows"))
    pairs = sides.both(table.join(counts, on="parent"), "value", "note", *sizes).with_columns(
        difference=a - b,
        predictor_value=a,
        reference_value=b,
        predictor_n="n_a",
        reference_n="n_b",
        size=pl.max_horizontal(a.abs(), b.abs(), high - low if isfinite(high - low) else 0.0),
        note=pl.coalesce(absent, pl.when(b.is_null()).then("note_b"), "note_a", "note_b"),
        **sizes,
    )
    pairs = _without_unlike_averages(pairs, sides, table).with_columns(fewer=smaller_classes(pairs, sides))
    if comparison.request.labelling.cut_offs:
        stated = cut_off_rows(sample, comparison.request.labelling).select("parent", "predictor", "rule", "cut_off")
        both = sides.both(stated.collect(), "rule", "cut_off")
        pairs = pairs.hstack(
            both.select(rule="rule_a", cut_off="cut_off_a", reference_rule="rule_b", reference_cut_off="cut_off_b")
        )
    test: Test = comparison.inference.method
    tested = combined_test(pairs, sides) if comparison.combinings else test.formula(pairs, sides)
    defaults = dict.fromkeys((*TESTED, "gain"), pl.lit(None, pl.Float64)) | {"method": pl.lit(test.name)}
    tested = tested.with_columns(
        default.alias(name) for name, default in defaults.items() if name not in tested.columns
    )
    families = with_families(sample.groups, sides.shared).group_by("family")
    rows = pl.col("n").sum() / (pl.col("parent").n_unique() if sides.paired else 1)
    keys = families.agg(pl.col(key_names(sides.shared)).first(), rows=rows).collect()
    joint, defined = test.joint, pl.col("difference").is_not_null()
    averaged = bool(comparison.request.averages) and metric.entry.per_class
    remark = pl.when(pl.col("note").is_null() if joint else defined).then("remark")
    flattered = pl.when(pl.col("p_value").is_not_null() & comparison.request.labelling.chooses_on_scored_rows).then(
        pl.lit(OWN_ROWS)
    )
    return tested.join(keys, on="family").with_columns(
        notes(pl.col("note"), remark, flattered, pl.lit(comparison.hypothesis, pl.String), dropped_note()),
        predictor=pl.lit(", ".join(sides.names)) if joint else pick(sides.names, pl.col("a")),
        reference=None if joint else pick(sides.names, pl.col("b")),
        average=pl.when(pl.col("positive").is_null() & averaged).then(pl.lit("macro")),
        metric=pl.lit(metric.text),
        df=pl.when(pl.col("df").is_finite(), pl.col("p_value").is_not_null()).then("df"),
        n="rows" if joint else "n",
        worth=pl.col("labelled") * pl.col("gain") if sample.problem.proxy else None,
    )


def _without_unlike_averages(pairs: pl.DataFrame, sides: Sides, table: pl.DataFrame) -> pl.DataFrame:
    """Set the difference of two averages to null if they are over different classes or labels.

    A model that never predicts a hard class would otherwise gain by that in its macro precision. A baseline is exempt,
    since it may predict a single class, and so is each small part under `combine`.
    """
    if sides.baseline or sides.comparison.combinings or (terms := _averaged_terms(sides, table)) is None:
        return pairs
    listed = sides.both(terms.group_by("parent", "predictor").agg(pl.col("term").sort()), "term")
    is_average = pl.col("positive").is_null() | _is_over_labels(sides.sample.problem)
    unlike = pl.lit(listed["term_a"] != listed["term_b"]) & is_average & pl.col("difference").is_not_null()
    return pairs.with_columns(
        difference=pl.when(unlike).then(None).otherwise("difference"),
        note=pl.when(unlike).then(pl.lit(UNLIKE)).otherwise("note"),
    )


def _averaged_terms(sides: Sides, table: pl.DataFrame) -> pl.DataFrame | None:
    """Name each `term` of the averages, by `parent` and `predictor`. Return None if the metric has no average."""
    sample, request = sides.sample, sides.comparison.request
    (metric,) = request.metrics
    if _is_over_labels(sample.problem):
        labels = sample.groups.select("group", "parent", term=pl.concat_str(sample.problem.part_keys))
        return group_values(sample, request).drop_nulls("value").join(labels, on="group").collect()
    if metric.entry.over_classes:
        return sides.members.join(class_sizes(sample), on="parent").rename({"label": "term"})
    term = pl.concat_str("positive", "negative", separator="\0", ignore_nulls=True)
    return table.drop_nulls(["value", "positive"]).with_columns(term=term) if metric.entry.per_class else None


def _is_over_labels(problem: Problem) -> bool:
    return bool(problem.parts and not problem.folds)
