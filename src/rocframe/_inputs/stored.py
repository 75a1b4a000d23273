"""An input as bytes and as text."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, TextIO, cast

import polars as pl

from rocframe.errors import DataError

_MOST_RATIO, _ANY_RATIO_UP_TO = 200, 50 * 10**6
"""A compressed file may unpack to `_MOST_RATIO` times its size, or to `_ANY_RATIO_UP_TO` bytes at any ratio."""


@dataclass(frozen=True)
class Stored:
    name: str
    """The input's name in messages."""
    path: Path
    """A regular file, which can be read many times. Only this class opens it, so a subclass may read from elsewhere."""
    encoding: str | None = None
    spooled: bool = False
    """Whether the file at `path` is a copy of a stream."""

    stamp: tuple[int, ...] | None = None
    """What `stamp_of` gave when the file was found."""
    is_local: ClassVar[bool] = True

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def zipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def identity(self) -> Hashable:
        """A value that is the same under every name of one file."""
        file = self.path.stat()
        return file.st_dev, file.st_ino or self.path

    def version(self) -> dict[str, Any]:
        """Return the facts by which a manifest tells this content from any other."""
        with self.explained(), self.raw() as file:
            return {"sha256": hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()}

    def refuse_changed(self) -> None:
        """Raise if the file has changed since it was found, as the rows may mix two versions.

        Call this after reading.
        """
        with self.explained():
            if self.stamp and self.stamp != stamp_of(self.path):
                raise self.error("it changed while it was read; run the spec again")

    def refuse_expansion(self, unpacked: int, packed: int | None = None) -> None:
        """Raise if a small file unpacks to so much that it could exhaust memory.

        `packed` bytes of it have been read.
        """
        if unpacked > _ANY_RATIO_UP_TO and unpacked > _MOST_RATIO * (packed or self.size):
            limit = f"over {_ANY_RATIO_UP_TO // 10**6} MB and over {_MOST_RATIO} times its size"
            raise self.error(f"it unpacks to {limit}; if that is meant, save it without compression")

    def raw(self) -> BinaryIO:
        return self.path.open("rb")

    def scan(self, scanner: Callable[..., pl.LazyFrame]) -> pl.LazyFrame:
        """Scan the file with one of Polars' own readers."""
        return scanner(self.path, glob=False, hive_partitioning=False)

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        with self.explained(), self.raw() as file:
            yield io.BufferedReader(_Unpacked(self, file)) if self.zipped else file

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open the file as text, accepting any line ends and dropping a byte-order mark."""
        encoding = "utf-8-sig" if (self.encoding or "utf8").lower().replace("-", "") == "utf8" else self.encoding
        with self.binary() as file, io.TextIOWrapper(file, encoding=encoding) as text:
            yield text

    def ends(self) -> tuple[bytes, bytes]:
        """Read the first and last eight bytes, which tell a binary file's format and whether the file is complete."""
        with self.explained(), self.raw() as file:
            start = file.read(8)
            file.seek(max(0, self.size - 8))
            return start, file.read()

    def is_gzip(self) -> bool:
        """Whether the content is gzip.

        The name cannot tell: a Parquet file with compressed pages is often named .gz.
        """
        return self.ends()[0].startswith(b"\x1f\x8b")

    def error(self, message: str, line: int | None = None, key: str | None = None, unit: str = "line") -> DataError:
        place = "" if not line else f":{line}" if unit == "line" else f": {unit} {line}"
        return DataError(f"{self.name}{place}: {message}", key)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to read into a message that names the file."""
        try:
            yield
        except UnicodeError as error:
            raise self.not_text() from error
        except EOFError as error:
            raise self.error("the compressed file is truncated") from error
        except (OSError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self.unreadable(error) from error

    def unreadable(self, error: BaseException) -> DataError:
        cause = (isinstance(error, OSError) and error.strerror) or str(error) or type(error).__name__
        return self.error(f"cannot be read: {cause.splitlines()[0]}")

    def not_text(self) -> DataError:
        if self.is_gzip() and not self.zipped:
            return self.error("is compressed with gzip; unpack it, or end its name in .gz")
        advice = "set `encoding` (such as cp1252 or utf-16) or, if it is a binary file, `format`"
        return self.error(f"is not {self.encoding or 'UTF-8'} text; {advice}", key="encoding")

    def not_a(self, format: str) -> DataError:
        if self.is_gzip():
            return self.error(f"is compressed with gzip, and {format} cannot be read so; unpack it")
        return self.error(f"is not {format}; set its `format`" if self.size else "the file is empty", key="format")


def stamp_of(path: Path) -> tuple[int, ...]:
    """Return facts about a file that change whenever it is written to or replaced."""
    file = path.stat()
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns


class _Unpacked(io.RawIOBase):
    def __init__(self, stored: Stored, file: BinaryIO) -> None:
        self._stored, self._packed, self._file, self._count = stored, file, gzip.GzipFile(fileobj=file), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._count += (count := self._file.readinto(buffer))
        self._stored.refuse_expansion(self._count, self._packed.tell())
        return count
