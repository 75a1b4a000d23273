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
    """For each file, the values of all the variables."""


def without_training_files(files: Iterable[str]) -> list[str]:
    """Leave out the files of training rows, and KEEL's hard labels if every folder has its probabilities too.

    KEEL writes the training rows beside the test rows, and probabilities beside its hard labels.
    """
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
    """Keep the files that have the commonest suffix."""
    suffixes = {name: PurePosixPath(name).suffix for name in files}
    ((commonest, _),) = Counter(suffixes.values()).most_common(1)
    return [name for name, suffix in suffixes.items() if suffix == commonest]


def infer_patterns(names: Sequence[str]) -> Folder | None:
    """Find path patterns for the files. Return None if they lie at different depths, or are the parts of one table."""
    parts = [name.split("/") for name in names]
    if (
        len(names) < 2
        or len({len(path) for path in parts}) > 1
        or any(re.search(r"[=*?{}]|(^|/)part[-_.]?\d", name) for name in names)
    ):
        return None
    *levels, files = zip(*parts, strict=True)
    pieces, columns = [], list[list[str]]()
    for level in levels:
        template, level_columns = _template(level, len(columns))
        pieces.append(template)
        columns += level_columns
    template, file_columns = _template(files, len(columns))
    folders = ["/".join(path[:-1]) for path in parts]
    # Each program names its files in its own way, and then each folder needs its own pattern.
    kinds = {
        folder: {re.sub(r"\d+", "0", file) for other, file in zip(folders, files, strict=True) if other == folder}
        for folder in set(folders)
    }
    if all(len(shapes) == 1 for shapes in kinds.values()) and len(set().union(*kinds.values())) > 1:
        return _by_folder(names, folders, files, columns)
    pattern = "/".join([*pieces, template])
    values = zip(*columns, *file_columns, strict=True)
    return Folder([Input(pattern, {})], dict(zip(names, values, strict=True)))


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
        template, file_columns = _template([files[i].removeprefix(start) for i in rows], len(columns))
        template = start + template
        if len(file_columns) > 1:
            return None
        constants = {k: column[rows[0]] for k, column in enumerate(columns)} | (
            {} if file_columns else {len(columns): "1"}
        )
        inputs.append(Input(f"{folder}/{template}", constants))
        values |= {
            names[i]: (*(column[i] for column in columns), file_columns[0][k] if file_columns else "1")
            for k, i in enumerate(rows)
        }
    return Folder(inputs, values)


def _template(names: Sequence[str], first: int) -> tuple[str, list[list[str]]]:
    """Turn the names at one level of the paths into a pattern, and list the values of each of its variables."""
    if len(set(names)) == 1:
        return names[0], []
    tokens = [_TOKEN.findall(name) for name in names]
    shortest = min(map(len, tokens))
    start = next((i for i in range(shortest - 1) if len({name_tokens[i] for name_tokens in tokens}) > 1), shortest - 1)
    end = next(
        (i for i in range(shortest - start - 1) if len({name_tokens[-1 - i] for name_tokens in tokens}) > 1),
        shortest - start - 1,
    )
    before, after = "".join(tokens[0][:start]), "".join(tokens[0][len(tokens[0]) - end :])
    middles = [name[len(before) : len(name) - len(after)] for name in names]
    joints, columns = _crossed(middles)
    variables = "".join(f"{{{first + i}}}{joint}" for i, joint in enumerate([*joints, ""]))
    return before + variables + after, columns


def _crossed(names: list[str]) -> tuple[list[str], list[list[str]]]:
    """Split names such as `C45.iris` into several variables, if one joint parts them all and their parts recur.

    Return the joints, and the values of each variable.
    """
    words = {word for word in re.findall(r"[._-]?[^\W\d_]+[._-]?(?=\d)", names[0]) if not names[0].startswith(word)}
    for joint in [*sorted(words, key=len, reverse=True), *_SEPARATORS]:
        parts = [name.split(joint) for name in names]
        if len({len(name_parts) for name_parts in parts}) > 1 or len(parts[0]) < 2 or not all(map(all, parts)):
            continue
        columns = [list(column) for column in zip(*parts, strict=True)]
        if all(1 < len(set(column)) < len(set(names)) for column in columns):
            splits = [_crossed(column) for column in columns]
            joints = [text for inner_joints, _ in splits for text in (*inner_joints, joint)][:-1]
            return joints, [column for _, inner_columns in splits for column in inner_columns]
    return [], [names]


def variable_names(folder: Folder, truths: Callable[[str], Counter[Hashable]]) -> list[str]:
    """Name each variable of the paths as a fold, a seed, a model or a data set.

    The last numeric variable is the fold, and any before it are seeds. Among the others, models are scored on the same
    true labels, and data sets are not.
    """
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
        # The majority decides, since a file may be missing.
        same = [label_counts.count(labels) > 1 for label_counts in alike.values() for labels in label_counts]
        roles[i] = "model" if sum(same) > len(same) / 2 else "dataset"
    names = [roles[i] for i in range(len(columns))]
    return [name + (str(names[:i].count(name) + 1) if name in names[:i] else "") for i, name in enumerate(names)]
