"""The table that `compare` returns."""

from dataclasses import dataclass

import polars as pl

from rocframe._core.results import dropped_note, notes, pick
from rocframe._core.sample import Sample, key_names
from rocframe._metrics.table import Request, class_order
from rocframe._stats import significance
from rocframe._stats.adjust import with_adjusted
from rocframe._stats.contest import contest
from rocframe._stats.inference import Adjust, Inference
from rocframe._stats.pairing import matched
from rocframe._stats.resampling import with_blocks


@dataclass(frozen=True)
class Design:
    predictors: list[str]
    long: bool
    reference: object
    adjust: Adjust
    test_fraction: float | None


def comparison_table(sample: Sample, request: Request, wanted: Inference, design: Design) -> pl.LazyFrame:
    if sample.problem.pair_on:
        sample = matched(sample)
    sides, table = contest(sample, request, wanted, design.long, design.reference, design.predictors)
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
    if wanted.method == "corrected_t":
        tested = significance.corrected_t(pairs, sides, design.test_fraction)
    else:
        tested = getattr(significance, str(wanted.method))(pairs, sides)

    blocks = with_blocks(sample.groups, sides.shared).group_by("block")
    rows = pl.col("n").sum() / (pl.col("parent").n_unique() if sides.paired else 1)
    keys = blocks.agg(pl.col(key_names(sides.shared)).first(), rows=rows).collect()
    joint, defined = wanted.method == "delong_joint", pl.col("difference").is_not_null()
    averaged = (
        bool(request.averages) and not request.asked[0].metric.whole and request.asked[0].metric.kind != "probability"
    )
    macro = pl.when(pl.col("positive").is_null() & averaged).then(pl.lit("macro average"))
    remark = pl.when(pl.col("note").is_null() if joint else defined).then("remark")
    return (
        with_adjusted(tested, design.adjust, ["block"])
        .join(keys, on="block")
        .sort("block", "a", "b", *class_order(sample.problem), nulls_last=True)
        .with_columns(
            notes(macro, pl.col("note"), remark, dropped_note()),
            predictor=pl.lit(", ".join(sides.names)) if joint else pick(sides.names, pl.col("a")),
            reference=None if joint else pick(sides.names, pl.col("b")),
            metric=pl.lit(request.asked[0].text),
            method=pl.lit(wanted.method),
            n="rows" if joint else "n",
        )
        .lazy()
    )
