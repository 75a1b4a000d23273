"""How often intervals cover the truth, and tests reject a true null: python benchmarks/simulation.py [PART...]

The parts are `auto`, `bootstrap` and `tests`, each over every metric in the catalog;
and `cut-offs`, `bands`, `slices` and `classic`. Any metrics that are named beside them are the only ones tried.
"""

import sys

import numpy as np
import polars as pl
from measure import print_table
from scipy.special import ndtri
from studies import DESIGNS

import rocframe as rf
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._stats.recommended import is_resampled

STUDIES = 2000
RESAMPLED = 400
"""The number of studies, where each is resampled."""
RESAMPLES = 300
REFITTED = 200, 100
"""The numbers of studies and of draws, where each draw needs a fit."""
rng = np.random.default_rng(0)
ONLY = set(sys.argv[1:]) & METRICS.keys()
NAME = ["positive", "average", "metric"]


def catalog(design):
    """One name for each formula."""
    suited = [entry for entry in METRICS.values() if (entry.input == "regression") == design.regression]
    suited = [entry for entry in suited if not (entry.is_count or (entry.of_order and design.classes == 2))]
    suited = [entry for entry in suited if entry.name in ONLY or not ONLY]
    return list({(entry.formula, entry.parameter): entry.example for entry in reversed(suited)}.values())[::-1]


def options_for(design, metrics):
    labelled = any(choose_metric(metric).entry.input == "label" for metric in metrics)
    return {key: value for key, value in design.options.items() if labelled or key != "threshold"}


def truths(design, metrics):
    """The value on 3M rows. A mean over folds aims at what folds of that size give on average."""
    by = "study" if "folds" in design.options else None
    options = options_for(design, metrics) | design.roles("p")
    table = rf.metrics(design.studies(6000, 1), metrics=metrics, by=by, **options)
    return table.group_by(NAME).agg(truth=pl.col("value").mean())


def share(table, event, given, worst):
    """By metric: the worst class or average, and how many studies have no answer, if more than a few.

    One that nine studies in ten leave without an answer counts as having none.
    """
    rates = table.group_by(NAME).agg(rate=event.filter(given).mean(), lacking=1 - given.mean())
    answered = rates.with_columns(pl.when(pl.col("lacking") < 0.9).then(pl.col("rate", "lacking")))
    worsts = answered.group_by("metric").agg(worst(pl.col("rate")), pl.col("lacking").max())
    return {
        metric: "none" if rate is None else f"{100 * rate:.1f}" + (f" ({lacking:.0%} null)" if lacking > 0.02 else "")
        for metric, rate, lacking in worsts.iter_rows()
    }


def effort(metric, resampled):
    """The number of studies, and the options for their draws."""
    if not resampled:
        return STUDIES, None
    return REFITTED if is_fitted(choose_metric(metric)) else (RESAMPLED, RESAMPLES)


def coverage(design, ci):
    metrics, found, batches = catalog(design), {}, {}
    truth, lower = truths(design, metrics), pl.col("lower")
    for metric in metrics:
        batches.setdefault(effort(metric, ci != "auto" or is_resampled(choose_metric(metric))), []).append(metric)
    for (count, draws), some in batches.items():
        options = options_for(design, some) | design.roles("p") | ({"resamples": draws} if draws else {})
        table = rf.metrics(design.studies(count), metrics=some, by="study", ci=ci, cluster=design.cluster, **options)
        table = table.drop_nulls("value").join(truth, on=NAME, nulls_equal=True)
        found |= share(table, pl.col("truth").is_between(lower, "upper"), lower.is_not_null(), pl.Expr.min)
    return found


