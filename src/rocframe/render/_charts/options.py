"""The options of a figure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from rocframe._problem.options import several, true_or_false, whole_number
from rocframe._problem.result import Drawing, Result
from rocframe.errors import SpecError
from rocframe.render._names import Wording
from rocframe.render._notation import Notation
from rocframe.render._text import printable, shown

COMMON = frozenset(
    {
        "title",
        "columns",
        "standalone",
        "digits",
        "size",
        "dpi",
        "names",
        "terms",
        "caption",
        "label",
        "notes",
        "colours",
    }
)
"""The options of every figure."""
WITH_AXES = COMMON | {"xlabel", "ylabel"}
_LARGEST = 50


@dataclass(frozen=True)
class Limit:
    """What a requirement asks of a metric."""

    metric: str
    at: float
    sign: str
    bound: str
    scope: str

    def words(self, result: Result) -> str:
        end = "" if self.bound == "value" else f"{self.bound} bound of "
        scope = f" ({self.scope})" if self.scope else ""
        return printable(f"Required: {end}{result.title(self.metric)} {self.sign} {self.at:g}{scope}")


@dataclass(frozen=True)
class FigureOptions:
    title: str | None = None
    columns: int | None = None
    standalone: bool = False
    digits: int = 3
    size: float | Sequence[float] | None = None
    dpi: int | None = None
    names: Mapping[Any, Any] | None = None
    terms: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    caption: str | None = None
    label: str | None = None
    notes: bool = True
    colours: Mapping[Any, str] | None = None
    normalize: bool = False
    test: str | None = None
    markers: bool = False
    per_class: bool = True
    panels: Sequence[str] | None = None
    overview: bool = False
    xlim: Sequence[float] | None = None
    ylim: Sequence[float] | None = None
    log_fpr: bool = False
    metrics: Result | None = None
    thresholds: Result | None = None
    binned: Result | None = None
    distribution: Result | None = None
    parts: Result | None = None
    limits: Sequence[Limit] | None = None

    @property
    def notation(self) -> Notation:
        return Notation(self.digits, self.terms == "clinical")

    @property
    def inches(self) -> list[float]:
        return several(self.size)

    def check(self, kind: str, applicable: Collection[str], drawing: Drawing | None = None) -> None:
        whole_number("digits", self.digits, 0, 15)
        true_or_false("normalize", self.normalize)
        if self.columns is not None:
            whole_number("columns", self.columns, 1, 10)
        if self.dpi is not None:
            whole_number("dpi", self.dpi, 30, 2400)
        fits = all(isinstance(length, Real) and 0 < float(length) <= _LARGEST for length in self.inches)
        if self.size is not None and not (fits and len(self.inches) in (1, 2)):
            raise SpecError(f"`size` takes a width, or a width and a height, of up to {_LARGEST} inches", "size")
        for field in fields(self):
            if field.name not in applicable and vars(self)[field.name] is not field.default:
                raise SpecError(f"`{field.name}` does not apply to a {kind} figure", field.name)
        is_rate_axis = {"xlim": drawing is not None, "ylim": drawing is not None and drawing.y_limits is not None}
        for key, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            low, high, within = (0, 1, " from 0 to 1") if is_rate_axis[key] else (-1e300, 1e300, "")
            if limits is not None and not (len(limits) == 2 and low <= limits[0] < limits[1] <= high):
                raise SpecError(f"`{key}` takes two rising numbers{within}, not {list(limits)}", key)

    def worded(self, result: Result) -> tuple[Result, "FigureOptions"]:
        """Put a result, and the results that these options hold, in the reader's words."""
        wording = Wording.from_options(self.names, self.terms)
        others = {name: wording.apply(other) for name, other in vars(self).items() if isinstance(other, Result)}
        if not isinstance(self.colours, Mapping | None):
            raise SpecError("`colours` takes a mapping from a model, class or group to its colour", "colours")
        # Series are known by the text that the figure shows for them.
        colours = {shown(label): colour_code(colour) for label, colour in (self.colours or {}).items()}
        colours |= {text: colours[label] for label in list(colours) for text in wording.texts_for(label, result)}
        return wording.apply(result), replace(self, colours=colours, **others)  # type: ignore[arg-type]

    def colour_of(self, *labels: object) -> str | None:
        """Return the chosen colour of the first of these labels that has one."""
        colours = self.colours or {}
        return next((colours[shown(label)] for label in labels if shown(label) in colours), None)


def colour_code(colour: str) -> str:
    """Give a colour's name or code as #rrggbb."""
    from matplotlib.colors import to_hex

    try:
        return to_hex(colour)
    except ValueError:
        raise SpecError(
            f"{colour!r} is no colour; give a name such as 'teal', or a code such as '#008080'", "colours"
        ) from None


def curve_options(drawing: Drawing) -> frozenset[str]:
    if drawing.histogram:
        return WITH_AXES
    options = {"markers", "panels", "overview", "xlim", "ylim", "metrics"}
    if drawing.log_x:
        options.add("log_fpr")
    if drawing.axes_from_counts:
        options.add("thresholds")
    if drawing.overlays:
        options |= {"binned", "distribution"}
    return WITH_AXES | options
