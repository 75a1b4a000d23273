"""Copies of the inputs that can be read only once: standard input, pipes and devices."""

import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from rocframe.errors import DataError


class Spool(ExitStack):
    """Each stream is copied the first time that it is asked for. The copies are removed on leaving."""

    def __init__(self) -> None:
        super().__init__()
        self._copies: dict[object, Path] = {}

    def copy_of(self, stream: Path | None) -> Path:
        """Return the path of a stream's copy. A `stream` of None means standard input."""
        try:
            identity = None if stream is None else stream.stat()[1:3]
            if identity not in self._copies:
                if stream is not None:
                    with stream.open("rb") as file:
                        self._copies[identity] = self._copy(file)
                elif sys.stdin is not None:
                    self._copies[identity] = self._copy(sys.stdin.buffer)
                else:
                    raise DataError("standard input is closed")
        except OSError as error:
            place = tempfile.gettempdir()
            raise DataError(f"{stream or 'standard input'}: cannot be copied to {place}: {error.strerror}") from error
        return self._copies[identity]

    def _copy(self, stream: BinaryIO) -> Path:
        path = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="rocframe-"))) / "input"
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return path
