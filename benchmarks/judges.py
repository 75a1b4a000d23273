"""Simulated studies in which 300 of 5,000 rows have a true label, and a judge has labelled them all."""

import numpy as np
import polars as pl
from studies import events

import rocframe as rf

ROWS, LABELLED = 5000, 300
METRICS = ["prevalence", "accuracy", "recall", "f1", "auc", "average_precision", "brier"]
y, draw = pl.col("y"), pl.col("draw")
JUDGES = {
    "Agrees 96%": y ^ (draw < 0.04),
    "Agrees 99.5%": y ^ (draw < 0.005),
    "Sides with `p` in a third of its errors": pl.when(draw < 1 / 3).then(pl.col("p") >= 0.5).otherwise(y),
    "Useless": draw < 0.3,
}


def studies(count, seed):
    rng, row = np.random.default_rng(seed), np.arange(count * ROWS)
    frame = pl.DataFrame({"study": row // ROWS, "draw": rng.random(len(row)), **events(0.3, 0.85)(rng, len(row))})
    return frame.with_columns(truth=pl.when(pl.Series(row % ROWS < LABELLED)).then(y))


def measured(judge, batches=8, count=250):
    """By metric: the coverage, the mean width over that of the labels alone, and the false alarms of a test."""
    truths = rf.metrics(studies(1000, 0), "y", "p", metrics=METRICS).select("metric", truth="value")
    options, values, tests = {"metrics": METRICS, "by": "study", "ci": "auto"}, [], []
    for seed in range(1, batches + 1):
        rows = studies(count, seed).with_columns(judge=judge)
        alone = rf.metrics(rows.drop_nulls("truth"), "truth", "p", **options)
        found = rf.metrics(rows, "truth", "p", proxy="judge", **options)
        values.append(found.with_columns(alone=alone["upper"] - alone["lower"]))
        tests.append(rf.compare(rows, "truth", ["p", "q"], proxy="judge", metric=METRICS[1:], by="study"))
    covered, width = pl.col("truth").is_between("lower", "upper"), pl.col("upper") - pl.col("lower")
    table = pl.concat(values).join(truths, on="metric").group_by("metric")
    rates = table.agg(covered=100 * covered.fill_null(False).mean(), width=width.mean() / pl.mean("alone"))
    alarms = dict(pl.concat(tests).group_by("metric").agg(100 * (pl.col("p_value") < 0.05).mean()).rows())
    return {
        metric: f"{rate:.1f} ×{ratio:.2f}" + (f" / {alarms[metric]:.1f}" if metric in alarms else "")
        for metric, rate, ratio in rates.rows()
    }
