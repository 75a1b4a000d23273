"""The unbounded scales on which values are combined. They are the scales of the values' intervals."""

from dataclasses import dataclass
from math import inf, isfinite, log

import polars as pl

from rocframe._stats.inference import normal_quantile

value = pl.col("value")


@dataclass(frozen=True)
class Scale:
    """The logit between two bounds, the logarithm of the distance from a single bound, or without bounds the
    identity."""

    low: float = -inf
    high: float = inf

    def back(self, x: pl.Expr) -> pl.Expr:
        """Map `x` from this scale back to the metric's scale."""
        if isfinite(self.low) and isfinite(self.high):
            return self.low + (self.high - self.low) / (1 + (-x).exp())
        if isfinite(self.low):
            return self.low + x.exp()
        return self.high - (-x).exp() if isfinite(self.high) else x

    @property
    def slope(self) -> pl.Expr:
        """The derivative of the scale at the `value`."""
        terms = [1 / (value - bound).abs() for bound in (self.low, self.high) if isfinite(bound)]
        return pl.sum_horizontal(terms) if terms else pl.lit(1.0)

    def columns(self, tail: float) -> dict[str, pl.Expr]:
        """Return the `value` on this scale as `x`, and its variance `v`, from `se` by the delta method.

        A value at a bound has no place on the scale, and to leave it out would bias the result. So it is moved in by
        half a row, as is usual for a proportion. The far end of its interval tells the number of rows: with Wilson's
        end at a share d of the range, that is z² (1 - d) / d.
        """
        sides = [(sign, bound) for sign, bound in ((1, self.low), (-1, self.high)) if isfinite(bound)]
        x = pl.sum_horizontal(sign * (value - bound).abs().log() for sign, bound in sides) if sides else value
        x, v = pl.when(value.is_not_null()).then(x), (pl.col("se") * self.slope) ** 2
        for sign, bound in sides:
            reach, is_at_bound = (pl.col("upper" if sign > 0 else "lower") - bound).abs(), (value - bound).abs() < 1e-12
            rows = normal_quantile(1 - tail) ** 2 * ((self.high - self.low) / reach - 1)
            moved = (0.5 / (rows + 0.5)).log() if len(sides) == 2 else (0.5 * reach / -log(tail)).log()
            x = pl.when(is_at_bound).then(sign * moved).otherwise(x)
            v = pl.when(is_at_bound).then(2 + 1 / (rows + 0.5) if len(sides) == 2 else 2.0).otherwise(v)
        return {"x": x, "v": pl.when(v > 0).then(v)}
