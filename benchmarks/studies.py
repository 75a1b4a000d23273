"""Simulated studies. Each is a group, so one call evaluates them all; a study of very many rows gives the truth.

Two models, `p` and `q`, are equally good and correlated. Rows are drawn at random, so the prevalence varies.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri, softmax

ROWS = 500


@dataclass(frozen=True)
class Design:
    draw: Callable
    """Takes a generator and a number of rows, and gives columns."""
    options: dict = field(default_factory=dict)
    """For the values; `cluster` goes only to intervals and tests."""
    cluster: str | None = None
    regression: bool = False
    classes: int = 2

    def studies(self, count, seed=0):
        rows = np.arange(count * ROWS)
        columns = self.draw(np.random.default_rng(seed), len(rows))
        return pl.DataFrame({"study": rows // ROWS, "fold": rows % 5, **columns})

    def roles(self, *models):
        if self.regression:
            return {"truth": "y", "prediction": list(models)}
        return {"truth": "y", "score": list(models) if self.classes == 2 else f"{models[0]}_{{class}}"}


def _noise(rng, shared):
    return (shared + rng.normal(size=shared.shape)) / 2**0.5


def events(prevalence, auc, weights=0.0, clusters=0, overfit=1.0):
    """Binormal scores, as probabilities that are calibrated unless `overfit` stretches their logits.

    A cluster has its own prevalence, and shifts its scores.
    """

    def draw(rng, rows):
        columns, chance, shared = {}, prevalence, rng.normal(size=rows)
        if clusters:
            columns["cluster"] = cluster = np.arange(rows) * clusters // ROWS
            risk, shift = rng.normal(size=(2, cluster[-1] + 1))[:, cluster]
            chance, shared = expit(logit(prevalence) - 0.1 + risk / 2), 0.6 * shift + 0.8 * shared
        y, gap = rng.random(rows) < chance, 2**0.5 * ndtri(auc)
        for model in "pq":
            columns[model] = expit(logit(prevalence) + overfit * gap * (_noise(rng, shared) + gap * (y - 0.5)))
        return columns | {"y": y, "w": rng.lognormal(0, weights, rows)}

    return draw


def four_classes(rng, rows):
    shares = np.array([0.4, 0.3, 0.18, 0.12])
    y, shared = rng.choice(4, rows, p=shares), rng.normal(size=(rows, 4))
    columns = {"y": y}
    for model in "pq":
        p = softmax(np.log(shares) + 1.5 * (_noise(rng, shared) + 1.5 * (y[:, None] == np.arange(4))), axis=1)
        columns |= {f"{model}_{k}": p[:, k] for k in range(4)}
    return columns


def errors(sigma):
    """Lognormal errors, less their mean."""

    def draw(rng, rows):
        y, shared = 5 + rng.gamma(4, 2, rows), rng.normal(size=rows)
        return {"y": y} | {model: y + np.exp(sigma * _noise(rng, shared)) - np.exp(sigma**2 / 2) for model in "pq"}

    return draw


DESIGNS = {
    "12% events": Design(events(0.12, 0.8), {"threshold": 0.2}),
    "20 events": Design(events(0.04, 0.8), {"threshold": 0.1}),
    "AUC 0.95": Design(events(0.12, 0.95), {"threshold": 0.5}),
    "Overfit": Design(events(0.12, 0.8, overfit=2.0), {"threshold": 0.2}),
    "Weights": Design(events(0.12, 0.8, weights=1.0), {"threshold": 0.2, "weight": "w"}),
    "30 clusters": Design(events(0.12, 0.8, clusters=30), {"threshold": 0.2}, "cluster"),
    "5 folds": Design(events(0.12, 0.8), {"threshold": 0.2, "folds": "fold"}),
    "4 classes": Design(four_classes, classes=4),
    "Skewed errors": Design(errors(0.5), regression=True),
    "Very skewed": Design(errors(1.0), regression=True),
}
