"""The columns that a table of metrics gains where each line has its own cut-off."""

from rocframe._problem.result import Result
from rocframe.render._tables.model import UNDEFINED, TableCell
from rocframe.render._text import amount, shown
from rocframe.render._words import Row

NAMES = ("Rule", "Cut-off")
COUNTS = ("TP", "FP", "FN", "TN")


def sizes(result: Result) -> tuple[str, str]:
    return ("Cases", "Controls") if result.clinical else ("Positives", "Negatives")


def shared_note(rows: list[Row]) -> str | None:
    """Return the note that all values at a line's cut-off share, if any. It is marked once, at the rule."""
    notes = {row["note"] for row in rows if row["rule"] is not None}
    return notes.pop() if len(notes) == 1 else None


def cells(rows: list[Row]) -> tuple[list[TableCell], list[TableCell]]:
    """Return the cells that come before a line's values, and the cells that come after them."""
    row, blank = next((row for row in rows if row["rule"] is not None), None), TableCell("")
    if row is None:
        return [blank] * (len(NAMES) + len(COUNTS)), [blank] * 2
    cut_off = shown(row["cut_off"] or UNDEFINED)
    rule = "given" if shown(row["rule"]).removesuffix(".0") == cut_off[2:] else shown(row["rule"])
    names = [TableCell(rule, note=shared_note(rows)), TableCell(cut_off)]
    if row["tp"] is None:
        return [*names, *[blank] * len(COUNTS)], [blank] * 2
    tp, fp, fn, tn = (float(row[name.lower()]) for name in COUNTS)
    counts = [TableCell(amount(count), number=count) for count in (tp, fp, fn, tn, tp + fn, fp + tn)]
    return [*names, *counts[:4]], counts[4:]
