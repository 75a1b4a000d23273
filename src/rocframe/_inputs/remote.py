"""Objects in S3, Google Cloud Storage and Azure. Credentials come from the environment of whoever reads."""

import io
import os
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from rocframe._inputs.paths import DELTA_LOG, Constants, Pattern, is_hidden, may_be_data, refuse_table
from rocframe._inputs.stored import Stored
from rocframe._problem.labels import naturally_sorted
from rocframe.errors import DataError

_ADDRESS = re.compile(r"((?:s3|gs|az)://[^/]+)/?(.*)", re.DOTALL)
_DENIED = re.compile(r"\b40[13]\b [A-Z]")
_SETTINGS = ("AWS_", "GOOGLE_", "AZURE_")
_RETRIES, _BUFFER = 3, 2**20


def is_remote(path: str) -> bool:
    return bool(_ADDRESS.fullmatch(path))


def _store(bucket: str) -> Any:
    return _connected(bucket, tuple(item for item in os.environ.items() if item[0].startswith(_SETTINGS)))


@cache
def _connected(bucket: str, environment: Hashable) -> Any:
    from obstore.store import from_url

    # Plain HTTP is used only where the environment names such an endpoint, as Polars has it.
    retries: Any = {"max_retries": _RETRIES, "retry_timeout": timedelta(minutes=1)}
    # By default a request ends after 30 seconds, however well it is going.
    options: Any = {"allow_http": True, "timeout": timedelta(days=1), "read_timeout": timedelta(minutes=1)}
    return from_url(bucket, client_options=options, retry_config=retries)


def _aws_keys() -> tuple[dict[str, str], int]:
    """Give Polars the environment's AWS keys, which obstore uses too.

    Left to itself, Polars keeps the first keys that it has seen, and adds the session token of any profile in
    ~/.aws/credentials. The keys given here expire at once, so that they are read again.
    """
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    return {name: os.environ[name.upper()] for name in names if os.environ.get(name.upper())}, 0


def failure(name: str, error: BaseException) -> DataError:
    """Turn a store's error into a message.

    The store's answer may quote the request's keys, so only its gist is told.
    """
    text = str(error) or type(error).__name__
    if re.search(r"\b412\b [A-Z]|PreconditionFailed", text):
        cause = "it changed while it was read"
    elif code := re.search(r"<Code>(\w+)</Code>", text):
        cause = f"the store answers {code[1]}"
    elif _DENIED.search(text):
        cause = "access is denied"
    elif re.search(r"error sending request|(request or response|decoding response) body|timed out", text):
        cause = "the connection to the store failed"
    elif key := re.search(r'Path (".*") contained empty path segment', text):
        cause = f"its folder cannot be listed while it has the key {key[1]}, with two slashes in a row; delete that one"
    else:
        cause = re.sub(r"\?\S+", "", text.splitlines()[0])
    for setting, secret in os.environ.items():
        if setting.startswith(_SETTINGS) and re.search("KEY|SECRET|TOKEN|SAS", setting) and len(secret) > 7:
            cause = cause.replace(secret, "...")
    return DataError(f"{name}: cannot be read: {cause}", "path")


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise failure(name, error) from None


