"""Where the labels of marked points go, so that they cover neither each other nor the marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.render._chart import Line, Mark, Style, Text
from rocframe.render._charts.geometry import Plane
from rocframe.render._charts.scales import Floats

# In centimetres.
_LETTER, _HEIGHT, _APART = 0.15, 0.3, 0.14
_OVERLAP = 1e6
"""The cost of covering a label or a mark. Each centimetre of distance costs 1, and each of a covered curve about 6."""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    """`x` and `y` are the place of the label's mark, as shares of the axes."""
    text: str
    colour: str


def placed(labels: Sequence[Label], plane: Plane, paths: Sequence[tuple[Floats, Floats]], width: float) -> list[Mark]:
    """Give each label in turn the cheapest place on a grid over the axes. A distant one gets a line to its mark."""
    height, apart = _HEIGHT / width, _APART / width
    ink_x, ink_y = np.hstack([_along(plane, *path, step=0.05 / width) for path in paths])
    # The left, right, bottom and top of each box that a label must not cover.
    boxes = [(label.x - apart / 2, label.x + apart / 2, label.y - apart / 2, label.y + apart / 2) for label in labels]
    marks: list[Mark] = []
    for label in labels:
        length = _LETTER * (len(label.text) + 1) / width
        grid = np.meshgrid(np.linspace(0.01, max(0.01, 0.99 - length), 45), np.linspace(0.01, 0.99 - height, 45))
        left, bottom = (axis.reshape(-1, 1) for axis in grid)
        right, top = left + length, bottom + height

        lefts, rights, bottoms, tops = np.array(boxes).T
        overlaps = ((left < rights) & (right > lefts) & (bottom < tops) & (top > bottoms)).sum(axis=1)
        covered = ((ink_x > left) & (ink_x < right) & (ink_y > bottom) & (ink_y < top)).sum(axis=1)
        near_x, near_y = np.clip(label.x, left, right).ravel(), np.clip(label.y, bottom, top).ravel()
        distance = np.hypot(near_x - label.x, near_y - label.y) * width
        best = int(np.argmin(_OVERLAP * overlaps + 0.3 * covered + distance))

        boxes.append((left[best, 0], right[best, 0], bottom[best, 0], top[best, 0]))
        # The text hugs the edge of its box that faces the mark, as its true length is not known.
        is_on_the_left = right[best, 0] - length / 2 < label.x
        at = plane.x.at((right if is_on_the_left else left)[best, 0]), plane.y.at(bottom[best, 0] + height / 2)
        marks.append(Text(at=at, text=label.text, align="right" if is_on_the_left else "left", colour=label.colour))
        if distance[best] > 1.5 * _APART:
            ends = (plane.x.at(label.x), plane.y.at(label.y)), (plane.x.at(near_x[best]), plane.y.at(near_y[best]))
            marks.append(Line(pieces=(ends,), style=Style(colour=label.colour, width=0.3)))
    return marks


def _along(plane: Plane, x: Floats, y: Floats, step: float) -> Floats:
    """Give positions along a curve, a `step` apart, as shares of the axes."""
    inside = plane.holds(x, y)
    across, up = plane.x.share(x[inside]), plane.y.share(y[inside])
    if not len(across):
        return np.empty((2, 0))
    travelled = np.cumsum(np.hypot(np.diff(across, prepend=across[0]), np.diff(up, prepend=up[0])))
    places = np.linspace(0, travelled[-1], min(int(travelled[-1] / step) + 1, 500))
    return np.array([np.interp(places, travelled, shares) for shares in (across, up)])
