"""Figures and tables of results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._core.ranks import Ranks
from rocframe.errors import RenderError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Shown = pl.DataFrame | pl.LazyFrame | Ranks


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
    size: float | Sequence[float] | None = None,
    dpi: int | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    names: Mapping[Any, str] | None = None,
    terms: str | None = None,
    test: str | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> "Figure | str | None":
    """Draw curves, metrics, a confusion matrix, residuals or ranks. This collects.

    The suffix of `path` picks the renderer. Without a path the result is a matplotlib Figure, or the text
    that another `renderer` writes. A table of `metrics` puts its intervals in the legend and names the
    curves that are undefined; a table of `thresholds` marks its operating points. A smooth calibration curve is
    drawn over its `binned` form and the scores' `distribution`, if those are given.

    `size` is the whole figure's width, or its width and height, in inches. `names` gives the text for any column,
    label or metric, and `terms="clinical"` says sensitivity and PPV. `test` is that of a diagram of ranks, "nemenyi"
    or "wilcoxon". With a `caption`, a LaTeX figure is set in as many floats as it needs pages.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> df.roc.curves("y", "s").roc.plot().axes[0].get_legend().get_texts()[0].get_text()
    'AUC 0.750'
    """
    from rocframe._core.files import write_together
    from rocframe._outputs.catalog import chart_of
    from rocframe._outputs.plain import infer
    from rocframe.render._charts.options import FigureOptions
    from rocframe.render._registry import figure_content, get_renderer

    options = FigureOptions(
        title=title,
        columns=columns,
        standalone=standalone,
        digits=digits,
        markers=markers,
        panels=panels,
        overview=overview,
        xlim=xlim,
        ylim=ylim,
        log_fpr=log_fpr,
        metrics=None if metrics is None else infer(metrics),
        thresholds=None if thresholds is None else infer(thresholds),
        binned=None if binned is None else infer(binned),
        distribution=None if distribution is None else infer(distribution),
        size=size,
        dpi=dpi,
        xlabel=xlabel,
        ylabel=ylabel,
        names=names,
        terms=terms,
        test=test,
        caption=caption,
        label=label,
    )
    chart = chart_of(infer(data), options)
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
) -> str | None:
    """Lay out metrics, a confusion matrix, thresholds, comparisons or ranks as a paper would. This collects.

    A `path` ends in .tex, .md, .docx or .html. Without one the result is text, by the `renderer` "text" (the
    default), "markdown" or "latex". `between` names the `by` column whose values compete for the `bold` type, or
    the column whose values were compared. `names` and `terms` are as in `plot`.

    `across` names the column whose values go across, with their means and mean ranks below. Wins and losses are
    counted against a `reference`; or by `tests`, a table of `compare` against one, which also marks them.

    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
    >>> print(df.roc.auc("y", ["a", "b"]).roc.table(renderer="markdown"), end="")
    | Model | AUC | n |
    | :-- | --: | --: |
    | a | 0.750 | 4 |
    | b | **1.000** | 4 |
    """
    from rocframe._core.files import write_together
    from rocframe._core.options import one_of
    from rocframe._outputs.catalog import table_of
    from rocframe._outputs.plain import infer
    from rocframe.render._files import table_content
    from rocframe.render._names import Wording
    from rocframe.render._tables.formats import to_text
    from rocframe.render._tables.model import TableOptions

    suffixes = {"latex": ".tex", "markdown": ".md", "text": ".txt"}
    options = TableOptions(
        digits,
        caption,
        label,
        between,
        per_class,
        bold,
        Wording.of(names, terms),
        across,
        reference,
        () if tests is None else (infer(tests),),
    )
    laid_out = table_of(infer(data), options)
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
        return content.decode()
    write_together({Path(path): content})
    return None
