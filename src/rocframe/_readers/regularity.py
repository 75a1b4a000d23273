"""Whether Polars can be trusted with a text file.

Asked for some columns, Polars overlooks extra fields, pads short rows, and joins the lines between two
stray quotes. Counting delimiters rules all that out in a fraction of the time that parsing takes.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np

_CHUNK = 2**21
_THREADS = 2
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'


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


def _plain_lines(text: np.ndarray, separator: int, width: int) -> int:
    """The number of lines, if each has `width` fields, of which the first is not empty. Else 0.

    It works on 64 bytes at a time, as the bits of a word, and so is several times as fast as finding each delimiter.
    """
    ends, separators = (np.packbits(text == x, bitorder="little").view("<u8") for x in (_NEWLINE, separator))
    if text[0] == separator or (ends << 1 & separators).any() or (ends[:-1] >> 63 & separators[1:]).any():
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
    if width > 1 and not has_quotes and (lines := _plain_lines(text, separator, width)):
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
    if b"\r" in chunk:
        length -= text[ends - 1] == _RETURN
    blank = length == fields
    return (len(ends), np.flatnonzero(blank).tolist()) if (blank | (fields == width)).all() else None
