"""Finding a table's header by the columns that are needed of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rocframe._core.columns import CLASS, match_pattern
from rocframe._core.labels import likeness
from rocframe._core.options import hint
from rocframe._readers.stored import Stored

SEARCHED_ROWS = 50
"""The header is looked for among this many rows."""


@dataclass(frozen=True)
class Needs:
    """Columns by name. With no names at all, every column is wanted."""

    numbers: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    pattern: str | None = None
    """Further columns of numbers, as in `p_{class}`."""
    optional: tuple[str, ...] = ()
    """Those that the path supplies, if the file does not."""

    @property
    def required(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.texts, *self.numbers]) if name not in self.optional]

    def given(self, names: Iterable[str]) -> "Needs":
        return replace(self, optional=tuple(names))

    def classes(self, header: Sequence[str]) -> dict[str, str]:
        """The names that fit the pattern, as the pattern spells them, with their spellings in the header."""
        if self.pattern is None:
            return {}
        taken = {likeness(name) for name in (*self.texts, *self.numbers)}
        free = [name for name in header if name and likeness(name) not in taken]
        found = match_pattern(self.pattern, free, ()) or match_pattern(self.pattern, free, (), any_case=True)
        return {self.pattern.replace(CLASS, label): name for label, name in found.items()}

    def met_by(self, header: Sequence[str]) -> int:
        names = {likeness(name) for name in header}
        return sum(likeness(name) in names for name in self.required) + (len(self.classes(header)) > 1)

    def fully_met_by(self, header: Sequence[str]) -> bool:
        return self.met_by(header) == len(self.required) + (self.pattern is not None)


def locate(stored: Stored, header: Sequence[str], needs: Needs, line: int | None = None) -> dict[str, int]:
    """The position of each needed column. An exact name wins over one in another letter case."""
    classes, located = needs.classes(header), {}
    exact: dict[str, list[int]] = {}
    alike: dict[str, list[int]] = {}
    for i, name in enumerate(header):
        exact.setdefault(name, []).append(i)
        alike.setdefault(likeness(name), []).append(i)
    wanted = {name: name for name in (*needs.texts, *needs.numbers)} | classes
    for name, spelled in (wanted or {name: name for name in header if name}).items():
        positions = exact.get(spelled) or alike.get(likeness(spelled), [])
        if len(positions) > 1:
            raise stored.error(f"there are {len(positions)} columns named {name!r}; rename or remove one", line)
        if positions:
            located[name] = positions[0]
        elif name not in needs.optional:
            advice = hint(name, filter(None, header))
            if line and needs.met_by(header) == 0:
                advice += "; if these are not the columns, set `separator` or `skip_rows`"
            raise stored.error(f"no column {name!r}; {advice}", line)
    if needs.pattern and len(classes) < 2:
        raise stored.error(f"no two columns fit the `score` pattern {needs.pattern!r}", line, "score")
    return located


def fitness(rows: Sequence[Sequence[str]], i: int, needs: Needs) -> tuple[int, bool, int]:
    """How well a row serves as the header: by the needs it meets, then by having the next row's width."""
    header = rows[i]
    below = next((row for row in rows[i + 1 :] if any(row)), header)
    filled = sum(map(bool, header))
    fits = len(below) - len(header) in (0, 1) and filled > 1 and filled >= sum(map(bool, below)) - 1
    return needs.met_by(header), fits, min(filled, 2)


def header_row(rows: Sequence[Sequence[str]], needs: Needs, skip_rows: int | None) -> int:
    candidates = range(min(len(rows), SEARCHED_ROWS)) if skip_rows is None else [min(skip_rows, len(rows) - 1)]
    return max(candidates, key=lambda i: fitness(rows, i, needs))
