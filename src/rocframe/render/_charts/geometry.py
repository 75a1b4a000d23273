"""A curve made ready to draw: cut at the axes' limits, and thinned to a budget of points."""

import heapq
from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.render._chart import Point
from rocframe.render._charts.scales import Floats, Scale

_FINE = 40_000
_UNSEEN = 1e-4
"""A share of the axes that no printer resolves."""


def may_tell_weights(curves: pl.DataFrame) -> bool:
    """Whether a curve's counts hold more than its figure shows. Small whole counts can be read from its steps."""
    counts = (column for column in curves if column.name in ("tp", "fp"))
    return any(((column % 1 != 0) | (column > 1 / _UNSEEN)).any() for column in counts)


@dataclass(frozen=True)
class Plane:
    x: Scale
    y: Scale
    is_blurred: bool = False
    """Whether points are rounded to what a printer resolves. Further digits would tell each row's weight."""

    def holds(self, x: Floats, y: Floats) -> np.ndarray:
        return (x >= self.x.low) & (x <= self.x.high) & (y >= self.y.low) & (y <= self.y.high)

    def points(self, x: Floats, y: Floats) -> tuple[Point, ...]:
        """Return the points that lie within the axes, in the chart's coordinates."""
        inside = self.holds(x, y)
        return tuple(zip(self._placed(self.x, x[inside]), self._placed(self.y, y[inside]), strict=True))

    def _placed(self, scale: Scale, values: Floats) -> list[float]:
        if self.is_blurred:
            return [scale.at(round(share / _UNSEEN) * _UNSEEN) for share in scale.share(values).tolist()]
        return list(scale.coordinates(values).tolist())

    def trace(self, x: Floats, y: Floats, budget: int) -> tuple[tuple[tuple[Point, ...], ...], float]:
        """Cut and thin a path whose x never falls.

        Return its visible pieces, and how far they may lie from the path.
        """
        x, y = _split_at_x(x, y, self.x.bends())
        for level in (self.y.low, self.y.high):
            x, y = _split_at_y(x, y, level)
        edges = np.flatnonzero(np.diff(self.holds(x, y), prepend=False, append=False)).reshape(-1, 2)
        runs = [(start, stop) for start, stop in edges if stop - start > 1]
        # If a path crosses a limit very often, only its longest visible runs are kept.
        longest_first = sorted(runs, key=lambda run: run[0] - run[1])
        runs = sorted(longest_first[: max(1, budget // 4)])
        length, pieces, error = sum(stop - start for start, stop in runs), [], 0.0
        for start, stop in runs:
            xs, ys = x[start:stop], y[start:stop]
            allowed = max(2, budget * int(stop - start) // int(length))
            kept, missed = _thin(self.x.share(xs), self.y.share(ys), allowed)
            pieces.append(self.points(xs[kept], ys[kept]))
            error = max(error, missed)
        return tuple(pieces), error + _UNSEEN * self.is_blurred

    def outline(self, x: Floats, lower: Floats, upper: Floats, budget: int) -> tuple[Point, ...]:
        edges = [self.trace(x, y.clip(self.y.low, self.y.high), budget)[0] for y in (lower, upper)]
        return (*edges[0][0], *reversed(edges[1][0])) if all(edges) else ()


def _split_at_x(x: Floats, y: Floats, levels: Floats) -> tuple[Floats, Floats]:
    levels = levels[(levels > x[0]) & (levels < x[-1])]
    after = np.searchsorted(x, levels)
    levels, after = levels[x[after] != levels], after[x[after] != levels]
    along = (levels - x[after - 1]) / (x[after] - x[after - 1])
    return np.insert(x, after, levels), np.insert(y, after, y[after - 1] + along * (y[after] - y[after - 1]))


def _split_at_y(x: Floats, y: Floats, level: float) -> tuple[Floats, Floats]:
    over, under = y > level, y < level
    after = np.flatnonzero((over[:-1] & under[1:]) | (under[:-1] & over[1:])) + 1
    along = (level - y[after - 1]) / (y[after] - y[after - 1])
    return np.insert(x, after, x[after - 1] + along * (x[after] - x[after - 1])), np.insert(y, after, level)


def _thin(x: Floats, y: Floats, budget: int) -> tuple[np.ndarray, float]:
    """Return the positions of the points to keep, and a bound on how far the other points lie from their path."""
    kept, coarse = np.arange(len(x)), 0.0
    if len(x) <= budget:
        return kept, 0.0
    if len(x) > 2 * _FINE:
        travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))])
        coarse = float(travelled[-1]) / _FINE
        firsts = np.searchsorted(travelled, np.arange(1, _FINE) * coarse)
        kept = np.unique(np.concatenate([[0, len(x) - 1], firsts, firsts - 1]).clip(0))
        x, y = x[kept], y[kept]

    def farthest(a: int, b: int) -> tuple[float, int, int, int]:
        """Find the point farthest from the segment a to b.

        Return its negated distance for the heap, a, the point and b.
        """
        dx, dy, px, py = x[b] - x[a], y[b] - y[a], x[a:b] - x[a], y[a:b] - y[a]
        along = ((px * dx + py * dy) / (dx * dx + dy * dy or 1)).clip(0, 1)
        distance = np.hypot(px - along * dx, py - along * dy)
        return -float(distance.max()), a, a + int(distance.argmax()), b

    # Douglas and Peucker's method, taking the worst segment first until the budget is spent.
    chosen, segments = [0, len(x) - 1], [farthest(0, len(x) - 1)]
    while len(chosen) < budget and -segments[0][0] > _UNSEEN:
        _, a, middle, b = heapq.heappop(segments)
        chosen.append(middle)
        heapq.heappush(segments, farthest(a, middle))
        heapq.heappush(segments, farthest(middle, b))
    return kept[sorted(chosen)], coarse - segments[0][0]
