"""What each column is to a spec: as the spec states it, and as its inputs imply."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rocframe._core.columns import CLASS, expand_pattern
from rocframe._core.labels import likeness
from rocframe._metrics.catalog import ask
from rocframe._readers import inputs, keel, stacking
from rocframe._readers.header import Needs
from rocframe._readers.spelling import tidied
from rocframe._spec.models import Group, Spec


def groups_of(spec: Spec) -> list[Group]:
    return [group for section in (spec, *spec.outputs) for group in section.by]


@dataclass(frozen=True)
class Roles:
    truth: str
    score: dict[str, str] | list[str] | str | None
    """Text is a pattern, until `with_columns` has matched it."""
    prediction: list[str]
    classes: list[str] | None
    weight: list[str]
    keys: list[str]
    """The columns that group, pair or filter rows."""
    regression: bool | None
    """None until the inputs tell, if the spec does not."""

    @staticmethod
    def stated_by(spec: Spec) -> "Roles":
        score: Any = spec.score
        if isinstance(score, list) and len(score) == 1 and CLASS in score[0]:
            score = score[0]
        sections = [section for section in (spec, spec.compare, spec.rank, *spec.outputs, *spec.require) if section]

        def named(*keys: str) -> list[str]:
            values = (getattr(section, key, None) or [] for section in sections for key in keys)
            return [name for value in values for name in ([value] if isinstance(value, str) else value)]

        regression = None
        if metrics := named("metrics", "metric"):
            regression = ask(metrics[0]).metric.kind == "regression"
        elif score or spec.positive or spec.classes or "residuals" in named("show"):
            regression = "residuals" in named("show")
        keys = [*(group.column for group in groups_of(spec)), *spec.where]
        keys += named("cluster", "folds", "between", "pair_on", "over")
        keys = [name for name in dict.fromkeys(keys) if name != "predictor"]
        return Roles(
            spec.truth or "truth",
            score,
            spec.prediction or [],
            spec.classes,
            named("weight"),
            keys,
            regression,
        )

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys([self.truth, *self.prediction]))

    @property
    def score_columns(self) -> list[str]:
        if isinstance(self.score, dict):
            return list(self.score.values())
        return self.score if isinstance(self.score, list) else []

    def needs(self) -> Needs:
        numbers = [*self.score_columns, *self.weight, *(self.outcomes if self.regression else [])]
        texts = [name for name in [*self.outcomes, *self.keys] if name not in numbers]
        return Needs(tuple(numbers), tuple(texts), self.score if isinstance(self.score, str) else None)

    def or_keel(self, hard: bool) -> "Roles":
        """KEEL's columns, if the spec names none."""
        if self.score or self.prediction:
            return self
        return replace(self, prediction=["prediction"]) if hard else replace(self, score=keel.PATTERN)

    def with_kind(self, first_rows: pl.DataFrame) -> "Roles":
        """Regression, if truth and predictions are numbers of more than two values, not all whole."""
        texts = pl.concat([tidied(first_rows[name]).drop_nulls() for name in self.outcomes])
        numbers = texts.filter(~texts.is_in(["NA", "?"])).str.replace(",", ".").cast(pl.Float64, strict=False)
        fractions = (numbers.drop_nans() % 1 != 0).any() and numbers.n_unique() > 2
        return replace(self, regression=not numbers.has_nulls() and bool(fractions))

    def with_files(self, files: list[inputs.Found]) -> "Roles":
        roles, first = self, files[0]
        if found := next((found for found in files if found.format == "keel"), None):
            offered = inputs.keel_needs(found)
            roles = roles.or_keel(hard=offered.pattern is None)
            roles = replace(roles, regression=bool(offered.numbers)) if roles.regression is None else roles
        elif roles.regression is None:
            roles = roles.with_kind(first.open(roles.needs()).opened.preview)
        if roles.score != CLASS:
            return roles
        # In text, any column could hold numbers, so a bare pattern takes those that true labels name.
        labels = roles.classes
        if labels is None:
            truths = stacking.read([found.open(Needs(texts=(roles.truth,))) for found in files])
            seen = {label for rows in truths for label in tidied(rows[roles.truth].unique())}
            labels = [name for name in first.open(Needs()).opened.preview.columns if name in seen]
        return replace(roles, score={label: label for label in labels})

    def with_columns(self, schema: pl.Schema) -> "Roles":
        """Match the pattern once, so that it means the same columns in every call."""
        if not isinstance(pattern := self.score, str):
            return self
        found = expand_pattern(pattern, schema, {*self.outcomes, *self.keys, *self.weight})
        if self.classes:
            alike = {likeness(label): name for label, name in found.items()}
            found = {c: found.get(c) or alike.get(likeness(c), pattern.replace(CLASS, c)) for c in self.classes}
        return replace(self, score=found)
