"""Catalogs: the one home of each kind of thing that users choose by name."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from rocframe._problem.options import one_of
from rocframe.errors import SpecError


@dataclass(frozen=True)
class Parameter:
    """The number in brackets after a name, as in `fbeta(2)`."""

    symbol: str
    example: str
    wanted: str
    accepts: Callable[[float], bool]
    optional: bool = False


FPR = Parameter("f", "0.05", "from 0 to 1", lambda x: 0 <= x <= 1)
SPECIFICITY = Parameter("s", "0.9", FPR.wanted, FPR.accepts)


def rate(symbol: str, example: str) -> Parameter:
    return Parameter(symbol, example, "above 0 and at most 1", lambda x: 0 < x <= 1)


def chance(symbol: str, example: str) -> Parameter:
    return Parameter(symbol, example, "between 0 and 1", lambda x: 0 < x < 1)


def factor(symbol: str, example: str) -> Parameter:
    return Parameter(symbol, example, "above 0", lambda x: 0 < x < 1e100)


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    name: str
    parameter: Parameter | None = None

    @property
    def example(self) -> str:
        return f"{self.name}({self.parameter.example})" if self.parameter and not self.parameter.optional else self.name


E = TypeVar("E", bound=Entry)


class Catalog(dict[str, E], Generic[E]):
    """Entries by name. A catalog is read only when it is used, so entries may be added at any time."""

    def __init__(self, noun: str, group: str | None = None) -> None:
        """Other packages may offer entries in an entry-point `group`, each as a function that adds it."""
        self.noun, self.group = noun, group

    def add(self, entry: E) -> E:
        if entry.name in self:
            raise SpecError(f"there is already a {self.noun} named {entry.name!r}")
        self[entry.name] = entry
        return entry

    def choose(self, key: str, name: object) -> E:
        if self.group and str(name) not in self:
            self._install(key, str(name), self.group)
        return self[one_of(key, str(name), self, self.noun)]

    def _install(self, key: str, name: str, group: str) -> None:
        from importlib.metadata import entry_points

        for point in entry_points(group=group, name=name):
            try:
                if callable(loaded := point.load()) and name not in self:
                    loaded()
            except Exception as error:
                raise SpecError(f"the {self.noun} {name!r} of {point.value} cannot be loaded: {error}", key) from error
            if name not in self:
                raise SpecError(f"{point.value} is offered as the {self.noun} {name!r}, but does not define it", key)

    def parse(self, key: str, text: object) -> tuple[str, E, tuple[float, ...]]:
        """Split `fbeta(2)` into its spelling in results, its entry and its arguments."""
        call = re.fullmatch(r"\s*(\w+)\s*\(\s*([^()\s]*)\s*\)\s*", str(text))
        entry = self.choose(key, call[1] if call else text)
        if entry.parameter is None or (entry.parameter.optional and not call):
            if call:
                raise SpecError(f"{self.noun} {entry.name!r} takes no parameter", key)
            return entry.name, entry, ()
        try:
            value = float(call[2]) if call else math.nan
        except ValueError:
            value = math.nan
        if not call or not entry.parameter.accepts(value):
            wanted = entry.parameter.wanted
            raise SpecError(
                f"{self.noun} {text!r} needs a number {wanted}, as in {entry.name}({entry.parameter.example})", key
            )
        return f"{entry.name}({call[2]})", entry, (value,)


def imported_later(module: str, function: str) -> Callable[..., Any]:
    """Return a function that imports its module when it is first called.

    This is for entries whose modules need NumPy or SciPy, which `import rocframe` does not wait for.
    """
    return lambda *arguments: vars(import_module(f"rocframe.{module}"))[function](*arguments)
