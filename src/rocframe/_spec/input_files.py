"""From a spec's entries to the files that they name."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

from rocframe._inputs.inputs import Files, Found
from rocframe._inputs.part import Layout
from rocframe._inputs.paths import shortest
from rocframe._problem.findings import Finding, tell
from rocframe._problem.labels import naturally_sorted
from rocframe._problem.options import listing, several
from rocframe._spec.document import Fault
from rocframe._spec.models import Input, Spec
from rocframe._spec.roles import Roles
from rocframe.errors import SpecError


def find_inputs(
    entries: Sequence[Input], folder: Path, files: Files, memory: int | None, paths: Sequence[str] = ()
) -> tuple[list[Found], list[Finding]]:
    """Find the files of a spec's entries, and warn of hidden files that were left out.

    `paths`, if given, replace the entries' paths.
    """
    if paths:
        if len(entries) not in (1, len(paths)):
            raise SpecError(f"the spec has {len(entries)} inputs, so give --input once for each")
        entries, folder = list(entries) * (len(paths) // len(entries)), Path()
    found: list[Found] = []
    skipped: list[Path] = []
    for entry, path in zip(entries, paths or [entry.path for entry in entries], strict=True):
        layout = Layout(**{field.name: dict(entry)[field.name] for field in fields(Layout)})
        matches = files.find(path, folder, entry.format, layout, entry.encoding, dict(entry.set), skipped)
        found += [replace(file, rename=entry.rename) for file in matches]
    if memory is not None:
        _announce_whole_files(found, memory)
    suffixes = {Path(file.stored.name).suffix for file in found}
    if hidden := [path for path in skipped if path.suffix in suffixes]:
        return found, [
            Finding("hidden", f"Left out, as a name that starts with _ is hidden: {listing(map(shortest, hidden))}.")
        ]
    return found, []


def _announce_whole_files(found: list[Found], memory: int) -> None:
    # Python's objects take some ten times the file, and a workbook is compressed as well.
    if whole := [
        file.stored.name for file in found if file.stored.size * 20 > memory and file.format.read_whole(file.stored)
    ]:
        text = f"Read whole, and so perhaps past the `memory` given: {listing(whole)}. Parquet and CSV keep within it."
        tell([Finding("read_whole", text)])


def check_pooling(spec: Spec, files: Sequence[Found], roles: Roles) -> Iterator[Finding]:
    """Refuse, or warn of, files that are pooled although a named part of their path, such as {model}, differs.

    Pooling them without being asked could mix two models.
    """
    sections = [section for section in (spec, spec.compare, spec.rank, spec.slices) if section]
    kept_apart = {group.column for group in spec.by} | {*roles.tasks, *spec.choose_on, *(spec.combine or ())}
    kept_apart.update(spec.drift.against if spec.drift else ())
    for section, key in product(sections, ("folds", "cluster", "between", "pair_on", "over")):
        kept_apart.update(several(section.given().get(key)))
    kept_apart |= {name for join in spec.join for name in join.on} | {*roles.outcomes, *roles.weight}
    kept_apart |= {output.between for output in spec.outputs if output.between}
    for name in dict.fromkeys(name for file in files for name in file.constants):
        values = {file.constants.get(name) for file in files}
        if name in kept_apart or len(spec.where.get(name, values)) < 2:
            continue
        pooled = f"The files of each {name} ({listing(naturally_sorted(map(str, values)), 4)}) are pooled"
        # A folder such as day=2026-01-05 is a column of its table, and `where` pools what it lists on purpose.
        if (
            name in spec.where
            or not any(name in file.named for file in files)
            or (name in roles.keys and not spec.require)
        ):
            yield Finding("pooled_files", f"{pooled}; `by` would keep them apart.")
        else:
            advice = f"add {name} to `by`; or to pool them, write * in place of {{{name}}} and leave it out of `set`"
            raise spec._origin.error([Fault(("inputs",), f"t{pooled[1:]}; {advice}")])
