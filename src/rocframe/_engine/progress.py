"""Progress of long loops. The library is silent unless a front end listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

tracker: ContextVar[Callable[[Iterable[Any], str, int], Iterable[Any]] | None] = ContextVar("tracker", default=None)


def track(steps: Iterable[T], description: str, count: int) -> Iterable[T]:
    show = tracker.get()
    return show(steps, description, count) if show else steps
