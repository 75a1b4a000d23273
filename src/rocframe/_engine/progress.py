"""Progress of long loops: a line on standard error, if someone is watching. The command line draws bars instead."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], str, int], Iterable[Any]]

_PATIENCE, _PAUSE = 2.0, 0.2
"""The seconds before the line first shows, and between its updates."""


def silent(steps: Iterable[T], description: str, count: int) -> Iterable[T]:
    return steps


def _on_one_line(steps: Iterable[T], description: str, count: int) -> Iterator[T]:
    start, line = monotonic(), ""
    due = start + _PATIENCE
    try:
        for done, step in enumerate(steps, 1):
            yield step
            if (now := monotonic()) >= due and _is_watched():
                left = (now - start) * (count - done) / done
                line = f"{description}: {done / count:.0%}, about {left:.0f} s left".ljust(len(line))
                print(line, end="\r", file=sys.stderr, flush=True)
                due = now + _PAUSE
    finally:
        if line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    if os.environ.get("ROCFRAME_PROGRESS") == "0" or sys.stderr is None:
        return False
    return sys.stderr.isatty() or "ipykernel" in sys.modules


tracker: ContextVar[Tracker] = ContextVar("tracker", default=_on_one_line)


def track(steps: Iterable[T], description: str, count: int) -> Iterable[T]:
    return tracker.get()(steps, description, count)
