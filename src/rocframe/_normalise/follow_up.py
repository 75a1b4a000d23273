"""The keywords and the labels of a censored outcome, and what is suspect in its rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any

import polars as pl

from rocframe._engine.contrasts import as_float
from rocframe._engine.sample import Sample
from rocframe._normalise.patterns import model_name
from rocframe._problem.censoring import Censored
from rocframe._problem.columns import HORIZON, Column, Finder, at_horizon
from rocframe._problem.findings import Finding
from rocframe._problem.keywords import Keywords
from rocframe._problem.labels import label_text, naturally_sorted, opposite
from rocframe._problem.options import counted, distinct, listing, several
from rocframe._problem.problem import Problem
from rocframe.errors import DataError, SpecError

MAX_HORIZONS = 100
_EVENT_BESIDE = {"0": "1", "-1": "1", "1": "0", "false": "true", "true": "false"}


@dataclass(frozen=True)
class FollowUp:
    horizons: tuple[float, ...]
    """The horizons in rising order. A problem is described for the first of them."""
    censored: Any

    @staticmethod
    def take(keywords: Keywords) -> "FollowUp | None":
        if not keywords.has("time"):
            for key in filter(keywords.has, ("horizon", "censored")):
                raise SpecError(f"`{key}` applies to a censored outcome; name its column of follow-up in `time`", key)
            return None
        horizons = several(keywords.take("horizon"))
        if not 1 <= len(horizons) <= MAX_HORIZONS:
            wanted = f"the time by which the event is predicted, or a list of up to {MAX_HORIZONS}"
            raise SpecError(f"`time` needs `horizon`: {wanted}", "horizon" if horizons else "time")
        for given in horizons:
            if isinstance(given, bool) or not isinstance(given, Real) or not 0 < float(given) < inf:
                raise SpecError(f"`horizon` takes numbers above 0, in the units of `time`, not {given!r}", "horizon")
        distinct("horizon", [str(float(horizon)) for horizon in horizons])
        return FollowUp(tuple(sorted(map(float, horizons))), keywords.take("censored"))

    def each(self) -> list["FollowUp"]:
        return [replace(self, horizons=(horizon,)) for horizon in self.horizons]

    def score(self, given: Any, find: Finder) -> Column:
        """Find a score column at the first horizon. The columns of a pattern are one model, named after the pattern."""
        if not isinstance(given, str) or HORIZON not in given:
            return find.scores("score", given)
        column = find.scores("score", at_horizon(given, self.horizons[0]))
        return replace(column, name=model_name(given, HORIZON) or "score", formula=column.name)


def with_censoring(problem: Problem, follow_up: FollowUp, positive: str | None, classes: tuple[str, ...]) -> Problem:
    """Make the censored problem at the first horizon, with the horizon as one more group column."""
    assert problem.time, "there is no follow-up without it"
    censored = label_text(0 if follow_up.censored is None else follow_up.censored, problem.truth.dtype)
    if (positive := positive or _EVENT_BESIDE.get(censored)) is None:
        raise SpecError(f"name the label of the event in `positive`, since `censored` is {censored!r}", "positive")
    if positive == censored:
        raise SpecError(f"{positive!r} cannot be both `positive` and `censored`; set `censored`", "censored")
    for key, label in (("positive", positive), ("censored", censored)):
        if classes and label not in classes:
            raise SpecError(f"`{key}` {label!r} is not among the `classes`, {listing(classes)}", key)
    horizon = follow_up.horizons[0]
    pair = (positive, opposite(positive))
    task = Censored(
        classes=pair, positive=positive, horizon=horizon, censored=censored, time_name=problem.time.name, listed=classes
    )
    column = Column("horizon", pl.Float64(), pl.lit(horizon, pl.Float64), repr(horizon), role="horizon")
    place = len(problem.by) - len(problem.combined) - bool(problem.between)
    by = (*problem.by[:place], column, *problem.by[place:])
    distinct("by", [group.name for group in by])
    return replace(problem, task=task, by=by)


def check_labels(task: Censored, truth: Column, counts: Mapping[str, int]) -> None:
    """Refuse competing events if the label of the event or of censoring is absent.

    A label that is taken for a competing event might then be the absent label, misspelt or coded another way.
    """
    others = naturally_sorted(counts.keys() - {task.positive, task.censored})
    if task.listed or not others:
        return
    holds = f"column {truth.name!r} holds {listing(naturally_sorted(counts))}"
    for key, label, meaning in (("censored", task.censored, "censoring"), ("positive", task.positive, "the event")):
        if label not in counts:
            advice = f"name the label for {meaning} in `{key}`, or if no row has it, list the `classes`"
            raise DataError(f"{holds}, but not the `{key}` label {label!r}; {advice}", key)


def findings_of_follow_up(sample: Sample) -> Iterator[Finding]:
    task, groups = sample.problem.task, sample.groups.collect().height
    assert isinstance(task, Censored)
    if short := sample.unweighable.height:
        where = f" in {short:,} of {counted(groups, 'group')}" if groups > 1 else ""
        found = f"Follow-up ends before the horizon {task.horizon:.12g}{where}, so there is no result there"
        yield Finding("follow_up", f"{found}; `horizon` is in the units of {task.time_name}.")
    if backward := list(_like_survival(sample)):
        advice = "a score must be the risk of the event, so take 1 less a chance of survival, or set `direction`"
        yield Finding("survival", f"More like a chance of survival than a risk: {listing(backward)}; {advice}.")


def _like_survival(sample: Sample) -> Iterator[str]:
    """Name the scores that look like a chance of survival and not like a risk.

    Such a score is clearly lower in rows with an event, or its mean is near the share of rows without an event.
    """
    problem, weight = sample.problem, pl.col("size") * pl.col("factor")
    risk = sample.strata.select(weight.filter("event").sum() / weight.sum()).item()
    sums = {"rows": pl.len()}
    for i in range(len(problem.scores)):
        score = as_float(pl.col(f"s{i}"), problem.is_logit(i))
        sums |= {
            f"sum{i}": score.sum(),
            f"squares{i}": (score**2).sum(),
            f"outside{i}": (~score.is_between(0, 1)).sum(),
        }
    parts = sample.input.then(sample.coding(in_order=False)).map(lambda rows: rows.group_by("y").agg(**sums))
    table = parts.cast(dict.fromkeys(sums, pl.Float64)).group_by("y").sum().sort("y").collect()
    if table.height < 2:
        return
    rows = table["rows"]
    for i, (column, lower) in enumerate(zip(problem.scores, problem.lower, strict=True)):
        other_mean, event_mean = means = table[f"sum{i}"] / rows
        standard_error = float(((table[f"squares{i}"] / rows - means**2).clip(0) / rows).sum()) ** 0.5
        is_backward = (event_mean - other_mean if lower else other_mean - event_mean) > 2.5 * standard_error > 0
        mean = float(table[f"sum{i}"].sum()) / float(rows.sum())
        is_probability = not (lower or table[f"outside{i}"].sum())
        if is_backward or (is_probability and abs(mean - risk) > max(0.3, 4 * abs(mean - (1 - risk)))):
            yield column.name
