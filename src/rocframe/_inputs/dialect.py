"""How delimited text is split into fields. This module defines a file's meaning, and Polars is only a short cut."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

WHITESPACE = " "
"""As a separator, any run of spaces and tabs."""

LONGEST_ROW = 2**26


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None

    def plainly(self, line: str) -> list[str]:
        """Split a line into fields, treating quotes as ordinary characters."""
        if self.separator == WHITESPACE:
            return re.split("[ \t]+", line.strip(" \t"))
        return line.split(self.separator)

    def readings(self, line_at: Callable[[int], str | None], first: int) -> Iterator[tuple[list[str], int]]:
        """Yield the ways to read the row that starts at line `first`, the likeliest first.

        A reading is the row's fields and its number of lines. A quote within quotes is doubled or, as R and Spark write
        it, has a backslash before it.
        """
        line = line_at(first) or ""
        if self.quote is None or self.quote not in line:
            yield self.plainly(line), 1
            return
        for may_wrap in (False, True):
            for backslash in (False, True):
                if reading := self._quoted(line_at, first, backslash, may_wrap):
                    yield reading

    def _quoted(
        self, line_at: Callable[[int], str | None], first: int, backslash: bool, may_wrap: bool
    ) -> tuple[list[str], int] | None:
        opening, inside, closing, bare = self._grammar[backslash]
        line, count, fields, size = line_at(first) or "", 1, [], 0
        at = len(line) - len(line.lstrip(" \t")) if self.separator == WHITESPACE else 0
        while True:
            if opened := opening.match(line, at):
                pieces, at = [], opened.end()
                while (end := _end(inside, line, at)) == len(line):
                    pieces.append(line[at:])
                    following, size = line_at(first + count) if may_wrap else None, size + len(line)
                    if following is None or size > LONGEST_ROW:
                        return None
                    line, count, at = following, count + 1, 0
                fields.append(self._unescaped("\n".join([*pieces, line[at:end]]), backslash))
                if not (after := closing.match(line, end)):
                    return None
            else:
                after = bare.match(line, at)
                assert after, "any text is a bare field"
                fields.append(after["text"])
            at = after.end()
            if not after["more"]:
                return fields, count

    @cached_property
    def _grammar(self) -> dict[bool, tuple[re.Pattern[str], ...]]:
        quote, separator = re.escape(self.quote or ""), re.escape(self.separator)
        pad, stop, more = " *", separator, rf"(?:(?P<more>{separator})|\Z)"
        if self.separator == WHITESPACE:
            pad, stop, more = "", " \t", r"(?:[ \t]*\Z|(?P<more>[ \t]+))"
        insides = {False: rf"(?:[^{quote}]+|{quote}{quote})*+", True: rf"(?:[^{quote}\\]+|\\.?)*+"}
        return {
            backslash: tuple(map(re.compile, (pad + quote, inside, quote + pad + more, rf"(?P<text>[^{stop}]*){more}")))
            for backslash, inside in insides.items()
        }

    def _unescaped(self, text: str, backslash: bool) -> str:
        quote = self.quote or ""
        return re.sub(rf"\\([\\{re.escape(quote)}])", r"\1", text) if backslash else text.replace(quote * 2, quote)

    def regular_lines(self, chunk: bytes, width: int) -> int:
        """Count a chunk's lines if each is a row of `width` fields that Polars would split correctly, or else return 0.

        Polars itself overlooks extra fields, pads short rows, and joins the lines between two stray quotes.
        """
        separator, quote = self.separator.encode(), (self.quote or "").encode()
        if len(separator) > 1 or len(quote) > 1 or chunk.startswith(_MISREAD_STARTS):
            return 0
        if self.separator == WHITESPACE and (
            chunk[:1] == b" " or any(x in chunk for x in (b"\t", b"  ", b"\n ", b" \n"))
        ):
            return 0
        skeleton = chunk.translate(None, bytes(set(range(256)) - {*separator, *quote, *b"\n"}))
        if quote and quote in skeleton:
            if not pl.Series([chunk]).cast(pl.String).str.contains(self._well_quoted).item():
                return 0
            skeleton = b"".join(skeleton.replace(quote * 2, b"").split(quote)[::2])
        lines = len(skeleton) // width
        return lines if skeleton == (separator * (width - 1) + b"\n") * lines else 0

    @cached_property
    def _well_quoted(self) -> str:
        """A pattern for text in which every quote is doubled, or opens or closes a field that stays on one line."""
        quote, separator = (rf"\x{ord(character):02x}" for character in (self.quote or " ", self.separator))
        field = rf"{quote}(?:[^{quote}\n]|{quote}{quote})*{quote}|[^{quote}{separator}\n]*"
        return rf"\A(?:(?:{field})[{separator}\n])*\z"


_MISREAD_STARTS = (b"x\x01", b"x^", b"x\xda", "\ufeff".encode())
"""Polars takes text that starts with these bytes to be compressed, or drops the bytes."""


def _end(pattern: re.Pattern[str], line: str, at: int) -> int:
    found = pattern.match(line, at)
    return found.end() if found else at
