"""The options of a figure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

import polars as pl

from rocframe._core.options import whole_number
from rocframe.errors import SpecError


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
    metrics: pl.DataFrame | None = None
    thresholds: pl.DataFrame | None = None

    def check(self, kind: str) -> None:
        whole_number("digits", self.digits, 0, 15)
        if self.columns is not None:
            whole_number("columns", self.columns, 1, 10)
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in applicable(kind) and value is not field.default:
                raise SpecError(f"`{field.name}` does not apply to a {kind} figure", field.name)
        for key, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if limits is not None and not (len(limits) == 2 and 0 <= limits[0] < limits[1] <= 1):
                raise SpecError(f"`{key}` takes two rising numbers from 0 to 1, not {list(limits)}", key)


def applicable(kind: str) -> Collection[str]:
    common = {"title", "columns", "standalone", "digits"}
    if kind in ("confusion", "residuals", "rank"):
        return common
    curves = common | {"markers", "panels", "overview", "xlim", "ylim", "metrics"}
    return curves | ({"log_fpr"} if kind == "roc" else set()) | (set() if kind == "calibration" else {"thresholds"})
