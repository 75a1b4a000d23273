"""A spec's inputs: opened by the columns that it names, and read into one source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._core.columns import CLASS, Finder, match_pattern
from rocframe._core.options import listing
from rocframe._core.source import Source
from rocframe._metrics.catalog import ask
from rocframe._readers import inputs
from rocframe._readers.header import Needs
from rocframe._readers.part import Layout, Part
from rocframe._spec.models import Group, Spec
from rocframe._spec.rows import keep_where, settle_dates, settle_groups, settle_labels
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._scale.partitioned import Workplace


@dataclass(frozen=True)
class Roles:
    """The spec's `truth`, `score`, `prediction` and `classes`, with what its files imply."""

    truth: str
    score: dict[str, str] | list[str] | str | None
    prediction: list[str]
    classes: list[str] | None
    regression: bool

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys([self.truth, *self.prediction]))

    @property
    def score_columns(self) -> list[str]:
        if isinstance(self.score, dict):
            return list(self.score.values())
        return self.score if isinstance(self.score, list) else []


def groups_of(spec: Spec) -> list[Group]:
    return [group for section in (spec, *spec.outputs) for group in section.by]


def _key_columns(spec: Spec) -> list[str]:
    """The columns that group, pair or filter rows."""
    names = [group.column for group in groups_of(spec)] + [spec.cluster, *spec.where]
    for section in (spec, spec.compare, spec.rank, *spec.outputs):
        names += [getattr(section, "folds", None), getattr(section, "between", None)]
        names += (getattr(section, "pair_on", None) or []) + (getattr(section, "over", None) or [])
    return [name for name in dict.fromkeys(names) if name not in (None, "predictor")]  # type: ignore[misc]


def _stated_roles(spec: Spec) -> tuple[Roles, bool]:
    """The roles as the spec has them, and whether it says that the problem is regression or is not."""
    score: Any = spec.score
    if isinstance(score, list) and len(score) == 1 and CLASS in score[0]:
        score = score[0]
    named = [name for section in (spec, *spec.outputs) for name in section.metrics or []]
    named += [rule.metric for rule in spec.require]
    named += [s.metric for s in (spec.compare, spec.rank, *spec.outputs) if s and s.metric]
    residuals = any(output.show == "residuals" for output in spec.outputs)
    regression = ask(named[0]).metric.kind == "regression" if named else residuals
    stated = bool(named or residuals or score or spec.positive or spec.classes)
    return Roles(spec.truth or "truth", score, spec.prediction or [], spec.classes, regression), stated


def _has_fractions(frame: pl.DataFrame, names: Sequence[str]) -> bool:
    """Whether the columns hold numbers alone, not all of them whole."""
    texts = pl.concat([frame[name].cast(pl.String).str.strip_chars().drop_nulls() for name in names])
    numbers = texts.filter(~texts.is_in(["NA", "?"])).str.replace(",", ".").cast(pl.Float64, strict=False)
    return (
        not numbers.has_nulls() and bool((numbers.drop_nans() % 1 != 0).any()) and len(numbers.unique()) > 2
    )


