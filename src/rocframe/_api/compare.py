"""Tests of whether predictors differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import polars as pl

from rocframe._api.keywords import Frame, problem_of
from rocframe._core.audit import Audit
from rocframe._core.columns import Finder, IntoColumn
from rocframe._core.labels import Label
from rocframe._core.options import one_of, share
from rocframe._core.problem import Columns, Directions, Missing, Multiclass, Problem, Score
from rocframe._core.results import contrast_columns, deliver, result_schema
from rocframe._core.sample import Sample
from rocframe._core.source import Source
from rocframe._metrics.catalog import ask
from rocframe._metrics.confusion import Threshold
from rocframe._metrics.readings import Asked
from rocframe._metrics.table import predictors, request
from rocframe._stats.inference import LEVEL, OF_DELONG, RESAMPLES, SEED, Adjust, Method, inference
from rocframe.errors import SpecError

_RESULTS = [
    "metric",
    "method",
    "difference",
    "lower",
    "upper",
    "statistic",
    "p_value",
    "p_adjusted",
    "n",
    "note",
]


def compare(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    method: Method = "delong",
    metric: str = "auc",
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    reference: Label | None = None,
    between: IntoColumn | None = None,
    pair_on: Columns | None = None,
    adjust: Adjust = "holm",
    test_fraction: float | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    folds: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    cluster: IntoColumn | None = None,
) -> Frame:
    """Two-sided tests of all pairs of predictors, or of each against `reference`, per group.

    Competing columns are paired by row. Models named by the column `between` are paired by `pair_on`, or
    else unpaired. `difference` is predictor minus reference; "mcnemar" compares accuracy. The tests of one
    group are the family that `adjust` allows for. All rows are read into memory when the result is collected.

    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "a": [1, 3, 2, 4], "b": [1, 3, 2, 4]})
    >>> df.roc.compare("y", ["a", "b"]).select("difference", "p_value").rows()
    [(0.0, 1.0)]
    """
    source = Source.of(data)
    asked = ask("accuracy" if (method, metric) == ("mcnemar", "auc") else metric, "metric")
    problem: Problem = problem_of(source, locals(), regression=asked.metric.kind == "regression")
    one_of("method", method, get_args(Method))
    test = inference(problem, "method", method, level, resamples, seed)
    wanted = request(problem, (asked,), threshold=threshold, average=() if "delong" in method else None)
    names = [column.name for column in problem.predictions] or predictors(problem)
    _check_method(problem, method, asked, reference, test_fraction)
    _check_sides(problem, method, names, long=between is not None)
    one_of("adjust", adjust, get_args(Adjust))

    predictor, *classes_compared = contrast_columns(problem)
    schema = result_schema(problem, [predictor, "reference", *classes_compared, *_RESULTS])
    if between is not None:
        models = Finder(source.schema).any("between", between)
        if models in problem.keys:
            raise SpecError(f"{models.name!r} cannot be both `between` and in `by` or `folds`", "between")
        problem = replace(problem, by=(*problem.by, replace(models, name=f"{models.name} (between)")))

    def compute(sample: Sample) -> pl.LazyFrame:
        from rocframe._stats.comparison import Design, comparison_table

        design = Design(names, between is not None, reference, adjust, test_fraction)
        return comparison_table(sample, wanted, test, design)

    result: Frame = deliver(source, Audit(problem, wanted.unit_interval), schema, compute, collects="compare")
    return result


def _check_method(problem: Problem, method: Method, asked: Asked, reference: object, fraction: float | None) -> None:
    tested = {"delong": OF_DELONG, "delong_joint": OF_DELONG, "mcnemar": ("accuracy",)}.get(method)
    if tested and asked.text not in tested:
        raise SpecError(f"{method!r} tests {tested[0]}; for {asked.text} use `method` 'bootstrap'", "metric")
    if method == "delong_joint" and reference is not None:
        raise SpecError("'delong_joint' tests all predictors at once, so it takes no `reference`", "reference")
    if method == "corrected_t" and not problem.folds:
        raise SpecError("'corrected_t' needs `folds`", "method")
    if fraction is not None and share("test_fraction", fraction) and method != "corrected_t":
        raise SpecError("`test_fraction` applies only to 'corrected_t'", "test_fraction")


def _check_sides(problem: Problem, method: Method, names: list[str], long: bool) -> None:
    if long and len(names) > 1:
        raise SpecError("with `between`, give one score or prediction, which every model shares", "between")
    if not long and problem.pair_on:
        raise SpecError("`pair_on` needs `between`; competing columns are already paired by row", "pair_on")
    if not long and len(names) < 2:
        raise SpecError("a comparison needs several competing columns, or `between`", "between")
    if long and method == "mcnemar" and not problem.pair_on:
        raise SpecError("'mcnemar' needs `pair_on`; for unpaired models use `method` 'bootstrap'", "method")
