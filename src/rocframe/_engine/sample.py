"""A problem's rows, made ready: groups numbered, labels coded, unusable rows left out.

All that is computed goes through `totals` (sums over rows) or `_ranking` (tie blocks), so data that are
resampled, or too large for memory, need only their own form of those two.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import mul

import polars as pl

from rocframe._engine import trace
from rocframe._engine.arithmetic import run_numbers, stable_sum
from rocframe._engine.classes import code_tables, found_classes
from rocframe._engine.contrasts import CELL
from rocframe._engine.memory import Memory
from rocframe._engine.source import Source, Step
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Estimated
from rocframe._problem.labels import natural_order
from rocframe._problem.logits import as_log_odds
from rocframe._problem.problem import Problem, key_names

_WHOLE = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)


def select_columns(frame: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    named = frame.select(column.expr.alias(name) for name, column in problem.columns.items())
    if "softmax" in problem.transforms:
        scores, scores_per_model = list(problem.with_role("score")), len(problem.scores) // problem.cells(micro=True)
        for start in range(0, len(scores), scores_per_model):
            named = (
                as_log_odds(named, scores[start : start + scores_per_model])
                if problem.transforms[start] == "softmax"
                else named
            )
    return named.filter(problem.counted) if problem.counted else named


def _without_missing_folds(groups: pl.LazyFrame, problem: Problem) -> pl.LazyFrame:
    """Remove the groups whose fold is missing, and count their rows as dropped from their group's first fold."""
    keys = dict(zip(key_names(len(problem.keys)), problem.keys, strict=True))
    unknown = pl.any_horizontal(c.is_missing(pl.col(key)) for key, c in keys.items() if c.role == "folds")
    group = [pl.col(key) for key, column in keys.items() if column.role != "folds"] or [pl.lit(0)]
    first = pl.int_range(pl.len()).over(group) == 0
    moved = pl.when(first).then(pl.when(unknown & ~first).then("n").sum().over(group)).otherwise(0.0)
    ordered = groups.sort(unknown, *keys).with_columns(pl.col("n", "dropped") + moved, first=first)
    return ordered.filter(~unknown | pl.col("first")).drop("first")


def _one_group(rows: int) -> pl.LazyFrame:
    numbers = [pl.Series(name, [0], pl.UInt32) for name in ("group", "parent")]
    return pl.DataFrame([*numbers, pl.Series("n", [float(rows)]), pl.Series("dropped", [0.0])]).lazy()


