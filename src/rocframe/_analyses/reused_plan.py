"""The plan of a call on a small frame, built once and run on every like frame that follows.

A training loop makes the same call on many small frames. Building and starting the call's several plans would then
take far longer than the work on the rows. So such a call runs the one plan that a lazy frame gets, with an input that
can be exchanged.
"""

from functools import lru_cache

import polars as pl

from rocframe._analyses.analysis import RowAnalysis
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source, all_at_once
from rocframe._normalise.suspects import model_areas, reversed_areas, suspects, variations
from rocframe._problem.findings import tell
from rocframe._problem.problem import Problem

MOST_ROWS = 20_000
"""With more rows, the accelerator saves more time than its several plans take to start."""
_FEWEST_PASSES = pl.QueryOptFlags.none(projection_pushdown=True, simplify_expression=True)
"""The optimizer runs again with every frame, and its other passes take longer than they save."""


def applies(analysis: RowAnalysis, source: Source) -> bool:
    """Tell whether the call is one plan on a small frame, with one ranking at most.

    Groups, lists and follow-up need the usual way, which normalises them and has further findings for them.
    """
    problem = analysis.problem
    is_small = source.height is not None and 0 < source.height <= MOST_ROWS
    is_plain = not (problem.keys or problem.probes or problem.time) and len(problem.contrasts) <= 1
    return is_small and is_plain and analysis.is_one_plan


def table(analysis: RowAnalysis, source: Source) -> pl.DataFrame:
    """Compute the user's table, as `analysis.table` does."""
    audit = analysis.audit
    # Labels that need counting are counted first, since they decide the plan. Any other check runs beside the table.
    problem = analysis.sample(source).problem if audit.is_clean is None else audit.unquestioned
    idle = _idle_plans(analysis, problem)
    try:
        plan = idle.pop()
    except IndexError:
        plan = _Plan(analysis, problem, source.schema)
    result = plan.run(source)
    idle.append(plan)
    if result is None:
        return analysis.table(source)
    # Ordinary rows have no constant score, and without groups there are no other signs to look for.
    tell([*suspects(problem, signs=[]), *reversed_areas(model_areas(result))])
    return result


class _Plan:
    """The plans of a table, and of a Boolean that says whether the rows call for no error and no closer look."""

    def __init__(self, analysis: RowAnalysis, problem: Problem, schema: pl.Schema) -> None:
        # The plans start from a function that hands them whichever frame `held` holds when they run.
        held: list[pl.DataFrame] = []
        rows = all_at_once(pl.LazyFrame(), lambda _: held[0], schema)
        sample = Sample(Source(rows, eager=False), problem)
        is_clean = analysis.audit.is_clean
        is_ordinary = pl.all_horizontal(True if is_clean is None else is_clean, *variations(problem))
        self._held, self._plans = held, (analysis.unchecked_plan(sample), sample.input.frame.select(is_ordinary))

    def run(self, source: Source) -> pl.DataFrame | None:
        """Return the table, or None if the rows are not ordinary. The usual way then names their fault."""
        self._held.append(source.frame.collect(engine="in-memory"))
        try:
            result, is_ordinary = pl.collect_all(self._plans, engine="in-memory", optimizations=_FEWEST_PASSES)
        except pl.exceptions.PolarsError:
            # The table was computed from rows that nothing had checked.
            return None
        finally:
            self._held.clear()
        return result if is_ordinary.item() else None


@lru_cache(maxsize=64)
def _idle_plans(analysis: RowAnalysis, problem: Problem) -> list[_Plan]:
    """Return the one list of a call's plans that are not running, which callers take from and add to.

    A plan has one input, so calls on several threads each need a plan of their own.
    """
    return []
