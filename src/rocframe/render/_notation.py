"""How estimates, intervals and p-values are written."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

from rocframe._problem.result import Result
from rocframe.render._text import decimal

_NEARLY_ONE = 0.99
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Notation:
    digits: int = 3
    """The number of decimals. A percentage has two fewer, and so the same precision."""
    clinical: bool = False
    """Whether to write as medical journals do: 0.59 (0.50 to 0.68), true minus signs, and p > 0.99."""
    percent: bool = False

    def for_metric(self, result: Result, metric: str) -> "Notation":
        """Give the notation of one metric. Only a share of rows is ever a percentage."""
        return replace(self, percent=self.percent and metric in result.shares)

    def with_digits(self, digits: int) -> "Notation":
        """Give the notation of a number that is no share, such as a test's statistic."""
        return replace(self, digits=digits, percent=False)

    def exact_for(self, limit: float) -> "Notation":
        """Give a notation with enough decimals to write a limit that the user set, without rounding it."""
        needed = next((digits for digits in range(_MOST_DIGITS) if round(limit, digits) == limit), _MOST_DIGITS)
        return replace(self, digits=max(self.digits, needed))

    @property
    def brackets(self) -> str:
        return "parentheses" if self.clinical else "brackets"

    def number(self, value: float) -> str:
        return self.estimate({"value": value})

    def interval(self, lower: str, upper: str) -> str:
        return f"({lower} to {upper})" if self.clinical else f"[{lower}, {upper}]"

    def ends(self, lower: float, upper: float) -> str:
        """Write an interval that stands without its value."""
        return self.interval(self.number(lower), self.number(upper))

    def difference(self, value: float, beside: float = 0.0) -> str:
        return self._digits(value, beside) + (" pp" if self.percent else "")

    def estimate(self, row: dict[str, Any], column: str = "value") -> str:
        """Write a row's value with its spread over folds, its interval, or both."""
        numbers = {name: row[name] for name in (column, "sd", "lower", "upper") if row.get(name) is not None}
        largest = max((abs(number) for number in numbers.values() if isfinite(number)), default=0.0)
        texts = {name: self._digits(number, largest) for name, number in numbers.items()}
        text = texts[column] + ("" if not self.percent else " pp" if column == "difference" else "%")
        text += f" ± {texts['sd']}" if "sd" in texts else ""
        return text + (f" {self.interval(texts['lower'], texts['upper'])}" if "lower" in texts else "")

    def p_value(self, value: float) -> str:
        digits = max(self.digits, 3)
        if self.clinical and value > _NEARLY_ONE:
            return f">{_NEARLY_ONE}"
        return f"<{10.0**-digits:.{digits}f}" if value < 10.0**-digits else f"{value:.{digits}f}"

    def p_in_prose(self, value: float) -> str:
        """Write "p = 0.012" or "p < 0.001"."""
        text = self.p_value(value)
        return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"

    def _digits(self, value: float, beside: float) -> str:
        scale, digits = (100, max(self.digits - 2, 0)) if self.percent else (1, self.digits)
        text = decimal(scale * value, digits, scale * beside)
        return text.replace("-", "−") if self.clinical else text
