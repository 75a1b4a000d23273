"""Simulated studies. Each is a group, so one call evaluates them all; a study of very many rows gives the truth.

Two models, `p` and `q`, are equally good and correlated, and `r` is a noisier one.
Rows are drawn at random, so the prevalence varies.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri, softmax

ROWS = 500
SKILLS = {"p": 1.0, "q": 1.0, "r": 0.7}
"""The share of the signal that each model has."""


@dataclass(frozen=True)
class Design:
    draw: Callable
    """Takes a generator and a number of rows, and gives columns."""
    options: dict = field(default_factory=dict)
    """For the values; `cluster` goes only to intervals and tests."""
    cluster: str | None = None
    regression: bool = False
    classes: int = 2
    rows: int = ROWS
    multilabel: bool = False
    least: float = 0.9
    """The coverage that counts as holding the level. It is 93% with 50 events or more, and nothing else to bear."""

    @property
    def is_wide(self):
        """Its many classes are all alike, and it has fewer studies."""
        return self.classes > 10

    def studies(self, count, seed=0):
        rows = np.arange(count * self.rows)
        columns = self.draw(np.random.default_rng(seed), len(rows))
        return pl.DataFrame({"study": rows // self.rows, "fold": rows % 5, **columns})

    def roles(self, *models):
        if self.regression:
            return {"truth": "y", "prediction": list(models)}
        scores = list(models) if self.classes == 2 else [f"{model}_{{class}}" for model in models]
        return {"truth": "y_{class}" if self.multilabel else "y", "score": scores if len(models) > 1 else scores[0]}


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
        for model, skill in SKILLS.items():
            evidence = _noise(rng, shared) + skill * gap * (y - 0.5)
            columns[model] = expit(logit(prevalence) + overfit * gap * evidence)
        return columns | {"y": y, "w": rng.lognormal(0, weights, rows)}

    return draw


def followed(rate):
    """Events come evenly until the horizon of 1. Follow-up ends at random, at this rate."""

    def draw(rng, rows):
        columns = events(0.3, 0.8)(rng, rows)
        event, end = rng.random(rows) + ~columns["y"], rng.exponential(1 / rate, rows)
        return columns | {"time": np.minimum(event, end), "y": event <= end}

    return draw


def classes(shares, gap):
    def draw(rng, rows):
        y, shared = rng.choice(len(shares), rows, p=shares), rng.normal(size=(rows, len(shares)))
        columns = {"y": y}
        for model, skill in SKILLS.items():
            evidence = _noise(rng, shared) + skill * gap * (y[:, None] == np.arange(len(shares)))
            columns |= {f"{model}_{k}": p for k, p in enumerate(softmax(np.log(shares) + gap * evidence, axis=1).T)}
        return columns

    return draw


def labels(count, prevalence, gap):
    """Independent labels, each with binormal scores as calibrated probabilities."""

    def draw(rng, rows):
        columns = {}
        for k in range(count):
            label = events(prevalence, ndtr(gap / 2**0.5))(rng, rows)
            columns |= {f"{name}_{k}": label[name] for name in ("y", *SKILLS)}
        return columns

    return draw


def errors(sigma):
    """Lognormal errors, less their mean."""

    def draw(rng, rows):
        y, shared = 5 + rng.gamma(4, 2, rows), rng.normal(size=rows)
        return {"y": y} | {
            model: y + (np.exp(sigma * _noise(rng, shared)) - np.exp(sigma**2 / 2)) / skill
            for model, skill in SKILLS.items()
        }

    return draw


DESIGNS = {
    "12% events": Design(events(0.12, 0.8), {"threshold": 0.2}, least=0.93),
    "20 events": Design(events(0.04, 0.8), {"threshold": 0.1}),
    "AUC 0.95": Design(events(0.12, 0.95), {"threshold": 0.5}, least=0.93),
    "AUC 0.99": Design(events(0.12, 0.99), {"threshold": 0.5}),
    "Overfit": Design(events(0.12, 0.8, overfit=2.0), {"threshold": 0.2}, least=0.93),
    "5 folds": Design(events(0.12, 0.8), {"threshold": 0.2, "folds": "fold"}, least=0.93),
    "4 classes": Design(classes([0.4, 0.3, 0.18, 0.12], 1.5), classes=4, least=0.93),
    "Weights": Design(events(0.12, 0.8, weights=1.0), {"threshold": 0.2, "weight": "w"}),
    "30 clusters": Design(events(0.12, 0.8, clusters=30), {"threshold": 0.2}, "cluster"),
    "8 clusters": Design(events(0.12, 0.8, clusters=8), {"threshold": 0.2}, "cluster"),
    # At this cut-off the sensitivity is 0.98.
    "0.98, weights": Design(events(0.12, 0.95, weights=1.0), {"threshold": 0.017, "weight": "w"}),
    "0.98, clusters": Design(events(0.12, 0.95, clusters=30), {"threshold": 0.017}, "cluster"),
    "30% censored": Design(followed(0.43), {"threshold": 0.3, "time": "time", "horizon": 1}, least=0.93),
    "60% censored": Design(followed(1.14), {"threshold": 0.3, "time": "time", "horizon": 1}, least=0.93),
    "77 classes": Design(classes(np.full(77, 1 / 77), 3.0), classes=77),
    "50 labels": Design(labels(50, 0.02, 1.5), {"threshold": 0.1}, classes=50, rows=1000, multilabel=True),
    "Skewed errors": Design(errors(0.5), regression=True, least=0.93),
    "Very skewed": Design(errors(1.0), regression=True),
}
