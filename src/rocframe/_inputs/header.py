"""Finding a table's header by the columns that are needed of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import polars as pl

from rocframe._inputs.stored import Stored
from rocframe._problem.columns import CLASS, match_pattern
from rocframe._problem.labels import label_text, likeness
from rocframe._problem.nested import Wanted
from rocframe._problem.options import hint
from rocframe._problem.spelling import is_number

SEARCHED_ROWS = 50
"""The header is looked for among this many rows."""


@dataclass(frozen=True)
class NeededColumns:
    """The columns that are needed from a file, by name. With no names at all, every column is wanted."""

    numbers: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    """Further columns of numbers, as in `p_{class}`."""
    labels: tuple[str, ...] = ()
    """The only classes that a pattern stands for, if they are listed."""
    optional: tuple[str, ...] = ()
    """The columns that the file may lack, because the path supplies them or only other tasks have them."""
    label_patterns: tuple[str, ...] = ()
    """The `patterns` whose columns say whether a label applies, in numbers or in words."""
    rename: tuple[tuple[str, str], ...] = ()
    """Pairs of a name in the file and the name by which that column is needed."""

    @property
    def paths(self) -> Wanted:
        """All the names and patterns that may lead into nested values."""
        return [*self.texts, *self.numbers, *self.patterns, *dict(self.rename)] or None

    def renamed(self, header: Sequence[str]) -> Sequence[str]:
        names = {_likeness(old): new for old, new in self.rename}
        return [names.get(_likeness(name), name) for name in header] if names else header

    @property
    def required(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.texts, *self.numbers]) if name not in self.optional]

    def given(self, names: Iterable[str]) -> "NeededColumns":
        return replace(self, optional=(*self.optional, *names))

    def classes(self, header: Sequence[str]) -> dict[str, str]:
        """Map the names that fit a pattern, as the pattern spells them, to their spellings in the header."""
        if not self.patterns:
            return {}
        taken = {_likeness(name) for name in (*self.texts, *self.numbers)}
        free, classes = [name for name in header if name and _likeness(name) not in taken], dict[str, str]()
        for pattern in self.patterns:
            found = match_pattern(pattern, free, ()) or match_pattern(pattern, free, (), any_case=True)
            if listed := {form for label in self.labels for form in _label_forms(label)}:
                found = {label: name for label, name in found.items() if _label_forms(label) & listed}
            classes |= {pattern.replace(CLASS, label): name for label, name in found.items()}
        return classes

    def flags(self, header: Sequence[str]) -> list[str]:
        """List the columns that say whether a label applies. Their longest fitting pattern is in `label_patterns`."""
        patterns = sorted(self.patterns, key=len) if self.label_patterns else []
        longest = {
            name: pattern for pattern in patterns for name in match_pattern(pattern, header, self.texts).values()
        }
        return [name for name, pattern in longest.items() if pattern in self.label_patterns]

    def met_by(self, header: Sequence[str]) -> int:
        header = self.renamed(header)
        names = {_likeness(name) for name in header}
        return sum(_likeness(name) in names for name in self.required) + (len(self.classes(header)) > 1)

    def fully_met_by(self, header: Sequence[str]) -> bool:
        return self.met_by(header) == len(self.required) + bool(self.patterns)


def _label_forms(label: str) -> set[str]:
    return {likeness(label), label_text(label, pl.Float64())}


@lru_cache(maxsize=10_000)
def _likeness(name: str) -> str:
    """Reduce a name for comparing. A name that wraps within its cell is the same name."""
    return likeness(" ".join(name.split()))


def locate(stored: Stored, header: Sequence[str], needs: NeededColumns, line: int | None = None) -> dict[str, int]:
    """Find the position of each needed column. An exact name wins over one in another letter case.

    If every column is wanted, a repeated name stands for its first column. Repeats are a fault only in a column that is
    asked for by name.
    """
    for old in (old for old, _ in needs.rename if _likeness(old) not in map(_likeness, header)):
        raise stored.error(f"`rename` finds no column {old!r}; {hint(old, filter(None, header))}", line, "rename")
    header = needs.renamed(header)
    classes, located = needs.classes(header), {}
    exact: dict[str, list[int]] = {}
    alike: dict[str, list[int]] = {}
    for i, name in enumerate(header):
        exact.setdefault(name, []).append(i)
        alike.setdefault(_likeness(name), []).append(i)
    wanted = {name: name for name in (*needs.texts, *needs.numbers)} | classes
    for name, spelled in (wanted or {name: name for name in header if name}).items():
        positions = exact.get(spelled) or alike.get(_likeness(spelled), [])
        if len(positions) > 1 and wanted:
            raise stored.error(f"there are {len(positions)} columns named {name!r}; rename or remove one", line)
        if positions:
            located[name] = positions[0]
        elif name not in needs.optional:
            advice = hint(name, filter(None, header))
            if line and needs.met_by(header) == 0:
                advice += "; if these are not the names, set `separator`, `skip_rows` or, without a header, `columns`"
            raise stored.error(f"no column {name!r}; {advice}", line)
    if needs.patterns and len(classes) < 2:
        raise stored.error(f"no two columns fit the `score` pattern {needs.patterns[0]!r}", line, "score")
    return located


def fitness(header: Sequence[str], below: Sequence[str], needs: NeededColumns) -> tuple[int, bool, int]:
    """Score a row as the header: by the needs that it meets, and then by whether it has the next row's width."""
    filled = sum(map(bool, header))
    # A title leaves most of its fields empty. So may a header, but then its names stand above numbers.
    names_numbers = not any(map(is_number, header)) and any(
        name and is_number(value) for name, value in zip(header, below, strict=False)
    )
    fits = len(below) - len(header) in (0, 1) and filled > 1 and (filled >= sum(map(bool, below)) - 1 or names_numbers)
    return needs.met_by(header), fits, min(filled, 2)
