"""Slow textbook definitions, and seeded data to try them on."""

from fractions import Fraction

import numpy as np
import polars as pl
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize, root
from scipy.special import expit, log_expit, logit

FOUR = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})


def binary(seed, rows=60, levels=8, groups=3):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.4
    y[: 2 * groups] = np.arange(2 * groups) % 2
    scores = {name: (np.floor(levels / (1 + np.exp(0.5 - y - rng.normal(size=rows)))) + 0.5) / levels for name in "st"}
    return pl.DataFrame(
        {"y": y.astype(int), **scores, "w": rng.integers(1, 4, rows), "g": np.arange(rows) // 2 % groups}
    )


def multiclass(seed, rows=90, classes="abc"):
    rng = np.random.default_rng(seed)
    code = np.arange(rows) % len(classes)
    code[rows // 2 :] = rng.integers(0, 2, rows - rows // 2)
    p = rng.integers(1, 6, (rows, len(classes))) + 2.0 * np.eye(len(classes))[code]
    p /= p.sum(axis=1, keepdims=True)
    names = np.array(list(classes))
    columns = {"y": names[code], "guess": names[p.argmax(axis=1)], "w": rng.integers(1, 4, rows)}
    return pl.DataFrame(
        columns | {"g": np.arange(rows) // len(classes) % 2} | {f"p_{c}": p[:, k] for k, c in enumerate(classes)}
    )


def regression(seed, rows=60):
    rng = np.random.default_rng(seed)
    y = rng.normal(10, 2, rows)
    return pl.DataFrame(
        {"y": y, "fit": y + rng.normal(size=rows), "w": rng.integers(1, 4, rows), "g": np.arange(rows) % 3}
    )


def pair_auc(y, s, w=None, tie=0.5):
    y, s = np.asarray(y, bool), np.asarray(s)
    w = np.ones(len(y)) if w is None else np.asarray(w, float)
    credit = (s[y, None] > s[~y]) + tie * (s[y, None] == s[~y])
    return w[y] @ credit @ w[~y] / (w[y].sum() * w[~y].sum())


def cut_offs(y, s, w):
    """(threshold, tp, fp) from the strictest down, as exact numbers."""
    rows = list(zip(y, s, w, strict=True))
    return [
        (t, *(Fraction(sum(k for label, x, k in rows if x >= t and label == side)) for side in (1, 0)))
        for t in [float("inf"), *sorted(set(s), reverse=True)]
    ]


def placements(y, s):
    y, s = np.asarray(y, bool), np.asarray(s)
    credit = (s[y, None] > s[~y]) + 0.5 * (s[y, None] == s[~y])
    return credit.mean(axis=1), credit.mean(axis=0)


def area(curve):
    return np.trapezoid(curve["tpr"].to_numpy(), curve["fpr"].to_numpy())


def values(table, key="metric"):
    return dict(table.select(key, "value").iter_rows())


def logistic(y, x, offset=0.0):
    """The coefficients at which the gradient of the likelihood is 0, by SciPy's root finder."""
    start = minimize(lambda b: -log_expit((2 * y - 1) * (x @ b + offset)).sum(), np.zeros(x.shape[1])).x
    return root(lambda b: x.T @ (y - expit(x @ b + offset)), start, tol=1e-14).x


def smooth_curve(y, p):
    """The logistic fit on SciPy's natural splines through each knot, carried on straight beyond the outer ones."""
    knots = np.unique(np.quantile(logit(p), [0.05, 0.35, 0.65, 0.95]))
    splines = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")

    def basis(p):
        inside = logit(p).clip(knots[0], knots[-1])
        return splines(inside) + (logit(p) - inside)[:, None] * splines(inside, 1)

    coefficients = logistic(y, basis(p))
    return lambda p: expit(basis(np.asarray(p)) @ coefficients)
