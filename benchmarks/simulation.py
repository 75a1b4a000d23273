"""How often intervals cover the truth, and how often tests reject: python benchmarks/simulation.py [NAME...]

The parts are `intervals` and `tests`, each over every metric in the catalog and every design in studies.py; and
`combined`, `proxy`, `cut-offs`, `bands`, `slices` and `classic`.
Any parts, metrics or designs that are named are the only ones tried.
`formulas` leaves the bootstrap out, which takes most of the time.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing import get_context

import judges
import numpy as np
import parts
import polars as pl
from measure import print_table
from scipy.special import ndtri
from studies import DESIGNS, SKILLS

import rocframe as rf
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._stats.intervals import INTERVALS
from rocframe._stats.recommended import is_resampled

STUDIES, WIDE_STUDIES = 2000, 200
FITTED, RESAMPLED = 1000, 400
"""The numbers of studies where each needs a fit, and where each is resampled."""
RESAMPLES = 200
warnings.simplefilter("ignore", rf.errors.RocframeWarning)
rng = np.random.default_rng(0)
ASKED = set(sys.argv[1:])
ONLY = ASKED & METRICS.keys()
OF_WIDE = {"accuracy", "precision", "recall", "f1", "macro_accuracy", "g_mean", "mcc", "positive_likelihood_ratio"}
OF_WIDE |= {"ppv_at_prevalence", "auc", "average_precision", "partial_auc", "scaled_brier", "oe_ratio"}
"""One of each kind of formula, for the designs with many classes, which take long."""
NAME = ["positive", "average", "metric"]
lower, upper = pl.col("lower"), pl.col("upper")


def catalog(design):
    """One name for each formula."""
    suited = [entry for entry in METRICS.values() if (entry.input == "regression") == design.regression]
    suited = [entry for entry in suited if entry.input != "time" or "time" in design.options]
    of_two = design.classes == 2 or design.multilabel
    suited = [entry for entry in suited if entry.is_estimate and not (entry.reads_order_only and of_two)]
    suited = [entry for entry in suited if not entry.counts_abstentions]
    suited = [entry for entry in suited if entry.name in ONLY or not ONLY]
    names = list({(entry.formula, entry.parameter): entry.example for entry in reversed(suited)}.values())[::-1]
    if design.is_wide and not ONLY:
        return [name for name in names if choose_metric(name).entry.name in OF_WIDE]
    return [name for name in names if not ("formulas" in ASKED and is_resampled(choose_metric(name)))]


def options_for(design, metrics):
    labelled = any(choose_metric(metric).entry.input == "label" for metric in metrics)
    return {key: value for key, value in design.options.items() if labelled or key != "threshold"}


def pooled(table, design):
    """Classes that are all alike count as one."""
    return table.with_columns(pl.col("positive").str.slice(0, 0)) if design.is_wide else table


def truths(design, metrics):
    """The value on 1M rows, or 200,000 of many classes. A mean over folds aims at what such folds give on average."""
    by = "study" if "folds" in design.options else None
    options = options_for(design, metrics) | design.roles("p")
    many = design.studies((200_000 if design.is_wide else 1_000_000) // design.rows, 1)
    return (
        pooled(rf.metrics(many, metrics=metrics, by=by, **options), design).group_by(NAME).agg(truth=pl.mean("value"))
    )


def rates(table, event, given):
    """By class and average. One that nine studies in ten leave without an answer counts as having none."""
    found = table.group_by(NAME).agg(rate=event.filter(given).mean(), lacking=1 - given.mean())
    return found.with_columns(pl.when(pl.col("lacking") < 0.9).then("rate"))


def share(table, event, given, worst):
    """By metric: the worst class or average, and how many studies have no answer, if more than a few."""
    found = rates(table, event, given)
    lacking = pl.col("lacking").filter(pl.col("rate") == worst(pl.col("rate"))).max()
    return {
        metric: "none" if rate is None else f"{100 * rate:.1f}" + (f" ({lacking:.0%} null)" if lacking > 0.02 else "")
        for metric, rate, lacking in found.group_by("metric").agg(worst(pl.col("rate")), lacking).iter_rows()
    }


def effort(design, metric, resampled):
    """The number of studies, and that of their draws."""
    if resampled:
        return RESAMPLED, RESAMPLES
    return WIDE_STUDIES if design.is_wide else FITTED if metric and is_fitted(choose_metric(metric)) else STUDIES, None


def is_rival(ci, metric):
    """Whether a method may give another interval than `auto` does. Refitting each draw would take too long."""
    chosen = choose_metric(metric)
    if is_resampled(chosen) or chosen.entry.biased or ci == "influence":
        return ci == "influence" and is_fitted(chosen)
    return not (ci == "bootstrap" and is_fitted(chosen))


def intervals_by(ci, design, frame, metrics):
    """The intervals of each study, for the metrics and the design that the method takes."""
    method, batches = INTERVALS[ci], {}
    for metric in metrics:
        if method.covers(chosen := choose_metric(metric)):
            batches.setdefault(effort(design, metric, method.resamples(chosen)), []).append(metric)
    for (count, draws), some in batches.items():
        options = options_for(design, some) | design.roles("p") | ({"resamples": draws} if draws else {})
        studies = frame.filter(pl.col("study") < count)
        with suppress(rf.SpecError):
            table = rf.metrics(studies, metrics=some, by="study", ci=ci, cluster=design.cluster, **options)
            yield table.drop_nulls("value").select("study", *NAME, lower, upper, which="positive", ci=pl.lit(ci))


def coverage(name):
    """By metric: the coverage of `auto` with its width, and that of the bootstrap.

    The width is the mean over the studies, divided by that of the narrowest method which covers on the same studies.
    """
    design = DESIGNS[name]
    metrics, frame = catalog(design), design.studies(effort(design, None, False)[0])
    methods = [ci for ci in INTERVALS if ci != "bootstrap" or not (design.is_wide or "formulas" in ASKED)]
    tried = {ci: [metric for metric in metrics if ci == "auto" or is_rival(ci, metric)] for ci in methods}
    table = pl.concat(part for ci, some in tried.items() for part in intervals_by(ci, design, frame, some))
    table = pooled(table, design).join(truths(design, metrics), on=NAME, nulls_equal=True)
    table = table.with_columns(width=upper - lower, covered=pl.col("truth").is_between(lower, upper))
    auto, covered, given = table.filter(ci="auto"), pl.col("covered"), lower.is_not_null()
    rivals = table.filter(covered.fill_null(False).mean().over("ci", *NAME) >= design.least)
    both = auto.join(rivals, on=["study", "which", *NAME], nulls_equal=True).filter(
        (pl.col("width") + pl.col("width_right")).is_finite()
    )
    ratios = both.group_by("ci_right", *NAME).agg(ratio=pl.mean("width") / pl.mean("width_right"))
    widths = dict(ratios.group_by("metric").agg(pl.max("ratio")).iter_rows())
    of_auto = share(auto, covered, given, pl.Expr.min)
    with_widths = {m: text + (f" ×{widths[m]:.2f}" if m in widths else "") for m, text in of_auto.items()}
    return with_widths, share(table.filter(ci="bootstrap"), covered, given, pl.Expr.min)


def rejections(name):
    """By metric: how often `auto` rejects two equal models, and how often it finds that `r` is worse."""
    design, p, alarms, power = DESIGNS[name], pl.col("p_value"), {}, {}
    for metric in catalog(design):
        count, draws = effort(design, metric, is_resampled(choose_metric(metric)) and "folds" not in design.options)
        options = options_for(design, [metric]) | design.roles(*SKILLS) | ({"resamples": draws} if draws else {})
        if design.is_wide and metric not in ("f1", "auc", "average_precision"):
            continue
        frame = studies_of(name, count if design.is_wide else count // 2)
        table = rf.compare(frame, metric=metric, reference="p", by="study", cluster=design.cluster, **options)
        table = pooled(table.drop_nulls("difference"), design)
        alarms |= share(table.filter(predictor="q"), p < 0.05, p.is_not_null(), pl.Expr.max)
        overall = table.filter(pl.col("positive").is_null() | (design.classes == 2), predictor="r")
        power[metric] = overall.select((p < 0.05).fill_null(False).mean()).item()
    return (
        {
            m: text if text == "none" or power[m] is None else f"{text} / {100 * power[m]:.0f}"
            for m, text in alarms.items()
        },
    )


@cache
def studies_of(name, count):
    return DESIGNS[name].studies(count)


def print_designs(titles, measure):
    """Each design has a process with one thread, which is quicker than one process with all."""
    names = [name for name in DESIGNS if name in ASKED or not ASKED & DESIGNS.keys()]
    names = [name for name in names if catalog(DESIGNS[name])]
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        found = dict(zip(names, pool.map(measure, names), strict=True))
    of_errors = [name for name in names if DESIGNS[name].regression]
    of_classes = [name for name in names if name not in of_errors]
    for i, title in enumerate(titles):
        for some in filter(None, (of_classes[:8], of_classes[8:], of_errors)):
            metrics = dict.fromkeys(metric for name in some[::-1] for metric in catalog(DESIGNS[name]))
            order = [entry.example for entry in METRICS.values() if entry.example in metrics]
            rows = [[f"`{metric}`", *(found[name][i].get(metric, "") for name in some)] for metric in order]
            print_table([title, *some], [row for row in rows if any(row[1:])])


def combined(design):
    """By metric: how often the combined interval covers, and how often the test rejects two equal models."""
    frame, truth = design.studies(STUDIES), design.truth(design)
    for metric in design.metrics:
        keywords = design.keywords([metric]) | design.unit
        values = rf.metrics(frame, score="p", metrics=metric, ci="auto", **keywords)
        tests = rf.compare(frame, score=["p", "q"], metric=metric, **keywords)
        covered = values.select(pl.lit(truth[metric]).is_between(lower, upper).fill_null(False).mean()).item()
        yield f"`{metric}`", f"{100 * covered:.1f}", f"{100 * (tests['p_value'] < 0.05).mean():.1f}"


def print_combined():
    rows = [
        [name, f"`{rule}`", *cells]
        for name, design in parts.DESIGNS.items()
        if name in ASKED or not ASKED & parts.DESIGNS.keys()
        for rule in design.combine.values()
        for cells in combined(design)
    ]
    print_table(["Design", "Rule", "Metric", "Covers, %", "Rejects, %"], rows)


def print_proxy():
    found = {name: judges.measured(judge) for name, judge in judges.JUDGES.items()}
    print_table(["Proxy", *found], [[f"`{m}`", *(cells[m] for cells in found.values())] for m in judges.METRICS])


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
        if not one.regression
        and one.classes == 2
        and not {"folds", "time"} & one.options.keys()
        and not name.startswith("0.98")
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
    batches = frame.with_columns(part=pl.col("study") // 100).partition_by("part")
    firsts = pl.concat(rf.slices(part, over=list(columns), metric=metric, **options) for part in batches).unique(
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
        result = rf.rank(
            frame.with_columns(v=rng.normal(size=frame.height)), "v", between="model", over="set", better="higher"
        )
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
    "intervals": lambda: print_designs(["`auto`", "`bootstrap`"], coverage),
    "tests": lambda: print_designs(["False alarms / power"], rejections),
    "combined": print_combined,
    "proxy": print_proxy,
    "cut-offs": print_cut_offs,
    "bands": print_bands,
    "slices": print_slices,
    "classic": classic,
}

if __name__ == "__main__":
    for part in [name for name in PARTS if name in ASKED] or PARTS:
        PARTS[part]()
