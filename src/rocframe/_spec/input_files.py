"""From a spec's entries to the files that they name."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from rocframe._inputs.inputs import Files, Found
from rocframe._inputs.part import Layout
from rocframe._inputs.paths import shortest
from rocframe._problem.findings import Finding, tell
from rocframe._problem.options import listing
from rocframe._spec.models import Input
from rocframe.errors import SpecError


def find_inputs(
    entries: Sequence[Input], folder: Path, files: Files, memory: int | None, paths: Sequence[str] = ()
) -> tuple[list[Found], list[Finding]]:
    """The files, and any warning of others that were left out. `paths` stand in for those of the entries."""
    if paths:
        if len(entries) not in (1, len(paths)):
            raise SpecError(f"the spec has {len(entries)} inputs, so give --input once for each")
        entries, folder = list(entries) * (len(paths) // len(entries)), Path()
    found: list[Found] = []
    skipped: list[Path] = []
    for entry, path in zip(entries, paths or [entry.path for entry in entries], strict=True):
        layout = Layout(**{field.name: dict(entry)[field.name] for field in fields(Layout)})
        found += files.find(path, folder, entry.format, layout, entry.encoding, dict(entry.set), skipped)
    if memory is not None:
        _announce_whole_files(found, memory)
    suffixes = {Path(one.stored.name).suffix for one in found}
    if alike := [path for path in skipped if path.suffix in suffixes]:
        return found, [
            Finding("hidden", f"Left out, as a name that starts with _ is hidden: {listing(map(shortest, alike))}.")
        ]
    return found, []


def _announce_whole_files(found: list[Found], memory: int) -> None:
    # Python's objects take some ten times the file, and a workbook is compressed as well.
    if whole := [
        one.stored.name for one in found if one.stored.size * 20 > memory and one.format.read_whole(one.stored)
    ]:
        text = f"Read whole, and so perhaps past the `memory` given: {listing(whole)}. Parquet and CSV keep within it."
        tell([Finding("read_whole", text)])
