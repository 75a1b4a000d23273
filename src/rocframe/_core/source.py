"""Where the rows are, and when work on them runs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from rocframe._core.blocks import Either, P, Ranking, SideBySide, Step, beside, key, w, y
from rocframe._core.sorting import Form, SortedClasses, sort_class
from rocframe.errors import DataError

T = TypeVar("T")

_STRIDE = 251
"""A prime, so that the sample does not fall in step with a pattern in the rows."""
_SHORT = 4_000_000
"""Up to this many rows, several rankings are quickest on the in-memory engine, with a thread each."""
_SMALL = 400_000
"""Up to this many values, the streaming engine takes longer to start than to work."""


def _in_memory(plan: pl.LazyFrame) -> pl.LazyFrame:
    return plan.collect(engine="in-memory").lazy()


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

    def rank(self, keyed: Step, cells: pl.LazyFrame, form: Form) -> Ranking:
        """Rank the rows, which `keyed` turns into `key`, `y` and perhaps `w`."""
        if form.weighted or self.small:
            return self._by_sorting(keyed(self.frame), cells, form)
        # Where a sample's scores repeat much, counting them beats sorting them.
        verdict = keyed(self.frame.gather_every(_STRIDE)).select(repeats=key.n_unique() < pl.len() // 2)
        if self.eager:
            repeats = verdict.collect(engine="in-memory").item()
            return (self._by_counting if repeats else self._by_sorting)(keyed(self.frame), cells, form)
        # A plan cannot look first, so it has both branches, and one of them gets no rows. They must share
        # one verdict, as the sample of an unordered input differs from run to run.
        flagged = beside(self.frame, verdict.cache())
        return Either(
            self._by_counting(keyed(flagged.filter("repeats")), cells, form),
            self._by_sorting(keyed(flagged.remove("repeats")), cells, form),
        )

    def rank_apart(self, steps: Sequence[Step], cell: pl.LazyFrame, form: Form) -> Ranking:
        """Rank one cell by each step."""
        if not self.eager:
            return SideBySide([self._by_sorting(keyed(self.frame), cell, form) for keyed in steps])
        if self.height is None or self.height > _SHORT:
            return SideBySide([self.rank(keyed, cell, form) for keyed in steps])
        classes = [keyed(self.frame).filter(side) for keyed in steps for side in (y, ~y)]
        sides = pl.collect_all([sort_class(rows, form, one_thread=True) for rows in classes], engine="in-memory")
        pairs = zip(sides[::2], sides[1::2], strict=True)
        rankings = [SortedClasses(p.lazy(), n.lazy(), cell, form, _in_memory) for p, n in pairs]
        return SideBySide(rankings, _in_memory)

    def _by_sorting(self, rows: pl.LazyFrame, cells: pl.LazyFrame, form: Form) -> Ranking:
        rows = rows.cache() if form.packed or not self.eager else rows
        return self._sorted([rows.filter(y), rows.filter(~y)], cells, form)

    def _by_counting(self, rows: pl.LazyFrame, cells: pl.LazyFrame, form: Form) -> Ranking:
        counts = self.hold(rows.group_by(key).agg(P=y.sum(), rows=pl.len()))
        classes = [counts.select(key, w=n.cast(pl.Float64)).filter(w > 0) for n in (P, pl.col("rows") - P)]
        return self._sorted(classes, cells, replace(form, weighted=True))

    def _sorted(self, classes: Sequence[pl.LazyFrame], cells: pl.LazyFrame, form: Form) -> Ranking:
        sides = [sort_class(rows, form) for rows in classes]
        if self.eager and form.packed:
            sides = [side.lazy() for side in self.collect(*sides)]
        else:
            # One after the other where keys are cheap to make twice, for a lower peak of memory.
            sides = [self.hold(side) for side in sides]
        return SortedClasses(sides[0], sides[1], cells, form, self.hold)
