"""Curves, and operating points on them."""

from collections.abc import Sequence

import polars as pl

from rocframe._api.keywords import Frame, problem_of
from rocframe._core.audit import Audit
from rocframe._core.columns import IntoColumn
from rocframe._core.labels import Label
from rocframe._core.problem import Columns, Directions, Missing, Multiclass, Problem, Score, Ties
from rocframe._core.results import contrast_columns, deliver, name_cells, result_schema
from rocframe._core.sample import Sample
from rocframe._core.source import Source
from rocframe._curves import residuals as residual_points
from rocframe._curves import thresholds as operating_points
from rocframe._curves.kinds import CurveKind, Points, Shape, curve_table, shape
from rocframe._stats.inference import LEVEL, RESAMPLES, SEED, Interval, inference
from rocframe.errors import SpecError


def curves(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    kind: CurveKind = "roc",
    points: Points = "all",
    ties: Ties = "diagonal",
    bins: int | None = None,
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
    """ROC, precision-recall, DET, gain or calibration curves, per group.

    A point calls positive the rows whose score is `>= threshold` (`<=` where `direction` is lower).
    With `folds` the result is the mean ROC curve. `ci="bootstrap"` adds a band, and reads all rows into
    memory when the result is collected.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").select("threshold", "fpr", "tpr").rows()
    [(inf, 0.0, 0.0), (4.0, 0.0, 0.5), (3.0, 0.5, 0.5), (2.0, 0.5, 1.0), (1.0, 1.0, 1.0)]
    """
    source = Source.of(data)
    problem: Problem = problem_of(source, locals())
    wanted: Shape = shape(problem, kind, points, ties, bins)
    if ci is not None and (
        ci != "bootstrap" or folds is not None or (kind, ties) != ("roc", "diagonal") or points == "hull"
    ):
        raise SpecError("a band needs `ci` 'bootstrap' and a ROC curve with no `folds`, `ties` or hull", "ci")
    band = inference(problem, "ci", ci, level, resamples, seed)
    if source.split and (problem.folds or ties == "interleave"):
        raise SpecError("curves with `folds` or `ties` 'interleave' cannot be computed on partitions")

    def compute(sample: Sample) -> pl.LazyFrame:
        table = curve_table(sample, wanted)
        if ci:
            from rocframe._stats.bootstrap import with_band

            table = with_band(table, sample, band)
        return name_cells(table, sample)

    columns = [*contrast_columns(problem), *wanted.columns(problem), *(["lower", "upper"] if ci else [])]
    audit = Audit(problem, "calibration needs probabilities" if kind == "calibration" else None)
    result: Frame = deliver(source, audit, result_schema(problem, columns), compute, collects=ci)
    return result


def thresholds(
    data: Frame,
    truth: IntoColumn,
    score: Score,
    *,
    rules: str | Sequence[str] = ("youden",),
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    direction: Directions = "higher",
    multiclass: Multiclass = "ovr",
    missing: Missing = "raise",
) -> Frame:
    """The best cut-off by each rule: youden, f1, cost(k), fpr(f), recall(r) or precision(p).

    `tied` counts the cut-offs that are equally good by the rule. The strictest of them is returned.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.thresholds("y", "s").select("rule", "threshold", "tied").rows()
    [('youden', 4.0, 2.0)]
    """
    source = Source.of(data)
    problem: Problem = problem_of(source, locals())
    parsed = operating_points.parse_rules(rules)
    schema = result_schema(problem, [*contrast_columns(problem), *operating_points.COLUMNS])
    result: Frame = deliver(
        source, Audit(problem), schema, lambda sample: operating_points.threshold_table(sample, parsed)
    )
    return result


def residuals(
    data: Frame,
    truth: IntoColumn,
    *,
    prediction: Columns,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    missing: Missing = "raise",
) -> Frame:
    """The points of a regression's figure; `residual` is truth minus prediction.

    A group of more than 2,000 rows is binned, and each point is then the mean of `count` rows.

    >>> df = pl.DataFrame({"y": [1.0, 2.0], "fit": [1.5, 2.0]})
    >>> df.roc.residuals("y", prediction="fit")["residual"].to_list()
    [-0.5, 0.0]
    """
    source = Source.of(data)
    problem: Problem = problem_of(source, locals(), regression=True)
    schema = result_schema(problem, residual_points.COLUMNS)
    result: Frame = deliver(source, Audit(problem), schema, residual_points.residual_table)
    return result
