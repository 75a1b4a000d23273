"""The options of a figure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

from rocframe._core.options import whole_number
from rocframe._core.result import Drawing, Result
from rocframe.errors import SpecError

COMMON = frozenset({"title", "columns", "standalone", "digits"})
"""The options of every figure."""


@dataclass(frozen=True)
class FigureOptions:
    title: str | None = None
    columns: int | None = None
    standalone: bool = False
    digits: int = 3
    markers: bool = False
    panels: Sequence[str] | None = None
    overview: bool = False
    xlim: Sequence[float] | None = None
    ylim: Sequence[float] | None = None
    log_fpr: bool = False
    metrics: Result | None = None
    thresholds: Result | None = None

    def check(self, kind: str, applicable: Collection[str]) -> None:
        whole_number("digits", self.digits, 0, 15)
        if self.columns is not None:
            whole_number("columns", self.columns, 1, 10)
        for field in fields(self):
            if field.name not in applicable and vars(self)[field.name] is not field.default:
                raise SpecError(f"`{field.name}` does not apply to a {kind} figure", field.name)
        for key, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if limits is not None and not (len(limits) == 2 and 0 <= limits[0] < limits[1] <= 1):
                raise SpecError(f"`{key}` takes two rising numbers from 0 to 1, not {list(limits)}", key)


def curve_options(drawing: Drawing) -> frozenset[str]:
    options = {"markers", "panels", "overview", "xlim", "ylim", "metrics"}
    if drawing.log_x:
        options.add("log_fpr")
    if drawing.of_counts:
        options.add("thresholds")
    return COMMON | options
