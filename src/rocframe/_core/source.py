"""Where the rows are, and when work on them runs."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import polars as pl

from rocframe._core.blocks import Ranking, SortedClasses, Step, sort_class
from rocframe.errors import DataError

T = TypeVar("T")

_PROBE = 20_000
_SMALL = 400_000
"""Up to this many values, the streaming engine takes longer to start than to work."""


class Source:
    """A frame in this process. An eager source runs each shared stage at once, and keeps it for reuse."""

    split = False
    """Whether `map` hands its step the rows in several parts."""

    def __init__(self, frame: pl.LazyFrame, *, eager: bool, height: int | None = None) -> None:
        self.frame, self.eager, self.height = frame, eager, height
        self.schema = frame.collect_schema()
        self._memory: dict[Hashable, Any] = {}

    @staticmethod
    def of(data: object) -> "Source":
        if isinstance(data, Source):
            return data
        if isinstance(data, pl.LazyFrame):
            return Source(data, eager=False)
        if not isinstance(data, pl.DataFrame):
            if not hasattr(data, "__arrow_c_stream__"):
                raise DataError(f"expected a Polars, pandas or Arrow table, not a {type(data).__name__}")
            data = pl.DataFrame(data)
        return Source(data.lazy(), eager=True, height=data.height)

    @property
    def small(self) -> bool:
        return self.height is not None and self.height * len(self.schema) <= _SMALL

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = build()
        value: T = self._memory[key]
        return value

    def collect(self, *frames: pl.LazyFrame) -> list[pl.DataFrame]:
        return pl.collect_all(frames, engine="in-memory" if self.small else "auto")

    def hold(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """A stage that several plans read, to be computed once."""
        return self.collect(frame)[0].lazy() if self.eager else frame.cache()

    def map(self, step: Step) -> pl.LazyFrame:
        """Apply a step to the rows. Where they come in parts, what it gives for each is stacked."""
        return step(self.frame)

    def piped(self, step: Step) -> "Source":
        """The source of what a step, which treats each row alone, makes of the rows."""
        return Source(self.hold(step(self.frame)), eager=self.eager, height=self.height)

    def rank(self, keyed: Step, cells: pl.LazyFrame, *, packed: bool, weighted: bool) -> Ranking:
        """Sort the rows, which `keyed` turns into `key`, `y` and perhaps `w`."""
        rows, y = keyed(self.frame), pl.col("y")
        if not self.eager:
            rows = rows.cache()
        elif not (weighted or self.small) and self._repeats_much(keyed):
            rows = self.hold(rows.group_by("key", y).agg(w=pl.len().cast(pl.Float64)))
            weighted = True
        sides = [sort_class(rows.filter(side), packed=packed, weighted=weighted) for side in (y, ~y)]
        if self.eager and packed:
            sides = [side.lazy() for side in self.collect(*sides)]
        else:
            # One after the other where keys are cheap to make twice, for a lower peak of memory.
            sides = [self.hold(side) for side in sides]
        return SortedClasses(sides[0], sides[1], cells, packed=packed, weighted=weighted, hold=self.hold)

    def _repeats_much(self, keyed: Step) -> bool:
        """Whether scores seem to have few distinct values, so that counting them beats sorting them."""
        rows = _PROBE // max(1, len(self.schema) - 1)
        probe = self.frame.gather_every(max(1, (self.height or 0) // rows)).head(rows).collect(engine="in-memory")
        keys = keyed(probe.lazy()).select("key").collect(engine="in-memory")
        return keys.n_unique() < keys.height / 2
