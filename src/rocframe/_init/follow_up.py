"""A table of a prognostic model: a column of follow-up, one of how it ended, and risks."""

import re

from rocframe._init.design import design_lines
from rocframe._init.lines import Line, Proposal, choice, hint
from rocframe._init.table import SCORE, Table, named
from rocframe._problem.options import listing

_SPAN = r"time|days|weeks|months|years"
_ENDPOINT = r"surv(ival)?|follow_?up|fu?|event|os|[pdr]fs"
_TIME = rf"(({_ENDPOINT})[_. ]?)?({_SPAN})([_. ](to[_. ]\w+|(in[_. ])?({_SPAN})))?|follow_?up|tte|duration|(?-i:T)"
_END = r"event|f?stat(us)?|dead|death|died|relapse|recurrence|progression|delta|censor(ed)?|cens"
_STATUS = rf"(.*[_. ])?({_END})([_. ](type|observed))?"
_CENSORING_NAME = r".*cens.*"
_MOST_ENDS, _FEWEST_TIMES = 5, 4


def propose_censored(table: Table) -> Proposal | None:
    """Propose a spec for a censored outcome, or return None unless two columns look like follow-up and its end.

    Both the names and the values of the two columns must fit.
    """
    times = [name for name in named(table.numbers, _TIME) if _could_be_time(table, name)]
    # A short name such as OS or E says little, unless the column of follow-up matches it.
    short = [name for name in named(table.free, "os|[pdr]fs") if named(times, rf"{re.escape(name)}\W?_?({_SPAN})")]
    short += ["E"] if "E" in table.free and "T" in times else []
    ends = [name for name in [*named(table.free, _STATUS), *short] if table.has_few_labels(name)]
    ends = [name for name in ends if 2 <= len(table.labels(name)) <= _MOST_ENDS]
    if not (times and ends):
        return None
    numbers = [name for name in table.free if name in table.numbers and name not in (*times, *ends)]
    scores = named(numbers, SCORE) or [name for name in numbers if table.is_probability(name)]
    longest = table.numbers[times[0]].max()
    lines = [
        Line("truth", ends[0], listing(table.labels(ends[0])))
        if len(ends) == 1
        else choice("truth", f"one of: {listing(ends)}"),
        Line("time", times[0])
        if len(times) == 1
        else choice("time", f"the column of follow-up, one of: {listing(times)}"),
        choice(
            "horizon", f"the time by which the event is predicted; {times[0]} runs to {longest!s}".removesuffix(".0")
        ),
        *_label_lines(table, ends[0]),
        Line("score", scores, "risks of the event, and not chances of survival")
        if scores
        else choice("score", f"the columns of risks, one or more of: {listing(numbers or table.names)}"),
        *design_lines(table, ends[0], [*scores, *times]),
    ]
    return Proposal(lines, "roc", truth=ends[0])


def _could_be_time(table: Table, name: str) -> bool:
    values = table.numbers[name].drop_nulls()
    return bool((values >= 0).all()) and values.n_unique() >= _FEWEST_TIMES


def _label_lines(table: Table, truth: str) -> list[Line]:
    """Propose the lines that say which label is the event and which is censoring.

    Only 0 and 1, or false and true, speak for themselves. In a column named like `censored`, not even those do.
    """
    labels = table.labels(truth)
    if named([truth], _CENSORING_NAME) or not ({"0", "1"} <= set(labels) or set(labels) == {"false", "true"}):
        return [
            choice("censored", f"the label for follow-up that ended without an event, one of: {listing(labels)}"),
            choice("positive", "the label of the event; any third label is a competing event"),
        ]
    return [hint("positive", 1, "the event; 0 is censored, and any other a competing event")] if len(labels) > 2 else []
