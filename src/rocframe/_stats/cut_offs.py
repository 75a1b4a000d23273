"""Intervals for chosen cut-offs, and for their rates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rocframe._engine.blocks import N, P, fpr, key, tpr
from rocframe._engine.contrasts import threshold
from rocframe._engine.naming import cell_names, notes
from rocframe._engine.sample import Sample
from rocframe._metrics.rules import ChosenRule, best_cut_offs, counts_at, found
from rocframe._stats.bootstrap import percentiles
from rocframe._stats.ends import named, spanning, wilson
from rocframe._stats.extremes import EXTREME, FEWEST
from rocframe._stats.inference import Inference
from rocframe._stats.influence.units import Classes
from rocframe._stats.resampling import Resampler, in_each_draw

_ON, _RATES, _ENDS = ["cell", "rule"], {"tpr_": tpr, "fpr_": fpr}, ("lower", "upper")


def with_intervals(
    chosen: pl.LazyFrame, sample: Sample, rules: Sequence[ChosenRule], inference: Inference[Any]
) -> pl.LazyFrame:
    """Add the interval of each chosen threshold, the intervals of its rates, and a `remark`.

    A rate's interval spans Wilson's interval and the percentiles of draws at the same cut-off. If the scored rows chose
    the cut-off, it also spans the percentiles of draws that choose again.
    """
    table, choosing = chosen.sort(_ON).collect(), sample.choosing or sample
    cut_off = {"": pl.when(found).then(threshold(key, sample.problem))}

    def at_the_same_keys(draws: Sample) -> pl.LazyFrame:
        return counts_at(draws, in_each_draw(table.select(*_ON, "key", "tied"), sample, draws))

    choose = partial(best_cut_offs, rules=rules)
    threshold_inferences = [inference.after_a_search() if rule.entry.searches else inference for rule in rules]
    rate_inferences = [inference] * len(rules) if sample.choosing else threshold_inferences
    chosen_again = _draw_percentiles(
        choosing, threshold_inferences, choose, cut_off | ({} if sample.choosing else _RATES)
    )
    held_fixed = _draw_percentiles(sample, rate_inferences, at_the_same_keys, _RATES)
    widest = table.select(*_ON, **_RATES).join(_sizes(sample), on="cell")
    for name, size in zip(_RATES, (P, N), strict=True):
        lowers, uppers = zip(*(wilson(pl.col(name), size, level.tails[0]) for level in rate_inferences), strict=True)
        ends = pl.concat_list(lowers).list.get("rule"), pl.concat_list(uppers).list.get("rule")
        for i, drawn in enumerate([held_fixed] if sample.choosing else [held_fixed, chosen_again]):
            widest = widest.join(drawn.select(*_ON, pl.col(f"{name}lower", f"{name}upper").name.suffix(str(i))), on=_ON)
            ends = spanning(ends, (pl.col(f"{name}lower{i}"), pl.col(f"{name}upper{i}")))
        widest = widest.with_columns(end.fill_nan(None).alias(name + side) for side, end in named(ends).items())
    rate_ends = [name + side for name in _RATES for side in _ENDS]
    threshold_ends = _threshold_intervals(chosen_again, choosing, rules, inference).rename({"cell": "origin"})
    table = table if sample.choosing else table.with_columns(origin="cell")
    both = table.join(threshold_ends, on=["origin", "rule"], how="left").join(widest.select(*_ON, *rate_ends), on=_ON)
    return both.with_columns(pl.when(found).then(pl.col(*_ENDS, *rate_ends, "se", "remark"))).lazy()


def _threshold_intervals(
    drawn: pl.DataFrame, sample: Sample, rules: Sequence[ChosenRule], inference: Inference[Any]
) -> pl.DataFrame:
    """Return the interval of each threshold, from the percentiles of its draws.

    Draws understate the spread of a quantile. So the interval of a quantile is widened to hold the quantiles at the two
    ends of Wilson's interval for its share. No draw goes past a class's most extreme row, so a cut-off near that row
    gets no interval.
    """
    sizes, fewest, parts = _sizes(sample), FEWEST["bootstrap"], []
    rates = best_cut_offs(sample, rules).select(*_ON, **_RATES).collect()
    beyond = [
        pl.min_horizontal(pl.col(rate), 1 - pl.col(rate)) * size for rate, size in zip(_RATES, (P, N), strict=True)
    ]
    for i, rule in enumerate(rules):
        ends = drawn.filter(rule=i).join(sizes, on="cell").join(rates, on=_ON)
        extreme = (pl.min_horizontal(beyond) < fewest - 1e-9).fill_null(False)
        if side := rule.entry.quantile_of:
            share, size = pl.lit(0.0) + rule.arguments[0], pl.lit(sizes[side]).gather("cell")
            shifted = [replace(rule, arguments=(end,)) for end in wilson(share, size, inference.tails[0])]
            cuts = best_cut_offs(sample, shifted).filter(found).with_columns(cut=threshold(key, sample.problem))
            spans = cuts.group_by("cell").agg(low=pl.min("cut"), high=pl.max("cut")).collect()
            ends = ends.join(spans, on="cell", how="left")
            ends = ends.with_columns(
                **named(spanning((pl.col("lower"), pl.col("upper")), (pl.col("low"), pl.col("high"))))
            )
            extreme = (pl.min_horizontal(share, 1 - share) * pl.col(side) < fewest - 1e-9).fill_null(False)
        remark = notes(pl.col("undrawn"), pl.when(extreme).then(pl.lit(EXTREME.format(fewest))))
        parts.append(ends.select(*_ON, *(pl.when(~extreme).then(end) for end in (*_ENDS, "se")), remark=remark))
    return pl.concat(parts)


def _sizes(sample: Sample) -> pl.DataFrame:
    """Return each cell's effective class sizes, `P` and `N`."""
    cells = sample.cell_numbers(sample.problem.cells()).with_columns(**cell_names(sample.problem)).collect()
    sizes = Classes.unclustered(sample).effective(cells).select("cell", P, N)
    return cells.select("cell").join(sizes, on="cell", how="left", maintain_order="left")


def _draw_percentiles(
    sample: Sample,
    by_rule: Sequence[Inference[Any]],
    measure: Callable[[Sample], pl.LazyFrame],
    values: dict[str, pl.Expr],
) -> pl.DataFrame:
    """Bootstrap the `values`, and return their percentiles by cell and rule.

    A value's name is the prefix of its columns. `by_rule` gives each rule's level.
    """
    cells, inference = sample.cell_numbers(sample.problem.cells()).collect(), by_rule[0]
    shape = (cells.height, len(by_rule), len(values))
    draws = np.empty((inference.resamples, *shape))
    if cells.height:
        resampler = Resampler(sample, len(sample.problem.by), bool(inference.stratify))
        batches = resampler.batches(inference, lambda drawn: measure(drawn).sort(_ON).select(**values))
        draws = np.concatenate([batch.to_numpy().reshape(-1, *shape) for batch in batches])
    tables = []
    for rule, level in enumerate(by_rule):
        ends = [
            end.alias(name + end.name)
            for i, name in enumerate(values)
            for end in percentiles(draws[:, :, rule, i].T, level)
        ]
        tables.append(cells.with_columns(*ends, rule=pl.lit(rule, pl.Int32)))
    return pl.concat(tables)