def false_alarms(design):
    found, p = {}, pl.col("p_value")
    for metric in catalog(design):
        count, draws = effort(metric, is_resampled(choose_metric(metric)) and "folds" not in design.options)
        frame = design.studies(count)
        options = options_for(design, [metric]) | design.roles("p", "q") | ({"resamples": draws} if draws else {})
        if design.classes > 2:
            frame = frame.with_row_index("id")
            own = {f"q_{k}": f"p_{k}" for k in range(design.classes)}
            frame = pl.concat(
                [frame.drop(*own).with_columns(model=0), frame.drop(*own.values()).rename(own).with_columns(model=1)]
            )
            options |= {"between": "model", "pair_on": "id"}
        table = rf.compare(frame, metric=metric, method="auto", by="study", cluster=design.cluster, **options)
        table = table.drop_nulls("difference").with_columns(average=pl.lit(None, pl.String))
        found |= share(table, p < 0.05, p.is_not_null(), pl.Expr.max)
    return found


def print_designs(title, measure):
    for regression in (False, True):
        designs = {name: design for name, design in DESIGNS.items() if design.regression == regression}
        if not (metrics := catalog(list(designs.values())[-1])):
            continue
        columns = [measure(design) for design in designs.values()]
        print_table([title, *designs], [[f"`{one}`", *(column.get(one, "") for column in columns)] for one in metrics])


def chosen_cut_offs(design, rule):
    """The worse of sensitivity and specificity, as they are in new rows at each study's own cut-off."""
    frame, many = design.studies(RESAMPLED), design.studies(6000, 1)
    scores = {name: many.filter(y=side)["p"].sort() for name, side in (("sensitivity", True), ("specificity", False))}
    options = {"by": "study", "cluster": design.cluster, "weight": design.options.get("weight")}
    for ci in ("auto", "influence" if design.cluster or options["weight"] else "wilson"):
        draws = {"resamples": 200} if ci == "auto" else {}
        table = rf.metrics(frame, "y", "p", metrics=list(scores), threshold=rule, ci=ci, **options, **draws)
        rates = []
        for name, own in scores.items():
            rows = table.filter(metric=name)
            below = own.search_sorted(rows["threshold"], "left") / len(own)
            rates.append(
                (1 - below if name == "sensitivity" else below).is_between(rows["lower"], rows["upper"]).mean()
            )
        yield f"{100 * min(rates):.1f}"
    best = rf.thresholds(many, "y", "p", rules=rule)["threshold"].item()
    points = rf.thresholds(frame, "y", "p", rules=rule, ci="bootstrap", resamples=200, **options)
    named = points.with_columns(average=None, metric=pl.lit(rule))
    yield share(named, pl.lit(best).is_between("lower", "upper"), pl.col("lower").is_not_null(), pl.Expr.min)[rule]


def bands(design):
    """The least coverage of the smooth curve at three probabilities, and of the bins that hold them."""
    frame, many, at = design.studies(STUDIES), design.studies(6000, 1), [0.05, 0.15, 0.35]
    options = {"by": "study", "cluster": design.cluster, "weight": design.options.get("weight"), "ci": "auto"}
    for shape, column, places in (({"smooth": True}, "predicted", at), ({}, "bin_lower", [0.0, 0.1, 0.3])):
        truth = rf.curves(many, "y", "p", kind="calibration", **shape).select(column, truth="observed")
        table = rf.curves(frame, "y", "p", kind="calibration", **shape, **options).filter(pl.col(column).is_in(places))
        covered = table.join(truth, on=column).group_by(column).agg(pl.col("truth").is_between("lower", "upper").mean())
        yield f"{100 * covered['truth'].min():.1f}"


def of_two_classes():
    return {
        name: one
        for name, one in DESIGNS.items()
        if not one.regression and one.classes == 2 and "folds" not in one.options
    }


def print_cut_offs():
    rows = [
        [name, f"`{rule}`", *chosen_cut_offs(design, rule)]
        for name, design in of_two_classes().items()
        for rule in ("youden", "sensitivity(0.9)")
    ]
    print_table(["Design", "Rule", "Rates by `auto`", "Rates as if given", "The best cut-off"], rows)


