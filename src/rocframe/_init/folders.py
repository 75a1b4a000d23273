"""For `rocframe init`: what the names in a folder of results stand for."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rocframe._init.design import TRAINING
from rocframe._init.table import named

_TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
_SEPARATORS = "._-"


@dataclass(frozen=True)
class Input:
    """Files that one pattern takes. Its variables are numbered, as `{0}`."""

    pattern: str
    constants: dict[int, str]


@dataclass(frozen=True)
class Folder:
    inputs: list[Input]
    values: dict[str, tuple[str, ...]]
    """By file, those of all variables."""


def without_training_files(files: Iterable[str]) -> list[str]:
    """KEEL writes the training rows beside the test rows, and probabilities beside its hard labels."""
    names = {name: PurePosixPath(name) for name in files}
    # A word that all paths have, as in a folder named `training`, tells none apart.
    counts = {name: len(named(re.split(r"[\W_\d]+", name), TRAINING)) for name in names}
    fewest = min(counts.values())
    names = {name: path for name, path in names.items() if counts[name] == fewest}
    keel = {name: path for name, path in names.items() if path.suffix == ".tst"}
    probabilities = {name: path for name, path in keel.items() if path.name.startswith("Prob-")}
    everywhere = {path.parent for path in probabilities.values()} == {path.parent for path in keel.values()}
    return [name for name in keel if (name in probabilities) == everywhere] or list(keel or names)


def result_files(files: Iterable[str]) -> list[str]:
    """Those of the commonest suffix."""
    suffixes = {name: PurePosixPath(name).suffix for name in files}
    ((commonest, _),) = Counter(suffixes.values()).most_common(1)
    return [name for name, suffix in suffixes.items() if suffix == commonest]


def pattern_of(names: Sequence[str]) -> Folder | None:
    """None if the files lie at different depths, or are the parts of one table."""
    parts = [name.split("/") for name in names]
    if (
        len(names) < 2
        or len({len(own) for own in parts}) > 1
        or any(re.search(r"[=*?{}]|(^|/)part[-_.]?\d", name) for name in names)
    ):
        return None
    *levels, files = zip(*parts, strict=True)
    pieces, columns = [], list[list[str]]()
    for level in levels:
        template, own = _template(level, len(columns))
        pieces.append(template)
        columns += own
    template, own = _template(files, len(columns))
    folders = ["/".join(path[:-1]) for path in parts]
    # Each program names its files in its own way, and then each folder needs its own pattern.
    kinds = {
        folder: {re.sub(r"\d+", "0", file) for other, file in zip(folders, files, strict=True) if other == folder}
        for folder in set(folders)
    }
    if all(len(own) == 1 for own in kinds.values()) and len(set().union(*kinds.values())) > 1:
        return _by_folder(names, folders, files, columns)
    return Folder(
        [Input("/".join([*pieces, template]), {})], dict(zip(names, zip(*columns, *own, strict=True), strict=True))
    )


def _by_folder(
    names: Sequence[str], folders: list[str], files: Sequence[str], columns: list[list[str]]
) -> Folder | None:
    inputs, values = [], dict[str, tuple[str, ...]]()
    for folder in dict.fromkeys(folders):
        rows = [i for i, other in enumerate(folders) if other == folder]
        # A name such as C45 ends in digits, which are no part of the fold's number.
        ends = [files[rows[0]].find(part) + len(part) for part in folder.split("/") if part in files[rows[0]]]
        start = files[rows[0]][: max(ends, default=0)]
        start = start if len(start) > 2 and all(files[i].startswith(start) for i in rows) else ""
        template, own = _template([files[i].removeprefix(start) for i in rows], len(columns))
        template = start + template
        if len(own) > 1:
            return None
        constants = {k: column[rows[0]] for k, column in enumerate(columns)} | ({} if own else {len(columns): "1"})
        inputs.append(Input(f"{folder}/{template}", constants))
        values |= {
            names[i]: (*(column[i] for column in columns), own[0][k] if own else "1") for k, i in enumerate(rows)
        }
    return Folder(inputs, values)


def _template(names: Sequence[str], first: int) -> tuple[str, list[list[str]]]:
    """One level's names as a pattern, and the values of each of its variables."""
    if len(set(names)) == 1:
        return names[0], []
    tokens = [_TOKEN.findall(name) for name in names]
    shortest = min(map(len, tokens))
    start = next((i for i in range(shortest - 1) if len({own[i] for own in tokens}) > 1), shortest - 1)
    end = next(
        (i for i in range(shortest - start - 1) if len({own[-1 - i] for own in tokens}) > 1), shortest - start - 1
    )
    before, after = "".join(tokens[0][:start]), "".join(tokens[0][len(tokens[0]) - end :])
    middles = [name[len(before) : len(name) - len(after)] for name in names]
    joints, columns = _crossed(middles)
    variables = "".join(f"{{{first + i}}}{joint}" for i, joint in enumerate([*joints, ""]))
    return before + variables + after, columns


def _crossed(names: list[str]) -> tuple[list[str], list[list[str]]]:
    """Names such as `C45.iris` are of several things, if the same joint parts them all and their parts recur."""
    words = {word for word in re.findall(r"[._-]?[^\W\d_]+[._-]?(?=\d)", names[0]) if not names[0].startswith(word)}
    for joint in [*sorted(words, key=len, reverse=True), *_SEPARATORS]:
        parts = [name.split(joint) for name in names]
        if len({len(own) for own in parts}) > 1 or len(parts[0]) < 2 or not all(map(all, parts)):
            continue
        columns = [list(column) for column in zip(*parts, strict=True)]
        if all(1 < len(set(column)) < len(set(names)) for column in columns):
            splits = [_crossed(column) for column in columns]
            joints = [one for own, _ in splits for one in (*own, joint)][:-1]
            return joints, [column for _, own in splits for column in own]
    return [], [names]


def variable_names(folder: Folder, truths: Callable[[str], Counter[Hashable]]) -> list[str]:
    """Numbers are folds, and before those seeds. Models are scored on the same labels, and data sets are not."""
    columns = list(zip(*folder.values.values(), strict=True))
    numbers = [i for i, column in enumerate(columns) if all(value.isdecimal() for value in column)]
    words = [i for i in range(len(columns)) if i not in numbers]
    totals: dict[tuple[str, ...], Counter[Hashable]] = {}
    for name, values in folder.values.items():
        totals.setdefault(tuple(values[i] for i in words), Counter()).update(truths(name))
    roles = {i: "fold" if i == numbers[-1] else "seed" for i in numbers}
    for place, i in enumerate(words):
        alike: dict[tuple[str, ...], list[Counter[Hashable]]] = {}
        for key, labels in totals.items():
            alike.setdefault(key[:place] + key[place + 1 :], []).append(labels)
        # By most, since a file may be missing.
        same = [own.count(labels) > 1 for own in alike.values() for labels in own]
        roles[i] = "model" if sum(same) > len(same) / 2 else "dataset"
    names = [roles[i] for i in range(len(columns))]
    return [name + (str(names[:i].count(name) + 1) if name in names[:i] else "") for i, name in enumerate(names)]
