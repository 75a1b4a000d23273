"""Whether Polars can be trusted with a text file.

Asked for some columns, Polars overlooks extra fields, pads short rows, and joins the lines between two
stray quotes. Counting delimiters rules all that out in a fraction of the time that parsing takes.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import BinaryIO, TypeVar

import numpy as np

T = TypeVar("T")

_CHUNK = 2**20
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'


def _over_chunks(file: BinaryIO, look: Callable[[bytes], T]) -> Iterator[T]:
    def chunks() -> Iterator[bytes]:
        while chunk := file.read(_CHUNK) + file.readline():
            yield chunk if chunk.endswith(b"\n") else chunk + b"\n"

    remaining = chunks()
    with ThreadPoolExecutor(2) as pool:
        while batch := list(islice(remaining, 8)):
            yield from pool.map(look, batch)


def adds_up(file: BinaryIO, separator: str, width: int) -> bool:
    """Whether the rest of the file is ASCII with no quotes, and has the separators of `width` fields a line.

    Then a row can be too long only if another is too short, which shows as a null in the last column.
    """
    lock = threading.Lock()

    def count() -> tuple[int, bool]:
        """Separators less those due, in the chunks that this thread takes; and whether they were all plain."""
        text, mask, surplus = np.empty(_CHUNK, np.uint8), np.empty(_CHUNK, bool), 0
        while True:
            with lock:
                size = file.readinto(text)  # type: ignore[attr-defined]
                ends_open = size > 0 and text[size - 1] != _NEWLINE and not file.peek(1)  # type: ignore[attr-defined]
            read, found = text[:size], mask[:size]
            if not size or read.max() > 127 or np.equal(read, _QUOTE, out=found).any():
                return surplus, not size
            lines = int(np.count_nonzero(np.equal(read, _NEWLINE, out=found))) + bool(ends_open)
            surplus += int(np.count_nonzero(np.equal(read, ord(separator), out=found))) - lines * (width - 1)

    with ThreadPoolExecutor(2) as pool:
        counts = [task.result() for task in [pool.submit(count), pool.submit(count)]]
    return all(plain for _, plain in counts) and sum(surplus for surplus, _ in counts) == 0


def blank_rows(file: BinaryIO, separator: str, width: int) -> list[int] | None:
    """The blank rows among those left in the file, or None unless every other is one line of `width` fields."""
    blanks: list[int] = []
    rows = 0
    for blank in _over_chunks(file, lambda chunk: _survey(chunk, ord(separator), width)):
        if blank is None:
            return None
        blanks += (np.flatnonzero(blank) + rows).tolist()
        rows += len(blank)
    return blanks


def _survey(chunk: bytes, separator: int, width: int) -> np.ndarray | None:
    if not chunk.isascii():
        chunk.decode()
    text = np.frombuffer(chunk, np.uint8)
    delimiters = np.flatnonzero((text == separator) | (text == _NEWLINE))
    if b'"' in chunk:
        quotes = np.flatnonzero(text == _QUOTE)
        edges = (separator, _NEWLINE, _RETURN, _QUOTE)
        beside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
        quoted = np.searchsorted(quotes, delimiters) % 2 == 1
        if not np.isin(beside, edges).all() or (text[delimiters[quoted]] == _NEWLINE).any():
            return None
        delimiters = delimiters[~quoted]
    last = np.flatnonzero(text[delimiters] == _NEWLINE)
    ends, fields = delimiters[last], np.diff(last, prepend=-1)
    length = np.diff(ends, prepend=-1)
    if b"\r" in chunk:
        length -= text[ends - 1] == _RETURN
    blank: np.ndarray = length == fields
    return blank if (blank | (fields == width)).all() else None
