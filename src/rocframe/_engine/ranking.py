"""The ranking of a sample: its tie blocks, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import polars as pl

from rocframe._engine import trace
from rocframe._engine.blocks import Ranking, y
from rocframe._engine.contrasts import CELL, Scores, binarize, common_scale, contrast_rows, has_few_contrasts
from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.sorting import SortedClasses, side_by_side
from rocframe._engine.source import Source, Step
from rocframe._problem.problem import Problem

ACCELERATED_FROM = 50_000
"""In a spec, the number of ranked rows from which the accelerator steps in. Below that, Polars' plans take a few
milliseconds longer, and importing NumPy would take longer still."""
_Y_AS_BYTE = pl.when(y).then(pl.lit(1, pl.UInt8)).otherwise(pl.lit(0, pl.UInt8)).alias("y")
"""Polars holds Booleans as bits. This makes bytes of them several times as quickly as a cast or `to_numpy` does."""
in_a_spec: ContextVar[bool] = ContextVar("in_a_spec", default=False)
"""Whether a spec is running.

Outside a spec, a call on an eager frame may be one of thousands in a loop. NumPy is then imported only once, and the
accelerator is quicker than building and running the ranking's plans at every size.
"""


class Reweighted(Prepared, ABC):
    """Rows that were sorted once, and have only been given new weights."""

    @abstractmethod
    def rises(self, micro: bool, keyed: bool = False) -> Ranking:
        """Return the rises under the new weights. If they are `keyed`, they have their `key` too."""


@dataclass(frozen=True)
class Members:
    """A ranking that knows which rows are in each block."""

    blocks: Ranking
    beside: Callable[[Step], Source]
    """Gives each row the columns that a step computes for its block.

    The step must keep every block, `cell` and `key`.
    """


class InParts(Source, ABC):
    """A source with too many rows to sort at once. The rows to be ranked must have keys in place of scores."""

    split = True

    @abstractmethod
    def rankings(self, cells: pl.LazyFrame) -> Callable[[bool], Ranking]:
        """Return a function that gives the ranking. Its argument says whether every block is wanted, or only rises."""

    @abstractmethod
    def members(self, cells: pl.LazyFrame) -> Members: ...


def ranking(sample: Sample, *, micro: bool = False, every_block: bool = False) -> Ranking:
    """Rank a sample, and return its rises or `every_block`. With `micro`, the contrasts of each group are pooled.

    A source remembers its sort for later calls.
    """
    if isinstance(sample, Reweighted) and not every_block:
        return sample.rises(micro)
    identity = ("blocks", ranked_by(sample), micro, every_block)
    return sample.source.remember(identity, partial(_sorted(sample, micro).ranking, every_block))


def ranking_in_runs(sample: Sample, is_split: pl.Expr) -> Ranking:
    """Return a ranking that is coarse where a drawing needs no points, so that a long curve is never built whole.

    The accelerator first merges neighbouring blocks into runs. A run looks like one block, with its last block's key.
    It then evaluates `is_split` on the table of runs, and replaces each run where that is true by the run's blocks.
    Without the accelerator, or with few rows, the result is simply every block.
    """
    in_runs = _sorted(sample, False).in_runs
    return in_runs(is_split) if in_runs else ranking(sample, every_block=True)


def ranked_by(sample: Sample) -> Hashable:
    """Return a cache key that is equal for those samples of a source that have the same ranking."""
    problem = sample.problem
    # Other columns change the ranking only where their gaps drop rows.
    ranked = (problem.truth, problem.scores, problem.weight, problem.frequency, problem.time, problem.keys)
    return sample.identity if problem.drop else ranked, problem.lower, problem.task


def members(sample: Sample, usable: Source, keep: Sequence[str], *, micro: bool = False) -> Members:
    """Rank the `usable` rows of an eager sample, and `keep` some of their columns."""
    from rocframe._engine.accelerator.ranked import Ranked

    step, lower = rows_to_rank(sample.problem, micro=micro, keyed=usable.split, keep=keep)
    source, cells = usable.then(step), sample.cell_numbers(sample.problem.cells(micro))
    if isinstance(source, InParts):
        return source.members(cells)
    rows, numbers = source.collect(source.frame, cells)
    ranked = Ranked(rows, lower, numbered=True)
    return Members(
        ranked.ranking(every_block=True, cell_count=numbers.height),
        lambda step: Source(ranked.beside(rows, step), eager=True, small=source.small),
    )


def ranking_of_keys(rows: Source, cells: int = 1) -> Ranking:
    """Find every block of an eager source whose rows have `score` as a key, `y`, and perhaps `w` and `cell`."""
    from rocframe._engine.accelerator.ranked import Ranked

    if isinstance(rows, InParts):
        return rows.rankings(pl.LazyFrame().select(cell=pl.int_range(cells, dtype=CELL)))(True)
    return Ranked(rows.collect(rows.frame)[0], lower=True).ranking(every_block=True, cell_count=cells)


def rows_to_rank(
    problem: Problem, *, micro: bool = False, keyed: bool = False, keep: Sequence[str] = ()
) -> tuple[Step, bool]:
    """Return the step that makes the rows to be sorted, and whether a lower score is more positive in those rows."""
    scale = None if keyed else common_scale(problem)
    names = ["score", "y", *keep]
    if problem.keys or problem.cells(micro) > 1:
        names.append("cell")
    if problem.weighted:
        names.append("w")

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        scores: Scores = "as they are" if scale else "keys"
        return binarize(rows, problem, micro=micro, scores=scores, keep=keep).select(names)

    return step, scale[1] if scale else True


@dataclass(frozen=True)
class _Sorted:
    """A sample's sorted rows."""

    ranking: Callable[[bool], Ranking]
    """Gives every block if its argument is true, and otherwise the rises."""
    in_runs: Callable[[pl.Expr], Ranking] | None = None


