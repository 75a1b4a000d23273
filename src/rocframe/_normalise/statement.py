"""The keywords that describe a problem, taken once from a Python call or a spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import polars as pl

from rocframe._normalise.follow_up import FollowUp
from rocframe._normalise.patterns import patterns_in
from rocframe._normalise.task_rule import kind_of_task
from rocframe._problem.columns import Column, Finder
from rocframe._problem.keywords import Keywords, Shared
from rocframe._problem.kinds import Strategy, TaskName
from rocframe._problem.labels import Label
from rocframe._problem.options import one_of, several
from rocframe._problem.problem import Abstentions, Directions, IfMissing, Transforms
from rocframe._problem.roles import ROLES
from rocframe.errors import SpecError

NO_TRUTH = "no truth"
"""The formula of the truth, where none is given."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Statement:
    """A problem as the user stated it: with patterns, arrays and mappings by task, and with no look at the rows."""

    task: TaskName
    guessed: bool
    """Whether no keyword told the task, so that the rows must confirm the guess."""
    truth: Any
    score: Any
    prediction: list[Any]
    others: Mapping[str, list[Any]]
    """The columns of every other role, by its key."""
    positive: Any
    classes: Any
    strategy: Strategy
    direction: Directions
    transform: Transforms | None
    drop: frozenset[str]
    drops_each: bool
    choose_by: list[str] | None
    shared: Shared
    follow_up: FollowUp | None
    abstain: tuple[Label | None, ...]
    excludes_abstentions: bool
    needs_a_model: bool
    has_given_values: bool
    """Whether the rows hold a metric's values, which were computed elsewhere."""
    visible: Sequence[str] | None = None
    """For one task among others: the columns that its patterns may match, in order."""
    labels: tuple[str, ...] = ()
    """Once it is expanded: the labels of a multilabel problem."""
    lengths: tuple[Column, ...] = ()
    pattern: str | None = None
    left_out: tuple[str, ...] = ()
    unseen_classes: bool = False
    """Whether only the rows can tell which of the score columns belongs to which class."""

    @staticmethod
    def take(
        schema: pl.Schema,
        keywords: Keywords,
        honours: Sequence[str] = (),
        *,
        regression: bool = False,
        guessed: bool = False,
        needs_truth: bool = True,
        needs_a_model: bool = True,
    ) -> "Statement":
        """Take the keywords that describe the problem, and check that they fit together.

        `honours` names the optional roles and keywords that the call can use. `regression` says whether the call or its
        metrics are for regression, and `guessed` says whether that is only a guess from the columns' types.
        """
        given = {
            role.key: keywords.take(role.key) for role in ROLES if role.key in honours or not role.optional_for_calls
        }
        truth, score, prediction = (given.pop(key) for key in ("truth", "score", "prediction"))
        if truth is None and (needs_truth or given.get("proxy") is not None or given["time"] is not None):
            raise SpecError("`truth` is needed for all but `selection_rate`, `mean_score` and `answer_rate`", "truth")
        if score is None:
            keywords.leave("transform", "`transform` applies to `score`, and none is given")
        task = kind_of_task(schema, keywords, regression)
        if given.get("combine") and task == "multilabel":
            raise SpecError("`combine` takes no multilabel `truth`; evaluate the parts with `by`", "combine")
        if given.get("proxy") is not None:
            _check_proxy(keywords, task)
        if task != "classification" or not several(prediction):
            keywords.leave("abstentions", "`abstentions` applies where `prediction` holds one label for each row")
            if task != "classification" or given.get("proxy") is None:
                keywords.leave("abstain", "`abstain` applies where `prediction` holds one label for each row")
        abstentions = keywords.take("abstentions") if "abstentions" in honours else "wrong"
        may_lack_truth = keywords.has("proxy") or keywords.shared.has_proxy or not needs_truth
        if given["time"] is not None and task != "classification":
            raise SpecError(f"`time` is for one event, and does not apply to {task}", "time")
        for key in ("score", "positive", "classes") if regression else ():
            if keywords.has(key):
                raise SpecError(f"`{key}` does not apply to regression, which takes `prediction`", key)
        for key in ("positive", "classes"):
            if isinstance(keywords.peek(key), Mapping) and not several(given["tasks"]):
                raise SpecError(f"`{key}` is a mapping only by task, and there are no `tasks`", key)
        return Statement(
            task=task,
            guessed=not keywords.has("task") if task == "multilabel" else guessed,
            truth=_no_truth(schema, keywords) if truth is None else truth,
            score=score,
            prediction=several(prediction),
            others={
                key: several(columns) if key in _LISTED else [columns]
                for key, columns in given.items()
                if columns is not None
            },
            positive=keywords.take("positive"),
            classes=keywords.take("classes"),
            strategy=one_of("multiclass", keywords.take("multiclass"), get_args(Strategy)),
            direction=keywords.take("direction"),
            transform=keywords.take("transform"),
            drop=_dropping(keywords) | ({"truth"} if may_lack_truth and task != "multilabel" else set()),
            drops_each=_drops_each(keywords),
            choose_by=_choose_by(schema, keywords),
            shared=keywords.shared,
            follow_up=FollowUp.take(keywords),
            abstain=tuple(several(keywords.take("abstain"))),
            excludes_abstentions=one_of("abstentions", abstentions, get_args(Abstentions)) == "exclude",
            needs_a_model=needs_a_model,
            has_given_values=keywords.take("value") is not None,
        )

    @property
    def has_truth(self) -> bool:
        return not (isinstance(self.truth, Column) and self.truth.formula == NO_TRUTH)

    @property
    def has_tasks(self) -> bool:
        """Whether the rows are split into separate problems.

        A regression has no classes, so its tasks are just groups.
        """
        return bool(self.others.get("tasks")) and self.task != "regression"

    def at_each_horizon(self) -> list["Statement"]:
        return [replace(self, follow_up=follow_up) for follow_up in self.follow_up.each()] if self.follow_up else [self]

    @property
    def taken(self) -> set[str]:
        """The columns that are no class's score, since they have another role."""
        named = [self.truth, *self.prediction, *(name for names in self.others.values() for name in names)]
        return {name for name in named if isinstance(name, str)} | self.shared.named


