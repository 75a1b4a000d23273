"""A function of means on all slices of a column and on their rests, from two passes over the rows.

The first pass sums each term by slice, which gives every value and its slopes. A row's influence is its weight times
Σ slope (term - mean). The second pass sums the products of the terms' distances from their own slice's means. A rest's
variance follows from those of the slices that make it up, so no sum is ever taken from a larger one.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import ChosenMetric, value_rows
from rocframe._metrics.probabilities import probability_rows
from rocframe._metrics.regression import model_errors, regression_rows
from rocframe._metrics.rowwise import Judged, Means, from_sums, term_names
from rocframe._problem.problem import Problem
from rocframe._stats.inference import Inference
from rocframe._stats.influence.means import is_perfect_share, slopes_by_means
from rocframe._stats.influence.t_interval import LONG_TAIL, degrees_of_freedom, t_intervals
from rocframe._stats.influence.units import PHANTOM
from rocframe._stats.intervals import within_range
from rocframe._stats.slices.cuts import Cut
from rocframe._stats.slices.sides import with_note_of_sides

_SLICE = ["cell", "part"]
weight, rows_in = pl.col("weight"), pl.col("m0")


def applies(metric: ChosenMetric, problem: Problem) -> bool:
    is_averaged = metric.entry.per_class and problem.task.averaged
    is_rowwise = metric.entry.input in ("probability", "regression")
    return is_rowwise and isinstance(metric.formula(), Means) and not (problem.unit or problem.estimated or is_averaged)


def moments(sample: Sample, rows: Source, cut: Cut, metric: ChosenMetric) -> Iterator[pl.DataFrame]:
    """Yield the value, note and moments of each slice and of its rest, by `predictor` and the cut's `part`."""
    problem, code = sample.problem, cut.code
    if metric.entry.input == "probability":
        kept = ["part", *problem.with_role("frequency")]
        models = [probability_rows(problem, kept, per_class=metric.entry.per_class)]
    else:
        models = [regression_rows(sample, [metric], *errors) for errors in model_errors(problem).items()]
    columns = {f"term{i}": term.cast(pl.Float64) for i, term in enumerate(metric.formula().terms)}
    columns |= {text: condition for condition, text in metric.formula().caveats}
    columns["times"] = pl.col("f").cast(pl.Float64) if problem.frequency else pl.lit(1.0)
    columns["w"] = pl.col("w") if problem.weighted else pl.lit(1.0)
    for judged in models:
        terms = rows.then_keep(partial(_terms, code=code, judged=judged, columns=columns))
        sums = _first_pass(terms, metric, problem)
        inside, rest = (_with_value(side, metric, judged) for side in (sums, _sum_other_slices(sums)))
        yield _both_sides(inside, rest, _second_pass(terms, inside, rest, metric), metric)


def _terms(rows: pl.LazyFrame, code: pl.Expr, judged: Judged, columns: dict[str, pl.Expr]) -> pl.LazyFrame:
    return judged.step(rows.with_columns(part=code)).select(*_SLICE, **columns)


def _summed(rows: Source, sums: dict[str, pl.Expr]) -> pl.DataFrame:
    parts = rows.collect(rows.map(lambda part: part.group_by(_SLICE).agg(**sums)))[0]
    return parts.group_by(_SLICE).agg(stable_sum(pl.col(name).cast(pl.Float64)) for name in sums).sort(_SLICE)


def _first_pass(terms: Source, metric: ChosenMetric, problem: Problem) -> pl.DataFrame:
    """Sum each slice's rows, weights, weighted terms and caveats."""
    w = pl.col("w")
    sums = {"m0": pl.sum("times"), "weight": stable_sum(w) if problem.has_weights else w.sum()}
    sums |= {name: stable_sum(w * pl.col(f"term{i}")) for i, name in enumerate(term_names(metric))}
    return _summed(terms, sums | {text: pl.sum(text) for _, text in metric.formula().caveats})


def _sum_other_slices(sums: pl.DataFrame) -> pl.DataFrame:
    """Return the sums of each slice's rest, by adding the slices before it to the slices after it."""
    each = pl.exclude(_SLICE)
    before, after = each.cum_sum().shift(fill_value=0.0), each.cum_sum(reverse=True).shift(-1, fill_value=0.0)
    return sums.with_columns((before + after).over("cell"))


def _with_value(sums: pl.DataFrame, metric: ChosenMetric, judged: Judged) -> pl.DataFrame:
    values = value_rows(sums.lazy(), [(metric, *from_sums(metric))], **judged.names).collect()
    side = sums.select(*_SLICE, "m0", "weight", **slopes_by_means(metric))
    return side.hstack(values.select("predictor", "value", "note"))


