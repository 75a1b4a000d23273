"""`rocframe init`: a first spec for a file. What the file does not settle is left for the user to choose."""

import os
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._init.first_row import first_row_is
from rocframe._init.folders import Folder, pattern_of, result_files, variable_names
from rocframe._init.proposal import Proposal, benchmark_lines, propose, propose_lists, quoted
from rocframe._inputs import inputs
from rocframe._inputs.formats import FORMATS, Format
from rocframe._inputs.header import Needs
from rocframe._inputs.part import Layout, Part
from rocframe._inputs.remote import is_remote
from rocframe._inputs.stacking import Stack, regrouped
from rocframe._problem.columns import is_packed
from rocframe._spec.document import CHOOSE

_MOST_VALUES = 20_000_000
"""Short of this, every row is looked at, since the first ones of a sorted file show only one class."""


def starter_spec(path: str, files: inputs.Files, encoding: str | None = None) -> str:
    found, root = files.find(path, Path(), encoding=encoding), Path(os.path.normpath(path))
    if root.is_dir() and found[0].stored.path.is_file():
        by_name = {Path(os.path.relpath(one.stored.path, root)).as_posix(): one for one in found}
        folder = pattern_of(result_files(by_name))
        if folder and (lines := _of_benchmark(root, folder, {name: by_name[name] for name in folder.values}, encoding)):
            return _finished(lines)
    entry, remark, proposal, _ = _look_at(found, encoding)
    return _finished(
        [
            f"  - {quoted({'path': path if is_remote(path) else root.as_posix()} | entry)}"
            + (f"  # {remark}" if remark else ""),
            *proposal.lines,
            "# by: [site]  # evaluate groups separately",
            "# ci: auto  # add confidence intervals",
            "baselines: [zero_r]",
            "outputs:",
            "  - {show: metrics, path: out/metrics.csv}",
            f"  - {{show: {proposal.figure}, path: out/{proposal.figure}.png}}",
            "  - {show: report, path: out/report.html}",
        ]
    )


def _finished(lines: list[str]) -> str:
    unfinished = any(re.search(f": {CHOOSE}(  #|[,}}])", line) for line in lines)
    start = f"Replace each {CHOOSE}, then save this" if unfinished else "Save this"
    head = [f"# {start} in this folder as spec.yaml, and run: rocframe apply spec.yaml", "version: 1", "inputs:"]
    return "\n".join([*head, *lines]) + "\n"


def _look_at(found: list[inputs.Found], encoding: str | None) -> tuple[dict[str, Any], str, Proposal, inputs.Found]:
    """The keys of their input and a remark on those, the rest of a spec, and the first file as it is to be read."""
    entry: dict[str, Any] = {"encoding": encoding} if encoding else {}
    remark = ""
    if found[0].format.name == "csv" and (other := _other_text_format(found[0])):
        found, entry["format"] = [replace(one, format=other) for one in found], other.name
    if found[0].format.names_roles:
        proposal = _of_keel(found[0])
    else:
        layout, keys, remark = _without_header(found[0])
        found = [replace(one, layout=layout) for one in found]
        proposal, entry = _of_table(found), entry | keys
    if proposal.missing_values:
        entry["missing_values"] = proposal.missing_values
    return entry, remark, proposal, found[0]


def _of_benchmark(root: Path, folder: Folder, found: dict[str, inputs.Found], encoding: str | None) -> list[str] | None:
    """None unless the names tell models or data sets apart."""

    def run_of(name: str) -> list[str]:
        return [value for value in folder.values[name] if not value.isdecimal()]

    first = run_of(next(iter(found)))
    entry, _, proposal, like = _look_at([one for name, one in found.items() if run_of(name) == first], encoding)
    if not (truth := proposal.truth) or not first:
        return None

    def labels(name: str) -> Counter[Hashable]:
        part = replace(found[name], format=like.format, layout=like.layout).open(Needs(texts=(truth,)))
        return Counter(label for batch in part.batches() for label in batch[truth].cast(pl.String))

    names = variable_names(folder, labels)
    tasks, models, folds = (
        [name for name in names if name.startswith(roles)] for roles in ("dataset", "model", ("seed", "fold"))
    )
    # Files of other rows of one problem, such as each day's, are pooled.
    if not models and len({frozenset(labels(name)) for name in found}) == 1:
        return None
    lines = []
    for one in folder.inputs:
        constants = {"set": {names[i]: value for i, value in one.constants.items()}} if one.constants else {}
        path = f"{root.as_posix()}/" + one.pattern.format(*(f"{{{name}}}" for name in names))
        lines.append(f"  - {quoted({'path': path} | entry | constants)}")
    return [
        *lines,
        *benchmark_lines(
            proposal,
            tasks,
            models,
            folds,
            {
                name: len(set(values))
                for name, values in zip(names, zip(*folder.values.values(), strict=True), strict=True)
            },
        ),
    ]


def _other_text_format(found: inputs.Found) -> Format | None:
    with found.stored.text() as file:
        texts = (line.strip() for line in islice(iter(lambda: file.readline(10_000), ""), 10_000))
        lines = [text for text in texts if text and not text.startswith("%")]
    return next((entry for entry in FORMATS.values() if entry.looks_like(lines)), None)


def _of_keel(found: inputs.Found) -> Proposal:
    needs, classes = inputs.keel_needs(found), found.open(Needs()).opened.classes
    figure = "roc" if needs.patterns else "residuals" if needs.numbers else "confusion"
    return Proposal(
        [f"# The file declares the classes {quoted(list(classes))}"] if classes else [], figure, truth="truth"
    )


def _of_table(found: list[inputs.Found]) -> Proposal:
    first = found[0].open(Needs())
    preview = first.opened.preview
    lists = pl.DataFrame([column for column in preview if is_packed(column.dtype)])
    rows, whole = _rows(first, found[1:]) if lists.width < preview.width else (pl.DataFrame(), True)
    return (propose_lists(lists, rows) if lists.height else None) or propose(rows, whole)


def _rows(first: Part, others: list[inputs.Found]) -> tuple[pl.DataFrame, bool]:
    """The rows to judge by, in the columns that all files have, and whether they are all."""
    names = tuple(name for name, dtype in first.schema.items() if not dtype.is_nested())
    parts = [first, *(one.open(Needs(texts=names, optional=names)) for one in others)]
    shared = {name for name in names if all(name in part.schema for part in parts)}
    if not shared:
        raise first.stored.error("there is no column of plain values that every file has")
    stack = Stack([part.narrowed_to(shared) for part in parts])
    most = _MOST_VALUES // len(shared)
    batches = (batch for part in stack.parts for batch in stack.batches(part))
    rows = next(regrouped(batches, most), pl.DataFrame(schema=stack.schema))
    return rows, rows.height < most


def _without_header(found: inputs.Found) -> tuple[Layout, dict[str, Any], str]:
    """If the first row is data, or may be: how to read the file now, the input's keys, and a remark on them."""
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
