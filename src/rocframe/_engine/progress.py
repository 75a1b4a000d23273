"""Progress of long loops, and warnings that cannot wait. The library is silent unless a front end listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

tracker: ContextVar[Callable[[Iterable[Any], str, int], Iterable[Any]] | None] = ContextVar("tracker", default=None)
listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def notify(warning: str) -> None:
    if tell := listener.get():
        tell(warning)


def track(steps: Iterable[T], description: str, count: int) -> Iterable[T]:
    show = tracker.get()
    return show(steps, description, count) if show else steps
