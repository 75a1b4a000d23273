"""Whole jobs that users wait for, each beside a base: python benchmarks/waits.py [PART...]

The parts are `small`, `slices`, `cut-off`, `users`, `drift` and `report`.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from data import binary, rivals
from measure import machine, print_table, ratio
from sklearn import metrics as sk

import rocframe as rf


def small():
    df = binary(1000)
    y, s = df["y"].to_numpy(), df["s"].to_numpy()
    metric = partial(rf.metrics, df, "y", "s")
    for title, ours, theirs in (
        ("AUC", partial(rf.auc, df, "y", "s"), partial(sk.roc_auc_score, y, s)),
        ("F1", partial(metric, metrics="f1"), lambda: sk.f1_score(y, s >= 0.5)),
        ("Brier score", partial(metric, metrics="brier"), partial(sk.brier_score_loss, y, s)),
        ("ROC curve", partial(rf.curves, df, "y", "s"), partial(sk.roc_curve, y, s)),
    ):
        yield ratio(f"{title} of 1,000 rows / scikit-learn's", ours, theirs, 301)
    title = 'Their AUC with `ci="auto"` / scikit-learn\'s bare AUC'
    yield ratio(title, partial(rf.auc, df, "y", "s", ci="auto"), partial(sk.roc_auc_score, y, s), 101)


def slices():
    df, rng = binary(1_000_000), np.random.default_rng(0)
    columns = {f"c{i}": rng.integers(0, 10, df.height) for i in range(10)}
    by = partial(rf.slices, df.with_columns(**columns), "y", "s", over=list(columns))
    yield ratio("Slices of 1M rows and 10 columns, by `auc` / one AUC", by, partial(rf.auc, df, "y", "s"), 3)
    for metric in ("log_loss", "brier", "recall"):
        yield ratio(f"The same by `{metric}` / by `auc`", partial(by, metric=metric), by, 3)


def cut_off():
    df = binary(50_000)
    chosen = partial(rf.metrics, df, "y", "s", metrics="recall", threshold="youden", ci="auto")
    title = "Recall at Youden's cut-off with `ci=\"auto\"`, 50,000 rows / the AUC's bootstrap"
    yield ratio(title, chosen, partial(rf.auc, df, "y", "s", ci="bootstrap"), 3)


def users():
    df = binary(10_000_000).with_columns(user=np.random.default_rng(0).integers(0, 500_000, 10_000_000))
    # Among so many short lists, some are ranked the wrong way round.
    warnings.simplefilter("ignore", rf.errors.RocframeWarning)
    combined = partial(rf.auc, df, "y", "s", combine={"user": "mean"}, ci="auto")
    title = "The mean AUC of 500,000 users in 10M rows, with its interval / their AUCs with `by`"
    yield ratio(title, combined, partial(rf.auc, df, "y", "s", by="user"), 7)


def drift():
    rng, rows = np.random.default_rng(0), 10_000_000
    columns = pl.DataFrame({f"c{i}": rng.normal(size=rows) for i in range(20)})
    df = columns.with_columns(week=np.arange(rows) * 54 // rows)
    measured = partial(rf.drift, df, columns.columns, against=pl.col("week") < 4, by="week")
    title = "Drift of 20 columns of 10M rows, in 50 weeks against 4 / Polars' sort of those columns"
    yield ratio(title, measured, partial(columns.select, pl.all().sort()), 3)


def report():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rivals(10_000_000).with_columns(t=1 / (1 + (2 - 4 * pl.col("t")).exp())).write_parquet(folder / "p.parquet")
        spec = {"version": 1, "inputs": folder / "p.parquet", "truth": "y", "score": ["s", "t"]}
        page = spec | {"outputs": [{"show": "report", "path": folder / "report.html"}]}
        table = spec | {"outputs": [{"show": "metrics", "path": folder / "metrics.csv"}]}
        title = "The HTML report of 10M rows and two models / the same spec's CSV table"
        yield ratio(title, partial(rf.apply, page), partial(rf.apply, table), 9)


PARTS = {"small": small, "slices": slices, "cut-off": cut_off, "users": users, "drift": drift, "report": report}

if __name__ == "__main__":
    print(machine(), "\n")
    rows = [row for name in sys.argv[1:] or PARTS for row in PARTS[name]()]
    print_table(["Job / base", "Seconds", "Base", "Ratio"], rows)
