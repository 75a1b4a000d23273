"""What a run does to its rows, told step by step to `rocframe explain`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import polars as pl

_steps: ContextVar[list[str] | None] = ContextVar("steps", default=None)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Record the steps that are taken inside this block, in order. A step that is repeated is listed once."""
    token = _steps.set(steps := list[str]())
    try:
        yield steps
    finally:
        _steps.reset(token)


def note(text: str) -> None:
    """Record a step that is not a Polars plan."""
    if (steps := _steps.get()) is not None and f"# {text}" not in steps:
        steps.append(f"# {text}")


def plans(*frames: pl.LazyFrame) -> None:
    """Record plans that are about to run."""
    if (steps := _steps.get()) is not None:
        texts = map(plan_text, frames)
        steps += [text for text in dict.fromkeys(texts) if text not in steps]


def plan_text(frame: pl.LazyFrame) -> str:
    """Return the text of a plan without the ids of its caches, which are new in every run."""
    return re.sub(r"CACHE\[id: [^]]*\]", "CACHE", frame.explain(optimized=False).strip())
