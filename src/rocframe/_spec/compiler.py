"""A spec's analyses, from the keys at its top and those of a section or output."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.balance import Balance
from rocframe._analyses.compare import Compare
from rocframe._analyses.curves import Curves
from rocframe._analyses.drift import Drift
from rocframe._analyses.flow import Flow
from rocframe._analyses.metrics import Metrics
from rocframe._analyses.rank import Rank
from rocframe._analyses.slices import Slices
from rocframe._analyses.thresholds import Thresholds
from rocframe._metrics.catalog import usual_metrics
from rocframe._normalise.patterns import model_name
from rocframe._normalise.task_rule import has_several_columns
from rocframe._outputs.catalog import shows
from rocframe._problem.columns import HORIZON, match_pattern
from rocframe._problem.keywords import Keywords, Shared
from rocframe._problem.options import hint, listing, several
from rocframe._spec import models
from rocframe._spec.models import Evaluation, Group, Spec
from rocframe._spec.roles import Roles
from rocframe._spec.rows import choosing_column, group_key
from rocframe._stats.combining.rules import COMBINATIONS, combinings_in
from rocframe.errors import SpecError

A = TypeVar("A", bound=Analysis)

_PROBLEM_KEYS = (
    "weight",
    "frequency",
    "time",
    "censored",
    "cluster",
    "direction",
    "transform",
    "missing",
    "proxy",
    "abstain",
    "abstentions",
    "value",
    "better",
)
"""Top-level keys that go to every analysis, and that no output may set."""


class Compiler:
    """Builds a spec's analyses. A top-level key is offered to every analysis, and must be taken by at least one."""

    def __init__(self, spec: Spec, roles: Roles, schema: pl.Schema) -> None:
        self.spec, self.roles, self.schema = spec, roles, schema
        sections = (
            spec.compare,
            spec.rank,
            *(output for output in spec.outputs if not _compares_subgroups(output, roles)),
        )
        between_columns = [section.between for section in sections if section]
        model_columns = [name for name in between_columns if name not in (None, "predictor")]
        self.between = next(iter(model_columns), None)
        # Models in long form are pooled only if the spec asks for that, so their column joins the groups.
        self.by = _with_columns(self._with_tasks(spec.by), [*((spec.rank and spec.rank.over) or []), *model_columns])

        self._written = {
            key: value for key, value in spec.given().items() if key in (*Evaluation.model_fields, *_PROBLEM_KEYS)
        }
        hard_labels = bool(roles.prediction) or spec.threshold is not None
        usual = usual_metrics(
            is_regression=bool(roles.regression and not roles.score),
            has_scores=bool(roles.score),
            hard_labels=hard_labels,
        )
        usual = [spec.value] if spec.value else usual
        if not roles.truth:
            usual = [*(["mean_score"] if roles.score else []), *(["selection_rate"] if hard_labels else [])]
        self.required = list(dict.fromkeys(rule.metric for rule in spec.require if not spec.is_about_drift(rule)))
        """The metrics that rules name."""
        self.metric_names = spec.metrics or list(dict.fromkeys([*usual, *self.required]))
        self._top_level = self._written | {
            "by": self.by,
            "metrics": self.metric_names,
            "rules": spec.thresholds,
            "truth": roles.truth or None,
            "score": roles.score,
            "prediction": roles.prediction,
            "classes": roles.classes or spec.classes,
            "task": spec.task or ("regression" if roles.regression else None),
            "choose_on": choosing_column(spec.choose_on),
            "choose_by": None if spec.choose_by is None else [*spec.choose_by, *model_columns],
        }
        self._top_level |= self._mappings_for_scores(spec.score)
        self._where: Mapping[str, Sequence[str | None]] = {}
        self.shared = self._shared()
        self._used = {"thresholds", "by", "metrics"}
        self._reasons: dict[str, str] = {}

    def for_output(self, output: models.Output) -> "Compiler":
        """Give the compiler of an output, which may have its own `score` and `where`."""
        narrowed = copy(self)
        narrowed._where = output.where
        if output.score:
            narrowed._top_level = self._top_level | {"score": output.score} | self._mappings_for_scores(output.score)
            if not self._drops_each:
                # A row that the spec's tables drop for a missing score stays out of this output too.
                narrowed.shared = replace(
                    self.shared, required=(*self.shared.required, *self._required_score_columns())
                )
        return narrowed

    def _mappings_for_scores(self, score: Collection[str] | None) -> dict[str, Any]:
        """Return the keys that are given by score, without the entries of scores that only other results use."""
        all_scores = [*(self.spec.score or ()), *self.roles.scores_of_outputs]
        other_models = _model_names(all_scores) - _model_names(score or ())
        mappings = {key: self._written.get(key) for key in ("threshold", "direction", "transform")}
        return {
            key: {name: value for name, value in mapping.items() if name not in other_models} or None
            for key, mapping in mappings.items()
            if isinstance(mapping, dict) and other_models
        }

    def _required_score_columns(self) -> list[str]:
        """Return the spec's score columns in which every row must have a value.

        With tasks, columns by class are exempt, because a class's column is empty in the rows of other tasks.
        """
        roles, named = self.roles, self.shared.named
        if roles.tasks and (roles.patterns or isinstance(roles.score, dict)):
            return []
        matched_columns = [
            name for pattern in roles.patterns for name in match_pattern(pattern, self.schema, named).values()
        ]
        return replace(roles, horizons=self.spec.horizon or []).score_columns or matched_columns

    @property
    def _drops_each(self) -> bool:
        missing = self.spec.missing
        return "drop_each" in (missing.values() if isinstance(missing, dict) else [missing])

    @property
    def case_columns(self) -> tuple[str, ...]:
        """The columns that together name a case, if `pair_on` pairs models in long form."""
        spec = self.spec
        if not (self.between and spec.compare and spec.compare.pair_on):
            return ()
        groups = [group.column for group in self.by if group.column != self.between]
        return (*groups, *several(spec.folds), *several(spec.combine), *spec.compare.pair_on)

    def _shared(self) -> Shared:
        spec, roles = self.spec, self.roles
        has_plain_labels = not (roles.regression or has_several_columns(roles.truth, self.schema))
        abstain = spec.abstain or []
        as_text = has_plain_labels and any(self.schema[name] == pl.String for name in roles.outcomes)
        predictions = [name for name in roles.prediction if has_plain_labels and roles.score and None not in abstain]
        required = [*roles.design, *predictions, *filter(None, [choosing_column(spec.choose_on)])]
        positives = spec.positive.values() if isinstance(spec.positive, dict) else spec.positive
        return Shared(
            named=frozenset([*roles.outcomes, *roles.keys, *roles.weight]),
            text_labels=tuple(roles.outcomes if as_text else ()),
            positives=(*several(positives), *several(spec.censored)),
            abstain=tuple(label for label in abstain if label is not None),
            required=tuple(required),
            case=() if self._drops_each else self.case_columns,
            repeats=tuple(several(spec.folds)[:-1]),
            between=self.between,
            has_proxy=bool(spec.proxy),
            failed=(spec.rank and spec.rank.failed) or "raise",
        )

    def unused(self) -> dict[str, str]:
        """Return an error message for each top-level key that no analysis has taken so far."""
        written = _as_keywords(self._written | {"prediction": self.spec.prediction})
        messages = {}
        for key, value in written.items():
            if value is None or key in self._used:
                continue
            messages[key] = f"`{key}` applies to nothing that this spec computes"
            if key in self._reasons:
                messages[key] += f": {self._reasons[key]}"
        sections: list[Evaluation] = [self.spec, *self.spec.outputs]
        # A fixed cut-off may be one that a rule once chose on the `choose_on` rows, which must then stay out of the
        # results.
        has_cut_offs = any(section.thresholds or section.threshold is not None for section in sections)
        if self.spec.choose_on and not (
            has_cut_offs or any(output.show == "thresholds" for output in self.spec.outputs)
        ):
            messages["choose_on"] = "`choose_on` applies only with `threshold` or `thresholds`"
        if self.spec.choose_by is not None and not self.spec.choose_on:
            messages["choose_by"] = "`choose_by` applies only with `choose_on`"
        columns = [group.column for group in self.by]
        for name in (name for name in self.spec.choose_by or () if name not in columns):
            messages["choose_by"] = f"`choose_by` names {name!r}, which is not in `by`; {hint(name, columns)}"
        return messages

    def build(self, kind: type[A], overrides: dict[str, Any], schema: pl.Schema | None = None) -> A:
        """Build an analysis from the top-level keys and their `overrides`, and record which top-level keys it took."""
        # Rows that repeat a case are no sample, so nothing that pools them has an interval.
        keywords = self._keywords(overrides | ({"ci": None} if self._pooled_repeats(overrides) else {}))
        analysis = kind.build(self.schema if schema is None else schema, keywords)
        shared_row_columns = [step.column for step in combinings_in(keywords) if step.rule.shares_rows]
        if shared_row_columns and "combine" not in analysis.keywords:
            column = shared_row_columns[0]
            fault = f"{analysis.call} cannot be combined over {column}, and pooled, each case would count again"
            raise SpecError(f"{fault}; add {column} to its `by`", "combine")
        self._used.update(analysis.keywords.keys() - overrides.keys())
        self._reasons.update(keywords.reasons | self._reasons)
        return replace(analysis, where=self._where)

    def _pooled_repeats(self, overrides: dict[str, Any]) -> list[str]:
        """List the spec's columns of imputations or readers that an output's own `combine` would pool."""
        if "combine" not in overrides:
            return []
        by = [group.column for group in overrides.get("by", self.by)]
        apart = {*by, overrides.get("between"), *(overrides["combine"] or ()), *self.fixed_columns(self._where)}
        rules = self.spec.combine or {}
        return [column for column, rule in rules.items() if COMBINATIONS[rule].shares_rows and column not in apart]

    def fixed_columns(self, where: Mapping[str, Sequence[str | None]]) -> set[str]:
        """Name the columns of which the spec's `where`, or this one, keeps a single value."""
        return {column for column, values in {**self.spec.where, **where}.items() if len(values) == 1}

    @property
    def _first_metric(self) -> str:
        """The metric that a test or a search for slices uses, unless it names one."""
        return "auc" if self.roles.score else self.metric_names[0]

    @property
    def undated(self) -> list[Group]:
        """The groups that are not periods."""
        return [group for group in self.by if not group.is_period]

    def _with_tasks(self, by: list[Group]) -> list[Group]:
        named = {group.column for group in by}
        return [*(Group(column=name) for name in self.spec.tasks if name not in named), *by]

    def _keywords(self, overrides: dict[str, Any]) -> Keywords:
        """Combine the top-level keys and their `overrides` into the keywords of one analysis.

        An output's `by` may pool the data sets that are ranked over. It cannot pool models, or the data sets that
        `tasks` names.
        """
        if "by" in overrides:
            models = [] if overrides.get("between") == self.between else [self.between]
            overrides = overrides | {"by": _with_columns(self._with_tasks(overrides["by"]), models)}
        by = {group.column for group in overrides.get("by", self.by)}
        tasks = [name for name in self.roles.tasks if name in by]
        # An output that keeps some parts apart does not combine them.
        apart = {*by, overrides.get("between")} - {group.column for group in self.by}
        apart |= {column for column, values in self._where.items() if len(values) == 1}
        combine = {column: rule for column, rule in (self.spec.combine or {}).items() if column not in apart}
        return Keywords(
            _as_keywords(overrides), _as_keywords(self._top_level | {"tasks": tasks, "combine": combine}), self.shared
        )

    def main(self, **overrides: Any) -> Metrics:
        """Build the spec's main table of metrics. If the spec asks for an interval, this table must take it."""
        self._used.add("ci")
        return self.build(Metrics, {"ci": self.spec.ci} | overrides)

    def balance(self, **overrides: Any) -> Balance:
        return replace(Balance.build(self.schema, self._keywords(overrides)), where=self._where)

    def flow(self, **overrides: Any) -> Flow:
        """Build the flow of rows. It counts the inputs' rows as they stand, even where several belong to one case."""
        if "by" in overrides:
            raise SpecError("the flow of rows pools all groups; for one group, give the output a `where`", "by")
        return replace(Flow.build(self.schema, self._keywords(overrides | {"by": []})), where=self._where)

    def build_show(self, name: str, overrides: dict[str, Any]) -> Analysis:
        """Build the analysis behind a value of `show`."""
        show = shows()[name]
        if show.regression not in (None, self.roles.regression):
            task = "regression, with `prediction`" if show.regression else "classes, and this is regression"
            raise SpecError(f"{name} is for {task}", "show")
        if self.spec.value and show.analysis not in (Metrics, Compare, Rank):
            raise SpecError(f"{name} needs the rows that were scored, and `value` has only their metric", "show")
        assert show.analysis, "an output without one is not compiled"
        for column in self._pooled_repeats(overrides) if show.analysis is not Curves or overrides.get("ci") else ():
            fault = f"this `combine` pools every {column}, so each case would count again"
            raise SpecError(f"{fault}; add {column} to this `combine`, `by` or `where`", "combine")
        if show.analysis is Drift:
            return self.drift(overrides)
        if show.analysis is Flow:
            return self.flow(**overrides)
        if show.analysis is Rank:
            return self._rank(overrides)
        if show.analysis is Compare:
            inherited = self.spec.compare.given() if self.spec.compare else {}
            if overrides.get("between", inherited.get("between")) != inherited.get("between"):
                # These are about the spec's models, and the output compares something else.
                inherited = {key: value for key, value in inherited.items() if key not in ("reference", "pair_on")}
            overrides = inherited | overrides
            if overrides.get("metric") is None and overrides.get("method") != "mcnemar":
                overrides["metric"] = self._first_metric
            overrides["by"] = [
                group for group in overrides.get("by", self.by) if group.column != overrides.get("between")
            ]
        if show.analysis is Slices:
            defaults = {"by": self.undated, "metric": self._first_metric}
            overrides = (
                defaults | {key: value for key, value in self.spec.slices or () if value is not None} | overrides
            )
        if show.analysis is Thresholds and (rules := overrides.pop("thresholds", None)):
            overrides = {"rules": rules} | overrides
        return self.build(show.analysis, overrides | dict(show.keywords))

    def drift(self, overrides: dict[str, Any]) -> Drift:
        """Build the analysis of drift. Each task, and each model in long form, has its own reference rows."""
        if (section := self.spec.drift) is None:
            raise SpecError("drift needs the spec's `drift`, which says what to compare with", "show")
        roles, by = self.roles, [group.column for group in self._with_tasks(overrides.get("by", self.by))]
        matched_columns = [
            name
            for pattern in roles.patterns
            for name in match_pattern(pattern, self.schema, self.shared.named).values()
        ]
        defaults = {
            "columns": section.columns or roles.score_columns or matched_columns or roles.prediction,
            "against": choosing_column(section.against),
            "bins": section.bins,
            "metrics": section.metrics,
        }
        tasks = [*(name for name in roles.tasks if name in by), *filter(None, [self.between])]
        # Imputations and readers hold the same cases, so each is a problem of its own.
        repeats = [name for name, rule in (self.spec.combine or {}).items() if COMBINATIONS[rule].shares_rows]
        overrides = overrides | {
            "by": _with_columns(overrides.get("by", self.by), [*repeats]),
            "tasks": [*tasks, *repeats],
        }
        return self.build(Drift, defaults | overrides)

    def _rank(self, overrides: dict[str, Any]) -> Rank:
        overrides = (self.spec.rank or models.Rank()).given() | overrides
        between, over = overrides.pop("between", None) or self.between or "predictor", overrides.pop("over", None)
        metric, level = overrides.pop("metric", None) or self.metric_names[0], overrides.pop("level", None)
        by = _with_columns(self._with_tasks(overrides.pop("by", self.by)), [*(over or []), between])
        tests = {key: overrides.pop(key) for key in ("reference", "post_hoc", "failed") if key in overrides}
        fixed = {"by": by, "metrics": metric, "ci": None, "baselines": None, "average": None}
        if len(several(metric)) > 1:
            raise SpecError("ranks take one `metric`", "metric")
        for key in overrides.keys() & fixed.keys():
            raise SpecError(f"`{key}` does not apply to rank", key)
        values = self.build(Metrics, overrides | fixed)
        if len(values.request.labelling.cut_offs) > len(values.problem.scores):
            raise SpecError("ranks take one `threshold` for each score", "threshold")
        if self._drops_each:
            raise SpecError("under 'drop_each' the models' values are of different rows; use `missing: drop`", "rank")
        if between == "predictor" and len(values.problem.predictors) < 2:
            raise SpecError("ranks need several competing columns, or `between`", "rank")
        data_set_columns = [group.column for group in by if group.column != between]
        if not data_set_columns or set(data_set_columns) != set(over or data_set_columns):
            advice = f"`over` lacks {listing(set(data_set_columns) - set(over))}" if over else "give `over`"
            raise SpecError(f"ranks need one value per model and data set; {advice}", "rank")
        rank_keys = (
            {"value": "value", "between": between, "over": data_set_columns}
            | tests
            | ({"level": level} if level else {})
        )
        # The table of values has combined all parts already.
        rank_keys |= {"folds": None, "combine": None}
        if self.spec.value and isinstance(better := values.request.metrics[0].entry.better, str):
            rank_keys["better"] = better
        rank = self.build(Rank, rank_keys, values.schema())
        return replace(rank, values=values, keywords={**rank.keywords, "values": values.keywords})


