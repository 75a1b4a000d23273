"""Simulated studies whose values are combined over parts. Centres, readers and users are drawn at random in each.

Two models, `p` and `q`, are equally good on average over all parts, but each part suits one of them better.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit, logit

import rocframe as rf

OF_RISKS = ("auc", "sensitivity", "brier", "oe_ratio", "calibration_slope")


@dataclass(frozen=True)
class Design:
    draw: Callable
    """Takes a generator and a number of studies, and gives their rows."""
    combine: dict
    metrics: tuple
    truth: Callable
    """Takes the design, and gives the value of each metric that its rule aims at."""
    options: dict = field(default_factory=dict)
    unit: dict = field(default_factory=dict)
    """For intervals and tests only."""

    def studies(self, count, seed=0):
        return self.draw(np.random.default_rng(seed), count)

    def keywords(self, metrics):
        of_labels = {"sensitivity", "specificity"} & set(metrics)
        return {"truth": "y", "by": "study", "combine": self.combine} | (self.options if of_labels else {})


def _risks(rng, y, gap, shift=0.0):
    """Binormal scores as risks for a prevalence of 0.3. They are calibrated where the gap is 1.2 and the shift is 0."""
    shared = rng.normal(size=len(y))
    return {
        model: expit(logit(0.3) + shift + 1.2 * ((shared + rng.normal(size=len(y))) / 2**0.5 + own * (y - 0.5)))
        for model, own in zip("pq", gap, strict=True)
    }


def centres(number, smallest=150, largest=600):
    def draw(rng, count):
        centre = np.repeat(np.arange(count * number), rng.integers(smallest, largest + 1, count * number))
        common, *own, shift = rng.normal(size=(4, count * number))[:, centre]
        y = rng.random(len(centre)) < 0.3
        risks = _risks(rng, y, 1.2 + 0.2 * common + 0.1 * np.array(own), 0.3 * shift)
        return pl.DataFrame({"study": centre // number, "centre": centre % number, "y": y, **risks})

    return draw


def of_typical_centre(design):
    """The mean over very large centres, on the scale on which they are combined."""
    many = centres(1, 5000, 5000)(np.random.default_rng(1), 1000)
    found = rf.metrics(many, "y", "p", metrics=design.metrics, by="study", **design.options)
    values = {metric: found.filter(metric=metric)["value"].to_numpy() for metric in design.metrics}
    scales = {"oe_ratio": (np.log, np.exp), "calibration_slope": (np.array, float)}
    return {m: scales.get(m, (logit, expit))[1](scales.get(m, (logit,))[0](x).mean()) for m, x in values.items()}


def imputations(number, rows=400, lost=0.3):
    """Some people's scores are missing at random. Each imputation draws a normal model of them, and then the scores."""

    def draw(rng, count):
        y = rng.random((count, rows)) < 0.3
        logits = {m: logit(p).reshape(y.shape) for m, p in _risks(rng, y.ravel(), (1.2, 1.2)).items()}
        is_known, frames = rng.random(y.shape) >= lost, []
        # The half sum and the half difference of the two are independent within a class.
        halves = [(logits["p"] + sign * logits["q"]) / 2 for sign in (1, -1)]
        for imputation in range(number):
            total, gap = (_imputed(rng, half, y, is_known).ravel() for half in halves)
            columns = {"study": np.repeat(np.arange(count), rows), "imputation": imputation, "y": y.ravel()}
            frames.append(pl.DataFrame(columns | {"p": expit(total + gap), "q": expit(total - gap)}))
        return pl.concat(frames)

    return draw


def _imputed(rng, x, y, is_known):
    for side in (y, ~y):
        known = np.ma.array(x, mask=~(side & is_known))
        size = known.count(axis=1)
        spread = np.sqrt(known.var(axis=1).data * size / rng.chisquare(size - 1))
        centre = rng.normal(known.mean(axis=1).data, spread / np.sqrt(size))
        x = np.where(side & ~is_known, rng.normal(centre[:, None], spread[:, None], x.shape), x)
    return x


def of_complete_rows(design):
    many = imputations(1, 2_000_000, lost=0)(np.random.default_rng(1), 1)
    return dict(rf.metrics(many, "y", "p", metrics=design.metrics, **design.options).select("metric", "value").rows())


def readers(number, cases):
    """Roe and Metz's model: each of reader, case and treatment adds to a rating, alone and in pairs."""

    def draw(rng, count):
        shape = (count, number, cases)
        study, reader, case = np.indices(shape).reshape(3, -1)

        def effects():
            sizes = ((count, number, 1), (count, 1, cases), shape)
            return [np.broadcast_to(rng.normal(size=size), shape).ravel() for size in sizes]

        y, (skill, of_case, of_both) = case % 2 == 1, effects()
        columns = {"study": study, "reader": reader, "case": case, "y": y}
        for treatment in "pq":
            own_skill, own_case, error = effects()
            noise = 0.3**0.5 * (of_case + own_case) + 0.2**0.5 * (of_both + error)
            columns[treatment] = noise + y * (1.5 + 0.25 * (skill + own_skill))
        return pl.DataFrame(columns)

    return draw


def users(number):
    """Their lists have from 2 to some hundreds of items, and many hold no positive."""

    def draw(rng, count):
        user = np.repeat(np.arange(count * number), 2 + rng.lognormal(2.5, 0.8, count * number).astype(int))
        liking, common, *own = rng.normal(size=(4, count * number))[:, user]
        y = rng.random(len(user)) < expit(-1.3 + 0.7 * liking)
        risks = _risks(rng, y, 1.0 + 0.4 * common + 0.2 * np.array(own))
        return pl.DataFrame({"study": user // number, "user": user % number, "y": y, **risks})

    return draw


def of_very_many(draw):
    """The truth is the same rule's value on many studies, with all their parts as one sample."""

    def truth(design):
        (column,) = design.combine
        many = draw(np.random.default_rng(1)).with_columns(pl.struct("study", column).rank("dense").alias(column))
        keywords = design.keywords(design.metrics) | {"by": None}
        return dict(rf.metrics(many, score="p", metrics=design.metrics, **keywords).select("metric", "value").rows())

    return truth


_OF_READERS, _OF_USERS = ("auc", "sensitivity"), ("auc", "average_precision", "precision_at_top(5)", "recall_at_top(5)")
_READERS = of_very_many(lambda rng: readers(1, 100)(rng, 30_000))
_USERS = of_very_many(lambda rng: users(200_000)(rng, 1))
_CUT, _CASES = {"threshold": 0.3}, {"cluster": "case"}
DESIGNS = {
    "3 centres": Design(centres(3), {"centre": "random_effects"}, OF_RISKS, of_typical_centre, _CUT),
    "10 centres": Design(centres(10), {"centre": "random_effects"}, OF_RISKS, of_typical_centre, _CUT),
    "5 imputations": Design(imputations(5), {"imputation": "rubin"}, OF_RISKS, of_complete_rows, _CUT),
    "5 readers": Design(readers(5, 100), {"reader": "readers"}, _OF_READERS, _READERS, {"threshold": 0.75}, _CASES),
    "10 readers": Design(readers(10, 50), {"reader": "readers"}, _OF_READERS, _READERS, {"threshold": 0.75}, _CASES),
    "50 users": Design(users(50), {"user": "mean"}, _OF_USERS, _USERS),
    "50 users, by size": Design(users(50), {"user": "weighted_mean"}, _OF_USERS, _USERS),
}
