"""The AUC of slices and of their rests, with DeLong's variances, from one sort of the rows.

A row's count is the number of rows of the other class that rank ahead of it, with ties as halves. A slice's rest is
all rows outside the slice. A row's count within the rest is its count among all rows, less its count within the slice.
So the rest's sums of counts and of squared counts follow from the sums over all rows, and sums over the slice alone.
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
from rocframe._stats.influence.t_interval import LONG_TAIL, degrees_of_freedom, t_intervals
from rocframe._stats.influence.units import PHANTOM


def applies(metric: ChosenMetric, problem: Problem) -> bool:
    return metric.text == "auc" and isinstance(problem.task, Binary) and not (problem.weighted or problem.cluster)


class InOrder:
    """A group's rows in the order of one score. Each pair of arrays holds the negatives first, then the positives."""

    def __init__(self, keys: Array, y: Array) -> None:
        self._order = np.argsort(keys)
        keys, self._y = keys[self._order], y[self._order]
        self._block = np.concatenate([[0], np.cumsum(keys[1:] != keys[:-1])])
        self._sizes = [np.bincount(self._block, self._y == side) for side in (False, True)]
        self._ahead = [np.cumsum(sizes) - sizes / 2 for sizes in self._sizes]
        counts = [self._sizes[side] * self._ahead[1 - side] for side in (0, 1)]
        self._totals = [sizes.sum() for sizes in self._sizes]
        self._sums = [(counts[side].sum(), (counts[side] * self._ahead[1 - side]).sum()) for side in (0, 1)]
        self._counts_behind = [
            class_counts.sum() - np.cumsum(class_counts) + class_counts / 2 for class_counts in counts
        ]

    def moments(self, codes: Array, wanted: Array) -> list[dict[str, float]]:
        """Return the AUCs and moments of the slices with the `wanted` codes.

        Each of those slices, and its rest, must have at least two rows of each class.
        """
        codes = codes[self._order]
        places, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))
        members = np.split(places, ends)
        # Slices are measured one at a time, so that a slice's arrays stay in the processor's cache.
        return [self._measure_slice(members[code]) for code in wanted]

    def _measure_slice(self, places: Array) -> dict[str, float]:
        blocks, positives = self._block[places], np.cumsum(self._y[places], dtype=np.float64)
        lasts = np.flatnonzero(np.append(blocks[1:] != blocks[:-1], True))
        reached = [lasts + 1 - positives[lasts], positives[lasts]]
        sizes = [np.diff(running, prepend=0.0) for running in reached]
        n = [running[-1] for running in reached]
        ahead = [running - size / 2 for running, size in zip(reached, sizes, strict=True)]
        rests = [self._totals[side] - n[side] for side in (0, 1)]
        found = dict.fromkeys(["slice_variance", "rest_variance", "m2", "m4"], 0.0)
        # For each class, `sums` starts with the sums of all rows' counts and squared counts, and ends with the rest's.
        sums, means = [list(class_sums) for class_sums in self._sums], []
        for side, other in ((0, 1), (1, 0)):
            held = np.flatnonzero(sizes[side] > 0)
            block, size, within = blocks[lasts[held]], sizes[side][held], ahead[other][held]
            means.append((size * within).sum() / n[side])
            square = ((within - means[-1]) / (n[0] * n[1])) ** 2
            m2 = (size * square).sum()
            found["m2"] += m2
            found["m4"] += (size * square * square).sum()
            found["slice_variance"] += m2 * n[side] / (n[side] - 1)

            # Removing the slice's rows takes their counts out of their class's sums. It also lowers the counts of the
            # other class's rows that rank behind them.
            overall = self._ahead[other][block]
            outside, behind = overall - within, self._totals[other] - overall
            overlap = 2 * ahead[side][held] * behind - size * self._sizes[other][block] / 4
            sums[side][0] -= (size * outside).sum()
            sums[side][1] -= (size * outside * outside).sum()
            sums[other][0] -= (size * behind).sum()
            sums[other][1] += (size * (overlap - 2 * self._counts_behind[other][block])).sum()
        for (count_sum, square_sum), class_size, other_size in zip(sums, rests, reversed(rests), strict=True):
            found["rest_variance"] += (
                max(0.0, square_sum - count_sum**2 / class_size) / (class_size - 1) / class_size / other_size**2
            )
        # A negative's count is the number of positives that beat it, so the mean count over P is the AUC.
        areas = {"value": means[0] / n[1], "rest": sums[0][0] / (rests[0] * rests[1])}
        return found | areas | {"m0": n[0] + n[1], "fewer": min(n), "rest_fewer": min(rests)}


def finish_sides(moments: pl.DataFrame, inference: Inference[Any]) -> pl.DataFrame:
    """Turn moments into the columns of `SIDES`. A perfect ranking gets its phantom, as in any other result."""

    def phantom(value: str, fewer: str, power: int) -> pl.Expr:
        perfect = (pl.col(value) < 1e-12) | (pl.col(value) > 1 - 1e-12)
        return pl.when(perfect).then(PHANTOM / pl.col(fewer) ** power).otherwise(0.0)

    table = moments.with_row_index("target").with_columns(
        pl.col("slice_variance", "m2") + phantom("value", "fewer", 2),
        pl.col("m4") + phantom("value", "fewer", 4),
        pl.col("rest_variance") + phantom("rest", "rest_fewer", 2),
        degrees=pl.col("m0") - 1,
    )
    ends = t_intervals(table.with_columns(variance="slice_variance"), choose_metric("auc"), inference)
    return table.join(ends, on="target").with_columns(
        variance=pl.col("slice_variance") + pl.col("rest_variance"),
        slice_degrees=degrees_of_freedom(LONG_TAIL),
        rest_degrees=None,
        interval=pl.when(pl.col("lower").is_not_null()).then(pl.lit("influence")),
        note="why",
    )
