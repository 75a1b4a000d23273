"""The methods paragraph: what was computed, in words fit to adapt for a paper."""

from typing import NamedTuple

import polars as pl

from rocframe._problem.censoring import OUTCOMES
from rocframe._problem.options import counted, series
from rocframe._problem.result import Result
from rocframe._report.contents import Contents, Results
from rocframe._version import __version__


def horizon_of(balance: Result) -> str | None:
    """Return the group column of the horizons, or None if the outcome is not censored.

    Each horizon counts the same rows again.
    """
    return balance.column_named("horizon") if tuple(balance.rows["positive"][: len(OUTCOMES)]) == OUTCOMES else None


class RowCounts(NamedTuple):
    evaluated: float
    dropped: float
    unlabelled: float
    """The rows that lack only a true label."""


def row_counts(balance: Result) -> RowCounts:
    groups = balance.rows.unique(list(balance.groups) or ["n"])
    if horizon := horizon_of(balance):
        groups = groups.filter(pl.col(horizon) == pl.min(horizon))
    return RowCounts(*groups.select(pl.col("n", "dropped", "unlabelled").sum()).row(0))


def methods_paragraph(contents: Contents, result: Results) -> str:
    problem, (evaluated, dropped, unlabelled) = contents.metrics.problem, row_counts(result(contents.balance))
    named = result(contents.metrics).named
    by = [column for column in problem.by if column.role not in ("horizon", "combine")]
    groups = [(column.words or column.name).replace(column.name, named(column.name), 1) for column in by]
    separately = f", separately by {series(groups)}" if groups else ""
    rows = (
        counted(evaluated + unlabelled, "row") + f", {evaluated:,.0f} with a true label"
        if problem.proxy
        else counted(evaluated, "row")
    )
    sentences = [f"Predictions of {named(problem.truth.name)} were evaluated on {rows}{separately}."]
    if not contents.metrics.statement.has_truth:
        sentences = [f"The rows had no true labels, and were described{separately}."]
    if contents.metrics.statement.has_given_values:
        sentences = [
            f"Values of {named(problem.truth.name)} had been computed elsewhere, for {counted(evaluated, 'run')}."
        ]
    if horizon := horizon_of(balance := result(contents.balance)):
        horizons = [f"{value:.12g}" for value in balance.rows[horizon].unique().sort()]
        sentences.append(f"The horizon{'s were' if horizons[1:] else ' was'} {series(horizons)}.")
    if contents.where:
        sentences.append(f"Only the rows where {result(contents.metrics).condition(contents.where)} were used.")
    if dropped:
        sentences.append(f"A further {counted(dropped, 'row')} with a missing value were left out.")
    for analysis in (contents.metrics, *contents.sections):
        sentences += analysis.words(result(analysis))
    return " ".join([*sentences, f"All was computed with rocframe {__version__}."])