def _second_pass(terms: Source, inside: pl.DataFrame, rest: pl.DataFrame, metric: ChosenMetric) -> pl.DataFrame:
    """Sum, for each slice, what the variances and their degrees of freedom need.

    The `product` columns sum the squared weights times the products of the terms' distances from their means. `m4` sums
    the fourth powers of the rows' influences on their slice. `rest_m4` does so for their influences on the rest of the
    largest slice, which is the only rest that can be smaller than its slice.
    """
    numbers = range(len(metric.formula().terms))
    largest = rest.filter(rows_in == rows_in.min().over("cell")).unique("cell", keep="first", maintain_order=True)
    slopes = pl.col(r"^(mean|slope)\d+$")
    known = (
        inside.select(*_SLICE, weight, slopes).join(largest.select("cell", slopes), on="cell", suffix="_rest").lazy()
    )
    times, each = pl.col("times"), pl.col("w") / pl.col("times")

    def influence(side: str) -> pl.Expr:
        return each * pl.sum_horizontal(
            pl.col(f"slope{i}{side}") * (pl.col(f"term{i}") - pl.col(f"mean{i}{side}")) for i in numbers
        )

    # With a first distance of 1, the same products give the squared weights and the distances alone.
    distances = [pl.lit(1.0), *(pl.col(f"term{i}") - pl.col(f"mean{i}") for i in numbers)]
    products = {
        f"product{i}{j}": times * (each / weight) ** 2 * distances[i] * distances[j]
        for i, j in combinations_with_replacement(range(len(distances)), 2)
    }
    products |= {"m4": times * (influence("") ** 2) ** 2, "rest_m4": times * (influence("_rest") ** 2) ** 2}
    rows = terms.then(lambda part: part.join(known, on=_SLICE, maintain_order="left").select(*_SLICE, **products))
    return _summed(rows, {name: stable_sum(pl.col(name)) for name in products})


def _squared_influences(count: int, side: str) -> pl.Expr:
    """Return the sum of the squared influences of a slice's rows, on the value whose columns end in `side`."""
    slopes = [pl.col(f"slope{i}{side}") * weight for i in range(count)]
    offset = pl.sum_horizontal(
        slope * (pl.col(f"mean{i}") - pl.col(f"mean{i}{side}")) for i, slope in enumerate(slopes)
    )
    factors = [offset, *slopes]
    return pl.sum_horizontal(
        factors[i] * factors[j] * pl.col(f"product{min(i, j)}{max(i, j)}")
        for i, j in product(range(count + 1), repeat=2)
    ).clip(0)


def _both_sides(inside: pl.DataFrame, rest: pl.DataFrame, products: pl.DataFrame, metric: ChosenMetric) -> pl.DataFrame:
    """Put the value, note and moments of each slice beside those of its rest."""
    term_count, slices = len(metric.formula().terms), inside.hstack(products.drop(_SLICE))
    others = slices.lazy().join(rest.lazy(), on="cell", suffix="_rest", maintain_order="left_right")
    squares = pl.col("product00") * (weight / pl.col("weight_rest")) ** 2
    rest_moments = (
        others.filter(pl.col("part") != pl.col("part_rest"))
        .select(
            "cell", "rest_m4", part="part_rest", rest_m2=_squared_influences(term_count, "_rest"), rest_squares=squares
        )
        .group_by(_SLICE)
        .agg(stable_sum(pl.col(name)) for name in ("rest_m2", "rest_m4", "rest_squares"))
        .collect()
    )
    sides = slices.select(
        *_SLICE, "predictor", "value", "note", "m0", "m4", m2=_squared_influences(term_count, ""), squares="product00"
    )
    rest_values = rest.select(rest="value", why="note", rest_m0="m0")
    return sides.hstack(rest_values).join(rest_moments, on=_SLICE, how="left").drop("cell")


def finish_sides(
    table: pl.DataFrame, metric: ChosenMetric, problem: Problem, inference: Inference[Any]
) -> pl.DataFrame:
    """Turn moments into the columns of `SIDES`. A perfect share gets its phantom, as in any other result."""

    def spread(value: pl.Expr, side: str) -> pl.DataFrame:
        m0, m2, m4, squares = (pl.when(value.is_not_null()).then(side + name) for name in ("m0", "m2", "m4", "squares"))
        phantom = pl.when(is_perfect_share(value, metric)).then(squares).otherwise(0.0)
        return table.with_row_index("target").select(
            "target",
            value=value,
            variance=m2 * m0 / (m0 - 1) + PHANTOM * phantom**2,
            degrees=m0 - 1,
            m0=m0,
            m2=m2 + PHANTOM * phantom**2,
            m4=m4 + PHANTOM * phantom**4,
        )

    inside, rest, degrees = spread(pl.col("value"), ""), spread(pl.col("rest"), "rest_"), degrees_of_freedom(LONG_TAIL)
    ends = t_intervals(inside, metric, inference).drop("target").rename({"why": "remark"})
    both = table.hstack(ends).hstack(inside.select(slice_variance="variance", slice_degrees=degrees))
    both = both.hstack(rest.select(rest_variance="variance", rest_degrees=degrees)).with_columns(
        notes(pl.col("note"), pl.col("remark")),
        reason="note",
        variance=pl.col("slice_variance") + pl.col("rest_variance"),
        interval=pl.when(pl.col("lower").is_not_null()).then(pl.lit("influence")),
        positive=pl.lit(None, pl.String),
        metric=pl.lit(metric.text),
    )
    return with_note_of_sides(within_range(both.lazy(), [metric], problem).collect())
