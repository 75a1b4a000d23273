"""Influence on a sum over the curve's rises. For the AUC it is a row's placement less the AUC, over its class's size.

A row adds to its own block's term, and to the counts of every block from there down. So the row's influence is a
running sum of the term's slopes, less a constant that makes the influences of all rows add up to 0.
"""

from collections.abc import Callable
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.blocks import N, P, Ranking, cell, fp, fp0, in_units, tp, tp0, y
from rocframe._engine.ranking import members, ranking
from rocframe._engine.sample import Sample
from rocframe._engine.source import Step
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.rises import score_names
from rocframe._metrics.scores import Reduction, table_rise
from rocframe._problem.problem import Ties
from rocframe._stats.influence.moments import Summed, power_sums
from rocframe._stats.influence.units import (
    PHANTOMS,
    Classes,
    Influence,
    Observations,
    influence_columns,
    looked_up,
    poolings,
    stacked,
    with_sources,
)

by_p, by_tp, by_fp0, by_fp = (pl.col(f"by_{name}") for name in ("p", "tp", "fp0", "fp"))


def influence_on_scores(
    sample: Sample, observations: Observations, metric: ChosenMetric, ties: Ties, sources: pl.DataFrame
) -> Influence:
    """Return each row's influence on a sum over rises, which depends only on the row's tie block and class."""
    parts = []
    for micro in poolings(sources):
        ranked = sample.remember(
            ("members", micro), partial(members, sample, observations.rows, observations.carried, micro=micro)
        )
        step, _ = _slopes_of_blocks(sample, ranked.blocks, metric.formula(table_rise(ties)), sources, micro)
        columns = observations.influence(pl.when(y).then("positive").otherwise("tied"), second=~y)
        rows = ranked.beside(partial(_block_slopes, step=step))
        parts.append(rows.then(partial(_row_influences, columns=columns)))
    return Influence(stacked(parts), phantoms(sample, metric, sources))


def _block_slopes(blocks: pl.LazyFrame, step: Step) -> pl.LazyFrame:
    return step(blocks).select("cell", "key", "source", "positive", "tied")


