"""Figures and tables of results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._problem.result import Ranks
from rocframe.errors import RenderError, SpecError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Shown = pl.DataFrame | pl.LazyFrame | Ranks


class TableText(str):
    """A table's text, with the HTML that a notebook shows in its place."""

    html: str

    def __new__(cls, text: str, html: str = "") -> "TableText":
        table = super().__new__(cls, text)
        table.html = html
        return table

    def _repr_html_(self) -> str:
        return self.html

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def plot(
    data: Shown,
    path: str | os.PathLike[str] | None = None,
    *,
    renderer: str | None = None,
    title: str | None = None,
    markers: bool = False,
    panels: str | Sequence[str] | None = None,
    overview: bool = False,
    columns: int | None = None,
    xlim: Sequence[float] | None = None,
    ylim: Sequence[float] | None = None,
    log_fpr: bool = False,
    metrics: pl.DataFrame | pl.LazyFrame | None = None,
    thresholds: pl.DataFrame | pl.LazyFrame | None = None,
    digits: int = 3,
    standalone: bool = False,
    binned: pl.DataFrame | pl.LazyFrame | None = None,
    distribution: pl.DataFrame | pl.LazyFrame | None = None,
    parts: pl.DataFrame | pl.LazyFrame | None = None,
    size: float | Sequence[float] | None = None,
    dpi: int | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    names: Mapping[Any, str] | None = None,
    terms: str | None = None,
    test: str | None = None,
    caption: str | None = None,
    label: str | None = None,
    per_class: bool = True,
    notes: bool = True,
    normalize: bool = False,
    colours: Mapping[Any, str] | None = None,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "Figure | Axes | Sequence[Axes] | str | None":
    """Draw a result as a figure: curves, metrics, slices, a confusion matrix, residuals or ranks.

    With a path, the figure is written to that file. Without one, a matplotlib Figure is returned, which a notebook
    shows. A LazyFrame is collected.

    Args:
        data: A result that a rocframe function returned, or that was read back from a file.
        path: The file, whose suffix picks the renderer: .tex, .png, .svg, .pdf, .eps or .tiff.
        renderer: "matplotlib", "pgfplots" or an installed one. Without a path, a renderer other than matplotlib
            returns the figure as text.
        title: A title above all panels.
        markers: Whether a curve's points are marked.
        panels: The columns whose values each get a panel.
        overview: Whether a last panel has every curve.
        columns: The number of panels in a row.
        xlim: The limits of the x axis.
        ylim: The limits of the y axis.
        log_fpr: Whether the false positive rate is on a log axis.
        metrics: A result of `metrics` or `auc`. It gives the legend its intervals, and names the undefined curves.
        thresholds: A result of `thresholds`, whose operating points are marked on the curves.
        digits: The decimals shown.
        standalone: Whether LaTeX is a whole document, and not a fragment.
        binned: Calibration bins, to go under a smooth curve.
        distribution: The scores' distribution, to go under a smooth calibration curve.
        parts: The metrics of each part, to draw above the combined metrics. Their `support` gives the events.
        size: The whole figure's width, or its width and height, in inches.
        dpi: Dots per inch. By default 200, and 300 for TIFF.
        xlabel: The title of the x axis.
        ylabel: The title of the y axis.
        names: A mapping from any column, label or metric to the text that is shown for it.
        terms: "clinical" writes sensitivity, 1 - specificity and PPV, and intervals such as 0.59 (0.50 to 0.68).
        test: The test by which a diagram of ranks joins models: "nemenyi" or "wilcoxon".
        caption: The caption. With a caption, a LaTeX figure becomes a float, or one float for each page that it needs.
        label: The LaTeX label that goes with the caption.
        per_class: Whether a figure of metrics shows each class.
        notes: Whether notes on methods are drawn under the figure. Journals want them in the caption.
        normalize: Whether a confusion matrix shows the shares of each true class in place of counts.
        colours: The colour of any model, class or group: a name such as "teal", or a code such as "#008080".
        ax: Existing matplotlib Axes to draw on, one for each panel. They keep their style, and are returned.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").roc.plot().axes[0].get_legend().get_texts()[0].get_text()
    'AUC 0.750'
    """
    given = dict(locals())
    from rocframe._files import write_together
    from rocframe._outputs.catalog import build_chart
    from rocframe._outputs.results import recognize_result
    from rocframe.render._charts.options import FigureOptions
    from rocframe.render._registry import figure_content, get_renderer

    results = {
        "metrics": metrics,
        "thresholds": thresholds,
        "binned": binned,
        "distribution": distribution,
        "parts": parts,
    }
    given |= {key: recognize_result(table) for key, table in results.items() if table is not None}
    options = FigureOptions(**{key: value for key, value in given.items() if key in FigureOptions.__dataclass_fields__})
    chart = build_chart(recognize_result(data), options)
    if ax is not None:
        from rocframe.render._axes import draw_on

        if (path, size, dpi, columns, caption) != (None,) * 5 or renderer not in (None, "matplotlib"):
            raise SpecError("`ax` takes no `path`, `renderer`, `size`, `dpi`, `columns` or `caption`", "ax")
        draw_on(ax, chart)
        return ax
    if path is not None:
        write_together({Path(path): figure_content(chart, Path(path).suffix.lower(), renderer)})
        return None
    if renderer in (None, "matplotlib"):
        from rocframe.render._matplotlib import figure

        return figure(chart)
    try:
        return figure_content(chart, get_renderer(renderer).suffixes[0], renderer).decode()
    except UnicodeDecodeError as error:
        raise RenderError(f"the renderer {renderer!r} does not write text, so it needs a path") from error


def table(
    data: Shown,
    path: str | os.PathLike[str] | None = None,
    *,
    renderer: str | None = None,
    digits: int = 3,
    caption: str | None = None,
    label: str | None = None,
    between: str | None = None,
    per_class: bool = True,
    standalone: bool = False,
    bold: bool = True,
    names: Mapping[Any, str] | None = None,
    terms: str | None = None,
    across: str | None = None,
    reference: object = None,
    tests: pl.DataFrame | pl.LazyFrame | None = None,
    percent: bool = False,
    normalize: bool = False,
) -> str | None:
    """Format a result as a table: metrics, a confusion matrix, thresholds, comparisons, slices, deciles or ranks.

    With a path, the table is written to that file. Without one, its text is returned, which a notebook shows as a
    table. A LazyFrame is collected.

    Args:
        data: A result that a rocframe function returned, or that was read back from a file.
        path: The file: .tex, .md, .docx or .html.
        renderer: Without a path, the form of the text: "text", "markdown" or "latex".
        digits: The decimals shown.
        caption: The caption. With one, a LaTeX table is a float.
        label: The LaTeX label that goes with the caption.
        between: The `by` column whose values compete for the bold type, or the column whose values were compared.
        per_class: Whether each class has a row.
        standalone: Whether LaTeX is a whole document, and not a fragment.
        bold: Whether the best values are bold.
        names: A mapping from any column, label or metric to the text that is shown for it.
        terms: "clinical" writes sensitivity, 1 - specificity and PPV, and intervals such as 0.59 (0.50 to 0.68).
        across: The column whose values go across, with their means and mean ranks below.
        reference: With `across`, the model against which wins and losses are counted.
        tests: With `across`, a table of `compare` against one model, which marks the wins and losses.
        percent: Whether rates, such as sensitivity, are written as percentages.
        normalize: Whether a confusion matrix shows the shares of each true class in place of counts.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
    >>> print(df.roc.auc("y", ["a", "b"]).roc.table(renderer="markdown"), end="")
    | Model | AUC | n |
    | :-- | --: | --: |
    | a | 0.750 | 4 |
    | b | **1.000** | 4 |
    """
    from rocframe._files import write_together
    from rocframe._outputs.catalog import build_table
    from rocframe._outputs.results import recognize_result
    from rocframe._problem.options import one_of
    from rocframe.render._files import table_content
    from rocframe.render._names import Wording
    from rocframe.render._tables.formats import to_html, to_text
    from rocframe.render._tables.model import TableOptions

    suffixes = {"latex": ".tex", "markdown": ".md", "text": ".txt"}
    options = TableOptions(
        digits=digits,
        caption=caption,
        label=label,
        between=between,
        per_class=per_class,
        bold=bold,
        wording=Wording.from_options(names, terms),
        across=across,
        reference=reference,
        tests=() if tests is None else (recognize_result(tests),),
        percent=percent,
        normalize=normalize,
    )
    laid_out = build_table(recognize_result(data), options)
    if renderer is None and path is not None:
        suffix = Path(path).suffix.lower()
    else:
        suffix = suffixes[one_of("renderer", renderer or "text", suffixes)]
    content = (
        to_text(laid_out).encode()
        if suffix == ".txt" and not standalone
        else table_content(laid_out, suffix, standalone)
    )
    if path is None:
        return TableText(content.decode(), to_html(laid_out, sortable=False)) if renderer is None else content.decode()
    write_together({Path(path): content})
    return None
