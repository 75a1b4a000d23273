"""The pairs of a concordance index, counted for every row in O(n log n)."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array
from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.blocks import cell, w, y
from rocframe._engine.contrasts import binarize
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._problem.censoring import competing, lost

_SUMS = ("concordant", "pairs")


def pair_sums(sample: Sample, weighted: bool) -> pl.DataFrame:
    """By `cell`: the weight of all `pairs`, and of the `concordant` ones."""
    source = sample.input.then(sample.every_row().preparation())
    rows = with_pairs(sample, source, weighted, both_roles=False)
    return rows.group_by(cell).agg(stable_sum(pl.col(name)) for name in _SUMS)


def with_pairs(
    sample: Sample, source: Source, weighted: bool, both_roles: bool, keep: Sequence[str] = ()
) -> pl.DataFrame:
    """For each row and score, the `pairs` in which the row is the event, and the `concordant` ones.

    With `both_roles`, those in which it is the other row count too. They are then the derivatives of the cell's sums
    by the logarithm of the row's weight. Under the prefix `factor_` stand those by the logarithm of its `factor`.
    """
    kept = list(dict.fromkeys(["group", "until", "lost", "competing", "factor", *keep]))
    rows = source.collect(binarize(source.frame, sample.problem, scores="keys", keep=kept))[0]
    rows = rows.filter(pl.col("factor").max().over(cell) > 0)
    time, weight = pl.lit(pl.Series(_ranks(rows["until"]))), w * unit_of(w.max().over(cell))
    factor = pl.col("factor") if weighted else pl.lit(1.0)
    # Each kind of pair has an order in which the other row comes later, two weights, and their powers of the factor.
    kinds = [(2 * time + (lost | ~(y | competing)), y * weight * factor**2, weight, (2, 0))]
    if rows["competing"].any():
        kinds.append((-2 * time - y, y * weight * factor, competing * weight * factor, (1, 1)))
    cells, ranks = rows["cell"].to_numpy(), _ranks(rows["score"])
    sums, by_factor = np.zeros((2, 2, rows.height))
    for place, of_event, of_other, powers in kinds:
        places, events, others = (c.to_numpy() for c in rows.select(place=place, event=of_event, other=of_other))
        roles = [events * _beaten(cells, places, ranks, others)]
        if both_roles:
            roles.append(others * _beaten(cells, -places, ranks.max(initial=0) - ranks, events))
        for found, power in zip(roles, powers, strict=False):
            sums += found
            by_factor += found * power * weighted
    columns = dict(zip(_SUMS, sums, strict=True)) | {
        f"factor_{name}": x for name, x in zip(_SUMS, by_factor, strict=True)
    }
    return rows.with_columns(**columns)


def _ranks(values: pl.Series) -> Array:
    """From 0, and the same for equal values."""
    ranks: Array = np.unique(values.to_numpy(), return_inverse=True)[1]
    return ranks


def _beaten(cells: Array, places: Array, ranks: Array, weights: Array) -> Array:
    """For each row, among its cell's rows of a later place: the weight of those with a greater rank, with equal ranks
    as halves; and the weight of all.

    The rows are put in order from the last place to the first, and then split by each bit of their rank in turn, from
    the top, keeping that order. Rows that agree in all higher bits stand together. Among those, a row whose bit is 0 is
    beaten by the earlier ones whose bit is 1. Rows of one place stand with their ranks rising, so none counts another.
    """
    bits = int(ranks.max(initial=0)).bit_length()
    order = np.argsort(-places << bits | ranks)
    order = order[np.argsort(cells[order], kind="stable")]
    keys, weights = (cells << bits | ranks)[order], weights[order]
    found, greater = np.empty((2, len(keys))), np.zeros(len(keys))
    found[1, order] = _of_later_places(weights, keys >> bits, places[order])
    # Each pass moves these, and so takes less time if they are narrow.
    keys, order = (column.astype(np.min_scalar_type(column.max(initial=0))) for column in (keys, order))
    for bit in reversed(range(bits)):
        is_high = (keys >> bit & 1).astype(bool)
        running = _before(weights * is_high)
        running -= _at_start(running, _starts(keys >> bit + 1))
        greater += running * ~is_high
        moved = np.concatenate([np.flatnonzero(~is_high), np.flatnonzero(is_high)])
        keys, weights, greater, order = keys.take(moved), weights.take(moved), greater.take(moved), order.take(moved)
    found[0, order] = greater + _of_later_places(weights, keys, places[order]) / 2
    return found


def _of_later_places(weights: Array, runs: Array, places: Array) -> Array:
    """Within each run, the weight of the rows that stand before a row's own place."""
    running, starts = _before(weights), _starts(runs)
    sums: Array = _at_start(running, starts | _starts(places)) - _at_start(running, starts)
    return sums


def _before(weights: Array) -> Array:
    running = np.zeros(len(weights))
    np.cumsum(weights[:-1], out=running[1:])
    return running


def _starts(values: Array) -> Array:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _at_start(running: Array, starts: Array) -> Array:
    """What a running sum was at the start of each row's run."""
    firsts = np.flatnonzero(starts)
    return np.repeat(running[firsts], np.diff(firsts, append=len(running)))
