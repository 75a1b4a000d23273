"""Metrics and confusion matrices."""

from collections.abc import Sequence

import polars as pl

from rocframe._api.keywords import Frame, problem_of
from rocframe._core.audit import Audit
from rocframe._core.columns import Finder, IntoColumn
from rocframe._core.labels import Label
from rocframe._core.options import several
from rocframe._core.problem import Columns, Directions, Missing, Multiclass, Problem, Score, Ties
from rocframe._core.results import contrast_columns, deliver, result_schema
from rocframe._core.sample import Sample
from rocframe._core.source import Source
from rocframe._metrics import table
from rocframe._metrics.averages import Average
from rocframe._metrics.baselines import Baseline
from rocframe._metrics.catalog import ask_all, usual_metrics
from rocframe._metrics.confusion import Threshold, check_threshold, confusion_table
from rocframe._stats import delong
from rocframe._stats.inference import LEVEL, OF_DELONG, RESAMPLES, SEED, Interval, inference
from rocframe.errors import SpecError


def auc(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    folds: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
    ci: Interval | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    cluster: IntoColumn | None = None,
) -> Frame:
    """The area under the ROC curve, per group: `metrics` with the one metric "auc".

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.auc("y", "s").select("predictor", "positive", "value", "n").rows()
    [('s', '1', 0.75, 4.0)]
    """
    result: Frame = metrics(**locals(), metrics=["auc"])
    return result


def metrics(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    baselines: Baseline | Sequence[Baseline] | None = None,
    ties: Ties = "diagonal",
    average: Average | Sequence[Average] | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    folds: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
    ci: Interval | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    cluster: IntoColumn | None = None,
) -> Frame:
    """Metrics of scores, probabilities, hard labels or numeric predictions: a row per value.

    What is undefined is null, with the reason in `note`. `ci` adds `lower` and `upper`; `folds` adds `sd`.
    The bootstrap reads all rows into memory when the result is collected.

    >>> df = pl.DataFrame({"y": [0, 0, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> df.roc.metrics("y", "p", metrics=["recall"], baselines=["zero_r"]).select("predictor", "value").rows()
    [('p', 1.0), ('zero_r', 0.0)]
    """
    source = Source.of(data)
    if metrics is None:
        floats = [Finder(source.schema).any("prediction", c).dtype.is_float() for c in several(prediction)]
        metrics = usual_metrics(
            scores=score is not None,
            hard_labels=prediction is not None or threshold is not None,
            numeric=any(floats) and positive is None and classes is None,
        ) or ["auc"]
    asked = ask_all(metrics)
    problem: Problem = problem_of(source, locals(), regression=asked[0].metric.kind == "regression")
    wanted = table.request(problem, asked, ties=ties, average=average, threshold=threshold, baselines=baselines)
    interval = inference(problem, "ci", ci, level, resamples, seed, ties)
    if ci not in (None, "bootstrap") and not any(one.text in OF_DELONG for one in asked):
        raise SpecError(f"`ci` {ci!r} is for the AUC; for other metrics use 'bootstrap'", "ci")

    def compute(sample: Sample) -> pl.LazyFrame:
        values = table.values(sample, wanted)
        if ci == "bootstrap":
            from rocframe._stats import bootstrap

            values = bootstrap.with_interval(values, sample, wanted, interval)
        elif ci:
            values = delong.with_interval(values, sample, interval, wanted.baselines)
        return table.finish(values, sample, wanted)

    spread: list[str] = [*(["sd"] if problem.folds else []), *(["lower", "upper"] if ci else [])]
    schema = result_schema(problem, [*contrast_columns(problem), "average", "metric", "value", *spread, "n", "note"])
    if source.split and any(one.text == "median_ae" for one in asked):
        raise SpecError("median_ae is not a sum over rows, so it cannot be computed on partitions", "metrics")
    result: Frame = deliver(
        source,
        Audit(problem, wanted.unit_interval),
        schema,
        compute,
        collects="bootstrap" if ci == "bootstrap" else None,
        names_classes=bool(problem.predictions) and not problem.regression,
    )
    return result


def confusion(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
) -> Frame:
    """The confusion matrix in long form, zero cells included. With `weight`, `count` sums the weights.

    >>> df = pl.DataFrame({"y": ["a", "a", "b"], "guess": ["a", "b", "b"]})
    >>> df.roc.confusion("y", prediction="guess").select("truth", "prediction", "count").rows()
    [('a', 'a', 1.0), ('a', 'b', 1.0), ('b', 'a', 0.0), ('b', 'b', 1.0)]
    """
    source = Source.of(data)
    problem: Problem = problem_of(source, locals())
    audit = Audit(problem, check_threshold(threshold, problem, used=True))
    schema = result_schema(problem, ["predictor", "truth", "prediction", "count"], text=["truth", "prediction"])
    result: Frame = deliver(
        source,
        audit,
        schema,
        lambda sample: confusion_table(sample, threshold, listed=bool(problem.classes)),
        names_classes=True,
    )
    return result
