"""Users' own metrics."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan
from numbers import Real
from typing import Literal, get_args

import polars as pl

from rocframe._metrics import labels, probabilities, regression
from rocframe._metrics.metric import METRICS, Input, Metric
from rocframe._metrics.rowwise import Means
from rocframe._problem.options import one_of
from rocframe._problem.result import Better
from rocframe.errors import SpecError

Over = Literal["counts", "probabilities", "numbers"]

_INPUTS: dict[str, tuple[Input, list[pl.Expr]]] = {
    "counts": ("label", [labels.in_rows(count) for count in (labels.tp, labels.fp, labels.fn, labels.tn)]),
    "probabilities": ("probability", [probabilities.outcome.cast(pl.Float64), probabilities.confidence]),
    "numbers": ("regression", [regression.y, regression.predicted]),
}
"""The kind of metric, and what the formula is given."""
_NAMES = {"counts": "tp, fp, fn, tn", "probabilities": "truth, probability", "numbers": "truth, prediction"}

DEFINED: dict[str, "Definition"] = {}


@dataclass(frozen=True)
class Definition:
    name: str
    formula: Callable[..., pl.Expr]
    over: Over
    better: Better
    bounds: tuple[float, float]
    title: str

    def enter(self) -> None:
        """Check the definition and add it to the catalog.

        It replaces a user's metric of the same name, as when a notebook's cell runs again, but never a built-in metric.
        """
        self._check()
        low, high = self.bounds

        def bounded(value: pl.Expr) -> pl.Expr:
            # Results are later clipped to the bounds, to remove rounding errors. That must not hide a wrong bound, so a
            # value clearly beyond the bounds is undefined.
            slack = 1e-9 * max([1.0, *(abs(end) for end in self.bounds if abs(end) < inf)])
            return pl.when(value.is_between(low - slack, high + slack)).then(value).otherwise(nan)

        kind, inputs = _INPUTS[self.over]
        term = self.formula(*inputs).cast(pl.Float64).fill_null(nan)
        DEFINED[self.name] = self
        METRICS[self.name] = Metric(
            name=self.name,
            formula=lambda: bounded(term) if kind == "label" else Means((term,), bounded),
            input=kind,
            title=self.title.replace("{", "{{").replace("}", "}}"),
            better=self.better,
            bounds=(float(low), float(high)),
            per_class=kind != "regression",
            long_tailed=kind != "label" and high - low == inf,
            unbiased=kind != "label",
            undefined="its formula gives no number within its bounds",
        )

    def _check(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII)):
            raise SpecError(f"a metric's name has letters, digits and _, unlike {self.name!r}", "name")
        if self.name in METRICS and self.name not in DEFINED:
            raise SpecError(f"rocframe has its own metric named {self.name!r}", "name")
        if self.better not in ("higher", "lower", None) and not isinstance(self.better, float):
            raise SpecError(f"`better` is 'higher', 'lower', an ideal value or None, not {self.better!r}", "better")
        ends = self.bounds
        if not (len(ends) == 2 and all(isinstance(end, Real) for end in ends) and ends[0] < ends[1]):
            raise SpecError(f"`bounds` takes two rising numbers, not {ends!r}", "bounds")
        names = _NAMES[one_of("over", self.over, get_args(Over))].split(", ")
        trial = pl.DataFrame(
            {name: [1.0, 0.0, 0.0] if name == "truth" else [0.2, 0.7 / i, 0.4] for i, name in enumerate(names, 1)}
        )
        try:
            term = self.formula(*map(pl.col, names))
            together = trial.with_columns(value=term.cast(pl.Float64))
            alone = pl.concat(row.with_columns(value=term.cast(pl.Float64)) for row in trial.iter_slices(1))
        except (TypeError, AttributeError, pl.exceptions.PolarsError) as error:
            wanted = f"takes the Polars expressions {_NAMES[self.over]}, and gives one"
            raise SpecError(
                f"the formula of {self.name!r} {wanted}: {str(error).splitlines()[0]}", "formula"
            ) from error
        if not together["value"].round(9).equals(alone["value"].round(9)):
            raise SpecError(
                f"the formula of {self.name!r} must treat each row alone; the mean is taken for it", "formula"
            )
