"""`rocframe init`: a first spec for a file. What the file does not settle is left for the user to choose."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._init.draft import Draft
from rocframe._init.first_row import first_row_is
from rocframe._init.folders import Folder, infer_patterns, result_files, variable_names, without_training_files
from rocframe._init.lines import Line, Proposal, choice, hint
from rocframe._init.proposal import propose, propose_lists
from rocframe._inputs import inputs
from rocframe._inputs.formats import FORMATS, Format
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.part import Layout, Part
from rocframe._inputs.paths import shortest
from rocframe._inputs.remote import is_remote
from rocframe._inputs.stacking import Stack, regrouped
from rocframe._problem.options import listing
from rocframe._spec.document import CHOOSE

_MOST_VALUES = 20_000_000
"""Up to this many values, every row is looked at, since the first rows of a sorted file show only one class."""
_MOST_TRIED = 200 * 10**6
"""A spec whose files have at most this many bytes is run before it is printed."""
_METRICS, _REPORT = {"show": "metrics", "path": "out/metrics.csv"}, {"show": "report", "path": "out/report.html"}


def starter_spec(path: str, files: inputs.Files, encoding: str | None = None) -> str:
    found = files.find(path, Path(), encoding=encoding)
    by_name = {Path(file.stored.name).as_posix() if file.stored.is_local else file.stored.name: file for file in found}
    tested = {name: by_name[name] for name in without_training_files(by_name)}
    if len(tested) > 1 and all(file.stored.is_local and not file.named for file in found):
        root = Path(os.path.commonpath([file.stored.path for file in found]))
        within = {file.stored.path.relative_to(root).as_posix(): file for file in tested.values()}
        root = Path(path) if Path(path).is_dir() and Path(path).samefile(root) else Path(shortest(root))
        if (folder := infer_patterns(result_files(within))) and (
            draft := _draft_benchmark(root, folder, within, files)
        ):
            return str(_tried(draft, tested.values(), files))

    entry, remark, proposal, _ = _inspect_files(list(tested.values()))
    paths = [path if is_remote(path) else Path(os.path.normpath(path)).as_posix()]
    if len(tested) < len(found):
        paths, remark = _paths_of(list(tested), files), remark or "the test files alone"
    figures = [{"show": proposal.figure, "path": f"out/{proposal.figure}.png"}] if proposal.figure else []
    draft = Draft(
        [{"path": path} | entry for path in paths],
        remark,
        [*proposal.lines, hint("ci", "auto", "add confidence intervals"), Line("baselines", ["zero_r"])],
        [_METRICS, *figures, _REPORT],
    )
    return str(_tried(draft, tested.values(), files))


def _tried(draft: Draft, found: Iterable[inputs.Found], files: inputs.Files) -> Draft:
    return draft.tried(files) if sum(file.stored.size for file in found) <= _MOST_TRIED else draft


def _paths_of(names: list[str], files: inputs.Files) -> list[str]:
    """Return patterns that match these files and no others, or else the files' names."""
    patterns = list(dict.fromkeys(re.sub(r"\d+(?=[^/]*$)", "*", name) for name in names))
    taken = sum(len(files.find(pattern, Path())) for pattern in patterns)
    return patterns if taken == len(names) else names


def _inspect_files(found: list[inputs.Found]) -> tuple[dict[str, Any], str, Proposal, inputs.Found]:
    """Work out how to read some files, and what to propose for them.

    Return the keys of their input, a remark on those keys, the rest of a spec, and the first file as it is to be read.
    """
    entry: dict[str, Any] = {"encoding": found[0].stored.encoding} if found[0].stored.encoding else {}
    remark = ""
    if found[0].format.name == "csv" and (other := _other_text_format(found[0])):
        found, entry["format"] = [replace(file, format=other) for file in found], other.name
    if found[0].format.names_roles:
        proposal = _propose_for_keel(found[0])
    else:
        layout, keys, remark = _without_header(found[0])
        found = [replace(file, layout=layout) for file in found]
        proposal, entry = _propose_for_table(found), entry | keys
    if proposal.missing_values:
        entry["missing_values"] = proposal.missing_values
    return entry, remark, proposal, found[0]


def _draft_benchmark(root: Path, folder: Folder, found: dict[str, inputs.Found], files: inputs.Files) -> Draft | None:
    """Draft a spec for a folder of runs, or return None unless the files' names tell models or data sets apart."""

    def run_of(name: str) -> list[str]:
        return [value for value in folder.values[name] if not value.isdecimal()]

    first = run_of(next(iter(folder.values)))
    entry, remark, proposal, like = _inspect_files([found[name] for name in folder.values if run_of(name) == first])
    if not (truth := proposal.truth) or not first:
        return None

    def labels(name: str) -> Counter[Hashable]:
        part = replace(found[name], format=like.format, layout=like.layout).open(NeededColumns(texts=(truth,)))
        return Counter(label for batch in part.batches() for label in batch[truth].cast(pl.String))

    names = variable_names(folder, labels)
    # Files that hold different rows of one problem, such as a file for each day, are pooled.
    if "model" not in names and len({frozenset(labels(name)) for name in folder.values}) == 1:
        return None
    start, entries = Path(os.path.normpath(root)).as_posix(), list[dict[str, Any]]()
    for folder_input in folder.inputs:
        constants = (
            {"set": {names[i]: value for i, value in folder_input.constants.items()}} if folder_input.constants else {}
        )
        entries.append(
            {"path": f"{start}/" + folder_input.pattern.format(*(f"{{{name}}}" for name in names))} | entry | constants
        )
    # A pattern may take more than was meant, such as the training rows.
    if sum(len(files.find(drafted["path"], Path())) for drafted in entries) > len(folder.values):
        entries = [
            {"path": f"{start}/{name}"} | entry | {"set": dict(zip(names, values, strict=True))}
            for name, values in folder.values.items()
        ]
    columns = zip(*folder.values.values(), strict=True)
    counts = {name: len(set(values)) for name, values in zip(names, columns, strict=True)}
    return Draft(entries, remark, *_benchmark_keys(proposal, counts))


