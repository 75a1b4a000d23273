"""The keywords that describe the problem, which mean the same in every call."""

from collections.abc import Mapping
from typing import Any, TypeVar

import polars as pl

from rocframe._core.problem import Problem, describe
from rocframe._core.source import Source

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_SHARED = describe.__kwdefaults__ or {}


def problem_of(source: Source, arguments: Mapping[str, Any], **more: Any) -> Problem:
    """The problem among a public function's arguments, which it passes as `locals()`."""
    shared = {name: value for name, value in arguments.items() if name in _SHARED}
    return describe(source.schema, arguments["truth"], arguments.get("score"), **shared | more)
