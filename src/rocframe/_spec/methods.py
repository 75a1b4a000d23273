"""The methods paragraph: what the calls computed, in words fit to adapt for a paper."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from rocframe._core.options import counted
from rocframe._metrics.catalog import ask
from rocframe._stats.inference import LEVEL, RESAMPLES, SEED
from rocframe._version import __version__
from rocframe.render._results import group_columns, metric_title
from rocframe.render._tables.layouts import METHODS

_MULTICLASS = {
    "ovr": "Each class was set against the rest, by its own score.",
    "ovr_max": (
        "Each class was set against the rest, by its score divided by the sum of that score and the largest other."
    ),
    "ovo": "Each ordered pair of classes was evaluated on its own rows; the macro average is Hand and Till's M.",
}
_TIES = {
    "diagonal": "Tied scores were given half credit.",
    "interleave": "Tied scores were interleaved in proportion, which gives them half credit.",
    "optimistic": "Among tied scores, positives were ranked first.",
    "pessimistic": "Among tied scores, negatives were ranked first.",
}
_BASELINES = {
    "zero_r": "Zero-R (the majority class, the class priors or the mean of the evaluated rows)",
    "random": "a uniform guess",
    "oracle": "a perfect predictor",
}
_ADJUST = {
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "bh": "Benjamini and Hochberg's method",
}


def _series(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _bootstrap(keywords: Mapping[str, Any], regression: bool) -> str:
    unit = f"clusters ({keywords['cluster']})" if "cluster" in keywords else "rows"
    strata = "" if regression else ", stratified by class" + " where no cluster spans classes" * ("cluster" in keywords)
    return f"{keywords.get('resamples', RESAMPLES):,} resamples of {unit}{strata}; seed {keywords.get('seed', SEED)}"


def _evaluation(k: Mapping[str, Any], table: pl.DataFrame, balance: pl.DataFrame, regression: bool) -> Iterator[str]:
    groups = balance.unique(group_columns(balance) or ["n"])
    names = [group.column + (f" (periods of {group.every})" if group.every else "") for group in k["by"]]
    separately = f", separately by {_series(names)}" if names else ""
    yield f"Predictions of {k['truth']} were evaluated on {counted(float(groups['n'].sum()), 'row')}{separately}."
    if dropped := float(groups["dropped"].sum()):
        yield f"A further {counted(dropped, 'row')} with a missing value in any evaluated column were left out."
    if "weight" in k:
        yield f"Rows were weighted by {k['weight']}."
    kinds = {ask(metric).metric.kind for metric in k["metrics"]}
    classes = table["positive"].drop_nulls().unique()
    if len(classes) == 1:
        yield f"The positive class was {classes[0]}."
    per_class = isinstance(k.get("score"), dict | str)
    if "score" in kinds:
        direction = k.get("direction", "higher")
        lower = [name for name, way in direction.items() if way == "lower"] if isinstance(direction, dict) else []
        if lower or direction == "lower":
            yield f"Lower values of {_series(lower or ['the scores'])} were taken as more positive."
        yield from [_MULTICLASS[k.get("multiclass", "ovr")]] * per_class
        yield _TIES[k.get("ties", "diagonal")]
    if "label" in kinds and "prediction" not in k:
        cut = k.get("threshold", 0.5)
        cuts = _series([f"{x:g} for {name}" for name, x in cut.items()]) if isinstance(cut, dict) else f"{cut:g}"
        yield (
            "The predicted class was that with the top score."
            if per_class
            else f"A row was called positive from a score of {cuts}."
        )
    yield f"The metrics were {_series([metric_title(metric) for metric in k['metrics']])}."
    if averages := table["average"].drop_nulls().unique(maintain_order=True).to_list():
        yield f"Metrics of single classes were averaged ({_series(averages)}) over the classes where they were defined."
    if "folds" in k:
        yield f"Each was computed per fold ({k['folds']}), and is given as the mean and standard deviation over folds."
    level = f"{100 * k.get('level', LEVEL):g}% confidence intervals"
    if k.get("ci") == "bootstrap":
        yield f"{level} are bootstrap percentiles ({_bootstrap(k, regression)})."
    elif "ci" in k:
        yield f"{level} of the AUC are DeLong's{', on the logit scale' * (k['ci'] == 'delong_logit')}."
    yield f"For reference, the same was computed for {_series([_BASELINES[name] for name in k['baselines']])}."


def _comparison(k: Mapping[str, Any], table: pl.DataFrame, regression: bool) -> Iterator[str]:
    method = k.get("method", "delong")
    pairing = (
        "paired by row"
        if "between" not in k
        else f"paired by {_series(k['pair_on'])}"
        if "pair_on" in k
        else "unpaired"
    )
    details = ["paired by fold" if method == "corrected_t" else pairing, "two-sided"]
    details += [_bootstrap(k, regression)] * (method == "bootstrap")
    which = f"Each model was compared with {k['reference']}" if "reference" in k else "The models were compared"
    metric = metric_title(table["metric"][0]) if table.height else "the metric"
    yield f"{which} in {metric} by {METHODS[method]} ({'; '.join(details)})."
    adjust = k.get("adjust", "holm")
    yield (
        "P-values were not adjusted."
        if adjust == "none"
        else f"P-values were adjusted within each group by {_ADJUST[adjust]}."
    )


def methods_paragraph(keywords: Mapping[str, Mapping[str, Any]], results: Mapping[str, Any], regression: bool) -> str:
    """`keywords` and `results` are those of each call, by its role."""
    sentences = list(_evaluation(keywords["metrics"], results["metrics"], results["balance"], regression))
    if "thresholds" in keywords:
        pooled = ", with folds pooled" * ("folds" in keywords["metrics"])
        rules = _series(keywords["thresholds"]["rules"])
        sentences.append(
            f"Cut-offs were chosen on the same rows{pooled}, by {rules}; of equally good ones, the strictest was taken."
        )
    if "compare" in keywords:
        sentences += _comparison(keywords["compare"], results["compare"], regression)
    if "rank" in keywords:
        sentences.append(
            f"Models were ranked by {metric_title(keywords['rank']['metrics'][0])} on each data set, and the ranks "
            "tested by Friedman's test with Nemenyi's critical difference; pairs were compared by Wilcoxon's "
            "signed-rank test with Holm's adjustment."
        )
    return " ".join([*sentences, f"All was computed with rocframe {__version__}."])
