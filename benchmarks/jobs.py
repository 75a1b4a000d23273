"""Each job, as rocframe and as every peer that can do it.

A contender takes the frame, does any conversion that its library needs, and returns the call to time. That
call returns one number, by which the answers are compared.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polarbearings as pb
import polars as pl
import polars_ds as pds
import rapidstats
import rapidstats.metrics as rs
import scors
from data import CLASSES, binary, multiclass, rare
from sklearn import metrics as sk

import rocframe as rf


@dataclass(frozen=True)
class Job:
    title: str
    data: Callable
    """Takes a factor for the number of rows."""
    ours: Callable
    answer: Callable
    peers: dict
    tolerance: float = 1e-9
    """Some peers add up Float32 scores in Float32."""


def mean_value(table):
    return table["value"].mean()


def on_arrays(function, *names):
    def prepare(df):
        arrays = [df[name].to_numpy() for name in names]
        return lambda: function(*arrays)

    return prepare


def on_frame(function):
    return lambda df: lambda: function(df)


def expression(expr, by=None):
    """On the quicker of Polars' engines for that library, which `run.py` finds by trying both."""

    def on(engine):
        def call(df):
            plan = df.lazy().group_by(by).agg(expr).drop(by) if by else df.lazy().select(expr)
            return plan.collect(engine=engine).mean().mean_horizontal().item()

        return on_frame(call)

    return [on("in-memory"), on("streaming")]


def per_group(function):
    def call(df):
        ordered = df.sort("g")
        cuts = np.flatnonzero(np.diff(ordered["g"].to_numpy())) + 1
        ys, ss = (np.split(ordered[name].to_numpy(), cuts) for name in "ys")
        return np.mean([function(y, s) for y, s in zip(ys, ss, strict=True)])

    return on_frame(call)


def per_class(function):
    def call(df):
        y = df["y"].to_numpy()
        return np.mean([function(y == k, df[f"p_{k}"].to_numpy()) for k in range(CLASSES)])

    return on_frame(call)


def presorted(function):
    """scors is quickest when NumPy does its sorting."""

    def call(y, s, w=None):
        order = np.argsort(s)
        return function(y[order], s[order], weights=None if w is None else w[order], order=scors.Order.ASCENDING)

    return call


def both_ways(function, wrap):
    return [wrap(function), wrap(presorted(function))]


def area(curve, x="fpr", y="tpr"):
    return abs(np.trapezoid(np.asarray(curve[y]), np.asarray(curve[x])))


def auc_job(title, data=binary, **options):
    peers = {
        "scikit-learn": on_arrays(sk.roc_auc_score, "y", "s"),
        "polars-ds": expression(pds.query_roc_auc("y", "s")),
        "polarbearings": expression(pb.roc_auc("y", "s")),
        "rapidstats": on_frame(lambda df: rs.roc_auc(df["y"], df["s"])),
        "scors": both_ways(scors.roc_auc, lambda f: on_arrays(f, "y", "s")),
    }
    return Job(
        title,
        lambda k: data(int(1e7 * k), **options),
        lambda df: rf.auc(df, "y", "s"),
        mean_value,
        peers,
        1e-9 if data is binary else 1e-4,
    )


def grouped_job(title, groups, rows=binary):
    peers = {
        "polarbearings": expression(pb.roc_auc("y", "s"), "g"),
        "scors": both_ways(scors.roc_auc, per_group),
    }
    # The others take from a minute up for 100,000 groups.
    if groups < 10_000:
        peers |= {
            "scikit-learn": per_group(sk.roc_auc_score),
            "polars-ds": expression(pds.query_roc_auc("y", "s"), "g"),
            "rapidstats": per_group(rs.roc_auc),
        }

    def data(k):
        return rows(int(1e7 * k), groups=max(2, int(groups * k)))

    return Job(
        title, data, lambda df: rf.auc(df, "y", "s", by="g"), mean_value, peers, 1e-9 if rows is binary else 1e-4
    )


MIXED = {
    "auc": (pb.roc_auc, sk.roc_auc_score),
    "average_precision": (pb.average_precision, sk.average_precision_score),
    "brier": (pb.brier_score, sk.brier_score_loss),
    "log_loss": (pb.log_loss, sk.log_loss),
    "accuracy": (pb.accuracy, lambda y, s: sk.accuracy_score(y, s >= 0.5)),
    "precision": (pb.precision, lambda y, s: sk.precision_score(y, s >= 0.5)),
    "recall": (pb.recall, lambda y, s: sk.recall_score(y, s >= 0.5)),
    "f1": (pb.f1_score, lambda y, s: sk.f1_score(y, s >= 0.5)),
    "mcc": (pb.matthews_corrcoef, lambda y, s: sk.matthews_corrcoef(y, s >= 0.5)),
    "kappa": (pb.cohens_kappa, lambda y, s: sk.cohen_kappa_score(y, s >= 0.5)),
}