def _sorted(sample: Sample, micro: bool) -> _Sorted:
    return sample.source.remember(("sorted", ranked_by(sample), micro), partial(_sort, sample, micro))


def _sort(sample: Sample, micro: bool) -> _Sorted:
    problem, source = sample.problem, sample.input
    # Counts are exact in any order, but a sum of weights has the same bits only in the same order.
    prepare = sample.preparation(in_order=not sample.counts)
    accelerated = _is_accelerated(sample)
    # With one contrast a row's cell is its group, whose number is already as narrow as the accelerator wants it.
    by_group = accelerated and bool(problem.keys) and len(problem.contrasts) == 1
    step, lower = rows_to_rank(problem, micro=micro, keyed=not accelerated, keep=["group"] if by_group else [])
    rows = source.then(lambda rows: step(prepare(rows)))
    if isinstance(rows, InParts):
        return _Sorted(rows.rankings(sample.cell_numbers(problem.cells(micro))))
    one_by_one = not (problem.keys or micro) and has_few_contrasts(problem)
    columns = ["y", "score", *(["w"] if problem.weighted else [])]
    if accelerated:
        from rocframe._engine.accelerator.ranked import Ranked, RankedCells

        if one_by_one and problem.cells() > 1 and not source.small:
            parts = contrast_rows(prepare(source.frame), problem, "as they are" if common_scale(problem) else "keys")
            held = source.collect(*(part.select(columns).with_columns(_Y_AS_BYTE) for part in parts), whole=True)
            # A spec's outputs often need both the rises and every block, and a single call seldom does.
            ranked = RankedCells([Ranked(part, lower) for part in held], 1, keeps_order=in_a_spec.get())
            return _Sorted(ranked.ranking, ranked.in_runs)
        count = problem.cells(micro) * (sample.groups.collect().height if problem.keys else 1)
        is_one_cell = not problem.keys and len(problem.contrasts) == 1
        cell = pl.col("group").alias("cell") if by_group else pl.col("^cell$").cast(pl.UInt32, wrap_numerical=True)
        narrow = rows.frame.with_columns(_Y_AS_BYTE, cell)
        ranked = RankedCells([Ranked(rows.collect(narrow, whole=is_one_cell)[0], lower)], count)
        return _Sorted(ranked.ranking, None if source.small else ranked.in_runs)
    trace.note(f"Polars sorts these rows. From {ACCELERATED_FROM:,} ranked rows on, NumPy does that in its place")
    cells = sample.cell_numbers(problem.cells(micro))
    if source.eager or not one_by_one:
        return _Sorted(SortedClasses(rows.frame, cells, source.hold).ranking)
    parts = contrast_rows(prepare(source.frame), problem, "keys")
    sorted_contrasts = [SortedClasses(part.select(columns), cells.head(1), source.hold) for part in parts]
    return _Sorted(lambda every_block: side_by_side([classes.ranking(every_block) for classes in sorted_contrasts]))


def _is_accelerated(sample: Sample) -> bool:
    source = sample.source
    if not source.eager or source.split:
        return False
    if not in_a_spec.get():
        return True
    return not source.small if source.height is None else source.height * sample.problem.cells() >= ACCELERATED_FROM
