"""What each parameter means. It means the same in every function, so it is written once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

PARAMETERS = {
    "data": "A Polars DataFrame or LazyFrame, or a pandas or Arrow table. A column is a name or an expression.",
    "truth": "The column of true labels or values.",
    "score": (
        'A column; competing columns; one per class, as a mapping from label or a pattern like "p_{class}"; or a list '
        "of patterns, which are competing models."
    ),
    "prediction": "Columns of hard labels, or of numbers for regression.",
    "positive": "The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.",
    "classes": "The labels that truth may hold, in display order; or those by task.",
    "tasks": "Columns whose values are separate problems, such as data sets, each with its own classes.",
    "by": "Columns whose groups are evaluated separately.",
    "weight": "A column of sampling weights, finite and not negative.",
    "frequency": "A column of whole numbers: a row stands for that many identical observations.",
    "folds": "A column: compute per fold, then average. In a list, the last is the fold and the others are repeats.",
    "direction": 'Whether "higher" or "lower" scores are more positive, or that by score column.',
    "multiclass": '"ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.',
    "missing": '"raise" on a null or NaN, or "drop" its row for all predictors.',
    "metrics": 'Names such as "auc", "f1" or "fbeta(2)". By default, those usual for the problem.',
    "threshold": (
        'Hard labels are score >= threshold (<= where lower is positive). A number, a rule such as "youden", a list '
        "of those, or any of these by column. By default 0.5."
    ),
    "choose_on": "A condition: rules choose their cut-offs on these rows of each group, and the others are scored.",
    "baselines": 'Reference predictors to add: "zero_r", "random" or "oracle".',
    "ties": 'The path through equal scores: "diagonal", "interleave", "optimistic" or "pessimistic".',
    "average": 'Averages over classes: "macro" (the default), "weighted" or "micro". Curves have none by default.',
    "ci": 'The interval: "auto", or "wilson", "exact", "delong", "delong_logit", "wald", "influence" or "bootstrap".',
    "level": "The confidence level.",
    "resamples": "The number of bootstrap draws.",
    "seed": "The bootstrap's seed.",
    "stratify": "Whether the bootstrap draws within classes. By default, where class balance does not move the metric.",
    "cluster": "A column whose rows are not independent, such as a patient.",
    "kind": 'The curve: "roc", "pr", "det", "gain", "calibration", "decision" or "distribution".',
    "points": '"all", the "critical" corners, or the convex "hull".',
    "bins": "The number of bins. By default 10 for calibration, 20 for a distribution, and 100 decision thresholds.",
    "binning": 'Calibration bins of "uniform" width, or of equal count by "quantile".',
    "smooth": "Whether a calibration curve is a spline fit, and not bins.",
    "rules": "The rules that choose cut-offs.",
    "method": 'The test: "auto", or "delong", "delong_joint", "influence", "bootstrap", "mcnemar" or "corrected_t".',
    "metric": "The metric to compare.",
    "reference": "The model or baseline that each other one is compared with. By default, all pairs are.",
    "alternative": '"two_sided", or that the difference is "greater" or "less" than under the null.',
    "margin": 'How far a one-sided null lies from 0. With "greater", it is a difference of -margin or less.',
    "between": "The column that names the model, or the subgroups to compare.",
    "pair_on": "The columns that match rows across the models of `between`.",
    "adjust": 'The adjustment of p-values: "holm", "bonferroni", "bh" or "none".',
    "test_fraction": 'For "corrected_t": the share of the data in each test fold. By default one over their number.',
    "post_hoc": 'The test of each pair: "wilcoxon", on the values, or "z", on the mean ranks.',
    "value": "The column to rank by.",
    "over": "The columns that name the data set.",
    "better": '"higher" or "lower". By default as the table\'s `metric` column has it, or else "higher".',
}


def documented(function: F) -> F:
    """Put the function's parameters into its docstring, before the example."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount + function.__code__.co_kwonlyargcount]
    listed = textwrap.indent("\n".join(f"{name}: {PARAMETERS[name]}" for name in names), "    ")
    summary, prompt, example = inspect.cleandoc(function.__doc__ or "").partition(">>>")
    function.__doc__ = f"{summary}Args:\n{listed}\n\n{prompt}{example}"
    return function