@dataclass(frozen=True, kw_only=True)
class Remote(Stored):
    """An object in a store. Its `name` is its address, and its `path` only spells its key."""

    bucket: str
    key: str
    length: int
    tag: str | None

    is_local = False

    @property
    def size(self) -> int:
        return self.length

    @property
    def identity(self) -> Hashable:
        return self.name

    def version(self) -> dict[str, Any]:
        return {"size": self.length, "etag": self.tag and self.tag.strip('"')}

    def raw(self) -> BinaryIO:
        return io.BufferedReader(_Ranges(self), _BUFFER)

    def read(self, start: int, stop: int) -> bytes:
        """Read a range of bytes from the version that was listed, and from no other."""
        if start >= (stop := min(stop, self.length)):
            return b""
        options = {"range": (start, stop)} | ({"if_match": self.tag} if self.tag else {})
        with _reaching(self.name):
            return bytes(_store(self.bucket).get(self.key, options=options).bytes())

    def refuse_changed(self) -> None:
        """Raise if the object has changed. Polars' own reads do not ask for the version that was listed."""
        self.read(0, 1)

    def ends(self) -> tuple[bytes, bytes]:
        return self._ends

    @cached_property
    def _ends(self) -> tuple[bytes, bytes]:
        return self.read(0, 8), self.read(max(0, self.length - 8), self.length)

    def scan(self, scanner: Callable[..., pl.LazyFrame]) -> pl.LazyFrame:
        # The provider runs where the plan does, so a plan that is sent to workers holds no credentials.
        provider = _aws_keys if self.bucket.startswith("s3:") and os.environ.get("AWS_ACCESS_KEY_ID") else None
        options = {"credential_provider": provider, "storage_options": {"max_retries": _RETRIES}}
        return scanner(self.name, glob=False, hive_partitioning=False, **options)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Explain a failure to read, and drop the original error so that no traceback shows it."""
        try:
            with super().explained():
                yield
        except DataError as error:
            raise error from None

    def unreadable(self, error: BaseException) -> DataError:
        if "out of specification" in str(error).lower():
            # Parts of two versions look like a damaged file.
            self.refuse_changed()
        return failure(self.name, error)


class _Ranges(io.RawIOBase):
    def __init__(self, remote: Remote) -> None:
        self._remote, self._at = remote, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._remote.length)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        content = self._remote.read(self._at, self._at + len(buffer))
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)

    def readall(self) -> bytes:
        start, self._at = self._at, self._remote.length
        return self._remote.read(start, self._at)


class Listing:
    """What an address leads to."""

    def __init__(self, address: str) -> None:
        found = _ADDRESS.fullmatch(address.rstrip("/"))
        assert found, "`is_remote` has accepted it"
        self.address, self._bucket, self._pattern = found[0], found[1], Pattern(found[2])
        if re.search("[@?]", self._bucket) or re.search(r"\?.*\w=", found[2].rpartition("/")[2]):
            raise DataError("an address takes no credentials or query; set them in the environment", "path")

    def is_delta_table(self) -> bool:
        return self._pattern.is_plain and self._names_in(self._pattern.text, DELTA_LOG) is not None

    def objects(self, encoding: str | None, skipped: list[Path]) -> list[tuple[Remote, Constants, bool]]:
        """List the objects that match, each with its `{name}` values and whether it was found within a folder."""
        pattern = self._pattern

        def remote(entry: dict[str, Any]) -> Remote:
            key, facts = entry["path"], {"bucket": self._bucket, "length": entry["size"], "tag": entry["e_tag"]}
            return Remote(f"{self._bucket}/{key}", Path(key), encoding, key=key, **facts)

        with _reaching(self.address):
            store = _store(self._bucket)
            if pattern.is_plain and pattern.text and (entry := _head(store, pattern.text)):
                return [(remote(entry), {}, False)]
            top = pattern.text if pattern.is_plain else pattern.start.rpartition("/")[0]
            listed = {entry["path"]: entry for page in store.list(top or None, chunk_size=1000) for entry in page}
        # Some tools mark a folder by an empty object, which lacks the suffix that an empty file would have.
        suffixes = {Path(key).suffix for key in listed if listed[key]["size"]} - {""}
        found = []
        for key in naturally_sorted(key for key in listed if listed[key]["size"] or Path(key).suffix in suffixes):
            if (match := next(filter(pattern.fits, [*_folders_of(key), key]), None)) is None:
                continue
            within = [name for name in key[len(match) :].split("/") if name and is_hidden(name)]
            if not (hidden := [*pattern.hidden_in(match), *within]):
                found.append((remote(listed[key]), pattern.values(match), match != key))
            elif all(map(may_be_data, hidden)):
                skipped.append(Path(key))
        self._refuse_tables({folder for file, *_ in found for folder in _folders_of(file.key)}, top, list(listed))
        if not found:
            raise DataError(f"{self.address}: the `path` matches no object", "path")
        return found

    def _refuse_tables(self, folders: set[str], top: str, listed: list[str]) -> None:
        """Raise if any folder is a table in a format such as Delta. `listed` already has every key under `top`."""
        contents: dict[str, list[str]] = {}
        for key in listed:
            for folder in _folders_of(key):
                contents.setdefault(folder, []).append(key.rpartition("/")[2])

        def names_in(folder: str, log: str) -> list[str] | None:
            if len(folder) < len(top):
                return self._names_in(folder, log)
            return contents.get(f"{folder}/{log}".lstrip("/"))

        for folder in sorted(folders):
            refuse_table(f"{self._bucket}/{folder}", partial(names_in, folder))

    def _names_in(self, folder: str, log: str) -> list[str] | None:
        """List the first page of names in a folder's log, or return None if there are none or access is denied.

        Access may be granted to an address alone, and not to the folders around it.
        """
        from obstore.exceptions import BaseError

        with _reaching(self.address):
            store = _store(self._bucket)
        try:
            page: Any = next(iter(store.list(f"{folder}/{log}".lstrip("/"), chunk_size=1000)), [])
        except (BaseError, OSError) as error:
            if _DENIED.search(str(error)):
                return None
            raise failure(self.address, error) from None
        return [entry["path"].rpartition("/")[2] for entry in page] or None


def _head(store: Any, key: str) -> dict[str, Any] | None:
    try:
        return dict(store.head(key))
    except FileNotFoundError:
        return None


def _folders_of(key: str) -> list[str]:
    """List the folders that hold a key, from the bucket's root, whose name is empty, down."""
    names = key.split("/")
    return ["/".join(names[:count]) for count in range(len(names))]
