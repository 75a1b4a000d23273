"""The ranking of a sample: its tie blocks, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from rocframe._engine.blocks import N, P, Ranking, cell, fp, tp
from rocframe._engine.contrasts import CELL, Scores, binarize, common_scale
from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.source import Source, Step, all_at_once
from rocframe._problem.problem import Problem

if TYPE_CHECKING:
    from rocframe._engine.accelerator.counts import Counts
    from rocframe._engine.accelerator.ranked import Ranked

_CELLS = pl.Schema({"cell": CELL, "P": pl.Float64, "N": pl.Float64})
_RISES = pl.Schema({**_CELLS, **dict.fromkeys(["tp0", "fp0", "tp", "fp"], pl.Float64())})
_BLOCKS = pl.Schema({**_CELLS, "key": pl.Int64(), "tp": pl.Float64(), "fp": pl.Float64()})


class Reweighted(Prepared, ABC):
    """Rows that were sorted once, and have only been given new weights."""

    @abstractmethod
    def rises(self, micro: bool) -> Ranking: ...


@dataclass(frozen=True)
class Members:
    """A ranking that knows which rows are in each block."""

    blocks: Ranking
    beside: Callable[[Step], Source]
    """The rows, each with the columns that a step gives its block. The step keeps every block, `cell` and `key`."""


class InParts(Source, ABC):
    """Rows too many to sort at once. Those to be ranked have keys for scores."""

    split = True

    @abstractmethod
    def rankings(self, cells: pl.LazyFrame) -> Callable[[bool], Ranking]:
        """The result is asked for every block, or not."""

    @abstractmethod
    def members(self, cells: pl.LazyFrame) -> Members: ...


def ranking(sample: Sample, *, micro: bool = False, every_block: bool = False) -> Ranking:
    """The rises, or `every_block`. With `micro`, the contrasts of each group are pooled.

    A source remembers its sort for later calls.
    """
    if isinstance(sample, Reweighted) and not every_block:
        return sample.rises(micro)
    problem = sample.problem
    # Other columns change the ranking only where their gaps drop rows.
    own = (problem.truth, problem.scores, problem.weight, problem.frequency, problem.keys)
    read = sample.identity if problem.drop else own
    identity = ("ranking", read, problem.lower, problem.task, micro)
    rankings = sample.source.remember(identity, partial(_rankings, sample, micro))
    return sample.source.remember((identity, every_block), partial(rankings, every_block))


def members(sample: Sample, usable: Source, keep: Sequence[str], *, micro: bool = False) -> Members:
    """Rank the `usable` rows of an eager sample, and `keep` some of their columns."""
    step, lower = rows_to_rank(sample.problem, micro=micro, keyed=usable.split, keep=keep)
    source, cells = usable.then(step), sample.cell_numbers(sample.problem.cells(micro))
    if isinstance(source, InParts):
        return source.members(cells)
    rows, numbers = source.collect(source.frame, cells)
    ranked = sort_rows(rows, lower, numbered=True)
    return Members(
        at_once(ranked, numbers.height, every_block=True),
        lambda step: Source(beside_blocks(rows, ranked, step), eager=True, small=source.small),
    )


def beside_blocks(rows: pl.DataFrame, ranked: "Ranked", step: Step) -> pl.LazyFrame:
    blocks = at_once(ranked, 0, every_block=True).map(step).drop("cell", "key").collect()
    return rows.hstack(blocks[ranked.blocks_of_rows()]).lazy()


def rows_to_rank(
    problem: Problem, *, micro: bool = False, keyed: bool = False, keep: Sequence[str] = ()
) -> tuple[Step, bool]:
    """The step from a sample's rows to those that `sort_rows` takes, and whether lower is then more positive."""
    scale = None if keyed else common_scale(problem)
    names = ["score", "y", *keep]
    if problem.keys or problem.cells(micro) > 1:
        names.append("cell")
    if problem.weighted:
        names.append("w")

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        scores: Scores = "as they are" if scale else "keys"
        return binarize(rows, problem, micro=micro, scores=scores, keep=keep, narrow=not keyed).select(names)

    return step, scale[1] if scale else True


def sort_rows(rows: pl.DataFrame, lower: bool, *, numbered: bool = False) -> "Ranked":
    from rocframe._engine.accelerator.ranked import Ranked

    return Ranked(rows, lower, numbered=numbered)


def _rankings(sample: Sample, micro: bool) -> Callable[[bool], Ranking]:
    # Counts are exact in any order, but a sum of weights has the same bits only in the same order.
    source, prepare = sample.input, sample.preparation(in_order=not sample.counts)
    per_group = sample.problem.cells(micro)
    step, lower = rows_to_rank(sample.problem, micro=micro, keyed=source.split)
    source = source.then(lambda rows: step(prepare(rows)))
    if isinstance(source, InParts):
        return source.rankings(sample.cell_numbers(per_group))
    rows = source.frame
    if not source.eager:
        return partial(_in_a_plan, rows, lower, sample.cell_numbers(per_group))
    count = per_group * (sample.groups.collect().height if sample.problem.keys else 1)
    return partial(at_once, sort_rows(source.collect(rows)[0], lower), count)


def at_once(ranked: "Ranked", cell_count: int, every_block: bool) -> Ranking:
    counts = ranked.counts(every_block, cell_count)
    blocks = _blocks(counts, every_block).lazy()
    return Ranking(_cells(counts).lazy(), lambda step: step(_completed(blocks, every_block)))


def _in_a_plan(rows: pl.LazyFrame, lower: bool, numbers: pl.LazyFrame, every_block: bool) -> Ranking:
    """A step of a plan gives one table, so the cells come as its first rows, with no `tp`."""

    def sort_and_count(rows: pl.DataFrame) -> pl.DataFrame:
        counts = sort_rows(rows, lower).counts(every_block)
        return pl.concat([_cells(counts), _blocks(counts, every_block)], how="diagonal", rechunk=False)

    table = all_at_once(rows, sort_and_count, _BLOCKS if every_block else _RISES).cache()
    found = table.filter(tp.is_null()).select(cell, P, N)
    cells = numbers.join(found, on="cell", how="left", maintain_order="left").with_columns(
        P.fill_null(0), N.fill_null(0)
    )
    return Ranking(cells, lambda step: step(_completed(table.filter(tp.is_not_null()), every_block)))


def _cells(counts: "Counts") -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, column) for name, column in counts.cells.items()])


def _blocks(counts: "Counts", every_block: bool) -> pl.DataFrame:
    schema = _BLOCKS if every_block else _RISES
    parts = [pl.DataFrame([pl.Series(name, part[name]) for name in schema]) for part in counts.parts]
    return pl.concat(parts, rechunk=False) if parts else pl.DataFrame(schema=schema)


def _completed(blocks: pl.LazyFrame, every_block: bool) -> pl.LazyFrame:
    """Few plans read `tp0` and `fp0` of every block, so those are worked out only where one does."""
    if not every_block:
        return blocks
    follows = cell == cell.shift()
    return blocks.with_columns(
        tp0=pl.when(follows).then(tp.shift()).otherwise(0.0), fp0=pl.when(follows).then(fp.shift()).otherwise(0.0)
    )
