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

_of_times = partial(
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
    """Whether a pair is weighted by one over its chance of being seen, so that censoring does not move the value."""


@_of_times(title="Harrell's C", words="Harrell's C counts the pairs whose first event is by the horizon.")
def harrell_c() -> Concordance:
    return Concordance(weighted=False)


@_of_times(
    title="Uno's C",
    words="Uno's C counts the pairs whose first event is by the horizon, weighted for censoring.",
)
def uno_c() -> Concordance:
    return Concordance(weighted=True)


def concordance_values(
    sample: Sample, chosen: Sequence[ChosenMetric], baselines: Sequence[str], models: bool
) -> pl.LazyFrame:
    from rocframe._metrics.pairs import pair_sums

    names, parts = cell_names(sample.problem), []
    for one in chosen:
        cells = sample.cell_numbers(sample.problem.cells()).join(
            pair_sums(sample, one.formula().weighted).lazy(), on="cell", how="left"
        )
        if models:
            parts.append(value_rows(cells, [(one, pl.col("concordant") / pl.col("pairs"), NO_TEXT)], **names))
        first = cells.filter(pl.col("cell") % sample.problem.cells() == 0)
        for baseline in baselines:
            value = pl.when(pl.col("pairs") > 0).then(1.0 if baseline == "oracle" else 0.5)
            parts.append(value_rows(first, [(one, value, NO_TEXT)], **names | {"predictor": pl.lit(baseline)}))
    return pl.concat(parts)
