"""The ranking of a sample: its tie blocks, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._core.contrasts import binarize
from rocframe._core.sample import Prepared, Sample
from rocframe._core.source import Source, Step
from rocframe._core.tasks import Contrast
from rocframe._ranking.blocks import Either, P, Ranking, SideBySide, beside, key, w, y
from rocframe._ranking.sorting import KeyLayout, SortedClasses, sort_class

_SEPARATE_SORTS = 16
"""Up to this many contrasts, a sort of 64-bit keys for each is twice as fast as one of 128-bit keys for all."""
_STRIDE = 251
"""A prime, so that the sample does not fall in step with a pattern in the rows."""
_SHORT = 4_000_000
"""Up to this many rows, several rankings are quickest on the in-memory engine, with a thread each."""


class Reweighted(Prepared, ABC):
    """Rows that were sorted once, and have only been given new weights."""

    @abstractmethod
    def ranking(self, micro: bool) -> Ranking: ...


class InParts(Source, ABC):
    """Rows too many to sort at once."""

    split = True

    @abstractmethod
    def ranking(self, keyed: Step, cells: pl.LazyFrame, form: KeyLayout) -> Ranking: ...


def ranking(sample: Sample, micro: bool = False) -> Ranking:
    """With `micro`, the contrasts of each group are pooled. A source remembers it for later calls."""
    if isinstance(sample, Reweighted):
        return sample.ranking(micro)
    problem = sample.problem
    # Other columns change the ranking only where their gaps drop rows.
    read = sample.identity if problem.drop else (problem.truth, problem.scores, problem.weight, problem.keys)
    identity = ("ranking", read, problem.lower, problem.task, micro)
    return sample.source.remember(identity, partial(_rank_sample, sample, micro))


def _rank_sample(sample: Sample, micro: bool) -> Ranking:
    problem, prepare, source = sample.problem, sample.preparation(), sample.input
    per_group = 1 if micro else len(problem.contrasts)
    apart = 1 < per_group <= _SEPARATE_SORTS and not (problem.keys or sample.source.small or source.split)
    form = KeyLayout(packed=bool(problem.keys) or (per_group > 1 and not apart), weighted=problem.weight is not None)

    def keyed(rows: pl.LazyFrame, only: Contrast | None = None) -> pl.LazyFrame:
        return binarize(rows, problem, micro=micro, only=only).select(form.key, "y", *(["w"] if form.weighted else []))

    if apart:
        steps = [partial(keyed, only=contrast) for contrast in problem.contrasts]
        return _rank_apart(source.piped(prepare), steps, sample.cell_numbers(1), form)
    rank = source.ranking if isinstance(source, InParts) else partial(rank_rows, source)
    return rank(lambda frame: keyed(prepare(frame)), sample.cell_numbers(per_group), form)


def _in_memory(plan: pl.LazyFrame) -> pl.LazyFrame:
    return plan.collect(engine="in-memory").lazy()


def rank_rows(source: Source, keyed: Step, cells: pl.LazyFrame, form: KeyLayout) -> Ranking:
    """Rank the rows, which `keyed` turns into `key`, `y` and perhaps `w`."""
    if form.weighted or source.small:
        return _by_sorting(source, keyed(source.frame), cells, form)
    # Where a sample's scores repeat much, counting them beats sorting them.
    verdict = keyed(source.frame.gather_every(_STRIDE)).select(repeats=key.n_unique() < pl.len() // 2)
    if source.eager:
        repeats = verdict.collect(engine="in-memory").item()
        return (_by_counting if repeats else _by_sorting)(source, keyed(source.frame), cells, form)
    # A plan cannot look first, so it has both branches, and one of them gets no rows. They must share
    # one verdict, as the sample of an unordered input differs from run to run.
    flagged = beside(source.frame, verdict.cache())
    return Either(
        _by_counting(source, keyed(flagged.filter("repeats")), cells, form),
        _by_sorting(source, keyed(flagged.remove("repeats")), cells, form),
    )


def _rank_apart(source: Source, steps: Sequence[Step], cell: pl.LazyFrame, form: KeyLayout) -> Ranking:
    """Rank one cell by each step."""
    if not source.eager:
        return SideBySide([_by_sorting(source, keyed(source.frame), cell, form) for keyed in steps])
    if source.height is None or source.height > _SHORT:
        return SideBySide([rank_rows(source, keyed, cell, form) for keyed in steps])
    classes = [keyed(source.frame).filter(side) for keyed in steps for side in (y, ~y)]
    sides = pl.collect_all([sort_class(rows, form, one_thread=True) for rows in classes], engine="in-memory")
    pairs = zip(sides[::2], sides[1::2], strict=True)
    rankings = [SortedClasses(p.lazy(), n.lazy(), cell, form, _in_memory) for p, n in pairs]
    return SideBySide(rankings, _in_memory)


def _by_sorting(source: Source, rows: pl.LazyFrame, cells: pl.LazyFrame, form: KeyLayout) -> Ranking:
    rows = rows.cache() if form.packed or not source.eager else rows
    return _sorted(source, [rows.filter(y), rows.filter(~y)], cells, form)


def _by_counting(source: Source, rows: pl.LazyFrame, cells: pl.LazyFrame, form: KeyLayout) -> Ranking:
    counts = source.hold(rows.group_by(key).agg(P=y.sum(), rows=pl.len()))
    classes = [counts.select(key, w=n.cast(pl.Float64)).filter(w > 0) for n in (P, pl.col("rows") - P)]
    return _sorted(source, classes, cells, replace(form, weighted=True))


def _sorted(source: Source, classes: Sequence[pl.LazyFrame], cells: pl.LazyFrame, form: KeyLayout) -> Ranking:
    sides = [sort_class(rows, form) for rows in classes]
    if source.eager and form.packed:
        sides = [side.lazy() for side in source.collect(*sides)]
    else:
        # One after the other where keys are cheap to make twice, for a lower peak of memory.
        sides = [source.hold(side) for side in sides]
    return SortedClasses(sides[0], sides[1], cells, form, source.hold)
