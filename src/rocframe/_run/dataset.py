"""A spec's inputs: opened by the columns that it names, and read into one source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._core.columns import Alias, Finder
from rocframe._core.options import listing
from rocframe._core.source import Source
from rocframe._readers import inputs, stacking
from rocframe._readers.part import Layout, Part
from rocframe._run import rows
from rocframe._run.roles import Roles, groups_of
from rocframe._spec.models import Group, Spec
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._scale.partitioned import Workplace


class Dataset:
    def __init__(self, spec: Spec, data: Any = None, paths: Sequence[str] = ()) -> None:
        """Look at the headers. `data` or `paths` stand in for the spec's own inputs."""
        self.spec, self.parts, self.row_counts = spec, list[Part](), list[int]()
        self.pooled: list[str] = []
        """The names in the inputs' paths that no key uses, so that their files are evaluated together."""
        self._given = None if data is None else Source.of(data)
        roles = Roles.stated_by(spec)
        if self._given is not None:
            self.schema = self._given.schema
            roles = roles.or_keel(hard="prediction" in self.schema)
            for name in [*roles.keys, *roles.outcomes]:
                Finder(self.schema).any("data", name)
            if roles.regression is None:
                roles = roles.with_assumed_task(self._given.frame)
        else:
            files = self._find(paths)
            roles = roles.with_files(files)
            self.parts = [found.open(roles.needs()) for found in files]
            stacking.check_alike(self.parts)
            unused = (name for name in files[0].constants if name not in self.parts[0].constants)
            self.pooled = [name for name in unused if len({found.constants.get(name) for found in files}) > 1]
            self.schema = stacking.common_schema(self.parts)
            declared = next((list(part.opened.classes) for part in self.parts if part.opened.classes), None)
            roles = replace(roles, classes=roles.classes or (None if roles.regression else declared))
        self.roles = roles.with_columns(self.schema)

    def _find(self, paths: Sequence[str]) -> list[inputs.Found]:
        entries, folder = self.spec.inputs, self.spec._origin.folder
        if paths:
            if len(entries) not in (1, len(paths)):
                raise SpecError(f"the spec has {len(entries)} inputs, so give --input once for each")
            entries, folder = entries * (len(paths) // len(entries)), Path()
        files = []
        for entry, path in zip(entries, paths or [entry.path for entry in entries], strict=True):
            layout = Layout(entry.separator, entry.decimal, entry.skip_rows, entry.sheet)
            files += inputs.find(path, folder, entry.format, layout, entry.encoding, dict(entry.set))
        return files

    def outline(self) -> pl.Schema:
        """The columns that `read` would give, but that labels are still text: enough to check every call."""
        periods = {rows.period_column(group): rows.period_type(group) for group in groups_of(self.spec) if group.every}
        return pl.Schema(dict(self.schema) | periods)

    def group_of(self, key: str | Alias) -> Group:
        """A group column of an analysis, as the spec wrote it."""
        written = {rows.group_key(group): group for group in groups_of(self.spec)}
        return written.get(key) or Group(column=str(key))

    def read(self, place: "Workplace | None" = None) -> Source:
        spec, roles = self.spec, self.roles
        source = rows.keep_where(self._raw(place), spec.where)
        source = rows.settle_groups(source, [name for name in roles.keys if name not in roles.outcomes])
        source = rows.settle_dates(source, groups_of(spec))
        if not roles.regression and any(self.schema[name] == pl.String for name in roles.outcomes):
            classes = roles.classes or list(roles.score if isinstance(roles.score, dict) else [])
            source = rows.settle_labels(source, roles.outcomes, classes, [spec.positive] if spec.positive else [])
        if spec.missing == "drop" and roles.prediction and roles.score:
            source = rows.share_gaps(source, roles.truth, roles.prediction)
        return source

    def _raw(self, place: "Workplace | None") -> Source:
        if self._given is not None:
            if place is not None:
                raise SpecError("`memory` and `client` read the spec's files, so they cannot take `data`")
            return Source.of(self._given.frame.collect())
        if place is None:
            frames = stacking.read(self.parts, set(self.roles.outcomes) - set(self.roles.keys))
            source, self.row_counts = Source.of(pl.concat(frames)), [frame.height for frame in frames]
        else:
            from rocframe._scale.partitioned import File, Partitioned

            files = [
                File(partial(stacking.conformed, part, self.schema), part.stored.explained, part.opened.columnar)
                for part in self.parts
            ]
            source, self.row_counts = Partitioned.of_files(place, files, self.schema)
        if not sum(self.row_counts):
            raise DataError(f"{listing(part.stored.name for part in self.parts)}: there are no rows")
        return source