_LISTED = {role.key for role in ROLES if role.inner is None or "{}" in role.inner} - {"between"} | {"cluster"}
"""The roles that take a list of columns."""


def _no_truth(schema: pl.Schema, keywords: Keywords) -> Column:
    """Make a column of nulls to stand for the absent truth, in the type that the labels would have."""
    predictions, score = several(keywords.peek("prediction")), keywords.peek("score")
    named = [keywords.peek("positive"), *several(keywords.peek("classes"))]
    has_words = isinstance(score, Mapping) or patterns_in(score) or any(isinstance(label, str) for label in named)
    dtype: pl.DataType = pl.String() if has_words else pl.Int64()
    dtype = Finder(schema).labels("prediction", predictions[0]).dtype if predictions else dtype
    return Column("truth", dtype, pl.repeat(None, pl.len(), dtype=dtype), NO_TRUTH)


def _check_proxy(keywords: Keywords, task: TaskName) -> None:
    for key in filter(keywords.has, ("time", "frequency", "folds", "combine")):
        raise SpecError(f"`proxy` does not work with `{key}`", "proxy")
    if task == "multilabel":
        raise SpecError("`proxy` does not work with multilabel `truth`", "proxy")


def _dropping(keywords: Keywords) -> frozenset[str]:
    """Take `missing`, and return the roles in which a missing value drops its row."""
    missing, roles = keywords.take("missing"), [role.key for role in ROLES if role.required]
    by_role = missing if isinstance(missing, Mapping) else dict.fromkeys(roles, missing)
    for role, policy in by_role.items():
        one_of("missing", policy, get_args(IfMissing))
        if (
            one_of("missing", role, roles, "role")
            and by_role is missing
            and keywords.is_own("missing")
            and not keywords.has(role)
        ):
            raise SpecError(f"`missing` names the role `{role}`, which no column has", "missing")
    return frozenset(role for role, policy in by_role.items() if policy != "raise")


def _drops_each(keywords: Keywords) -> bool:
    """Tell whether `missing` lets each model keep all the rows that it has."""
    missing = keywords.peek("missing")
    roles = [role for role, policy in missing.items() if policy == "drop_each"] if isinstance(missing, Mapping) else []
    for role in sorted(set(roles) - {"score", "prediction"}):
        raise SpecError(
            f"'drop_each' is for `score` or `prediction`; a gap in `{role}` concerns every model", "missing"
        )
    if not (roles or missing == "drop_each"):
        return False
    if keywords.has("score") and several(keywords.peek("prediction")):
        raise SpecError("'drop_each' takes `score` or `prediction`, and not both; evaluate them apart", "missing")
    return True


def _choose_by(schema: pl.Schema, keywords: Keywords) -> list[str] | None:
    if not keywords.has("choose_on"):
        keywords.leave("choose_by", "`choose_by` applies only with `choose_on`")
    if not keywords.has("choose_by"):
        return None
    find = Finder(schema)
    kept = [c if isinstance(c, str) else find.any("choose_by", c).name for c in several(keywords.take("choose_by"))]
    # A spec's top-level `choose_by` also holds for outputs with fewer groups. So it is checked against `by` only if the
    # call or output itself gives it.
    for name in kept if keywords.is_own("choose_by") else ():
        one_of("choose_by", name, [find.any("by", c).name for c in several(keywords.peek("by"))], "column of `by`")
    return kept
