"""A file, or standard input, as bytes and as text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import polars as pl

from rocframe.errors import DataError


@dataclass(frozen=True)
class Stored:
    name: str
    """As messages call it."""
    content: Path | bytes
    encoding: str | None = None

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def zipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    def raw(self) -> BinaryIO:
        return (
            io.BufferedReader(io.BytesIO(self.content)) if isinstance(self.content, bytes) else self.content.open("rb")
        )

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        with self.explained(), self.raw() as file:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if self.zipped else file

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """With any line ends, and no byte-order mark."""
        encoding = "utf-8-sig" if (self.encoding or "utf8").lower().replace("-", "") == "utf8" else self.encoding
        with self.binary() as file, io.TextIOWrapper(file, encoding=encoding) as text:
            yield text

    def error(self, message: str, line: int | None = None, key: str | None = None) -> DataError:
        return DataError(f"{self.name}{f':{line}' if line else ''}: {message}", key)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to read into a message that names the file."""
        try:
            yield
        except UnicodeError as error:
            raise self.not_text() from error
        except (
            OSError,
            EOFError,
            zlib.error,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
        ) as error:
            cause = getattr(error, "strerror", None) or f"it may be truncated or of another `format` ({error})"
            raise self.error(f"cannot be read: {cause.splitlines()[0]}") from error

    def not_text(self) -> DataError:
        advice = "set `encoding` (such as cp1252 or utf-16) or, if it is a binary file, `format`"
        return self.error(f"is not {self.encoding or 'UTF-8'} text; {advice}", key="encoding")
