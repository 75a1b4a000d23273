"""YAML as plain text values with their positions. Field types decide later what `no` or `010` means."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rocframe.errors import SpecError

MAX_BYTES = 256_000
MAX_DEPTH = 12
CHOOSE = "CHOOSE"
"""What `rocframe init` writes where the user must decide."""

Location = tuple[str | int, ...]

_HINTS = {
    "\u00a0": "replace the non-breaking space with a plain one",
    r"(^|[\s\[,])\*": "quote a path that starts with *",
    r"\{\w+\}": "quote text that holds {braces}",
    r'"[^"]*\\': "use single quotes around a backslash",
    r"^ *\t": "indent with spaces, not tabs",
    r":\s.*:\s": "quote text that holds a colon",
    r"[:-]\s+[%@`!&]": "quote text that starts with a sign",
}


@dataclass(frozen=True)
class Fault:
    at: Location
    message: str
    on_key: bool = False


@dataclass
class Origin:
    """Where a spec came from, and where in it each key and value stands."""

    name: str = "spec"
    folder: Path = Path()
    file: Path | None = None
    keys: dict[Location, tuple[int, int]] = field(default_factory=dict)
    values: dict[Location, tuple[int, int]] = field(default_factory=dict)

    def position(self, fault: Fault) -> tuple[int, int] | None:
        """Return the line and column of a fault, or of the deepest part of its location that the text has."""
        found: Location = ()
        for step in fault.at:
            if (*found, step) in self.values:
                found = (*found, step)
        return (self.keys.get(found) if fault.on_key else None) or self.values.get(found)

    def error(self, faults: Iterable[Fault]) -> SpecError:
        lines = []
        for fault in sorted(dict.fromkeys(faults), key=lambda fault: self.position(fault) or (0, 0)):
            where = self.position(fault) or ([".".join(map(str, fault.at))] if fault.at else [])
            lines.append(f"{':'.join(map(str, [self.name, *where]))}: {fault.message}")
        return SpecError("\n".join(dict.fromkeys(lines)))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SpecError(f"{path}: a spec or configuration may have at most {MAX_BYTES:,} bytes")
        return content.decode("utf-8-sig")
    except UnicodeError as error:
        raise SpecError(f"{path}: is not UTF-8 text; save it in that encoding") from error
    except (OSError, ValueError) as error:
        raise SpecError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from error


class _Builder:
    def __init__(self, text: str, origin: Origin) -> None:
        self.lines, self.origin = text.splitlines(), origin
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.BaseLoader)
        self.faults: list[str] = []

    def located(self, mark: Any, message: str, hinted: bool = False) -> str:
        line = self.lines[mark.line] if mark.line < len(self.lines) else ""
        hints = [hint for pattern, hint in _HINTS.items() if hinted and re.search(pattern, line[:500])]
        return f"{self.origin.name}:{mark.line + 1}:{mark.column + 1}: {'; '.join([message, *hints[:1]])}"

    def value(self, event: Any, at: Location) -> Any:
        mark = event.start_mark
        self.origin.values[at] = (mark.line + 1, mark.column + 1)
        if event.anchor or getattr(event, "tag", None):
            raise SpecError(self.located(mark, "a spec has no YAML aliases, anchors or tags", hinted=True))
        if len(at) > MAX_DEPTH:
            raise SpecError(self.located(mark, f"a spec nests at most {MAX_DEPTH} levels deep"))
        if isinstance(event, yaml.ScalarEvent):
            return self.scalar(event, at)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self.value(item, (*at, i)) for i, item in enumerate(self.until(yaml.SequenceEndEvent))]
        mapping: dict[str, Any] = {}
        for key in self.until(yaml.MappingEndEvent):
            place = key.start_mark
            if not isinstance(key, yaml.ScalarEvent):
                raise SpecError(self.located(place, "a key must be plain text", hinted=True))
            name = self.text_of(key)
            if name in mapping:
                self.faults.append(self.located(place, f"the key {name!r} is given twice"))
            self.origin.keys[*at, name] = (place.line + 1, place.column + 1)
            mapping[name] = self.value(next(self.events), (*at, name))
        if event.flow_style and list(mapping.values()) == [None] and at[-1:] in [("score",), ("path",)]:
            self.faults.append(self.located(mark, "quote text that starts with a brace"))
        return mapping

    def scalar(self, event: Any, at: Location) -> str | None:
        text = self.text_of(event)
        if text == CHOOSE and not event.style:
            self.faults.append(
                self.located(event.start_mark, f"replace {CHOOSE}; the comment beside it lists the choices")
            )
        if event.style == '"' and re.search(r"[\x00-\x1f\x85]", text) and at[-1:] != ("separator",):
            self.faults.append(
                self.located(event.start_mark, "in double quotes a backslash is an escape; use single quotes")
            )
        if not event.style and not text:
            advice = (
                "; quote text that starts with #" if "#" in "".join(self.lines[event.start_mark.line :][:1]) else ""
            )
            if advice or not isinstance(at[-1] if at else "", str) or len(at) < 2 or at[-2] not in ("score", "path"):
                self.faults.append(self.located(event.start_mark, f"the value is missing{advice}"))
        return None if not event.style and text in ("", "~", "null") else text

    def text_of(self, event: Any) -> str:
        """Return a scalar's text.

        JSON writes an emoji as two escapes, which PyYAML leaves apart, so they are joined.
        """
        try:
            return str(event.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise SpecError(self.located(event.start_mark, "an escape stands for half a character")) from None

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event


def parse(text: str, origin: Origin) -> Any:
    """Parse one YAML document, and record the positions of its keys and values in `origin`."""
    builder, documents = _Builder(text, origin), []
    try:
        for event in builder.events:
            if isinstance(event, yaml.NodeEvent):
                documents.append(builder.value(event, ()))
    except yaml.MarkedYAMLError as error:
        raise SpecError(builder.located(error.problem_mark, f"not valid YAML: {error.problem}", hinted=True)) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if isinstance(error, SpecError):
            raise
        raise SpecError(f"{origin.name}:1:1: not valid YAML: {str(error).splitlines()[0]}") from error
    if builder.faults:
        raise SpecError("\n".join(builder.faults))
    if len(documents) != 1:
        raise SpecError(f"{origin.name}:1:1: expected one YAML document, not {len(documents)}")
    return documents[0]
