"""What each column is to a spec: as the spec states it, and as its inputs imply."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from rocframe._inputs import inputs, keel
from rocframe._inputs.formats import FORMATS
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.stacking import Stack, regrouped
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._normalise.task_rule import task_of_rows
from rocframe._outputs.catalog import shows
from rocframe._problem.columns import CLASS, at_horizon, match_pattern
from rocframe._problem.options import distinct, one_of, several
from rocframe._problem.roles import keys_of_roles
from rocframe._problem.spelling import tidied
from rocframe._spec.document import Fault
from rocframe._spec.models import Group, Spec
from rocframe._stats.drift.measures import MEASURES
from rocframe.errors import SpecError

_BATCH_ROWS = 500_000


def groups_of(spec: Spec) -> list[Group]:
    slice_groups = spec.slices.by if spec.slices else None
    return [*spec.by, *(slice_groups or []), *(group for output in spec.outputs for group in output.by)]


@dataclass(frozen=True)
class Roles:
    truth: str
    """The column or pattern of true values. It is empty if the spec has none."""
    score: dict[str, Any] | list[str] | None
    """Columns or patterns; or a column by class, and those by model."""
    prediction: list[str]
    classes: list[str] | None
    weight: list[str]
    keys: list[str]
    """The columns that group, pair or filter rows."""
    design: list[str]
    """The `keys` that only some analyses read, and in which an empty cell counts as a missing value."""
    regression: bool | None
    """Whether the task is regression. If the spec does not say, it is None until the inputs tell."""
    ratings: Mapping[str, list[str]] = field(default_factory=dict)
    """For each score that is a rating, its labels from the lowest up."""
    tasks: list[str] = field(default_factory=list)
    horizons: list[float] = field(default_factory=list)
    has_keel_input: bool = False
    """Whether some input names its own roles."""
    proxy: list[str] = field(default_factory=list)
    watched: list[str] = field(default_factory=list)
    """The columns of `drift`."""
    scores_of_outputs: list[str] = field(default_factory=list)
    """The columns or patterns that outputs name as their own `score`."""

    @staticmethod
    def stated_by(spec: Spec) -> "Roles":
        score, has_keel_input = (
            spec.score,
            any(item.format and FORMATS[item.format].names_roles for item in spec.inputs),
        )
        truth = spec.value or spec.truth or ("truth" if has_keel_input else "")
        sections = [
            section for section in (spec, spec.compare, spec.rank, spec.slices, *spec.outputs, *spec.require) if section
        ]

        def named(*keys: str) -> list[str]:
            return [name for section in sections for key in keys for name in several(section.given().get(key))]

        metrics = [name for name in named("metrics", "metric") if name in METRICS or name not in MEASURES]
        regression = choose_metric(metrics[0]).entry.input == "regression" if metrics else None
        if spec.value:
            regression = True
        elif spec.task or CLASS in (spec.truth or ""):
            regression = spec.task == "regression"
        elif not metrics and any(shows()[name].regression for name in named("show")):
            regression = True
        elif not metrics and (
            score or spec.time or spec.positive is not None or spec.classes or spec.abstain or not truth
        ):
            regression = False
        keys = [*(group.column for group in groups_of(spec)), *spec.where, *spec.choose_on]
        keys += spec.drift.against if spec.drift else []
        keys += [name for output in spec.outputs for name in output.where]
        output_scores = [name for output in spec.outputs for name in output.score or ()]
        plain_scores = [
            name for name in [*(score if isinstance(score, list) else []), *output_scores] if CLASS not in name
        ]
        keys += named(*(key for key in keys_of_roles("keys") if key != "by"), "gap", "ratio")
        keys = [name for name in dict.fromkeys(keys) if name != "predictor"]
        return Roles(
            truth,
            score,
            [spec.value] if spec.value else spec.prediction or [],
            None if isinstance(spec.classes, dict) else spec.classes,
            named(*keys_of_roles("amounts")),
            keys,
            [name for name in dict.fromkeys(named("cluster", "folds", "combine", "pair_on")) if name],
            regression,
            ratings=_ratings(spec, plain_scores),
            tasks=list(dict.fromkeys([*spec.tasks, *_ranked_over(spec)])),
            horizons=[horizon for section in sections for horizon in section.given().get("horizon") or ()],
            has_keel_input=has_keel_input,
            proxy=several(spec.proxy),
            scores_of_outputs=output_scores,
            watched=(spec.drift and spec.drift.columns) or [],
        )

    @property
    def outcomes(self) -> list[str]:
        return [
            name for name in dict.fromkeys([self.truth, *self.prediction, *self.proxy]) if name and CLASS not in name
        ]

    @property
    def outcome_patterns(self) -> list[str]:
        """The patterns among truth and the predictions, which a multilabel problem has."""
        return [name for name in dict.fromkeys([self.truth, *self.prediction]) if CLASS in name]

    @property
    def score_columns(self) -> list[str]:
        if isinstance(self.score, dict):
            return [
                name
                for entry in self.score.values()
                for name in (entry.values() if isinstance(entry, dict) else [entry])
            ]
        names = [] if self.patterns else self.score or []
        return list(dict.fromkeys(at_horizon(name, horizon) for name in names for horizon in self.horizons)) or names

    @property
    def patterns(self) -> list[str]:
        return [name for name in self.score if CLASS in name] if isinstance(self.score, list) else []

    def needs(self) -> NeededColumns:
        output_roles = [replace(self, score=[name]) for name in self.scores_of_outputs]
        columns = [name for roles in (self, *output_roles) for name in roles.score_columns]
        patterns = tuple(dict.fromkeys(name for roles in (self, *output_roles) for name in roles.patterns))
        scores = [name for name in dict.fromkeys(columns) if name not in self.ratings]
        numbers = [*scores, *self.weight, *(self.outcomes if self.regression else [])]
        watched = [name for name in self.watched if not any(match_pattern(pattern, [name], ()) for pattern in patterns)]
        texts = [
            name for name in dict.fromkeys([*self.outcomes, *self.keys, *self.ratings, *watched]) if name not in numbers
        ]
        task_columns = tuple(self.score_columns if self.tasks and isinstance(self.score, dict) else ())
        patterns, labels = (*patterns, *self.outcome_patterns), tuple(self.classes or ())
        return NeededColumns(tuple(numbers), tuple(texts), patterns, labels, task_columns, tuple(self.outcome_patterns))

    def or_keel(self, hard: bool) -> "Roles":
        """Return the roles with KEEL's column of hard labels, or its scores, if the spec names no predictor."""
        if self.score or self.prediction or not self.has_keel_input:
            return self
        return replace(self, prediction=["prediction"]) if hard else replace(self, score=[keel.PATTERN])

    def with_task_of(self, parts: Iterable[pl.DataFrame]) -> "Roles":
        """Decide from the rows whether the task is regression. Each part holds the `outcomes` columns, in order."""
        return replace(self, regression=task_of_rows(parts) == "regression")

    def with_files(self, files: list[inputs.Found]) -> "Roles":
        roles = self
        if found := next((found for found in files if found.format.names_roles), None):
            offered = inputs.keel_needs(found)
            roles = roles.or_keel(hard=not offered.patterns)
            roles = replace(roles, regression=bool(offered.numbers)) if roles.regression is None else roles
        elif roles.regression is None:
            roles = roles.with_task_of(_read_raw_columns(files, roles.outcomes))
        if roles.score != [CLASS] or roles.outcome_patterns or not (roles.truth or roles.classes):
            return roles
        # In a text file any column could hold numbers, so a bare pattern takes the columns that are named like a true
        # label.
        labels = roles.classes
        if labels is None:
            seen = {
                label for rows in _read_raw_columns(files, [roles.truth]) for label in tidied(rows.to_series().unique())
            }
            names = (
                name for found in (files if roles.tasks else files[:1]) for name in found.open(NeededColumns()).columns
            )
            labels = [name for name in dict.fromkeys(names) if name in seen]
        return replace(roles, score={label: label for label in labels})


