"""From a result to its chart, and from a chart to a file's content."""

import polars as pl

from rocframe._core.ranks import Ranks
from rocframe.errors import RenderError
from rocframe.render._chart import Chart
from rocframe.render._charts.options import FigureOptions
from rocframe.render._registry import choose_renderer, get_renderer
from rocframe.render._results import kind_of

FIGURES = ("roc", "pr", "det", "gain", "calibration", "confusion", "residuals", "rank")


def chart_of(result: pl.DataFrame | Ranks, options: FigureOptions) -> Chart:
    from rocframe.render._charts import curves, predictions, ranks

    kind = "rank" if isinstance(result, Ranks) else kind_of(result)
    if kind not in FIGURES:
        raise RenderError(f"a table of {kind} has no figure; use `table`, or pass it to the plot of its curves")
    options.check(kind)
    if isinstance(result, Ranks):
        return ranks.rank_chart(result, options)
    if kind == "confusion":
        return predictions.confusion_chart(result, options)
    if kind == "residuals":
        return predictions.residual_chart(result, options)
    return curves.curve_chart(result, kind, options)


def figure_content(chart: Chart, suffix: str, renderer: str | None = None) -> bytes:
    return get_renderer(choose_renderer(renderer, suffix)).render(chart, suffix)
