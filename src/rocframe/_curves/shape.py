"""The checked options of a curve."""

from dataclasses import dataclass
from typing import Literal

from rocframe._problem.problem import Ties

Points = Literal["all", "critical", "hull"]
Binning = Literal["uniform", "quantile"]


@dataclass(frozen=True)
class Shape:
    points: Points
    ties: Ties
    bins: int
    binning: Binning
    uses_top_class: bool = False
    thinned: bool = False
    """Whether the curve is only drawn, and so needs no more points than a reader can tell apart."""