def _ranked_over(spec: Spec) -> list[str]:
    """Return the columns that name the data sets of any ranks: those of `over`, or else the rest of `by`."""
    ranks: list[Any] = [
        *([spec.rank] if spec.rank else []),
        *(output for output in spec.outputs if output.show == "rank"),
    ]
    model_columns = {section.between for section in (spec.compare, spec.rank, *spec.outputs) if section}
    rest = [group.column for group in spec.by if group.column not in model_columns and not group.is_period]
    periods = {group.column for group in groups_of(spec) if group.is_period}
    named = [name for rank in ranks for name in rank.over or (spec.rank and spec.rank.over) or rest]
    return [name for name in named if name not in periods]


def _ratings(spec: Spec, scores: list[str]) -> dict[str, list[str]]:
    if spec.ratings is None:
        return {}
    top_level_scores = [name for name in scores if name in (spec.score or ())]
    ratings = spec.ratings if isinstance(spec.ratings, dict) else dict.fromkeys(top_level_scores, spec.ratings)
    try:
        if not ratings:
            raise SpecError("`ratings` applies where `score` names a column, or several that compete")
        for name, order in ratings.items():
            one_of("ratings", name, scores, "score")
            distinct("ratings", order)
    except SpecError as error:
        raise spec._origin.error([Fault(("ratings",), str(error))]) from None
    return ratings


def _read_raw_columns(files: list[inputs.Found], names: list[str]) -> Iterator[pl.DataFrame]:
    """Read some columns in batches, for facts about all rows that are needed before the spec can be planned."""
    parts = [found.open(NeededColumns(texts=tuple(names))) for found in files]
    # Whether the files declare the same classes is checked later, within each task.
    stack = Stack([replace(part, opened=replace(part.opened, classes=())) for part in parts])
    batches = regrouped((batch for part in stack.parts for batch in stack.batches(part)), _BATCH_ROWS)
    return (pl.DataFrame([batch[name] for name in names]) for batch in batches)
