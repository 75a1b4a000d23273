"""What each special way to a variance saves over the general one: python benchmarks/fast_paths.py"""

from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from data import binary
from measure import machine, print_table, ratio

import rocframe as rf


def without(name, call):
    """The call, with the check that admits a fast path turned off."""

    def general():
        with patch(f"rocframe._stats.{name}", lambda *arguments: False):
            call()

    return general


def ratios():
    df, rng = binary(1_000_000), np.random.default_rng(0)
    df = df.with_columns(t=pl.col("s") + rng.normal(size=df.height), c=rng.integers(0, 10, df.height))
    auc = partial(rf.auc, df, "y", "s")
    yield ratio("`delong`, as one sum over the rises", partial(auc, ci="influence"), partial(auc, ci="delong"), 5)
    for title, rows in (("A plain AUC's `auto`, as one plan", df), ("The same on 1,000 rows", binary(1000))):
        yield ratio(title, *(partial(rf.auc, rows, "y", "s", ci=ci) for ci in ("influence", "auto")), 5)
    for title, name, call in (
        ("Influences from the rises", "influence.scores.has_plain_rows", partial(auc, ci="influence")),
        ("A paired AUC, side by side", "influence.paired_auc.applies", partial(rf.compare, df, "y", ["s", "t"])),
        ("Slices of the AUC, from one sort", "slices.auc.applies", partial(rf.slices, df, "y", "s", over="c")),
    ):
        yield ratio(title, without(name, call), call, 3)


if __name__ == "__main__":
    print(machine(), "\n")
    print_table(["Fast path, on 1M rows", "Seconds without", "Seconds with", "Times faster"], list(ratios()))
