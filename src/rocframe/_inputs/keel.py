"""KEEL's two forms: class probabilities, and `@data` results."""

import re
from collections.abc import Sequence

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe._problem.labels import NO_PREDICTION
from rocframe._problem.options import counted, listing

PATTERN = "p_{class}"
ROW = "line"
"""The column that counts a file's rows from 1, on which runs of different algorithms can be paired."""

_ATTRIBUTE = re.compile(r"@attribute\s+('[^']*'|[^\s{]+)\s*(?:\{(.*)\})?", re.IGNORECASE)


_STARTS = ("true-class", "@relation", "@attribute", "@input", "@output", "@data")


def looks_like_keel(lines: Sequence[str]) -> bool:
    """Whether lines start as a KEEL file does.

    The older form counts too, so that the reader can say why it is refused.
    """
    return bool(lines) and (lines[0].lower().startswith(_STARTS) or _is_older_form(lines[0]))


def _is_older_form(first_line: str) -> bool:
    return re.fullmatch(r"probabilistic([ -]outputs?)?\W*", first_line.lower()) is not None


def open_keel(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    with stored.text() as file:
        text = file.read()
    if "\0" in text:
        raise stored.not_text()
    lines = pl.DataFrame({"text": text.split("\n")}).with_row_index(LINE, offset=1)
    lines = lines.with_columns(pl.col("text").str.strip_chars()).filter(pl.col("text").str.contains("^[^%]"))
    if lines.is_empty():
        raise stored.error("the file is empty")
    first_line, first = lines.row(0)
    if not first.lower().startswith(_STARTS):
        older = " This older form has no true labels, so it cannot be evaluated." if _is_older_form(first) else ""
        raise stored.error(f"a KEEL file starts with True-Class or @relation, not {first[:40]!r}.{older}", first_line)

    if first.startswith("@"):
        start = lines["text"].str.to_lowercase().str.starts_with("@data").arg_true()
        if start.is_empty():
            raise stored.error("there is no @data line")
        classes = _declared(lines["text"][: start[0]].to_list())
        names, body, token = ["truth", "prediction"], lines[start[0] + 1 :], r"[^\s,]+"
    else:
        classes = tuple(first.split()[1:])
        names, body, token = (
            ["truth", *(PATTERN.format_map({"class": c}) for c in classes)],
            lines[1:],
            r"\S+",
        )
        if len(classes) < 2:
            raise stored.error("the header must name at least 2 classes", first_line)
    if len(set(classes)) < len(classes):
        raise stored.error(f"a class is named twice among {listing(classes)}", first_line)

    fields = pl.col("fields").list
    rows = body.select(LINE, fields=pl.col("text").str.extract_all(token))
    if (ragged := rows.filter(fields.len() != len(names))).height:
        line, found = ragged.row(0)
        cause = "; the file is truncated" if line > text.count("\n") and len(found) < len(names) else ""
        raise stored.error(f"{counted(len(found), 'field')} where {len(names)} are expected{cause}", line)
    table = rows.select(*(fields.get(i).alias(name) for i, name in enumerate(names)), LINE)
    if "prediction" in names:
        guess = pl.col("prediction")
        unguessed = guess.str.to_lowercase().is_in(["?", NO_PREDICTION.lower()]) & ~guess.is_in(classes)
        absent = pl.lit(NO_PREDICTION if classes else None)
        table = table.with_columns(prediction=pl.when(unguessed).then(absent).otherwise(guess))
    allowed = [*classes, *(layout.missing_values or ())]
    if classes and (stray := table.filter(~pl.col("truth").is_in(allowed))).height:
        raise stored.error(f"{stray['truth'][0][:60]!r} is not among the classes ({listing(classes)})", stray[LINE][0])

    table = table.with_columns(pl.int_range(1, pl.len() + 1).alias(ROW))
    header = [*names, ROW] if needs.required else names
    table = table.select(*(table[header[i]].alias(name) for name, i in locate(stored, header, needs).items()), LINE)
    return Opened.of_rows(table, classes=classes)


def _declared(header: list[str]) -> tuple[str, ...]:
    """Return the labels that the header declares for the output attribute. A numeric attribute has none."""
    attributes = {found[1]: found[2] for line in header if (found := _ATTRIBUTE.match(line))}
    outputs = [line.split()[-1] for line in header if line.lower().startswith("@output")]
    labels = attributes.get(next(iter(outputs or reversed(attributes)), ""))
    return tuple(label.strip() for label in labels.split(",")) if labels else ()
