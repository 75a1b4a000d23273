"""Path patterns: `*`, `?`, `**`, and `{name}`, which becomes a column. Brackets are plain characters."""

import glob
import heapq
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from rocframe._problem.labels import naturally_sorted
from rocframe.errors import DataError

_SPECIAL = re.compile(r"(\*\*/|\*+|\?|\{[^{}/]+\})")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

_LEFTOVERS = ("~$*", "*~", "thumbs.db", "desktop.ini")
"""What Excel, editors and Windows leave beside a file."""
_MARKERS = ("_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", "_temporary")
"""What Spark and Hadoop write beside the data."""
DELTA_LOG = "_delta_log"
_TABLE_FORMATS = {
    "a Delta": (DELTA_LOG, None),
    "a Hudi": (".hoodie", None),
    "an Iceberg": ("metadata", r"(v\d+|\d+-[-0-9a-f]+)(\.gz)?\.metadata\.json(\.gz)?"),
    "a Lance": ("_versions", r"\d+\.manifest"),
    "a Paimon": ("snapshot", r"snapshot-\d+"),
    "a Spark streaming": ("_spark_metadata", None),
}
"""For each table format, the folder of the log that says which rows are current.

Where the folder has a common name, there is also a pattern that one of its files must fit.
"""

Constants = dict[str, str | None]


def portable(path: str) -> str:
    """Turn backslashes into slashes, so that a path typed on any system can be read."""
    return path.replace("\\", "/")


