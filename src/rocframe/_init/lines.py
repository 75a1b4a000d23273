"""The lines of a starter spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import yaml

from rocframe._spec.document import CHOOSE
from rocframe.render._text import printable


@dataclass(frozen=True)
class Line:
    key: str
    value: object
    """The key's value, or None to leave it for the user to choose."""
    comment: str = ""
    is_hint: bool = False
    """Whether it is commented out."""

    def __str__(self) -> str:
        text = f"{self.key}: {CHOOSE if self.value is None else quoted(self.value)}"
        return ("# " if self.is_hint else "") + text + (f"  # {printable(self.comment)}" if self.comment else "")


@dataclass(frozen=True)
class Proposal:
    lines: Sequence[Line]
    figure: str | None
    missing_values: list[str] = field(default_factory=list)
    truth: str | None = None

    def has(self, key: str) -> bool:
        return any(line.key == key and not line.is_hint for line in self.lines)


def choice(key: str, comment: str) -> Line:
    return Line(key, None, comment)


def hint(key: str, value: object, comment: str) -> Line:
    return Line(key, value, comment, is_hint=True)


def quoted(value: object) -> str:
    """Write a value as one line of YAML that reads back as the same value."""
    in_a_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    return in_a_list.strip()[1:-1]