class Dataset:
    def __init__(self, spec: Spec, data: Any = None, paths: Sequence[str] = ()) -> None:
        """Look at the headers. `data` or `paths` stand in for the spec's own inputs."""
        self.spec, self.parts, self.heights = spec, list[Part](), list[int]()
        self.roles, stated = _stated_roles(spec)
        self._given = None if data is None else Source.of(data)
        if self._given is not None:
            self.schema = self._given.schema
            if not self.roles.score and not self.roles.prediction:
                implied = (
                    {"prediction": ["prediction"]} if "prediction" in self.schema else {"score": "p_{class}"}
                )
                self.roles = replace(self.roles, **implied)  # type: ignore[arg-type]
            for name in [*_key_columns(spec), *self.roles.outcomes]:
                Finder(self.schema).any("data", name)
            floats = any(self.schema[name].is_float() for name in self.roles.prediction)
            self.roles = replace(self.roles, regression=self.roles.regression or (floats and not stated))
            return

        files = self._find(paths)
        if keel := next((found for found in files if found.format == "keel"), None):
            offered = inputs.keel_needs(keel)
            if not self.roles.score and not self.roles.prediction:
                self.roles = replace(
                    self.roles, score=offered.pattern, prediction=[] if offered.pattern else ["prediction"]
                )
            self.roles = replace(
                self.roles, regression=self.roles.regression or (bool(offered.numbers) and not stated)
            )
        elif not stated:
            preview = files[0].open(self._needs()).opened.preview
            self.roles = replace(self.roles, regression=_has_fractions(preview, self.roles.outcomes))
        self._bind_classes_to_pattern(files[0])
        self.parts = [found.open(self._needs()) for found in files]
        inputs.check_alike(self.parts)
        self.schema = inputs.common_schema(self.parts)
        declared = next((list(part.opened.classes) for part in self.parts if part.opened.classes), None)
        self.roles = replace(
            self.roles, classes=self.roles.classes or (None if self.roles.regression else declared)
        )

    def _find(self, paths: Sequence[str]) -> list[inputs.Found]:
        spec = self.spec
        entries = [(entry, entry.path, spec._origin.folder) for entry in spec.inputs]
        if paths:
            if len(spec.inputs) not in (1, len(paths)):
                raise SpecError(f"the spec has {len(spec.inputs)} inputs, so give --input once for each")
            own = spec.inputs * len(paths) if len(spec.inputs) == 1 else spec.inputs
            entries = [
                (entry, path, type(spec._origin.folder)()) for entry, path in zip(own, paths, strict=True)
            ]
        return [
            found
            for entry, path, folder in entries
            for found in inputs.find(
                path, folder, entry.format, Layout(entry.separator, entry.decimal, entry.skip_rows, entry.sheet),
                entry.encoding, dict(entry.set),
            )
        ]  # fmt: skip

    def _bind_classes_to_pattern(self, first: inputs.Found) -> None:
        """A bare `{class}` fits any column, so it takes those that are listed, or else named by a true label."""
        if self.roles.score == CLASS:
            labels = self.roles.classes
            if labels is None:
                part = first.open(Needs(texts=(self.roles.truth,)))
                found = set(
                    inputs.read([part])[0][self.roles.truth].cast(pl.String).str.strip_chars().drop_nulls()
                )
                labels = [name for name in first.open(Needs()).opened.preview.columns if name in found]
            self.roles = replace(self.roles, score={label: label for label in labels})

    def _needs(self) -> Needs:
        roles = self.roles
        numbers = [
            *roles.score_columns,
            *filter(None, [self.spec.weight]),
            *(roles.outcomes if roles.regression else []),
        ]
        texts = [name for name in [*roles.outcomes, *_key_columns(self.spec)] if name not in numbers]
        return Needs(tuple(numbers), tuple(texts), roles.score if isinstance(roles.score, str) else None)

    def outline(self) -> Source:
        """No rows, but the columns that `read` would give: enough to check every call."""
        dates = {group.column: pl.Datetime() for group in groups_of(self.spec) if group.every}
        return Source(pl.LazyFrame(schema=dict(self.schema) | dates), eager=False)

    def read(self, place: "Workplace | None" = None) -> Source:
        spec, roles = self.spec, self.roles
        source = self._raw(place)
        keys = [name for name in _key_columns(spec) if name not in roles.outcomes]
        source = settle_groups(source, [name for name in keys if name in spec.where])
        source = keep_where(source, spec.where)
        source = settle_groups(source, [name for name in keys if name not in spec.where])
        source = settle_dates(source, groups_of(spec))
        if roles.regression:
            return source
        named = roles.score if isinstance(roles.score, dict) else {}
        if isinstance(roles.score, str):
            named = match_pattern(roles.score, source.schema, [*keys, *roles.outcomes])
        positive = [spec.positive] if spec.positive else []
        return settle_labels(source, roles.outcomes, roles.classes or list(named), positive)

    def _raw(self, place: "Workplace | None") -> Source:
        if place is None:
            if self._given is not None:
                return Source.of(self._given.frame.collect())
            frames = inputs.read(self.parts)
            source, self.heights = Source.of(pl.concat(frames)), [frame.height for frame in frames]
        else:
            from rocframe._scale.partitioned import File, Partitioned

            files = [
                File(partial(_conformed, part, self.schema), part.stored.explained, part.opened.unit == "row")
                for part in self.parts
            ]
            if self._given is not None:
                raise SpecError(
                    "`memory` and `client` read the spec's files, so they cannot be combined with `data`"
                )
            source, self.heights = Partitioned.of_files(place, files, self.schema)
        if not sum(self.heights):
            raise DataError(f"{listing(part.stored.name for part in self.parts)}: there are no rows")
        return source


def _conformed(part: Part, schema: pl.Schema) -> tuple[pl.LazyFrame, bool]:
    frame, lazy = part.scan()
    return inputs.conformed(frame, schema), lazy