def relative(path: Path | str, start: Path | str = os.curdir) -> str:
    """Make a path relative to `start` where possible. On Windows, no relative path leads to another drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.normpath(path)


def shortest(path: Path) -> str:
    """Name a file for messages, by the shorter of its relative path and its path as given."""
    return min(relative(path), os.path.normpath(path), key=len)


def is_hidden(name: str) -> bool:
    """Whether a file or folder is hidden or a leftover, going by its name.

    Spark and Hive hide their other files behind `_` or `.`, but a partition's name may start with `_`.
    """
    return name[0] == "." or (name[0] == "_" and "=" not in name) or any(fnmatch(name.lower(), x) for x in _LEFTOVERS)


def may_be_data(name: str) -> bool:
    """Whether a name is not hidden, or is hidden only by a `_` that its owner may not have meant that way."""
    return not is_hidden(name) or (name[0] == "_" and not any(fnmatch(name, x) for x in (*_MARKERS, *_LEFTOVERS)))


class Pattern:
    def __init__(self, text: str) -> None:
        self.text, self.wildcard, regex = text, "", ""
        self._names: list[str] = []
        pieces = _SPECIAL.split(text)
        self.is_plain, self.start = len(pieces) == 1, pieces[0]
        for i, piece in enumerate(pieces):
            if i % 2 == 0:
                self.wildcard, regex = self.wildcard + glob.escape(piece), regex + re.escape(piece)
            elif piece[0] != "{":
                self.wildcard += piece
                regex += {"**/": "(?:.*/)?", "?": "[^/]"}.get(piece, "[^/]*?")
            elif piece[1:-1] in self._names:
                self.wildcard, regex = self.wildcard + "?*", regex + f"(?P=g{self._names.index(piece[1:-1])})"
            else:
                self.wildcard, regex = self.wildcard + "?*", regex + f"(?P<g{len(self._names)}>[^/]+?)"
                self._names.append(piece[1:-1])
        self._sparing, self._greedy = re.compile(regex), re.compile(regex.replace("[^/]+?", "[^/]+"))
        self._spelt = [part for part in self.wildcard.split("/") if part and part[0] not in "*?"]
        self._hive_names = re.findall(r"=\{([^{}/]+)\}/", text + "/")

    def fits(self, path: str) -> bool:
        return bool(self._sparing.fullmatch(path))

    def hidden_in(self, path: str) -> list[str]:
        """List the hidden names in a path, except those whose start the pattern itself spells."""
        return [
            name
            for name in Path(path).parts
            if is_hidden(name) and not any(fnmatch(name, spelt) for spelt in self._spelt)
        ]

    def values(self, path: str) -> Constants:
        """Read the `{name}` values from a path that fits.

        The path is refused as ambiguous unless the values are the same whether each name takes as little or as much as
        it can.
        """
        sparing, greedy = self._sparing.fullmatch(path), self._greedy.fullmatch(path)
        assert sparing and greedy
        if sparing.groups() != greedy.groups():
            readings = " or ".join(", ".join(reading.groups()) for reading in (sparing, greedy))
            raise DataError(f"{path} fits {self.text} in two ways ({readings}); make the `path` stricter", "path")
        named = zip(self._names, sparing.groups(), strict=True)
        return {name: _hive_value(value) if name in self._hive_names else value for name, value in named}


def expand(path: str, folder: Path, skipped: list[Path]) -> list[tuple[Path, Constants]]:
    """Find the files and folders that match, in natural order, each with its `{name}` values.

    Hidden ones are left out. The files that only a `_` hides go to `skipped`.
    """
    text = str(Path(portable(path)).expanduser().as_posix())
    try:
        if (folder / text).exists():
            return [(folder / text, {})]
    except (OSError, ValueError) as error:
        raise DataError(f"{text[:200]!r} is not a usable path", "path") from error
    if (pattern := Pattern(text)).is_plain:
        raise DataError(f"{text}: no such file in {folder}", "path")
    found: list[tuple[Path, Constants]] = []
    matches = glob.glob(pattern.wildcard, root_dir=folder, recursive=True)  # noqa: PTH207
    for match in filter(pattern.fits, naturally_sorted(Path(match).as_posix() for match in matches)):
        if not (hidden := pattern.hidden_in(match)):
            found.append((folder / match, pattern.values(match)))
        elif all(map(may_be_data, hidden)):
            skipped += _files_under(folder / match) if (folder / match).is_dir() else [folder / match]
    if not found:
        raise DataError(f"{text}: the `path` matches no file in {folder}", "path")
    return found


def _files_under(folder: Path) -> list[Path]:
    """List the files under a folder that may be data.

    Links to folders are followed last, and only to where no other way leads, so `latest -> v1` adds nothing.
    """
    files: list[Path] = []
    seen, waiting = set(folder.resolve().parents), [(False, False, folder)]
    while waiting:
        *_, current = heapq.heappop(waiting)
        if (real := current.resolve()) in seen:
            continue
        seen.add(real)
        for path in (path for path in current.glob("*") if may_be_data(path.name)):
            if path.is_file():
                files.append(path)
            elif path.is_dir():
                heapq.heappush(waiting, (_is_within_hidden(path, folder), path.is_symlink(), path))
    return files


def _is_within_hidden(path: Path, folder: Path) -> bool:
    return any(map(is_hidden, path.relative_to(folder).parts))


def members(folder: Path, skipped: list[Path]) -> list[Path]:
    """The data files under a folder. Those that only a `_` hides go to `skipped`."""
    names = []
    for path in _files_under(folder):
        if _is_within_hidden(path, folder):
            skipped.append(path)
        else:
            names.append(path.relative_to(folder).as_posix())
    if not names:
        raise DataError(f"{folder}: the folder has no data files", "path")
    return [folder / name for name in naturally_sorted(names)]


def refuse_table_formats(files: Iterable[Path]) -> None:
    holders = {file.parent for file in files}
    for folder in {parent for holder in holders for parent in (holder, *holder.absolute().parents)}:
        refuse_table(shortest(folder), partial(_names_in, folder))


def _names_in(folder: Path, log: str) -> list[str] | None:
    return [path.name for path in (folder / log).glob("*")] if (folder / log).is_dir() else None


def refuse_table(folder: str, names_in: Callable[[str], list[str] | None]) -> None:
    """Raise if a folder is a table in a format such as Delta or Iceberg.

    Such a table keeps the files that it has replaced, so its folder holds old and new rows together. `names_in` lists a
    subfolder, or gives None if there is no such subfolder.
    """
    for name, (log, entry) in _TABLE_FORMATS.items():
        names = names_in(log)
        if names is not None and (entry is None or any(re.fullmatch(entry, file_name) for file_name in names)):
            advice = "export its current rows to Parquet, or pass them to `rocframe.apply` as `data`"
            if log == DELTA_LOG:
                advice = "give the table's own folder as the `path`, and pick its rows by `where`"
            raise DataError(
                f"{folder} is {name} table, whose files may hold rows that it has replaced; {advice}", "path"
            )


def hive_values(path: Path) -> Constants:
    pairs = (part.partition("=") for part in path.parent.parts if "=" in part)
    return {unquote(key): _hive_value(value) for key, _, value in pairs}


def _hive_value(text: str) -> str | None:
    return None if text == _HIVE_NULL else unquote(text)
