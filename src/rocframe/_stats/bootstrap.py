"""Percentile intervals for metrics, and for chosen cut-offs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rocframe._core.contrasts import threshold
from rocframe._core.naming import notes
from rocframe._core.sample import Sample
from rocframe._metrics.metric import NAME, is_kind
from rocframe._metrics.rules import ChosenRule, best_cut_offs, counts_at, found
from rocframe._metrics.table import Request, values
from rocframe._ranking.blocks import fpr, key, tpr
from rocframe._stats.inference import Inference
from rocframe._stats.resampling import Floats, Resampler, in_each_draw

_HUGE = 1e307


def draw_values(sample: Sample, request: Request, wanted: Inference[Any], shared: int) -> tuple[pl.DataFrame, Floats]:
    """The names of the values, and a row of draws for each; NaN where a draw is undefined."""
    named, drawn = [], []
    for stratified in (True, False):
        kinds = [
            (one, average)
            for one in request.metrics
            for average in (None, *(request.averages if one.entry.per_class else ()))
            if wanted.stratifies(one, average) == stratified
        ]
        if not kinds:
            continue
        own = replace(request, metrics=tuple(dict.fromkeys(one for one, _ in kinds)), infinite=True)
        names, draws = _draws(Resampler(sample, shared, stratified), own, wanted)
        kept = names.select(pl.any_horizontal(is_kind(one, average) for one, average in kinds)).to_series()
        named.append(names.filter(kept))
        drawn.append(draws[kept.to_numpy()])
    return pl.concat(named), np.concatenate(drawn)


def _draws(resampler: Resampler, request: Request, wanted: Inference[Any]) -> tuple[pl.DataFrame, Floats]:
    names = values(resampler.sample, request).select(NAME).sort(NAME).collect()
    if names.is_empty():
        return names, np.empty((0, wanted.resamples))
    rises_only = len(request.with_input("score")) == len(request.metrics) and not request.baselines

    def measure(drawn: Sample) -> pl.LazyFrame:
        return values(drawn, request.redrawn(drawn)).sort(NAME).select("value")

    batches = resampler.batches(wanted, measure, rises_only)
    return names, np.concatenate([batch["value"].to_numpy().reshape(-1, names.height) for batch in batches]).T


def percentiles(draws: Floats, wanted: Inference[Any]) -> pl.DataFrame:
    """`lower` and `upper` for each row of draws, and in `undrawn` a note of the undefined ones."""
    undefined = np.isnan(draws).sum(axis=1)
    some = undefined < draws.shape[1]
    ends = np.full((2, len(draws)), np.nan)
    # NumPy cannot interpolate next to infinity, so a huge number stands in for it.
    ends[:, some] = np.nanquantile(draws[some].clip(-_HUGE, _HUGE), wanted.tails, axis=1)
    ends = np.where(np.abs(ends) > _HUGE * 1e-20, np.copysign(np.inf, ends), ends)
    table = pl.DataFrame({"lower": ends[0], "upper": ends[1], "undrawn": undefined}, nan_to_null=True)
    count = pl.col("undrawn")
    return table.with_columns(
        undrawn=pl.when(count > 0).then(pl.format(f"{{}} of {draws.shape[1]} draws undefined", count))
    )


def with_interval(table: pl.LazyFrame, sample: Sample, request: Request, wanted: Inference[Any]) -> pl.LazyFrame:
    names, draws = draw_values(sample, replace(request, baselines=()), wanted, len(sample.problem.by))
    joined = table.join(names.hstack(percentiles(draws, wanted)).lazy(), on=NAME, how="left", nulls_equal=True)
    lower, upper = (pl.when(pl.col("value").is_not_null()).then(end) for end in ("lower", "upper"))
    biased = pl.any_horizontal(False, *(pl.col("metric") == one.text for one in request.metrics if one.entry.biased))
    doubt = (
        pl.when(lower == upper)
        .then(pl.lit("the draws do not vary, which understates the uncertainty"))
        .when(biased & lower.is_not_null())
        .then(pl.lit("this metric is biased upward, so its interval does not hold its level"))
    )
    undrawn = pl.when(pl.col("value").is_not_null()).then("undrawn")
    return joined.with_columns(notes(pl.col("note"), undrawn, doubt), lower=lower, upper=upper).drop("undrawn")


def of_cut_offs(
    chosen: pl.LazyFrame, sample: Sample, rules: Sequence[ChosenRule], wanted: Inference[Any]
) -> pl.LazyFrame:
    """Add the ends of each threshold and of its rates. Those of a rate span draws at the same cut-off, and where the
    scored rows chose it, draws that choose again."""
    table, count = chosen.sort("cell", "rule").collect(), len(sample.problem.contrasts)

    def drawn(rows: Sample, measure: Callable[[Sample], pl.LazyFrame], **columns: pl.Expr) -> pl.DataFrame:
        cells = rows.cell_numbers(count).collect()
        ends = cells.join(table.select(pl.col("rule").unique().sort()), how="cross", maintain_order="left_right")
        draws = np.empty((wanted.resamples, 0, len(columns)))
        if ends.height:
            resampler = Resampler(rows, len(rows.problem.by), bool(wanted.stratify))
            batches = resampler.batches(wanted, lambda draws: measure(draws).sort("cell", "rule").select(**columns))
            draws = np.concatenate([batch.to_numpy().reshape(-1, ends.height, len(columns)) for batch in batches])
        for i, name in enumerate(columns):
            own = percentiles(draws[:, :, i].T, wanted)
            ends = ends.with_columns(own[end].alias(name + end) for end in ("lower", "upper", "undrawn"))
        return ends

    def at_the_same_keys(draws: Sample) -> pl.LazyFrame:
        return counts_at(draws, in_each_draw(table.select("cell", "rule", "key", "tied"), sample, draws))

    choose = partial(best_cut_offs, rules=rules)
    cut_off, rates = {"": pl.when(found).then(threshold(key, sample.problem))}, {"tpr_": tpr, "fpr_": fpr}
    both = table.join(drawn(sample, at_the_same_keys, **rates), on=["cell", "rule"])
    if sample.choosing is None:
        both = both.join(drawn(sample, choose, **cut_off, **rates), on=["cell", "rule"]).with_columns(
            *(pl.min_horizontal(f"{rate}lower", f"{rate}lower_right") for rate in rates),
            *(pl.max_horizontal(f"{rate}upper", f"{rate}upper_right") for rate in rates),
        )
    else:
        of_choice = drawn(sample.choosing, choose, **cut_off).rename({"cell": "origin"})
        both = both.join(of_choice, on=["origin", "rule"], how="left")
    return both.with_columns(pl.when(found).then(pl.col("^.*(lower|upper|undrawn)$"))).lazy()
