"""The outputs: for each value of `show`, the analysis behind it, and its table and figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.compare import Compare
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.curves import Curves
from rocframe._analyses.drift import Drift
from rocframe._analyses.flow import Flow
from rocframe._analyses.metrics import Metrics
from rocframe._analyses.rank import Rank
from rocframe._analyses.residuals import Residuals
from rocframe._analyses.slices import Slices
from rocframe._analyses.thresholds import Thresholds
from rocframe._curves.kinds import CURVES, CurveKind
from rocframe._problem.catalog import Catalog, Entry, imported_later
from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._chart import Chart
from rocframe.render._charts.options import COMMON, WITH_AXES, FigureOptions, curve_options
from rocframe.render._tables import layouts, monitoring
from rocframe.render._tables.checks import require_layout
from rocframe.render._tables.flow import flow_layout
from rocframe.render._tables.metrics import metrics_layout
from rocframe.render._tables.model import Table, TableOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class Show(Entry):
    title: str
    analysis: type[Analysis] | None = None
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """The keywords that the output's name implies for its analysis, such as the kind of curve."""
    regression: bool | None = None
    """True if the output is only for regression, False if only for classes, and None if for both."""
    marks: tuple[str, ...] = ()
    """The columns by which a plain frame is recognized as this output's result."""
    layout: Callable[[Result, TableOptions], Table] | None = None
    chart: Callable[[Result, FigureOptions], Chart] | None = None
    figure_keys: frozenset[str] = WITH_AXES
    table_first: bool = False
    """Whether a .tex path gets the table, though the output has a figure too."""
    tabled_by: str | None = None
    """The key that must be set for the output to have a table."""
    document: tuple[str, ...] = ()
    """The suffixes of an output that is made from a whole run, and not from one result."""
    document_keys: tuple[str, ...] = ()


def _chart(module: str, function: str) -> Callable[[Result, FigureOptions], Chart]:
    return imported_later(f"render._charts.{module}", function)


def _metrics_chart(result: Result, options: FigureOptions) -> Chart:
    from rocframe.render._charts.forest import forest_chart
    from rocframe.render._charts.trend import trend_chart, trend_column

    if not options.parts and (along := trend_column(result)):
        return trend_chart(result, options, along)
    options.check("forest", OUTPUTS["forest"].figure_keys)
    return forest_chart(result, options)


_METRICS_FIGURE_KEYS = WITH_AXES | {"xlim", "limits", "per_class", "parts"}
OUTPUTS = Catalog[Show]("show")
for _show in (
    Show(name="require", title="Requirements", marks=("requirement", "passed"), layout=require_layout),
    Show(name="flow", title="Flow of rows", analysis=Flow, marks=("stage", "cause"), layout=flow_layout),
    Show(
        name="slices",
        title="Slices",
        analysis=Slices,
        marks=("slice", "rest"),
        layout=monitoring.slices_layout,
        chart=_chart("slices", "slices_chart"),
        figure_keys=WITH_AXES | {"xlim"},
        table_first=True,
    ),
    Show(
        name="compare",
        title="Comparisons",
        analysis=Compare,
        marks=("reference", "p_adjusted"),
        layout=layouts.compare_layout,
    ),
    Show(
        name="thresholds",
        title="Operating points",
        analysis=Thresholds,
        marks=("rule", "tied"),
        layout=layouts.thresholds_layout,
    ),
    Show(
        name="drift",
        title="Drift",
        analysis=Drift,
        marks=("column", "metric", "value"),
        layout=lambda result, options: metrics_layout(result.by_column(), options),
        chart=lambda result, options: _metrics_chart(result.by_column(), options),
        figure_keys=WITH_AXES | {"xlim", "ylim", "limits"},
        table_first=True,
    ),
    Show(
        name="metrics",
        title="Metrics",
        analysis=Metrics,
        marks=("metric", "value"),
        layout=metrics_layout,
        chart=_metrics_chart,
        figure_keys=_METRICS_FIGURE_KEYS | {"ylim"},
        table_first=True,
    ),
    Show(
        name="trend",
        title="Metrics",
        analysis=Metrics,
        chart=_metrics_chart,
        figure_keys=_METRICS_FIGURE_KEYS | {"ylim"},
    ),
    Show(
        name="forest",
        title="Metrics",
        analysis=Metrics,
        chart=_chart("forest", "forest_chart"),
        figure_keys=_METRICS_FIGURE_KEYS,
    ),
    Show(
        name="residuals",
        title="Predictions and residuals",
        analysis=Residuals,
        regression=True,
        marks=("truth", "residual"),
        chart=_chart("predictions", "residual_chart"),
    ),
    Show(
        name="confusion",
        title="Confusion matrix",
        analysis=Confusion,
        regression=False,
        marks=("truth", "prediction", "count"),
        layout=layouts.confusion_layout,
        chart=_chart("predictions", "confusion_chart"),
        figure_keys=WITH_AXES | {"normalize"},
    ),
    Show(
        name="rank",
        title="Ranks",
        analysis=Rank,
        layout=layouts.rank_layout,
        chart=_chart("ranks", "rank_chart"),
        figure_keys=COMMON | {"test"},
    ),
    Show(name="numbers", title="Numbers", document=(".tex",)),
    Show(
        name="report",
        title="Evaluation report",
        document=(".html", ".tex", ".docx", ".md"),
        document_keys=("title", "standalone", "names", "terms", "colours", "bold", "percent", "explorer"),
    ),
):
    OUTPUTS.add(_show)


def shows() -> Catalog[Show]:
    """Return the catalog of outputs, with an entry added for each kind of curve."""
    catalog = Catalog[Show](OUTPUTS.noun)
    catalog.update(OUTPUTS | {name: _show_for_curve(kind) for name, kind in CURVES.items()})
    return catalog


def _show_for_curve(kind: CurveKind) -> Show:
    return Show(
        name=kind.name,
        title=kind.title,
        analysis=Curves,
        keywords={"kind": kind.name},
        layout=monitoring.deciles_layout if kind.tabled else None,
        table_first=bool(kind.tabled),
        tabled_by="bins" if kind.tabled else None,
        chart=_chart("distribution", "distribution_chart")
        if kind.drawing.histogram
        else _chart("curves", "curve_chart"),
        figure_keys=curve_options((kind.smoothed or kind).drawing),
    )


def build_chart(result: Result, options: FigureOptions, name: str | None = None) -> Chart:
    """Build the chart of a result. If the result has several figures, `name` says which output to draw."""
    show = shows()[name or result.kind]
    if show.chart is None:
        raise RenderError(f"a table of {show.name} has no figure; use `table`")
    options.check(show.name, curve_options(result.drawing) if result.drawing else show.figure_keys, result.drawing)
    return show.chart(*options.worded(result if options.per_class else result.overall()))


def build_table(result: Result, options: TableOptions) -> Table:
    show = shows()[result.kind]
    if show.layout is None:
        raise RenderError(f"the points of a {show.name} figure have no paper table; plot them, or write them as data")
    return layouts.laid_out(show.layout, result, options)
