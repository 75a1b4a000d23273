"""The analyses that a figure or a report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.balance import Balance
from rocframe._analyses.metrics import Metrics
from rocframe._core.result import Result
from rocframe.render._charts.options import FigureOptions

Results = Callable[[Analysis], Result]


@dataclass(frozen=True)
class Exhibit:
    """An analysis, with those that give its figure's legend and the points to mark."""

    analysis: Analysis
    legend: Analysis | None = None
    marks: Analysis | None = None

    def options(self, options: FigureOptions, result: Results) -> FigureOptions:
        metrics, thresholds = (result(other) if other else None for other in (self.legend, self.marks))
        return replace(options, metrics=metrics, thresholds=thresholds)


@dataclass(frozen=True, kw_only=True)
class Contents:
    balance: Balance
    metrics: Metrics
    tie_bounds: tuple[Metrics, Metrics] | None
    """The AUC with ties counted in its favour, and against it."""
    figures: Sequence[Exhibit]
    sections: Sequence[Analysis]
