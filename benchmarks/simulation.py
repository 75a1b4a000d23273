"""How often each interval covers the truth, and each test rejects a true null: python benchmarks/simulation.py

A simulated study is a group, so one call evaluates them all.
"""

import numpy as np
import polars as pl
from measure import print_table
from scipy.special import ndtri

import rocframe as rf

STUDIES = 2000
RESAMPLES = 500
rng = np.random.default_rng(0)


def studies(per_class, auc, repeats=1):
    """Two equally good, correlated, binormal scores. With `repeats`, each patient has that many similar rows."""
    patients = STUDIES * 2 * per_class
    patient = np.repeat(np.arange(patients), repeats)
    y, shared = patient % 2, rng.normal(size=patients)[patient]
    scores = {name: 2**0.5 * ndtri(auc) * y + 0.5**0.5 * (shared + rng.normal(size=len(y))) for name in "st"}
    return pl.DataFrame({"study": patient // (2 * per_class), "patient": patient, "y": y, **scores})


def covers(frame, truth, **keywords):
    table = rf.auc(frame, "y", "s", by="study", **keywords)
    return f"{((table['lower'] <= truth) & (truth <= table['upper'])).sum() / STUDIES:.1%}"


def rejects(frame, score, **keywords):
    return f"{(rf.compare(frame, 'y', score, by='study', **keywords)['p_value'] < 0.05).sum() / STUDIES:.1%}"


def cross_validated(rows=100, folds=10):
    """Two nearest-mean classifiers, each trained on its own, equally informative, five features."""
    y, fold = np.arange(rows) % 2, np.arange(rows) // 2 % folds
    scores = {}
    for name in "st":
        x, scores[name] = rng.normal(size=(STUDIES, rows, 5)) + 0.4 * y[:, None], np.empty((STUDIES, rows))
        for k in range(folds):
            means = [x[:, (fold != k) & (y == label)].mean(axis=1, keepdims=True) for label in (0, 1)]
            scores[name][:, fold == k] = (x[:, fold == k] * (means[1] - means[0])).sum(axis=2)
    columns = {
        "study": np.repeat(np.arange(STUDIES), rows),
        "y": np.tile(y, STUDIES),
        "fold": np.tile(fold, STUDIES),
    }
    return pl.DataFrame(columns | {name: values.ravel() for name, values in scores.items()})


def intervals():
    for per_class, auc in [(15, 0.75), (15, 0.95), (100, 0.75), (100, 0.95)]:
        frame = studies(per_class, auc)
        delong = [covers(frame, auc, ci=ci) for ci in ("delong", "delong_logit")]
        yield [
            f"{per_class} per class, AUC {auc}",
            *delong,
            covers(frame, auc, ci="bootstrap", resamples=RESAMPLES),
        ]
    frame = studies(30, 0.75, repeats=4)
    delong = [covers(frame, 0.75, ci=ci) for ci in ("delong", "delong_logit")]
    clustered = covers(frame, 0.75, ci="bootstrap", resamples=RESAMPLES, cluster="patient")
    yield [
        "30 patients per class with 4 rows each, AUC 0.75",
        *(f"{x} (ignoring patients)" for x in delong),
        f"{clustered} (`cluster`)",
    ]


def tests(per_class):
    frame = studies(per_class, 0.75).with_columns(u=studies(per_class, 0.75)["s"])
    long = frame.unpivot(["s", "u"], index=["study", "y"])
    return {
        "`delong`, paired": rejects(frame, ["s", "t"]),
        "`delong`, unpaired": rejects(long, "value", between="variable"),
        "`delong_joint`, three scores": rejects(frame, ["s", "t", "u"], method="delong_joint"),
        "`bootstrap`, paired": rejects(frame, ["s", "t"], method="bootstrap", resamples=RESAMPLES),
        "`mcnemar`": rejects(frame, ["s", "t"], method="mcnemar", threshold=0.5),
        "`corrected_t`, 10 folds": rejects(
            cross_validated(2 * per_class), ["s", "t"], method="corrected_t", folds="fold"
        ),
    }


def rank_tests(sets=14, models=4, count=500):
    frame = pl.DataFrame({"set": np.repeat(np.arange(sets), models), "model": np.tile(np.arange(models), sets)})
    found = []
    for _ in range(count):
        result = rf.rank(frame.with_columns(v=rng.normal(size=frame.height)), "v", between="model", over="set")
        span = result.ranks["mean_rank"].max() - result.ranks["mean_rank"].min()
        overall = result.overall
        found.append(
            [
                *(overall["p_value"] < 0.05),
                span >= overall["critical_difference"][0],
                result.pairs["p_adjusted"].min() < 0.05,
            ]
        )
    names = [*overall["method"], "any pair, by Nemenyi", "any pair, by Wilcoxon with Holm"]
    return [[name, f"{rate:.1%}"] for name, rate in zip(names, np.mean(found, axis=0), strict=True)]


if __name__ == "__main__":
    print_table(["Design", "`delong`", "`delong_logit`", "`bootstrap`"], list(intervals()))
    small, large = tests(20), tests(100)
    print_table(["Test", "20 per class", "100 per class"], [[name, small[name], large[name]] for name in small])
    print_table(["4 models on 14 data sets", "Rejects"], rank_tests())
