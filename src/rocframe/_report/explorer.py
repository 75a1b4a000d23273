"""What a report's explorer holds: counts by threshold, and the words that go with them."""

from dataclasses import replace
from itertools import compress
from typing import Any

import polars as pl

from rocframe._analyses.explorer import MAX_CURVES, MOST_EXACT, Explorer
from rocframe._analyses.metrics import Metrics
from rocframe._problem.keywords import LEVEL
from rocframe._problem.kinds import Multiclass
from rocframe._problem.result import Result
from rocframe._stats.inference import normal_quantile
from rocframe.errors import RenderError
from rocframe.render._names import Wording
from rocframe.render._report_model import Interactive
from rocframe.render._text import shown
from rocframe.render._words import naming, notes_on_parts

_POINTS = 25_000
"""The most points in all curves together, which keeps their data under 1 MB."""
_FEWEST = 5
"""Unless the explorer is exact, a step between its cut-offs holds at least this many rows of a class, or none."""
_RATES = {
    "recall": "Recall",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "selection_rate": "Called positive",
}


def build_explorer(analysis: Explorer, result: Result, main: Metrics, wording: Wording, digits: int) -> Interactive:
    keys = [*result.groups, "predictor", "positive"]
    points = result.filter(pl.col("rule").is_null()).rows
    if analysis.exact and (points.height > MOST_EXACT or not points["whole"].all()):
        raise RenderError(f"an exact one holds at most {MOST_EXACT:,} distinct scores")
    if points.height and not analysis.exact:
        curves = pl.concat(map(_without_small_steps, result.rows.partition_by(keys)))
        result = replace(result, rows=curves.filter(pl.col("rule").is_null().sum().over(keys) > 1))
        if result.rows.is_empty():
            raise RenderError(
                f"every cut-off would set apart fewer than {_FEWEST} rows of a class; see `explorer: exact`"
            )
    result = result.filter(pl.col("rule").is_null().any().over(keys))
    if not 0 < (count := result.rows.n_unique(keys) if result.rows.height else 0) <= MAX_CURVES:
        raise RenderError(f"it takes 1 to {MAX_CURVES} curves that have both classes")
    worded = wording.apply(replace(result, rows=result.rows.drop("rule")))
    pairs = zip(result.rows.partition_by(keys), worded.rows.partition_by(keys), strict=True)
    z, remark = _intervals(main)
    pooled = "Folds are pooled." if main.problem.folds else " ".join(notes_on_parts(result)) or None
    return Interactive(
        {
            "curves": [
                _curve(
                    analysis,
                    curve_points,
                    _names(worded, worded_points.row(0, named=True)),
                    MOST_EXACT if analysis.exact else _POINTS // count,
                )
                for curve_points, worded_points in pairs
            ],
            "z": z,
            "digits": digits,
            "shared": bool(result.between),
            "clinical": wording.terms == "clinical",
            "titles": {name: wording.names.get(name) or wording.phrase(title) for name, title in _RATES.items()},
            "weight": _weight(main, worded),
            "remark": " ".join(filter(None, [pooled, remark, "A cut-off that is picked on these rows flatters them."])),
        }
    )


def _weight(main: Metrics, result: Result) -> str | None:
    """Name the weights that the 2×2 table sums, or return None if it counts rows."""
    if main.problem.weight:
        return shown(result.named(main.problem.weight.name))
    return "censoring weights" if main.problem.has_weights else None


def _without_small_steps(curve: pl.DataFrame) -> pl.DataFrame:
    """Drop points until no step sets apart a few rows, which would reveal their class, score or weight.

    The last point stays, and so do the spec's cut-offs, whose counts the report shows in any case.
    """

    def is_large(start: tuple[float, ...], end: tuple[float, ...]) -> bool:
        return all(a == b or abs(a - b) >= _FEWEST for a, b in zip(start, end, strict=True))

    counts, given = curve.select("tp_rows", "fp_rows").rows(), curve["rule"].is_not_null().to_list()
    fixed = {max(counts), *compress(counts, given)}
    kept, last = [], (0.0, 0.0)
    for point in counts:
        kept.append(point in fixed or all(is_large(point, other) for other in (last, *fixed)))
        last = point if kept[-1] else last
    return curve.filter(kept).with_columns(pl.col("whole") & all(kept))


def _intervals(main: Metrics) -> tuple[float | None, str | None]:
    """Return the normal quantile for Wilson's intervals, and a remark on the intervals for the reader.

    The quantile is None if the counts alone do not give an interval.
    """
    problem, level = main.problem, main.inference.level if main.inference else LEVEL
    if problem.has_weights or problem.cluster:
        cause = "weights" if problem.has_weights else "clusters"
        return None, f"With {cause}, intervals need the rows themselves: put the cut-off in the spec."
    if len(problem.folds) > 1:
        return None, None
    remark = f"The rates have {100 * level:g}% confidence intervals by Wilson's method, for a cut-off taken as given."
    return normal_quantile((1 + level) / 2), remark


def _names(result: Result, row: dict[str, Any]) -> dict[str, Any]:
    groups = [name for name in result.groups if name != result.between]
    model = [shown(row[result.between])] if result.between else []
    if not model or result.rows["predictor"].n_unique() > 1:
        model.append(shown(row["predictor"]))
    positive = shown(row["positive"])
    is_word = any(map(str.isalpha, positive)) and positive not in ("true", "false")
    sides = [positive, "Others"] if is_word else ["Positive", "Negative"]
    return {"model": ", ".join(model), "group": naming(result, row, groups), "class": positive, "sides": sides}


def _curve(analysis: Explorer, points: pl.DataFrame, names: dict[str, Any], max_points: int) -> dict[str, Any]:
    """Build the data of one curve for the explorer's script, thinned to at most `max_points` points."""
    given, points = points.drop_nulls("rule"), points.filter(pl.col("rule").is_null())
    problem, first = analysis.problem, points.row(0, named=True)
    stride = -(-points.height // max_points)  # The quotient, rounded up.
    points = points.reverse().gather_every(stride).reverse()
    scores = {column.name: (column, lower) for column, lower in zip(problem.scores, problem.lower, strict=True)}
    column, lower = scores.get(first["predictor"]) or next(iter(scores.values()))
    # What a spec must say beside the threshold, or None if no spec can cut this score.
    beside: dict[str, Any] | None = {}
    if isinstance(task := problem.task, Multiclass):
        beside = None
        if task.strategy == "ovr" and not (problem.transforms or problem.tasks) and first["positive"] in task.scored:
            place = task.names.index(first["predictor"]) * len(task.scored) + task.scored.index(first["positive"])
            # A spec cannot name one place in a column of lists, such as p[0].
            if not (name := problem.scores[place].name).endswith("]"):
                beside = {"score": name, "positive": first["positive"], "classes": task.classes}
    finite = pl.col("threshold").clip(-1e308, 1e308)
    return names | {
        "score": first["predictor"],
        "beside": beside,
        "given": [
            {"rule": rule, "text": text[2:], "counts": [tp, fp]}
            for rule, text, tp, fp in given.filter(pl.col("cut_off") != "none")
            .select("rule", "cut_off", "tp", "fp")
            .rows()
        ],
        "lower": lower,
        "rated": bool(column.ratings),
        "single": column.dtype == pl.Float32 and not problem.transforms,
        "cuts": points["cut_off"].str.slice(2).to_list(),
        "scores": points.select(finite).to_series().to_list()
        if (first["whole"] and stride == 1) or column.ratings
        else None,
        **{name: [int(x) if x.is_integer() else float(f"{x:.12g}") for x in points[name]] for name in ("tp", "fp")},
    }
