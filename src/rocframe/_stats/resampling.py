"""Bootstrap draws. The rows are sorted once; a draw only changes how often each one counts.

A batch of draws is a sample of its own, in which each draw is a further set of groups. So every metric
is resampled by its one formula.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from rocframe._engine.accelerator.ranked import Ranked
from rocframe._engine.arithmetic import run_numbers
from rocframe._engine.blocks import Ranking, tp, tp0
from rocframe._engine.progress import track
from rocframe._engine.ranking import Reweighted, rows_to_rank
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._problem.kinds import Regression
from rocframe._problem.labels import naturally_sorted
from rocframe._problem.problem import key_names
from rocframe._stats.inference import Inference

Floats = npt.NDArray[np.float64]
Positions = npt.NDArray[np.intp]

_BATCH = 2_000_000
"""About this many rows times draws are worked on at once; four times as many if only rises are read."""


def with_families(groups: pl.LazyFrame, shared: int) -> pl.LazyFrame:
    """Number the families: the runs of groups that agree in their first `shared` keys, and are drawn together."""
    return groups.with_columns(family=run_numbers(key_names(shared)))


def in_each_draw(table: pl.DataFrame, sample: Sample, draws: Sample) -> pl.LazyFrame:
    """Repeat the rows of a table for each draw of a batch, with `cell` renumbered to that draw's cells."""
    per_group, cell = len(sample.problem.contrasts), pl.col("cell")
    firsts = draws.cell_numbers(per_group).gather_every(sample.cell_numbers(per_group).collect().height)
    repeated = firsts.select(first=cell).join(table.lazy(), how="cross", maintain_order="left_right")
    return repeated.with_columns(cell + pl.col("first")).drop("first")


def _positions(column: pl.Series) -> Positions:
    return column.to_numpy().astype(np.intp)


@dataclass(frozen=True)
class _RankedPositions:
    """Each class's rows in ranked order, and the places in those orders where cells and rises end."""

    rows: tuple[Positions, Positions]
    bounds: tuple[Positions, Positions]
    cell: Positions
    places: dict[str, Positions]
    keys: npt.NDArray[np.int64]
    """The score key of each rise."""


