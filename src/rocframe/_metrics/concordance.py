"""Concordance over follow-up: how often the row that has the event first also has the more positive score.

A pair is a row with the event by the horizon, and one that was still followed after that time or had a competing event
before it (Wolbers's definition). A row that was censored at the time of an event outlasted it. Two events at one time
are no pair, and tied scores count a half.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from rocframe._engine.naming import cell_names
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import NO_TEXT, UNIT, ChosenMetric, metric, value_rows

_time_metric = partial(
    metric,
    input="time",
    better="higher",
    bounds=UNIT,
    in_parts=False,
    undefined="no event has a row to be compared with",
)


@dataclass(frozen=True)
class Concordance:
    weighted: bool
    """Whether a pair is weighted by 1 / P(the pair is observed), so that censoring does not move the value."""


@_time_metric(title="Harrell's C", words="Harrell's C counts the pairs whose first event is by the horizon.")
def harrell_c() -> Concordance:
    """Concordant pairs over comparable pairs, without weights for censoring (Harrell et al. 1982)."""
    return Concordance(weighted=False)


@_time_metric(
    title="Uno's C",
    words="Uno's C counts the pairs whose first event is by the horizon, weighted for censoring.",
)
def uno_c() -> Concordance:
    """Concordant pairs over comparable pairs, with inverse-probability-of-censoring weights (Uno et al. 2011)."""
    return Concordance(weighted=True)


def concordance_values(
    sample: Sample, chosen: Sequence[ChosenMetric], baselines: Sequence[str], models: bool
) -> pl.LazyFrame:
    from rocframe._metrics.pairs import pair_sums

    names, parts = cell_names(sample.problem), []
    for chosen_metric in chosen:
        cells = sample.cell_numbers(sample.problem.cells()).join(
            pair_sums(sample, chosen_metric.formula().weighted).lazy(), on="cell", how="left"
        )
        if models:
            parts.append(value_rows(cells, [(chosen_metric, pl.col("concordant") / pl.col("pairs"), NO_TEXT)], **names))
        first_cells = cells.filter(pl.col("cell") % sample.problem.cells() == 0)
        for baseline in baselines:
            value = pl.when(pl.col("pairs") > 0).then(1.0 if baseline == "oracle" else 0.5)
            parts.append(
                value_rows(first_cells, [(chosen_metric, value, NO_TEXT)], **names | {"predictor": pl.lit(baseline)})
            )
    return pl.concat(parts)
