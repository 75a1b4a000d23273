"""A multilabel problem as two-class problems, on long rows: one for each row and label."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Source, all_at_once
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Binary, Multilabel
from rocframe._problem.problem import Problem, key_names

LABEL = Column("label", pl.UInt16(), pl.col("label"), "label", role="label")
"""A label's position."""
ROW = Column("row", pl.Int64(), pl.col("row"), "row")


_AT_ONCE = 6_000_000
"""Labels are taken in batches of about this many long rows. Fresh memory for all at once would double the time."""


def _long(rows: pl.DataFrame, arrays: list[str], labels: range) -> pl.DataFrame:
    """Make a long row for each row and label. The labels follow one another, so that each can be sorted alone."""
    import numpy as np

    def transposed(values: Any) -> Any:
        return values.reshape(rows.height, -1)[:, labels.start : labels.stop].T.ravel() if rows.height else values

    def flat(column: pl.Series) -> pl.Series:
        values = column.explode()
        long = pl.Series(column.name, transposed(values.fill_null(0).to_numpy()))
        return long.set(pl.Series(transposed(values.is_null().to_numpy())), None) if values.has_nulls() else long

    columns = [flat(wide) if wide.name in arrays else pl.concat([wide] * len(labels), rechunk=True) for wide in rows]
    numbers = np.arange(labels.start, labels.stop, dtype=np.uint16)
    return pl.DataFrame([*columns, pl.Series("label", numbers.repeat(rows.height))])


def _lengthened(rows: pl.LazyFrame, arrays: list[str], labels: range) -> pl.LazyFrame:
    long = partial(_long, arrays=arrays, labels=labels)
    return all_at_once(rows, long, long(rows.clear().collect()).schema)


class ByLabel:
    def __init__(self, source: Source, problem: Problem, *, numbered: bool = False) -> None:
        """If `numbered`, each long row has `row`, the number of the row that it came from."""
        assert isinstance(problem.task, Multilabel)
        self.labels, self.shared = problem.task.labels, len(problem.by) - bool(problem.between)
        self._arrays = list(problem.with_role("truth", "score", "prediction"))
        rows = Sample(source, problem).input
        self._wide = (
            rows.remember("numbered", lambda: rows.numbered().then_keep(pl.LazyFrame.lazy)) if numbered else rows
        )
        self.pooled = replace(problem.reading_selected(), task=Binary(positive="1", inferred=True))
        """All labels as one two-class problem."""

    @property
    def rows(self) -> Source:
        """The long rows of all labels."""
        return self._wide.remember("long", partial(self._long_rows, range(len(self.labels))))

    def _long_rows(self, labels: range) -> Source:
        return self._wide.then_keep(partial(_lengthened, arrays=self._arrays, labels=labels))

    def in_turn(self, work: Callable[[Source], pl.DataFrame]) -> pl.DataFrame:
        """Run `work` on a few labels at a time, and stack its results. The work must treat each label separately."""
        count, height = len(self.labels), self._wide.height
        if not height or (step := max(1, _AT_ONCE // height)) >= count:
            return work(self.rows)
        batches = [range(start, min(start + step, count)) for start in range(0, count, step)]
        # Much of the work on one batch has one thread, so two run side by side.
        with ThreadPoolExecutor(2) as pool:
            return pl.concat(pool.map(lambda labels: work(self._long_rows(labels)), batches), how="diagonal_relaxed")

    @property
    def keys(self) -> list[str]:
        """The engine's names for the result's group columns."""
        return key_names(self.shared)

    @property
    def each(self) -> Problem:
        """The two-class problem with the label as a further group."""
        by = self.pooled.by
        return replace(self.pooled, by=(*by[: self.shared], LABEL, *by[self.shared :]))

    @property
    def each_in_each_fold(self) -> Problem:
        return replace(self.pooled, by=(*self.pooled.keys, LABEL), parts=())

    @property
    def averaged(self) -> Problem:
        """The two-class problem with the labels as parts, whose values are averaged."""
        return replace(self.pooled, parts=(LABEL,))

    def named(self, table: pl.DataFrame) -> pl.DataFrame:
        """Replace the labels' positions in a result of the problem `each` by their names, in the column `positive`."""
        key = f"k{self.shared}"
        return table.with_columns(positive=pl.lit(pl.Series(self.labels)).gather(key)).drop(key)


def with_rows_as_units(problem: Problem) -> Problem | None:
    """Make the original row the unit of sampling, since the labels of one row are not independent.

    Clusters remain the unit if there are any. Otherwise return None if rows have a frequency, because a row's number
    then stands for several observations.
    """
    if problem.cluster:
        return problem
    return None if problem.frequency else problem.with_task(unit=ROW)
