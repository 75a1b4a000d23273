"""`rocframe init`: a first spec for a file. What the file does not settle is left for the user to choose."""

import os
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._readers import inputs
from rocframe._readers.formats import FORMATS, Format
from rocframe._readers.header import Needs
from rocframe._readers.numbers import MISSING
from rocframe._readers.part import Layout, Part
from rocframe._readers.stacking import Stack, regrouped
from rocframe._run.proposal import Proposal, propose, quoted
from rocframe._spec.document import CHOOSE

_MOST_VALUES = 20_000_000
"""Short of this, every row is looked at, since the first ones of a sorted file show only one class."""


def starter_spec(path: str, files: inputs.Files, encoding: str | None = None) -> str:
    found = files.find(path, Path(), encoding=encoding)[0]
    entry: dict[str, Any] = {"path": Path(os.path.normpath(path)).as_posix()}
    if encoding:
        entry["encoding"] = encoding
    if found.format.name == "csv" and (other := _other_text_format(found)):
        found, entry["format"] = replace(found, format=other), other.name
    if found.format.names_roles:
        proposal = _of_keel(found)
    else:
        if keys := _without_header(found):
            found, entry = replace(found, layout=Layout(**keys)), entry | keys
        proposal = propose(*_rows(found.open(Needs())))
    if proposal.missing_values:
        entry["missing_values"] = proposal.missing_values
    unfinished = any(f": {CHOOSE}  #" in line for line in proposal.lines)
    start = f"Replace each {CHOOSE}, then save this" if unfinished else "Save this"
    lines = [
        f"# {start} in this folder as spec.yaml, and run: rocframe apply spec.yaml",
        "version: 1",
        "inputs:",
        f"  - {quoted(entry)}" + ("  # the file has no header" if "columns" in entry else ""),
        *proposal.lines,
        "# by: [site]  # evaluate groups separately",
        "# ci: bootstrap  # add confidence intervals",
        "baselines: [zero_r]",
        "outputs:",
        "  - {show: metrics, path: out/metrics.csv}",
        f"  - {{show: {proposal.figure}, path: out/{proposal.figure}.png}}",
        "  - {show: report, path: out/report.html}",
    ]
    return "\n".join(lines) + "\n"


def _other_text_format(found: inputs.Found) -> Format | None:
    with found.stored.text() as file:
        texts = (line.strip() for line in islice(iter(lambda: file.readline(10_000), ""), 10_000))
        lines = [text for text in texts if text and not text.startswith("%")]
    return next((entry for entry in FORMATS.values() if entry.looks_like(lines)), None)


def _of_keel(found: inputs.Found) -> Proposal:
    needs, classes = inputs.keel_needs(found), found.open(Needs()).opened.classes
    figure = "roc" if needs.pattern else "residuals" if needs.numbers else "confusion"
    return Proposal([f"# The file declares the classes {quoted(list(classes))}"] if classes else [], figure)


def _rows(part: Part) -> tuple[pl.DataFrame, bool]:
    """The rows to judge by, and whether they are all."""
    stack, most = Stack([part]), _MOST_VALUES // max(1, len(part.schema))
    rows = next(regrouped(stack.batches(part), most), pl.DataFrame(schema=stack.schema))
    return rows, rows.height < most


def _without_header(found: inputs.Found) -> dict[str, Any]:
    """The input's keys for a file whose first row is data."""
    if found.format.top_rows is None:
        return {}
    above, rows = found.format.top_rows(found.stored)
    if len(rows) < 2 or not _is_data(rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]):
        return {}
    return {"columns": [f"column{i + 1}" for i in range(len(rows[0]))]} | ({"skip_rows": above} if above else {})


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """A word above a column of numbers is a name. Failing that, one field that is like its column's makes it data."""
    alike = False
    for text, column in zip(first, zip(*below, strict=True), strict=False):
        values = [value for value in column if value.lower() not in MISSING]
        if not values or not all(map(_is_number, values)):
            alike |= text in values
        elif _is_number(text):
            # A whole number above fractions may be a class that names its column, as in `y,0,1`.
            alike |= not text.isdigit() or all(value.isdigit() for value in values)
        elif text.lower() not in MISSING:
            return False
    return alike


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text) is not None
