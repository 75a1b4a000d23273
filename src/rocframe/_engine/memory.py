"""The one cache: stages that several plans read are computed once, and live as long as their source or sample."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memory(dict[Hashable, Any]):
    def __call__(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self:
            self[key] = build()
        value: T = self[key]
        return value
