"""The pairs of a concordance index, counted for every row in O(n log n)."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rocframe._engine.accelerator.chunks import Array, chunks_of_runs, each
from rocframe._engine.arithmetic import stable_sum, unit_of
from rocframe._engine.blocks import cell, w, y
from rocframe._engine.contrasts import binarize
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._problem.censoring import competing, lost

_SUMS = ("concordant", "pairs")
_BITS_IN_CACHE = 17
"""Rows whose ranks differ in only this many bits usually fit in the processor's cache."""


def pair_sums(sample: Sample, weighted: bool) -> pl.DataFrame:
    """Sum the weight of all `pairs`, and of the `concordant` pairs, by `cell`."""
    source = sample.input.then(sample.every_row().preparation())
    rows = with_pairs(sample, source, weighted, both_roles=False)
    return rows.group_by(cell).agg(stable_sum(pl.col(name)) for name in _SUMS)


def with_pairs(
    sample: Sample, source: Source, weighted: bool, both_roles: bool, keep: Sequence[str] = ()
) -> pl.DataFrame:
    """Add, for each row and score, the weight of the `pairs` in which the row is the event, and of the `concordant`.

    With `both_roles`, the pairs in which it is the other row count too. The two columns are then the derivatives of the
    cell's sums with respect to the logarithm of the row's weight. The columns with the prefix `factor_` are the
    derivatives with respect to the logarithm of the row's `factor`.
    """
    kept = list(dict.fromkeys(["group", "until", "lost", "competing", "factor", *keep]))
    rows = source.collect(binarize(source.frame, sample.problem, scores="keys", keep=kept))[0]
    rows = rows.filter(pl.col("factor").max().over(cell) > 0)
    times, ranks = each(_ranks, [rows[name].to_numpy() for name in ("until", "score")])
    time, weight = pl.lit(pl.Series(times)), w * unit_of(w.max().over(cell))
    factor = pl.col("factor") if weighted else pl.lit(1.0)
    # Each kind of pair has: an order in which the other row comes after the event, the event's weight, the other row's
    # weight, and the power of `factor` in each of those two weights.
    kinds = [(2 * time + (lost | ~(y | competing)), y * weight * factor**2, weight, (2, 0))]
    if rows["competing"].any():
        kinds.append((-2 * time - y, y * weight * factor, competing * weight * factor, (1, 1)))
    cells = rows["cell"].to_numpy()
    sums, by_factor = np.zeros((2, 2, rows.height))
    for place, event_weight, other_weight, powers in kinds:
        places, events, others = (
            c.to_numpy() for c in rows.select(place=place, event=event_weight, other=other_weight)
        )
        roles = [events * _concordant_and_total_weights(cells, places, ranks, others)]
        if both_roles:
            roles.append(others * _concordant_and_total_weights(cells, -places, ranks.max(initial=0) - ranks, events))
        for found, power in zip(roles, powers, strict=False):
            sums += found
            by_factor += found * power * weighted
    columns = dict(zip(_SUMS, sums, strict=True)) | {
        f"factor_{name}": factor_sums for name, factor_sums in zip(_SUMS, by_factor, strict=True)
    }
    return rows.with_columns(**columns)


def _ranks(values: Array) -> Array:
    """Rank values from 0, with the same rank for equal values and no gaps."""
    ranks: Array = np.unique(values, return_inverse=True)[1]
    return ranks


def _concordant_and_total_weights(cells: Array, places: Array, ranks: Array, weights: Array) -> Array:
    """Sum two weights for each row, over the rows of its cell that have a later place.

    The first is the weight of the rows with a greater rank, where equal ranks count half. The second is the weight of
    them all.

    The rows are put in order from the last place to the first. They are then split by each bit of their rank in turn,
    from the top, keeping that order. Rows that agree in all higher bits stand together. Among those, a row whose bit is
    0 is outranked by the earlier rows whose bit is 1. Rows of one place stand with their ranks rising, so none counts
    another.
    """
    bits = int(ranks.max(initial=0)).bit_length()
    order = np.argsort(-places << bits | ranks)
    order = order[np.argsort(cells[order], kind="stable")]
    keys, weights = (cells << bits | ranks)[order], weights[order]
    found, greater = np.empty((2, len(keys))), np.zeros(len(keys))
    found[1, order] = _weight_at_later_places(weights, keys >> bits, places[order])
    # Each pass moves these, and so takes less time if they are narrow.
    keys, order = (column.astype(np.min_scalar_type(column.max(initial=0))) for column in (keys, order))
    columns, low_bits = (keys, weights, greater, order), min(bits, _BITS_IN_CACHE)
    _split_by_bits(columns, range(low_bits, bits))
    # All pairs of rows that differ in a high bit are counted now, so each chunk can be finished on its own.
    run_ends = np.roll(_run_starts(keys >> low_bits), -1)
    each(lambda chunk: _split_by_bits([column[chunk] for column in columns], range(low_bits)), chunks_of_runs(run_ends))
    found[0, order] = greater + _weight_at_later_places(weights, keys, places[order]) / 2
    return found


def _split_by_bits(columns: Sequence[Array], bits: range) -> None:
    """Split rows by each of these bits of their keys, from the top, and add up the weight that outranks each row.

    The columns are the keys, the weights, those sums, and the rows' numbers. They are changed in place.
    """
    keys, weights, greater, order = columns
    for bit in reversed(bits):
        is_high = (keys >> bit & 1).astype(bool)
        running = _sum_before(weights * is_high)
        running -= _at_start(running, _run_starts(keys >> bit + 1))
        greater += running * ~is_high
        moved = np.concatenate([np.flatnonzero(~is_high), np.flatnonzero(is_high)])
        keys, weights, greater, order = keys.take(moved), weights.take(moved), greater.take(moved), order.take(moved)
    for column, split in zip(columns, (keys, weights, greater, order), strict=True):
        column[:] = split


def _weight_at_later_places(weights: Array, runs: Array, places: Array) -> Array:
    """Sum, within each run, the weight of the rows that stand before the first row of each row's place."""
    running, starts = _sum_before(weights), _run_starts(runs)
    sums: Array = _at_start(running, starts | _run_starts(places)) - _at_start(running, starts)
    return sums


def _sum_before(weights: Array) -> Array:
    running = np.zeros(len(weights))
    np.cumsum(weights[:-1], out=running[1:])
    return running


def _run_starts(values: Array) -> Array:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _at_start(running: Array, starts: Array) -> Array:
    """Give each row the value that a running sum had at the start of the row's run."""
    firsts = np.flatnonzero(starts)
    return np.repeat(running[firsts], np.diff(firsts, append=len(running)))
