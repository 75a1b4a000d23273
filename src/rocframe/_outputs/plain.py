"""The `Result` of a plain frame, as a call gave it or a file held it."""

from dataclasses import replace

import polars as pl

from rocframe._analyses.compare import titles_of_tests
from rocframe._analyses.rank import rank_result
from rocframe._curves.kinds import CURVES, CurveKind
from rocframe._engine.source import Source
from rocframe._metrics.baselines import BASELINES, baselines_in
from rocframe._metrics.catalog import facts_of, known_metrics
from rocframe._outputs.catalog import OUTPUTS
from rocframe._problem.options import listing, series
from rocframe._problem.problem import key_names
from rocframe._problem.ranks import Ranks
from rocframe._problem.result import OWN_ROWS, Confidence, Result, origin_of
from rocframe._stats.inference import CHOSEN_AGAIN
from rocframe._stats.intervals import INTERVALS
from rocframe._stats.proportions import LOG_METHOD
from rocframe.errors import RenderError


def infer(data: object) -> Result:
    """Columns do not hold a level, a weight or a single cut-off, so those stay unknown but for a call's own frame."""
    if isinstance(data, Ranks):
        return rank_result(data)
    if known := origin_of(data):
        return known
    table = Source.of(data).frame.collect()
    names = table.columns
    start = names.index("predictor") if "predictor" in names else len(names)
    columns = set(names[start:])
    kind = next((name for name, show in OUTPUTS.items() if show.marks and columns >= set(show.marks)), None)
    curve = None if kind else _curve(columns)
    if (kind := curve.name if curve else kind) is None:
        raise RenderError(f"the columns {listing(names)} are not those of a rocframe result")
    groups = dict(zip(key_names(start), names, strict=False))
    own = [column for column in table.get_columns()[start:] if column.name not in groups]
    rows = pl.DataFrame([*(table[name].alias(key) for key, name in groups.items()), *own])

    result = Result(kind=kind, rows=rows, groups=groups, drawing=curve.drawing if curve else None)
    if "metric" in rows.columns:
        result = replace(result, **facts_of(list(known_metrics(rows["metric"].unique()))))
    if kind == "compare":
        result = replace(result, titles={**result.titles, **titles_of_tests()})
    if kind == "metrics" and "interval" in rows.columns:
        result = replace(result, confidence=Confidence(None, _methods(result)))
    if kind == "thresholds" and "lower" in rows.columns:
        result = replace(result, confidence=Confidence(None, "bootstrap percentiles"))
    if kind == "confusion" and "positive" in rows.columns and rows.height:
        result = replace(result, positive=rows["positive"][0])
    if kind == "metrics":
        result = replace(result, baselines={name: BASELINES[name].title for name in baselines_in(rows)})
    return result


def _curve(columns: set[str]) -> CurveKind | None:
    kinds = [kind for own in reversed(CURVES.values()) for kind in (own.smoothed, own, own.tabled) if kind]
    drawable = [kind for kind in kinds if columns >= {kind.drawing.x, kind.drawing.y}]
    return max(drawable, key=lambda kind: len(columns & set(kind.columns)), default=None)


def _methods(result: Result) -> str:
    """Those that the column `interval` names, each with its metrics."""
    titles = {name: method.title for name, method in INTERVALS.items()} | {"log": LOG_METHOD}
    rows = result.rows.drop_nulls("interval")
    tuned = pl.col("note").cast(pl.String).str.contains(OWN_ROWS).fill_null(False) & (pl.col("interval") == "bootstrap")
    used = (
        rows.filter(~tuned).group_by("interval", maintain_order=True).agg(pl.col("metric").unique(maintain_order=True))
    )
    parts = [
        f"{titles.get(name, name)} for {series(list(map(result.title, metrics)))}" for name, metrics in used.rows()
    ]
    return "; ".join([*parts, *([CHOSEN_AGAIN] if rows.filter(tuned).height else [])])
