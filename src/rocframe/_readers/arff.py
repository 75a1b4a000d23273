"""ARFF, in which OpenML and Weka write their predictions."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from rocframe._core.options import counted
from rocframe._readers.header import Needs, locate
from rocframe._readers.part import LINE, PREVIEW_ROWS, Layout, Opened, in_batches, text_frame
from rocframe._readers.stored import Stored

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*({_QUOTED}|[^,\t'"%][^,\t%]*|) *(?:([,\t])|(?:%.*)?$)""")
_SPARSE = re.compile(rf"(\d+)\s+({_QUOTED}|[^,]*)")


def _unquoted(token: str) -> str | None:
    token = token.strip()
    if token.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t", "r": "\r"}.get(found[1], found[1]), token[1:-1])
    return None if token == "?" else token


def _values(line: str) -> list[str | None] | None:
    values, at = [], 0
    while found := _VALUE.match(line, at):
        values.append(_unquoted(found[1]))
        if not found[2]:
            return values
        at = found.end()
    return None


def _lines(stored: Stored) -> Iterator[tuple[int, str]]:
    with stored.text() as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise stored.not_text()
            if line.strip() and not line.lstrip().startswith("%"):
                yield number, line


def _attributes(stored: Stored, lines: Iterator[tuple[int, str]]) -> list[tuple[str, str | None]]:
    """Each name, with the value that a sparse row leaves out: 0, or the first label."""
    attributes: list[tuple[str, str | None]] = []
    for number, line in lines:
        if not line.lstrip().startswith("@"):
            raise stored.error(f"expected @relation, @attribute or @data, not {line.strip()[:40]!r}", number, "format")
        if line.strip().lower().startswith("@data"):
            return attributes
        if found := _ATTRIBUTE.match(line.strip()):
            labels = _values(found[2][1:].rpartition("}")[0]) if found[2].startswith("{") else None
            attributes.append((_unquoted(found[1]) or "?", labels[0] if labels else "0"))
    raise stored.error("there is no @data line")


def _rows(stored: Stored) -> Iterator[tuple[int, Sequence[str | None]]]:
    lines = _lines(stored)
    unwritten = [value for _, value in _attributes(stored, lines)]
    for number, line in lines:
        text = line.strip()
        if text.startswith("{") and text.endswith("}") and not re.search(r"\}\s*,\s*\{[^{]*$", text):
            given = {int(i): _unquoted(token) for i, token in _SPARSE.findall(text[1:-1])}
            width = max([len(unwritten), *(i + 1 for i in given)])
            values = [given.get(i, value) for i, value in enumerate(unwritten)] if width == len(unwritten) else None
        else:
            values = _values(text)
        if values is None or len(values) != len(unwritten):
            found = "the row is malformed" if values is None else counted(len(values), "value")
            cause = "" if line.endswith("\n") or len(values or ()) > len(unwritten) else "; the file is truncated"
            if text.endswith("}"):
                cause = "; a row's weight must be a column of its own"
            raise stored.error(f"{found} where there are {len(unwritten)} attributes{cause}", number)
        yield number, values


def looks_like_arff(lines: Sequence[str]) -> bool:
    """KEEL's results have the same kind of header, but two values on a row whatever the attributes."""
    header = [line.lower() for line in lines if line.startswith("@")]
    count, rows = sum(line.startswith("@attribute") for line in header), lines[len(header) :]
    if not count or not rows or any(line.startswith(("@input", "@output")) for line in header):
        return False
    return rows[0].startswith("{") or (count > 1 and "," in rows[0] and len(_values(rows[0]) or ()) == count)


def open_arff(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    names = [name for name, _ in _attributes(stored, _lines(stored))]
    frame = partial(text_frame, positions=locate(stored, names, needs))
    preview = frame(list(islice(_rows(stored), PREVIEW_ROWS))).drop(LINE)
    return Opened(preview=preview, batches=lambda _: in_batches(_rows(stored), frame))
