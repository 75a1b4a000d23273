"""The manifest: what the outputs were made from. It has no clock time and no absolute path."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rocframe._analyses.analysis import RowAnalysis
from rocframe._inputs.paths import portable, relative
from rocframe._inputs.stored import Stored
from rocframe._problem.keywords import SEED
from rocframe._spec.plan import Plan
from rocframe._version import __version__
from rocframe.errors import SpecError

VERSION = 1
_LAST_CORRECTED = (2, 0, 1)
"""The latest release whose changelog corrects a result."""
_PACKAGES = ("polars", "numpy", "scipy", "matplotlib")


def _relative(path: Path | str, folder: Path) -> str:
    return Path(relative(path, folder)).as_posix()


def _spec(plan: Plan) -> dict[str, Any]:
    """Return the spec as the manifest records it.

    Defaults are left out, so that a key added to the language later makes no manifest stale.
    """
    spec = plan.spec.model_dump(mode="json", exclude_unset=True)
    joined = [entry for join in spec.get("join", []) for entry in join["inputs"]]
    for entry, key in [
        (spec, "manifest"),
        *((entry, "path") for entry in [*spec["inputs"], *joined, *spec.get("outputs", [])]),
    ]:
        if Path(portable(entry[key])).is_absolute():
            entry[key] = _relative(portable(entry[key]), plan.spec._origin.folder)
    return spec


def _inputs(plan: Plan) -> list[dict[str, Any]]:
    folder = plan.spec._origin.folder

    def path(stored: Stored) -> str:
        return "-" if stored.spooled else _relative(stored.path, folder) if stored.is_local else stored.name

    return [{"path": path(part.stored)} | part.stored.version() for part in plan.dataset.every_part]


def _versions(entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {str(entry["path"]): {key: entry[key] for key in entry if key not in ("path", "rows")} for entry in entries}


def manifest_content(plan: Plan, contents: Mapping[Path, bytes]) -> bytes:
    record = {
        "manifest_version": VERSION,
        "spec": _spec(plan),
        "calls": [
            {"function": analysis.call, **plan.keywords_of(analysis)}
            for analysis in plan.analyses
            if isinstance(analysis, RowAnalysis)
        ],
        "seed": SEED if plan.spec.seed is None else plan.spec.seed,
        "packages": {"rocframe": __version__} | {name: version(name) for name in _PACKAGES},
        "inputs": [entry | {"rows": rows} for entry, rows in zip(_inputs(plan), plan.dataset.row_counts, strict=True)],
        "outputs": [
            {"path": _relative(path, plan.folder), "sha256": hashlib.sha256(content).hexdigest()}
            for path, content in contents.items()
        ],
    }
    text = json.dumps(record, indent=2, ensure_ascii=False, default=lambda group: group.model_dump(exclude_unset=True))
    return (text + "\n").encode()


def staleness(plan: Plan) -> Iterator[str]:
    """Yield each reason why the outputs are not what the spec and inputs would now give."""
    if plan.manifest is None:
        raise SpecError(
            f"{plan.spec._origin.name}: there is no `manifest`, so nothing records what the outputs were made from"
        )
    if not plan.manifest.exists():
        yield f"the manifest {plan.spec.manifest} has not been written"
        return
    try:
        record = json.loads(plan.manifest.read_text("utf-8-sig"))
        if record["manifest_version"] != VERSION:
            raise SpecError(
                f"{plan.manifest}: its version is {record['manifest_version']!r}; upgrade rocframe to read it"
            )
        recorded_spec, writer_version = dict(record["spec"]), str(record["packages"]["rocframe"])
        read, written = (_versions(record[key]) for key in ("inputs", "outputs"))
    except (OSError, UnicodeError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise SpecError(f"{plan.manifest}: is not a readable manifest; `rocframe apply` writes it anew") from error

    if tuple(map(int, re.findall(r"\d+", writer_version))) < _LAST_CORRECTED:
        corrected = ".".join(map(str, _LAST_CORRECTED))
        yield f"rocframe {writer_version} wrote them, and {corrected} has corrected some results; see its changelog"
    current_spec = _spec(plan)
    for key in dict.fromkeys([*current_spec, *recorded_spec]):
        if json.dumps(current_spec.get(key)) != json.dumps(recorded_spec.get(key)) and not _reordered(
            key, current_spec, recorded_spec
        ):
            yield f"`{key}` has changed in the spec"
    found = _versions(_inputs(plan))
    for path in dict.fromkeys([*found, *read]):
        if found.get(path) != read.get(path):
            yield f"the input {path} {'is new' if path not in read else 'has changed' if path in found else 'is gone'}"
    for path, digest in written.items():
        if not (plan.folder / path).is_file():
            yield f"the output {path} is missing"
        elif Stored(path, plan.folder / path).version() != digest:
            yield f"the output {path} was changed after it was written"


def _reordered(key: str, current_spec: dict[str, Any], recorded_spec: dict[str, Any]) -> bool:
    """Tell whether a key's values differ at most in the order of a mapping. That order matters only for `score`."""
    return key != "score" and current_spec.get(key) == recorded_spec.get(key)
