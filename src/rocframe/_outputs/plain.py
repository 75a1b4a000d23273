"""The `Result` of a plain frame, as a call gave it or a file held it."""

from dataclasses import replace

import polars as pl

from rocframe._analyses.compare import tests
from rocframe._analyses.rank import rank_result
from rocframe._core.options import listing
from rocframe._core.problem import key_names
from rocframe._core.ranks import Ranks
from rocframe._core.result import Result
from rocframe._core.source import Source
from rocframe._curves.kinds import CURVES
from rocframe._metrics.baselines import BASELINES, baselines_in
from rocframe._metrics.catalog import known_metrics
from rocframe._outputs.catalog import OUTPUTS
from rocframe.errors import RenderError


def infer(data: object) -> Result:
    """A frame does not hold its level, interval method, cut-offs or weight, so those stay unknown."""
    if isinstance(data, Ranks):
        return rank_result(data)
    table = Source.of(data).frame.collect()
    names = table.columns
    start = names.index("predictor") if "predictor" in names else len(names)
    if (kind := _kind(set(names[start:]))) is None:
        raise RenderError(f"the columns {listing(names)} are not those of a rocframe result")
    groups = dict(zip(key_names(start), names, strict=False))
    own = [column for column in table.get_columns()[start:] if column.name not in groups]
    rows = pl.DataFrame([*(table[name].alias(key) for key, name in groups.items()), *own])

    result = Result(kind=kind, rows=rows, groups=groups, drawing=CURVES[kind].drawing if kind in CURVES else None)
    if "metric" in rows.columns:
        metrics = list(known_metrics(rows["metric"].unique()))
        titles = {one.text: one.title for one in metrics}
        if kind == "compare":
            titles |= {name: test.title for name, test in tests().items()}
        result = replace(result, titles=titles, better={one.text: one.entry.better for one in metrics})
    if kind == "metrics":
        result = replace(result, baselines={name: BASELINES[name].title for name in baselines_in(rows)})
    return result


def _kind(columns: set[str]) -> str | None:
    for name, show in OUTPUTS.items():
        if show.marks and columns >= set(show.marks):
            return name
    drawable = [kind for kind in reversed(CURVES.values()) if columns >= {kind.drawing.x, kind.drawing.y}]
    return max(drawable, key=lambda kind: len(columns & set(kind.columns))).name if drawable else None
