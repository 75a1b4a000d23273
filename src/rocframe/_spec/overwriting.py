"""No output may replace an input or another output, however either is named."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rocframe._inputs.paths import expand, members, portable
from rocframe._inputs.stored import Stored
from rocframe._spec.document import Fault, Location
from rocframe._spec.models import Spec
from rocframe.errors import DataError


def path_in(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / Path(portable(path)).expanduser()))


def overwrites(spec: Spec, folder: Path, read: Sequence[Stored]) -> Iterator[Fault]:
    """Yield a fault for each output that would replace an input or another output.

    The outputs' paths start from `folder`, and `read` holds the files that the spec was found to read.
    """
    local = [stored for stored in read if stored.is_local]
    taken = dict.fromkeys(map(_identity, [*(stored.path for stored in local), *_named_inputs(spec)]), "an input")
    tables = [stored.path for stored in local if stored.path.is_dir()]
    for at, text in _written(spec).items():
        path = path_in(folder, text)
        # A stream has no name, but its bytes tell where it came from.
        is_piped = os.path.isfile(path) and any(filecmp.cmp(path, s.path, False) for s in local if s.spooled)  # noqa: PTH113
        in_table = any(path.resolve().is_relative_to(table) for table in tables)
        if victim := "an input" if is_piped or in_table else taken.get(_identity(path)):
            yield Fault(at, f"{text} would overwrite {victim}")
        taken[_identity(path)] = "another output"


def refuse_overwrites_among(specs: Sequence[Spec], output_dir: Path | None) -> None:
    """Refuse a spec that would replace an input or output of an earlier spec. It may read those outputs."""
    taken: dict[str, str] = {}
    for spec in specs:
        written = {
            at: _identity(path_in(output_dir or spec._origin.folder, text)) for at, text in _written(spec).items()
        }
        if faults := [
            Fault(at, f"this would overwrite {taken[path]}") for at, path in written.items() if path in taken
        ]:
            raise spec._origin.error(faults)
        taken |= dict.fromkeys(map(_identity, _named_inputs(spec)), f"an input of {spec._origin.name}")
        taken |= dict.fromkeys(written.values(), f"an output of {spec._origin.name}")


def _written(spec: Spec) -> dict[Location, str]:
    paths: dict[Location, str] = {("outputs", i, "path"): output.path for i, output in enumerate(spec.outputs)}
    return paths | ({("manifest",): spec.manifest} if spec.manifest else {})


def _named_inputs(spec: Spec) -> Iterator[Path]:
    """Yield the spec's file and the files that its paths match. They are protected even if --input replaces them."""
    yield from filter(None, [spec._origin.file])
    for entry in [*spec.inputs, *(entry for join in spec.join for entry in join.inputs)]:
        with suppress(DataError):
            for match, _ in expand(entry.path, spec._origin.folder, []):
                yield from members(match, []) if match.is_dir() else [match]


def _identity(path: Path) -> str:
    """Return a key that is equal for all paths to one file. Letter case is ignored, as many disks ignore it."""
    return os.path.realpath(path).casefold()