def polars_ds_curve(df):
    curve = df.select(pds.query_tpr_fpr("y", "s")).to_series().struct.unnest()
    return dict(fpr=curve["fpr"], tpr=curve["tpr"])  # noqa: C408


JOBS = {
    "auc": auc_job("AUC, distinct scores"),
    "ties": auc_job("AUC, 1,000 distinct scores", levels=1000),
    "groups": grouped_job("AUC, 100 groups", 100),
    "many-groups": grouped_job("AUC, 100,000 groups", 100_000),
    "rare": auc_job("AUC, Float32, 1% positive", rare),
    "rare-groups": grouped_job("The same, 100 groups", 100, rare),
    "weighted": Job(
        "Weighted AUC",
        lambda k: binary(int(1e7 * k), weights=True),
        lambda df: rf.auc(df, "y", "s", weight="w"),
        mean_value,
        {
            "scikit-learn": on_arrays(lambda y, s, w: sk.roc_auc_score(y, s, sample_weight=w), "y", "s", "w"),
            "polarbearings": expression(pb.roc_auc("y", "s", weight="w")),
            "rapidstats": on_frame(lambda df: rs.roc_auc(df["y"], df["s"], df["w"])),
            "scors": both_ways(scors.roc_auc, lambda f: on_arrays(f, "y", "s", "w")),
        },
    ),
    "curve": Job(
        "Whole ROC curve",
        lambda k: binary(int(1e7 * k)),
        lambda df: rf.curves(df, "y", "s"),
        area,
        {
            "scikit-learn": on_arrays(
                lambda y, s: dict(zip(["fpr", "tpr"], sk.roc_curve(y, s, drop_intermediate=False), strict=False)),
                "y",
                "s",
            ),
            "polars-ds": on_frame(polars_ds_curve),
            "polarbearings": on_frame(lambda df: pb.roc_curve(df, "y", "s").collect()),
            "rapidstats": on_frame(
                lambda df: rs.confusion_matrix_at_thresholds(df["y"], df["s"], metrics=["fpr", "tpr"])
            ),
        },
        1e-6,
    ),
    "classes": Job(
        "1M rows, 10 classes",
        lambda k: multiclass(int(1e6 * k)),
        lambda df: rf.auc(df, "y", "p_{class}"),
        mean_value,
        {
            "scikit-learn": per_class(sk.roc_auc_score),
            "polars-ds": expression(
                [pds.query_roc_auc(pl.col("y") == k, f"p_{k}").alias(str(k)) for k in range(CLASSES)]
            ),
            "polarbearings": expression([pb.roc_auc("y", f"p_{k}", pos_label=k).alias(str(k)) for k in range(CLASSES)]),
            "rapidstats": per_class(rs.roc_auc),
            "scors": both_ways(scors.roc_auc, per_class),
        },
    ),
    "precision": Job(
        "Average precision",
        lambda k: binary(int(1e7 * k)),
        lambda df: rf.metrics(df, "y", "s", metrics=["average_precision"]),
        mean_value,
        {
            "scikit-learn": on_arrays(sk.average_precision_score, "y", "s"),
            "polars-ds": expression(pds.query_binary_metrics("y", "s").struct.field("avg_precision")),
            "polarbearings": expression(pb.average_precision("y", "s")),
            "rapidstats": on_frame(lambda df: rs.average_precision(df["y"], df["s"])),
            "scors": both_ways(scors.average_precision, lambda f: on_arrays(f, "y", "s")),
        },
        1e-6,
    ),
    "mixed": Job(
        "Ten mixed metrics, 100 groups",
        lambda k: binary(int(1e7 * k), groups=100),
        lambda df: rf.metrics(df, "y", "s", by="g", metrics=list(MIXED)),
        mean_value,
        {
            "scikit-learn": per_group(lambda y, s: np.mean([f(y, s) for _, f in MIXED.values()])),
            "polarbearings": expression([f("y", "s").alias(name) for name, (f, _) in MIXED.items()], "g"),
        },
    ),
    "bootstrap": Job(
        "Bootstrap AUC, 100k rows, 1,000 draws",
        lambda k: binary(int(1e5 * k)),
        lambda df: rf.auc(df, "y", "s", ci="bootstrap", resamples=1000),
        lambda table: table["lower"].item(),
        {
            # Its Poisson sampling crashes on this job, in version 0.4.2.
            "rapidstats": on_frame(lambda df: rapidstats.Bootstrap(1000, seed=0).roc_auc(df["y"], df["s"])[0]),
        },
        # The draws differ, so the ends agree only to within their own error.
        5e-3,
    ),
}
