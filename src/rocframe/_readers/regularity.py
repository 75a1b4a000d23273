"""Whether Polars can be trusted with a text file.

ChosenMetric for some columns, Polars overlooks extra fields, pads short rows, and joins the lines between two
stray quotes. Counting delimiters rules all that out in a fraction of the time that parsing takes.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np

_CHUNK = 2**21
_THREADS = 2
_NEWLINE, _RETURN, _QUOTE, _SPACE, _TAB = b'\n\r" \t'


def blank_rows(file: BinaryIO, separator: str, width: int) -> list[int] | None:
    """The blank rows among those left in the file, or None unless every other is one line of `width` fields."""
    lock, stop = threading.Lock(), threading.Event()
    surveys: list[tuple[int, list[int]] | None] = []

    def work() -> None:
        # Each thread fills one buffer again and again: fresh memory would cost as much as the survey.
        chunk = bytearray(_CHUNK)
        while not stop.is_set():
            with lock:
                size = file.readinto(memoryview(chunk)[:_CHUNK])  # type: ignore[attr-defined]
                chunk[size:] = file.readline()
                if not chunk:
                    return
                place = len(surveys)
                surveys.append(None)
            surveys[place] = _survey(chunk, ord(separator), width)
            if surveys[place] is None:
                stop.set()

    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for task in [pool.submit(work) for _ in range(_THREADS)]:
                task.result()
        finally:
            stop.set()
    blanks, before = [], 0
    for survey in surveys:
        if survey is None:
            return None
        blanks += [before + row for row in survey[1]]
        before += survey[0]
    return blanks


def _bits(mask: np.ndarray) -> np.ndarray:
    return np.packbits(mask, bitorder="little").view("<u8")


def _plain_lines(text: np.ndarray, separator: int, width: int, padded: bool) -> int:
    """The number of lines, if each has `width` fields and starts with a value. Else 0.

    It works on 64 bytes at a time, as the bits of a word, and so is several times as fast as finding each delimiter.
    """
    ends, separators = _bits(text == _NEWLINE), _bits(text == separator)
    gaps = separators | _bits((text == _SPACE) | (text == _TAB)) if padded else separators
    if gaps[0] & 1 or (ends << 1 & gaps).any() or (ends[:-1] >> 63 & gaps[1:]).any():
        return 0
    lines = np.bitwise_count(ends).astype(np.int32)
    surplus = np.bitwise_count(separators) - (width - 1) * lines
    due = surplus - np.cumsum(surplus, dtype=np.int32)
    # Each round takes every word's first line end that is left, and counts the separators before it.
    for _ in range(lines.max()):
        due += width - 1
        lower = ends - 1
        if ((np.bitwise_count(separators & (ends ^ lower)) != due) & (ends != 0)).any():
            return 0
        ends &= lower
    return int(lines.sum())


def _survey(chunk: bytearray, separator: int, width: int) -> tuple[int, list[int]] | None:
    """The number of lines, and which are blank."""
    if not chunk.endswith(b"\n"):
        chunk.append(_NEWLINE)
    chunk += bytes(-len(chunk) % 64)
    text, has_quotes = np.frombuffer(chunk, np.uint8), _QUOTE in chunk
    if text.max() > 127:
        chunk.decode()
    if _RETURN in chunk and ((text[:-1] == _RETURN) & (text[1:] != _NEWLINE)).any():
        return None
    # Any run of whitespace is one separator, but Polars counts single spaces.
    if separator == _SPACE and (_TAB in chunk or _spaces_stray(text)):
        return None
    padded = any(x in chunk for x in {_SPACE, _TAB} - {separator})
    if width > 1 and not has_quotes and (lines := _plain_lines(text, separator, width, padded)):
        return lines, []
    delimiters = np.flatnonzero((text == separator) | (text == _NEWLINE))
    if has_quotes:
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
    starts = ends - length + 1
    if _RETURN in chunk:
        length -= text[ends - 1] == _RETURN
    blank = (length == fields) & (fields <= width)
    if not (blank | (fields == width)).all() or _any_without_value(text, starts[~blank], separator):
        return None
    return len(ends), np.flatnonzero(blank).tolist()


def _spaces_stray(text: np.ndarray) -> bool:
    """Whether a space lacks a value on either side."""
    space, gap = text == _SPACE, text <= _SPACE
    return bool(space[0] or (space[1:] & gap[:-1]).any() or (space[:-1] & gap[1:]).any())


def _any_without_value(text: np.ndarray, starts: np.ndarray, separator: int) -> bool:
    """Whether one of these lines holds only separators, padding and quotes."""
    filler = np.isin(np.arange(256), [separator, _SPACE, _TAB, _QUOTE, _RETURN])
    while len(starts := starts[filler[text[starts]]] + 1):
        if (text[starts] == _NEWLINE).any():
            return True
    return False
