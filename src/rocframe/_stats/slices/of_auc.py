"""The AUC of slices and of their rests, with DeLong's variances, from one sort of the rows.

A row's count is the number of rows of the other class that rank ahead of it, with ties as halves. Its count within a
rest is that among all rows, less that within the slice. So the rest's sums of counts and of their squares follow from
those of all rows, and from sums over the slice alone.
"""

from typing import Any

import numpy as np
import polars as pl

from rocframe._core.chunks import Array
from rocframe._metrics.metric import UNIT
from rocframe._stats.inference import Inference
from rocframe._stats.influence.ends import degrees_of_freedom, interval_ends
from rocframe._stats.influence.units import PHANTOM
from rocframe._stats.slices.cuts import Cut


class Ranked:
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

    def moments(self, cut: Cut) -> dict[str, Array]:
        """For each slice. Those without two rows of each class on each side are not numbers."""
        slices, blocks, sizes, ahead = self._blocks_within(cut)
        count = len(cut.names)
        found: dict[str, Any] = dict.fromkeys(["own_variance", "rest_variance", "m2", "m4"], 0.0)
        n = [np.bincount(slices, own, count) for own in sizes]
        rests = [self._totals[side] - n[side] for side in (0, 1)]
        # By side: the sums of the rest's counts and of their squares.
        sums = [[np.full(count, total) for total in own] for own in self._sums]
        for side, other in ((1, 0), (0, 1)):
            held = np.flatnonzero(sizes[side])
            where, block, size, within = slices[held], blocks[held], sizes[side][held], ahead[other][held]

            def summed(terms: Array, where: Array = where, size: Array = size) -> Array:
                return np.bincount(where, size * terms, count)

            mean = summed(within) / n[side]
            square = (within - mean[where]) ** 2
            m2 = summed(square) / (n[0] * n[1]) ** 2
            found["m2"] += m2
            found["m4"] += summed(square * square) / (n[0] * n[1]) ** 4
            found["own_variance"] += m2 * n[side] / (n[side] - 1)
            # A negative's count is of the positives that beat it. Their turn is the last, so this value stays.
            found["value"] = mean / n[other]

            # These rows leave their own class's sums, and the counts of the other class's rows behind them.
            overall = self._ahead[other][block]
            outside, behind = overall - within, self._totals[other] - overall
            overlap = 2 * ahead[side][held] * behind - size * self._sizes[other][block] / 4
            sums[side][0] -= summed(outside)
            sums[side][1] -= summed(outside * outside)
            sums[other][0] -= summed(behind)
            sums[other][1] += summed(overlap - 2 * self._counts_behind[other][block])
        for (first, second), own, other in zip(sums, rests, reversed(rests), strict=True):
            found["rest_variance"] += (second - first**2 / own).clip(0) / (own - 1) / own / other**2
        found["rest"] = sums[0][0] / (rests[0] * rests[1])
        return found | {"m0": n[0] + n[1], "fewer": np.minimum(*n), "rest_fewer": np.minimum(*rests)}

    def _blocks_within(self, cut: Cut) -> tuple[Array, Array, list[Array], list[Array]]:
        """For each slice's tie blocks in turn: the slice, the block, its rows, and the slice's rows ahead of it."""
        codes = cut.codes[self._order]
        order = np.argsort(codes, kind="stable")
        codes, blocks, positives = codes[order], self._block[order], np.cumsum(self._y[order], dtype=np.float64)
        lasts = np.flatnonzero(np.append((blocks[1:] != blocks[:-1]) | (codes[1:] != codes[:-1]), True))
        slices = codes[lasts].astype(np.intp)
        firsts = np.searchsorted(slices, np.arange(len(cut.names)))
        sizes, ahead = [], []
        for reached in (lasts + 1 - positives[lasts], positives[lasts]):
            reached = np.concatenate([[0.0], reached])
            sizes.append(np.diff(reached))
            ahead.append(reached[1:] - sizes[-1] / 2 - reached[firsts][slices])
        return slices, blocks[lasts], sizes, ahead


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
    ends = interval_ends(table.with_columns(variance="own_variance"), UNIT, wanted)
    return table.join(ends, on="target").with_columns(
        variance=pl.col("own_variance") + pl.col("rest_variance"),
        own_degrees=degrees_of_freedom(),
        rest_degrees=None,
        note="why",
    )
