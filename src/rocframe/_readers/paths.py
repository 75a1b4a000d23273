"""Path patterns: `*`, `?`, `**`, and `{name}`, which becomes a column. Brackets are plain characters."""

import glob
import heapq
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from rocframe._core.labels import naturally_sorted
from rocframe.errors import DataError

_SPECIAL = re.compile(r"(\*\*/|\*+|\?|\{[^{}/]+\})")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

_LEFTOVERS = ("~$*", "*~", "thumbs.db", "desktop.ini")
"""What Excel, editors and Windows leave beside a file."""
_MARKERS = ("_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", "_temporary")
"""What Spark and Hadoop write beside the data."""
_TABLE_FORMATS = {
    "a Delta": ("_delta_log", None),
    "a Hudi": (".hoodie", None),
    "an Iceberg": ("metadata", r"(v\d+|\d+-[-0-9a-f]+)(\.gz)?\.metadata\.json(\.gz)?"),
    "a Lance": ("_versions", r"\d+\.manifest"),
    "a Paimon": ("snapshot", r"snapshot-\d+"),
    "a Spark streaming": ("_spark_metadata", None),
}
"""The folder of the log that says which of a table's rows are current and, if its name is common, a file in it."""

Constants = dict[str, str | None]


def portable(path: str) -> str:
    """A path typed on any system."""
    return path.replace("\\", "/")


def relative(path: Path | str, start: Path | str = os.curdir) -> str:
    """On Windows, no relative path leads to another drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.normpath(path)


def shortest(path: Path) -> str:
    """As messages call a file."""
    return min(relative(path), os.path.normpath(path), key=len)


def is_hidden(name: str) -> bool:
    """Spark and Hive hide their other files behind `_` or `.`, but a partition's name may start with `_`."""
    return name[0] == "." or (name[0] == "_" and "=" not in name) or any(fnmatch(name.lower(), x) for x in _LEFTOVERS)


def _may_be_data(name: str) -> bool:
    """Whether it is not hidden, or only by a `_` that its owner may not have meant so."""
    return not is_hidden(name) or (name[0] == "_" and not any(fnmatch(name, x) for x in (*_MARKERS, *_LEFTOVERS)))


def expand(pattern: str, folder: Path, skipped: list[Path]) -> list[tuple[Path, Constants]]:
    """The files and folders that match, in natural order, each with its `{name}` values.

    Hidden ones are left out, unless the pattern itself spells the start of their name. The files that only a `_`
    hides go to `skipped`.
    """
    pattern = str(Path(portable(pattern)).expanduser().as_posix())
    pieces = _SPECIAL.split(pattern)
    try:
        if (folder / pattern).exists():
            return [(folder / pattern, {})]
    except (OSError, ValueError) as error:
        raise DataError(f"{pattern[:200]!r} is not a usable path", "path") from error
    if len(pieces) == 1:
        raise DataError(f"{pattern}: no such file in {folder}", "path")
    wildcard, regex = "", ""
    names: list[str] = []
    for i, piece in enumerate(pieces):
        if i % 2 == 0:
            wildcard, regex = wildcard + glob.escape(piece), regex + re.escape(piece)
        elif piece[0] != "{":
            wildcard, regex = wildcard + piece, regex + {"**/": "(?:.*/)?", "?": "[^/]"}.get(piece, "[^/]*?")
        elif piece[1:-1] in names:
            wildcard, regex = wildcard + "?*", regex + f"(?P=g{names.index(piece[1:-1])})"
        else:
            wildcard, regex = wildcard + "?*", regex + f"(?P<g{len(names)}>[^/]+?)"
            names.append(piece[1:-1])
    # A name that takes as little as it can, and one that takes as much, must agree.
    sparing, greedy = re.compile(regex), re.compile(regex.replace("[^/]+?", "[^/]+"))
    spelt = [part for part in wildcard.split("/") if part and part[0] not in "*?"]
    of_hive = re.findall(r"=\{([^{}/]+)\}/", pattern + "/")
    found: list[tuple[Path, Constants]] = []
    matches = glob.glob(wildcard, root_dir=folder, recursive=True)  # noqa: PTH207
    for match in naturally_sorted(Path(match).as_posix() for match in matches):
        if (one := sparing.fullmatch(match)) and (other := greedy.fullmatch(match)):
            if hidden := [x for x in Path(match).parts if is_hidden(x) and not any(fnmatch(x, own) for own in spelt)]:
                if all(map(_may_be_data, hidden)):
                    skipped += _files_under(folder / match) if (folder / match).is_dir() else [folder / match]
                continue
            if one.groups() != other.groups():
                readings = " or ".join(", ".join(reading.groups()) for reading in (one, other))
                raise DataError(f"{match} fits {pattern} in two ways ({readings}); make the `path` stricter", "path")
            values = zip(names, one.groups(), strict=True)
            found.append((folder / match, {k: _hive_value(v) if k in of_hive else v for k, v in values}))
    if not found:
        raise DataError(f"{pattern}: the `path` matches no file in {folder}", "path")
    return found


def _files_under(folder: Path) -> list[Path]:
    """Links to folders are followed last, and only to where no other way leads: `latest -> v1` adds nothing."""
    files: list[Path] = []
    seen, waiting = set(folder.resolve().parents), [(False, False, folder)]
    while waiting:
        *_, current = heapq.heappop(waiting)
        if (real := current.resolve()) in seen:
            continue
        seen.add(real)
        for path in (path for path in current.glob("*") if _may_be_data(path.name)):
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
    """Such a table keeps the files that it has replaced, so its folder holds old and new rows together."""
    for folder in {parent for own in {file.parent for file in files} for parent in (own, *own.absolute().parents)}:
        for name, (log, entry) in _TABLE_FORMATS.items():
            entries = (folder / log).glob("*")
            if (folder / log).is_dir() and (entry is None or any(re.fullmatch(entry, path.name) for path in entries)):
                raise DataError(
                    f"{shortest(folder)} is {name} table, whose files may hold rows that it has replaced; export "
                    "its current rows to Parquet, or pass them to `rocframe.apply` as `data`",
                    "path",
                )


def hive_values(path: Path) -> Constants:
    pairs = (part.partition("=") for part in path.parent.parts if "=" in part)
    return {unquote(key): _hive_value(value) for key, _, value in pairs}


def _hive_value(text: str) -> str | None:
    return None if text == _HIVE_NULL else unquote(text)
