"""Path patterns: `*`, `?`, `**`, and `{name}`, which becomes a column. Brackets are plain characters."""

import glob
import re
from pathlib import Path
from urllib.parse import unquote

from rocframe._core.labels import naturally_sorted
from rocframe.errors import DataError

_SPECIAL = re.compile(r"(\*\*/|\*+|\?|\{[^{}/]+\})")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

Constants = dict[str, str | None]


def portable(path: str) -> str:
    """A path typed on any system."""
    return path.replace("\\", "/")


def expand(pattern: str, folder: Path) -> list[tuple[Path, Constants]]:
    """The files and folders that match, in natural order, each with its `{name}` values."""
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
    found: list[tuple[Path, Constants]] = []
    matches = glob.glob(wildcard, root_dir=folder, recursive=True)  # noqa: PTH207
    for match in naturally_sorted(Path(match).as_posix() for match in matches):
        if (one := sparing.fullmatch(match)) and (other := greedy.fullmatch(match)):
            if one.groups() != other.groups():
                readings = " or ".join(", ".join(reading.groups()) for reading in (one, other))
                raise DataError(f"{match} fits {pattern} in two ways ({readings}); make the `path` stricter", "path")
            found.append((folder / match, dict(zip(names, one.groups(), strict=True))))
    if not found:
        raise DataError(f"{pattern}: the `path` matches no file in {folder}", "path")
    return found


def members(folder: Path) -> list[Path]:
    """The data files under a folder. Spark and Hive hide their other files behind `_` or `.`."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = naturally_sorted(p.as_posix() for p in inside if not any(part[0] in "._" for part in p.parts))
    if not names:
        raise DataError(f"{folder}: the folder has no data files", "path")
    return [folder / name for name in names]


def hive_values(path: Path) -> Constants:
    pairs = (part.partition("=") for part in path.parent.parts if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, _, value in pairs}
