"""Censored outcomes beside their peers: python benchmarks/survival.py

It needs scikit-survival and lifelines, which the `bench` extra leaves out since they pin its other packages.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import polars as pl
import psutil
from lifelines.utils import concordance_index
from measure import best_time, machine, peak_memory, print_table
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

import rocframe as rf


def cohort(rows):
    """Every time and every score is distinct, and about 40% of the rows are censored."""
    rng = np.random.default_rng(0)
    score = rng.normal(size=rows)
    event, end = rng.exponential(np.exp(-score)), rng.exponential(1.5, rows)
    return pl.DataFrame({"time": np.minimum(event, end), "event": event <= end, "s": score})


def ours(df, metric, horizon):
    return rf.metrics(df, "event", "s", metrics=metric, time="time", horizon=horizon)["value"].item()


def megabytes(metric, rows):
    df = cohort(rows)
    before = psutil.Process().memory_info().rss
    return f"{(peak_memory(partial(ours, df, metric, 1.0))[0] - before) / 1e6:.0f}"


if __name__ == "__main__":
    print(machine(), "\n")
    df = cohort(1_000_000)
    time, event, score = (column.to_numpy() for column in df)
    outcome, table = Surv.from_arrays(event, time), []
    for metric, horizon, name, peer in (
        ("auc", 1.0, "scikit-survival", lambda: cumulative_dynamic_auc(outcome, outcome, score, [1.0])[0][0]),
        ("harrell_c", time.max(), "lifelines", partial(concordance_index, time, -score, event)),
    ):
        (seconds, value), (theirs, wanted) = best_time(partial(ours, df, metric, horizon)), best_time(peer, 2)
        if abs(value - wanted) > 1e-9:
            sys.exit(f"{metric}: {name} gives {wanted}, rocframe {value}")
        table.append([f"`{metric}`", f"{seconds:.2f}", f"{theirs:.2f} {name}", f"{theirs / seconds:.1f}"])
    # Each in a fresh process, so that no memory is at hand from an earlier call.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row, metric in zip(table, ("auc", "harrell_c"), strict=True):
            row += pool.map(megabytes, [metric] * 2, [1_000_000, 10_000_000])
    print_table(["1M rows", "Seconds", "Peer", "Times faster", "Peak extra MB", "On 10M rows"], table)
