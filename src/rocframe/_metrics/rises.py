"""The values of metrics of scores: their formulas, reduced over the rises of each cell."""

from collections.abc import Mapping, Sequence

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import N, P, Ranking, has_both_classes, in_units
from rocframe._engine.naming import cell_names, model_names
from rocframe._engine.ranking import ranking
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import ChosenMetric, value_rows
from rocframe._metrics.scores import Reduction, table_rise
from rocframe._problem.problem import Problem, Ties


def reduce_rises(sample: Sample, ranked: Ranking, reductions: Mapping[str, Reduction]) -> pl.LazyFrame:
    """Give each cell's `P`, `N` and the result of each reduction, which is null without the classes that it needs."""
    # A cell without positives has no rise.
    finished = {
        name: pl.when(reduction.is_defined(sample.problem, (P + N) / pl.col("unit"))).then(
            reduction.finish(pl.col(name).fill_null(0.0))
        )
        for name, reduction in reductions.items()
    }
    formulas = {name: reduction.arithmetic for name, reduction in reductions.items() if reduction.arithmetic}
    if ranked.sums and len(formulas) == len(reductions):
        return _as_they_are(ranked.sums(formulas)).with_columns(**finished)

    def reduce(values: pl.Expr, reduction: Reduction) -> pl.Expr:
        if reduction.how == "sum":
            return values.sum() if reduction.exact and sample.counts else stable_sum(values)
        return values.max() if reduction.how == "max" else values.min()

    # Scaling takes a pass over the rises. A ranking that offers `sums` has found that its weights need none.
    scaled = _as_they_are if sample.counts or ranked.sums else in_units
    terms = {name: reduction.term for name, reduction in reductions.items()}
    reduced = {name: reduce(pl.col(name), reduction) for name, reduction in reductions.items()}
    parts = ranked.map(
        lambda rises: scaled(rises).select(pl.col("cell").set_sorted(), **terms).group_by("cell").agg(**reduced)
    )
    if sample.source.split:
        parts = parts.group_by("cell").agg(**reduced)
    if sample.counts:
        return scaled(ranked.cells).join(parts, on="cell", how="left").with_columns(**finished)
    cells = scaled(ranked.cells.with_columns(sizes=pl.struct(P, N)))
    return cells.join(parts, on="cell", how="left").select("cell", pl.col("sizes").struct.unnest(), **finished)


def _as_they_are(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.with_columns(unit=1.0)


def score_names(problem: Problem, micro: bool) -> dict[str, pl.Expr]:
    """Give the columns that name the values of each `cell`."""
    return model_names(problem) | {"average": pl.lit("micro")} if micro else cell_names(problem)


def score_values(
    sample: Sample, chosen: Sequence[ChosenMetric], ties: Ties, *, micro: bool = False, at_random: bool = False
) -> pl.LazyFrame:
    rise = table_rise(ties)
    reductions: dict[str, Reduction] = {f"m{i}": chosen_metric.formula(rise) for i, chosen_metric in enumerate(chosen)}
    sheet = reduce_rises(sample, ranking(sample, micro=micro), reductions)
    values = [
        pl.when(has_both_classes).then(reduction.chance) if at_random and reduction.chance is not None else pl.col(name)
        for name, reduction in reductions.items()
    ]
    support = {} if micro else {"support": P + N if sample.problem.task.pairwise else P}
    identity = score_names(sample.problem, micro) | support
    whys = [reduction.why_undefined(sample.problem) for reduction in reductions.values()]
    sheet = sample.source.hold(sheet) if len(chosen) > 1 else sheet
    return value_rows(sheet, zip(chosen, values, whys, strict=True), **identity)
