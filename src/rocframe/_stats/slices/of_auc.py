"""The AUC of slices and of their rests, with DeLong's variances, from one sort of the rows.

A row's count is the number of rows of the other class that rank ahead of it, with ties as halves. Its count within a
rest is that among all rows, less that within the slice. So the rest's sums of counts and of their squares follow from
those of all rows, and from sums over the slice alone.
"""

from typing import Any

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.metric import ChosenMetric
from rocframe._problem.kinds import Binary
from rocframe._problem.problem import Problem
from rocframe._stats.inference import Inference
from rocframe._stats.influence.intervals import LONG_TAIL, by_t, degrees_of_freedom
from rocframe._stats.influence.units import PHANTOM


def applies(metric: ChosenMetric, problem: Problem) -> bool:
    return metric.text == "auc" and isinstance(problem.task, Binary) and not (problem.weighted or problem.cluster)


class InOrder:
    """A group's rows in the order of one score. Of each pair of arrays, the first is of negatives."""

    def __init__(self, keys: Array, y: Array) -> None:
        self._order = np.argsort(keys)
        keys, self._y = keys[self._order], y[self._order]
        self._block = np.concatenate([[0], np.cumsum(keys[1:] != keys[:-1])])
        self._sizes = [np.bincount(self._block, self._y == side) for side in (False, True)]
        self._ahead = [np.cumsum(sizes) - sizes / 2 for sizes in self._sizes]
        counts = [self._sizes[side] * self._ahead[1 - side] for side in (0, 1)]
        self._totals = [sizes.sum() for sizes in self._sizes]
        self._sums = [(counts[side].sum(), (counts[side] * self._ahead[1 - side]).sum()) for side in (0, 1)]
        self._counts_behind = [own.sum() - np.cumsum(own) + own / 2 for own in counts]

    def moments(self, codes: Array, wanted: Array) -> list[dict[str, float]]:
        """Of the slices with the `wanted` codes, which have two rows or more of each class on each side."""
        codes = codes[self._order]
        places, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))
        members = np.split(places, ends)
        # One at a time, so that its arrays stay in the processor's cache.
        return [self._of_slice(members[code]) for code in wanted]

    def _of_slice(self, places: Array) -> dict[str, float]:
        blocks, positives = self._block[places], np.cumsum(self._y[places], dtype=np.float64)
        lasts = np.flatnonzero(np.append(blocks[1:] != blocks[:-1], True))
        reached = [lasts + 1 - positives[lasts], positives[lasts]]
        sizes, n = [np.diff(own, prepend=0.0) for own in reached], [own[-1] for own in reached]
        ahead = [own - size / 2 for own, size in zip(reached, sizes, strict=True)]
        rests = [self._totals[side] - n[side] for side in (0, 1)]
        found = dict.fromkeys(["own_variance", "rest_variance", "m2", "m4"], 0.0)
        # By side: the sums of the rest's counts and of their squares.
        sums, means = [list(own) for own in self._sums], []
        for side, other in ((0, 1), (1, 0)):
            held = np.flatnonzero(sizes[side] > 0)
            block, size, within = blocks[lasts[held]], sizes[side][held], ahead[other][held]
            means.append((size * within).sum() / n[side])
            square = ((within - means[-1]) / (n[0] * n[1])) ** 2
            m2 = (size * square).sum()
            found["m2"] += m2
            found["m4"] += (size * square * square).sum()
            found["own_variance"] += m2 * n[side] / (n[side] - 1)

            # These rows leave their own class's sums, and the counts of the other class's rows behind them.
            overall = self._ahead[other][block]
            outside, behind = overall - within, self._totals[other] - overall
            overlap = 2 * ahead[side][held] * behind - size * self._sizes[other][block] / 4
            sums[side][0] -= (size * outside).sum()
            sums[side][1] -= (size * outside * outside).sum()
            sums[other][0] -= (size * behind).sum()
            sums[other][1] += (size * (overlap - 2 * self._counts_behind[other][block])).sum()
        for (first, second), own, others in zip(sums, rests, reversed(rests), strict=True):
            found["rest_variance"] += max(0.0, second - first**2 / own) / (own - 1) / own / others**2
        # A negative's count is of the positives that beat it.
        areas = {"value": means[0] / n[1], "rest": sums[0][0] / (rests[0] * rests[1])}
        return found | areas | {"m0": n[0] + n[1], "fewer": min(n), "rest_fewer": min(rests)}


def finished(moments: pl.DataFrame, wanted: Inference[Any]) -> pl.DataFrame:
    """With the columns of `SIDES`. A perfect ranking gets its phantom, as it does in any other result."""

    def phantom(value: str, fewer: str, power: int) -> pl.Expr:
        perfect = (pl.col(value) < 1e-12) | (pl.col(value) > 1 - 1e-12)
        return pl.when(perfect).then(PHANTOM / pl.col(fewer) ** power).otherwise(0.0)

    table = moments.with_row_index("target").with_columns(
        pl.col("own_variance", "m2") + phantom("value", "fewer", 2),
        pl.col("m4") + phantom("value", "fewer", 4),
        pl.col("rest_variance") + phantom("rest", "rest_fewer", 2),
        degrees=pl.col("m0") - 1,
    )
    ends = by_t(table.with_columns(variance="own_variance"), choose_metric("auc"), wanted)
    return table.join(ends, on="target").with_columns(
        variance=pl.col("own_variance") + pl.col("rest_variance"),
        own_degrees=degrees_of_freedom(LONG_TAIL),
        rest_degrees=None,
        interval=pl.when(pl.col("lower").is_not_null()).then(pl.lit("influence")),
        note="why",
    )
