"""Influence on a function of means: its derivative by each mean, times how far a row's term lies from that mean."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import add

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.calibration import fit_of
from rocframe._metrics.metric import UNIT, ChosenMetric
from rocframe._metrics.probabilities import outcome, probability_rows
from rocframe._metrics.recalibration import fitted
from rocframe._metrics.regression import model_errors, regression_rows
from rocframe._metrics.rowwise import Judged, Means, term_names, term_sums
from rocframe._metrics.table import summed_together
from rocframe._stats.influence.units import (
    PHANTOMS,
    STEP,
    Classes,
    Influence,
    Observations,
    looked_up,
    poolings,
    stacked,
    with_sources,
)


def of_means(
    sample: Sample, seen: Observations, metric: ChosenMetric, alike: Sequence[ChosenMetric], sources: pl.DataFrame
) -> Influence:
    """`alike` are the metrics whose sums were made together with this one's."""
    if metric.entry.input == "probability":
        per_class, alike = metric.entry.per_class, summed_together(alike, metric.entry.per_class)
        judged = [
            probability_rows(sample.problem, seen.carried, per_class=per_class, micro=micro)
            for micro in poolings(sources)
        ]
    else:
        judged = [regression_rows(sample, alike, *own) for own in model_errors(sample.problem).items()]
    formula: Means = metric.formula()
    of_all = formula.unlabelled if sample.problem.task.weight is not None else ()
    terms, parts, direct = dict(enumerate(formula.terms)), [], []
    for rows in judged:
        cells = with_sources(term_sums(sample, alike, rows), sources, **rows.names)
        slopes = cells.select("cell", "source", **slopes_by_means(metric))
        parts.append(_through(seen, rows, {i: term for i, term in terms.items() if i not in of_all}, slopes))
        if of_all:
            direct.append(_through(Observations.of(sample.every_row()), rows, {i: terms[i] for i in of_all}, slopes))
    phantoms = _phantoms(sample, sources.filter(is_perfect_share(pl.col("value"), metric)))
    return Influence(stacked(parts), phantoms, stacked(direct) if direct else None)


def _through(seen: Observations, rows: Judged, terms: dict[int, pl.Expr], slopes: pl.DataFrame) -> Source:
    """The influence through the means of some terms."""
    step = partial(_of_rows, rows=rows, terms=terms, slopes=slopes)
    return seen.rows.then(step).then(partial(_selected, columns=seen.influence(pl.col("slope"))))


def is_perfect_share(value: pl.Expr, metric: ChosenMetric) -> pl.Expr:
    return ((value < 1e-12) | (value > 1 - 1e-12)) & (metric.entry.input == "probability" and metric.bounds == UNIT)


def _phantoms(sample: Sample, perfect: pl.DataFrame) -> pl.DataFrame:
    """A perfect share has no variance. Its phantom is a unit of typical weight that goes the other way."""
    if perfect.is_empty():
        return pl.DataFrame(schema=PHANTOMS)
    sizes = Classes(sample).typical(pl.lit(0))
    return perfect.join(sizes, on="group").select(
        phantom="source", source="source", u=pl.col("typical") / pl.col("weight")
    )


def of_fits(sample: Sample, seen: Observations, metric: ChosenMetric, sources: pl.DataFrame) -> Influence:
    """A coefficient is where the mean gradient is 0, so a row moves it by its own gradient over the information."""
    parts = []
    for micro in poolings(sources):
        fit = fit_of(sample, metric.formula().model, micro)
        pulls = {f"pull{i}": pl.Series(column) / pl.col("weight") for i, column in enumerate(fit.covariance[:, -1].T)}
        names = probability_rows(sample.problem, per_class=True, micro=micro).names
        cells = with_sources(fit.cells.select("cell", **pulls).lazy(), sources, **names).select(
            "cell", "source", *pulls
        )
        slope = pl.sum_horizontal(pl.col(pull) * x for pull, x in zip(pulls, fit.terms, strict=True)) * (
            outcome - fitted
        )
        rows = seen.rows.then(fit.beside(seen.carried)).then(partial(looked_up, table=cells, on=["cell"]))
        parts.append(rows.then(partial(_selected, columns=seen.influence(slope))))
    return Influence(stacked(parts), pl.DataFrame(schema=PHANTOMS))


def _selected(rows: pl.LazyFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.select(columns)


def slopes_by_means(metric: ChosenMetric) -> dict[str, pl.Expr]:
    """From the columns of `term_sums`: each term's `mean`, and the value's `slope` by that term's sum."""
    formula: Means = metric.formula()
    means = [pl.col(name) / pl.col("weight") for name in term_names(metric)]
    columns: dict[str, pl.Expr] = {}
    for i, mean in enumerate(means):
        step = STEP * pl.when(mean != 0).then(mean.abs()).otherwise(1.0)
        up, down = (formula.finish(*means[:i], mean + sign * step, *means[i + 1 :]) for sign in (1, -1))
        columns |= {f"mean{i}": mean, f"slope{i}": ((up - down) / (2 * step)).fill_nan(0.0) / pl.col("weight")}
    return columns


def _of_rows(frame: pl.LazyFrame, rows: Judged, terms: dict[int, pl.Expr], slopes: pl.DataFrame) -> pl.LazyFrame:
    slope = reduce(add, (pl.col(f"slope{i}") * (term - pl.col(f"mean{i}")) for i, term in terms.items()))
    return looked_up(rows.step(frame), slopes, ["cell"]).with_columns(slope=slope)