class Resampler:
    """Draws units with replacement within strata. A unit is a row, or a cluster of rows."""

    def __init__(self, sample: Sample, shared: int, by_class: bool) -> None:
        self.sample, problem = sample, sample.problem
        self.groups = with_families(sample.groups, shared).collect()
        regression = isinstance(problem.task, Regression)
        keys, classes = key_names(len(problem.keys))[shared:], [] if regression else ["code"]
        strata = keys + classes if by_class else keys
        cluster = problem.unit
        # An order that the values alone decide makes the draws independent of the input's order.
        content = [name for name in problem.measured if name not in ("truth", "f", *cluster)]
        order = ["group", *keys, *classes, *content, *(["truth"] if regression or problem.time else [])]
        rows = (
            sample.every_row()
            .map_rows(lambda rows: rows)
            .join(self.groups.lazy().select("group", "family"), on="group")
        )
        self.rows = _sort_naturally(rows.collect(), keys, [*order, *problem.with_role("frequency")])

        units, self._unit = self.rows, None
        if cluster:
            units, strata = _clusters(self.rows, cluster, strata, order), [f"{name}_stratum" for name in strata]
            numbered = units.select("family", *cluster).with_row_index("unit")
            found = self.rows.join(numbered, on=["family", *cluster], nulls_equal=True, maintain_order="left")
            self._unit = _positions(found["unit"])
        index, stratum = pl.col("index"), ["family", *strata]
        places = units.with_row_index().select(
            start=index.min().over(stratum),
            size=pl.len().over(stratum),
            turn=index - index.min().over("family"),
        )
        self._start, self._size = _positions(places["start"]), places["size"].to_numpy().astype(np.float64)
        self._turn = _positions(places["turn"])
        self._turns = int(self._turn.max(initial=-1)) + 1
        self._frequencies = self.rows["f"].to_numpy() if problem.frequency and not cluster else None
        self._layouts: dict[bool, _RankedPositions] = {}

    def batches(
        self, inference: Inference[Any], measure: Callable[[Sample], pl.LazyFrame], rises_only: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Yield what `measure` gives for each batch of draws, in order."""
        rows_per_draw = max(1, self.rows.height * max(1, len(self.sample.problem.contrasts)))
        size = max(1, _BATCH * (4 if rises_only else 1) // rows_per_draw)
        starts = range(0, inference.resamples, size)

        counts_of = self._counter(inference.seed)

        def run(counts: Callable[[], Floats]) -> pl.DataFrame:
            return measure(_Redrawn(self, self._weighted(counts()))).collect()

        # NumPy draws on one core, so a few batches run side by side.
        width = min(4, pl.thread_pool_size())
        with ThreadPoolExecutor(width) as pool:
            rounds = [starts[i : i + 4 * width] for i in range(0, len(starts), 4 * width)]
            for firsts in track(rounds, "Resampling", len(rounds)):
                yield from pool.map(run, [counts_of(range(i, min(i + size, inference.resamples))) for i in firsts])

    def _counter(self, seed: int) -> Callable[[range], Callable[[], Floats]]:
        """Return a function that sets up a batch of draws, and must be called for the batches in order.

        That function returns a job for any thread to run, which gives how often each row is drawn in each draw.
        """
        if (frequencies := self._frequencies) is None or not len(frequencies):
            return lambda draws: partial(self._counts, draws, seed)
        # Rows with frequencies are drawn by one multinomial for each stratum, so each stratum has a random stream.
        strata = [
            (frequencies[start : start + int(self._size[start])], np.random.default_rng([seed, self._turn[start]]))
            for start in np.unique(self._start)
        ]

        def multinomial(draws: range) -> Callable[[], Floats]:
            counts = np.hstack([rng.multinomial(int(f.sum()), f / f.sum(), len(draws)) for f, rng in strata])
            return lambda: counts.astype(np.float64)

        return multinomial

    def _counts(self, draws: range, seed: int) -> Floats:
        """Return how often each row is drawn, with a row of counts for each of the `draws`."""
        # Plain counts stay integers, which take half the memory and add up faster.
        drawn = np.empty((len(draws), self.rows.height), np.float64 if self.sample.problem.weighted else np.int32)
        for row, draw in zip(drawn, draws, strict=True):
            # Each family reads the same stream, so that its interval does not depend on the others.
            uniform = np.random.default_rng([seed, draw]).random(self._turns)
            if self._turns < len(self._turn):
                uniform = uniform[self._turn]
            uniform *= self._size
            chosen = uniform.astype(np.intp)
            chosen += self._start
            counts = np.bincount(chosen, minlength=len(chosen))
            row[:] = counts if self._unit is None else counts[self._unit]
        return drawn

    def _weighted(self, counts: Floats) -> Floats:
        if self.sample.problem.weighted:
            counts *= self.rows["w"].to_numpy() / (1 if self._frequencies is None else self._frequencies)
        return counts

    def factors(self, given: Floats) -> Floats | None:
        """Return the task's weight factor for each row in each draw, or None if the task has no factors.

        `given` holds the user's weights in each draw. Factors that were estimated from the rows are estimated again.
        """
        if (estimated := self.sample.problem.estimated) is None:
            return self.rows["factor"].to_numpy() * np.ones_like(given) if "factor" in self.rows.columns else None
        strata, row_strata = self._strata
        sizes = np.concatenate([np.bincount(row_strata, draw, strata.height) for draw in given])
        drawn = pl.DataFrame({"draw": range(len(given))}).join(strata, how="cross", maintain_order="left_right")
        factors = drawn.with_columns(size=sizes).select(estimated.factor.over("draw", "group"))
        return factors.to_series().to_numpy().reshape(len(given), -1).take(row_strata, axis=1)

    @cached_property
    def _strata(self) -> tuple[pl.DataFrame, Positions]:
        """The strata by which the task's weights are estimated, and the position of each row's stratum among them."""
        strata = self.sample.strata.drop("size", "factor")
        found = self.rows.join(strata.with_row_index("place"), on=strata.columns, maintain_order="left")
        return strata, _positions(found["place"])

    def layout(self, micro: bool) -> _RankedPositions:
        if micro not in self._layouts:
            self._layouts[micro] = self._lay_out(micro)
        return self._layouts[micro]

    def _lay_out(self, micro: bool) -> _RankedPositions:
        problem = self.sample.problem
        step, lower = rows_to_rank(problem, micro=micro, keep=["row"])
        rows = step(self.rows.lazy().with_row_index("row")).drop("w", strict=False).collect()
        ranked = Ranked(rows, lower, numbered=True)
        counted = ranked.ranking(every_block=True, cell_count=self.groups.height * problem.cells(micro))
        cells, rises = counted.cells.collect(), counted.map(lambda blocks: blocks.filter(tp > tp0)).collect()
        bounds = {name: np.concatenate([[0], np.cumsum(_positions(cells[name]))]) for name in "PN"}
        rise_cells = _positions(rises["cell"])
        places = {
            name: _positions(rises[name]) + bounds[side][rise_cells]
            for name, side in {"tp0": "P", "tp": "P", "fp0": "N", "fp": "N"}.items()
        }
        in_order = rows.select("row", "y")[ranked.rows()]
        positives, negatives = (_positions(in_order.filter(y=side)["row"]) for side in (True, False))
        return _RankedPositions(
            (positives, negatives), (bounds["P"], bounds["N"]), rise_cells, places, rises["key"].to_numpy()
        )


def _sort_naturally(rows: pl.DataFrame, ids: list[str], order: list[str]) -> pl.DataFrame:
    """Sort rows so that the text "10" follows "2", as the number does.

    In the columns `ids`, each text is replaced by its position in that order.
    """
    places = {}
    for column in (rows[name] for name in dict.fromkeys([*order, *ids])):
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            texts = naturally_sorted(column.unique().drop_nulls().cast(pl.String))
            places[column.name] = pl.col(column.name).cast(pl.String).cast(pl.Enum(texts)).to_physical()
    ordered = rows.sort([places.get(name, name) for name in order])
    return ordered.with_columns(places[name] for name in dict.fromkeys(ids) if name in places)


def _clusters(rows: pl.DataFrame, cluster: list[str], strata: list[str], content: list[str]) -> pl.DataFrame:
    """Return a row for each cluster. A column of `strata` is used only if no cluster of the family spans two values.

    The clusters are sorted by the kinds of row that they hold, and by how often they hold each. So their ids have no
    part in the draws, and a table of counts is drawn as its repeated rows would be.
    """
    pure = {f"{name}_pure": pl.col(name).n_unique() == 1 for name in strata}
    times = pl.sum("f") if "f" in rows.columns else pl.len()
    keys = dict.fromkeys(["family", *cluster, *strata])
    kinds = rows.group_by(*keys, kind=run_numbers(content), maintain_order=True).agg(times=times)
    units = kinds.group_by("family", *cluster).agg(
        "kind", "times", *(pl.col(name).first().alias(f"{name}_stratum") for name in strata), **pure
    )
    names = [f"{name}_stratum" for name in strata]
    kept = [pl.when(pl.col(flag).all().over("family")).then(name) for flag, name in zip(pure, names, strict=True)]
    return units.with_columns(kept).sort("family", *names, "kind", "times")


class _Redrawn(Reweighted):
    """A batch of draws as one sample, in which each draw is a further set of groups."""

    def __init__(self, resampler: Resampler, weights: Floats) -> None:
        self._resampler, self._given, self._factors = resampler, weights, resampler.factors(weights)
        self._weights = weights if self._factors is None else weights * self._factors
        groups = resampler.groups
        draw = pl.col("draw")
        repeated = (
            pl.LazyFrame()
            .select(draw=pl.int_range(len(weights), dtype=pl.UInt32))
            .join(groups.lazy().select("group", "parent"), how="cross", maintain_order="left_right")
            .select(*(pl.col(name) + draw * groups[name].n_unique() for name in ("group", "parent")), origin="group")
        )
        super().__init__(Source(pl.LazyFrame(), eager=True), resampler.sample.problem, repeated, resampler.sample)
        self.counts = resampler.sample.counts

    @cached_property
    def input(self) -> Source:
        draw, row = np.nonzero(self._given)
        group = pl.col("group") + pl.Series(draw * self._resampler.groups.height, dtype=pl.UInt32)
        given = self._given[draw, row].astype(np.float64)
        weights = {"w": given} if self._factors is None else {"given": given, "factor": self._factors[draw, row]}
        return Source.of(self._resampler.rows[row].with_columns(group, **weights))

    def rises(self, micro: bool, keyed: bool = False) -> Ranking:
        """Compute each draw's rises from running sums of its weights, in the order that was sorted once."""
        layout, weights = self._resampler.layout(micro), self._weights
        draws, cells = len(weights), len(layout.bounds[0]) - 1
        rises = {name: np.empty((draws, len(layout.cell)), weights.dtype) for name in layout.places}
        totals = {name: np.empty((draws, cells)) for name in "PN"}
        for name, counts, rows, bounds in zip("PN", ("tp", "fp"), layout.rows, layout.bounds, strict=True):
            running = np.zeros(len(rows) + 1, weights.dtype)
            for draw in range(draws):
                np.cumsum(weights[draw].take(rows, mode="clip"), out=running[1:], dtype=weights.dtype)
                totals[name][draw] = np.diff(running[bounds])
                before = running[bounds][layout.cell] if cells > 1 else 0
                for column in (counts, f"{counts}0"):
                    rises[column][draw] = running.take(layout.places[column], mode="clip") - before
        numbers = np.arange(draws * cells).reshape(draws, cells)
        per_cell = {"cell": numbers, **totals}
        sizes = np.tile(np.bincount(layout.cell, minlength=cells), draws)
        per_rise = rises | {name: np.repeat(values.ravel(), sizes) for name, values in per_cell.items()}
        per_rise |= {"key": np.tile(layout.keys, draws)} if keyed else {}
        table = pl.LazyFrame({name: values.ravel() for name, values in per_rise.items()})
        drawn = table.filter(tp > tp0).cast(dict.fromkeys(layout.places, pl.Float64))
        return Ranking(pl.LazyFrame({name: values.ravel() for name, values in per_cell.items()}), drawn.pipe)
