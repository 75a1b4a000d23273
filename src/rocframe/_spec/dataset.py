"""A spec's inputs: opened by the columns that it names, and read into one source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._engine.source import Source, Step
from rocframe._inputs import inputs
from rocframe._inputs.joining import Join
from rocframe._inputs.part import LINE, Part
from rocframe._inputs.paths import Constants
from rocframe._inputs.reading import read_stack
from rocframe._inputs.stacking import Stack
from rocframe._inputs.value_labels import refuse_bare_codes
from rocframe._normalise.arrays import first_length
from rocframe._normalise.audit import BadRowsError
from rocframe._normalise.task_rule import has_several_columns
from rocframe._problem.columns import CLASS, Alias, Finder, is_packed
from rocframe._problem.findings import Finding
from rocframe._spec import rows, windows
from rocframe._spec.input_files import check_pooling, find_inputs
from rocframe._spec.models import Group, Spec
from rocframe._spec.roles import Roles, groups_of
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._engine.partitions.partitioned import Workplace


class Dataset:
    def __init__(
        self, spec: Spec, files: inputs.Files, data: Any = None, paths: Sequence[str] = (), memory: int | None = None
    ) -> None:
        """Read the inputs' headers. `data` or `paths`, if given, replace the inputs that the spec names."""
        self.spec, self.row_counts = spec, list[int]()
        self.parts: Sequence[Part] = ()
        self.findings: list[Finding] = []
        self.left_out: dict[str, float] = {}
        """For each column of `where`, how many rows its condition left out. `read` fills it in."""
        self.schema = pl.Schema()
        self._steps: list[Step] = []
        self._constants: list[Constants] = []
        self._given: Source | None = None
        roles = Roles.stated_by(spec)
        self._joins = [self._opened_join(i, files, roles, memory) for i in range(len(spec.join))]
        roles = self._take_data(data, roles) if data is not None else self._open_files(files, paths, roles, memory)
        for join in self._joins:
            self.schema = join.added_to(self.schema)
        for name in (name for name in roles.keys if is_packed(self.schema.get(name))):
            fault = f"column {name!r} is {self.schema[name]}, but rows are grouped and picked by plain values"
            raise self.explained(DataError(fault))
        self._flag_columns = [
            name for name in roles.needs().flags(self.schema.names()) if self.schema[name] == pl.String
        ]
        self.roles = roles

    def _opened_join(self, number: int, files: inputs.Files, roles: Roles, memory: int | None) -> Join:
        if roles.regression is None or (roles.score == [CLASS] and not roles.classes):
            key = "metrics" if roles.regression is None else "classes"
            raise SpecError(f"with `join`, the labels are not seen before the spec is planned, so set `{key}`", "join")
        join, *later = self.spec.join[number:]
        found, findings = find_inputs(join.inputs, self.spec._origin.folder, files, memory)
        self.findings += findings
        # One join may give the key of the next.
        needs = roles.needs()
        keys = [name for other in later for name in other.on if name not in (*needs.texts, *needs.numbers)]
        return Join(join.on, join.take, found, replace(needs, texts=(*needs.texts, *dict.fromkeys(keys))))

    @property
    def every_part(self) -> list[Part]:
        """The inputs, and then the files that are joined to them."""
        return [*self.parts, *(part for join in self._joins for part in join.stack.parts)]

    def refuse_changed(self) -> None:
        for part in self.every_part:
            if part.stored.is_local or part.opened.scan is not None:
                part.stored.refuse_changed()

    def _list_length(self, name: str) -> int:
        """Return the length of the first list in a column."""
        joined = [join.stack.parts[0] for join in self._joins if name in join.schema]
        if self._given and not joined:
            return first_length(self._given, name)
        return first_length(Source.of((joined or self.parts)[0].opened.preview), name)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """How many values each column of lists or arrays holds in a row."""
        packed = {
            name: dtype
            for name, dtype in self.schema.items()
            if is_packed(dtype) and name in self.roles.needs().required
        }
        return {
            name: dtype.size if isinstance(dtype, pl.Array) else self._list_length(name)
            for name, dtype in packed.items()
        }

    @property
    def _width(self) -> int:
        """About how many values a row holds."""
        return len(self.schema) + sum(self._sizes.values())

    def _take_data(self, data: Any, roles: Roles) -> Roles:
        predictors = [roles.or_keel(hard=False).score, roles.or_keel(hard=True).prediction, roles.scores_of_outputs]
        keys = [name for join in self._joins for name in join.on]
        given = Source.of(
            data, [roles.keys, roles.truth, roles.outcomes, roles.watched, roles.weight, predictors, keys]
        )
        roles = roles.or_keel(hard="prediction" in given.schema)
        joined = [name for join in self._joins for name in join.schema]
        plain = [name for name in roles.outcomes if not is_packed(given.schema.get(name))]
        found = {
            name: Finder(given.schema).any("data", name) for name in [*roles.keys, *plain, *keys] if name not in joined
        }
        frame = given.frame.with_columns(
            column.expr for name, column in found.items() if column.dtype != given.schema[name]
        )
        frame = frame.drop((name for join in self._joins if join.is_explicit for name in join.schema), strict=False)
        self._given, self.schema = Source.of(frame), frame.collect_schema()
        if roles.regression is None:
            return roles.with_task_of([frame.select(map(self._given.column, roles.outcomes)).collect()])
        return roles

    def _open_files(self, files: inputs.Files, paths: Sequence[str], roles: Roles, memory: int | None) -> Roles:
        found, findings = find_inputs(self.spec.inputs, self.spec._origin.folder, files, memory, paths)
        roles = roles.with_files(found)
        needs = reduce(lambda needs, join: join.remaining(needs), reversed(self._joins), roles.needs())
        self._stack = Stack([file.open(needs) for file in found], roles.tasks)
        self.parts, self.schema = self._stack.parts, self._stack.schema
        self._constants = [file.constants for file in found]

        self.findings += check_pooling(self.spec, found, roles)
        self.findings += findings
        declared = next((list(part.opened.classes) for part in self.parts if part.opened.classes), None)
        return replace(roles, classes=roles.classes or (None if roles.regression or roles.tasks else declared))

    def outline(self) -> pl.Schema:
        """Return the schema that `read` would give, except that labels are still text.

        It suffices to check every call.
        """
        periods = {rows.period_column(group): rows.period_type(group) for group in groups_of(self.spec) if group.every}
        rated = {name: pl.Enum(order) for name, order in self.roles.ratings.items() if name in self.schema}
        conditions = [*map(rows.choosing_column, self._conditions.values()), *map(windows.window_column, self._windows)]
        choosing = dict.fromkeys(filter(None, conditions), pl.Boolean())
        arrays = {name: pl.Array(self.schema[name].inner, size) for name, size in self._sizes.items()}  # type: ignore[attr-defined]
        return pl.Schema(
            dict(self.schema) | arrays | dict.fromkeys(self._flag_columns, pl.Int8()) | periods | rated | choosing
        )

    @property
    def _conditions(self) -> dict[str, Mapping[str, Sequence[str | None]]]:
        """The conditions that set some rows aside, by their key in the spec."""
        return {"choose_on": self.spec.choose_on, "against": self.spec.drift.against if self.spec.drift else {}}

    @property
    def _windows(self) -> list[int]:
        return sorted({rule.last for rule in self.spec.require if rule.last})

    def group_of(self, key: str | Alias) -> Group:
        """Return a group column of an analysis as the spec wrote it."""
        written = {rows.group_key(group): group for group in groups_of(self.spec)}
        return written.get(key) or Group(column=key.column if isinstance(key, Alias) else key)

    def read(self, place: "Workplace | None" = None) -> Source:
        spec, roles, source = self.spec, self.roles, self._read_inputs(place)

        def apply(step: Step | None) -> None:
            nonlocal source
            if step:
                self._steps.append(step)
                source = source.then_keep(step)

        refuse_bare_codes(self.every_part, roles.outcomes)
        if self.parts:
            apply(rows.number_step(source, self._stack, self._stack.schema))
        for join in self._joins:
            source = join.applied(source, place, self._width, self.row_counts[: len(self.parts)], self._constants)
            # Only the inputs' own rows are searched for the line of an error.
            self._steps.append(join.without_rows)
            self.row_counts += join.row_counts
            self.findings += [Finding("unmatched", join.unmatched)] if join.unmatched else []
            apply(rows.number_step(source, join.stack, join.schema))
        if spec.where:
            self.left_out = rows.left_out_by(source, spec.where, spec.frequency)
            source, step = rows.picked(source, spec.where)
            self._steps.append(step)
        for key, condition in self._conditions.items():
            apply(rows.choosing_step(source, key, condition))
        apply(rows.group_step(source, [name for name in roles.keys if name not in roles.outcomes]))
        apply(rows.rating_step(source, roles.ratings))
        apply(rows.period_step(source, groups_of(spec)))
        aside = [name for name in map(rows.choosing_column, self._conditions.values()) if name]
        apply(windows.window_step(source, spec.by, self._windows, aside))
        apply(rows.flag_step(source, self._flag_columns))
        return source

    def explained(self, error: DataError) -> DataError:
        """Add the file's name to an error. If the error is about particular rows, add the place of the first too."""
        if isinstance(error, BadRowsError):
            for join in self._joins:
                if error.column in join.schema:
                    return DataError(f"{join.name}: {error}. {join.unmatched or ''}".strip(), error.key)
            for part in self.parts:
                for batch in self._stack.batches(part, lines=True):
                    if (line := self._first_failing_line(batch.lazy(), error)) is not None:
                        return part.stored.error(str(error), line, error.key, part.opened.unit)
        names = [part.stored.name for part in self.parts] or ["the data"]
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return DataError(f"{names[0]}{others}: {error}", error.key)

    def _first_failing_line(self, batch: pl.LazyFrame, error: BadRowsError) -> int | None:
        if has_several_columns(self.roles.truth, self.schema):
            # The checks of a multilabel problem run on long rows, which no file holds.
            return None
        # Steps find columns by position, so the line's number stays last.
        for step in (*self._steps, *error.steps):
            batch = step(batch).select(pl.exclude(LINE), LINE)
        line: int | None = batch.select(pl.col(LINE).min()).collect().item()
        return line

    def _read_inputs(self, place: "Workplace | None") -> Source:
        if self._given is not None:
            if place is not None:
                raise SpecError("`memory` and `client` read the spec's files, so they cannot take `data`")
            return Source.of(self._given.frame.collect())
        source, self.row_counts = read_stack(self._stack, place, self._width)
        return source
