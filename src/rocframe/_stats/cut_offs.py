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
from rocframe._stats.extremes import EXTREME, FEWEST
from rocframe._stats.inference import Inference
from rocframe._stats.influence.units import Classes
from rocframe._stats.proportions import wilson
from rocframe._stats.resampling import Resampler, in_each_draw

_ON, _RATES, _ENDS = ["cell", "rule"], {"tpr_": tpr, "fpr_": fpr}, ("lower", "upper")


def with_intervals(
    chosen: pl.LazyFrame, sample: Sample, rules: Sequence[ChosenRule], wanted: Inference[Any]
) -> pl.LazyFrame:
    """Add the ends of each threshold and of its rates, and a `remark`.

    A rate's interval spans Wilson's, that of draws at the same cut-off, and where the scored rows chose it, that of
    draws that choose again.
    """
    table, choosing = chosen.sort(_ON).collect(), sample.choosing or sample
    cut_off = {"": pl.when(found).then(threshold(key, sample.problem))}

    def at_the_same_keys(draws: Sample) -> pl.LazyFrame:
        return counts_at(draws, in_each_draw(table.select(*_ON, "key", "tied"), sample, draws))

    choose = partial(best_cut_offs, rules=rules)
    again = _drawn(choosing, len(rules), wanted, choose, cut_off | ({} if sample.choosing else _RATES))
    given = _drawn(sample, len(rules), wanted, at_the_same_keys, _RATES)
    rates = table.select(*_ON, **_RATES).join(_sizes(sample), on="cell")
    ends = {
        name + side: end
        for name, size in zip(_RATES, (P, N), strict=True)
        for side, end in zip(_ENDS, wilson(pl.col(name), size, wanted.tails[0]), strict=True)
    }
    parts = [given, rates.with_columns(**ends).fill_nan(None), *([] if sample.choosing else [again])]
    spans = pl.concat(part.select(*_ON, *ends) for part in parts).group_by(_ON)
    widest = spans.agg(pl.col("^.*lower$").min().clip(0, 1), pl.col("^.*upper$").max().clip(0, 1))

    own = _of_thresholds(again, choosing, rules, wanted).rename({"cell": "origin"})
    table = table if sample.choosing else table.with_columns(origin="cell")
    both = table.join(own, on=["origin", "rule"], how="left").join(widest, on=_ON)
    return both.with_columns(pl.when(found).then(pl.col(*_ENDS, *ends, "se", "remark"))).lazy()


def _of_thresholds(
    drawn: pl.DataFrame, sample: Sample, rules: Sequence[ChosenRule], wanted: Inference[Any]
) -> pl.DataFrame:
    """Draws understate the spread of a quantile, so its interval spans the quantiles at Wilson's ends too."""
    sizes, fewest, parts = _sizes(sample), FEWEST["bootstrap"], []
    for i, rule in enumerate(rules):
        own, extreme = drawn.filter(rule=i).join(sizes, on="cell"), pl.lit(False)
        if side := rule.entry.quantile_of:
            share, size = pl.lit(0.0) + rule.arguments[0], pl.lit(sizes[side]).gather("cell")
            shifted = [replace(rule, arguments=(end,)) for end in wilson(share, size, wanted.tails[0])]
            cuts = best_cut_offs(sample, shifted).filter(found).with_columns(cut=threshold(key, sample.problem))
            spans = cuts.group_by("cell").agg(low=pl.min("cut"), high=pl.max("cut")).collect()
            own = own.join(spans, on="cell", how="left")
            own = own.with_columns(pl.min_horizontal("lower", "low"), pl.max_horizontal("upper", "high"))
            extreme = (pl.min_horizontal(share, 1 - share) * pl.col(side) < fewest - 1e-9).fill_null(False)
        remark = notes(pl.col("undrawn"), pl.when(extreme).then(pl.lit(EXTREME.format(fewest))))
        parts.append(own.select(*_ON, *(pl.when(~extreme).then(end) for end in (*_ENDS, "se")), remark=remark))
    return pl.concat(parts)


def _sizes(sample: Sample) -> pl.DataFrame:
    """Each cell's effective numbers of rows."""
    cells = sample.cell_numbers(sample.problem.cells()).with_columns(**cell_names(sample.problem)).collect()
    sizes = Classes(sample.afresh(sample.problem.unclustered())).effective(cells).select("cell", P, N)
    return cells.select("cell").join(sizes, on="cell", how="left", maintain_order="left")


def _drawn(
    sample: Sample,
    rules: int,
    wanted: Inference[Any],
    measure: Callable[[Sample], pl.LazyFrame],
    values: dict[str, pl.Expr],
) -> pl.DataFrame:
    """By cell and rule, the percentiles of each value, under its name as a prefix."""
    each = pl.LazyFrame().select(rule=pl.int_range(rules, dtype=pl.Int32))
    table = sample.cell_numbers(sample.problem.cells()).join(each, how="cross", maintain_order="left_right").collect()
    draws = np.empty((wanted.resamples, 0, len(values)))
    if table.height:
        resampler = Resampler(sample, len(sample.problem.by), bool(wanted.stratify))
        batches = resampler.batches(wanted, lambda drawn: measure(drawn).sort(_ON).select(**values))
        draws = np.concatenate([batch.to_numpy().reshape(-1, table.height, len(values)) for batch in batches])
    for i, name in enumerate(values):
        table = table.with_columns(end.alias(name + end.name) for end in percentiles(draws[:, :, i].T, wanted))
    return table
