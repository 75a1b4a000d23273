"""Whether Polars can be trusted with a text file.

Asked for some columns, Polars overlooks extra fields, pads short rows, and joins the lines between two
stray quotes. Counting delimiters rules all that out in a fraction of the time that parsing takes.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import BinaryIO

import numpy as np

_CHUNK = 2**20
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK) + file.readline():
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"


def blank_rows(file: BinaryIO, separator: str, width: int) -> list[int] | None:
    """The blank rows among those left in the file, or None unless every other is one line of `width` fields."""
    blanks: list[int] = []
    rows, chunks = 0, _chunks(file)
    with ThreadPoolExecutor(2) as pool:
        while batch := list(islice(chunks, 16)):
            for blank in pool.map(lambda chunk: _survey(chunk, ord(separator), width), batch):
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
