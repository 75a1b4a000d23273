"""Fewer footnotes: notes that differ only in a count are merged, and what holds for every value is said once."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from rocframe._problem.options import series
from rocframe._problem.result import Result

_BETWEEN_REMARKS = "; "
_FEW = 3
"""A remark on at most this many cells stays a footnote, unless every value has it."""
_COUNT = re.compile(r"\b(\d+)((?: of \d+)?) (row|draw|fold|part|label|class|pair)(?:e?s)?\b")


def with_fewer_notes(result: Result) -> tuple[Result, list[str]]:
    """Give the result with its notes condensed, and the remarks that were taken out because every value has them,
    or every value of some metrics.
    """
    rows = result.rows
    if "note" not in rows.columns or not rows["note"].count():
        return result, []
    notes = {note: note.split(_BETWEEN_REMARKS) for note in rows["note"].drop_nulls().unique(maintain_order=True)}
    models_notes = rows.filter(result.is_model)["note"].drop_nulls().unique()
    merged = _merged({remark for note in models_notes for remark in notes[note]})
    notes = {note: [merged.get(remark, remark) for remark in remarks] for note, remarks in notes.items()}

    values = [pl.col(name).is_not_null() for name in ("value", "p_value", "threshold") if name in rows.columns]
    # A value that no cut-off changes has no threshold, so the first of those columns decides.
    defined = rows.filter(result.is_model, *values[:1])
    metrics = defined.get_column("metric", default=pl.Series([""] * defined.height, dtype=pl.String))
    remarks_by_metric: dict[str, list[list[str]]] = defaultdict(list)
    for metric, note in zip(metrics, defined["note"], strict=True):
        remarks_by_metric[metric].append(notes.get(note, []))
    shared: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for remark in dict.fromkeys(remark for remarks in notes.values() for remark in remarks):
        has_remark = {
            metric: [remark in remarks for remarks in by_value] for metric, by_value in remarks_by_metric.items()
        }
        covered_metrics = tuple(metric for metric, flags in has_remark.items() if all(flags))
        count = sum(map(sum, has_remark.values()))
        only_on_covered = count == sum(len(has_remark[metric]) for metric in covered_metrics)
        on_every_value = len(covered_metrics) == len(has_remark)
        if count and only_on_covered and (count > _FEW or on_every_value):
            shared[covered_metrics].append(remark)

    said_once = {remark for remarks in shared.values() for remark in remarks}
    remaining_notes = [
        _BETWEEN_REMARKS.join(r for r in remarks if r not in said_once) or None for remarks in notes.values()
    ]
    condensed = rows["note"].replace_strict(list(notes), remaining_notes, default=None, return_dtype=pl.String)
    # The reason why a value is undefined stays with it.
    marked = rows.with_columns(
        note=pl.when(True, *values[:1]).then(condensed).otherwise(pl.coalesce(condensed, "note"))
    )
    sentences = [
        (
            ""
            if len(covered_metrics) == len(remarks_by_metric)
            else f"for {series([*map(result.title, covered_metrics)])}, "
        )
        + _BETWEEN_REMARKS.join(remarks)
        for covered_metrics, remarks in shared.items()
    ]
    return replace(result, rows=marked), sentences


def _merged(remarks: set[str]) -> dict[str, str]:
    """Map remarks that differ only in a count to one with their range, such as "3 to 40 rows"."""
    alike: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for remark in remarks:
        if found := _COUNT.search(remark):
            count, whole, noun = found.groups()
            alike[remark[: found.start()], whole, noun, remark[found.end() :]][remark] = int(count)
    merged: dict[str, str] = {}
    for (before, whole, noun, after), counts in alike.items():
        if len(counts) > 1:
            plural = noun + ("es" if noun.endswith("s") else "s")
            text = f"{before}{min(counts.values()):,} to {max(counts.values()):,}{whole} {plural}{after}"
            merged |= dict.fromkeys(counts, text)
    return merged
