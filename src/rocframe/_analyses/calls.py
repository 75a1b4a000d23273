"""From a public function's arguments to its table or plan."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import polars as pl

from rocframe._analyses import reused_plan
from rocframe._analyses.analysis import RowAnalysis
from rocframe._engine.source import Source
from rocframe._metrics.metric import METRICS, Metric
from rocframe._normalise.task_rule import task_of_floats
from rocframe._problem.keywords import Keywords
from rocframe._problem.options import several


def evaluate(analysis: type[RowAnalysis], /, data: object, **arguments: Any) -> Any:
    """Build an analysis from a public function's arguments. Run it on eager data, or plan it on lazy data."""
    source = Source.of(data, arguments.values(), ordered=several(arguments.get("score")))
    if source.eager and "task" in arguments and arguments.keys() & {"metrics", "metric"}:
        arguments["task"] = arguments["task"] or task_of_floats(source, Keywords(arguments))
    if _is_plain(arguments):
        columns, metrics = tuple(source.schema.items()), tuple(METRICS.values())
        built = _built(_Call(analysis, columns, repr(arguments), metrics, arguments))
        if reused_plan.applies(built, source):
            return reused_plan.table(built, source)
    else:
        built = analysis.build(source.schema, Keywords(arguments))
    return built.table(source) if source.eager else built.plan(source)


@dataclass(frozen=True)
class _Call:
    """All that building an analysis depends on. No row is part of it."""

    analysis: type[RowAnalysis]
    columns: tuple[tuple[str, pl.DataType], ...]
    arguments_text: str
    """Unlike the arguments themselves, their text tells 1 from 1.0 and from True."""
    metrics: tuple[Metric, ...]
    """The catalog's entries, since a user may define a metric anew under its old name."""
    arguments: dict[str, Any] = field(compare=False)


@lru_cache(maxsize=64)
def _built(call: _Call) -> RowAnalysis:
    """Build an analysis once for all like calls. A training loop repeats one call on many small frames."""
    return call.analysis.build(pl.Schema(call.columns), Keywords(deepcopy(call.arguments)))


def _is_plain(value: object) -> bool:
    """Tell whether a value is made of Python's own texts and numbers alone, so that its `repr` says all of it."""
    if type(value) is dict:
        return all(map(_is_plain, [*value, *value.values()]))
    if type(value) is list or type(value) is tuple:
        return all(map(_is_plain, value))
    return value is None or type(value) in (str, int, float, bool)