def _row_influences(rows: pl.LazyFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.drop_nulls("source").select(columns)


def has_plain_rows(sample: Sample, terms: pl.DataFrame) -> bool:
    """Whether every row is a unit of weight 1, with one influence on each target."""
    return not (sample.problem.has_weights or terms["joint"].any())


def summed_from_rises(sample: Sample, metric: ChosenMetric, ties: Ties, sources: pl.DataFrame) -> Summed:
    """Sum the powers of the influences from the rises alone, where every row is a unit of weight 1.

    All positives of a rise have the same influence. So have the negatives tied with it, and the negatives between it
    and the rise before. The rises tell how many rows there are of each kind.
    """
    parts = []
    for micro in poolings(sources):
        ranked = ranking(sample, micro=micro)
        step, cells = _slopes_of_blocks(sample, ranked, metric.formula(table_rise(ties)), sources, micro)
        parts.append(ranked.map(partial(_sum_rises, step=step, small=sample.source.small)))
        tails = cells.lazy().select(influence_columns(pl.col("tail"), N - pl.col("reached"), pl.lit(True)))
        parts.append(power_sums(tails))
    return sample.source.collect(pl.concat(parts))[0]


def _sum_rises(rises: pl.LazyFrame, step: Step, small: bool) -> pl.LazyFrame:
    """Sum the powers of the influences of the three kinds of row that each rise counts."""
    earlier = pl.when(cell == cell.shift()).then(fp.shift()).otherwise("fp_before")
    kinds = {"positive": tp - tp0, "tied": fp - fp0, "above": fp0 - earlier}
    counted = {f"{name}s": times for name, times in kinds.items()}
    table = step(rises).select("source", *kinds, **counted).drop_nulls("source")
    table = table.collect(engine="in-memory" if small else "auto").lazy()
    return pl.concat(
        power_sums(table.select(influence_columns(pl.col(name), pl.col(f"{name}s"), pl.lit(name != "positive"))))
        for name in kinds
    )


def _slopes_of_blocks(
    sample: Sample, ranked: Ranking, reduction: Reduction, sources: pl.DataFrame, micro: bool
) -> tuple[Step, pl.DataFrame]:
    """Return a step that adds the value's derivatives to each tie block, and a table of the cells.

    The step adds the derivatives with respect to a `positive` in the block, a negative `tied` with the block, and a
    negative just `above` it. In the table, `reached` is the number of negatives that the cell's blocks cover, and
    `tail` is the derivative with respect to a negative that ranks below all of those.
    """
    slopes, counts = reduction.slopes, sample.counts
    assert slopes is not None, "only smooth metrics come here"
    by = {"by_p": slopes.p, "by_tp": slopes.tp, "by_fp0": slopes.fp0, "by_fp": slopes.fp}
    given = {name: pl.lit(0.0) if slope is None else slope for name, slope in by.items()}
    through_positives, through_negatives = (tp * by_tp, 0.0) if slopes.of_recall else (0.0, tp * by_tp)

    def with_slopes(blocks: pl.LazyFrame) -> pl.LazyFrame:
        blocks = blocks if "part" in blocks.collect_schema() else blocks.with_columns(part=0)
        return (blocks if counts else in_units(blocks)).with_columns(**given)

    sums = {
        "term": (tp - tp0) * by_p + through_positives,
        "pull": through_negatives + fp0 * by_fp0 + fp * by_fp,
        "up": by_tp,
        "right": by_fp0 + by_fp,
    }
    totals = {name: stable_sum(pl.col(name)) for name in sums}
    parts = ranked.map(
        lambda blocks: (
            with_slopes(blocks)
            .select(cell.set_sorted(), "part", fp, **sums)
            .group_by(cell)
            .agg(pl.col("part").first(), reached=fp.max(), **totals)
        )
    )
    parts = sample.source.hold(parts.sort("cell", "part"))

    sizes = ranked.cells if counts else in_units(ranked.cells.with_columns(scale=unit_of(P + N)))
    scale = _linear_slope(reduction.finish)
    summed = sizes.join(parts.group_by("cell").agg(pl.col("reached").max(), **totals), on="cell").with_columns(
        scale=scale * (1.0 if counts else pl.col("scale"))
    )
    cells = with_sources(summed, sources, **score_names(sample.problem, micro)).with_columns(
        head=-pl.col("term") / P * pl.col("scale"), tail=-pl.col("pull") / N * pl.col("scale")
    )
    offsets = (
        parts.select(
            "cell",
            "part",
            pl.col("up", "right").cum_sum(reverse=True).over("cell"),
            fp_before=pl.col("reached").shift(fill_value=0.0).over("cell"),
        )
        .join(cells.lazy().select("cell", "source", "scale", "head", "tail"), on="cell", how="left")
        .collect(engine="in-memory")
    )

    def step(blocks: pl.LazyFrame) -> pl.LazyFrame:
        def sum_below(slope: pl.Expr, total: str) -> pl.Expr:
            return pl.col(total) - (slope.cum_sum() if offsets["cell"].n_unique() == 1 else slope.cum_sum().over(cell))

        scale, up = pl.col("scale"), 0.0 if slopes.tp is None else sum_below(by_tp, "up") + by_tp
        rows = looked_up(with_slopes(blocks), offsets, ["cell", "part"])
        rows = rows.with_columns(tied=scale * (sum_below(by_fp0 + by_fp, "right") + by_fp) + pl.col("tail"))
        return rows.with_columns(positive=scale * (by_p + up) + pl.col("head"), above=pl.col("tied") + scale * by_fp0)

    return step, cells


def _linear_slope(finish: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Return the slope of the linear function `finish`, measured from 0 to P N, which is the scale of its input."""
    return (finish(P * N) - finish(pl.lit(0.0))) / (P * N)


def phantoms(sample: Sample, metric: ChosenMetric, sources: pl.DataFrame) -> pl.DataFrame:
    """Give each perfect ranking, which shows no variance, a phantom: a unit of the smaller class at the wrong end."""
    low, best = metric.bounds
    value = pl.col("value")
    if (perfect := sources.filter((value - low).abs().lt(1e-12) | (value - best).abs().lt(1e-12))).is_empty():
        return pl.DataFrame(schema=PHANTOMS)
    return (
        Classes(sample)
        .effective(perfect)
        .select(phantom="source", source="source", u=(best - low) / pl.min_horizontal(P, N))
    )
