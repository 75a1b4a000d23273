"""The methods paragraph: what was computed, in words fit to adapt for a paper."""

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


def row_counts(balance: Result) -> tuple[float, float]:
    """Count the rows that were evaluated, and the rows that were dropped."""
    groups = balance.rows.unique(list(balance.groups) or ["n"])
    if horizon := horizon_of(balance):
        groups = groups.filter(pl.col(horizon) == pl.min(horizon))
    evaluated, dropped = groups.select(pl.col("n", "dropped").sum()).row(0)
    return evaluated, dropped


def methods_paragraph(contents: Contents, result: Results) -> str:
    problem, (evaluated, dropped) = contents.metrics.problem, row_counts(result(contents.balance))
    named = result(contents.metrics).named
    by = [column for column in problem.by if column.role not in ("horizon", "combine")]
    groups = [(column.words or column.name).replace(column.name, named(column.name), 1) for column in by]
    separately = f", separately by {series(groups)}" if groups else ""
    sentences = [
        f"Predictions of {named(problem.truth.name)} were evaluated on {counted(evaluated, 'row')}{separately}."
    ]
    if not contents.metrics.statement.has_truth:
        sentences = [f"The rows had no true labels, and were described{separately}."]
    if contents.metrics.statement.has_given_values:
        sentences = [
            f"Values of {named(problem.truth.name)} had been computed elsewhere, for {counted(evaluated, 'run')}."
        ]
    if horizon := horizon_of(balance := result(contents.balance)):
        horizons = [f"{value:.12g}" for value in balance.rows[horizon].unique().sort()]
        sentences.append(f"The horizon{'s were' if horizons[1:] else ' was'} {series(horizons)}.")
    if dropped:
        sentences.append(f"A further {counted(dropped, 'row')} with a missing value were left out.")
    for analysis in (contents.metrics, *contents.sections):
        sentences += analysis.words(result(analysis))
    return " ".join([*sentences, f"All was computed with rocframe {__version__}."])
