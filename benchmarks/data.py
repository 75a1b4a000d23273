"""Seeded predictions for the benchmarks: by default 30% positive, with an AUC near 0.76."""

import numpy as np
import polars as pl

CLASSES = 10


def binary(rows, *, groups=0, levels=0, weights=False, seed=0, positive=0.3):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < positive
    s = 1 / (1 + np.exp(0.5 - y - rng.normal(size=rows)))
    columns = {"y": y, "s": (np.floor(s * levels) + 0.5) / levels if levels else s}
    if groups:
        columns["g"] = rng.integers(0, groups, rows)
    if weights:
        columns["w"] = rng.random(rows)
    return pl.DataFrame(columns)


def multiclass(rows, classes=CLASSES):
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) % classes
    p = np.exp(rng.normal(size=(classes, rows)) + (np.arange(classes)[:, None] == y))
    p /= p.sum(axis=0)
    return pl.DataFrame({"y": y} | {f"p_{k}": p[k] for k in range(classes)})


def rivals(rows):
    """Two correlated scores for the same rows."""
    df = binary(rows)
    return df.with_columns(t=df["s"] + np.random.default_rng(1).normal(0, 0.01, rows))


def rare(rows, **options):
    """The usual shape of large data: Float32 scores, and 1% positives."""
    return binary(rows, positive=0.01, **options).cast({"s": pl.Float32})