class Sample:
    def __init__(self, source: Source, problem: Problem, *, selected: bool = False) -> None:
        """Set `selected` if the source's columns already have the engine's names."""
        self.source, self.problem, self._selected = source, problem, selected
        self._every_row = False
        self.counts = not problem.has_weights
        """Whether all weights are whole numbers, so that their sums are exact."""
        self.identity = (tuple(problem.columns.items()), problem.drop, problem.parts, problem.unlabelled)
        self.choosing: Sample | None = None
        """The rows on which cut-offs are chosen, if those are not this sample's rows."""
        self.origin: tuple[Sample, pl.LazyFrame] | None = None
        """If the rows were made from another sample: that sample, and a table of each `group`'s `origin` in it."""
        self.remember = Memory()
        """The cache of the stages that both a value and its interval read."""

    def scored(self) -> "Sample":
        """Split the rows by `choose_on`. Return those that are scored, with the others as their `choosing`."""
        if self.problem.choose_on is None:
            return self

        def part(choosing: bool, shared: list[str]) -> Sample:
            wanted = pl.col("choosing").fill_null(False) == choosing
            blanked = [pl.lit(None, self.problem.columns[key].dtype).alias(key) for key in shared]
            select = partial(self.input.then_keep, lambda rows: rows.filter(wanted).with_columns(blanked))
            return Sample(self.input.remember(("part", choosing, *shared), select), self.problem, selected=True)

        sample = part(False, [])
        sample.choosing = part(True, self.problem.shared_keys)
        return sample

    def with_unlabelled(self) -> "Sample":
        """Return a sample that also has the rows that lack only a true label. Its groups keep their numbers."""
        problem = self.problem
        if problem.unlabelled or ("truth" not in problem.drop and problem.task.weight is None):
            return self
        return self.remember("unlabelled", lambda: Sample(self.input, problem.with_unlabelled(), selected=True))

    def with_empty_cache(self, problem: Problem | None = None) -> "Sample":
        """Copy the sample with an empty cache, for other cut-offs or for another problem on the same columns."""
        sample = copy(self)
        sample.problem, sample.remember = problem or self.problem, Memory()
        return sample

    @cached_property
    def input(self) -> Source:
        """The problem's columns as they were given."""
        if self._selected:
            return self.source
        select = partial(select_columns, problem=self.problem)
        is_plain = not any(column.formula for column in self.problem.columns.values())
        # Columns as they stand cost nothing to select again.
        keep = self.source.then if is_plain and self.source.small else partial(self.source.then_keep, whole=is_plain)
        return self.source.remember(("input", self.identity), partial(keep, select))

    @cached_property
    def groups(self) -> pl.LazyFrame:
        """A table with a row per group and fold, in order.

        Its columns are the keys, `n`, `dropped`, `group`, and `parent`, which is the same for all folds of a group.
        """
        return self.source.remember(("groups", self.identity), self._find_groups)

    @cached_property
    def class_names(self) -> pl.LazyFrame:
        """The `code` and `label` of every class. In a lazy frame, the classes may be unknown until the plan runs."""
        if not (classes := self.problem.task.classes):
            return found_classes(self.input.frame, self.problem).cache()
        return pl.LazyFrame({"code": pl.Series(range(len(classes)), dtype=pl.UInt32), "label": classes})

    def map_rows(self, step: Step) -> pl.LazyFrame:
        """Apply a step to the usable rows, which gain `group` and, for classes, `code` and `y`."""
        return self.input.then(self.preparation()).map(step)

    def totals(
        self, step: Step, keys: Sequence[str], tallies: Mapping[str, pl.Expr] | None = None, **terms: pl.Expr
    ) -> pl.LazyFrame:
        """Apply `step` to the usable rows, and sum the result by `keys`.

        The table has `weight`, the weighted sum of each of `terms`, and the number of rows that meet each condition in
        `tallies`.
        """
        weighted, w = self.problem.weighted, pl.col("w")
        sums = {"weight": stable_sum(w) if weighted else pl.len().cast(pl.Float64)}
        sums |= {name: stable_sum(term * w if weighted else term) for name, term in terms.items()}
        sums |= {name: met.sum().cast(pl.Float64) for name, met in (tallies or {}).items()}
        parts = self.map_rows(lambda rows: step(rows).group_by(keys).agg(**sums))
        if self.source.split:
            parts = parts.group_by(keys).agg(stable_sum(pl.col(name)) for name in sums)
        return self.source.hold(parts.sort(keys))

    def cell_numbers(self, per_group: int) -> pl.LazyFrame:
        return self.groups.select(cell=pl.int_range(pl.len().cast(CELL) * per_group, dtype=CELL))

    def _incomplete(self) -> pl.Expr:
        gaps = [column.is_missing(pl.col(name)) for name, column in self.problem.required.items()]
        return pl.any_horizontal(gaps) if gaps else pl.repeat(False, pl.len())

    @property
    def _may_be_dense(self) -> bool:
        """Whether `dense` may number the groups: there is one integer key, and many rows that are all in memory."""
        keys, source = self.problem.keys, self.source
        at_hand = source.eager and not (source.split or source.small)
        return at_hand and len(keys) == 1 and keys[0].dtype in _WHOLE

    @property
    def plain_size(self) -> int | None:
        """The number of rows, if they form one group and each counts once. No plan then needs to count them."""
        return None if self.problem.keys or self.problem.drop or self.problem.weighted else self.source.height

    def _find_groups(self) -> pl.LazyFrame:
        problem = self.problem
        keys = key_names(len(problem.keys))
        if self.plain_size is not None:
            return _one_group(self.plain_size)
        dropped = self._incomplete().sum() if problem.drop else pl.len() * 0
        counts = {"n": pl.len(), "dropped": dropped}
        if problem.frequency:
            times = pl.col("f").fill_nan(None).fill_null(1.0)
            counts = {"n": times.sum(), "dropped": times.filter(self._incomplete()).sum()}

        def per_group(frame: pl.LazyFrame, **sums: pl.Expr) -> pl.LazyFrame:
            counted = frame.group_by(keys).agg(**sums) if keys else frame.select(**sums)
            return counted.cast(dict.fromkeys(sums, pl.Float64))

        if self._may_be_dense and not (problem.drop or problem.frequency):
            from rocframe._engine.accelerator import dense

            trace.note("NumPy counts and numbers the groups")
            groups = dense.sizes(self.input.frame.select(keys).collect()).lazy().with_columns(dropped=0.0)
        else:
            groups = self.input.map(lambda frame: per_group(frame, **counts))
        if self.source.split:
            groups = per_group(groups, n=pl.col("n").sum(), dropped=pl.col("dropped").sum())
        if problem.drop and any(column.role == "folds" for column in problem.keys):
            groups = _without_missing_folds(groups, problem)
        if keys:
            columns = zip(keys, problem.keys, strict=True)
            order = [term for key, column in columns for term in natural_order(pl.col(key), column.dtype)]
            groups = groups.sort(order, nulls_last=True)
        parent = run_numbers(keys[: len(problem.by)]) if problem.parts else pl.col("group")
        numbered = groups.with_row_index("group").with_columns(n=pl.col("n") - pl.col("dropped"), parent=parent)
        # Under `polars[rt64]`, a row's number is a UInt64.
        return self.source.hold(numbered.cast({"group": pl.UInt32, "parent": pl.UInt32}))

    def preparation(self, *, in_order: bool = True) -> Step:
        """Return the step that turns input rows into usable rows.

        The step holds no reference to the source, so it can be sent to workers. Groups are numbered in a half to a
        third of the time if the rows need not stay `in_order`.
        """
        coded, task_weight, every_row = self.coding(in_order), self.problem.task.weight, self._every_row
        if task_weight is None:
            return coded
        if not isinstance(task_weight, Estimated):
            return lambda frame: _with_task_weights(coded(frame).with_columns(factor=task_weight), every_row)
        factors, on = self.strata.drop("size").lazy(), ["group", *task_weight.strata]
        return lambda frame: _with_task_weights(coded(frame).join(factors, on, maintain_order="left"), every_row)

    def every_row(self) -> "Sample":
        """Return a view with only the user's weights. It also has the rows to which the task gives a `factor` of 0."""
        if self.problem.task.weight is None or self._every_row:
            return self
        view = self.remember("every row", self.with_empty_cache)
        view._every_row = True
        return view

    @property
    def strata(self) -> pl.DataFrame:
        """The `size` and `factor` of each `group`'s strata, in order. Only for a task whose weights are estimated."""
        estimated = self.problem.estimated
        assert estimated

        def estimate() -> pl.DataFrame:
            keys, coded = ["group", *estimated.strata], self.coding(in_order=bool(self.problem.weight))
            given = pl.col("given")
            size = stable_sum(given) if self.problem.weight else given.sum()
            parts = self.input.then(coded).map(lambda rows: rows.group_by(keys).agg(size=size))
            if self.source.split:
                parts = parts.group_by(keys).agg(stable_sum(pl.col("size")))
            sizes = self.source.collect(parts)[0]
            return sizes.sort(keys).with_columns(factor=estimated.factor.over("group"))

        return self.source.remember(("strata", self.identity, self.problem.task), estimate)

    @property
    def unweighable(self) -> pl.DataFrame:
        """Each `group` for which the task's weights cannot be estimated, and `why`."""
        assert self.problem.estimated
        why = self.problem.estimated.why
        return self.remember("unweighable", lambda: self.strata.group_by("group").agg(why=why).drop_nulls())

    def coding(self, in_order: bool = True) -> Step:
        """Return the step that does all of the preparation except applying the task's weights.

        If the task has weights, the step leaves the user's weights in the column `given`.
        """
        problem, incomplete = self.problem, self._incomplete() if self.problem.drop else None
        keys = key_names(len(problem.keys))
        is_one_group = not keys or (self.source.eager and self.groups.collect().height == 1)
        number_of_key = pl.lit(0, pl.UInt32) if is_one_group else None
        if self._may_be_dense and not is_one_group:
            from rocframe._engine.accelerator import dense

            distinct = self.groups.collect()[keys[0]]
            number_of_key = dense.place_among(pl.col(keys[0]), distinct, self.input.height or 0)
        numbers = self.groups.select(*keys, "group") if number_of_key is None else None
        derived, codes = problem.task.coded(pl.col("truth"), problem.truth.dtype), {}
        if problem.unlabelled:
            derived = {"code": pl.lit(0, pl.UInt32), "y": pl.lit(True)}
        elif problem.predictions and derived and not problem.task.classes:
            codes = code_tables(self.input.frame, problem, self.class_names)
            del derived["code"]
        weights = [pl.col(name) for name in problem.with_role("weight", "frequency")]
        if problem.frequency or problem.task.weight is not None:
            derived["w" if problem.task.weight is None else "given"] = reduce(mul, weights or [pl.lit(1.0)])

        def code(frame: pl.LazyFrame) -> pl.LazyFrame:
            if numbers is None:
                rows = frame.with_columns(group=number_of_key)
            else:
                rows = frame.join(numbers, on=keys, nulls_equal=True, maintain_order="left" if in_order else "none")
            rows = (rows if incomplete is None else rows.filter(~incomplete)).with_columns(**derived)
            for name, table in codes.items():
                rows = rows.join(table, on=name, maintain_order="left")
            return rows

        return code


def _with_task_weights(rows: pl.LazyFrame, every_row: bool) -> pl.LazyFrame:
    given, factor = pl.col("given"), pl.col("factor")
    return rows.with_columns(w=given) if every_row else rows.filter(factor > 0).with_columns(w=given * factor)


class Prepared(Sample):
    """Rows that are made up or redrawn, already in the form that `map_rows` gives, each with a weight."""

    def __init__(self, source: Source, problem: Problem, groups: pl.LazyFrame, real: Sample) -> None:
        """The column `origin` of `groups` says which group of the `real` sample each group was made from."""
        weight = Column("w", pl.Float64(), pl.col("w"), role="weight")
        # There may be several groups where the real rows are one.
        by = problem.by or (Column("group", pl.UInt32(), pl.col("group")),)
        super().__init__(source, replace(problem, weight=weight, frequency=None, by=by), selected=True)
        self.groups, self.origin = groups, (real, groups)

    def preparation(self, *, in_order: bool = True) -> Step:
        """Return the step that applies the task's weights, if the rows have a `factor`. Made-up rows have none."""
        every_row = self._every_row
        return lambda rows: _with_task_weights(rows, every_row) if "factor" in rows.collect_schema() else rows
