"""Axes: their ticks, and how values map to positions on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import numpy.typing as npt
import polars as pl

from rocframe.render._chart import Axis

Floats = npt.NDArray[np.float64]
Warp = Literal["linear", "log", "probit"]

_ROUND_RATES = (
    1e-6,
    1e-5,
    1e-4,
    0.001,
    0.002,
    0.005,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.4,
    0.6,
    0.8,
    0.9,
    0.95,
    0.99,
    0.999,
)


def _probit(values: Floats) -> Floats:
    from scipy.special import ndtri

    quantiles: Floats = ndtri(values)
    return quantiles


@dataclass(frozen=True)
class Scale:
    """The stretch of values that an axis shows."""

    label: str
    low: float
    high: float
    kind: Warp = "linear"

    def share(self, values: Floats) -> Floats:
        """Map values to positions from 0 to 1 along the axis."""
        warp = {"linear": np.asarray, "log": np.log10, "probit": _probit}[self.kind]
        low, high = warp(np.array([self.low, self.high]))  # type: ignore[operator]
        shares: Floats = (warp(values) - low) / (high - low)  # type: ignore[operator]
        return shares

    def coordinates(self, values: Floats) -> Floats:
        """Map values to the chart's coordinates.

        Renderers know only linear and log axes, so a probit axis is drawn as linear in normal quantiles.
        """
        return _probit(values) if self.kind == "probit" else values

    def at(self, share: float) -> float:
        """Return the coordinate of a position from 0 to 1 along the axis."""
        low, high = self.coordinates(np.array([self.low, self.high])).tolist()
        return float(low * (high / low) ** share if self.kind == "log" else low + share * (high - low))

    def bends(self) -> Floats:
        """Return the values at which to split a straight segment, since a warped axis shows it as a curve."""
        if self.kind == "linear":
            return np.array([self.low, self.high])
        odds = np.geomspace(self.low, 1, 120)
        values = np.concatenate([odds, 1 - odds, [self.low, self.high]])
        return np.unique(values[(values >= self.low) & (values <= self.high)])

    def axis(self) -> Axis:
        if self.kind == "linear":
            # A little room at the ends keeps a curve along the edge in sight.
            pad = 0.02 * (self.high - self.low)
            low = self.low - pad if self.low == 0 else self.low
            high = self.high + pad if self.high == 1 else self.high
            return Axis(label=self.label, limits=(low, high), ticks=even_ticks(self.low, self.high))
        if self.kind == "log":
            powers = range(math.floor(math.log10(self.low)), 1)
            rounds = [m * 10.0**k for k in powers for m in ((1, 2, 5) if self.high / self.low < 100 else (1,))]
        else:
            # Round rates lie unevenly on this axis, so those too near the one before are left out.
            rounds = []
            for rate in _ROUND_RATES:
                if rate >= self.low * 0.999 and (not rounds or np.ptp(self.share(np.array([rounds[-1], rate]))) > 0.11):
                    rounds.append(rate)
        rounds = [x for x in rounds if self.low * 0.999 <= x <= self.high * 1.001]
        values = np.array(rounds if len(rounds) > 1 else [self.low, self.high])
        texts = [f"{100 * x:g}" if self.kind == "probit" else f"{x:g}".replace("e-0", "e-") for x in values]
        low, high = self.coordinates(np.array([self.low, self.high])).tolist()
        ticks = tuple(zip(self.coordinates(values).tolist(), texts, strict=True))
        return Axis(label=self.label, limits=(low, high), ticks=ticks, log=self.kind == "log")


def even_ticks(low: float, high: float) -> tuple[tuple[float, str], ...]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 5.01))
    step = next(unit * m for m in (1, 2, 5, 10) if (high - low) / (unit * m) <= 6.01)
    places = max(0, -math.floor(math.log10(step) + 1e-9))
    values = [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    plain = places <= 5 and max(abs(low), abs(high)) < 1e6
    digits = max(8, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
    return tuple((x, f"{x:z.{places}f}" if plain else f"{x:z.{digits}g}") for x in values)


def crowded(labels: Sequence[str], room: int) -> bool:
    """Tell whether the ticks' labels would not fit side by side in this many characters."""
    return max(map(len, labels)) * len(labels) > room


def probit_limits(rates: pl.Series) -> tuple[float, float] | None:
    """Give the round rates next beyond the least and the greatest of these."""
    if rates.is_empty():
        return None
    least, most = rates.to_numpy().min(), rates.to_numpy().max()
    low = max((rate for rate in _ROUND_RATES[:-1] if rate < least), default=_ROUND_RATES[0])
    return low, min((rate for rate in _ROUND_RATES if rate > max(most, low)), default=_ROUND_RATES[-1])


def rate_scale(label: str, limits: Sequence[float] | None, kind: Warp, least: float) -> Scale:
    """Build the scale of a rate.

    A warped axis cannot reach 0, so it starts at the power of ten below the `least` rate to be shown.
    """
    low, high = limits or (0.0, 0.8 if kind == "probit" else 1.0)
    if kind != "linear" and low == 0:
        low = min(10.0 ** math.floor(math.log10(max(least, 1e-6))), high / 10)
    return Scale(label, low, min(high, 0.999) if kind == "probit" else high, kind)
