"""The medium in which an output is written, and which keys suit it."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from rocframe._inputs.paths import portable
from rocframe._outputs.catalog import shows
from rocframe._problem.options import listing
from rocframe._spec.models import Call, Output
from rocframe.errors import RenderError
from rocframe.render._files import DATA_SUFFIXES, TABLE_SUFFIXES
from rocframe.render._registry import choose_renderer

Medium = Literal["data", "table", "figure", "document"]


def suffix_of(output: Output) -> str:
    return PurePosixPath(portable(output.path)).suffix.lower()


def medium_of(output: Output) -> Medium:
    """Decide whether an output is written as data, a table, a figure or a document.

    For .tex, an output that has both a figure and a table is a figure, unless it has a caption or is `table_first`.
    """
    show, suffix = shows()[output.show], suffix_of(output)
    if show.tabled_by and dict(output)[show.tabled_by] is None:
        show = replace(show, layout=None, table_first=False)
    allowed = show.document or (*DATA_SUFFIXES, *(TABLE_SUFFIXES if show.layout else ()))
    tabular = output.renderer == "latex" or output.caption is not None
    if output.renderer is None and suffix in TABLE_SUFFIXES:
        tabular |= suffix != ".tex" or show.table_first
    if show.chart and (suffix not in DATA_SUFFIXES or output.renderer) and not (tabular and show.layout):
        try:
            choose_renderer(output.renderer, suffix)
        except RenderError as error:
            raise RenderError(f"{error}; {show.name} as data is {listing(allowed)}", error.key) from error
        return "figure"
    if suffix not in allowed:
        found = suffix or "a file with no suffix"
        raise RenderError(f"{show.name} is written as {listing(allowed)}, not {found}", "path")
    if show.document:
        return "document"
    return "data" if suffix in DATA_SUFFIXES else "table"


def stray_keys(output: Output, medium: Medium) -> list[str]:
    """Return the keys of an output that its medium has no use for."""
    show = shows()[output.show]
    suited = {"show", "path", *(Call.model_fields if show.analysis else ())}
    if medium == "data":
        suited |= {"name"}
    elif medium == "table":
        suited |= {"name", "digits", "caption", "standalone", "label", "bold", "names", "terms", "percent"}
        if show.name == "confusion":
            suited.add("normalize")
        if show.name == "metrics":
            suited |= {"per_class", "across"}
        if output.renderer == "latex":
            suited.add("renderer")
    elif medium == "figure":
        suited |= {"name", "renderer", *show.figure_keys}
    else:
        suited |= {"digits", *show.document_keys}
    if suffix_of(output) != ".tex":
        suited -= {"standalone", "label", *(["caption"] if medium == "figure" else [])}
    if suffix_of(output) == ".md":
        suited.discard("colours")
    if suffix_of(output) != ".html":
        suited.discard("explorer")
    return [key for key in output.given() if key not in suited]
