"""The form that an output takes, and which keys suit it."""

from pathlib import PurePosixPath
from typing import Literal

from rocframe._core.options import listing
from rocframe._readers.paths import portable
from rocframe._spec.models import Compare, Evaluation, Output, Rank
from rocframe.errors import RenderError
from rocframe.render._charts.options import applicable
from rocframe.render._figures import FIGURES
from rocframe.render._files import DATA_SUFFIXES, TABLE_SUFFIXES
from rocframe.render._registry import choose_renderer
from rocframe.render._tables.layouts import TABLES

Form = Literal["data", "table", "figure", "numbers", "report"]

CURVES = ("roc", "pr", "det", "gain", "calibration")

_PROBLEM = {"by", "positive", "multiclass"}
_INTERVAL = {"level", "resamples", "seed"}
_CALL_KEYS = {
    "metrics": set(Evaluation.model_fields) - {"thresholds"},
    "roc": _PROBLEM | _INTERVAL | {"folds", "ci", "ties", "points"},
    "pr": _PROBLEM | {"points"},
    "det": _PROBLEM | {"ties", "points"},
    "gain": _PROBLEM | {"ties", "points"},
    "calibration": _PROBLEM | {"bins"},
    "confusion": {"by", "positive", "threshold"},
    "thresholds": _PROBLEM | {"rules", "thresholds"},
    "compare": _PROBLEM | _INTERVAL | {"folds", "threshold", *Compare.model_fields},
    "rank": _PROBLEM | {"folds", "threshold", "level", *Rank.model_fields},
    "residuals": {"by"},
}


def call_keys(show: str) -> set[str]:
    """The keys that change what is computed."""
    return _CALL_KEYS.get(show, set())


def suffix_of(output: Output) -> str:
    return PurePosixPath(portable(output.path)).suffix.lower()


def form_of(output: Output) -> Form:
    """For .tex, ranks and confusion matrices are figures unless they are given a table's caption."""
    show, suffix = output.show, suffix_of(output)
    allowed = {"numbers": [".tex"], "report": [".html", ".tex"]}.get(show)
    if allowed is None:
        allowed = [*DATA_SUFFIXES, *(TABLE_SUFFIXES if show in TABLES else ())]
        tabular = suffix == ".md" or output.renderer == "latex" or output.caption is not None
        if show in FIGURES and (suffix not in DATA_SUFFIXES or output.renderer) and not (tabular and show in TABLES):
            try:
                choose_renderer(output.renderer, suffix)
            except RenderError as error:
                raise RenderError(f"{error}; {show} as data is {listing(allowed)}", error.key) from error
            return "figure"
    if suffix not in allowed:
        raise RenderError(f"{show} is written as {listing(allowed)}, not {suffix or 'a file with no suffix'}", "path")
    return show if show in ("numbers", "report") else "data" if suffix in DATA_SUFFIXES else "table"


def stray_keys(output: Output, form: Form) -> list[str]:
    """The keys of an output that would have no effect."""
    latex = {"standalone", "label"} if suffix_of(output) == ".tex" else set()
    of_form = {
        "data": {"name"},
        "table": {
            "name",
            "digits",
            "caption",
            *latex,
            *["per_class"] * (output.show == "metrics"),
            *["renderer"] * (output.renderer == "latex"),
        },
        "figure": {"name", "renderer", *applicable(output.show)} - {"metrics"} - ({"standalone"} - latex),
        "numbers": {"digits"},
        "report": {"title", "digits", *latex} - {"label"},
    }[form]
    return [key for key in output.given() if key not in {"show", "path", *of_form, *call_keys(output.show)}]