def _model_names(scores: Iterable[str]) -> set[str]:
    """Return the names by which a mapping may refer to these columns or patterns."""
    return {name for score in scores for name in (score, model_name(score), model_name(score, HORIZON))}


def _compares_subgroups(output: models.Output, roles: Roles) -> bool:
    """Tell whether an output compares groups of rows on competing columns.

    The columns are then the models, so the output's `between` does not name a column of models.
    """
    scores = len(roles.score) if isinstance(roles.score, list) else bool(roles.score)
    return output.show == "compare" and not output.pair_on and 1 not in (scores, len(roles.prediction))


def _as_keywords(keys: dict[str, Any]) -> dict[str, Any]:
    """Turn a spec's keys into keywords.

    An empty list or mapping turns a key off, except for the keys where choosing nothing has a meaning.
    """
    keywords = {
        key: None if value in ([], {}) and key not in ("average", "metrics", "choose_by") else value
        for key, value in keys.items()
    }
    return keywords | ({"by": [group_key(group) for group in keys["by"]]} if "by" in keys else {})


def _with_columns(groups: list[Group], names: list[str | None]) -> list[Group]:
    present = {group.column for group in groups} | {None, "predictor"}
    return [*groups, *(Group(column=str(name)) for name in dict.fromkeys(names) if name not in present)]
