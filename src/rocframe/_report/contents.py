"""The analyses that a figure or a report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.balance import Balance
from rocframe._analyses.explorer import Explorer
from rocframe._analyses.metrics import Metrics
from rocframe._problem.result import Result
from rocframe.render._charts.options import FigureOptions, Limit

Results = Callable[[Analysis], Result]


@dataclass(frozen=True)
class Exhibit:
    """An analysis, with those that give its figure's legend, the points to mark and what lies under it."""

    analysis: Analysis
    legend: Analysis | None = None
    marks: Analysis | None = None
    binned: Analysis | None = None
    distribution: Analysis | None = None
    reference: str | None = None
    tests: tuple[Analysis, ...] = ()
    """For a table with models across: those against the reference."""
    limits: tuple[Limit, ...] = ()

    def options(self, options: FigureOptions, result: Results) -> FigureOptions:
        others = (self.legend, self.marks, self.binned, self.distribution)
        metrics, thresholds, binned, distribution = (result(other) if other else None for other in others)
        options = replace(options, limits=self.limits or None)
        return replace(options, metrics=metrics, thresholds=thresholds, binned=binned, distribution=distribution)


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
    sections: Sequence[Analysis]