def _benchmark_keys(one_run: Proposal, counts: dict[str, int]) -> tuple[list[Line], list[dict[str, str]]]:
    """Extend the proposal for one model on one data set to the lines and outputs of a whole benchmark.

    `counts` has the number of values of each variable in the files' names.
    """
    tasks, models, folds = (
        [name for name in counts if name.startswith(roles)] for roles in ("dataset", "model", ("seed", "fold"))
    )
    lines = []
    for line in one_run.lines:
        if line.key == "folds" and not folds:
            lines.append(Line("folds", line.value))
        elif line.key == "positive" and tasks:
            lines.append(choice("positive", "the class that a high score stands for; or that by data set"))
        elif line.key == "truth" and tasks:
            lines.append(Line("truth", line.value))
        elif line.key == "by" and not line.is_hint:
            grouped = [*models, *line.value] if isinstance(line.value, list) else None
            lines.append(Line("by", grouped, "" if grouped else f"{line.comment}, {listing(models)}"))
            models = []
        elif not line.is_hint and line.key != "metrics" and not (line.key == "classes" and tasks):
            lines.append(line)
    for key, names in (("tasks", tasks), ("by", models), ("folds", folds)):
        if names:
            lines.append(Line(key, names, " by ".join(f"{counts[name]:,}" for name in names)))
    if one_run.figure is None:
        return lines, [_METRICS, _REPORT]

    metrics_by_figure = {"roc": ["accuracy", "auc"], "confusion": ["accuracy", "kappa"], "residuals": ["rmse", "r2"]}
    metrics = metrics_by_figure[one_run.figure]
    metrics = ["auc"] if any(line.key == "score" and isinstance(line.value, list) for line in lines) else metrics
    lines.append(Line("metrics", metrics))
    ranks = []
    if len(models) == 1 and tasks:
        lines.append(Line("rank", {"between": "model"}))
        table = {"show": "metrics", "path": "out/table.tex", "across": "model", "metrics": metrics[0]}
        ranks = [table, {"show": "rank", "path": "out/ranks.pdf"}]
    if len(models) == 1 and any(line.key == "folds" for line in lines):
        test = {"method": "corrected_t", "metric": metrics[0], "between": "model", "reference": "NAME"}
        lines.append(hint("compare", test, ""))
    return lines, [_METRICS, *ranks, _REPORT]


def _other_text_format(found: inputs.Found) -> Format | None:
    with found.stored.text() as file:
        texts = (line.strip() for line in islice(iter(lambda: file.readline(10_000), ""), 10_000))
        lines = [text for text in texts if text and not text.startswith("%")]
    return next((entry for entry in FORMATS.values() if entry.looks_like(lines)), None)


def _propose_for_keel(found: inputs.Found) -> Proposal:
    needs, classes = inputs.keel_needs(found), found.open(NeededColumns()).opened.classes
    figure = "roc" if needs.patterns else "residuals" if needs.numbers else "confusion"
    lines = [hint("classes", list(classes), "as the file declares them")] if classes else []
    return Proposal(lines, figure, truth="truth")


def _propose_for_table(found: list[inputs.Found]) -> Proposal:
    first = found[0].open(NeededColumns())
    preview = first.opened.preview
    lists = pl.DataFrame([column for column in preview if _holds_numbers(column)])
    rows, whole = _rows(first, found[1:]) if lists.width < preview.width else (pl.DataFrame(), True)
    return (propose_lists(lists, rows) if lists.height else None) or propose(rows, whole)


def _holds_numbers(column: pl.Series) -> bool:
    inner = column.dtype.inner if isinstance(column.dtype, pl.List | pl.Array) else None
    return inner is not None and (inner.is_numeric() or inner == pl.Boolean) and column.count() > 0


def _rows(first: Part, others: list[inputs.Found]) -> tuple[pl.DataFrame, bool]:
    """Read the rows to judge by, in the columns that all files have, and say whether those are all the rows."""
    names = tuple(name for name, dtype in first.schema.items() if not dtype.is_nested())
    parts = [first, *(file.open(NeededColumns(texts=names, optional=names)) for file in others)]
    shared = {name for name in names if all(name in part.schema for part in parts)}
    if not shared:
        raise first.stored.error("there is no column of plain values that every file has")
    stack = Stack([part.narrowed_to(shared) for part in parts])
    most = _MOST_VALUES // len(shared)
    batches = (batch for part in stack.parts for batch in stack.batches(part))
    rows = next(regrouped(batches, most), pl.DataFrame(schema=stack.schema))
    return rows, rows.height < most


def _without_header(found: inputs.Found) -> tuple[Layout, dict[str, Any], str]:
    """Allow for a first row that is data, or may be.

    Return the layout by which to read the file now, the keys for its input, and a remark on those keys.
    """
    above, rows = found.format.top_rows(found.stored) if found.format.top_rows else (0, [])
    verdict = first_row_is(rows)
    if verdict == "names":
        return Layout(), {}, ""
    columns = [f"column{i + 1}" for i in range(len(rows[0]))]
    if verdict == "data":
        keys = {"columns": columns, "skip_rows": above}
        return Layout(columns=columns, skip_rows=above), keys, "the file has no header"
    remark = f"the first row may be a header or data: skip_rows is {above + 1} if it is a header, and else {above}"
    return Layout(columns=columns, skip_rows=above + 1), {"columns": columns, "skip_rows": CHOOSE}, remark
