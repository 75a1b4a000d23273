"""RocKeel's configuration files, as specs."""

import os
import re
from pathlib import Path
from typing import Any

from rocframe._inputs import inputs
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.paths import portable
from rocframe._problem.options import hint
from rocframe._spec.document import read_text
from rocframe.errors import SpecError

_KEYS = ("name", "algorithm", "inputData", "outputData", "all-points", "display-markers")


def _settings(config: Path) -> dict[str, tuple[str, str]]:
    """Read each key's value, with its file and line for messages."""
    settings: dict[str, tuple[str, str]] = {}
    known = {key.lower(): key for key in _KEYS}
    for number, line in enumerate(read_text(config).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith(("#", "//", "%")):
            continue
        where = f"{config}:{number}"
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            raise SpecError(f"{where}: expected `key = value`, not {line.strip()[:60]!r}")
        if (key := known.get(name.lower())) is None:
            raise SpecError(f"{where}: unknown key {name[:60]!r}; {hint(name, _KEYS)}")
        if key in settings:
            raise SpecError(f"{where}: `{key}` is given twice")
        settings[key] = value, where
    return settings


def _paths(settings: dict[str, tuple[str, str]], key: str, config: Path) -> list[str]:
    value, where = settings.get(key, ("", str(config)))
    value = re.sub("[“”]", '"', value)
    paths = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s",]+)', value)]
    if not paths or not all(paths) or value.count('"') % 2 or "\0" in value:
        raise SpecError(f"{where}: `{key}` needs a path in double quotes")
    return [portable(path) for path in paths]


def _flag(settings: dict[str, tuple[str, str]], key: str) -> bool:
    value, where = settings.get(key, ("false", ""))
    if value.lower() not in ("true", "false"):
        raise SpecError(f"{where}: `{key}` takes true or false, not {value[:60]!r}")
    return value.lower() == "true"


def keel_spec(config: Path, files: inputs.Files) -> dict[str, Any]:
    """Build the spec that does what the configuration asks, with paths from the working directory."""
    settings = _settings(config)
    named, (target, *more) = _paths(settings, "inputData", config), _paths(settings, "outputData", config)
    if more or not target.lower().endswith(".tex"):
        raise SpecError(f"{settings['outputData'][1]}: `outputData` takes one .tex path")
    paths = [path if os.path.exists(path) else (config.parent / path).as_posix() for path in named]  # noqa: PTH110
    if not os.path.isdir(Path(target).parent) and os.path.isdir((config.parent / target).parent):  # noqa: PTH112
        target = (config.parent / target).as_posix()
    first = files.find(paths[0], Path(), "keel")[0]
    if not inputs.keel_needs(first).patterns:
        raise first.stored.error("ROC curves need a file of probabilities, and this one has hard predictions")
    classes = first.open(NeededColumns()).opened.classes

    title = settings.get("name", settings.get("algorithm", ("", "")))[0].strip('"')
    points = "all" if _flag(settings, "all-points") else "critical"
    figure = {
        "show": "roc",
        "path": target,
        "standalone": True,
        "points": points,
        "markers": _flag(settings, "display-markers"),
        "digits": 4,
    }
    return {
        "version": 1,
        **({"title": title} if title else {}),
        "inputs": [{"path": path, "format": "keel"} for path in paths],
        **({"positive": classes[0]} if len(classes) == 2 else {}),
        "multiclass": "ovr_max",
        "ties": "interleave",
        "metrics": ["auc"],
        "outputs": [
            figure
            | ({"title": title} if title else {})
            | ({"panels": ["positive"], "overview": True} if len(classes) > 2 else {})
        ],
    }