def print_bands():
    print_table(["Design", "Smooth curve", "Bins"], [[name, *bands(one)] for name, one in of_two_classes().items()])


def sliced(design, metric, weakened=False, count=300, rows=4):
    """The share of studies that flag a slice, or in which the weakened one comes first. Each has `rows` times 500."""
    frame = design.studies(count * rows).with_columns(pl.col("study") // rows)
    columns = {
        "a": rng.integers(0, 2, frame.height),
        "b": rng.integers(0, 5, frame.height),
        "c": rng.choice(8, frame.height, p=[0.4, 0.2, 0.15, 0.1, 0.06, 0.04, 0.03, 0.02]),
        "d": rng.normal(size=frame.height),
    }
    frame = frame.with_columns(**columns)
    if weakened:
        # In one slice, half of the predictions are those of other rows.
        lost = (pl.col("b") == 3) & pl.Series(rng.random(frame.height) < 0.5)
        frame = frame.with_columns(pl.when(~lost).then(own := pl.col("^p(_.)?$")).otherwise(own.shuffle(0)))
    options = options_for(design, [metric]) | design.roles("p") | {"cluster": design.cluster, "by": "study"}
    parts = frame.with_columns(part=pl.col("study") // 100).partition_by("part")
    firsts = pl.concat(rf.slices(part, over=list(columns), metric=metric, **options) for part in parts).unique(
        "study", keep="first"
    )
    return f"{100 * ((firsts['slice'] == 'b=3') if weakened else (firsts['p_adjusted'] < 0.05)).sum() / count:.1f}"


def print_slices():
    cases = [("12% events", metric) for metric in ("auc", "average_precision", "recall", "precision", "brier")]
    cases += [("AUC 0.95", "auc"), ("20 events", "recall"), ("Weights", "auc"), ("30 clusters", "auc")]
    cases += [("4 classes", "accuracy"), ("Very skewed", "mae")]
    rows = [
        [name, f"`{metric}`", sliced(DESIGNS[name], metric), sliced(DESIGNS[name], metric, True, 100)]
        for name, metric in cases
    ]
    print_table(["Design", "Metric", "Flags a slice with no difference, %", "The weak slice is first, %"], rows)


def studies(per_class, auc):
    """Two equally good, correlated, binormal scores."""
    row = np.arange(STUDIES * 2 * per_class)
    y, shared = row % 2, rng.normal(size=len(row))
    scores = {name: 2**0.5 * ndtri(auc) * y + 0.5**0.5 * (shared + rng.normal(size=len(y))) for name in "st"}
    return pl.DataFrame({"study": row // (2 * per_class), "y": y, **scores})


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
        formulas = [covers(frame, auc, ci=ci) for ci in ("auto", "delong", "delong_logit")]
        yield [f"{per_class} per class, AUC {auc}", *formulas, covers(frame, auc, ci="bootstrap", resamples=RESAMPLES)]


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


def classic():
    print_table(["Design", "`auto`", "`delong`", "`delong_logit`", "`bootstrap`"], list(intervals()))
    small, large = tests(20), tests(100)
    print_table(["Test", "20 per class", "100 per class"], [[name, small[name], large[name]] for name in small])
    print_table(["4 models on 14 data sets", "Rejects"], rank_tests())


PARTS = {
    "auto": lambda: print_designs("`auto` covers, %", lambda design: coverage(design, "auto")),
    "bootstrap": lambda: print_designs("`bootstrap` covers, %", lambda design: coverage(design, "bootstrap")),
    "tests": lambda: print_designs("`auto` rejects, %", false_alarms),
    "cut-offs": print_cut_offs,
    "bands": print_bands,
    "slices": print_slices,
    "classic": classic,
}

if __name__ == "__main__":
    for part in [name for name in sys.argv[1:] if name not in ONLY] or PARTS:
        PARTS[part]()
