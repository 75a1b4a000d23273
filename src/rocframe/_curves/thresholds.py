"""Operating points: the table of the best cut-off by each rule."""

from collections.abc import Sequence

import polars as pl

from rocframe._curves.kinds import COUNTS, precision
from rocframe._engine.blocks import fpr, key, tpr, why_no_curve
from rocframe._engine.contrasts import threshold
from rocframe._engine.naming import dropped_note, name_cells, notes, pick
from rocframe._engine.sample import Sample
from rocframe._metrics.rules import ChosenRule, found


def threshold_table(chosen: pl.LazyFrame, sample: Sample, rules: Sequence[ChosenRule]) -> pl.LazyFrame:
    none = pl.when(key.is_null()).then(pl.lit("no row is called positive"))
    table = chosen.sort("cell", "rule").with_columns(
        rule=pick([rule.text for rule in rules], pl.col("rule")),
        threshold=pl.when(found).then(threshold(key, sample.problem)),
        tpr=tpr.fill_nan(None),
        fpr=fpr.fill_nan(None),
        precision=precision,
        **COUNTS,
    )
    return name_cells(table, sample, counts=True).with_columns(
        notes(pl.coalesce("why", why_no_curve, none), dropped_note())
    )
