"""The analyses that a figure or a report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.balance import Balance
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.explorer import Explorer
from rocframe._analyses.flow import Flow
from rocframe._analyses.metrics import Metrics
from rocframe._problem.censoring import OUTCOMES
from rocframe._problem.result import Result
from rocframe.render._charts.options import FigureOptions, Limit

Results = Callable[[Analysis], Result]


@dataclass(frozen=True)
class Exhibit:
    """An analysis to show, with the analyses behind its figure's legend, marked points, bins and histogram."""

    analysis: Analysis
    legend: Analysis | None = None
    marks: Analysis | None = None
    binned: Analysis | None = None
    distribution: Analysis | None = None
    reference: str | None = None
    tests: tuple[Analysis, ...] = ()
    """For a table with models across: the tests of each model against the reference."""
    limits: tuple[Limit, ...] = ()
    parts: Analysis | None = None
    """For combined metrics: the metrics of each part. `events` is the balance that counts each part's events."""
    events: Balance | None = None

    def options(self, options: FigureOptions, result: Results) -> FigureOptions:
        others = (self.legend, self.marks, self.binned, self.distribution)
        metrics, thresholds, binned, distribution = (result(other) if other else None for other in others)
        options = replace(options, limits=self.limits or None, parts=self._parts(result))
        return replace(options, metrics=metrics, thresholds=thresholds, binned=binned, distribution=distribution)

    def _parts(self, result: Results) -> Result | None:
        if self.parts is None or self.events is None:
            return None
        parts, task = result(self.parts), self.events.problem.task
        is_event = pl.col("positive") == pl.lit(OUTCOMES[0] if self.events.problem.time else task.positive, pl.String)
        counts = result(self.events).filter(is_event).rows.select(*parts.groups, events="count")
        return replace(
            parts,
            rows=parts.rows.join(counts, on=list(parts.groups), how="left", nulls_equal=True, maintain_order="left"),
        )


@dataclass(frozen=True, kw_only=True)
class Contents:
    balance: Balance
    metrics: Metrics
    tie_bounds: tuple[Metrics, Metrics] | None
    """The AUC with ties counted in its favour, and against it."""
    overview: Exhibit | None
    """The metrics as a figure, which leads where the groups are dates or many."""
    figures: Sequence[Exhibit]
    explorer: Explorer | None
    explored_counts: Confusion | None
    """The 2×2 tables of the explorer's groups at the spec's `threshold`, which the terminal prints."""
    flow: Flow | None
    where: str | None
    """The spec's condition on the rows."""
    drift: Exhibit | None
    sections: Sequence[Analysis]
