"""Metrics that need no true label, and so use more rows than other metrics do."""

from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.contrasts import CELL
from rocframe._engine.sample import Sample
from rocframe._metrics.metric import UNIT, ChosenMetric, metric
from rocframe._metrics.rowwise import Judged, Means
from rocframe._problem.columns import Column


@metric(
    input="rows",
    title="Labelled share",
    better=None,
    bounds=UNIT,
    per_class=False,
    uses_unlabelled_rows=True,
    reads_truth_only=True,
)
def labelled_share() -> Means:
    return Means((pl.col("is_labelled"),))


def _marked(rows: pl.LazyFrame, truth: Column) -> pl.LazyFrame:
    return rows.with_columns(cell=pl.col("group").cast(CELL), is_labelled=~truth.is_missing(pl.col("truth")))


def described_rows(sample: Sample, predictor: str) -> Judged:
    return Judged("rows", partial(_marked, truth=sample.problem.truth), 1, {"predictor": pl.lit(predictor)})


def rows_for(sample: Sample, chosen: ChosenMetric) -> Sample:
    """Give the rows on which a metric is computed. Rules still choose their cut-offs on the `sample` itself."""
    rows = sample.with_unlabelled() if chosen.entry.uses_unlabelled_rows else sample
    if chosen.entry.counts_abstentions and rows.problem.excludes_abstentions:
        return rows.remember(
            "abstentions", partial(rows.with_empty_cache, replace(rows.problem, excludes_abstentions=False))
        )
    return rows
