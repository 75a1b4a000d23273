"""Runs of tie blocks, which stand in for their blocks wherever a drawing would keep none of those.

Both functions mark the last row of each run, as `Order.last` marks that of each block.
"""

import numpy as np

from rocframe._engine.accelerator.chunks import Array
from rocframe._engine.accelerator.counts import starts_of_cells
from rocframe._engine.accelerator.order import Order

_RUN = 64
"""The number of rows in a run, where there are no ties."""


def merged(order: Order) -> Array:
    """Merge the blocks of each cell into runs."""
    ends = np.zeros_like(order.last)
    ends[::_RUN] = order.last[::_RUN]
    if len(ends):
        # The first cell starts at 0, and so marks the last row of all.
        ends[starts_of_cells(order.words, order.layout) - 1] = True
    return ends


def split(order: Order, ends: Array, chosen: Array) -> Array:
    """Split the `chosen` runs into their blocks again."""
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    finer: Array = ends | (order.last & np.repeat(chosen, lengths))
    return finer
